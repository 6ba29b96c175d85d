"""What another player spawns is seen, and is seen from its beginning."""

import itertools

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table

MODES = ["full", "coarse", "server", "nearby", "off"]
SPEED = 20  # a tick


class Controls(ft.Input):
    fire: bool = ft.field(default=False, once=True)


class Gunner(ft.Entity):
    x: float = ft.field(default=0, position=True)
    fires_at: int = 0


class Dart(ft.Entity):
    x: float = ft.field(default=0, position=True)
    age: int = 0


class Thud(ft.Event):
    dart: int


class Darts(ft.Game[Controls]):
    entities = (Gunner, Dart)
    events = (Thud,)
    predict_distance = 300
    life: int = 20
    wind_up: int = 0
    apart: float = 0

    def join(self, world, player):
        world.spawn(Gunner(x=self.apart * (player.name == "Ann")), owner=player)

    def step(self, world, dt):
        for dart in world.all(Dart):
            ticks = round(dt * self.tick_rate)
            dart.x, dart.age = dart.x + SPEED * ticks, dart.age + ticks
            if dart.age >= self.life:
                world.emit(Thud(dart=dart.id), source=dart)
                world.remove(dart)
        for gunner in world.all(Gunner):
            if world.input(gunner).fire:
                gunner.fires_at = world.tick + self.wind_up
            if gunner.fires_at == world.tick:
                world.spawn(Dart(x=gunner.x), owner=gunner.owner, source=gunner)


def duel(mode="full", fps=60, link=None, **settings):
    """Bob fires four darts, and Ann watches."""
    table = Table(Darts(**settings), fps=fps)
    table.join("Ann", link=link or lab.Link(rtt_ms=200), prediction=mode)
    table.join("Bob", 100)
    table.play(0.3)
    table.play(1.2, Bob=lambda frame: Controls(fire=frame % round(0.3 * fps) == 0))
    table.play(0.6)
    return table


def paths(table, name="Ann"):
    return [table.path(name, Dart, dart.id) for dart in table.appeared(name, Dart)]


@pytest.mark.parametrize("apart", [0, -2000])
@pytest.mark.parametrize("mode", MODES)
def test_a_spawn_briefer_than_the_round_trip_is_drawn_once_from_start_to_end(mode, apart):
    table = duel(mode, life=3, apart=apart)
    assert len(paths(table)) == len(paths(table, "Bob")) == 4
    for path in paths(table):
        assert path[0].x == 0 and path[-1].x >= SPEED and len(path) >= 4
    for view in table.views["Ann"]:
        assert [e.dart for e in view.events(Thud)] == [dart.id for dart in view.vanished(Dart)]


@pytest.mark.parametrize("mode", MODES)
def test_a_spawn_that_came_and_went_between_two_frames_is_drawn(mode):
    table = duel(mode, fps=10, life=1)
    assert len(table.appeared("Ann", Dart)) == len(table.appeared("Bob", Dart)) == 4


@pytest.mark.parametrize("wind_up", [0, 2])
def test_a_late_spawn_starts_at_its_first_place_and_catches_up(wind_up):
    table = duel(wind_up=wind_up)
    for path in paths(table):
        assert (path[0].x, path[0].age) == (0, 0)
        assert all(later.x >= earlier.x for earlier, later in itertools.pairwise(path))
    first = paths(table)[0][0].id
    ahead = [
        ann.get(Dart, first).x - bob.get(Dart, first).x - SPEED * (ann.tick - bob.tick)
        for ann, bob in zip(*table.views.values(), strict=True)
        if ann.get(Dart, first) and bob.get(Dart, first)
    ]
    assert ahead[0] < -3 * SPEED and abs(ahead[12]) < 1


def test_what_was_there_before_joining_does_not_catch_up():
    table = Table(Darts(life=1000))
    table.world.spawn(Dart())
    table.join("Ann", 300)
    table.play(0.2)
    moves = [b.x - a.x for a, b in itertools.pairwise(paths(table)[0])]
    assert moves == pytest.approx([SPEED / 2] * len(moves), rel=0.11)


def test_what_the_server_gives_a_player_is_eased_from_its_place_but_is_not_behind():
    table = Table(Darts())
    ann = table.join("Ann", 200)
    table.play(0.5)
    table.world.spawn(Dart(), owner=ann.player)
    table.play(0.5)
    first, second, *_ = paths(table)[0]
    assert first.x <= SPEED and second.x < 4 * SPEED and second.age > 5
