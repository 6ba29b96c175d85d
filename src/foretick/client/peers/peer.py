"""One peer, from its introduction until its link is closed.

Nothing that it sends is trusted. A hint counts only for its own player and for a tick near ours,
and it can neither name an address nor make memory grow.
"""

from __future__ import annotations

import math

from foretick.client.peers.audit import Audit
from foretick.client.peers.hints import Hints
from foretick.client.peers.sender import HintSender, LocalInputs
from foretick.transport import PeerLink
from foretick.transport.rate_limit import TokenBucket
from foretick.wire.bits import Corrupt
from foretick.wire.peers import CloseCause, read_hints, read_received_inputs

MAX_AHEAD_S, MAX_BEHIND_S = 1.0, 5.0
MAX_OVERDUE_S = 0.25  # if the server has had no input from a peer for longer, hints are ignored
MAX_PACKET_RATE = 150  # an honest peer's byte cap keeps it to half of this
PACKET_BURST = 100
FIRST_GRACE_S, LONGEST_GRACE_S = 0.3, 1.0  # the first hints take some round trips to flow
FORGET_EVERY_S = 0.25


class PeerSession:
    """Exchanges hints with one peer, and has them audited."""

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
        self._packet_limit = TokenBucket(PACKET_BURST, MAX_PACKET_RATE)
        self._forgot_at = now

    def receive(self, datagram: bytes, arrival: float, now: float) -> None:
        if not self._packet_limit.allows(arrival):
            self.dropped += 1
            return
        self._packet_limit.take(1)
        payload = self.link.receive(datagram, now)
        if payload is not None and self.in_sight:
            try:
                self._read_hints(payload, arrival)
            except Corrupt:
                self.dropped += 1

    def on_server_copy(self, data: bytes, now: float) -> None:
        """Takes the server's copy of this peer's inputs. Raises `Corrupt`."""
        for received in read_received_inputs(data, self.player_id, self._local.codebook):
            self.audit.add_server_copy(received, self._local.echoed_at(received.stamp, now))
        self._verdict = self.audit.verdict()

    def set_in_sight(self, in_sight: bool) -> None:
        self.in_sight = in_sight
        self.excuse()
        self._hints.remove(self.player_id)

    def excuse(self) -> None:
        """Keeps the next moments out of the audit, as hints cannot be expected to flow in them."""
        if self._was_connected:
            time_sync = self._local.time_sync
            grace_s = min(FIRST_GRACE_S + 2 * time_sync.rtt_s, LONGEST_GRACE_S)
            self.audit.excuse_until(time_sync.tick + grace_s * self._local.tick_rate)

    def update(self, now: float) -> CloseCause | None:
        """Sends what is due, or returns why the session must be closed."""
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
        if now - self._forgot_at >= FORGET_EVERY_S:
            self._forget_old(now)
        if self.link.status == "closed":
            return CloseCause.BROKEN if self._was_connected else CloseCause.UNREACHABLE
        return None

    def _read_hints(self, payload: bytes, arrival: float) -> None:
        local, layout = self._local, self._local.layout
        packet = read_hints(payload, local.time_sync.tick, local.codebook)
        if packet.player_id != self.player_id:
            raise Corrupt("a hint is for another player")
        earliest = local.time_sync.tick - MAX_BEHIND_S * local.tick_rate
        latest = math.ceil(local.time_sync.tick + MAX_AHEAD_S * local.tick_rate)
        if packet.stamps[0] < earliest or packet.stamps[-1] > latest:
            raise Corrupt("a hint is for a far-off tick")
        any_new = False
        for stamp, sent in zip(packet.stamps, packet.rows, strict=True):
            row = layout.reset(sent, layout.private)
            if self.audit.add_hint(stamp, row, arrival):
                any_new = True
                self._use_hint(stamp, row)
        if any_new:
            self._hint_sender.on_new_hint(packet, arrival)

    def _use_hint(self, stamp: int, row: bytes) -> None:
        overdue_ticks = self._local.echoed - self._consumed
        if stamp > self._consumed and overdue_ticks <= MAX_OVERDUE_S * self._local.tick_rate:
            self._hints.add(self.player_id, stamp, row, self._local.layout)

    @property
    def _consumed(self) -> int:
        return self._hints.consumed(self.player_id, self._local.echoed)

    def _forget_old(self, now: float) -> None:
        self._forgot_at = now
        earliest = self._local.time_sync.tick - MAX_BEHIND_S * self._local.tick_rate
        self.audit.forget_before(earliest)
        self._hints.forget_through(self.player_id, max(earliest, self._consumed))
