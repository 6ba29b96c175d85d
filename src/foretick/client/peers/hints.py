"""What peers have said that they will do, and what that makes of a guess.

A peer's hints go through the schedule that the server runs for it, from where the snapshot says
that schedule stands. So a tap is foreseen once: not again after the server has applied it, and
still while it is late. Past the last hint, the peer is taken to go on holding what it held.
"""

from __future__ import annotations

from foretick.world.input_queue import InputQueue
from foretick.world.layout import Layout
from foretick.world.native import WORD_BYTES, place_of
from foretick.world.state import Rows


class Hints:
    """The peers write this, and prediction reads it."""

    def __init__(self) -> None:
        self.rows: dict[int, dict[int, bytes]] = {}  # by player id, then by stamp
        self.overdue: dict[int, int] = {}  # ticks, by player id, as of the newest snapshot
        self.changed = False  # since prediction last looked

    def consumed(self, player_id: int, tick: int) -> int:
        """The last stamp that the server had taken from a peer, by the newest snapshot's tick."""
        return tick - self.overdue.get(player_id, 0)


class HintedInputs:
    """One peer's inputs, for the ticks after a snapshot."""

    def __init__(self, layout: Layout, player_id: int, tick_rate: float) -> None:
        self.place = 0  # of its row among the inputs
        self._layout = layout
        self._player_id = player_id
        self._schedule = InputQueue(layout, player_id, tick_rate)
        self._last = layout.default_with_id(player_id)
        self._waiting: list[tuple[int, bytes]] = []  # the newest first

    def restart(self, hints: Hints, held: Rows, tick: int) -> bool:
        """Goes back to what was held at a snapshot's tick. Returns whether the peer is in it."""
        id_word = self._last[:WORD_BYTES]
        if not (0 <= self.place < len(held) and held[self.place].startswith(id_word)):
            self.place = place_of(held, self._player_id)
            if self.place < 0:
                return False
        self._last = held[self.place]
        consumed = hints.consumed(self._player_id, tick)
        self._schedule.resume(tick, self._last, consumed, [])
        rows = hints.rows[self._player_id]
        self._waiting = sorted([hint for hint in rows.items() if hint[0] > consumed], reverse=True)
        return True

    def at(self, tick: int) -> bytes:
        """The input for the step that ends at this tick, however long that step is."""
        layout, schedule = self._layout, self._schedule
        while self._waiting and self._waiting[-1][0] <= tick:
            stamp, row = self._waiting.pop()
            schedule.add(stamp, row)
            if row != self._last:
                self._last = layout.reset(row, layout.once)
        schedule.add(tick, self._last)  # it has no effect if there was a hint for this tick
        return schedule.take(tick)
