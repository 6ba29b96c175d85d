"""One world, restored from a snapshot and stepped into the future."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from foretick.client.prediction.remote_inputs import InputPredictor, progress_in
from foretick.wire.snapshot import Snapshot
from foretick.world.frame import INPUTS, Frame, entity_count
from foretick.world.simulation import Simulation
from foretick.world.world import Emitted


class Rollback:
    def __init__(
        self, simulation: Simulation, input_predictor: InputPredictor, stride: int = 1
    ) -> None:
        self.simulation = simulation
        self.frames: list[Frame] = []  # the confirmed one, then one for each step
        self.entity_steps = 0
        self._input_predictor = input_predictor
        self._stride = stride
        self._progress: list[int] = []  # of the player's own inputs, at each frame

    def frame_at(self, tick: int) -> Frame | None:
        """The frame at this tick, or with long steps, the last one before it."""
        place = (tick - self.frames[0].tick) // self._stride if self.frames else -1
        return self.frames[place] if 0 <= place < len(self.frames) else None

    def matches(self, frame: Frame, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        predicted = self.frame_at(frame.tick)
        if predicted is None or predicted.tick != frame.tick:
            return False
        tables = predicted.tables.copy()
        if ignore_inputs:
            tables[INPUTS] = frame.tables[INPUTS]
        progress = self._progress[self.frames.index(predicted)]
        return progress == progress_in(snapshot) and tables == frame.tables

    def rebase(self, frame: Frame, snapshot: Snapshot, ignore_inputs: bool = False) -> bool:
        """Takes a confirmed frame. Returns false if that leaves the prediction standing."""
        if not self.matches(frame, snapshot, ignore_inputs):
            self._restart(frame, snapshot)
            return True
        passed = (frame.tick - self.frames[0].tick) // self._stride
        del self.frames[:passed], self._progress[:passed]
        return self.revise(snapshot)

    def revise(self, snapshot: Snapshot) -> bool:
        """Takes the peers' hints. Returns false if that leaves the prediction standing."""
        if not self.frames or self._input_predictor.still_hold(self.frames):
            return False
        self._restart(self.frames[0], snapshot)
        return True

    def _restart(self, frame: Frame, snapshot: Snapshot) -> None:
        self.simulation.restore(frame)
        self._input_predictor.restart(frame.tables[INPUTS], snapshot)
        self.frames, self._progress = [frame], [self._input_predictor.progress]

    def run_to(self, tick: int, on_events: Callable[[int, Iterable[Emitted]], None]) -> None:
        simulation, frames = self.simulation, self.frames
        if not frames or frames[-1].tick >= tick:
            return
        size = 1 + entity_count(frames[-1])
        while frames[-1].tick < tick:
            inputs = self._input_predictor.at(frames[-1].tick + self._stride)
            frames.append(simulation.step(inputs, self._stride))
            self._progress.append(self._input_predictor.progress)
            self.entity_steps += size
            if events := simulation.take_events():
                on_events(frames[-1].tick, events)

    def stop(self) -> None:
        self.frames, self._progress = [], []
