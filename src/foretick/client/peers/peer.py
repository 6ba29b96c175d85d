"""One peer, from its introduction until the two part.

Nothing that it sends is trusted. A hint counts only for its own player and for a tick near ours,
and it can neither name an address nor make memory grow.
"""

from __future__ import annotations

import math

from foretick.client.peers.audit import Audit
from foretick.client.peers.hints import Hints
from foretick.client.peers.sender import HintSender, LocalInputs
from foretick.transport import PeerLink
from foretick.wire.bits import Corrupt
from foretick.wire.peers import CloseCause, read_hints, read_received_inputs

MAX_AHEAD_S, MAX_BEHIND_S = 1.0, 5.0
MAX_OVERDUE_S = 0.25  # a peer that the server has not heard for longer will not do as it hints
MAX_PACKET_RATE = 150  # an honest peer's byte cap keeps it to half of this
PACKET_BURST = 100
FIRST_GRACE_S, LONGEST_GRACE_S = 0.3, 1.0  # the first hints take some round trips to flow
TIDY_EVERY_S = 0.25


class PeerSession:
    def __init__(
        self, player_id: int, link: PeerLink, local: LocalInputs, hints: Hints, now: float
    ) -> None:
        self.player_id = player_id
        self.link = link
        self.in_sight = True
        self.dropped = 0
        self.audit = Audit(local.layout, local.tick_rate)
        self._hint_sender = HintSender(local, now)
        self._local = local
        self._hints = hints
        self._verdict: CloseCause | None = None
        self._was_connected = False
        self._packets_left: float = PACKET_BURST
        self._counted_at = self._tidied_at = now

    def receive(self, datagram: bytes, arrival: float, now: float) -> None:
        earned = max(0.0, arrival - self._counted_at) * MAX_PACKET_RATE
        self._packets_left = min(PACKET_BURST, self._packets_left + earned)
        self._counted_at = arrival
        if self._packets_left < 1:
            self.dropped += 1
            return
        self._packets_left -= 1
        payload = self.link.receive(datagram, now)
        if payload is not None and self.in_sight:
            try:
                self._take(payload, arrival)
            except Corrupt:
                self.dropped += 1

    def check(self, relay: bytes, now: float) -> None:
        """Takes the server's word on this peer's inputs. Raises `Corrupt`."""
        for relayed in read_received_inputs(relay, self.player_id, self._local.codebook):
            self.audit.check(relayed, self._local.echoed_at(relayed.stamp, now))
        self._verdict = self.audit.verdict()

    def sight(self, in_sight: bool) -> None:
        self.in_sight = in_sight
        self.excuse()
        self.unhear()

    def excuse(self) -> None:
        """Holds the next moments against nobody: hints cannot be expected to flow in them."""
        if self._was_connected:
            time_sync = self._local.time_sync
            grace_s = min(FIRST_GRACE_S + 2 * time_sync.rtt_s, LONGEST_GRACE_S)
            self.audit.judged_from = time_sync.tick + grace_s * self._local.tick_rate

    def unhear(self) -> None:
        """Takes this peer's hints out of the prediction."""
        self._hints.remove(self.player_id)

    def update(self, now: float) -> CloseCause | None:
        """Sends what is due, or returns why the two must part."""
        if self.audit.lied:
            return CloseCause.LIED
        if self._verdict is not None:
            return self._verdict
        if self.link.status == "connected":
            if not self._was_connected:
                self._was_connected = True
                self.excuse()
            if self.in_sight and (payload := self._hint_sender.payload(now)):
                self.link.send(payload, now)
        self.link.update(now)
        if now - self._tidied_at >= TIDY_EVERY_S:
            self._tidy(now)
        if self.link.status == "closed":
            return CloseCause.BROKEN if self._was_connected else CloseCause.UNREACHABLE
        return None

    def _take(self, payload: bytes, arrival: float) -> None:
        local, layout = self._local, self._local.layout
        packet = read_hints(payload, local.time_sync.tick, local.codebook)
        if packet.player_id != self.player_id:
            raise Corrupt("a hint is for another player")
        earliest = local.time_sync.tick - MAX_BEHIND_S * local.tick_rate
        latest = math.ceil(local.time_sync.tick + MAX_AHEAD_S * local.tick_rate)
        if packet.stamps[0] < earliest or packet.stamps[-1] > latest:
            raise Corrupt("a hint is for a far-off tick")
        is_news = False
        for stamp, sent in zip(packet.stamps, packet.rows, strict=True):
            row = layout.reset(sent, layout.private)
            if self.audit.hear(stamp, row, arrival):
                is_news = True
                self._believe(stamp, row)
        if is_news:
            self._hint_sender.hear(packet, arrival)

    def _believe(self, stamp: int, row: bytes) -> None:
        overdue_ticks = self._local.echoed - self._consumed
        if stamp > self._consumed and overdue_ticks <= MAX_OVERDUE_S * self._local.tick_rate:
            self._hints.add(self.player_id, stamp, row, self._local.layout)

    @property
    def _consumed(self) -> int:
        return self._hints.consumed(self.player_id, self._local.echoed)

    def _tidy(self, now: float) -> None:
        self._tidied_at = now
        earliest = self._local.time_sync.tick - MAX_BEHIND_S * self._local.tick_rate
        self.audit.forget_before(earliest)
        self._hints.forget_through(self.player_id, max(earliest, self._consumed))
