"""Everything that a game class declares, numbered and laid out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from foretick.model.fields import Field, field
from foretick.model.game import Game, settings_of
from foretick.model.player import MAX_NAME_LENGTH
from foretick.model.records import Entity, Event, Record, fields_of
from foretick.world.layout import Layout
from foretick.world.state import ENTITIES, State

MAX_TYPES = 256  # entities and events together
MAX_COUNTERS = 32  # in a game with more entity types, some types share a spawn counter
MAX_INPUT_WIDTH = 100  # so that one input always fits a packet
NOT_PAUSED = -1


class Root(Entity):
    """The world's own row. Its counters hold the state of `world.random()`."""

    began_at: int = 0  # the first tick since the last restart, or 0 if there has been none
    paused_at: int = NOT_PAUSED  # the world's tick at which `step` stops; see pause.py
    idle_ticks: int = 0


BEGAN_AT, PAUSED_AT, IDLE_TICKS = 2, 3, 4  # the columns of `Root`, after the id and the owner


class PlayerCounters(Entity):
    """A player's counters. Its id is the player's."""


class PlayerRow(Event):
    """A row of the players' table. Its id is the player's."""

    name: str = field(max_length=MAX_NAME_LENGTH)
    connected: bool
    is_bot: bool = False
    is_host: bool = False


class Schema:
    """The layout of each of a game's tables and events, and the numbers of its types."""

    def __init__(self, game: type[Game[Any]]) -> None:
        self.game = game
        self.name = game.__name__
        if game._input_type is None:
            raise TypeError(
                f"{self.name} does not say what its input is;"
                f" write `class {self.name}(ft.Game[YourInput])`."
            )
        spawned = [*game.entities, *game.events]
        if len(spawned) > MAX_TYPES:
            raise TypeError(
                f"{self.name} lists {len(spawned)} entity and event types,"
                f" and the limit is {MAX_TYPES}."
            )
        self.numbers = {cls: number for number, cls in enumerate(spawned)}
        self.type_bits = (len(spawned) - 1).bit_length()  # of a type's number, in an id
        self.counters = min(len(game.entities), MAX_COUNTERS)
        self.input = Layout(game._input_type)
        if self.input.width > MAX_INPUT_WIDTH:
            raise TypeError(
                f"{self.input.name} takes {self.input.width} words, and the limit for an input is"
                f" {MAX_INPUT_WIDTH}; send text and lists in a message."
            )
        self.tables = [
            Layout(Root, self.counters),
            Layout(PlayerRow),
            Layout(PlayerCounters, self.counters),
            self.input,
        ]
        self.tables += [Layout(cls, self.counters) for cls in game.entities]
        self.events = [Layout(cls) for cls in game.events]
        self.entity_tables = range(ENTITIES, len(self.tables))
        self._tables_of: dict[type, list[int]] = {}

    def tables_of(self, cls: type) -> list[int]:
        """The tables that hold this entity type and its subclasses."""
        tables = self._tables_of.get(cls)
        if tables is None:
            self.check_listed(cls, "entities", or_subclass=True)
            tables = [t for t in self.entity_tables if issubclass(self.tables[t].cls, cls)]
            self._tables_of[cls] = tables
        return tables

    def check_listed(self, cls: type, where: str, or_subclass: bool = False) -> None:
        listed: Sequence[type] = getattr(self.game, where)
        if not isinstance(cls, type):
            raise TypeError(f"Expected one of the classes in {self.name}.{where}, not {cls!r:.60}.")
        if or_subclass and (cls in (Entity, Event) or any(issubclass(c, cls) for c in listed)):
            return
        if cls not in listed:
            names = ", ".join(c.__name__ for c in [*listed, cls])
            raise TypeError(
                f"{cls.__name__} is not listed in {self.name}.{where};"
                f" write `{where} = ({names}{'' if listed else ','})`."
            )

    def predicted_part(self, state: State) -> State:
        """The state without the types that are never predicted, which so carry no rider along."""
        layouts = zip(self.tables, state.tables, strict=True)
        return State(
            state.tick, [[] if each.predict == "never" else rows for each, rows in layouts]
        )

    def names(self) -> dict[str, list[str]]:
        """The names-to-numbers table: a thing's number is its place in its list.

        Two programs can play together only if theirs are equal.
        """
        settings = settings_of(self.game)
        fixed_rate = all(setting.name != "tick_rate" for setting in settings)
        return {
            "game": [self.name],
            "tick_rate": [repr(float(self.game.tick_rate))] if fixed_rate else [],
            "settings": [f"{setting.name}: {setting.kind.name}" for setting in settings],
            "input": _describe([self.input.cls]),
            "entities": _describe(self.game.entities),
            "events": _describe(self.game.events),
            "messages": _describe(self.game.messages),
        }


def _describe(types: Sequence[type[Record]]) -> list[str]:
    lines = []
    for cls in types:
        lines.append(cls.__name__)
        lines += [f"{cls.__name__}.{_describe_field(declared)}" for declared in fields_of(cls)]
    return lines


def _describe_field(declared: Field) -> str:
    flags = [f for f in ("position", "private", "once", "aimed") if getattr(declared.options, f)]
    default: list[int] = []
    declared.kind.pack(declared.default(), default)
    return " ".join([f"{declared.name}: {declared.kind.name}", *flags, f"default={default}"])
