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
# An *edit* is a held row that may not be as expected. It is these words, of which the last two
# count the resting and the moving rows, since the edit before, that are known to be.
_CODE, _SLOT, _HELD_SLOT, _EARLIER_SLOT, _PASSED = range(5)
_EDIT_WORDS = 6
# The cache has these words for each row of the state: its code, and what that was made from.
_TICKS, _SLOTS, _INPUT_SLOT = 1, 2, 3
_CACHE_WORDS = 4


class SteadyEncoder:
    """Writes tables for any of a server's clients, and remembers this tick's bits for the next."""

    def __init__(self) -> None:
        self._now = self._held = self._earlier = SelectedRows()
        self._scratch = Writer()
        self._tick = self._span = self._elapsed = self._ticks = 0
        self._edit_count = self._new_count = self._turn = 0
        self._grow(1)

    def _grow(self, capacity: int) -> None:
        """Makes room for states of so many ids."""
        self._capacity = capacity
        self._cache = array("q", [0]) * (_CACHE_WORDS * capacity)
        self._edits = array("q", [0]) * (_EDIT_WORDS * capacity)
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
            codec.write_unchanged(out, held.state.tables[table])
            return
        if workspace.motions.tick == now.state.tick:  # Much of each state will be needed.
            earlier.state.fetch(now.state.tick)
            held.state.fetch(now.state.tick)
        self._earlier = workspace.load(earlier, table, 2)
        self._held = workspace.load(held, table, 1)
        self._now = workspace.load(now, table, 0)
        self._tick, self._span = now.state.tick, held.state.tick - earlier.state.tick
        self._elapsed = self._tick - held.state.tick
        self._ticks = self._tick << 24 | self._elapsed << 12 | self._span
        if max(len(now.state.ids), len(held.state.ids)) > self._capacity:
            self._grow(2 * max(len(now.state.ids), len(held.state.ids)))
        if codec.needs_inputs:
            codec.use_inputs(now.state.tables, now)
            self._mark_inputs(workspace.load(now, _INPUTS, 0))
        self._find_edits(codec, workspace.motions)
        for edit in range(self._edit_count):
            at = _EDIT_WORDS * edit
            if self._edits[at + _CODE] < 0:
                self._edits[at + _CODE] = self._find_code(codec, at)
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
        ids = native.first_words(now.ids, now.count + 1)
        earlier_ids = native.first_words(earlier.ids, earlier.count + 1)
        held_tick, has_notes = self._tick - self._elapsed, motions.tick == self._tick
        carried = codec.changes.carried_columns(self._span)
        motions.demand += held.count
        self._edit_count = self._new_count = index = before = resting = moving = 0
        for place in range(held.count):
            id, slot, earlier_slot = held.ids[place], -1, -1
            while before < earlier.count and earlier_ids[before] < id:
                before += 1
            if before < earlier.count and earlier_ids[before] == id:
                earlier_slot, before = earlier.slots[before], before + 1
            while index < now.count and ids[index] < id:
                index = self._add_new(index)
            if index < now.count and ids[index] == id:
                slot, index = now.slots[index], index + 1
            if slot >= 0 and has_notes:
                since = motions.notes[3 * (now.first + slot)]
                columns = motions.notes[3 * (now.first + slot) + 1]
                # A row that the client got for the first time in its baseline is expected to rest.
                first_tick = held_tick - self._span if earlier_slot >= 0 else held_tick
                if since <= first_tick and not columns & ~(carried if earlier_slot >= 0 else 0):
                    resting, moving = resting + (columns == 0), moving + (columns != 0)
                    continue
            self._add_edit(codec, slot, held.slots[place], earlier_slot, resting, moving)
            resting = moving = 0
        while index < now.count:
            index = self._add_new(index)
        at = _EDIT_WORDS * self._edit_count
        self._edits[at + _PASSED], self._edits[at + _PASSED + 1] = resting, moving

    def _add_new(self, index: int) -> int:
        native.prefetch_at(self._now.rows, self._now.slots[index])
        self._new[self._new_count] = index
        self._new_count += 1
        return index + 1

    def _add_edit(
        self,
        codec: TableCodec,
        slot: int,
        held_slot: int,
        earlier_slot: int,
        resting: int,
        moving: int,
    ) -> None:
        """Its code is -1 if no other client has needed it, and then its rows are sent for."""
        code = -1 if slot < 0 else self._cached_code(codec, slot, held_slot, earlier_slot)
        if code < 0:
            native.prefetch_at(self._held.rows, held_slot)
            native.prefetch_at(self._earlier.rows, earlier_slot)
            native.prefetch_at(self._now.rows, slot)
        at = _EDIT_WORDS * self._edit_count
        edits = native.first_words(self._edits, at + _EDIT_WORDS)
        edits[at + _CODE], edits[at + _SLOT] = code, slot
        edits[at + _HELD_SLOT], edits[at + _EARLIER_SLOT] = held_slot, earlier_slot
        edits[at + _PASSED], edits[at + _PASSED + 1] = resting, moving
        self._edit_count += 1

    def _cached_code(self, codec: TableCodec, slot: int, held_slot: int, earlier_slot: int) -> int:
        at = _CACHE_WORDS * (self._now.first + slot)
        if self._cache[at + _TICKS] != self._ticks:
            return -1
        if self._cache[at + _SLOTS] != held_slot << 32 | earlier_slot + 1:
            return -1
        if codec.needs_inputs:
            linked = self._cache[at + _INPUT_SLOT]
            if linked >= 0 and self._carried_at[linked] != self._turn:
                return -1
            if linked < 0 and codec.input_slot(self._held.rows[held_slot]) >= 0:
                return -1
        return self._cache[at + _CODE]

    def _find_code(self, codec: TableCodec, at: int) -> int:
        slot, held_slot = self._edits[at + _SLOT], self._edits[at + _HELD_SLOT]
        earlier_slot, held = self._edits[at + _EARLIER_SLOT], self._held.rows[held_slot]
        moving = earlier_slot >= 0 and not native.same(held, self._earlier.rows[earlier_slot])
        if slot < 0:
            return _REMOVED << 1 | moving
        code: int = moving
        if moving or not native.is_same_at(self._now.rows, slot, self._held.rows, held_slot):
            out = self._scratch
            out.clear()
            self._write_row(out, codec, at, moving)
            if out.position > _MOST_SHARED_BITS:
                code |= _TOO_LONG << 1
            else:
                code |= out.value() << 7 | out.position << 1
        at = _CACHE_WORDS * (self._now.first + slot)
        self._cache[at + _CODE], self._cache[at + _TICKS] = code, self._ticks
        self._cache[at + _SLOTS] = held_slot << 32 | earlier_slot + 1
        self._cache[at + _INPUT_SLOT] = codec.input_slot(held) if codec.needs_inputs else -1
        return code

    def _write_row(self, out: Writer, codec: TableCodec, at: int, moving: bool) -> None:
        changes, row = codec.changes, self._now.rows[self._edits[at + _SLOT]]
        held = self._held.rows[self._edits[at + _HELD_SLOT]]
        changes.enter(moving)
        if moving:
            earlier = self._earlier.rows[self._edits[at + _EARLIER_SLOT]]
            codec.expect_moving(held, earlier, self._span, self._elapsed, None)
        else:
            changes.expect(held)
        if changes.differs(row):
            changes.write(out, row)

    def _write_pass(self, out: Writer, codec: TableCodec, moving: int) -> None:
        codec.changes.enter(moving)
        end, run = _EDIT_WORDS * self._edit_count, 0
        edits = native.first_words(self._edits, end + _EDIT_WORDS)
        for edit in range(self._edit_count):
            at = _EDIT_WORDS * edit
            code, run = edits[at + _CODE], run + edits[at + _PASSED + moving]
            length = code >> 1 & 63
            if code & 1 != moving or not length:
                run += code & 1 == moving
                continue
            if run:
                codec.write_expected(out, run)
                run = 0
            if length == _REMOVED:
                codec.write_removed(out)
            elif length == _TOO_LONG:
                self._write_row(out, codec, at, moving != 0)
            else:
                out.write(code >> 7, length)
        if run + edits[end + _PASSED + moving]:
            codec.write_rest_expected(out)

    def _write_new(self, out: Writer, codec: TableCodec, departed: BaselineTable) -> None:
        now, previous = self._now, -1
        for place in range(self._new_count):
            if out.position <= out.limit:
                index = self._new[place]
                before = now.rows[now.slots[index - 1]] if index else None
                row = now.rows[now.slots[index]]
                previous = codec.write_new(out, departed, row, before, previous)
