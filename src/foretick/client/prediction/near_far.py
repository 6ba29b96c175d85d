"""Divides a state into the near set and the far set.

Near are the player's own entities, those without a position, types that ask for it, and whatever is
within `predict_distance` or will come that close during the lead.

A division stands for a few ticks. So a near set that was foreseen needs no re-simulation, and the
far set is re-simulated only when it is chosen anew.
"""

from __future__ import annotations

import math
from typing import Any

from foretick.client.prediction.proximity import Avatar, Proximity, ViewerPath
from foretick.client.prediction.rollback import Rollback
from foretick.model.game import Game, overrides
from foretick.model.player import Player
from foretick.world.simulation import Simulation
from foretick.world.spatial.positions import coordinates
from foretick.world.state import State
from foretick.world.world import World

DIVISION_S, LONGEST_DIVISION_S = 1 / 15, 1 / 10
WARNING = 2.0  # times the lead: a fast entity must finish sliding before it gets to the player
LINGER = 1.75  # times the depth: one that leaves must be simulated until it has slid back
NEAREST_FEW = 16  # are near, in a game that sets no `predict_distance`


class NearFarSplit:
    def __init__(self, scratch_world: Simulation, me: Player) -> None:
        """`scratch_world` is a spare world, in which the game's `viewpoint` can see a whole state."""
        schema = scratch_world.store.schema
        self.tables = {
            table: Proximity(schema.tables[table], me.id)
            for table in schema.entity_tables
            if schema.tables[table].position and schema.tables[table].predict == "auto"
        }
        self._scratch_world = scratch_world
        self._me = me
        self._avatar = Avatar(schema.tables, me.id)
        self._viewpoint: list[float] | None = None
        self._lasts_ticks = max(1, round(DIVISION_S * scratch_world.game.tick_rate))
        self._most_ticks = max(1, round(LONGEST_DIVISION_S * scratch_world.game.tick_rate))
        self._split_at = -math.inf

    def restart(self, game: Game[Any]) -> None:
        self._scratch_world.game, self._viewpoint = game, None

    def resume(self, near: State | None) -> None:
        """Says what was near while no division was being made."""
        for table, proximity in self.tables.items():
            proximity.start_from([] if near is None else near.tables[table])
        self._split_at = -math.inf

    def still_near(self, state: State, last: Rollback) -> State:
        """The near set, by the last division. `last` is the last near set."""
        predicted = last.state_at(state.tick) or (last.states[-1] if last.states else None)
        tables = state.tables.copy()
        for table, proximity in self.tables.items():
            foreseen = [] if predicted is None else predicted.tables[table]
            tables[table] = proximity.still_near(tables[table], foreseen)
        return State(state.tick, tables)

    def is_due(self, tick: int, is_convenient: bool) -> bool:
        """A division costs a re-simulation, so it waits a little for one that is needed anyway."""
        return tick - self._split_at >= (self._lasts_ticks if is_convenient else self._most_ticks)

    def divide(self, state: State, last: Rollback, depth: int, slides: bool) -> tuple[State, State]:
        """The near set and the far. Both hold what is always near. `last` is the last near set.

        If drawn times slide as entities cross, they are near for longer, on both sides.
        """
        start, end = self._way(state, last)
        path = ViewerPath(start, end, depth + self._lasts_ticks - 1, WARNING if slides else 1.0)
        linger_ticks = round(LINGER * depth) if slides and self._split_at > -math.inf else 0
        for table, proximity in self.tables.items():
            proximity.measure(state.tables[table], state.tick, path)
        radius, nearer, further = self._radius(), state.tables.copy(), state.tables.copy()
        for table, proximity in self.tables.items():
            nearer[table], further[table] = proximity.divide(radius, linger_ticks)
        self._split_at = state.tick
        return State(state.tick, nearer), State(state.tick, further)

    def _way(self, state: State, last: Rollback) -> tuple[list[float], list[float]]:
        """The viewpoint in this state, and as last predicted."""
        if overrides(self._scratch_world.game, "viewpoint"):
            self._scratch_world.restore(state)
            start = self._look_from(self._scratch_world.world)
            end = self._look_from(last.simulation.world) if last.states else None
        else:
            start = self._avatar.position(state.tables)
            end = self._avatar.position(last.states[-1].tables) if last.states else None
        self._viewpoint = start or self._viewpoint
        start = self._viewpoint or [0.0, 0.0, 0.0]
        return start, end or start

    def _look_from(self, world: World[Any]) -> list[float] | None:
        viewpoint = self._scratch_world.game.viewpoint(world, self._me)
        return None if viewpoint is None else coordinates(viewpoint)

    def _radius(self) -> float:
        if self._viewpoint is None:
            return 0.0
        if self._scratch_world.game.predict_distance:
            return self._scratch_world.game.predict_distance
        distances = sorted([d for each in self.tables.values() for d in each.distances if d])
        return distances[NEAREST_FEW - 1] if len(distances) > NEAREST_FEW else math.inf
