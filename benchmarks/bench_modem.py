"""Eight players fight in the arena, each over a 33.6 kbit/s link with a round trip of 250 ms."""

import statistics
from pathlib import Path

from benchmarks.figures import Figure
from foretick import lab
from foretick.arena import Arena
from foretick.arena.bots import think
from foretick.link.pipe import HEADER_BYTES, Pipe

KBPS = 33.6
MODEM = lab.Link(rtt_ms=250, bandwidth_kbps=KBPS)
PLAYERS = 8
SETTLING_S = 4


class Meter:
    """Notes what is put on one direction of a link."""

    def __init__(self, pipe: Pipe[object]) -> None:
        self.bits = 0
        self.waits_ms: list[float] = []
        put = pipe.put

        def put_and_note(item: object, size: int, now: float) -> None:
            self.bits += 8 * (size + HEADER_BYTES)
            put(item, size, now)
            self.waits_ms.append(pipe.queue_ms)

        pipe.put = put_and_note


def fight(seconds: float, frame_rate: int = 60, prediction: str = "auto") -> list[Figure]:
    """The arena's own bots hold the keys. Each figure is the worst player's."""
    game = Arena(score_limit=1000)
    match = lab.Match(game, seed=1)
    clients = [match.join(link=MODEM, prediction=prediction) for _ in range(PLAYERS)]

    def play(seconds: float) -> None:
        for _ in range(round(seconds * frame_rate)):
            for client in clients:
                client.update(think(match.world, game.map, client.player))
            match.advance(1 / frame_rate)

    play(SETTLING_S)
    ups = [Meter(match._carriers[client].up) for client in clients]
    downs = [Meter(match._carriers[client].down) for client in clients]
    before = [client.stats.late_inputs for client in clients]
    play(seconds)
    late = max(client.stats.late_inputs - n for client, n in zip(clients, before, strict=True))
    meters = ups + downs
    p99s = [statistics.quantiles(m.waits_ms, n=100, method="inclusive")[-1] for m in meters]
    return [
        Figure("down", max(m.bits for m in downs) / seconds / 1000, "kbit/s", at_most=KBPS),
        Figure("up", max(m.bits for m in ups) / seconds / 1000, "kbit/s", at_most=KBPS),
        Figure("packets down", min(len(m.waits_ms) for m in downs) / seconds, "/s", at_least=15),
        Figure(
            "mean wait", max(statistics.mean(m.waits_ms) for m in meters), "ms", at_most=1000 / 30
        ),
        Figure("p99 wait", max(p99s), "ms"),
        Figure("late inputs", 100 * late / (seconds * game.tick_rate), "%", at_most=1),
    ]


def run(data: Path | None) -> list[Figure]:
    return fight(60)
