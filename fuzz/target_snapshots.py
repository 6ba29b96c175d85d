"""Snapshots, whole or in fragments, for a client that already holds a world."""

import itertools

from foretick.wire import fragments
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Corrupt, Writer
from foretick.wire.codebook import Codebook, snapshot_layouts
from foretick.wire.snapshot import Snapshot, read_snapshot, write_snapshot
from foretick.world.native import row_id
from fuzz import sample
from fuzz.inputs import pack_steps, steps

CODEBOOKS = [Codebook(sample.SCHEMA), sample.trained(1, ticks=15), None, None]
LAYOUTS = snapshot_layouts(sample.SCHEMA)
HELD = 12  # snapshots that the client has before the input


def _world() -> list[Snapshot]:
    return list(itertools.islice(sample.snapshots(1, most_rows=2), HELD + 6))


def _baseline() -> Baseline:
    base = Baseline(0, [])
    for snapshot in _world()[:HELD]:
        base = base.apply(snapshot.tick, snapshot.tables, None)
    return base


BASE = _baseline()


def seeds() -> list[bytes]:
    found, sent = [], _world()[HELD:]
    for place, snapshot in enumerate(sent):
        if place % 3 == 0:
            snapshot.tables = [rows[1:] for rows in snapshot.tables]
            snapshot.gone = [set() for _ in snapshot.tables]
        for snapshot.slot in (0, 1):
            data = _encoded(snapshot, BASE)
            found.append(pack_steps((0, data)))
            found.append(pack_steps(*[(0, part) for part in fragments.split(data, place, 200)]))
    for before, brief in itertools.pairwise(sent):
        brief.recent, before.recent = sample.recent([before]), None
        found.append(pack_steps((0, _encoded(before, BASE)), (0, _encoded(brief, BASE))))
    return found


def _encoded(snapshot: Snapshot, base: Baseline) -> bytes:
    out = Writer()
    write_snapshot(out, snapshot, base, CODEBOOKS[snapshot.slot])
    return out.finish()


def run(data: bytes) -> None:
    assembler, newest, baselines = fragments.Assembler(), BASE, {BASE.tick: BASE}
    for _, payload in steps(data, 1):
        try:
            whole = assembler.add(payload)
            snapshot = whole and read_snapshot(whole, newest.tick, baselines, CODEBOOKS)
        except Corrupt:
            continue
        if snapshot:
            _check(snapshot, newest)
            newest = newest.apply(snapshot.tick, snapshot.tables, snapshot.gone)
            baselines[newest.tick] = newest


def _check(snapshot: Snapshot, before: Baseline) -> None:
    for index, rows in enumerate(snapshot.tables):
        ids = list(map(row_id, rows))
        assert ids == sorted(set(ids))
        for row in set(rows).difference(before.table(index).rows):
            sample.check_row(LAYOUTS[index], row)
    for row in snapshot.pending_once:
        sample.check_row(sample.SCHEMA.input, row)
    for _, number, row in snapshot.events:
        sample.check_row(sample.SCHEMA.events[number], row)
