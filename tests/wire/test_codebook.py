"""Codebooks, and what the learner puts in them."""

import random

import pytest

from foretick.model.fields import field
from foretick.model.game import Game
from foretick.model.records import Entity, Input
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.codebook_training import CodebookLearner
from foretick.wire.inputs import write_inputs
from foretick.wire.row_delta import RowCodec
from foretick.wire.snapshot import Snapshot
from foretick.world.layout import row_of
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES
from fuzz import sample
from tests.wire.stream import encoded


class Keys(Input):
    move: int = field(min=-1, max=1)
    bid: int = field(private=True)


class Card(Entity):
    x: int = field(position=True)
    timer: int
    value: int = field(private=True)
    trump: bool = field(private=True)


class Cards(Game[Keys]):
    entities = (Card,)


CARDS = Schema(Cards)
X, TIMER = 2, 3


def learnt(fields_at, runs=3):
    learner, base = CodebookLearner(CARDS), Baseline(0, [])
    for tick in range(1, 100 * runs + 1):
        card = row_of([tick // 20, 0, *fields_at(tick), 0, 0, 0])
        snapshot = Snapshot(tick, [[]] * ENTITIES + [[card]])
        learner.observe_snapshot(snapshot, base)
        base = base.apply(tick, snapshot.tables, None)
        if tick % 100 == 0:
            learner.learn()
    return learner.codebook


def test_codebook_survives_whole_and_is_refused_otherwise():
    data = learnt(lambda tick: [tick**2, tick, 0, 0]).to_bytes()
    assert read_codebook(CARDS, data).to_bytes() == data
    for damaged in [*(data[:size] for size in range(len(data))), data + b"\0"]:
        with pytest.raises(Corrupt):
            read_codebook(CARDS, damaged)


def test_codebook_of_another_game_is_refused():
    with pytest.raises(Corrupt):
        read_codebook(CARDS, sample.trained(1).to_bytes())


@pytest.mark.parametrize("linear", [[2, 2], [3, 2], [99]])
def test_impossible_extrapolated_columns_are_refused(linear):
    first, *rest = Codebook(CARDS).codecs
    data = Codebook(CARDS, [RowCodec(first.layout, (), linear), *rest]).to_bytes()
    with pytest.raises(Corrupt):
        read_codebook(CARDS, data)


def test_only_columns_where_it_pays_are_extrapolated():
    assert Codebook(CARDS).tables[ENTITIES].changes.linear == [X]
    codebook = learnt(lambda tick: [1000 * (tick % 4 < 2), 7 * tick, 0, 0])
    assert codebook.tables[ENTITIES].changes.linear == [TIMER]


def test_held_input_comes_down_to_a_bit_a_tick():
    rows, learner = [row_of([1, tick // 50 % 2, 0]) for tick in range(500)], CodebookLearner(CARDS)
    learner.observe_inputs(rows)
    assert learner.learn()
    assert 8 * len(encoded(write_inputs, range(500), rows, 0, learner.codebook)) < 1.2 * 500


def test_no_new_codebook_is_made_until_the_game_changes():
    chance, learner = random.Random(1), CodebookLearner(CARDS)

    def training_run(moves):
        learner.observe_inputs([row_of([1, chance.choice(moves), 0]) for _ in range(2000)])
        return learner.learn()

    mostly_still = [0] * 20 + [1]
    assert [training_run(mostly_still) for _ in range(3)] == [True, False, False]
    assert training_run([-1, 0, 1])


def test_tables_do_not_show_private_values():
    def hand(value, trump):
        return learnt(lambda tick: [tick**2, 0, value * tick, trump]).to_bytes()

    def bids(bid):
        learner = CodebookLearner(CARDS)
        learner.observe_inputs([row_of([1, tick % 2, bid * (tick % 3)]) for tick in range(99)])
        assert learner.learn()
        return learner.codebook.to_bytes()

    assert hand(0, 0) == hand(5, 1) == hand(-300, 0)
    assert bids(0) == bids(4)
