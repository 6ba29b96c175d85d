"""How fast the server's ticks pass by this machine's clock: two things make that other than 1.

The two clocks may run at different rates. A ping shows how far apart they are twice, once too much
by the way up and once too little by the way down. Say that over 4 s both keep gaining 40 ms, give
or take 15: the *skew* is 0.01. If only one gains, the path is changing. If some pings show a loss,
it may all be jitter. In both cases the skew is taken to be 0.

The server may also lose time, in a stall or because its ticks take too long (server/pace.py). It
reports how much so far, and what share it is now losing. That is taken off the client's clock by
slowing it down, and only a long stall makes the clock wait.
"""

from __future__ import annotations

import statistics
from collections import deque
from collections.abc import Sequence

PINGS_REMEMBERED, FEWEST_PINGS = 32, 6
PING_GAP_S = 0.9
LEAST_SKEW = 0.001  # Time sync follows a smaller one unaided.

FORESEEN_S = 1.0  # A report's slowness is taken to last for this long.
MAX_SLOWNESS = 0.95
FOLLOW_S = 0.2  # A loss that was not foreseen is taken off over about this long.
MAX_BRAKE, MAX_BOOST = 0.5, 0.1  # That changes the clock's speed by no more than these shares.
WAIT_S = 0.4  # A larger loss is taken off at once.


class ClockSkew:
    """Turns this machine's time into the server's, give or take a constant."""

    def __init__(self) -> None:
        self.skew = 0.0  # What the server's clock gains in a second.
        self._pings: deque[tuple[float, float, float]] = deque(maxlen=PINGS_REMEMBERED)
        self._changed_at = self._gained_s = 0.0  # When the skew last changed, and the gain by then.

    def corrected(self, time: float) -> float:
        return time + self._gained_s + self.skew * (time - self._changed_at)

    def on_ping(self, at: float, up_s: float, down_s: float) -> float:
        """Takes the server's time less ours by each way. Returns how much the skew has changed."""
        if self._pings and at - self._pings[-1][0] < PING_GAP_S:
            return 0.0
        self._pings.append((at, up_s, down_s))
        times, *ways = zip(*self._pings, strict=True)
        up, down = (_steady_slope(times, offsets_s) for offsets_s in ways)
        self._gained_s, self._changed_at = self.corrected(at) - at, at
        before, self.skew = self.skew, (up + down) / 2 if up * down > 0 else 0.0
        return self.skew - before


def _steady_slope(times: Sequence[float], offsets_s: Sequence[float]) -> float:
    """How fast the offsets rise or fall if nearly all of them agree on which, and otherwise 0."""
    if len(times) < FEWEST_PINGS:
        return 0.0
    span = max(3, len(times) // 3)
    slopes = sorted(
        (offsets_s[end] - offsets_s[end - span]) / (times[end] - times[end - span])
        for end in range(span, len(times))
    )
    odd = len(slopes) // 6
    is_steady = slopes[odd] > LEAST_SKEW or slopes[-1 - odd] < -LEAST_SKEW
    return statistics.median(slopes) if is_steady else 0.0


class LostTime:
    """The time that the server has lost, as it is taken off the client's clock."""

    def __init__(self) -> None:
        self.taken_s = 0.0
        self.slowness = 0.0
        self._reported_s = self._reported_at = 0.0

    def on_report(self, lost_s: float, slowness: float, arrival: float) -> None:
        self._reported_s, self._reported_at = lost_s, arrival
        self.slowness = max(0.0, min(slowness, MAX_SLOWNESS))

    def advance(self, now: float, passed_s: float, ahead_s: float) -> None:
        """Aims for what the server will have lost `ahead_s` later than it seems to be now."""
        since_s = now - self._reported_at
        error_s = self._reported_s + self.slowness * (min(since_s, FORESEEN_S) + ahead_s)
        self.taken_s += self.slowness * passed_s * (since_s < FORESEEN_S)
        error_s -= self.taken_s
        if abs(error_s) > WAIT_S:
            self.taken_s += error_s
        else:
            speed = 1 - self.slowness
            brake = error_s / max(passed_s, FOLLOW_S)
            self.taken_s += max(-MAX_BOOST, min(brake, MAX_BRAKE * speed)) * passed_s
