"""Chooses one player's input for each tick, from inputs stamped "on or after tick T".

One input applies per tick, never early, and nobody waits. When an input is missing, the held fields
repeat, and fall back to the defaults after half a second. When it comes late, its `once` fields
join the next tick's, unless they are over a second old.

The server runs this for every player. A client runs it for its own, and so foresees exactly what
the server will do with a late input.
"""

from __future__ import annotations

from foretick.world.layout import Layout, row_of, words_of
from foretick.world.state import Rows

HOLD_S = 0.5
ONCE_LIFETIME_S = 1.0


class InputQueue:
    def __init__(self, layout: Layout, player_id: int, tick_rate: float) -> None:
        self.received = 0  # the newest stamp that has arrived
        self.consumed = 0  # the newest stamp whose tick has come
        self.expired = 0  # inputs whose `once` fields were dropped
        self._layout = layout
        self._default = layout.default_with_id(player_id)
        self._hold_ticks = max(1, round(HOLD_S * tick_rate))
        self._lifetime_ticks = max(1, round(ONCE_LIFETIME_S * tick_rate))
        self._held = self._default
        self._held_since = 0
        self._stamps: list[int] = []
        self._rows: Rows = []
        self._pending_once: list[tuple[int, list[int]]] = []  # `once` fields yet to apply, by stamp

    def add(self, stamp: int, row: bytes) -> None:
        if stamp > self.received:
            self.received = stamp
            self._stamps.append(stamp)
            self._rows.append(row)

    def take(self, tick: int) -> bytes:
        """The input to apply at this tick."""
        if not self._pending_once and self._stamps and self._stamps[0] == tick:
            self._consume(tick)
            return self._held
        while self._stamps and self._stamps[0] <= tick:
            self._consume(tick)
            self._owe(self.consumed, self._held)
        if tick - self._held_since > self._hold_ticks:
            self._held = self._default
        held = self._layout.reset(self._held, self._layout.once)
        return self._pay(held, tick) if self._pending_once else held

    def pending_once(self) -> Rows:
        return [row_of(words) for _, words in self._pending_once]

    def resume(self, tick: int, applied: bytes, consumed: int, pending_once: Rows) -> None:
        """Takes up the state of the server's schedule, as a snapshot of this tick gave it."""
        self.received = self.consumed = self._held_since = consumed
        self._held = applied
        if tick - consumed >= self._hold_ticks:
            self._held_since = tick  # `applied` shows whether the server still holds anything
        self._stamps, self._rows = [], []
        self._pending_once = [(tick, words_of(row)) for row in pending_once]

    def _consume(self, tick: int) -> None:
        self.consumed = self._stamps.pop(0)
        self._held = self._rows.pop(0)
        self._held_since = tick

    def _owe(self, stamp: int, row: bytes) -> None:
        words = words_of(row)
        if self._happens(words):
            self._pending_once.append((stamp, words))

    def _happens(self, words: list[int]) -> bool:
        default = words_of(self._default)
        return [words[c] for c in self._layout.once] != [default[c] for c in self._layout.once]

    def _pay(self, held: bytes, tick: int) -> bytes:
        """Moves into this tick's input as much of what is owed as one tick can take."""
        fresh = [
            pending_once
            for pending_once in self._pending_once
            if tick - pending_once[0] <= self._lifetime_ticks
        ]
        self.expired += len(self._pending_once) - len(fresh)
        paid = words_of(held)
        for index, field in enumerate(self._layout.fields):
            if field.options.once:
                for _, words in fresh:
                    if field.numbers:
                        self._add_up(paid, words, self._layout.spans[index])
                    elif self._take_turn(paid, words, self._layout.spans[index]):
                        break
        self._pending_once = [
            pending_once for pending_once in fresh if self._happens(pending_once[1])
        ]
        return row_of(paid)

    def _add_up(self, paid: list[int], words: list[int], span: range) -> None:
        for column in span:
            number = self._layout.columns[column].number
            assert number is not None
            total = number.value(paid[column]) + number.value(words[column])
            fits = total if number.wrap else number.nearest(total)
            paid[column] = number.word(fits)
            words[column] = number.word(total - fits)

    def _take_turn(self, paid: list[int], words: list[int], span: range) -> bool:
        part = slice(span.start, span.stop)
        if words[part] == paid[part]:
            return False
        paid[part], words[part] = words[part], paid[part]
        return True
