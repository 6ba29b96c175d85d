"""Whatever the link does, and whenever a client joins, its snapshots are the server's state."""

import itertools

import pytest

import foretick as ft
from foretick import lab
from foretick.link import Pipe
from tests.games.playing import Table, state
from tests.games.rockets import Controls, Pawn, Rockets


def busy(frame):
    return Controls(move_x=frame // 9 % 3 - 1, fire=frame % 7 == 0, aim=frame * 3)


@pytest.mark.parametrize("direction", ["up", "down"])
def test_any_one_of_the_first_packets_may_be_lost(direction, monkeypatch):
    put = Pipe.put
    for lost in range(30):
        numbers = itertools.count()

        def lossy(pipe, item, size, now, numbers=numbers, lost=lost):
            if pipe._direction != direction or next(numbers) != lost:
                put(pipe, item, size, now)

        monkeypatch.setattr(Pipe, "put", lossy)
        table = Table(Rockets())
        table.join("Ann", 40)
        assert table.play_checked(1, Ann=busy) >= 25
        assert next(numbers) > 30


class Spark(ft.Entity):
    born: int


class Sparks(ft.Game[Controls]):
    entities = (Pawn, Spark)

    def join(self, world, player):
        Rockets.join(self, world, player)

    def step(self, world, dt):
        world.spawn(Spark(born=world.tick))
        for spark in world.all(Spark):
            if world.tick - spark.born > spark.born % 7:
                world.remove(spark)


def test_the_state_is_right_after_joining_on_any_tick_while_entities_come_and_go():
    for tick in range(15):
        table = Table(Sparks(), seed=tick)
        table.match.advance(tick / 30)
        table.join("Ann", 60)
        table.join("Bob", link=lab.Link(rtt_ms=20, jitter_ms=10, loss=0.1))
        assert table.play_checked(0.4) >= 15


class Sleeper(ft.Entity):
    value: int = 0


class Wakes(Rockets):
    entities = (*Rockets.entities, Sleeper)
    first_tick: int = 0

    def start(self, world):
        world.tick = self.first_tick
        world.spawn(Sleeper())

    def step(self, world, dt):
        super().step(world, dt)
        for sleeper in world.all(Sleeper):
            sleeper.value += world.is_server and world.tick == self.first_tick + 300


@pytest.mark.parametrize("wrap", [2**15, 2**16, 2**31, 2**32])
def test_an_entity_that_was_idle_while_the_tick_wrapped_can_still_change(wrap):
    """The input packets' 8-bit serial wraps in these 12 s too."""
    table = Table(Wakes(first_tick=wrap - 150))
    ann = table.join("Ann", link=lab.Link(rtt_ms=100, jitter_ms=10, loss=0.05))
    assert table.world.tick < wrap
    assert table.play_checked(12, Ann=busy) > 300
    assert table.view("Ann").all(Sleeper)[0].value == 1
    assert ann.stats.late_inputs < 5
    assert ann.stats.rtt_ms == pytest.approx(100, abs=20)


def test_a_rough_link_never_gives_a_wrong_state():
    rough = lab.Link(rtt_ms=250, jitter_ms=60, loss=0.25, burst=4, reorder=0.1, duplicate=0.1)
    table = Table(Rockets())
    table.join("Ann", link=rough)
    table.join("Bob", link=rough)
    assert table.play_checked(20, Ann=busy, Bob=busy) > 400


@pytest.mark.parametrize("outage_s", [2, 5, 50])
def test_a_player_is_the_same_after_an_outage(outage_s):
    table = Table(Rockets())
    ann = table.join("Ann", 100)
    table.play(1, Ann=busy)
    pawn = table.owned("Ann", Pawn)
    ann.link = lab.Link(loss=1)
    table.play(outage_s)
    assert (ann.status, pawn.owner.connected) == ("reconnecting", False)
    ann.link = lab.Link(rtt_ms=100)
    assert table.play_checked(3, Ann=busy) > 45
    table.play(5)
    assert (ann.status, pawn.owner.connected) == ("playing", True)
    assert state(table.view("Ann"), ann.player) == state(table.world, ann.player)
    assert table.view("Ann").mine(Pawn).id == pawn.id
