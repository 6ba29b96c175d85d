"""However the system asks a server to end, its players are told."""

import signal

import pytest

import foretick as ft
from tests.runtime.games import Walk
from tests.runtime.rig import HERE, Program, last_words, needs_posix, needs_windows, serve_command

# `CtrlRoutine` is what a console runs, on a new thread, in each process that is attached to it.
# Calling it keeps the event from the test runner, which shares that console.
SERVE_UNTIL_A_CONSOLE_EVENT = f"""
import ctypes, threading
import foretick as ft
from tests.runtime.games import Walk
def obey():
    event = ctypes.c_void_p(int(input()))
    routine = ctypes.windll.kernelbase.CtrlRoutine
    ctypes.windll.kernel32.CreateThread(None, None, routine, event, 0, None)
threading.Thread(target=obey, daemon=True).start()
ft.serve(Walk(), {HERE!r}, on_ready=lambda invite: print("Invite:", invite))
print("returned")
"""


@needs_posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_signal_ends_a_server_in_order(name):
    with serve_command() as server:
        client = ft.join(Walk, server.expect("Invite:"))
        server.process.send_signal(signal.Signals[name])
        assert last_words(client) == "The server was shut down."
        assert server.wait() == 0


@needs_windows
@pytest.mark.parametrize("event", [1, 2], ids=["Ctrl-Break", "window closed"])
def test_console_event_ends_a_server_in_order(event):
    with Program("-c", SERVE_UNTIL_A_CONSOLE_EVENT) as server:
        client = ft.join(Walk, server.expect("Invite:"))
        server.type(event)
        assert last_words(client) == "The server was shut down."
        server.expect("returned")
