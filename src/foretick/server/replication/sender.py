"""Sends one client its snapshots, within its byte rate.

When the world does not fit, snapshots first come less often, since each has a packet's overhead to
pay. A small one always goes whole. From a larger one `priority` defers rows, and snapshots then
come at least ten a second. Events are kept until a snapshot that has them is acknowledged, unless
there are so many that no snapshot would get through. The client is then told that some were lost.
"""

from __future__ import annotations

from collections.abc import Sequence

from foretick.server.replication.acked import AckedBaseline
from foretick.server.replication.congestion import SMALL_BYTES, CongestionControl
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.interest import Interest
from foretick.server.replication.priority import PriorityAccumulator
from foretick.transport import MAX_PAYLOAD
from foretick.transport.session import Session
from foretick.wire import fragments, messages
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.codebook import Codebook
from foretick.wire.selection import NO_STATE
from foretick.wire.snapshot import Snapshot
from foretick.world import native

_MAX_PAYLOAD = MAX_PAYLOAD
_SMALL_BYTES = SMALL_BYTES
_IP_AND_UDP = 28
_OVERHEAD = _IP_AND_UDP + 20  # with the transport's
_NARROW_RATE = 12_000.0  # under this, reliable messages go in small packets
_LONGEST_YIELD_S = 0.25  # the longest that reliable messages may hold up a snapshot
_USUAL_PACKETS = 4  # more would lose too many snapshots to the loss of one packet
_PATIENCE_S = 0.1  # the longest wait for enough bytes to send a small snapshot whole
_OVERDRAFT = 1.25  # a little debt is cheaper than a partial snapshot
_EVENT_LIFETIME_S = 3.0
_MAX_EVENTS = 16_384
_MAX_EVENT_BYTES = 100_000
_OVERFLOW_S = 6.0  # for this long after events were lost, the link is taken to be too thin,
_BACKLOG_S = 0.25  # and only as many may wait as it carries in this time


class SnapshotSender:
    """Decides when one client's next snapshot goes and how large it may be, and sends it."""

    def __init__(
        self,
        session: Session,
        interest: Interest,
        workspace: Workspace,
        tick_rate: float,
        snapshot_rate: float,
        max_byte_rate: float,
        now: float,
    ) -> None:
        self.congestion = CongestionControl(max_byte_rate, now)
        self.acked = AckedBaseline(self.congestion, workspace, tick_rate)
        self.interval = max(1.0, tick_rate / snapshot_rate)  # in ticks
        self._events: list[tuple[int, int, bytes]] = []
        self.events_lost = 0  # the newest tick of an event that was given up
        self.last: Snapshot | None = None
        self.is_open = False
        self._session = session
        self._interest = interest
        self._priority: PriorityAccumulator | None = None  # only while the world does not fit
        self._tick_rate = tick_rate
        self._out = workspace.out
        self._event_lifetime = _EVENT_LIFETIME_S * tick_rate
        self._due_tick = 0.0
        self._sent_at = now
        self._whole_size = 0
        self._fragment_serial = self._bytes_counted = 0

    def parts(self) -> list[object]:
        """What every tick touches. See `server/rounds.py`."""
        acked = self.acked
        return [
            self,
            self._events,
            *self.congestion.parts(),
            *acked.parts(),
            *acked.parts_for_writing(),
        ]

    def restart(self, tick_rate: float, snapshot_rate: float, keeps_rows: bool) -> None:
        self.interval = max(1.0, tick_rate / snapshot_rate)
        self._due_tick = 0.0
        if keeps_rows:  # A new generation would take them from the client until they came again.
            self._priority = None
        else:  # This spares the removal of every old row.
            self.acked.new_generation()

    def open(self, now: float) -> None:
        """Starts sending, once the client has its welcome: sooner, snapshots would delay that."""
        self.is_open, self._bytes_counted = True, self._session.bytes_sent
        self.congestion.begin(now - self._sent_at, now)

    def add_event(self, event: tuple[int, int, bytes]) -> None:
        self._events.append(event)

    def ready(self, tick: int, now: float) -> bool:
        self.acked.catch_up()
        if self._events:
            self._forget_events(max(self.acked.acknowledged, tick - self._event_lifetime))
        self.congestion.refill(now)
        if tick < self._due_tick or not self.is_open:
            return False
        allowance = self.congestion.allowance()
        if allowance >= min(self._whole_size, _SMALL_BYTES):
            return True
        self.congestion.mark_limited()
        return allowance > 0 and now - self._sent_at >= _PATIENCE_S

    def begin(self, tick: int) -> Snapshot:
        """A snapshot of all that is in sight, for the caller to add to and then `send`."""
        snapshot = self.acked.spare()
        snapshot.reset(tick, self._interest.selection.state.tables)
        snapshot.selection.copy_from(self._interest.selection)
        return snapshot

    def send(self, snapshot: Snapshot, codebook: Codebook, index: WorldIndex, now: float) -> None:
        snapshot.generation = self.acked.generation
        if snapshot.future_ticks:
            snapshot.selection.state = NO_STATE
        snapshot.events, notes = self._events, snapshot.notes
        self._note_lost_events(snapshot, notes)
        room = min(self.congestion.allowance(), _USUAL_PACKETS * _MAX_PAYLOAD / _OVERDRAFT)
        data = self._encode_whole(snapshot, codebook, max(_OVERDRAFT * room, _SMALL_BYTES))
        if data is None:
            self._shed_events(codebook, snapshot.tick)
            self._note_lost_events(snapshot, notes)
            data = self._fit_to_budget(snapshot, codebook, index, room)
        self._session.narrow = self.congestion.per_second < _NARROW_RATE
        # Reliable messages share the link, but must not keep snapshots off it for long.
        others = self._session.bytes_sent - self._bytes_counted
        size = min(others, _LONGEST_YIELD_S * self.congestion.per_second)
        size += self._transmit(data, now)
        self._bytes_counted = self._session.bytes_sent
        self.congestion.on_sent(size, self._session.rtt, now)
        snapshot.size, snapshot.sent_at = size, now
        self.acked.add(snapshot)
        self.last, self._sent_at = snapshot, now
        self._due_tick = max(self._due_tick, snapshot.tick - 0.999) + self.interval

    def _encode_whole(self, snapshot: Snapshot, codebook: Codebook, most: float) -> bytes | None:
        """The snapshot with nothing deferred, unless that takes more than `most` bytes."""
        if self._priority is not None:
            if self._priority.generation != self.acked.generation:
                self._priority = None
            elif self._priority.is_streaming():
                return None
        self._out.clear(8 * native.floor(most))
        snapshot.recent = self.acked.recent(snapshot.tick)
        self.acked.write(self._out, snapshot, codebook)
        self._whole_size = (self._out.position + 7 >> 3) + _OVERHEAD
        if self._whole_size > most:
            snapshot.recent = None
            return None
        self._priority = None
        return self._out.finish()

    def _fit_to_budget(
        self, snapshot: Snapshot, codebook: Codebook, index: WorldIndex, room: float
    ) -> bytes:
        self.congestion.mark_limited()
        if not index.ranged:
            self._interest.locate(index)
        if self._priority is None:
            self._priority = PriorityAccumulator(
                codebook, self._interest, self.acked, self._tick_rate
            )
        size = max(room, 2 * _OVERHEAD) - _OVERHEAD
        return self._priority.fit(snapshot, codebook, size, index.group_of())

    def _note_lost_events(self, snapshot: Snapshot, notes: Sequence[bytes]) -> None:
        """A client must not take back a prediction for want of an event that was never sent."""
        if self.events_lost > self.acked.acknowledged:
            snapshot.notes = [*notes, messages.encode(messages.EventsLost(self.events_lost))]

    def _shed_events(self, codebook: Codebook, tick: int) -> None:
        """Gives up the oldest, so that the state of the world still gets through."""
        most_bytes: float = _MAX_EVENT_BYTES
        if self.congestion.silent:
            most_bytes = _SMALL_BYTES
        elif self.events_lost and tick - self.events_lost < _OVERFLOW_S * self._tick_rate:
            most_bytes = max(_SMALL_BYTES, min(most_bytes, self.congestion.per_second * _BACKLOG_S))
        while len(self._events) > 1:
            only_events = Snapshot(self._events[-1][0], [])
            only_events.events = self._events
            data = snapshots.encode(self._out, only_events, Baseline(0, []), codebook)
            if len(data) <= most_bytes:
                return
            self._drop_events(1 + len(self._events) // 4)

    def _transmit(self, data: bytes, now: float) -> float:
        """Returns the bytes that it took on the link."""
        before = self._session.bytes_sent
        if len(data) <= _MAX_PAYLOAD:
            self._session.send(data, now)
            return self._session.bytes_sent - before + _IP_AND_UDP
        self._fragment_serial += 1
        payloads = fragments.split(data, self._fragment_serial, _MAX_PAYLOAD)
        for payload in payloads:
            self._session.send(payload, now)
        return self._session.bytes_sent - before + len(payloads) * _IP_AND_UDP

    def _forget_events(self, through: float) -> None:
        count = max(0, len(self._events) - _MAX_EVENTS)
        while count < len(self._events) and self._events[count][0] <= through:
            count += 1
        if count:
            self._drop_events(count)

    def _drop_events(self, count: int) -> None:
        if self._events[count - 1][0] > self.acked.acknowledged:
            self.events_lost = self._events[count - 1][0]
        del self._events[:count]
