"""Simulates a tick as a client would, and tells two results apart.

`world.is_server` is false in every run, so a secret roll is never made and cannot differ.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, cast

from foretick.lab.checking.fixed_globals import Conditions, FixedGlobals
from foretick.lab.checking.parts import first_difference
from foretick.lab.checking.play import PlayedTick
from foretick.model.game import Game, World, settings_of
from foretick.world.compiled import Packer
from foretick.world.layout import DRAWS, OWNER, Layout, words_of
from foretick.world.native import row_id
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.simulation import Simulation
from foretick.world.state import PLAYERS, ROOT, Rows, State
from foretick.world.world import Authority

FIRST_SERIAL = 10**9  # beyond any that the server has given
SPACERS = 4  # dummy objects of each type, which move the next entities to other addresses

Step = Callable[[World[Any], float], None]


class StepResult(NamedTuple):
    """All that one step made."""

    tables: list[Rows]
    events: list[Rows]  # the predicted ones, by type
    error: str = ""  # what the step raised in another process


class Difference(NamedTuple):
    """One way in which two runs of a tick differ."""

    layout: Layout
    id: int
    field: str  # empty if the entity or event exists in only one run
    one: Any
    other: Any
    part: str = ""  # the key, place or cell within a large field, as Python would write it

    @property
    def name(self) -> str:
        return f"{self.layout.name}.{self.field}" if self.field else self.layout.name

    def __str__(self) -> str:
        which = f"entity {self.id}" if self.layout.is_entity else "an event"
        if not self.field:
            return f"{self.one or self.other!r:.200} exists in one run and not in the other"
        values = f"{self.one!r:.200} in one run and {self.other!r:.200} in the other"
        return f"{self.name}{self.part} of {which} is {values}"


def client_copy_of(game: Game[Any]) -> Game[Any]:
    """The game as a client builds it: from the settings alone."""
    return type(game)(**{each.name: getattr(game, each.name) for each in settings_of(type(game))})


class _SwappableStep:
    """Stands in for the game, so that a run can choose its step."""

    def __init__(self, game: Game[Any]) -> None:
        self.tick_rate = game.tick_rate
        self.step: Step = game.step


class _SerialIds:
    """Gives ids to the spawns that a client leaves to the server, so that they are compared too."""

    def __init__(self) -> None:
        self.next_serial = itertools.count(FIRST_SERIAL).__next__

    def is_retired(self, id: int) -> bool:
        return False

    def __getattr__(self, call: str) -> NoReturn:
        raise RuntimeError(f"Only the server can {call}; put it under `if world.is_server`.")


class Resimulator:
    """A client's simulation that can run any played tick again, under chosen conditions."""

    def __init__(
        self, game: Game[Any], seed: int, fixed_globals: FixedGlobals, schema: Schema
    ) -> None:
        """All that shares states must share a schema, since that keeps their large values."""
        self.game, self.seed, self.fixed_globals, self.schema = game, seed, fixed_globals, schema
        self._roster, self._rules = Roster(), _SwappableStep(game)
        self._simulation = Simulation(cast(Game[Any], self._rules), self.schema, self._roster, seed)
        self.world = self._simulation.world
        self._random = random.Random(seed)
        self._spacers: list[object] = []

    def with_game(self, game: Game[Any]) -> Resimulator:
        return Resimulator(game, self.seed, self.fixed_globals, self.schema)

    def run(
        self,
        played: PlayedTick,
        conditions: Conditions,
        *,
        ticks: int = 1,
        step: Step | None = None,
        every_spawn: bool = True,
    ) -> StepResult:
        self._roster.restore(played.before.tables[PLAYERS])
        self._simulation.restore(played.before)
        self._rules.step = step or self.game.step
        self._simulation.set_authority(cast(Authority, _SerialIds()) if every_spawn else None)
        with self.fixed_globals.held_at(conditions):
            state = self._simulation.step(played.inputs, ticks)
        events: list[Rows] = [[] for _ in self.schema.events]
        for event in self._simulation.take_events():
            if row_id(event.row):
                events[event.number].append(event.row)
        return StepResult(state.tables, [sorted(rows, key=row_id) for rows in events])

    def advance(self, played: PlayedTick, conditions: Conditions, ticks: int) -> State:
        """The state after so many steps with the same inputs."""
        state = played.before
        for _ in range(ticks):
            tables = self.run(PlayedTick(state, played.inputs), conditions).tables
            state = State(state.tick + 1, tables)
        return state

    def forget_objects(self) -> None:
        """The next run gets new entities, at other addresses, as another machine would have."""
        store = self._simulation.store
        empty: list[Rows] = [[] for _ in store.packers]
        empty[ROOT] = [self.schema.tables[ROOT].default]
        store.restore(State(0, empty))
        for table in self.schema.entity_tables:
            self._spacers += [object.__new__(self.schema.tables[table].cls) for _ in range(SPACERS)]
        self._random.shuffle(self._spacers)
        del self._spacers[len(self._spacers) // 2 :]  # the gaps are filled first

    def differences(self, one: StepResult, other: StepResult) -> list[Difference]:
        """Entities before events, and declared fields before what Foretick counts."""
        layouts = [*self.schema.tables, *self.schema.events]
        tables = zip(layouts, one.tables + one.events, other.tables + other.events, strict=True)
        found = [
            difference
            for layout, these, those in tables
            if these != those
            for difference in self._in_table(layout, these, those)
        ]
        return sorted(found, key=lambda difference: difference.field.startswith("("))

    def _in_table(self, layout: Layout, one: Rows, other: Rows) -> Iterator[Difference]:
        these, those = ({row_id(row): row for row in rows} for rows in (one, other))
        for id in sorted(these.keys() | those.keys()):
            this, that = these.get(id), those.get(id)
            if this and that and this != that:
                yield from self._in_row(layout, id, this, that)
            elif this != that:
                yield Difference(layout, id, "", *(self._record(layout, r) for r in (this, that)))

    def _in_row(self, layout: Layout, id: int, one: bytes, other: bytes) -> Iterator[Difference]:
        these, those = words_of(one), words_of(other)
        records = [self._record(layout, row) for row in (one, other)]
        for index, field in enumerate(layout.fields):
            if layout.field_words(these, index) != layout.field_words(those, index):
                values = [getattr(record, field.name) for record in records]
                part, this, that = "", *values
                if field.is_large:
                    part, this, that = first_difference(field.kind, this, that)
                yield Difference(layout, id, field.name, this, that, part)
        if layout.is_entity and these[OWNER] != those[OWNER]:
            yield Difference(layout, id, "owner", records[0].owner, records[1].owner)
        for column in range(layout.first_counter, layout.width):
            if these[column] != those[column]:
                counted = (
                    "draws" if column == layout.first_counter + DRAWS else "spawns and teleports"
                )
                yield Difference(layout, id, f"({counted})", these[column], those[column])

    def _record(self, layout: Layout, row: bytes | None) -> Any:
        return row and Packer(layout, self._roster.lookup).make(row)
