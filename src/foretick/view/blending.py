"""Blends the smooth fields of two rows. Each smooth column is one *part* of the result.

A number goes in a straight line, or the short way round if it wraps. A quaternion goes along the
shortest arc at a steady rate, and has the sign of the later row's.
"""

from __future__ import annotations

import math
from array import array

from foretick.model.fields import Field
from foretick.model.kinds import Group
from foretick.model.numbers import Stepped
from foretick.world import native
from foretick.world.layout import TELEPORTS, Layout
from foretick.world.spatial import positions

_STRAIGHT = 0.9999  # Quaternions whose dot product is above this are blended in a straight line.


class Blend:
    """The smooth columns of one entity of a type: their `values`, and their `slopes` a tick."""

    def __init__(self, layout: Layout) -> None:
        smooth = layout.smooth
        numbers = [number for column in smooth if (number := layout.columns[column].number)]
        self.count = len(smooth)
        self.values = array("d", [0.0]) * (self.count + 1)
        self.slopes = array("d", [0.0]) * (self.count + 1)
        self.wraps = array("d", [*[number.wrap for number in numbers], 0])
        self.axes = [smooth.index(column) for column in layout.position]  # The position's parts.
        self.rotations = [smooth.index(column) for column in layout.rotation[::4]]  # First parts.
        self._real_parts = [_real_part(field) for field in layout.fields if field.options.rotation]
        self._start = array("d", [0.0]) * (self.count + 1)
        self._lows = array("d", [*[number.value(number.low) for number in numbers], 0])
        self._highs = array("d", [*[number.value(number.high) for number in numbers], 0])
        self._width = layout.width
        self._teleports = layout.first_counter + TELEPORTS
        self._columns = array("q", [*smooth, 0])
        # A value is its word * times / over. A float32 has 0 for `times`.
        self._times = array("d", [*[layout.columns[column].unit for column in smooth], 0])
        self._over = array("d", [1.0]) * (self.count + 1)
        for part, number in enumerate(numbers):
            if isinstance(number, Stepped):
                self._times[part], self._over[part] = number.times, number.over

    def teleports(self, row: bytes) -> int:
        return native.words(row, self._width)[self._teleports]

    def load(self, row: bytes) -> None:
        """Takes one row's values, at rest."""
        words = native.words(row, self._width)
        for part in range(self.count):
            number = words[self._columns[part]]
            if self._times[part]:
                self.values[part] = number * self._times[part] / self._over[part]
            else:
                self.values[part] = native.float32_value(number)
            self.slopes[part] = 0.0
        if self.rotations:
            self.normalize()

    def mix(self, start: bytes, end: bytes, share: float, ticks: float) -> None:
        """Takes the values a share of the way between two rows that are `ticks` apart."""
        self.load(start)
        for part in range(self.count):
            self._start[part] = self.values[part]
        self.load(end)
        for first in self.rotations:
            self._take_the_shortest_arc(first)
        for part in range(self.count):
            way = positions.short_way(self.values[part] - self._start[part], self.wraps[part])
            self.slopes[part] = way / ticks
            self.values[part] -= (1 - share) * way
        for first in self.rotations:
            self._turn(first, share, ticks)

    def confined(self, part: int, value: float) -> float:
        """The value, wrapped or clamped as its field is."""
        wrap = self.wraps[part]
        if not wrap:
            return max(self._lows[part], min(self._highs[part], value))
        value -= wrap * native.floor(value / wrap)
        return value if 0 <= value < wrap else 0.0

    def normalize(self) -> None:
        """Brings each quaternion to length 1. One of length 0 becomes no rotation."""
        for place in range(len(self.rotations)):
            first, squared = self.rotations[place], 0.0
            for part in range(first, first + 4):
                squared += self.values[part] * self.values[part]
            if not squared:
                self.values[first + self._real_parts[place]] = squared = 1.0
            length = math.sqrt(squared)
            for part in range(first, first + 4):
                self.values[part] /= length

    def _take_the_shortest_arc(self, first: int) -> None:
        """A quaternion and its negative are one rotation, so the start is the nearer of the two."""
        dot = 0.0
        for part in range(first, first + 4):
            dot += self._start[part] * self.values[part]
        for part in range(first, first + 4 * (dot < 0)):
            self._start[part] = -self._start[part]

    def _turn(self, first: int, share: float, ticks: float) -> None:
        """Moves a quaternion from the chord, where `mix` left it, to the arc."""
        dot = 1.0
        for part in range(first, first + 4):
            dot += self._start[part] * self.slopes[part] * ticks
        if dot > _STRAIGHT:
            return
        angle = math.acos(dot)
        sine = math.sin(angle)
        of_start, of_end = math.sin((1 - share) * angle) / sine, math.sin(share * angle) / sine
        for part in range(first, first + 4):
            start = self._start[part]
            self.values[part] = of_start * start + of_end * (start + self.slopes[part] * ticks)


def _real_part(field: Field) -> int:
    """Where a quaternion keeps its w: first, unless its default or its parts' names say last."""
    assert isinstance(field.kind, Group)
    *others, last = field.kind.items(field.default())
    is_named_last = getattr(field.kind.cls, "_fields", ("",))[-1] == "w"
    return 3 if is_named_last or (last and not any(others)) else 0
