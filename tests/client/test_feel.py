"""The figures of the benchmarks, on generated players."""

import random

import pytest

from benchmarks import bench_easing, bench_feel, bench_lift
from benchmarks.data import InputRow
from benchmarks.plain import Script


def restless_player(seed):
    chance = random.Random(seed)
    rows, row = [], InputRow(*[0] * len(InputRow._fields))
    for _ in range(600):
        if chance.random() < 0.05:
            row = row._replace(forward=chance.choice([-1, 1, 1]), strafe=chance.randint(-1, 1))
        rows.append(row._replace(yaw=chance.randint(-4, 4)))
    return Script(rows)


def test_others_are_drawn_nearer_the_truth_than_the_last_snapshot_has_them():
    drawn, last = bench_feel.drawing_errors([restless_player(seed) for seed in range(3)], 12)
    assert drawn < 0.35 * last


def test_the_spring_is_smoother_than_a_linear_fade_and_as_true():
    error, jerk = bench_easing.ratios([[restless_player(seed) for seed in range(3)]], 150, 8)
    assert error < 1.03 and jerk < 0.75


def test_leading_what_is_on_screen_hits_more_with_prediction():
    targets = [restless_player(seed) for seed in range(2)]
    predicted, off = (bench_feel.hit_share(targets, 250, mode, 12) for mode in ("full", "off"))
    assert predicted > 1.3 * off > 0


@pytest.mark.parametrize("seed", range(8))
def test_the_lift_race_has_one_winner_and_both_screens_agree(seed):
    outcome = bench_lift.race(seed)
    assert (outcome.winners, outcome.items_taken) == (1, bench_lift.ITEMS)
    assert outcome.spare_s >= 0
