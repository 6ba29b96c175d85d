"""The guest's side of a code: it finds the best path to the host, and another if that one dies.

A search probes every address of the host at once, and takes the best that replies. With 50 ms
between any two machines, and a router at the guest's end that picks a new port for each address:

      0 ms   connects to the rendezvous, and asks STUN for its own public address
    150      looks the code up. The host is told, punches towards the guest, and asks for a relay
    200      probes the host's addresses, but the host's router expects another port
    400      is offered the relayed address, and probes that
    500      has a reply by the relay, but the better paths still have a head start
    650      takes the relay

The client dials the code itself, as an address. So a new path is no news to it, and the server
sees only a player who rejoins from somewhere else.
"""

from __future__ import annotations

import ipaddress
import math
import secrets
from dataclasses import dataclass

from foretick.client.connection import Disconnected
from foretick.client.stats import Route
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import probes, stun
from foretick.runtime.online.connection import CONNECT_S, Connected, RendezvousConnection
from foretick.runtime.online.signalling import Addresses, Farewell, HostFound, Lookup, RelayOffer
from foretick.transport import Address, Arrival, IpAddress, Outbox

_RANKS = {"lan": 0, "ipv6": 1, "direct": 2, "relay": 3}
_WAIT_S = 0.05  # for a better path, once one has replied
_HEAD_START_S = 0.45  # over the relay, from the news of the host: time for five probes of each
_FIRST_PROBE_GAP_S, _PROBE_BACKOFF, _MOST_PROBES = 0.05, 1.4, 12
_MOST_CANDIDATES = 24
_SEARCH_S = 6.0  # from the rendezvous's first answer
_WITHOUT_RELAY_S = 2.5  # from the news that there will be none
_STALE_S = 3.0  # a game that was busy for this long starts again, since the others have moved on
_SILENCE_S = 0.7  # the transport has had 0.3 s by then to rejoin on the old path
_FIRST_RECONNECT_S = 2.0  # a network that is still changing swallows the first attempt
_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2.0
_OUR_FIRST_BYTES = (probes.MAGIC[:1], bytes([stun.RESPONSE_BYTE]))


@dataclass(slots=True)
class _Candidate:
    """An address at which the host may be."""

    path: str
    probes_sent: int = 0
    probe_at: float = -math.inf
    replied_at: float = math.inf


class PathSearch:
    """One try at finding the host. Give it what arrives, and `poll` it."""

    def __init__(
        self, udp: UdpCarrier, url: str, code: str, fingerprint: str, connect_s: float
    ) -> None:
        self.fingerprint = fingerprint
        self._udp = udp
        self._code = code
        self._known_fingerprint = fingerprint
        self._token = secrets.token_hex(probes.TOKEN_BYTES)
        self._connection = RendezvousConnection(url, connect_s)
        self._public: stun.PublicAddresses | None = None
        self._sent_public: Addresses | None = None
        self._found_at: float | None = None
        self._candidates: dict[IpAddress, _Candidate] = {}
        self._relay_problem = "The host does not answer."
        self._deadline = SystemClock.now() + 3 * connect_s  # in case a name's lookup hangs

    def receive(self, datagram: bytes, source: Address, now: float) -> None:
        kind, token = probes.unpack(datagram) or (None, "")
        if token != self._token or not isinstance(source, tuple):
            if self._public is not None:
                self._public.receive(datagram)
            return
        candidate = self._candidates.get(source)
        if candidate is None:  # the host's router has chosen a port that nobody could foresee
            self._add(source)
        elif kind == probes.PUNCH:
            candidate.probe_at = now
        elif kind == probes.REPLY and candidate.replied_at == math.inf:
            candidate.replied_at = now
            # Earlier probes may have come before the host knew the token.
            for other in self._candidates.values():
                if _RANKS[other.path] < _RANKS[candidate.path]:
                    other.probe_at = now

    def poll(self, now: float) -> tuple[IpAddress, str] | None:
        """The host's address and the kind of path, once chosen. Raises `Disconnected`."""
        self._read_signals(now)
        if self._public is not None:
            self._public.update(now)
            if self._public.settled(now) and self._public.found != self._sent_public:
                self._sent_public = public = self._public.found
                local = probes.local_addresses(self._udp.address)
                known = self._known_fingerprint
                self._connection.send(Lookup(self._code, known, self._token, local, public))
        self._probe(now)
        replied = [each for each in self._candidates.items() if each[1].replied_at < math.inf]
        if replied and self._found_at is not None:
            address, best = min(replied, key=lambda c: (_RANKS[c[1].path], c[1].replied_at))
            is_early = best.path == "relay" and now < self._found_at + _HEAD_START_S
            if best.path == "lan" or (now >= best.replied_at + _WAIT_S and not is_early):
                return address, best.path
        elif now >= self._deadline:
            raise Disconnected(self._why_not())
        return None

    def close(self) -> None:
        self._connection.close()

    def _read_signals(self, now: float) -> None:
        while self._connection.inbox:
            match self._connection.inbox.popleft():
                case Connected(stun_servers):
                    self._public = stun.PublicAddresses(self._udp, stun_servers, now)
                    self._deadline = now + _SEARCH_S
                case HostFound() as host:
                    self._found_at = now
                    self._on_host(host)
                case RelayOffer(_, None, reason):
                    self._relay_problem = reason
                    self._deadline = min(self._deadline, now + _WITHOUT_RELAY_S)
                case RelayOffer(_, relay, _) if relay is not None:
                    self._relay_problem = "Nothing came back through the relay."
                    self._add(relay, "relay")
                case Farewell(reason) if self._found_at is None:
                    raise Disconnected(reason)

    def _on_host(self, host: HostFound) -> None:
        self.fingerprint = self.fingerprint or host.fingerprint
        for address in (*host.local, *host.public):
            ip = ipaddress.ip_address(address[0])
            is_private = ip.version == 4 and ip.is_private and address not in host.public
            is_lan = address in host.local and (host.nearby or is_private)
            # Loopback means the host's machine only to a guest who is on it.
            if host.nearby or not ip.is_loopback:
                self._add(address, "lan" if is_lan else None)

    def _add(self, address: IpAddress, path: str | None = None) -> None:
        if address in self._candidates and path is not None:
            self._candidates[address].path = path  # its punch came before the news of it
        elif len(self._candidates) < _MOST_CANDIDATES:
            path = path or ("ipv6" if ":" in address[0] else "direct")
            self._candidates.setdefault(address, _Candidate(path))

    def _probe(self, now: float) -> None:
        for address, each in self._candidates.items():
            unanswered = each.replied_at == math.inf and each.probes_sent < _MOST_PROBES
            if unanswered and now >= each.probe_at:
                each.probe_at = now + _FIRST_PROBE_GAP_S * _PROBE_BACKOFF**each.probes_sent
                each.probes_sent += 1
                self._udp.send([(probes.pack(probes.PROBE, self._token), address)])

    def _why_not(self) -> str:
        if self._found_at is None:
            return f"{self._connection.name} does not answer: check the network, and try again."
        if not self._sent_public:
            return (
                "The host was found, but no UDP gets through to it or to the rendezvous: a"
                " firewall here, or at the rendezvous, is blocking it."
            )
        return f"There is no direct path to the host. {self._relay_problem}"


class CodeCarrier:
    """The carrier of a client that joins by a code. Peers' packets pass through it unchanged.

    Call `poll` until it gives the host's fingerprint, and then dial the code.
    """

    def __init__(self, udp: UdpCarrier, url: str, code: str) -> None:
        self.route = Route(code)
        self._code = code
        self._udp = udp
        self._url = url
        self._host: IpAddress | None = None
        self._fingerprint = ""
        self._search: PathSearch | None = PathSearch(udp, url, code, "", CONNECT_S)
        self._searches = 0  # since the host was last heard
        self._search_at = math.inf
        self._polled_at = SystemClock.now()

    def poll(self) -> str | None:
        """The fingerprint, once there is a path. It never blocks, and raises `Disconnected`."""
        if self._host is None:
            now = SystemClock.now()
            if now - self._polled_at > _STALE_S:
                self._end_search(now)
            self._polled_at = now
            self.receive(256)
        return self._fingerprint or None

    def receive(self, most: int, /) -> list[Arrival]:
        now = SystemClock.now()
        arrivals: list[Arrival] = []
        for when, datagram, source in self._udp.receive(most):
            if datagram[:1] in _OUR_FIRST_BYTES:
                if self._search is not None:
                    self._search.receive(datagram, source, now)
            elif source == self._host:
                self._searches = 0
                self._end_search(now + _SILENCE_S)
                arrivals.append((when, datagram, self._code))
            else:
                arrivals.append((when, datagram, source))
        if self._search is None and now >= self._search_at:
            hurried_s = min(_FIRST_RECONNECT_S + self._searches / 2, CONNECT_S)
            connect_s = CONNECT_S if self._host is None else hurried_s
            self._search = PathSearch(
                self._udp, self._url, self._code, self._fingerprint, connect_s
            )
            self._searches += 1
        if self._search is not None:
            self._continue(self._search, now)
        return arrivals

    def send(self, outbox: Outbox, /) -> None:
        self._udp.send([(data, self._host if to == self._code else to) for data, to in outbox])

    def close(self) -> None:
        self._end_search(math.inf)
        self._udp.close()

    def _continue(self, search: PathSearch, now: float) -> None:
        try:
            chosen = search.poll(now)
        except Disconnected:
            if self._host is None:
                raise
            # The old path may yet come back. The transport decides when to give up.
            self._end_search(now + min(_PAUSE_S * self._searches, _LONGEST_PAUSE_S))
            return
        if chosen is not None:
            (self._host, self.route.path), self._fingerprint = chosen, search.fingerprint
            self._end_search(now + _LONGEST_PAUSE_S)

    def _end_search(self, next_at: float) -> None:
        if self._search is not None:
            self._search.close()
        self._search, self._search_at = None, next_at
