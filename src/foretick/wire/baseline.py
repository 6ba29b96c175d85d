"""The baseline: the acknowledged rows, which a client's snapshots are delta-compressed against.

Both ends apply the same accepted snapshots, in the same order, each to its own copy. Here is one
ball's entry, in a game that sends x as a whole number:

    snapshot                  row    earlier   span   stale
    tick 10: x = 100, new     100    none      0      0        it is resting
    tick 12: x = 106          106    100       2      0        it is moving, at 3 a tick
    tick 13: deferred         106    100       2      12       the row is still that of tick 12

Against this, a snapshot of tick 16 expects 106 + 3 * (16 - 12) = 118. If the ball is at 119, only
the 1 is sent. So a world many packets large adds up over many snapshots, and every row is coded
against the last that the client really got.

A table also remembers some of the rows that left it, so one that comes back into view is cheap.
"""

from __future__ import annotations

from foretick.world import native
from foretick.world.state import Rows

# Departed rows are kept in small buckets by id, so that applying a snapshot copies little.
_BUCKETS = 31
_BUCKET_ROWS = 8
_POOLED = 4096

Gone = set[int] | None  # the ids removed from a partial table, or None if the table is whole


class Entry:
    """One row, with the row before it, from which its velocity follows."""

    id: int
    row: bytes
    earlier: bytes | None  # None if it did not change
    span: int  # ticks from `earlier` to `row`
    stale: int  # the tick that the row is from if it was deferred since, else 0

    # A cache of the last row that was coded against this entry: the next client may need the same.
    coded_row: bytes | None
    coded_by: object  # the codec
    coded_after: int  # the ticks that had passed since `row`
    coded_bits: int
    coded_length: int


class EntryPool:
    """Gives a server's clients the same entry for the same change, so that it is coded once."""

    def __init__(self) -> None:
        self._entries: list[Entry | None] = [None] * _POOLED

    def entry(self, id: int, row: bytes, earlier: bytes | None, span: int) -> Entry:
        place = (hash(row) & _POOLED - 1) + span & _POOLED - 1
        entry = self._entries[place]
        if entry is None or not (
            entry.row is row and entry.earlier is earlier and entry.span == span
        ):
            entry = self._entries[place] = _entry(id, row, earlier, span, 0)
        return entry


class BaselineTable:
    """One table of a baseline."""

    def __init__(
        self, rows: Rows, entries: list[Entry], at_rest: bool, departed: list[Rows]
    ) -> None:
        self.rows = rows
        self.entries = entries
        self.at_rest = at_rest  # no entry has a velocity, and none is stale
        self.departed = departed  # in each bucket, the latest first

    def last_seen(self, id: int) -> bytes | None:
        bucket = self.departed[id % _BUCKETS]
        for row in bucket:
            if native.row_id(row) == id:
                return row
        return None


class Baseline:
    """All of a client's tables as of one snapshot. `apply` makes the next, and changes nothing."""

    def __init__(self, tick: int, tables: list[BaselineTable]) -> None:
        self.tick = tick  # 0 before any snapshot
        self.tables = tables

    def table(self, index: int) -> BaselineTable:
        return self.tables[index] if index < len(self.tables) else _NOTHING

    def apply(
        self, tick: int, tables: list[Rows], gone: list[Gone] | None, pool: EntryPool | None = None
    ) -> Baseline:
        """The baseline after a snapshot.

        Where `gone` has a set, the table is partial: a row that it neither carries nor names there
        was deferred.
        """
        native.prefetch(self.tables)
        native.prefetch(tables)
        applied = []
        for index in range(len(tables)):
            removed = None if gone is None else gone[index]
            applied.append(_apply(self.table(index), self.tick, tick, tables[index], removed, pool))
        native.untrack(applied)
        return Baseline(tick, applied)


_NOTHING = BaselineTable([], [], True, [[]] * _BUCKETS)


def unchanged(table: BaselineTable, rows: Rows) -> bool:
    if rows is table.rows:
        return table.at_rest
    if not table.at_rest or len(rows) != len(table.rows):
        return False
    for place in range(len(rows)):  # noqa: SIM110 (a generator cannot be compiled here)
        if not native.same(rows[place], table.rows[place]):
            return False
    return True


def _apply(
    table: BaselineTable, base_tick: int, tick: int, rows: Rows, gone: Gone, pool: EntryPool | None
) -> BaselineTable:
    if rows is table.rows and table.at_rest:
        return table
    native.prefetch(table.entries)
    native.prefetch(table.rows)
    native.prefetch(rows)
    if unchanged(table, rows):
        return BaselineTable(rows, table.entries, True, table.departed)
    before = table.entries
    entries: list[Entry] = []
    removed: Rows = []
    at_rest = True
    place = 0
    for row in rows:
        id = native.row_id(row)
        old = None
        while place < len(before) and old is None:
            candidate = before[place]
            if candidate.id > id:
                break
            place += 1
            if candidate.id == id:
                old = candidate
            else:
                _leave_out(candidate, base_tick, gone, entries, removed)
        if old is not None and not native.same(old.row, row):
            entries.append(_pooled(pool, id, row, old.row, tick - (old.stale or base_tick)))
            at_rest = False
        elif old is not None and old.earlier is None and not old.stale:
            entries.append(old)
        else:
            entries.append(_pooled(pool, id, row, None, 0))
    for rest in range(place, len(before)):
        _leave_out(before[rest], base_tick, gone, entries, removed)
    native.untrack(entries)
    if len(entries) > len(rows):
        rows, at_rest = [entry.row for entry in entries], False
    return BaselineTable(rows, entries, at_rest, _add_departed(table.departed, removed))


def _leave_out(old: Entry, base_tick: int, gone: Gone, entries: list[Entry], removed: Rows) -> None:
    if gone is None or old.id in gone:
        removed.append(old.row)
    else:
        entries.append(
            old if old.stale else _entry(old.id, old.row, old.earlier, old.span, base_tick)
        )


def _add_departed(departed: list[Rows], removed: Rows) -> list[Rows]:
    if removed:
        departed = departed[:]
        native.untrack(departed)
    for row in removed:
        id = native.row_id(row)
        bucket, older = [row], departed[id % _BUCKETS]
        for other in older:
            if len(bucket) < _BUCKET_ROWS and native.row_id(other) != id:
                bucket.append(other)
        native.untrack(bucket)
        departed[id % _BUCKETS] = bucket
    return departed


def _pooled(pool: EntryPool | None, id: int, row: bytes, earlier: bytes | None, span: int) -> Entry:
    return _entry(id, row, earlier, span, 0) if pool is None else pool.entry(id, row, earlier, span)


def _entry(id: int, row: bytes, earlier: bytes | None, span: int, stale: int) -> Entry:
    entry = Entry.__new__(Entry)
    entry.coded_row = None
    entry.id, entry.row, entry.earlier, entry.span, entry.stale = id, row, earlier, span, stale
    return entry
