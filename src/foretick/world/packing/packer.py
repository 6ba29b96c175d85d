"""Gathers live objects into rows, and restores objects from rows.

Gathering also rounds: each field is written back as its row has it, and no two fields are left
sharing a vector. `_packer.pyx` does the common cases in C, and calls this class for the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from foretick.model.fields import Field
from foretick.model.kinds import BAD_VALUE, Group, PlayerById
from foretick.model.numbers import Integer, Number
from foretick.model.player import Player
from foretick.world.layout import ID, OWNER, Layout, row_of, words_of
from foretick.world.native import row_id
from foretick.world.state import Rows
from foretick.world.values.versions import BadField

MAX_TAIL_WORDS = 250_000  # so that an event fits a reliable message, whatever its words


class FieldError(ValueError, TypeError):
    """A field holds a value that its declaration does not allow."""


def _shortcut(field: Field) -> tuple[str, type[float] | None, float, float, Any]:
    """The type and range of the values that need nothing but rounding, and what rounds them."""
    kind = field.kind
    if not isinstance(kind, Number):
        return field.name, None, 0, 0, None
    cls: type[float] = int if isinstance(kind, Integer) else float
    return field.name, cls, kind.value(kind.low + 1), kind.value(kind.high - 1), kind.round_inside


class Packer:
    """Converts between one type's objects and its rows."""

    def __init__(self, layout: Layout, player: PlayerById) -> None:
        self.layout = layout
        self._player = player
        self._versions = layout.versions
        self._shortcuts = [_shortcut(field) for field in layout.fields]

    def pack(self, record: Any, id: int) -> bytes:
        """Rounds the record in place, and returns its row."""
        layout = self.layout
        words = [id, self.owner_id(record)] if layout.is_entity else [id]
        for index, (name, cls, floor, ceiling, round_inside) in enumerate(self._shortcuts):
            value: Any = getattr(record, name, None)
            if type(value) is cls and floor <= value <= ceiling:
                word, value = round_inside(value)
                words.append(word)
                setattr(record, name, value)
            else:
                words += [0] if layout.fields[index].is_large else self.pack_field(record, index)
        if not layout.is_entity:
            return row_of(self._with_tail(record, words) if layout.has_tail else words)
        for place, column in enumerate(layout.large):
            words[column] = self._large_word(record, place)
        row = row_of(words + (record._counters or [0] * (layout.width - layout.first_counter)))
        if row != record._row:
            record._row = row
            if self._versions is not None:
                self._versions.keep(row, record._trackers)
        return record._row  # type: ignore[no-any-return]

    def _large_word(self, entity: Any, place: int) -> int:
        assert self._versions is not None
        entity._trackers = entity._trackers or self._versions.new_trackers()
        try:
            return self._versions.gather(entity, entity._trackers, place, self._player)
        except BadField as error:
            raise self.error(entity, *error.args) from None

    def _with_tail(self, event: Any, words: list[int]) -> list[int]:
        for field, span in zip(self.layout.fields, self.layout.spans, strict=True):
            if field.is_large:
                start = len(words)
                try:
                    field.kind.pack(getattr(event, field.name), words)
                except BAD_VALUE as error:
                    raise self.error(event, field.name, error) from None
                words[span.start] = len(words) - start
                if len(words) > self.layout.width + MAX_TAIL_WORDS:
                    cause = f"the event takes over {MAX_TAIL_WORDS:,} words; keep this in an entity"
                    raise self.error(event, field.name, cause)
        return words

    def gather(self, entities: list[Any], before: Rows) -> Rows:
        """The entities' rows: `before` itself, if nothing has changed."""
        rows = [self.pack(entity, entity.id) for entity in entities]
        return before if rows == before else rows

    def load(self, record: Any, row: bytes) -> None:
        self._load_columns(record, row)
        if self._versions is not None:
            record._trackers = record._trackers or self._versions.new_trackers()
            self._versions.load(record, record._trackers, row)

    def _load_columns(self, record: Any, row: bytes) -> None:
        layout, words = self.layout, words_of(row)
        for index, span in enumerate(layout.spans):
            field = layout.fields[index]
            if isinstance(field.kind, Number):
                setattr(record, field.name, field.kind.value(words[span.start]))
            elif not (field.is_large and layout.is_entity):
                value = self.field_value(index, layout.field_words(words, index))
                setattr(record, field.name, value)
        if layout.is_entity:
            counters = words[layout.first_counter :]
            record.id = words[ID]
            record.owner = self._player(words[OWNER]) if words[OWNER] else None
            record._counters = counters if any(counters) else None
            record._row = row

    def load_all(self, records: list[Any], rows: Rows) -> None:
        for record, row in zip(records, rows, strict=True):
            self.load(record, row)

    def reload(self, records: list[Any], rows: Rows, before: Rows) -> bool:
        """Loads the rows over the records, which held `before`. False if their ids differ."""
        if list(map(row_id, rows)) != list(map(row_id, before)):
            return False
        self.load_all(records, rows)
        return True

    def make(self, row: bytes) -> Any:
        """A new record to look at. `restore` makes those that are stepped."""
        record = self._blank()
        self._load_columns(record, row)
        if self._versions is not None:
            self._versions.copy_into(record, row)
        return record

    def _blank(self) -> Any:
        record: Any = object.__new__(self.layout.cls)
        if self.layout.is_entity:
            record._stream = record._trackers = record._row = None
        return record

    def restore(self, entities: list[Any], rows: Rows) -> list[Any]:
        """Entities as the rows have them: `entities` itself, if they are the same ones."""
        by_id = {entity.id: entity for entity in entities}
        restored = []
        for row in rows:
            entity = by_id.get(row_id(row))
            if entity is None:
                entity = self._blank()
            if entity._row is not row:
                self.load(entity, row)
            restored.append(entity)
        same = len(restored) == len(entities) and all(e.id in by_id for e in restored)
        return entities if same else restored

    def draw(self, rows: Rows, smooth: Sequence[float]) -> list[Any]:
        """New entities, whose smooth columns take these values in turn, unrounded."""
        values = iter(smooth)
        return [self._draw(row, values) for row in rows]

    def _draw(self, row: bytes, values: Iterator[float]) -> Any:
        entity = self.make(row)
        for field in self.layout.fields:
            if field.options.smooth:
                parts = [
                    round(next(values)) if isinstance(number, Integer) else next(values)
                    for number in field.numbers
                ]
                kind = field.kind
                setattr(
                    entity, field.name, kind.make(parts) if isinstance(kind, Group) else parts[0]
                )
        return entity

    def pack_field(self, record: Any, index: int) -> list[int]:
        field = self.layout.fields[index]
        try:
            words = field.kind.words(getattr(record, field.name))
        except BAD_VALUE as error:
            raise self.error(record, field.name, error) from None
        setattr(record, field.name, self.field_value(index, words))
        return words

    def field_value(self, index: int, words: list[int]) -> Any:
        field = self.layout.fields[index]
        try:
            return field.kind.unpack(iter(words), self._player)
        except StopIteration:  # A tail lacks the words that its counts claim.
            return field.default()

    def owner_id(self, entity: Any) -> int:
        if entity.owner is None:
            return 0
        if not isinstance(entity.owner, Player):
            raise self.error(entity, "owner", f"{entity.owner!r:.60} is not a Player or None")
        return entity.owner.id

    def error(self, record: Any, field: str, cause: object) -> FieldError:
        which = f" of entity {record.id}" if self.layout.is_entity else ""
        return FieldError(f"{self.layout.name}.{field}{which}: {cause}")
