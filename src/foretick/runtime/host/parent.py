"""A host's server process, as its parent sees it.

The child is spawned, never forked: a fork would copy the window and the threads. So it imports the
main script again, which is why that needs a `__main__` guard.
"""

from __future__ import annotations

import contextlib
import logging
import multiprocessing
import multiprocessing.util
import os
import sys
import threading
from multiprocessing.connection import wait

from foretick.client.connection import Disconnected
from foretick.client.stats import Route
from foretick.runtime.host import child
from foretick.runtime.host.child import NewCode, Ready, ServerSpec
from foretick.runtime.spawning import free_to_spawn

START_S = 60.0

_NAME = "foretick-server"
_UNGUARDED = 86  # the child's exit code when the script that it imports calls `host`

_ADD_A_GUARD = (
    "The server's process imports this script, which then hosts again: put the code that calls"
    ' ft.host under `if __name__ == "__main__":`.'
)
_ADD_FREEZE_SUPPORT = (
    "The server's process did not start: a frozen program must call"
    " multiprocessing.freeze_support() first thing under its __main__ guard."
)


def divert_if_child() -> None:
    """Does not return in a server's process that has come to `host` through the main script."""
    if getattr(sys, "frozen", False):
        multiprocessing.freeze_support()
    if multiprocessing.current_process().name == _NAME:
        os._exit(_UNGUARDED)  # skips any handler or clean-up that the script has


class ServerProcess:
    """Starts the child, passes on its log, and says why it ended."""

    def __init__(self, spec: ServerSpec) -> None:
        context = multiprocessing.get_context("spawn")
        self.ended: str | None = None  # why, once the process has gone
        self.route = Route()
        self._ready: Ready | None = None
        self._ready_or_ended = threading.Event()
        self._reports, reports = context.Pipe(duplex=False)
        lifeline, self._lifeline = context.Pipe(duplex=False)
        # The spec is sent once the child asks for it. As an argument it could fill a pipe, and
        # `start` would then wait for ever on a child that died while it imported the script.
        self._spec = spec
        self._process = context.Process(target=child.main, args=(reports, lifeline), name=_NAME)
        with reports, lifeline, free_to_spawn():
            self._process.start()
        self._reader = threading.Thread(target=self._read_reports, name=_NAME, daemon=True)
        self._reader.start()
        # Unlike atexit, this also runs in a worker process, before that waits for its children.
        self._at_exit = multiprocessing.util.Finalize(None, self.close, exitpriority=0)
        if sys.platform != "win32":  # a fork of the host must not keep the server alive
            os.register_at_fork(after_in_child=self._lifeline.close)

    def wait_until_ready(self) -> Ready:
        self._ready_or_ended.wait(START_S)
        if self._ready is not None:
            return self._ready
        raise Disconnected(self.ended or _no_start(f"was not ready after {START_S:.0f} s"))

    def close(self) -> None:
        self._at_exit.cancel()
        self._lifeline.close()
        self._reader.join(child.SHUTDOWN_S + 1)
        if self._reader.is_alive():
            self._process.kill()
            self._reader.join(1)

    def _read_reports(self) -> None:
        failure = None
        with self._reports, contextlib.suppress(EOFError, OSError):
            # On Windows the pipe stays open if the child dies before it has taken its end.
            while self._reports in wait([self._reports, self._process.sentinel]):
                match self._reports.recv():
                    case child.WANTS_SPEC:
                        self._lifeline.send(self._spec)
                    case Ready() as ready:
                        self._ready = ready
                        self._ready_or_ended.set()
                    case NewCode(code, url):
                        self.route.code, self.route.url = code, url
                    case str(reason):
                        failure = reason
                    case logging.LogRecord() as record:
                        logging.getLogger(record.name).handle(record)
        self._process.join()
        self.ended = failure or self._explain(self._process.exitcode)
        self._ready_or_ended.set()

    def _explain(self, exit_code: int | None) -> str:
        if exit_code == _UNGUARDED:
            return _ADD_A_GUARD
        if self._ready is None:
            return _no_start(f"ended with exit code {exit_code}")
        return f"The server's process ended with exit code {exit_code}."


def _no_start(what: str) -> str:
    if getattr(sys, "frozen", False):
        return _ADD_FREEZE_SUPPORT
    return (
        f"The server's process {what}: it imports the main script, so keep all that runs the game"
        ' under `if __name__ == "__main__":`.'
    )
