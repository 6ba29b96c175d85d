"""Carts that roll along x, and things that they carry at a fixed reach."""

import math

import foretick as ft


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Thing(ft.Entity):
    x: float = ft.field(default=0, position=True)
    y: float = ft.field(default=0, position=True)
    cloaked: bool = False
    noise: int = 0
    sent_at: int = 0


class Cart(Thing):
    """Its owner steers it. One without an owner keeps its speed."""

    speed: float = 0


class Load(Thing):
    carrier: int | None = ft.field(default=None, attached=True)
    reach: float = 0


class Label(ft.Entity):
    on: int | None = ft.field(default=None, attached=True)


class Convoy(ft.Game[Controls]):
    entities = (Load, Cart, Label)
    view_distance: float = math.inf
    snapshot_rate: float = math.inf
    predict_distance = 200
    noisy: bool = False

    def join(self, world, player):
        world.spawn(Cart(), owner=player)

    def can_see(self, world, player, entity):
        return not getattr(entity, "cloaked", False)

    def step(self, world, dt):
        for cart in world.all(Cart):
            cart.x += (cart.speed + 300 * world.input(cart).move) * dt
        for load in world.all(Load):
            if carrier := world.get(Thing, load.carrier):
                load.x = carrier.x + load.reach
        for thing in world.all(Thing) if self.noisy and world.is_server else ():
            thing.noise, thing.sent_at = (thing.id * world.tick) ** 7 % 2**40, world.tick


def load_on(world, carrier, reach=0, **fields):
    load = Load(x=carrier.x + reach, y=carrier.y, carrier=carrier.id, reach=reach, **fields)
    return world.spawn(load)
