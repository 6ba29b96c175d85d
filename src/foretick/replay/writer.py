"""Writes a replay's blocks from a thread, so that no tick waits for the disk.

When the disk fails or falls far behind, the recording ends there and the match goes on. Where
no thread can be started, as in a browser, each block is written at once.
"""

from __future__ import annotations

import contextlib
import logging
import os
import queue
import threading
from collections.abc import Callable

from foretick.replay import blocks

log = logging.getLogger("foretick.server")

MAX_BACKLOG_BYTES = blocks.MAX_RUN_BYTES // 2
CLOSE_WITHIN_S = 10.0

_Block = tuple[bytes, int, bytes]  # kind, ticks, data


class CannotRecord(OSError):
    """The replay file could not be created."""


class ReplayWriter:
    """Creates the file, and queues blocks for the thread that compresses and writes them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.stopped = False
        self._name = os.fspath(path)
        try:
            self._file = open(self._name, "xb")  # noqa: SIM115 (`_write` closes it)
        except FileExistsError:
            raise CannotRecord(
                f"Cannot record to {self._name}: it exists. Choose another name, or remove it."
            ) from None
        except (OSError, ValueError) as error:
            raise CannotRecord(f"Cannot record to {self._name}: {_cause(error)}.") from None
        self._queue: queue.SimpleQueue[_Block | None] = queue.SimpleQueue()  # None ends it
        self._opening = blocks.OPENING  # goes before the first block
        self._queued_bytes = self._written_bytes = 0  # each has one thread that changes it
        self._thread = threading.Thread(target=self._write_all, name="foretick-replay", daemon=True)
        self._submit: Callable[[_Block | None], None] = self._queue.put
        try:
            self._thread.start()
        except RuntimeError:
            self._submit = self._write

    def write(self, kind: bytes, ticks: int = 0, data: bytes = b"") -> None:
        self._queued_bytes += len(data)
        if self._queued_bytes - self._written_bytes > MAX_BACKLOG_BYTES:
            self.stop("the disk cannot keep up")
        if not self.stopped:
            self._submit((kind, ticks, data))

    def stop(self, cause: str) -> None:
        if not self.stopped:
            self.stopped = True
            self._submit(None)
            log.error("The recording %s has stopped: %s. It plays up to here.", self._name, cause)

    def close(self) -> None:
        self._submit(None)
        if self._thread.is_alive():
            self._thread.join(CLOSE_WITHIN_S)
        if self._thread.is_alive():
            self.stop("the disk does not answer")

    def _write_all(self) -> None:
        while not self._file.closed:
            self._write(self._queue.get())

    def _write(self, block: _Block | None) -> None:
        try:
            if block is None:
                self._file.close()
            else:
                self._file.write(self._opening + blocks.pack(*block))
                self._file.flush()
                self._opening = b""
                self._written_bytes += len(block[2])
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.close()
            self.stop(_cause(error))


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
