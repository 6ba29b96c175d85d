"""Snapshots are lossless under any codebook, cheap where they can be, and refused if damaged."""

import itertools
import random
import tracemalloc

import pytest

from foretick.model.numbers import float32_word
from foretick.wire.baseline import Baseline, TableDiff
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.codebook import Codebook, snapshot_layouts
from foretick.wire.row_delta import RowCodec
from foretick.wire.snapshot import Snapshot, read_snapshot, write_snapshot
from foretick.world.layout import row_of, words_of
from foretick.world.state import ENTITIES
from fuzz import sample
from fuzz.sample import SCHEMA
from tests.wire.stream import contents, encoded, entries, held, play

PAWNS, SPARKS, BOARDS = range(ENTITIES, ENTITIES + 3)
NOTHING = Baseline(0, [])
UNTRAINED = Codebook(SCHEMA)


def row(table, id, *fields):
    words = words_of(SCHEMA.tables[table].default_with_id(id))
    words[2 : 2 + len(fields)] = fields
    return row_of(words)


def only(table, tick, rows):
    return Snapshot(tick, [rows if index == table else [] for index in range(len(SCHEMA.tables))])


def size_of_last(table, *history):
    """The bytes of the last of these (tick, rows), once those before it are acknowledged."""
    base = NOTHING
    for tick, rows in history:
        snapshot = only(table, tick, rows)
        data = encoded(write_snapshot, snapshot, base, UNTRAINED)
        got = read_snapshot(data, base.tick, {base.tick: base}, [UNTRAINED])
        assert got.tables == snapshot.tables
        base = base.apply(tick, snapshot.tables, None)
    return len(data)


@pytest.mark.parametrize("seed", range(6))
def test_extreme_worlds_survive_under_the_untrained_codebook(seed):
    assert len(list(play(seed, UNTRAINED))) == 120


@pytest.mark.parametrize("seed", range(6))
def test_extreme_worlds_survive_under_tables_learnt_from_another(seed):
    assert len(list(play(seed, sample.trained(seed + 50), most_rows=3 + 5 * seed))) == 120


@pytest.mark.parametrize("first_tick", [2**16 - 100, 2**32 - 100])
def test_ticks_go_on_across_a_wrap(first_tick):
    assert len(list(play(1, UNTRAINED, first_tick=first_tick))) == 120


def test_any_legal_row_follows_any_other_with_every_column_extrapolated():
    chance = random.Random(1)
    codecs = [
        RowCodec(c.layout, c.codes, range(1, c.layout.width)) for c in sample.trained(1).codecs
    ]
    codebook, base = Codebook(SCHEMA, codecs), NOTHING
    for tick in range(1, 100):
        tables = [
            [row_of([1] + [sample.any_word(column, chance) for column in layout.columns[1:]])]
            for layout in SCHEMA.tables
        ]
        data = encoded(write_snapshot, Snapshot(tick**2, tables), base, codebook)
        assert read_snapshot(data, base.tick, {base.tick: base}, [codebook]).tables == tables
        base = base.apply(tick**2, tables, None)


def test_thousand_idle_entities_cost_no_more_than_one():
    rows = [row(PAWNS, id, id, -id) for id in range(1000)]
    one = size_of_last(PAWNS, (1, rows[:1]), (2, rows[:1]))
    assert size_of_last(PAWNS, (1, rows), (2, list(rows))) == one


def test_entities_that_keep_their_velocity_cost_no_more_than_idle_ones():
    def at(tick):
        return tick, [row(PAWNS, id, id * tick, 500 - 37 * tick) for id in range(200)]

    assert size_of_last(PAWNS, at(1), at(2), at(7)) == size_of_last(PAWNS, at(1), (6, at(1)[1]))


def test_whole_floats_cost_what_integers_do():
    def sparks(x):
        return [row(SPARKS, id, float32_word(x + id)) for id in range(100)]

    def pawns(x):
        return [row(PAWNS, id, x + id) for id in range(100)]

    floats = size_of_last(SPARKS, (1, sparks(1000)), (2, sparks(1002)))
    assert floats == size_of_last(PAWNS, (1, pawns(1000)), (2, pawns(1002)))
    assert size_of_last(SPARKS, (1, sparks(1000)), (2, sparks(1002.1))) > 2 * floats


def test_entity_that_comes_back_is_coded_against_how_it_left():
    rows = [
        row(PAWNS, id, 987_654_321 * id**3 % 10**9, -123_456_789 * id**2 % 10**9)
        for id in range(50)
    ]
    assert size_of_last(PAWNS, (1, rows), (2, []), (3, rows)) < size_of_last(PAWNS, (1, rows)) / 5


def test_new_entities_that_are_alike_are_coded_against_each_other():
    rows = [row(PAWNS, id, 987_654_321 + id, -123_456_789) for id in range(50)]
    assert size_of_last(PAWNS, (1, rows)) < 10 * size_of_last(PAWNS, (1, rows[:1]))


def test_memory_of_departed_rows_is_bounded():
    base = NOTHING
    for tick in range(1, 2000):
        base = base.apply(tick, only(PAWNS, tick, [row(PAWNS, tick)]).tables, None)
    remembered = [id for id in range(2000) if base.table(PAWNS).last_seen(id)]
    assert remembered == list(range(1999 - 251, 1999))


def test_deferred_row_stays_as_it_was_and_is_marked():
    before = [row(PAWNS, id, 5) for id in (1, 2, 3)]
    base = NOTHING.apply(1, only(PAWNS, 1, before).tables, None)
    partial = only(PAWNS, 2, [row(PAWNS, 1, 6)])
    partial.gone = [{3} if index == PAWNS else None for index in range(len(SCHEMA.tables))]
    got = read_snapshot(
        encoded(write_snapshot, partial, base, UNTRAINED), 1, {1: base}, [UNTRAINED]
    )
    table = base.apply(2, got.tables, got.gone).table(PAWNS)
    assert table.rows == [row(PAWNS, 1, 6), before[1]]
    assert [table.stale(0), table.stale(1)] == [0, 1]


def test_deferred_row_is_carried_on_from_its_own_tick():
    """The example that opens baseline.py."""
    base = NOTHING.apply(10, [[row(PAWNS, 1, 100)]], None).apply(12, [[row(PAWNS, 1, 106)]], None)
    table = base.apply(13, [[]], [set()]).table(0)
    assert entries(table) == [(0, row(PAWNS, 1, 100), 2, 12)]
    sizes = {}
    for x in (106, 118, 119):
        out, diff = Writer(), TableDiff()
        diff.compare(table, [row(PAWNS, 1, x)])
        sizes[x] = UNTRAINED.tables[PAWNS].measure(out, diff, 0, 13, 16)
    assert 0 == sizes[118] < sizes[119] < sizes[106]


def test_late_join_costs_no_more_than_an_early_one():
    sizes = [
        len(encoded(write_snapshot, only(PAWNS, tick, []), NOTHING, UNTRAINED))
        for tick in (1, 10**9)
    ]
    assert sizes[0] == sizes[1]


def test_old_snapshot_is_ignored():
    data = encoded(write_snapshot, only(PAWNS, 5, []), NOTHING, UNTRAINED)
    assert read_snapshot(data, 5, {}, [UNTRAINED]) is None


def test_snapshot_that_needs_an_unknown_baseline_or_codebook_is_refused():
    data = encoded(write_snapshot, only(PAWNS, 5, []), Baseline(4, []), UNTRAINED)
    for baselines, codebook in [({}, UNTRAINED), ({4: Baseline(4, [])}, None)]:
        with pytest.raises(Corrupt, match="never received"):
            read_snapshot(data, 4, baselines, [codebook])


@pytest.mark.parametrize("codebook", [UNTRAINED, sample.trained(3)], ids=["untrained", "trained"])
def test_cut_or_lengthened_snapshot_is_refused_and_changes_nothing(codebook):
    *earlier, snapshot = itertools.islice(sample.snapshots(2, most_rows=2), 8)
    base = NOTHING
    for each in earlier:
        base = base.apply(each.tick, each.tables, None)
    data, before = encoded(write_snapshot, snapshot, base, codebook), held(base)
    for damaged in [*(data[:size] for size in range(len(data))), data + b"\0"]:
        with pytest.raises(Corrupt):
            read_snapshot(damaged, base.tick, {base.tick: base}, [codebook])
    assert held(base) == before
    got = read_snapshot(data, base.tick, {base.tick: base}, [codebook])
    assert contents(got) == contents(snapshot)


@pytest.mark.parametrize("layout", snapshot_layouts(SCHEMA)[:7], ids=lambda layout: layout.name)
def test_word_just_outside_its_column_is_refused(layout):
    codec = RowCodec(layout)
    for place, column in enumerate(layout.columns):
        if column.high - column.low == 1:
            continue  # the wire has no way to say a third value
        for word, expected in [(column.low - 1, column.low), (column.high + 1, column.high)]:
            data = encoded(codec.write_value, place, word, expected)
            with pytest.raises(Corrupt, match="out of its field's range"):
                codec.read_value(Reader(data), place, expected)


@pytest.mark.parametrize("claimed", [5000, 10**6, 2**60])
def test_claimed_count_of_rows_allocates_nothing(claimed):
    data = encoded(Writer.write_count, claimed, 0) + bytes(1000)
    tracemalloc.start()
    try:
        with pytest.raises(Corrupt):
            UNTRAINED.tables[BOARDS].read(Reader(data), NOTHING.table(0), 0, 1, None, None)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10_000


def test_more_rows_than_a_world_may_have_are_refused():
    data = encoded(Writer.write_count, 2_000_001, 0) + bytes(300_000)
    with pytest.raises(Corrupt, match="more rows"):
        UNTRAINED.tables[PAWNS].read(Reader(data), NOTHING.table(0), 0, 1, None, None)


def test_new_row_cannot_repeat_an_id():
    table = NOTHING.apply(1, [[row(PAWNS, 7)]], None).table(0)
    codec, out = UNTRAINED.tables[PAWNS], Writer()
    codec.changes.write_key(out, 0, -2)  # the baseline's row is as expected
    diff = TableDiff()
    diff.compare(NOTHING.table(0), [row(PAWNS, 7)])
    codec.write(out, diff, 0, 2, None, None)
    with pytest.raises(Corrupt, match="impossible id"):
        codec.read(Reader(out.finish()), table, 1, 2, None, None)
