"""Predicted spawns, removals and events, and how the server's word mends them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import foretick as ft
from foretick import lab
from tests.games import rockets
from tests.games.playing import Table, state
from tests.games.rockets import Controls, Launch, Pawn, Rocket, Rockets

FIRE = Controls(fire=True)
ROUGH = lab.Link(rtt_ms=200, jitter_ms=30, loss=0.1, reorder=0.05, duplicate=0.05)


def test_one_tap_by_another_player_is_drawn_as_one_shot():
    table = Table(Rockets())
    table.join("Ann", 250)
    table.join("Bob", link=ROUGH)
    for _ in range(10):
        table.play(0.3)
        table.tap(Ann=FIRE)
    table.play(1)
    for name in table.clients:
        assert len(table.appeared(name, Rocket)) == len(table.events(name, Launch)) == 10


@pytest.mark.parametrize("outage_s", [0, 0.1, 0.4])
@pytest.mark.parametrize("rtt_ms", [0, 200])
def test_a_predicted_rocket_is_the_servers_rocket(rtt_ms, outage_s):
    table = Table(Rockets())
    ann = table.join("Ann", rtt_ms)
    table.play(6)
    ann.link = lab.Link(rtt_ms=rtt_ms, loss=1 if outage_s else 0)
    table.tap(Ann=FIRE)
    table.play(outage_s)
    ann.link = lab.Link(rtt_ms=rtt_ms)
    table.play(1.5)
    assert (ann.stats.late_inputs > 0) == (outage_s > 0)
    assert [r.id for r in table.appeared("Ann", Rocket)] == [table.owned("Ann", Rocket).id]
    assert not table.vanished("Ann", Rocket)
    assert len(table.events("Ann", Launch)) == 1


class Target(ft.Entity):
    label: str = "target"
    hits: int = 0


class Kill(ft.Event):
    pass


class Refusals(ft.Game[Controls]):
    """Clients expect a shot to kill. The server lets only the third do so."""

    entities = (Pawn, Target)
    events = (Kill,)

    def start(self, world):
        world.spawn(Target(label="the original"))

    def join(self, world, player):
        world.spawn(Pawn(pos=rockets.Vector2()), owner=player)

    def step(self, world, dt):
        for pawn in world.all(Pawn):
            for target in world.all(Target) if world.input(pawn).fire else ():
                target.hits += 1
                if target.hits == 3 or not world.is_server:
                    world.remove(target)
                    world.emit(Kill(), source=pawn)


def test_a_mispredicted_kill_is_undone_twice():
    table = Table(Refusals())
    ann = table.join("Ann", 200)
    table.play(1)
    (original,) = table.view("Ann").all(Target)
    for hits in (1, 2):
        table.tap(Ann=FIRE)
        table.play(0.1)
        assert not table.view("Ann").all(Target)
        table.play(1)
        (back,) = table.view("Ann").all(Target)
        assert (back.id, back.label, back.hits) == (original.id, "the original", hits)
    assert ann.stats.corrections == 2


def test_an_unconfirmed_event_does_not_swallow_a_later_real_one():
    table = Table(Refusals())
    table.join("Ann", 200)
    for count in (1, 2, 3):
        table.tap(Ann=FIRE)
        table.play(1)
        assert len(table.events("Ann", Kill)) == count
    assert not table.world.all(Target)


def duel():
    table = Table(Rockets(), seed=5)
    table.join("Ann", link=ROUGH)
    table.join("Bob", link=ROUGH)
    table.play(
        2,
        Ann=lambda frame: Controls(move_x=frame // 9 % 3 - 1, fire=frame % 11 == 0, aim=frame),
        Bob=lambda frame: Controls(move_y=frame // 7 % 3 - 1, fire=frame % 13 == 0),
    )
    table.play(1)
    predicted = table.clients["Ann"]._predictor.near.simulation.world
    ann = table.clients["Ann"].player
    tick, resimulated = predicted.tick, state(predicted, ann)
    while table.world.tick < tick:
        table.match.advance(1 / 120)
    assert table.clients["Ann"].stats.corrections > 10
    assert list(resimulated.items()) == list(state(table.world, ann).items())
    return [(id, values[2:]) for id, values in resimulated.items()]


def test_a_resimulated_and_a_straight_run_end_equal_under_any_hash_seed():
    code = "from tests.client.test_prediction import duel; print(duel())"
    root = Path(__file__).parents[2]
    for seed in ("1", "77"):
        env = os.environ | {"PYTHONHASHSEED": seed, "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=root, env=env, capture_output=True, text=True
        )
        assert done.stdout.strip() == str(duel()), done.stderr


class Noisy(Rockets):
    """Every snapshot surprises the client, which keeps the ticks that it stepped."""

    stepped = []  # noqa: RUF012

    def step(self, world, dt):
        super().step(world, dt)
        for pawn in world.all(Pawn):
            pawn.health += world.is_server
            if world.input(pawn).fire and not world.is_server:
                self.stepped.append(world.tick)


def test_fifty_resimulations_deliver_an_event_once():
    table = Table(Noisy(tick_rate=120), fps=120)
    table.join("Ann", 500, prediction="full")
    table.play(1)
    table.tap(Ann=FIRE)
    table.play(1)
    assert len(Noisy.stepped) >= 50
    assert len(table.events("Ann", Launch)) == 1


class Odd(ft.Entity):
    plain: float = 0.1
    tenths: float = ft.field(default=0, step=0.1)
    angle: float = ft.field(default=0, wrap=360, step=0.7)
    pos: rockets.Vector2 = ft.field(default=rockets.Vector2(), step=0.003, position=True)
    roll: int = 0


class Awkward(ft.Game[Controls]):
    entities = (Odd,)
    error: float = 0.0

    def join(self, world, player):
        world.spawn(Odd(), owner=player)

    def step(self, world, dt):
        for odd in world.all(Odd):
            controls = world.input(odd)
            odd.plain = odd.plain * 1.0003 + dt / 3
            odd.tenths += 0.37 * controls.move_x
            odd.angle -= 13.13
            odd.pos += rockets.Vector2(1 / 3, 0).rotate(controls.aim + odd.angle)
            odd.roll += world.random(odd).randrange(6)
            if not world.is_server and world.tick < 200:
                odd.plain *= 1 + self.error


def wiggle(frame):
    return Controls(move_x=frame // 5 % 3 - 1, aim=frame * 1.234)


@pytest.mark.parametrize("rtt_ms", [0, 150])
def test_awkward_increments_need_no_corrections(rtt_ms):
    table = Table(Awkward())
    ann = table.join("Ann", rtt_ms)
    assert table.play_checked(10, Ann=wiggle) > 280
    assert ann.stats.corrections == 0


def test_a_last_bit_difference_on_one_client_does_not_grow():
    table = Table(Awkward(error=1.2e-7))
    ann = table.join("Ann", 150)
    table.play(8, Ann=wiggle)
    corrections = ann.stats.corrections
    assert corrections > 100
    assert table.play_checked(2, Ann=wiggle) > 50
    assert ann.stats.corrections == corrections


class Counted(Rockets):
    steps = []  # noqa: RUF012

    def step(self, world, dt):
        super().step(world, dt)
        if not world.is_server:
            self.steps.append(world.tick)


def test_a_snapshot_that_was_foreseen_causes_no_resimulation():
    table = Table(Counted())
    table.join("Ann", 300)
    table.play(2)
    Counted.steps.clear()
    table.play(5, Ann=lambda frame: Controls(move_x=frame // 9 % 3 - 1, fire=frame % 20 == 0))
    assert len(Counted.steps) == len(set(Counted.steps)) > 140


def test_another_players_private_field_is_no_correction():
    class Ammo(Rockets):
        def step(self, world, dt):
            for pawn in world.all(Pawn):
                pawn.ammo += 1

    table = Table(Ammo())
    ann = table.join("Ann", 100)
    table.join("Bob", 100)
    table.play(2)
    assert ann.stats.corrections == 0
    assert ann.confirmed.get(Pawn, table.owned("Bob", Pawn).id).ammo == 10
    assert ann.confirmed.mine(Pawn).ammo > 60
