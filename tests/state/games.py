"""A small mining game: a map without a position, and miners with bags."""

import dataclasses
import enum
import random

import foretick as ft


class Item(enum.Enum):
    STONE = "stone"
    GOLD = "gold"


@dataclasses.dataclass
class Tool:
    name: str
    wear: float = 0


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)
    dig: int | None = ft.field(default=None, once=True)


class Level(ft.Entity):
    tiles: ft.Grid[int] = ft.field(min=0, max=255)
    digs: int = 0


class Miner(ft.Entity):
    x: float = ft.field(default=0, position=True)
    bag: dict[Item, int] = ft.field(default={}, max_length=20, private=True)
    tools: list[Tool] = ft.field(default=[Tool("pick")], max_length=4, step=0.25)


class Dug(ft.Event):
    cells: list[tuple[int, int]] = ft.field(max_length=10_000)


class Mine(ft.Game[Controls]):
    entities = (Level, Miner)
    events = (Dug,)

    size: int = 64
    noisy: bool = False  # Random tiles do not compress, so they are slow to stream in.

    def start(self, world):
        level = world.spawn(Level(tiles=ft.Grid((self.size, self.size), 1)))
        if self.noisy:
            level.tiles[...] = random.Random(1).randbytes(self.size**2)

    def join(self, world, player):
        world.spawn(Miner(), owner=player)

    def step(self, world, dt):
        (level,) = world.all(Level)
        assert level.tiles.shape == (self.size, self.size)
        for miner in world.all(Miner):
            controls = world.input(miner)
            miner.x += 100 * controls.move * dt
            if controls.dig is not None and level.tiles[controls.dig, 3]:
                level.tiles[controls.dig, 3] = 0
                level.digs += 1
                miner.bag[Item.STONE] = miner.bag.get(Item.STONE, 0) + 1
                miner.tools[0].wear += 0.3
                world.emit(Dug(cells=[(controls.dig, 3)]), source=miner)
