# cython: wraparound=False, initializedcheck=False
"""Delta-compresses one table of a snapshot against the same table of the baseline.

    for the baseline's rows that were moving, then for those that were not, one key after another:
        a mask       this row changed: its residuals follow
        REMOVED      this row is gone
        a run        so many rows are as expected, or were deferred
        END          all the rest are as expected
    the count of new rows, and for each: the gap to its id
        in a brief snapshot: whether it is blanked: 1; if so, only the row against the defaults
        if a row with that id departed: whether to start from it: 1
        if not, and a row comes before it in the table: whether to start from that: 1
        the row, against one of those or the defaults

So an idle entity, or one that keeps its velocity, costs only its share of a run.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.wire import brief
from foretick.wire.baseline import ABSENT, CHANGED, NEW, BaselineTable, TableDiff
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.brief import RecentSnapshots
from foretick.wire.row_delta import RowCodec
from foretick.wire.selection import Selection
from foretick.world import native
from foretick.world.layout import OWNER
from foretick.world.state import ENTITIES, INPUTS, Rows
from foretick.world.store import MAX_ENTITIES

_CHANGED, _ABSENT, _NEW = CHANGED, ABSENT, NEW  # these are C variables once compiled
_OWNER, _INPUTS = OWNER, INPUTS
_REMOVED = -1
_END = -2
_FIRST_RUN = 3  # the key of a run is -(3 + 2 * extra bits + kind)
_EXPECTED = 0  # the kind of a run, which is 1 if its rows were deferred
_MAX_RUN_BITS = 24
_RESTING, _MOVING = 0, 1  # the contexts of a kept row
_UNSEEN, _ALIKE = 0, 1  # the contexts of a new row: against the defaults, or another row
_BLANKED_BITS = 56  # about what a moving row takes even when it is blanked
_MAX_ROWS = 2 * MAX_ENTITIES  # all of a baseline's rows may give way to as many new ones


class TableCodec:
    """Codes one table: with `changes` the rows that the baseline has, and with `fresh` the new.

    To write one, `begin`, say what became of each held row in order of id, `end_held`, and then
    `write_new` each new row. `write` does so from a diff, and `steady.py` from shared states.
    """

    def __init__(self, changes: RowCodec, fresh: RowCodec, number: int) -> None:
        self.changes = changes
        self.fresh = fresh
        self.width = changes.width
        self.needs_inputs = number >= ENTITIES and (
            bool(changes.links) or changes.counts is not None
        )
        self._number = number
        self._default = fresh.layout.default
        self._is_predicted = self.needs_inputs or bool(changes.linear) or changes.counts is not None
        # The rest belong to the writing or reading in progress. For the resting rows and then the
        # moving, these count the rows of the run that is open.
        self.expected, self._deferred = array("q", [0, 0]), array("q", [0, 0])
        self.savable_bits = 0  # roughly what blanking the new rows would save
        self._out = self._resting_out = Writer()  # The resting rows' keys wait in the second.
        self._run_kind = _EXPECTED
        self._base_tick = self._tick = 0
        self._gone: set[int] | None = None
        self._table = BaselineTable([])
        self._kept: Rows = []  # what each of the baseline's rows is now, or b"" if it was not sent
        self._left_out = 0
        self._inputs: Rows = []
        self._selection = Selection()

    # What is expected of a held row

    def use_inputs(self, tables: list[Rows], selection: Selection) -> None:
        """Takes the snapshot that is to be coded, whose inputs the linked columns copy."""
        if self.needs_inputs:
            self._inputs, self._selection = tables[_INPUTS], selection

    def input_slot(self, owner: int) -> int:
        """The slot of this player's input, or -1 if the snapshot does not carry that."""
        return self._selection.find(_INPUTS, self._inputs, owner)

    def expect_moving(
        self, held: Sequence[int], earlier: Sequence[int], span: int, elapsed: int
    ) -> Sequence[int]:
        if not self._is_predicted:
            return held
        expected = self.changes.expect_after(held, earlier, span, elapsed)
        slot = self.input_slot(held[_OWNER]) if self.needs_inputs else -1
        if slot >= 0:
            self.changes.expect_input(self._inputs[slot])
        return expected

    def _expect(self, table: BaselineTable, place: int, entry: int) -> Sequence[int]:
        held, span = native.words_at(table.rows, place, self.width), table.span_of(entry)
        if not span:
            return held
        earlier = native.words_at(table.earlier, entry, self.width)
        return self.expect_moving(held, earlier, span, self._elapsed(table, entry))

    def _elapsed(self, table: BaselineTable, entry: int) -> int:
        return self._tick - (table.stale_of(entry) or self._base_tick)

    def _survey(self, table: BaselineTable, place: int, entry: int, words: Sequence[int]) -> None:
        """A codec in training learns from each moving row what it should have expected."""
        held = native.words_at(table.rows, place, self.width)
        earlier = native.words_at(table.earlier, entry, self.width)
        span, elapsed = table.span_of(entry), self._elapsed(table, entry)
        self.changes.survey(held, earlier, span, elapsed, words)
        slot = self.input_slot(held[_OWNER]) if self.needs_inputs else -1
        if slot >= 0:
            self.changes.expect_after(held, earlier, span, elapsed)
            self.changes.survey_input(words, self._inputs[slot])

    # Writing

    def begin(self, out: Writer) -> None:
        self._out, self.savable_bits = out, 0
        self._resting_out.clear()
        for moving in range(2):
            self.expected[moving] = self._deferred[moving] = 0

    def next_key(self, moving: bool) -> Writer:
        """Ends the open run, and returns where the next held row's key and residuals go."""
        out = self._out if moving else self._resting_out
        self.changes.enter(moving)
        count = self.expected[moving] + self._deferred[moving]  # One of the two is 0.
        if count:
            extra, kind = native.bit_length(count) - 1, self._deferred[moving] != 0
            self.changes.write_key(out, 0, -(_FIRST_RUN + 2 * extra + kind))
            out.write(count, extra)
            self.expected[moving] = self._deferred[moving] = 0
        return out

    def write_removed(self, moving: bool) -> None:
        self.changes.write_key(self.next_key(moving), 0, _REMOVED)

    def end_held(self, new_count: int) -> None:
        for moving in range(2):
            if self.expected[moving]:
                self.expected[moving] = 0
                self.changes.write_key(self.next_key(moving != 0), 0, _END)
            elif self._deferred[moving]:
                self.next_key(moving != 0)
        self._out.copy(self._resting_out, 0, self._resting_out.position)
        self._out.write_count(new_count, 0)

    def write_new(
        self,
        out: Writer,
        table: BaselineTable,
        words: Sequence[int],
        before: Sequence[int],
        previous_id: int,
        recent: RecentSnapshots | None,
    ) -> int:
        """`before` is the row before it in the snapshot's table, or itself. Returns its id."""
        id, fresh, default = words[0], self.fresh, native.words(self._default, self.width)
        fresh.enter(_UNSEEN)
        fresh.write_value(out, 0, id - previous_id - 1, 0)
        last, unseen_bits = table.last_seen(id), fresh.distance(words, default)
        base = default if last is None else native.words(last, self.width)
        bits = unseen_bits if last is None else fresh.distance(words, base)
        is_from_last = bits < unseen_bits
        if before[0] != id and not is_from_last:
            base, bits = before, fresh.distance(words, before)
        is_alike, bits = bits < unseen_bits, min(bits, unseen_bits)
        self.savable_bits += max(0, bits - _BLANKED_BITS)
        if recent is not None and self._write_blanked(out, words, bits, recent):
            return id
        if last is not None:
            out.write(is_from_last, 1)
        if before[0] != id and not is_from_last:
            out.write(is_alike, 1)
        fresh.enter(_ALIKE if is_alike else _UNSEEN)
        fresh.write(out, words, base if is_alike else default)
        return id

    def _write_blanked(
        self, out: Writer, words: Sequence[int], other_bits: int, recent: RecentSnapshots
    ) -> bool:
        """Writes the row blanked if that beats `other_bits`, or else only that it is not."""
        default = native.words(self._default, self.width)
        if other_bits > _BLANKED_BITS and recent.blank(self._number, words, default, self.width):
            blanked = native.first_words(recent.blanked, self.width)
            if self.fresh.distance(blanked, default) < other_bits:
                out.write(1, 1)
                self.fresh.write(out, blanked, default)
                return True
        out.write(0, 1)
        return False

    def write_unchanged(self, out: Writer, has_rows: bool) -> None:
        """A table in which no row is moving, and none has changed."""
        if has_rows:
            self.changes.enter(_RESTING)
            self.changes.write_key(out, 0, _END)
        out.write_count(0, 0)

    def write(
        self,
        out: Writer,
        diff: TableDiff,
        base_tick: int,
        tick: int,
        gone: set[int] | None,
        recent: RecentSnapshots | None,
    ) -> int:
        """Returns `savable_bits`. It stops early once the writer is past its limit.

        `gone` is as in `Baseline.apply`, and a brief snapshot relies on one of the `recent`.
        """
        self._base_tick, self._tick, self._gone = base_tick, tick, gone
        self.begin(out)
        done = 0
        for edit in range(diff.count):
            self._add_expected(False, diff.places[edit] - done)
            done = diff.places[edit] + (diff.kinds[edit] < _NEW)
            if diff.kinds[edit] < _NEW and out.position + self._resting_out.position <= out.limit:
                self._write_held(diff, edit)
        count, previous = diff.count_new(), -1
        self.end_held(count)
        for edit in range(diff.count if count else 0):
            for index in range(diff.indices[edit], diff.stops[edit]):
                if diff.kinds[edit] != _NEW or out.position > out.limit:
                    break
                words = native.words_at(diff.rows, diff.slot(index), self.width)
                before = native.words_at(diff.rows, diff.slot(max(0, index - 1)), self.width)
                previous = self.write_new(out, diff.table, words, before, previous, recent)
        return self.savable_bits

    def measure(self, out: Writer, diff: TableDiff, edit: int, base_tick: int, tick: int) -> int:
        """The bits of a row that both sides of the diff have: 0 if it is as expected."""
        self._base_tick, self._tick = base_tick, tick
        out.clear()
        self.begin(out)
        self._write_held(diff, edit)
        return out.position + self._resting_out.position

    def _write_held(self, diff: TableDiff, edit: int) -> None:
        table, place, entry = diff.table, diff.places[edit], diff.entries[edit]
        moving = table.span_of(entry) > 0
        if diff.kinds[edit] == _ABSENT:
            if self._gone is None or native.id_at(table.rows, place) in self._gone:
                self.write_removed(moving)
            else:
                self._add_deferred(moving)
            return
        if diff.kinds[edit] == _CHANGED or moving:
            words = native.words_at(diff.rows, diff.slot(diff.indices[edit]), self.width)
            if moving and self.changes.counts is not None:
                self._survey(table, place, entry, words)
            expected = self._expect(table, place, entry)
            if not native.same_words(words, expected, 1, self.width):
                self.changes.write(self.next_key(moving), words, expected)
                return
        self._add_expected(moving, 1)

    def _add_expected(self, moving: bool, count: int) -> None:
        if count and self._deferred[moving]:
            self.next_key(moving)
        self.expected[moving] += count

    def _add_deferred(self, moving: bool) -> None:
        if self.expected[moving]:
            self.next_key(moving)
        self._deferred[moving] += 1

    # Reading

    def read(
        self,
        source: Reader,
        table: BaselineTable,
        base_tick: int,
        tick: int,
        gone: set[int] | None,
        newest: Rows | None,
    ) -> Rows:
        """The rows that were sent. If the table is partial, `gone` takes the removed ids.

        If they are all as the baseline has them, it is the baseline's own list. A brief snapshot
        needs the `newest` rows that the client has.
        """
        self._base_tick, self._tick, self._gone = base_tick, tick, gone
        self._table, self._kept, self._left_out = table, table.rows, 0
        self._read_resting(source, len(table.rows) - self._read_moving(source))
        kept, self._kept = self._kept, []
        return self._read_new(
            source, [row for row in kept if row] if self._left_out else kept, newest
        )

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
            self.changes.expect_words(self._expect(table, place, entry))
            if key >= 0:
                self.changes.read(source, key)
            if not self.changes.is_expected(table.rows[place]):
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

    def _read_new(self, source: Reader, kept: Rows, newest: Rows | None) -> Rows:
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
            if newest is not None and source.flag():
                rows.append(self._read_blanked(source, id, newest))
                continue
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

    def _read_blanked(self, source: Reader, id: int, newest: Rows) -> bytes:
        place = native.place_of(newest, id)
        if place < 0:
            raise Corrupt("it blanks a row that was never received")
        blanked = self.fresh.read_against(source, self._default, id)
        return brief.filled_in(blanked, self._default, newest[place])
