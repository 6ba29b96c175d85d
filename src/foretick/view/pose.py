"""`Pose`: where and when one entity is drawn, while that is not simply its row."""

from __future__ import annotations

from foretick.view.blending import Blend
from foretick.view.spring import Spring, SpringStep

# Where the far set is drawn in the past, an entity that has come near loses its lag at the first of
# these rates, and one that is leaving gains it at the second. Both are in ticks a tick.
_SLIDE_UP, _SLIDE_BACK = 0.75, 0.65
_CAUGHT_UP_TICKS = 1e-3


class Pose:
    """What is remembered from frame to frame of an entity that moves, eases or lags."""

    def __init__(self, id: int, count: int) -> None:
        self.id = id
        self.spring = Spring(count)
        self.row: bytes | None = None  # The one shown. There is none if it is not drawn.
        self.last_row: bytes | None = None  # The one in the last view.
        self.place = self.track_place = 0  # Among the rows that are drawn, and among its track's.
        self.is_near = False
        self.is_still = False  # Whether the rows that it is blended between are the same.
        self.is_stale = False  # Whether it needs a correction, even if no state has changed.
        self.had_speed = False  # Whether its position was changing in the last view.
        # Its own clock: the moment that is drawn, the last view's, and the tick of `row`.
        self.tick = self.then = 0.0
        self.shown_tick = 0
        # That clock is behind its track's by these two lags, in ticks.
        self.slide = 0.0  # It is crossing between a near set and a far set that is in the past.
        self.late = 0.0  # It was learnt late, and is catching up.
        self.late_speed = 0.0

    def slide_towards(self, target: float, ticks: float) -> None:
        least, most = self.slide - _SLIDE_UP * ticks, self.slide + _SLIDE_BACK * ticks
        self.slide = max(least, min(most, target))

    def catch_up(self, step: SpringStep) -> None:
        late, speed = self.late, self.late_speed
        self.late, self.late_speed = step.offset(late, speed), step.speed(late, speed)
        if self.late < _CAUGHT_UP_TICKS:
            self.late = self.late_speed = 0.0

    def follow(self, blend: Blend) -> None:
        """Takes this frame's true values."""
        self._agree_in_sign(blend)
        for part in range(blend.count):
            self.spring.follow(part, blend.values[part], blend.slopes[part])

    def correct(self, blend: Blend) -> None:
        """Takes what the last view's values should have been."""
        self._agree_in_sign(blend)
        for part in range(blend.count):
            self.spring.correct(part, blend.values[part], blend.slopes[part], blend.wraps[part])

    def speed(self, blend: Blend) -> float:
        """How fast its position changes, summed over the axes."""
        speed = 0.0
        for part in blend.axes:
            speed += abs(self.spring.slope(part))
        return speed

    def _agree_in_sign(self, blend: Blend) -> None:
        """Of a quaternion and its negative, keeps the one that eases by the shortest arc."""
        for first in blend.rotations:
            dot = 0.0
            for part in range(first, first + 4):
                dot += self.spring.value(part) * blend.values[part]
            for part in range(first, first + 4 * (dot < 0)):
                self.spring.negate(part)
