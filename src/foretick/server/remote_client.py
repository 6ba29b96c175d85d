"""One client, as the server sees it: input packets in, snapshots out.

Nothing in a packet is trusted. Its values are within their fields' ranges or it does not decode,
one input applies in a tick however many come, and a stamp too far ahead is dropped. Inputs go to
an `InputQueue` (`world/input_queue.py`), which handles those that are late or missing.
"""

from __future__ import annotations

from typing import Any, Protocol

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.server.input_timing import InputTiming
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.interest import Interest
from foretick.server.replication.sender import SnapshotSender
from foretick.server.shared_prediction import SharedPrediction
from foretick.server.values.revisions import Revisions
from foretick.server.values.sender import ValueSender
from foretick.transport.rate_limit import TokenBucket
from foretick.transport.session import Session
from foretick.wire import inputs as input_packets
from foretick.wire import messages
from foretick.wire.baseline import Workspace
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import SLOTS, Codebook
from foretick.wire.inputs import SERIAL_BITS, InputPacket, RecentInputs
from foretick.wire.snapshot import MAX_PENDING_ONCE, Snapshot
from foretick.world import native
from foretick.world.input_queue import InputQueue
from foretick.world.layout import words_of

_SERIAL_BITS = SERIAL_BITS  # a C variable once compiled
_MAX_AHEAD_S = 3.0
_MAX_LEAD_S = 1.0  # interest widens with the lead, so a client may claim no more than this
_FIRST_LEAD_S = 0.25
_LEAD_FADE = 0.02  # each packet closes this share of the gap down to a shorter lead
_PACKETS_PER_TICK = 4
_LEAST_PACKETS_PER_S = 60  # a client sends twenty times a second, however slow the ticks
_PACKET_BURST = 256


class InputObserver(Protocol):
    """The peer broker's part in the packets of a client that shares its inputs."""

    def record(self, stamp: int, row: bytes, tick: int) -> None: ...

    def notes(self, tick: int) -> list[bytes]: ...


class ViewObserver(Protocol):
    """Follows what a client has on screen, in a game with an aimed field."""

    def on_snapshot_sent(self, snapshot: Snapshot) -> None: ...

    def on_packet(self, packet: InputPacket) -> None: ...


class RemoteClient:
    """All that the server keeps for one client, and the work that it does for it each tick."""

    def __init__(
        self,
        session: Session,
        player: Player,
        game: Game[Any],
        untrained: Codebook,
        workspace: Workspace,
        revisions: Revisions,
        max_byte_rate: float,
        now: float,
    ) -> None:
        self.session = session
        self.player = player
        self.input_queue = InputQueue(untrained.schema.input, player.id, game.tick_rate)
        self.input_timing = InputTiming()
        self.interest = Interest(player)
        self.sender = SnapshotSender(
            session,
            self.interest,
            workspace,
            game.tick_rate,
            game.snapshot_rate,
            max_byte_rate,
            now,
        )
        self.values: ValueSender | None = None  # only in a game with large fields
        if revisions.tables:
            congestion = self.sender.congestion
            self.values = ValueSender(revisions, self.interest, session, congestion, game.tick_rate)
        self.view_observer: ViewObserver | None = None  # only in a game with an aimed field
        self.options = messages.ClientOptions(future=False, fair=False)
        self.lead_ticks = _FIRST_LEAD_S * game.tick_rate  # from its newest snapshot to its inputs
        self.base_tick = 0  # its baseline's, as of its last packet
        self.late_inputs = 0
        self.dropped = 0  # packets and messages that were corrupt, too many, or too far ahead
        self._player_id = player.id
        self._tick_rate = game.tick_rate
        self._codebooks: list[Codebook | None] = [untrained, *[None] * (SLOTS - 1)]
        self._slot = self._offered_slot = 0
        self._observer: InputObserver | None = None
        per_tick = max(_PACKETS_PER_TICK, int(_LEAST_PACKETS_PER_S / game.tick_rate))
        self._packet_limit = TokenBucket(_PACKET_BURST, per_tick)  # it keeps time in ticks
        self._first_tick = 0
        self._recent_inputs = RecentInputs()
        self._wants_future = False  # as `options` says, but without a look-up in every tick
        self._notes: list[bytes] = []  # those of the last snapshot

    def parts_for_receiving(self) -> list[object]:
        """The objects that `receive` touches. See `rounds.py`."""
        parts: list[object] = [self, self._packet_limit, self._codebooks, self.input_timing]
        parts += self.session.parts(False) + self._recent_inputs.parts() + self.input_queue.parts()
        return [*parts, self.sender, self.sender.congestion, *self.sender.acked.parts()]

    def parts_for_sending(self) -> list[object]:
        """All that `look` and `send_snapshot` touch, but for the snapshots."""
        parts: list[object] = [self, self._notes, self._codebooks, self.input_timing]
        parts += self.sender.parts() + self.interest.parts() + self.session.parts(True)
        return [*parts, self.input_queue]

    def set_options(self, options: messages.ClientOptions) -> None:
        self.options, self._wants_future = options, options.future

    def set_observer(self, observer: InputObserver) -> None:
        self._observer = observer

    def count_dropped(self) -> None:
        self.dropped += 1

    def restart(self, game: Game[Any], keeps_rows: bool = False) -> None:
        self.interest.forget_viewpoint()
        self.sender.restart(game.tick_rate, game.snapshot_rate, keeps_rows)

    def receive(self, payload: bytes, tick: int, next_tick_at: float, now: float) -> None:
        self._recent_inputs.prefetch(self.input_queue.received + 1)
        self.sender.acked.prefetch()
        packet = self._read(payload, tick)
        if packet is None:
            self.dropped += 1
            return
        if packet.slot == self._offered_slot:
            self._slot = packet.slot
        if not self.sender.is_open:
            self.sender.open(now)
        self.input_timing.add_packet(self.session.last_heard(_SERIAL_BITS), now)
        self.sender.acked.acknowledge(packet, now)
        self.base_tick = self.sender.acked.base_tick
        self.session.rtt = self.sender.congestion.rtt or self.session.rtt
        stamp = 0
        for place in range(len(packet.stamps)):
            stamp = packet.stamps[place]
            if stamp - tick > _MAX_AHEAD_S * self._tick_rate:
                self.dropped += 1
                return
            early_s = next_tick_at + (stamp - tick - 1) / self._tick_rate - now
            self.input_timing.add_input(stamp, early_s, stamp > tick)
            self.late_inputs += stamp <= tick
            row = self._recent_inputs.add(stamp, packet.rows[place])
            self.input_queue.add(stamp, row)
            if self._observer is not None:
                self._observer.record(stamp, row, tick)
        if stamp:
            lead = min(stamp - packet.newest, _MAX_LEAD_S * self._tick_rate)
            faded = self.lead_ticks + _LEAD_FADE * (lead - self.lead_ticks)
            self.lead_ticks = max(lead, faded, 0.0)
        if self.view_observer is not None:
            self.view_observer.on_packet(packet)

    def _read(self, payload: bytes, tick: int) -> InputPacket | None:
        if not self._packet_limit.allows(tick):
            return None
        self._packet_limit.take(1)
        # Inputs that were stamped before the client joined are skipped, like those already read.
        known_stamp = max(self.input_queue.received, self._first_tick - 1)
        base_tick = self.sender.acked.base_tick
        try:
            return input_packets.read_input_packet(
                payload,
                self._codebooks,
                tick,
                self._player_id,
                base_tick,
                known_stamp,
                self._recent_inputs,
                self.view_observer is not None,
            )
        except Corrupt:
            return None

    def take_input(self, tick: int) -> bytes:
        self._first_tick = self._first_tick or tick
        row = self.input_queue.take(tick)
        if self.input_queue.late_ticks:
            self.input_timing.add_late(tick, self.input_queue.late_ticks)
        return row

    def offer_codebook(self, codebook: Codebook, data: bytes) -> None:
        """Hands out a codebook. Snapshots use it once a packet shows that the client has it."""
        if self._slot == self._offered_slot and self._codebooks[self._slot] is not codebook:
            self._offered_slot = (self._slot + 1) % SLOTS
            self._codebooks[self._offered_slot] = codebook
            self.send_reliable(messages.NewCodebook(self._offered_slot, data))

    def send_reliable(self, message: object) -> None:
        self.session.send_reliable(messages.encode(message))

    def look(self, index: WorldIndex, now: float) -> bool:
        """Finds what the client sees of this tick, and returns whether a snapshot is due."""
        sender = self.sender
        ready = sender.ready(index.tick, now) and self.session.connected
        if ready or index.events:
            self.interest.update(index, self.lead_ticks + sender.interval)
        if index.events:
            self._send_events(index)
        return ready

    def send_snapshot(
        self, index: WorldIndex, prediction: SharedPrediction, tick_at: float, now: float
    ) -> None:
        sender, values = self.sender, self.values
        if (
            values is not None
            and not self.input_queue.received
            and values.stream_instead(index.tick)
        ):
            return
        snapshot = sender.begin(index.tick)
        snapshot.slot = self._slot
        snapshot.received, snapshot.consumed = self.input_queue.received, self.input_queue.consumed
        if self.input_queue.has_pending_once():
            snapshot.pending_once = self.input_queue.pending_once()[:MAX_PENDING_ONCE]
        snapshot.notes = notes = self._notes
        native.truncate(notes, 0)
        if self.input_timing.due(now):
            expired = self.input_queue.expired
            notes.append(self.input_timing.report(index.tick, tick_at, expired, now))
        self.input_timing.add_late_notes(notes, sender.acked.acknowledged)
        if self._observer is not None:
            notes += self._observer.notes(index.tick)
        if self.values is not None:
            snapshot.patches = self.values.update(index, sender.acked.acknowledged)
        if self._wants_future:
            prediction.add_to(snapshot, self.lead_ticks + sender.interval)
        codebook = self._codebooks[self._slot]
        assert codebook is not None
        sender.send(snapshot, codebook, index, now)
        if self.view_observer is not None:
            self.view_observer.on_snapshot_sent(snapshot)

    def _send_events(self, index: WorldIndex) -> None:
        for located in index.events:
            if not self.interest.gets_event(index, located):
                continue
            if located.confirmed:
                number, words = located.event.number, words_of(located.event.row)
                self.send_reliable(messages.ConfirmedEvent(index.tick, number, words))
            else:
                self.sender.add_event(located.dated)
