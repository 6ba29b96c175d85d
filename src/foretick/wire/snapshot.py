"""A snapshot: what one client may see of one tick, against a baseline that it has acknowledged.

    1 | ticks back to the baseline, or 0 for none and then the generation: 3
    tick: 16 | codebook slot: 2
    any input received: 1, and if so its newest stamp, from the tick
    1 + ticks since the newest stamp consumed, or 0 for none
    any extras: 1, and if so:
        the count of pending inputs, and each | the count of notes, and each | likewise, patches
        how far ahead the shared prediction is, or 0 for none
        ticks back to the oldest snapshot that it relies on, or 0 if it is not brief (`brief.py`)
        any table partial: 1 | [complete: 1]
    for each table: [partial: 1] and the table
    the count of events, and each: ticks ago, type, id, row, and any tail

A snapshot that is larger than a packet goes in fragments, which start with a 0.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from foretick.wire import bits
from foretick.wire.baseline import Baseline, Gone, Workspace
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.brief import RecentSnapshots
from foretick.wire.codebook import SLOT_BITS, Codebook
from foretick.wire.selection import Selection
from foretick.world import native
from foretick.world.layout import row_of, words_of
from foretick.world.state import Rows

TICK_BITS = 16
GENERATION_BITS = 3
MAX_PENDING_ONCE = 8
MEMORY_S = 3.0  # the server remembers this long a run of unacknowledged snapshots
MAX_TICKS_APART = 2**20

_TICK_BITS = TICK_BITS  # these are C variables once compiled
_GENERATION_BITS = GENERATION_BITS
_SLOT_BITS = SLOT_BITS


class Snapshot:
    """One tick's rows for one client, with its events and the state of its input queue."""

    def __init__(self, tick: int, tables: list[Rows]) -> None:
        self.selection = Selection()  # On the server, only these of the rows in `tables` are sent.
        self.reset(tick, tables)

    def reset(self, tick: int, tables: list[Rows]) -> None:
        self.tick = tick
        self.tables = tables
        self.gone: Gone | None = None  # see `Baseline.apply`
        # With this applied, the client holds each entity without a position that it was to get
        # when rows began to be deferred.
        self.complete = True
        self.generation = 0  # It goes up whenever the server throws the baseline away.
        self.slot = 0  # the codebook's
        self.since = 0  # the baseline's tick
        self.received = 0  # these three are the state of the recipient's `InputQueue`
        self.consumed = 0
        self.pending_once: Sequence[bytes] = ()
        self.future_ticks = 0  # if not 0, the tables of a shared prediction follow the others
        self.events: Sequence[tuple[int, int, bytes]] = ()  # tick, type, row
        self.notes: Sequence[bytes] = ()  # unreliable control messages
        self.patches: Sequence[bytes] = ()  # changes to large values
        # On the server, until the tick ends: if the snapshot is brief, what it relies on.
        self.recent: RecentSnapshots | None = None
        self.savable_bits = 0  # Writing it notes roughly the most that being brief could save.
        self.size = self.sent_at = 0.0  # The server notes its bytes on the link, and when it left.

    def rows(self, table: int) -> Rows:
        return self.selection.rows(table, self.tables[table])


def encode(out: Writer, snapshot: Snapshot, base: Baseline, codebook: Codebook) -> bytes:
    out.clear()
    write_snapshot(out, snapshot, base, codebook)
    return out.finish()


def write_snapshot(out: Writer, snapshot: Snapshot, base: Baseline, codebook: Codebook) -> None:
    """Once the writer is past its limit, what it holds is of no use."""
    _write_header(out, snapshot, base.tick, codebook)
    for number in range(len(snapshot.tables)):
        gone = None
        if snapshot.gone is not None:
            gone = snapshot.gone[number]
            out.write(gone is not None, 1)
        codec, table, rows = codebook.tables[number], base.table(number), snapshot.tables[number]
        if table.is_unchanged(rows, snapshot.selection, number):
            codec.write_unchanged(out, len(rows) > 0)
        else:
            codec.use_inputs(snapshot.tables, snapshot.selection)
            codebook.diff.compare(table, rows, snapshot.selection, number)
            snapshot.savable_bits += codec.write(
                out, codebook.diff, base.tick, snapshot.tick, gone, snapshot.recent
            )
    _write_events(out, snapshot, codebook)


def write_steady_snapshot(
    out: Writer,
    snapshot: Snapshot,
    earlier: Selection,
    held: Selection,
    departed: Baseline,
    codebook: Codebook,
    workspace: Workspace,
) -> None:
    """The same bits, against the baseline that two accepted selections stand for."""
    _write_header(out, snapshot, held.state.tick, codebook)
    for number in range(len(snapshot.tables)):
        codec, now = codebook.tables[number], snapshot.selection
        snapshot.savable_bits += codebook.steady.write(
            out, codec, number, departed, earlier, held, now, snapshot.recent, workspace
        )
    _write_events(out, snapshot, codebook)


def _write_header(out: Writer, snapshot: Snapshot, base_tick: int, codebook: Codebook) -> None:
    tick, snapshot.savable_bits = snapshot.tick, 0
    out.write(1, 1)
    out.write_count(tick - base_tick if base_tick else 0, 3)
    if not base_tick:
        out.write(snapshot.generation, _GENERATION_BITS)
    out.write(tick, _TICK_BITS)
    out.write(snapshot.slot, _SLOT_BITS)
    out.write(snapshot.received != 0, 1)
    if snapshot.received:
        out.write_signed(snapshot.received - tick, 2)
    out.write_count(1 + tick - snapshot.consumed if snapshot.consumed else 0, 1)
    _write_extras(out, snapshot, codebook)


def _write_extras(out: Writer, snapshot: Snapshot, codebook: Codebook) -> None:
    count = len(snapshot.pending_once) + len(snapshot.notes) + len(snapshot.patches)
    relies_back = 0 if snapshot.recent is None else snapshot.tick - snapshot.recent.oldest_tick
    has_any = count + snapshot.future_ticks + relies_back > 0 or snapshot.gone is not None
    out.write(has_any, 1)
    if not has_any:
        return
    out.write_count(len(snapshot.pending_once), 0)
    for row in snapshot.pending_once:
        codebook.first_input.write_against(out, row, codebook.input_default)
    for parts in (snapshot.notes, snapshot.patches):
        out.write_count(len(parts), 0)
        for part in parts:
            out.write_bytes(part)
    out.write_count(snapshot.future_ticks, 0)
    out.write_count(relies_back, 0)
    out.write(snapshot.gone is not None, 1)
    if snapshot.gone is not None:
        out.write(snapshot.complete, 1)


def _write_events(out: Writer, snapshot: Snapshot, codebook: Codebook) -> None:
    events, first = snapshot.events, 0
    if snapshot.recent is not None:
        while first < len(events) and events[first][0] <= snapshot.recent.oldest_tick:
            first += 1
    out.write_count(len(events) - first, 0)
    start = out.position
    for place in range(first, len(events)):
        tick, number, row = events[place]
        out.write_count(snapshot.tick - tick, 2)
        out.write(number, native.bit_length(len(codebook.events) - 1))
        codec = codebook.events[number]
        codec.write_value(out, 0, native.row_id(row), 0)
        codec.write_against(out, row, codebook.event_defaults[number])
        if codebook.event_tails[number]:
            out.write_words(words_of(row)[codec.layout.width :])
    snapshot.savable_bits += out.position - start


def read_snapshot(
    data: bytes,
    after: int,
    baselines: Mapping[int, Baseline],
    codebooks: Sequence[Codebook | None],
) -> Snapshot | None:
    """The snapshot, or `None` if it is of no use to a client whose newest is of the tick `after`.

    Raises `Corrupt`.
    """
    source = Reader(data)
    if not source.flag():
        raise Corrupt("it is a fragment")
    ticks_back = source.read_count(3)
    generation = 0 if ticks_back else source.read(_GENERATION_BITS)
    tick = bits.unwrap(source.read(_TICK_BITS), _TICK_BITS, after)
    if tick <= after:
        return None
    if ticks_back >= tick:
        raise Corrupt("its baseline is from before the first tick")
    snapshot = Snapshot(tick, [])
    snapshot.generation, snapshot.slot = generation, source.read(_SLOT_BITS)
    snapshot.since = tick - ticks_back if ticks_back else 0
    base = baselines.get(snapshot.since) if ticks_back else Baseline(0, [])
    codebook = codebooks[snapshot.slot]
    if base is None or codebook is None:
        raise Corrupt("it needs a baseline or a codebook that was never received")
    snapshot.received = tick + source.read_signed(2) if source.flag() else 0
    waited = source.read_small(1, tick)
    snapshot.consumed = 1 + tick - waited if waited else 0
    relies_back = _read_extras(source, snapshot, codebook) if source.flag() else 0
    newest = baselines.get(after) if relies_back else None
    if relies_back and (newest is None or after < tick - relies_back):
        return None
    _read_tables(source, snapshot, base, newest, codebook)
    snapshot.events = [_read_event(source, tick, codebook) for _ in range(source.read_length(0))]
    source.finish()
    return snapshot


def _read_extras(source: Reader, snapshot: Snapshot, codebook: Codebook) -> int:
    """Returns how many ticks back the oldest snapshot is that it relies on, or 0."""
    snapshot.pending_once = [
        codebook.first_input.read_against(source, codebook.input_default, 0)
        for _ in range(source.read_small(0, MAX_PENDING_ONCE))
    ]
    snapshot.notes = [source.read_bytes() for _ in range(source.read_length(0))]
    snapshot.patches = [source.read_bytes() for _ in range(source.read_length(0))]
    snapshot.future_ticks = source.read_small(0, MAX_TICKS_APART)
    relies_back = source.read_small(0, MAX_TICKS_APART)
    if source.flag():
        snapshot.gone, snapshot.complete = [], bool(source.flag())
    return relies_back


def _read_tables(
    source: Reader, snapshot: Snapshot, base: Baseline, newest: Baseline | None, codebook: Codebook
) -> None:
    count = len(codebook.tables) if snapshot.future_ticks else codebook.present_tables
    for index in range(count):
        gone: set[int] | None = None
        if snapshot.gone is not None:
            gone = set() if source.flag() else None
            snapshot.gone.append(gone)
        table = codebook.tables[index]
        table.use_inputs(snapshot.tables, snapshot.selection)
        newest_rows = None if newest is None else newest.table(index).rows
        rows = table.read(source, base.table(index), base.tick, snapshot.tick, gone, newest_rows)
        snapshot.tables.append(rows)


def _read_event(source: Reader, tick: int, codebook: Codebook) -> tuple[int, int, bytes]:
    ticks_ago = source.read_small(2, tick)
    number = source.read(native.bit_length(max(0, len(codebook.events) - 1)))
    if number >= len(codebook.events):
        raise Corrupt("an event has an unknown type")
    codec = codebook.events[number]
    id = codec.read_value(source, 0, 0)
    row = codec.read_against(source, codebook.event_defaults[number], id)
    if codebook.event_tails[number]:
        row += row_of(source.read_words())
    return tick - ticks_ago, number, row
