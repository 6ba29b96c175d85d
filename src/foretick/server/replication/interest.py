"""What one client is told about.

An entity comes into sight when it, or the viewer, could cover the gap to `view_distance` within
the client's lead. It stays in sight somewhat further out, so it does not flicker at the edge. What
is out of sight never reaches the encoder: not the entity, its owner's input, or its events.
"""

from __future__ import annotations

from array import array

from foretick.model.player import Player
from foretick.server.replication.index import News, Scene
from foretick.world import native
from foretick.world.frame import ENTITIES, Rows
from foretick.world.spatial.positions import coordinates

_ENTER = 1.02  # times `view_distance`
_STAY = 1.12
_MAX_REACH = 4.0
_SPEED_FADE = 0.9995
_ENTITIES = ENTITIES


class Sight:
    def __init__(self, player: Player) -> None:
        self.player = player
        self.x = self.y = self.z = 0.0
        self.placed = False  # whether there has been a viewpoint
        self.tables: list[Rows] = []
        self.news: list[News] = []
        self._speed = self._last_speed = 0.0
        self._placed_at = 0
        self._reach = 0.0  # how far the viewer may go within the lead
        self._player_id = player.id
        self._before: list[Rows] = []
        self._marks = array("q", [0])  # a bit for each row in sight, 32 to a word

    def look(self, scene: Scene, lead_ticks: float) -> None:
        """Sets `tables` and `news` for this tick."""
        if scene.all_shared:
            self.tables = scene.tables
        else:
            self._clear_marks(len(scene.rows))
            holdings = scene.holdings_of(self._player_id)
            for number in holdings.rows:
                self._mark(number)
            for number in scene.unranged:
                self._consider(scene, number)
            if scene.ranged:
                self._follow_viewpoint(scene, holdings.avatar)
                if self.placed:
                    self._look_around(scene, lead_ticks)
            self.tables = [self._collect(scene, table) for table in range(len(scene.tables))]
            native.untrack(self.tables)
            self._reveal_own(scene, holdings.rows)
        if scene.news or self.news:
            self.news = [news for news in scene.news if self._hears(scene, news)]

    def forget(self) -> None:
        """A viewpoint in one world means nothing in the next."""
        self.placed, self._speed, self._reach = False, 0.0, 0.0

    def locate(self, scene: Scene) -> None:
        """Finds the viewpoint in a game that has no `view_distance`."""
        scene.index()
        holdings = scene.holdings_of(self._player_id)
        self._follow_viewpoint(scene, holdings.avatar)

    def _ask_the_game(self, scene: Scene) -> None:
        viewpoint = scene.game.viewpoint(scene.world, self.player)
        if viewpoint is not None:
            x, y, z = coordinates(viewpoint)
            self._move_to(scene, x, y, z)

    def _follow_viewpoint(self, scene: Scene, avatar: int) -> None:
        self._speed *= _SPEED_FADE
        if scene.own_viewpoint:
            self._ask_the_game(scene)
        if avatar >= 0:
            speeds = scene.speeds[scene.table_of[avatar]]
            self._speed = max(self._speed, speeds.peak)
            locator = speeds.locator
            if locator.axes and not scene.own_viewpoint:
                locator.read(scene.rows[avatar])
                self._move_to(scene, locator.x, locator.y, locator.z)

    def _move_to(self, scene: Scene, x: float, y: float, z: float) -> None:
        if self.placed and scene.own_viewpoint and scene.tick > self._placed_at:
            speed = native.length(x - self.x, y - self.y, z - self.z) / (
                scene.tick - self._placed_at
            )
            self._speed = max(self._speed, min(speed, self._last_speed))  # one leap is no speed
            self._last_speed = speed
        self.x, self.y, self.z = x, y, z
        self.placed, self._placed_at = True, scene.tick

    def _look_around(self, scene: Scene, lead_ticks: float) -> None:
        self._reach = min(self._speed * lead_ticks, scene.radius * _MAX_REACH / 2)
        furthest = _STAY * (scene.radius + self._reach + scene.top_speed * lead_ticks)
        furthest = min(furthest, _MAX_REACH * scene.radius)
        within = scene.radius + self._reach
        furthest_entry = _MAX_REACH * scene.radius * _ENTER / _STAY
        grid = scene.grid
        for hit in range(grid.search(self.x, self.y, self.z, furthest)):
            number, distance = grid.found[hit], grid.distances[hit]
            table = scene.table_of[number]
            speeds = scene.speeds[table]
            enter = _ENTER * within + speeds.each[number - scene.starts[table]] * lead_ticks
            if distance <= min(enter, furthest_entry) or (
                distance <= _STAY * (within + speeds.peak * lead_ticks)
                and _holds(self._before, table, native.row_id(scene.rows[number]))
            ):
                self._consider(scene, number)

    def _consider(self, scene: Scene, number: int) -> None:
        if scene.tests and scene.table_of[number] >= _ENTITIES and not self._is_marked(number):
            entity = scene.world._store.by_id[native.row_id(scene.rows[number])]
            if not scene.game.can_see(scene.world, self.player, entity):
                return
        self._mark(number)
        for which in range(2):
            if scene.companions[2 * number + which] >= 0:
                self._mark(scene.companions[2 * number + which])

    def _collect(self, scene: Scene, table: int) -> Rows:
        if scene.shared[table]:
            return scene.tables[table]
        rows = []
        masked = self._is_masked(scene, table)
        start, end = scene.starts[table], scene.starts[table + 1]
        for place in range(start >> 5, end + 31 >> 5):
            marks = self._marks[place]
            while marks:
                number = place * 32 + native.bit_length(marks & -marks) - 1
                marks &= marks - 1
                if start <= number < end:
                    rows.append(scene.public_row(number) if masked else scene.rows[number])
        native.untrack(rows)
        return rows

    def _reveal_own(self, scene: Scene, numbers: list[int]) -> None:
        for number in numbers:
            if self._is_masked(scene, scene.table_of[number]):
                rows = self.tables[scene.table_of[number]]
                rows[native.place_of(rows, native.row_id(scene.rows[number]))] = scene.rows[number]

    def _is_masked(self, scene: Scene, table: int) -> bool:
        mask = scene.masks[table]
        return mask.count > 0

    def _hears(self, scene: Scene, news: News) -> bool:
        if news.to is not None:
            return self.player in news.to
        if news.table < 0:
            return True
        if news.number >= 0:
            return self._is_marked(news.number)
        return news.owner == self._player_id or self._would_see(scene, news)

    def _would_see(self, scene: Scene, news: News) -> bool:
        """Judges a source that left the world in this tick, such as a rocket that burst."""
        if news.ranged:
            distance = native.length(news.x - self.x, news.y - self.y, news.z - self.z)
            in_range = self.placed and distance <= _ENTER * (scene.radius + self._reach)
            if not (in_range or _holds(self._before, news.table, news.id)):
                return False
        source = news.event.source if scene.tests else None
        return source is None or bool(scene.game.can_see(scene.world, self.player, source))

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
