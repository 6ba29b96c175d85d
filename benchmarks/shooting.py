"""A shooting range, in metres: runners move as in plain.py, and a shot is a ray at one's head."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import foretick as ft
from benchmarks import plain
from benchmarks.data import YAW_UNITS_PER_TURN
from foretick import lab

SPEED = 5.0
HEAD_RADIUS = 0.15
HALF_WIDTH = 15.0
NEAREST = 1.0  # Nobody aims at a target that is closer than this.
TARGETS_FPS = 30  # Those who only run need no more, as their recordings have no more.
WARM_UP_S, COOL_DOWN_S = 2.0, 0.6

Moves = Callable[[float], plain.Controls]  # by the time


class Controls(ft.Input):
    forward: int = ft.field(default=0, min=-1, max=1)
    strafe: int = ft.field(default=0, min=-1, max=1)
    facing: int = ft.field(default=0, wrap=YAW_UNITS_PER_TURN)
    aim: float = 0.0  # in radians
    target: int = 0  # The id of the one that is aimed at, so that a lucky hit does not count.
    shot: int = 0  # Its number, so that each event is told from the next.
    fire: bool = ft.field(default=False, once=True, aimed=True)
    hold: bool = ft.field(default=False, aimed=True)


class Runner(ft.Entity):
    x: float = ft.field(default=0, step=1 / 1024, min=-HALF_WIDTH, max=HALF_WIDTH, position=True)
    y: float = ft.field(default=0, step=1 / 1024, min=-HALF_WIDTH, max=HALF_WIDTH, position=True)
    vx: float = ft.field(default=0, step=1 / 1024)
    vy: float = ft.field(default=0, step=1 / 1024)


class Hit(ft.Event):
    shot: int = ft.field(exact=True)


class Verdict(NamedTuple):
    """What the server made of one shot."""

    shooter: int
    miss: float  # how far the ray passed from the middle of the head
    displacement: float  # how far the target was from where it was judged to be


@dataclass
class Score:
    verdicts: list[Verdict] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Score") -> "Score":
        return Score(self.verdicts + other.verdicts, self.counts + other.counts)

    @property
    def hits(self) -> float:
        """The share of the shots that hit. One that the server never judged has missed."""
        hits = sum(verdict.miss <= HEAD_RADIUS for verdict in self.verdicts)
        return hits / max(self.counts["fired"], len(self.verdicts))

    @property
    def denied(self) -> float:
        return self.counts["cancelled"] / self.counts["shown"]


VERDICTS: list[Verdict] = []  # Only the server adds to it.


class Range(ft.Game[Controls]):
    entities = (Runner,)
    events = (Hit,)
    predict_distance = 8.0  # So targets often cross between the near set and the far.
    tick_rate: int = 30
    compensates: bool = True

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        angle, radius = 2.4 * player.id, min(12, 3 * (player.id - 1))
        world.spawn(Runner(x=radius * math.cos(angle), y=radius * math.sin(angle)), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for runner in world.all(Runner):
            run(runner, world.input(runner), dt)
        for runner in world.all(Runner):
            controls = world.input(runner)
            if controls.fire or controls.hold:
                self.shoot(world, runner, controls)

    def shoot(self, world: ft.World[Controls], runner: Runner, controls: Controls) -> None:
        seen = world.as_seen_by(runner) if self.compensates else world
        me, target = seen.get(Runner, runner.id), seen.get(Runner, controls.target)
        if me is None or target is None:
            return
        miss = abs(offset(me, target, controls.aim))
        if miss <= HEAD_RADIUS:
            world.emit(Hit(shot=controls.shot), source=runner, to=runner.owner)
        if world.is_server and (live := world.get(Runner, target.id)):
            moved = math.dist((live.x, live.y), (target.x, target.y))
            VERDICTS.append(Verdict(runner.id, miss, moved))


def run(runner: Runner, controls: Controls, dt: float) -> None:
    angle = controls.facing * math.tau / YAW_UNITS_PER_TURN
    cos, sin = math.cos(angle), math.sin(angle)
    scale = SPEED / (math.hypot(controls.forward, controls.strafe) or 1)
    grip = 1 - (1 - plain.GRIP) ** (dt * 30)
    runner.vx += (scale * (controls.forward * cos - controls.strafe * sin) - runner.vx) * grip
    runner.vy += (scale * (controls.forward * sin + controls.strafe * cos) - runner.vy) * grip
    runner.x += runner.vx * dt
    runner.y += runner.vy * dt


def offset(me: Runner, target: Runner, aim: float) -> float:
    """How far to the left of the ray the target is."""
    return (target.y - me.y) * math.cos(aim) - (target.x - me.x) * math.sin(aim)


def strafing(seconds: float) -> plain.Controls:
    return plain.Controls(strafe=1 if seconds % 1.4 < 0.7 else -1)


def dodging(seed: int) -> Moves:
    """A made-up player, who takes a new direction two or three times a second."""

    def moves(seconds: float) -> plain.Controls:
        generator = random.Random(f"{seed} {int(seconds * 2.5 + seed / 7)}")
        return plain.Controls(forward=1, facing=generator.randrange(YAW_UNITS_PER_TURN))

    return moves


class Rifleman:
    """Plays one client. At `rate` shots a second, it aims exactly at someone in its last view."""

    def __init__(self, client: ft.Client[Range], moves: Moves, rate: float, holds: bool) -> None:
        self.client, self.counts = client, Counter[str]()
        self._moves, self._rate, self._holds = moves, rate, holds
        self._random = random.Random(client.player.id)
        self._view: ft.View | None = None
        self._due_s = WARM_UP_S + self._random.random()

    def play_frame(self, seconds: float, may_fire: bool) -> None:
        moves = self._moves(seconds)
        controls = Controls(forward=moves.forward, strafe=moves.strafe, facing=moves.facing)
        if self._rate and may_fire and seconds >= self._due_s and self._aim(controls):
            controls.fire, controls.hold = not self._holds, self._holds
            if not self._holds:
                self._due_s += self._random.uniform(0.7, 1.3) / self._rate
                self.counts["fired"] += 1
                controls.shot = self.counts["fired"]
        self._view = view = self.client.update(controls)
        self.counts.update(shown=len(view.events(Hit)), cancelled=len(view.cancelled(Hit)))

    def _aim(self, controls: Controls) -> bool:
        me = self._view.mine(Runner) if self._view else None
        if self._view is None or me is None:
            return False
        others = [r for r in self._view.all(Runner) if math.hypot(r.x - me.x, r.y - me.y) > NEAREST]
        if others:
            target = self._random.choice(others)
            controls.aim, controls.target = math.atan2(target.y - me.y, target.x - me.x), target.id
        return bool(others)


def play(
    targets: Sequence[Moves],
    link: lab.Link,
    *,
    seconds: float,
    fps: float = 60,
    prediction: str = "full",
    shares: bool = False,
    holds: bool = False,
    all_fire: bool = False,
    game: Range | None = None,
    prepare: Callable[[lab.Match[Range], ft.Client[Range]], object] = lambda match, shooter: None,
    **options: Any,
) -> Score:
    """One shooter strafes and fires 7 shots a second. With `all_fire`, so does every target."""
    VERDICTS.clear()
    match = lab.Match(game or Range(), seed=1, share_inputs=shares, **options)
    shooter = match.join(link=link, prediction=prediction, share_inputs=shares)
    players = [Rifleman(shooter, strafing, 7, holds)]
    for moves in targets:
        mode = prediction if all_fire else "off"
        client = match.join(link=link, prediction=mode, share_inputs=shares, wait=False)
        players.append(Rifleman(client, moves, 7 * all_fire, holds))
    while any(player.client.status == "connecting" for player in players):
        for player in players:
            player.client.update(Controls())
        match.advance(1 / TARGETS_FPS)
    for one, other in itertools.combinations(players if shares else (), 2):
        match.link(one.client, other.client, lab.Link(rtt_ms=link.rtt_ms / 3))
    prepare(match, shooter)
    for frame in range(round((WARM_UP_S + seconds + COOL_DOWN_S) * fps)):
        is_targets_frame = all_fire or frame * TARGETS_FPS % fps < TARGETS_FPS
        for player in players if is_targets_frame else players[:1]:
            player.play_frame(frame / fps, frame / fps < WARM_UP_S + seconds)
        match.advance(1 / fps)
    counts = sum((player.counts for player in players), Counter[str]())
    shots = match._server.shots
    assert shots is not None
    counts.update(clamped=shots.clamped_claims(), steps=shots.history.world.steps)
    counts.update(servers_steps=match._server._prediction.world.steps)
    counts.update(bytes_up=shooter.stats.bytes_up, ticks=match.world.tick)
    return Score(VERDICTS.copy(), counts)
