"""meteors_before.py, for any number of players. docs/porting.md explains each change.

Run it to host, or run it with the host's invite to join. Left and right steer, and Space shoots.
"""

import os
import sys

import pygame
from pygame import Vector2
from pygame.math import clamp

import foretick as ft

WIDTH, HEIGHT = 640, 480


class Controls(ft.Input):
    steer: int = ft.field(default=0, min=-1, max=1)
    fire: bool = False


class Thing(ft.Entity):
    pos: Vector2 = ft.field(step=1 / 16, position=True)


class Ship(Thing):
    score: int = 0
    loaded_at_tick: int = 0


class Bullet(Thing):
    ship_id: int


class Meteor(Thing):
    drift: float = 0.0


class Shot(ft.Event):
    pass


class Hit(ft.Event):
    pass


class Meteors(ft.Game[Controls]):
    entities = (Ship, Bullet, Meteor)
    events = (Shot, Hit)

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Ship(pos=Vector2(WIDTH / 2, HEIGHT - 30)), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        if world.is_server and world.random().random() < 2 * dt:
            world.spawn(Meteor(pos=Vector2(world.random().uniform(0, WIDTH), -20)))
        for ship in world.all(Ship):
            self.update_ship(world, ship, dt)
        for bullet in world.all(Bullet):
            self.update_bullet(world, bullet, dt)
        for meteor in world.all(Meteor):
            self.update_meteor(world, meteor, dt)

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match

    def update_ship(self, world: ft.World[Controls], ship: Ship, dt: float) -> None:
        controls = world.input(ship)
        ship.pos.x = clamp(ship.pos.x + controls.steer * 300 * dt, 16, WIDTH - 16)
        if controls.fire and world.tick >= ship.loaded_at_tick:
            ship.loaded_at_tick = world.tick + round(0.2 * self.tick_rate)
            world.spawn(Bullet(pos=ship.pos, ship_id=ship.id), owner=ship.owner, source=ship)
            world.emit(Shot(), source=ship)

    def update_bullet(self, world: ft.World[Controls], bullet: Bullet, dt: float) -> None:
        bullet.pos.y -= 480 * dt
        for meteor in world.near(Meteor, bullet.pos, 24):
            if ship := world.get(Ship, bullet.ship_id):
                ship.score += 1
            world.remove(meteor)
            world.remove(bullet)
            world.emit(Hit(), source=meteor)
        if bullet.pos.y < 0:
            world.remove(bullet)

    def update_meteor(self, world: ft.World[Controls], meteor: Meteor, dt: float) -> None:
        meteor.drift += world.random(meteor).uniform(-250, 250) * dt
        meteor.pos += Vector2(meteor.drift, 120) * dt
        if meteor.pos.y > HEIGHT + 20:
            world.remove(meteor)


LOOKS = {Ship: ("skyblue", 16), Bullet: ("yellow", 4), Meteor: ("gray60", 20)}


class Picture(pygame.sprite.Sprite):
    """Draws an entity, and holds no rules."""

    def __init__(self, thing: Thing) -> None:
        super().__init__()
        colour, radius = LOOKS[type(thing)]
        self.image = pygame.Surface((2 * radius, 2 * radius), pygame.SRCALPHA)
        pygame.draw.circle(self.image, colour, (radius, radius), radius)
        self.rect = self.image.get_frect()
        self.thing_id = thing.id

    def update(self, view: ft.View) -> None:
        thing = view.get(Thing, self.thing_id)
        if thing and self.rect:
            self.rect.center = thing.pos
        else:
            self.kill()


def beep(period: int) -> pygame.mixer.Sound:
    return pygame.mixer.Sound(buffer=(b"\x08" * period + b"\xf8" * period) * (8000 // period))


def play(client: ft.Client[Meteors]) -> None:
    print("Invite:", client.invite)
    pygame.init()
    if not pygame.mixer.get_init():  # there is no sound card, so play in silence
        os.environ["SDL_AUDIODRIVER"] = "dummy"
        pygame.mixer.init()
    screen, clock = pygame.display.set_mode((WIDTH, HEIGHT)), pygame.Clock()
    font = pygame.Font(None, 28)
    sounds = {Shot: beep(100), Hit: beep(600)}
    sprites: pygame.sprite.Group[Picture] = pygame.sprite.Group()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        keys = pygame.key.get_pressed()
        steer = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]
        view = client.update(Controls(steer=steer, fire=keys[pygame.K_SPACE]))
        sprites.add(Picture(thing) for thing in view.appeared(Thing))
        sprites.update(view)
        for event in view.events(ft.Event):
            sounds[type(event)].play()
        screen.fill("gray10")
        sprites.draw(screen)
        if ship := view.mine(Ship):
            pygame.draw.circle(screen, "white", ship.pos, 20, width=2)
            screen.blit(font.render(f"Score: {ship.score}", True, "white"), (10, 10))
        pygame.display.flip()
        clock.tick(60)


if __name__ == "__main__":
    with ft.join(Meteors, sys.argv[1]) if sys.argv[1:] else ft.host(Meteors()) as client:
        play(client)
