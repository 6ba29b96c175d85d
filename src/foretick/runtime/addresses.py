"""Addresses as people write them, and invites: `host:port/fingerprint`.

Whatever reads an address raises ValueError with one plain sentence.
"""

from __future__ import annotations

import ipaddress
import re
import socket
from typing import NamedTuple

from foretick.transport import IpAddress
from foretick.transport.address import canonical, describe

DEFAULT_PORT = 7777
MAX_PORT = 0xFFFF

Where = str | tuple[str, int]

_HOST_AND_PORT = re.compile(r"(?:\[(?P<v6>[^\s\[\]]+)\]|(?P<host>[^\s:\[\]]*))(?::(?P<port>\d+))?")
FINGERPRINT = re.compile(r"[a-z2-7]{20}")
_UNASSIGNED = ("203.0.113.1", 9)  # reserved for documentation, so it takes the default route


class Invite(NamedTuple):
    """Where a server is and, if known, the fingerprint by which it proves itself."""

    host: str
    port: int
    fingerprint: str | None

    def __str__(self) -> str:
        address = describe((self.host, self.port))
        return f"{address}/{self.fingerprint}" if self.fingerprint else address


def parse(where: Where, default_port: int = DEFAULT_PORT) -> tuple[str, int]:
    """The host, which may be a name or empty, and the port."""
    match where:
        case (str(host), int(port)):
            pass
        case str():
            host, port = _split(where.strip(), default_port)
        case _:
            raise TypeError(f'An address is "host:port" or (host, port), not {where!r:.60}.')
    if not 0 <= port <= MAX_PORT:
        raise ValueError(f"{port} is not a port, which is a number up to {MAX_PORT}.")
    return host, port


def parse_invite(where: Where) -> Invite:
    """A server to join: an invite, or a bare address."""
    fingerprint = None
    if isinstance(where, str) and "/" in where:
        address, _, fingerprint = where.strip().partition("/")
        fingerprint = fingerprint.lower()
        if not FINGERPRINT.fullmatch(fingerprint):
            raise ValueError(
                f"{where!r:.100} is not an invite, which is an address, a slash, and 20 letters"
                " and digits: copy the whole of it again."
            )
        where = address
    host, port = parse(where)
    if not host or not port:
        raise ValueError(f"{where!r:.100} names no {'port' if host else 'host'} to join.")
    return Invite(host, port, fingerprint)


def resolve(host: str, port: int) -> list[IpAddress]:
    """Every address of a host, in the system's order of preference."""
    try:
        if "\0" in host:  # the system would stop reading there
            raise UnicodeError
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise ValueError(
            f"No host called {host!r:.100} was found: check the spelling, and the network."
        ) from None
    addresses = []
    for *_, raw in found:
        ip, _ = canonical((str(raw[0]), port))
        scope = raw[3] if len(raw) == 4 else 0
        addresses.append((f"{ip}%{scope}" if scope else ip, port))
    return list(dict.fromkeys(addresses))


def resolve_one(host: str, port: int) -> IpAddress:
    """IPv4 if the host has both, since more players can reach it."""
    return min(resolve(host, port), key=lambda address: ":" in address[0])


def is_wildcard(ip: str) -> bool:
    return ipaddress.ip_address(ip).is_unspecified


def from_here(address: IpAddress) -> IpAddress:
    """Where this machine reaches a server that listens at `address`."""
    return ("127.0.0.1", address[1]) if is_wildcard(address[0]) else address


def from_the_lan(address: IpAddress) -> IpAddress:
    """Where other machines reach a server that listens at `address`."""
    if not is_wildcard(address[0]):
        return address
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(_UNASSIGNED)  # only looks up a route: nothing is sent
            return probe.getsockname()[0], address[1]
    except OSError:
        return from_here(address)


def _split(text: str, default_port: int) -> tuple[str, int]:
    if text.isdecimal():  # the system would read it as an IPv4 address
        return "", int(text)
    if match := _HOST_AND_PORT.fullmatch(text):
        return match["v6"] or match["host"] or "", int(match["port"] or default_port)
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        raise ValueError(
            f"{text!r:.100} is not an address: write host, host:port or [IPv6]:port."
        ) from None
    return text, default_port
