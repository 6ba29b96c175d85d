"""Who is in the match: turns the transport's sessions into seats, and reads their messages.

A session becomes a player once it has said hello with the same declarations as the server's.
"""

from __future__ import annotations

import logging
import statistics

from foretick.model.game import settings_of
from foretick.model.player import Player, check_name
from foretick.model.records import fields_of
from foretick.server.authority import Present
from foretick.server.options import Options
from foretick.server.peer_broker import Introducer
from foretick.server.remote_client import Seat
from foretick.server.shared_prediction import Future, cap_ticks
from foretick.transport import Closed, Listener, Opened, Resumed, Session, Suspended
from foretick.wire import messages
from foretick.wire.baseline import Pool
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Dictionary

log = logging.getLogger("foretick.server")

HELLO_WITHIN_S = 15.0
MESSAGES_PER_TICK = 16
MAX_INBOX_MESSAGES = 10_000
MAX_INBOX_BYTES = 2**20
MAX_BACKLOG_BYTES = 8 * 2**20


class Lobby:
    def __init__(
        self, listener: Listener, present: Present, untrained: Dictionary, options: Options
    ) -> None:
        self.seats: list[Seat] = []  # by player id
        self.by_session: dict[Session, Seat] = {}
        self.unread: dict[Session, None] = {}  # sessions with messages, in order
        self.introducer = Introducer(listener, present, untrained)
        self._listener = listener
        self._present = present
        self._untrained = untrained
        self._pool = Pool()
        self._options = options
        self._strangers: dict[Session, float] = {}  # with the time by which they must say hello
        self._names = messages.encode(
            messages.Names(messages.PROTOCOL, messages.names_table(present.schema))
        )
        self._digest = messages.names_digest(present.schema)
        self._future = self._new_future()

    def update(self, now: float) -> None:
        for event in self._listener.update(now):
            session = event.session
            seat = self.by_session.get(session)
            if isinstance(event, Opened):
                self._strangers[session] = now + HELLO_WITHIN_S
                session.post(self._names)
            elif isinstance(event, Closed):
                self._read(session, len(session.inbox), now)
                self._unseat(session, event.reason, now)
            elif seat is not None and isinstance(event, Suspended | Resumed):
                self._present.set_connected(seat.player, isinstance(event, Resumed))
                seat.arrivals.hurry()
        for session in list(self.unread):
            self._read(session, MESSAGES_PER_TICK, now)

    def every_second(self, late_ticks: int, now: float) -> None:
        if self._future.review(late_ticks, now):
            self._offer_the_future()
        for session, deadline in list(self._strangers.items()):
            if now > deadline:
                self.expel(session, "The server did not hear which game you are playing.", now)
        for seat in [s for s in self.seats if s.session.backlog > MAX_BACKLOG_BYTES]:
            self.expel(seat.session, "Your link cannot keep up with the match's events.", now)
        for seat in [s for s in self.seats if s.wishes.fair]:
            others = [s for s in self.seats if not s.wishes.fair and s.session.connected]
            rtt = statistics.median([s.feed.rate.rtt for s in others if s.feed.rate.rtt] or [0])
            seat.post(messages.FairDelay(round(1000 * rtt)))

    def restart(self) -> None:
        """Tells everyone of the game that the next tick will run."""
        self._future = self._new_future()
        message = messages.Restart(self._present.world.tick + 1, self._settings())
        for seat in self.seats:
            seat.post(message)
            seat.sight.forget()
            seat.feed.restart(self._present.game.tick_rate, self._present.game.snapshot_rate)
        self._offer_the_future()

    def _offer_the_future(self) -> None:
        for seat in self.seats:
            seat.post(messages.Terms(self._future.max_ticks))
            self._grant(seat, seat.wishes)

    def _new_future(self) -> Future:
        present, max_future_ms = self._present, self._options.max_future_ms
        return Future(present, cap_ticks(present.game, present.schema, max_future_ms))

    def _settings(self) -> list[int]:
        return messages.pack_fields(self._present.game, settings_of(self._present.schema.game))

    def _grant(self, seat: Seat, wishes: messages.Wishes) -> None:
        seat.wishes = wishes
        seat.future = self._future if wishes.future and self._future.max_ticks else None

    def kick(self, player: Player, reason: str, now: float) -> None:
        for seat in [seat for seat in self.seats if seat.player == player]:
            self.expel(seat.session, f"You were kicked{': ' + reason if reason else '.'}", now)

    def expel(self, session: Session, reason: str, now: float) -> None:
        self._listener.close(session, reason, now)
        self._unseat(session, reason, now)

    def close(self, reason: str, now: float) -> None:
        for session in [*self._strangers, *self.by_session]:
            self._listener.close(session, reason, now)

    def _unseat(self, session: Session, reason: str, now: float) -> None:
        session.inbox.clear()
        self._strangers.pop(session, None)
        self.unread.pop(session, None)
        seat = self.by_session.pop(session, None)
        if seat is not None:
            self.seats.remove(seat)
            self.introducer.remove(seat, now)
            self._present.remove_player(seat.player)
            log.info("%r (player %d) left: %s", seat.player.name, seat.player.id, reason)

    def _read(self, session: Session, most: int, now: float) -> None:
        inbox = session.inbox
        if len(inbox) > MAX_INBOX_MESSAGES or sum(map(len, inbox)) > MAX_INBOX_BYTES:
            self.expel(session, "You sent messages faster than the server takes them.", now)
        for _ in range(most):
            if not inbox:
                break
            try:
                self._handle(session, messages.decode(inbox.pop(0)), now)
            except Corrupt:
                if seat := self.by_session.get(session):
                    seat.dropped += 1
        if not inbox:
            self.unread.pop(session, None)

    def _handle(self, session: Session, message: object, now: float) -> None:
        seat = self.by_session.get(session)
        if seat is None:
            if isinstance(message, messages.Hello) and session in self._strangers:
                self._greet(session, message, now)
        elif isinstance(message, messages.Command):
            self._deliver(seat.player, message)
        elif isinstance(message, messages.Wishes):
            self._grant(seat, message)
        elif isinstance(message, messages.Volunteer):
            if self._options.share_inputs:
                self.introducer.add(seat, now)
        elif isinstance(message, messages.Parting):
            self.introducer.hear(seat, message, now)
        else:
            raise Corrupt("a client may not send this message")

    def _greet(self, session: Session, hello: messages.Hello, now: float) -> None:
        if hello.protocol != messages.PROTOCOL or hello.digest != self._digest:
            return  # the client has our table, and will tell its player what differs
        try:
            name = check_name(session.name or hello.name)
        except ValueError as error:
            self.expel(session, str(error), now)
            return
        present, options = self._present, self._options
        try:
            player = present.add_player(name)
        except OverflowError as error:
            self.expel(session, f"The match is full. {error}", now)
            return
        seat = Seat(session, player, present.game, self._untrained, options.max_byte_rate, now)
        del self._strangers[session]
        seat.feed.ledger.pool = self._pool
        self.seats.append(seat)
        self.by_session[session] = seat
        seat.post(messages.Welcome(player.id, present.world.tick, present.seed, self._settings()))
        seat.post(messages.Terms(self._future.max_ticks))
        log.info("%r (player %d) joined", name, player.id)

    def _deliver(self, player: Player, command: messages.Command) -> None:
        types = self._present.game.messages
        if not 0 <= command.number < len(types):
            raise Corrupt("a message has an unknown type")
        cls = types[command.number]
        values = messages.unpack_fields(command.words, fields_of(cls), self._present.roster.lookup)
        self._present.deliver(player, cls(**values))
