# cython: wraparound=False, initializedcheck=False
"""Interest management: decides what one client may see (visibility), and so what it is sent.

A client sees what it owns, and of the rest what is within `view_distance` and passes the game's
`can_see`. An entity comes into sight early, when it or the viewer could cover the gap to
`view_distance` within the client's lead. It stays in sight somewhat further out, so it does not
flicker at the edge. The same goes for the range around each of its entities that has `sight`.
Attached entities are in range together, but `can_see` judges each alone.

What is out of sight never reaches the encoder: not the entity, its owner's input, or its events.
Nor do the private fields of other players.
"""

from __future__ import annotations

from collections.abc import Sequence

from foretick.model.player import Player
from foretick.server.replication.index import LocatedEvent, OwnedRows, WorldIndex
from foretick.server.replication.lookouts import KEPT, SEEN
from foretick.wire.selection import Selection
from foretick.world import native
from foretick.world.spatial.positions import Locator, coordinates
from foretick.world.spatial.spatial_hash import SpatialHash
from foretick.world.state import ENTITIES, Rows

_ENTER = 1.02  # an entity comes into sight at this many times the range
_STAY = 1.12  # and leaves it at this many
_MAX_REACH = 4.0  # no speed or lead widens sight beyond this many times `view_distance`
_SPEED_FADE = 0.9995  # the viewer's top speed is forgotten slowly
_AVATAR_KEPT_TICKS = 30  # where nothing is indexed, finding the avatar reads every row
_ENTITIES, _KEPT, _SEEN = ENTITIES, KEPT, SEEN


class Interest:
    """The rows of this tick's state that one client may see, as a `selection` of them."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.x = self.y = self.z = 0.0
        self.placed = False  # whether there has been a viewpoint
        self.selection = Selection()
        self._speed = self._last_speed = 0.0
        self._placed_at = 0
        self._reach = 0.0  # how far the viewer may go within the lead
        self._player_id = player.id
        self._saw: list[LocatedEvent] = []  # this tick's, whose removed sources were in sight
        self._owned, self._owned_in = OwnedRows(), dict[int, OwnedRows]()  # to spare a look-up
        self._avatar, self._avatar_until = (-1, 0), 0  # its table and id, for `locate`

    def parts(self) -> list[object]:
        """What every tick touches. See `server/rounds.py`."""
        return [self, self._owned, *self.selection.parts(), self._saw]

    def update(self, index: WorldIndex, lead_ticks: float) -> None:
        if index.all_shared:
            self.selection.clear(index.state, 0)
            return
        for place in range((len(index.rows) >> 6) + 1):
            index.marks[place] = 0
        if self._owned_in is not index.owned:
            self._owned, self._owned_in = index.owned_by(self._player_id), index.owned
        owned = self._owned
        number = owned.last
        while number >= 0:
            _mark(index, number)
            number = index.owned_before[number]
        for number in index.unranged:
            self._mark_if_visible(index, number)
        if index.ranged:
            table = -1 if owned.avatar < 0 else index.table_of[owned.avatar]
            self._follow_viewpoint(index, table, owned.avatar - index.starts[max(table, 0)])
            if self.placed:
                self._reach = min(self._speed * lead_ticks, index.radius * _MAX_REACH / 2)
                self._mark_in_range(
                    index, self.x, self.y, self.z, index.radius, self._reach, lead_ticks
                )
            if owned.lookouts:
                self._mark_in_sight(index, owned, lead_ticks)
            for group in index.groups:
                self._mark_group(index, group)
        if self._saw or index.parting_events:
            self._saw = [e for e in index.parting_events if self.selection.has(e.table, e.id)]
        self.selection.clear(index.state, len(index.tables))  # Until here it was the last tick's.
        for table in range(len(index.tables) - 1, -1, -1):  # Avatars mark rows of earlier tables.
            if not index.shared[table]:
                self._select_marked(index, table)

    def rows(self, table: int) -> Rows:
        """One table's rows in sight. It makes a list, so it is not for use in every tick."""
        tables = self.selection.state.tables
        return self.selection.rows(table, tables[table]) if tables else []

    def distance(self, locator: Locator, row: bytes) -> float:
        """From the viewpoint to an entity, or 0 if either is nowhere."""
        if not (locator.axes and self.placed):
            return 0.0
        return locator.distance(row, self.x, self.y, self.z)

    def forget_viewpoint(self) -> None:
        """A viewpoint in one world means nothing in the next."""
        self.placed, self._speed, self._reach, self._avatar_until = False, 0.0, 0.0, 0

    def locate(self, index: WorldIndex) -> None:
        """Finds the viewpoint in a game with no `view_distance`, so that near rows can go first."""
        if index.tick >= self._avatar_until:
            self._avatar = index.find_avatar(self._player_id)
            self._avatar_until = index.tick + _AVATAR_KEPT_TICKS
        table, id = self._avatar
        place = -1 if table < 0 else native.place_of(index.tables[table], id)
        self._follow_viewpoint(index, -1 if place < 0 else table, place)

    def _ask_for_viewpoint(self, index: WorldIndex) -> None:
        viewpoint = index.game.viewpoint(index.world, self.player)
        if viewpoint is not None:
            x, y, z = coordinates(viewpoint)
            self._move_to(index, x, y, z)

    def _follow_viewpoint(self, index: WorldIndex, table: int, place: int) -> None:
        """The table and the place are the avatar's. The table is -1 if there is none."""
        self._speed *= _SPEED_FADE
        if index.has_viewpoint:
            self._ask_for_viewpoint(index)
        if table >= 0:
            speeds = index.speeds[table]
            self._speed = max(self._speed, speeds.peak)
            locator = speeds.locator
            if locator.axes and not index.has_viewpoint:
                locator.read(index.tables[table][place])
                self._move_to(index, locator.x, locator.y, locator.z)

    def _move_to(self, index: WorldIndex, x: float, y: float, z: float) -> None:
        if self.placed and index.has_viewpoint and index.tick > self._placed_at:
            ticks = index.tick - self._placed_at
            speed = index.viewpoints.length(x - self.x, y - self.y, z - self.z) / ticks
            # A speed counts only if it was kept twice running, so a teleport is not taken for one.
            self._speed = max(self._speed, min(speed, self._last_speed))
            self._last_speed = speed
        self.x, self.y, self.z = x, y, z
        self.placed, self._placed_at = True, index.tick

    def _mark_in_range(
        self,
        index: WorldIndex,
        x: float,
        y: float,
        z: float,
        radius: float,
        reach: float,
        lead_ticks: float,
    ) -> None:
        """`reach` is how far the viewer may go within the lead."""
        within = radius + reach
        furthest = min(_STAY * (within + index.top_speed * lead_ticks), _MAX_REACH * radius)
        furthest_entry = _MAX_REACH * radius * _ENTER / _STAY
        surely = 0.0 if index.has_can_see else min(_ENTER * within, furthest_entry)
        for grid in index.grids:
            for hit in range(_mark_nearest(index, grid, grid.search(x, y, z, furthest), surely)):
                number, distance = grid.found[hit], native.root(grid.squares[hit])
                table = index.table_of[number]
                speeds = index.speeds[table]
                enter = _ENTER * within + speeds.each[number - index.starts[table]] * lead_ticks
                if distance <= min(enter, furthest_entry) or (
                    distance <= _STAY * (within + speeds.peak * lead_ticks)
                    and self.selection.has(table, index.id_of(table, number))
                ):
                    self._mark_if_visible(index, number)

    def _mark_in_sight(self, index: WorldIndex, owned: OwnedRows, lead_ticks: float) -> None:
        """Does as `_mark_in_range` would around each of the player's entities, but all at once."""
        self._list_lookouts(index, owned, lead_ticks)
        for table in range(_ENTITIES, len(index.tables) if index.lookouts.count else 0):
            speeds, start = index.speeds[table], index.starts[table]
            stay_margin = _STAY * speeds.peak * lead_ticks
            for number in range(start, index.starts[table + 1] if speeds.locator.axes else 0):
                if _is_marked(index, number):
                    continue
                x, y = index.places[4 * number], index.places[4 * number + 1]
                z, margin = index.places[4 * number + 2], speeds.each[number - start] * lead_ticks
                verdict = index.lookouts.judge(x, y, z, margin, stay_margin)
                if verdict == _SEEN or (
                    verdict == _KEPT and self.selection.has(table, index.id_of(table, number))
                ):
                    self._mark_if_visible(index, number)

    def _list_lookouts(self, index: WorldIndex, owned: OwnedRows, lead_ticks: float) -> None:
        """One in a world that wraps, or that sees much further than most, searches by itself."""
        margin, usual = index.top_speed * lead_ticks, owned.total_sight / owned.lookouts
        cell = 2 * min(_STAY * (usual + 2 * margin), _MAX_REACH * usual)
        index.lookouts.clear(owned.lookouts, cell, index.axes)
        for number in index.numbers_of(owned):
            speeds = index.speeds[index.table_of[number]]
            sight = index.places[4 * number + 3] if speeds.locator.axes else 0.0
            if sight <= 0:
                continue
            x, y = index.places[4 * number], index.places[4 * number + 1]
            z, reach = (
                index.places[4 * number + 2],
                min(speeds.peak * lead_ticks, sight * _MAX_REACH / 2),
            )
            within, most = sight + reach, _MAX_REACH * sight
            furthest = min(_STAY * (within + margin), most)
            if index.is_wrapped or not index.lookouts.add(
                x, y, z, _ENTER * within, most * _ENTER / _STAY, _STAY * within, furthest
            ):
                self._mark_in_range(index, x, y, z, sight, reach, lead_ticks)

    def _mark_group(self, index: WorldIndex, group: list[int]) -> None:
        """If any of these rows is in sight, the rest are in range. A hidden one brings nothing."""
        for seen in group:
            if _is_marked(index, seen):
                for number in group:
                    self._mark_if_visible(index, number)
                return

    def _mark_if_visible(self, index: WorldIndex, number: int) -> None:
        """Marks a row that is in range, unless `can_see` hides it."""
        is_asked = index.has_can_see and index.table_of[number] >= _ENTITIES
        if not is_asked or _is_marked(index, number) or self._can_see(index, number):
            _mark(index, number)

    def _can_see(self, index: WorldIndex, number: int) -> bool:
        entity = index.store.by_id[native.row_id(index.rows[number])]
        return bool(index.game.can_see(index.world, self.player, entity))

    def _select_marked(self, index: WorldIndex, table: int) -> None:
        start, end = index.starts[table], index.starts[table + 1]
        slots, count = native.first_ints(index.slots, end), 0
        for place in range(start >> 6, end + 63 >> 6):
            marks, first = index.marks[place], place * 64 - start
            if first < 0:  # The word begins in an earlier table.
                marks, first = marks >> -first, 0
            while marks:
                slot = first + native.bit_length(marks ^ marks - 1) - 1
                if slot >= end - start:
                    break
                slots[count], count, marks = slot, count + 1, marks & marks - 1
        if index.has_avatars[table]:
            _mark_companions(index, start, slots, count)
        mask, owners = index.masks[table], native.first_words(index.owner_of, end)
        for place in range(count if mask.count else 0):
            if owners[start + slots[place]] == self._player_id:
                slots[place] += end - start  # An owner's copy is in the table's second half.
        self.selection.select(table, index.slots, count)

    def gets_event(self, index: WorldIndex, located: LocatedEvent) -> bool:
        """Ask before the next client's `update`."""
        if located.to is not None:
            return self.player in located.to
        if located.table < 0:
            return True
        if located.number >= 0:
            return _is_marked(index, located.number)
        return located.owner == self._player_id or self._sees_removed_source(index, located)

    def _sees_removed_source(self, index: WorldIndex, located: LocatedEvent) -> bool:
        """Judges a source that left the world in this tick, such as a rocket that burst."""
        if located.ranged:
            speeds = index.speeds[located.table]
            locator = speeds.locator
            distance = locator.length(located.x - self.x, located.y - self.y, located.z - self.z)
            in_range = self.placed and distance <= _ENTER * (index.radius + self._reach)
            if not (in_range or located in self._saw or self._is_in_sight(index, located, locator)):
                return False
        source = located.event.source if index.has_can_see else None
        return source is None or bool(index.game.can_see(index.world, self.player, source))

    def _is_in_sight(self, index: WorldIndex, located: LocatedEvent, locator: Locator) -> bool:
        owned = self._owned
        for number in index.numbers_of(owned) if owned.lookouts else ():
            speeds = index.speeds[index.table_of[number]]
            sight = index.places[4 * number + 3] if speeds.locator.axes else 0.0
            x, y = index.places[4 * number] - located.x, index.places[4 * number + 1] - located.y
            z = index.places[4 * number + 2] - located.z
            if sight > 0 and locator.length(x, y, z) <= _ENTER * sight:
                return True
        return False


def _mark(index: WorldIndex, number: int) -> None:
    index.marks[number >> 6] |= native.bit(number & 63)


def _mark_nearest(index: WorldIndex, grid: SpatialHash, hits: int, within: float) -> int:
    """Marks the hits that are nearer than this. Leaves the rest in the grid, and says how many."""
    found, squares = native.first_words(grid.found, hits), native.first_doubles(grid.squares, hits)
    left = 0
    for hit in range(hits):  # With no branch, since the hits come in no order.
        number, is_near = found[hit], squares[hit] < within * within
        index.marks[number >> 6] |= native.bit(number & 63) * is_near
        found[left], squares[left], left = number, squares[hit], left + (not is_near)
    return left


def _mark_companions(index: WorldIndex, start: int, slots: Sequence[int], count: int) -> None:
    """Whoever sees a player's avatar also gets its companions: that player's input and counters."""
    for place in range(count):
        number = start + slots[place]
        _mark(index, index.companions[2 * number])
        if index.companions[2 * number + 1] != number:
            _mark(index, index.companions[2 * number + 1])


def _is_marked(index: WorldIndex, number: int) -> bool:
    return index.marks[number >> 6] >> (number & 63) & 1 != 0
