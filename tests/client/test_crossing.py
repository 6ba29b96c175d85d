"""Entities that are born or die as they cross between the near and far sets."""

import itertools
from collections import Counter

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table

SPEED = 300


class Controls(ft.Input):
    fire: bool = ft.field(default=False, once=True)


class Body(ft.Entity):
    x: float = ft.field(step=1 / 64, position=True)


class Gun(Body):
    pass


class Shell(Body):
    speed: float
    dies_at: int
    splits: bool = False


class Range(ft.Game[Controls]):
    """Two guns shell each other. A shell falls at the edge of the other's near set."""

    entities = (Gun, Shell)
    predict_distance = 100
    tick_rate: int = 30
    splits: bool = False

    def start(self, world):
        world.spawn(Shell(x=5000, speed=SPEED, dies_at=10**6))

    def join(self, world, player):
        world.spawn(Gun(x=400 * (player.id - 1)), owner=player)

    def step(self, world, dt):
        dies_at = world.tick + self.tick_rate
        for gun in world.all(Gun):
            if world.input(gun).fire:
                speed = -SPEED if gun.x else SPEED
                shell = Shell(x=gun.x, speed=speed, dies_at=dies_at, splits=self.splits)
                world.spawn(shell, owner=gun.owner, source=gun)
        for shell in world.all(Shell):
            shell.x += shell.speed * dt
            if world.tick >= shell.dies_at:
                world.remove(shell)
                if shell.splits:
                    world.spawn(Shell(x=shell.x, speed=SPEED, dies_at=dies_at), source=shell)


def volley(frame):
    return Controls(fire=frame % 23 == 0)


def appearances(table):
    return Counter(shell.id for shell in table.appeared("Ann", Shell))


@pytest.mark.parametrize("mode", ["coarse", "nearby", "server"])
@pytest.mark.parametrize(("tick_rate", "rtt_ms"), [(10, 0), (30, 150)])
def test_what_dies_as_it_comes_near_does_not_flicker(mode, tick_rate, rtt_ms):
    table = Table(Range(tick_rate=tick_rate))
    table.join("Ann", rtt_ms, prediction=mode)
    table.join("Bob", rtt_ms, prediction="off")
    table.play(5, Bob=volley)
    assert len(appearances(table)) > 10
    assert set(appearances(table).values()) == {1}


@pytest.mark.parametrize("mode", ["coarse", "server"])
def test_far_spawns_do_not_flicker_when_the_lead_is_under_a_tick(mode):
    table = Table(Range(tick_rate=10, splits=True))
    table.join("Ann", prediction=mode)
    table.play(6, Ann=volley)
    assert len(appearances(table)) > 20
    assert set(appearances(table).values()) == {1}


def test_a_predicted_spawn_out_of_range_slides_into_the_far_set():
    table = Table(Range(tick_rate=60, splits=True))
    table.join("Ann", 250, prediction="nearby")
    table.play(5, Ann=volley)
    assert len(appearances(table)) > 20
    assert set(appearances(table).values()) == {1}
    for id in appearances(table):
        path = table.path("Ann", Shell, id)
        assert all(later.x >= earlier.x for earlier, later in itertools.pairwise(path))


@pytest.mark.parametrize("first", ["server", "full"])
def test_far_entities_keep_their_pace_as_the_servers_future_begins(first):
    table = Table(Range())
    ann = table.join("Ann", link=lab.Link(rtt_ms=250), prediction=first)
    table.play(1)
    ann.prediction = "server"
    table.play(1)
    path = table.path("Ann", Shell, table.world.all(Shell)[0].id)
    moves = [later.x - earlier.x for earlier, later in itertools.pairwise(path[3:])]
    assert ann.stats.prediction == "server"
    assert moves == pytest.approx([SPEED / 60] * len(moves), rel=0.2)


class Turrets(Range):
    snapshot_rate = 20

    def step(self, world, dt):
        super().step(world, dt)
        for turret in world.all(Shell):
            if turret.x >= 5000 and world.tick % 25 == 0:
                world.spawn(Shell(x=900, speed=SPEED, dies_at=world.tick + 60), source=turret)


def test_a_far_spawn_moves_evenly_in_the_servers_future():
    table = Table(Turrets(tick_rate=60))
    table.join("Ann", 250, prediction="server")
    table.play(3)
    assert len(appearances(table)) > 5
    for id in appearances(table):
        # It catches up in its first frames, and in its last it waits for the server to remove it.
        path = table.path("Ann", Shell, id)[10:-30]
        moves = [later.x - earlier.x for earlier, later in itertools.pairwise(path)]
        assert moves == pytest.approx([SPEED / 60] * len(moves), rel=0.2)
