"""Fits a replay or a save to the game as it is declared today, which may not be as it was then.

Types, fields and enums' members are matched by name. What is new takes its default, what has gone
is left out, and a value whose kind has changed is converted, or else takes the default.
Whatever the file holds, the rows that come out are legal.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from foretick.model import containers, grid, kinds
from foretick.model.fields import MISSING, Field
from foretick.model.game import Game, settings_of
from foretick.model.numbers import Integer
from foretick.model.player import Player
from foretick.replay.blocks import Unreadable
from foretick.replay.decoder import StoredEvent, Words
from foretick.replay.header import Header, StoredField, StoredType
from foretick.replay.kinds import NamedValues, describe, plain, printable, spell
from foretick.replay.reader import RecordedTick
from foretick.world.compiled import Packer
from foretick.world.layout import DRAWS, ID, OWNER, TELEPORTS, Layout, row_of, words_of
from foretick.world.players import Roster
from foretick.world.schema import IDLE_TICKS, PAUSED_AT, Schema
from foretick.world.state import ENTITIES, PLAYERS, ROOT, Rows, State
from foretick.world.values.tracker import Tracker
from foretick.world.values.versions import LargeField

_DOES_NOT_FIT = (TypeError, ValueError, KeyError, OverflowError)


class Adapter:
    """Turns recorded ticks into today's states, events and settings, and lists `differences`."""

    def __init__(self, header: Header, schema: Schema, roster: Roster) -> None:
        if header.game != schema.name:
            raise Unreadable(f"is of another game: {header.game!r:.80}, not {schema.name}")
        self.differences: list[str] = []
        self._schema, self._roster = schema, roster
        self._compare_fields(header.settings, settings_of(schema.game))
        self._players = RowConverter(header.players, schema.tables[PLAYERS], roster)
        self.entities = self._match(header.entities, schema.tables[ENTITIES:])
        self._events = {
            number: (rows, Packer(schema.events[place], roster.player))
            for number, (place, rows) in self._match(header.events, schema.events).items()
        }
        self.differences = list(map(printable, self.differences))
        if header.entities and not self.entities:
            names = ", ".join(stored.name for stored in header.entities)
            raise Unreadable(f"is of another game called {schema.name}, with {names!r:.200}")

    def game(self, settings: dict[str, Any], otherwise: Game[Any] | None = None) -> Game[Any]:
        """A setting that is new, or no longer fits, has its default or its value in `otherwise`."""
        cls, given = self._schema.game, {}
        for field in settings_of(cls):
            if otherwise is not None:
                given[field.name] = getattr(otherwise, field.name)
            elif field.options.default is MISSING:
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
        for number, (place, rows) in self.entities.items():
            tables[ENTITIES + place] = rows.table(recorded.entities[number])
        root = words_of(self._schema.tables[ROOT].default)
        root[PAUSED_AT], root[IDLE_TICKS] = recorded.pause
        tables[ROOT] = [row_of(root)]
        return State(recorded.tick, tables)

    def events(self, stored: list[StoredEvent]) -> list[Any]:
        known = [(*self._events[e.number], e.words) for e in stored if e.number in self._events]
        return [packer.make(rows.row(words)) for rows, packer, words in known]

    def _match(
        self, types: list[StoredType], layouts: list[Layout]
    ) -> dict[int, tuple[int, RowConverter]]:
        """By a stored type's number, its layout's place. Namesakes are paired in order."""
        matched, free = {}, list(range(len(layouts)))
        for number, stored in enumerate(types):
            place = next((place for place in free if layouts[place].name == stored.name), None)
            if place is None:
                self.differences.append(f"{stored.name} is no longer declared, and is left out.")
            else:
                free.remove(place)
                self._compare_fields(stored, layouts[place].fields)
                matched[number] = place, RowConverter(stored, layouts[place], self._roster)
        self.differences += [f"{layouts[place].name} is new, so there are none." for place in free]
        return matched

    def _compare_fields(self, stored: StoredType, fields: Sequence[Field]) -> None:
        olds = {old.name: old for old in stored.fields}
        for field in fields:
            old, where = olds.pop(field.name, None), f"{stored.name}.{field.name}"
            if old is None:
                self.differences.append(f"{where} is new, and has its default.")
            elif old.kind != describe(field.kind, old.is_large):
                self.differences.append(
                    f"{where} was {spell(old.kind)} and is now {spell(describe(field.kind))};"
                    " a value that cannot be converted has the default."
                )
        for name in olds:
            self.differences.append(f"{stored.name}.{name} is no longer declared, and is left out.")


class RowConverter:
    """Makes one type's stored rows into rows of its layout."""

    def __init__(self, stored: StoredType, layout: Layout, roster: Roster) -> None:
        self._type, self._layout, self._roster = stored, layout, roster
        self._default = words_of(layout.default)
        self._lows = [column.low for column in layout.columns]
        self._highs = [column.high for column in layout.columns]
        olds = {old.name: old for old in stored.fields}
        self._fields = [
            (old, field, slice(span.start, span.stop), is_unchanged(old, field))
            for field, span in zip(layout.fields, layout.spans, strict=True)
            if (old := olds.get(field.name))
        ]
        self._large = (
            {each.name: each for each in layout.versions.fields} if layout.versions else {}
        )
        for old, field, _, unchanged in self._fields:
            if unchanged and field.name in self._large:
                stored.read_as(old, self._large[field.name].form, roster.player)
        self._conversions: dict[str, dict[int, tuple[Any, Any]]] = {n: {} for n in self._large}
        self._stored: list[Words] = []
        self._rows: Rows = []

    def table(self, stored: list[Words]) -> Rows:
        if stored is not self._stored:
            made = dict(zip(map(id, self._stored), self._rows, strict=True))
            self._rows = [made.get(id(words)) or self.row(words, words[ID]) for words in stored]
            self._stored = stored
            for conversions in self._conversions.values():
                if len(conversions) > 2 * len(stored):
                    conversions.clear()
        return self._rows

    def row(self, stored: Words, row_id: int = 0, counters: Words = ()) -> bytes:
        """`counters` are an entity's random draws and counts of spawns, which only a save has."""
        words = self._default.copy()
        words[ID] = row_id
        if self._layout.is_entity:
            words[OWNER], words[self._layout.first_counter + TELEPORTS] = stored[OWNER], stored[-1]
            first = self._layout.first_counter + DRAWS
            words[first : first + len(counters)] = counters
        values = {name: large.default for name, large in self._large.items()}
        tails: dict[int, list[int]] = {}
        for old, field, span, unchanged in self._fields:
            if field.name in values:
                large = self._large[field.name]
                frozen = stored[old.span.start] if unchanged else self._frozen(old, large, stored)
                values[field.name] = frozen
            elif unchanged and not field.is_large:
                words[span] = stored[old.span]
            else:
                value, packed = self._type.value(old, stored), list[int]()
                with contextlib.suppress(*_DOES_NOT_FIT):
                    field.kind.pack(_converted(value, field.kind), packed)
                    if field.is_large:
                        tails[span.start], packed = packed, [len(packed)]
                    words[span] = packed + [0] * (field.width - len(packed))
        row = row_of(map(min, map(max, words, self._lows), self._highs))
        if self._layout.versions is not None:
            return self._layout.versions.row_with(row, list(values.values()))
        return row + b"".join(row_of(tails[column]) for column in sorted(tails))

    def _frozen(self, old: StoredField, large: LargeField, stored: Words) -> Any:
        """An entity's large value in today's kind. It is converted only when it has changed."""
        conversions, source = self._conversions[large.name], stored[old.span]
        last = conversions.get(stored[ID])
        if last is None or last[0] != source:
            value, tracker = self._type.value(old, stored), Tracker(large.form)
            try:
                tracker.update(_converted(value, large.kind), self._roster.player)
                last = conversions[stored[ID]] = source, tracker.frozen
            except _DOES_NOT_FIT:
                last = conversions[stored[ID]] = source, large.default
        return last[1]


def is_unchanged(old: StoredField, field: Field) -> bool:
    is_laid_alike = old.is_large == field.is_large and old.span.stop - old.span.start == field.width
    return is_laid_alike and old.kind == describe(field.kind, field.is_large)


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
        case kinds.Bytes(max_length=most), str() | bytes():
            return value[:most]
        case containers.Struct(), tuple():
            return _converted_struct(value, kind)
        case kinds.Group(), NamedValues():
            return _converted(tuple(item for _, item in value), kind)
        case kinds.Group(parts=parts), tuple():
            given = [_converted(item, part) for item, part in zip(value, parts, strict=False)]
            return (*given, *[part.zero() for part in parts[len(given) :]])
        case kinds.VariableTuple(item=item, max_length=most), tuple():
            return tuple(each for (each,) in _those_that_fit(zip(value[:most]), [item]))
        case containers.DictOf(parts=parts, max_length=most), dict():
            return dict(_those_that_fit(value.items(), parts)[:most])
        case containers.GridOf(), grid.Grid() if codec := grid.codec_of(value):
            chunks = [_converted_chunk(chunk, codec, kind) for chunk in grid.settle(value, codec)]
            return grid.grid_of(kind.codec, value.shape, tuple(chunks))
        case Integer(), float():
            return round(value)
    return value


def _those_that_fit(items: Iterable[Sequence[Any]], parts: Sequence[kinds.Kind]) -> list[Any]:
    """A collection's items, each converted part by part. One that no longer fits is left out."""
    kept = []
    for item in items:
        with contextlib.suppress(*_DOES_NOT_FIT):
            values = list(map(_converted, item, parts))
            for value, part in zip(values, parts, strict=True):
                part.pack(value, [])
            kept.append(values)
    return kept


def _converted_struct(value: tuple[Any, ...], kind: containers.Struct) -> Any:
    given = dict(value if isinstance(value, NamedValues) else zip(kind.names, value, strict=False))
    values = []
    for field, part in zip(dataclasses.fields(kind.cls), kind.parts, strict=True):
        if field.name in given:
            values.append(_converted(given[field.name], part))
        elif field.default_factory is not dataclasses.MISSING:
            values.append(field.default_factory())
        else:
            values.append(part.zero() if field.default is dataclasses.MISSING else field.default)
    return kind.make(values)


@functools.lru_cache(grid.MAX_CELLS // grid.CHUNK_CELLS)
def _converted_chunk(chunk: bytes, old: grid.CellCodec, kind: containers.GridOf) -> bytes:
    codes = grid.codes_in(chunk)
    new = dict.fromkeys(codes, kind.codec.code(kind.cell.zero()))
    for code in new:
        with contextlib.suppress(*_DOES_NOT_FIT):
            new[code] = kind.codec.code(_converted(old.value(code), kind.cell))
    return grid.chunk_of([new[code] for code in codes])
