"""One world, restored from a snapshot and stepped into the future."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from foretick.client.prediction.remote_inputs import InputPredictor, progress_in
from foretick.wire.snapshot import Snapshot
from foretick.world.simulation import Simulation
from foretick.world.state import INPUTS, State, entity_count
from foretick.world.world import Emitted


class Rollback:
    def __init__(
        self, simulation: Simulation, input_predictor: InputPredictor, stride: int = 1
    ) -> None:
        self.simulation = simulation
        self.states: list[State] = []  # the confirmed one, then one for each step
        self.entity_steps = 0
        self._input_predictor = input_predictor
        self._stride = stride
        self._progress: list[int] = []  # of the player's own inputs, at each state

    def state_at(self, tick: int) -> State | None:
        """The state at this tick, or with long steps, the last one before it."""
        place = (tick - self.states[0].tick) // self._stride if self.states else -1
        return self.states[place] if 0 <= place < len(self.states) else None

    def matches(self, state: State, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        predicted = self.state_at(state.tick)
        if predicted is None or predicted.tick != state.tick:
            return False
        tables = predicted.tables.copy()
        if ignore_inputs:
            tables[INPUTS] = state.tables[INPUTS]
        progress = self._progress[self.states.index(predicted)]
        return progress == progress_in(snapshot) and tables == state.tables

    def rebase(self, state: State, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        """Takes a confirmed state. Returns false if that leaves the prediction standing."""
        if not self.matches(state, snapshot, ignore_inputs):
            self._restart(state, snapshot)
            return True
        passed = (state.tick - self.states[0].tick) // self._stride
        del self.states[:passed], self._progress[:passed]
        return self.revise(snapshot)

    def revise(self, snapshot: Snapshot) -> bool:
        """Takes the peers' hints. Returns false if that leaves the prediction standing."""
        if not self.states or self._input_predictor.still_hold(self.states):
            return False
        self._restart(self.states[0], snapshot)
        return True

    def _restart(self, state: State, snapshot: Snapshot) -> None:
        self.simulation.restore(state)
        self._input_predictor.restart(state.tables[INPUTS], snapshot)
        self.states, self._progress = [state], [self._input_predictor.progress]

    def run_to(self, tick: int, on_events: Callable[[int, Iterable[Emitted]], None]) -> None:
        simulation, states = self.simulation, self.states
        if not states or states[-1].tick >= tick:
            return
        size = 1 + entity_count(states[-1])
        while states[-1].tick < tick:
            inputs = self._input_predictor.at(states[-1].tick + self._stride)
            states.append(simulation.step(inputs, self._stride))
            self._progress.append(self._input_predictor.progress)
            self.entity_steps += size
            if events := simulation.take_events():
                on_events(states[-1].tick, events)

    def stop(self) -> None:
        self.states, self._progress = [], []
