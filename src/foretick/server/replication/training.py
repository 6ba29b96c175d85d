"""Feeds the learner from the live match, and hands its codebooks to the clients.

A lesson comes once there is twice as much to learn from as the last one had. So lessons thin out in
steady play, and come quickly again when a quiet lobby turns into a fight.
"""

from __future__ import annotations

from collections import deque

from foretick.server.remote_client import RemoteClient
from foretick.wire.codebook_training import CodebookLearner
from foretick.world.schema import Schema
from foretick.world.state import INPUTS, Rows, State, find

SOONEST_LESSON_S = 1.0  # of play, after the last
LATEST_LESSON_S = 20.0
OFFER_EVERY_S = 0.5
INPUTS_STUDIED = 6  # in a row, about as many as a batch repeats


class CodebookTrainer:
    def __init__(self, schema: Schema, tick_rate: float) -> None:
        self._learner = CodebookLearner(schema)
        self.untrained = self._learner.codebook
        self._data = b""
        self._tick_rate = tick_rate
        self._turn = 0
        self._ticks_studied = 0  # since the last lesson
        self._last_lesson_bits = 0
        self._inputs: deque[Rows] = deque(maxlen=INPUTS_STUDIED)

    def update(self, state: State, remotes: list[RemoteClient]) -> None:
        self._inputs.append(state.tables[INPUTS])
        if remotes:
            self._study(state.tick, remotes)
        if self._lesson_is_due():
            self._ticks_studied, self._last_lesson_bits = 0, self._learner.observed_bits
            if self._learner.learn():
                self._data = self._learner.codebook.to_bytes()
        # Each tick offers it to a few seats, so that a full server has no spike.
        period = max(1, round(OFFER_EVERY_S * self._tick_rate))
        for remote in remotes[state.tick % period :: period] if self._data else ():
            remote.offer(self._learner.codebook, self._data)

    def _lesson_is_due(self) -> bool:
        enough = self._learner.observed_bits >= 2 * self._last_lesson_bits
        wait_s = SOONEST_LESSON_S if enough else LATEST_LESSON_S
        return self._ticks_studied >= wait_s * self._tick_rate

    def _study(self, tick: int, remotes: list[RemoteClient]) -> None:
        self._turn += 1
        self._ticks_studied += 1
        remote = remotes[self._turn % len(remotes)]
        if remote.sender.last is not None and remote.sender.last.tick == tick:
            self._learner.observe_snapshot(remote.sender.last, remote.sender.acked.base)
        rows = [find(inputs, remote.player.id) for inputs in self._inputs]
        self._learner.observe_inputs([row for row in rows if row is not None])
