"""What a server does when it falls behind its ticks: it catches up, or lets the time go.

After a short stall it makes the ticks that it owes in a burst. After a long one, or when it stays
behind, it moves its schedule instead. The time so lost is reported to the clients, whose clocks
lose it too (client/pace.py).

Say that a tick of 33 ms takes 47. The ticks start 14, 28, 42 and 56 ms late. By the last of those
the server has been over half a tick behind for 94 ms, so it lets the 56 ms go. From then on each
tick loses its own 14 ms, and `slowness` settles at 14 / 47, or 0.3.
"""

from __future__ import annotations

import math

MAX_CATCH_UP_S = 0.25
BEHIND_FOR_S = 0.08
# A tick is behind if it starts this share of a tick late. Once time is being lost, less will do.
BEHIND_TICKS, STILL_BEHIND_TICKS = 0.5, 0.05
SMOOTHING_S = 0.25
LEAST_SLOWNESS = 0.005


class ServerPace:
    """Decides how much time to let go at each tick."""

    def __init__(self, tick_s: float) -> None:
        self.slowness = 0.0  # the share of its time that it is losing, a lone stall aside
        self._tick_s = tick_s
        self._behind_since = math.inf
        self._is_overloaded = False

    def let_go_s(self, late_s: float, now: float) -> float:
        """Takes how late a tick starts, and returns how much of that will never be caught up."""
        limit_ticks = STILL_BEHIND_TICKS if self._is_overloaded else BEHIND_TICKS
        is_behind = late_s > limit_ticks * self._tick_s
        self._behind_since = min(self._behind_since, now) if is_behind else math.inf
        self._is_overloaded = now - self._behind_since >= BEHIND_FOR_S
        lost_s = late_s if self._is_overloaded else 0.0
        if lost_s or self.slowness:
            took_s = self._tick_s + lost_s
            weight = 1 - math.exp(-took_s / SMOOTHING_S)
            self.slowness += weight * (lost_s / took_s - self.slowness)
            self.slowness *= self.slowness >= LEAST_SLOWNESS
        return late_s if late_s > MAX_CATCH_UP_S else lost_s
