"""Decides which states each view is blended from, and at which ticks.

What is predicted is drawn at the client's tick. What is not is drawn a little behind the newest
snapshot, so that there is nearly always a later state to blend towards.
"""

from __future__ import annotations

import math
from collections import deque

from foretick.client.prediction.predictor import Prediction
from foretick.client.time_sync import MAX_STEER
from foretick.view.builder import ViewBuilder
from foretick.view.interpolation import Arrival, Sources, Track, missing_from
from foretick.view.view import ViewContext
from foretick.wire.baseline import Baseline
from foretick.world.state import Rows, State

ARRIVALS_REMEMBERED = 60
LATE_SHARE = 0.05  # This share of snapshots may come too late to be blended towards.
JUMP_S = 0.25  # A larger error is jumped over, and a smaller one is steered out.
LOST_S = 0.1  # A longer gap between snapshots is an outage, which no buffer should wait for.
NEWS_S = 2.0  # What came and went longer ago than this, in a stall, is no longer worth showing.
HISTORY_S = 0.3  # States outlive their drawing by this, as smoothing looks up the last view's.


class InterpolationClock:
    """The tick at which to draw what is not predicted: as new as the snapshots' jitter allows."""

    def __init__(self, tick_rate: float, snapshot_rate: float) -> None:
        self.tick = 0.0
        self._tick_rate = tick_rate
        self.set_snapshot_rate(snapshot_rate)
        self._newest = 0
        self._advanced_at = -math.inf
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
        # Times here pass as the server's ticks do, which may be slower than the frames' own.
        ticks = max(0.0, min(now - self._advanced_at, 2 * elapsed_s)) * self._tick_rate
        self._advanced_at = now
        error = now * self._tick_rate + offset - (self.tick + ticks)
        if abs(error) < JUMP_S * self._tick_rate:
            error = max(-MAX_STEER * ticks, min(MAX_STEER * ticks, error * elapsed_s))
        self.tick = max(self.tick, min(self.tick + ticks + error, self._newest))


class Timeline:
    """Keeps the recent confirmed states, and draws them and each frame's prediction."""

    def __init__(self, context: ViewContext, tick_rate: float, snapshot_rate: float) -> None:
        self.past_clock = InterpolationClock(tick_rate, snapshot_rate)
        self.builder = ViewBuilder(context, tick_rate)
        self._tables = context.schema.entity_tables
        self._tick_rate = tick_rate
        self._history: list[State] = []
        self._bridge: list[State] = []  # A predicted state, in place of a missing snapshot's.
        self._tick = 0.0  # The predicted tick of the last view.
        self._held: dict[int, Rows] = {}  # By table, what the snapshots so far add up to.
        self._arrivals: dict[int, deque[Arrival]] = {}

    def restart(self, snapshot_rate: float) -> None:
        """Forgets the old world. The builder stays, to tell the next view what has vanished."""
        self._history, self._bridge, self._held, self._arrivals = [], [], {}, {}
        self.past_clock.set_snapshot_rate(snapshot_rate)

    def note_arrivals(self, baseline: Baseline) -> None:
        """Call it for every snapshot, as a short-lived entity may be in none that is drawn.

        What a world holds when it is first drawn has not arrived: it was there already.
        """
        for table, before in self._held.items():
            rows = self._held[table] = baseline.table(table).rows
            if places := missing_from(rows, before):
                arrivals = self._arrivals.setdefault(table, deque())
                arrivals += [(baseline.tick, rows[place]) for place in places]
                while arrivals[0][0] < baseline.tick - NEWS_S * self._tick_rate:
                    arrivals.popleft()

    def draw(self, prediction: Prediction, now: float, elapsed_s: float) -> None:
        confirmed = prediction.confirmed
        if not self._history:
            self._held = {table: confirmed.tables[table] for table in self._tables}
        if not self._history or self._history[-1] is not confirmed:
            self._remember(confirmed, prediction.before_confirmed)
        # A clock that moves further than this has jumped, which is eased like a correction.
        most = elapsed_s * self._tick_rate * (1 + 2 * MAX_STEER)
        then = self.past_clock.tick
        self.past_clock.advance(now, elapsed_s)
        tick = self.past_clock.tick
        past = Track(self._history, tick, max(then, tick - most))
        changed = prediction.changed or past.then > then
        near = started = far = None
        if prediction.near:
            states, tick = self._history[:-1] + self._bridge + prediction.near, prediction.tick
            near = Track(states, tick, max(self._tick, tick - most), confirmed)
            started, far = prediction.near[0], self._far_track(prediction, near, past)
            changed |= near.then > self._tick
        self._tick = prediction.tick
        arrivals, self._arrivals = self._arrivals, {}
        news = prediction.leaving, arrivals, prediction.renumbering, changed
        self.builder.draw(Sources(past, near, started, far, *news, elapsed_s))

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
        predicted = far.predicted
        earlier = [state for state in self._history if state.tick < predicted[0].tick]
        return Track([*earlier, *predicted], near.tick, near.then, predicted[0], far.reach)
