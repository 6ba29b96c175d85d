"""`View`: the world as it should be drawn. Its entities are copies, so changing it is harmless."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from foretick.client.view.interpolation import Track
from foretick.client.view.smoothing import DrawnTable, Smoother
from foretick.model.player import Player
from foretick.model.records import Entity, Event
from foretick.world.compiled import Packer
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.state import State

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


NO_EVENTS = Delivery()


class ViewContext:
    """What all the views of one match share."""

    def __init__(self, schema: Schema, roster: Roster, me: Player | None) -> None:
        self.schema = schema
        self.roster = roster
        self.me = me
        self.packers = {t: Packer(schema.tables[t], roster.player) for t in schema.entity_tables}


class View:
    """What to draw in one frame."""

    tick: float
    """The fractional tick being drawn."""
    players: Sequence[Player]
    """Everyone in the match, in the order that they joined."""

    def __init__(
        self, context: ViewContext, tick: float, tables: Drawn, before: Drawn, events: Delivery
    ) -> None:
        self.tick = tick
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
        tables = self._tables.items()
        return Entities(self._table(t)[place] for t, drawn in tables for place in drawn.appeared)

    @cached_property
    def vanished(self) -> Entities:
        """The entities that were only in the last view, as it had them."""
        vanished = []
        for table, drawn in self._tables.items():
            if drawn.vanished:
                before = self._make(table, self._before[table])
                vanished += [before[place] for place in drawn.vanished]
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
        return tuple(self._context.packers[table].draw(drawn.rows, drawn.values))


class Sources(NamedTuple):
    """Where each entity's pose comes from."""

    past: Track  # The recent snapshots.
    near: Track | None = None
    started: State | None = None  # The near set at the confirmed tick.
    far: Track | None = None  # There is none if the near set is the whole world.
    leaving: Mapping[int, dict[int, int]] = {}  # By table, the near ids that are sliding back.


class ViewBuilder:
    """Makes one view after another, so that each knows what appeared and vanished."""

    def __init__(self, context: ViewContext) -> None:
        self._context = context
        self._layouts = context.schema.tables
        self._smoothers = {t: Smoother(self._layouts[t], t) for t in context.packers}
        self._tables: Drawn = {}

    def build(
        self, sources: Sources, elapsed_s: float, changed: bool, events: Delivery = NO_EVENTS
    ) -> View:
        """`changed` says that states which the last view was made from may have been replaced."""
        past, near, started, far, leaving = sources
        tick = (near or past).tick
        tables = {}
        for table, smoother in self._smoothers.items():
            if near is None or started is None or self._layouts[table].predict == "never":
                tables[table] = smoother.draw(None, [], [], past, {}, tick, elapsed_s, changed)
            else:
                first, last = started.tables[table], near.states[-1].tables[table]
                its_far, sliding = (far, leaving[table]) if table in leaving else (None, {})
                tables[table] = smoother.draw(
                    near, first, last, its_far, sliding, tick, elapsed_s, changed
                )
        before, self._tables = self._tables, tables
        return View(self._context, tick, tables, before, events)


def still(context: ViewContext, state: State) -> View:
    """A view of one state, as it is."""
    return ViewBuilder(context).build(Sources(Track([state], state.tick, 0.0)), 0.0, False)
