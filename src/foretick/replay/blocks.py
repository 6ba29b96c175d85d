"""The outside of a replay file: a signature, a version, and checksummed blocks.

    signature: 8 bytes | version: u16
    each block   kind: 1 byte | ticks: u32 | size: u32 | the body's CRC-32 | the CRC-32 of those
                 the body: a zlib stream of that size

Numbers are little-endian. A block's head has a checksum of its own, so that a damaged size is
never taken for a file that was cut short.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

SIGNATURE = b"\x89FTK\r\n\x1a\n"  # as PNG's, it shows up a transfer in text mode
VERSION = 2  # Version 1 is the same, but has no large fields or the kinds that came with them.
HEADER, SETTINGS, KEY, MORE, END = b"H", b"S", b"K", b"M", b"E"
MAX_RUN_BYTES = 2**27  # once inflated, of a key block and those that go on from it

_OPENING = struct.Struct("<8sH")
_HEAD = struct.Struct("<cIII")
_CRC = struct.Struct("<I")
_OPENINGS = tuple(_OPENING.pack(SIGNATURE, version) for version in range(1, VERSION + 1))
OPENING = _OPENINGS[-1]


class Unreadable(ValueError):
    """A file cannot be played. The text ends a sentence that begins with the file's name."""


class Damaged(Unreadable):
    """A file's bytes break the format."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"is damaged: {cause}")


class Block(NamedTuple):
    """One block of a file, still compressed."""

    kind: bytes
    ticks: int
    body: bytes
    whole: bool  # false if the file ends inside it

    def inflate(self, most: int = MAX_RUN_BYTES) -> bytes:
        stream = zlib.decompressobj()
        try:
            data = stream.decompress(self.body, most + 1)
        except zlib.error:
            raise Damaged("a block does not decompress") from None
        if len(data) > most or (self.whole and not stream.eof):
            raise Damaged("a block is too large, or unfinished")
        return data


def pack(kind: bytes, ticks: int = 0, data: bytes = b"") -> bytes:
    body = zlib.compress(data) if kind != END else b""
    head = _HEAD.pack(kind, ticks, len(body), zlib.crc32(body))
    return head + _CRC.pack(zlib.crc32(head)) + body


def check_opening(data: bytes) -> None:
    """Passes an opening that is right as far as it goes."""
    if any(opening.startswith(data[: len(OPENING)].rstrip(b"\0")) for opening in _OPENINGS):
        return
    if not data.startswith(SIGNATURE):
        raise Unreadable("is not a Foretick replay, or is damaged at its start")
    version = int.from_bytes(data[len(SIGNATURE) : len(OPENING)], "little")
    raise Unreadable(
        f"is in version {version} of the replay format, which is newer than this Foretick's"
        f" ({VERSION}); update Foretick"
    )


def unpack(data: bytes) -> Iterator[Block]:
    """A file's blocks. The last is `END` unless the file was cut short."""
    check_opening(data)
    if not data.endswith(pack(END)):
        data = data.rstrip(b"\0")  # a power cut can leave zeros where the last writes were to go
    at = len(OPENING)
    if len(data) > at and not data.startswith(_OPENINGS):
        raise Damaged("it has no version")
    while (start := at + _HEAD.size + _CRC.size) <= len(data):
        kind, ticks, size, body_crc = _HEAD.unpack_from(data, at)
        (head_crc,) = _CRC.unpack_from(data, at + _HEAD.size)
        body = data[start : start + size]
        whole = len(body) == size
        if head_crc != zlib.crc32(data[at : at + _HEAD.size]) or (
            whole and body_crc != zlib.crc32(body)
        ):
            raise Damaged(
                f"the block at byte {at} fails its checksum. A copy of the first {at} bytes"
                " will play up to there"
            )
        if kind == END and start != len(data):
            raise Damaged(f"it goes on past its end, at byte {start}")
        yield Block(kind, ticks, body, whole)
        at = start + size
