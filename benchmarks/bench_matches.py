"""Pauses at every ping and in every mode, and how soon a crashed player is back."""

import random
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import median

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab

FRAME_S = 1 / 60
MODES = ("full", "coarse", "nearby", "server", "off")
LINKS = (
    lab.Link(),
    lab.Link(rtt_ms=60, jitter_ms=5, loss=0.01),
    lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02),
    lab.Link(rtt_ms=300, jitter_ms=25, loss=0.05),
)
PAUSES = 20
CRASHES = 20


class Keys(ft.Input):
    fire: bool = ft.field(default=False, once=True)


class Runner(ft.Entity):
    x: float = ft.field(default=0, step=1 / 64, position=True)
    shots: int = 0


class Shot(ft.Event):
    number: int


class Track(ft.Game[Keys]):
    entities = (Runner,)
    events = (Shot,)

    def start(self, world: ft.World[Keys]) -> None:
        for place in range(20):
            world.spawn(Runner(x=200 * place))

    def join(self, world: ft.World[Keys], player: ft.Player) -> None:
        world.spawn(Runner(), owner=player)

    def step(self, world: ft.World[Keys], dt: float) -> None:
        for runner in world.all(Runner):
            runner.x += 30 * dt
            if world.input(runner).fire:
                runner.shots += 1
                world.emit(Shot(number=runner.shots), source=runner, to=runner.owner)


def pauses(mode: str) -> Counter[str]:
    """Counts what went wrong, for four players who fire all through a run of pauses."""
    chance, match = random.Random(mode), lab.Match(Track(), seed=MODES.index(mode))
    clients = [match.join(link=link, prediction=mode) for link in LINKS]
    seen: list[list[ft.View]] = [[] for _ in clients]
    wrong: Counter[str] = Counter()

    def play(seconds: float, fires: bool = True) -> None:
        for _ in range(round(seconds / FRAME_S)):
            for client, views in zip(clients, seen, strict=True):
                views.append(client.update(Keys(fire=fires and chance.random() < 0.05)))
            match.advance(FRAME_S)

    play(3)
    for _ in range(PAUSES):
        match.world.pause()
        play(2)
        wrong["apart"] += sum(not v[-1].paused or v[-1].tick != match.world.tick for v in seen)
        match.world.resume()
        play(1 + chance.random())
    play(2, fires=False)
    for views in seen:
        wrong["backwards"] += sum(later.tick < earlier.tick for earlier, later in pairwise(views))
        wrong["cancelled"] += sum(len(view.cancelled(Shot)) for view in views)
        shots = Counter(shot.number for view in views for shot in view.events(Shot))
        mine = views[-1].mine(Runner)
        assert mine is not None and mine.shots
        wrong["miscounted"] += sum(shots[number] != 1 for number in range(1, mine.shots + 1))
    return wrong


def join_times_s(link: lab.Link, seed: int) -> tuple[float, float]:
    """A first join, and the time from that client's last packet until its successor plays."""
    match = lab.Match(Track(), seed, max_players=1)
    with tempfile.TemporaryDirectory() as folder:
        old = match.join(link=link, identity=Path(folder, "key"))
        first_s = match.time
        for _ in range(60 + seed):
            old.update(Keys())
            match.advance(FRAME_S)
        match.link(old, lab.Link(loss=1))
        died_at = match.time
        assert match.join(link=link, identity=Path(folder, "key")).player == old.player
    return first_s, match.time - died_at


def run(data: Path | None) -> list[Figure]:
    wrong = sum(map(pauses, MODES), Counter[str]())
    figures = [
        Figure("Frames whose tick ran backwards", wrong["backwards"], "", at_most=0),
        Figure("Screens that did not stop on the server's tick", wrong["apart"], "", at_most=0),
        Figure("Events cancelled", wrong["cancelled"], "", at_most=0),
        Figure("Events doubled or lost", wrong["miscounted"], "", at_most=0),
    ]
    for link in LINKS:
        firsts_s, backs_s = zip(*(join_times_s(link, n) for n in range(CRASHES)), strict=True)
        where = f"Back after a crash, at {link.rtt_ms:g} ms"
        figures += [
            Figure(f"A first join, at {link.rtt_ms:g} ms: median", median(firsts_s), "s"),
            Figure(f"{where}: median", median(backs_s), "s", at_most=2),
            Figure(f"{where}: longest", max(backs_s), "s"),
        ]
    return figures
