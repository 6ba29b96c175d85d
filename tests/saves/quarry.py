"""A game that leans on everything that a save must hold.

`version1.save` is `write_sample(path)` of it. That file may never change, nor may these
declarations: they stand for the saves that people have stored.
"""

import enum
from dataclasses import dataclass

import foretick as ft
from foretick import lab

SAMPLE_TICKS = 40


class Rock(enum.Enum):
    SAND = 0
    FLINT = 1
    JADE = 2


@dataclass
class Find:
    rock: Rock
    depth: int = 0


class Keys(ft.Input):
    push: int = ft.field(default=0, min=-9, max=9)


class Order(ft.Message):
    what: str


class Digger(ft.Entity):
    x: float = ft.field(default=0, position=True, step=0.25)
    luck: float = 0
    bag: dict[Rock, int] = ft.field(default={}, max_length=3, private=True)
    finds: list[Find] = ft.field(default=[], max_length=50)
    last_spark: int | None = None


class Spark(ft.Entity):
    born: int


class Flare(ft.Entity):
    born: int


class Pit(ft.Entity):
    cells: ft.Grid[Rock]
    motto: str = ""
    seal: bytes = ft.field(default=b"", max_length=500)
    founder: ft.Player | None = None
    hooks: list[str] = ft.field(default=[], max_length=200)


class Quarry(ft.Game[Keys]):
    entities, messages = (Digger, Spark, Flare, Pit), (Order,)
    tick_rate: int = 10
    title: str = "Quarry"
    depth: int = 5

    def start(self, world):
        world.spawn(Pit(cells=ft.Grid((40, 40), Rock.SAND), motto="Déjà vu", seal=b"\0\xff" * 200))
        self.note(world, "start")
        world.add_bot("Mole")

    def note(self, world, hook):
        world.all(Pit)[0].hooks.append(hook)

    def join(self, world, player):
        pit = world.all(Pit)[0]
        pit.founder = pit.founder or (None if player.is_bot else player)
        self.note(world, f"join {player.name}")
        world.spawn(Digger(), owner=player)

    def leave(self, world, player):
        self.note(world, f"leave {player.name}")
        super().leave(world, player)

    def on_message(self, world, player, message):
        world.save()
        raise KeyError(message.what)

    def on_error(self, world, player, error):
        pass

    def on_bot(self, world, player):
        return Keys(push=(world.input(player).push + 1) % 5)

    def step(self, world, dt):
        for each in [*world.all(Spark), *world.all(Flare)]:
            if world.tick - each.born > 20:
                world.remove(each)
        for digger in world.all(Digger):
            digger.x += world.input(digger).push
            digger.luck = world.random(digger).random()
            if world.tick % 2 == 0:
                digger.last_spark = world.spawn(Spark(born=world.tick), source=digger).id
            if world.tick % 7 == 0:
                world.spawn(Flare(born=world.tick), owner=digger.owner)
                self.dig(world, digger)
        if world.is_server and world.tick % 9 == 0:
            world.spawn(Flare(born=world.tick))

    def dig(self, world, digger):
        dice = world.random()
        rock = dice.choice([Rock.FLINT, Rock.JADE])
        for pit in world.all(Pit):
            pit.cells[dice.randrange(40), dice.randrange(40)] = rock
        digger.bag[rock] = digger.bag.get(rock, 0) + 1
        digger.finds = [*digger.finds[-9:], Find(rock, self.depth)]


def picture(world):
    """All that a game can see of a world, as plain values."""
    players = [(p.id, p.name, p.account, p.is_bot, p.is_host) for p in world.players]
    entities = [(e.id, e.owner, repr(e)) for e in world.all(ft.Entity)]
    grids = [e.cells[...] for e in world.all(ft.Entity) if hasattr(e, "cells")]
    return world.tick, world.paused, players, entities, grids


def run_to(match, tick):
    while match.world.tick < tick:
        match.advance(1 / 100)


def write_sample(path):
    with lab.Match(Quarry(title="Old Quarry", depth=7), seed=3, save=path) as match:
        match.join("Ann").close()
        match.join("Bob")
        run_to(match, SAMPLE_TICKS)
