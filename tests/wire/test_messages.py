"""Control messages, the names table and fragments."""

import json
import random
import zlib

import pytest

from foretick.model.game import Game
from foretick.model.kinds import MAX_WORD
from foretick.model.player import Player
from foretick.model.records import fields_of
from foretick.wire import fragments, messages
from foretick.wire.bits import Corrupt
from foretick.world.schema import Schema
from fuzz import sample
from fuzz.target_messages import examples


@pytest.mark.parametrize("message", examples(), ids=lambda message: type(message).__name__)
def test_message_survives_whole_and_is_refused_otherwise(message):
    data = messages.encode(message)
    assert messages.decode(data) == message
    for damaged in [*(data[:size] for size in range(len(data))), data + b"\0"]:
        with pytest.raises(Corrupt):
            messages.decode(damaged)


def test_unknown_message_is_refused():
    with pytest.raises(Corrupt, match="unknown type"):
        messages.decode(bytes([len(messages.MESSAGES)]))


def test_game_message_survives():
    order = sample.Order(text="héllo 🜁", targets=(Player(2), Player(9)), weapon=None, power=0.25)
    fields = fields_of(sample.Order)
    values = messages.unpack_fields(messages.pack_fields(order, fields), fields, Player)
    assert sample.Order(**values) == order


@pytest.mark.parametrize("words", [[0] * 40, [MAX_WORD] * 40, [-MAX_WORD] * 40])
def test_any_words_make_a_legal_message(words):
    values = messages.unpack_fields(words, fields_of(sample.Order), Player)
    assert len(values["text"]) <= 8 and len(values["targets"]) <= 3 and 0 <= values["power"] <= 1


def test_a_message_that_claims_more_than_it_holds_is_corrupt():
    with pytest.raises(Corrupt, match="cut short"):
        messages.unpack_fields([30], fields_of(sample.Order), Player)


def test_same_game_agrees():
    assert messages.disagreement(sample.SCHEMA, messages.names_table(sample.SCHEMA)) is None


def test_other_version_is_told_what_differs():
    class Sample(Game[sample.Controls]):
        entities = (sample.Pawn, sample.Board)

    assert messages.names_digest(Schema(Sample)) != messages.names_digest(sample.SCHEMA)
    said = messages.disagreement(Schema(Sample), messages.names_table(sample.SCHEMA))
    assert "another version" in said and "'Spark' where yours has 'Board'" in said


@pytest.mark.parametrize(
    "text",
    [b"[]", b'{"game": 1}', b"\xff", b"[" * 100_000, b" " * 5_000_000, b'"\\' * 1_000_001],
    ids=len,
)
def test_unreadable_names_table_is_said_to_be(text):
    assert "cannot be read" in messages.disagreement(sample.SCHEMA, zlib.compress(text))


def snapshot_bytes(seed, size):
    return b"\x80" + random.Random(seed).randbytes(size - 1)


@pytest.mark.parametrize("size", [98, 194, 195, 97 * 256])
def test_fragments_join_in_any_order(size):
    data, assembler = snapshot_bytes(1, size), fragments.Assembler()
    *others, last = sorted(fragments.split(data, 300, 100), key=zlib.crc32)
    assert max(map(len, [*others, last])) == 100
    assert not any(assembler.add(payload) for payload in others * 2)
    assert assembler.add(last) == data


def test_lost_fragment_is_not_filled_when_its_serial_comes_round_again():
    assembler = fragments.Assembler()
    assembler.add(fragments.split(snapshot_bytes(0, 150), 0, 100)[1])
    for serial in range(1, 300):
        data = snapshot_bytes(serial, 150)
        assert list(map(assembler.add, fragments.split(data, serial, 100))) == [None, data]


@pytest.mark.parametrize("payload", [b"", b"\0", b"\0\0\0", b"\0\2\1x"])
def test_impossible_fragment_is_refused_and_spoils_no_other(payload):
    data, assembler = snapshot_bytes(1, 150), fragments.Assembler()
    first, second = fragments.split(data, 0, 100)
    assembler.add(first)
    with pytest.raises(Corrupt):
        assembler.add(payload)
    assert assembler.add(second) == data


def test_snapshot_too_large_for_its_fragments_names_the_limit():
    with pytest.raises(OverflowError, match="the limit is 24,832"):
        fragments.split(bytes(97 * 256 + 1), 0, 100)


def test_nested_names_table_is_refused_unparsed_but_brackets_in_names_are_not():
    def said_of(game):
        text = json.dumps(sample.SCHEMA.names() | {"game": game})
        return messages.disagreement(sample.SCHEMA, zlib.compress(text.encode()))

    assert "cannot be read" in said_of(json.loads("[" * 100 + "]" * 100))
    assert "another game" in said_of(['\\"' + "[{" * 100])
