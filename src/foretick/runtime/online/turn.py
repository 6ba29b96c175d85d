"""The host's end of a TURN relay (RFC 8656). A guest sends plain packets to the relayed address.

The host allocates that address, and permits each guest's IP. A guest's first packets then come in
Data indications, which name its port and add 36 bytes. Once the host answers, it binds a channel:

    channel number u16, size u16, the datagram          (big-endian)

- An allocation has a socket of its own. On the game's port, one left behind by a crash would block
  the next for ten minutes.
- It keeps the credentials that it was made with. TURN allows no others, and coturn checks their
  date only at the start, so a match outlasts the rendezvous.
- A relay does not say how long permissions and channels last, so they are renewed with the
  allocation, and far sooner than the standard asks.
"""

from __future__ import annotations

import hashlib
import math
import struct
from dataclasses import dataclass
from typing import Any

from aioice.stun import Class, Message, Method

from foretick.runtime.online import stun
from foretick.transport import Arrival, Carrier, IpAddress, Outbox
from foretick.transport.address import describe
from foretick.transport.rate_limit import TokenBucket

_CHANNEL_HEADER = struct.Struct("!HH")
_FIRST_CHANNEL, _CHANNELS = 0x4000, 0x1000
_NEW_CHANNELS = (128, 2.0)  # burst, per second: so a number rests for the 15 minutes that it must
_UDP = 17
_LIFETIME_S = 600
_RENEW_S = 15.0
_RETRY_S = 0.3
_TRIES = 10
_MOST_CHALLENGES = 3
_SILENT_PEER_S = 70.0  # longer than the server keeps a silent player's place
_UNUSED_S = 20.0
_BAD_REQUEST, _UNAUTHORIZED, _FORBIDDEN, _STALE_NONCE = 400, 401, 403, 438
_NO_ALLOCATION = (_UNAUTHORIZED, 437, 441)
_NO_ALLOCATION_TO_PERMIT = (_BAD_REQUEST, Method.CREATE_PERMISSION)
_CAUSES = {
    _UNAUTHORIZED: "refused the credentials, so its secret or its clock is not the rendezvous's",
    _FORBIDDEN: "is not allowed to reach this address",
    486: "has too many matches already",
    508: "is full",
}


class Relayed(tuple[str, int]):
    """A guest's IP and port as the relay sees them.

    Rate limits and peers read it as that guest's own address. It never equals a plain one, since
    the same guest may also be heard directly, and an answer must go back the way that it came.
    """

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is Relayed and tuple.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


@dataclass(slots=True)
class _Channel:
    """The short name of one guest at the relay."""

    number: int
    peer: Relayed
    heard_at: float
    bound: bool = False


@dataclass(slots=True)
class _TurnRequest:
    """A request that is sent until it is answered."""

    method: Method
    attributes: dict[str, Any]
    challenges: int  # how often it has been sent back for a new nonce
    datagram: bytes
    due_at: float = -math.inf
    tries: int = 0


class Allocation:
    """One relayed address. It is a carrier for `Relayed` addresses, and needs `update` as well."""

    def __init__(
        self, carrier: Carrier, server: IpAddress, username: str, password: str, now: float
    ) -> None:
        self.address: IpAddress | None = None
        self.ended: str | None = None  # why, once it has
        self.permissions: dict[str, str | None] = {}  # by IP: None for now, "" for yes, or why not
        self._carrier = carrier
        self._server = server
        self._username = username
        self._password = password
        self._signature: dict[str, Any] = {}  # the username, realm and nonce, once challenged
        self._key = b""
        self._requests: dict[bytes, _TurnRequest] = {}
        self._by_number: dict[int, _Channel] = {}
        self._by_peer: dict[Any, _Channel] = {}
        self._new_channels = TokenBucket(*_NEW_CHANNELS)
        self._channels_made = 0
        self._now = self._wanted_at = now
        self._renew_at = self._expires_at = math.inf
        self._renew_s = _RENEW_S
        self._request(Method.ALLOCATE, {"REQUESTED-TRANSPORT": _UDP, "LIFETIME": _LIFETIME_S})

    def permit(self, ip: str) -> None:
        """Lets that IP send to `address`. The outcome will be in `permissions`."""
        self._wanted_at = self._now
        if self.permissions.get(ip, "") is not None:
            self.permissions[ip] = None
            self._request(Method.CREATE_PERMISSION, {"XOR-PEER-ADDRESS": (ip, 0)})

    def send(self, outbox: Outbox, /) -> None:
        wrapped: Outbox = []
        for datagram, peer in outbox:
            channel = self._by_peer.get(peer)
            if channel is not None and channel.bound:
                data = _CHANNEL_HEADER.pack(channel.number, len(datagram)) + datagram
            else:
                attributes = {"XOR-PEER-ADDRESS": peer, "DATA": datagram}
                data = bytes(Message(Method.SEND, Class.INDICATION, attributes=attributes))
                if channel is None and isinstance(peer, Relayed):
                    self._open_channel(peer)
            wrapped.append((data, self._server))
        self._carrier.send(wrapped)

    def receive(self, most: int, /) -> list[Arrival]:
        arrivals: list[Arrival] = []
        for when, data, source in self._carrier.receive(most):
            if source != self._server or len(data) < _CHANNEL_HEADER.size:
                continue
            number, size = _CHANNEL_HEADER.unpack_from(data)
            if channel := self._by_number.get(number):
                channel.heard_at = when
                arrivals.append((when, data[4 : 4 + size], channel.peer))
            elif message := stun.parse(data):
                given = message.attributes
                if message.message_method != Method.DATA:
                    self._on_response(message)
                elif "DATA" in given and "XOR-PEER-ADDRESS" in given:
                    peer = Relayed(given["XOR-PEER-ADDRESS"])
                    arrivals.append((when, given["DATA"], peer))
                    if (channel := self._by_peer.get(peer)) and channel.bound:
                        channel.bound = False  # it has lapsed, or the relay would have used it
                        self._bind(channel)
        return arrivals

    def update(self, now: float) -> None:
        self._now = now
        if now >= self._expires_at:
            self._end("has stopped answering")
        elif now >= self._renew_at:
            self._renew()
        for id, request in list(self._requests.items()):
            if now >= request.due_at and request.tries >= _TRIES:
                self._on_failure(self._requests.pop(id), "does not answer")
            elif now >= request.due_at:
                self._transmit(request)

    def close(self) -> None:
        if self.address is not None:
            self._request(Method.REFRESH, {"LIFETIME": 0})
        self._carrier.close()

    def _renew(self) -> None:
        self._renew_at = self._now + self._renew_s
        self.permissions = {ip: None for ip, state in self.permissions.items() if state is None}
        for channel in list(self._by_number.values()):
            if self._now - channel.heard_at > _SILENT_PEER_S:
                del self._by_number[channel.number], self._by_peer[channel.peer]
            else:
                self._bind(channel)  # which renews the permission too
        if self._by_number or self._now - self._wanted_at < _UNUSED_S:
            self._request(Method.REFRESH, {"LIFETIME": _LIFETIME_S})
        else:
            self._end("is no longer needed")

    def _open_channel(self, peer: Relayed) -> None:
        if self.address is None or not self._new_channels.allows(self._now):
            return
        self._new_channels.take(1)
        number = _FIRST_CHANNEL + self._channels_made % _CHANNELS
        self._channels_made += 1
        if number not in self._by_number:
            self._by_number[number] = self._by_peer[peer] = _Channel(number, peer, self._now)
            self._bind(self._by_peer[peer])

    def _bind(self, channel: _Channel) -> None:
        attributes = {"CHANNEL-NUMBER": channel.number, "XOR-PEER-ADDRESS": channel.peer}
        self._request(Method.CHANNEL_BIND, attributes)

    def _request(self, method: Method, attributes: dict[str, Any], challenges: int = 0) -> None:
        message = Message(method, Class.REQUEST, attributes=attributes | self._signature)
        if self._signature:
            message.add_message_integrity(self._key)
        request = _TurnRequest(method, attributes, challenges, bytes(message))
        self._requests[message.transaction_id] = request
        self._transmit(request)

    def _transmit(self, request: _TurnRequest) -> None:
        request.due_at, request.tries = self._now + _RETRY_S, request.tries + 1
        self._carrier.send([(request.datagram, self._server)])

    def _on_response(self, response: Message) -> None:
        succeeded = response.message_class == Class.RESPONSE
        if succeeded and not response.check_message_integrity(self._key):
            return
        request = self._requests.pop(response.transaction_id, None)
        if request is None:
            return
        given, code = response.attributes, response.error_code
        challenged = code in (_UNAUTHORIZED, _STALE_NONCE) and given.keys() >= {"REALM", "NONCE"}
        # Asked for a permission on an allocation that it has lost, coturn says only "bad request".
        lost = code in _NO_ALLOCATION or (code, request.method) == _NO_ALLOCATION_TO_PERMIT
        if succeeded:
            self._on_success(request, given)
        elif challenged and request.challenges < _MOST_CHALLENGES:
            realm, nonce = given["REALM"], given["NONCE"]
            self._signature = {"USERNAME": self._username, "REALM": realm, "NONCE": nonce}
            secret = f"{self._username}:{realm}:{self._password}".encode()
            self._key = hashlib.md5(secret, usedforsecurity=False).digest()  # as STUN prescribes
            self._request(request.method, request.attributes, request.challenges + 1)
        elif lost and self.address is not None:
            self._end("has restarted, or this machine's address has changed")
        else:
            self._on_failure(request, _CAUSES.get(code or 0, f"refused with error {code}"))

    def _on_success(self, request: _TurnRequest, given: dict[str, Any]) -> None:
        if request.method == Method.CREATE_PERMISSION:
            self.permissions[request.attributes["XOR-PEER-ADDRESS"][0]] = ""
        elif request.method == Method.CHANNEL_BIND:
            if channel := self._by_number.get(request.attributes["CHANNEL-NUMBER"]):
                channel.bound = True
        else:
            lifetime_s = max(1, given.get("LIFETIME", _LIFETIME_S))
            self._expires_at = self._now + lifetime_s
            self._renew_s = min(_RENEW_S, lifetime_s / 4)
            self._renew_at = min(self._renew_at, self._now + self._renew_s)
            self.address = self.address or given.get("XOR-RELAYED-ADDRESS")
            if self.address is None:
                self._end("gave no address")

    def _on_failure(self, request: _TurnRequest, cause: str) -> None:
        """A renewal that fails is simply made again in the next round."""
        if request.method == Method.ALLOCATE:
            self._end(cause)
        elif request.method == Method.CREATE_PERMISSION:
            self.permissions[request.attributes["XOR-PEER-ADDRESS"][0]] = self._sentence(cause)

    def _end(self, cause: str) -> None:
        self.ended = self.ended or self._sentence(cause)

    def _sentence(self, cause: str) -> str:
        return f"The relay at {describe(self._server)} {cause}."
