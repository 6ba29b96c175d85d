"""Decides which states each view is blended from, and at which ticks.

What is predicted is drawn at the client's tick. What is not is drawn a little behind the newest
snapshot, so that there is nearly always a later state to blend towards.
"""

from __future__ import annotations

from collections import deque

from foretick.client.prediction.predictor import Prediction
from foretick.client.time_sync import MAX_STEER
from foretick.client.view.interpolation import Track
from foretick.client.view.view import Delivery, Sources, View, ViewBuilder, ViewContext
from foretick.world.state import State

ARRIVALS_REMEMBERED = 60
LATE_SHARE = 0.05  # This share of snapshots may come too late to be blended towards.
JUMP_S = 0.25  # A larger error is jumped over, and a smaller one is steered out.
LOST_S = 0.1  # A longer gap between snapshots is an outage, which no buffer should wait for.
HISTORY_S = 0.3  # States outlive their drawing by this, as smoothing looks up the last view's.


class InterpolationClock:
    """The tick at which to draw what is not predicted: as new as the snapshots' jitter allows."""

    def __init__(self, tick_rate: float, snapshot_rate: float) -> None:
        self.tick = 0.0
        self._tick_rate = tick_rate
        self.set_snapshot_rate(snapshot_rate)
        self._newest = 0
        # For each arrival, the latest tick that could be drawn just before it, less the time.
        self._offsets: deque[float] = deque(maxlen=ARRIVALS_REMEMBERED)

    def set_snapshot_rate(self, snapshot_rate: float) -> None:
        self._longest_gap = max(1.0, self._tick_rate / snapshot_rate) + LOST_S * self._tick_rate

    def on_snapshot(self, tick: int, arrival: float) -> None:
        """Until this snapshot arrived, drawing could go no further than the one before."""
        offset = max(self._newest, tick - self._longest_gap) - arrival * self._tick_rate
        if self._offsets and abs(offset - self._offsets[-1]) > JUMP_S * self._tick_rate:
            self._offsets.clear()  # The server or the link has stalled.
        self._offsets.append(offset)
        self._newest = tick

    def advance(self, now: float, elapsed_s: float) -> None:
        offset = sorted(self._offsets)[int(LATE_SHARE * len(self._offsets))]
        ticks = elapsed_s * self._tick_rate
        error = now * self._tick_rate + offset - (self.tick + ticks)
        if abs(error) < JUMP_S * self._tick_rate:
            error = max(-MAX_STEER * ticks, min(MAX_STEER * ticks, error * elapsed_s))
        self.tick = max(self.tick, min(self.tick + ticks + error, self._newest))


class Timeline:
    """Keeps the recent confirmed states, and makes a view of them and each frame's prediction."""

    def __init__(self, context: ViewContext, tick_rate: float, snapshot_rate: float) -> None:
        self.past_clock = InterpolationClock(tick_rate, snapshot_rate)
        self._builder = ViewBuilder(context)
        self._tick_rate = tick_rate
        self._history: list[State] = []
        self._bridge: list[State] = []  # A predicted state, in place of a missing snapshot's.
        self._tick = 0.0  # The predicted tick of the last view.

    def restart(self, snapshot_rate: float) -> None:
        """Forgets the old world. The builder stays, to tell the next view what has vanished."""
        self._history, self._bridge = [], []
        self.past_clock.set_snapshot_rate(snapshot_rate)

    def view(self, prediction: Prediction, events: Delivery, now: float, elapsed_s: float) -> View:
        if not self._history or self._history[-1] is not prediction.confirmed:
            self._remember(prediction.confirmed, prediction.before_confirmed)
        # A clock that moves further than this has jumped, which is eased like a correction.
        most = elapsed_s * self._tick_rate * (1 + 2 * MAX_STEER)
        past_tick = self.past_clock.tick
        self.past_clock.advance(now, elapsed_s)
        moved = self.past_clock.tick - past_tick
        past = Track(self._history, self.past_clock.tick, min(moved, most), is_past=moved <= most)
        sources, has_jumped = Sources(past), moved > most
        if prediction.near:
            moved = prediction.tick - self._tick
            has_jumped |= moved > most
            states = self._history[:-1] + self._bridge + prediction.near
            near = Track(states, prediction.tick, min(moved, most))
            far = self._far_track(prediction, near, past)
            sources = Sources(past, near, prediction.near[0], far, prediction.leaving)
        self._tick = prediction.tick
        changed = prediction.changed or has_jumped
        return self._builder.build(sources, elapsed_s, changed, events)

    def _remember(self, state: State, predicted_before: State | None) -> None:
        history = self._history
        skipped = bool(history) and history[-1].tick < state.tick - 1
        # Only with a very short lead is a tick before the newest snapshot's drawn as predicted.
        is_needed = skipped and self._tick < state.tick
        self._bridge = [predicted_before] if is_needed and predicted_before else []
        history.append(state)
        needed = min(self._tick, self.past_clock.tick) - HISTORY_S * self._tick_rate
        while len(history) > 2 and history[1].tick < needed:
            del history[0]

    def _far_track(self, prediction: Prediction, near: Track, past: Track) -> Track | None:
        far = prediction.far
        if not far.splits:
            return None
        if far.is_interpolated:
            return past
        states = far.states_to_draw(self._history)
        return Track(states, near.tick, near.elapsed, far.reach, is_predicted=True)
