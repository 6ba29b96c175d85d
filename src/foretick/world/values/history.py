"""Takes large values out of the process: a table's, state after state, as patches.

A row's digests mean nothing elsewhere, so they are blanked. What is written for a state is an entry
for each value that is new, or has changed since the state before:

    the entity's id | 2 * the field's place + 1 if the patch is against the last value | the patch
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from foretick.model.kinds import PlayerById
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.state import Rows
from foretick.world.values import patches
from foretick.world.values.forms import Form
from foretick.world.values.patches import BadPatch, PatchReader


class HistoryWriter:
    """Writes the large values of one table."""

    def __init__(self, layout: Layout) -> None:
        assert layout.versions is not None
        self._layout, self._fields = layout, layout.versions.fields
        self.forget()

    def forget(self) -> None:
        """The next state will be written whole."""
        self._rows: Rows = []
        self._blanked: Rows = []

    def write(self, out: bytearray, rows: Rows) -> Rows:
        """Appends the entries, and returns the blanked rows."""
        if rows is not self._rows:
            olds, blanked = self._rows, []
            place = 0
            for row in rows:
                id = native.row_id(row)
                place = native.advance_to(olds, place, id)
                old = olds[place] if native.is_at(olds, place, id) else None
                if old is not row:
                    self._write_entity(out, row, old)
                blanked.append(self._blanked[place] if old is row else self._blank(row))
            self._rows, self._blanked = rows, blanked
        return self._blanked

    def _blank(self, row: bytes) -> bytes:
        return self._layout.reset(row, self._layout.large)

    def _write_entity(self, out: bytearray, row: bytes, old: bytes | None) -> None:
        for place in range(len(self._fields)):
            field = self._fields[place]
            frozen, base = field.frozen_in(row), None if old is None else field.frozen_in(old)
            if old is None or frozen is not base:
                patches.put(out, native.row_id(row))
                patches.put(out, 2 * place + (base is not None))
                for _ in patches.write(out, field.form, frozen, base):
                    pass


class HistoryReader:
    """Reads what a `HistoryWriter` wrote."""

    def __init__(self, forms: Sequence[Form], player: PlayerById) -> None:
        self._forms, self._player = forms, player
        self._values: dict[int, dict[int, Any]] = {}  # by id, and then by the field's place

    def read(self, data: bytes) -> set[int]:
        """Takes one state's entries. Returns the ids whose values changed, or raises `BadPatch`."""
        source, changed = PatchReader(data, self._player), set()
        while source.position < len(data):
            id = source.number()
            place, has_base = divmod(source.number(), 2)
            values = self._values.setdefault(id, {})
            if place >= len(self._forms) or (has_base and values.get(place) is None):
                raise BadPatch("a value that is not there is changed")
            values[place] = source.read(self._forms[place], values[place] if has_base else None)
            changed.add(id)
        return changed

    def values_of(self, id: int) -> list[Any]:
        values = self._values.get(id, {})
        if len(values) < len(self._forms):
            raise BadPatch("an entity lacks a value")
        return [values[place] for place in range(len(values))]
