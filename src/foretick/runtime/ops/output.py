"""Keeps output from holding up or breaking a tick.

A write blocks while a console is held or a pipe is full, and raises when the pipe is closed or the
code page lacks a letter. So whatever the server's thread prints or logs, the game's own hooks
included, is handed to another thread to write. Other threads' output is left alone.
"""

from __future__ import annotations

import contextlib
import copy
import logging
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TextIO

log = logging.getLogger("foretick.server")

MAX_WAITING = 10_000  # writes; more are dropped, so that a held console cannot use up the memory

_THREAD_NAME = "foretick-output"
_LAST_WAIT_S = 1.0


class Spool:
    """Takes the writes of the thread that made it, and does them in order on its own."""

    def __init__(self) -> None:
        self._owner: int | None = threading.get_ident()
        self._writes: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._write_all, name=_THREAD_NAME)
        self._thread.start()

    @property
    def diverts(self) -> bool:
        """Whether the calling thread's writes are to go through here."""
        return threading.get_ident() == self._owner

    def put(self, write: Callable[[], object]) -> None:
        if self._writes.qsize() < MAX_WAITING:
            self._writes.put(write)
        else:
            self._dropped += 1

    def close(self) -> None:
        self._owner = None
        self._writes.put(None)
        self._thread.join(_LAST_WAIT_S)

    def _write_all(self) -> None:
        while (write := self._writes.get()) is not None:
            # There is nowhere to report that the output itself has failed.
            with contextlib.suppress(Exception):
                write()
                if self._dropped and self._writes.empty():
                    dropped, self._dropped = self._dropped, 0
                    log.warning("The output was held up, and %d writes were dropped.", dropped)


class SpooledStream:
    """Stands in for `sys.stdout` or `sys.stderr`."""

    def __init__(self, stream: TextIO, spool: Spool) -> None:
        self._stream = stream
        self._spool = spool

    def write(self, text: str) -> int:
        if not (self._spool.diverts and isinstance(text, str)):
            return self._stream.write(text)
        self._spool.put(partial(self._write_escaped, text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if self._spool.diverts:
            self._spool.put(self._stream.flush)
        else:
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _write_escaped(self, text: str) -> None:
        try:
            self._stream.write(text)
        except UnicodeEncodeError:
            encoding = self._stream.encoding
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))


@contextlib.contextmanager
def spooled() -> Iterator[None]:
    """Within this, the calling thread's prints and log records never block and never raise."""
    spool = Spool()  # One serves them all, so that they stay in order on a shared console.
    try:
        with (
            _spooled_logs(spool),
            _spooled_stream("stdout", spool),
            _spooled_stream("stderr", spool),
        ):
            yield
    finally:
        spool.close()


def is_held() -> bool:
    """After `spooled`, whether output is still waiting. Python would not exit before it is out."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


@contextlib.contextmanager
def _spooled_stream(name: str, spool: Spool) -> Iterator[None]:
    stream = getattr(sys, name)
    stand_in = None if stream is None else SpooledStream(stream, spool)
    setattr(sys, name, stand_in)
    try:
        yield
    finally:
        if getattr(sys, name) is stand_in:
            setattr(sys, name, stream)


@contextlib.contextmanager
def _spooled_logs(spool: Spool) -> Iterator[None]:
    """Puts a filter on every handler, since a filter runs before the handler takes its lock."""
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = {handler for each in loggers for handler in getattr(each, "handlers", ())}
    if logging.lastResort is not None:
        handlers.add(logging.lastResort)
    with contextlib.ExitStack() as stack:
        for handler in handlers:
            divert = partial(_divert, spool, handler)
            handler.filters.insert(0, divert)
            stack.callback(handler.removeFilter, divert)
        yield


def _divert(spool: Spool, handler: logging.Handler, record: logging.LogRecord) -> bool:
    if not spool.diverts:
        return True
    record = copy.copy(record)
    # An argument such as an entity may have changed by the time that it is written.
    if not all(isinstance(each, str | int | float) for each in record.args or ()):
        with contextlib.suppress(Exception):  # The handler reports a bad format.
            record.msg, record.args = record.getMessage(), ()
    spool.put(partial(handler.handle, record))
    return False
