"""Saves: as they are, and with a good checksum around one hostile section."""

import contextlib
import struct
import zlib
from pathlib import Path

from foretick.cli.replay import save_summary, saved_world
from foretick.replay.blocks import Unreadable
from foretick.saves.format import OPENING_BYTES, SaveEncoder, SaveReader, sections_in
from foretick.saves.loading import Loader
from foretick.server.authority import AuthoritativeWorld
from tests.saves import quarry

_GOLDEN = (Path(__file__).parents[1] / "tests/saves/version1.save").read_bytes()
_SECTIONS = list(sections_in(zlib.decompress(_GOLDEN[OPENING_BYTES:])))
_SHRUNK = type("Quarry", (quarry.Quarry,), {"entities": (quarry.Pit, quarry.Digger)})


def seeds() -> list[bytes]:
    return [bytes([place]) + data for place, data in enumerate([*_SECTIONS, _GOLDEN]) if data]


def run(data: bytes) -> None:
    place, data = sum(data[:1]) % (len(_SECTIONS) + 1), data[1:]
    game = _SHRUNK() if len(data) % 2 else quarry.Quarry()
    if place < len(_SECTIONS):
        sections = [*_SECTIONS[:place], data, *_SECTIONS[place + 1 :]]
        body = zlib.compress(b"".join(struct.pack("<Q", len(each)) + each for each in sections), 0)
        data = _GOLDEN[: OPENING_BYTES - 4] + struct.pack("<I", zlib.crc32(body)) + body
    with contextlib.suppress(Unreadable):
        save = SaveReader(data)
        list(save_summary(save, len(data)) if len(data) % 3 else saved_world(save, 0))
    try:
        loaded = Loader(SaveReader(data), game).match
    except Unreadable:
        return
    # Whatever opens must save again, as a file that opens and loses nothing.
    authority = AuthoritativeWorld(game, 0, print, saved=loaded)
    encoder = SaveEncoder(authority.schema, authority.game)
    again = encoder.encode(authority.saved(), authority.roster.remembered(), lambda: None)
    assert Loader(SaveReader(again), game).losses == []
