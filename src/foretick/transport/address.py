"""What every part of the transport shares: addresses, text from the network, and byte counts."""

import ipaddress
import struct
from collections.abc import Callable
from dataclasses import dataclass

Address = tuple[str, int]
Outbox = list[tuple[bytes, Address]]
Entropy = Callable[[int], bytes]

MAX_DATAGRAM = 1200
MAX_REASON_CHARS = 300
MAX_REASON_BYTES = 1100

_IPV4, _IPV6 = 1, 2
_IPV4_LAYOUT = struct.Struct("<B4sH")
_IPV6_LAYOUT = struct.Struct("<B8HH")
_IPV6_GROUPS = struct.Struct(">8H")


@dataclass(slots=True)
class ByteCounts:
    """Bytes of a handshake, kept until there is a session to charge them to."""

    received: int = 0
    sent: int = 0


def pack_address(address: Address) -> bytes:
    """An address as netcode writes it: type, host, port."""
    host, port = address
    ip = ipaddress.ip_address(host)
    if not 0 <= port <= 0xFFFF:
        raise ValueError(f"{port} is not a UDP port, which is between 0 and 65535.")
    if ip.version == 4:
        return _IPV4_LAYOUT.pack(_IPV4, ip.packed, port)
    return _IPV6_LAYOUT.pack(_IPV6, *_IPV6_GROUPS.unpack(ip.packed), port)


def unpack_address(data: bytes, at: int) -> tuple[Address, int]:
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


def canonical(address: Address) -> Address:
    """The one spelling that compares equal to the same address read from a token."""
    return unpack_address(pack_address(address), 0)[0]


def describe(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def plain(text: str) -> str:
    """Text that cannot move a terminal's cursor or forge a line of a log."""
    return "".join(char if char.isprintable() else " " for char in text)


def pack_reason(reason: str) -> bytes:
    return plain(reason[:MAX_REASON_CHARS]).encode()[:MAX_REASON_BYTES]


def unpack_reason(data: bytes) -> str:
    return plain(data.decode(errors="ignore")[:MAX_REASON_CHARS])
