"""Client-side prediction, from the newest snapshot to the tick that is drawn.

`Predictor.update` does this once a frame:

1. Confirm. A new snapshot is made into a whole state, and compared with what was predicted.
2. Choose the mode, by what the world now costs to predict (auto_mode.py).
3. Roll back. The state is divided into a near and a far set (view/division.py), and the near set
   is restored, unless it was predicted exactly (rollback.py). The far set is the mode's (modes.py).
4. Step forward, with the player's own inputs and a guess at the others' (remote_inputs.py).
5. Settle. The new prediction's spawns and events are matched with the old (spawns.py, events.py).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from foretick.client.peers.hints import Hints
from foretick.client.prediction import modes
from foretick.client.prediction.auto_mode import Load, ModeChooser
from foretick.client.prediction.deferred import Awaited, DeferredRows
from foretick.client.prediction.events import PredictedEvents
from foretick.client.prediction.mispredictions import Mispredictions
from foretick.client.prediction.remote_inputs import InputPredictor
from foretick.client.prediction.rollback import Rollback
from foretick.client.prediction.spawns import PredictedSpawns
from foretick.client.time_sync import TimeSync
from foretick.model.game import Game
from foretick.model.player import Player
from foretick.transport import Clock
from foretick.view.division import COARSE_TICKS, Division
from foretick.view.interpolation import Renumbering
from foretick.wire.baseline import Baseline
from foretick.wire.snapshot import Snapshot
from foretick.world.native import place_of
from foretick.world.simulation import Simulation
from foretick.world.state import ENTITIES, State, entity_count

COST_SMOOTHING = 0.05


class Prediction(NamedTuple):
    """All that one frame's view is made from."""

    tick: float  # The tick to draw.
    confirmed: State
    before_confirmed: State | None  # What had been predicted for the tick before `confirmed`.
    near: list[State]  # From the confirmed tick on. It is empty if nothing is predicted.
    far: modes.FarSet
    leaving: Mapping[int, dict[int, float]]  # See `Division.leaving`.
    is_divided: bool  # Whether the near set was chosen anew for this snapshot.
    changed: bool  # Whether states that the last view was made from may have been replaced.
    renumbering: Renumbering


class Predictor:
    """Keeps the predicted world up with the client's clock, and true to the newest snapshot."""

    def __init__(
        self,
        new_simulation: Callable[..., Simulation],
        new_input_predictor: Callable[[], InputPredictor],
        me: Player,
        clock: Clock,
        time_sync: TimeSync,
        chooser: ModeChooser,
        events: PredictedEvents,
        hints: Hints,
        awaited: Awaited,
    ) -> None:
        self.near = Rollback(new_simulation(), new_input_predictor())
        self._schema = schema = self.near.simulation.store.schema
        self.mispredictions = Mispredictions(schema, me.id)
        self.cost_s = 0.0  # What prediction has cost a frame, of late.
        self._clock, self._time_sync, self._chooser = clock, time_sync, chooser
        self._events, self._hints = events, hints
        self._spawns = PredictedSpawns(self.near.simulation.store, me.id, events.lateness)
        # Far spawns and events are left to the server, as long steps would miscount them.
        coarse = new_simulation(predicts_spawns=False)
        self._coarse = Rollback(coarse, new_input_predictor(), COARSE_TICKS)
        self._far: modes.FarSet = modes.OffMode(self._coarse)
        self._chosen: modes.Mode | None = None  # The chooser's mode at the last rollback.
        self._split = Division(new_simulation(), me)
        self._deferred = DeferredRows(schema, self._split.tables, awaited)
        self._confirmed = State(0, [])
        self._before_confirmed: State | None = None
        self._future: list[State] = []  # The confirmed state and the server's future, if one came.
        self._entity_steps = 0

    @property
    def mode(self) -> str:
        """The name of the mode in use."""
        return self._far.name if self._chosen else self._chooser.mode.name

    def update(self, baseline: Baseline, snapshot: Snapshot, now: float) -> Prediction:
        """Predicts up to the client's clock. It rolls back at most once, whatever has arrived."""
        tick = self._chooser.tick_to_draw(self._time_sync.tick)
        began = self._stopwatch()
        is_new = snapshot.tick > self._confirmed.tick
        if is_new:
            self._confirm(baseline, snapshot)
            self._chooser.choose(self._load(), self._time_sync.frame_s, now)
        has_new_hints = self._hints.take_changed()
        changed = is_new or self._chooser.mode is not self._chosen
        old_states = self.near.states
        if changed:
            self._roll_back(snapshot, math.ceil(tick))
        elif has_new_hints:
            changed = self.near.reconcile_hints(snapshot)
        if self.near.states is not old_states:
            self._events.on_rollback()
            self._spawns.on_rollback(old_states)
        self._step_to(math.ceil(tick))
        renumbering = self._spawns.settle(self._confirmed, self.near.states)
        self._events.settle(snapshot, partial(_sent_at, baseline))
        self.cost_s += COST_SMOOTHING * (self._stopwatch() - began - self.cost_s)
        near, far, before = self.near.states, self._far, self._before_confirmed
        leaving = self._split.leaving() if far.splits else {}
        news = self._split.divided_at == self._confirmed.tick, changed, renumbering
        return Prediction(tick, self._confirmed, before, near, far, leaving, *news)

    def restart(self, game: Game[Any]) -> None:
        """Forgets the old world, and takes the next one's settings."""
        self.near.restart(game)
        self._split.restart(game)
        self._coarse.restart(game)
        self._events.restart(game)
        self._far, self._confirmed = modes.OffMode(self._coarse), State(0, [])

    def _confirm(self, baseline: Baseline, snapshot: Snapshot) -> None:
        self._events.lateness.on_snapshot(snapshot)
        near, last = self.near, self._confirmed
        state, ahead = self._deferred.fill_in(baseline, snapshot, last, near.states, self._far)
        if (predicted := near.state_at(state.tick)) is not None:
            self.mispredictions.count(near.states[0], predicted, state)
        self._confirmed, self._before_confirmed = state, near.state_at(state.tick - 1)
        future = State(state.tick + snapshot.future_ticks, state.tables[:ENTITIES] + ahead)
        self._future = [state, future] if snapshot.future_ticks else []

    def _load(self) -> Load:
        near = 1 + entity_count(self.near.states[0]) if self._far.splits else None
        depth_ticks = max(1.0, self._time_sync.tick - self._confirmed.tick + 1)
        return Load(1 + entity_count(self._confirmed), near, depth_ticks)

    def _roll_back(self, snapshot: Snapshot, tick: int) -> None:
        mode = self._chosen = self._chooser.mode
        if mode is modes.ServerMode and not self._future:
            mode = self._far.while_awaiting_future()
        if not isinstance(self._far, mode):
            self._coarse.stop()
            self._far = mode(self._coarse)
            if mode.splits:
                self._split.resume(self.near.states[0] if self.near.states else None)
        near, far = self._schema.predicted_part(self._confirmed), None
        if mode.splits:
            near, far = self._divide(near, snapshot, tick, mode.is_interpolated)
        # While a division stands, a surprising input that changed nothing near is taken to be a
        # far player's, and is not worth a rollback.
        ignore_inputs = mode.splits and far is None
        if mode.has_near_set:
            self.near.reconcile(near, snapshot, ignore_inputs)
        else:
            self.near.stop()
        self._far.roll_back(far, snapshot, self._future)

    def _divide(
        self, state: State, snapshot: Snapshot, tick: int, slides: bool
    ) -> tuple[State, State | None]:
        """The near set, and the far set if it was chosen anew.

        While a division stands, a near set that was predicted rightly needs no rollback, and the
        far set is not re-simulated at all.
        """
        ahead = self.near.states[-1] if self.near.states else None
        near = self._split.still_near(state, self.near.state_at(state.tick) or ahead)
        # A division costs a rollback, so it waits a little for one that is needed anyway.
        if self._split.stands(state.tick, self.near.matches(near, snapshot, ignore_inputs=True)):
            return near, None
        return self._split.divide(state, ahead, tick, slides, self.near.simulation.world)

    def _step_to(self, tick: int) -> None:
        began = self._stopwatch()
        steps = self.near.run_to(tick, self._on_step) + self._coarse.run_to(tick)
        self._entity_steps += steps
        self._chooser.on_steps(steps, self._stopwatch() - began)

    def _on_step(self, tick: int, ticks_late: int) -> None:
        simulation = self.near.simulation
        self._spawns.on_step(tick, simulation.spawned())
        self._events.on_step(tick, ticks_late, simulation.take_events(), self._spawns.births)

    def _stopwatch(self) -> float:
        return self._clock.stopwatch(self._entity_steps)


def _sent_at(baseline: Baseline, id: int) -> int:
    """The tick that an entity's row is from. It is before the snapshot's if it was deferred."""
    for table in baseline.tables[ENTITIES:]:
        if (place := place_of(table.rows, id)) >= 0:
            return table.stale(place) or baseline.tick
    return baseline.tick
