"""Decides what each view is made from: the prediction, the far set, and recent snapshots.

The tick at which to draw what is interpolated: a little behind the newest snapshot.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

from foretick.client.prediction.predictor import Predictor
from foretick.client.time_sync import MAX_STEER
from foretick.client.view.interpolation import Track
from foretick.client.view.view import Sources, View, ViewBuilder, ViewContext
from foretick.world.state import State

REMEMBERED = 60
SHORT_SHARE = 0.05  # of snapshots may come too late to be blended to
JUMP_S = 0.25
LOST_S = 0.1  # a longer gap is an outage, which no buffer should wait for

HISTORY_S = 0.3  # behind the earliest tick drawn: the last view's ticks are looked up again
FUTURE_REACH = 2.0  # when snapshots are lost, the server's future is carried on this far


class InterpolationClock:
    def __init__(self, tick_rate: float, snapshot_rate: float) -> None:
        self.tick = 0.0
        self._tick_rate = tick_rate
        self.expect(snapshot_rate)
        self._newest = 0
        self._offsets: deque[float] = deque(maxlen=REMEMBERED)  # of the tick from the time

    def expect(self, snapshot_rate: float) -> None:
        self._longest_gap = max(1.0, self._tick_rate / snapshot_rate) + LOST_S * self._tick_rate

    def add(self, tick: int, arrival: float) -> None:
        """Until this snapshot arrived, drawing could go no further than the one before."""
        offset = max(self._newest, tick - self._longest_gap) - arrival * self._tick_rate
        if self._offsets and abs(offset - self._offsets[-1]) > JUMP_S * self._tick_rate:
            self._offsets.clear()  # the server or the link stalled
        self._offsets.append(offset)
        self._newest = tick

    def advance(self, now: float, elapsed_s: float) -> None:
        offset = sorted(self._offsets)[int(SHORT_SHARE * len(self._offsets))]
        ticks = elapsed_s * self._tick_rate
        error = now * self._tick_rate + offset - (self.tick + ticks)
        if abs(error) < JUMP_S * self._tick_rate:
            error = max(-MAX_STEER * ticks, min(MAX_STEER * ticks, error * elapsed_s))
        self.tick = max(self.tick, min(self.tick + ticks + error, self._newest))


class Timeline:
    def __init__(self, context: ViewContext, tick_rate: float, snapshot_rate: float) -> None:
        self.interpolation_clock = InterpolationClock(tick_rate, snapshot_rate)
        self._builder = ViewBuilder(context)
        self._tick_rate = tick_rate
        self._history: list[State] = []  # confirmed states
        self._bridge: list[State] = []  # the predicted state before the newest, if none came
        self._tick = 0.0
        self._changed = False

    def remember(self, state: State, predicted_before: State | None) -> None:
        """Takes a confirmed state, and what had been predicted for the tick before it."""
        history = self._history
        skipped = bool(history) and history[-1].tick < state.tick - 1
        is_needed = skipped and self._tick < state.tick  # only a very short lead draws that early
        self._bridge = [predicted_before] if is_needed and predicted_before else []
        history.append(state)
        needed = min(self._tick, self.interpolation_clock.tick) - HISTORY_S * self._tick_rate
        while len(history) > 2 and history[1].tick < needed:
            del history[0]

    def restart(self, snapshot_rate: float) -> None:
        """Forgets the old world. The painter stays, to tell the next view what has vanished."""
        self._history, self._bridge = [], []
        self.interpolation_clock.expect(snapshot_rate)

    def touch(self) -> None:
        """Says that the prediction was started again."""
        self._changed = True

    def present(
        self, predictor: Predictor, tick: float, now: float, elapsed_s: float, events: Sequence[Any]
    ) -> View:
        played = self.interpolation_clock.tick
        self.interpolation_clock.advance(now, elapsed_s)
        past = self._track(self._history, self.interpolation_clock.tick, played, elapsed_s)
        past.is_past = past.elapsed == past.tick - played  # unless its clock jumped
        sources = Sources(past)
        if predictor.near.states:
            states = self._history[:-1] + self._bridge + predictor.near.states
            near = self._track(states, tick, self._tick, elapsed_s)
            far = self._far(predictor, near, past)
            tables = predictor.near_far.tables.items() if far else ()
            leaving = {table: proximity.leaving for table, proximity in tables}
            sources = Sources(past, near, predictor.near.states[0], far, leaving)
        changed, self._changed, self._tick = self._changed, False, tick
        return self._builder.paint(sources, elapsed_s, changed, events)

    def _track(self, states: list[State], tick: float, before: float, elapsed_s: float) -> Track:
        most = elapsed_s * self._tick_rate * (1 + 2 * MAX_STEER)
        self._changed |= tick - before > most  # a jump of the clock is eased like any other
        return Track(states, tick, min(tick - before, most))

    def _far(self, predictor: Predictor, near: Track, past: Track) -> Track | None:
        if predictor.mode == "coarse":
            states = predictor.coarse.states
            earlier = [state for state in self._history if state.tick < states[0].tick]
            far = Track(earlier + states, near.tick, near.elapsed)
        elif predictor.mode == "server":
            states = self._history[:-1] + predictor.future
            far = Track(states, near.tick, near.elapsed, FUTURE_REACH)
        else:
            return past if predictor.mode == "nearby" else None
        far.is_predicted = True
        return far
