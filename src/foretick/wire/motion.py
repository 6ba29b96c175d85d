# cython: wraparound=False, initializedcheck=False
"""Notes for how long each row has been at rest, or has kept one velocity.

Such a row is just as every client expects, whatever its baseline, so the server need not read its
past for each. Say that it is tick 13:

    x at tick   10    11    12    13    age   columns
    a wall      40    40    40    40    3     none
    a rocket    100   103   106   109   3     x
    a pawn      70    70    72    74    2     x

A client that has acknowledged ticks 10 and 11 expects the first two. The pawn has to be coded.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.wire.selection import NO_STATE, SharedState
from foretick.world import native

AGE_BITS = 12  # A *note* is a row's columns << AGE_BITS | the ticks for which it has gone on so.

_AGE_BITS = AGE_BITS  # a C variable once compiled
_OLDEST = (1 << AGE_BITS) - 1
_MOST_COLUMNS = 62 - AGE_BITS
# A float32's words are evenly spaced while all but their low 23 bits are the same. Up to the
# largest word here, an extrapolation from even steps is exact, for a float32 and for an int.
_EXPONENT_SHIFT = 23
_LARGEST_WORD = 174 << 23
_MEMORY_TICKS = 8


class Motions:
    """A note for each of one state's listed rows, by its number."""

    def __init__(self) -> None:
        self.tick = 0  # that of the state which the notes are for
        self.demand = 0.0  # The encoder adds each row that it is asked for. It fades.
        self.notes, self._last_notes = array("q", [0]), array("q", [0])
        # Each row's slot a tick before.
        self._slots, self._last_slots = array("i", [0]), array("i", [0])
        self._last = self._earlier = NO_STATE

    def update(self, state: SharedState) -> None:
        """It does nothing for a large world of which few rows are sent."""
        self.demand *= 1 - 1.0 / _MEMORY_TICKS
        if self.demand < 2 * state.count:
            self._last = self._earlier = NO_STATE
            return
        if self._last.tick != state.tick - 1:
            self._last = NO_STATE
        self.notes, self._last_notes = self._last_notes, self.notes
        self._slots, self._last_slots = self._last_slots, self._slots
        if len(self.notes) < state.count:
            self.notes = array("q", [0]) * (2 * state.count)
            self._slots = array("i", [0]) * (2 * state.count)
        self.tick = state.tick
        for number in range(state.count):
            self.notes[number] = 0
        for table in range(min(len(state.tables), len(self._last.tables))):
            self._follow(state, table)
        self._earlier, self._last = self._last, state

    def _follow(self, state: SharedState, number: int) -> None:
        table, last = state.shared_tables[number], self._last.shared_tables[number]
        first, last_first = state.starts[number], self._last.starts[number]
        earlier = self._earlier.shared_tables[number] if self._earlier.tick else last
        last.prefetch(self.tick)
        earlier.prefetch(self.tick)
        ids = native.first_words(table.flat, table.count)
        last_ids = native.first_words(last.flat, last.count)
        width, place = len(table.rows[0]) >> 3 if table.count else 0, 0
        for slot in range(table.count):
            if slot and ids[slot] <= ids[slot - 1]:
                break  # These are the owners' own copies, which only they get.
            while place < last.count and last_ids[place] < ids[slot]:
                place += 1
            if place == last.count or last_ids[place] != ids[slot]:
                continue
            note, self._slots[first + slot] = self._last_notes[last_first + place], place
            if native.is_same_at(table.rows, slot, last.rows, place):
                self.notes[first + slot] = 1 if note > _OLDEST else min(note + 1, _OLDEST)
                continue
            now, before = table.words(slot, width), last.words(place, width)
            earliest = before
            if note > _OLDEST:  # It was moving.
                earliest = earlier.words(self._last_slots[last_first + place], width)
            self.notes[first + slot] = _next_note(note, now, before, earliest, width)


def _next_note(
    note: int, now: Sequence[int], last: Sequence[int], earlier: Sequence[int], width: int
) -> int:
    if not native.same_words(now, last, _MOST_COLUMNS, width):
        return 0
    columns = 0
    for column in range(min(width, _MOST_COLUMNS)):
        columns |= native.bit(column) * (now[column] != last[column])
    is_same_way, rest = columns == note >> _AGE_BITS, columns
    while rest:
        column = native.bit_length(rest & -rest) - 1
        rest &= rest - 1
        is_even = now[column] >> _EXPONENT_SHIFT == last[column] >> _EXPONENT_SHIFT
        if not (is_even and -_LARGEST_WORD < now[column] < _LARGEST_WORD):
            return 0
        is_same_way &= earlier[column] == 2 * last[column] - now[column]
    return columns << _AGE_BITS | (min((note & _OLDEST) + 1, _OLDEST) if is_same_way else 1)
