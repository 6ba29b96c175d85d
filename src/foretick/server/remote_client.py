"""One client, as the server sees it: batches in, snapshots out.

Nothing in a batch is trusted. Its values are within their fields' ranges or it does not decode, one
input applies per tick however many come, and a stamp too far ahead is dropped.
"""

from __future__ import annotations

from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.server.input_timing import Arrivals
from foretick.server.replication.index import Scene
from foretick.server.replication.interest import Sight
from foretick.server.replication.sender import Feed
from foretick.server.shared_prediction import Future
from foretick.server.sharer import Sharer
from foretick.transport.session import Session
from foretick.wire import inputs as input_packets
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import SLOTS, Dictionary
from foretick.wire.inputs import Batch
from foretick.wire.snapshot import MAX_OWED, Snapshot
from foretick.world.input_queue import InputSchedule
from foretick.world.layout import words_of

_MAX_AHEAD_S = 3.0
_MAX_LEAD_S = 1.0  # a longer one earns no wider sight
_FIRST_LEAD_S = 0.25
_LEAD_FADE = 0.02  # of the gap to the latest figure, each batch
_BATCHES_PER_TICK = 4
_LEAST_BATCHES_PER_S = 60  # a client speaks twenty times a second, however slow the ticks
_BATCH_BURST = 256


class Seat:
    def __init__(
        self,
        session: Session,
        player: Player,
        game: Game[Any],
        untrained: Dictionary,
        max_byte_rate: float,
        now: float,
    ) -> None:
        self.session = session
        self.player = player
        self.schedule = InputSchedule(untrained.schema.input, player.id, game.tick_rate)
        self.arrivals = Arrivals()
        self.sight = Sight(player)
        self.feed = Feed(
            session, self.sight, game.tick_rate, game.snapshot_rate, max_byte_rate, now
        )
        self.wishes = messages.Wishes(future=False, fair=False)
        self.future: Future | None = None  # set while the client asks for it, and may have it
        self.sharer: Sharer | None = None  # set if it shares its inputs with peers
        self.lead_ticks = _FIRST_LEAD_S * game.tick_rate  # from its newest snapshot to its inputs
        self.late_inputs = 0
        self.dropped = 0  # batches and messages that were corrupt, too many, or too far ahead
        self._player_id = player.id
        self._tick_rate = game.tick_rate
        self._dictionaries: list[Dictionary | None] = [untrained, *[None] * (SLOTS - 1)]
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
        if not self.feed.is_open:
            self.feed.open(now)
        self.arrivals.add_batch(batch.serial, now)
        self.feed.ledger.acknowledge(batch, now)
        self.session.rtt = self.feed.rate.rtt or self.session.rtt
        stamp = 0
        for place in range(len(batch.stamps)):
            stamp = batch.stamps[place]
            if stamp - tick > _MAX_AHEAD_S * self._tick_rate:
                self.dropped += 1
                return
            early_s = next_tick_at + (stamp - tick - 1) / self._tick_rate - now
            self.arrivals.add_input(stamp, early_s, stamp > tick)
            self.late_inputs += stamp <= tick
            self.schedule.add(stamp, batch.rows[place])
            if self.sharer is not None:
                self.sharer.record(stamp, batch.rows[place], tick)
        if stamp:
            lead = min(stamp - batch.newest, _MAX_LEAD_S * self._tick_rate)
            self.lead_ticks = max(
                lead, self.lead_ticks + _LEAD_FADE * (lead - self.lead_ticks), 0.0
            )

    def _read(self, payload: bytes, tick: int) -> Batch | None:
        if self._batches_left <= 0:
            return None
        self._batches_left -= 1
        try:
            return input_packets.read_batch(
                payload,
                self._dictionaries,
                tick,
                self._player_id,
                self.feed.ledger.base_tick,
                max(self.schedule.received, self._first_tick - 1),  # no backlog from before it came
            )
        except Corrupt:
            return None

    def take_input(self, tick: int) -> bytes:
        self._batches_left = min(_BATCH_BURST, self._batches_left + self._batches_per_tick)
        self._first_tick = self._first_tick or tick
        return self.schedule.take(tick)

    def offer(self, dictionary: Dictionary, data: bytes) -> None:
        """Hands out a dictionary. Snapshots use it once a batch shows that the client has it."""
        if self._slot == self._offered_slot and self._dictionaries[self._slot] is not dictionary:
            self._offered_slot = (self._slot + 1) % SLOTS
            self._dictionaries[self._offered_slot] = dictionary
            self.post(messages.NewDictionary(self._offered_slot, data))

    def post(self, message: object) -> None:
        self.session.post(messages.encode(message))

    def tell(self, scene: Scene, tick_at: float, now: float) -> None:
        """Sends this tick's snapshot, if one is due."""
        feed = self.feed
        ready = feed.ready(scene.tick, now) and self.session.connected
        if ready or scene.news:
            self.sight.look(scene, self.lead_ticks + feed.interval)
        if scene.news:
            self._pass_on_events(scene.tick)
        if not ready:
            return
        snapshot = Snapshot(scene.tick, self.sight.tables)
        snapshot.slot = self._slot
        snapshot.received, snapshot.consumed = self.schedule.received, self.schedule.consumed
        if self.schedule._owed:
            snapshot.owed = self.schedule.owed()[:MAX_OWED]
        if self.arrivals.due(now):
            snapshot.notes = [self.arrivals.report(scene.tick, tick_at, self.schedule.expired, now)]
        if self.sharer is not None:
            snapshot.notes = [*snapshot.notes, *self.sharer.notes(scene.tick)]
        if self.future is not None:
            self.future.add_to(snapshot, self.lead_ticks + feed.interval)
        dictionary = self._dictionaries[self._slot]
        assert dictionary is not None
        feed.send(snapshot, dictionary, scene, now)

    def _pass_on_events(self, tick: int) -> None:
        for news in self.sight.news:
            if news.confirmed:
                self.post(messages.Confirmed(tick, news.event.number, words_of(news.event.row)))
            else:
                self.feed.events.append(news.dated)


def take_inputs(seats: list[Seat], tick: int) -> list[bytes]:
    return [seat.take_input(tick) for seat in seats]


def tell_all(seats: list[Seat], scene: Scene, tick_at: float, now: float) -> None:
    for seat in seats:
        seat.tell(scene, tick_at, now)
