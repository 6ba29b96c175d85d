"""All of a client's peers. Only an introduction from the server ever opens a link.

When two part, for whatever cause, their link goes silent at once. The server tells the other end,
and decides when they are to try again.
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

LINGER_S = 2.0  # what a parted peer had already sent is not junk


class PeerManager:
    def __init__(
        self,
        connection: ServerConnection,
        local: LocalInputs,
        input_history: InputHistory,
        roster: Roster,
        willing: bool,
    ) -> None:
        self.hints = Hints()
        self._connection = connection
        self._local = local
        self._input_history = input_history
        self._roster = roster
        self._willing = willing
        self._partners: dict[int, PeerSession] = {}  # by player id
        self._former: dict[int, Peer] = {}
        self._lingering: dict[Address, float] = {}  # until when
        self._past_up = self._past_down = self._past_dropped = 0  # of former peers
        self._updated_at = connection.clock.now()
        if willing:
            connection.send_reliable(messages.ShareInputs())

    @property
    def bytes_up(self) -> int:
        return self._past_up + sum(each.link.bytes_sent for each in self._partners.values())

    @property
    def bytes_down(self) -> int:
        return self._past_down + sum(each.link.bytes_received for each in self._partners.values())

    @property
    def dropped(self) -> int:
        return self._past_dropped + sum(p.dropped + p.link.dropped for p in self._partners.values())

    def peers(self) -> tuple[Peer, ...]:
        """Those with a link come first."""
        peers = [*map(self._describe, self._partners.values()), *self._former.values()]
        return tuple(peer for peer in peers if peer.player in self._roster.players)

    def obey(self, message: object, now: float) -> None:
        """Takes any message from the server. Raises `Corrupt`."""
        if isinstance(message, messages.Introduction) and self._willing:
            self._meet(message, now)
        elif isinstance(
            message, messages.PeerInputs | messages.PeerVisibility | messages.PeerClosed
        ):
            partner = self._partners.get(message.player_id)
            if partner is None:
                return
            if isinstance(message, messages.PeerInputs):
                partner.check(message.data, now)
            elif isinstance(message, messages.PeerVisibility):
                partner.sight(message.in_sight)
            else:
                self._part(partner, cause_of(message.cause), now, found_here=False)

    def hear(self, tick: int, notes: list[object], arrival: float) -> None:
        """Takes the news of a snapshot."""
        if self._willing:
            self._local.echo(tick, arrival)
            overdue = [note for note in notes if isinstance(note, messages.PeerOverdue)]
            self.hints.set_overdue({n.player_id: max(0, min(n.ticks, tick)) for n in overdue})

    def update(self, now: float) -> None:
        """Call it once the inputs that are due have been made."""
        if not self._willing or not self._local.time_sync.tick:
            self._connection.from_peers.clear()
            return
        if now - self._updated_at > STALL_S:
            for partner in self._partners.values():
                partner.excuse()  # its hints lay unread, and so seem late
        self._updated_at = now
        self._local.follow(self._input_history, now)
        by_address = {partner.link.address: partner for partner in self._partners.values()}
        for arrival, datagram, address in self._connection.from_peers:
            if address in by_address:
                by_address[address].receive(datagram, arrival, now)
        self._connection.from_peers.clear()
        for partner in list(self._partners.values()):
            cause = partner.update(now)
            if cause is not None:
                self._part(partner, cause, now, found_here=True)
        self._lingering = {at: until for at, until in self._lingering.items() if until > now}
        self._connection.peer_addresses = {*by_address, *self._lingering}

    def _meet(self, introduction: messages.Introduction, now: float) -> None:
        id = introduction.player_id
        former = self._former.get(id)
        if id in self._partners or id == self._local.player_id:
            raise Corrupt("an introduction is of no stranger")
        if former is not None and former.state == "cut off":
            self._connection.send_reliable(messages.PeerClosed(id, CloseCause.LIED))
            return
        try:
            link = PeerLink(
                introduction.data,
                self._connection.outbox,
                now,
                epoch=self._connection.clock.epoch,
                entropy=self._connection.entropy,
            )
        except ValueError as error:
            raise Corrupt(str(error)) from None
        self._former.pop(id, None)
        self._partners[id] = PeerSession(id, link, self._local, self.hints, now)

    def _part(
        self, partner: PeerSession, cause: CloseCause, now: float, *, found_here: bool
    ) -> None:
        id, link = partner.player_id, partner.link
        if partner.audit.lied:
            cause, found_here = CloseCause.LIED, True
        if found_here:
            self._connection.send_reliable(messages.PeerClosed(id, cause))
        partner.unhear()
        del self._partners[id]
        self._lingering[link.address] = now + LINGER_S
        self._past_up += link.bytes_sent
        self._past_down += link.bytes_received
        self._past_dropped += link.dropped + partner.dropped
        players = self._roster.players
        self._former = {key: peer for key, peer in self._former.items() if peer.player in players}
        self._former[id] = stopped(self._roster.player(id), cause, found_here=found_here)

    def _describe(self, partner: PeerSession) -> Peer:
        player = self._roster.player(partner.player_id)
        if not partner.in_sight:
            return stopped(player, CloseCause.HIDDEN, found_here=False)
        if partner.link.status != "connected":
            return Peer(player, "connecting", "looking for a direct path")
        return Peer(player, "sharing", "its hints hold so far", 1000 * partner.audit.gain_s)
