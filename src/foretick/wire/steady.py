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
them. They are the very bits that `TableCodec.write` would make from the baseline.
"""

from __future__ import annotations

from array import array

from foretick.wire.baseline import Baseline, BaselineTable
from foretick.wire.bits import Writer
from foretick.wire.selection import SelectedRows, Selection
from foretick.wire.table_delta import TableCodec
from foretick.world import native

_MOST_SHARED_BITS = 55
# A kept row's *code* is its bits << 7 | their number << 1 | 1 if it is moving. With no bits it is
# as expected. These two numbers of bits stand for something else.
_REMOVED = 62
_TOO_LONG = 63


class SteadyEncoder:
    """Writes tables for any of a server's clients, and remembers this tick's bits for the next."""

    def __init__(self) -> None:
        self._now, self._held, self._earlier = SelectedRows(), SelectedRows(), SelectedRows()
        self._scratch = Writer()
        self._span = self._elapsed = self._ticks = 0
        # Four words for each row of the state: a code, and the ticks and slots that it is for.
        self._cache = array("q", [0]) * 4
        # For each held row: its slots now and earlier, or -1, and its code.
        self._slots, self._earlier_slots = array("q", [0]), array("q", [0])
        self._codes = array("q", [0])

    def write(
        self,
        out: Writer,
        codec: TableCodec,
        table: int,
        departed: Baseline,
        earlier: Selection,
        held: Selection,
        now: Selection,
    ) -> None:
        """Each of the selections `follows` the one before. It stops early as `TableCodec` does."""
        if now.repeats(held, table) and held.repeats(earlier, table):
            codec.write_unchanged(out, held.state.tables[table])
            return
        codec.use_inputs(now.state.tables, now)
        self._earlier.load(earlier, table)
        self._held.load(held, table)
        self._now.load(now, table)
        self._span = held.state.tick - earlier.state.tick
        self._elapsed = now.state.tick - held.state.tick
        self._ticks = now.state.tick << 24 | self._elapsed << 12 | self._span
        if len(self._cache) < 4 * len(now.state.ids):
            self._cache = array("q", [0]) * (8 * len(now.state.ids))
        new = self._now.count - self._match(codec)
        reads = 0
        for place in range(self._held.count):
            if self._codes[place] < 0:
                self._codes[place], reads = self._find_code(codec, place), reads + 1
        held.state.note_reads(now.state.tick, reads)
        earlier.state.note_reads(now.state.tick, reads)
        self._write_pass(out, codec, 1)
        self._write_pass(out, codec, 0)
        out.write_count(new, 0)
        if new:
            self._write_new(out, codec, departed.table(table))

    def _match(self, codec: TableCodec) -> int:
        """Finds each held row's slots, and its code if that is known. Returns how many stay."""
        now, held, earlier = self._now, self._held, self._earlier
        if len(self._codes) < len(held.ids):
            self._slots = array("q", [0]) * len(held.ids)
            self._earlier_slots = array("q", [0]) * len(held.ids)
            self._codes = array("q", [0]) * len(held.ids)
        index = before = staying = 0
        for place in range(held.count):
            id, slot, earlier_slot, code = held.ids[place], -1, -1, -1
            while earlier.ids[before] < id:
                before += 1
            if earlier.ids[before] == id:
                earlier_slot, before = earlier.slots[before], before + 1
            while now.ids[index] < id:
                index += 1
            if now.ids[index] == id:
                slot, index, staying = now.slots[index], index + 1, staying + 1
                at, slots = 4 * (now.first + slot), held.slots[place] << 32 | earlier_slot + 1
                linked = (
                    codec.input_slot(held.rows[held.slots[place]]) if codec.needs_inputs else -1
                )
                is_known = self._cache[at + 1] == self._ticks and self._cache[at + 2] == slots
                if is_known and self._cache[at + 3] == linked:
                    code = self._cache[at]
                else:  # `_find_code` will fill in the code.
                    self._cache[at + 1], self._cache[at + 2] = self._ticks, slots
                    self._cache[at + 3] = linked
            if code < 0:
                native.prefetch_at(held.rows, held.slots[place])
                native.prefetch_at(earlier.rows, earlier_slot)
                native.prefetch_at(now.rows, slot)
            self._slots[place], self._earlier_slots[place] = slot, earlier_slot
            self._codes[place] = code
        return staying

    def _find_code(self, codec: TableCodec, place: int) -> int:
        slot, held_slot = self._slots[place], self._held.slots[place]
        earlier_slot = self._earlier_slots[place]
        moving = earlier_slot >= 0 and not native.same(
            self._held.rows[held_slot], self._earlier.rows[earlier_slot]
        )
        if slot < 0:
            return _REMOVED << 1 | moving
        code: int = moving
        if moving or not native.is_same_at(self._now.rows, slot, self._held.rows, held_slot):
            out = self._scratch
            out.clear()
            self._write_row(out, codec, place, moving)
            if out.position > _MOST_SHARED_BITS:
                code |= _TOO_LONG << 1
            else:
                code |= out.value() << 7 | out.position << 1
        self._cache[4 * (self._now.first + slot)] = code
        return code

    def _write_row(self, out: Writer, codec: TableCodec, place: int, moving: bool) -> None:
        changes, row = codec.changes, self._now.rows[self._slots[place]]
        held = self._held.rows[self._held.slots[place]]
        changes.enter(moving)
        if moving:
            earlier = self._earlier.rows[self._earlier_slots[place]]
            codec.expect_moving(held, earlier, self._span, self._elapsed, None)
        else:
            changes.expect(held)
        if changes.differs(row):
            changes.write(out, row)

    def _write_pass(self, out: Writer, codec: TableCodec, moving: int) -> None:
        codec.changes.enter(moving)
        run = 0
        for place in range(self._held.count):
            code = self._codes[place]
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
                self._write_row(out, codec, place, moving != 0)
            else:
                out.write(code >> 7, length)
        if run:
            codec.write_rest_expected(out)

    def _write_new(self, out: Writer, codec: TableCodec, departed: BaselineTable) -> None:
        now, held = self._now, self._held
        place, previous = 0, -1
        for index in range(now.count):
            while held.ids[place] < now.ids[index]:
                place += 1
            if held.ids[place] == now.ids[index]:
                place += 1
            elif out.position <= out.limit:
                before = now.rows[now.slots[index - 1]] if index else None
                row = now.rows[now.slots[index]]
                previous = codec.write_new(out, departed, row, before, previous)
