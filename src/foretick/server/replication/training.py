"""Decides when the codebook is trained on the live match, and hands each new one to the clients.

A training run comes once there is twice as much to learn from as the last one had. So runs thin out
in steady play, and come quickly again when a quiet lobby turns into a fight. A run is spread
over several ticks, so that none of them is late.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from foretick.server.remote_client import RemoteClient
from foretick.wire.codebook_training import CodebookLearner
from foretick.world.schema import Schema
from foretick.world.state import INPUTS, Rows, State, find

SOONEST_RUN_S = 1.0  # of play since the last training run
UNSETTLED_RUN_S = 3.0
LATEST_RUN_S = 20.0
OFFER_EVERY_S = 0.5
CLIENTS_TO_A_SAMPLE = 24
MOST_SAMPLES_TOGETHER = 10
SAMPLED_BYTES = 1250  # in a turn, of partial snapshots. Those of a joining client are far larger.
INPUTS_SAMPLED = 6  # in a row, about as many as a packet repeats


class CodebookTrainer:
    """Shows a `CodebookLearner` one client's traffic each tick, taking the clients in turns."""

    def __init__(self, schema: Schema, tick_rate: float) -> None:
        self._learner = CodebookLearner(schema)
        self.untrained = self._learner.codebook
        self._offered, self._data = self.untrained, b""
        self._run: Iterator[None] | None = None  # the training run that is under way
        self._tick_rate = tick_rate
        self._turn = 0
        self._ticks_sampled = 0  # since the last run
        self._last_run_bits = 0
        self._owed_bytes = 0.0  # what the last sample took, less the turns since
        self._inputs: deque[Rows] = deque(maxlen=INPUTS_SAMPLED)

    def update(self, state: State, remotes: list[RemoteClient]) -> None:
        self._inputs.append(state.tables[INPUTS])
        # In a full server, the code that samples has left the CPU's caches by the next tick. So
        # several ticks' samples are taken together.
        together = min(1 + len(remotes) // CLIENTS_TO_A_SAMPLE, MOST_SAMPLES_TOGETHER)
        if self._run is not None:
            next(self._run, None)
        elif remotes and state.tick % together == 0:
            for _ in range(together):
                self._sample(state.tick, remotes)
            if self._run_is_due():
                self._ticks_sampled, self._last_run_bits = 0, self._learner.observed_bits
                self._run = self._train()
                next(self._run, None)
        # Each tick offers it to a few clients, so that a full server has no spike.
        period = max(1, round(OFFER_EVERY_S * self._tick_rate))
        for remote in remotes[state.tick % period :: period] if self._data else ():
            remote.offer_codebook(self._offered, self._data)

    def _train(self) -> Iterator[None]:
        yield from self._learner.learn_in_steps()
        if self._learner.codebook is not self._offered:
            yield
            self._offered, self._data = self._learner.codebook, self._learner.codebook.to_bytes()
        self._run = None

    def _run_is_due(self) -> bool:
        enough = self._learner.observed_bits >= 2 * self._last_run_bits
        wait_s = SOONEST_RUN_S if enough else LATEST_RUN_S
        if self._learner.is_unsettled:
            wait_s = min(wait_s, UNSETTLED_RUN_S)
        return self._ticks_sampled >= wait_s * self._tick_rate

    def _sample(self, tick: int, remotes: list[RemoteClient]) -> None:
        self._turn += 1
        self._ticks_sampled += 1
        remote = remotes[self._turn % len(remotes)]
        last = remote.sender.last
        self._owed_bytes = max(0.0, self._owed_bytes - SAMPLED_BYTES)
        if last is not None and last.tick == tick and not self._owed_bytes:
            self._learner.observe_snapshot(last, remote.sender.acked.base)
            self._owed_bytes = last.size if last.gone is not None else 0.0
        rows = [find(inputs, remote.player.id) for inputs in self._inputs]
        self._learner.observe_inputs([row for row in rows if row is not None])
