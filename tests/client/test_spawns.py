"""A predicted spawn's id is never drawn passing from one spawn to another."""

from itertools import pairwise

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table


class Controls(ft.Input):
    lane: int = ft.field(default=0, min=0, max=9, once=True)


class Pawn(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Bolt(ft.Entity):
    x: float = ft.field(default=0, position=True)
    y: float = ft.field(default=0, position=True)


class Launch(ft.Event):
    y: float


class Lanes(ft.Game[Controls]):
    """A bolt flies along the lane that was pressed. The server refuses lane 1."""

    entities, events = (Pawn, Bolt), (Launch,)
    snapshot_rate: float = 30.0
    reach: float = 1e6
    secret_at = 0

    def join(self, world, player):
        world.spawn(Pawn(), owner=player)

    def step(self, world, dt):
        for bolt in world.all(Bolt):
            bolt.x += 300 * dt
            if bolt.x > self.reach:
                world.remove(bolt)
        for pawn in world.all(Pawn):
            lane = world.input(pawn).lane
            lanes = [1, 2, 3] if lane == 9 else [lane] * bool(lane)
            if world.is_server:
                lanes = [5] * (world.tick == self.secret_at) + [n for n in lanes if n != 1]
            for each in lanes:
                bolt = world.spawn(Bolt(y=100 * each), owner=pawn.owner, source=pawn)
                world.emit(Launch(y=bolt.y), source=bolt)


def ready(rtt_ms=200, **settings):
    table = Table(Lanes(**settings))
    table.join("Ann", rtt_ms)
    table.play(3.5)
    return table


def lanes_of(table, what):
    return sorted(round(each.y / 100) for view in table.views["Ann"] for each in what(view))


def check(table, real, vetoed):
    views = table.views["Ann"]
    for before, after in pairwise(views):
        for bolt in after.all(Bolt):
            assert bolt.y == (before.get(Bolt, bolt.id) or bolt).y
    assert [(b.id, b.y) for b in views[-1].all(Bolt)] == [
        (b.id, b.y) for b in table.world.all(Bolt)
    ]
    assert lanes_of(table, lambda view: view.events(Launch)) == sorted(real + vetoed)
    assert lanes_of(table, lambda view: view.cancelled(Launch)) == vetoed


@pytest.mark.parametrize("snapshot_rate", [10, 30])
@pytest.mark.parametrize("gap", [2, 4, 8, 12, 14, 16, 18, 20])
def test_a_vetoed_spawn_does_not_slide_to_the_next(gap, snapshot_rate):
    table = ready(snapshot_rate=snapshot_rate)
    table.play(1.5, Ann=lambda frame: Controls(lane={0: 1, gap: 2}.get(frame, 0)))
    check(table, real=[2], vetoed=[1])


@pytest.mark.parametrize("reach", [15, 55, 1e6])
@pytest.mark.parametrize("gap", [4, 8])
def test_renumbered_spawns_do_not_fly_again(gap, reach):
    table = ready(300, reach=reach)
    table.play(1.5, Ann=lambda frame: Controls(lane={0: 1, gap: 2, 2 * gap: 3}.get(frame, 0)))
    for y in (200, 300):
        path = [bolt.x for view in table.views["Ann"] for bolt in view.all(Bolt) if bolt.y == y]
        assert path and path == sorted(path)


def test_one_vetoed_spawn_of_a_volley_does_not_slide_to_the_others():
    table = ready()
    table.tap(Ann=Controls(lane=9))
    table.play(1.5)
    check(table, real=[2, 3], vetoed=[1])


def test_a_predicted_spawn_does_not_slide_to_a_server_only_one(monkeypatch):
    table = ready()
    monkeypatch.setattr(Lanes, "secret_at", table.world.tick + 2)
    table.tap(Ann=Controls(lane=2))
    table.play(1.5)
    check(table, real=[2, 5], vetoed=[])


@pytest.mark.parametrize("outage_s", [0.15, 0.2, 0.25, 0.5])
def test_the_spawns_of_late_inputs_stay_the_ones_that_were_predicted(outage_s):
    table = ready(100)
    ann, link = table.clients["Ann"], table.clients["Ann"].link
    ann.link = lab.Link(loss=1)
    table.play(outage_s, Ann=lambda frame: Controls(lane=2 * (frame == 0)))
    ann.link = link
    table.play(1.5, Ann=lambda frame: Controls(lane=3 * (frame == 4)))
    check(table, real=[2, 3], vetoed=[])
    assert ann.stats.late_inputs and not table.vanished("Ann", Bolt)
