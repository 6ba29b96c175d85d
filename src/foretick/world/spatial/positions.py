"""Reads where an entity is, straight from its row.

How fast entities are moving, from one state to the next.

Reads what a game's `viewpoint` returns.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from foretick.model.numbers import finite
from foretick.model.records import MAX_AXES
from foretick.world import native
from foretick.world.layout import OWNER, TELEPORTS, Layout
from foretick.world.state import Rows

_OWNER = OWNER

_PEAK_FADES_S = 60.0


class Locator:
    """`read` sets `x`, `y` and `z`. An axis that the type lacks is 0."""

    def __init__(self, layout: Layout) -> None:
        self.axes = len(layout.position)
        self.x = self.y = self.z = 0.0
        self._width = layout.width
        self._teleports = layout.first_counter + TELEPORTS
        self._columns = array("q", [*layout.position, 0])
        self._units = array("d", [*[layout.columns[c].unit for c in layout.position], 0])

    def read(self, row: bytes) -> None:
        self.x, self.y, self.z = self._axis(row, 0), self._axis(row, 1), self._axis(row, 2)

    def owner(self, row: bytes) -> int:
        return native.words(row, self._width)[_OWNER]

    def distance(self, row: bytes, x: float, y: float, z: float) -> float:
        self.read(row)
        return native.length(self.x - x, self.y - y, self.z - z)

    def moved(self, row: bytes, before: bytes) -> float:
        """How far the entity went between two of its rows, or 0 if it teleported."""
        teleports = native.words(row, self._width)[self._teleports]
        if row is before or teleports != native.words(before, self._width)[self._teleports]:
            return 0.0
        self.read(before)
        return self.distance(row, self.x, self.y, self.z)

    def _axis(self, row: bytes, axis: int) -> float:
        if axis >= self.axes:
            return 0.0
        number = native.words(row, self._width)[self._columns[axis]]
        return number * self._units[axis] if self._units[axis] else native.float32_value(number)


class Speeds:
    """Of one table's entities, in distance per tick.

    A speed counts once it has been kept for two ticks, so a teleport that the game did not mark is
    not taken for one.
    """

    def __init__(self, layout: Layout, tick_rate: float) -> None:
        self.locator = Locator(layout)
        self.each = array("d", [0.0])  # in the order of the rows
        self.peak = 0.0  # the most of late
        self._fade = 1 - 1 / (_PEAK_FADES_S * tick_rate)
        self._before: Rows = []
        self._moves = array("d", [0.0])  # in the last tick, or -1 for a new row
        self._spare = array("d", [0.0])

    def update(self, rows: Rows) -> None:
        if len(self.each) < len(rows):
            self.each = array("d", [0.0]) * (2 * len(rows))
        if len(self._spare) < len(rows):
            self._spare = array("d", [0.0]) * (2 * len(rows))
        self._moves, self._spare = self._spare, self._moves
        before, place = self._before, 0
        usual = self.peak
        self.peak *= self._fade
        for index in range(len(rows)):
            row = rows[index]
            id = native.row_id(row)
            while place < len(before) and native.row_id(before[place]) < id:
                place += 1
            speed, move = usual, -1.0  # a new one may be as fast as any of its kind
            if place < len(before) and native.row_id(before[place]) == id:
                move = self.locator.moved(row, before[place])
                if self._spare[place] >= 0:
                    speed = min(move, self._spare[place])
                    self.peak = max(self.peak, speed)
            self.each[index], self._moves[index] = speed, move
        self._before = rows


def coordinates(viewpoint: Iterable[float]) -> list[float]:
    """A game's viewpoint as x, y and z."""
    try:
        axes = [finite(axis) for axis in viewpoint]
    except (TypeError, ValueError) as error:
        raise TypeError(f"viewpoint must return coordinates or None: {error}.") from None
    return (axes + [0.0] * MAX_AXES)[:MAX_AXES]
