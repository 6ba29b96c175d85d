"""Rewrites each state for the wire: a large field's column becomes the value's *revision*.

A revision is the tick in which the value last changed, or 0 while it is the default. It is a small
number that replication handles as it does any other, and it gives away nothing of the value.
"""

from __future__ import annotations

from array import array
from typing import Any

from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.schema import Schema
from foretick.world.state import Rows, State
from foretick.world.values import patches

_MOST_PATCHES = 64  # that are remembered for one value


class Revised:
    """One entity's large values now, with their revisions."""

    def __init__(self, id: int, count: int) -> None:
        self.id = id
        self.row = self.wire_row = b""
        self.values: list[Any] = [None] * count
        self.revisions = [0] * count
        # For each field, by the base's revision. Most clients need the same few.
        self.patches: list[dict[int, bytes | None] | None] = [None] * count


class RevisedTable:
    """Follows one table that has large fields."""

    def __init__(self, number: int, layout: Layout, first_field: int) -> None:
        assert layout.versions is not None
        self.number = number
        self.layout = layout
        self.fields = layout.versions.fields
        self.first_field = first_field  # among the large fields of all tables
        self.wire_rows: Rows = []
        self._rows: Rows = []
        self._entities: list[Revised] = []
        self._words = array("q", layout.default)

    def update(self, rows: Rows, tick: int) -> None:
        if rows is self._rows:
            return
        olds, entities, wire_rows = self._entities, [], []
        place = 0
        for row in rows:
            id = native.row_id(row)
            place = native.advance_to(self._rows, place, id)
            is_known = native.is_at(self._rows, place, id)
            entity = olds[place] if is_known else Revised(id, len(self.fields))
            if entity.row is not row:
                self._revise(entity, row, tick)
            entities.append(entity)
            wire_rows.append(entity.wire_row)
        self._rows, self._entities, self.wire_rows = rows, entities, wire_rows

    def _revise(self, entity: Revised, row: bytes, tick: int) -> None:
        width = len(self._words)
        words = native.words(row, width)
        olds = native.words(entity.row or self.layout.default, width)
        for column in range(width):
            self._words[column] = words[column]
        for place in range(len(self.fields)):
            field = self.fields[place]
            if words[field.column] != olds[field.column]:
                entity.values[place], entity.patches[place] = field.frozen_in(row), None
                entity.revisions[place] = tick if words[field.column] else 0
            self._words[field.column] = entity.revisions[place]
        entity.row, entity.wire_row = row, native.row_from(self._words, width)

    def entity(self, id: int) -> Revised:
        return self._entities[native.place_of(self._rows, id)]

    def small_patch(
        self, entity: Revised, place: int, base: Any, base_revision: int, most_bytes: int
    ) -> bytes | None:
        """The patch to a field's value now, or `None` if it is longer than this."""
        known = entity.patches[place]
        if known is None or len(known) > _MOST_PATCHES:
            known = entity.patches[place] = {}
        if base_revision not in known:
            form = self.fields[place].form
            known[base_revision] = patches.whole_patch(form, entity.values[place], base, most_bytes)
        return known[base_revision]


class Revisions:
    """Every table that has large fields. A game with none has no `tables`, and pays nothing."""

    def __init__(self, schema: Schema) -> None:
        self.tables: list[RevisedTable] = []
        self.field_count = 0
        for number, layout in enumerate(schema.tables):
            if layout.versions is not None:
                self.tables.append(RevisedTable(number, layout, self.field_count))
                self.field_count += len(layout.large)

    def for_wire(self, state: State) -> State:
        if not self.tables:
            return state
        tables = state.tables.copy()
        for table in self.tables:
            table.update(tables[table.number], state.tick)
            tables[table.number] = table.wire_rows
        return State(state.tick, tables)
