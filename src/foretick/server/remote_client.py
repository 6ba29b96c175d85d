"""One client, as the server sees it: batches in, snapshots out.

Nothing in a batch is trusted. Its values are within their fields' ranges or it does not decode, one
input applies per tick however many come, and a stamp too far ahead is dropped.
"""

from __future__ import annotations

from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.server.input_timing import InputTiming
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.interest import Interest
from foretick.server.replication.sender import SnapshotSender
from foretick.server.shared_prediction import SharedPrediction
from foretick.server.sharer import Sharer
from foretick.transport.session import Session
from foretick.wire import inputs as input_packets
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import SLOTS, Codebook
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import MAX_PENDING_ONCE, Snapshot
from foretick.world.input_queue import InputQueue
from foretick.world.layout import words_of

_MAX_AHEAD_S = 3.0
_MAX_LEAD_S = 1.0  # a longer one earns no wider sight
_FIRST_LEAD_S = 0.25
_LEAD_FADE = 0.02  # of the gap to the latest figure, each batch
_BATCHES_PER_TICK = 4
_LEAST_BATCHES_PER_S = 60  # a client speaks twenty times a second, however slow the ticks
_BATCH_BURST = 256


class RemoteClient:
    def __init__(
        self,
        session: Session,
        player: Player,
        game: Game[Any],
        untrained: Codebook,
        max_byte_rate: float,
        now: float,
    ) -> None:
        self.session = session
        self.player = player
        self.input_queue = InputQueue(untrained.schema.input, player.id, game.tick_rate)
        self.input_timing = InputTiming()
        self.interest = Interest(player)
        self.sender = SnapshotSender(
            session, self.interest, game.tick_rate, game.snapshot_rate, max_byte_rate, now
        )
        self.wishes = messages.ClientOptions(future=False, fair=False)
        self.future: SharedPrediction | None = (
            None  # set while the client asks for it, and may have it
        )
        self.sharer: Sharer | None = None  # set if it shares its inputs with peers
        self.lead_ticks = _FIRST_LEAD_S * game.tick_rate  # from its newest snapshot to its inputs
        self.late_inputs = 0
        self.dropped = 0  # batches and messages that were corrupt, too many, or too far ahead
        self._player_id = player.id
        self._tick_rate = game.tick_rate
        self._codebooks: list[Codebook | None] = [untrained, *[None] * (SLOTS - 1)]
        self._slot = self._offered_slot = 0
        self._batches_left = _BATCH_BURST
        self._batches_per_tick = max(_BATCHES_PER_TICK, int(_LEAST_BATCHES_PER_S / game.tick_rate))
        self._first_tick = 0

    def receive(self, payload: bytes, tick: int, next_tick_at: float, now: float) -> None:
        batch = self._read(payload, tick)
        if batch is None:
            self.dropped += 1
            return
        if batch.slot == self._offered_slot:
            self._slot = batch.slot
        if not self.sender.is_open:
            self.sender.open(now)
        self.input_timing.add_batch(batch.serial, now)
        self.sender.acked.acknowledge(batch, now)
        self.session.rtt = self.sender.congestion.rtt or self.session.rtt
        stamp = 0
        for place in range(len(batch.stamps)):
            stamp = batch.stamps[place]
            if stamp - tick > _MAX_AHEAD_S * self._tick_rate:
                self.dropped += 1
                return
            early_s = next_tick_at + (stamp - tick - 1) / self._tick_rate - now
            self.input_timing.add_input(stamp, early_s, stamp > tick)
            self.late_inputs += stamp <= tick
            self.input_queue.add(stamp, batch.rows[place])
            if self.sharer is not None:
                self.sharer.record(stamp, batch.rows[place], tick)
        if stamp:
            lead = min(stamp - batch.newest, _MAX_LEAD_S * self._tick_rate)
            self.lead_ticks = max(
                lead, self.lead_ticks + _LEAD_FADE * (lead - self.lead_ticks), 0.0
            )

    def _read(self, payload: bytes, tick: int) -> InputPacket | None:
        if self._batches_left <= 0:
            return None
        self._batches_left -= 1
        try:
            return input_packets.read_input_packet(
                payload,
                self._codebooks,
                tick,
                self._player_id,
                self.sender.acked.base_tick,
                max(
                    self.input_queue.received, self._first_tick - 1
                ),  # no backlog from before it came
            )
        except Corrupt:
            return None

    def take_input(self, tick: int) -> bytes:
        self._batches_left = min(_BATCH_BURST, self._batches_left + self._batches_per_tick)
        self._first_tick = self._first_tick or tick
        return self.input_queue.take(tick)

    def offer(self, codebook: Codebook, data: bytes) -> None:
        """Hands out a codebook. Snapshots use it once a batch shows that the client has it."""
        if self._slot == self._offered_slot and self._codebooks[self._slot] is not codebook:
            self._offered_slot = (self._slot + 1) % SLOTS
            self._codebooks[self._offered_slot] = codebook
            self.send_reliable(messages.NewCodebook(self._offered_slot, data))

    def send_reliable(self, message: object) -> None:
        self.session.send_reliable(messages.encode(message))

    def send_snapshot(self, index: WorldIndex, tick_at: float, now: float) -> None:
        """Sends this tick's snapshot, if one is due."""
        sender = self.sender
        ready = sender.ready(index.tick, now) and self.session.connected
        if ready or index.news:
            self.interest.look(index, self.lead_ticks + sender.interval)
        if index.news:
            self._pass_on_events(index.tick)
        if not ready:
            return
        snapshot = Snapshot(index.tick, self.interest.tables)
        snapshot.slot = self._slot
        snapshot.received, snapshot.consumed = self.input_queue.received, self.input_queue.consumed
        if self.input_queue._pending_once:
            snapshot.pending_once = self.input_queue.pending_once()[:MAX_PENDING_ONCE]
        if self.input_timing.due(now):
            snapshot.notes = [
                self.input_timing.report(index.tick, tick_at, self.input_queue.expired, now)
            ]
        if self.sharer is not None:
            snapshot.notes = [*snapshot.notes, *self.sharer.notes(index.tick)]
        if self.future is not None:
            self.future.add_to(snapshot, self.lead_ticks + sender.interval)
        codebook = self._codebooks[self._slot]
        assert codebook is not None
        sender.send(snapshot, codebook, index, now)

    def _pass_on_events(self, tick: int) -> None:
        for news in self.interest.news:
            if news.confirmed:
                self.send_reliable(
                    messages.ConfirmedEvent(tick, news.event.number, words_of(news.event.row))
                )
            else:
                self.sender.events.append(news.dated)


def take_inputs(remotes: list[RemoteClient], tick: int) -> list[bytes]:
    return [remote.take_input(tick) for remote in remotes]


def send_snapshots(
    remotes: list[RemoteClient], index: WorldIndex, tick_at: float, now: float
) -> None:
    for remote in remotes:
        remote.send_snapshot(index, tick_at, now)
