"""How smoothly other players are drawn, beside a linear fade of the same corrections."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import plain
from benchmarks.figures import Figure
from benchmarks.plain import Plain, Point, Runner, Script, Truth
from foretick import lab
from foretick.world.layout import Layout
from foretick.world.state import ENTITIES, State, find

USES_DATA = True

FRAME_S = 1 / 60
SECONDS = 30
FADE_S = 0.1
LAYOUT = Layout(Runner)


class Score(NamedTuple):
    error: float  # the mean distance from the true place
    squared_jerk: float


class Fade:
    """The baseline, for one axis: a correction becomes an offset, which falls to 0 in 100 ms."""

    def __init__(self) -> None:
        self._value: float | None = None
        self._offset = self._left_s = 0.0

    def draw(self, then: float, now: float) -> float:
        if self._value is not None and (error := self._value - then):
            older, newer = abs(self._offset), abs(error)
            self._left_s = (older * self._left_s + newer * FADE_S) / (older + newer)
            self._offset += error
        self._offset *= 1 - FRAME_S / self._left_s if self._left_s > FRAME_S else 0.0
        self._left_s -= FRAME_S
        self._value = now
        return now + self._offset


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    figures = []
    for rtt_ms in (150, 250):
        error, jerk = ratios(list(plain.scripts(data)), rtt_ms)
        figures += [
            Figure(f"others' RMS jerk at {rtt_ms} ms / a linear fade's", jerk, at_most=0.7),
            Figure(f"others' mean error at {rtt_ms} ms / a linear fade's", error, at_most=1),
        ]
    return figures


def ratios(games: list[list[Script]], rtt_ms: float, seconds: float = SECONDS) -> Point:
    """The view's mean error and RMS jerk, each divided by the fade's."""
    views, fades = zip(*[scores(scripts, rtt_ms, seconds) for scripts in games], strict=True)
    error = sum(each.error for each in views) / sum(each.error for each in fades)
    jerk = sum(each.squared_jerk for each in views) / sum(each.squared_jerk for each in fades)
    return error, math.sqrt(jerk)


def scores(scripts: list[Script], rtt_ms: float, seconds: float) -> Iterator[Score]:
    """The view's, and then the fade's."""
    match, truth, link = lab.Match(Plain(), seed=1), Truth(), lab.Link(rtt_ms=rtt_ms)
    watcher = match.join(link=link, prediction="full")
    clients = [watcher, *[match.join(link=link, prediction="off") for _ in scripts[1:]]]
    fades = {runner.id: (Fade(), Fade()) for runner in match.world.all(Runner)}
    paths: dict[str, dict[int, list[Point]]] = {"view": {}, "fade": {}}
    then = 0.0
    for frame in range(round(seconds / FRAME_S)):
        pairs = zip(clients, scripts, strict=True)
        view, *_ = [client.update(script.at(frame * FRAME_S)) for client, script in pairs]
        states = watcher._predictor.near.states
        for runner in view.all(Runner) if frame * FRAME_S > 1 else ():
            if runner.owner != watcher.player:
                ends = [predicted(states, runner.id, tick) for tick in (then, view.tick)]
                x, y = map(Fade.draw, fades[runner.id], *ends)
                for label, place in (("view", (runner.x, runner.y)), ("fade", (x, y))):
                    runner.x, runner.y = place
                    truth.drawn(label, view.tick, runner)
                    paths[label].setdefault(runner.id, []).append(place)
        then = view.tick
        match.advance(FRAME_S)
        truth.note(match.world)
    for label, by_id in paths.items():
        yield Score(truth.mean_error(label), sum(map(squared_jerk, by_id.values())))


def predicted(states: list[State], id: int, tick: float) -> list[float]:
    """Where the prediction has a runner, before any easing."""
    place = math.ceil(tick) - states[0].tick
    rows = [find(state.tables[ENTITIES], id) for state in states[place - 1 : place + 1]]
    start, end = map(LAYOUT.position_of, rows)
    return [b - (b - a) * (math.ceil(tick) - tick) for a, b in zip(start, end, strict=True)]


def squared_jerk(path: list[Point]) -> float:
    """The sum of the squares of the path's third differences."""
    for _ in range(3):
        path = [(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(path)]
    return sum(x * x + y * y for x, y in path)
