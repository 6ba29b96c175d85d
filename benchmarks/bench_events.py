"""How long a vetoed prediction stands, beyond the round trip, on links that lose nothing."""

from itertools import product
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab

FRAME_S = 1 / 60
FRAMES, PRESS_EVERY = 1200, 23
RATES = ((30, 30), (30, 10), (30, 5), (60, 20), (10, 10))  # ticks and snapshots a second
LINKS = (lab.Link(), lab.Link(rtt_ms=150, jitter_ms=10), lab.Link(rtt_ms=300, jitter_ms=25))


class Till(ft.Input):
    buy: bool = ft.field(default=False, once=True)


class Buyer(ft.Entity):
    pass


class Bought(ft.Event):
    pass


class SoldOut(ft.Game[Till]):
    entities, events = (Buyer,), (Bought,)
    tick_rate: int = 30
    snapshot_rate: float = 30.0

    def join(self, world: ft.World[Till], player: ft.Player) -> None:
        world.spawn(Buyer(), owner=player)

    def step(self, world: ft.World[Till], dt: float) -> None:
        for buyer in world.all(Buyer):
            if world.input(buyer).buy and not world.is_server:
                world.emit(Bought(), source=buyer)


def run(data: Path | None) -> list[Figure]:
    worst_ms = dict.fromkeys(RATES, 0.0)
    for rates, link in product(RATES, LINKS):
        worst_ms[rates] = max(worst_ms[rates], 1000 * max(waits_s(*rates, link)) - link.rtt_ms)
    return [
        Figure(f"{ticks} ticks, {snapshots} snapshots: cancelled after", ms, "ms", at_most=500)
        for (ticks, snapshots), ms in worst_ms.items()
    ]


def waits_s(tick_rate: int, snapshot_rate: int, link: lab.Link) -> list[float]:
    match = lab.Match(SoldOut(tick_rate=tick_rate, snapshot_rate=snapshot_rate), seed=1)
    client = match.join(link=link)
    given: dict[int, tuple[Bought, float]] = {}
    waits = []
    for frame in range(FRAMES):
        view = client.update(Till(buy=frame % PRESS_EVERY == 0 and frame < FRAMES - 120))
        given |= {id(event): (event, match.time) for event in view.events(Bought)}
        waits += [match.time - given.pop(id(event))[1] for event in view.cancelled(Bought)]
        match.advance(FRAME_S)
    return waits + [float("inf")] * len(given)
