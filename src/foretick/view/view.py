"""`View`: the world as it should be drawn. Its entities are copies, so changing it is harmless."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from foretick.model.player import Player
from foretick.model.records import Entity, Event
from foretick.view.interpolation import missing_from
from foretick.view.smoothing import DrawnTable
from foretick.world.compiled import Packer
from foretick.world.players import Roster
from foretick.world.schema import Schema

E = TypeVar("E", bound=Entity)
V = TypeVar("V", bound=Event)
Drawn = dict[int, DrawnTable]  # By table number.


class Entities(tuple[Entity, ...]):
    """Entities of any type. Call it with a type to get only those."""

    def __call__(self, type: type[E], /) -> Sequence[E]:
        return tuple(entity for entity in self if isinstance(entity, type))


class Delivery(NamedTuple):
    """The events of one view."""

    events: Sequence[Any] = ()
    cancelled: Sequence[Any] = ()  # Predictions that earlier views delivered.


class ViewContext:
    """What all the views of one match share."""

    def __init__(self, schema: Schema, roster: Roster, me: Player | None) -> None:
        self.schema = schema
        self.roster = roster
        self.me = me
        self.packers = {t: Packer(schema.tables[t], roster.player) for t in schema.entity_tables}


class Moment(NamedTuple):
    """A view's time as the game sees it, which leaves out the ticks that were paused."""

    tick: float
    paused: bool


class View:
    """What to draw in one frame."""

    tick: float
    """The fractional tick being drawn."""
    paused: bool
    """Whether the drawing has come to a stop, because the world is paused."""
    players: Sequence[Player]
    """Everyone in the match, in the order that they joined."""

    def __init__(
        self, context: ViewContext, moment: Moment, tables: Drawn, before: Drawn, events: Delivery
    ) -> None:
        self.tick, self.paused = moment
        self.players = context.roster.players
        self._context = context
        self._tables, self._before = tables, before
        self._events = events
        self._entities: dict[int, tuple[Any, ...]] = {}  # Each is made when first asked for.
        self._by_id: dict[int, dict[int, Any]] = {}

    def all(self, type: type[E], /) -> Sequence[E]:
        """The entities of this type and its subclasses."""
        return sum(map(self._table, self._context.schema.tables_of(type)), ())

    def get(self, type: type[E], id: int | None, /) -> E | None:
        """The entity, or `None` if it is gone, unseen or of another type."""
        for table in self._context.schema.tables_of(type):
            if table not in self._by_id:
                self._by_id[table] = {entity.id: entity for entity in self._table(table)}
            if id is not None and id in self._by_id[table]:
                found: E = self._by_id[table][id]
                return found
        return None

    def mine(self, type: type[E], /) -> E | None:
        """The first entity of this type that the player owns."""
        me = self._context.me
        return next((e for e in self.all(type) if me is not None and e.owner == me), None)

    def events(self, type: type[V], /) -> Sequence[V]:
        """The events of this type and its subclasses since the last view. Each comes once."""
        return self._of_type(self._events.events, type)

    def cancelled(self, type: type[V], /) -> Sequence[V]:
        """Predicted events that the server did not make: the very objects that `events` gave."""
        return self._of_type(self._events.cancelled, type)

    @cached_property
    def appeared(self) -> Entities:
        """The entities that were not in the last view. `appeared(Type)` gives one type's."""
        appeared = []
        for table, drawn in self._tables.items():
            before = self._before[table].rows if self._before else []
            appeared += [self._table(table)[place] for place in missing_from(drawn.rows, before)]
        return Entities(appeared)

    @cached_property
    def vanished(self) -> Entities:
        """The entities that were only in the last view, as it had them."""
        vanished = []
        for table, drawn in self._before.items():
            if places := missing_from(drawn.rows, self._tables[table].rows):
                before = self._make(table, drawn)
                vanished += [before[place] for place in places]
        return Entities(vanished)

    def _of_type(self, events: Sequence[Any], type: type[V]) -> Sequence[V]:
        self._context.schema.check_listed(type, "events", or_subclass=True)
        return tuple(event for event in events if isinstance(event, type))

    def _table(self, table: int) -> tuple[Any, ...]:
        if table not in self._entities:
            self._entities[table] = self._make(table, self._tables[table])
            self._mark_changed_cells(table)
        return self._entities[table]

    def _mark_changed_cells(self, table: int) -> None:
        versions = self._context.schema.tables[table].versions
        if versions is not None and versions.has_grid and table in self._before:
            rows, before = self._tables[table].rows, self._before[table].rows
            versions.mark_changes(self._entities[table], rows, before)

    def _make(self, table: int, drawn: DrawnTable) -> tuple[Any, ...]:
        return tuple(self._context.packers[table].draw(drawn.rows, drawn.values()))
