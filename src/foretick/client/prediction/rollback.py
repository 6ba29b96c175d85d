"""Rollback: restores one world from a snapshot, and re-simulates it to the client's tick.

Say that the newest snapshot is of tick 100 and the client is at tick 106, so `states` holds ticks
100 to 106. Then the snapshot of tick 101 arrives, and the client moves on to tick 107.

- If the snapshot equals the state predicted for 101, the prediction stands. State 100 is dropped,
  and only 107 is simulated: one step.
- If it differs in any word, the world is restored to the snapshot, and 102 to 107 are simulated
  with the inputs as they are now known: six steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from foretick.client.prediction.remote_inputs import InputPredictor
from foretick.model.game import Game
from foretick.wire.snapshot import Snapshot
from foretick.world.simulation import Simulation
from foretick.world.state import INPUTS, State, entity_count


class Rollback:
    """One predicted world, and its states since the newest snapshot. A step is `stride` ticks."""

    def __init__(
        self, simulation: Simulation, input_predictor: InputPredictor, stride: int = 1
    ) -> None:
        self.simulation = simulation
        self.states: list[State] = []  # The confirmed one, then one for each step.
        self._input_predictor = input_predictor
        simulation.world.drawn_for = input_predictor.drawn_for
        self._stride = stride
        self._progress: list[int] = []  # How far the player's own input queue was, at each state.

    def state_at(self, tick: int) -> State | None:
        """The state at this tick. In "coarse" mode, which skips ticks, the last one up to it."""
        place = (tick - self.states[0].tick) // self._stride if self.states else -1
        return self.states[place] if 0 <= place < len(self.states) else None

    def matches(self, state: State, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        """Whether this state was predicted, and after as many of our inputs as the server took."""
        predicted = self.state_at(state.tick)
        if predicted is None or predicted.tick != state.tick:
            return False
        tables = predicted.tables.copy()
        if ignore_inputs:
            tables[INPUTS] = state.tables[INPUTS]
        progress = self._progress[self.states.index(predicted)]
        return (
            progress == snapshot.consumed and not snapshot.pending_once and tables == state.tables
        )

    def reconcile(self, state: State, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        """Rolls back to a confirmed state, unless it was predicted. Returns whether it did."""
        if not self.matches(state, snapshot, ignore_inputs):
            self._restore(state, snapshot)
            return True
        passed = (state.tick - self.states[0].tick) // self._stride
        del self.states[:passed], self._progress[:passed]
        return self.reconcile_hints(snapshot)

    def reconcile_hints(self, snapshot: Snapshot) -> bool:
        """Rolls back if the peers' hints contradict the inputs used. Returns whether it did."""
        if not self.states or self._input_predictor.hints_agree_with(self.states):
            return False
        self._restore(self.states[0], snapshot)
        return True

    def run_to(self, tick: int, on_step: Callable[[int, int], None] | None = None) -> int:
        """Steps until it has reached this tick. Returns the work done, in entity steps.

        `on_step` is given each step's tick, and how late its inputs were.
        """
        simulation, states = self.simulation, self.states
        if not states or states[-1].tick >= tick:
            return 0
        size, began_at = 1 + entity_count(states[-1]), simulation.world.tick
        while states[-1].tick < tick:
            inputs = self._input_predictor.at(states[-1].tick + self._stride)
            states.append(simulation.step(inputs, self._stride))
            self._progress.append(self._input_predictor.progress)
            if on_step is not None:
                on_step(states[-1].tick, self._input_predictor.late_ticks)
        # The world's own tick leaves out the steps of a pause, which cost next to nothing.
        return size * math.ceil((simulation.world.tick - began_at) / self._stride)

    def stop(self) -> None:
        self.states, self._progress = [], []

    def restart(self, game: Game[Any]) -> None:
        """Forgets the old world, and takes the next one's settings."""
        self.simulation.game = game
        self.stop()

    def _restore(self, state: State, snapshot: Snapshot) -> None:
        self.simulation.restore(state)
        self._input_predictor.restore(state.tables[INPUTS], snapshot)
        self.states, self._progress = [state], [self._input_predictor.progress]
