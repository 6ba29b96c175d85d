"""A client's connection to its server, and the error that ends it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from foretick.link import Link
from foretick.transport import Address, Arrival, Carrier, Clock, Dialer, Entropy, Outbox, reasons
from foretick.wire import messages
from foretick.wire.bits import Corrupt

CLOSED = "This client has been closed."

_MOST_PER_FRAME = 2048  # A flood of datagrams must not hold up the game's loop.
_LONGEST_FRAME_S = 1.0  # Time in which the game did not update is not the network's fault.
_MAX_STARVED_S = 70.0  # An outage ends the connection sooner, so this is a path that half works.


class Disconnected(ConnectionError):
    """There is no way on. `str(error)` is one sentence that a player can act on."""

    @property
    def reason(self) -> str:
        return str(self)


class ConditionedCarrier(Carrier, Protocol):
    """A client's carrier. A simulated link can be laid over it, as `Client.link` does."""

    link: Link | None

    def close_after(self, poll: Callable[[], bool], /) -> None:
        """Calls `poll` every few milliseconds until it returns False, and then closes."""


class ServerConnection:
    """Carries payloads and control messages to and from the server.

    Peers use the same carrier: they send through `outbox`, and receive by `take_from_peers`.
    """

    def __init__(self, carrier: ConditionedCarrier, clock: Clock, entropy: Entropy) -> None:
        self.carrier = carrier
        self.clock = clock
        self.entropy = entropy
        self.outbox: Outbox = []
        self.dialer = Dialer(self.outbox, clock.now(), epoch=clock.epoch, entropy=entropy)
        self.session = self.dialer.session
        self.corrupt = 0
        self.reason: str | None = None  # Why the connection ended, once it has.
        self.delay_s = 0.0  # A fair host holds what it receives for this long.
        self.starved_s = 0.0  # How long it has waited for a snapshot.
        self._flushed_at = clock.now()
        self._peer_addresses: set[Address] = set()
        self._from_peers: list[Arrival] = []
        self._delayed: deque[Arrival] = deque()

    def on_joined(self) -> None:
        """Forgets what was dropped so far: late copies of the handshake are no sign of trouble."""
        self.dialer.dropped = 0

    def receive(self, now: float) -> list[tuple[float, bytes]]:
        """The server's payloads, each with the time at which it arrived."""
        try:
            arrivals = self.carrier.receive(_MOST_PER_FRAME)
        except Disconnected as error:  # A host's carrier knows when its server has died.
            self.close(error.reason)
            raise
        for arrival, datagram, address in arrivals:
            self._delayed.append((arrival + self.delay_s, datagram, address))
        payloads = []
        while self._delayed and (not self.delay_s or self._delayed[0][0] <= now):
            arrival, datagram, address = self._delayed.popleft()
            if address in self._peer_addresses:
                self._from_peers.append((min(arrival, now), datagram, address))
            elif payload := self.dialer.receive(datagram, address, now):
                payloads.append((min(arrival, now), payload))
        return payloads

    def on_snapshot(self) -> None:
        self.starved_s, self._flushed_at = 0.0, self.clock.now()

    def set_peer_addresses(self, addresses: set[Address]) -> None:
        """Datagrams from these addresses are set aside for `take_from_peers`."""
        self._peer_addresses = addresses

    def take_from_peers(self) -> list[Arrival]:
        arrivals, self._from_peers = self._from_peers, []
        return arrivals

    def messages(self) -> Iterator[Any]:
        while self.session.inbox:
            try:
                message = messages.decode(self.session.inbox.pop(0))
            except Corrupt:
                self.corrupt += 1
            else:
                yield message

    def send_reliable(self, message: object) -> None:
        self.session.send_reliable(messages.encode(message))

    def flush(self, now: float) -> None:
        if self.reason is not None:
            return
        self.starved_s += min(now - self._flushed_at, _LONGEST_FRAME_S)
        self._flushed_at = now
        self.dialer.update(now)
        self._send_all()
        if self.dialer.status == "closed":
            self.close(self.dialer.reason)
        elif self.starved_s > _MAX_STARVED_S and self.session.connected:
            self.close(reasons.STALLED)

    def check(self) -> None:
        if self.reason is not None:
            raise Disconnected(self.reason)

    def close(self, reason: str = CLOSED) -> None:
        if self.reason is None:
            self.reason = reason
            self.dialer.close(self.clock.now())
            self._send_all()
            self.carrier.close()

    def leave(self) -> None:
        """Closes once the server has all the reliable data, or after a bounded wait."""
        if self.reason is None and self.session.backlog:
            self.reason, self.delay_s = CLOSED, 0.0
            self.session.start_closing("", self.clock.now())
            self._send_all()
            self.carrier.close_after(self._linger)
        else:
            self.close()

    def _linger(self) -> bool:
        now = self.clock.now()
        try:
            self.receive(now)
        except Disconnected:
            return False
        if not (is_waiting := self.session.linger(now)):
            self.dialer.close(now)
        self._send_all()
        return is_waiting

    def _send_all(self) -> None:
        self.carrier.send(self.outbox)
        self.outbox.clear()
