"""What a rollback costs beside the game's own step, and `world.near` beside a loop."""

import math
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

from pygame import Vector2

import foretick as ft
from benchmarks.figures import Figure
from foretick.server.authority import AuthoritativeWorld
from foretick.world.packing import packer
from foretick.world.simulation import Simulation
from foretick.world.state import INPUTS

PAWNS, ROCKETS_EACH = 64, 4
STEPS = 16
ROUNDS = 150
BAR = 1.6
REACH = 40.0


class Controls(ft.Input):
    move_x: int = ft.field(default=0, min=-1, max=1)
    move_y: int = ft.field(default=0, min=-1, max=1)
    fire: bool = ft.field(default=False, once=True)


def float_game(step: float | None, reads_input: bool) -> ft.Game[Controls]:
    class Body(ft.Entity):
        x: float = ft.field(step=step, position=True)
        y: float = ft.field(step=step, position=True)
        vx: float = ft.field(step=step)
        vy: float = ft.field(step=step)

    class Pawn(Body):
        health: int = 100

    class Rocket(Body):
        pass

    class Floats(ft.Game[Controls]):
        entities = (Pawn, Rocket)

        def join(self, world: ft.World[Controls], player: ft.Player) -> None:
            for cls in (Pawn, *[Rocket] * ROCKETS_EACH):
                x, y, vx, vy = (world.random().uniform(-500, 500) for _ in range(4))
                world.spawn(cls(x=x, y=y, vx=vx, vy=vy), owner=player)

        def step(self, world: ft.World[Controls], dt: float) -> None:
            # A loop for each type, since one loop over both would slow the bare step down.
            if reads_input:
                for pawn in world.all(Pawn):
                    controls = world.input(pawn)
                    pawn.x += controls.move_x * 200 * dt
                    pawn.y += controls.move_y * 200 * dt
            else:
                for pawn in world.all(Pawn):
                    pawn.x += pawn.vx * dt
                    pawn.y += pawn.vy * dt
            for rocket in world.all(Rocket):
                rocket.x += rocket.vx * dt
                rocket.y += rocket.vy * dt

    return Floats()


class Mover(ft.Entity):
    pos: Vector2 = ft.field(step=1 / 16, position=True)
    vel: Vector2


class Walker(Mover):
    health: int = 100


class Vectors(ft.Game[Controls]):
    entities = (Walker, Mover)

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        for cls in (Walker, *[Mover] * ROCKETS_EACH):
            x, y, vx, vy = (world.random().uniform(-500, 500) for _ in range(4))
            world.spawn(cls(pos=Vector2(x, y), vel=Vector2(vx, vy)), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for mover in world.all(Mover):
            mover.pos += mover.vel * dt


def filled(game: ft.Game[Controls]) -> AuthoritativeWorld:
    present = AuthoritativeWorld(game, 1, lambda player, reason: None)
    for number in range(PAWNS):
        present.add_player(f"Player {number}")
    present.run_hooks()
    present.step([])
    return present


def ratio(measured: Callable[[], object], baseline: Callable[[], object], rounds: int) -> float:
    """The median over rounds in which the two take turns, so that noise falls on both."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        for _ in range(4):
            work()
        return time.process_time() - start

    return statistics.median(seconds(measured) / seconds(baseline) for _ in range(rounds))


def rollback_ratio(game: ft.Game[Controls], rounds: int = ROUNDS) -> float:
    present, choose = filled(game), random.Random(1).choice
    predicted, bare = (Simulation(game, present.schema, present.roster, 1) for _ in range(2))
    settle = predicted.store.packers[INPUTS].settle
    inputs = [
        [
            settle(Controls(move_x=choose((-1, 1)), move_y=choose((-1, 1))), player.id)
            for player in present.roster.players
        ]
        for _ in range(STEPS)
    ]
    history = [present.state] * STEPS  # kept, as a client keeps it
    bare.restore(present.state)
    bare.step(inputs[0])

    def roll_back() -> None:
        predicted.restore(present.state)
        for index, rows in enumerate(inputs):
            history[index] = predicted.step(rows)

    def bare_steps() -> None:
        world, dt = bare.world, 1 / game.tick_rate
        for _ in range(STEPS):
            game.step(world, dt)

    return ratio(roll_back, bare_steps, rounds)


def near_speedup(game: ft.Game[Controls]) -> float:
    """Each rocket looks for the pawns within reach."""
    world, pawn = filled(game).world, game.entities[0]
    rockets = [entity for entity in world.all(ft.Entity) if type(entity) is not pawn]

    def near_vectors() -> list[object]:
        return [world.near(pawn, r.pos, REACH) for r in rockets]

    def loop_vectors() -> list[object]:
        return [[p for p in world.all(pawn) if p.pos.distance_to(r.pos) <= REACH] for r in rockets]

    def near_floats() -> list[object]:
        return [world.near(pawn, (r.x, r.y), REACH) for r in rockets]

    def loop_floats() -> list[object]:
        return [
            [p for p in world.all(pawn) if math.hypot(p.x - r.x, p.y - r.y) <= REACH]
            for r in rockets
        ]

    vectors = isinstance(game, Vectors)
    loop, near = (loop_vectors, near_vectors) if vectors else (loop_floats, near_floats)
    assert loop() == near()
    return ratio(loop, near, rounds=20)


def run(data: Path | None) -> list[Figure]:
    rollback = partial(Figure, unit="x bare steps")
    figures = [
        rollback(
            f"Rollback, {'step=1/16' if step else 'float32'},"
            f" {'reads input' if reads_input else 'only moves'}",
            rollback_ratio(float_game(step, reads_input)),
            at_most=BAR,
        )
        for step in (None, 1 / 16)
        for reads_input in (False, True)
    ]
    figures.append(rollback("Rollback, Vector2", rollback_ratio(Vectors())))
    with mock.patch("foretick.world.store.Packer", packer.Packer):
        uncompiled = rollback_ratio(float_game(None, False), rounds=3)
    return [
        *figures,
        rollback("Rollback, float32, with the Python packer", uncompiled),
        Figure("world.near, floats", near_speedup(float_game(None, False)), "x as fast as a loop"),
        Figure("world.near, Vector2", near_speedup(Vectors()), "x as fast as a loop"),
    ]
