"""One tick's world, indexed once so that `interest` can find each client's part of it cheaply.

The rows of all tables are numbered in one run. A table is `shared` if every client gets all of it.

The tick's `state` is the lists that snapshots select their rows from, by slot. A table with private
fields is there twice over: each row as others get it, and then each as its owner does.
"""

from __future__ import annotations

import math
from array import array
from operator import attrgetter
from typing import Any

from foretick.model.game import Game, World, overrides
from foretick.server.replication.lookouts import Lookouts
from foretick.wire.selection import NO_STATE, SharedState
from foretick.world import native
from foretick.world.layout import OWNER, Layout
from foretick.world.spatial import positions
from foretick.world.spatial.attachments import Attachments, Group
from foretick.world.spatial.positions import Locator, Speeds, coordinates, position_of
from foretick.world.spatial.spatial_hash import SpatialHash
from foretick.world.state import ENTITIES, INPUTS, PLAYER_COUNTERS, PLAYERS, Rows, State
from foretick.world.store import Store
from foretick.world.world import Emitted

_ENTITIES = ENTITIES
_INPUTS = INPUTS
_OWNER = OWNER
_PLAYERS = PLAYERS
_PLAYER_COUNTERS = PLAYER_COUNTERS


def hides_entities(game: Game[Any]) -> bool:
    return game.view_distance < math.inf or overrides(game, "can_see")


class OwnedRows:
    """The numbers of one player's rows, and of the entity that stands for them: their avatar."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.last = -1  # The index's `owned_before` leads from this row to the others.
        self.lookouts = 0  # how many of them have sight
        self.total_sight = 0.0
        self.avatar = -1
        self.rank = 0  # the avatar's `avatar_rank`


class SightReader:
    """Reads how far an entity sees from its row. Of several such fields, the largest counts."""

    def __init__(self, layout: Layout) -> None:
        self.count = len(layout.sight)
        self._columns = array("q", [*layout.sight, 0])
        self._units = array("d", [*[layout.columns[column].unit for column in layout.sight], 0])

    def read(self, row: bytes) -> float:
        sight = 0.0
        for place in range(self.count):
            number = native.words(row, self._columns[place] + 1)[self._columns[place]]
            unit = self._units[place]
            sight = max(sight, number * unit if unit else native.float32_value(number))
        return sight


class PrivateMask:
    """Puts one table's private fields back to their defaults."""

    def __init__(self, layout: Layout) -> None:
        self.count = len(layout.private)
        self._columns = array("q", [*layout.private, 0])
        self._default = layout.default
        self._words = array("q", layout.default)
        self._rows: Rows = []
        self._both: Rows = []

    def public_then_whole(self, rows: Rows) -> Rows:
        """An entity that has not changed keeps its public row, as the same object."""
        if rows is not self._rows:
            public, place = [], 0
            for row in rows:
                place = native.advance_to(self._rows, place, native.row_id(row))
                is_same = place < len(self._rows) and self._rows[place] is row
                public.append(self._both[place] if is_same else self._apply(row))
            self._rows, self._both = rows, public + rows
        return self._both

    def _apply(self, row: bytes) -> bytes:
        width = len(self._words)
        words, default = native.words(row, width), native.words(self._default, width)
        for column in range(width):
            self._words[column] = words[column]
        for place in range(self.count):
            self._words[self._columns[place]] = default[self._columns[place]]
        return native.row_from(self._words, width)


class LocatedEvent:
    """An event and its source, by which `Interest` decides who gets it."""

    def __init__(self, event: Emitted, tick: int) -> None:
        self.event = event
        self.to = event.to
        self.confirmed = event.confirmed
        self.dated = tick, event.number, event.row  # as a snapshot carries it
        self.table = -1  # the source's, or -1 if nothing can hide the source
        self.number = -1  # the source's row, or -1 if it was removed in this tick
        # A source that was removed has no row, so these describe it.
        self.id = self.owner = 0
        self.ranged = False
        self.x = self.y = self.z = 0.0


class WorldIndex:
    """Where each row is, who owns it, and which of the game's rules could hide it."""

    def __init__(self, game: Game[Any], world: World[Any], store: Store) -> None:
        schema = store.schema
        self.game = game
        self.world = world
        self.store = store
        self.layouts = schema.tables
        self.radius = game.view_distance
        self.ranged = game.view_distance < math.inf
        self.has_can_see = overrides(game, "can_see")
        self.has_viewpoint = overrides(game, "viewpoint")
        self.hides = hides_entities(game)
        self.shared = [self._is_shared(table) for table in range(len(self.layouts))]
        self.masks = [PrivateMask(layout) for layout in self.layouts]
        self.all_shared = all(self.shared)
        self.speeds = [Speeds(layout, game.tick_rate) for layout in self.layouts]
        # Types that wrap alike share a grid, so nearly every game has one.
        placed = [layout for layout in self.layouts if layout.position]
        self._grid_by_wraps = {layout.wraps: SpatialHash(layout.wraps) for layout in placed}
        self.grids = list(self._grid_by_wraps.values())
        # A viewpoint has no type, so it is taken to wrap as the entities do.
        self.viewpoints = Locator(max(self.layouts, key=attrgetter("wraps")))
        self.attachments = Attachments(self.layouts)
        self.groups: list[list[int]] = []  # the numbers of each group's rows that are in a grid
        self.top_speed = 0.0
        self.has_sight = self.ranged and any([layout.sight for layout in placed])  # noqa: C419
        self.axes = max([len(layout.position) for layout in self.layouts])
        self.is_wrapped = any(map(any, self._grid_by_wraps))
        self.lookouts = Lookouts()
        self.places = array("d", [0.0])  # with sight, four for each row: x, y, z and its sight
        self._sights = [SightReader(layout) for layout in self.layouts]
        self._usual_sight = 0.0  # the mean of the last tick's, of those that had any
        self.tick = 0
        self.tables: list[Rows] = []
        self.state = NO_STATE
        self.events: list[LocatedEvent] = []
        self.parting_events: list[LocatedEvent] = []  # of ranged sources that were just removed
        self.rows: Rows = []
        self.unranged: list[int] = []  # rows that may be hidden, but not by distance
        self.owned: dict[int, OwnedRows] = {}
        self.owned_before = array("q", [0])  # for each row, the one before of its owner's, or -1
        self.starts = array("q", [0]) * (len(self.layouts) + 1)
        self.table_of, self.owner_of = array("q", [0]), array("q", [0])
        # Two for each row: for an avatar, the numbers of its player's input and counters.
        # Where it has none, its own number stands in.
        self.companions = array("q", [0, 0])
        self.has_avatars = array("q", [0]) * len(self.layouts)  # whether a table ever had any
        # For the client whose turn it is: a bit for each row in sight, 64 to a word, and slots.
        self.marks, self.slots = array("Q", [0]), array("i", [0])
        self._has_groups = False  # whether `attachments` is of this tick
        self._tables_by_type = {schema.tables[table].cls: table for table in schema.entity_tables}

    def _is_shared(self, table: int) -> bool:
        layout = self.layouts[table]
        if table < _ENTITIES:
            return not layout.private and not (self.hides and table in (_INPUTS, _PLAYER_COUNTERS))
        return not (layout.private or self.has_can_see or (self.ranged and layout.position))

    def update(self, state: State, events: list[Emitted]) -> None:
        self.tick, self.tables = state.tick, state.tables
        last = self.state if self.state.tick else None
        self.state = SharedState(self.tick, self._tables_to_send(), self.shared, last)
        self._has_groups = False
        if not self.all_shared:
            self._build()
        self.events = [self._locate_event(event) for event in events]
        self.parting_events = [located for located in self.events if located.ranged]

    def group_of(self) -> dict[int, Group]:
        """A world with no ranges needs its groups only when it does not fit someone's budget."""
        if not self._has_groups:
            self._has_groups = True
            self.attachments.update(self.tables)
        return self.attachments.group_of

    def find_avatar(self, player_id: int) -> tuple[int, int]:
        """The table and the id of a player's avatar, if that has a position; or else -1 and 0."""
        best, found = 0, (-1, 0)
        for table in range(_ENTITIES, len(self.tables)):
            rows = self.tables[table] if self.layouts[table].position else []
            for place in range(len(rows)):
                if native.words_at(rows, place, _OWNER + 1)[_OWNER] == player_id:
                    rank = positions.avatar_rank(native.id_at(rows, place), True)
                    if rank > best:
                        best, found = rank, (table, native.id_at(rows, place))
        return found

    def _tables_to_send(self) -> list[Rows]:
        tables = self.tables.copy()
        for table in range(len(self.tables)):
            mask = self.masks[table]
            if mask.count:
                tables[table] = mask.public_then_whole(tables[table])
        return tables

    def _build(self) -> None:
        self._number_rows()
        if self.has_sight:
            self._make_room_for_sight()
        self.unranged = []
        if len(self.owned) > 2 * len(self.tables[_PLAYERS]) + 64:  # Many have left.
            self.owned = {}
        for owned in self.owned.values():
            owned.clear()
        self.top_speed = 0.0
        for grid in self.grids:
            grid.clear(len(self.rows), max(self.radius, self._usual_sight) if self.ranged else 1.0)
        for table in range(_ENTITIES, len(self.tables)):
            self._index_entities(table)
        self._index_players(_INPUTS, 0)
        self._index_players(_PLAYER_COUNTERS, 1)
        if self.ranged:
            self.group_of()
            self._number_groups()

    def _make_room_for_sight(self) -> None:
        if len(self.places) < 4 * len(self.rows):
            self.places = array("d", [0.0]) * (8 * len(self.rows))
        count, total = 0, 0.0
        for owned in self.owned.values():
            count, total = count + owned.lookouts, total + owned.total_sight
        self._usual_sight = total / max(1, count)

    def _number_groups(self) -> None:
        self.groups = []
        for group in self.attachments.groups:
            numbers = []
            for table, id in group:
                if self.layouts[table].position:
                    numbers.append(self.starts[table] + native.place_of(self.tables[table], id))
            self.groups.append(numbers)

    def _number_rows(self) -> None:
        self.rows = []
        for table in range(len(self.tables)):
            self.rows += self.tables[table]
            self.starts[table + 1] = len(self.rows)
        if len(self.table_of) < len(self.rows):
            self.table_of = array("q", [0]) * (2 * len(self.rows))
            self.owner_of = array("q", [0]) * (2 * len(self.rows))
            self.owned_before = array("q", [0]) * (2 * len(self.rows))
            self.marks = array("Q", [0]) * ((len(self.rows) >> 5) + 1)
            self.slots = array("i", [0]) * (2 * len(self.rows))
            self.companions = array("q", [0]) * (4 * len(self.rows))
        for table in range(len(self.tables)):
            for number in range(self.starts[table], self.starts[table + 1]):
                self.table_of[number], self.owner_of[number] = table, 0
                self.companions[2 * number] = self.companions[2 * number + 1] = number

    def _index_entities(self, table: int) -> None:
        speeds = self.speeds[table]
        locator = speeds.locator
        in_grid = self.ranged and locator.axes > 0
        shared = self.shared[table]
        if in_grid:
            grid = self._grid_by_wraps[self.layouts[table].wraps]
            speeds.update(self.tables[table])
            self.top_speed = max(self.top_speed, speeds.peak)
        for number in range(self.starts[table], self.starts[table + 1]):
            row = self.rows[number]
            if in_grid:
                locator.read(row)
                grid.add(number, locator.x, locator.y, locator.z)
            elif not shared:
                self.unranged.append(number)
            owner = locator.owner(row)
            if owner:
                self._add_owned(owner, number, locator.axes > 0)
            if in_grid and self.has_sight:
                self._add_place(number, locator, owner)

    def _add_place(self, number: int, locator: Locator, owner: int) -> None:
        reader = self._sights[self.table_of[number]]
        sight = reader.read(self.rows[number]) if owner else 0.0
        self.places[4 * number], self.places[4 * number + 1] = locator.x, locator.y
        self.places[4 * number + 2], self.places[4 * number + 3] = locator.z, sight
        if sight > 0:
            owned = self.owned_by(owner)
            owned.lookouts += 1
            owned.total_sight += sight

    def _add_owned(self, owner: int, number: int, positioned: bool) -> None:
        owned = self._link(owner, number)
        rank = positions.avatar_rank(native.row_id(self.rows[number]), positioned)
        if rank > owned.rank:
            owned.avatar, owned.rank = number, rank

    def _index_players(self, table: int, which: int) -> None:
        """A player's input and counters go to those who can see their avatar."""
        for number in range(self.starts[table], self.starts[table + 1]):
            avatar = self._link(native.id_at(self.rows, number), number).avatar
            if not self.hides or (avatar >= 0 and self.shared[self.table_of[avatar]]):
                self.unranged.append(number)
            elif avatar >= 0:
                self.companions[2 * avatar + which] = number
                self.has_avatars[self.table_of[avatar]] = True

    def _link(self, owner: int, number: int) -> OwnedRows:
        owned = self.owned_by(owner)
        self.owner_of[number], self.owned_before[number], owned.last = owner, owned.last, number
        return owned

    def id_of(self, table: int, number: int) -> int:
        """The id of a row in a table that is not shared."""
        shared = self.state.shared_tables[table]
        return shared.flat[number - self.starts[table]]

    def numbers_of(self, owned: OwnedRows) -> list[int]:
        numbers, number = [], owned.last
        while number >= 0:
            numbers.append(number)
            number = self.owned_before[number]
        return numbers

    def owned_by(self, player_id: int) -> OwnedRows:
        owned = self.owned.get(player_id)
        if owned is None:
            owned = self.owned[player_id] = OwnedRows()
        return owned

    def _locate_event(self, event: Emitted) -> LocatedEvent:
        located, source = LocatedEvent(event, self.tick), event.source
        table = -1 if source is None else self._tables_by_type.get(type(source), -1)
        if source is None or table < 0 or self.shared[table] or not self.hides:
            return located
        located.table, located.id = table, source.id
        place = native.place_of(self.tables[table], source.id)
        if place >= 0:
            located.number = self.starts[table] + place
            return located
        located.owner = 0 if source.owner is None else source.owner.id
        if self.ranged and self.layouts[table].position:
            located.ranged = True
            located.x, located.y, located.z = coordinates(position_of(source))
        return located
