"""Two players on unequal links race for a lift, and for the items at its top.

Each may predict that they won. The server picks one, and both screens must come to agree with it.
A screen's deadline is its round trip and half a second after the server has decided.
"""

import random
from pathlib import Path
from typing import NamedTuple

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab

FRAME_S = 1 / 60
SEEDS = 200
ITEMS = 3
RUN_SPEED, LIFT_SPEED = 5.0, 2.0
LIFT_HALF_WIDTH = 0.5


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Racer(ft.Entity):
    x: float = ft.field(step=1 / 64, position=True)
    z: float = ft.field(default=0, step=1 / 64, position=True)
    items: int = 0


class Lift(ft.Entity):
    z: float = ft.field(default=0, max=1, step=1 / 64, smooth=True)
    rider: ft.Player | None = None


class Item(ft.Entity):
    pass


class Race(ft.Game[Controls]):
    entities = (Racer, Lift, Item)

    def start(self, world: ft.World[Controls]) -> None:
        world.spawn(Lift())
        for _ in range(ITEMS):
            world.spawn(Item())

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Racer(x=-1.5 if player.id == 1 else 1.5), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        (lift,) = world.all(Lift)
        for racer in world.all(Racer):
            if lift.rider != racer.owner:
                racer.x += world.input(racer).move * RUN_SPEED * dt
            if abs(racer.x) <= LIFT_HALF_WIDTH and lift.rider is None:
                lift.rider = racer.owner
            if lift.rider == racer.owner:
                racer.z = lift.z = lift.z + LIFT_SPEED * dt
            for item in world.all(Item)[:1] if racer.z >= 1 else ():
                world.remove(item)
                racer.items += 1


class Outcome(NamedTuple):
    winners: int
    items_taken: int
    disputed: bool  # a screen showed the wrong rider for a while
    spare_s: float  # A screen has its RTT and 0.5 s to agree. This is the least left over.


def run(data: Path | None) -> list[Figure]:
    outcomes = [race(seed) for seed in range(SEEDS)]
    sound = sum((each.winners, each.items_taken) == (1, ITEMS) for each in outcomes)
    spare_ms = 1000 * min(each.spare_s for each in outcomes)
    return [
        Figure("races with one winner and each item taken once", sound, at_least=SEEDS),
        Figure("races in which a screen first showed otherwise", sum(o.disputed for o in outcomes)),
        Figure("the slowest screen agreed before its deadline by", spare_ms, "ms", at_least=0),
    ]


def race(seed: int) -> Outcome:
    chance = random.Random(seed)
    match = lab.Match(Race(), seed=seed)
    rtts_ms = [chance.uniform(20, 100), chance.uniform(150, 350)]
    chance.shuffle(rtts_ms)
    clients = [match.join(link=lab.Link(rtt_ms=ms, jitter_ms=10, loss=0.02)) for ms in rtts_ms]
    start_tick = match.world.tick + 30
    starts = [start_tick + chance.uniform(0, 4) for _ in clients]
    ticks = [0.0, 0.0]
    shown: list[list[tuple[float, tuple[object, ...]]]] = [[], []]
    truths: list[tuple[float, tuple[object, ...]]] = []
    while match.world.tick < start_tick + 60:
        for side, client in enumerate(clients):
            view = client.update(Controls(move=(1 - 2 * side) * (ticks[side] >= starts[side])))
            ticks[side] = view.tick
            shown[side].append((match.time, _standing(view)))
        match.advance(FRAME_S)
        truths.append((match.time, _standing(match.world)))
    racers = match.world.all(Racer)
    final = truths[-1][1]
    spare_s = min(
        rtt_ms / 1000 + 0.5 - (_settled_at(screen, part, final) - _settled_at(truths, part, final))
        for rtt_ms, screen in zip(rtts_ms, shown, strict=True)
        for part in range(len(final))
    )
    riders = {standing[0] for screen in shown for _, standing in screen}
    winners = sum(racer.items > 0 for racer in racers)
    return Outcome(winners, sum(racer.items for racer in racers), len(riders) > 2, spare_s)


def _standing(source: ft.View | ft.World[Controls]) -> tuple[object, ...]:
    items = [racer.items for racer in source.all(Racer)]
    return source.all(Lift)[0].rider, items, len(source.all(Item))


def _settled_at(history: list, part: int, final: tuple[object, ...]) -> float:
    """The last moment at which this part of the standing was not yet the final one."""
    return max(at for at, standing in history if standing[part] != final[part])
