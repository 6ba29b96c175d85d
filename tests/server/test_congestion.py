"""Congestion control by itself, told made-up round trips. test_narrow_links.py has real links."""

import pytest

from foretick.server.replication.congestion import SMALL_BYTES, CongestionControl

FIRST_RATE = 32_000
RTT_S, QUEUED_RTT_S = 0.05, 0.25
STEP_S = 1 / 32
PERIOD_STEPS = 7  # the fewest that make a period of 0.2 s


class Stream:
    """Acknowledges a snapshot every `STEP_S`."""

    def __init__(self, max_rate=1_000_000):
        self.control, self.now = CongestionControl(max_rate, 0), 0
        self.control.begin(RTT_S, 0)
        self.periods(10, limited=False)

    def periods(self, count, rtt_s=RTT_S, delivers=10_000, limited=True, lost_per_delivered=0):
        """Returns the rate after each period."""
        rates = []
        for _ in range(count):
            for _ in range(PERIOD_STEPS):
                self.now += STEP_S
                if limited:
                    self.control.mark_limited()
                for _ in range(lost_per_delivered):
                    self.control.on_lost()
                self.control.on_delivered(delivers * STEP_S)
                self.control.on_rtt(rtt_s, self.now)
            rates.append(self.control.per_second)
        return rates

    def queue_until_cut(self):
        assert self.periods(2, QUEUED_RTT_S, limited=False)[-1] < FIRST_RATE


def test_rate_grows_only_while_it_holds_something_back():
    stream = Stream()
    assert stream.periods(2, limited=False) == [FIRST_RATE] * 2
    assert stream.periods(2) == pytest.approx([1.4 * FIRST_RATE, 1.4**2 * FIRST_RATE])


@pytest.mark.parametrize("max_rate", [5000, 50_000])
def test_rate_never_passes_the_operators_cap(max_rate):
    stream = Stream(max_rate)
    assert stream.control.per_second <= max_rate
    assert max(stream.periods(10)) == max_rate


def test_one_slow_period_is_taken_for_a_spike():
    stream = Stream()
    rates = [*stream.periods(1, QUEUED_RTT_S), *stream.periods(1, limited=False)]
    assert [*rates, *stream.periods(1, QUEUED_RTT_S)] == [FIRST_RATE] * 3


def test_rise_in_the_rtt_that_is_within_its_jitter_is_no_queue():
    stream = Stream()
    for _ in range(16):
        stream.control.on_rtt(RTT_S + 0.08, stream.now)
        stream.control.on_rtt(RTT_S, stream.now)
    assert stream.periods(3, RTT_S + 0.05, limited=False) == [FIRST_RATE] * 3


def test_lasting_queue_cuts_the_rate_below_what_was_delivered_and_empties_the_bucket():
    stream = Stream()
    assert stream.control.allowance() > 0
    assert stream.periods(2, QUEUED_RTT_S) == pytest.approx([FIRST_RATE, 8000])
    assert stream.control.allowance() == 0


def test_rate_rests_under_the_capacity_and_probes_only_later():
    stream = Stream()
    stream.queue_until_cut()
    assert stream.periods(9, delivers=9000) == pytest.approx([9000] * 9)
    assert stream.periods(2, delivers=9000) == pytest.approx([9000 * 1.025, 9000 * 1.025**2])


def test_probe_goes_back_to_rest_at_a_small_rise_in_the_rtt():
    stream = Stream()
    stream.queue_until_cut()
    assert stream.periods(12, delivers=9000)[-1] > 9000
    assert stream.periods(1, RTT_S + 0.02, delivers=9000) == pytest.approx([9000])


def test_queue_that_is_draining_is_not_cut_for_again():
    stream = Stream()
    stream.queue_until_cut()
    rates = [stream.periods(1, rtt_s, delivers=8000)[0] for rtt_s in (0.25, 0.22, 0.19, 0.16)]
    assert rates == pytest.approx([8000] * 4)


def test_cuts_that_do_not_shorten_the_rtt_are_undone():
    stream = Stream()
    rates = stream.periods(12, QUEUED_RTT_S)
    assert min(rates) == pytest.approx(0.8 * 0.6 * 10_000)
    assert rates[-1] > 12_000


def test_cut_is_undone_when_the_link_delivers_more_than_it_seemed_able_to():
    stream = Stream()
    stream.queue_until_cut()
    assert stream.periods(1, delivers=40_000, limited=False) == [FIRST_RATE]


def test_heavy_loss_lowers_the_rate():
    assert Stream().periods(1, lost_per_delivered=3) == pytest.approx([0.8 * FIRST_RATE])


@pytest.mark.parametrize(("size", "silent"), [(SMALL_BYTES, False), (SMALL_BYTES + 1, True)])
def test_only_large_snapshots_that_go_unanswered_halve_the_rate(size, silent):
    control = CongestionControl(FIRST_RATE, 0)
    for now in (0, 0.35):
        control.on_sent(size, RTT_S, now)
    assert not control.silent
    control.on_sent(size, RTT_S, 0.45)
    assert (control.silent, control.per_second) == (silent, FIRST_RATE / (1 + silent))
    control.on_rtt(RTT_S, 0.5)
    assert not control.silent


def test_bytes_are_earned_at_the_rate_and_only_a_short_supply_is_saved():
    control = CongestionControl(10_000, 0)
    control.on_sent(600, RTT_S, 0)
    control.charge(1400)
    allowances = []
    for now in (0.1, 0.2, 0.3):
        control.refill(now)
        allowances.append(control.allowance())
    assert allowances == pytest.approx([500, 1500, 1500])


def test_game_that_ticks_slowly_still_gets_its_whole_rate():
    control = CongestionControl(10_000, 0)
    control.charge(control.allowance())
    control.refill(0.5)
    assert control.allowance() == 5000
