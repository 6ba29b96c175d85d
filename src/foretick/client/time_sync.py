"""The client's clock, steered by the server's reports.

It runs up to 10% fast or slow, jumps only when it is far off, and never goes back: to lose a lot of
lead, it waits. The input for tick N is due when the clock passes N - 1.

Chooses how far into the future the client runs.

The client's clock is its own time plus an offset. For each input, the server's report tells the
least offset at which that input would have been in time: its need. Needs do not depend on the
offset then in use, so corrections still in flight cannot mislead.

The offset to aim for is a high percentile of recent needs, with outages left out. When every need
has moved, the path has changed, and the old ones are dropped.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Mapping

from foretick.client.stats import Timing
from foretick.wire import messages
from foretick.wire.inputs import SERIAL_BITS

MEMORY_S = 25.0
PERCENTILE = 0.993
OUTAGE_S = 0.12  # a need this far over the median is not worth paying for all the time,
OUTAGE_SPREADS = 3  # unless the link is as uneven as that at the best of times
RISEN_FOR_S = 0.5
FALLEN_BY_S = 0.06  # one such need shows a new path
SMALL_FALL_S, FALLEN_FOR_S = 0.02, 3.0
MARGIN_S = 0.003  # the server looks at its socket about this often
CAUTION_S = 0.05  # over the median, while there are few needs to go by
CAUTION_FADES_S = 3.0

MAX_STEER = 0.1
SPEED_UP_S = 0.2  # a small error is steered out over this long
SLOW_DOWN_S = 0.7
JUMP_AHEAD_S = 0.1
JUMP_BACK_S = 0.4
STALL_S = 0.25  # a longer frame is a stall, and its ticks get no inputs
RUN_ON_S = 0.75  # how long the clock goes on without snapshots
FIRST_FRAME_S = 1 / 20
FRAMES_REMEMBERED = 256
LONG_FRAMES_IGNORED = 2  # a hitch or two is not the loop's habit


class LeadEstimator:
    def __init__(self, tick_rate: float) -> None:
        self.offset_s = math.nan  # to aim for, if inputs left the moment that they were due
        self._tick_rate = tick_rate
        self._needs: deque[float] = deque(maxlen=math.ceil(MEMORY_S * tick_rate))
        self._covered = math.inf
        self._lowest = math.inf
        self._spread = 0.0

    def add(self, needs: list[float]) -> None:
        """Takes one report's needs, oldest first."""
        least = min(needs)
        if least < self._lowest - FALLEN_BY_S - self._spread:
            # Inputs that were overtaken came in a rush, and say nothing of the new path.
            self._needs.clear()
            needs = [need for need in needs if need < least + CAUTION_S]
        self._needs.extend(needs)
        self._follow_a_rise()
        self._follow_a_fall()
        ordered = sorted(self._needs)
        low, median, high = (ordered[(len(ordered) - 1) * part // 4] for part in (1, 2, 3))
        self._spread = min(high - low, 2 * (median - low))  # an outage can reach the upper quartile
        outage = median + max(OUTAGE_S, OUTAGE_SPREADS * self._spread)
        usual = sorted(self._without_outages(outage))
        self._lowest = usual[0]
        self._covered = usual[math.floor(PERCENTILE * len(usual))]
        unknown = max(0.0, 1 - len(usual) / (CAUTION_FADES_S * self._tick_rate))
        self.offset_s = max(self._covered, median + CAUTION_S * unknown) + MARGIN_S

    def _without_outages(self, outage: float) -> list[float]:
        """The inputs of an outage arrive together, each needing a tick less than the one before."""
        usual, draining_below = [], -math.inf
        for need in self._needs:
            if need > outage or self._covered < need < draining_below:
                draining_below = need - 0.5 / self._tick_rate
            else:
                usual.append(need)
                draining_below = -math.inf
        return usual

    def _follow_a_fall(self) -> None:
        recent = list(self._needs)[-math.ceil(FALLEN_FOR_S * self._tick_rate) :]
        if max(recent) < statistics.median(self._needs) - SMALL_FALL_S:
            self._needs.clear()
            self._needs.extend(recent)

    def _follow_a_rise(self) -> None:
        count = max(3, math.ceil(RISEN_FOR_S * self._tick_rate))
        recent = list(self._needs)[-count:]
        least = min(recent)
        if len(recent) == count and least > self._covered + CAUTION_S:
            self._needs.clear()
            self._needs.extend(need for need in recent if need < least + CAUTION_S)


class TimeSync:
    def __init__(self, tick_rate: float, snapshot_rate: float) -> None:
        self.tick = 0.0
        self.rtt_s = self.last_rtt_s = 0.0
        self.frame_s = FIRST_FRAME_S  # a longish one: an input may wait that long to be sent
        self.timing = Timing()
        self.serial = 0  # of the last batch
        self._tick_rate = tick_rate
        self._lead = LeadEstimator(tick_rate)
        self._offset_s = self._advanced_at = math.nan
        self._is_drawing = False  # the time from joining to the first update is no frame
        self._is_lost = False  # the server may have stalled, so wait to hear the time again
        self._server_offset_s = math.nan  # the server's time less ours, if the path is even
        self._sent_at: dict[int, float] = {}  # by serial
        self._pings: deque[tuple[float, float]] = deque(maxlen=3)
        self._frames: deque[float] = deque(maxlen=FRAMES_REMEMBERED)
        self.expect(snapshot_rate)

    def expect(self, snapshot_rate: float) -> None:
        self._run_on_s = RUN_ON_S + 1 / min(self._tick_rate, snapshot_rate)

    @property
    def knows_the_time(self) -> bool:
        return bool(self._pings)

    @property
    def lead_s(self) -> float:
        return self._offset_s + 1 / self._tick_rate - self._server_offset_s

    def number_batch(self, now: float) -> int:
        self.serial = (self.serial + 1) % (1 << SERIAL_BITS)
        self._sent_at[self.serial] = now
        return self.serial

    def hear(
        self, report: messages.TimingReport, tick: int, arrival: float, made_at: Mapping[int, float]
    ) -> None:
        """Takes the report that came with the snapshot of this tick."""
        needs = []
        stamp = tick - 1
        for gap, from_mean_ms in zip(report.stamp_gaps, report.from_mean_ms, strict=False):
            stamp += gap + 1
            if stamp in made_at:
                deadline = made_at[stamp] + (report.mean_ms + from_mean_ms) / 1000
                needs.append((stamp - 1) / self._tick_rate - deadline)
        if needs:
            self.timing = Timing(report.mean_ms, report.min_ms, report.max_ms)
        sent_at = self._sent_at.get(report.serial)
        if sent_at is not None:
            heard_at = tick / self._tick_rate + (report.behind_us - report.waited_us) / 1e6
            self.last_rtt_s = max(0.0, arrival - sent_at - max(0, report.waited_us) / 1e6)
            self._pings.append((self.last_rtt_s, heard_at - sent_at - self.last_rtt_s / 2))
            self.rtt_s = statistics.median_low(rtt for rtt, _ in self._pings)
            self._server_offset_s = min(self._pings)[1]
            needs = needs or [heard_at - sent_at - 1 / self._tick_rate]
        if needs:
            self._lead.add(needs)
            self._is_lost = False

    def advance(self, now: float, elapsed_s: float, confirmed_tick: int) -> None:
        if 0 < elapsed_s <= STALL_S and self._is_drawing:
            self._frames.append(elapsed_s)
            if len(self._frames) >= 4:
                self.frame_s = _longish(sorted(self._frames))
        self._is_drawing = elapsed_s > 0
        # The clock also runs while nobody draws, so `elapsed_s` may span time that it has had.
        passed_s, self._advanced_at = now - self._advanced_at, now
        error_s = self._lead.offset_s + self.frame_s - self._offset_s
        if -JUMP_BACK_S < error_s < JUMP_AHEAD_S:
            steer = error_s / max(passed_s, SPEED_UP_S if error_s > 0 else SLOW_DOWN_S)
            self._offset_s += max(-MAX_STEER, min(MAX_STEER, steer)) * passed_s
        else:
            self._offset_s = self._lead.offset_s + self.frame_s
        limit = confirmed_tick + (self.rtt_s + self._run_on_s) * self._tick_rate
        if not self._is_lost:
            tick = (now + self._offset_s) * self._tick_rate
            self.tick, self._is_lost = max(self.tick, min(tick, limit)), tick > limit


def _longish(frames_s: list[float]) -> float:
    """Most of these sorted frames are no longer, nor is any short hitch that keeps coming."""
    hitch_s = min(frames_s[-1 - LONG_FRAMES_IGNORED], FIRST_FRAME_S)
    return max(frames_s[(len(frames_s) - 1) * 9 // 10], hitch_s)
