"""Who is in the match: clients joining and leaving, and the control messages that they send.

A transport session becomes a player once its `Hello` shows the same declarations as the server's.
If an absent player has its account, it becomes that one.
"""

from __future__ import annotations

from bisect import insort

from foretick.model.game import settings_of
from foretick.model.player import Player, check_name
from foretick.model.records import Entity, fields_of
from foretick.server.absentees import Absentees
from foretick.server.authority import HOST_LEFT, AuthoritativeWorld
from foretick.server.log import log
from foretick.server.options import ServerOptions
from foretick.server.peer_broker import PeerBroker
from foretick.server.remote_client import RemoteClient
from foretick.server.replication.index import hides_entities
from foretick.server.values.revisions import Revisions
from foretick.transport import Closed, Listener, Opened, Resumed, Session, Suspended
from foretick.wire import messages
from foretick.wire.baseline import Workspace
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Codebook
from foretick.world.layout import words_of
from foretick.world.state import find

HELLO_WITHIN_S = 15.0
MESSAGES_PER_TICK = 16
MAX_INBOX_MESSAGES = 10_000
MAX_INBOX_BYTES = 2**20
MAX_BACKLOG_BYTES = 8 * 2**20

_LOST_SNAPSHOTS_S = 0.15  # news of a pause may be this late, and still come in time


class Clients:
    """Keeps a `RemoteClient` for each session that has joined, and acts on its messages."""

    def __init__(
        self,
        listener: Listener,
        authority: AuthoritativeWorld,
        untrained: Codebook,
        options: ServerOptions,
    ) -> None:
        self.remotes: list[RemoteClient] = []  # by player id
        self.by_session: dict[Session, RemoteClient] = {}
        self.absentees = Absentees(authority)
        self.peer_broker = PeerBroker(listener, authority, untrained)
        self.revisions = Revisions(authority.schema)
        self._unread: dict[Session, None] = {}  # sessions with messages waiting, in order
        self._listener = listener
        self._authority = authority
        self._untrained = untrained
        self.workspace = Workspace()
        self._options = options
        self._host_account = options.host_account
        self._joining: dict[Session, tuple[str, float]] = {}  # the account, and hello's deadline
        table = messages.names_table(authority.schema)
        self._names = messages.encode(messages.Names(messages.PROTOCOL, table))
        self._digest = messages.names_digest(authority.schema)
        self._limits = messages.ServerLimits(max_future_ticks=0)

    def mark_unread(self, session: Session) -> None:
        self._unread[session] = None

    def update(self, now: float) -> None:
        for event in self._listener.update(now):
            session = event.session
            remote = self.by_session.get(session)
            if isinstance(event, Opened):
                self._joining[session] = event.account, now + HELLO_WITHIN_S
                session.send_reliable(self._names)
            elif isinstance(event, Closed):
                self._read_messages(session, len(session.inbox), now)
                self._remove(session, event.reason, now, event.is_replaced)
            elif remote is not None and isinstance(event, Suspended | Resumed):
                self._authority.roster.set_connected(remote.player, isinstance(event, Resumed))
                remote.input_timing.hurry()
        for session in list(self._unread):
            self._read_messages(session, MESSAGES_PER_TICK, now)

    def expel_laggards(self, now: float) -> None:
        """Drops whoever never said hello, never came back, or has too long a backlog."""
        self.absentees.expire(now)
        for session, (_, deadline) in list(self._joining.items()):
            if now > deadline:
                self.expel(session, "The server did not hear which game you are playing.", now)
        for remote in list(self.remotes):
            if remote.session.backlog > MAX_BACKLOG_BYTES and not remote.player.is_host:
                self.expel(remote.session, "Your link cannot keep up with the match's events.", now)

    def expect_host(self, account: str) -> None:
        """For the lab, which learns who its host is only when they join."""
        if any(remote.player.is_host for remote in self.remotes):
            raise ValueError("This match has a host already.")
        self._host_account = account

    def restart(self, kept_tables: frozenset[int]) -> None:
        """Tells everyone of the game that the next tick will run."""
        tick = self._authority.state.tick + 1
        message = messages.Restart(tick, self._settings(), sorted(kept_tables))
        for remote in self.remotes:
            remote.send_reliable(message)
            remote.restart(self._authority.game, keeps_rows=bool(kept_tables))

    def furthest_lead(self) -> float:
        """How many ticks ahead a client may have drawn by the time that it hears of this one."""
        margin = _LOST_SNAPSHOTS_S * self._authority.game.tick_rate
        present = [remote for remote in self.remotes if remote.session.connected]
        return max((each.lead_ticks + each.sender.interval + margin for each in present), default=0)

    def announce(self, limits: messages.ServerLimits) -> None:
        """Sends the limits to everyone, and to whoever joins later."""
        self._limits = limits
        for remote in self.remotes:
            remote.send_reliable(limits)

    def _settings(self) -> list[int]:
        return messages.pack_fields(self._authority.game, settings_of(self._authority.schema.game))

    def kick(self, player: Player, reason: str, now: float) -> None:
        self.absentees.discard(player)
        for remote in [remote for remote in self.remotes if remote.player == player]:
            self.send_last_events(remote)
            text = f"You were kicked: {reason}" if reason else "You were kicked."
            self.expel(remote.session, text, now)

    def send_last_events(self, remote: RemoteClient) -> None:
        """Sends the confirmed events of a tick whose end this client will not be here to see."""
        tick = self._authority.state.tick + 1
        for event in self._authority.pending_events:
            if event.confirmed and (
                self._sees(remote, event.source) if event.to is None else remote.player in event.to
            ):
                words = words_of(event.row)
                remote.send_reliable(messages.ConfirmedEvent(tick, event.number, words))

    def _sees(self, remote: RemoteClient, source: Entity | None) -> bool:
        """Between ticks there is no index of the world, so the last snapshot stands for range."""
        game, last = self._authority.game, remote.sender.last
        if source is None or source.owner == remote.player or not hides_entities(game):
            return True
        tables = self._authority.schema.tables_of(type(source))
        in_range = last is not None and any(find(last.rows(each), source.id) for each in tables)
        return in_range and game.can_see(self._authority.world, remote.player, source)

    def read_last_messages(self, now: float) -> None:
        """Reads all that players have sent, however much, since no later tick will."""
        for session in list(self.by_session):
            self._read_messages(session, len(session.inbox), now)

    def expel(self, session: Session, reason: str, now: float) -> None:
        self._listener.close(session, reason, now)
        self._remove(session, reason, now)

    def close(self, reason: str, now: float) -> None:
        for session in [*self._joining, *self.by_session]:
            self._listener.close(session, reason, now)

    def _remove(self, session: Session, reason: str, now: float, is_replaced: bool = False) -> None:
        session.inbox.clear()
        self._joining.pop(session, None)
        self._unread.pop(session, None)
        remote = self.by_session.pop(session, None)
        if remote is not None:
            self.remotes.remove(remote)
            self.peer_broker.remove(remote, now)
            player = remote.player
            if is_replaced:
                self.absentees.add(player, now)
            elif player.is_host:
                self._authority.stop(HOST_LEFT)  # So `on_stop` still finds the host's entities.
            else:
                self._authority.remove_player(player)
                log.info("%r (player %d) left: %s", player.name, player.id, reason)

    def _read_messages(self, session: Session, max_messages: int, now: float) -> None:
        inbox = session.inbox
        if len(inbox) > MAX_INBOX_MESSAGES or sum(map(len, inbox)) > MAX_INBOX_BYTES:
            self.expel(session, "You sent messages faster than the server takes them.", now)
        for _ in range(max_messages):
            if not inbox:
                break
            try:
                self._on_message(session, messages.decode(inbox.pop(0)), now)
            except Corrupt:
                if remote := self.by_session.get(session):
                    remote.count_dropped()
        if not inbox:
            self._unread.pop(session, None)

    def _on_message(self, session: Session, message: object, now: float) -> None:
        remote = self.by_session.get(session)
        if remote is None:
            if isinstance(message, messages.Hello) and session in self._joining:
                self._on_hello(session, message, now)
        elif isinstance(message, messages.Command):
            self._on_command(remote.player, message)
        elif isinstance(message, messages.ClientOptions):
            remote.set_options(message)
        elif isinstance(message, messages.ValuesReceived) and remote.values is not None:
            remote.values.on_received(message.transfers)
        elif isinstance(message, messages.ShareInputs):
            if self._options.share_inputs:
                self.peer_broker.add(remote, now)
        elif isinstance(message, messages.PeerClosed):
            self.peer_broker.on_peer_closed(remote, message, now)
        else:
            raise Corrupt("a client may not send this message")

    def _on_hello(self, session: Session, hello: messages.Hello, now: float) -> None:
        if hello.protocol != messages.PROTOCOL or hello.digest != self._digest:
            return  # The client has our table of names, and will tell its player what differs.
        try:
            name = check_name(session.name or hello.name)
        except ValueError as error:
            self.expel(session, str(error), now)
            return
        authority, options = self._authority, self._options
        account, _ = self._joining[session]
        is_host = account == self._host_account
        returned = self.absentees.take_over(name, account, is_host)
        try:
            player = returned or authority.add_player(name, account, is_host=is_host)
        except OverflowError as error:
            self.expel(session, f"The match is full. {error}", now)
            return
        remote = RemoteClient(
            session,
            player,
            authority.game,
            self._untrained,
            self.workspace,
            self.revisions,
            options.max_byte_rate,
            now,
        )
        del self._joining[session]
        insort(self.remotes, remote, key=lambda each: each.player.id)
        self.by_session[session] = remote
        if is_host:  # The match would end with its host, who may therefore be away for any time.
            self._listener.hold(session)
        welcome = messages.Welcome(
            player.id, authority.state.tick, authority.seed, self._settings(), player.account
        )
        remote.send_reliable(welcome)
        remote.send_reliable(self._limits)
        log.info("%r (player %d) %s", name, player.id, "is back" if returned else "joined")

    def _on_command(self, player: Player, command: messages.Command) -> None:
        types = self._authority.game.messages
        if not 0 <= command.number < len(types):
            raise Corrupt("a message has an unknown type")
        cls = types[command.number]
        fields, lookup = fields_of(cls), self._authority.roster.lookup
        values = messages.unpack_fields(command.words, fields, lookup)
        self._authority.deliver(player, cls(**values))
