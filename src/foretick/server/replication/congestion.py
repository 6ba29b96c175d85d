"""How many bytes a client may be sent: a token bucket whose rate follows the link.

- A queue on the link shows as an RTT that stays above its floor. The rate then drops below what
  the link was seen to deliver, and rests just under that. It probes for more, and goes back to
  rest at the first rise in the RTT.
- If sending less does not shorten the RTT, the path has changed, and the cut is undone. So is a cut
  after which the link delivers more than it seemed able to: that was a stall.
- Silence and heavy loss make snapshots smaller, since a narrow link drops the tail of a burst.

Bytes include IP and UDP headers.
"""

from __future__ import annotations

import math

SMALL_BYTES = 700  # a snapshot that any link can take at once

_SMALL_BYTES = SMALL_BYTES  # these are C variables once compiled
_INFINITY = math.inf
_FIRST_RATE = 32_000.0
_LOWEST_RATE = 1_000.0
_SAVED_S = 0.15  # the bucket holds this long a supply
_PERIOD_S = 0.2
_PERIOD_SNAPSHOTS = 3
_QUEUE_S = 0.02
_JITTERS = 2.5  # the floor is the least of many round trips, and a period has only a few
_JITTER_SAMPLES = 32
_SILENCE_S = 0.3  # beyond two round trips
_HEAVY_LOSS = 0.4
_FIRST_CUT, _SECOND_CUT = 0.8, 0.6
_RESTING = 0.9  # of the capacity
_REST_S = 2.0
_PROBE, _LEAP = 1.025, 1.4  # in a period
_QUICKENING = 1.08  # of the growth, past a capacity that may only have been misjudged
_OUTGROWN = 1.2


class CongestionControl:
    def __init__(self, most: float, now: float) -> None:
        self.per_second = min(most, _FIRST_RATE)
        self.allowance = self.per_second * _SAVED_S
        self.limited = False  # set by the sender when it held something back
        self.silent = False  # large snapshots are going unanswered
        self.rtt = 0.0
        self._most = most
        self._filled_at = now
        self._answer_by = _INFINITY
        self._floor_rtt = _INFINITY
        self._last_rtt = self._jitter = self._loss = 0.0
        self._capacity = _INFINITY  # what the link delivered when it last queued
        self._suspected = 0.0  # what it delivered in the last period, if that seemed queued
        self._growth = _LEAP
        self._cuts = self._samples = 0
        self._cut_at = -_INFINITY
        self._rate_before_cuts = self._rtt_at_cut = self._resting_rtt = 0.0
        self._least_rtt, self._snapshots = _INFINITY, 0
        self._begin_period(now)

    def begin(self, rtt: float, now: float) -> None:
        """Takes the round trip of the welcome, which no snapshot of ours can have held up."""
        self._floor_rtt = rtt
        self._begin_period(now)

    def refill(self, now: float) -> None:
        full = max(self.allowance, self.per_second * max(_SAVED_S, now - self._filled_at))
        self.allowance = min(full, self.allowance + (now - self._filled_at) * self.per_second)
        self._filled_at = now

    def spend(self, size: float, rtt: float, now: float) -> None:
        """`rtt` is the transport's, which has one before any snapshot is answered."""
        self.allowance -= size
        if size > _SMALL_BYTES:
            if now > self._answer_by:
                self.silent, self._answer_by = True, _INFINITY
                self._shrink(0.5)
            self._answer_by = min(self._answer_by, now + 2 * rtt + _SILENCE_S)

    def delivered(self, size: float) -> None:
        self._delivered += size
        self._snapshots += 1
        self._loss -= self._loss / 16

    def lost(self) -> None:
        self._loss += (1 - self._loss) / 16

    def measured(self, rtt: float, now: float) -> None:
        self.silent, self._answer_by = False, _INFINITY
        if self.rtt:
            self._samples = min(self._samples + 1, _JITTER_SAMPLES)
            self._jitter += (min(abs(rtt - self._last_rtt), 0.1) - self._jitter) / self._samples
        self.rtt += (rtt - self.rtt) / 8 if self.rtt else rtt
        self._last_rtt = rtt
        self._floor_rtt = min(self._floor_rtt, rtt)
        self._least_rtt = min(self._least_rtt, rtt)
        if now >= self._began_at + _PERIOD_S and self._snapshots >= _PERIOD_SNAPSHOTS:
            self._judge(now - self._began_at, now)
            self._begin_period(now)

    def _judge(self, elapsed: float, now: float) -> None:
        delivered = self._delivered / elapsed
        if delivered > _OUTGROWN * self._capacity:
            self._capacity = delivered
            self._forget_the_capacity()
        if now - self._last_rtt < self._cut_at + _PERIOD_S / 2:
            return  # these left before the last cut could tell
        # A snapshot also waits for its own bytes: the busier the link, the more of an interval.
        busy = max(0.5, min(1.0, delivered / self._capacity))
        usual = self._floor_rtt + _JITTERS * self._jitter + busy * elapsed / self._snapshots
        if self._least_rtt > usual + _QUEUE_S:
            # One slow period is mostly a spike, unless a probe has just passed the capacity.
            if self._suspected or self.per_second > self._capacity:
                self._back_off(max(delivered, self._suspected), now)
            self._suspected = delivered
            return
        self._suspected, self._cuts = 0.0, 0
        if self.per_second <= _RESTING * self._capacity:
            self._resting_rtt = self._least_rtt
        elif self._least_rtt > self._resting_rtt + self._jitter / 2 + _QUEUE_S / 2:
            self._capacity = max(self._capacity, _RESTING * min(delivered, self.per_second))
            self.per_second, self._cut_at = _RESTING * self._capacity, now
            return
        if self.limited and self._loss > _HEAVY_LOSS:
            self._shrink(_FIRST_CUT)
        elif self.limited:
            self._speed_up(now)

    def _back_off(self, delivered: float, now: float) -> None:
        draining = self._cuts > 0 and self._least_rtt < self._rtt_at_cut - _QUEUE_S
        self._rtt_at_cut = self._least_rtt
        if draining:
            return
        if self._cuts == 2:
            self._floor_rtt = self._least_rtt
            self._forget_the_capacity()
            return
        if self._cuts == 0:
            self._rate_before_cuts, self._capacity = self.per_second, max(delivered, _LOWEST_RATE)
        cut = _SECOND_CUT if self._cuts else _FIRST_CUT
        self.per_second = min(self._most, max(_LOWEST_RATE, cut * min(delivered, self.per_second)))
        self.allowance = min(self.allowance, 0.0)
        self._cuts, self._cut_at = self._cuts + 1, now

    def _forget_the_capacity(self) -> None:
        if self._cuts:
            self.per_second = min(self._rate_before_cuts, _OUTGROWN * self._capacity)
        self._capacity, self._growth = _INFINITY, _QUICKENING
        self._suspected, self._cuts = 0.0, 0

    def _shrink(self, share: float) -> None:
        least = min(self.per_second, _SMALL_BYTES / _SAVED_S)
        self.per_second = max(least, share * self.per_second)

    def _speed_up(self, now: float) -> None:
        rate, resting = self.per_second, _RESTING * self._capacity
        if self._capacity == _INFINITY:
            rate *= self._growth
            self._growth = min(_LEAP, self._growth * _QUICKENING)
        elif rate < resting:
            rate = min(resting, rate * _LEAP)
        elif now > self._cut_at + _REST_S:
            rate *= _PROBE
        self.per_second = min(self._most, rate)

    def _begin_period(self, now: float) -> None:
        self._began_at = now
        self._least_rtt = _INFINITY
        self._delivered = 0.0
        self._snapshots = 0
        self.limited = False
