"""Short runs of benchmarks/bench_shots.py, on made-up players."""

import statistics

import pytest

from benchmarks import bench_shots, shooting
from benchmarks.bench_shots import LOSSY, USUAL
from foretick import lab

TARGETS = [shooting.dodging(seed) for seed in range(2)]


@pytest.mark.parametrize("link", [lab.Link(), lab.Link(rtt_ms=250), LOSSY])
def test_a_perfect_aim_hits_and_is_not_denied(link):
    score = shooting.play(TARGETS, link, seconds=2)
    assert (score.hits, score.denied) == (1, 0)


def test_without_compensation_it_mostly_misses():
    game = shooting.Range(compensates=False)
    assert shooting.play(TARGETS, USUAL, seconds=2.5, game=game).hits < 0.6


def test_a_steady_runner_is_judged_much_nearer_than_by_a_classic_rewind():
    targets = [lambda seconds: shooting.plain.Controls(forward=1 if seconds % 4 < 2 else -1)]
    ours, classic = (
        statistics.median(
            verdict.displacement
            for verdict in shooting.play(targets, USUAL, seconds=3, prediction=mode).verdicts
        )
        for mode in ("full", "off")
    )
    assert ours < classic / 2


def test_the_best_claims_gain_little():
    assert all(1.05 < gain < 1.6 for gain in bench_shots.gains([TARGETS], 1.2, withheld=[3]))


def test_many_shooters_take_no_more_steps_than_one_client_in_server_mode():
    firing, serving, _ = bench_shots.steps([shooting.dodging(seed) for seed in range(5)], 2)
    assert 0 < firing <= serving


def test_shots_in_server_mode_take_no_steps_of_their_own():
    score = shooting.play(TARGETS, USUAL, seconds=2, prediction="server", all_fire=True)
    assert (score.hits, score.counts["steps"]) == (1, 0)
