"""On an axis that wraps, a client's distances go the short way round."""

import itertools

import pytest

from tests.games.playing import Table
from tests.games.torus import SIZE, Controls, Rock, Ship, Torus, way


def lags(table, rock):
    """How many ticks behind the view's own each view drew a rock that goes 1 a tick."""
    return [
        way(view.get(Rock, rock.id).x, rock.x + view.tick - table.world.tick)
        for view in table.views["Ann"]
    ]


def test_what_is_over_the_seam_is_near():
    table = Table(Torus())
    rock = table.world.spawn(Rock(x=10, speed=30))
    table.join("Ann", 200, prediction="nearby")
    table.play(1)
    assert lags(table, rock) == pytest.approx([0] * 60, abs=0.01)


def test_crossing_the_seam_does_not_make_the_whole_world_near():
    table = Table(Torus(start_x=SIZE - 150))
    rock = table.world.spawn(Rock(x=1000, speed=30))
    table.join("Ann", 200, prediction="nearby")
    table.play(1, Ann=Controls(move=1))
    assert min(lags(table, rock)) > 5
    path = table.path("Ann", Ship, table.owned("Ann", Ship).id)
    assert all(0 <= way(a.x, b.x) < 6 and 0 <= b.x < SIZE for a, b in itertools.pairwise(path))


@pytest.mark.parametrize("mode", ["coarse", "server"])
def test_a_deferred_entity_goes_on_over_the_seam(mode):
    table = Table(Torus(start_x=1000), max_byte_rate=8000)
    rocks = [table.world.spawn(Rock(x=1300 + 2 * n, speed=300, noisy=True)) for n in range(70)]
    table.join("Ann", 100, prediction=mode)
    table.play(2.5)
    assert all(rock.x < 500 for rock in rocks)
    for view in table.views["Ann"][-45:]:
        for rock in rocks:
            true_x = rock.x + 10 * (view.tick - table.world.tick)
            assert abs(way(view.get(Rock, rock.id).x, true_x)) < 5
