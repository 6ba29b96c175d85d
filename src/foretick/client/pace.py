"""How fast the server's ticks pass by this machine's clock: two things make that other than 1.

The two clocks may run at different rates. Each report shows how far apart they are twice: too much
by the quickest input's way up, and too little by its own way down. Say that the first figure keeps
gaining 40 ms in 4 s, give or take 10, and the second gains too: the *skew* is 0.01. If the second
does not, the path is changing. If the first sometimes loses, it may all be jitter. In both cases
the skew is taken to be 0.

The server may also lose time, in a stall or because its ticks take too long (server/pace.py). It
reports how much so far, and what share it is now losing. That is taken off the client's clock by
slowing it down, and only a long stall makes the clock wait.
"""

from __future__ import annotations

import statistics
from collections import deque

PINGS_REMEMBERED, FEWEST_PINGS = 32, 6
PING_GAP_S = 0.9
LEAST_SKEW = 0.001  # Time sync follows a smaller one unaided.
LEAST_AGREEMENT = 0.3  # The way down must show this share of what the way up does.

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
        self._gained_s, self._changed_at = self.corrected(at) - at, at
        before, self.skew = self.skew, self._estimate()
        return self.skew - before

    def _estimate(self) -> float:
        pings = list(self._pings)
        if len(pings) < FEWEST_PINGS:
            return 0.0
        spans = list(zip(pings, pings[max(3, len(pings) // 3) :], strict=False))
        ups, downs = (sorted((b[way] - a[way]) / (b[0] - a[0]) for a, b in spans) for way in (1, 2))
        skew, odd = statistics.median(ups), len(spans) // 6
        is_steady = ups[odd] > LEAST_SKEW or ups[-1 - odd] < -LEAST_SKEW
        return skew if is_steady and statistics.median(downs) / skew > LEAST_AGREEMENT else 0.0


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
