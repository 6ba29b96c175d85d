"""Divides a state into the near set, which is predicted at the full rate, and the far set.

Near are the player's own entities, those without a position, types that ask for it, and whatever is
within `predict_distance` or will come that close while the division is in use. Entities that are
attached to each other are near if any of them is.

At 60 ticks a second a division stands for 4 to 6 ticks. With a depth of 15 ticks, the fourth
snapshot that it serves is predicted to 18 ticks from now. Say that `predict_distance` is 100 and
the player stands still. A rocket 250 away that closes by 10 a tick will then be at 70, so it is
near already. A drone only 150 away that closes by 2 a tick will be at 114, so it is far. What is
near stays so until it is beyond 110.

A client divides in order to predict. The server does the same when it rebuilds that client's view.
"""

from __future__ import annotations

import math
from typing import Any

from foretick.model.game import Game, World, overrides
from foretick.model.player import Player
from foretick.view.proximity import Avatar, Proximity, ViewerPath
from foretick.world.simulation import Simulation
from foretick.world.spatial.attachments import Attachments, Group
from foretick.world.spatial.positions import coordinates
from foretick.world.state import State

COARSE_TICKS = 4  # In "coarse" mode, the far set is stepped this many ticks at a time.
FUTURE_REACH = 2.0  # The server's future is extrapolated to this many times its length.
DIVISION_S, LONGEST_DIVISION_S = 1 / 15, 1 / 10
# Where the far set is drawn in the past, an entity's drawn time slides as it crosses. One that
# approaches is looked for this many depths ahead, so that it has finished sliding when it arrives.
LOOK_AHEAD = 2.0
LINGER = 1.75  # One that leaves stays near for this many depths, until it has slid back.
NEAREST_FEW = 16  # This many entities are near in a game that sets no `predict_distance`.


class Division:
    """Decides which entities are near one player, and remembers that until the next time."""

    def __init__(self, scratch_world: Simulation, me: Player) -> None:
        """`scratch_world` is only restored, so that the game's `viewpoint` sees a whole state."""
        schema = scratch_world.store.schema
        self.tables = {
            table: Proximity(schema.tables[table], me.id)
            for table in schema.entity_tables
            if schema.tables[table].position and schema.tables[table].predict == "auto"
        }
        self._scratch_world = scratch_world
        self._me = me
        self._avatar = Avatar(schema.tables, me.id)
        self._layouts = schema.tables
        self._attachments = Attachments(schema.tables)
        self._viewpoint: list[float] | None = None
        self._lasts_ticks = max(1, round(DIVISION_S * scratch_world.game.tick_rate))
        self._most_ticks = max(1, round(LONGEST_DIVISION_S * scratch_world.game.tick_rate))
        self.divided_at = -math.inf

    def restart(self, game: Game[Any]) -> None:
        self._scratch_world.game, self._viewpoint = game, None

    def resume(self, near: State | None) -> None:
        """Starts over after a change of mode, from what was near in the last one."""
        for table, proximity in self.tables.items():
            proximity.start_from([] if near is None else near.tables[table])
        self.divided_at = -math.inf

    def leaving(self) -> dict[int, dict[int, float]]:
        """For each divided table, the ids that are near only until they have slid back."""
        return {table: proximity.leaving for table, proximity in self.tables.items()}

    def still_near(self, state: State, predicted: State | None) -> State:
        """The near set by the last division. Call it for every snapshot, even before `divide`."""
        tables = state.tables.copy()
        for table, proximity in self.tables.items():
            predicted_rows = [] if predicted is None else predicted.tables[table]
            tables[table] = proximity.still_near(tables[table], predicted_rows)
        self._attachments.update(state.tables)
        return State(state.tick, tables)

    def stands(self, tick: int, can_wait: bool) -> bool:
        """Whether the last division still serves at this tick."""
        lasts_ticks = self._most_ticks if can_wait else self._lasts_ticks
        return tick - self.divided_at < lasts_ticks and not self._parts_a_group()

    def divide(
        self,
        state: State,
        ahead: State | None,
        tick: int,
        slides: bool,
        world: World[Any] | None = None,
    ) -> tuple[State, State]:
        """The near set and the far set. Both hold what is always near.

        `ahead` is the furthest that has been predicted, and `tick` the one to be reached now. If
        drawn times slide as entities cross, they come near sooner and leave later. A `world` that
        holds `ahead` already saves restoring it.
        """
        depth = max(1, tick - state.tick)
        start = self._viewpoint = self._viewpoint_in(state) or self._viewpoint
        start = start or [0.0, 0.0, 0.0]
        end = (ahead and self._viewpoint_in(ahead, world)) or start
        path = ViewerPath(start, end, depth + self._lasts_ticks - 1, LOOK_AHEAD if slides else 1.0)
        linger_ticks = round(LINGER * depth) if slides and self.divided_at > -math.inf else 0
        for table, proximity in self.tables.items():
            proximity.measure(state.tables[table], state.tick, path)
        radius, nearer, further = self._radius(), state.tables.copy(), state.tables.copy()
        for table, proximity in self.tables.items():
            nearer[table], further[table] = proximity.divide(radius, linger_ticks)
        for table, untils in self._near_with_their_groups().items():
            nearer[table], further[table] = self.tables[table].keep_near(untils)
        self.divided_at = state.tick
        return State(state.tick, nearer), State(state.tick, further)

    def _parts_a_group(self) -> bool:
        groups = map(self._near_untils, self._attachments.groups)
        return any(any(untils) and not all(untils) for untils in groups)

    def _near_with_their_groups(self) -> dict[int, dict[int, float]]:
        """By table and id, the tick until which the last of each one's group is near."""
        found: dict[int, dict[int, float]] = {}
        for group in self._attachments.groups:
            if until := max(self._near_untils(group), default=0):
                for table, id in group:
                    if table in self.tables:
                        found.setdefault(table, {})[id] = until
        return found

    def _near_untils(self, group: Group) -> list[float]:
        return [
            self.tables[table].near_until(id) if table in self.tables else math.inf
            for table, id in group
            if self._layouts[table].predict != "never"
        ]

    def _viewpoint_in(self, state: State, world: World[Any] | None = None) -> list[float] | None:
        scratch = self._scratch_world
        if not overrides(scratch.game, "viewpoint"):
            return self._avatar.position(state.tables)
        if world is None:
            scratch.restore(state)
        viewpoint = scratch.game.viewpoint(world or scratch.world, self._me)
        return None if viewpoint is None else coordinates(viewpoint)

    def _radius(self) -> float:
        if self._viewpoint is None:
            return 0.0
        if self._scratch_world.game.predict_distance:
            return self._scratch_world.game.predict_distance
        distances = sorted([d for each in self.tables.values() for d in each.distances if d])
        return distances[NEAREST_FEW - 1] if len(distances) > NEAREST_FEW else math.inf
