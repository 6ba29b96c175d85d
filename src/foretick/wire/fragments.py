"""Carries a snapshot that is larger than a packet. If one fragment is lost, so is the snapshot.

0 | serial: 7 | index: 8 | last index: 8 | bytes
"""

from __future__ import annotations

from foretick.wire.bits import Corrupt

SERIALS = 0x80  # A first byte under this starts a fragment, and any other a whole snapshot.
HEADER_BYTES = 3
MAX_FRAGMENTS = 256
MAX_UNFINISHED = 8


def split(data: bytes, serial: int, max_payload: int) -> list[bytes]:
    size = max_payload - HEADER_BYTES
    last = (len(data) - 1) // size
    if last >= MAX_FRAGMENTS:
        raise OverflowError(
            f"A snapshot would take {len(data):,} bytes, and the limit is {size * MAX_FRAGMENTS:,}."
            " A player's own entities are always sent whole, so one player owns too many."
        )
    return [
        bytes([serial % SERIALS, index, last]) + data[index * size : (index + 1) * size]
        for index in range(last + 1)
    ]


class Assembler:
    """Puts fragments together again, and keeps only a few snapshots that are unfinished."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[int, int], dict[int, bytes]] = {}

    def add(self, payload: bytes) -> bytes | None:
        """A whole snapshot, if this payload is one or completes one."""
        if not payload:
            raise Corrupt("it is empty")
        if payload[0] >= SERIALS:
            return payload
        if len(payload) <= HEADER_BYTES or payload[1] > payload[2]:
            raise Corrupt("a fragment has an impossible header")
        serial, index, last = payload[:HEADER_BYTES]
        # A serial comes round again, so what is far behind this one must not wait for it.
        for key in [k for k in self._unfinished if _apart(k[0], serial) > MAX_UNFINISHED]:
            del self._unfinished[key]
        parts = self._unfinished.setdefault((serial, last), {})
        parts[index] = payload[HEADER_BYTES:]
        if len(parts) > last:
            del self._unfinished[serial, last]
            return b"".join(parts[index] for index in range(last + 1))
        if len(self._unfinished) > MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None

    def clear(self) -> None:
        self._unfinished.clear()


def _apart(serial: int, other: int) -> int:
    return min((serial - other) % SERIALS, (other - serial) % SERIALS)
