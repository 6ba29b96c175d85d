# cython: wraparound=False, initializedcheck=False
"""Which rows of a tick one client is sent, as slots in tables that all clients share.

A slot is a place in a table's list of rows. So what the server remembers of a snapshot is one
reference to the tick's tables, and a slot for each row.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.world import native
from foretick.world.state import Rows

_ALL = -1
_SPARE_SLOTS = 8
_MOST_LISTED = 2048  # A larger table is cheaper to compare by address than to walk by id.
_MOST_FLAT_WORDS = 16_384
_MOST_TICKS_APART = 4095


class SharedTable:
    """One table's rows, for as many ticks as none of them changes.

    If it `is_listed`, their ids are in a flat array too. A small table's words follow them there,
    since reading rows that are scattered over the heap would keep the CPU waiting.
    """

    def __init__(self, rows: Rows, tick: int, is_listed: bool) -> None:
        self.rows, self.since, self.is_listed = rows, tick, is_listed
        self.count = len(rows) if is_listed else 0  # of the ids
        self._prefetched_at = tick
        self._list()

    def _list(self) -> None:
        count, width = self.count, len(self.rows[0]) >> 3 if self.count else 0
        self.flat_width = width = width if count * width <= _MOST_FLAT_WORDS else 0
        self.flat = array("q", [0]) * (count + count * width + 1)
        for slot in range(count):
            words = native.words_at(self.rows, slot, max(1, width))
            self.flat[slot] = words[0]
            native.copy_row(self.flat, count + slot * width, words, width)

    def prefetch(self, tick: int) -> None:
        """A table of an earlier tick has left the CPU's caches, and many clients will read it."""
        if self.flat_width and self._prefetched_at != tick:
            self._prefetched_at = tick
            native.prefetch_words(self.flat)

    def words(self, slot: int, width: int) -> Sequence[int]:
        if width != self.flat_width:
            return native.words_at(self.rows, slot, width)
        return native.words_from(self.flat, self.count + slot * width, width)


class SharedState:
    """One tick's tables, as a server's clients share them."""

    def __init__(
        self, tick: int, tables: list[Rows], is_shared: Sequence[bool], last: SharedState | None
    ) -> None:
        """A large table is not listed if it `is_shared`: if everyone gets all of it."""
        self.tick = tick
        self.tables = tables
        self.shared_tables: list[SharedTable] = []
        self.count = 0  # of the listed rows, which are numbered through all the tables
        self.starts = array("q", [0]) * (len(tables) + 1)  # the number of each table's first
        # No table that is or was unlisted has changed after this tick.
        self.listed_since: int = tick if last is None else last.listed_since
        self._share(is_shared, last)

    def _share(self, is_shared: Sequence[bool], last: SharedState | None) -> None:
        for number in range(len(self.tables)):
            rows, table = self.tables[number], None if last is None else last.shared_tables[number]
            if table is None or (rows is not table.rows and (rows or table.rows)):
                was_listed = table is None or table.is_listed
                is_listed = len(rows) <= _MOST_LISTED or not is_shared[number]
                table = SharedTable(rows, self.tick, is_listed)
                if not (is_listed and was_listed):
                    self.listed_since = self.tick
            self.shared_tables.append(table)
            self.starts[number + 1] = self.count = self.count + table.count


class Selection:
    """For each table, all of its rows, or the slots of some of them in order of id.

    `slots` is one flat array: for each table where its slots start and stop, and then the slots.
    """

    def __init__(self) -> None:
        self.slots = array("i", [0]) * 96
        self.state = NO_STATE
        self._tables = self._size = 0

    def parts(self) -> list[object]:
        return [self, self.slots[: self._size + _SPARE_SLOTS]]

    def clear(self, state: SharedState, tables: int) -> None:
        """Selects all of every table, until `select` or `begin` says otherwise."""
        self._reserve(2 * tables)
        self.state, self._tables, self._size = state, tables, 2 * tables
        for table in range(tables):
            self.slots[2 * table] = _ALL

    def select(self, table: int, slots: array[int], count: int) -> None:
        """Selects the first `count` of these slots, of a table whose ids the state lists."""
        shared, size = self.state.shared_tables[table], self._size
        self._reserve(size + count)
        ours, theirs = native.first_ints(self.slots, size + count), native.first_ints(slots, count)
        for place in range(count):
            if not 0 <= theirs[place] < shared.count:
                raise IndexError("a selection names a row that its state does not have")
            ours[size + place] = theirs[place]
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
        self._reserve(other._size)
        self.state, self._tables, self._size = other.state, other._tables, other._size
        native.copy_ints(self.slots, other.slots, 0, self._size)

    def start(self, table: int) -> int:
        """Where in `slots` the table's begin, or -1 if all of its rows are selected."""
        return self.slots[2 * table] if table < self._tables else _ALL

    def stop(self, table: int) -> int:
        return self.slots[2 * table + 1]

    def is_same_since(self, table: int, tick: int) -> bool:
        """Whether all of the table is selected, and it has not changed after that tick."""
        shared = self.state.shared_tables[table]
        return shared.since <= tick and (self.start(table) == _ALL or not shared.rows)

    def follows(self, older: Selection) -> bool:
        """Whether the two can be compared by their ids alone, as `steady.py` does."""
        tick = older.state.tick
        return 0 < self.state.listed_since <= tick < self.state.tick <= tick + _MOST_TICKS_APART

    def rows(self, table: int, rows: Rows) -> Rows:
        """The selected ones of the table's rows, as a list."""
        if self.start(table) == _ALL:
            return rows
        return [rows[self.slots[place]] for place in range(self.start(table), self.stop(table))]

    def has(self, table: int, id: int) -> bool:
        """Whether one of the rows that are selected of the state's table has this id."""
        tables = self.state.tables
        return table < len(tables) and self.find(table, tables[table], id) >= 0

    def find(self, table: int, rows: Rows, id: int) -> int:
        """The slot of the selected row with this id, or -1. `rows` are all of the table's."""
        start = self.start(table)
        if start == _ALL:
            return native.place_of(rows, id)
        place, count = 0, self.stop(table) - start
        slots = native.ints_from(self.slots, start, count)
        if not self.state.tick:
            while count > 1:
                place += (count >> 1) * (native.id_at(rows, slots[place + (count >> 1)]) <= id)
                count -= count >> 1
            return slots[place] if count and native.id_at(rows, slots[place]) == id else -1
        shared = self.state.shared_tables[table]  # Its ids are quicker to read than the rows'.
        ids = native.first_words(shared.flat, shared.count)
        while count > 1:  # With no branch, which the CPU could not guess.
            place += (count >> 1) * (ids[slots[place + (count >> 1)]] <= id)
            count -= count >> 1
        return slots[place] if count and ids[slots[place]] == id else -1

    def _reserve(self, size: int) -> None:
        if size > len(self.slots):
            self._grow(size)

    def _grow(self, size: int) -> None:
        slots = self.slots
        self.slots = array("i", [0]) * (2 * size)
        self.slots[: len(slots)] = slots


class SelectedRows:
    """One table of a selection, ready to be walked. It is good until the selection changes.

    The row of an index has the slot `slots[index]`, and the id `ids[slots[index]]`.
    """

    def __init__(self) -> None:
        self.count = 0
        self._grow(64)

    def load(self, selection: Selection, table: int, tick: int) -> None:
        """`tick` is the server's present."""
        self.table, start = selection.state.shared_tables[table], selection.start(table)
        self.table.prefetch(tick)
        self.ids = native.first_words(self.table.flat, self.table.count)
        if start >= 0:
            self.count = selection.stop(table) - start
            self.slots = native.ints_from(selection.slots, start, self.count)
        else:
            self.count = self.table.count
            if self.count > len(self._every_slot):
                self._grow(2 * self.count)
            self.slots = native.first_ints(self._every_slot, self.count)

    def _grow(self, size: int) -> None:
        self._every_slot = array("i", range(size))


# The state of a selection that is not simply of one tick's.
NO_STATE = SharedState(0, [], [], None)
