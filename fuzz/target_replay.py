"""Replay files: as they are, and with good checksums around hostile contents."""

import contextlib
import logging
import tempfile
from pathlib import Path

import foretick as ft
from foretick.cli.replay import summary, world_at
from foretick.replay import blocks
from foretick.replay.reader import ReplayReader
from fuzz.inputs import pack_steps, steps
from tests.replay import renovated
from tests.replay.museum import Museum

RAW, SEALED, TICKS = ACTIONS = range(3)

_GOLDEN = (Path(__file__).parents[1] / "tests/replay/version1.ftk").read_bytes()
_KINDS = (blocks.HEADER, blocks.SETTINGS, blocks.KEY, blocks.MORE)
_BLOCKS = [
    (_KINDS.index(block.kind) + len(_KINDS) * block.ticks, block.inflate())
    for block in list(blocks.unpack(_GOLDEN))[:4]
]


def seeds() -> list[bytes]:
    return [
        bytes([RAW]) + _GOLDEN,
        bytes([SEALED]) + pack_steps(*_BLOCKS[:3]),
        bytes([TICKS]) + pack_steps(*_BLOCKS[1:]),
    ]


def run(data: bytes) -> None:
    action, data = sum(data[:1]) % len(ACTIONS), data[1:]
    if action != RAW:
        parts = [*_BLOCKS[: action == TICKS], *steps(data, 256)]
        sealed = [blocks.pack(_KINDS[n % len(_KINDS)], n // len(_KINDS), body) for n, body in parts]
        data = blocks.OPENING + b"".join(sealed)
    try:
        tape = ReplayReader(data)
    except blocks.Unreadable:
        return
    with contextlib.suppress(blocks.Unreadable):
        list(world_at(tape, 0))
        list(summary(tape, len(data)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "match.ftk")
        path.write_bytes(data)
        logging.disable(logging.WARNING)  # each difference is logged
        try:
            _play(renovated.Museum if len(data) % 2 else Museum, path)
        except ValueError as error:
            assert str(error).startswith(f"{path} "), error
        finally:
            logging.disable(logging.NOTSET)


def _play(game: type, path: Path) -> None:
    replay = ft.Replay(game, path)
    for _ in range(4):
        view = replay.update(replay.duration / 3.5)
        repr([view.all(ft.Entity), view.events(ft.Event), view.vanished, view.players])
    replay.seek(replay.duration / 2)
    assert 0 <= replay.time <= replay.duration
