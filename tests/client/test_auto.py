"""Choosing a mode by its cost, and the fair host."""

import itertools

import pytest

import foretick as ft
from benchmarks.bench_fair import hosts_share
from foretick import lab
from tests.games.field import Controls, Field, Pawn
from tests.games.playing import Table


def history(table, seconds):
    ann = table.clients["Ann"]
    modes = [ann.stats.prediction for _ in table.frames(seconds)]
    return [mode for mode, _ in itertools.groupby(modes)]


@pytest.mark.parametrize(("cost_us", "mode"), [(1, "full"), (7, "coarse"), (20, "nearby")])
def test_auto_takes_the_best_mode_that_fits(cost_us, mode):
    table = Table(Field(drones=100), entity_step_us=cost_us)
    ann = table.join("Ann", 300)
    assert history(table, 6) == list(dict.fromkeys(["full", mode]))
    assert ann.stats.input_delay_ms == 0
    assert ann.stats.prediction_ms < 1000 / 60 / 2


def test_auto_returns_to_full_when_the_lag_goes_and_does_not_flap():
    table = Table(Field(drones=100), entity_step_us=6)
    ann = table.join("Ann", 300)
    assert history(table, 2) == ["full", "coarse"]
    ann.link = lab.Link(rtt_ms=20)
    assert history(table, 12) == ["coarse", "full"]
    ann.link = lab.Link(rtt_ms=170, jitter_ms=20, loss=0.02)  # about where "full" stops fitting
    assert len(history(table, 15)) <= 2


class Pile(ft.Entity):
    count: int = 0


def test_a_costly_step_delays_input_and_the_frame_stays_bounded():
    steps = []

    class Costly(ft.Game[Controls]):
        entities = (Pile,)
        tick_rate = 60

        def join(self, world, player):
            world.spawn(Pile(), owner=player)

        def step(self, world, dt):
            steps.append(world.is_server)
            for pile in world.all(Pile):
                pile.count += world.is_server  # so that every snapshot is a surprise

    step_s = 0.004
    match = lab.Match(Costly(), seed=1, entity_step_us=step_s / 2 * 1e6)
    ann = match.join(link=lab.Link(rtt_ms=300))
    frames_s = []
    while match.time < 8:
        steps.clear()
        view = ann.update(Controls())
        # A slow frame leaves more ticks for the next one to catch up on.
        frames_s.append(max(1 / 60, len(steps) * step_s))
        match.advance(frames_s[-1])
    assert max(frames_s) < 0.15
    assert max(frames_s[-200:]) <= 1.01 / 60
    assert 200 < ann.stats.input_delay_ms < 350
    assert view.tick >= ann.confirmed.tick


def test_a_very_long_rtt_is_predicted_only_a_second_deep():
    table = Table(Field())
    ann = table.join("Ann", 1500)
    table.play(6, Ann=Controls(move=1))
    assert table.view("Ann").tick - ann.confirmed.tick == pytest.approx(60, abs=3)
    assert ann.stats.input_delay_ms == pytest.approx(530, abs=50)
    assert ann.stats.late_inputs == 0


def test_a_fair_host_follows_the_median_rtt_and_still_moves_at_once():
    table = Table(Field())
    host = table.join("Host", fair=True)
    table.play(2)
    assert host.stats.rtt_ms < 1
    for rtt_ms in (40, 150, 400):
        table.join(f"At {rtt_ms}", rtt_ms)
    table.play(5)
    assert host.stats.rtt_ms == pytest.approx(150, abs=3)
    table.play(2 / 60, Host=Controls(move=1))
    assert table.view("Host").mine(Pawn).x > 0
    table.leave("At 400")
    table.play(5)
    assert host.stats.rtt_ms == pytest.approx(95, abs=3)
    assert (host.stats.late_inputs, host.stats.corrections) == (0, 0)


def test_a_fair_host_wins_half_the_races():
    assert 0.4 <= hosts_share(True, pickups=100) <= 0.6
    assert hosts_share(False, pickups=30) > 0.8


def test_a_very_costly_step_is_not_tried_in_full_again_and_again():
    match = lab.Match(Field(drones=30), seed=1, entity_step_us=500)
    ann = match.join(link=lab.Link(rtt_ms=300))
    modes = []
    for _ in range(6):
        ann.update(Controls())
        modes.append(ann.stats.prediction)
        match.advance(1 / 60)
    assert modes == ["full"] + ["nearby"] * 5
