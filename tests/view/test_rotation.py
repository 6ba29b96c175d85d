"""A quaternion is drawn at length 1, and blends and eases by the shortest arc."""

import itertools
import math
import warnings
from typing import NamedTuple

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table

Four = tuple[float, float, float, float]
RATE = 20  # degrees a tick


class Controls(ft.Input):
    go: bool = False


def turned(degrees):
    """About one axis, with w last and never below 0."""
    half = math.radians((degrees + 180) % 360 - 180) / 2
    return 0.0, 0.0, math.sin(half), math.cos(half)


def apart(turn, degrees):
    return abs((math.degrees(2 * math.atan2(turn[2], turn[3])) - degrees + 180) % 360 - 180)


class Top(ft.Entity):
    x: float = ft.field(default=0, position=True)
    turn: Four = ft.field(default=(0, 0, 0, 1), rotation=True)
    degrees: float = 0
    rate: float = RATE


class Spin(ft.Game[Controls]):
    entities = (Top,)
    snapshot_rate: float = 30

    def start(self, world):
        world.spawn(Top())

    def step(self, world, dt):
        for top in world.all(Top):
            top.degrees += top.rate * dt * self.tick_rate
            top.turn = turned(top.degrees)


def assert_steady(views):
    start = views[0].all(Top)[0].degrees - RATE * math.ceil(views[0].tick)
    for view in views:
        (top,) = view.all(Top)
        assert apart(top.turn, start + RATE * view.tick) < 0.05
        assert math.hypot(*top.turn) == pytest.approx(1)


@pytest.mark.parametrize("mode", ["full", "coarse", "off"])
def test_a_steady_turn_is_drawn_steady_though_its_sign_flips(mode):
    table = Table(Spin(snapshot_rate=10), fps=144)
    table.join("Ann", 100, prediction=mode)
    table.play(2)
    for view in table.views["Ann"][144:]:
        (top,) = view.all(Top)
        start = table.world.all(Top)[0].degrees - RATE * table.world.tick
        assert apart(top.turn, start + RATE * view.tick) < 0.05
        assert math.hypot(*top.turn) == pytest.approx(1)


def test_a_replay_draws_the_turn_as_steadily(tmp_path):
    with lab.Match(Spin(), record=tmp_path / "spin.ftk") as match:
        match.advance(2)
    replay = ft.Replay(Spin, tmp_path / "spin.ftk")
    assert_steady([replay.update(1 / 144) for _ in range(200)])


def test_a_correction_takes_the_shortest_arc():
    table = Table(Spin())
    (top,) = table.world.all(Top)
    top.degrees, top.rate = 140, 0
    table.join("Ann", 100)
    table.play(0.3)
    top.degrees = 220
    table.play(0.7)
    path = [each.turn for each in table.path("Ann", Top, top.id)]
    left = [apart(turn, 220) for turn in path]
    assert (left[0], left[-1]) == pytest.approx((80, 0), abs=1e-3)
    assert all(-1e-3 < earlier - later < 30 for earlier, later in itertools.pairwise(left))
    assert [math.hypot(*turn) for turn in path] == pytest.approx([1] * len(path))


class Named(NamedTuple):
    x: float
    y: float
    z: float
    w: float


class Blank(ft.Entity):
    first: Four = ft.field(rotation=True)
    last: Four = ft.field(default=(0, 0, 0, 1), rotation=True)
    named: Named = ft.field(rotation=True)
    long: Four = ft.field(default=(0, 3, 0, 4), rotation=True, step=1 / 64)


class Blanks(ft.Game[Controls]):
    entities = (Blank,)

    def start(self, world):
        world.spawn(Blank(first=(0,) * 4, last=(0,) * 4, named=Named(0, 0, 0, 0)))

    def step(self, world, dt):
        pass


def test_a_zero_quaternion_is_no_rotation_and_a_long_one_is_shortened():
    (blank,) = lab.Match(Blanks()).join().update(Controls()).all(Blank)
    assert (blank.first, blank.last, blank.named) == ((1, 0, 0, 0), (0, 0, 0, 1), (0, 0, 0, 1))
    assert blank.long == pytest.approx((0, 0.6, 0, 0.8))


@pytest.mark.parametrize(("option", "warns"), [("smooth", True), ("rotation", False)])
def test_the_check_suggests_rotation_for_a_smooth_quat(option, warns):
    Quat = pytest.importorskip("panda3d.core").Quat

    class Ship(ft.Entity):
        turn: Quat = ft.field(default=Quat(), **{option: True})

    class Space(Blanks):
        entities = (Ship,)

        def start(self, world):
            world.spawn(Ship(turn=Quat(0, 2, 0, 0)))

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lab.check(Space(), seconds=0.5)
    assert ["rotation=True" in str(each.message) for each in caught] == [True] * warns
    (ship,) = lab.Match(Space()).join().update(Controls()).all(Ship)
    assert ship.turn == Quat(0, 2 if warns else 1, 0, 0)
