"""The host's side of a code: it stays registered, and opens paths for each guest who looks it up.

- It all runs inside the server's `receive`, on the server's thread, and never blocks.
- Play does not depend on the rendezvous. If that goes, the host comes back with its lease.
- A guest chooses the addresses that the host punches at, so those that the guest has not proved to
  be its own get only a few packets, however often they are named.
"""

from __future__ import annotations

import contextlib
import logging
import math
import random
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from foretick.runtime import addresses
from foretick.runtime.carriers.udp import CannotListen, UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import probes, stun
from foretick.runtime.online.connection import CONNECT_S, Connected, RendezvousConnection, check_url
from foretick.runtime.online.signalling import (
    Addresses,
    Answer,
    Farewell,
    GuestWaiting,
    IceCandidate,
    Offer,
    Register,
    Registered,
    RelayOffer,
)
from foretick.runtime.online.turn import Allocation, Relayed
from foretick.transport import Address, Arrival, IpAddress, Outbox
from foretick.transport.rate_limit import RateLimit

log = logging.getLogger("foretick.server")

NO_RELAY = "The rendezvous has no relay."

_BUSY_S, _IDLE_S = 0.005, 0.1  # between updates, while a guest is on the way and otherwise
_LONGEST_WAIT_S = 0.02
_RECONNECT_S = (0.5, 2.5)  # drawn at random, so that all hosts do not come back at once
_PUNCH_AFTER_S = (0.0, 0.1, 0.25, 0.6)
_UNPROVED_EACH = (8, 1 / 15)  # punches, as (burst, per second)
_UNPROVED_TOTAL = (256, 4.0)
_GUEST_S = 10.0
_MOST_GUESTS = 256
_MOST_REPLIES = 64
_OUR_FIRST_BYTES = (probes.MAGIC[:1], bytes([stun.RESPONSE_BYTE]))


@dataclass(slots=True)
class _Caller:
    """A guest who is looking for a path to this host."""

    since: float
    source: str
    punches: dict[IpAddress, list[float]] = field(default_factory=dict)  # when each is still due
    relay_ips: set[str] = field(default_factory=set)  # where it may come to the relay from
    permits_asked: bool = False
    offered: bool = False
    replies: int = 0


class RegisteredCarrier:
    """The carrier of a server that has a code. It adds the relay to the server's own socket."""

    def __init__(self, udp: UdpCarrier, url: str, reached_at: IpAddress) -> None:
        """Waits for the rendezvous. `reached_at` is the address in the server's invite."""
        check_url(url)
        self.code = ""
        self.on_browser: Callable[[Offer | IceCandidate], object] | None = None
        self._unanswered: set[str] = set()  # the tokens of the offers that this connection brought
        self._stun_servers: list[IpAddress] = []
        self._udp = udp
        self._url = url
        self._forwarded: Addresses = ()
        with contextlib.suppress(ValueError):  # the other paths can do without it
            self._forwarded = (addresses.resolve_one(*reached_at),)
        self._key = secrets.token_hex(16)
        self._fingerprint = ""
        self._on_code: Callable[[str], object] | None = None
        self._connection = RendezvousConnection(url)
        self._public: stun.PublicAddresses | None = None  # None while not connected
        self._sent_public: Addresses | None = None
        self._registered: Registered | None = None
        self._problem: str | None = None  # why it is not registered at present
        self._update_at = self._renew_at = -math.inf
        self._reconnect_at = math.inf
        self._callers: dict[str, _Caller] = {}  # by token, oldest first
        self._unproved = RateLimit(secrets.token_bytes(16), _UNPROVED_EACH, _UNPROVED_TOTAL)
        self._relay: Allocation | None = None
        self._has_relayed = False
        self._wait_for(lambda: self._public is not None and self._public.settled(SystemClock.now()))

    def register(self, fingerprint: str, on_code: Callable[[str], object] | None) -> None:
        """Waits for a code. `on_code` gets it, and any that has to replace it later."""
        self._fingerprint, self._on_code = fingerprint, on_code
        self._wait_for(lambda: bool(self.code))

    @property
    def stun_server(self) -> IpAddress | None:
        """The rendezvous's, for IPv4, if it has answered."""
        has_answered = any(":" not in ip for ip, _ in self._sent_public or ())
        return next(
            (each for each in self._stun_servers if ":" not in each[0] and has_answered), None
        )

    @property
    def relay_ip(self) -> str | None:
        relay = self._registered and self._registered.relay
        return relay[0] if relay else None

    def answer(self, answer: Answer) -> None:
        """Only the connection that brought an offer can answer it."""
        if answer.token in self._unanswered:
            self._unanswered.remove(answer.token)
            self._connection.send(answer)

    def receive(self, most: int, /) -> list[Arrival]:
        arrivals = self._udp.receive(most)
        if self._relay is not None:
            arrivals += self._relay.receive(most)
        for _, datagram, _ in arrivals:
            if datagram[:1] in _OUR_FIRST_BYTES:
                arrivals = [each for each in arrivals if not self._take(each[1], each[2])]
                break
        now = SystemClock.now()
        if now >= self._update_at or self._connection.inbox:
            self._update(now)
        return arrivals

    def send(self, outbox: Outbox, /) -> None:
        if self._has_relayed:
            if self._relay is not None:
                self._relay.send([each for each in outbox if type(each[1]) is Relayed])
            outbox = [each for each in outbox if type(each[1]) is not Relayed]
        self._udp.send(outbox)

    def wait(self, seconds: float) -> None:
        """Only the server's own socket ends the wait early, so it is kept short."""
        self._udp.wait(min(seconds, _BUSY_S if self._callers else _LONGEST_WAIT_S))

    def close(self) -> None:
        self._connection.close()
        if self._relay is not None:
            self._relay.close()

    def _wait_for(self, done: Callable[[], bool]) -> None:
        deadline = SystemClock.now() + 3 * CONNECT_S
        try:
            while not done():
                if self._problem is not None or SystemClock.now() > deadline:
                    raise CannotListen(self._problem or f"{self._connection.name} gave no code.")
                time.sleep(_BUSY_S)
                self._update_at = -math.inf
                self.receive(64)
        except BaseException:
            self.close()
            raise

    def _take(self, datagram: bytes, source: Address) -> bool:
        """Deals with a probe or a STUN response. The server gets all else, and counts the junk."""
        kind, token = probes.unpack(datagram) or (None, "")
        caller = self._callers.get(token)
        if kind == probes.PROBE and caller is not None and caller.replies < _MOST_REPLIES:
            caller.replies += 1
            if isinstance(source, tuple) and source in caller.punches:
                caller.punches[source].clear()
            self.send([(probes.pack(probes.REPLY, token), source)])
            return True
        return self._public is not None and self._public.receive(datagram)

    def _update(self, now: float) -> None:
        while self._connection.inbox:
            match self._connection.inbox.popleft():
                case Connected(stun_servers):
                    self._public = stun.PublicAddresses(self._udp, stun_servers, now)
                    self._stun_servers, self._sent_public = stun_servers, None
                case Registered() as registered:
                    self._on_registered(registered, now)
                case GuestWaiting() as guest:
                    self._on_guest(guest, now)
                case Offer() as offer if self.on_browser is not None:
                    self._unanswered.add(offer.token)
                    self.on_browser(offer)
                case IceCandidate() as candidate if self.on_browser is not None:
                    self.on_browser(candidate)
                case Farewell(reason):
                    self._on_lost(reason, now)
        self._stay_registered(now)
        self._update_relay(now)
        for token, caller in list(self._callers.items()):
            self._punch(token, caller, now)
            if not caller.offered:
                self._offer_relay(token, caller, now)
            if now - caller.since > _GUEST_S:
                del self._callers[token]
        busy = any(
            not each.offered or any(each.punches.values()) for each in self._callers.values()
        )
        self._update_at = now + (_BUSY_S if busy else _IDLE_S)

    def _stay_registered(self, now: float) -> None:
        if now >= self._reconnect_at:
            self._connection, self._reconnect_at = RendezvousConnection(self._url), math.inf
        if self._public is None:
            return
        self._public.update(now)
        if not (self._fingerprint and self._public.settled(now)):
            return
        if now >= self._renew_at or self._public.found != self._sent_public:
            self._renew_at, self._sent_public = now + CONNECT_S, self._public.found
            local = probes.local_addresses(self._udp.address)
            public = self._sent_public + tuple(set(self._forwarded) - set(local))
            lease = "" if self._registered is None else self._registered.lease
            browsers = self.on_browser is not None
            self._connection.send(
                Register(self._fingerprint, self._key, local, public, lease, browsers)
            )

    def _on_registered(self, registered: Registered, now: float) -> None:
        if self._problem is not None:
            log.info("The rendezvous is back.")
        self._registered, self._problem = registered, None
        self._renew_at = now + registered.renew_s
        if registered.code != self.code:
            if self.code:
                log.warning("The rendezvous has changed the code to %s.", registered.code)
            self.code = registered.code
            if self._on_code is not None:
                self._on_code(self.code)

    def _on_lost(self, reason: str, now: float) -> None:
        if self.code and self._problem is None:
            log.warning("The code does not work for now, but play goes on. %s", reason)
        self._connection.close()
        self._connection.inbox.clear()
        self._unanswered.clear()
        for caller in self._callers.values():
            caller.offered = True  # only the connection that announced a guest can answer it
        self._public, self._problem = None, self._problem or reason
        self._reconnect_at = now + random.SystemRandom().uniform(*_RECONNECT_S)

    def _on_guest(self, guest: GuestWaiting, now: float) -> None:
        """A guest who learns another of its addresses is announced again, with the same token."""
        caller = self._callers.setdefault(guest.token, _Caller(now, guest.source))
        if len(self._callers) > _MOST_GUESTS:
            del self._callers[next(iter(self._callers))]
        own_ips = {ip for ip, _ in self._sent_public or ()}
        nearby = not own_ips.isdisjoint({guest.source, *(ip for ip, _ in guest.public)})
        local = [each for each in guest.local if nearby or ":" in each[0]]
        for address in (*guest.public, *local):
            caller.punches.setdefault(address, [now + after_s for after_s in _PUNCH_AFTER_S])
        # A relayed address is IPv4. The one that STUN saw is the likeliest to come to it.
        ips = [ip for ip, _ in guest.public if ":" not in ip][:1]
        ips += [guest.source] if ":" not in guest.source else []
        if not caller.relay_ips.issuperset(ips):
            caller.relay_ips.update(ips)
            caller.permits_asked = caller.offered = False

    def _punch(self, token: str, caller: _Caller, now: float) -> None:
        for address, times in caller.punches.items():
            if not times or now < times[0]:
                continue
            del times[0]
            if address[0] != caller.source:
                if not self._unproved.allows(address, now):
                    continue
                self._unproved.spend(address)
            self._udp.send([(probes.pack(probes.PUNCH, token), address)])

    def _update_relay(self, now: float) -> None:
        relay = self._relay
        if relay is None:
            return
        relay.update(now)
        if relay.ended is None:
            return
        relay.close()
        self._relay = None
        never_worked = relay.address is None
        log.log(logging.WARNING if never_worked else logging.INFO, "%s", relay.ended)
        for token, caller in self._callers.items():
            caller.permits_asked = False
            if never_worked and not caller.offered:
                self._offer(RelayOffer(token, None, relay.ended))

    def _offer_relay(self, token: str, caller: _Caller, now: float) -> None:
        """Takes the next step: allocating, permitting, or telling the guest where to send."""
        grant = self._registered
        if grant is None or grant.relay is None:
            return self._offer(RelayOffer(token, None, NO_RELAY))
        if not caller.relay_ips:
            return self._offer(RelayOffer(token, None, "The relay needs a guest with IPv4."))
        if self._relay is None:
            ip = self._udp.address[0]
            try:
                udp = UdpCarrier("" if addresses.is_wildcard(ip) or ":" in ip else ip)
            except CannotListen as error:
                return self._offer(RelayOffer(token, None, str(error)))
            self._relay = Allocation(udp, grant.relay, grant.username, grant.password, now)
            self._has_relayed = True
        if self._relay.address is None:
            return None
        # Asking anew for each guest also shows whether the relay still knows this allocation.
        for ip in caller.relay_ips:
            if not caller.permits_asked or ip not in self._relay.permissions:
                self._relay.permit(ip)
        caller.permits_asked = True
        outcomes = [self._relay.permissions[ip] for ip in caller.relay_ips]
        if "" in outcomes:
            self._offer(RelayOffer(token, self._relay.address, ""))
        elif None not in outcomes:
            self._offer(RelayOffer(token, None, str(outcomes[0])))
        return None

    def _offer(self, offer: RelayOffer) -> None:
        self._callers[offer.token].offered = True
        self._connection.send(offer)
