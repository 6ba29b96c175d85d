"""Codebooks. Whatever tables one holds, every legal row must survive under them."""

import itertools

from foretick.wire.baseline import Baseline
from foretick.wire.bits import Corrupt, Writer
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.snapshot import read_snapshot, write_snapshot
from fuzz import sample

WORLD = list(itertools.islice(sample.snapshots(1, most_rows=2), 4, 7))


def seeds() -> list[bytes]:
    learnt = [sample.trained(seed, ticks=4) for seed in range(3)]
    return [codebook.to_bytes() for codebook in [Codebook(sample.SCHEMA), *learnt]]


def run(data: bytes) -> None:
    try:
        codebook = read_codebook(sample.SCHEMA, data)
    except Corrupt:
        return
    base = Baseline(0, [])
    for snapshot in WORLD:
        out = Writer()
        write_snapshot(out, snapshot, base, codebook)
        got = read_snapshot(out.finish(), base.tick, {base.tick: base}, [codebook])
        assert got is not None and (got.tables, got.events) == (snapshot.tables, snapshot.events)
        base = base.apply(snapshot.tick, snapshot.tables, None)
