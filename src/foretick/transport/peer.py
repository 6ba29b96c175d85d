"""A direct link between two clients: netcode, with one of them as the server.

An introduction is a role u8, the other client's address, and then:

    CALLER      a compact token
    ACCEPTOR    the key that sealed the token, and the Unix time f64 when it was minted

- A link only ever sends to the address in its introduction, and gives up after a bounded time.
- Both ends send small PUNCH packets, which open their NATs. The caller sends its token, which is
  large, only once it has heard one.
- An introduction serves one link: a second link made from it would repeat nonces.
"""

import math
import struct
from typing import Literal

from foretick.transport.address import Address, Entropy, Outbox, pack_address, unpack_address
from foretick.transport.admission import packets as admission
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.client import ClientHandshake
from foretick.transport.netcode.packets import PacketCipher
from foretick.transport.netcode.server import ServerHandshake
from foretick.transport.session import MAX_PAYLOAD

MAX_PUNCHES = 40

_CALLER, _ACCEPTOR = 0, 1
_ACCEPTOR_PART = struct.Struct("<32sd")
_PUNCH = admission.header(admission.PUNCH, bytes(admission.ATTEMPT_BYTES))
_SLOT = struct.pack("<II", 0, 1)
_PUNCH_S = 0.2
_CONNECT_S = 10.0
_KEEP_ALIVE_S = 1.0  # enough to hold a NAT's mapping open
_TIMEOUT_S = 10.0
_DISCONNECT_COPIES = 3


def introduce(a: Address, b: Address, unix_time: float, entropy: Entropy) -> tuple[bytes, bytes]:
    """The introductions for a and for b, under a key made for this pair."""
    key = entropy(tokens.KEY_BYTES)
    token = tokens.mint(key, [b], unix_time, entropy)
    return (
        bytes([_CALLER]) + pack_address(b) + token.compact(),
        bytes([_ACCEPTOR]) + pack_address(a) + _ACCEPTOR_PART.pack(key, unix_time),
    )


class PeerLink:
    """One end of an encrypted link to another client, which it opens through both their NATs."""

    def __init__(
        self, introduction: bytes, outbox: Outbox, now: float, *, epoch: float, entropy: Entropy
    ) -> None:
        self.status: Literal["connecting", "connected", "closed"] = "connecting"
        self.bytes_sent = 0
        self.bytes_received = 0
        self.dropped = 0
        self._outbox = outbox
        self._replies: Outbox = []
        self._client_handshake: ClientHandshake | None = None
        self._server_handshake: ServerHandshake | None = None
        self._cipher: PacketCipher | None = None
        self._punches = 0
        self._punched_through = False
        self._confirmed = False
        self._began = now
        self._deadline = now + _CONNECT_S
        self._sent_at = -math.inf
        try:
            self.address, at = unpack_address(introduction, 1)
            self._take_role(introduction[0], introduction[at:], entropy)
        except ValueError as error:
            raise ValueError(f"An introduction is malformed: {error}") from None

    def receive(self, datagram: bytes, now: float) -> bytes | None:
        """Takes a datagram that came from `address`, and returns its payload if it has one."""
        self.bytes_received += len(datagram)
        if datagram == _PUNCH:
            self._punched_through = True
        elif not datagram or self.status == "closed":
            self.dropped += 1
        elif self._cipher is not None:
            return self._on_packet(self._cipher, datagram, now)
        elif not self._on_handshake(datagram, now):
            self.dropped += 1
        return None

    def send(self, payload: bytes, now: float) -> None:
        """Sends one unreliable datagram, if the link is up."""
        if not 1 <= len(payload) <= MAX_PAYLOAD:
            raise ValueError(f"A payload is 1 to {MAX_PAYLOAD:,} bytes, not {len(payload):,}.")
        if not self._confirmed:
            self._send_packet(packets.KEEP_ALIVE, _SLOT, now)
        self._send_packet(packets.PAYLOAD, payload, now)

    def update(self, now: float) -> None:
        if self.status == "closed":
            return
        if now >= self._deadline:
            self.close(now)
        elif self._cipher is not None:
            if now - self._sent_at >= (_KEEP_ALIVE_S if self._confirmed else _PUNCH_S):
                self._send_packet(packets.KEEP_ALIVE, _SLOT, now)
        elif self._client_handshake is not None and self._punched_through:
            datagram = self._client_handshake.poll(now)
            if datagram is not None:
                self._send_datagram(datagram, now)
        elif now - self._sent_at >= _PUNCH_S and self._punches < MAX_PUNCHES:
            self._punches += 1
            self._send_datagram(_PUNCH, now)

    def close(self, now: float) -> None:
        for _ in range(_DISCONNECT_COPIES):
            self._send_packet(packets.DISCONNECT, b"", now)
        self.status = "closed"
        self._cipher = self._client_handshake = self._server_handshake = None

    def _take_role(self, role: int, part: bytes, entropy: Entropy) -> None:
        if role == _CALLER:
            self._client_handshake = ClientHandshake(tokens.read_compact(part, self.address))
            return
        if role != _ACCEPTOR or len(part) != _ACCEPTOR_PART.size:
            raise ValueError("its role or its size is wrong.")
        key, minted = _ACCEPTOR_PART.unpack(part)
        # Time is counted from the minting, since this machine's clock may be set to anything.
        self._server_handshake = ServerHandshake(
            self._replies,
            0.0,
            epoch=minted,
            entropy=entropy,
            refusal_for=lambda _: None,
            own_key=key,
        )

    def _on_handshake(self, datagram: bytes, now: float) -> bool:
        if self._client_handshake is not None:
            useful = self._client_handshake.receive(datagram)
            if self._client_handshake.slot is not None:
                self._confirmed = True
                self._connect(self._client_handshake.cipher, now)
            return useful
        assert self._server_handshake is not None
        pending = self._server_handshake.receive(datagram, self.address, now - self._began)
        if pending is not None:
            self._connect(pending.cipher, now)
        elif self._replies:
            self._send_datagram(self._replies.pop()[0], now)
        else:
            return False
        return True

    def _connect(self, cipher: PacketCipher, now: float) -> None:
        self.status = "connected"
        self._cipher = cipher
        self._client_handshake = self._server_handshake = None
        self._deadline = now + _TIMEOUT_S
        self._send_packet(packets.KEEP_ALIVE, _SLOT, now)

    def _on_packet(self, cipher: PacketCipher, datagram: bytes, now: float) -> bytes | None:
        kind = datagram[0] & packets.KIND_MASK
        body = cipher.open(datagram) if kind >= packets.KEEP_ALIVE else None
        if body is None:
            self.dropped += 1
            return None
        self._confirmed = True
        self._deadline = now + _TIMEOUT_S
        if kind == packets.DISCONNECT:
            self._cipher = None
            self.close(now)
        return body if kind == packets.PAYLOAD else None

    def _send_packet(self, kind: int, body: bytes, now: float) -> None:
        if self._cipher is not None:
            self._send_datagram(self._cipher.seal(kind, body), now)

    def _send_datagram(self, datagram: bytes, now: float) -> None:
        self._outbox.append((datagram, self.address))
        self.bytes_sent += len(datagram)
        self._sent_at = now
