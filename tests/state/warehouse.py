"""A game with a large field of every kind, whose state is a formula of the tick.

`version2.ftk` is `record(path)` of it. Neither that file nor these formulas may ever change.
"""

import dataclasses

from pygame import Vector2

import foretick as ft
from foretick import lab
from tests.replay.museum import Colour, Controls

RATE, LAST_TICK = 10, 30


@dataclasses.dataclass(frozen=True)
class Bay:
    aisle: int
    name: str


@dataclasses.dataclass
class Crate:
    colour: Colour
    corner: Vector2
    seal: bytes | None


class Stock(ft.Entity):
    queue: list[int] = ft.field(default=[7], max_length=50)
    crates: dict[Bay, list[Crate]] = ft.field(default={}, max_length=9, step=0.5)
    floor: ft.Grid[Colour] | None = None
    heights: ft.Grid[int] = ft.field(default=ft.Grid(1, 0))
    log: str = ft.field(default="", max_length=500)
    old: tuple[tuple[int, bool], ...] = ft.field(default=(), max_length=50)


class Count(ft.Event):
    totals: dict[str, int] = ft.field(max_length=3)
    tick: int


class Warehouse(ft.Game[Controls]):
    entities, events = (Stock,), (Count,)
    tick_rate = RATE

    bays: list[Bay] = ft.field(default=[], max_length=3)
    plan: ft.Grid[bool] = ft.field(default=ft.Grid(1, False))

    def start(self, world):
        world.spawn(Stock(**stock_at(0)))

    def step(self, world, dt):
        for name, value in stock_at(world.tick).items():
            setattr(world.all(Stock)[0], name, value)
        world.emit(Count(totals={"in": world.tick, "out": -1}, tick=world.tick))


GAME = Warehouse(bays=[Bay(1, "ñ")], plan=ft.Grid((2, 2), True))


def stock_at(tick):
    floor, heights = ft.Grid((40, 60), Colour.GREEN), ft.Grid((3, 2 + tick // 20, 2), -tick // 9)
    floor[tick, : tick * (tick % 7 == 0) + 1] = list(Colour)[tick % 3]
    heights[tick % 3, 1, 0] = 5**tick % 2**61
    crates = [
        Crate(list(Colour)[n % 3], Vector2(n / 2, tick // 4), bytes([n] * n) if n % 2 else None)
        for n in range(tick % 5)
    ]
    return {
        "queue": list(range(tick, 2 * tick)),
        "crates": {Bay(n, "b" * n): crates[:n] for n in range(tick % 3, 5)},
        "floor": floor if tick % 10 != 9 else None,
        "heights": heights,
        "log": f"{'花' * tick}{tick}." * 3,
        "old": tuple((n - tick // 3, n % 2 == 0) for n in range(4)),
    }


def record(path):
    with lab.Match(GAME, record=path) as match:
        match.advance((LAST_TICK - 1) / RATE)
    return path
