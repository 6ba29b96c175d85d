"""Interpolation: finds an entity's smooth fields at any moment between states."""

from __future__ import annotations

from array import array

from foretick.model.numbers import Stepped
from foretick.world import native
from foretick.world.layout import TELEPORTS, Layout
from foretick.world.state import Rows, State


class Track:
    """States in order, the fractional tick to draw, and how far that moved since the last view."""

    def __init__(
        self,
        states: list[State],
        tick: float,
        elapsed: float,
        reach: float = 1,
        is_past: bool = False,
        is_predicted: bool = False,
    ) -> None:
        self.states = states
        self.tick = tick
        self.elapsed = elapsed
        self.reach = reach  # Over 1, the last two states are extrapolated.
        self.is_past = is_past  # Whether it is of snapshots, and goes on from the last view's.
        self.is_predicted = is_predicted  # If so, its last state says which entities exist.
        self.ticks = [state.tick for state in states]


class TrackCursor:
    """A moment on a track, in one table. `sample` sets `values` and `teleports`."""

    def __init__(self, layout: Layout, table: int) -> None:
        numbers = [layout.columns[column].number for column in layout.smooth]
        self.count = len(numbers)
        self.values = array("d", [0.0] * (self.count + 1))
        self.teleports = 0
        self.after: Rows = []
        self.wraps = array("d", [*[number.wrap for number in numbers if number], 0])
        self._before: Rows = []
        self._share = 0.0
        self._table = table
        self._width = layout.width
        self._teleports = layout.first_counter + TELEPORTS
        self._columns = array("q", [*layout.smooth, 0])
        units = [layout.columns[column].unit for column in layout.smooth]
        self._times = array(
            "d", [*units, 0]
        )  # A value is its word * times / over. A float32 has 0.
        self._over = array("d", [1.0] * (self.count + 1))
        for place, number in enumerate(numbers):
            if isinstance(number, Stepped):
                self._times[place], self._over[place] = number.times, number.over
        self._place_before = self._place_after = 0

    def seek(self, track: Track, tick: float) -> None:
        """Moves to this tick: between the two states around it, or beyond the last."""
        place = len(track.ticks) - 1
        later = earlier = track.ticks[place]
        while place > 0:
            earlier = track.ticks[place - 1]
            if earlier < tick:
                break
            place, later = place - 1, earlier
        self._before = track.states[max(0, place - 1)].tables[self._table]
        self.after = track.states[place].tables[self._table]
        self._share = min(track.reach, (tick - earlier) / (later - earlier)) if place else 1.0
        self._place_before = self._place_after = 0

    def sample(self, id: int, otherwise: bytes) -> None:
        """Blends one entity, unless it teleported or is in only one state.

        `otherwise` is the row to use if it is in neither.
        """
        start = end = otherwise
        place = _find(self.after, id, self._place_after)
        has_end = place >= 0
        if has_end:
            start = end = self.after[place]
            self._place_after = place + 1
        place = _find(self._before, id, self._place_before)
        if place >= 0:
            start = self._before[place]
            end = end if has_end else start
            self._place_before = place + 1
        first, last = native.words(start, self._width), native.words(end, self._width)
        self.teleports = last[self._teleports]
        blends = first[self._teleports] == self.teleports and self._share != 1
        for part in range(self.count):
            column = self._columns[part]
            value = self._value(part, last[column])
            if blends and first[column] != last[column]:
                value -= (1 - self._share) * self.short_way(
                    part, value - self._value(part, first[column])
                )
            self.values[part] = value

    def short_way(self, part: int, difference: float) -> float:
        wrap = self.wraps[part]
        return difference - wrap * native.floor(difference / wrap + 0.5) if wrap else difference

    def _value(self, part: int, number: int) -> float:
        if self._times[part]:
            return number * self._times[part] / self._over[part]
        return native.float32_value(number)


def _find(rows: Rows, id: int, likely: int) -> int:
    return likely if native.is_at(rows, likely, id) else native.place_of(rows, id)
