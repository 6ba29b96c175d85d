"""The ways in which a system asks a server to end, each made into an orderly stop.

    SIGTERM           a service manager or a container runtime
    SIGINT            Ctrl-C
    SIGHUP            the terminal was closed
    a console event   Ctrl-Break was pressed, or the window was closed, on Windows

Ctrl-C still raises `KeyboardInterrupt`, but only once the server has stopped: in the middle of a
tick it would leave `on_stop` half a world.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

if sys.platform == "win32":
    FROM_THE_TERMINAL = signal.SIGBREAK
    _SIGNALS = [signal.SIGINT, signal.SIGTERM]
else:
    FROM_THE_TERMINAL = signal.SIGHUP
    _SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

_CTRL_BREAK_EVENT, _CTRL_CLOSE_EVENT = 1, 2
_CLOSING_S = 4.5  # Windows ends the process 5 s after its window is closed

_stops: list[Callable[[], object]] = []  # one for each server in this process


@contextlib.contextmanager
def stopping_on_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Has each of them call `stop`.

    A signal is left alone if this is not the main thread, or the program handles or ignores it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    ours = [each for each in _SIGNALS if is_main and signal.getsignal(each) == _default(each)]
    received: set[int] = set()

    def handle(number: int, _: object) -> None:
        # A second signal ends even a stuck game, but a closing terminal can send SIGHUP twice.
        if number != FROM_THE_TERMINAL:
            signal.signal(number, _default(number))
        received.add(number)
        stop()

    for number in ours:
        signal.signal(number, handle)
    _watch_the_console()
    _stops.append(stop)
    try:
        yield
    finally:
        _stops.remove(stop)
        for number in ours:
            signal.signal(number, _default(number))
    if signal.SIGINT in received:
        raise KeyboardInterrupt


def _default(number: int) -> Any:
    return signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL


@functools.cache  # which also keeps the handler alive
def _watch_the_console() -> object:
    """The handler is never removed, since removing one waits for it to return."""
    if sys.platform != "win32":
        return None
    handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(_on_console_event)
    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
    return handler


def _on_console_event(event: int) -> bool:
    """Windows calls this on a new thread, and ends the process once it has returned."""
    is_fatal = event == _CTRL_CLOSE_EVENT or (
        event == _CTRL_BREAK_EVENT and signal.getsignal(FROM_THE_TERMINAL) == signal.SIG_DFL
    )
    if is_fatal and _stops:
        for stop in _stops.copy():
            stop()
        time.sleep(_CLOSING_S)  # cut short when the program exits by itself
    return False
