# cython: wraparound=False, initializedcheck=False
"""Which rows of a tick one client is sent, as slots in tables that all clients share.

A slot is a place in a table's list of rows. So what the server remembers of a snapshot is one
reference to the tick's tables, and a slot and an id for each row.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.world import native
from foretick.world.state import Rows

_ALL = -1
_SPARE_SLOTS = 8
_MOST_LISTED = 2048  # A larger table is cheaper to compare by address than to walk by id.
_MOST_TICKS_APART = 4095


class SharedState:
    """One tick's tables, as a server's clients share them, with their ids in a flat array."""

    def __init__(self, tick: int, tables: list[Rows], is_shared: Sequence[bool]) -> None:
        """The ids of a large table are left out if it `is_shared`: if everyone gets all of it."""
        self.tick = tick
        self.tables = tables
        self.starts = array("q", [-1]) * (len(tables) + 1)  # of each table's ids, or -1
        self._list_ids(is_shared)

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

    `slots` is one flat array: for each table where its slots start and stop, and then the slots.
    While it has a `state`, `ids` has the id of each slot's row. So comparing two selections reads
    neither's state, which by then has left the CPU's caches.
    """

    def __init__(self) -> None:
        self.slots, self.ids = array("i", [0]) * 96, array("q", [0]) * 96
        self.state = NO_STATE
        self._tables = self._size = 0

    def parts(self) -> list[object]:
        size = self._size + _SPARE_SLOTS
        return [self, self.slots[:size], self.ids[2 * self._tables : size]]

    def clear(self, state: SharedState, tables: int) -> None:
        """Selects all of every table, until `select` or `begin` says otherwise."""
        self._reserve(2 * tables)
        self.state, self._tables, self._size = state, tables, 2 * tables
        for table in range(tables):
            self.slots[2 * table] = _ALL

    def select(self, table: int, slots: array[int], count: int) -> None:
        """Selects the first `count` of these slots, of a table whose ids the state lists."""
        size, rows = self._size, len(self.state.tables[table])
        self._reserve_with_ids(size + count)
        ours, theirs = native.first_ints(self.slots, size + count), native.first_ints(slots, count)
        ids = native.first_words(self.ids, size + count)
        listed = native.words_from(self.state.ids, self.state.starts[table], rows)
        for place in range(count):
            slot = theirs[place]
            if not 0 <= slot < rows:
                raise IndexError("a selection names a row that its state does not have")
            ours[size + place], ids[size + place] = slot, listed[slot]
        self.slots[2 * table] = size
        self._size = self.slots[2 * table + 1] = size + count

    def begin(self, table: int) -> None:
        """Selects none of this table, until `add` says otherwise. Fill one table at a time.

        This is for a snapshot that defers rows, which is no longer simply of one state.
        """
        self.state = NO_STATE
        self.slots[2 * table] = self.slots[2 * table + 1] = self._size

    def add(self, table: int, slot: int) -> None:
        self._reserve(self._size + 1)
        self.slots[self._size] = slot
        self._size += 1
        self.slots[2 * table + 1] = self._size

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
        """The other must not have used `begin`."""
        self._reserve_with_ids(other._size)
        self.state, self._tables, self._size = other.state, other._tables, other._size
        native.copy_ints(self.slots, other.slots, 0, self._size)
        native.copy_words(self.ids, other.ids, 2 * self._tables, self._size)

    def start(self, table: int) -> int:
        """Where in `slots` the table's begin, or -1 if all of its rows are selected."""
        return self.slots[2 * table] if table < self._tables else _ALL

    def stop(self, table: int) -> int:
        return self.slots[2 * table + 1]

    def _is_empty(self, table: int) -> bool:
        """Whether the table has a list of slots, with nothing in it."""
        return self.start(table) >= 0 and self.start(table) == self.stop(table)

    def repeats(self, other: Selection, table: int) -> bool:
        """Whether both are all of one and the same list, or both are empty."""
        if self.start(table) == _ALL and other.start(table) == _ALL:
            return self.state.tables[table] is other.state.tables[table]
        return self._is_empty(table) and other._is_empty(table)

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
        has_ids = self.state.tick != 0
        while low < high:
            middle = low + high >> 1
            found = self.ids[middle] if has_ids else native.id_at(rows, self.slots[middle])
            if found == id:
                return self.slots[middle]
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

    def _reserve_with_ids(self, size: int) -> None:
        self._reserve(size)
        if size > len(self.ids):
            self._grow_ids(size)

    def _grow_ids(self, size: int) -> None:
        ids = self.ids
        self.ids = array("q", [0]) * (2 * size)
        self.ids[: len(ids)] = ids


class SelectedRows:
    """One table of a selection: each row's id and slot. It is good until the selection changes."""

    def __init__(self) -> None:
        self.count = self.first = 0  # `first` is where the table starts among the state's ids
        self.rows: list[bytes] = []
        self._grow(64)

    def load(self, selection: Selection, table: int) -> None:
        state, start = selection.state, selection.start(table)
        self.rows, self.first = state.tables[table], state.starts[table]
        if start >= 0:
            self.count = selection.stop(table) - start
            self.ids = native.words_from(selection.ids, start, self.count)
            self.slots = native.ints_from(selection.slots, start, self.count)
        else:
            self.count = len(self.rows)
            if self.count > len(self._every_slot):
                self._grow(2 * self.count)
            self.ids = native.words_from(state.ids, self.first, self.count)
            self.slots = native.ints_from(self._every_slot, 0, self.count)

    def _grow(self, size: int) -> None:
        self._every_slot = array("i", range(size))


NO_STATE = SharedState(0, [], [])  # that of a selection which is not simply of one tick's state
