"""The server's half of netcode's handshake: a request is challenged, and a response is let in.

A token's keys must serve one connection only, or their nonces would repeat. So:

- A token belongs to the first address that shows it. It is consumed when its client gets a slot,
  and remembered until it expires. A full history refuses new tokens.
- The history starts empty, so a token that an earlier run could have taken is refused: one issued
  before this run began. For the next run's sake, so is one dated in the future.
- A standard token does not say when it was issued. That is worked out from its expiry and the
  backend's lifetime, which must be given: a fresh 30 s token looks like a 60 s one that is half
  spent.
- Challenges and denials count from 2**63, clear of the connection's own numbers.
"""

import heapq
import logging
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from foretick.transport.address import Address, ByteCounts, Entropy, Outbox, describe
from foretick.transport.ciphers import counter_nonce, decrypt, encrypt
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.packets import PacketCipher
from foretick.transport.netcode.refusals import Refusal, RefusalLog
from foretick.transport.netcode.tokens import Claims

MAX_HISTORY = 65536
MAX_PENDING = 1024

_PENDING_S = 15.0
_FIRST_SEQUENCE = 2**63
_CHALLENGE_TOKEN = struct.Struct("<Q256s20x")  # client id, user data
_CHALLENGE_SEQUENCE = struct.Struct("<Q")

_Fault = tuple[Refusal, *tuple[object, ...]]  # with the figures that its sentence takes


@dataclass(frozen=True)
class Backend:
    """What a server knows of the service that issues its tokens."""

    key: bytes = field(repr=False)
    address: Address  # this server's, as the tokens name it
    lifetime_s: int  # of the tokens that carry no date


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
    rtt_s: float = math.inf  # until its first response, since a slot may come long after that


class ServerHandshake:
    """Checks tokens, and has each client prove its address by echoing a challenge.

    Tokens are sealed with `own_key`, or with a `backend`'s key. `refusal_for` says why a client
    with a good token may not have a slot, if it may not.
    """

    def __init__(
        self,
        outbox: Outbox,
        now: float,
        *,
        epoch: float,
        entropy: Entropy,
        refusal_for: Callable[[PendingClient], Refusal | None],
        own_key: bytes,
        backend: Backend | None = None,
        log_level: int = logging.DEBUG,
        max_history: int = MAX_HISTORY,
    ) -> None:
        self.dropped = 0
        self._outbox = outbox
        self._epoch = epoch
        self._started = epoch + now
        self._refusal_for = refusal_for
        self._refusals = RefusalLog(log_level)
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
            pending = self._read_response(datagram, address, now)
            if pending is None and tokens.is_request_of_any_protocol(datagram):
                self._refusals.note(datagram, address, now, Refusal.OTHER_PROTOCOL)
        refusal = None if pending is None else self._refusal_for(pending)
        if pending is not None and refusal is not None and not pending.minted_here:
            self._refusals.note(pending.request, address, now, refusal)
        elif is_request and refusal is Refusal.ALREADY_IN:
            # The token was minted because that session went quiet, so it will soon count as away.
            # Only the response waits for that, which saves a round trip.
            refusal = None
        if pending is None or refusal not in (None, Refusal.FULL):
            self.dropped += 1
            return None
        pending.byte_counts.received += len(datagram)
        if refusal is Refusal.FULL:
            self._reply(pending, packets.DENIED, b"")
        elif is_request:
            self._challenge(pending)
        else:
            del self._challenged[address]
            self._history[pending.request[-packets.TAG_BYTES :]] = None
            self._refusals.ignore_repeats(pending.request, address, now)  # some are on their way
            return pending
        return None

    def expire(self, now: float) -> None:
        self._refusals.expire(now)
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
        holder = self._history.get(tag, address)
        if holder != address:  # before any decryption, so that replays are cheap
            refusal = Refusal.USED if holder is None else Refusal.OTHER_HOLDER
            self._refusals.note(request, address, now, refusal)
            return None
        pending = self._challenged.get(address)
        if pending is not None and pending.request == request:
            return pending

        unix_time = self._epoch + now
        claims = tokens.open_request(request, self._own_key, unix_time)
        minted_here = claims is not None
        if claims is None and self._backend is not None:
            claims = tokens.open_request(request, self._backend.key, unix_time)
        if claims is None:
            self._refusals.note(request, address, now, *self._why_unopened(request, unix_time))
            return None
        if not minted_here and (fault := self._fault_in(claims, unix_time)):
            self._refusals.note(request, address, now, *fault)
            return None
        if tag not in self._history:
            if len(self._history) >= self._max_history:
                self._refusals.note(request, address, now, Refusal.TOO_MANY)
                return None
            self._history[tag] = address
            heapq.heappush(self._expiries, (claims.expires, tag))
        cipher = PacketCipher(claims.server_key, claims.client_key)
        return PendingClient(claims, minted_here, address, request, cipher, now)

    def _why_unopened(self, request: bytes, unix_time: float) -> _Fault:
        if (late_s := unix_time - tokens.expiry_of(request)) >= 0:
            return Refusal.EXPIRED, late_s
        return (Refusal.NO_KEY if self._backend is None else Refusal.WRONG_KEY,)

    def _fault_in(self, claims: Claims, unix_time: float) -> _Fault | None:
        """Why a backend's token is not for this run of this server, at this time."""
        backend = self._backend
        assert backend is not None
        if backend.address not in claims.addresses:
            named = " and ".join(map(describe, claims.addresses))
            return Refusal.OTHER_SERVER, named, describe(backend.address)
        if claims.issued is None:
            issued = claims.expires - backend.lifetime_s
            if issued > unix_time:
                return Refusal.TOO_LONG, claims.expires - unix_time, backend.lifetime_s
            return (Refusal.MAYBE_OLDER, backend.lifetime_s) if issued < self._started else None
        if claims.issued < self._started:
            return Refusal.OLDER, self._started - claims.issued
        return None if claims.issued <= unix_time else (Refusal.FUTURE, claims.issued - unix_time)

    def _challenge(self, pending: PendingClient) -> None:
        self._challenged[pending.address] = pending
        if len(self._challenged) > MAX_PENDING:
            del self._challenged[next(iter(self._challenged))]
        nonce = counter_nonce(self._challenges)
        sealed = encrypt(self._challenge_key, nonce, _challenge_token(pending.claims))
        self._reply(pending, packets.CHALLENGE, _CHALLENGE_SEQUENCE.pack(self._challenges) + sealed)
        self._challenges += 1

    def _read_response(self, datagram: bytes, address: Address, now: float) -> PendingClient | None:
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
        pending.response, pending.rtt_s = body, min(pending.rtt_s, now - pending.since)
        return pending

    def _reply(self, pending: PendingClient, kind: int, body: bytes) -> None:
        datagram = pending.cipher.seal_numbered(kind, body, self._sequence)
        self._sequence += 1
        self._outbox.append((datagram, pending.address))
        pending.byte_counts.sent += len(datagram)


def _challenge_token(claims: Claims) -> bytes:
    return _CHALLENGE_TOKEN.pack(claims.client_id, claims.user_data)
