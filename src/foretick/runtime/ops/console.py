"""The operator's commands, one a line on the server's standard input.

Whoever can write there already controls the process, so there is no port or password to guard.
The end of the input does not end the server.
"""

from __future__ import annotations

import errno
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

from foretick.runtime.server_loop import SHUT_DOWN, ServerLoop
from foretick.server.remote_client import RemoteClient
from foretick.transport.address import describe

HELP = "Commands: players, kick ID [REASON], stop [REASON]."

_MAX_LINE_BYTES = 4096


def listen(loop: ServerLoop, reply: Callable[[str], object]) -> None:
    """Starts a thread that reads commands. Each runs on the loop's thread, between ticks."""
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # or reading would stop a background job

    def on_line(line: str) -> None:
        loop.call_soon(lambda: reply(run_command(loop, line)))

    if sys.stdin is not None:  # otherwise descriptor 0 may be the server's socket
        threading.Thread(target=_read_lines, args=(on_line,), name="console", daemon=True).start()


def run_command(loop: ServerLoop, line: str) -> str:
    remotes = loop.server.clients.remotes
    match line.split():
        case ["players"]:
            return "\n".join(map(_describe, remotes)) or "Nobody is here."
        case ["kick", number, *reason]:
            for remote in remotes:
                if str(remote.player.id) == number:
                    loop.server.authority.kick(remote.player, " ".join(reason))
                    return f"Kicked {remote.player.name!r}."
            return f"There is no player {number!r}; `players` lists their ids."
        case ["stop", *reason]:
            loop.stop(" ".join(reason) or SHUT_DOWN)
            return "Stopping."
    return HELP


def _describe(remote: RemoteClient) -> str:
    session = remote.session
    state = f"{1000 * session.rtt:.0f} ms" if session.connected else "away"
    return f"{remote.player.id}  {remote.player.name!r}  {describe(session.address)}  {state}"


def _read_lines(on_line: Callable[[str], None]) -> None:
    rest = b""
    while True:
        try:
            # Not sys.stdin: a thread that holds its lock at exit makes Python abort.
            data = os.read(0, _MAX_LINE_BYTES)
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EAGAIN):
                return
            time.sleep(1)  # the job is in the background, and may come back
            continue
        if not data:
            return
        *lines, rest = (rest[:_MAX_LINE_BYTES] + data).split(b"\n")
        for line in filter(bytes.strip, lines):
            on_line(line.decode(errors="replace"))
