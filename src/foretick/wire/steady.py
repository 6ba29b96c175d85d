# cython: wraparound=False, initializedcheck=False
"""Codes a table straight from the server's shared states, with no baseline kept for the client.

When a client's last two accepted snapshots deferred nothing, they alone decide its baseline: it
holds the rows of the newer, and a row is moving if the older had it otherwise. So the server needs
only their two selections. Say that it is tick 106, and the client has acknowledged 100 and 101:

    id   tick 100   tick 101   tick 106
    4    slot 0     slot 0     slot 0      moving, if the first two rows differ
    8    -          slot 2     slot 1      resting
    9    slot 2     slot 3     -           removed
    12   -          -          slot 3      new

The bits for id 4 follow from its three slots, so every client with the same ticks gets a copy of
them. A row that has kept its velocity since tick 100 needs none (`motion.py`). All in all, they are
the very bits that `TableCodec.write` would make from the baseline.
"""

from __future__ import annotations

from array import array

from foretick.wire.baseline import Baseline, BaselineTable, Workspace
from foretick.wire.bits import Writer
from foretick.wire.motion import Motions
from foretick.wire.selection import SelectedRows, Selection
from foretick.wire.table_delta import TableCodec
from foretick.world import native
from foretick.world.state import INPUTS

_INPUTS = INPUTS  # a C variable once compiled
_MOST_SHARED_BITS = 55
# A kept row's *code* is its bits << 7 | their number << 1 | 1 if it is moving. With no bits it is
# as expected. These two numbers of bits stand for something else.
_REMOVED = 62
_TOO_LONG = 63
# A held row's three *slots* make one number: 1 + its slot now, the held one, and 1 + the earlier.
_SLOT_BITS = 21  # enough for a table of `MAX_ENTITIES` rows that is there twice over
_SLOT_MASK = (1 << _SLOT_BITS) - 1


class SteadyEncoder:
    """Writes tables for any of a server's clients, and remembers this tick's bits for the next."""

    def __init__(self) -> None:
        self._now, self._held, self._earlier = SelectedRows(), SelectedRows(), SelectedRows()
        self._scratch = Writer()
        self._tick = self._span = self._elapsed = self._ticks = 0
        self._edit_count = self._new_count = self._turn = 0
        self._grow(1)

    def _grow(self, capacity: int) -> None:
        """Makes room for states of so many ids."""
        self._capacity = capacity
        # Four for each row of the state: a code, and the ticks, slots and input that it came from.
        self._cache = array("q", [0]) * (4 * capacity)
        # An *edit* is a held row that may not be as expected. It has a code, slots, and two counts:
        # of the resting and the moving rows, since the edit before, that are known to be.
        self._codes, self._slots = array("q", [0]) * capacity, array("q", [0]) * capacity
        self._passed = array("q", [0]) * (2 * capacity)
        self._new = array("q", [0]) * capacity  # the indices of the new rows
        self._carried_at = array("q", [0]) * capacity  # for each input, the last `_turn` with it

    def write(
        self,
        out: Writer,
        codec: TableCodec,
        table: int,
        departed: Baseline,
        earlier: Selection,
        held: Selection,
        now: Selection,
        workspace: Workspace,
    ) -> None:
        """Each of the selections `follows` the one before. It stops early as `TableCodec` does."""
        if now.repeats(held, table) and held.repeats(earlier, table):
            codec.write_unchanged(out, held.rows(table, held.state.tables[table]))
            return
        self._tick, self._span = now.state.tick, held.state.tick - earlier.state.tick
        self._elapsed = self._tick - held.state.tick
        self._ticks = self._tick << 24 | self._elapsed << 12 | self._span
        if max(len(now.state.ids), len(held.state.ids)) > self._capacity:
            self._grow(2 * max(len(now.state.ids), len(held.state.ids)))
        if codec.needs_inputs:
            codec.use_inputs(now.state.tables, now)
            self._now.load(now, _INPUTS)
            self._mark_inputs(self._now)
        self._earlier.load(earlier, table)
        self._held.load(held, table)
        self._now.load(now, table)
        self._find_edits(codec, workspace.motions)
        self._look_up_codes(codec)
        for edit in range(self._edit_count):
            if self._codes[edit] < 0:
                self._codes[edit] = self._make_code(codec, self._slots[edit])
        self._write_pass(out, codec, 1)
        self._write_pass(out, codec, 0)
        out.write_count(self._new_count, 0)
        if self._new_count:
            self._write_new(out, codec, departed.table(table))

    def _mark_inputs(self, inputs: SelectedRows) -> None:
        self._turn += 1
        for index in range(inputs.count):
            self._carried_at[inputs.slots[index]] = self._turn

    def _find_edits(self, codec: TableCodec, motions: Motions) -> None:
        """Walks the three lists of ids together."""
        now, held, earlier = self._now, self._held, self._earlier
        ids, count, earlier_ids, earlier_count = now.ids, now.count, earlier.ids, earlier.count
        held_tick, has_notes = self._tick - self._elapsed, motions.tick == self._tick
        notes = native.first_words(motions.notes, has_notes * 3 * (now.first + len(now.rows)))
        slots = native.first_words(self._slots, held.count)
        passed = native.first_words(self._passed, 2 * held.count + 2)
        earlier_tick, carried = held_tick - self._span, codec.changes.carried_columns(self._span)
        motions.demand += held.count
        self._new_count = edit = index = before = resting = moving = 0
        for place in range(held.count):
            id, slot = held.ids[place], -1
            while before < earlier_count and earlier_ids[before] < id:
                before += 1
            had_earlier = before < earlier_count and earlier_ids[before] == id
            before += had_earlier
            while index < count and ids[index] < id:
                index = self._add_new(index)
            if index < count and ids[index] == id:
                slot, index = now.slots[index], index + 1
            if slot >= 0 and has_notes:
                since, columns = notes[3 * (now.first + slot)], notes[3 * (now.first + slot) + 1]
                if had_earlier:
                    is_expected = since <= earlier_tick and not columns & ~carried
                else:  # A row that the client got for the first time is expected to rest.
                    is_expected = since <= held_tick and not columns
                if is_expected:
                    resting, moving = resting + (columns == 0), moving + (columns != 0)
                    continue
            earlier_slot = earlier.slots[before - 1] if had_earlier else -1
            slots[edit] = (slot + 1 << _SLOT_BITS | held.slots[place]) << _SLOT_BITS
            slots[edit] |= earlier_slot + 1
            passed[2 * edit], passed[2 * edit + 1] = resting, moving
            edit, resting, moving = edit + 1, 0, 0
        while index < count:
            index = self._add_new(index)
        self._edit_count, passed[2 * edit], passed[2 * edit + 1] = edit, resting, moving

    def _add_new(self, index: int) -> int:
        native.prefetch_at(self._now.rows, self._now.slots[index])
        self._new[self._new_count] = index
        self._new_count += 1
        return index + 1

    def _look_up_codes(self, codec: TableCodec) -> None:
        """Gives each edit the code that another client needed; or -1, and sends for its rows."""
        rows, held, earlier = self._now.rows, self._held.rows, self._earlier.rows
        cache = native.first_words(self._cache, 4 * (self._now.first + len(rows)))
        codes = native.first_words(self._codes, self._edit_count)
        for edit in range(self._edit_count):
            slots = self._slots[edit]
            slot, held_slot = (slots >> 2 * _SLOT_BITS) - 1, slots >> _SLOT_BITS & _SLOT_MASK
            at = 4 * (self._now.first + slot)
            is_cached = slot >= 0 and cache[at + 1] == self._ticks and cache[at + 2] == slots
            if is_cached and codec.needs_inputs:
                is_cached = self._carries_same_input(codec, cache[at + 3], held[held_slot])
            codes[edit] = cache[at] if is_cached else -1
            if not is_cached:
                native.prefetch_at(rows, slot)
                native.prefetch_at(held, held_slot)
                native.prefetch_at(earlier, (slots & _SLOT_MASK) - 1)

    def _carries_same_input(self, codec: TableCodec, input_slot: int, held: bytes) -> bool:
        if input_slot < 0:
            return codec.input_slot(held) < 0
        return self._carried_at[input_slot] == self._turn

    def _make_code(self, codec: TableCodec, slots: int) -> int:
        out, slot = self._scratch, (slots >> 2 * _SLOT_BITS) - 1
        out.clear()
        code: int = self._write_row(out, codec, slots)
        if slot < 0:
            return code | _REMOVED << 1
        if out.position > _MOST_SHARED_BITS:
            code |= _TOO_LONG << 1
        elif out.position:
            code |= out.value() << 7 | out.position << 1
        at = 4 * (self._now.first + slot)
        cache = native.first_words(self._cache, at + 4)
        cache[at], cache[at + 1], cache[at + 2] = code, self._ticks, slots
        if codec.needs_inputs:
            cache[at + 3] = codec.input_slot(self._held.rows[slots >> _SLOT_BITS & _SLOT_MASK])
        return code

    def _write_row(self, out: Writer, codec: TableCodec, slots: int) -> bool:
        """Writes a row that is kept, unless it is as expected. Returns whether it was moving."""
        slot, earlier_slot = (slots >> 2 * _SLOT_BITS) - 1, (slots & _SLOT_MASK) - 1
        held = self._held.rows[slots >> _SLOT_BITS & _SLOT_MASK]
        earlier = held if earlier_slot < 0 else self._earlier.rows[earlier_slot]
        moving = not native.same(held, earlier)
        row = None if slot < 0 else self._now.rows[slot]
        if row is not None and (moving or row is not held):
            changes = codec.changes
            changes.enter(moving)
            if moving:
                codec.expect_moving(held, earlier, self._span, self._elapsed, None)
            else:
                changes.expect(held)
            if changes.differs(row):
                changes.write(out, row)
        return moving

    def _write_pass(self, out: Writer, codec: TableCodec, moving: int) -> None:
        codec.changes.enter(moving)
        count, run = self._edit_count, 0
        codes = native.first_words(self._codes, count)
        passed = native.first_words(self._passed, 2 * count + 2)
        for edit in range(count):
            code, run = codes[edit], run + passed[2 * edit + moving]
            length = code >> 1 & 63
            if code & 1 != moving or not length:
                run += code & 1 == moving
                continue
            if run:
                codec.write_expected(out, run)
                run = 0
            if length <= _MOST_SHARED_BITS:
                out.write(code >> 7, length)
            elif length == _REMOVED:
                codec.write_removed(out)
            else:
                self._write_row(out, codec, self._slots[edit])
        if run + passed[2 * count + moving]:
            codec.write_rest_expected(out)

    def _write_new(self, out: Writer, codec: TableCodec, departed: BaselineTable) -> None:
        now, previous = self._now, -1
        for place in range(self._new_count):
            if out.position <= out.limit:
                index = self._new[place]
                before = now.rows[now.slots[index - 1]] if index else None
                row = now.rows[now.slots[index]]
                previous = codec.write_new(out, departed, row, before, previous)
