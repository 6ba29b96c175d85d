"""The live entities: a list for each type, sorted by id, which is their order on every machine."""

from __future__ import annotations

from bisect import bisect_left, insort
from operator import attrgetter
from typing import Any

from foretick.model.records import Entity
from foretick.world.compiled import Finder, Packer
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, INPUTS, PLAYER_COUNTERS, PLAYERS, ROOT, Rows, State

MAX_ENTITIES = 1_000_000
_ID = attrgetter("id")


class Store:
    """Holds the entity objects that `step` changes, and turns them into a state and back."""

    def __init__(self, schema: Schema, roster: Roster) -> None:
        self.schema = schema
        self.roster = roster
        self.packers = [Packer(layout, roster.player) for layout in schema.tables]
        self.lists: list[list[Any]] = [[] for _ in schema.tables]
        self.lists[ROOT].append(self.packers[ROOT].make(schema.tables[ROOT].default))
        self.by_id: dict[int, Entity] = {}
        self.sequences: dict[type, tuple[Any, ...]] = {}  # what `all` gave since the last change
        self.finders: dict[type, list[tuple[int, Finder]]] = {}  # by table, for `near`
        self._table_of = {schema.tables[table].cls: table for table in schema.entity_tables}
        self._live_tables = [ROOT, PLAYER_COUNTERS, *schema.entity_tables]
        self._rows: list[Rows] = [[] for _ in schema.tables]

    def all(self, cls: type) -> tuple[Any, ...]:
        tables = self.schema.tables_of(cls)
        found = tuple(self.lists[tables[0]] if len(tables) == 1 else self._chain(tables))
        self.sequences[cls] = found
        return found

    def _chain(self, tables: list[int]) -> list[Any]:
        return [entity for table in tables for entity in self.lists[table]]

    def finders_of(self, cls: type) -> list[tuple[int, Finder]]:
        """Subclasses without a position are nowhere, and so are never near."""
        tables, layouts = self.schema.tables_of(cls), self.schema.tables
        finders = [(table, Finder(layouts[table])) for table in tables if layouts[table].position]
        if not finders:
            raise TypeError(
                f"world.near: a {cls.__name__} has no position;"
                " mark the field that says where it is with ft.field(position=True)."
            )
        self.finders[cls] = finders
        return finders

    def add(self, entity: Entity) -> None:
        if len(self.by_id) >= MAX_ENTITIES:
            raise OverflowError(
                f"Cannot spawn a {type(entity).__name__}: the limit is {MAX_ENTITIES:,} entities."
            )
        entity._row = entity._trackers = None  # a copy of another entity still holds that one's
        insort(self.lists[self._table_of[type(entity)]], entity, key=_ID)
        self.by_id[entity.id] = entity
        self.sequences.clear()

    def remove(self, entity: Entity) -> None:
        entities = self.lists[self._table_of[type(entity)]]
        del entities[bisect_left(entities, entity.id, key=_ID)]
        del self.by_id[entity.id]
        self.sequences.clear()

    def player_counters(self, player_id: int) -> Entity:
        """The hidden entity that keeps a player's counters. Most games never need one."""
        holders = self.lists[PLAYER_COUNTERS]
        place = bisect_left(holders, player_id, key=_ID)
        if place == len(holders) or holders[place].id != player_id:
            row = self.schema.tables[PLAYER_COUNTERS].default_with_id(player_id)
            holders.insert(place, self.packers[PLAYER_COUNTERS].make(row))
        holder: Entity = holders[place]
        return holder

    def forget_player(self, player_id: int) -> None:
        self.lists[PLAYER_COUNTERS] = [
            each for each in self.lists[PLAYER_COUNTERS] if each.id != player_id
        ]

    def gather(self, tick: int, inputs: Rows) -> State:
        """Rounds every entity in place, and returns them all as a state."""
        tables = self._rows = self._rows.copy()
        for table in self._live_tables:
            if self.lists[table] or tables[table]:
                tables[table] = self.packers[table].gather(self.lists[table], tables[table])
        tables[PLAYERS] = self.roster.rows
        tables[INPUTS] = inputs
        return State(tick, tables)

    def invalidate_rows(self) -> None:
        """Entities may differ from their last rows, so the next `restore` loads every one."""
        for table in self._live_tables:
            for entity in self.lists[table]:
                entity._row = None

    def restore(self, state: State) -> None:
        """Entities that are in both the store and the state remain the same objects."""
        came_or_went = False
        for table in self._live_tables:
            entities = self.packers[table].restore(self.lists[table], state.tables[table])
            came_or_went |= entities is not self.lists[table]
            self.lists[table] = entities
        if came_or_went:
            self.by_id = {e.id: e for entities in self.lists[ENTITIES:] for e in entities}
            self.sequences.clear()
        self._rows = state.tables
