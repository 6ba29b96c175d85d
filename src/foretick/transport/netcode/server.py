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
from foretick.transport.ciphers import counter_nonce, decrypt, encrypt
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
    """What to do with a client whose token is good."""

    ADMIT = auto()
    DENY = auto()  # the server is full
    IGNORE = auto()


@dataclass(slots=True)
class PendingClient:
    """A client with a good token, on its way in."""

    claims: Claims
    minted_here: bool  # by this run of the server, and not by a backend
    address: Address
    request: bytes = field(repr=False)
    cipher: PacketCipher
    since: float
    byte_counts: ByteCounts = field(default_factory=ByteCounts)
    response: bytes = field(default=b"", repr=False)


class ServerHandshake:
    """Checks tokens, and has each client prove its address by echoing a challenge.

    Tokens are sealed with `own_key`, or with a `backend`'s key for the address given beside it.
    """

    def __init__(
        self,
        outbox: Outbox,
        now: float,
        *,
        epoch: float,
        entropy: Entropy,
        verdict_for: Callable[[PendingClient], Verdict],
        own_key: bytes,
        backend: tuple[bytes, Address] | None = None,
        max_history: int = MAX_HISTORY,
    ) -> None:
        self.dropped = 0
        self._outbox = outbox
        self._epoch = epoch
        self._started = epoch + now
        self._verdict_for = verdict_for
        self._own_key = own_key
        self._backend = backend
        self._max_history = max_history
        self._challenge_key = entropy(tokens.KEY_BYTES)
        self._challenges = 0
        self._sequence = _FIRST_SEQUENCE
        self._challenged: dict[Address, PendingClient] = {}
        self._history: dict[bytes, Address | None] = {}  # by the token's tag; None once consumed
        self._expiries: list[tuple[int, bytes]] = []

    def receive(self, datagram: bytes, address: Address, now: float) -> PendingClient | None:
        """Takes a request or a response. Returns the client, if it is now to be given a slot."""
        is_request = tokens.is_request(datagram)
        if is_request:
            pending = self._read_request(datagram, address, now)
        else:
            pending = self._read_response(datagram, address)
        verdict = Verdict.IGNORE if pending is None else self._verdict_for(pending)
        if pending is None or verdict is Verdict.IGNORE:
            self.dropped += 1
            return None
        pending.byte_counts.received += len(datagram)
        if verdict is Verdict.DENY:
            self._reply(pending, packets.DENIED, b"")
        elif is_request:
            self._challenge(pending)
        else:
            del self._challenged[address]
            self._history[pending.request[-packets.TAG_BYTES :]] = None
            return pending
        return None

    def expire(self, now: float) -> None:
        unix_time = self._epoch + now
        while self._expiries and self._expiries[0][0] <= unix_time:
            del self._history[heapq.heappop(self._expiries)[1]]
        self._challenged = {
            address: pending
            for address, pending in self._challenged.items()
            if now - pending.since < _PENDING_S and pending.claims.expires > unix_time
        }

    def _read_request(self, request: bytes, address: Address, now: float) -> PendingClient | None:
        tag = request[-packets.TAG_BYTES :]
        if self._history.get(tag, address) != address:
            return None  # before any decryption, so that replays are cheap
        pending = self._challenged.get(address)
        if pending is not None and pending.request == request:
            return pending

        unix_time = self._epoch + now
        claims = tokens.open_request(request, self._own_key, unix_time)
        minted_here = claims is not None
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
        return PendingClient(claims, minted_here, address, request, cipher, now)

    def _challenge(self, pending: PendingClient) -> None:
        self._challenged[pending.address] = pending
        if len(self._challenged) > MAX_PENDING:
            del self._challenged[next(iter(self._challenged))]
        nonce = counter_nonce(self._challenges)
        sealed = encrypt(self._challenge_key, nonce, _challenge_token(pending.claims))
        self._reply(pending, packets.CHALLENGE, _CHALLENGE_SEQUENCE.pack(self._challenges) + sealed)
        self._challenges += 1

    def _read_response(self, datagram: bytes, address: Address) -> PendingClient | None:
        pending = self._challenged.get(address)
        if pending is None or datagram[0] & packets.KIND_MASK != packets.RESPONSE:
            return None
        body = pending.cipher.open(datagram)
        if body is None:
            return None
        nonce = counter_nonce(*_CHALLENGE_SEQUENCE.unpack_from(body))
        try:
            token = decrypt(self._challenge_key, nonce, body[_CHALLENGE_SEQUENCE.size :])
        except ValueError:
            return None
        if token != _challenge_token(pending.claims):
            return None
        pending.response = body
        return pending

    def _reply(self, pending: PendingClient, kind: int, body: bytes) -> None:
        datagram = pending.cipher.seal_numbered(kind, body, self._sequence)
        self._sequence += 1
        self._outbox.append((datagram, pending.address))
        pending.byte_counts.sent += len(datagram)


def _challenge_token(claims: Claims) -> bytes:
    return _CHALLENGE_TOKEN.pack(claims.client_id, claims.user_data)
