"""One frame's prediction: from the newest snapshot and the clock to a view."""

from __future__ import annotations

import math

from foretick.client.peers.hints import Hints
from foretick.client.prediction.auto_mode import Depth
from foretick.client.prediction.events import PredictedEvents
from foretick.client.prediction.predictor import Predictor
from foretick.client.time_sync import TimeSync
from foretick.client.view.timeline import Timeline
from foretick.client.view.view import View
from foretick.transport import Clock
from foretick.wire.baseline import Baseline
from foretick.wire.snapshot import Snapshot

COST_SMOOTHING = 0.05


class Forecast:
    def __init__(
        self,
        clock: Clock,
        time_sync: TimeSync,
        depth: Depth,
        predictor: Predictor,
        timeline: Timeline,
        events: PredictedEvents,
        hints: Hints,
    ) -> None:
        self.cost_s = 0.0  # of prediction in a frame, of late
        self._clock = clock
        self._time_sync = time_sync
        self._depth = depth
        self._predictor = predictor
        self._timeline = timeline
        self._events = events
        self._hints = hints
        self._rebased_in = ""  # the mode
        self._clock_tick = self._drawn_tick = 0.0

    @property
    def mode(self) -> str:
        """The one in use."""
        return self._predictor.mode if self._rebased_in else self._depth.mode

    def view(self, known: Baseline, snapshot: Snapshot, now: float, elapsed_s: float) -> View:
        self._depth.follow(self._time_sync.tick - self._clock_tick)
        self._clock_tick = self._time_sync.tick
        self._drawn_tick = max(self._drawn_tick, self._clock_tick - self._depth.delay_ticks)
        began = self._stopwatch()
        self._rebase(known, snapshot, now)
        self._step()
        self.cost_s += COST_SMOOTHING * (self._stopwatch() - began - self.cost_s)
        events = self._events.take()
        return self._timeline.present(self._predictor, self._drawn_tick, now, elapsed_s, events)

    def _rebase(self, known: Baseline, snapshot: Snapshot, now: float) -> None:
        """Goes back to the snapshot, at most once, if anything has been learnt."""
        predictor = self._predictor
        is_new = snapshot.tick > predictor.confirmed.tick
        if is_new:
            predictor.confirm(known, snapshot)
            predicted_before = predictor.near.state_at(snapshot.tick - 1)
            self._timeline.remember(predictor.confirmed, predicted_before)
            self._depth.reconsider(predictor, self._clock_tick, self._time_sync.frame_s, now)
        if is_new or self._depth.mode != self._rebased_in:
            self._rebased_in = self._depth.mode
            predictor.rebase(self._rebased_in, known, snapshot, math.ceil(self._drawn_tick))
            self._timeline.touch()
        elif self._hints.changed and predictor.revise(snapshot):
            self._timeline.touch()
        self._hints.changed = False

    def _step(self) -> None:
        steps, began = self._predictor.entity_steps, self._stopwatch()
        self._predictor.run_to(math.ceil(self._drawn_tick))
        self._depth.governor.spent(self._stopwatch() - began, self._predictor.entity_steps - steps)

    def _stopwatch(self) -> float:
        return self._clock.stopwatch(self._predictor.entity_steps)
