# cython: wraparound=False, initializedcheck=False
"""Finds whether a place is seen by any of one player's *lookouts*: their entities with `sight`.

An army is mostly near itself, so searching around each unit would find little but its comrades.
Instead each lookout is listed in the few cells that its range overlaps. Say that cells are 20 wide.
A lookout at (38, 5) that sees for 6 covers 32 to 44 and -1 to 11, so it is in the cells (1, -1),
(1, 0), (2, -1) and (2, 0). An enemy at (41, 8) is tested only against those in (2, 0), and one in
an empty cell against none.
"""

from __future__ import annotations

from array import array

from foretick.world import native

UNSEEN, KEPT, SEEN = range(3)  # What is KEPT stays in sight if it was, but does not come into it.

_UNSEEN, _KEPT, _SEEN = UNSEEN, KEPT, SEEN  # these are C variables once compiled
_MOST_CELLS = 8  # for one lookout
_LAST_CELL = 2.0**30  # cells are clamped to this, so that their hashes fit in 64 bits
_NUMBERS = 7  # for each lookout: x, y, z, and then two ranges, each with its bound


class Lookouts:
    """One player's lookouts, in buckets by cell. All of a server's clients use one in turn."""

    def __init__(self) -> None:
        self._capacity = 0
        self.clear(0, 1.0, 0)

    def clear(self, count: int, cell: float, axes: int) -> None:
        """Makes room for so many lookouts."""
        if not count < self._capacity < 8 * (count + 8):
            self._capacity = native.bit(native.bit_length(count + 8))
            self._numbers = array("d", [0.0]) * (_NUMBERS * self._capacity)
            self._first = array("q", [0]) * (4 * self._capacity)  # by bucket: a listing, or -1
            # For each listing, its lookout and the bucket's next listing.
            self._listings = array("q", [0]) * (2 * _MOST_CELLS * self._capacity)
        for bucket in range(4 * self._capacity):
            self._first[bucket] = -1
        self._per_unit, self._is_flat = 1 / max(cell, 1e-9), axes < 3
        self.count = self._listed = 0

    def add(
        self,
        x: float,
        y: float,
        z: float,
        enter: float,
        most_enter: float,
        stay: float,
        most: float,
    ) -> bool:
        """False if it sees too far to be listed. No margin takes a range beyond its `most`."""
        left, right = self._cell(x - most), self._cell(x + most)
        top, bottom = self._cell(y - most), self._cell(y + most)
        near = 0 if self._is_flat else self._cell(z - most)
        far = 0 if self._is_flat else self._cell(z + most)
        if (right - left + 1.0) * (bottom - top + 1.0) * (far - near + 1.0) > _MOST_CELLS:
            return False
        at = _NUMBERS * self.count
        self._numbers[at], self._numbers[at + 1], self._numbers[at + 2] = x, y, z
        self._numbers[at + 3], self._numbers[at + 4] = enter, most_enter
        self._numbers[at + 5], self._numbers[at + 6] = stay, most
        for layer in range(near, far + 1):
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    bucket = self._bucket(column, row, layer)
                    self._listings[self._listed] = at
                    self._listings[self._listed + 1] = self._first[bucket]
                    self._first[bucket] = self._listed
                    self._listed += 2
        self.count += 1
        return True

    def judge(self, x: float, y: float, z: float, enter_margin: float, stay_margin: float) -> int:
        """SEEN, KEPT or UNSEEN. The margins are for how far the thing there may move."""
        layer = 0 if self._is_flat else self._cell(z)
        listing, verdict = self._first[self._bucket(self._cell(x), self._cell(y), layer)], _UNSEEN
        while listing >= 0:
            at, listing = self._listings[listing], self._listings[listing + 1]
            dx, dy = self._numbers[at] - x, self._numbers[at + 1] - y
            dz = self._numbers[at + 2] - z
            squared = dx * dx + dy * dy + dz * dz
            if squared <= self._numbers[at + 6] * self._numbers[at + 6]:
                enter = min(self._numbers[at + 3] + enter_margin, self._numbers[at + 4])
                if squared <= enter * enter:
                    return _SEEN
                stay = self._numbers[at + 5] + stay_margin
                verdict = _KEPT if squared <= stay * stay else verdict
        return verdict

    def _cell(self, coordinate: float) -> int:
        return native.floor(max(-_LAST_CELL, min(_LAST_CELL, coordinate * self._per_unit)))

    def _bucket(self, column: int, row: int, layer: int) -> int:
        return column + row * 19_349_663 + layer * 83_492_791 & 4 * self._capacity - 1
