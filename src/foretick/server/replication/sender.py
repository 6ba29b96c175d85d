"""Sends one client its snapshots, within its byte rate, and follows its acknowledgements.

When the world does not fit, snapshots first come less often, since each has a packet's overhead to
pay. A small one always goes whole. From a larger one `priority` defers rows, and snapshots then
come at least ten a second. Events are repeated in every snapshot until one is acknowledged, unless
there are so many that no snapshot would get through. The client is then told that some were lost.
"""

from __future__ import annotations

from collections.abc import Sequence

from foretick.server.replication import priority
from foretick.server.replication.congestion import SMALL_BYTES, CongestionControl
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.interest import Interest
from foretick.server.replication.priority import PriorityAccumulator
from foretick.transport import MAX_PAYLOAD
from foretick.transport.session import Session
from foretick.wire import fragments, messages
from foretick.wire.baseline import Baseline, EntryPool
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import GENERATION_BITS, MEMORY_S, Snapshot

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


class SentSnapshot:
    """A snapshot that is not yet acknowledged, with the bytes that it took and when it left."""

    def __init__(self, snapshot: Snapshot, size: float, at: float) -> None:
        self.snapshot = snapshot
        self.size = size
        self.at = at


class AckedBaseline:
    """The server's copy of one client's baseline, and the snapshots that are not yet acknowledged.

    The client lists every snapshot that it accepted, so the server applies the same ones. If the
    client names one too old to be remembered, both start a new generation from an empty baseline.
    Snapshots are forgotten by count and not by age, so an outage, in which none is sent, does not
    cost the baseline.
    """

    def __init__(self, congestion: CongestionControl, pool: EntryPool, tick_rate: float) -> None:
        self.base = Baseline(0, [])
        self.base_tick = 0  # the tick that `base` will have after `catch_up`
        self.generation = 0
        self.acknowledged = 0  # the newest tick that the client is known to have, in any generation
        self._congestion = congestion
        self._pool = pool
        self._most_in_flight = round(MEMORY_S * tick_rate) + 1
        self._in_flight: list[SentSnapshot] = []
        self._accepted: list[Snapshot] = []  # acknowledged, and not yet applied to `base`

    def add(self, snapshot: Snapshot, size: float, now: float) -> None:
        self._in_flight.append(SentSnapshot(snapshot, size, now))
        if len(self._in_flight) > self._most_in_flight:
            del self._in_flight[0]

    def new_generation(self) -> None:
        self.base, self.base_tick = Baseline(0, []), 0
        self._in_flight, self._accepted = [], []
        self.generation = (self.generation + 1) % 2**GENERATION_BITS

    def acknowledge(self, packet: InputPacket, now: float) -> None:
        if packet.newest <= self.acknowledged:
            return
        self.acknowledged = packet.newest
        if packet.generation != self.generation:
            return
        for place in range(len(packet.earlier) - 1, -1, -1):
            if self._accept(packet.earlier[place]) is None:
                return
        sent = self._accept(packet.newest)
        if sent is not None:
            rtt = max(0.0, now - sent.at - packet.held_s)
            self._congestion.on_rtt(rtt, sent.at + rtt)

    def catch_up(self) -> None:
        """Applies what was accepted. It waits for the next snapshot, which reads the same rows."""
        while self._accepted:
            snapshot = self._accepted.pop(0)
            self.base = self.base.apply(snapshot.tick, snapshot.tables, snapshot.gone, self._pool)

    def _accept(self, tick: int) -> SentSnapshot | None:
        while self._in_flight:
            sent = self._in_flight.pop(0)
            if sent.snapshot.tick == tick:
                self._accepted.append(sent.snapshot)
                self.base_tick = tick
                self._congestion.on_delivered(sent.size)
                return sent
            self._congestion.on_lost()
        self.new_generation()
        return None


class SnapshotSender:
    """Decides when one client's next snapshot goes and how large it may be, and sends it."""

    def __init__(
        self,
        session: Session,
        interest: Interest,
        pool: EntryPool,
        tick_rate: float,
        snapshot_rate: float,
        max_byte_rate: float,
        now: float,
    ) -> None:
        self.congestion = CongestionControl(max_byte_rate, now)
        self.acked = AckedBaseline(self.congestion, pool, tick_rate)
        self.interval = max(1.0, tick_rate / snapshot_rate)  # in ticks
        self._events: list[tuple[int, int, bytes]] = []
        self.events_lost = 0  # the newest tick of an event that was given up
        self.last: Snapshot | None = None
        self.is_open = False
        self._session = session
        self._interest = interest
        self._priority: PriorityAccumulator | None = None  # only while the world does not fit
        self._tick_rate = tick_rate
        self._out = Writer()
        self._event_lifetime = _EVENT_LIFETIME_S * tick_rate
        self._due_tick = 0.0
        self._sent_at = now
        self._whole_size = 0
        self._fragment_serial = self._bytes_counted = 0

    def restart(self, tick_rate: float, snapshot_rate: float) -> None:
        self.interval = max(1.0, tick_rate / snapshot_rate)
        self._due_tick = 0.0
        # Otherwise rows of the old world could linger, if their removal was deferred.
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

    def send(self, snapshot: Snapshot, codebook: Codebook, index: WorldIndex, now: float) -> None:
        snapshot.generation = self.acked.generation
        snapshot.events, notes = self._events, snapshot.notes
        self._note_lost_events(snapshot, notes)
        data = priority.encode(self._out, snapshot, self.acked.base, codebook)
        self._whole_size = len(data) + _OVERHEAD
        room = min(self.congestion.allowance(), _USUAL_PACKETS * _MAX_PAYLOAD / _OVERDRAFT)
        if self._whole_size <= max(_OVERDRAFT * room, _SMALL_BYTES):
            self._priority = None
        else:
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
        self.acked.add(snapshot, size, now)
        self.last, self._sent_at = snapshot, now
        self._due_tick = max(self._due_tick, snapshot.tick - 0.999) + self.interval

    def _fit_to_budget(
        self, snapshot: Snapshot, codebook: Codebook, index: WorldIndex, room: float
    ) -> bytes:
        self.congestion.mark_limited()
        if not index.ranged:
            self._interest.locate(index)
        if self._priority is None:
            self._priority = PriorityAccumulator(codebook, self._interest, self._tick_rate)
        size = max(room, 2 * _OVERHEAD) - _OVERHEAD
        group_of = index.attachments.group_of
        return self._priority.fit(snapshot, self.acked.base, codebook, size, group_of)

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
            data = priority.encode(self._out, only_events, Baseline(0, []), codebook)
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
