"""Where entities are and how fast they move, and which of them stands for a player."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from foretick.model.numbers import finite
from foretick.model.records import MAX_AXES, Entity
from foretick.world import ids, native
from foretick.world.layout import OWNER, TELEPORTS, Layout
from foretick.world.state import Rows

_OWNER = OWNER
_BY_ENTITY = ids.BY_ENTITY
_PEAK_FADES_S = 60.0


def avatar_rank(id: int, has_position: bool) -> int:
    """How well an entity stands for the player who owns it, from 1 to 4.

    A player's avatar is their entity of the highest rank, and among equals the first in the order
    of `world.all`. One with a position outranks one without. After that, one that no other entity
    made outranks one that has a source, so a ship comes before its rockets.
    """
    return 1 + 2 * has_position + (id & _BY_ENTITY == 0)


def position_of(entity: Entity) -> list[float]:
    """The entity's position fields, as one list of axes."""
    axes: list[float] = []
    for field in type(entity)._declaration.fields:
        if field.options.position:
            value = getattr(entity, field.name)
            axes.extend(value if hasattr(value, "__len__") else [value])
    return axes


def short_way(difference: float, wrap: float) -> float:
    """A difference between two values that wrap, the short way round. A wrap of 0 is none."""
    return (
        (difference + wrap / 2) % wrap - wrap / 2 if 0 < wrap < 2 * abs(difference) else difference
    )


class Locator:
    """Reads where an entity is straight from its row, without making the entity.

    `read` sets `x`, `y` and `z`. An axis that the type lacks is 0. Distances go the short way
    round on an axis that wraps.
    """

    def __init__(self, layout: Layout) -> None:
        self.axes = len(layout.position)
        self.x = self.y = self.z = 0.0
        self.wrap_x, self.wrap_y, self.wrap_z = layout.wraps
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
        return self.length(self.x - x, self.y - y, self.z - z)

    def length(self, dx: float, dy: float, dz: float) -> float:
        """The distance between two places that differ by this much."""
        return native.length(
            short_way(dx, self.wrap_x), short_way(dy, self.wrap_y), short_way(dz, self.wrap_z)
        )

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
    """How fast each of one table's entities moves, in distance per tick.

    A speed counts once it has been kept for two ticks, so a teleport that the game did not mark is
    not taken for one.
    """

    def __init__(self, layout: Layout, tick_rate: float) -> None:
        self.locator = Locator(layout)
        self.each = array("d", [0.0])  # in the order of the rows
        self.peak = 0.0  # the highest recent speed, which fades over about a minute
        self._fade = 1 - 1 / (_PEAK_FADES_S * tick_rate)
        self._before: Rows = []
        self._moves = array("d", [0.0])  # how far each went in the last tick, or -1 if it is new
        self._earlier_moves = array("d", [0.0])  # the same, for the tick before

    def update(self, rows: Rows) -> None:
        if len(self.each) < len(rows):
            self.each = array("d", [0.0]) * (2 * len(rows))
        if len(self._earlier_moves) < len(rows):
            self._earlier_moves = array("d", [0.0]) * (2 * len(rows))
        self._moves, self._earlier_moves = self._earlier_moves, self._moves
        before, place = self._before, 0
        usual = self.peak
        self.peak *= self._fade
        for index in range(len(rows)):
            row = rows[index]
            id = native.row_id(row)
            place = native.advance_to(before, place, id)
            speed, move = usual, -1.0  # a new one may be as fast as any of its kind
            if native.is_at(before, place, id):
                move = self.locator.moved(row, before[place])
                if self._earlier_moves[place] >= 0:
                    speed = min(move, self._earlier_moves[place])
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
