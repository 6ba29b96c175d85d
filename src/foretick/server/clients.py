"""Who is in the match: turns the transport's sessions into seats, and reads their messages.

A session becomes a player once it has said hello with the same declarations as the server's.
"""

from __future__ import annotations

import logging
import statistics

from foretick.model.game import settings_of
from foretick.model.player import Player, check_name
from foretick.model.records import fields_of
from foretick.server.authority import AuthoritativeWorld
from foretick.server.options import ServerOptions
from foretick.server.peer_broker import PeerBroker
from foretick.server.remote_client import RemoteClient
from foretick.server.shared_prediction import SharedPrediction, cap_ticks
from foretick.transport import Closed, Listener, Opened, Resumed, Session, Suspended
from foretick.wire import messages
from foretick.wire.baseline import EntryPool
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Codebook

log = logging.getLogger("foretick.server")

HELLO_WITHIN_S = 15.0
MESSAGES_PER_TICK = 16
MAX_INBOX_MESSAGES = 10_000
MAX_INBOX_BYTES = 2**20
MAX_BACKLOG_BYTES = 8 * 2**20


class Clients:
    def __init__(
        self,
        listener: Listener,
        authority: AuthoritativeWorld,
        untrained: Codebook,
        options: ServerOptions,
    ) -> None:
        self.remotes: list[RemoteClient] = []  # by player id
        self.by_session: dict[Session, RemoteClient] = {}
        self.unread: dict[Session, None] = {}  # sessions with messages, in order
        self.peer_broker = PeerBroker(listener, authority, untrained)
        self._listener = listener
        self._authority = authority
        self._untrained = untrained
        self._pool = EntryPool()
        self._options = options
        self._strangers: dict[Session, float] = {}  # with the time by which they must say hello
        self._names = messages.encode(
            messages.Names(messages.PROTOCOL, messages.names_table(authority.schema))
        )
        self._digest = messages.names_digest(authority.schema)
        self._future = self._new_future()

    def update(self, now: float) -> None:
        for event in self._listener.update(now):
            session = event.session
            remote = self.by_session.get(session)
            if isinstance(event, Opened):
                self._strangers[session] = now + HELLO_WITHIN_S
                session.send_reliable(self._names)
            elif isinstance(event, Closed):
                self._read(session, len(session.inbox), now)
                self._unseat(session, event.reason, now)
            elif remote is not None and isinstance(event, Suspended | Resumed):
                self._authority.set_connected(remote.player, isinstance(event, Resumed))
                remote.input_timing.hurry()
        for session in list(self.unread):
            self._read(session, MESSAGES_PER_TICK, now)

    def every_second(self, late_ticks: int, now: float) -> None:
        if self._future.review(late_ticks, now):
            self._offer_the_future()
        for session, deadline in list(self._strangers.items()):
            if now > deadline:
                self.expel(session, "The server did not hear which game you are playing.", now)
        for remote in [s for s in self.remotes if s.session.backlog > MAX_BACKLOG_BYTES]:
            self.expel(remote.session, "Your link cannot keep up with the match's events.", now)
        for remote in [s for s in self.remotes if s.wishes.fair]:
            others = [s for s in self.remotes if not s.wishes.fair and s.session.connected]
            rtt = statistics.median(
                [s.sender.congestion.rtt for s in others if s.sender.congestion.rtt] or [0]
            )
            remote.send_reliable(messages.FairDelay(round(1000 * rtt)))

    def restart(self) -> None:
        """Tells everyone of the game that the next tick will run."""
        self._future = self._new_future()
        message = messages.Restart(self._authority.world.tick + 1, self._settings())
        for remote in self.remotes:
            remote.send_reliable(message)
            remote.interest.forget()
            remote.sender.restart(
                self._authority.game.tick_rate, self._authority.game.snapshot_rate
            )
        self._offer_the_future()

    def _offer_the_future(self) -> None:
        for remote in self.remotes:
            remote.send_reliable(messages.ServerLimits(self._future.max_ticks))
            self._grant(remote, remote.wishes)

    def _new_future(self) -> SharedPrediction:
        authority, max_future_ms = self._authority, self._options.max_future_ms
        return SharedPrediction(
            authority, cap_ticks(authority.game, authority.schema, max_future_ms)
        )

    def _settings(self) -> list[int]:
        return messages.pack_fields(self._authority.game, settings_of(self._authority.schema.game))

    def _grant(self, remote: RemoteClient, wishes: messages.ClientOptions) -> None:
        remote.wishes = wishes
        remote.future = self._future if wishes.future and self._future.max_ticks else None

    def kick(self, player: Player, reason: str, now: float) -> None:
        for remote in [remote for remote in self.remotes if remote.player == player]:
            self.expel(remote.session, f"You were kicked{': ' + reason if reason else '.'}", now)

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
        remote = self.by_session.pop(session, None)
        if remote is not None:
            self.remotes.remove(remote)
            self.peer_broker.remove(remote, now)
            self._authority.remove_player(remote.player)
            log.info("%r (player %d) left: %s", remote.player.name, remote.player.id, reason)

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
                if remote := self.by_session.get(session):
                    remote.dropped += 1
        if not inbox:
            self.unread.pop(session, None)

    def _handle(self, session: Session, message: object, now: float) -> None:
        remote = self.by_session.get(session)
        if remote is None:
            if isinstance(message, messages.Hello) and session in self._strangers:
                self._greet(session, message, now)
        elif isinstance(message, messages.Command):
            self._deliver(remote.player, message)
        elif isinstance(message, messages.ClientOptions):
            self._grant(remote, message)
        elif isinstance(message, messages.ShareInputs):
            if self._options.share_inputs:
                self.peer_broker.add(remote, now)
        elif isinstance(message, messages.PeerClosed):
            self.peer_broker.hear(remote, message, now)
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
        authority, options = self._authority, self._options
        try:
            player = authority.add_player(name)
        except OverflowError as error:
            self.expel(session, f"The match is full. {error}", now)
            return
        remote = RemoteClient(
            session, player, authority.game, self._untrained, options.max_byte_rate, now
        )
        del self._strangers[session]
        remote.sender.acked.pool = self._pool
        self.remotes.append(remote)
        self.by_session[session] = remote
        remote.send_reliable(
            messages.Welcome(player.id, authority.world.tick, authority.seed, self._settings())
        )
        remote.send_reliable(messages.ServerLimits(self._future.max_ticks))
        log.info("%r (player %d) joined", name, player.id)

    def _deliver(self, player: Player, command: messages.Command) -> None:
        types = self._authority.game.messages
        if not 0 <= command.number < len(types):
            raise Corrupt("a message has an unknown type")
        cls = types[command.number]
        values = messages.unpack_fields(
            command.words, fields_of(cls), self._authority.roster.lookup
        )
        self._authority.deliver(player, cls(**values))
