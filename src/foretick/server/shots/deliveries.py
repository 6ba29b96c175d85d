"""Which entities one client held at each snapshot that it has acknowledged."""

from __future__ import annotations

from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.state import ENTITIES, Rows


class Delivered:
    """One snapshot. Once it is acknowledged, it stands for all that the client then held."""

    def __init__(self, snapshot: Snapshot, tables: int) -> None:
        self.tick = snapshot.tick
        self.future_ticks = snapshot.future_ticks
        self.rows: list[Rows] = [snapshot.rows(table) for table in range(tables)]
        # The client's clock was between these when it first drew from this snapshot.
        self.earliest = self.latest = 0
        self._generation = snapshot.generation
        self._gone = snapshot.gone
        self._sent_at: dict[int, dict[int, int]] = {}
        # These serve only "server" mode, in which a client extrapolates what is deferred.
        self._last_tick = self.tick
        self._sent_before: dict[int, dict[int, int]] = {}
        self.future_rows: dict[int, Rows] = {}  # by table, if any row was deferred
        if self.future_ticks and self._gone is not None:
            self.future_rows = {
                table: snapshot.rows(tables + table - ENTITIES) for table in range(ENTITIES, tables)
            }

    def is_partial(self, table: int) -> bool:
        """Whether the byte budget deferred any of the table's rows."""
        return self._gone is not None and self._gone[table] is not None

    def sent_at(self, table: int) -> dict[int, int]:
        """By the id of each row that the client held, the tick that the row was from."""
        if table not in self._sent_at:
            self._sent_at[table] = {native.row_id(row): self.tick for row in self.rows[table]}
        return self._sent_at[table]

    def sent_before(self, table: int, id: int) -> int:
        """The tick of the row that the client held before its present one, or else of that one."""
        return self._sent_before.get(table, {}).get(id, self._last_tick)

    def follow(self, last: Delivered) -> None:
        """Adds the deferred rows, which the client has from the last that it accepted."""
        if last._generation != self._generation:
            return
        self._last_tick = last.tick
        for table, gone in enumerate((self._gone or [])[: len(self.rows)]):
            if gone is not None:
                held = last.sent_at(table).copy()
                for id in gone:
                    held.pop(id, None)
                sent = self.sent_at(table)
                self._sent_at[table] = held | sent
                if self.future_ticks:
                    before = {id: last.sent_before(table, id) for id in held}
                    self._sent_before[table] = before | {id: held.get(id, self.tick) for id in sent}


class DeliveryRecord:
    """The snapshots in flight to one client, and those that it has lately accepted."""

    def __init__(self, tables: int, kept_ticks: int, most_in_flight: int) -> None:
        self.accepted: dict[int, Delivered] = {}  # by tick, in order
        self.newest = 0
        self._tables = tables
        self._kept_ticks, self._most_in_flight = kept_ticks, most_in_flight
        self._in_flight: dict[int, Delivered] = {}

    def on_sent(self, snapshot: Snapshot) -> None:
        self._in_flight[snapshot.tick] = Delivered(snapshot, self._tables)
        if len(self._in_flight) > self._most_in_flight:
            del self._in_flight[next(iter(self._in_flight))]

    def in_flight_up_to(self, tick: int) -> int:
        """How many snapshots an acknowledgement of this tick would settle."""
        return sum(each <= tick for each in self._in_flight)

    def on_acknowledged(self, tick: int, earliest: int, latest: int) -> None:
        """Call it in order of tick. A tick that was never sent is passed over."""
        if tick not in self._in_flight:
            return
        while (oldest := next(iter(self._in_flight))) != tick:
            del self._in_flight[oldest]
        delivered = self.accepted[tick] = self._in_flight.pop(tick)
        delivered.earliest, delivered.latest = earliest, latest
        if self.newest:
            delivered.follow(self.accepted[self.newest])
        self.newest = tick
        while (oldest := next(iter(self.accepted))) < tick - self._kept_ticks:
            del self.accepted[oldest]
