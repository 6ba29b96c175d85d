# cython: wraparound=False, initializedcheck=False
"""Delta-compresses one table of a snapshot against the same table of the baseline.

    for the baseline's rows that were moving, then for those that were not, one key after another:
        a mask       this row changed: its residuals follow
        REMOVED      this row is gone
        a run        so many rows are as expected, or were deferred
        END          all the rest are as expected
    the count of new rows, and for each: the gap to its id
        if a row with that id departed: whether to start from it: 1
        if not, and a row comes before it in the table: whether to start from that: 1
        the row, against one of those or the defaults

So an idle entity, or one that keeps its velocity, costs only its share of a run.
"""

from __future__ import annotations

from foretick.wire.baseline import ABSENT, CHANGED, NEW, BaselineTable, TableDiff
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.row_delta import RowCodec
from foretick.wire.selection import Selection
from foretick.world import native
from foretick.world.layout import OWNER
from foretick.world.state import INPUTS, Rows
from foretick.world.store import MAX_ENTITIES

_CHANGED, _ABSENT, _NEW = CHANGED, ABSENT, NEW  # these are C variables once compiled
_OWNER, _INPUTS = OWNER, INPUTS
_REMOVED = -1
_END = -2
_FIRST_RUN = 3  # the key of a run is -(3 + 2 * extra bits + kind)
_EXPECTED = 0
_DEFERRED = 1
_MAX_RUN_BITS = 24
_RESTING, _MOVING = 0, 1  # the contexts of a kept row
_UNSEEN, _ALIKE = 0, 1  # the contexts of a new row: against the defaults, or another row
_MAX_ROWS = 2 * MAX_ENTITIES  # all of a baseline's rows may give way to as many new ones


class TableCodec:
    """Codes one table: with `changes` the rows that the baseline has, and with `fresh` the new."""

    def __init__(self, changes: RowCodec, fresh: RowCodec, is_entities: bool) -> None:
        self.changes = changes
        self.fresh = fresh
        self._default = fresh.layout.default
        self._run = 0
        self._run_kind = _EXPECTED
        # These belong to the `write` or `read` in progress.
        self._base_tick = self._tick = 0
        self._gone: set[int] | None = None
        self._table = BaselineTable([])
        self._kept: Rows = []  # what each of the baseline's rows is now, or b"" if it was not sent
        self._left_out = 0
        self._inputs: Rows = []
        self._selection = Selection()
        self.needs_inputs = is_entities and (bool(changes.links) or changes.counts is not None)

    def use_inputs(self, tables: list[Rows], selection: Selection) -> None:
        """Takes the snapshot that is to be coded, whose inputs the linked columns copy."""
        if self.needs_inputs:
            self._inputs, self._selection = tables[_INPUTS], selection

    def input_slot(self, held: bytes) -> int:
        """The slot of the input of this row's owner, or -1 if the snapshot does not carry that."""
        return self._selection.find(_INPUTS, self._inputs, native.words(held, 2)[_OWNER])

    def expect_moving(
        self, held: bytes, earlier: bytes, span: int, elapsed: int, surveyed: bytes | None
    ) -> None:
        """A codec in training also learns from the row that is really sent, as `surveyed`."""
        self.changes.expect_after(held, earlier, span, elapsed)
        slot = self.input_slot(held) if self.needs_inputs else -1
        if surveyed is not None:
            self.changes.survey(held, earlier, span, elapsed, surveyed)
            if slot >= 0:
                self.changes.survey_input(surveyed, self._inputs[slot])
        if slot >= 0:
            self.changes.expect_input(self._inputs[slot])

    def write(
        self, out: Writer, diff: TableDiff, base_tick: int, tick: int, gone: set[int] | None
    ) -> None:
        """`gone` is as in `Baseline.apply`. It stops early once the writer is past its limit."""
        self._base_tick, self._tick, self._gone = base_tick, tick, gone
        self._write_moving(out, diff)
        self._write_resting(out, diff)
        count = diff.count_new()
        out.write_count(count, 0)
        previous = -1
        for edit in range(diff.count if count else 0):
            for index in range(diff.indices[edit], diff.stops[edit]):
                if diff.kinds[edit] == _NEW and out.position <= out.limit:
                    row = diff.rows[diff.slot(index)]
                    before = diff.rows[diff.slot(index - 1)] if index else None
                    previous = self.write_new(out, diff.table, row, before, previous)
                else:
                    break

    def write_unchanged(self, out: Writer, rows: Rows) -> None:
        """What `write` comes to for a table that has no entries and no edits."""
        if rows:
            self.changes.enter(_RESTING)
            self.write_rest_expected(out)
        out.write_count(0, 0)

    def write_expected(self, out: Writer, count: int) -> None:
        self._write_run(out, _EXPECTED, count)

    def write_rest_expected(self, out: Writer) -> None:
        self.changes.write_key(out, 0, _END)

    def write_removed(self, out: Writer) -> None:
        self.changes.write_key(out, 0, _REMOVED)

    def write_new(
        self, out: Writer, table: BaselineTable, row: bytes, before: bytes | None, previous_id: int
    ) -> int:
        """`before` is the row before it in the snapshot's table. Returns the row's id."""
        id, fresh = native.row_id(row), self.fresh
        fresh.enter(_UNSEEN)
        fresh.write_value(out, 0, id - previous_id - 1, 0)
        base, last = self._default, table.last_seen(id)
        bits = fresh.distance(row, base)
        is_alike = False
        if last is not None:
            is_alike = fresh.distance(row, last) < bits
            base = last if is_alike else base
            out.write(is_alike, 1)
        if before is not None and not is_alike:
            is_alike = fresh.distance(row, before) < bits
            base = before if is_alike else base
            out.write(is_alike, 1)
        fresh.enter(_ALIKE if is_alike else _UNSEEN)
        fresh.write_against(out, row, base)
        return id

    def measure(self, out: Writer, diff: TableDiff, edit: int, base_tick: int, tick: int) -> int:
        """The bits of a row that both sides of the diff have: 0 if it is as expected."""
        self._base_tick, self._tick, self._run = base_tick, tick, 0
        self.changes.enter(_MOVING if diff.table.span_of(diff.entries[edit]) else _RESTING)
        out.clear()
        self._write_kept(out, diff, edit)
        return out.position

    def _write_moving(self, out: Writer, diff: TableDiff) -> None:
        self.changes.enter(_MOVING)
        self._run = 0
        for edit in range(diff.count):
            if diff.table.span_of(diff.entries[edit]) and out.position <= out.limit:
                self._write_kept(out, diff, edit)
        self._end_pass(out)

    def _write_resting(self, out: Writer, diff: TableDiff) -> None:
        self.changes.enter(_RESTING)
        done = 0
        for edit in range(diff.count):
            if diff.places[edit] > done:
                self._extend_run(out, _EXPECTED, diff.places[edit] - done)
            done = diff.places[edit]
            if diff.kinds[edit] < _NEW:
                done += 1
                if not diff.table.span_of(diff.entries[edit]) and out.position <= out.limit:
                    self._write_kept(out, diff, edit)
        self._end_pass(out)

    def _write_kept(self, out: Writer, diff: TableDiff, edit: int) -> None:
        table, place, entry = diff.table, diff.places[edit], diff.entries[edit]
        if diff.kinds[edit] == _ABSENT:
            if self._gone is None or native.id_at(table.rows, place) in self._gone:
                self._end_run(out)
                self.write_removed(out)
            else:
                self._extend_run(out, _DEFERRED, 1)
        elif diff.kinds[edit] != _CHANGED and not table.span_of(entry):
            self._extend_run(out, _EXPECTED, 1)
        else:
            row = diff.rows[diff.slot(diff.indices[edit])]
            self._expect(table, place, entry, row if self.changes.counts is not None else None)
            if self.changes.differs(row):
                self._end_run(out)
                self.changes.write(out, row)
            else:
                self._extend_run(out, _EXPECTED, 1)

    def _expect(self, table: BaselineTable, place: int, entry: int, surveyed: bytes | None) -> None:
        held, earlier = table.rows[place], table.earlier[entry] if entry >= 0 else None
        if earlier is None:
            self.changes.expect(held)
        else:
            elapsed = self._tick - (table.stale_of(entry) or self._base_tick)
            self.expect_moving(held, earlier, table.span_of(entry), elapsed, surveyed)

    def _extend_run(self, out: Writer, kind: int, count: int) -> None:
        if kind != self._run_kind:
            self._end_run(out)
            self._run_kind = kind
        self._run += count

    def _end_run(self, out: Writer) -> None:
        if self._run:
            self._write_run(out, self._run_kind, self._run)
            self._run = 0

    def _write_run(self, out: Writer, kind: int, count: int) -> None:
        extra = native.bit_length(count) - 1
        self.changes.write_key(out, 0, -(_FIRST_RUN + 2 * extra + kind))
        out.write(count, extra)

    def _end_pass(self, out: Writer) -> None:
        if self._run and self._run_kind == _EXPECTED:
            self.write_rest_expected(out)
            self._run = 0
        self._end_run(out)

    def read(
        self, source: Reader, table: BaselineTable, base_tick: int, tick: int, gone: set[int] | None
    ) -> Rows:
        """The rows that were sent. If the table is partial, `gone` takes the removed ids.

        If they are all as the baseline has them, it is the baseline's own list.
        """
        self._base_tick, self._tick, self._gone = base_tick, tick, gone
        self._table, self._kept, self._left_out = table, table.rows, 0
        self._read_resting(source, len(table.rows) - self._read_moving(source))
        kept, self._kept = self._kept, []
        return self._read_new(source, [row for row in kept if row] if self._left_out else kept)

    def _read_moving(self, source: Reader) -> int:
        """Returns how many rows were moving."""
        self.changes.enter(_MOVING)
        table = self._table
        key = run = count = 0
        for entry in range(table.count):
            if table.span_of(entry):
                if not run:
                    key = self.changes.read_key(source, 0)
                    run = self._read_run(source, key, table.count)
                self._read_kept(source, key, table.place_of(entry), entry)
                run, count = run - 1, count + 1
        if run and key != _END:
            raise Corrupt("a run is longer than its table")
        return count

    def _read_resting(self, source: Reader, left: int) -> None:
        self.changes.enter(_RESTING)
        table = self._table
        place = entry = 0
        while left:
            key = self.changes.read_key(source, 0)
            run = self._read_run(source, key, left)
            if run > left:
                raise Corrupt("a run is longer than its table")
            left -= run
            is_unchanged = key < _REMOVED and self._run_kind == _EXPECTED
            while run and not (is_unchanged and not left):
                if table.place_of(entry) == place:
                    entry += 1
                    if table.span_of(entry - 1):
                        place += 1
                        continue
                passed = min(run, table.place_of(entry) - place) if is_unchanged else 1
                if not is_unchanged:
                    self._read_kept(source, key, place, -1)
                place, run = place + passed, run - passed

    def _read_run(self, source: Reader, key: int, rest: int) -> int:
        """How many rows the key speaks of. `rest` is all that it could."""
        if key >= _REMOVED:
            return 1
        if key == _END:
            self._run_kind = _EXPECTED
            return rest
        self._run_kind, extra = -key - _FIRST_RUN & 1, -key - _FIRST_RUN >> 1
        if extra > _MAX_RUN_BITS:
            raise Corrupt("a run is longer than any table")
        return native.bit(extra) + source.read(extra)

    def _read_kept(self, source: Reader, key: int, place: int, entry: int) -> None:
        table = self._table
        if key >= 0 or (key != _REMOVED and self._run_kind == _EXPECTED):
            self._expect(table, place, entry, None)
            if key >= 0:
                self.changes.read(source, key)
            if self.changes.differs(table.rows[place]):
                self._replace(place, self.changes.expected())
            return
        if key != _REMOVED and self._gone is None:
            raise Corrupt("a whole table defers a row")
        if key == _REMOVED and self._gone is not None:
            self._gone.add(native.id_at(table.rows, place))
        self._replace(place, b"")
        self._left_out += 1

    def _replace(self, place: int, row: bytes) -> None:
        if self._kept is self._table.rows:
            self._kept = self._kept.copy()
        self._kept[place] = row

    def _read_new(self, source: Reader, kept: Rows) -> Rows:
        count = source.read_length(0)
        if not count:
            return kept
        if len(self._table.rows) + count > _MAX_ROWS:
            raise Corrupt("a table has more rows than a world may")
        rows: Rows = []
        place, id = 0, -1
        for _ in range(count):
            self.fresh.enter(_UNSEEN)
            id += self.fresh.read_value(source, 0, 0) + 1
            before, place = place, native.advance_to(kept, place, id)
            native.put_range(rows, len(rows), kept, before, place)
            if id >= native.bit(62) or native.is_at(kept, place, id):
                raise Corrupt("a new row has an impossible id")
            base, last = self._default, self._table.last_seen(id)
            if last is not None and source.flag():
                self.fresh.enter(_ALIKE)
                base = last
            elif rows and source.flag():
                self.fresh.enter(_ALIKE)
                base = rows[len(rows) - 1]
            rows.append(self.fresh.read_against(source, base, id))
        native.put_range(rows, len(rows), kept, place, len(kept))
        return rows
