"""STUN, by which a socket learns the address that the internet sees. aioice packs the messages."""

from __future__ import annotations

import math
import os
import struct

from aioice.stun import COOKIE, Class, Message, Method, parse_message

from foretick.runtime.online.signalling import Addresses
from foretick.transport import Carrier, IpAddress

RESPONSE_BYTE = 0x01  # a response starts with it, and no packet of the transport does

_COOKIE = struct.pack("!I", COOKIE)
_RETRY_S = 0.2
_TRIES = 5
_KEEP_OPEN_S = 15.0  # routers forget a silent mapping after 30 s, or sooner


def parse(datagram: bytes) -> Message | None:
    try:
        return parse_message(datagram) if datagram[4:8] == _COOKIE else None
    except (ValueError, struct.error):
        return None


def answer(datagram: bytes, source: IpAddress) -> bytes | None:
    """A server's response to a binding request. It is as short as STUN allows."""
    request = parse(datagram)
    if request is None or request.message_method != Method.BINDING:
        return None
    if request.message_class != Class.REQUEST:
        return None
    seen = {"XOR-MAPPED-ADDRESS": source}
    return bytes(Message(Method.BINDING, Class.RESPONSE, request.transaction_id, seen))


class PublicAddresses:
    """Asks each server where it sees this socket, and again often enough to keep that open."""

    def __init__(self, carrier: Carrier, servers: list[IpAddress], now: float) -> None:
        self._carrier = carrier
        self._servers = servers
        self._found: dict[IpAddress, IpAddress] = {}
        self._unanswered: dict[bytes, IpAddress] = {}  # servers, by the id of the request
        self._patience_ends_at = now + _TRIES * _RETRY_S
        self._round_at = self._retry_at = -math.inf
        self._tries_left = 0

    @property
    def found(self) -> Addresses:
        return tuple(sorted(self._found.values()))

    def settled(self, now: float) -> bool:
        """Whether there is an answer to go on with, or no more point in waiting for one."""
        return bool(self._found) or now >= self._patience_ends_at

    def update(self, now: float) -> None:
        if now >= self._round_at:
            self._round_at, self._tries_left = now + _KEEP_OPEN_S, _TRIES
            self._unanswered = {os.urandom(12): server for server in self._servers}
        if self._unanswered and self._tries_left and now >= self._retry_at:
            self._retry_at, self._tries_left = now + _RETRY_S, self._tries_left - 1
            self._carrier.send(
                [
                    (bytes(Message(Method.BINDING, Class.REQUEST, id)), server)
                    for id, server in self._unanswered.items()
                ]
            )

    def receive(self, datagram: bytes) -> bool:
        """False if it is not an awaited response."""
        id = datagram[8:20]
        response = parse(datagram) if id in self._unanswered else None
        if response is None or "XOR-MAPPED-ADDRESS" not in response.attributes:
            return False
        self._found[self._unanswered.pop(id)] = response.attributes["XOR-MAPPED-ADDRESS"]
        return True
