"""Stored replays open for ever, and a bad file says what is wrong with it."""

import struct
import zlib
from pathlib import Path

import pytest

import foretick as ft
from foretick.model.kinds import Kind
from foretick.replay import blocks
from tests.games.rockets import Rockets
from tests.replay import museum
from tests.replay.museum import LAST_TICK, RATE, RESTART_TICK, Bell, Exhibit, Museum, Visitor

GOLDEN = Path(__file__).with_name("version1.ftk")


@pytest.fixture
def opened(tmp_path):
    def opened(data, game=Museum):
        (tmp_path / "match.ftk").write_bytes(data)
        return ft.Replay(game, tmp_path / "match.ftk")

    return opened


def check_tick(replay, view, tick):
    (exhibit,) = view.all(Exhibit)
    expected = museum.exhibit_at(tick, ft.Player(1))
    assert view.tick == tick and {name: getattr(exhibit, name) for name in expected} == expected
    assert replay.game == (museum.EAST if tick < RESTART_TICK else museum.WEST)


@pytest.mark.parametrize("stored", [True, False], ids=["version 1", "today's"])
def test_every_tick_of_every_kind_comes_back(stored, tmp_path):
    replay = ft.Replay(Museum, GOLDEN if stored else museum.record(tmp_path / "new.ftk"))
    assert replay.complete and not replay.differences and replay.duration == LAST_TICK / RATE
    check_tick(replay, replay.update(0), 0)
    for tick in range(1, LAST_TICK + 1):
        view = replay.update(1 / RATE)
        check_tick(replay, view, tick)
        assert view.events(ft.Event) == (Bell(tick=tick, hall=replay.game.hall),)
        visitors = [(visitor.owner.name, visitor.since) for visitor in view.all(Visitor)]
        first = ("Zoë", 0 if tick < RESTART_TICK else RESTART_TICK - 1)
        assert visitors == [first] + [("Max", 12)] * (12 < tick <= 18)
        assert [player.name for player in view.players] == ["Zoë"] + ["Max"] * (12 <= tick <= 18)


def test_the_stored_files_have_every_kind():
    """A new kind needs a description in the format, and a stored file of its own."""

    def kinds(cls):
        declared = [sub for sub in cls.__subclasses__() if "model" in sub.__module__]
        return {cls.__name__}.union(*map(kinds, declared))

    assert kinds(Kind) - {"Kind", "Number", "Compound"} == {
        *("Bool", "Choice", "Flags", "PlayerId", "Text", "Nullable", "Group", "VariableTuple"),
        *("Integer", "Stepped", "Float32", "Double", "OneOf"),
        *("Bytes", "ListOf", "DictOf", "Struct", "GridOf"),  # in version 2
    }


def test_file_cut_at_any_byte_plays_up_to_the_cut(opened):
    data, lengths = GOLDEN.read_bytes(), []
    for size in range(len(data)):
        try:
            replay = opened(data[:size])
        except ValueError as error:
            assert "cut short before its first tick" in str(error) and not lengths
            continue
        lengths.append(round(replay.duration * RATE))
        replay.seek(1000)
        check_tick(replay, replay.update(0), lengths[-1])
        assert not replay.complete
    assert lengths == sorted(lengths) and set(lengths) == set(range(LAST_TICK + 1))


def test_zeros_after_a_power_cut_are_a_cut(opened):
    data = GOLDEN.read_bytes()
    cut = data[: len(data) * 3 // 4]
    assert opened(cut + bytes(4096)).duration == opened(cut).duration > 0


def test_any_flipped_bit_is_reported(opened):
    data = GOLDEN.read_bytes()
    for at in range(len(data)):
        with pytest.raises(ValueError, match=r"match\.ftk .*(damaged|newer)"):
            opened(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])


def test_damage_says_how_much_can_be_saved(opened):
    data = bytearray(GOLDEN.read_bytes())
    data[-30] ^= 1
    with pytest.raises(ValueError, match="A copy of the first") as caught:
        opened(data)
    size = int(str(caught.value).split("first ")[1].split()[0])
    assert opened(data[:size]).duration >= 3


def test_other_files_say_what_they_are(opened):
    data = GOLDEN.read_bytes()
    with pytest.raises(ValueError, match=r"version 3 .* update Foretick"):
        opened(data[:8] + b"\3\0" + b"anything")
    with pytest.raises(ValueError, match="not a Foretick replay"):
        opened(b"<html>")
    with pytest.raises(ValueError, match="another game: 'Museum', not Rockets"):
        opened(data, Rockets)
    with pytest.raises(ValueError, match="another game called Museum, with 'Exhibit, Visitor'"):
        opened(data, type("Museum", (Rockets,), {}))
    with pytest.raises(ValueError, match="goes on past its end"):
        opened(data + data)


def with_ticks(*ticks):
    """The golden file's header and settings, and then these blocks, with good checksums."""
    start = [(b.kind, 0, b.inflate()) for b in list(blocks.unpack(GOLDEN.read_bytes()))[:2]]
    return blocks.OPENING + b"".join(blocks.pack(*block) for block in [*start, *ticks])


@pytest.mark.parametrize(
    ("tick", "cause"),
    [
        (b"\0\0\0\xff\xff\xff\xff\x3f", "ends too soon"),  # billions of events
        (b"\0\0\0\1\1\xff\xff\xff\xff\x3f", "ends too soon"),  # to billions of players
        (b"\0\0\0\1\5\x7f", "unknown type"),
        (b"\0\2\0", "not there"),
        (b"\0\0\3\4\0\0\0\3\4\0\0\0\0\0", "out of order"),
        (b"\0\0\3\4\0" + b"\xff" * 9 + b"\0\0\0\0", "out of range"),
        (b"\xff" * 100, "too long"),
        (b"\0" * 5, "past its end"),
    ],
)
def test_no_count_is_trusted(opened, tick, cause):
    with pytest.raises(ValueError, match=f"is damaged: .*{cause}"):
        opened(with_ticks((blocks.KEY, 1, tick)))


def test_damage_met_while_playing_is_reported_each_time(opened):
    replay = opened(with_ticks((blocks.KEY, 2**32 - 1, bytes(40))))
    for _ in range(2):
        with pytest.raises(ValueError, match="is damaged: a block ends too soon"):
            replay.update(1e6)
    replay.seek(0.5)
    assert replay.update(0).tick == 5


def test_a_block_is_inflated_only_so_far():
    body = zlib.compress(bytes(10**6))
    with pytest.raises(ValueError, match="too large"):
        blocks.Block(blocks.KEY, 1, body, True).inflate(1000)


def test_the_outside_is_as_documented():
    data = GOLDEN.read_bytes()
    assert data[:10] == b"\x89FTK\r\n\x1a\n\1\0"
    kind, ticks, size, body_crc, head_crc = struct.unpack_from("<cIIII", data, 10)
    assert (kind, ticks, head_crc) == (b"H", 0, zlib.crc32(data[10:23]))
    assert body_crc == zlib.crc32(data[27 : 27 + size])
    assert zlib.decompress(data[27 : 27 + size]).startswith(b'{"game":"Museum"')
