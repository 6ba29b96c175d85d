"""What brief snapshots save, and what they cost when more are lost in a row than was foreseen.

Each real snapshot is coded again as it would be if it relied on nothing. A snapshot is *wasted* if
it arrives and the client has to drop it, for want of those that it relies on.
"""

import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import foretick as ft
from benchmarks import bench_bandwidth
from benchmarks.figures import Figure
from foretick import lab
from foretick.arena import Arena
from foretick.arena.bots import think
from foretick.wire.bits import Writer
from foretick.wire.snapshot import Snapshot, encode

SECONDS = 60
LINKS = {
    "150 ms, 2% loss": lab.Link(rtt_ms=150, loss=0.02),
    "300 ms, 2% loss": lab.Link(rtt_ms=300, loss=0.02),
    "300 ms, 10% loss": lab.Link(rtt_ms=300, loss=0.1),
    "300 ms, 2% loss in bursts of 3": lab.Link(rtt_ms=300, loss=0.02, burst=3),
}


class Keys(ft.Input):
    move: int = 0


class Bubble(ft.Entity):
    y: float = ft.field(default=0, step=1 / 16, position=True)
    text: str = ""


class Said(ft.Event):
    text: str


class Chatter(ft.Game[Keys]):
    """Four times a second someone says 40 letters, in an event and in a bubble that floats up."""

    entities = (Bubble,)
    events = (Said,)

    def step(self, world: ft.World[Keys], dt: float) -> None:
        for bubble in world.all(Bubble):
            bubble.y += 20 * dt
            if bubble.y > 40:
                world.remove(bubble)
        chance = world.random()
        if chance.random() < 4 * dt:
            text = "".join(chance.choice(string.ascii_lowercase) for _ in range(40))
            world.spawn(Bubble(text=text))
            world.emit(Said(text=text))


class Tally:
    """Follows the snapshots to one client."""

    def __init__(self, match: lab.Match[Any], client: ft.Client[Any]) -> None:
        self.saved_bytes = self.arrived = self.wasted = 0
        remotes = match._server.clients.remotes
        self._remote = next(each for each in remotes if each.player == client.player)
        self._accept = client._receiver.accept
        self._trainer, self._last_tick = match._server._trainer, 0
        self._last_payload = b""
        client._receiver.accept = self._on_payload

    def _on_payload(self, payload: bytes, arrival: float) -> Snapshot | None:
        """No link here reorders packets, but a probe of the path's size repeats one."""
        snapshot = self._accept(payload, arrival)
        if payload != self._last_payload:
            self._last_payload = payload
            self.arrived += 1
            self.wasted += snapshot is None
        return snapshot

    def after_tick(self) -> None:
        sender = self._remote.sender
        sent, base, codebook = sender.last, sender.acked.base, self._trainer._offered
        if sent is not None and sent.recent is not None and sent.tick != self._last_tick:
            self.saved_bytes -= len(encode(Writer(), sent, base, codebook))
            sent.recent, self._last_tick = None, sent.tick
            self.saved_bytes += len(encode(Writer(), sent, base, codebook))


def play(
    label: str, match: lab.Match[Any], clients: list[ft.Client[Any]], hand: Callable[[int], Any]
) -> list[Figure]:
    for client in clients:
        client.update(hand(0))
    tallies = [Tally(match, client) for client in clients]
    before = sum(client.stats.bytes_down for client in clients)
    for _ in range(SECONDS * bench_bandwidth.TICK_RATE):
        for number, client in enumerate(clients):
            client.update(hand(number))
        match.advance(1 / bench_bandwidth.TICK_RATE)
        for each in tallies:
            each.after_tick()
    down = sum(client.stats.bytes_down for client in clients) - before
    saved = sum(each.saved_bytes for each in tallies)
    wasted = sum(each.wasted for each in tallies) / sum(each.arrived for each in tallies)
    return [
        Figure(f"{label}: bytes saved", 100 * saved / (down + saved), "%"),
        Figure(f"{label}: snapshots wasted", 100 * wasted, "%"),
    ]


def arena(name: str, link: lab.Link) -> list[Figure]:
    game = Arena(score_limit=1000)
    match = lab.Match(game, seed=1)
    clients = [match.join(link=link, prediction="off") for _ in range(8)]
    return play(
        f"arena, {name}", match, clients, lambda n: think(match.world, game.map, clients[n].player)
    )


def rockets(name: str, link: lab.Link) -> list[Figure]:
    match = lab.Match(bench_bandwidth.Brawl(bursts_at_walls=True), seed=1)
    hands = bench_bandwidth.generated()
    clients = [match.join(link=link, prediction="off") for _ in hands]
    return play(f"rockets, {name}", match, clients, lambda number: next(hands[number]))


def chatter(name: str, link: lab.Link) -> list[Figure]:
    match = lab.Match(Chatter(), seed=1)
    clients = [match.join(link=link, prediction="off") for _ in range(8)]
    return play(f"text, {name}", match, clients, lambda number: Keys())


def run(data: Path | None) -> list[Figure]:
    games = arena, rockets, chatter
    return [each for game in games for item in LINKS.items() for each in game(*item)]
