"""Judges a game whose physics engine makes a tick come out a little differently each time.

An engine remembers contacts, which cannot be restored, and the server mends what comes of that.
But if bodies are not set from entities, a rollback does not move them at all. So the error of a
second run is compared with how far the entity has gone since the first.
"""

from __future__ import annotations

from collections import defaultdict

from foretick.lab.checking.causes import Cause
from foretick.lab.checking.resimulate import StepResult
from foretick.world.layout import Column, Layout, words_of
from foretick.world.native import row_id
from foretick.world.schema import Schema

NOT_ROLLED_BACK = 0.5  # an error of this share of the distance gone means no rollback at all
NOTICEABLE = 0.02  # an error under this share of the largest coordinate is ignored

FROM_BODIES = Cause(
    "state kept outside the world, in a physics engine's bodies.",
    "At the start of each step, set every body's position and velocity from its entity.",
)


class DriftCheck:
    """Adds up how far second runs miss the first, against how far the entities have gone since."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._error: dict[int, float] = defaultdict(float)  # all by table
        self._gone: dict[int, float] = defaultdict(float)
        self._worst: dict[int, float] = {}
        self._extent = 0.0

    def add(self, first: StepResult, second: StepResult, latest: StepResult) -> None:
        for table in self._schema.entity_tables:
            layout = self._schema.tables[table]
            then, again, now = (
                _places(layout, run.tables[table]) for run in (first, second, latest)
            )
            for id in then.keys() & again.keys() & now.keys():
                error = layout.distance(then[id], again[id])
                self._error[table] += error
                self._gone[table] += layout.distance(then[id], now[id])
                self._worst[table] = max(self._worst.get(table, 0.0), error)
                self._extent = max([self._extent, *map(abs, then[id])])

    @property
    def rolls_back(self) -> bool:
        return not any(
            worst > NOTICEABLE * self._extent
            and self._error[table] > NOT_ROLLED_BACK * self._gone[table]
            for table, worst in self._worst.items()
        )


def _places(layout: Layout, rows: list[bytes]) -> dict[int, list[float]]:
    """By id. A type that marks no position is placed by its first two numbers."""
    numbers = [at for at, column in enumerate(layout.columns) if column.number]
    columns = layout.position or numbers[:2]
    return {
        row_id(row): [_value(layout.columns[at], words_of(row)[at]) for at in columns]
        for row in rows
    }


def _value(column: Column, word: int) -> float:
    return column.number.value(word) if column.number else 0.0
