"""Streams one client's large values over the reliable channel, beside its snapshots.

All its *transfers* go through one zlib stream, so each chunk of a world is compressed with the help
of those before. Each snapshot's turn writes and compresses only a little, so that no tick is long,
and hands the channel at most half of the byte budget, so that snapshots keep coming.
"""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from foretick.server.replication.congestion import CongestionControl
from foretick.transport.session import Session
from foretick.wire import messages

TURN_BYTES = 4096  # written and compressed in a turn
MOST_TURNS = 128  # a value that would need more takes longer turns
TRANSFER_BYTES = 128  # what starting a transfer costs, as that much writing
LEAST_PIECE_BYTES = 64
WAITING_S = 0.1  # the channel widens its window only while it has bytes waiting
MEMORY_LEVEL = 6  # zlib ends a block, which is its longest step, at 4,096 symbols

NextTransfer = Callable[[bytearray], tuple[Iterator[None], int] | None]


class ValueStream:
    """Turns transfers into `ValueData` messages, at the pace of the link."""

    def __init__(self, session: Session, congestion: CongestionControl) -> None:
        self._session, self._congestion = session, congestion
        self._compressor: Any = None  # It takes 160 kB, and most clients never need one.
        self._plain = bytearray()
        self._transfer: Iterator[None] | None = None
        self._turn_bytes = TURN_BYTES
        # Compressed bytes, each run with the number of transfers that end in it.
        self._ready: deque[tuple[bytes, int]] = deque()
        self._ready_bytes = 0

    @property
    def is_busy(self) -> bool:
        return self._transfer is not None or bool(self._ready)

    def update(self, next_transfer: NextTransfer) -> None:
        rate = self._congestion.per_second
        if self._ready_bytes < rate * WAITING_S:
            self._compress(self._write(next_transfer))
        room = min(self._congestion.allowance() / 2, rate * WAITING_S - self._session.unsent())
        while self._ready and room >= min(LEAST_PIECE_BYTES, rate * WAITING_S / 2):
            data, transfers = self._ready.popleft()
            if len(data) > room:
                self._ready.appendleft((data[int(room) :], transfers))
                data, transfers = data[: int(room)], 0
            self._session.send_reliable(messages.encode(messages.ValueData(transfers, data)))
            self._ready_bytes -= len(data)
            room -= len(data)
        if self._ready:
            self._congestion.mark_limited()

    def _write(self, next_transfer: NextTransfer) -> int:
        """Returns how many transfers it finished."""
        finished = 0
        while len(self._plain) + finished * TRANSFER_BYTES < self._turn_bytes:
            if self._transfer is None:
                found = next_transfer(self._plain)
                if found is None:
                    break
                self._transfer, size = found
                self._turn_bytes = max(TURN_BYTES, size // MOST_TURNS)
            if next(self._transfer, True):
                self._transfer = None
                finished += 1
        return finished

    def _compress(self, finished: int) -> None:
        self._compressor = self._compressor or zlib.compressobj(memLevel=MEMORY_LEVEL)
        data = self._compressor.compress(self._plain)
        self._plain.clear()
        if finished:
            data += self._compressor.flush(zlib.Z_SYNC_FLUSH)
        if data:
            self._ready.append((data, finished))
            self._ready_bytes += len(data)
