"""Predicts everyone's input for the ticks that the server has not yet reached.

Other players are taken to go on holding what they held, and nothing in a `once` field is guessed,
unless they have sent hints. The player's own inputs go through the same input queue as on the
server, so what the server will do with a late one is predicted too.
"""

from __future__ import annotations

from bisect import bisect_left

from foretick.client.inputs.queue import InputHistory
from foretick.client.peers.hints import HintedInputs, Hints
from foretick.model.player import Player
from foretick.wire.snapshot import Snapshot
from foretick.world.input_queue import InputQueue
from foretick.world.layout import Layout
from foretick.world.native import row_id
from foretick.world.seen import DrawnTables
from foretick.world.state import INPUTS, Rows, State

ONCE_PENDING = -1  # A progress that equals no snapshot's, so that the next one rolls back.


class InputPredictor:
    """Gives one predicted world its table of inputs, tick after tick."""

    def __init__(
        self, layout: Layout, player_id: int, tick_rate: float, history: InputHistory, hints: Hints
    ) -> None:
        self._layout = layout
        self._player_id = player_id
        self._tick_rate = tick_rate
        self._input_history = history
        self._hints = hints
        self._hinted: dict[int, HintedInputs] = {}  # By player id.
        self._queue = InputQueue(layout, player_id, tick_rate)
        self._held: Rows = []  # The snapshot's inputs, with their `once` fields reset.
        self._own_place = 0
        self._own_row = layout.default  # The player's own input, as `at` last gave it.
        self._blanked: dict[bytes, bytes] = {}  # A cache of those resets, as most inputs repeat.

    @property
    def progress(self) -> int:
        """The last of the player's own stamps to be used up, like a snapshot's `consumed`."""
        return ONCE_PENDING if self._queue.has_pending_once() else self._queue.consumed

    @property
    def late_ticks(self) -> int:
        """How late the inputs that `at` last gave were applied, the player's own or a peer's."""
        if not self._hinted:
            return self._queue.late_ticks
        return max(self._queue.late_ticks, *(each.late_ticks for each in self._hinted.values()))

    def restore(self, inputs: Rows, snapshot: Snapshot) -> None:
        """Goes back to a snapshot, and the inputs that were applied at its tick."""
        self._restore_the_others(inputs, snapshot.tick)
        held = self._held[self._own_place]
        pending, reporter = [*snapshot.pending_once], self._input_history.reporter
        taps = [s for s in reporter.taps if s <= snapshot.consumed] if pending and reporter else []
        self._queue.resume(snapshot.tick, held, snapshot.consumed, pending, taps)

    def drawn_for(self, player: Player) -> DrawnTables | None:
        """The view at which the input that `at` last gave was aimed, if it is the player's own."""
        reporter, layout = self._input_history.reporter, self._layout
        if (
            reporter
            and player.id == self._player_id
            and layout.sets_any(self._own_row, layout.aimed)
        ):
            view = reporter.views.get(self._queue.aimed_stamp)
            return None if view is None else view.tables
        return None

    def hints_agree_with(self, states: list[State]) -> bool:
        """Whether the peers' hints give the very inputs that these states were stepped with.

        If they do, `at` goes on from the last state. If not, call `restore`.
        """
        if not (self._hints.rows or self._hinted):
            return True
        self._restore_the_others(states[0].tables[INPUTS], states[0].tick)
        own = slice(self._own_place, self._own_place + 1)
        for state in states[1:]:
            rows, used = self._others_at(state.tick), state.tables[INPUTS]
            rows[own] = used[own]
            if rows != used:
                return False
        return True

    def _restore_the_others(self, inputs: Rows, tick: int) -> None:
        layout, before = self._layout, self._blanked
        self._blanked = {row: before.get(row) or layout.reset(row, layout.once) for row in inputs}
        self._held = list(self._blanked.values())
        place = self._own_place = bisect_left(inputs, self._player_id, key=row_id)
        if place == len(inputs) or row_id(inputs[place]) != self._player_id:
            self._held.insert(place, layout.default_with_id(self._player_id))
        hinted_before, self._hinted = self._hinted, {}
        for id in self._hints.rows:
            hinted = hinted_before.get(id) or HintedInputs(layout, id, self._tick_rate)
            if hinted.restart(self._hints, self._held, tick):
                self._hinted[id] = hinted

    def _others_at(self, tick: int) -> Rows:
        rows = self._held.copy()
        for hinted in self._hinted.values():
            rows[hinted.place] = hinted.at(tick)
        return rows

    def at(self, tick: int) -> Rows:
        if self._input_history.stamp > self._queue.received:
            for each in self._input_history.after(self._queue.received):
                self._queue.add(each.stamp, each.row)
        rows = self._others_at(tick)
        rows[self._own_place] = self._own_row = self._queue.take(tick)
        return rows
