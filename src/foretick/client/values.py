"""Receives large values, and lets an entity through only when it is whole.

In a snapshot, a large field's column holds a revision (`server/values/`). The value comes as a
patch, in the same snapshot or in a stream. A row whose revisions are all here becomes an ordinary
row. Any other is *withheld*, which the rest of the client sees as a row that the byte budget
deferred: the entity stays as it last was, or has yet to appear.
"""

from __future__ import annotations

import zlib
from collections import Counter
from typing import Any

from foretick.model.kinds import PlayerById
from foretick.wire import messages
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Corrupt
from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.layout import Layout, row_of
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, Rows
from foretick.world.values.patches import BadPatch, PatchReader

MAX_UNREAD_BYTES = 2**29  # of the stream, once inflated


class ReceivedValues:
    """The revisions of one entity's large values that a row or a patch may yet name."""

    def __init__(self, count: int) -> None:
        self.by_revision: list[dict[int, Any]] = [{} for _ in range(count)]  # for each field
        self.tick = 0  # of the newest patch
        self.streamed: bytes | None = None  # a transfer's row, until it or a later one is used
        self.streamed_at = 0


class WholeRows:
    """Makes whole rows of one table's rows on the wire."""

    def __init__(self, layout: Layout, received: dict[int, ReceivedValues]) -> None:
        assert layout.versions is not None
        self.withheld: dict[int, bytes] = {}  # by id
        self._versions = layout.versions
        self._received = received
        self._wire_rows: Rows = []  # those that became `_rows`, in the last snapshot
        self._rows: Rows = []

    def update(self, carried: Rows, held: Rows, tick: int) -> Rows:
        """The rows that are whole now. `held` is the baseline's, with deferred rows too."""
        if not self.withheld and carried == self._wire_rows:
            return self._rows
        if self.withheld:
            carried = self._with_withheld(carried, held)
        olds, wire_rows, rows = self._wire_rows, [], []
        self.withheld = {}
        place = 0
        for wire_row in carried:
            id = native.row_id(wire_row)
            place = native.advance_to(olds, place, id)
            is_known = place < len(olds) and native.same(olds[place], wire_row)
            row = self._rows[place] if is_known else self._whole(wire_row, tick)
            if row is None:
                self.withheld[id] = wire_row
                wire_row, row = self._streamed(id)
            if row is not None:
                wire_rows.append(wire_row)
                rows.append(row)
        self._wire_rows, self._rows = wire_rows, rows
        return rows

    def _with_withheld(self, carried: Rows, held: Rows) -> Rows:
        """A withheld row gets another try, even if the server has deferred it since."""
        rows = []
        place = 0
        for row in held:
            id = native.row_id(row)
            place = native.advance_to(carried, place, id)
            if native.is_at(carried, place, id) or id in self.withheld:
                rows.append(row)
        return rows

    def _whole(self, wire_row: bytes, tick: int) -> bytes | None:
        received = self._received.get(native.row_id(wire_row))
        values: list[Any] = []
        for field in self._versions.fields:
            revision = native.words(wire_row, field.column + 1)[field.column]
            if not revision:
                values.append(field.default)
            elif received is None or revision not in received.by_revision[len(values)]:
                return None
            else:
                values.append(received.by_revision[len(values)][revision])
        if received is not None and received.streamed_at <= tick:
            received.streamed = None
        return self._versions.row_with(wire_row, values)

    def _streamed(self, id: int) -> tuple[bytes, bytes | None]:
        """An entity that changes faster than it can be sent is shown as each transfer has it."""
        received = self._received.get(id)
        if received is None or received.streamed is None:
            return b"", None
        wire_row, received.streamed = received.streamed, None
        return wire_row, self._whole(wire_row, 0)


class ValueReceiver:
    """Keeps a client's large values, and a baseline whose rows name them as any state's do."""

    def __init__(self, schema: Schema, player: PlayerById) -> None:
        self.bytes_by_field: Counter[tuple[str, str]] = Counter()  # by type and field
        self.stream_bytes = 0
        self._layouts = schema.tables
        self._player = player
        self._received: dict[int, dict[int, ReceivedValues]] = {}  # by table, and then by id
        self._fields: list[tuple[int, int]] = []  # each large field's table, and its place there
        self._tables: dict[int, WholeRows] = {}
        for table, layout in enumerate(schema.tables):
            if layout.versions is not None:
                received = self._received.setdefault(table, {})
                self._fields += [(table, place) for place in range(len(layout.large))]
                future = table + len(schema.tables) - ENTITIES
                self._tables |= {each: WholeRows(layout, received) for each in (table, future)}
        self._baseline = Baseline(0, [])
        self._inflater: Any = None
        self._unread = bytearray()
        self._unread_bytes = 0  # what that took on the wire

    def whole_baseline(self, baseline: Baseline, snapshot: Snapshot) -> Baseline:
        """The baseline without what is withheld. It sets the snapshot's `gone` to match."""
        if not self._tables:
            return baseline
        for entry in snapshot.patches:
            self._on_patch(entry, snapshot.tick)
        tables: list[Rows] = [[] for _ in snapshot.tables]
        gone = list(snapshot.gone or [None] * len(tables))
        for number, table in self._tables.items():
            if number < len(tables):
                held = baseline.table(number).rows
                tables[number] = table.update(snapshot.tables[number], held, snapshot.tick)
                if table.withheld or gone[number] is not None:
                    gone[number] = _absent(self._baseline.table(number).rows, held)
        if gone.count(None) < len(gone):
            snapshot.gone = gone
        self._baseline = self._baseline.apply(snapshot.tick, tables, snapshot.gone)
        sources = [self._baseline if n in self._tables else baseline for n in range(len(tables))]
        return Baseline(baseline.tick, [each.table(n) for n, each in enumerate(sources)])

    def awaited(self, table: int) -> list[int]:
        """The ids of the withheld entities that have never been whole."""
        rows = self._baseline.table(table).rows
        return [id for id in self._tables[table].withheld if native.place_of(rows, id) < 0]

    def withheld_without_position(self) -> set[int]:
        tables = [table for table in self._received if not self._layouts[table].position]
        return {id for table in tables for id in self.awaited(table)}

    def on_data(self, message: messages.ValueData) -> None:
        self._inflater = self._inflater or zlib.decompressobj()
        room = MAX_UNREAD_BYTES - len(self._unread)
        try:
            self._unread += self._inflater.decompress(message.data, max(1, room))
        except zlib.error:
            raise Corrupt("the stream of values does not inflate") from None
        self._unread_bytes += len(message.data)
        self.stream_bytes += len(message.data)
        if len(self._unread) > MAX_UNREAD_BYTES:
            self._unread.clear()
            raise Corrupt("a transfer is too large")
        if message.transfers > 0:
            source = PatchReader(bytes(self._unread), self._player)
            try:
                for _ in range(message.transfers):
                    self._read_transfer(source, self._unread_bytes / (len(self._unread) or 1))
            except BadPatch as error:
                raise Corrupt(str(error)) from None
            self._unread_bytes -= self._unread_bytes * source.position // len(self._unread)
            del self._unread[: source.position]

    def on_forget(self, message: messages.ForgetValues) -> None:
        for table, id in zip(message.keys[::2], message.keys[1::2], strict=False):
            received = self._received.get(table, {})
            if id in received and received[id].tick <= message.tick:
                del received[id]

    def _on_patch(self, entry: bytes, tick: int) -> None:
        source = PatchReader(entry + b"\0", self._player)
        try:
            age, field = divmod(source.number(), len(self._fields))
            table, place = self._fields[field]
            id, gap = source.number(), source.number()
            revision = tick - age
            received = self._values_of(table, id, tick)
            base = revision - gap if gap else 0
            known = received.by_revision[place]
            # A snapshot that the stream has overtaken may name a base that is gone.
            if revision not in known and (not base or base in known):
                self._read_value(source, table, place, known, base, revision)
            _drop_before(known, base)
        except BadPatch as error:
            raise Corrupt(str(error)) from None
        self._count(table, place, len(entry) + 1)

    def _read_transfer(self, source: PatchReader, compression: float) -> None:
        table, tick = source.number(), source.number()
        if table not in self._received:
            raise BadPatch("a transfer is for a table without large fields")
        layout = self._layouts[table]
        words = [source.signed_number() for _ in layout.columns]
        if any(not c.low <= word <= c.high for c, word in zip(layout.columns, words, strict=True)):
            raise BadPatch("a word is out of range")
        received = self._values_of(table, words[0], tick)
        for place, column in enumerate(layout.large):
            start, known = source.position, received.by_revision[place]
            base = source.number() - 1
            if base > 0 and base not in known:
                raise BadPatch("a transfer needs a value that was never received")
            if base >= 0:
                self._read_value(source, table, place, known, base, words[column])
                _drop_before(known, base)
                self._count(table, place, round(compression * (source.position - start)))
        received.streamed, received.streamed_at = row_of(words), tick

    def _values_of(self, table: int, id: int, tick: int) -> ReceivedValues:
        received = self._received[table].get(id)
        if received is None:
            received = self._received[table][id] = ReceivedValues(len(self._layouts[table].large))
        received.tick = max(received.tick, tick)
        return received

    def _read_value(
        self,
        source: PatchReader,
        table: int,
        place: int,
        known: dict[int, Any],
        base: int,
        revision: int,
    ) -> None:
        field = self._field(table, place)
        known[revision] = source.read(field.form, known[base] if base else field.default)

    def _field(self, table: int, place: int) -> Any:
        versions = self._layouts[table].versions
        assert versions is not None
        return versions.fields[place]

    def _count(self, table: int, place: int, size: int) -> None:
        self.bytes_by_field[self._layouts[table].name, self._field(table, place).name] += size


def _drop_before(known: dict[int, Any], base: int) -> None:
    """The server never goes back to an earlier base."""
    for revision in list(known):
        if revision < base:
            del known[revision]


def _absent(rows: Rows, others: Rows) -> set[int]:
    """The ids of the rows that are not among the others."""
    ids = set()
    place = 0
    for row in rows:
        id = native.row_id(row)
        place = native.advance_to(others, place, id)
        if not native.is_at(others, place, id):
            ids.add(id)
    return ids
