"""What one client is told about.

An entity comes into sight when it, or the viewer, could cover the gap to `view_distance` within
the client's lead. It stays in sight somewhat further out, so it does not flicker at the edge. What
is out of sight never reaches the encoder: not the entity, its owner's input, or its events.
"""

from __future__ import annotations

from array import array

from foretick.model.player import Player
from foretick.server.replication.index import LocatedEvent, WorldIndex
from foretick.world import native
from foretick.world.spatial.positions import coordinates
from foretick.world.state import ENTITIES, Rows

_ENTER = 1.02  # times `view_distance`
_STAY = 1.12
_MAX_REACH = 4.0
_SPEED_FADE = 0.9995
_ENTITIES = ENTITIES


class Interest:
    def __init__(self, player: Player) -> None:
        self.player = player
        self.x = self.y = self.z = 0.0
        self.placed = False  # whether there has been a viewpoint
        self.tables: list[Rows] = []
        self.news: list[LocatedEvent] = []
        self._speed = self._last_speed = 0.0
        self._placed_at = 0
        self._reach = 0.0  # how far the viewer may go within the lead
        self._player_id = player.id
        self._before: list[Rows] = []
        self._marks = array("q", [0])  # a bit for each row in sight, 32 to a word

    def look(self, index: WorldIndex, lead_ticks: float) -> None:
        """Sets `tables` and `news` for this tick."""
        if index.all_shared:
            self.tables = index.tables
        else:
            self._clear_marks(len(index.rows))
            holdings = index.holdings_of(self._player_id)
            for number in holdings.rows:
                self._mark(number)
            for number in index.unranged:
                self._consider(index, number)
            if index.ranged:
                self._follow_viewpoint(index, holdings.avatar)
                if self.placed:
                    self._look_around(index, lead_ticks)
            self.tables = [self._collect(index, table) for table in range(len(index.tables))]
            native.untrack(self.tables)
            self._reveal_own(index, holdings.rows)
        if index.news or self.news:
            self.news = [news for news in index.news if self._hears(index, news)]

    def forget(self) -> None:
        """A viewpoint in one world means nothing in the next."""
        self.placed, self._speed, self._reach = False, 0.0, 0.0

    def locate(self, index: WorldIndex) -> None:
        """Finds the viewpoint in a game that has no `view_distance`."""
        index.build()
        holdings = index.holdings_of(self._player_id)
        self._follow_viewpoint(index, holdings.avatar)

    def _ask_the_game(self, index: WorldIndex) -> None:
        viewpoint = index.game.viewpoint(index.world, self.player)
        if viewpoint is not None:
            x, y, z = coordinates(viewpoint)
            self._move_to(index, x, y, z)

    def _follow_viewpoint(self, index: WorldIndex, avatar: int) -> None:
        self._speed *= _SPEED_FADE
        if index.own_viewpoint:
            self._ask_the_game(index)
        if avatar >= 0:
            speeds = index.speeds[index.table_of[avatar]]
            self._speed = max(self._speed, speeds.peak)
            locator = speeds.locator
            if locator.axes and not index.own_viewpoint:
                locator.read(index.rows[avatar])
                self._move_to(index, locator.x, locator.y, locator.z)

    def _move_to(self, index: WorldIndex, x: float, y: float, z: float) -> None:
        if self.placed and index.own_viewpoint and index.tick > self._placed_at:
            speed = native.length(x - self.x, y - self.y, z - self.z) / (
                index.tick - self._placed_at
            )
            self._speed = max(self._speed, min(speed, self._last_speed))  # one leap is no speed
            self._last_speed = speed
        self.x, self.y, self.z = x, y, z
        self.placed, self._placed_at = True, index.tick

    def _look_around(self, index: WorldIndex, lead_ticks: float) -> None:
        self._reach = min(self._speed * lead_ticks, index.radius * _MAX_REACH / 2)
        furthest = _STAY * (index.radius + self._reach + index.top_speed * lead_ticks)
        furthest = min(furthest, _MAX_REACH * index.radius)
        within = index.radius + self._reach
        furthest_entry = _MAX_REACH * index.radius * _ENTER / _STAY
        grid = index.grid
        for hit in range(grid.search(self.x, self.y, self.z, furthest)):
            number, distance = grid.found[hit], grid.distances[hit]
            table = index.table_of[number]
            speeds = index.speeds[table]
            enter = _ENTER * within + speeds.each[number - index.starts[table]] * lead_ticks
            if distance <= min(enter, furthest_entry) or (
                distance <= _STAY * (within + speeds.peak * lead_ticks)
                and _holds(self._before, table, native.row_id(index.rows[number]))
            ):
                self._consider(index, number)

    def _consider(self, index: WorldIndex, number: int) -> None:
        if index.tests and index.table_of[number] >= _ENTITIES and not self._is_marked(number):
            entity = index.world._store.by_id[native.row_id(index.rows[number])]
            if not index.game.can_see(index.world, self.player, entity):
                return
        self._mark(number)
        for which in range(2):
            if index.companions[2 * number + which] >= 0:
                self._mark(index.companions[2 * number + which])

    def _collect(self, index: WorldIndex, table: int) -> Rows:
        if index.shared[table]:
            return index.tables[table]
        rows = []
        masked = self._is_masked(index, table)
        start, end = index.starts[table], index.starts[table + 1]
        for place in range(start >> 5, end + 31 >> 5):
            marks = self._marks[place]
            while marks:
                number = place * 32 + native.bit_length(marks & -marks) - 1
                marks &= marks - 1
                if start <= number < end:
                    rows.append(index.public_row(number) if masked else index.rows[number])
        native.untrack(rows)
        return rows

    def _reveal_own(self, index: WorldIndex, numbers: list[int]) -> None:
        for number in numbers:
            if self._is_masked(index, index.table_of[number]):
                rows = self.tables[index.table_of[number]]
                rows[native.place_of(rows, native.row_id(index.rows[number]))] = index.rows[number]

    def _is_masked(self, index: WorldIndex, table: int) -> bool:
        mask = index.masks[table]
        return mask.count > 0

    def _hears(self, index: WorldIndex, news: LocatedEvent) -> bool:
        if news.to is not None:
            return self.player in news.to
        if news.table < 0:
            return True
        if news.number >= 0:
            return self._is_marked(news.number)
        return news.owner == self._player_id or self._would_see(index, news)

    def _would_see(self, index: WorldIndex, news: LocatedEvent) -> bool:
        """Judges a source that left the world in this tick, such as a rocket that burst."""
        if news.ranged:
            distance = native.length(news.x - self.x, news.y - self.y, news.z - self.z)
            in_range = self.placed and distance <= _ENTER * (index.radius + self._reach)
            if not (in_range or _holds(self._before, news.table, news.id)):
                return False
        source = news.event.source if index.tests else None
        return source is None or bool(index.game.can_see(index.world, self.player, source))

    def _clear_marks(self, count: int) -> None:
        self._before = self.tables
        if len(self._marks) <= count >> 5:
            self._marks = array("q", [0]) * ((count >> 4) + 1)
        for place in range((count >> 5) + 1):
            self._marks[place] = 0

    def _mark(self, number: int) -> None:
        self._marks[number >> 5] |= native.bit(number & 31)

    def _is_marked(self, number: int) -> bool:
        return self._marks[number >> 5] & native.bit(number & 31) != 0


def _holds(tables: list[Rows], table: int, id: int) -> bool:
    return table < len(tables) and native.place_of(tables[table], id) >= 0
