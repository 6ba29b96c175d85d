"""The bytes of a busy match, against pyenet carrying hand-packed snapshots of the same match.

Sixteen clients play in the lab, and each keeps two rockets in the air. The count starts as they
start to move, so it includes the time before anything is learnt, and every codebook. pyenet then
sends the same ticks over loopback. Both count the UDP payload that reaches a client.

A new entity is repeated in every snapshot for a round trip, so Foretick's figure depends on how
long a rocket lives, and pyenet's does not. A second match has rockets that burst early.
"""

import itertools
import math
import random
import statistics
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import foretick as ft
from benchmarks import data as recordings
from benchmarks import over_enet
from benchmarks.data import YAW_UNITS_PER_TURN, InputRow
from benchmarks.figures import Figure
from benchmarks.plain import GRIP, KEY_TURN, SPEED, Controls
from foretick import lab
from foretick.lab.inputs import RandomInputs

BAR, BURSTING_BAR = 0.28, 0.34
UP_BAR = 28
UNIT = "of pyenet's bytes"
PLAYERS = 16
ROCKETS_EACH = 2
TICK_RATE = 30
SECONDS = 30
LINK = lab.Link(rtt_ms=150, loss=0.02)

STEP = 1 / 16
WALL = 1000  # from the middle, for pawns
ROCKET_SPEED = 500
ROCKET_REACH = 2000  # every number still fits 16 bits
HIT_RADIUS = 24

HEADER = struct.Struct("<HBB")  # tick, pawns, rockets
PAWN = struct.Struct("<H4hHB")  # id, position, velocity, facing, health
ROCKET = struct.Struct("<H4h")  # id, position, velocity


class Body(ft.Entity):
    x: float = ft.field(step=STEP, position=True)
    y: float = ft.field(step=STEP, position=True)
    vx: float = ft.field(default=0, step=STEP)
    vy: float = ft.field(default=0, step=STEP)


class Pawn(Body):
    facing: int = ft.field(default=0, wrap=YAW_UNITS_PER_TURN)
    health: int = ft.field(default=100, min=0, max=100)


class Rocket(Body):
    pass


class Brawl(ft.Game[Controls]):
    entities = (Pawn, Rocket)
    tick_rate = TICK_RATE

    bursts_at_walls: bool = False

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        x, y = (world.random().uniform(-WALL, WALL) / 2 for _ in "xy")
        world.spawn(Pawn(x=x, y=y), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        pawns = world.all(Pawn)
        for rocket in world.all(Rocket):
            rocket.x += rocket.vx * dt
            rocket.y += rocket.vy * dt
            struck = [pawn for pawn in pawns if _hits(rocket, pawn)]
            for pawn in struck:
                pawn.health = pawn.health - 25 or 100
            outside = max(abs(rocket.x), abs(rocket.y)) > WALL + HIT_RADIUS
            spent = math.hypot(rocket.x, rocket.y) > ROCKET_REACH
            if struck or spent or (outside and self.bursts_at_walls):
                world.remove(rocket)
        in_the_air = Counter(rocket.owner for rocket in world.all(Rocket))
        for pawn in pawns:
            controls = world.input(pawn)
            angle = controls.facing * math.tau / YAW_UNITS_PER_TURN
            cos, sin = math.cos(angle), math.sin(angle)
            pawn.facing = controls.facing
            pawn.vx += GRIP * (SPEED * (controls.forward * cos - controls.strafe * sin) - pawn.vx)
            pawn.vy += GRIP * (SPEED * (controls.forward * sin + controls.strafe * cos) - pawn.vy)
            pawn.x = min(max(pawn.x + pawn.vx * dt, -WALL), WALL)
            pawn.y = min(max(pawn.y + pawn.vy * dt, -WALL), WALL)
            for _ in range(ROCKETS_EACH - in_the_air[pawn.owner]):
                rocket = Rocket(x=pawn.x, y=pawn.y, vx=ROCKET_SPEED * cos, vy=ROCKET_SPEED * sin)
                world.spawn(rocket, owner=pawn.owner, source=pawn)


def _hits(rocket: Rocket, pawn: Pawn) -> bool:
    near = math.hypot(pawn.x - rocket.x, pawn.y - rocket.y) < HIT_RADIUS
    return near and pawn.owner != rocket.owner


class Played(NamedTuple):
    down: float  # a client's mean, in kB/s
    up: float
    launches: float  # a second
    packed: list[bytes]  # each tick, by hand


def run(data: Path | None) -> list[Figure]:
    usual, bursting = (
        _play(Brawl(bursts_at_walls=bursts), _recorded(data) if data else generated())
        for bursts in (False, True)
    )
    size, received = over_enet.send(usual.packed, TICK_RATE, LINK)
    if not set(received) <= set(usual.packed) or len(received) < 0.9 * len(usual.packed):
        raise AssertionError(f"pyenet delivered {len(received)} of {len(usual.packed)} snapshots")
    theirs, inputs = size / SECONDS / 1000, "recorded" if data else "generated"
    return [
        Figure(f"Foretick down, {inputs} inputs", usual.down, "kB/s"),
        Figure("Foretick up, in a tick", 1000 * usual.up / TICK_RATE, "bytes", at_most=UP_BAR),
        Figure("pyenet and struct down", theirs, "kB/s"),
        Figure(f"{usual.launches:.0f} launches a second", usual.down / theirs, UNIT, at_most=BAR),
        Figure(
            f"{bursting.launches:.0f} launches a second",
            bursting.down / theirs,
            UNIT,
            at_most=BURSTING_BAR,
        ),
    ]


def _recorded(data: Path) -> list[Iterator[Controls]]:
    players = itertools.chain.from_iterable(game for _, game in recordings.inputs(data))
    return [_replay(rows) for rows in itertools.islice(itertools.cycle(players), PLAYERS)]


def _replay(rows: list[InputRow]) -> Iterator[Controls]:
    """From the middle of the game, when the fight is on."""
    facing = 0
    for row in itertools.islice(itertools.cycle(rows), len(rows) // 2, None):
        facing = (facing + row.yaw + KEY_TURN * row.turn_key) % YAW_UNITS_PER_TURN
        yield Controls(forward=row.forward, strafe=row.strafe, facing=facing)


def generated() -> list[Iterator[Controls]]:
    def play(chance: random.Random) -> Iterator[Controls]:
        hands, facing, turn = RandomInputs(Controls, chance), 0.0, 0.0
        while True:
            controls = hands.next(1 / TICK_RATE)
            turn = 0.8 * turn + chance.gauss(0, 2)  # a hand on a mouse is never still
            facing += turn
            controls.facing = round(facing)
            yield controls

    return [play(random.Random(seed)) for seed in range(PLAYERS)]


def _play(game: Brawl, hands: list[Iterator[Controls]]) -> Played:
    match = lab.Match(game, seed=1)
    clients = [match.join(link=LINK, prediction="off") for _ in hands]
    before = [client.stats for client in clients]
    packed = {match.world.tick: _pack(match.world.tick, match.world)}
    first, rockets = match.world.tick, set()
    for turn in range(SECONDS * TICK_RATE):
        for client, hand in zip(clients, hands, strict=True):
            client.update(next(hand))
        view = clients[turn % PLAYERS].confirmed
        if view.tick >= first and _pack(int(view.tick), view) != packed[int(view.tick)]:
            raise AssertionError(f"a client's tick {view.tick} is not the server's")
        match.advance(1 / TICK_RATE)
        packed[match.world.tick] = _pack(match.world.tick, match.world)
        rockets.update(rocket.id for rocket in match.world.all(Rocket))
    pairs = list(zip(before, [client.stats for client in clients], strict=True))
    down = statistics.mean(end.bytes_down - start.bytes_down for start, end in pairs)
    up = statistics.mean(end.bytes_up - start.bytes_up for start, end in pairs)
    launches = (len(rockets) - PLAYERS * ROCKETS_EACH) / SECONDS
    return Played(down / SECONDS / 1000, up / SECONDS / 1000, launches, list(packed.values())[1:])


def _pack(tick: int, world: ft.World[Controls] | ft.View) -> bytes:
    """It leaves out owners and inputs, which Foretick sends as well."""

    def numbers(body: Body) -> list[int]:
        return [body.id % 65521, *(round(n / STEP) for n in (body.x, body.y, body.vx, body.vy))]

    pawns = [PAWN.pack(*numbers(pawn), pawn.facing, pawn.health) for pawn in world.all(Pawn)]
    rockets = [ROCKET.pack(*numbers(rocket)) for rocket in world.all(Rocket)]
    return b"".join([HEADER.pack(tick, len(pawns), len(rockets)), *pawns, *rockets])
