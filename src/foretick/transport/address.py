"""Addresses, and the few other types that every part of the transport shares.

An address is whatever hashable value a carrier knows a sender by. The core only compares them, and
asks this module for the rest. A tuple is an IP and a port. A carrier whose senders have no IP uses
any other type, and gives each address a different `str`.
"""

import ipaddress
import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass

Address = Hashable
IpAddress = tuple[str, int]
Outbox = list[tuple[bytes, Address]]
Entropy = Callable[[int], bytes]  # gives that many random bytes

MAX_DATAGRAM = 1200

_NO_IP = ("0.0.0.0", 0)
_IPV6_NETWORK_BYTES = 8  # one subscriber has a whole /64
_IPV4, _IPV6 = 1, 2
_IPV4_LAYOUT = struct.Struct("<B4sH")
_IPV6_LAYOUT = struct.Struct("<B8HH")
_IPV6_GROUPS = struct.Struct(">8H")


@dataclass(slots=True)
class ByteCounts:
    """Bytes of a handshake, kept until there is a session to charge them to."""

    received: int = 0
    sent: int = 0


@dataclass(frozen=True, slots=True)
class BrowserAddress:
    """A guest's channel at the gateway. Limits charge its IP, which the rendezvous has seen."""

    ip: str
    channel: int

    def __str__(self) -> str:
        return f"{self.ip} (browser {self.channel:x})"


def pack_address(address: Address) -> bytes:
    """An address as netcode writes it: type, host, port. One without an IP is all zeros."""
    host, port = address if isinstance(address, tuple) else _NO_IP
    ip = ipaddress.ip_address(host)
    if not 0 <= port <= 0xFFFF:
        raise ValueError(f"{port} is not a UDP port, which is between 0 and 65535.")
    if ip.version == 4:
        return _IPV4_LAYOUT.pack(_IPV4, ip.packed, port)
    return _IPV6_LAYOUT.pack(_IPV6, *_IPV6_GROUPS.unpack(ip.packed), port)


def unpack_address(data: bytes, at: int) -> tuple[IpAddress, int]:
    """The address at that offset, and the offset after it."""
    left = len(data) - at
    if left >= _IPV4_LAYOUT.size and data[at] == _IPV4:
        _, host, port = _IPV4_LAYOUT.unpack_from(data, at)
        return (str(ipaddress.IPv4Address(host)), port), at + _IPV4_LAYOUT.size
    if left >= _IPV6_LAYOUT.size and data[at] == _IPV6:
        _, *groups, port = _IPV6_LAYOUT.unpack_from(data, at)
        ip = ipaddress.IPv6Address(_IPV6_GROUPS.pack(*groups))
        return (str(ip.ipv4_mapped or ip), port), at + _IPV6_LAYOUT.size
    raise ValueError("an address is neither IPv4 nor IPv6")


def canonical(address: IpAddress) -> IpAddress:
    """The one spelling that compares equal to the same address read from a token."""
    return unpack_address(pack_address(address), 0)[0]


def describe(address: Address) -> str:
    """The address as people write it."""
    if not isinstance(address, tuple):
        return str(address)
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def port_of(address: Address) -> int | None:
    return address[1] if isinstance(address, tuple) else None


def unique_text(address: Address) -> str:
    """Differs for each address. A cookie is bound to it."""
    return f"{address[0]} {address[1]}" if isinstance(address, tuple) else str(address)


def source_of(address: Address) -> bytes:
    """Whom a rate limit charges. Another port or a neighbouring IPv6 address is the same sender."""
    if isinstance(address, BrowserAddress):
        address = address.ip, 0
    if not isinstance(address, tuple):
        return str(address).encode()
    host: str = address[0]
    if ":" in host:
        return ipaddress.IPv6Address(host).packed[:_IPV6_NETWORK_BYTES]
    return host.encode()


def realm_of(address: Address) -> Hashable:
    """Two clients can try a direct link only if their realms are equal.

    A loopback or private IP means something else, or nothing, outside its own realm. An address
    without an IP means something only to the server's carrier, so it is a realm of its own.
    """
    if not isinstance(address, tuple):
        return address
    host = ipaddress.ip_address(address[0])
    if isinstance(host, ipaddress.IPv6Address):
        host = host.ipv4_mapped or host
    return host.version, host.is_loopback, host.is_global
