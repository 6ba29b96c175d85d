"""The CPU and the error of each way to predict, at 250 ms, and what "auto" makes of a costly step.

A frame's cost is `update` and `view.all` of every type, since a view makes its entities only when
asked. It is measured with each mode alone, and Python's cycle collector on.

To compare the modes, each has a match with the same seed, and they take turns frame by frame. The
collector is then off, or one mode would pay for walking the objects of all five. With
FORETICK_PLOTS set to a folder, it draws modes.png there.
"""

import gc
import math
import os
import statistics
import time
from pathlib import Path

from benchmarks import crowd
from benchmarks.crowd import DRONES, PLAYERS, Crowd, Drone
from benchmarks.figures import Figure
from benchmarks.plain import Runner, Truth
from foretick import lab

FRAME_S = 1 / 60
WARM_UP_S, SECONDS = 4, 15
FRAMES = round((WARM_UP_S + SECONDS) / FRAME_S)
CPU_BARS = {"full": None, "coarse": 0.45, "nearby": 0.25, "server": 0.25, "off": None}
ERROR_BARS = {"coarse": 1.5, "server": 1.5}


class Watcher:
    def __init__(self, game: Crowd, mode: str, rtt_ms: float) -> None:
        self.match = lab.Match(game, seed=1)
        self.client = self.match.join(link=lab.Link(rtt_ms=rtt_ms), prediction=mode)
        self.truth = Truth()
        self.frames_ms: list[float] = []
        self.near_shares: list[float] = []
        self.prediction_ms: list[float] = []
        self.match._clock.stopwatch = lambda entity_steps: time.thread_time()  # as outside the lab

    def frame(self, seconds: float) -> None:
        controls = Crowd.scripts[0].at(seconds)
        began = time.thread_time()
        view = self.client.update(controls)
        runners, _ = view.all(Runner), view.all(Drone)
        ended = time.thread_time()
        self.match.advance(FRAME_S)
        self.truth.note(self.match.world)
        me = view.mine(Runner)
        if seconds < WARM_UP_S or me is None:
            return
        self.frames_ms.append(1000 * (ended - began))
        self.prediction_ms.append(self.client.stats.prediction_ms)
        # Every mode is scored at the client's own tick, which "off" does not draw.
        tick = self.client._time_sync.tick
        for runner in runners:
            is_far = math.dist((runner.x, runner.y), (me.x, me.y)) > Crowd.predict_distance
            self.truth.drawn("own" if runner is me else "far" if is_far else "near", tick, runner)
        for state in self.client._predictor.near.states[:1]:
            self.near_shares.append(sum(map(len, state.tables[-2:])) / (PLAYERS + DRONES))


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    crowd.cast(data)
    figures = [figure for mode in CPU_BARS for figure in alone(mode)] + costly_step()
    gc.disable()
    try:
        return figures + compare_modes()
    finally:
        gc.enable()


def alone(mode: str) -> list[Figure]:
    gc.collect()  # The matches that have ended are not this client's garbage.
    watcher = Watcher(Crowd(), mode, 250)
    for frame in range(FRAMES):
        watcher.frame(frame * FRAME_S)
    return frame_costs(mode, watcher)


def frame_costs(label: str, watcher: Watcher, bar_ms: float | None = None) -> list[Figure]:
    frames_ms = sorted(watcher.frames_ms)
    p99_ms = frames_ms[len(frames_ms) * 99 // 100]
    return [
        Figure(f"{label}: a frame, mean", statistics.mean(frames_ms), "ms"),
        Figure(f"{label}: a frame, p99", p99_ms, "ms", at_most=bar_ms),
        Figure(f"{label}: the slowest frame", frames_ms[-1], "ms"),
    ]


def compare_modes() -> list[Figure]:
    watchers = {mode: Watcher(Crowd(), mode, 250) for mode in CPU_BARS}
    for frame in range(FRAMES):
        for watcher in watchers.values():
            watcher.frame(frame * FRAME_S)
    cpu_ms = {mode: statistics.mean(each.prediction_ms) for mode, each in watchers.items()}
    frame_ms = {mode: statistics.mean(each.frames_ms) for mode, each in watchers.items()}
    errors = {mode: each.truth.mean_error("far") for mode, each in watchers.items()}
    figures = []
    for mode, watcher in watchers.items():
        near_share = statistics.mean(watcher.near_shares or [0])
        figures += [
            Figure(f"{mode}: a frame, collector off", frame_ms[mode], "ms"),
            Figure(f"{mode}: a frame / full", frame_ms[mode] / frame_ms["full"]),
            Figure(f"{mode}: prediction", cpu_ms[mode], "ms"),
            Figure(
                f"{mode}: prediction / full", cpu_ms[mode] / cpu_ms["full"], at_most=CPU_BARS[mode]
            ),
            Figure(f"{mode}: stepped at the full rate", 100 * near_share, "%"),
            Figure(f"{mode}: own pawn's error", watcher.truth.mean_error("own")),
            Figure(f"{mode}: near players' error", watcher.truth.mean_error("near")),
            Figure(f"{mode}: far players' error", errors[mode]),
            Figure(
                f"{mode}: that / full", errors[mode] / errors["full"], at_most=ERROR_BARS.get(mode)
            ),
        ]
    if folder := os.environ.get("FORETICK_PLOTS"):
        plot(cpu_ms, errors, Path(folder) / "modes.png")
    return figures


def costly_step() -> list[Figure]:
    gc.collect()
    watcher = Watcher(Crowd(step_ms=2), "auto", 300)
    modes, delays_ms = [], []
    for frame in range(FRAMES):
        watcher.frame(frame * FRAME_S)
        modes.append(watcher.client.stats.prediction)
        delays_ms.append(watcher.client.stats.input_delay_ms)
    changes = sum(modes[frame] != modes[frame - 1] for frame in range(1, len(modes)))
    label = f"auto with a 2 ms step, in {modes[-1]}"
    return [
        *frame_costs(label, watcher, bar_ms=1000 * FRAME_S),
        Figure(f"{label}: input delay, most", max(delays_ms), "ms", at_most=0),
        Figure(f"{label}: changes of mode", changes),
    ]


def plot(cpu_ms: dict[str, float], errors: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure as Picture

    picture = Picture(figsize=(8, 2.8), layout="constrained")
    titles = ("Prediction's CPU in a frame, ms", "Far players' mean error, in units")
    for axes, title, values in zip(picture.subplots(1, 2), titles, (cpu_ms, errors), strict=True):
        axes.bar_label(axes.bar(list(values), list(values.values()), color="#4878a8"), fmt="%.2f")
        axes.set_title(title)
        axes.margins(y=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(path, dpi=100)
