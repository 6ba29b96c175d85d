"""A replay's header: the game's declarations, as JSON, so that the file can be read without it.

The tables are the players' and then the entity types'. Their rows are:

    player   id | fields...
    entity   id | owner | fields... | teleports
    event    fields... | the words of its large fields, which their columns count

In an entity's row as it is read, a large field's column holds the frozen value.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from foretick.model.fields import Field
from foretick.model.game import settings_of
from foretick.model.kinds import PlayerById
from foretick.model.player import Player
from foretick.replay import kinds
from foretick.replay.blocks import Damaged
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, PLAYERS
from foretick.world.values.forms import Form

MAX_TICK = 2**48
MAX_TICK_RATE = 10_000


@dataclass(frozen=True)
class StoredField:
    """A field as it was declared when the file was recorded."""

    name: str
    kind: kinds.Described
    read: kinds.Read
    span: slice  # of a row
    is_large: bool

    def value(self, words: Sequence[int]) -> Any:
        try:
            return self.read(iter(words))
        except StopIteration:
            raise Damaged("a value is longer than its field") from None


class StoredType:
    """A type as it was declared then, and the width of its stored rows."""

    def __init__(self, described: Any, before: int = 0, after: int = 0) -> None:
        """`before` and `after` count the row's words that are not fields."""
        self.name: str = _member(described, "name", str)
        self.fields: list[StoredField] = []
        self.steady: list[slice] = []  # the fields that are expected to keep their speed
        self.width = before
        self.large: list[int] = []  # the columns of its large fields
        self.forms: dict[int, Form] = {}  # in an entity, what each of those is read as
        self.player: PlayerById = Player
        for field in _member(described, "fields", list):
            kind, width = _member(field, "type", dict), _member(field, "words", int)
            if width < 1:
                raise Damaged("a field takes no words")
            span = slice(self.width, self.width + width)
            name, is_large = _member(field, "name", str), field.get("large") is True
            self.fields.append(StoredField(name, kind, kinds.reader(kind), span, is_large))
            if is_large:
                if width != 1 or (before and not after):
                    raise Damaged("a field cannot be large")
                self.large.append(span.start)
                if after:
                    self.forms[span.start] = Form(kinds.stand_in(kind))
            self.steady += [span] * _member(field, "steady", bool)
            self.width += width
        self.width += after

    def read_as(self, field: StoredField, form: Form, player: PlayerById) -> None:
        """A large field whose kind has not changed is read straight into the game's own values."""
        self.forms[field.span.start], self.player = form, player

    def value(self, field: StoredField, row: Sequence[Any]) -> Any:
        column = field.span.start
        if column in self.forms:
            return self.forms[column].thaw(row[column])
        if not field.is_large:
            return field.value(row[field.span])
        start = self.width + sum(row[other] for other in self.large if other < column)
        return field.value(row[start : start + row[column]])

    def values(self, row: Sequence[Any]) -> dict[str, Any]:
        return {field.name: self.value(field, row) for field in self.fields}


class Header:
    """A file's header, parsed and checked."""

    def __init__(self, data: bytes) -> None:
        try:
            described = json.loads(data.decode())
        except (ValueError, RecursionError):
            raise Damaged("its header is not JSON") from None
        self.game: str = _member(described, "game", str)
        self.tick_rate: float = _member(described, "tick_rate", float)
        self.first_tick: int = _member(described, "first_tick", int)
        if not (1 <= self.tick_rate <= MAX_TICK_RATE and 0 <= self.first_tick <= MAX_TICK):
            raise Damaged("its tick rate or first tick is impossible")
        self.has_pauses = described.get("pauses") is True
        self.settings = StoredType(_member(described, "settings", dict))
        self.players = StoredType(_member(described, "players", dict), before=1)
        self.entities = [StoredType(each, 2, 1) for each in _member(described, "entities", list)]
        self.events = [StoredType(each) for each in _member(described, "events", list)]


def describe(schema: Schema, tick_rate: float, first_tick: int, **more: Any) -> bytes:
    described = {
        "game": schema.name,
        "tick_rate": float(tick_rate),
        "first_tick": first_tick,
        "settings": describe_type(schema.name, settings_of(schema.game)),
        "players": describe_type("Player", schema.tables[PLAYERS].fields),
        "entities": [describe_type(each.name, each.fields) for each in schema.tables[ENTITIES:]],
        "events": [describe_type(each.name, each.fields) for each in schema.events],
    }
    return json.dumps(described | more, separators=(",", ":"), allow_nan=False).encode()


def describe_type(name: str, fields: Sequence[Field]) -> dict[str, Any]:
    described = [
        {
            "name": field.name,
            "type": kinds.describe(field.kind, field.is_large),
            "words": field.width,
            "steady": bool(field.options.smooth),
            **({"large": True} if field.is_large else {}),
        }
        for field in fields
    ]
    return {"name": name, "fields": described}


def _member(described: Any, key: str, cls: type) -> Any:
    if not (isinstance(described, dict) and type(described.get(key)) is cls):
        raise Damaged(f"its header lacks a {key!r}")
    return described[key]
