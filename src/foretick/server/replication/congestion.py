"""Congestion control: how many bytes a second one client is sent. They include IP and UDP headers.

The rate is judged once a *period*, of about 0.2 s. It grows only while it holds something back.

- A queue on the link shows as an RTT that stays above its floor. The rate is then cut to below
  what the link was seen to deliver, its *capacity*, and comes to rest just under that. Later it
  probes for more, and goes back to rest at the first rise in the RTT.
- If sending less does not shorten the RTT, the path has changed, and the cut is undone. So is a cut
  after which the link delivers more than it seemed able to: that was a stall.
- Silence and heavy loss make snapshots smaller, since a narrow link drops the tail of a burst.
"""

from __future__ import annotations

import math

from foretick.transport.rate_limit import TokenBucket

SMALL_BYTES = 700  # a snapshot that any link can take at once

_SMALL_BYTES = SMALL_BYTES  # these are C variables once compiled
_INFINITY = math.inf
_FIRST_RATE = 32_000.0
_LOWEST_RATE = 1_000.0
_SAVED_S = 0.15  # the bucket holds enough bytes for this long
_PERIOD_S = 0.2
_PERIOD_SNAPSHOTS = 3
_QUEUE_S = 0.02
_JITTERS = 2.5  # allowed above the floor, which is the least of far more RTTs than a period has
_JITTER_SAMPLES = 32
_SILENCE_S = 0.3  # a large snapshot is unanswered after this and two round trips
_HEAVY_LOSS = 0.4
_FIRST_CUT, _SECOND_CUT = 0.8, 0.6  # the share of the delivered rate that is kept
_RESTING = 0.9  # the share of the capacity at which the rate rests
_REST_S = 2.0
_PROBE, _LEAP = 1.025, 1.4  # a period's growth when near the capacity, and when far from it
_QUICKENING = 1.08  # once a capacity is forgotten, growth starts at this and speeds up by it
_OUTGROWN = 1.2  # a link that delivers this many times its capacity was misjudged


class CongestionControl:
    """A token bucket of bytes, whose rate follows one client's acknowledgements."""

    def __init__(self, max_rate: float, now: float) -> None:
        self.per_second = min(max_rate, _FIRST_RATE)
        self._bucket = TokenBucket(self.per_second * _SAVED_S, self.per_second, now)
        self.silent = False  # large snapshots are going unanswered
        self.rtt = 0.0
        self._max_rate = max_rate
        self._answer_by = _INFINITY
        self._floor_rtt = _INFINITY
        self._last_rtt = self._jitter = self._loss = 0.0
        self._capacity = _INFINITY  # what the link delivered when it last queued
        self._suspected = 0.0  # the last period's delivered rate if it seemed queued, else 0
        self._growth = _LEAP
        self._cuts = self._samples = 0
        self._cut_at = -_INFINITY
        self._rate_before_cuts = self._rtt_at_cut = self._resting_rtt = 0.0
        self._least_rtt, self._snapshots = _INFINITY, 0
        self._begin_period(now)

    def parts(self) -> list[object]:
        return [self, self._bucket]

    def begin(self, rtt: float, now: float) -> None:
        """Takes the round trip of the welcome, which no snapshot of ours can have held up."""
        self._floor_rtt = rtt
        self._begin_period(now)

    def refill(self, now: float) -> None:
        # However seldom it is refilled, nothing that was earned is lost. Nor does a cut spill any.
        supply = self.per_second * max(_SAVED_S, now - self._bucket.filled_at)
        self._bucket.resize(max(self._bucket.tokens, supply), self.per_second)
        self._bucket.refill(now)

    def allowance(self) -> float:
        """The bytes that may be sent now. It is negative while there is a debt."""
        return self._bucket.tokens

    def charge(self, size: float) -> None:
        """Counts bytes that are no snapshot's."""
        self._bucket.take(size)

    def mark_limited(self) -> None:
        """The sender held something back for want of bytes, so a higher rate would be of use."""
        self._limited = True

    def on_sent(self, size: float, rtt: float, now: float) -> None:
        """Counts a snapshot. `rtt` is the transport's, as ours is 0 until one is answered."""
        self._bucket.take(size)
        if size > _SMALL_BYTES:
            if now > self._answer_by:
                self.silent, self._answer_by = True, _INFINITY
                self._shrink(0.5)
            self._answer_by = min(self._answer_by, now + 2 * rtt + _SILENCE_S)

    def on_delivered(self, size: float) -> None:
        self._delivered += size
        self._snapshots += 1
        self._loss -= self._loss / 16

    def on_lost(self) -> None:
        self._loss += (1 - self._loss) / 16

    def on_rtt(self, rtt: float, now: float) -> None:
        self.silent, self._answer_by = False, _INFINITY
        if self.rtt:
            self._samples = min(self._samples + 1, _JITTER_SAMPLES)
            self._jitter += (min(abs(rtt - self._last_rtt), 0.1) - self._jitter) / self._samples
        self.rtt += (rtt - self.rtt) / 8 if self.rtt else rtt
        self._last_rtt = rtt
        self._floor_rtt = min(self._floor_rtt, rtt)
        self._least_rtt = min(self._least_rtt, rtt)
        if now >= self._began_at + _PERIOD_S and self._snapshots >= _PERIOD_SNAPSHOTS:
            self._adjust_rate(now - self._began_at, now)
            self._begin_period(now)

    def _adjust_rate(self, elapsed: float, now: float) -> None:
        delivered = self._delivered / elapsed
        if delivered > _OUTGROWN * self._capacity:
            self._capacity = delivered
            self._forget_capacity()
        if now - self._last_rtt < self._cut_at + _PERIOD_S / 2:
            return  # These snapshots left too early to show what the last cut did.
        # Sending a snapshot's own bytes takes time too: on a full link, all the time to the next.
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
        if self._limited and self._loss > _HEAVY_LOSS:
            self._shrink(_FIRST_CUT)
        elif self._limited:
            self._speed_up(now)

    def _back_off(self, delivered: float, now: float) -> None:
        draining = self._cuts > 0 and self._least_rtt < self._rtt_at_cut - _QUEUE_S
        self._rtt_at_cut = self._least_rtt
        if draining:
            return
        if self._cuts == 2:  # Two cuts did not help, so it is a longer path and no queue.
            self._floor_rtt = self._least_rtt
            self._forget_capacity()
            return
        if self._cuts == 0:
            self._rate_before_cuts, self._capacity = self.per_second, max(delivered, _LOWEST_RATE)
        cut = _SECOND_CUT if self._cuts else _FIRST_CUT
        rate = cut * min(delivered, self.per_second)
        self.per_second = min(self._max_rate, max(_LOWEST_RATE, rate))
        self._bucket.take(max(0.0, self._bucket.tokens))
        self._cuts, self._cut_at = self._cuts + 1, now

    def _forget_capacity(self) -> None:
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
        self.per_second = min(self._max_rate, rate)

    def _begin_period(self, now: float) -> None:
        self._began_at = now
        self._least_rtt = _INFINITY
        self._delivered = 0.0
        self._snapshots = 0
        self._limited = False
