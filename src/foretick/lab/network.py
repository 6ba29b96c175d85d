"""The simulated network: each client's link leads to a hub, where the server is.

A datagram from one client to another crosses both their links, unless they have a direct one.
All chance comes from one seed.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable
from operator import itemgetter

from foretick.link import Link, Pipe
from foretick.transport import Address, Arrival, Outbox

SERVER_ADDRESS = ("192.0.2.1", 40000)
CLIENT_PORT = 50000
PERFECT = Link()

Routed = tuple[bytes, Address, Address]  # the datagram, from where, and to where


class LabClock:
    """Simulated time, which only the match moves. Each entity's step costs `entity_step_s`."""

    epoch = 1_800_000_000.0

    def __init__(self, entity_step_s: float) -> None:
        self.seconds = 0.0
        self._entity_step_s = entity_step_s

    def now(self) -> float:
        return self.seconds

    def stopwatch(self, entity_steps: int, /) -> float:
        return entity_steps * self._entity_step_s


class SkewedClock:
    """One client's clock, which runs at `speed` times the match's."""

    def __init__(self, clock: LabClock, speed: float) -> None:
        self.epoch = clock.epoch
        self._clock, self._speed, self._since = clock, speed, clock.seconds

    def now(self) -> float:
        return self.reading_at(self._clock.seconds)

    def reading_at(self, seconds: float) -> float:
        return seconds + (self._speed - 1) * (seconds - self._since)

    def stopwatch(self, entity_steps: int, /) -> float:
        return self._clock.stopwatch(entity_steps)


class Network:
    """All the clients' carriers, and the hub between them."""

    def __init__(self, seed: int, clock: LabClock) -> None:
        self.clock = clock
        self.carriers: dict[Address, LabCarrier] = {}
        self.closing: dict[LabCarrier, Callable[[], bool]] = {}  # each with what it polls
        self._seeds = random.Random(seed)
        self._hosts = (f"198.18.{n >> 8 & 255}.{n & 255}" for n in itertools.count(1))

    def generator(self) -> random.Random:
        """The next of the seed's streams. The order of these calls fixes a match's chance."""
        return random.Random(self._seeds.getrandbits(64))

    def open(self, link: Link | None, clock_speed: float = 1.0) -> LabCarrier:
        address = next(self._hosts), CLIENT_PORT
        carrier = self.carriers[address] = LabCarrier(self, address, link, clock_speed)
        return carrier

    def link_directly(self, one: LabCarrier, other: LabCarrier, link: Link) -> None:
        if one in other.direct:
            other.direct[one].change(link, self.clock.seconds)
            one.direct[other].change(link, self.clock.seconds)
        else:
            other.direct[one] = Pipe(link, "up", self.generator(), self.clock.seconds)
            one.direct[other] = Pipe(link, "down", self.generator(), self.clock.seconds)

    def poll_closing(self) -> None:
        for carrier in [each for each, poll in self.closing.items() if not poll()]:
            del self.closing[carrier]
            carrier.close()

    def take_from_clients(self, until: float) -> list[tuple[float, Routed]]:
        """What reaches the hub by then, in order."""
        arrived = []
        for carrier in list(self.carriers.values()):
            arrived += carrier.up.take(until)
            if carrier.closed and carrier.up.next_arrival == float("inf"):
                del self.carriers[carrier.address]
        return sorted(arrived, key=itemgetter(0))

    def send_to_client(self, packet: Routed, now: float) -> None:
        carrier = self.carriers.get(packet[2])
        if carrier is not None and not carrier.closed:
            carrier.down.put(packet, len(packet[0]), now)


class LabCarrier:
    """A client's carrier: its simulated link to the hub, and any direct ones to peers."""

    def __init__(
        self, network: Network, address: Address, link: Link | None, clock_speed: float = 1.0
    ) -> None:
        self.address = address
        self.own_clock = SkewedClock(network.clock, clock_speed)  # the client's
        self.closed = False
        now = network.clock.seconds
        self.up: Pipe[Routed] = Pipe(link or PERFECT, "up", network.generator(), now)
        self.down: Pipe[Routed] = Pipe(link or PERFECT, "down", network.generator(), now)
        self.direct: dict[LabCarrier, Pipe[Routed]] = {}  # what comes straight from another client
        self._network = network
        self._link = link
        self._clock = network.clock
        self.entropy = network.generator().randbytes  # for the client that uses this carrier

    @property
    def link(self) -> Link | None:
        return self._link

    @link.setter
    def link(self, link: Link | None) -> None:
        self._link = link
        self.up.change(link or PERFECT, self._clock.seconds)
        self.down.change(link or PERFECT, self._clock.seconds)

    def receive(self, most: int, /) -> list[Arrival]:
        """All that is due, since there is no system to read from, and no real time to lose."""
        arrived = self.down.take(self._clock.seconds)
        for pipe in self.direct.values():
            arrived += pipe.take(self._clock.seconds)
        arrived.sort(key=itemgetter(0))
        return [
            (self.own_clock.reading_at(at), datagram, origin)
            for at, (datagram, origin, _) in arrived
        ]

    def send(self, outbox: Outbox, /) -> None:
        for datagram, address in outbox:
            other = self._network.carriers.get(address)
            pipe = self.up if other is None or other.closed else other.direct.get(self, self.up)
            pipe.put((datagram, self.address, address), len(datagram), self._clock.seconds)

    def close_after(self, poll: Callable[[], bool], /) -> None:
        """It returns at once. The match polls as its clock moves."""
        self._network.closing[self] = poll

    def close(self) -> None:
        self.closed = True
