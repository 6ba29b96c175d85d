# cython: wraparound=False, initializedcheck=False
"""The baseline: the acknowledged rows, which a client's snapshots are delta-compressed against.

Both ends apply the same accepted snapshots, in the same order, each to its own copy. Here is one
ball, in a game that sends x as a whole number:

    snapshot                  row    earlier   span   stale
    tick 10: x = 100, new     100    none      0      0        it is resting
    tick 12: x = 106          106    100       2      0        it is moving, at 3 a tick
    tick 13: deferred         106    100       2      12       the row is still that of tick 12

Against this, a snapshot of tick 16 expects 106 + 3 * (16 - 12) = 118. If the ball is at 119, only
the 1 is sent. So a world many packets large adds up over many snapshots, and every row is coded
against the last that the client really got.

Only a row that is moving or stale has an *entry* with those three things. The rest are passed over
by comparing addresses, so the work follows what changed. A table also remembers some of the rows
that left it, so one that comes back into view is cheap.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.wire.bits import Writer
from foretick.wire.motion import Motions
from foretick.wire.selection import SelectedRows, Selection, SharedState
from foretick.world import native
from foretick.world.state import Rows

Gone = list[set[int] | None]  # for each table that is partial, the ids that it removes

# What an edit says of a held row. A row that is SAME has an entry, or is an equal copy.
SAME, CHANGED, ABSENT, NEW, END = range(5)

_SAME, _CHANGED, _ABSENT, _NEW, _END = SAME, CHANGED, ABSENT, NEW, END  # C variables once compiled
_DEPARTED = 251  # A departed row is kept at its id modulo this, until another takes the place.
_TAGS = 241
_LOOKAHEAD = 64
_LONGEST_RUN = 1024  # of addresses that are compared in one go


class Departed:
    """Some of the rows that have left a table."""

    def __init__(self) -> None:
        self._rows: list[bytes | None] = [None] * _DEPARTED
        # A byte of each one's id, which nearly always spares a look at a row that is not the one.
        self._tags = bytearray(_DEPARTED)
        self._highest_id = 0  # which spares even that for an entity that has just been spawned

    def copy(self) -> Departed:
        copy = Departed.__new__(Departed)
        copy._rows, copy._tags = self._rows.copy(), self._tags[:]
        copy._highest_id = self._highest_id
        return copy

    def add(self, id: int, row: bytes) -> None:
        self._rows[id % _DEPARTED], self._tags[id % _DEPARTED] = row, 1 + id % _TAGS
        self._highest_id = max(self._highest_id, id)

    def find(self, id: int) -> bytes | None:
        if id > self._highest_id or self._tags[id % _DEPARTED] != 1 + id % _TAGS:
            return None
        row = self._rows[id % _DEPARTED]
        return row if row is not None and native.row_id(row) == id else None


class BaselineTable:
    """One table of a baseline: its rows, and an entry for each that is moving or stale."""

    def __init__(self, rows: Rows, stale_ticks: Sequence[int] = ()) -> None:
        """Every row is resting. `stale_ticks` may give what `stale` is to say of each."""
        self.rows = rows
        self.count = 0  # of entries
        self.earlier: list[bytes | None] = []  # by entry
        self._entries = array("q", [0]) * 48  # for each in turn: its row's place, span and stale
        self._own_rows: Rows = []  # what `rows` is, unless it is a list that others share
        self._departed: Departed | None = None
        for place, tick in enumerate(stale_ticks):
            if tick:
                self._add_entry(place, None, 0, tick)

    def place_of(self, entry: int) -> int:
        """The place of an entry's row. One past the last entry is one past the last row."""
        return self._entries[3 * entry] if entry < self.count else len(self.rows)

    def span_of(self, entry: int) -> int:
        """The ticks from the earlier row to the row, or 0 if it is resting."""
        return self._entries[3 * entry + 1] if entry >= 0 else 0

    def stale_of(self, entry: int) -> int:
        """The tick that the row is from if it was deferred since, else 0."""
        return self._entries[3 * entry + 2] if entry >= 0 else 0

    def entry_at(self, place: int) -> int:
        """The entry of the row at this place, or -1 if it has none."""
        low, high = 0, self.count
        while low < high:
            middle = low + high >> 1
            if self._entries[3 * middle] < place:
                low = middle + 1
            else:
                high = middle
        return low if low < self.count and self._entries[3 * low] == place else -1

    def stale(self, place: int) -> int:
        return self.stale_of(self.entry_at(place))

    def is_unchanged(self, rows: Rows, selection: Selection, number: int) -> bool:
        """Whether a snapshot's table is this one's very list, at rest. That needs no diff."""
        return rows is self.rows and not self.count and selection.start(number) < 0

    def last_seen(self, id: int) -> bytes | None:
        return None if self._departed is None else self._departed.find(id)

    def depart(self, id: int, row: bytes) -> None:
        if self._departed is None:
            self._departed = Departed()
        self._departed.add(id, row)

    def follow(
        self,
        diff: TableDiff,
        base_tick: int,
        tick: int,
        gone: set[int] | None,
        is_copy: bool,
        departs: bool,
    ) -> None:
        """Becomes the diff's table with a snapshot applied. What this one held before is lost.

        Unless this `is_copy`, it takes over the old table's memory of departed rows.
        """
        old, own = diff.table, self._own_rows
        shares = diff.is_whole() and gone is None
        self.rows, self.count, self._departed = diff.rows if shares else own, 0, old._departed
        size = done = 0  # the rows that this table has so far, and the old ones dealt with
        for edit in range(diff.count):
            kind, place, entry = diff.kinds[edit], diff.places[edit], diff.entries[edit]
            if not shares:
                _put_run(own, size, old.rows, done, place)
            size, done = size + place - done, place
            if kind >= _NEW:
                size = self._add_rows(size, diff, diff.indices[edit], diff.stops[edit])
                continue
            done += 1
            row, row_tick = old.rows[place], old.stale_of(entry) or base_tick
            if kind == _CHANGED:
                self._add_entry(size, row, tick - row_tick, 0)
            if kind == _CHANGED or (kind == _SAME and not is_copy):
                size = self._add_rows(size, diff, diff.indices[edit], diff.indices[edit] + 1)
                continue
            if kind == _ABSENT:
                if gone is None or (gone and native.row_id(row) in gone):
                    if is_copy and self._departed is not None and self._departed is old._departed:
                        self._departed = self._departed.copy()
                    if departs:
                        self.depart(native.row_id(row), row)
                    continue
                earlier = old.earlier[entry] if entry >= 0 else None
                self._add_entry(size, earlier, old.span_of(entry), row_tick)
            # Each snapshot that repeats a row decodes it afresh. Keeping the first object lets
            # later comparisons go by address.
            native.put(self.rows, size, row)
            size += 1
        native.truncate(own, 0 if shares else size)
        native.truncate(self.earlier, self.count)

    def _add_rows(self, size: int, diff: TableDiff, start: int, stop: int) -> int:
        if self.rows is self._own_rows:
            for index in range(start, stop):
                native.put(self.rows, size + index - start, diff.rows[diff.slot(index)])
        return size + stop - start

    def _add_entry(self, place: int, earlier: bytes | None, span: int, stale: int) -> None:
        at = 3 * self.count
        if at == len(self._entries):
            self._entries = _doubled(self._entries)
        self._entries[at], self._entries[at + 1], self._entries[at + 2] = place, span, stale
        native.put(self.earlier, self.count, earlier)
        self.count += 1


class TableDiff:
    """How one table of a snapshot differs from a baseline's: a list of edits, in order of id.

    Say that the baseline holds the ids 1, 2, 3 and 5, and that the snapshot has 1, a changed 2, and
    then 5, 6 and 7. A *place* counts the baseline's rows, and an *index* the snapshot's:

        kind      place   index   stop
        CHANGED   1       1
        ABSENT    2       2
        NEW       4       3       5       the rows from the index up to the stop are new
        END       4       5       5       it is always the last edit

    The rows between two edits are resting and unchanged. Coding a snapshot, applying it and
    choosing what fits its budget each walk these edits.
    """

    def __init__(self) -> None:
        self.table = _NOTHING
        self.rows: Rows = []
        self.size = 0  # how many of the rows are selected
        self.count = 0  # of edits
        self.kinds, self.places = array("q", [0]) * 32, array("q", [0]) * 32
        self.indices, self.stops = array("q", [0]) * 32, array("q", [0]) * 32
        self.entries = array("q", [0]) * 32  # the held row's, or -1
        self._selection = _EVERYTHING
        self._start = -1

    def compare(
        self, table: BaselineTable, rows: Rows, selection: Selection | None = None, number: int = 0
    ) -> None:
        """Finds the edits to these rows, or to those that are selected of table `number`."""
        self.table, self.rows, self.count = table, rows, 0
        self._selection = _EVERYTHING if selection is None else selection
        self._start = self._selection.start(number)
        self.size = len(rows) if self.is_whole() else self._selection.stop(number) - self._start
        held = table.rows
        place = index = next_entry = 0
        while place < len(held):
            resting = min(table.place_of(next_entry) - place, self.size - index)
            same = self._same_run(held, place, index, resting) if resting else 0
            if same:
                place, index = place + same, index + same
                continue
            # While a client joins, the held row is mostly close by, and no row need be read.
            is_joining = self.size > len(held) + _LOOKAHEAD
            ahead = self._look_ahead(held, place, index, _LOOKAHEAD) if is_joining else 0
            if ahead > index:
                index = self._add_new(place, index, ahead)
                continue
            kind = _ABSENT if index == self.size else self._kind(held, place, self.slot(index))
            if kind == _NEW:
                ahead = self._look_ahead(held, place, index, _LONGEST_RUN) if is_joining else 0
                index = self._add_new(
                    place, index, ahead or self._end_of_new(held, place, index + 1)
                )
                continue
            entry = next_entry if table.place_of(next_entry) == place else -1
            self._add(kind, place, index, entry)
            place, index, next_entry = (
                place + 1,
                index + (kind != _ABSENT),
                next_entry + (entry >= 0),
            )
        if index < self.size:
            self._add_new(place, index, self.size)
        self._add(_END, place, self.size, -1)

    def is_whole(self) -> bool:
        """Whether all of `rows` are selected."""
        return self._start < 0

    def count_new(self) -> int:
        count = 0
        for edit in range(self.count):
            if self.kinds[edit] == _NEW:
                count += self.stops[edit] - self.indices[edit]
        return count

    def slot(self, index: int) -> int:
        """Where in `rows` the snapshot's row of this index is."""
        return index if self._start < 0 else self._selection.slots[self._start + index]

    def _kind(self, held: Rows, place: int, slot: int) -> int:
        if native.is_same_at(held, place, self.rows, slot):
            return _SAME
        id, held_id = native.id_at(self.rows, slot), native.id_at(held, place)
        if id != held_id:
            return _NEW if id < held_id else _ABSENT
        return _SAME if native.same(self.rows[slot], held[place]) else _CHANGED

    def _same_run(self, held: Rows, place: int, index: int, most: int) -> int:
        if self._start < 0:
            if held is self.rows and place == index:
                return most
            return native.same_run(held, place, self.rows, index, most)
        most = min(most, _LONGEST_RUN)
        slots = native.ints_from(self._selection.slots, self._start + index, most)
        return native.same_run_by_slots(held, place, self.rows, slots, most)

    def _look_ahead(self, held: Rows, place: int, start: int, most: int) -> int:
        """The index of the held row itself, if it is among so many from `start` on; or else 0."""
        stop = min(start + most, self.size)
        if self._start < 0:
            return max(0, native.find_same(held, place, self.rows, start, stop))
        for index in range(start, stop):
            if native.is_same_at(held, place, self.rows, self.slot(index)):
                return index
        return 0

    def _end_of_new(self, held: Rows, place: int, low: int) -> int:
        """The first index from `low` on whose id is not below that of the held row."""
        id, high = native.id_at(held, place), self.size
        while low < high:
            middle = low + high >> 1
            if native.id_at(self.rows, self.slot(middle)) < id:
                low = middle + 1
            else:
                high = middle
        return low

    def _add_new(self, place: int, index: int, stop: int) -> int:
        self._add(_NEW, place, index, -1)
        self.stops[self.count - 1] = stop
        return stop

    def _add(self, kind: int, place: int, index: int, entry: int) -> None:
        edit = self.count
        if edit == len(self.kinds):
            self._grow()
        self.kinds[edit], self.places[edit], self.entries[edit] = kind, place, entry
        self.indices[edit], self.stops[edit] = index, index + (kind <= _CHANGED)
        self.count += 1

    def _grow(self) -> None:
        self.kinds, self.places = _doubled(self.kinds), _doubled(self.places)
        self.indices, self.stops = _doubled(self.indices), _doubled(self.stops)
        self.entries = _doubled(self.entries)


class Workspace:
    """What coding or applying a snapshot needs for a moment. A server's clients share one."""

    def __init__(self) -> None:
        self.diff = TableDiff()
        self.out = Writer()
        self.motions = Motions()
        self.earlier, self.held = SelectedRows(), SelectedRows()
        self.earlier_slots = array("i", [0])  # for each of the held rows, or -1
        self._spares: list[BaselineTable] = []
        self.tick = 0  # the server's present

    def begin_tick(self, state: SharedState) -> None:
        self.tick = state.tick
        self.motions.update(state)

    def pair(self, earlier: Selection, held: Selection, number: int, base: Baseline) -> None:
        """Loads one table of two selections that were accepted in turn, and finds `earlier_slots`.

        It also tells the baseline which rows departed, which does no harm if that knows already.
        """
        self.earlier.load(earlier, number, self.tick)
        self.held.load(held, number, self.tick)
        if self.held.count >= len(self.earlier_slots):
            self.earlier_slots = array("i", [0]) * (2 * self.held.count + 1)
        ids, slots, count, index = self.held.ids, self.held.slots, self.held.count, 0
        earlier_ids, earlier_slots = self.earlier.ids, self.earlier.slots
        paired = native.first_ints(self.earlier_slots, count)
        for place in range(self.earlier.count):
            slot = earlier_slots[place]
            while index < count and ids[slots[index]] < earlier_ids[slot]:
                paired[index], index = -1, index + 1
            if index < count and ids[slots[index]] == earlier_ids[slot]:
                paired[index], index = slot, index + 1
            else:
                base.table(number).depart(earlier_ids[slot], self.earlier.table.rows[slot])
        for place in range(index, count):
            paired[place] = -1

    def exchange(self, number: int, table: BaselineTable) -> BaselineTable:
        """Takes a table that is about to be outdated, and gives one to write its successor in."""
        while len(self._spares) <= number:
            self._spares.append(BaselineTable([]))
        spare = self._spares[number]
        self._spares[number] = table
        return spare


class Baseline:
    """All of a client's tables as of one snapshot."""

    def __init__(self, tick: int, tables: list[BaselineTable]) -> None:
        self.tick = tick  # 0 before any snapshot
        self.tables = tables

    def parts(self) -> list[object]:
        """What a steady snapshot touches. See `server/rounds.py`."""
        parts: list[object] = [self, self.tables]
        for table in self.tables:
            parts += [] if table._departed is None else [table, table._departed]
        return parts

    def table(self, number: int) -> BaselineTable:
        return self.tables[number] if number < len(self.tables) else _NOTHING

    def apply(
        self, tick: int, tables: list[Rows], gone: Gone | None, diff: TableDiff | None = None
    ) -> Baseline:
        """The baseline after a snapshot. This one stays as it is, as a client needs it to.

        A row that a partial table neither carries nor names in `gone` was deferred.
        """
        diff = diff or TableDiff()
        applied = []
        for number in range(len(tables)):
            table = self.table(number)
            diff.compare(table, tables[number])
            if diff.count > 1:
                table = BaselineTable([])
                table.follow(
                    diff, self.tick, tick, None if gone is None else gone[number], True, True
                )
            applied.append(table)
        return Baseline(tick, applied)

    def advance(
        self,
        tick: int,
        tables: list[Rows],
        selection: Selection,
        gone: Gone | None,
        workspace: Workspace,
        departs: bool = True,
    ) -> None:
        """As `apply`, but in place and making no object, as a server needs it to be.

        Without `departs`, the caller has already told the tables which rows left them.
        """
        native.truncate(self.tables, len(tables))
        for number in range(len(tables)):
            if number == len(self.tables):
                self.tables.append(BaselineTable([]))
            old = self.tables[number]
            if old.is_unchanged(tables[number], selection, number):
                continue
            workspace.diff.compare(old, tables[number], selection, number)
            table = self.tables[number] = workspace.exchange(number, old)
            removed = None if gone is None else gone[number]
            table.follow(workspace.diff, self.tick, tick, removed, False, departs)
        self.tick = tick

    def note_departures(self, older: Selection, newer: Selection, workspace: Workspace) -> None:
        """Takes in only which rows a snapshot removed. `newer` must follow `older`."""
        for number in range(len(self.tables)):
            if not newer.is_same_since(number, older.state.tick):
                workspace.pair(older, newer, number, self)


def _put_run(rows: Rows, place: int, others: Rows, start: int, stop: int) -> None:
    """As `native.put_range`. A list that is used again mostly has the first of them in place."""
    same = native.same_run(rows, place, others, start, min(stop - start, len(rows) - place))
    native.put_range(rows, place + same, others, start + same, stop)


def _doubled(items: array[int]) -> array[int]:
    doubled = array("q", [0]) * (2 * len(items))
    doubled[: len(items)] = items
    return doubled


_NOTHING = BaselineTable([])
_EVERYTHING = Selection()
