"""Finds where a snapshot contradicts the prediction.

What a client could not have known is no misprediction: an entity that the server alone spawned or
removed, or another player's private field.
"""

from __future__ import annotations

from collections import Counter

from foretick.world import native
from foretick.world.layout import OWNER, Layout
from foretick.world.schema import Schema
from foretick.world.state import Rows, State

SPAWN, REMOVAL = "(spawn)", "(removal)"
_OWNER = OWNER  # The compiled module holds this copy as a C integer.


class Mispredictions:
    """Counts the snapshots that contradicted the prediction, and the fields that they did it in."""

    def __init__(self, schema: Schema, player_id: int) -> None:
        self.snapshots = 0
        self.by_field: Counter[tuple[str, str]] = Counter()  # By the names of the type and field.
        self._player_id = player_id
        layouts = {table: schema.tables[table] for table in schema.entity_tables}
        self._layouts = {t: layout for t, layout in layouts.items() if layout.predict != "never"}

    def count(self, started: State, predicted: State, actual: State) -> None:
        """`predicted` is what the client made of `started`, and `actual` what the server did."""
        is_wrong = False
        for table, layout in self._layouts.items():
            rows, actual_rows = predicted.tables[table], actual.tables[table]
            if rows != actual_rows:
                is_wrong |= self._compare(layout, started.tables[table], rows, actual_rows)
        self.snapshots += is_wrong

    def _compare(self, layout: Layout, started: Rows, predicted: Rows, actual: Rows) -> bool:
        wrong: list[str] = []
        for row in predicted:
            place = native.place_of(actual, native.row_id(row))
            if place < 0:
                if native.place_of(started, native.row_id(row)) < 0:
                    wrong.append(SPAWN)
            elif not native.same(row, actual[place]):
                wrong += self._differing(layout, row, actual[place])
        for row in started:
            id = native.row_id(row)
            if native.place_of(predicted, id) < 0 <= native.place_of(actual, id):
                wrong.append(REMOVAL)
        for name in wrong:
            self.by_field[layout.name, name] += 1
        return bool(wrong)

    def _differing(self, layout: Layout, row: bytes, actual: bytes) -> set[str]:
        width = layout.first_counter
        ours, theirs = native.words(row, width), native.words(actual, width)
        names = set()
        for column in range(width):
            if ours[column] != theirs[column] and (
                theirs[_OWNER] == self._player_id or column not in layout.private
            ):
                names.add(layout.columns[column].name)
        return names
