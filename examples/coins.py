"""A race for coins. Run it to host, or run it with the host's invite to join."""

import sys

import pygame
from pygame.math import Vector2, clamp

import foretick as ft


class Controls(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)
    y: int = ft.field(default=0, min=-1, max=1)


class Pawn(ft.Entity):
    pos: Vector2 = ft.field(position=True)
    score: int = 0


class Coin(ft.Entity):
    pos: Vector2 = ft.field(position=True)


class Coins(ft.Game[Controls]):
    entities = (Pawn, Coin)

    def start(self, world: ft.World[Controls]) -> None:
        world.spawn(Coin(pos=Vector2(600, 300)))

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Pawn(pos=Vector2(400, 300)), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for pawn in world.all(Pawn):
            controls = world.input(pawn)
            pawn.pos.x = clamp(pawn.pos.x + controls.x * 250 * dt, 20, 780)
            pawn.pos.y = clamp(pawn.pos.y + controls.y * 250 * dt, 20, 580)
            for coin in world.near(Coin, pawn.pos, 30):
                pawn.score += 1
                dice = world.random(coin)
                coin.pos = Vector2(dice.uniform(20, 780), dice.uniform(20, 580))
                world.teleport(coin)

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match


def play(client: ft.Client[Coins]) -> None:
    print("Invite:", client.invite)
    pygame.init()
    screen, clock, font = pygame.display.set_mode((800, 600)), pygame.Clock(), pygame.Font(None, 28)
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        keys = pygame.key.get_pressed()
        x, y = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT], keys[pygame.K_DOWN] - keys[pygame.K_UP]
        view = client.update(Controls(x=x, y=y))
        screen.fill("gray10")
        for coin in view.all(Coin):
            pygame.draw.circle(screen, "gold", coin.pos, 10)
        for pawn in view.all(Pawn):
            colour = "skyblue" if pawn.owner == client.player else "salmon"
            pygame.draw.circle(screen, colour, pawn.pos, 20)
            screen.blit(font.render(f"{pawn.score:2}", True, "black"), pawn.pos - (10, 9))
        pygame.display.flip()
        clock.tick(60)


if __name__ == "__main__":
    with ft.join(Coins, sys.argv[1]) if sys.argv[1:] else ft.host(Coins()) as client:
        play(client)
