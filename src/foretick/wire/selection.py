# cython: wraparound=False, initializedcheck=False
"""Which rows of a tick one client is sent, as slots in tables that all clients share.

A slot is a place in a table's list of rows. So what the server remembers of a snapshot is one
reference to the tick's tables, and four bytes for each row.
"""

from __future__ import annotations

from array import array

from foretick.world import native
from foretick.world.state import Rows

_ALL = -1


class Selection:
    """For each table, all of its rows, or the slots of some of them in order of id.

    It is one flat array: for each table where its slots start and stop, and then the slots.
    """

    def __init__(self) -> None:
        self.slots = array("i", [0]) * 96
        self._tables = self._size = 0

    def clear(self, tables: int) -> None:
        """Selects all of every table, until `begin` says otherwise."""
        self._reserve(2 * tables)
        self._tables, self._size = tables, 2 * tables
        for table in range(tables):
            self.slots[2 * table] = _ALL

    def begin(self, table: int) -> None:
        """Selects none of this table, until `add` says otherwise. Fill one table at a time."""
        self.slots[2 * table] = self.slots[2 * table + 1] = self._size

    def add(self, table: int, slot: int) -> None:
        self._reserve(self._size + 1)
        self.slots[self._size] = slot
        self._size += 1
        self.slots[2 * table + 1] = self._size

    def add_range(self, table: int, start: int, stop: int) -> None:
        self._reserve(self._size + stop - start)
        for slot in range(start, stop):
            self.slots[self._size + slot - start] = slot
        self._size += stop - start
        self.slots[2 * table + 1] = self._size

    def take_all(self, table: int) -> None:
        self.slots[2 * table] = _ALL

    def copy_from(self, other: Selection) -> None:
        self._reserve(other._size)
        self._tables, self._size = other._tables, other._size
        for place in range(other._size):
            self.slots[place] = other.slots[place]

    def start(self, table: int) -> int:
        """Where in `slots` the table's begin, or -1 if all of its rows are selected."""
        return self.slots[2 * table] if table < self._tables else _ALL

    def stop(self, table: int) -> int:
        return self.slots[2 * table + 1]

    def rows(self, table: int, rows: Rows) -> Rows:
        """The selected ones of the table's rows, as a list."""
        if self.start(table) == _ALL:
            return rows
        return [rows[self.slots[place]] for place in range(self.start(table), self.stop(table))]

    def has(self, table: int, rows: Rows, id: int) -> bool:
        """Whether one of the selected rows has this id."""
        if self.start(table) == _ALL:
            return native.place_of(rows, id) >= 0
        low, high = self.start(table), self.stop(table)
        while low < high:
            middle = low + high >> 1
            found = native.id_at(rows, self.slots[middle])
            if found == id:
                return True
            if found < id:
                low = middle + 1
            else:
                high = middle
        return False

    def _reserve(self, size: int) -> None:
        if size > len(self.slots):
            self._grow(size)

    def _grow(self, size: int) -> None:
        slots = self.slots
        self.slots = array("i", [0]) * (2 * size)
        self.slots[: len(slots)] = slots
