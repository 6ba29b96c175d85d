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
them. A row that has kept its velocity since tick 100 needs none (`motion.py`). `TableCodec` lays
the table out, so it is the same as if it had been made from the baseline.
"""

from __future__ import annotations

from array import array

from foretick.wire.baseline import Baseline, BaselineTable, Workspace
from foretick.wire.bits import Writer
from foretick.wire.brief import RecentSnapshots
from foretick.wire.motion import AGE_BITS
from foretick.wire.selection import SelectedRows, Selection, SharedTable
from foretick.wire.table_delta import TableCodec
from foretick.world import native
from foretick.world.layout import OWNER

_AGE_BITS, _OWNER = AGE_BITS, OWNER  # these are C variables once compiled
_SLOT_BITS = 21  # enough for a table of `MAX_ENTITIES` rows that is there twice over


class SteadyEncoder:
    """Writes tables for any of a server's clients, and remembers this tick's bits for the next."""

    def __init__(self) -> None:
        self._now = self._held = self._earlier = SelectedRows()  # The last two are a workspace's.
        self._coded = Writer()  # the bits of each row that has been coded in this tick
        self._tick = self._span = self._elapsed = self._ticks = self._first = self._new_count = 0
        self._grow(1)

    def _grow(self, capacity: int) -> None:
        """Makes room for states of so many listed rows."""
        # Four for each row: the ticks and the slots that it was last coded from, its bits, and
        # their number << 1 | 1 if it was moving. For many bits, it has where they start instead.
        self._cache = array("q", [0]) * (4 * capacity)
        # An *edit* is a held row that may not be as expected. Each has its slots now, held and
        # earlier, and counts the resting and the moving rows since the last that are known to be.
        self._edits = array("i", [0]) * (5 * capacity + 5)
        self._new = array("i", [0]) * capacity  # the indices of one table's new rows

    def write(
        self,
        out: Writer,
        codec: TableCodec,
        table: int,
        departed: Baseline,
        earlier: Selection,
        held: Selection,
        now: Selection,
        recent: RecentSnapshots | None,
        workspace: Workspace,
    ) -> int:
        """Does as `TableCodec.write`. Each of the selections `follows` the one before."""
        if now.is_same_since(table, earlier.state.tick):
            codec.write_unchanged(out, len(now.state.tables[table]) > 0)
            return 0
        if now.state.tick != self._tick:
            self._coded.clear()
        if max(now.state.count, held.state.count) > len(self._new):
            self._grow(2 * max(now.state.count, held.state.count))
        self._tick, self._span = now.state.tick, held.state.tick - earlier.state.tick
        self._elapsed, self._first = self._tick - held.state.tick, now.state.starts[table]
        self._ticks = self._tick << 24 | self._elapsed << 12 | self._span
        workspace.pair(earlier, held, table, departed)
        self._earlier, self._held = workspace.earlier, workspace.held
        self._now.load(now, table, self._tick)
        codec.use_inputs(now.state.tables, now)
        codec.begin(out)
        self._write_edits(codec, self._find_edits(codec, workspace))
        codec.end_held(self._new_count)
        if self._new_count:
            self._write_new(out, codec, departed.table(table), recent)
        return codec.savable_bits

    def _find_edits(self, codec: TableCodec, workspace: Workspace) -> int:
        """Walks the held and the present rows together, lists the new, and counts the edits."""
        ids, slots, count = self._now.ids, self._now.slots, self._now.count
        held_ids, held_slots, held_count = self._held.ids, self._held.slots, self._held.count
        earlier_slots = native.first_ints(workspace.earlier_slots, held_count)
        noted = self._now.table.count if workspace.motions.tick == self._tick else 0
        notes = native.words_from(workspace.motions.notes, self._first if noted else 0, noted)
        workspace.motions.demand += held_count
        carried = codec.changes.carried_columns(self._span)
        edits = native.first_ints(self._edits, 5 * held_count + 5)
        self._new_count = index = at = edits[3] = edits[4] = 0
        for place in range(held_count):
            id, slot = held_ids[held_slots[place]], -1
            while index < count and ids[slots[index]] < id:
                index = self._add_new(index)
            if index < count and ids[slots[index]] == id:
                slot, index = slots[index], index + 1
            note = notes[slot] if 0 <= slot < noted else 0
            if self._is_expected(note, earlier_slots[place] >= 0, carried):
                edits[at + 3 + (note >> _AGE_BITS != 0)] += 1
            else:
                edits[at], edits[at + 1] = slot, held_slots[place]
                edits[at + 2], at = earlier_slots[place], at + 5
                edits[at + 3] = edits[at + 4] = 0
        while index < count:
            index = self._add_new(index)
        return at // 5

    def _is_expected(self, note: int, had_earlier: bool, carried: int) -> bool:
        """A row that the client got for the first time is expected to rest."""
        columns, age = note >> _AGE_BITS, note & native.bit(_AGE_BITS) - 1
        if had_earlier:
            return age >= self._elapsed + self._span and not columns & ~carried
        return age >= self._elapsed and not columns

    def _write_edits(self, codec: TableCodec, count: int) -> None:
        edits = native.first_ints(self._edits, 5 * count + 5)
        for edit in range(count):
            native.prefetch_word(self._cache, 4 * (self._first + edits[5 * edit]))
            _prefetch_row(self._now.table, edits[5 * edit])
            _prefetch_row(self._held.table, edits[5 * edit + 1])
            _prefetch_row(self._earlier.table, edits[5 * edit + 2])
        for edit in range(count + 1):
            at = 5 * edit
            codec.expected[False] += edits[at + 3]
            codec.expected[True] += edits[at + 4]
            if edit < count and edits[at] >= 0:
                self._write_kept(codec, edits[at], edits[at + 1], edits[at + 2])
            elif edit < count:
                codec.write_removed(self._was_moving(edits[at + 1], edits[at + 2], codec.width))

    def _add_new(self, index: int) -> int:
        _prefetch_row(self._now.table, self._now.slots[index])
        self._new[self._new_count] = index
        self._new_count += 1
        return index + 1

    def _was_moving(self, held_slot: int, earlier_slot: int, width: int) -> bool:
        if earlier_slot < 0:
            return False
        held = self._held.table.words(held_slot, width)
        return not native.same_words(held, self._earlier.table.words(earlier_slot, width), 1, width)

    def _write_kept(self, codec: TableCodec, slot: int, held_slot: int, earlier_slot: int) -> None:
        slots, at = held_slot << _SLOT_BITS | earlier_slot + 1, 4 * (self._first + slot)
        if codec.needs_inputs:
            owner = self._held.table.words(held_slot, codec.width)[_OWNER]
            slots = slots << 1 | (codec.input_slot(owner) >= 0)
        cache = native.first_words(self._cache, at + 4)
        if cache[at] != self._ticks or cache[at + 1] != slots:
            start = self._coded.position
            moving = self._code(codec, slot, held_slot, earlier_slot)
            length = self._coded.position - start
            cache[at], cache[at + 1], cache[at + 3] = self._ticks, slots, length << 1 | moving
            cache[at + 2] = self._coded.bits_at(start, length) if length < 64 else start
        length, moving = cache[at + 3] >> 1, cache[at + 3] & 1 != 0
        if length >= 64:
            codec.next_key(moving).copy(self._coded, cache[at + 2], cache[at + 2] + length)
        elif length:
            codec.next_key(moving).write(cache[at + 2], length)
        else:
            codec.expected[moving] += 1

    def _code(self, codec: TableCodec, slot: int, held_slot: int, earlier_slot: int) -> bool:
        """Adds a row's bits to `_coded` unless it is as expected, and says if it was moving."""
        width, moving = codec.width, False
        expected = self._held.table.words(held_slot, width)
        words = self._now.table.words(slot, width)
        if earlier_slot >= 0:
            earlier = self._earlier.table.words(earlier_slot, width)
            moving = not native.same_words(expected, earlier, 1, width)
            if moving:
                expected = codec.expect_moving(expected, earlier, self._span, self._elapsed)
        if not native.same_words(words, expected, 1, width):
            codec.changes.enter(moving)
            codec.changes.write(self._coded, words, expected)
        return moving

    def _write_new(
        self,
        out: Writer,
        codec: TableCodec,
        departed: BaselineTable,
        recent: RecentSnapshots | None,
    ) -> None:
        now, previous = self._now, -1
        for place in range(self._new_count):
            if out.position <= out.limit:
                index = self._new[place]
                words = now.table.words(now.slots[index], codec.width)
                before = now.table.words(now.slots[max(0, index - 1)], codec.width)
                previous = codec.write_new(out, departed, words, before, previous, recent)


def _prefetch_row(table: SharedTable, slot: int) -> None:
    if table.flat_width:
        native.prefetch_word(table.flat, table.count + slot * table.flat_width + 1)
        native.prefetch_word(table.flat, table.count + (slot + 1) * table.flat_width - 1)
    else:
        native.prefetch_at(table.rows, slot)
