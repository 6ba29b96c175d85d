"""Ball physics in pymunk. Run it to host, or with the host's invite to join. The arrows push.

The solver remembers contacts, and that cannot be rolled back cheaply. So each step sets the bodies
from the entities and reads them back, and the server's snapshots mend the drift that is left.
"""

import math
import sys
from functools import cached_property
from itertools import pairwise

import pygame
import pymunk
from pymunk import Vec2d

import foretick as ft

WIDTH, HEIGHT, RADIUS, WALL = 640, 480, 24, 100


class Controls(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)
    y: int = ft.field(default=0, min=-1, max=1)


class Ball(ft.Entity, predict="always"):  # any ball can knock any other, so simulate them together
    pos: Vec2d = ft.field(position=True)
    vel: Vec2d = Vec2d(0, 0)
    degrees: float = ft.field(default=0, wrap=360)
    spin: float = 0.0  # radians a second


class Table:
    """The engine's side. It keeps nothing that a step relies on."""

    def __init__(self) -> None:
        self.space = pymunk.Space()
        self.space.damping = 0.5
        self.bodies: dict[int, pymunk.Body] = {}
        left, top, right, bottom = -WALL, -WALL, WIDTH + WALL, HEIGHT + WALL
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        for start, end in pairwise(corners):
            wall = pymunk.Segment(self.space.static_body, start, end, WALL)
            wall.elasticity, wall.friction = 0.9, 0.5
            self.space.add(wall)

    def keep_only(self, ids: set[int]) -> None:
        for id in [id for id in self.bodies if id not in ids]:
            body = self.bodies.pop(id)
            self.space.remove(body, *body.shapes)

    def place(self, ball: Ball) -> pymunk.Body:
        if ball.id not in self.bodies:
            body = self.bodies[ball.id] = pymunk.Body()
            shape = pymunk.Circle(body, RADIUS)
            shape.mass, shape.elasticity, shape.friction = 1, 0.9, 0.5
            self.space.add(body, shape)
        body = self.bodies[ball.id]
        body.position, body.velocity, body.angular_velocity = ball.pos, ball.vel, ball.spin
        body.angle = math.radians(ball.degrees)
        return body


class Balls(ft.Game[Controls]):
    entities = (Ball,)
    tick_rate = 60

    @cached_property
    def table(self) -> Table:
        return Table()

    def start(self, world: ft.World[Controls]) -> None:
        for column in range(3):
            for row in range(column + 1):
                world.spawn(Ball(pos=Vec2d(400 + 45 * column, 245 + 52 * row - 26 * column)))

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Ball(pos=Vec2d(100, 180 + 60 * (player.id % 4))), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        balls = world.all(Ball)
        self.table.keep_only({ball.id for ball in balls})
        bodies = [self.table.place(ball) for ball in balls]
        for ball, body in zip(balls, bodies, strict=True):
            push = world.input(ball)
            body.velocity += Vec2d(push.x, push.y) * 600 * dt
        self.table.space.step(dt)
        for ball, body in zip(balls, bodies, strict=True):
            ball.pos, ball.vel, ball.spin = body.position, body.velocity, body.angular_velocity
            ball.degrees = math.degrees(body.angle)

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match


def play(client: ft.Client[Balls]) -> None:
    print("Invite:", client.invite)
    screen, clock = pygame.display.set_mode((WIDTH, HEIGHT)), pygame.Clock()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        keys = pygame.key.get_pressed()
        x, y = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT], keys[pygame.K_DOWN] - keys[pygame.K_UP]
        view = client.update(Controls(x=x, y=y))
        screen.fill("darkgreen")
        for ball in view.all(Ball):
            colour = "skyblue" if ball.owner == client.player else "salmon"
            pygame.draw.circle(screen, colour if ball.owner else "ivory", ball.pos, RADIUS)
            spot = ball.pos + Vec2d(RADIUS / 2, 0).rotated_degrees(ball.degrees)
            pygame.draw.circle(screen, "black", spot, 4)
        pygame.display.flip()
        clock.tick(60)


def main() -> None:
    # The client is no global, since pymunk can crash on exit if one still holds a Space.
    with ft.join(Balls, sys.argv[1]) if sys.argv[1:] else ft.host(Balls()) as client:
        play(client)


if __name__ == "__main__":
    main()
