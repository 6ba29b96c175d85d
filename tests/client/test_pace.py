"""A client keeps the pace that its server really keeps."""

import random
import statistics
from itertools import pairwise

import pytest

from benchmarks.bench_pace import Keys, Runner, Track, play
from foretick import lab
from foretick.client.pace import ClockSkew

LINK = lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02)


@pytest.fixture(scope="module")
def normal_depth():
    return statistics.mean(play(LINK, 1, 1, 10).depths)


@pytest.mark.parametrize(
    ("server_speed", "clock_speed"), [(0.7, 1), (0.92, 1), (1, 1.01), (1, 0.99), (0.7, 0.99)]
)
def test_the_pawn_never_stands_still_and_the_depth_stays(server_speed, clock_speed, normal_depth):
    played = play(LINK, server_speed, clock_speed, 15)
    assert played.least_speed > 0.3
    assert played.depths == pytest.approx([normal_depth] * 15, abs=2)
    assert played.late_share < 0.02


def test_what_is_interpolated_keeps_a_slow_servers_pace_too():
    match = lab.Match(Track())
    match.slow(0.7)
    client, places = match.join(link=lab.Link(rtt_ms=100), prediction="off"), []
    for _ in range(420):
        places.append(client.update(Keys()).all(Runner)[0].ticks_run)
        match.advance(1 / 60)
    speeds = [2 * (later - earlier) for earlier, later in pairwise(places[240:])]
    assert speeds == pytest.approx([0.7] * len(speeds), abs=0.15)


def test_a_server_at_a_tenth_of_its_rate_is_followed_too():
    assert play(LINK, 0.1, 1, 10).depths[-1] < 10


def test_a_slowed_server_keeps_that_share_of_its_rate_and_owes_nothing_after():
    match, ticks = lab.Match(Track()), []
    for speed in (0.7, 1):
        match.slow(speed)
        before = match.world.tick
        match.advance(10)
        ticks.append(match.world.tick - before)
    assert ticks == pytest.approx([210, 300], abs=1)


def test_a_short_stall_is_caught_up():
    match = lab.Match(Track())
    match.freeze(0.2)
    match.advance(1)
    assert match.world.tick == 31


@pytest.mark.parametrize("speed", [0, 3, "fast", float("nan")])
def test_an_impossible_speed_is_refused(speed):
    with pytest.raises(ValueError, match="speed must be from"):
        lab.Match(Track()).slow(speed)
    with pytest.raises(ValueError, match="clock_speed must be from"):
        lab.Match(Track()).join(clock_speed=speed)


@pytest.mark.parametrize(
    ("up", "down", "expected"), [(0.01, 0.01, 0.01), (0, 0, 0), (0, -0.02, 0), (0.02, -0.02, 0)]
)
def test_only_a_drift_of_both_ways_together_is_skew(up, down, expected):
    skew, jitter = ClockSkew(), random.Random(1)
    for at in range(30):
        skew.on_ping(at, up * at + jitter.gauss(0, 0.01), down * at + jitter.gauss(0, 0.01))
    assert skew.skew == pytest.approx(expected, abs=0.001)
