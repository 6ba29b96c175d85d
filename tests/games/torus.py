"""A world whose left and right edges join."""

import math

import foretick as ft

SIZE = 2000


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Body(ft.Entity):
    x: float = ft.field(default=0, position=True, wrap=SIZE)
    y: float = ft.field(default=0, position=True)
    speed: float = 0
    noisy: bool = False
    noise: int = 0
    sent_at: int = 0
    bursts_at: int | None = None


class Ship(Body):
    pass


class Rock(Body):
    pass


class Burst(ft.Event):
    pass


class Torus(ft.Game[Controls]):
    entities = (Ship, Rock)
    events = (Burst,)
    view_distance: float = math.inf
    predict_distance = 100
    start_x: float = SIZE - 10

    def join(self, world, player):
        world.spawn(Ship(x=self.start_x), owner=player)

    def step(self, world, dt):
        for body in world.all(Body):
            body.x += (body.speed + 300 * world.input(body).move) * dt
            if body.noisy and world.is_server:
                body.noise, body.sent_at = (body.id * world.tick) ** 7 % 2**60, world.tick
            if body.bursts_at is not None and world.tick >= body.bursts_at:
                world.emit(Burst(), source=body)
                world.remove(body)


def way(start, end):
    """From one x to another, the short way round."""
    return (end - start + SIZE / 2) % SIZE - SIZE / 2
