"""Coding from shared states gives the very bits that coding from a baseline does."""

import itertools
import random
from array import array

import pytest

from foretick.model.numbers import float32_word
from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.codebook import Codebook
from foretick.wire.selection import SharedState
from foretick.wire.snapshot import Snapshot, write_snapshot, write_steady_snapshot
from foretick.world.layout import row_of, words_of
from fuzz import sample
from fuzz.sample import SCHEMA
from tests.wire.stream import encoded

TABLES = len(SCHEMA.tables)


def select(state, chance):
    snapshot = Snapshot(state.tick, state.tables)
    snapshot.selection.clear(state, TABLES)
    for table in range(2, TABLES):
        slots = [slot for slot in range(len(state.tables[table])) if chance.random() < 0.8]
        snapshot.selection.select(table, array("i", [*slots, 0]), len(slots))
    return snapshot


class Viewer:
    """One client's two accounts of what it holds: applied in full, and told only of departures."""

    def __init__(self):
        self.applied, self.departed, self.accepted = Baseline(0, []), Baseline(0, []), []

    def accept(self, snapshot, workspace):
        rows = [snapshot.rows(table) for table in range(TABLES)]
        self.applied = self.applied.apply(snapshot.tick, rows, None)
        if self.accepted:
            self.departed.note_departures(self.accepted[-1], snapshot.selection, workspace)
        else:
            self.departed.advance(snapshot.tick, rows, Snapshot(0, []).selection, None, workspace)
        self.accepted.append(snapshot.selection)


@pytest.mark.parametrize("seed", range(3))
def test_clients_that_share_coded_rows_each_get_their_own_bits(seed):
    chance, workspace, compared = random.Random(seed), Workspace(), 0
    codebook = sample.trained(seed) if seed else Codebook(SCHEMA)
    viewers = [Viewer() for _ in range(4)]
    state = None
    for world in itertools.islice(sample.snapshots(seed), 60):
        state = SharedState(world.tick, world.tables[:TABLES], [False] * TABLES, state)
        workspace.motions.update(state)
        for viewer in viewers:
            snapshot = select(state, chance)
            if len(viewer.accepted) >= 2:
                earlier, held = viewer.accepted[-2:]
                snapshot.recent = sample.recent([viewer.last]) if chance.random() < 0.5 else None
                steady = snapshot, earlier, held, viewer.departed, codebook, workspace
                general = snapshot, viewer.applied, codebook
                assert encoded(write_steady_snapshot, *steady) == encoded(write_snapshot, *general)
                compared += 1
            viewer.last = snapshot
            if chance.random() < 0.7:
                viewer.accept(snapshot, workspace)
    assert compared > 200


def drifting_states(chance):
    """Rows that rest or keep a velocity for a while, across zero and a float32's powers of two."""
    tables, state = [{} for _ in range(TABLES)], None
    for tick in itertools.count(1):
        for layout, table in zip(SCHEMA.tables, tables, strict=True):
            id = chance.randrange(1, 9)
            if id in table and chance.random() < 0.1:
                del table[id]
            elif id not in table or chance.random() < 0.5:
                words = table[id][0] if id in table else words_of(layout.default_with_id(id))
                steps = {}
                for column in chance.sample(
                    layout.position, chance.randint(0, len(layout.position))
                ):
                    steps[column] = chance.choice([1, -7, 2**12, 2**21, -(2**21)])
                    if layout.columns[column].is_float32:
                        words[column] = float32_word(chance.choice([0, 2, -3, 1000, 2.0**50]))
                table[id] = words, steps
            for words, steps in table.values():
                for column, step in steps.items():
                    limits = layout.columns[column]
                    words[column] = min(max(words[column] + step, limits.low), limits.high)
        rows = [[row_of(table[id][0]) for id in sorted(table)] for table in tables]
        yield (state := SharedState(tick, rows, [False] * TABLES, state))


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_keep_their_velocity_get_the_same_bits_unread(seed):
    chance, workspace, codebook = random.Random(seed), Workspace(), Codebook(SCHEMA)
    viewers, noted = [Viewer() for _ in range(3)], 0
    for state in itertools.islice(drifting_states(chance), 150):
        workspace.motions.update(state)
        noted += workspace.motions.tick == state.tick
        for viewer in viewers:
            snapshot = select(state, chance)
            if len(viewer.accepted) >= 2:
                steady = snapshot, *viewer.accepted[-2:], viewer.departed, codebook, workspace
                general = snapshot, viewer.applied, codebook
                assert encoded(write_steady_snapshot, *steady) == encoded(write_snapshot, *general)
            if chance.random() < 0.6:
                viewer.accept(snapshot, workspace)
    assert noted > 100
