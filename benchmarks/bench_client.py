"""A client's CPU for a frame with prediction off, in a busy world and in a large, idle one.

If FORETICK_BASELINE names a Python that has another version of Foretick, that one runs this same
file in turns with ours, and the figures are compared. So it uses only the public API.
"""

import math
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import foretick as ft
from foretick import lab

FRAME_S = 1 / 60
ROUNDS = 3
WORLDS = {"busy": (532, 0, 0.6), "idle": (0, 50_000, 0.2)}  # moving and idle entities, and the bar


class Keys(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Body(ft.Entity):
    x: float = ft.field(step=1 / 64, position=True)
    y: float = ft.field(step=1 / 64, position=True)
    vx: float = ft.field(default=0, step=1 / 64)
    vy: float = ft.field(default=0, step=1 / 64)


class Yard(ft.Game[Keys]):
    """The player's own body is in the same table as the idle ones, so that table always changes."""

    entities = (Body,)
    tick_rate = 60
    moving: int = 0
    idle: int = 0

    def start(self, world: ft.World[Keys]) -> None:
        chance = random.Random(1)
        for number in range(self.moving + self.idle):
            speed, angle = 200 * (number < self.moving), chance.uniform(0, 7)
            x, y = chance.uniform(0, 4000), chance.uniform(0, 4000)
            world.spawn(Body(x=x, y=y, vx=speed * math.cos(angle), vy=speed * math.sin(angle)))

    def join(self, world: ft.World[Keys], player: ft.Player) -> None:
        world.spawn(Body(x=0, y=0), owner=player)

    def step(self, world: ft.World[Keys], dt: float) -> None:
        bodies = world.all(Body)
        for body in bodies[: self.moving]:
            body.x += body.vx * dt
            body.y += body.vy * dt
        for body in bodies[self.moving + self.idle :]:
            body.x += world.input(body).move * 200 * dt


def frame_s(name: str) -> float:
    """The mean of `update`, and in the busy world of `view.all` too."""
    moving, idle, _ = WORLDS[name]
    match = lab.Match(Yard(moving=moving, idle=idle), seed=1)
    client = match.join(link=lab.Link(rtt_ms=100), prediction="off")
    while len(client.confirmed.all(Body)) <= moving + idle:
        for _ in range(20):
            client.update(Keys())
            match.advance(FRAME_S)
    costs = []
    for _ in range(120 if idle else 400):
        began = time.thread_time()
        view = client.update(Keys(move=1))
        if moving:
            view.all(Body)
        costs.append(time.thread_time() - began)
        match.advance(FRAME_S)
    return statistics.mean(costs[len(costs) // 2 :])


def run(data: Path | None) -> list[object]:
    from benchmarks.figures import Figure  # The other version runs this file alone.

    figures: list[object] = []
    for name, (_, _, bar) in WORLDS.items():
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(frame_s(name))
            if python := os.environ.get("FORETICK_BASELINE"):
                theirs.append(float(subprocess.check_output([python, "-I", __file__, name])))
        figures.append(Figure(f"{name}: a frame", 1000 * statistics.median(ours), "ms"))
        if theirs:
            share = statistics.median(ours) / statistics.median(theirs)
            figures.append(Figure(f"{name}: that over the baseline's", share, "x", at_most=bar))
    return figures


if __name__ == "__main__":
    print(frame_s(sys.argv[1]))
