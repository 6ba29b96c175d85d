"""docs/protocol.md says what the code does."""

import re
import typing
from pathlib import Path

import pytest

import foretick as ft
from foretick.model.game import MAX_TICK_RATE
from foretick.model.player import MAX_NAME_LENGTH
from foretick.server.options import MAX_PLAYERS
from foretick.wire import fragments, huffman, messages, snapshot
from foretick.wire import inputs as input_packets
from foretick.wire import peers as wire_peers
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Reader
from foretick.wire.codebook import Codebook
from foretick.world import layout, schema, store
from foretick.world.compiled import Packer
from foretick.world.state import ENTITIES
from tests.wire.stream import encoded

PAGE = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")


def block(label):
    return re.search(rf"```{label}\n(.*?)```", PAGE, re.DOTALL)[1]


def example(name):
    """The bytes of a block whose lines have bits, and after a wide gap, what they mean."""
    lines = block(f"bits {name}").splitlines()
    bits = "".join(line.split("  ")[0] for line in lines).replace(" ", "")
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


@pytest.fixture
def bowls():
    scope = {"__name__": __name__}
    exec(block("python"), scope)
    return schema.Schema(scope["Bowls"])


def test_example_snapshot(bowls):
    def ball(id, x, owner=None):
        entity = bowls.tables[ENTITIES].cls(x=x)
        entity.owner = owner
        return Packer(bowls.tables[ENTITIES], ft.Player).pack(entity, id)

    def tables(x, *new):
        root, players, _, inputs, _ = bowls.tables
        still = [[root.default], [players.default_with_id(1)], [], [inputs.default_with_id(1)]]
        return [*still, [ball(4, x), ball(8, 3), *new]]

    base = Baseline(0, []).apply(99, tables(10), None).apply(100, tables(11.5), None)
    sent = snapshot.Snapshot(105, tables(20, ball(12, -10, ft.Player(1))))
    sent.received, sent.consumed = 106, 105
    assert encoded(snapshot.write_snapshot, sent, base, Codebook(bowls)) == example("snapshot")


def test_example_input_packet(bowls):
    got = input_packets.read_input_packet(example("inputs"), [Codebook(bowls)], 107, 1, 0, 0)
    keys = [Packer(bowls.input, ft.Player).make(row) for row in got.rows]
    assert (got.newest, got.held_s, got.earlier) == (105, 0.004, [104])
    assert got.stamps == [110, 111]
    assert [(each.move, each.fire) for each in keys] == [(1, False), (1, True)]


def test_example_code():
    code = huffman.read_code(Reader(example("code")))
    source = Reader(bytes([0b0_10_11_000]))
    assert [code.read(source) for _ in range(3)] == [0, huffman.ESCAPE, 3]


def test_example_line_of_the_names_table(bowls):
    assert f"```\n{bowls.names()['entities'][1]}\n```" in PAGE
    assert all(f"`{section}`" in PAGE for section in bowls.names())


@pytest.mark.parametrize("cls", messages.MESSAGES, ids=lambda cls: cls.__name__)
def test_control_message_is_listed_with_its_fields(cls):
    forms = {int: "", bool: ": flag", bytes: ": bytes", str: ": text", list[int]: ": words"}
    fields = [f"`{name}{forms[hint]}`" for name, hint in typing.get_type_hints(cls).items()]
    row = f"| {messages.MESSAGES.index(cls)} | `{cls.__name__}` | {', '.join(fields)}".rstrip()
    assert f"{row} |" in PAGE, f"docs/protocol.md needs the row {row} |"


@pytest.mark.parametrize(
    ("what", "limit"),
    [
        ("Entities in a world", store.MAX_ENTITIES),
        ("Entity and event types, together", schema.MAX_TYPES),
        ("Words in one type's fields", layout.MAX_WIDTH),
        ("Words in an input, with its id", schema.MAX_INPUT_WIDTH),
        ("Clients", MAX_PLAYERS),
        ("Characters in a player's name", MAX_NAME_LENGTH),
        ("Ticks a second", MAX_TICK_RATE),
        ("Fragments in a snapshot", fragments.MAX_FRAGMENTS),
        ("Inputs in an input packet", input_packets.MAX_INPUTS),
        ("Earlier ticks in an input packet", input_packets.MAX_ACCEPTED),
        ("Pending inputs in a snapshot", snapshot.MAX_PENDING_ONCE),
        ("Keys in a code", huffman.MAX_KEYS),
        ("Stamps in a `PeerInputs`", wire_peers.MAX_STAMPS),
        ("Bytes of the names table, unpacked", messages.MAX_TABLE_BYTES),
    ],
)
def test_limit_is_stated(what, limit):
    assert f"| {what} | {limit:,} |" in PAGE
