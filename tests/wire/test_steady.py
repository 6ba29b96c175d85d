"""Coding from shared states gives the very bits that coding from a baseline does."""

import itertools
import random

import pytest

from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.codebook import Codebook
from foretick.wire.selection import SharedState
from foretick.wire.snapshot import Snapshot, write_snapshot, write_steady_snapshot
from fuzz import sample
from fuzz.sample import SCHEMA
from tests.wire.stream import encoded

TABLES = len(SCHEMA.tables)


def select(state, chance):
    snapshot = Snapshot(state.tick, state.tables)
    snapshot.selection.clear(state, TABLES)
    for table in range(2, TABLES):
        snapshot.selection.begin(table)
        for slot in range(len(state.tables[table])):
            if chance.random() < 0.8:
                snapshot.selection.add(table, slot)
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
    for world in itertools.islice(sample.snapshots(seed), 60):
        state = SharedState(world.tick, world.tables[:TABLES], [False] * TABLES)
        for viewer in viewers:
            snapshot = select(state, chance)
            if len(viewer.accepted) >= 2:
                earlier, held = viewer.accepted[-2:]
                steady = snapshot, earlier, held, viewer.departed, codebook
                general = snapshot, viewer.applied, codebook
                assert encoded(write_steady_snapshot, *steady) == encoded(write_snapshot, *general)
                compared += 1
            if chance.random() < 0.7:
                viewer.accept(snapshot, workspace)
    assert compared > 200
