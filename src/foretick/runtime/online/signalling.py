"""What hosts and guests say to the rendezvous: one JSON object in each WebSocket message.

    host                      rendezvous                      guest
                <- Greeting                 Greeting ->
    Register ->
                <- Registered
                                                      <- Lookup
                <- GuestWaiting             HostFound ->
    RelayOffer ->                           RelayOffer ->

A guest in a browser opens a WebRTC channel to the host's gateway instead:

                                                      <- BrowserLookup
                                            GatewayFound ->
                <- Offer                              <- Offer
                <- IceCandidate                       <- IceCandidate, for each of its addresses
    Answer ->                               Answer ->

The object's `type` is the name of a class below, and its other keys are that class's fields. Keys
that the reader does not know are ignored. A `Farewell` ends the connection.

`local` lists the addresses of a machine's own interfaces, and `public` those that STUN saw.
"""

from __future__ import annotations

import dataclasses
import ipaddress
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from foretick.runtime.addresses import MAX_PORT
from foretick.runtime.online import codes
from foretick.text import one_line
from foretick.transport import IpAddress, reasons

VERSION = 1
MAX_BYTES = 4096
MAX_ADDRESSES = 8

Addresses = tuple[IpAddress, ...]


@dataclass(frozen=True)
class Greeting:
    """Says where STUN is answered. An empty host means the one in the URL."""

    version: int
    stun_host: str
    stun_port: int


@dataclass(frozen=True)
class Register:
    """Asks for a code, or to keep one. It is sent again to renew, and if an address changes."""

    fingerprint: str
    key: str = field(repr=False)
    local: Addresses
    public: Addresses
    lease: str
    browsers: bool = False


@dataclass(frozen=True)
class Registered:
    """The host's code, the lease by which it gets that back, and its credentials for the relay."""

    code: str
    lease: str
    renew_s: float
    relay: IpAddress | None
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Lookup:
    """Asks for a host. A guest who is coming back gives the fingerprint that it already knows."""

    code: str
    fingerprint: str
    token: str
    local: Addresses
    public: Addresses


@dataclass(frozen=True)
class HostFound:
    """Where the host may be. `nearby` says that it has the same public address as the guest."""

    fingerprint: str
    local: Addresses
    public: Addresses
    nearby: bool


@dataclass(frozen=True)
class GuestWaiting:
    """Tells a host of a lookup. Of its addresses, the guest has proved only `source` its own."""

    token: str
    source: str
    local: Addresses
    public: Addresses


@dataclass(frozen=True)
class RelayOffer:
    """Where one guest reaches the host through the relay, or the reason why it cannot."""

    token: str
    relay: IpAddress | None
    reason: str


@dataclass(frozen=True)
class BrowserLookup:
    """As `Lookup`, from a browser."""

    code: str
    fingerprint: str
    token: str


@dataclass(frozen=True)
class GatewayFound:
    """The host takes browsers. Unlike other guests, they get credentials for the relay."""

    fingerprint: str
    relay: IpAddress | None
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Offer:
    """All that a gateway needs of a browser's SDP. The rendezvous fills in `source`."""

    token: str
    source: str
    ice_user: str
    ice_password: str = field(repr=False)
    certificate: str


@dataclass(frozen=True)
class IceCandidate:
    """An address of a browser's, as STUN or the relay gave it."""

    token: str
    address: IpAddress


@dataclass(frozen=True)
class Answer:
    """The gateway's SDP, with its addresses, or the reason why there is none."""

    token: str
    sdp: str = field(repr=False)
    reason: str


@dataclass(frozen=True)
class Farewell:
    """Why there is no way on, in a sentence."""

    reason: str


Signal = (
    Greeting | Register | Registered | Lookup | HostFound | GuestWaiting | RelayOffer | Farewell
) | (BrowserLookup | GatewayFound | Offer | IceCandidate | Answer)


def encode(signal: Signal) -> str:
    return json.dumps({"type": type(signal).__name__, **vars(signal)})


def decode(text: str | bytes) -> Signal:
    """Raises ValueError unless every field is there, with the right type and size."""
    try:
        given = json.loads(text)
        kind = _TYPES[given["type"]]
        names = [each.name for each in dataclasses.fields(kind)]
        signal: Signal = kind(**{name: _READERS[name](given[name]) for name in names})
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"a message is malformed: {error!r:.60}") from None
    return signal


def _text(pattern: str) -> Callable[[Any], str]:
    compiled = re.compile(pattern)

    def read(value: Any) -> str:
        if not compiled.fullmatch(value):
            raise ValueError("a text has the wrong form")
        return str(value)

    return read


def _number(kinds: tuple[type, ...], least: float, most: float) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in kinds or not least <= value <= most:
            raise ValueError("a number is out of range")
        return value

    return read


_port = _number((int,), 1, MAX_PORT)
_ip_text = _text("[0-9a-fA-F.:]{2,45}")
_ascii = _text("[!-~]{0,255}")
_sentence = _text("(?s).*")


def _ip(value: Any) -> str:
    ip = ipaddress.ip_address(_ip_text(value))
    return str(getattr(ip, "ipv4_mapped", None) or ip)


def _address(value: Any) -> IpAddress:
    host, port = value
    ip = ipaddress.ip_address(_ip(host))
    if ip.is_multicast or ip.is_unspecified or str(ip) == "255.255.255.255":
        raise ValueError("an address is not that of one machine")
    return str(ip), _port(port)


def _addresses(value: Any) -> Addresses:
    if len(value) > MAX_ADDRESSES:
        raise ValueError("there are too many addresses")
    return tuple(map(_address, value))


_TYPES = {kind.__name__: kind for kind in Signal.__args__}
_READERS: dict[str, Callable[[Any], Any]] = {
    "address": _address,
    "browsers": _number((bool,), False, True),
    "certificate": _text("[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){31}"),
    "code": _text(codes.PATTERN),
    "fingerprint": _text("([a-z2-7]{20})?"),
    "ice_password": _text("[A-Za-z0-9+/]{22,64}"),
    "ice_user": _text("[A-Za-z0-9+/]{4,32}"),
    "key": _text("[0-9a-f]{32}"),
    "lease": _ascii,
    "local": _addresses,
    "nearby": _number((bool,), False, True),
    "password": _ascii,
    "public": _addresses,
    "reason": lambda value: one_line(_sentence(value)[: reasons.MAX_REASON_CHARS]),
    "relay": lambda value: None if value is None else _address(value),
    "renew_s": _number((int, float), 0.1, 86_400),
    "sdp": _text("[ -~\r\n]*"),
    "source": _ip,
    "stun_host": _ascii,
    "stun_port": _port,
    "token": _text("[0-9a-f]{24}"),
    "username": _ascii,
    "version": _number((int,), 1, 2**31),
}
