"""Delta-compresses one table of a snapshot against the same table of the baseline.

    for the baseline's rows that were moving, then for those that were not, one key after another:
        a mask       this row changed: its residuals follow
        REMOVED      this row is gone
        a run        so many rows are as expected, or were deferred
        END          all the rest are as expected
    the count of new rows, and for each: the gap to its id
        if a row with that id departed: whether to start from it: 1
        the row, against that one or the defaults

So an idle entity, or one that keeps its velocity, costs only its share of a run.
"""

from __future__ import annotations

from foretick.wire import baseline
from foretick.wire.baseline import BaselineTable, Entry
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.row_delta import RowCodec
from foretick.world import native
from foretick.world.state import Rows
from foretick.world.store import MAX_ENTITIES

_REMOVED = -1
_END = -2
_FIRST_RUN = 3  # the key of a run is -(3 + 2 * extra bits + kind)
_EXPECTED = 0
_DEFERRED = 1
_MAX_RUN_BITS = 24
_MOST_CODED_BITS = 55  # the longest coded row that an entry caches
_RESTING, _MOVING = 0, 1  # the contexts of a kept row
_NEW, _RETURNING = 0, 1  # the contexts of a new row
_MAX_ROWS = 2 * MAX_ENTITIES  # all of a baseline's rows may give way to as many new ones
_Kept = list[bytes | None]  # for each of the baseline's rows, what it is now


class TableCodec:
    """Codes one table: with `changes` the rows that the baseline has, and with `fresh` the new."""

    def __init__(self, changes: RowCodec, fresh: RowCodec) -> None:
        self.changes = changes
        self.fresh = fresh
        self._default = fresh.layout.default
        self._run = 0
        self._run_kind = _EXPECTED
        # These are the arguments of the `write` or `read` in progress.
        self._base_tick = self._tick = 0
        self._gone: set[int] | None = None
        self._costs: dict[int, int] | None = None

    def write(
        self,
        out: Writer,
        table: BaselineTable,
        base_tick: int,
        tick: int,
        rows: Rows,
        gone: set[int] | None,
        costs: dict[int, int] | None,
    ) -> None:
        """`gone` is as in `Baseline.apply`. `costs` takes the bits of each row that has any."""
        if baseline.unchanged(table, rows):
            if rows:
                self.changes.enter(_RESTING)
                self.changes.write_key(out, 0, _END)
            out.write_count(0, 0)
            return
        self._base_tick, self._tick, self._gone, self._costs = base_tick, tick, gone, costs
        fresh: Rows = []
        kept: _Kept = []
        place = 0
        for entry in table.entries:
            while place < len(rows) and native.row_id(rows[place]) < entry.id:
                fresh.append(rows[place])
                place += 1
            if native.is_at(rows, place, entry.id):
                kept.append(rows[place])
                place += 1
            else:
                kept.append(None)
        self._write_pass(out, _MOVING, table.entries, kept)
        self._write_pass(out, _RESTING, table.entries, kept)
        self._write_new(out, table, fresh + rows[place:] if place < len(rows) else fresh)

    def _write_pass(self, out: Writer, context: int, entries: list[Entry], kept: _Kept) -> None:
        self.changes.enter(context)
        self._run = 0
        for place in range(len(entries)):
            entry, row = entries[place], kept[place]
            if _context(entry) != context:
                continue
            if row is not None:
                self._write_kept(out, entry, self._elapsed(entry), row)
            elif self._gone is None or entry.id in self._gone:
                self._end_run(out)
                self.changes.write_key(out, 0, _REMOVED)
            else:
                self._extend_run(out, _DEFERRED)
        if self._run and self._run_kind == _EXPECTED:
            self.changes.write_key(out, 0, _END)
        else:
            self._end_run(out)

    def _write_kept(self, out: Writer, entry: Entry, elapsed: int, row: bytes) -> None:
        if entry.earlier is None and row is entry.row:
            self._extend_run(out, _EXPECTED)
            return
        if entry.coded_row is row and entry.coded_by is self and entry.coded_after == elapsed:
            length = entry.coded_length
            if length:
                self._end_run(out)
                out.write(entry.coded_bits, length)
        else:
            length = self._write_change(out, entry, elapsed, row)
        if not length:
            self._extend_run(out, _EXPECTED)
        elif self._costs is not None:
            self._costs[entry.id] = length

    def _write_change(self, out: Writer, entry: Entry, elapsed: int, row: bytes) -> int:
        """Returns the bits written: none if the row is as expected."""
        is_counting = self.changes.counts is not None
        if is_counting:
            self.changes.survey(entry, elapsed, row)
        self.changes.expect_after(entry, elapsed)
        length = 0
        if self.changes.differs(row):
            self._end_run(out)
            start = out.position
            self.changes.write(out, row)
            length = out.position - start
        if length <= _MOST_CODED_BITS and not is_counting:
            entry.coded_row, entry.coded_by, entry.coded_after = row, self, elapsed
            entry.coded_bits, entry.coded_length = out.last(length), length
        return length

    def _write_new(self, out: Writer, table: BaselineTable, rows: Rows) -> None:
        out.write_count(len(rows), 0)
        previous = -1
        for row in rows:
            start, id = out.position, native.row_id(row)
            self.fresh.enter(_NEW)
            self.fresh.write_value(out, 0, id - previous - 1, 0)
            base, last = self._default, table.last_seen(id)
            if last is not None:
                returning = self.fresh.distance(row, last) < self.fresh.distance(row, base)
                out.write(returning, 1)
                if returning:
                    self.fresh.enter(_RETURNING)
                    base = last
            self.fresh.write_against(out, row, base)
            previous = id
            if self._costs is not None:
                self._costs[id] = out.position - start

    def _elapsed(self, entry: Entry) -> int:
        return self._tick - (entry.stale or self._base_tick)

    def _extend_run(self, out: Writer, kind: int) -> None:
        if kind != self._run_kind:
            self._end_run(out)
            self._run_kind = kind
        self._run += 1

    def _end_run(self, out: Writer) -> None:
        if self._run:
            extra = native.bit_length(self._run) - 1
            self.changes.write_key(out, 0, -(_FIRST_RUN + 2 * extra + self._run_kind))
            out.write(self._run, extra)
            self._run = 0

    def read(
        self, source: Reader, table: BaselineTable, base_tick: int, tick: int, gone: set[int] | None
    ) -> Rows:
        """The rows that were sent. If the table is partial, `gone` takes the removed ids."""
        self._base_tick, self._tick, self._gone = base_tick, tick, gone
        kept: _Kept = [None] * len(table.entries)
        self._read_pass(source, _MOVING, table.entries, kept)
        self._read_pass(source, _RESTING, table.entries, kept)
        rows = self._read_new(source, table, [row for row in kept if row is not None])
        return table.rows if baseline.unchanged(table, rows) else rows

    def _read_pass(self, source: Reader, context: int, entries: list[Entry], kept: _Kept) -> None:
        self.changes.enter(context)
        key = run = 0
        for place in range(len(entries)):
            entry = entries[place]
            if _context(entry) != context:
                continue
            if not run:
                key = self.changes.read_key(source, 0)
                run = 1 if key >= _REMOVED else self._read_run(source, key, len(entries))
            run -= 1
            if key >= 0:
                self.changes.expect_after(entry, self._elapsed(entry))
                self.changes.read(source, key)
                kept[place] = self.changes.expected()
            elif key == _REMOVED:
                if self._gone is not None:
                    self._gone.add(entry.id)
            elif self._run_kind == _EXPECTED:
                kept[place] = self._as_expected(entry, self._elapsed(entry))
            elif self._gone is None:
                raise Corrupt("a whole table defers a row")
        if run and key != _END:
            raise Corrupt("a run is longer than its table")

    def _read_run(self, source: Reader, key: int, table_size: int) -> int:
        if key == _END:
            self._run_kind = _EXPECTED
            return table_size
        self._run_kind, extra = -key - _FIRST_RUN & 1, -key - _FIRST_RUN >> 1
        if extra > _MAX_RUN_BITS:
            raise Corrupt("a run is longer than any table")
        return native.bit(extra) + source.read(extra)

    def _as_expected(self, entry: Entry, elapsed: int) -> bytes:
        if entry.earlier is None:
            return entry.row
        self.changes.expect_after(entry, elapsed)
        return self.changes.expected() if self.changes.differs(entry.row) else entry.row

    def _read_new(self, source: Reader, table: BaselineTable, kept: Rows) -> Rows:
        count = source.read_length(0)
        if not count:
            return kept
        if len(table.entries) + count > _MAX_ROWS:
            raise Corrupt("a table has more rows than a world may")
        rows = []
        place, id = 0, -1
        for _ in range(count):
            self.fresh.enter(_NEW)
            id += self.fresh.read_value(source, 0, 0) + 1
            while place < len(kept) and native.row_id(kept[place]) < id:
                rows.append(kept[place])
                place += 1
            if id >= native.bit(62) or native.is_at(kept, place, id):
                raise Corrupt("a new row has an impossible id")
            base, last = self._default, table.last_seen(id)
            if last is not None and source.flag():
                self.fresh.enter(_RETURNING)
                base = last
            rows.append(self.fresh.read_against(source, base, id))
        return rows + kept[place:]


def _context(entry: Entry) -> int:
    return _RESTING if entry.earlier is None else _MOVING
