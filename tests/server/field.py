"""An open field with things to see and to hide, and ways to play on it."""

import math
import random

import foretick as ft
from foretick import lab

FRAME_S = 1 / 60


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)
    fire: bool = ft.field(default=False, once=True)
    plan: int = ft.field(default=0, private=True)


class Placed(ft.Entity):
    x: float = ft.field(default=0, step=1 / 16, position=True)
    y: float = ft.field(default=0, step=1 / 16, position=True)
    cloaked: bool = False


class Pawn(Placed):
    ammo: int = ft.field(default=0, private=True)


class Rock(Placed):
    mark: int = 0


class Cart(Placed):
    """It rolls along x. A noisy one changes in a way that no client can foresee."""

    speed: float = 0
    noisy: bool = False
    noise: int = 0
    more_noise: int = 0
    noise_tick: int = 0


class Sign(ft.Entity):
    mark: int = 0


class Bang(ft.Event):
    mark: int = 0


class Field(ft.Game[Controls]):
    entities = (Pawn, Rock, Cart, Sign)
    events = (Bang,)

    tick_rate: int = 30
    snapshot_rate: float = math.inf
    view_distance: float = math.inf
    predict_distance: float = 50.0
    speed: float = 150.0

    def join(self, world, player):
        if not player.name.startswith("Spectator"):
            world.spawn(Pawn(), owner=player)

    def step(self, world, dt):
        for pawn in world.all(Pawn):
            controls = world.input(pawn)
            pawn.x += controls.move * self.speed * dt
            if controls.fire:
                world.emit(Bang(), source=pawn)
        for cart in world.all(Cart):
            cart.x += cart.speed * dt
            if cart.noisy and world.is_server:
                cart.noise = (cart.id * world.tick) ** 3 % 1_000_003
                cart.more_noise = cart.noise**3 % 2**30
                cart.noise_tick = world.tick


class Cloaks(Field):
    def can_see(self, world, player, entity):
        return not getattr(entity, "cloaked", False)


def frames(match, client, seconds, controls=None, others=(), frame_s=FRAME_S):
    """The client's views. `others` are clients, each with its controls."""
    for _ in range(round(seconds / frame_s)):
        for other, held in others:
            other.update(held)
        yield client.update(controls or Controls())
        match.advance(frame_s)


def play(match, client, seconds, controls=None, others=()):
    """The last view."""
    for view in frames(match, client, seconds, controls, others):  # noqa: B007
        pass
    return view


def pawn_of(match, player):
    return next(pawn for pawn in match.world.all(Pawn) if pawn.owner == player)


def ids(entities):
    return {entity.id for entity in entities}


def crowded(count, link=None, prediction="off", game=None, **options):
    """A match with noisy carts, the first the nearest, and its one client."""
    match = lab.Match(game or Field(), seed=1, **options)
    for place in range(count):
        match.world.spawn(Cart(y=10 + 5 * place, speed=60, noisy=True))
    return match, match.join("Ann", link=link, prediction=prediction)


def scatter(match, count, seed=1):
    rng = random.Random(seed)
    for _ in range(count):
        x, y = rng.uniform(-3000, 3000), rng.uniform(-3000, 3000)
        match.world.spawn(Rock(x=x, y=y, mark=rng.randrange(1000)))


def rocks(world):
    return [(rock.id, rock.x, rock.y, rock.mark) for rock in world.all(Rock)]


def remote_of(match, client):
    return next(
        remote for remote in match._server.clients.remotes if remote.player == client.player
    )
