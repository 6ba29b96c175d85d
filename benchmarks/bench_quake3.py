"""The bits that entities take, against what Quake 3 servers really sent.

Each demo is scored under a codebook learnt from the other demos, and under the untrained one with
which a match starts. Every snapshot is coded against the baseline that Quake 3 used, then decoded
and compared. Like Quake 3's figure, ours counts the entities and not the snapshot's header.
"""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.quake3 import Demo, read_demos
from foretick.wire.baseline import Baseline, TableDiff
from foretick.wire.bits import Reader, Writer
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.codebook_training import CodebookLearner
from foretick.wire.snapshot import Snapshot
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES

BAR = 0.5
UNIT = "of Quake 3's entity bits"
TRAINING_RUNS = 3  # One run finds what to extrapolate, and the next learns the codes for that.


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    schema, demos = read_demos(data / "quake3")
    trained, untrained = [], []
    for demo in demos:
        codebook = _learn(schema, [other for other in demos if other is not demo])
        trained.append(Figure(f"{demo.name}, trained", _ratio(demo, codebook), UNIT))
        untrained.append(Figure(f"{demo.name}, untrained", _ratio(demo, Codebook(schema)), UNIT))
    return [
        *trained,
        Figure("geometric mean, trained", _mean(trained), UNIT, at_most=BAR),
        *untrained,
        Figure("geometric mean, untrained", _mean(untrained), UNIT),
    ]


def _mean(figures: list[Figure]) -> float:
    return statistics.geometric_mean(figure.value for figure in figures)


def _against_baselines(demo: Demo) -> Iterator[tuple[Snapshot, Baseline]]:
    baselines = [Baseline(0, [])]  # the first stands for none
    for snapshot, baseline in zip(demo.snapshots, demo.baselines, strict=True):
        yield snapshot, baselines[baseline + 1]
        baselines.append(baselines[-1].apply(snapshot.tick, snapshot.tables, None))


def _learn(schema: Schema, demos: list[Demo]) -> Codebook:
    learner = CodebookLearner(schema)
    for _ in range(TRAINING_RUNS):
        for demo in demos:
            for snapshot, base in _against_baselines(demo):
                learner.observe_snapshot(snapshot, base)
        learner.learn()
    return learner.codebook


def _ratio(demo: Demo, codebook: Codebook) -> float:
    encoder = codebook.tables[ENTITIES]
    decoder = read_codebook(codebook.schema, codebook.to_bytes()).tables[ENTITIES]
    ours = theirs = 0
    diff = TableDiff()
    for place, (snapshot, base) in enumerate(_against_baselines(demo)):
        out, known, rows = Writer(), base.table(ENTITIES), snapshot.tables[ENTITIES]
        diff.compare(known, rows)
        encoder.write(out, diff, base.tick, snapshot.tick, None, None)
        if demo.scored[place]:
            ours, theirs = ours + out.position, theirs + demo.entity_bits[place]
        source = Reader(out.finish())
        if decoder.read(source, known, base.tick, snapshot.tick, None, None) != rows:
            raise AssertionError(f"snapshot {place} of {demo.name} did not survive its round trip")
        source.finish()
    return ours / theirs
