"""The one rule of smoothing: a critically damped spring pulls a drawn value to the true one.

Say that a runner was last drawn at 100, going 300 a second, and a snapshot shows that it had
stopped at 90. The spring takes up both errors, so the drawing neither jumps nor turns a corner:

    ms later    0     17    33    50    100   150
    offset      10    10.7  8.0   5.2   1.0   0.2
    drawn at    100   100.7 98.0  95.2  91.0  90.2

The rule is linear and is solved exactly, so the frame rate does not change where a thing is drawn.
"""

from __future__ import annotations

import math
from array import array

from foretick.world.spatial import positions

STIFFNESS = 44.0  # The spring's angular frequency, in radians a second.
_SETTLES_S = 0.35  # After this long, a few millionths of an error are left, and they are dropped.
_NOISE = 1e-6  # An offset under this is only rounding.
_VALUE, _SLOPE, _OFFSET, _SPEED = 0, 1, 2, 3  # Each part's numbers. Rates are in units a tick.


class SpringStep:
    """What one frame does to any offset and its speed."""

    def __init__(self, elapsed_s: float, tick_rate: float) -> None:
        self.elapsed_s = elapsed_s
        self._ticks = elapsed_s * tick_rate
        self._stiffness = STIFFNESS / tick_rate
        self._decay = math.exp(-STIFFNESS * elapsed_s)

    def offset(self, offset: float, speed: float) -> float:
        return (offset + (speed + self._stiffness * offset) * self._ticks) * self._decay

    def speed(self, offset: float, speed: float) -> float:
        pull = self._stiffness * (speed + self._stiffness * offset)
        return (speed - pull * self._ticks) * self._decay


class Spring:
    """Several values, called parts, as they were last followed, and the offset of each."""

    def __init__(self, count: int) -> None:
        self.left_s = 0.0  # The time until it has settled.
        self._count = count
        self._parts = array("d", [0.0]) * (4 * count + 1)

    def value(self, part: int) -> float:
        return self._parts[4 * part + _VALUE]

    def slope(self, part: int) -> float:
        return self._parts[4 * part + _SLOPE]

    def drawn(self, part: int) -> float:
        return self._parts[4 * part + _VALUE] + self._parts[4 * part + _OFFSET]

    def follow(self, part: int, value: float, slope: float) -> None:
        """Takes the part's true value and slope in this frame. The offset stays."""
        self._parts[4 * part + _VALUE], self._parts[4 * part + _SLOPE] = value, slope

    def correct(self, part: int, value: float, slope: float, wrap: float) -> None:
        """Takes what the last frame's value and slope should have been, and absorbs the errors."""
        error = positions.short_way(self.value(part) - value, wrap)
        slope_error = self.slope(part) - slope
        if error or slope_error:
            self._parts[4 * part + _OFFSET] += error
            self._parts[4 * part + _SPEED] += slope_error
            self.follow(part, value, slope)
            self.left_s = _SETTLES_S

    def draw_at(self, part: int, drawn: float, wrap: float) -> None:
        """Sets the offset so that the part is drawn here, and eases on from here."""
        offset = positions.short_way(drawn - self.value(part), wrap)
        self._parts[4 * part + _OFFSET] = offset
        if abs(offset) > _NOISE:
            self.left_s = _SETTLES_S

    def relax(self, step: SpringStep) -> None:
        """Lets one frame pass."""
        if not self.left_s:
            return
        self.left_s -= step.elapsed_s
        if self.left_s <= 0:
            self.settle()
            return
        for at in range(0, 4 * self._count, 4):
            offset, speed = self._parts[at + _OFFSET], self._parts[at + _SPEED]
            self._parts[at + _OFFSET] = step.offset(offset, speed)
            self._parts[at + _SPEED] = step.speed(offset, speed)

    def settle(self) -> None:
        self.left_s = 0.0
        for at in range(0, 4 * self._count, 4):
            self._parts[at + _OFFSET] = self._parts[at + _SPEED] = 0.0

    def negate(self, part: int) -> None:
        for at in range(4 * part, 4 * part + 4):
            self._parts[at] = -self._parts[at]
