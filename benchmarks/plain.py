"""An open plain on which recorded players run about, and a way to measure how they are drawn."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path

import foretick as ft
from benchmarks import data as recorded
from benchmarks.data import YAW_UNITS_PER_TURN, InputRow

SPEED = 300.0
GRIP = 0.3  # of the gap to the wished velocity, in a tick of 1/30 s
KEY_TURN = 6  # yaw units in a tick, for players who turn with keys

Point = tuple[float, float]


class Controls(ft.Input):
    forward: int = ft.field(default=0, min=-1, max=1)
    strafe: int = ft.field(default=0, min=-1, max=1)
    facing: int = ft.field(default=0, wrap=YAW_UNITS_PER_TURN)


class Runner(ft.Entity):
    x: float = ft.field(default=0, step=1 / 64, position=True)
    y: float = ft.field(default=0, step=1 / 64, position=True)
    vx: float = ft.field(default=0, step=1 / 64)
    vy: float = ft.field(default=0, step=1 / 64)


class Plain(ft.Game[Controls]):
    entities = (Runner,)

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Runner(), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for runner in world.all(Runner):
            run(runner, world.input(runner), dt)


def run(runner: Runner, controls: Controls, dt: float) -> None:
    """At 30 ticks this is `v += (wish - v) * 0.3`."""
    angle = controls.facing * math.tau / YAW_UNITS_PER_TURN
    cos, sin = math.cos(angle), math.sin(angle)
    scale = SPEED / (math.hypot(controls.forward, controls.strafe) or 1)
    grip = 1 - (1 - GRIP) ** (dt * recorded.INPUT_TICK_RATE)
    runner.vx += (scale * (controls.forward * cos - controls.strafe * sin) - runner.vx) * grip
    runner.vy += (scale * (controls.forward * sin + controls.strafe * cos) - runner.vy) * grip
    runner.x += runner.vx * dt
    runner.y += runner.vy * dt


# Equal controls are one object, or the cycle collector would walk every recorded tick.
_shared_controls = functools.cache(Controls)


class Script:
    """One recorded player's controls, by the time."""

    def __init__(self, rows: list[InputRow], start_s: float = 0) -> None:
        self._start_s = start_s
        self._controls = []
        facing = 0
        for row in rows:
            facing = (facing + row.yaw + KEY_TURN * row.turn_key) % YAW_UNITS_PER_TURN
            controls = _shared_controls(forward=row.forward, strafe=row.strafe, facing=facing)
            self._controls.append(controls)

    def at(self, seconds: float) -> Controls:
        tick = int((self._start_s + seconds) * recorded.INPUT_TICK_RATE)
        return self._controls[tick % len(self._controls)]


def scripts(data: Path, start_s: float = 20) -> Iterator[list[Script]]:
    """Each recorded game's players."""
    for _, players in recorded.inputs(data):
        yield [Script(rows, start_s) for rows in players]


class Truth:
    """Where the server had each entity at each tick, against which drawn places are scored."""

    def __init__(self) -> None:
        self._places: dict[int, dict[int, Point]] = {}
        self._drawn: dict[str, list[tuple[float, int, Point]]] = {}

    def note(self, world: ft.World[Controls]) -> None:
        """Call it at least once a tick."""
        if world.tick not in self._places:
            self._places[world.tick] = {each.id: (each.x, each.y) for each in world.all(Runner)}

    def drawn(self, label: str, tick: float, runner: Runner) -> None:
        self._drawn.setdefault(label, []).append((tick, runner.id, (runner.x, runner.y)))

    def mean_error(self, label: str) -> float:
        errors = []
        for tick, id, place in self._drawn[label]:
            before = self._places.get(math.floor(tick), {}).get(id)
            after = self._places.get(math.floor(tick) + 1, {}).get(id)
            if before and after:
                true = [a + (b - a) * (tick % 1) for a, b in zip(before, after, strict=True)]
                errors.append(math.dist(true, place))
        return sum(errors) / len(errors)
