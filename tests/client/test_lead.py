"""The client's clock."""

import itertools

import pytest

from benchmarks.bench_lead import SIMULATED, TICK_S, best_fixed_lead_ms, play
from foretick import lab
from tests.games.buttons import Buttons, Controls, Counter
from tests.games.playing import Table


@pytest.mark.parametrize("tick_rate", [10, 20, 30, 60, 128])
@pytest.mark.parametrize("fps", [20, 60, 144])
def test_no_input_is_late_at_zero_rtt(tick_rate, fps):
    table = Table(Buttons(tick_rate=tick_rate), fps=fps)
    ann = table.join("Ann")
    table.play(10, Ann=lambda frame: Controls(move=frame // 7 % 3 - 1))
    assert (ann.stats.late_inputs, ann.stats.corrections) == (0, 0)
    assert 0 <= ann.stats.timing.min_ms < 1000 / fps + 15


@pytest.mark.parametrize("link", SIMULATED.values(), ids=SIMULATED)
def test_few_inputs_are_late_and_the_lead_is_near_the_best(link):
    late_share, lead_ms = play(link, 60)
    assert late_share <= 0.01
    assert lead_ms <= best_fixed_lead_ms(link, 60, late_share) + 1000 * TICK_S


@pytest.mark.parametrize("spike_ms", [500, 1000])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_lead_comes_back_after_a_spike(spike_ms, seed):
    usual = lab.Link(rtt_ms=100, jitter_ms=5)
    table = Table(Buttons(), seed=seed)
    ann = table.join("Ann", link=usual)
    table.play(10 + seed / 3)
    before_ms = ann.stats.lead_ms
    ann.link = lab.Link(rtt_ms=100 + spike_ms, jitter_ms=5)
    table.play(2)
    assert ann.stats.lead_ms > before_ms + spike_ms / 4
    ann.link = usual
    table.play(10)
    assert ann.stats.lead_ms == pytest.approx(before_ms, abs=10)


def test_an_outage_is_not_chased():
    table = Table(Buttons())
    ann = table.join("Ann", 100)
    table.play(10)
    before_ms = ann.stats.lead_ms
    ann.link = lab.Link(loss=1)
    table.play(0.8)
    ann.link = lab.Link(rtt_ms=100)
    for _ in table.frames(5):
        assert ann.stats.lead_ms < before_ms + 5


def test_a_small_change_is_steered_at_up_to_a_tenth():
    table = Table(Buttons())
    ann = table.join("Ann", 100)
    for rtt_ms in (100, 160, 40):
        ann.link = lab.Link(rtt_ms=rtt_ms)
        table.play(8)
    ticks = [view.tick for view in table.views["Ann"]]
    speeds = [(later - earlier) * 2 for earlier, later in itertools.pairwise(ticks)]
    assert 0.9 - 1e-6 <= min(speeds) < 0.99
    assert 1.01 < max(speeds) <= 1.1 + 1e-6


def test_stats_describe_the_link():
    table = Table(Buttons())
    ann = table.join("Ann", 200)
    table.play(10)
    stats = ann.stats
    assert stats.rtt_ms == pytest.approx(200, abs=1)
    assert stats.lead_ms == pytest.approx(100 + stats.timing.mean_ms, abs=1000 / 60)
    assert 0 < stats.timing.min_ms <= stats.timing.mean_ms <= stats.timing.max_ms
    assert stats.bad_packets == 0


@pytest.mark.parametrize("seconds", [0.5, 5, 30])
@pytest.mark.parametrize("frozen", ["client", "server"])
def test_control_returns_after_a_stall_with_no_stale_actions(frozen, seconds):
    table = Table(Buttons())
    ann = table.join("Ann", 150)
    table.play(3, Ann=Controls(move=-1))
    if frozen == "client":
        table.match.advance(seconds)
    else:
        table.match.freeze(seconds)
        table.play(seconds, Ann=lambda frame: Controls(tap=frame % 12 == 0))
    counter = table.owned("Ann", Counter)
    taps_before = counter.taps
    table.play(1.8, Ann=Controls(move=1))
    true_x, drawn_x = counter.x, table.view("Ann").mine(Counter).x
    table.play(0.2, Ann=Controls(move=1))
    assert counter.x - true_x == pytest.approx(12, abs=2)
    assert table.view("Ann").mine(Counter).x - drawn_x == pytest.approx(12, abs=2)
    table.play(2)
    assert counter.taps - taps_before <= 5  # those of the last second
    assert ann.status == "playing"
    assert table.view("Ann").mine(Counter).x == counter.x


def test_a_long_first_frame_does_not_raise_the_lead():
    table = Table(Buttons())
    ann = table.join("Ann", 150)
    first_ms = ann.stats.lead_ms
    table.tap()
    table.match.advance(0.2)
    assert max(ann.stats.lead_ms for _ in table.frames(1)) <= first_ms + 2


@pytest.mark.parametrize("tick_rate", [30, 128])
def test_the_lead_allows_for_a_hitch_that_keeps_coming(tick_rate):
    match = lab.Match(Buttons(tick_rate=tick_rate), seed=1)
    ann = match.join(link=lab.Link(rtt_ms=150))
    for frame in range(600):
        ann.update(Controls(move=frame // 7 % 3 - 1))
        match.advance(0.045 if frame % 15 == 3 else 1 / 60)
    assert (ann.stats.late_inputs, ann.stats.corrections) == (0, 0)


def test_the_clock_does_not_pause_after_waiting_for_others_to_join():
    table = Table(Buttons(tick_rate=30))
    for number in range(4):
        table.join(f"Player {number}", 50 + 100 * number)
    table.play(0.2)
    ticks = [view.tick for view in table.views["Player 0"]]
    steps = [later - earlier for earlier, later in itertools.pairwise(ticks)]
    assert steps == pytest.approx([0.5] * len(steps), rel=0.11)


def test_a_small_fall_of_the_rtt_is_followed_within_seconds():
    table = Table(Buttons())
    ann = table.join("Ann", 150)
    table.play(15)
    before_ms = ann.stats.lead_ms
    ann.link = lab.Link(rtt_ms=70)
    table.play(7)
    assert ann.stats.lead_ms == pytest.approx(before_ms - 40, abs=5)
