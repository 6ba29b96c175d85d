"""What it costs the server when one client joins a large, idle world, which it may see all of."""

import random
import statistics
import time
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab

ROUNDS = 5


class Keys(ft.Input):
    move: int = 0


class Thing(ft.Entity):
    x: float = ft.field(default=0, position=True, step=1 / 16)
    y: float = ft.field(default=0, position=True, step=1 / 16)


class Still(ft.Game[Keys]):
    entities = (Thing,)
    count: int = 0

    def start(self, world: ft.World[Keys]) -> None:
        chance = random.Random(1)
        for _ in range(self.count):
            world.spawn(Thing(x=chance.uniform(0, 5000), y=chance.uniform(0, 5000)))

    def join(self, world: ft.World[Keys], player: ft.Player) -> None:
        world.spawn(Thing(), owner=player)

    def step(self, world: ft.World[Keys], dt: float) -> None:
        pass


def ticks_s(count: int) -> tuple[list[float], list[float]]:
    """The CPU of each tick until the client has the world, and of some ticks a little later."""
    match = lab.Match(Still(count=count))
    client = match.join(link=lab.Link(rtt_ms=80), prediction="off")

    def tick_s() -> float:
        client.update(Keys())
        began = time.thread_time()
        match.advance(1 / 30)
        return time.thread_time() - began

    joining: list[float] = []
    while len(joining) % 5 or len(client.confirmed.all(Thing)) <= count:
        joining.append(tick_s())
    return joining, [tick_s() for _ in range(30)][10:]


def extra_s(joining: list[float], afterwards: list[float]) -> float:
    return sum(joining) - len(joining) * statistics.mean(afterwards)


def run(data: Path | None) -> list[Figure]:
    rounds = [(ticks_s(30_000), ticks_s(3000)) for _ in range(ROUNDS)]
    growths = [sum(large[0]) / sum(small[0]) for large, small in rounds]
    extras = [extra_s(*large) / extra_s(*small) for large, small in rounds]
    # The match is the same each time, so a tick's median leaves out what else the machine did.
    joining, afterwards = (
        [statistics.median(tick) for tick in zip(*runs, strict=False)]
        for runs in zip(*[ticks_s(50_000) for _ in range(ROUNDS)], strict=True)
    )
    usual_s = statistics.mean(afterwards)
    return [
        Figure("joining 30,000 entities, over 3,000", statistics.median(growths), "x", at_most=12),
        Figure("the same, less what idle ticks would cost", statistics.median(extras), "x"),
        Figure("a tick with 50,000 entities, afterwards", 1000 * usual_s, "ms"),
        Figure("a joining tick, over that", statistics.mean(joining) / usual_s, "x", at_most=3),
        Figure("the slowest joining tick, over that", max(joining) / usual_s, "x", at_most=3),
    ]
