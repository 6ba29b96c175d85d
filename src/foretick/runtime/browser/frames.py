"""What a server and its gateway send each other, over a pair of UDP sockets on loopback.

DATAGRAM   the channel's number, the guest's IP address as text, and the game's datagram
SIGNAL     a message from the rendezvous, or for it
SERVERS    to the gateway: the STUN server and the relay's IP address, as JSON
STOP       to the gateway: the match has ended
"""

import struct

from foretick.transport.address import BrowserAddress

DATAGRAM, SIGNAL, SERVERS, STOP = b"D", b"S", b"V", b"X"
MAX_BYTES = 8192

_HEAD = struct.Struct("<cQB")  # DATAGRAM, the channel's number, and the length of the IP address


def head_for(address: BrowserAddress) -> bytes:
    return _HEAD.pack(DATAGRAM, address.channel, len(address.ip)) + address.ip.encode()


def split(frame: bytes) -> tuple[BrowserAddress, bytes]:
    _, channel, size = _HEAD.unpack_from(frame)
    end = _HEAD.size + size
    return BrowserAddress(frame[_HEAD.size : end].decode(), channel), frame[end:]
