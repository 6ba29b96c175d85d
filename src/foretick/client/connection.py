"""A client's connection to its server, and the error that ends it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from foretick.link import Link
from foretick.transport import Address, Arrival, Carrier, Clock, Dialer, Entropy, Outbox
from foretick.wire import messages
from foretick.wire.bits import Corrupt

Dial = Callable[..., Dialer]  # `Dialer`, with the server's address and credentials filled in.
CLOSED = "This client has been closed."

_MOST_PER_FRAME = 2048  # A flood of datagrams must not hold up the game's loop.


class Disconnected(ConnectionError):
    """There is no way on. `str(error)` is one sentence that a player can act on."""

    @property
    def reason(self) -> str:
        return str(self)


class ConditionedCarrier(Carrier, Protocol):
    """A carrier over which a simulated link can be laid, as `Client.link` does."""

    link: Link | None


class ServerConnection:
    """Carries payloads and control messages to and from the server.

    Peers use the same carrier: they send through `outbox`, and receive by `take_from_peers`.
    """

    def __init__(
        self, carrier: ConditionedCarrier, clock: Clock, entropy: Entropy, dial: Dial
    ) -> None:
        self.carrier = carrier
        self.clock = clock
        self.entropy = entropy
        self.outbox: Outbox = []
        self.dialer = dial(self.outbox, clock.now(), epoch=clock.epoch, entropy=entropy)
        self.session = self.dialer.session
        self.corrupt = 0
        self.reason: str | None = None  # Why the connection ended, once it has.
        self.delay_s = 0.0  # A fair host holds what it receives for this long.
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
        self.dialer.update(now)
        self._send_all()
        if self.dialer.status == "closed":
            self.close(self.dialer.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise Disconnected(self.reason)

    def close(self, reason: str = CLOSED) -> None:
        if self.reason is None:
            self.reason = reason
            self.dialer.close(self.clock.now())
            self._send_all()
            self.carrier.close()

    def _send_all(self) -> None:
        self.carrier.send(self.outbox)
        self.outbox.clear()
