# cython: wraparound=False, initializedcheck=False
"""Which rows of a tick one client is sent, as slots in tables that all clients share.

A slot is a place in a table's list of rows. So what the server remembers of a snapshot is one
reference to the tick's tables, and four bytes for each row.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.world import native
from foretick.world.state import Rows

_ALL = -1
_SPARE_SLOTS = 8
_PAST_THE_LAST_ID = 2**62
_MOST_LISTED = 2048  # A larger table is cheaper to compare by address than to walk by id.
_MOST_TICKS_APART = 4095


class SharedState:
    """One tick's tables, as a server's clients share them, with their ids in a flat array."""

    def __init__(self, tick: int, tables: list[Rows], is_shared: Sequence[bool]) -> None:
        """The ids of a large table are left out if it `is_shared`: if everyone gets all of it."""
        self.tick = tick
        self.tables = tables
        self.starts = array("q", [-1]) * (len(tables) + 1)  # of each table's ids, or -1
        self._fetched_at = self._checksum = 0
        self._list_ids(is_shared)

    def fetch(self, tick: int) -> None:
        """Reads through the ids and the lists, once a tick, to bring them back to the CPU's caches.

        In order, that takes as long as waiting for a few of them would.
        """
        if tick != self._fetched_at:
            self._fetched_at, total = tick, 0
            for table in range(len(self.tables)):
                rows, start = self.tables[table], self.starts[table]
                for line in range(len(rows) >> 3 if start >= 0 else 0):
                    total ^= self.ids[start + 8 * line] + native.is_same_at(rows, 8 * line, rows, 0)
            self._checksum = total  # Without this, a compiler would leave the reads out.

    def _list_ids(self, is_shared: Sequence[bool]) -> None:
        tables, count = self.tables, 0
        for table in range(len(tables)):
            if len(tables[table]) <= _MOST_LISTED or not is_shared[table]:
                self.starts[table] = count
                count += len(tables[table])
        self.ids = array("q", [0]) * (count + 1)
        for table in range(len(tables)):
            rows, start = tables[table], self.starts[table]
            for slot in range(len(rows) if start >= 0 else 0):
                self.ids[start + slot] = native.id_at(rows, slot)


class Selection:
    """For each table, all of its rows, or the slots of some of them in order of id.

    It is one flat array: for each table where its slots start and stop, and then the slots.
    """

    def __init__(self) -> None:
        self.slots = array("i", [0]) * 96
        self.state = NO_STATE
        self._tables = self._size = 0

    def parts(self) -> list[object]:
        return [self, self.slots[: self._size + _SPARE_SLOTS]]

    def clear(self, state: SharedState, tables: int) -> None:
        """Selects all of every table, until `begin` says otherwise."""
        self._reserve(2 * tables)
        self.state, self._tables, self._size = state, tables, 2 * tables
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

    def add_all(self, table: int, slots: array[int], count: int) -> None:
        """Adds the first `count` of these slots."""
        size = self._size
        self._reserve(size + count)
        ours, theirs = native.first_ints(self.slots, size + count), native.first_ints(slots, count)
        for place in range(count):
            ours[size + place] = theirs[place]
        self._size = self.slots[2 * table + 1] = size + count

    def add_range(self, table: int, start: int, stop: int) -> None:
        self._reserve(self._size + stop - start)
        slots = native.first_ints(self.slots, self._size + stop - start)
        for slot in range(start, stop):
            slots[self._size + slot - start] = slot
        self._size += stop - start
        self.slots[2 * table + 1] = self._size

    def take_all(self, table: int) -> None:
        self.slots[2 * table] = _ALL

    def copy_from(self, other: Selection) -> None:
        self._reserve(other._size)
        self.state, self._tables, self._size = other.state, other._tables, other._size
        size = other._size
        ours, theirs = native.first_ints(self.slots, size), native.first_ints(other.slots, size)
        for place in range(size):
            ours[place] = theirs[place]

    def start(self, table: int) -> int:
        """Where in `slots` the table's begin, or -1 if all of its rows are selected."""
        return self.slots[2 * table] if table < self._tables else _ALL

    def stop(self, table: int) -> int:
        return self.slots[2 * table + 1]

    def repeats(self, other: Selection, table: int) -> bool:
        """Whether both are all of one and the same list."""
        is_whole = self.start(table) == _ALL and other.start(table) == _ALL
        return is_whole and self.state.tables[table] is other.state.tables[table]

    def follows(self, older: Selection) -> bool:
        """Whether the two can be compared by their states' ids alone, as `steady.py` does."""
        if not 0 < older.state.tick < self.state.tick <= older.state.tick + _MOST_TICKS_APART:
            return False
        for table in range(len(self.state.tables)):
            is_listed = self.state.starts[table] >= 0 and older.state.starts[table] >= 0
            if not (is_listed or self.repeats(older, table)):
                return False
        return True

    def rows(self, table: int, rows: Rows) -> Rows:
        """The selected ones of the table's rows, as a list."""
        if self.start(table) == _ALL:
            return rows
        return [rows[self.slots[place]] for place in range(self.start(table), self.stop(table))]

    def has(self, table: int, id: int) -> bool:
        """Whether one of the rows that are selected of the state's table has this id."""
        return (
            table < len(self.state.tables) and self.find(table, self.state.tables[table], id) >= 0
        )

    def find(self, table: int, rows: Rows, id: int) -> int:
        """The slot of the selected row with this id, or -1."""
        if self.start(table) == _ALL:
            return native.place_of(rows, id)
        low, high = self.start(table), self.stop(table)
        first = self.state.starts[table] if self.state.tick else -1
        while low < high:
            middle = low + high >> 1
            slot = self.slots[middle]
            found = native.id_at(rows, slot) if first < 0 else self.state.ids[first + slot]
            if found == id:
                return slot
            if found < id:
                low = middle + 1
            else:
                high = middle
        return -1

    def _reserve(self, size: int) -> None:
        if size > len(self.slots):
            self._grow(size)

    def _grow(self, size: int) -> None:
        slots = self.slots
        self.slots = array("i", [0]) * (2 * size)
        self.slots[: len(slots)] = slots


class SelectedRows:
    """One table of a selection: each row's id and slot. A last id is past them all."""

    def __init__(self) -> None:
        self.count = self.first = 0  # `first` is where the table starts among the state's ids
        self.rows: list[bytes] = []
        self.ids, self.slots = array("q", [0]) * 64, array("q", [0]) * 64
        self._selection: Selection | None = None
        self._tick = 0

    def load(self, selection: Selection, table: int) -> None:
        """Always give it the same table. It does nothing if it has this selection already."""
        state, start = selection.state, selection.start(table)
        if selection is self._selection and state.tick == self._tick:
            return
        self._selection, self._tick = selection, state.tick
        self.rows, first = state.tables[table], state.starts[table]
        size = len(self.rows)
        count = size if start < 0 else selection.stop(table) - start
        if count >= len(self.ids):
            self._grow(2 * count)
        ids, slots = native.first_words(self.ids, count + 1), native.first_words(self.slots, count)
        all_ids = native.first_words(state.ids, first + size)
        selected = native.first_ints(selection.slots, 0 if start < 0 else start + count)
        for index in range(count):
            slot = index if start < 0 else selected[start + index]
            if first < 0 or not 0 <= slot < size:
                raise IndexError("a selection names a row that its state does not list")
            ids[index], slots[index] = all_ids[first + slot], slot
        ids[count], self.count, self.first = _PAST_THE_LAST_ID, count, first

    def _grow(self, size: int) -> None:
        self.ids, self.slots = array("q", [0]) * size, array("q", [0]) * size


NO_STATE = SharedState(0, [], [])  # that of a selection which is not simply of one tick's state
