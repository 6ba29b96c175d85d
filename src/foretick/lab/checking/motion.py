"""Ways in which motion goes wrong: a longer `dt`, a field's `step`, and a blended quaternion."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from typing import Any

from foretick.lab.checking.calls import place_of
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.fixed_globals import Conditions
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.report import CheckFailed, Finding, Report
from foretick.lab.checking.resimulate import Resimulator
from foretick.model.fields import Field
from foretick.model.game import World
from foretick.model.kinds import Group
from foretick.model.numbers import Stepped
from foretick.model.records import Entity, fields_of
from foretick.view.division import COARSE_TICKS
from foretick.world.layout import Layout
from foretick.world.native import row_id
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, find

FEWEST_MOVES = 5
MOSTLY = 0.8  # the share of the moves that must be wrong
TOO_SHORT, TOO_FAR = 0.35, 2.5  # as shares of the distance that ordinary steps go

SETTLE_S, WATCH_S = 3.0, 1.0
LOST_STEPS = 2.0  # the field steps that slowing motion must lose; steady motion always counts
STEADY = 0.9  # motion is steady if its last move is at least this share of its first
NOISE_STEPS = 1e-4

Axis = tuple[int, str, int]  # an entity's id, a field's name, and a coordinate


def held_only(played: PlayedTick, layout: Layout) -> PlayedTick:
    return PlayedTick(played.before, [layout.reset(row, layout.once) for row in played.inputs])


def suggest_rotations(schema: Schema, report: Report) -> None:
    """Warns of each quaternion that is only smooth. Engines' classes are known by their names."""
    for layout in schema.tables[ENTITIES:]:
        for field in layout.fields:
            classes = field.kind.cls.__mro__ if isinstance(field.kind, Group) else ()
            is_quaternion = any("quat" in cls.__name__.lower() for cls in classes)
            if is_quaternion and field.options.smooth and not field.options.rotation:
                finding = Finding(
                    0,
                    f"{layout.name}.{field.name} is a quaternion that is blended number by number.",
                    "smooth=True. It shrinks as it turns, and spins round when its sign flips.",
                    "Declare it with rotation=True instead.",
                )
                report.warn((layout, field.name, "rotation"), finding)


class CoarseStepCheck:
    """Compares one long step, as far entities may get, with as many ordinary steps."""

    def __init__(self, client: Resimulator, game_code: GameCode, report: Report) -> None:
        self._client, self._game_code, self._report = client, game_code, report
        self._moves: dict[Layout, list[tuple[int, int, float]]] = defaultdict(list)

    def inspect(self, played: PlayedTick, conditions: Conditions) -> None:
        client, played = self._client, held_only(played, self._client.schema.input)
        fine = client.advance(played, conditions, COARSE_TICKS)
        try:
            coarse = client.run(played, conditions, ticks=COARSE_TICKS)
        except Exception as error:
            finding = Finding(
                played.tick,
                f"step raised {error!r} {place_of(error, self._game_code)}, with a coarse dt.",
                f"it counts on a short dt. Far entities may get {COARSE_TICKS} ticks in one step.",
                "Bound what a long step can reach, or move a tick's length at a time.",
            )
            raise CheckFailed(finding) from error
        for table, layout in enumerate(client.schema.tables):
            if not layout.position or layout.predict != "auto":
                continue
            for row in played.before.tables[table]:
                ends = [find(run.tables[table], row_id(row)) for run in (fine, coarse)]
                start = layout.position_of(row)
                ways = [layout.distance(start, layout.position_of(end)) for end in ends if end]
                if len(ways) == len(ends) and ways[0]:
                    self._moves[layout].append((played.tick, row_id(row), ways[1] / ways[0]))

    def conclude(self) -> None:
        for layout, moves in self._moves.items():
            wrong = [move for move in moves if not TOO_SHORT < move[2] < TOO_FAR]
            if len(wrong) >= max(FEWEST_MOVES, MOSTLY * len(moves)):
                tick, id, share = wrong[0]
                field = layout.columns[layout.position[0]].name
                finding = Finding(
                    tick,
                    f"{layout.name}.{field} of entity {id} went {share:.0%} as far in one step"
                    f" with a coarse dt as in {COARSE_TICKS} ordinary ones.",
                    "motion that does not scale with dt. Far entities would be drawn off course.",
                    'Multiply speeds by dt, or declare the type predict="always".',
                )
                self._report.warn((layout, "coarse"), finding)


class RoundingCheck:
    """Finds a field that stands still only because each tick's change is rounded away.

    A slight push on a stick may always be lost, so with keys held it counts only if none moves it.
    """

    def __init__(self, client: Resimulator, report: Report) -> None:
        self._client, self._report = client, report
        self._stepped: dict[type, list[Field]] = {
            cls: [f for f in fields_of(cls) if any(isinstance(n, Stepped) for n in f.numbers)]
            for cls in client.game.entities
        }
        self._ticks = max(4, round(WATCH_S * client.game.tick_rate))
        self._paths: dict[Axis, list[float]] = {}
        self._stuck_when_held: dict[tuple[type, str], Finding] = {}
        self._moved: set[tuple[type, str]] = set()

    def inspect(self, played: PlayedTick, conditions: Conditions) -> None:
        if not any(self._stepped.values()):
            return
        client = self._client
        idle = PlayedTick(played.before, [])
        try:
            pushed = held_only(played, client.schema.input)
            self._stuck_when_held = (
                self._stuck(pushed, conditions, played.tick) | self._stuck_when_held
            )
            settled = client.advance(idle, conditions, round(SETTLE_S * client.game.tick_rate))
            for subject, finding in self._stuck(
                PlayedTick(settled, []), conditions, played.tick
            ).items():
                self._report.warn(subject, finding)
        except Exception:
            return  # no client runs for seconds without the server, so the game need not bear it

    def conclude(self) -> None:
        for subject, finding in self._stuck_when_held.items():
            if subject not in self._moved:
                self._report.warn(subject, finding)

    def _stuck(
        self, played: PlayedTick, conditions: Conditions, tick: int
    ) -> dict[tuple[type, str], Finding]:
        client, state = self._client, played.before
        self._paths = defaultdict(list)
        client.run(played, conditions, step=self._step_unrounded)
        unrounded, self._paths = self._paths, defaultdict(list)
        for _ in range(self._ticks):
            state = client.advance(PlayedTick(state, played.inputs), conditions, 1)
            self._sample(client.world)
        stuck: dict[tuple[type, str], Finding] = {}
        for axis, rounded in self._paths.items():
            subject = type(client.world.get(Entity, axis[0])), axis[1]
            path = unrounded.get(axis, [])
            if len(set(rounded)) > 1:
                self._moved.add(subject)
                continue
            is_whole = len(path) > self._ticks == rounded.count(path[0])
            if is_whole and (finding := self._judge(axis, path, tick)):
                stuck.setdefault(subject, finding)
        return stuck

    def _step_unrounded(self, world: World[Any], dt: float) -> None:
        self._sample(world)
        for _ in range(self._ticks):
            self._client.game.step(world, dt)
            self._sample(world)
            world.tick += 1

    def _sample(self, world: World[Any]) -> None:
        for entity in world.all(Entity):
            for field in self._stepped[type(entity)]:
                value = getattr(entity, field.name)
                parts = field.kind.items(value) if isinstance(field.kind, Group) else [value]
                for axis, part in enumerate(parts):
                    self._paths[entity.id, field.name, axis].append(part)

    def _judge(self, axis: Axis, path: list[float], tick: int) -> Finding | None:
        id, name, coordinate = axis
        cls = type(self._client.world.get(Entity, id))
        number = next(f for f in self._stepped[cls] if f.name == name).numbers[coordinate]
        if not isinstance(number, Stepped) or (
            number.nearest(path[1]) != path[1] and not number.wrap
        ):
            return None  # held by its min or max
        way = math.copysign(1 / number.step, path[1] - path[0])
        moves = [(after - before) * way for before, after in itertools.pairwise(path)]
        is_steady = moves[-1] >= STEADY * moves[0] > NOISE_STEPS
        if min(moves) > 0 and max(moves) < 1 and (is_steady or sum(moves) >= LOST_STEPS):
            return Finding(
                tick,
                f"{cls.__name__}.{name} of entity {id} sticks at {path[0]:g}, though the game"
                f" changes it by {path[1] - path[0]:.2g} a tick.",
                f"step={number.step:g} swallows the motion: each change is rounded away.",
                "Use a finer step, or none; or set a value that is dying away to its end.",
            )
        return None
