"""The server's half of netcode's handshake: a request is challenged, and a response is let in.

A token's keys must serve one connection only, or their nonces would repeat. So:

- A token belongs to the first address that shows it. It is consumed when its client gets a slot,
  and remembered until it expires. A full history refuses new tokens.
- The history starts empty, so a token that an earlier run could have taken is refused: one issued
  before this run began. For the next run's sake, so is one dated in the future.
- Challenges and denials count from 2**63, clear of the connection's own numbers.
"""

import heapq
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from foretick.transport.address import Address, ByteCounts, Entropy, Outbox
from foretick.transport.admission.noise import decrypt, encrypt
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.packets import PacketCipher
from foretick.transport.netcode.tokens import Claims

MAX_HISTORY = 65536
MAX_PENDING = 1024

_PENDING_S = 15.0
_FIRST_SEQUENCE = 2**63
_CHALLENGE_TOKEN = struct.Struct("<Q256s20x")  # client id, user data
_CHALLENGE_SEQUENCE = struct.Struct("<Q")


class Verdict(Enum):
    ADMIT = auto()
    DENY = auto()  # the server is full
    IGNORE = auto()


@dataclass(slots=True)
class PendingClient:
    """A client with a good token, on its way in."""

    claims: Claims
    own: bool  # the token was minted under this run's key, not by a backend
    address: Address
    request: bytes = field(repr=False)
    cipher: PacketCipher
    since: float
    byte_counts: ByteCounts = field(default_factory=ByteCounts)
    response: bytes = field(default=b"", repr=False)


class ServerHandshake:
    def __init__(
        self,
        outbox: Outbox,
        now: float,
        *,
        epoch: float,
        entropy: Entropy,
        judge: Callable[[PendingClient], Verdict],
        own_key: bytes,
        backend: tuple[bytes, Address] | None = None,
        max_history: int = MAX_HISTORY,
    ) -> None:
        self.dropped = 0
        self._outbox = outbox
        self._epoch = epoch
        self._started = epoch + now
        self._judge = judge
        self._own_key = own_key
        self._backend = backend
        self._max_history = max_history
        self._challenge_key = entropy(tokens.KEY_BYTES)
        self._challenges = 0
        self._sequence = _FIRST_SEQUENCE
        self._pending: dict[Address, PendingClient] = {}
        self._history: dict[bytes, Address | None] = {}  # by the token's tag; None once consumed
        self._expiries: list[tuple[int, bytes]] = []

    def receive(self, datagram: bytes, address: Address, now: float) -> PendingClient | None:
        """Takes a request or a response. Returns the client, if it is now to be given a slot."""
        is_request = tokens.is_request(datagram)
        if is_request:
            arrival = self._read_request(datagram, address, now)
        else:
            arrival = self._read_response(datagram, address)
        verdict = Verdict.IGNORE if arrival is None else self._judge(arrival)
        if arrival is None or verdict is Verdict.IGNORE:
            self.dropped += 1
            return None
        arrival.byte_counts.received += len(datagram)
        if verdict is Verdict.DENY:
            self._reply(arrival, packets.DENIED, b"")
        elif is_request:
            self._challenge(arrival)
        else:
            del self._pending[address]
            self._history[arrival.request[-packets.TAG_BYTES :]] = None
            return arrival
        return None

    def expire(self, now: float) -> None:
        unix_time = self._epoch + now
        while self._expiries and self._expiries[0][0] <= unix_time:
            del self._history[heapq.heappop(self._expiries)[1]]
        self._pending = {
            address: arrival
            for address, arrival in self._pending.items()
            if now - arrival.since < _PENDING_S and arrival.claims.expires > unix_time
        }

    def _read_request(self, request: bytes, address: Address, now: float) -> PendingClient | None:
        tag = request[-packets.TAG_BYTES :]
        if self._history.get(tag, address) != address:
            return None  # before any decryption, so that replays are cheap
        arrival = self._pending.get(address)
        if arrival is not None and arrival.request == request:
            return arrival

        unix_time = self._epoch + now
        claims = tokens.open_request(request, self._own_key, unix_time)
        own = claims is not None
        if claims is None and self._backend is not None:
            key, public_address = self._backend
            claims = tokens.open_request(request, key, unix_time)
            if claims is not None and public_address not in claims.addresses:
                return None
        if claims is None or not self._started <= claims.issued <= unix_time:
            return None
        if tag not in self._history:
            if len(self._history) >= self._max_history:
                return None
            self._history[tag] = address
            heapq.heappush(self._expiries, (claims.expires, tag))
        cipher = PacketCipher(claims.server_key, claims.client_key)
        return PendingClient(claims, own, address, request, cipher, now)

    def _challenge(self, arrival: PendingClient) -> None:
        self._pending[arrival.address] = arrival
        if len(self._pending) > MAX_PENDING:
            del self._pending[next(iter(self._pending))]
        sealed = encrypt(self._challenge_key, self._challenges, _challenge_token(arrival.claims))
        self._reply(arrival, packets.CHALLENGE, _CHALLENGE_SEQUENCE.pack(self._challenges) + sealed)
        self._challenges += 1

    def _read_response(self, datagram: bytes, address: Address) -> PendingClient | None:
        arrival = self._pending.get(address)
        if arrival is None or datagram[0] & packets.KIND_MASK != packets.RESPONSE:
            return None
        body = arrival.cipher.open(datagram)
        if body is None:
            return None
        (sequence,) = _CHALLENGE_SEQUENCE.unpack_from(body)
        try:
            token = decrypt(self._challenge_key, sequence, body[_CHALLENGE_SEQUENCE.size :])
        except ValueError:
            return None
        if token != _challenge_token(arrival.claims):
            return None
        arrival.response = body
        return arrival

    def _reply(self, arrival: PendingClient, kind: int, body: bytes) -> None:
        datagram = arrival.cipher.seal_numbered(kind, body, self._sequence)
        self._sequence += 1
        self._outbox.append((datagram, arrival.address))
        arrival.byte_counts.sent += len(datagram)


def _challenge_token(claims: Claims) -> bytes:
    return _CHALLENGE_TOKEN.pack(claims.client_id, claims.user_data)
