"""Fits a replay to the game as it is declared today, which may not be as it was then.

Types, fields and enums' members are matched by name. What is new takes its default, what has gone
is left out, and a value whose kind has changed is converted, or else takes the default.
Whatever the file holds, the rows that come out are legal.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any

from foretick.model import kinds
from foretick.model.fields import MISSING, Field
from foretick.model.game import Game, settings_of
from foretick.model.numbers import Integer
from foretick.model.player import Player
from foretick.replay.blocks import Unreadable
from foretick.replay.decoder import StoredEvent, Words
from foretick.replay.header import Header, StoredField, StoredType
from foretick.replay.kinds import describe, plain, printable, spell
from foretick.replay.reader import RecordedTick
from foretick.world.compiled import Packer
from foretick.world.layout import ID, OWNER, TELEPORTS, Layout, row_of, words_of
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, PLAYERS, Rows, State

_DOES_NOT_FIT = (TypeError, ValueError, KeyError, OverflowError)


class Adapter:
    """Turns recorded ticks into today's states, events and settings, and lists `differences`."""

    def __init__(self, header: Header, schema: Schema, roster: Roster) -> None:
        if header.game != schema.name:
            raise Unreadable(f"is of another game: {header.game!r:.80}, not {schema.name}")
        self.differences: list[str] = []
        self._schema = schema
        self._compare_fields(header.settings, settings_of(schema.game))
        self._players = _RowConverter(header.players, schema.tables[PLAYERS])
        self._entities = self._match(header.entities, schema.tables[ENTITIES:])
        self._events = {
            number: (rows, Packer(schema.events[place], roster.player))
            for number, (place, rows) in self._match(header.events, schema.events).items()
        }
        self.differences = list(map(printable, self.differences))
        if header.entities and not self._entities:
            names = ", ".join(stored.name for stored in header.entities)
            raise Unreadable(f"is of another game called {schema.name}, with {names!r:.200}")

    def game(self, settings: dict[str, Any]) -> Game[Any]:
        cls, given = self._schema.game, {}
        for field in settings_of(cls):
            if field.options.default is MISSING:
                given[field.name] = field.default()
            with contextlib.suppress(*_DOES_NOT_FIT):
                words: list[int] = []
                field.kind.pack(_converted(settings[field.name], field.kind), words)
                given[field.name] = field.kind.unpack(iter(words), Player)
        try:
            return cls(**given)
        except (TypeError, ValueError) as error:
            raise Unreadable(f"has impossible settings: {error}".rstrip(".")) from None

    def players(self, recorded: RecordedTick) -> Rows:
        return self._players.table(recorded.players)

    def state(self, recorded: RecordedTick) -> State:
        tables: list[Rows] = [[] for _ in self._schema.tables]
        for number, (place, rows) in self._entities.items():
            tables[ENTITIES + place] = rows.table(recorded.entities[number])
        return State(recorded.tick, tables)

    def events(self, stored: list[StoredEvent]) -> list[Any]:
        known = [(*self._events[e.number], e.words) for e in stored if e.number in self._events]
        return [packer.make(rows.row(words)) for rows, packer, words in known]

    def _match(
        self, types: list[StoredType], layouts: list[Layout]
    ) -> dict[int, tuple[int, _RowConverter]]:
        """By a stored type's number, its layout's place. Namesakes are paired in order."""
        matched, free = {}, list(range(len(layouts)))
        for number, stored in enumerate(types):
            place = next((place for place in free if layouts[place].name == stored.name), None)
            if place is None:
                self.differences.append(f"{stored.name} is no longer declared, and is left out.")
            else:
                free.remove(place)
                self._compare_fields(stored, layouts[place].fields)
                matched[number] = place, _RowConverter(stored, layouts[place])
        self.differences += [f"{layouts[place].name} is new, so there are none." for place in free]
        return matched

    def _compare_fields(self, stored: StoredType, fields: Sequence[Field]) -> None:
        olds = {old.name: old for old in stored.fields}
        for field in fields:
            old, where = olds.pop(field.name, None), f"{stored.name}.{field.name}"
            if old is None:
                self.differences.append(f"{where} is new, and has its default.")
            elif not _is_unchanged(old, field):
                self.differences.append(
                    f"{where} was {spell(old.kind)} and is now {spell(describe(field.kind))};"
                    " a value that cannot be converted has the default."
                )
        for name in olds:
            self.differences.append(f"{stored.name}.{name} is no longer declared, and is left out.")


class _RowConverter:
    """Makes one type's stored rows into rows of its layout."""

    def __init__(self, stored: StoredType, layout: Layout) -> None:
        self._layout = layout
        self._default = words_of(layout.default)
        self._lows = [column.low for column in layout.columns]
        self._highs = [column.high for column in layout.columns]
        olds = {old.name: old for old in stored.fields}
        self._fields = [
            (old, field, slice(span.start, span.stop), _is_unchanged(old, field))
            for field, span in zip(layout.fields, layout.spans, strict=True)
            if (old := olds.get(field.name))
        ]
        self._stored: list[Words] = []
        self._rows: Rows = []

    def table(self, stored: list[Words]) -> Rows:
        if stored is not self._stored:
            made = dict(zip(map(id, self._stored), self._rows, strict=True))
            self._rows = [made.get(id(words)) or self.row(words, words[ID]) for words in stored]
            self._stored = stored
        return self._rows

    def row(self, stored: Words, row_id: int = 0) -> bytes:
        words = self._default.copy()
        words[ID] = row_id
        if self._layout.is_entity:
            words[OWNER], words[self._layout.first_counter + TELEPORTS] = stored[OWNER], stored[-1]
        for old, field, span, unchanged in self._fields:
            if unchanged:
                words[span] = stored[old.span]
            else:
                value = old.value(stored[old.span])
                with contextlib.suppress(*_DOES_NOT_FIT):
                    words[span] = field.kind.words(_converted(value, field.kind))
        return row_of(map(min, map(max, words, self._lows), self._highs))


def _is_unchanged(old: StoredField, field: Field) -> bool:
    return old.kind == describe(field.kind) and old.span.stop - old.span.start == field.kind.width


def _converted(value: Any, kind: kinds.Kind) -> Any:
    """A plain value, as something that the kind may be able to pack."""
    match kind, value:
        case kinds.Nullable(inner=inner), _:
            return None if value is None else _converted(value, inner)
        case kinds.Choice(), str():
            return type(kind.zero())[value]
        case kinds.OneOf(values=values), _:
            return {plain(each): each for each in values}[value]
        case kinds.Flags(), tuple():
            bits = [bit for bit in type(kind.zero()) if bit.name in value]
            return functools.reduce(operator.or_, bits, kind.zero())
        case kinds.Text(max_length=most), str():
            return value[:most]
        case kinds.Group(parts=parts), tuple():
            given = [_converted(item, part) for item, part in zip(value, parts, strict=False)]
            return (*given, *[part.zero() for part in parts[len(given) :]])
        case kinds.VariableTuple(item=item, max_length=most), tuple():
            return tuple(_converted(each, item) for each in value[:most])
        case Integer(), float():
            return round(value)
    return value
