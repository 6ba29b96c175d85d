"""A client's clock beside a slow server, and with a skewed clock, compared with a normal match."""

import statistics
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab

FRAME_S = 1 / 60
NORMAL_S, ONSET_S, SECONDS = 5, 2, 60
LINKS = {
    "20 ms": lab.Link(rtt_ms=20),
    "150 ms ±10, 2% loss": lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02),
    "300 ms ±25, 5% loss": lab.Link(rtt_ms=300, jitter_ms=25, loss=0.05),
}
TROUBLES = {"a server at 70%": (0.7, 1.0), "a clock 1% fast": (1, 1.01), "1% slow": (1, 0.99)}


class Keys(ft.Input):
    pass


class Runner(ft.Entity):
    ticks_run: float = ft.field(default=0, position=True)


class Track(ft.Game[Keys]):
    entities = (Runner,)

    def join(self, world: ft.World[Keys], player: ft.Player) -> None:
        world.spawn(Runner(), owner=player)

    def step(self, world: ft.World[Keys], dt: float) -> None:
        for runner in world.all(Runner):
            runner.ticks_run += 1


class Played(NamedTuple):
    depths: list[float]  # each second's mean, from `ONSET_S` after the server slowed
    onset_depth: float  # the most in any frame before that
    least_speed: float  # of the drawn runner in any frame, as a share of its usual speed
    late_share: float


def run(data: Path | None) -> list[Figure]:
    figures = []
    for name, link in LINKS.items():
        normal = statistics.mean(play(link, 1, 1, SECONDS).depths)
        for trouble, (server_speed, clock_speed) in TROUBLES.items():
            played, what = play(link, server_speed, clock_speed, SECONDS), f"{name}, {trouble}"
            off = max(abs(depth - normal) for depth in played.depths)
            figures += [
                Figure(f"{what}: least speed", 100 * played.least_speed, "%", at_least=1),
                Figure(f"{what}: depth from normal", off, "ticks", at_most=2),
                Figure(f"{what}: at the onset", played.onset_depth - normal, "ticks"),
                Figure(f"{what}: late inputs", 100 * played.late_share, "%", at_most=1),
            ]
    return figures


def play(
    link: lab.Link, server_speed: float, clock_speed: float, seconds: int, prediction: str = "auto"
) -> Played:
    match = lab.Match(Track(), seed=1)
    client = match.join(link=link, clock_speed=clock_speed, prediction=prediction)
    frames_a_second, places, depths = round(1 / FRAME_S), [], []
    for frame in range((NORMAL_S + ONSET_S + seconds) * frames_a_second):
        if frame == NORMAL_S * frames_a_second:
            match.slow(server_speed)
        view = client.update(Keys())
        if frame >= NORMAL_S * frames_a_second:
            places.append(view.all(Runner)[0].ticks_run)
            depths.append(view.tick - client.confirmed.tick)
        match.advance(FRAME_S)
    settled = range(ONSET_S * frames_a_second, len(depths), frames_a_second)
    return Played(
        [statistics.mean(depths[start : start + frames_a_second]) for start in settled],
        max(depths[: settled.start]),
        min(later - earlier for earlier, later in pairwise(places)) / (FRAME_S * Track.tick_rate),
        client.stats.late_inputs / match.world.tick,
    )
