"""How close each entity of one table will come to the viewer during the lead."""

from __future__ import annotations

import math

from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.spatial import positions
from foretick.world.spatial.positions import Locator, avatar_rank
from foretick.world.state import Rows

_PEAK_FADE = 0.995  # The peak speed shrinks by this factor at each division.
_STAY = 1.1  # What is near stays so out to this many radii, so that the edge does not flicker.


class ViewerPath:
    """The viewpoint's move over the coming `ticks`, taken as a straight line."""

    def __init__(
        self, start: list[float], end: list[float], ticks: float, look_ahead: float
    ) -> None:
        self.x, self.y, self.z = start
        self.dx, self.dy, self.dz = end[0] - self.x, end[1] - self.y, end[2] - self.z
        self.ticks = ticks
        # An entity is also near if it comes within half the radius in this many times `ticks`.
        self.look_ahead = look_ahead


class Avatar:
    """Finds the default viewpoint in a state, without making its entities."""

    def __init__(self, layouts: list[Layout], player_id: int) -> None:
        self._locators = [Locator(layout) for layout in layouts]
        self._player_id = player_id

    def position(self, tables: list[Rows]) -> list[float] | None:
        """Where the player's avatar is, by the rule of `avatar_rank`."""
        found, best = None, 0
        for table in range(len(self._locators)):
            locator = self._locators[table]
            for row in tables[table] if locator.axes else ():
                if locator.owner(row) == self._player_id:
                    rank = avatar_rank(native.row_id(row), True)
                    if rank > best:
                        locator.read(row)
                        found, best = [locator.x, locator.y, locator.z], rank
        return found


class Proximity:
    """Divides the rows of one table by distance, and remembers the last division."""

    def __init__(self, layout: Layout, player_id: int) -> None:
        self.distances: list[float] = []  # One for each row. The player's own are at 0.
        self.leaving: dict[int, float] = {}  # By id, the tick until which each stays near.
        self._locator = Locator(layout)
        self._player_id = player_id
        self._peak_speed = self._radius = 0.0
        self._path: ViewerPath | None = None
        self._rows: Rows = []
        self._before: Rows = []
        self._near: Rows = []
        self._far: Rows = []
        self._tick = self._tick_before = 0

    def measure(self, rows: Rows, tick: int, path: ViewerPath) -> None:
        """Sets `distances`. Velocities come from the rows that were measured last time."""
        if tick != self._tick:
            self._before, self._tick_before = self._rows, self._tick
        self._rows, self._tick, self._path = rows, tick, path
        self._peak_speed *= _PEAK_FADE
        self.distances = []
        before, place = self._before, 0
        for row in rows:
            id = native.row_id(row)
            place = native.advance_to(before, place, id)
            if native.is_at(before, place, id) and self._locator.owner(row) != self._player_id:
                self.distances.append(self._closest(row, before[place], path))
            else:
                self.distances.append(self._newcomers_distance(row, path))

    def divide(self, radius: float, linger_ticks: int) -> tuple[Rows, Rows]:
        """The near rows and the far. One that goes out of range stays near for `linger_ticks`."""
        near, far, leaving = [], [], {}
        was_near, old = self._near, 0
        for place in range(len(self._rows)):
            row, distance = self._rows[place], self.distances[place]
            id = native.row_id(row)
            old = native.advance_to(was_near, old, id)
            if distance <= radius:
                near.append(row)
            elif not native.is_at(was_near, old, id):
                far.append(row)
            elif distance <= _STAY * radius:
                near.append(row)
            else:
                until = self.leaving.get(id, self._tick + linger_ticks)
                if self._tick < until:
                    leaving[id] = until
                    near.append(row)
                else:
                    far.append(row)
        self._near, self._far, self.leaving, self._radius = near, far, leaving, radius
        return near, far

    def near_until(self, id: int) -> float:
        """The tick at which the entity is to leave the near set, or 0 if it is far."""
        return self.leaving.get(id, math.inf) if native.place_of(self._near, id) >= 0 else 0

    def keep_near(self, untils: dict[int, float]) -> tuple[Rows, Rows]:
        """Amends the division, so that each of these ids is near until its tick."""
        near, far = [], []
        for row in self._rows:
            id = native.row_id(row)
            if id in untils or native.place_of(self._near, id) >= 0:
                near.append(row)
            else:
                far.append(row)
        self._near, self._far = near, far
        self.leaving = {id: tick for id, tick in (self.leaving | untils).items() if tick < math.inf}
        return near, far

    def start_from(self, near: Rows) -> None:
        self._near, self._rows, self.leaving, self._path = near, [], {}, None

    def still_near(self, rows: Rows, predicted: Rows) -> Rows:
        """Divides later rows as the last were divided. Only newcomers are measured.

        One that was `predicted` is already drawn as near, and leaves as any other does.
        """
        if self._path is None:
            return rows
        was_far, place = self._far, 0
        near, far = [], []
        for row in rows:
            id = native.row_id(row)
            place = native.advance_to(was_far, place, id)
            if native.is_at(was_far, place, id):
                far.append(row)
            elif (
                native.place_of(self._near, id) >= 0
                or native.place_of(predicted, id) >= 0
                or self._newcomers_distance(row, self._path) <= self._radius
            ):
                near.append(row)
            else:
                far.append(row)
        self._near, self._far = near, far
        return near

    def _newcomers_distance(self, row: bytes, path: ViewerPath) -> float:
        """With no velocity known, it may go any way, as fast as the fastest of its type."""
        if self._locator.owner(row) == self._player_id:
            return 0.0
        return max(0.0, self._closest(row, row, path) - self._peak_speed * path.ticks)

    def _closest(self, row: bytes, before: bytes, path: ViewerPath) -> float:
        """How close the entity comes to the viewer, if it keeps the velocity from `before`."""
        locator, ticks = self._locator, self._tick - self._tick_before
        locator.read(before)
        was_x, was_y, was_z = locator.x, locator.y, locator.z
        speed = locator.moved(row, before) / ticks  # If it moved, the locator now holds `row`.
        if not speed:
            locator.read(row)
            was_x, was_y, was_z = locator.x, locator.y, locator.z
        x = positions.short_way(locator.x - path.x, locator.wrap_x)
        y = positions.short_way(locator.y - path.y, locator.wrap_y)
        z = positions.short_way(locator.z - path.z, locator.wrap_z)
        dx = _closing(locator.x - was_x, path.ticks / ticks, path.dx, locator.wrap_x)
        dy = _closing(locator.y - was_y, path.ticks / ticks, path.dy, locator.wrap_y)
        dz = _closing(locator.z - was_z, path.ticks / ticks, path.dz, locator.wrap_z)
        # A leap that the game did not mark as a teleport must not make every newcomer near.
        self._peak_speed = max(self._peak_speed, min(speed, 2 * self._peak_speed or speed))
        squared = dx * dx + dy * dy + dz * dz
        closest_at = max(0.0, -(x * dx + y * dy + z * dz) / squared) if squared else 0.0
        soon, later = min(closest_at, 1.0), min(closest_at, path.look_ahead)
        return min(
            native.length(x + soon * dx, y + soon * dy, z + soon * dz),
            2 * native.length(x + later * dx, y + later * dy, z + later * dz),
        )


def _closing(move: float, times: float, viewers_move: float, wrap: float) -> float:
    """On one axis, an entity's last move made so many times, less the viewer's move."""
    return positions.short_way(move, wrap) * times - positions.short_way(viewers_move, wrap)
