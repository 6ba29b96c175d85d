"""The CPU and the error of each way to predict, at 250 ms, and what "auto" makes of a costly step.

Each mode has a match of its own with the same seed, and they take turns frame by frame. With
FORETICK_PLOTS set to a folder, it draws modes.png there.
"""

import gc
import math
import os
import statistics
import time
from pathlib import Path

from benchmarks import crowd
from benchmarks.crowd import DRONES, PLAYERS, Crowd
from benchmarks.figures import Figure
from benchmarks.plain import Runner, Truth
from foretick import lab

FRAME_S = 1 / 60
WARM_UP_S, SECONDS = 4, 15
CPU_BARS = {"full": None, "coarse": 0.45, "nearby": 0.25, "server": 0.25, "off": None}
ERROR_BARS = {"coarse": 1.5, "server": 1.5}


class Watcher:
    def __init__(self, game: Crowd, mode: str, rtt_ms: float) -> None:
        self.match = lab.Match(game, seed=1)
        self.client = self.match.join(link=lab.Link(rtt_ms=rtt_ms), prediction=mode)
        self.truth = Truth()
        self.updates_s: list[float] = []
        self.near_shares: list[float] = []
        self.prediction_ms: list[float] = []
        self.match._clock.stopwatch = lambda entity_steps: time.thread_time()  # as outside the lab

    def frame(self, seconds: float) -> None:
        controls = Crowd.scripts[0].at(seconds)
        began = time.thread_time()
        view = self.client.update(controls)
        spent_s = time.thread_time() - began
        self.match.advance(FRAME_S)
        self.truth.note(self.match.world)
        me = view.mine(Runner)
        if seconds < WARM_UP_S or me is None:
            return
        self.updates_s.append(spent_s)
        self.prediction_ms.append(self.client.stats.prediction_ms)
        # Every mode is scored at the client's own tick, which "off" does not draw.
        tick = self.client._time_sync.tick
        for runner in view.all(Runner):
            is_far = math.dist((runner.x, runner.y), (me.x, me.y)) > Crowd.predict_distance
            self.truth.drawn("own" if runner is me else "far" if is_far else "near", tick, runner)
        for state in self.client._predictor.near.states[:1]:
            self.near_shares.append(sum(map(len, state.tables[-2:])) / (PLAYERS + DRONES))


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    crowd.cast(data)
    gc.disable()  # or it walks what the scoring keeps, in the middle of an update
    try:
        return [*compare_modes(), *costly_step()]
    finally:
        gc.enable()


def compare_modes() -> list[Figure]:
    watchers = {mode: Watcher(Crowd(), mode, 250) for mode in CPU_BARS}
    for frame in range(round((WARM_UP_S + SECONDS) / FRAME_S)):
        for watcher in watchers.values():
            watcher.frame(frame * FRAME_S)
    cpu_ms = {mode: statistics.mean(each.prediction_ms) for mode, each in watchers.items()}
    update_ms = {mode: 1000 * statistics.mean(each.updates_s) for mode, each in watchers.items()}
    errors = {mode: each.truth.mean_error("far") for mode, each in watchers.items()}
    figures = []
    for mode, watcher in watchers.items():
        near_share = statistics.mean(watcher.near_shares or [0])
        figures += [
            Figure(f"{mode}: all of update", update_ms[mode], "ms"),
            Figure(f"{mode}: all of update / full", update_ms[mode] / update_ms["full"]),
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
    watcher = Watcher(Crowd(step_ms=2), "auto", 300)
    modes, delays_ms = [], []
    for frame in range(round((WARM_UP_S + SECONDS) / FRAME_S)):
        watcher.frame(frame * FRAME_S)
        modes.append(watcher.client.stats.prediction)
        delays_ms.append(watcher.client.stats.input_delay_ms)
    updates_ms = sorted(1000 * each for each in watcher.updates_s)
    changes = sum(modes[frame] != modes[frame - 1] for frame in range(1, len(modes)))
    label = f"auto with a 2 ms step, in {modes[-1]}"
    return [
        Figure(f"{label}: mean update", statistics.mean(updates_ms), "ms"),
        Figure(f"{label}: p99", updates_ms[len(updates_ms) * 99 // 100], "ms", at_most=1000 / 60),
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
