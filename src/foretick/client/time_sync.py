"""Time sync: runs the client's clock just far enough ahead for its inputs to reach the server.

The clock is the client's own time plus an offset. The input for tick N is due when the clock passes
N - 1. The server reports how early each input arrived, which gives that input's required offset:
the least at which it would have been in time. That does not depend on the offset then in use, so
corrections that are still in flight cannot mislead.

At 30 ticks a second, input 301 is due at 10.000 s on the clock. Say that it was made at 4.000 s of
our own time, and arrived 20 ms early. It could have been made at 4.020 s, so it required an offset
of 5.980 s. If nearly all recent inputs required 5.990 s or less, the aim is that, plus a margin of
3 ms, plus a frame of 17 ms in which an input may wait to be sent: 6.010 s. A clock at 6.000 s is
then 10 ms behind, and starts to catch up by running 5% fast.

Outages are left out of the aim. When every required offset has moved, the path has changed, and the
old ones are dropped. The clock runs up to 10% fast or slow, jumps only when it is far off, and
never goes back: to lose a lot of lead, it waits.

All of that is reckoned as if the server kept perfect time, by a clock as fast as ours. pace.py
allows for a clock that is not, and for time that the server loses.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Mapping

from foretick.client.pace import ClockSkew, LostTime
from foretick.client.stats import Timing
from foretick.wire import messages

MEMORY_S = 25.0
PERCENTILE = 0.993
# An input that required this much over the median was caught in an outage, which is not worth
# covering all the time. On a link that is always uneven, the limit is this many spreads instead.
OUTAGE_S, OUTAGE_SPREADS = 0.12, 3
RISEN_FOR_S = 0.5  # Inputs that are far too late for this long show a slower path.
FALLEN_BY_S = 0.06  # A single input that is this much quicker shows a faster path.
SMALL_FALL_S, FALLEN_FOR_S = 0.02, 3.0  # A smaller gain has to last before it is believed.
MARGIN_S = 0.003  # The server looks at its socket about this often.
CAUTION_S = 0.05  # The aim is this far over the median while there are few samples to go by.
CAUTION_FADES_S = 3.0

MAX_STEER = 0.1
SPEED_UP_S = 0.2  # A small error is steered out over about this long.
SLOW_DOWN_S = 0.7
JUMP_AHEAD_S = 0.1
JUMP_BACK_S = 0.4
STALL_S = 0.25  # A longer frame is a stall, and its ticks get no inputs.
RUN_ON_S = 0.75  # The clock goes on for this long without snapshots.
# A slow server's losses are foreseen until an input's tick, but over at most two of its ticks and
# this long. On a longer path the lead so keeps some time in hand, for when the server recovers.
MAX_FORESIGHT_S = 0.15
FIRST_FRAME_S = 1 / 20  # Frames are taken to be this long until some have been timed.
FRAMES_REMEMBERED = 256
LONG_FRAMES_IGNORED = 2  # A hitch or two does not mean that more will come.


class LeadEstimator:
    """Finds the clock offset to aim for, from the offsets that recent inputs required."""

    def __init__(self, tick_rate: float) -> None:
        self.offset_s = math.nan  # The aim, if each input were sent the moment that it was due.
        self._tick_rate = tick_rate
        self._required_offsets_s: deque[float] = deque(maxlen=math.ceil(MEMORY_S * tick_rate))
        self._covered_s = math.inf  # The offset that would have done for `PERCENTILE` of inputs.
        self._lowest_s = math.inf
        self._spread_s = 0.0

    def add(self, required_offsets_s: list[float]) -> None:
        """Takes the offsets that one report's inputs required, oldest first."""
        least = min(required_offsets_s)
        if least < self._lowest_s - FALLEN_BY_S - self._spread_s:
            # Inputs that were overtaken came in a rush, and say nothing of the new path.
            self._required_offsets_s.clear()
            required_offsets_s = [each for each in required_offsets_s if each < least + CAUTION_S]
        self._required_offsets_s.extend(required_offsets_s)
        self._follow_a_rise()
        self._follow_a_fall()
        ordered = sorted(self._required_offsets_s)
        low, median, high = (ordered[(len(ordered) - 1) * part // 4] for part in (1, 2, 3))
        # An outage can reach the upper quartile, so the lower half bounds the spread.
        self._spread_s = min(high - low, 2 * (median - low))
        outage = median + max(OUTAGE_S, OUTAGE_SPREADS * self._spread_s)
        usual = sorted(self._without_outages(outage))
        self._lowest_s = usual[0]
        self._covered_s = usual[math.floor(PERCENTILE * len(usual))]
        unknown = max(0.0, 1 - len(usual) / (CAUTION_FADES_S * self._tick_rate))
        self.offset_s = max(self._covered_s, median + CAUTION_S * unknown) + MARGIN_S

    def tilt(self, skew: float) -> None:
        """Our clock turns out to have been losing this much more a second, all along."""
        newest = len(self._required_offsets_s) - 1
        for place in range(newest):
            self._required_offsets_s[place] += skew * (newest - place) / self._tick_rate

    def _without_outages(self, outage: float) -> list[float]:
        """Leaves out the inputs of an outage: they arrive together, each a tick less late."""
        usual, draining_below = [], -math.inf
        for required_offset_s in self._required_offsets_s:
            if required_offset_s > outage or self._covered_s < required_offset_s < draining_below:
                draining_below = required_offset_s - 0.5 / self._tick_rate
            else:
                usual.append(required_offset_s)
                draining_below = -math.inf
        return usual

    def _follow_a_fall(self) -> None:
        recent = list(self._required_offsets_s)[-math.ceil(FALLEN_FOR_S * self._tick_rate) :]
        if max(recent) < statistics.median(self._required_offsets_s) - SMALL_FALL_S:
            self._required_offsets_s.clear()
            self._required_offsets_s.extend(recent)

    def _follow_a_rise(self) -> None:
        count = max(3, math.ceil(RISEN_FOR_S * self._tick_rate))
        recent = list(self._required_offsets_s)[-count:]
        least = min(recent)
        if len(recent) == count and least > self._covered_s + CAUTION_S:
            self._required_offsets_s.clear()
            self._required_offsets_s.extend(each for each in recent if each < least + CAUTION_S)


class TimeSync:
    """The client's clock, in ticks. The server's timing reports steer it, and give the RTT."""

    def __init__(self, tick_rate: float, snapshot_rate: float) -> None:
        self.tick = 0.0
        self.rtt_s = self.last_rtt_s = 0.0
        self.frame_s = FIRST_FRAME_S  # A longish frame: an input may wait that long to be sent.
        self.timing = Timing()
        self._tick_rate = tick_rate
        self._lead = LeadEstimator(tick_rate)
        self._skew, self._lost = ClockSkew(), LostTime()
        self._offset_s = self._advanced_at = math.nan
        self._is_drawing = False  # The time from joining to the first update is not a frame.
        self._is_waiting = False  # The server may have stalled, so the clock waits for a report.
        self._server_offset_s = math.nan  # Its time less ours, if both ways take equally long.
        self._sent_at: dict[int, float] = {}  # When each input packet left, by serial.
        self._pings: deque[tuple[float, float]] = deque(maxlen=3)  # RTTs, with server offsets.
        self._frames_s: deque[float] = deque(maxlen=FRAMES_REMEMBERED)
        self.set_snapshot_rate(snapshot_rate)

    def set_snapshot_rate(self, snapshot_rate: float) -> None:
        self._run_on_s = RUN_ON_S + 1 / min(self._tick_rate, snapshot_rate)

    @property
    def knows_the_time(self) -> bool:
        return bool(self._pings)

    @property
    def lead_s(self) -> float:
        return self._offset_s + 1 / self._tick_rate - self._server_offset_s

    def server_time(self, time: float) -> float:
        """Our time, made to pass as fast as the server's ticks do. It is out by a constant."""
        return self._skew.corrected(time) - self._lost.taken_s

    def on_sent(self, serial: int, now: float) -> None:
        """Notes when an input packet left, since a report may name it."""
        self._sent_at[serial] = now

    def on_report(
        self, report: messages.TimingReport, tick: int, arrival: float, made_at: Mapping[int, float]
    ) -> None:
        """Takes the report in this tick's snapshot. `made_at` has each input's time, by stamp."""
        required_offsets_s = []
        stamp, lost_s = tick - 1, report.lost_ms / 1000
        self._lost.on_report(lost_s, report.slow_permille / 1000, arrival)
        for gap, from_mean_ms in zip(report.stamp_gaps, report.from_mean_ms, strict=False):
            stamp += gap + 1
            if stamp in made_at:
                early_s = (report.mean_ms + from_mean_ms) / 1000
                deadline = self._skew.corrected(made_at[stamp]) + early_s
                required_offsets_s.append((stamp - 1) / self._tick_rate + lost_s - deadline)
        if required_offsets_s:
            self.timing = Timing(report.mean_ms, report.min_ms, report.max_ms)
        sent_at = self._sent_at.get(report.serial)
        if sent_at is not None:
            received_at = tick / self._tick_rate + (report.behind_us - report.waited_us) / 1e6
            received_at += lost_s
            self.last_rtt_s = max(0.0, arrival - sent_at - max(0, report.waited_us) / 1e6)
            self._follow_skew(arrival, received_at - sent_at, required_offsets_s)
            sent_at = self._skew.corrected(sent_at)
            self._pings.append((self.last_rtt_s, received_at - sent_at - self.last_rtt_s / 2))
            self.rtt_s = statistics.median_low(rtt for rtt, _ in self._pings)
            self._server_offset_s = min(self._pings)[1]
            # Before any input has been timed, the packet itself shows what one would require.
            required_offsets_s = required_offsets_s or [received_at - sent_at - 1 / self._tick_rate]
        if required_offsets_s:
            self._lead.add(required_offsets_s)
            self._is_waiting = False

    def _follow_skew(self, arrival: float, up_s: float, required_offsets_s: list[float]) -> None:
        """`up_s` is when a packet was received, by the server's clock, less when it was sent."""
        gained_s = self._skew.corrected(arrival) - arrival
        quickest_s = min(required_offsets_s, default=math.inf) + gained_s + 1 / self._tick_rate
        if change := self._skew.on_ping(arrival, min(up_s, quickest_s), up_s - self.last_rtt_s):
            self._lead.tilt(change)

    def advance(self, now: float, elapsed_s: float, confirmed_tick: int) -> None:
        """Moves `tick` on to now. `elapsed_s` is the frame's length, or 0 if nobody is drawing."""
        if 0 < elapsed_s <= STALL_S and self._is_drawing:
            self._frames_s.append(elapsed_s)
            if len(self._frames_s) >= 4:
                self.frame_s = _longish(sorted(self._frames_s))
        self._is_drawing = elapsed_s > 0
        # The clock also advances between frames that are far apart, so this is not `elapsed_s`.
        passed_s, self._advanced_at = now - self._advanced_at, now
        if passed_s > 0:
            slow_tick_s = 1 / (self._tick_rate * (1 - self._lost.slowness))
            ahead_s = min(self.rtt_s + slow_tick_s, MAX_FORESIGHT_S + 2 * slow_tick_s)
            self._lost.advance(now, passed_s, ahead_s)
        error_s = self._lead.offset_s + self.frame_s - self._offset_s
        if -JUMP_BACK_S < error_s < JUMP_AHEAD_S:
            paced_s = passed_s * (1 - self._lost.slowness)
            steer = error_s / max(passed_s, SPEED_UP_S if error_s > 0 else SLOW_DOWN_S)
            self._offset_s += max(-MAX_STEER, min(MAX_STEER, steer)) * paced_s
        else:
            self._offset_s = self._lead.offset_s + self.frame_s
        limit = confirmed_tick + (self.rtt_s + self._run_on_s) * self._tick_rate
        if not self._is_waiting:
            tick = (self.server_time(now) + self._offset_s) * self._tick_rate
            self.tick, self._is_waiting = max(self.tick, min(tick, limit)), tick > limit


def _longish(frames_s: list[float]) -> float:
    """A length that covers nine in ten of these sorted frames, and short hitches that recur."""
    hitch_s = min(frames_s[-1 - LONG_FRAMES_IGNORED], FIRST_FRAME_S)
    return max(frames_s[(len(frames_s) - 1) * 9 // 10], hitch_s)
