"""What would be gained and lost if a new entity or an event went in only its first few snapshots.

Today each goes in every snapshot until one is acknowledged. The saving is the most that any scheme
could make: each snapshot is coded again with the later copies simply left out, though a real one
would still have to name the entity and move it. One is *late* if all its first copies were lost.
It would then wait a round trip for the server to learn of that, and not just for the next snapshot.
"""

from collections import Counter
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
from foretick.world.native import row_id
from foretick.world.state import ENTITIES, find

COPIES = (1, 2, 3)
SECONDS = 30
LINKS = {
    "2% loss": lab.Link(rtt_ms=150, loss=0.02),
    "2% loss in bursts of 3": lab.Link(rtt_ms=150, loss=0.02, burst=3),
}


class Tally:
    """Follows the snapshots to one client."""

    def __init__(self, match: lab.Match[Any], client: ft.Client[Any]) -> None:
        self.saved_bytes = Counter[int]()  # by the number of copies
        self.sent_in: dict[object, list[int]] = {}  # the ticks of each new thing's snapshots
        self.arrived: set[int] = set()
        self._server, self._client, self._last_tick = match._server, client, 0
        remotes = self._server.clients.remotes
        self._sender = next(each for each in remotes if each.player == client.player).sender

    def update(self) -> None:
        """Call it after every tick and every frame. No link here brings two snapshots in one."""
        self.arrived.add(int(self._client.confirmed.tick))
        sent, base = self._sender.last, self._sender.acked.base
        if sent is None or sent.tick == self._last_tick or sent.gone is not None:
            return
        self._last_tick = sent.tick
        tables = [sent.rows(table) for table in range(len(sent.tables))]
        new = {
            row_id(row)
            for table in range(ENTITIES, len(tables))
            for row in tables[table]
            if find(base.table(table).rows, row_id(row)) is None
        }
        for thing in [*new, *sent.events]:
            self.sent_in.setdefault(thing, []).append(sent.tick)

        def size(copies: float) -> int:
            dropped = {each for each in [*new, *sent.events] if len(self.sent_in[each]) > copies}
            kept = [[row for row in rows if row_id(row) not in dropped] for rows in tables]
            snapshot = Snapshot(sent.tick, tables[:ENTITIES] + kept[ENTITIES:])
            snapshot.events = [event for event in sent.events if event not in dropped]
            return len(encode(Writer(), snapshot, base, self._server._trainer._offered))

        whole = size(float("inf"))
        self.saved_bytes.update({copies: whole - size(copies) for copies in COPIES})

    def late(self, copies: int) -> int:
        return sum(
            self.arrived.isdisjoint(ticks[:copies]) and not self.arrived.isdisjoint(ticks)
            for ticks in self.sent_in.values()
        )


def play(
    label: str, match: lab.Match[Any], clients: list[ft.Client[Any]], hand: Callable[[int], Any]
) -> list[Figure]:
    tallies = [Tally(match, client) for client in clients]
    before = sum(client.stats.bytes_down for client in clients)
    for _ in range(SECONDS * bench_bandwidth.TICK_RATE):
        for number, client in enumerate(clients):
            client.update(hand(number))
            tallies[number].update()
        match.advance(1 / bench_bandwidth.TICK_RATE)
    down = sum(client.stats.bytes_down for client in clients) - before
    things = sum(len(each.sent_in) for each in tallies)
    figures = []
    for copies in COPIES:
        saved = sum(each.saved_bytes[copies] for each in tallies)
        late = sum(each.late(copies) for each in tallies)
        figures.append(Figure(f"{label}, {copies}: bytes saved at most", 100 * saved / down, "%"))
        figures.append(Figure(f"{label}, {copies}: late", 100 * late / things, "%"))
    return figures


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


def run(data: Path | None) -> list[Figure]:
    return [each for game in (arena, rockets) for item in LINKS.items() for each in game(*item)]
