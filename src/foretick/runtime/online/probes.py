"""The three small packets that open and test a path, and the addresses at which to try them.

Each is MAGIC, which no packet of the transport starts with, a kind u8, and the token that the guest
drew for this search and sent to the host through the rendezvous.

    PUNCH   host to guest   opens the host's router, and shows which port that chose
    PROBE   guest to host   opens the guest's router
    REPLY   host to guest   answers a PROBE, and so proves the path both ways
"""

from __future__ import annotations

import contextlib
import ipaddress
import socket

import ifaddr

from foretick.runtime import addresses
from foretick.runtime.online.signalling import MAX_ADDRESSES, Addresses
from foretick.transport import IpAddress

MAGIC = b"\x0eFTK"
TOKEN_BYTES = 12
PUNCH, PROBE, REPLY = range(3)

_SIZE = len(MAGIC) + 1 + TOKEN_BYTES
_UNASSIGNED_V6 = ("2001:db8::1", 9)  # reserved for documentation, so it takes the default route


def pack(kind: int, token: str) -> bytes:
    return MAGIC + bytes([kind]) + bytes.fromhex(token)


def unpack(datagram: bytes) -> tuple[int, str] | None:
    """The kind and the token."""
    if len(datagram) != _SIZE or not datagram.startswith(MAGIC):
        return None
    return datagram[len(MAGIC)], datagram[-TOKEN_BYTES:].hex()


def interfaces() -> list[ipaddress.IPv4Interface]:
    """This machine's IPv4 addresses, each with its network."""
    return [
        ipaddress.IPv4Interface((each.ip, each.network_prefix))
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
        if each.is_IPv4
    ]


def local_addresses(listening_at: IpAddress) -> Addresses:
    """Where a machine with no router in between could reach this socket, likeliest first."""
    ip, port = listening_at
    if not addresses.is_wildcard(ip):
        return ((ip.partition("%")[0], port),)
    found = [addresses.from_the_lan(listening_at)[0]]
    if ":" in ip:
        # Of its many IPv6 addresses, only the one that this machine sends from is of use.
        with contextlib.suppress(OSError), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as udp:
            udp.connect(_UNASSIGNED_V6)  # only looks up a route: nothing is sent
            if not ipaddress.ip_address(own := udp.getsockname()[0]).is_link_local:
                found.append(own)
    found += [str(each.ip) for each in interfaces() if not each.ip.is_unspecified]
    outward = [each for each in dict.fromkeys(found) if not ipaddress.ip_address(each).is_loopback]
    return tuple((each, port) for each in outward or found[:1])[:MAX_ADDRESSES]
