"""Restores the newest snapshot and re-simulates to the client's tick.

The near set is stepped at the full rate. In "full" it is the whole world, and in "off" it is empty.
The far set is stepped coarsely, taken from the server's future, or left to be interpolated.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from foretick.client.prediction.deferred import Course, Patcher
from foretick.client.prediction.events import PredictedEvents
from foretick.client.prediction.mispredictions import Mispredictions
from foretick.client.prediction.modes import COARSE_TICKS, SPLITTING
from foretick.client.prediction.near_far import NearFarSplit
from foretick.client.prediction.remote_inputs import InputPredictor
from foretick.client.prediction.rollback import Rollback
from foretick.model.game import Game
from foretick.model.player import Player
from foretick.wire.baseline import Baseline
from foretick.wire.snapshot import Snapshot
from foretick.world.simulation import Simulation
from foretick.world.state import ENTITIES, Rows, State


class Predictor:
    def __init__(
        self,
        simulation: Callable[[], Simulation],
        input_predictor: Callable[[], InputPredictor],
        me: Player,
        events: PredictedEvents,
    ) -> None:
        self.mode = "off"
        self.near = Rollback(simulation(), input_predictor())
        self.coarse = Rollback(simulation(), input_predictor(), COARSE_TICKS)
        # A far spawn or event is left to the server: long steps would get its count wrong.
        self.coarse.simulation.world._may_predict = lambda origin: False
        self.future: list[State] = []
        self.confirmed = State(0, [])
        self.near_far = NearFarSplit(simulation(), me)
        self.corrections = Mispredictions(me.id)
        self.corrected = 0
        self._events = events
        self._schema = self.near.simulation.store.schema
        self._ahead: list[Rows] = []  # the server's future, if it had to be patched
        self._patchers = {t: Patcher(self._schema.tables[t]) for t in self._schema.entity_tables}
        self._simulated = [
            table
            for table in self._schema.entity_tables
            if self._schema.tables[table].predict != "never"
        ]

    @property
    def entity_steps(self) -> int:
        return self.near.entity_steps + self.coarse.entity_steps

    def restart(self, game: Game[Any]) -> None:
        """Forgets the old world, and takes the next one's settings."""
        for rollback in (self.near, self.coarse):
            rollback.simulation.game = game
            rollback.stop()
        self.near_far.restart(game)
        self.mode, self.future, self.confirmed = "off", [], State(0, [])

    def confirm(self, known: Baseline, snapshot: Snapshot) -> None:
        """Takes the newest snapshot, and notes where it contradicts the prediction."""
        tables = [known.table(table).rows for table in range(len(self._schema.tables))]
        predicted = self.near.state_at(snapshot.tick)
        if snapshot.gone is not None and self.confirmed.tables:
            for table in self._schema.entity_tables:
                if snapshot.gone[table] is not None:
                    tables[table] = self._patched(known, table, snapshot.tick)
        is_partial_future = snapshot.gone is not None and snapshot.future_ticks
        self._ahead = self._extrapolate(known, snapshot, tables) if is_partial_future else []
        if predicted is not None:
            self.corrected += self._contradicts(tables, predicted)
        self.confirmed = State(snapshot.tick, tables)

    def rebase(self, mode: str, known: Baseline, snapshot: Snapshot, tick: int) -> None:
        """Starts the prediction again from the confirmed state, unless it had foreseen that."""
        if mode == "server" and not snapshot.future_ticks:
            # Until the server has heard the wish, the far set stays at the time it is drawn at.
            mode = {"off": "nearby", "server": "coarse"}.get(self.mode, self.mode)
        near, far = self._without_the_interpolated(self.confirmed), None
        if mode in SPLITTING:
            near, far = self._split(mode, near, snapshot, max(1, tick - snapshot.tick))
        if mode == "off":
            self.near.stop()
        # Until the next division, an input that changed nothing near is taken for a far player's.
        if mode == "off" or self.near.rebase(near, snapshot, mode in SPLITTING and far is None):
            self._events.mark_unconfirmed()
        if mode != "coarse":
            self.coarse.stop()
        elif far is not None:
            self.coarse.rebase(far, snapshot)
        self.future = self._future(known, snapshot) if mode == "server" else []
        self.mode = mode

    def revise(self, snapshot: Snapshot) -> bool:
        """Starts the prediction again if new hints contradict it, and returns whether they did."""
        if revised := self.near.revise(snapshot):
            self._events.mark_unconfirmed()
        return revised

    def run_to(self, tick: int) -> None:
        self.near.run_to(tick, self._events.predict)
        self.coarse.run_to(tick, self._events.predict)

    def _split(
        self, mode: str, state: State, snapshot: Snapshot, depth: int
    ) -> tuple[State, State | None]:
        """The near set, and the far set unless the last division stands."""
        if mode != self.mode:
            self.near_far.resume(self.near.states[0] if self.near.states else None)
        near = self.near_far.still_near(state, self.near)
        if not self.near_far.is_due(state.tick, not self.near.matches(near, snapshot, True)):
            return near, None
        return self.near_far.divide(state, self.near, depth, slides=mode == "nearby")

    def _future(self, known: Baseline, snapshot: Snapshot) -> list[State]:
        ahead = self._ahead or [each.rows for each in known.tables[len(self._schema.tables) :]]
        tables = self.confirmed.tables[:ENTITIES] + ahead
        return [self.confirmed, State(snapshot.tick + snapshot.future_ticks, tables)]

    def _extrapolate(self, known: Baseline, snapshot: Snapshot, tables: list[Rows]) -> list[Rows]:
        """Brings the far rows of `tables` up to date, and returns the server's future to match."""
        futures = known.tables[len(tables) :]
        ahead = [each.rows for each in futures]
        near = self.near.states or [State(0, [[] for _ in tables])]
        for table in self.near_far.tables:
            tables[table], ahead[table - ENTITIES] = self._patchers[table].extrapolate(
                known.table(table),
                futures[table - ENTITIES],
                tables[table],
                Course(near[0], near[-1], table),
                self.future[-1].tables[table] if self.future else [],
                snapshot.tick,
                snapshot.future_ticks,
            )
        return ahead

    def _without_the_interpolated(self, state: State) -> State:
        if len(self._simulated) == len(self._schema.entity_tables):
            return state
        kept = [*range(ENTITIES), *self._simulated]
        return State(state.tick, [rows if t in kept else [] for t, rows in enumerate(state.tables)])

    def _contradicts(self, tables: Sequence[Rows], predicted: State) -> bool:
        wrong = False
        for table in self._simulated:
            started, rows = self.near.states[0].tables[table], predicted.tables[table]
            if rows != tables[table]:
                layout = self._schema.tables[table]
                wrong |= self.corrections.compare(layout, started, rows, tables[table])
        return wrong

    def _patched(self, known: Baseline, table: int, tick: int) -> Rows:
        courses = []
        for rollback in (self.near, self.coarse) if table in self.near_far.tables else (self.near,):
            if (states := rollback.states) and table in self._simulated:
                end = next((state for state in states if state.tick >= tick), states[-1])
                courses.append(Course(states[0], end, table))
        last = self.confirmed
        patcher = self._patchers[table]
        return patcher.patch(known.table(table), last.tables[table], last.tick, tick, courses)
