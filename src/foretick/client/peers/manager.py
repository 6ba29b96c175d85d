"""All of a client's peers. Only an introduction from the server ever opens a link.

When a session is closed, for whatever cause, its link goes silent at once. The server tells the
other end, and decides when the two are to try again.
"""

from __future__ import annotations

from foretick.client.connection import ServerConnection
from foretick.client.inputs.queue import InputHistory
from foretick.client.peers.hints import Hints
from foretick.client.peers.peer import PeerSession
from foretick.client.peers.sender import LocalInputs
from foretick.client.peers.status import Peer, stopped
from foretick.client.time_sync import STALL_S
from foretick.transport import Address, PeerLink
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.wire.peers import CloseCause, cause_of
from foretick.world.players import Roster

LINGER_S = 2.0  # a closed peer's last datagrams are ignored for this long, and not counted as bad


class PeerManager:
    """Opens, runs and closes a `PeerSession` for each peer that the server introduces."""

    def __init__(
        self, connection: ServerConnection, local: LocalInputs, roster: Roster, sharing: bool
    ) -> None:
        self.hints = Hints()
        self._connection = connection
        self._local = local
        self._roster = roster
        self._sharing = sharing
        self._sessions: dict[int, PeerSession] = {}  # by player id
        self._former: dict[int, Peer] = {}
        self._lingering: dict[Address, float] = {}  # until when
        self._past_up = self._past_down = self._past_dropped = 0  # of former peers
        self._updated_at = connection.clock.now()
        if sharing:
            connection.send_reliable(messages.ShareInputs())

    @property
    def bytes_up(self) -> int:
        return self._past_up + sum(each.link.bytes_sent for each in self._sessions.values())

    @property
    def bytes_down(self) -> int:
        return self._past_down + sum(each.link.bytes_received for each in self._sessions.values())

    @property
    def dropped(self) -> int:
        return self._past_dropped + sum(p.dropped + p.link.dropped for p in self._sessions.values())

    def peers(self) -> tuple[Peer, ...]:
        """Those with a link come first."""
        peers = [*map(self._describe, self._sessions.values()), *self._former.values()]
        return tuple(peer for peer in peers if peer.player in self._roster.players)

    def on_message(self, message: object, now: float) -> None:
        """Takes any message from the server. Raises `Corrupt`."""
        if isinstance(message, messages.Introduction) and self._sharing:
            self._open(message, now)
        elif isinstance(
            message, messages.PeerInputs | messages.PeerVisibility | messages.PeerClosed
        ):
            session = self._sessions.get(message.player_id)
            if session is None:
                return
            if isinstance(message, messages.PeerInputs):
                session.on_server_copy(message.data, now)
            elif isinstance(message, messages.PeerVisibility):
                session.set_in_sight(message.in_sight)
            else:
                self._close(session, cause_of(message.cause), now, found_here=False)

    def on_snapshot(self, tick: int, notes: list[object], arrival: float) -> None:
        """Takes a snapshot's tick and notes."""
        if self._sharing:
            self._local.echo(tick, arrival)
            overdue = [note for note in notes if isinstance(note, messages.PeerOverdue)]
            self.hints.set_overdue({n.player_id: max(0, min(n.ticks, tick)) for n in overdue})

    def update(self, input_history: InputHistory, now: float) -> None:
        """Call it once the inputs that are due have been made."""
        arrivals = self._connection.take_from_peers()
        if not self._sharing or not self._local.time_sync.tick:
            return
        if now - self._updated_at > STALL_S:
            for session in self._sessions.values():
                session.excuse()  # This client stalled, so the hints only seem late.
        self._updated_at = now
        self._local.catch_up(input_history, now)
        by_address = {session.link.address: session for session in self._sessions.values()}
        for arrival, datagram, address in arrivals:
            if address in by_address:
                by_address[address].receive(datagram, arrival, now)
        for session in list(self._sessions.values()):
            cause = session.update(now)
            if cause is not None:
                self._close(session, cause, now, found_here=True)
        self._lingering = {at: until for at, until in self._lingering.items() if until > now}
        self._connection.set_peer_addresses({*by_address, *self._lingering})

    def _open(self, introduction: messages.Introduction, now: float) -> None:
        id, connection = introduction.player_id, self._connection
        former = self._former.get(id)
        if id in self._sessions or id == self._local.player_id:
            raise Corrupt("an introduction is to this client itself or to a current peer")
        if former is not None and former.state == "cut off":
            connection.send_reliable(messages.PeerClosed(id, CloseCause.LIED))
            return
        outbox, clock, entropy = connection.outbox, connection.clock, connection.entropy
        try:
            link = PeerLink(introduction.data, outbox, now, epoch=clock.epoch, entropy=entropy)
        except ValueError as error:
            raise Corrupt(str(error)) from None
        self._former.pop(id, None)
        self._sessions[id] = PeerSession(id, link, self._local, self.hints, now)

    def _close(
        self, session: PeerSession, cause: CloseCause, now: float, *, found_here: bool
    ) -> None:
        id, link = session.player_id, session.link
        if session.audit.lied:
            cause, found_here = CloseCause.LIED, True
        if found_here:
            self._connection.send_reliable(messages.PeerClosed(id, cause))
        self.hints.remove(id)
        del self._sessions[id]
        self._lingering[link.address] = now + LINGER_S
        self._past_up += link.bytes_sent
        self._past_down += link.bytes_received
        self._past_dropped += link.dropped + session.dropped
        players = self._roster.players
        self._former = {key: peer for key, peer in self._former.items() if peer.player in players}
        self._former[id] = stopped(self._roster.player(id), cause, found_here=found_here)

    def _describe(self, session: PeerSession) -> Peer:
        player = self._roster.player(session.player_id)
        if not session.in_sight:
            return stopped(player, CloseCause.HIDDEN, found_here=False)
        if session.link.status != "connected":
            return Peer(player, "connecting", "looking for a direct path")
        return Peer(player, "sharing", "its hints hold so far", 1000 * session.audit.gain_s)
