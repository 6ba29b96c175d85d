"""Who holds which code, and what each message does. The time comes in as Unix time.

A lease is `code.expiry.signature`, signed over the code, the expiry and the host's own key. The
rendezvous need not remember it, and it is of no use without that key. Only the rendezvous picks a
code, so nobody gets a lease for someone else's.
"""

from __future__ import annotations

import base64
import dataclasses
import hmac
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from foretick.runtime.online import codes
from foretick.runtime.online.service.limits import (
    Refused,
    SubscriberQuota,
    SubscriberRate,
    subscriber_of,
)
from foretick.runtime.online.signalling import (
    MAX_ADDRESSES,
    Addresses,
    Answer,
    BrowserLookup,
    GatewayFound,
    GuestWaiting,
    HostFound,
    IceCandidate,
    Lookup,
    Offer,
    Register,
    Registered,
    RelayOffer,
    Signal,
)
from foretick.transport import IpAddress
from foretick.transport.rate_limit import TokenBucket

LEASE_S = 86_400
GUESSES = (10, 1 / 6)  # wrong codes from one subscriber, as (burst, per second)

NO_BROWSERS = "This host does not take browsers: it has to start the match with browsers=True."

_NEW_CODES_PER_S = 0.5
_RENEWALS = (16, 4.0)  # on one connection
_MOST_LOOKUPS = 4  # on one connection


@dataclass(frozen=True, kw_only=True)
class RendezvousOptions:
    """What the operator chose about codes and the relay."""

    secret: bytes = field(repr=False)
    turn: IpAddress | None = None
    turn_secret: bytes = field(default=b"", repr=False)
    turn_lifetime_s: float = 600.0
    max_hosts: int = 10_000
    max_hosts_per_address: int = 32


@dataclass(eq=False, slots=True)
class Visitor:
    """One connection, which its first message makes a host's or a guest's."""

    ip: str
    send: Callable[[Signal], object]
    hang_up: Callable[[], object]
    listing: Listing | None = None  # its own, or the one that it looked up
    token: str = ""  # a guest's
    lookups: int = 0
    may_offer: bool = False  # a browser may, once
    candidates_left: int = 0


@dataclass(eq=False, slots=True)
class Listing:
    """A live code: its host, and the guests who are being introduced."""

    code: str
    host: Visitor
    registration: Register
    renewals: TokenBucket = field(default_factory=lambda: TokenBucket(*_RENEWALS))
    guests: dict[str, Visitor] = field(default_factory=dict)  # by token
    offers_due: int = 0


class Directory:
    """Gives out codes, and introduces guests to hosts. It raises `Refused` to end a connection."""

    def __init__(self, options: RendezvousOptions) -> None:
        self.listings: dict[str, Listing] = {}
        self.introductions = 0
        self._options = options
        self._hosts = SubscriberQuota(options.max_hosts_per_address)
        self._new_codes = SubscriberRate(options.max_hosts_per_address, _NEW_CODES_PER_S)
        self._guesses = SubscriberRate(*GUESSES)

    def receive(self, visitor: Visitor, signal: Signal, now: float) -> None:
        listing = visitor.listing
        is_host = listing is not None and listing.host is visitor
        if isinstance(signal, Register) and signal.fingerprint and (listing is None or is_host):
            self._register(visitor, signal, now)
        elif isinstance(signal, Lookup) and not is_host and visitor.lookups < _MOST_LOOKUPS:
            self._look_up(visitor, signal, now)
        elif isinstance(signal, BrowserLookup) and listing is None:
            self._look_up_gateway(visitor, signal, now)
        elif isinstance(signal, Offer) and listing and visitor.may_offer:
            visitor.may_offer, visitor.candidates_left = False, MAX_ADDRESSES
            listing.offers_due += 1
            listing.host.send(dataclasses.replace(signal, token=visitor.token, source=visitor.ip))
        elif isinstance(signal, IceCandidate) and listing and visitor.candidates_left:
            visitor.candidates_left -= 1
            listing.host.send(dataclasses.replace(signal, token=visitor.token))
        elif isinstance(signal, RelayOffer | Answer) and listing and is_host and listing.offers_due:
            listing.offers_due -= 1
            if guest := listing.guests.get(signal.token):
                guest.send(signal)
        else:
            raise Refused("malformed", "The rendezvous did not expect that message.")

    def leave(self, visitor: Visitor) -> None:
        listing, visitor.listing = visitor.listing, None
        if listing is not None and listing.host is visitor:
            del self.listings[listing.code]
            self._hosts.release(visitor.ip)
        elif listing is not None and listing.guests.get(visitor.token) is visitor:
            del listing.guests[visitor.token]

    def _register(self, host: Visitor, registration: Register, now: float) -> None:
        if host.listing is None:
            code = self._code_for(host, registration, now)
            host.listing = self.listings[code] = Listing(code, host, registration)
        listing = host.listing
        if not listing.renewals.allows(now) or registration.key != listing.registration.key:
            raise Refused("malformed", "The rendezvous did not expect that message.")
        listing.renewals.take(1)
        listing.registration = registration
        lease = self._lease(listing.code, math.ceil(now + LEASE_S), registration.key)
        renew_s = min(self._options.turn_lifetime_s, LEASE_S) / 3
        credentials = self.turn_credentials(host.ip, now)
        host.send(Registered(listing.code, lease, renew_s, self._options.turn, *credentials))

    def _code_for(self, host: Visitor, registration: Register, now: float) -> str:
        code = self._leased_code(registration, now)
        if held := self.listings.get(code or ""):
            if hmac.compare_digest(held.registration.key, registration.key):
                self.leave(held.host)  # its old connection has died unnoticed
                held.host.hang_up()
            else:
                code = None
        if len(self.listings) >= self._options.max_hosts:
            raise Refused("full", "The rendezvous is full; try again later.")
        within_rate = code is not None or self._new_codes.spend(host.ip, now)
        if not (within_rate and self._hosts.acquire(host.ip)):
            raise Refused(
                "registrations",
                "The rendezvous has too many matches from this address; try again in a minute.",
            )
        while code is None or code in self.listings:
            code = codes.new_code()
        return code

    def _leased_code(self, registration: Register, now: float) -> str | None:
        try:
            code, expiry, _ = registration.lease.split(".")
            expected = self._lease(code, int(expiry), registration.key)
        except ValueError:
            return None
        is_good = hmac.compare_digest(expected, registration.lease) and now < int(expiry)
        return code if is_good else None

    def _lease(self, code: str, expiry: int, key: str) -> str:
        signed = f"lease {code} {expiry} {key}".encode()
        return f"{code}.{expiry}.{hmac.digest(self._options.secret, signed, 'sha256').hex()}"

    def turn_credentials(self, ip: str, now: float) -> tuple[str, str]:
        """A username and a password, as coturn's `use-auth-secret` reads them.

        coturn's `user-quota` counts by what follows the colon, and so by subscriber.
        """
        if self._options.turn is None:
            return "", ""
        secret = self._options.turn_secret
        user = hmac.digest(secret, f"user {subscriber_of(ip)}".encode(), "sha256")[:8].hex()
        username = f"{math.ceil(now + self._options.turn_lifetime_s)}:{user}"
        return username, base64.b64encode(hmac.digest(secret, username.encode(), "sha1")).decode()

    def _look_up(self, guest: Visitor, lookup: Lookup, now: float) -> None:
        listing = self._find(guest, lookup, now)
        self.leave(guest)
        self.introductions += guest.lookups == 0
        guest.listing, guest.token, guest.lookups = listing, lookup.token, guest.lookups + 1
        listing.guests[lookup.token] = guest
        listing.offers_due += 1
        host = listing.registration
        nearby = bool(_networks(guest.ip, lookup.public) & _networks(listing.host.ip, host.public))
        listing.host.send(GuestWaiting(lookup.token, guest.ip, lookup.local, lookup.public))
        guest.send(HostFound(host.fingerprint, host.local, host.public, nearby))

    def _look_up_gateway(self, guest: Visitor, lookup: BrowserLookup, now: float) -> None:
        listing = self._find(guest, lookup, now)
        if not listing.registration.browsers:
            raise Refused("no_browsers", NO_BROWSERS)
        self.introductions += 1
        guest.listing, guest.token, guest.lookups = listing, lookup.token, _MOST_LOOKUPS
        guest.may_offer = True
        listing.guests[lookup.token] = guest
        fingerprint, relay = listing.registration.fingerprint, self._options.turn
        guest.send(GatewayFound(fingerprint, relay, *self.turn_credentials(guest.ip, now)))

    def _find(self, guest: Visitor, lookup: Lookup | BrowserLookup, now: float) -> Listing:
        listing = self.listings.get(lookup.code)
        if lookup.fingerprint:  # nobody can guess one, so a guest who comes back is not charged
            wanted = lookup.fingerprint
            if listing and hmac.compare_digest(listing.registration.fingerprint, wanted):
                return listing
        elif not self._guesses.allows(guest.ip, now):
            # A right code is refused too, or the answer would tell it from a wrong one.
            raise Refused(
                "guesses", "There have been too many wrong codes; wait a minute and try again."
            )
        elif listing is not None:
            return listing
        else:
            self._guesses.spend(guest.ip, now)
        raise Refused(
            "unknown_code",
            f"No match has the code {lookup.code}: check it, and that the host is still playing.",
        )


def _networks(ip: str, public: Addresses) -> set[str]:
    return {subscriber_of(each) for each in (ip, *(address[0] for address in public))}
