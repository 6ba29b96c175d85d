"""Keeps the frozen values that one entity type's rows name.

A large field's column holds a word that only the value decides, and 0 for the default. So equal
entities have equal rows, whether they were predicted or came from the server.

A value is kept for as long as anything holds a row that names it. Nobody has to say when that ends:
every such row is listed here, and now and then those that nothing else holds are swept out. Code
that makes a row from another, and keeps it longer, must `hold` it.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from foretick.model.fields import Field
from foretick.model.kinds import BAD_VALUE, PlayerById
from foretick.model.player import Player
from foretick.world import native
from foretick.world.values import forms
from foretick.world.values.forms import Form, Node
from foretick.world.values.tracker import Tracker

_LEAST_ROWS = 16  # between sweeps
_WEIGHT_BITS = 8  # a value brings the next sweep as much nearer as a row for each 256 of its parts


class BadField(Exception):
    """A large field holds an illegal value. The arguments are the field's name and the cause."""


class LargeField:
    """One large field of an entity type, and its versions by word."""

    def __init__(self, field: Field, column: int) -> None:
        self.name = sys.intern(field.name)
        self.column = column
        self.kind, self.form = field.kind, Form(field.kind)
        tracker = Tracker(self.form)
        tracker.update(field.default(), Player)
        self.default, self.default_code = tracker.frozen, tracker.code
        self.versions: dict[int, Any] = {0: self.default}

    def word_of(self, frozen: Any) -> int:
        return self.form.code_of(frozen) ^ self.default_code

    def frozen_in(self, row: bytes) -> Any:
        return self.versions[native.words(row, self.column + 1)[self.column]]


class Versions:
    """Moves the large fields of one type between its entities and its rows."""

    def __init__(self, fields: Sequence[LargeField]) -> None:
        self.fields = list(fields)
        self.has_grid = any([field.form.has_grid for field in fields])  # noqa: C419
        self._width = fields[-1].column + 1
        self._rows: dict[int, bytes] = {}  # by address
        self._until_sweep = _LEAST_ROWS

    def new_trackers(self) -> list[Tracker]:
        return [Tracker(field.form) for field in self.fields]

    def gather(self, entity: Any, trackers: list[Tracker], place: int, player: PlayerById) -> int:
        """Rounds the field in this place, and returns its word."""
        field, tracker = self.fields[place], trackers[place]
        try:
            value = getattr(entity, field.name)
            if not tracker.unchanged(value):
                tracker.update(value, player)
                if tracker.value is not value:
                    setattr(entity, field.name, tracker.value)
        except BAD_VALUE as error:
            trackers[place] = Tracker(field.form)  # The old one was left half-way.
            raise BadField(field.name, error) from None
        return tracker.code ^ field.default_code

    def keep(self, row: bytes, trackers: list[Tracker]) -> None:
        """Takes a new row, which `gather` gave the words of."""
        for place in range(len(trackers)):
            field, tracker = self.fields[place], trackers[place]
            self.add(field, tracker.code ^ field.default_code, tracker.frozen)
        self.hold(row)

    def add(self, field: LargeField, word: int, frozen: Any) -> None:
        """The next row to be held must name it."""
        key = word
        if key not in field.versions:
            field.versions[key] = frozen
            if type(frozen) is Node:
                node = frozen
                self._until_sweep -= node.weight >> _WEIGHT_BITS
            elif field.form.sort == forms.STRING and frozen is not None:
                self._until_sweep -= len(frozen) >> _WEIGHT_BITS + 4

    def row_with(self, row: bytes, values: Sequence[Any]) -> bytes:
        """The row, naming these frozen values."""
        words = memoryview(bytearray(row)).cast("q")
        for place in range(len(self.fields)):
            field = self.fields[place]
            word = words[field.column] = field.word_of(values[place])
            self.add(field, word, values[place])
        row = words.tobytes()
        self.hold(row)
        return row

    def hold(self, row: bytes) -> None:
        self._rows[id(row)] = row
        self._until_sweep -= 1
        if self._until_sweep <= 0:
            self._sweep()

    def _sweep(self) -> None:
        rows = list(self._rows.values())
        self._rows.clear()
        # How references are counted varies, so the count of one that only the list holds is taken.
        rows.append(bytes(self._width * 8))
        counts = list(map(sys.getrefcount, rows))
        unheld = counts[-1]
        held = [rows[place] for place in range(len(rows)) if counts[place] > unheld]
        for row in held:
            self._rows[id(row)] = row
        for field in self.fields:
            versions = {0: field.default}
            for row in held:
                word = native.words(row, self._width)[field.column]
                versions[word] = field.versions[word]
            field.versions = versions
        self._until_sweep = len(held) + _LEAST_ROWS

    def load(self, entity: Any, trackers: list[Tracker], row: bytes) -> None:
        """Sets the fields of an entity that will be stepped. What is right already is left be."""
        words = native.words(row, self._width)
        for place in range(len(trackers)):
            field, tracker = self.fields[place], trackers[place]
            if not tracker.unchanged(getattr(entity, field.name, None)):
                tracker = trackers[place] = Tracker(field.form)
            word = words[field.column]
            tracker.restore(field.versions[word], word ^ field.default_code)
            setattr(entity, field.name, tracker.value)
        self.hold(row)  # The compiled packer counts on that for every row that it gives out.

    def copy_into(self, entity: Any, row: bytes) -> None:
        """Sets the fields of an entity that will only be looked at."""
        for field in self.fields:
            setattr(entity, field.name, field.form.thaw(field.frozen_in(row)))

    def mark_changes(self, entities: Sequence[Any], rows: list[bytes], before: list[bytes]) -> None:
        """Gives the entities made from `rows` grids that know how they differ from `before`."""
        olds = {} if rows is before else {native.row_id(row): row for row in before}
        for entity, row in zip(entities, rows, strict=True):
            old = olds.get(native.row_id(row), row)
            for field in self.fields if old is not row else ():
                frozen, last = field.frozen_in(row), field.frozen_in(old)
                if field.form.has_grid and frozen is not last:
                    setattr(entity, field.name, field.form.thaw(frozen, last))
