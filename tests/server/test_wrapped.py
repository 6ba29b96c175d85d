"""On an axis that wraps, the server's distances go the short way round."""

import math
import random
import statistics

import pytest

from foretick.world.layout import Layout
from foretick.world.spatial.near import Finder
from tests.games.playing import Table
from tests.games.torus import SIZE, Burst, Rock, Torus, way


def scattered(game):
    table, chance = Table(game), random.Random(1)
    for _ in range(300):
        table.world.spawn(Rock(x=chance.uniform(0, SIZE), y=chance.uniform(-400, 400)))
    return table


def within(table, x, radius):
    return [r for r in table.world.all(Rock) if math.hypot(way(x, r.x), r.y) <= radius]


@pytest.mark.parametrize("x", [5, SIZE - 5, -30, 3 * SIZE + 40])
def test_near_reaches_over_the_seam_compiled_or_not(x):
    table = scattered(Torus())
    rocks = list(table.world.all(Rock))
    rocks[0].x, rocks[0].y = x - SIZE, 0  # A step may leave it outside until it is rounded.
    assert list(table.world.near(Rock, (x, 0), 200)) == within(table, x, 200)
    assert Finder(Layout(Rock)).find(rocks, (x, 0), 200) == within(table, x, 200)


@pytest.mark.parametrize("radius", [90, 300, 900, 3000])
@pytest.mark.parametrize("x", [5, SIZE - 5])
def test_sight_reaches_over_the_seam(x, radius):
    table = scattered(Torus(view_distance=radius, start_x=x))
    table.join("Ann", prediction="off")
    table.play(0.5)
    seen = {rock.id for rock in table.view("Ann").all(Rock)}
    assert {rock.id for rock in within(table, x, radius)} <= seen
    assert seen <= {rock.id for rock in within(table, x, 1.13 * radius)}


def test_a_source_that_was_never_seen_is_heard_over_the_seam():
    table = Table(Torus(view_distance=100))
    table.join("Ann", prediction="off")
    for x in (20, 500):
        table.world.spawn(Rock(x=x, bursts_at=0))
    table.play(0.5)
    assert len(table.events("Ann", Burst)) == 1


def test_what_is_just_over_the_seam_is_sent_as_often_as_what_is_just_behind():
    table = Table(Torus(start_x=0), max_byte_rate=8000)
    for place in range(200):
        table.world.spawn(Rock(x=10 * place + 5, noisy=True))
    ann = table.join("Ann", prediction="off")
    table.play(3)
    ages = {"ahead": [], "behind": [], "far": []}
    for _ in table.frames(2):
        confirmed = ann.confirmed
        for rock in confirmed.all(Rock):
            side = "ahead" if rock.x < 100 else "behind" if rock.x > SIZE - 100 else "far"
            ages[side].append(confirmed.tick - rock.sent_at)
    ahead, behind, far = map(statistics.mean, ages.values())
    assert behind < 1.3 * ahead + 1 < far / 2
