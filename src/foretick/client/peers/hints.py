"""Hints, the inputs that peers send directly, and how prediction makes each tick's input of them.

A peer's hints go through an `InputQueue` like the one that the server runs for that peer, resumed
from where the snapshot says it stands. So a tap is predicted once: not again after the server has
applied it, and still while it is late. Past its last hint, a peer is taken to hold the same keys.
"""

from __future__ import annotations

from foretick.world.input_queue import InputQueue
from foretick.world.layout import Layout
from foretick.world.native import WORD_BYTES, place_of
from foretick.world.state import Rows


class Hints:
    """The hints that the server has yet to apply. Peers add them, and prediction reads them."""

    def __init__(self) -> None:
        self.rows: dict[int, dict[int, bytes]] = {}  # by player id, then by stamp
        self._changed = False
        self._overdue_ticks: dict[int, int] = {}  # by player id, as of the newest snapshot

    def add(self, player_id: int, stamp: int, row: bytes, layout: Layout) -> None:
        """A hint that only holds the same keys is no change, as prediction had assumed it."""
        rows = self.rows.setdefault(player_id, {})
        rows[stamp] = row
        self._changed |= row != rows.get(stamp - 1) or row != layout.reset(row, layout.once)

    def remove(self, player_id: int) -> None:
        """Takes all of a peer's hints out of the prediction."""
        self._changed |= bool(self.rows.pop(player_id, None))

    def forget_through(self, player_id: int, last_stamp: float) -> None:
        rows = self.rows.get(player_id, {})
        for stamp in [stamp for stamp in rows if stamp <= last_stamp]:
            del rows[stamp]

    def last_changes(self, after: int) -> dict[int, int]:
        """By player id, the last stamp after this one that its hints say something new about."""
        found = {}
        for player_id, rows in self.rows.items():
            stamp = max(rows, default=0)
            while stamp > after and rows.get(stamp - 1) == rows[stamp]:
                stamp -= 1
            if stamp > after:
                found[player_id] = stamp
        return found

    def take_changed(self) -> bool:
        """Whether the hints may have come to contradict the prediction since the last call."""
        changed, self._changed = self._changed, False
        return changed

    def set_overdue(self, ticks_by_player: dict[int, int]) -> None:
        """Takes how far behind the newest snapshot each peer's last applied input was."""
        self._overdue_ticks = ticks_by_player

    def consumed(self, player_id: int, tick: int) -> int:
        """The last stamp that the server had taken from a peer, by the newest snapshot's tick."""
        return tick - self._overdue_ticks.get(player_id, 0)


class HintedInputs:
    """One peer's predicted inputs, for the ticks after a snapshot."""

    def __init__(self, layout: Layout, player_id: int, tick_rate: float) -> None:
        self.place = 0  # of its row among the inputs
        self._layout = layout
        self._player_id = player_id
        self._queue = InputQueue(layout, player_id, tick_rate)
        self._last = layout.default_with_id(player_id)
        self._waiting: list[tuple[int, bytes]] = []  # the newest first

    @property
    def late_ticks(self) -> int:
        return self._queue.late_ticks

    def restart(self, hints: Hints, held: Rows, tick: int) -> bool:
        """Goes back to what was held at a snapshot's tick. Returns whether the peer is in it."""
        id_word = self._last[:WORD_BYTES]
        if not (0 <= self.place < len(held) and held[self.place].startswith(id_word)):
            self.place = place_of(held, self._player_id)
            if self.place < 0:
                return False
        self._last = held[self.place]
        consumed = hints.consumed(self._player_id, tick)
        self._queue.resume(tick, self._last, consumed, [])
        rows = hints.rows[self._player_id]
        self._waiting = sorted([hint for hint in rows.items() if hint[0] > consumed], reverse=True)
        return True

    def at(self, tick: int) -> bytes:
        """The input for the step that ends at this tick, however long that step is."""
        layout, queue = self._layout, self._queue
        while self._waiting and self._waiting[-1][0] <= tick:
            stamp, row = self._waiting.pop()
            queue.add(stamp, row)
            if row != self._last:
                self._last = layout.reset(row, layout.once)
        queue.add(tick, self._last)  # it has no effect if there was a hint for this tick
        return queue.take(tick)
