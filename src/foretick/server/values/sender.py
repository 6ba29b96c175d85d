"""Brings one client's large values up to the revisions that its rows name.

Say that a miner digs in tick 100 and again in tick 103, and that the client has the map as it was
in tick 40. Snapshots 100 to 102 each carry the patch from revision 40 to 100, and those from 103 on
the patch from 40 to 103. Once the client has acknowledged snapshot 101, the patch is from 100 to
103, and once it has acknowledged 103 or later there is none. So a lost snapshot delays nothing.

What is too long for that is streamed instead (stream.py). Only rows that the client may see are
looked at, and their private fields are at revision 0 already, so no secret can be sent from here.
"""

from __future__ import annotations

import heapq
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

from foretick.server.replication.congestion import CongestionControl
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.interest import Interest
from foretick.server.values.revisions import Revised, RevisedTable, Revisions
from foretick.server.values.stream import ValueStream
from foretick.transport.session import Session
from foretick.wire import messages
from foretick.wire.snapshot import MEMORY_S
from foretick.world import native
from foretick.world.spatial.positions import Locator
from foretick.world.state import Rows
from foretick.world.values import patches

_MOST_PATCH_BYTES = 400  # a longer one is not worth repeating for a round trip
_LEAST_ROOM, _MOST_ROOM = 200, 2400  # for all the patches in a snapshot
_JOINING_INTERVAL_S = 0.1  # between the snapshots of a client that is waiting for its stream
_KEPT_UNSEEN_S = 3.0  # what comes back into sight within this need not be sent again


class HeldValues:
    """What one client has of one entity's large values: the bases of the next patches."""

    def __init__(self, table: RevisedTable, id: int) -> None:
        self.table = table
        self.id = id
        self.row: bytes | None = None  # as the client may see it now, or `None` if it may not
        self.bases = [field.default for field in table.fields]
        self.revisions = [0] * len(table.fields)
        self.was_sent = False
        self.is_queued = False  # for the stream, or being written to it
        self.transfers = 0  # in the stream, that the client has not yet said that it has
        self.left_at = 0

    def lacks(self, place: int) -> bool:
        field = self.table.fields[place]
        assert self.row is not None
        revision = native.words(self.row, field.column + 1)[field.column]
        return revision != 0 and revision != self.revisions[place]

    def is_behind(self) -> bool:
        for place in range(0 if self.row is None else len(self.revisions)):
            if self.lacks(place):
                return True
        return False


class ValueSender:
    """Decides which patches ride in one client's snapshots, and which go to its stream."""

    def __init__(
        self,
        revisions: Revisions,
        interest: Interest,
        session: Session,
        congestion: CongestionControl,
        tick_rate: float,
    ) -> None:
        self._tables = revisions.tables
        self._field_count = revisions.field_count
        self._locators = {table: Locator(table.layout) for table in self._tables}
        self._interest, self._player_id = interest, interest.player.id
        self._session, self._congestion = session, congestion
        self._tick_rate = tick_rate
        self._stream = ValueStream(session, congestion)
        self._rows: list[Rows] = [[] for _ in self._tables]  # as last seen, with what is held
        self._helds: list[list[HeldValues]] = [[] for _ in self._tables]
        self._unseen: dict[tuple[int, int], HeldValues] = {}  # by table and id, the oldest first
        self._behind: dict[HeldValues, None] = {}
        self._in_flight: deque[tuple[int, list[tuple[HeldValues, int, int, Any]]]] = deque()
        self._queue: list[tuple[int, float, int, HeldValues]] = []  # a heap
        self._order = itertools.count()
        self._streamed: deque[HeldValues] = deque()
        self._tick = 0

    def update(self, index: WorldIndex, acknowledged: int) -> list[bytes]:
        """The patches for this tick's snapshot. Call it once the client's interest is updated."""
        self._tick = tick = index.tick
        if self._in_flight:
            self._acknowledge(acknowledged)
        for place in range(len(self._tables)):
            self._follow(place, self._interest.rows(self._tables[place].number))
        if self._unseen:
            self._forget(min(acknowledged, tick - round(_KEPT_UNSEEN_S * self._tick_rate)))
        entries = self._choose_patches(index) if self._behind else []
        if self._queue or self._stream.is_busy:
            self._stream.update(self._next_transfer)
        return entries

    def stream_instead(self, tick: int) -> bool:
        """Gives most of a joining client's snapshots' turns to its stream. Returns if it did."""
        is_due = tick - self._tick >= _JOINING_INTERVAL_S * self._tick_rate
        # On a narrow link, reliable bytes go only with snapshots.
        if is_due or self._session.narrow or not self._stream.is_busy:
            return False
        self._stream.update(lambda out: None)
        return True

    def on_received(self, count: int) -> None:
        """The client has so many more of the stream's transfers."""
        for _ in range(min(count, len(self._streamed))):
            self._streamed.popleft().transfers -= 1

    def _acknowledge(self, acknowledged: int) -> None:
        forgotten = self._tick - MEMORY_S * self._tick_rate
        while self._in_flight and self._in_flight[0][0] <= max(acknowledged, forgotten):
            tick, sent = self._in_flight.popleft()
            for held, place, revision, value in sent if tick == acknowledged else ():
                if revision > held.revisions[place]:
                    held.bases[place], held.revisions[place] = value, revision

    def _follow(self, number: int, rows: Rows) -> None:
        olds, old_helds, table = self._rows[number], self._helds[number], self._tables[number]
        if rows is olds or (len(rows) == len(olds) == native.same_run(rows, 0, olds, 0, len(olds))):
            return
        helds = []
        place = 0
        for row in rows:
            id = native.row_id(row)
            while place < len(olds) and native.id_at(olds, place) < id:
                self._lose_sight(old_helds[place])
                place += 1
            if native.is_at(olds, place, id):
                held = old_helds[place]
                place += 1
            else:
                is_known = (table.number, id) in self._unseen
                held = self._unseen.pop((table.number, id)) if is_known else HeldValues(table, id)
            if held.row is not row:
                held.row = row
                if not held.is_queued and held.is_behind():
                    self._behind[held] = None
            helds.append(held)
        for held in old_helds[place:]:
            self._lose_sight(held)
        self._rows[number], self._helds[number] = rows, helds

    def _lose_sight(self, held: HeldValues) -> None:
        held.row, held.left_at = None, self._tick
        if held.was_sent or held.is_queued:
            self._unseen[held.table.number, held.id] = held

    def _forget(self, left_by: int) -> None:
        """The client forgets only when told to, so it never lacks a base that is counted on."""
        gone = []
        for key, held in self._unseen.items():
            if held.left_at > left_by:
                break
            if not (held.is_queued or held.transfers):
                gone.append(key)
        for key in gone:
            del self._unseen[key]
        if gone:
            message = messages.ForgetValues(left_by, list(itertools.chain.from_iterable(gone)))
            self._session.send_reliable(messages.encode(message))

    def _choose_patches(self, index: WorldIndex) -> list[bytes]:
        room = min(max(self._congestion.allowance() / 2, _LEAST_ROOM), _MOST_ROOM)
        entries: list[bytes] = []
        sent: list[tuple[HeldValues, int, int, Any]] = []
        late, behind, self._behind = [], self._behind, {}
        for turn in range(2):  # The player's own entities go first.
            for held in behind:
                if not held.is_behind() or self._is_own(held) == turn:
                    continue
                entity = held.table.entity(held.id)
                found = self._entries_for(held, entity) if room > 0 else None
                if found is None:
                    late.append(held)
                    continue
                self._behind[held] = None
                # Until a transfer has arrived, the client lacks the base of these patches.
                for place, entry in found if not held.transfers else ():
                    entries.append(entry)
                    sent.append((held, place, entity.revisions[place], entity.values[place]))
                    held.was_sent, room = True, room - len(entry)
        if sent:
            self._in_flight.append((self._tick, sent))
        if room <= 0:
            self._congestion.mark_limited()
        if late:
            self._enqueue(late, index)
        return entries

    def _is_own(self, held: HeldValues) -> bool:
        assert held.row is not None
        return native.words(held.row, 2)[1] == self._player_id

    def _entries_for(self, held: HeldValues, entity: Revised) -> list[tuple[int, bytes]] | None:
        """For each field that the client lacks: its place, and its entry in a snapshot."""
        found, table = [], held.table
        for place in range(len(table.fields)):
            if not held.lacks(place):
                continue
            revision, base = entity.revisions[place], held.revisions[place]
            patch = table.small_patch(entity, place, held.bases[place], base, _MOST_PATCH_BYTES)
            if patch is None:
                return None
            out = bytearray()
            patches.put(
                out, (self._tick - revision) * self._field_count + table.first_field + place
            )
            patches.put(out, held.id)
            patches.put(out, revision - base if base else 0)
            found.append((place, bytes(out) + patch.removesuffix(b"\0")))
        return found

    def _enqueue(self, helds: list[HeldValues], index: WorldIndex) -> None:
        """What has waited longest goes first, and then what is nearest."""
        if not index.ranged:
            self._interest.locate(index)
        for held in helds:
            locator = self._locators[held.table]
            assert held.row is not None
            is_urgent = not locator.axes or self._is_own(held)
            distance = -1.0 if is_urgent else self._interest.distance(locator, held.row)
            heapq.heappush(self._queue, (self._tick, distance, next(self._order), held))
            held.is_queued = True

    def _next_transfer(self, out: bytearray) -> tuple[Iterator[None], int] | None:
        """What writes the next transfer, and the parts of the values in it."""
        while self._queue:
            held = heapq.heappop(self._queue)[-1]
            if held.is_behind():
                entity = held.table.entity(held.id)
                places = [place for place in range(len(held.bases)) if held.lacks(place)]
                size = sum([patches.rough_bytes(entity.values[place]) for place in places])
                return self._write_transfer(out, held, entity, places), size
            held.is_queued = False
        return None

    def _write_transfer(
        self, out: bytearray, held: HeldValues, entity: Revised, places: list[int]
    ) -> Iterator[None]:
        """The row goes too, so that a client that is always behind still has a whole entity."""
        table, row = held.table, held.row
        assert row is not None
        bases, base_revisions = held.bases.copy(), held.revisions.copy()
        values, revisions = entity.values.copy(), entity.revisions.copy()
        for place in places:
            held.bases[place], held.revisions[place] = values[place], revisions[place]
        held.was_sent = True
        held.transfers += 1
        self._streamed.append(held)
        patches.put(out, table.number)
        patches.put(out, self._tick)
        for word in memoryview(row).cast("q"):
            patches.put_signed(out, word)
        for place in range(len(values)):
            patches.put(out, 1 + base_revisions[place] if place in places else 0)
            if place in places:
                yield from patches.write(out, table.fields[place].form, values[place], bases[place])
        held.is_queued = False
        self._behind[held] = None
