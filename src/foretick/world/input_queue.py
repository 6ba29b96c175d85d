"""Where a late input is handled: chooses one player's input for each tick.

Each input is stamped with the tick that it is for. One input applies per tick, never early, and the
server never waits. While an input is missing, the held fields of the last one repeat, and fall back
to the defaults after half a second. When it comes late, its `once` fields are pending: they join
the next tick's input, unless they are over a second old.

Say that the input stamped 10 holds "right" and presses "jump", but arrives after tick 11. Ticks 10
and 11 repeat the held fields of input 9. Tick 12 takes its held fields from the newest input that
is due, and jumps, once.

An input that sets an aimed `once` field is a *tap*. A late tap takes a tick to itself, and brings
its held fields along, since they say where it was aimed.

The server runs this for every player. A client runs it for its own, and so predicts exactly what
the server will do with a late input.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.world.layout import Layout, row_of, words_of
from foretick.world.state import Rows

HOLD_S = 0.5
ONCE_LIFETIME_S = 1.0


class InputQueue:
    """One player's inputs that have arrived, and the `once` fields that are still pending."""

    def __init__(self, layout: Layout, player_id: int, tick_rate: float) -> None:
        self.received = 0  # the newest stamp that has arrived
        self.consumed = 0  # the newest stamp whose tick has come
        self.expired = 0  # inputs whose `once` fields were dropped
        self.late_ticks = 0  # the age of the oldest late input that changed the last one taken
        self.aimed_stamp = 0  # the input that the last one taken has its aim from
        self._layout = layout
        self._default = layout.default_with_id(player_id)
        self._hold_ticks = max(1, round(HOLD_S * tick_rate))
        self._lifetime_ticks = max(1, round(ONCE_LIFETIME_S * tick_rate))
        self._held = self._default
        self._held_since = 0
        # The inputs that wait are a ring, whose size is a power of two.
        self._stamps, self._rows = array("q", [0]) * 8, [b""] * 8
        self._first = self._count = 0
        # The `once` fields yet to apply: the tick that each is aged from, its words and its stamp.
        self._pending_once: tuple[tuple[int, list[int], int], ...] = ()

    def parts(self) -> list[object]:
        """What every tick touches. See `server/rounds.py`."""
        return [self, self._stamps, self._rows]

    def add(self, stamp: int, row: bytes) -> None:
        if stamp > self.received:
            self.received = stamp
            if self._count == len(self._rows):
                self._grow()
            place = self._first + self._count & len(self._rows) - 1
            self._stamps[place], self._rows[place] = stamp, row
            self._count += 1

    def take(self, tick: int) -> bytes:
        """The input to apply at this tick."""
        self.late_ticks, self.aimed_stamp = 0, self.consumed
        if not self._pending_once and self._count and self._stamps[self._first] == tick:
            self._consume(tick)
            return self._held
        while self._count and self._stamps[self._first] <= tick:
            repeated = self._held
            self._consume(tick)
            if self._held != self._layout.reset(repeated, self._layout.once):
                self.late_ticks = max(self.late_ticks, tick - self.consumed)
            self._add_pending(self.consumed, self._held)
        if tick - self._held_since > self._hold_ticks:
            self._held = self._default
        held = self._layout.reset(self._held, self._layout.once)
        return self._apply_pending(held, tick) if self._pending_once else held

    def has_pending_once(self) -> bool:
        """Whether any `once` field is still waiting for a tick to apply in."""
        return bool(self._pending_once)

    def pending_once(self) -> Rows:
        return [row_of(words) for _, words, _ in self._pending_once]

    def resume(
        self, tick: int, applied: bytes, consumed: int, pending_once: Rows, taps: Sequence[int] = ()
    ) -> None:
        """Takes up the state of the server's queue, as a snapshot of this tick gave it.

        `taps` are the stamps of the recent taps up to `consumed`. Those still pending are the last.
        """
        self.received = self.consumed = self._held_since = consumed
        self._held = applied
        if tick - consumed >= self._hold_ticks:
            # Either the server has fallen back to the defaults, and `applied` is those, or the
            # last input came very late, and is held from now.
            self._held_since = tick
        self._count = 0
        self._pending_once, stamps = (), list(taps)
        for row in reversed(pending_once):
            is_tap = stamps and self._layout.sets_any(row, self._layout.taps)
            pending = tick, words_of(row), stamps.pop() if is_tap else 0
            self._pending_once = (pending, *self._pending_once)

    def _grow(self) -> None:
        """With the ring written out twice, its inputs lie in order from `_first` on."""
        self._stamps, self._rows = array("q", list(self._stamps) * 2), self._rows * 2

    def _consume(self, tick: int) -> None:
        self.consumed = self.aimed_stamp = self._stamps[self._first]
        self._held, self._rows[self._first] = self._rows[self._first], b""
        self._first, self._count = self._first + 1 & len(self._rows) - 1, self._count - 1
        self._held_since = tick

    def _add_pending(self, stamp: int, row: bytes) -> None:
        words = words_of(row)
        if self._sets_once_field(words):
            self._pending_once += ((stamp, words, stamp),)

    def _sets_once_field(self, words: list[int]) -> bool:
        default = words_of(self._default)
        return [words[c] for c in self._layout.once] != [default[c] for c in self._layout.once]

    def _apply_pending(self, held: bytes, tick: int) -> bytes:
        """Moves as many of the pending `once` fields into this input as one tick can take."""
        fresh = [each for each in self._pending_once if tick - each[0] <= self._lifetime_ticks]
        self.expired += len(self._pending_once) - len(fresh)
        if fresh:
            self.late_ticks = max(self.late_ticks, tick - fresh[0][0])
        applied = words_of(held)
        for index, field in enumerate(self._layout.fields):
            if field.options.once and not field.options.aimed:
                for _, words, _ in fresh:
                    if field.numbers:
                        self._move_sum(applied, words, self._layout.spans[index])
                    elif self._move_value(applied, words, self._layout.spans[index]):
                        break
        for _, words, stamp in fresh if self._layout.taps else ():
            if self._layout.sets_any(row_of(words), self._layout.taps):
                self._move_tap(applied, words)
                self.aimed_stamp = stamp
                break
        self._pending_once = tuple([each for each in fresh if self._sets_once_field(each[1])])
        return row_of(applied)

    def _move_tap(self, applied: list[int], words: list[int]) -> None:
        for column in range(1, len(words)):
            if column in self._layout.taps:
                applied[column], words[column] = words[column], applied[column]
            elif column not in self._layout.once:
                applied[column] = words[column]

    def _move_sum(self, applied: list[int], words: list[int], span: range) -> None:
        """Pending numbers are summed. What the field's range cannot hold stays pending."""
        for column in span:
            number = self._layout.columns[column].number
            assert number is not None
            total = number.value(applied[column]) + number.value(words[column])
            fits = total if number.wrap else number.nearest(total)
            applied[column] = number.word(fits)
            words[column] = number.word(total - fits)

    def _move_value(self, applied: list[int], words: list[int], span: range) -> bool:
        """Other values cannot be summed, so each gets a tick to itself, the oldest first."""
        part = slice(span.start, span.stop)
        if words[part] == applied[part]:
            return False
        applied[part], words[part] = words[part], applied[part]
        return True
