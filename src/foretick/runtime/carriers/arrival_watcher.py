"""Arrival times on a system that keeps none, such as Windows.

A client reads once a frame, so by its own clock every datagram would seem up to a frame late. Here
a thread reads each one as it comes. While the game holds the GIL, that can still take 5 ms.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

from foretick.transport import Arrival

MAX_HELD = 2048  # past this, datagrams wait in the system's buffer, so a flood costs little

_BATCH = 64
_WAIT_S = 0.1


class ArrivalWatcher:
    """Reads a socket on a thread, and holds what came until the game asks for it."""

    def __init__(self, read: Callable[[int], list[Arrival]], wait: Callable[[float], None]) -> None:
        """`read(most)` dates datagrams by when it ran. `wait(seconds)` returns when one comes."""
        self._read, self._wait = read, wait
        self._held: list[Arrival] = []
        self._lock = threading.Lock()  # guards `_held`, and keeps the reads in order
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, name="arrivals", daemon=True).start()

    def receive(self, most: int, /) -> list[Arrival]:
        with self._lock:
            arrivals, self._held = self._held[:most], self._held[most:]
            # The thread may not have had its turn, and that must delay no datagram.
            return arrivals + self._read(most - len(arrivals))

    def stop(self) -> None:
        """After this the socket is not read again, and may be closed."""
        with self._lock:
            self._stopped.set()

    def _watch(self) -> None:
        while True:
            if len(self._held) >= MAX_HELD:
                self._stopped.wait(_WAIT_S)
            else:
                with contextlib.suppress(OSError):  # the socket was closed meanwhile
                    self._wait(_WAIT_S)
            with self._lock:
                if self._stopped.is_set():
                    return
                self._held += self._read(min(_BATCH, MAX_HELD - len(self._held)))
