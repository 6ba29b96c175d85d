"""Prints a digest of every datagram of a seeded match, whose values need more than 32 bits.

If two platforms print the same, a client on one works with a server on the other.
"""

import hashlib
import random
from unittest import mock

import foretick as ft
from foretick import lab
from foretick.link import Pipe

WIDE = {"min": -(2**52), "max": 2**52}
MODES = "full", "coarse", "nearby", "server", "off"


class Keys(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)
    gift: int = ft.field(default=0, once=True, **WIDE)


class Paid(ft.Event):
    amount: int = ft.field(**WIDE)


class Banker(ft.Entity):
    x: float = ft.field(default=2.0**33, step=1 / 64, position=True)
    y: float = ft.field(default=0, step=0.01, wrap=500, position=True)
    drift: float = 0
    balance: int = ft.field(default=0, **WIDE)
    gifts: list[int] = ft.field(default=[], max_length=50, **WIDE)
    notes: dict[str, float] = ft.field(default={}, max_length=8)


class Vault(ft.Entity):
    boxes: ft.Grid[int] = ft.field(**WIDE)


class Bank(ft.Game[Keys]):
    entities = (Banker, Vault)
    events = (Paid,)

    def start(self, world):
        world.spawn(Vault(boxes=ft.Grid((70, 70), 2**40)))

    def join(self, world, player):
        world.spawn(Banker(), owner=player)

    def step(self, world, dt):
        (vault,) = world.all(Vault)
        for banker in world.all(Banker):
            keys, dice = world.input(banker), world.random(banker)
            banker.x += keys.move * 90 * dt
            banker.y += 170 * dt
            banker.balance += 2**33 * len(world.near(Banker, (banker.x, banker.y), 40))
            if keys.gift:
                banker.drift = dice.uniform(-1e12, 1e12)
                banker.gifts = [*banker.gifts[-40:], keys.gift]
                banker.notes[dice.choice("aéß日")] = dice.random()
                vault.boxes[dice.randrange(70), dice.randrange(70)] = -dice.getrandbits(50)
                world.emit(Paid(amount=keys.gift), source=banker)


def digest_of_match(seed):
    digest, dice = hashlib.sha256(), random.Random(seed)
    put = Pipe.put

    def digest_and_put(pipe, packet, size, now):
        digest.update(packet[0])
        return put(pipe, packet, size, now)

    with mock.patch.object(Pipe, "put", digest_and_put):
        match = lab.Match(Bank(), seed, password="sesame", max_byte_rate=6000)
        link = lab.Link(rtt_ms=120, jitter_ms=10, loss=0.03)
        clients = [match.join(link=link, password="sesame", prediction=mode) for mode in MODES]
        for _ in range(300):
            for client in clients:
                gift = dice.getrandbits(50) if dice.random() < 0.05 else 0
                client.update(Keys(move=dice.randint(-1, 1), gift=gift))
            match.advance(1 / 60)
    assert all(len(banker.gifts) > 3 for banker in clients[0].confirmed.all(Banker))
    return digest.hexdigest()


if __name__ == "__main__":
    print(digest_of_match(1))
