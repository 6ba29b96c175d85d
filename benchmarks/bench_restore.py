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
RELOAD_TICKS = 32  # With 64 pawns, two rockets are launched in each tick, and two burn out.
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


class Point(ft.Entity):
    x: float = ft.field(step=1 / 16, position=True)
    y: float = ft.field(step=1 / 16, position=True)
    vx: float = ft.field(step=1 / 16)
    vy: float = ft.field(step=1 / 16)


class Labelled(Point):
    skin: str = "standard"
    target: int | None = 1


class Gunner(Labelled):
    health: int = 100
    fires_at: int


def mixed_game(rocket_base: type[Point], fires: bool, reads_input: bool) -> ft.Game[Controls]:
    """Pawns have a `str` and an `int | None`, and so do rockets if their base is `Labelled`."""

    class Rocket(rocket_base):
        until: int

    def launch(world: ft.World[Controls], gunner: Gunner, until: int) -> None:
        rocket = Rocket(x=gunner.x, y=gunner.y, vx=gunner.vx, vy=gunner.vy, until=until)
        world.spawn(rocket, owner=gunner.owner, source=gunner)

    def fire(world: ft.World[Controls], tick: int) -> None:
        for gunner in world.all(Gunner):
            if tick >= gunner.fires_at:
                gunner.fires_at = tick + RELOAD_TICKS
                launch(world, gunner, until=tick + ROCKETS_EACH * RELOAD_TICKS)
        for rocket in world.all(Rocket):
            if tick >= rocket.until:
                world.remove(rocket)

    class Mixed(ft.Game[Controls]):
        entities = (Gunner, Rocket)
        spawns = fires

        def join(self, world: ft.World[Controls], player: ft.Player) -> None:
            x, y, vx, vy = (world.random().uniform(-500, 500) for _ in range(4))
            fires_at = 2 + player.id % RELOAD_TICKS
            gunner = Gunner(x=x, y=y, vx=vx, vy=vy, skin=player.name, fires_at=fires_at)
            world.spawn(gunner, owner=player)
            for number in range(ROCKETS_EACH):
                launch(world, gunner, until=fires_at + number * RELOAD_TICKS)

        def step(self, world: ft.World[Controls], dt: float) -> None:
            if reads_input:
                for gunner in world.all(Gunner):
                    controls = world.input(gunner)
                    gunner.x += controls.move_x * 200 * dt
                    gunner.y += controls.move_y * 200 * dt
            else:
                for gunner in world.all(Gunner):
                    gunner.x += gunner.vx * dt
                    gunner.y += gunner.vy * dt
            for rocket in world.all(Rocket):
                rocket.x += rocket.vx * dt
                rocket.y += rocket.vy * dt
            if fires:
                fire(world, world.tick)

    return Mixed()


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
    authority = AuthoritativeWorld(game, 1, lambda player, reason: None)
    for number in range(PAWNS):
        authority.add_player(f"Player {number}")
    authority.run_hooks()
    authority.step([])
    return authority


def cpu_s(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ratio(measured_s: Callable[[], float], baseline_s: Callable[[], float], rounds: int) -> float:
    """The median over rounds in which the two take turns, so that noise falls on both."""
    return statistics.median(
        sum(measured_s() for _ in range(4)) / sum(baseline_s() for _ in range(4))
        for _ in range(rounds)
    )


def rollback_ratio(game: ft.Game[Controls], rounds: int = ROUNDS) -> float:
    authority, choose = filled(game), random.Random(1).choice
    predicted, bare = (Simulation(game, authority.schema, authority.roster, 1) for _ in range(2))
    pack = predicted.store.packers[INPUTS].pack
    inputs = [
        [
            pack(Controls(move_x=choose((-1, 1)), move_y=choose((-1, 1))), player.id)
            for player in authority.roster.players
        ]
        for _ in range(STEPS)
    ]
    history = [authority.state] * STEPS  # kept, as a client keeps it
    bare.restore(authority.state)
    bare.step(inputs[0])
    bare.world._stepping = True  # Outside a step, a client's world ignores spawns.

    def roll_back() -> None:
        predicted.restore(authority.state)
        for index, rows in enumerate(inputs):
            history[index] = predicted.step(rows)

    def bare_steps() -> None:
        world, dt = bare.world, 1 / game.tick_rate
        for _ in range(STEPS):
            world.tick += 1
            game.step(world, dt)

    def bare_steps_s() -> float:
        """The bare world is put back, untimed, so that it spawns what the rollback spawns."""
        bare.store.invalidate_rows()
        bare.restore(authority.state)
        return cpu_s(bare_steps)

    result = ratio(partial(cpu_s, roll_back), bare_steps_s, rounds)
    ours, theirs = ({e.id for e in each.world.all(ft.Entity)} for each in (predicted, bare))
    launched = ours - {entity.id for entity in authority.world.all(ft.Entity)}
    assert ours == theirs and bool(launched) == getattr(game, "spawns", False)
    return result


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
    return ratio(partial(cpu_s, loop), partial(cpu_s, near), rounds=20)


def run(data: Path | None) -> list[Figure]:
    rollback = partial(Figure, unit="x bare steps")
    games = {
        "str and int | None in pawns, spawns": partial(mixed_game, Point, fires=True),
        "str and int | None in pawns": partial(mixed_game, Point, fires=False),
        "str and int | None in all, spawns": partial(mixed_game, Labelled, fires=True),
        "str and int | None in all": partial(mixed_game, Labelled, fires=False),
        "step=1/16": partial(float_game, 1 / 16),
        "float32": partial(float_game, None),
    }
    figures = [
        rollback(
            f"Rollback, {fields}, {'reads input' if reads_input else 'only moves'}",
            rollback_ratio(make(reads_input=reads_input)),
            at_most=BAR,
        )
        for fields, make in games.items()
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
