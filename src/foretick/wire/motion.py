# cython: wraparound=False, initializedcheck=False
"""Notes since when each row has been at rest, or has kept one velocity.

Such a row is just as every client expects, whatever its baseline, so the server need not read its
past for each. Say that it is tick 13:

    x at tick   10    11    12    13    since   columns
    a wall      40    40    40    40    10      none
    a rocket    100   103   106   109   10      x
    a pawn      70    70    72    74    11      x

A client that has acknowledged ticks 10 and 11 expects the first two. The pawn has to be coded.
"""

from __future__ import annotations

from array import array

from foretick.wire.selection import NO_STATE, SharedState
from foretick.world import native

_MOST_COLUMNS = 62
# A float32's words are evenly spaced while all but their low 23 bits are the same. Up to the
# largest word here, an extrapolation from even steps is exact, for a float32 and for an int.
_EXPONENT_SHIFT = 23
_LARGEST_WORD = 174 << 23
_MEMORY_TICKS = 8


class Motions:
    """For each of one state's ids: its row's `since` and `columns`, and its slot a tick before."""

    def __init__(self) -> None:
        self.tick = 0  # that of the state which the notes are for
        self.demand = 0.0  # The encoder adds each row that it is asked for. It fades.
        self.notes, self._last_notes = array("q", [0]), array("q", [0])
        self._last = self._earlier = NO_STATE

    def update(self, state: SharedState) -> None:
        """It does nothing for a large world of which few rows are sent."""
        self.demand *= 1 - 1.0 / _MEMORY_TICKS
        if self.demand < 2 * len(state.ids):
            self._last = self._earlier = NO_STATE
            return
        if self._last.tick != state.tick - 1:
            self._last = NO_STATE
        self.notes, self._last_notes = self._last_notes, self.notes
        if len(self.notes) < 3 * len(state.ids):
            self.notes = array("q", [0]) * (6 * len(state.ids))
        self.tick = state.tick
        for table in range(len(state.tables)):
            if state.starts[table] >= 0:
                self._follow(state, table)
        self._earlier, self._last = self._last, state

    def _follow(self, state: SharedState, table: int) -> None:
        rows, first, last = state.tables[table], state.starts[table], self._last
        last_first = last.starts[table] if table < len(last.tables) else -1
        last_rows = last.tables[table] if last_first >= 0 else []
        place = 0
        for slot in range(len(rows)):
            id, at = state.ids[first + slot], 3 * (first + slot)
            self.notes[at], self.notes[at + 1], self.notes[at + 2] = self.tick, 0, -1
            if slot and id <= state.ids[first + slot - 1]:
                place = len(last_rows)  # These are the owners' own copies, which only they get.
            while place < len(last_rows) and last.ids[last_first + place] < id:
                place += 1
            if place < len(last_rows) and last.ids[last_first + place] == id:
                self.notes[at + 2] = place
                self._note(table, at, 3 * (last_first + place), rows[slot], last_rows[place])

    def _note(self, table: int, at: int, last_at: int, row: bytes, last_row: bytes) -> None:
        width = len(row) >> 3
        if row is not last_row and (width > _MOST_COLUMNS or len(row) != len(last_row)):
            return
        now, last = native.words(row, width), native.words(last_row, width)
        columns = 0
        for column in range(0 if row is last_row else width):
            columns |= native.bit(column) * (now[column] != last[column])
        is_same_way = columns == self._last_notes[last_at + 1]
        earlier = last
        if is_same_way and columns:
            earlier_rows = self._earlier.tables[table]
            earlier = native.words_at(earlier_rows, self._last_notes[last_at + 2], width)
        rest = columns
        while rest:
            column = native.bit_length(rest & -rest) - 1
            rest &= rest - 1
            is_even = now[column] >> _EXPONENT_SHIFT == last[column] >> _EXPONENT_SHIFT
            if not (is_even and -_LARGEST_WORD < now[column] < _LARGEST_WORD):
                return
            is_same_way &= earlier[column] == 2 * last[column] - now[column]
        self.notes[at] = self._last_notes[last_at] if is_same_way else self.tick - 1
        self.notes[at + 1] = columns
