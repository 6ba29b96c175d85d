"""The rules of the client's clock, given timing reports with no match behind them."""

import itertools

import pytest

from foretick.client.time_sync import MARGIN_S, LeadEstimator, TimeSync
from foretick.wire.messages import TimingReport

RATE = 30
FRAME_S = 1 / 60


def feed(estimator, required_offsets_s):
    for required_offset_s in required_offsets_s:
        estimator.add([required_offset_s])
    return estimator


def aim_s(estimator):
    return estimator.offset_s - MARGIN_S


def settled():
    return feed(LeadEstimator(RATE), [1.0] * 10 * RATE)


def report(early_ms=0, *, inputs=1, serial=-1, waited_us=0):
    """It times the input of its own snapshot's tick, unless `inputs` is 0."""
    ms = (early_ms,) * 3
    return TimingReport(serial, waited_us, 0, 0, 0, *ms, [0] * inputs, [0] * inputs)


class Loop:
    """A game's loop at 60 frames a second, whose inputs each require a given offset."""

    def __init__(self, required_offset_s):
        self.sync, self.now = TimeSync(RATE, RATE), 0.0
        self.require(required_offset_s, 10 * RATE)
        self.run(10)

    @property
    def offset_s(self):
        return self.sync.tick / RATE - self.now

    def require(self, offset_s, times=1):
        for _ in range(times):
            self.sync.on_report(report(), 1, self.now, {1: -offset_s})

    def run(self, seconds, confirmed_tick=10**6, frame_s=FRAME_S):
        """The clock's speed in each frame."""
        ticks = [self.sync.tick]
        for _ in range(round(seconds / frame_s)):
            self.now += frame_s
            self.sync.advance(self.now, frame_s, confirmed_tick)
            ticks.append(self.sync.tick)
        return [(b - a) / RATE / frame_s for a, b in itertools.pairwise(ticks)]


def test_the_aim_is_cautious_until_there_are_samples_to_go_by():
    assert aim_s(feed(LeadEstimator(RATE), [1.0])) == pytest.approx(1.05, abs=0.001)
    assert aim_s(settled()) == pytest.approx(1.0)


@pytest.mark.parametrize(("one_in", "expected_s"), [(20, 1.04), (300, 1.0)])
def test_the_aim_covers_jitter_unless_it_is_very_rare(one_in, expected_s):
    offsets_s = [1.04 if n % one_in == 10 else 1.0 for n in range(600)]
    assert aim_s(feed(LeadEstimator(RATE), offsets_s)) == pytest.approx(expected_s)


def test_the_inputs_of_an_outage_do_not_move_the_aim():
    estimator = settled()
    estimator.add([1.0 + late_ticks / RATE for late_ticks in range(12, 0, -1)])
    assert aim_s(estimator) == pytest.approx(1.0)


def test_a_slower_path_is_believed_after_half_a_second():
    estimator = feed(settled(), [1.3] * 14)
    assert aim_s(estimator) == pytest.approx(1.0)
    assert aim_s(feed(estimator, [1.3])) >= 1.3


def test_a_much_faster_path_is_believed_at_once():
    assert aim_s(feed(settled(), [0.8])) < 0.86


def test_a_slightly_faster_path_is_believed_after_three_seconds():
    estimator = feed(settled(), [0.96] * 89)
    assert aim_s(estimator) == pytest.approx(1.0)
    assert aim_s(feed(estimator, [0.96])) == pytest.approx(0.96)


def test_the_clock_settles_a_margin_and_a_frame_beyond_what_inputs_required():
    loop = Loop(5.98)
    for _ in range(25 * RATE):
        loop.sync.on_report(report(early_ms=20), 301, loop.now, {301: 4.0})
    loop.run(5)
    assert loop.offset_s == pytest.approx(5.980 + 0.003 + FRAME_S, abs=1e-4)


def test_a_clock_10_ms_behind_starts_by_running_5_percent_fast():
    loop = Loop(5.98)
    loop.require(5.99, 10)
    assert loop.run(1)[0] == pytest.approx(1.05, abs=0.001)


@pytest.mark.parametrize(("change_s", "speed"), [(0.04, 1.1), (-0.3, 0.9)])
def test_the_clock_is_steered_by_at_most_a_tenth(change_s, speed):
    loop = Loop(5.0)
    loop.require(5.0 + change_s, 4 * RATE)
    assert max(loop.run(8), key=lambda each: abs(each - 1)) == pytest.approx(speed)
    assert loop.offset_s == pytest.approx(5.0 + change_s + 0.003 + FRAME_S, abs=0.001)


def test_a_clock_far_behind_jumps():
    loop = Loop(5.0)
    loop.require(5.5, 4 * RATE)
    loop.run(FRAME_S)
    assert loop.offset_s == pytest.approx(5.5 + 0.003 + FRAME_S)


def test_a_clock_far_ahead_waits_and_never_goes_back():
    loop = Loop(5.0)
    loop.require(4.0, 4 * RATE)
    speeds = loop.run(2)
    assert speeds[:59] == [0] * 59
    assert speeds[61:] == pytest.approx([1] * 59)


def test_without_snapshots_the_clock_stops_until_the_next_report():
    loop = Loop(5.0)
    last = round(loop.sync.tick)
    loop.run(2, confirmed_tick=last)
    assert loop.sync.tick == pytest.approx(last + 0.75 * RATE + 1)
    assert loop.run(FRAME_S) == [0]
    loop.require(5.0)
    assert loop.run(FRAME_S) > [1]


def test_longer_frames_add_to_the_lead_but_stalls_do_not():
    loop = Loop(5.0)
    loop.run(100, frame_s=1.0)
    assert loop.sync.frame_s == FRAME_S
    loop.run(10, frame_s=0.05)
    assert loop.offset_s == pytest.approx(5.0 + 0.003 + 0.05, abs=1e-4)


def test_the_rtt_leaves_out_the_servers_wait_and_one_slow_packet():
    sync = TimeSync(RATE, RATE)
    assert not sync.knows_the_time
    for now, rtt_s in enumerate([0.1, 0.1, 0.5]):
        sync.on_sent(7, now)
        echo = report(inputs=0, serial=7, waited_us=20_000)
        sync.on_report(echo, 1, now + rtt_s + 0.02, {})
    assert sync.knows_the_time
    assert (sync.rtt_s, sync.last_rtt_s) == pytest.approx((0.1, 0.5))
