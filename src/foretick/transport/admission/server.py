"""The server's half of admission: it mints tokens for those who know the password or a secret.

- Nothing is stored, and no key agreed, until the sender has shown a cookie for its address.
- No reply is larger than its request.
- A handshake is good for one guess. Over the limit a guess is not even compared.
- An identity is looked at only after the password. The token names its account.
"""

import hashlib
import hmac
from dataclasses import dataclass, field

from foretick.transport import reasons
from foretick.transport.address import Address, ByteCounts, Entropy, unique_text, unpack_address
from foretick.transport.admission import identity, noise
from foretick.transport.admission import packets as admission
from foretick.transport.admission.packets import COOKIE_BYTES, HEADER_BYTES, Decision
from foretick.transport.ciphers import KeyPair
from foretick.transport.netcode import tokens
from foretick.transport.netcode.packets import VERSION
from foretick.transport.rate_limit import RateLimit
from foretick.transport.slots import Slots

MAX_HANDSHAKES = 2048

_HANDSHAKE_S = 15.0
_COOKIE_PERIOD_S = 15  # a cookie is good for the rest of its period and the next
_REJOIN_S = 10.0
_GONE_QUIET_S = 0.3  # a client that is running is heard at least twice in this time
_COOKIE_END = HEADER_BYTES + COOKIE_BYTES

# As (burst, per second).
_HANDSHAKES_EACH = (64, 128.0)
_HANDSHAKES_TOTAL = (96, 256.0)
_GUESSES_EACH = (5, 0.2)
_GUESSES_TOTAL = (100, 5.0)


@dataclass(slots=True)
class _Handshake:
    """One client's Noise handshake. The replies are kept, to be sent again if they are lost."""

    knock: bytes  # the KNOCK packet, which holds Noise's first message
    answer: bytes
    agreement: noise.Agreement
    since: float
    byte_counts: ByteCounts = field(default_factory=ByteCounts)
    account: str | None = None  # known once the password has passed; "" for a guest
    grant: bytes | None = None


class TokenIssuer:
    """Answers admission packets. It stands in for the backend that would mint netcode's tokens."""

    def __init__(
        self,
        slots: Slots,
        *,
        epoch: float,
        entropy: Entropy,
        own_key: bytes,
        password: str | None,
        tokens_only: bool,
    ) -> None:
        self._slots = slots
        self._epoch = epoch
        self._entropy = entropy
        self._own_key = own_key
        self._password = password
        self._tokens_only = tokens_only
        self._host_key = KeyPair(entropy(noise.KEY_BYTES))
        self._cookie_mac = hashlib.blake2s(key=entropy(32), digest_size=COOKIE_BYTES - 1)
        self._handshake_limit = RateLimit(entropy(16), _HANDSHAKES_EACH, _HANDSHAKES_TOTAL)
        self._guess_limit = RateLimit(entropy(16), _GUESSES_EACH, _GUESSES_TOTAL)
        self._handshakes: dict[Address, _Handshake] = {}  # oldest first
        self.fingerprint = admission.fingerprint(self._host_key.public)

    def answer(self, datagram: bytes, address: Address, now: float) -> bytes | None:
        """The reply to a datagram that starts with MAGIC, or None to drop it."""
        size = len(datagram)
        if size < admission.HELLO_BYTES:
            return None
        kind = datagram[admission.KIND_AT]
        attempt = datagram[admission.ATTEMPT_AT : HEADER_BYTES]
        if kind == admission.HELLO:
            cookie = self._cookie(address, attempt, int(now // _COOKIE_PERIOD_S))
            return admission.header(admission.COOKIE, attempt) + cookie
        if datagram[admission.VERSION_AT] != VERSION:
            return None
        try:
            if kind == admission.KNOCK and size == admission.KNOCK_BYTES:
                return self._on_knock(datagram, attempt, address, now)
            if kind == admission.LOGIN and size == admission.LOGIN_BYTES:
                return self._on_login(datagram, attempt, address, now)
            if kind == admission.RESUME and size == admission.RESUME_BYTES:
                return self._on_resume(datagram, attempt, address, now)
        except ValueError:
            pass  # it was forged, or had a weak key, or had no address inside
        return None

    def forget_handshake(self, address: Address) -> ByteCounts:
        """Forgets the handshake of a client that is now in, and says what it cost."""
        handshake = self._handshakes.pop(address, None)
        return ByteCounts() if handshake is None else handshake.byte_counts

    def expire(self, now: float) -> None:
        while self._handshakes:
            address, oldest = next(iter(self._handshakes.items()))
            if now - oldest.since < _HANDSHAKE_S:
                return
            del self._handshakes[address]

    def _cookie(self, address: Address, attempt: bytes, period: int) -> bytes:
        """Only whoever receives at `address` learns this, and the server need not remember it."""
        mac = self._cookie_mac.copy()
        mac.update(attempt + f"{period} {unique_text(address)}".encode())
        return bytes([period & 1]) + mac.digest()

    def _has_cookie(self, datagram: bytes, attempt: bytes, address: Address, now: float) -> bool:
        cookie = datagram[HEADER_BYTES:_COOKIE_END]
        period = int(now // _COOKIE_PERIOD_S)
        if cookie[0] != period & 1:
            period -= 1
        return hmac.compare_digest(cookie, self._cookie(address, attempt, period))

    def _on_knock(self, knock: bytes, attempt: bytes, address: Address, now: float) -> bytes | None:
        handshake = self._handshakes.get(address)
        if handshake is None or handshake.knock != knock:
            if not self._has_cookie(knock, attempt, address, now):
                return None
            if not self._handshake_limit.allows(address, now):
                return None
            self._handshake_limit.spend(address)
            ephemeral = KeyPair(self._entropy(noise.KEY_BYTES))
            prologue, first = knock[:HEADER_BYTES], knock[_COOKIE_END:][: noise.KEY_BYTES]
            reply, agreement = noise.respond(prologue, first, self._host_key, ephemeral)
            answer = admission.header(admission.ANSWER, attempt) + reply
            hello = ByteCounts(admission.HELLO_BYTES, admission.HELLO_BYTES)
            self._handshakes.pop(address, None)
            handshake = self._handshakes[address] = _Handshake(knock, answer, agreement, now, hello)
            if len(self._handshakes) > MAX_HANDSHAKES:
                del self._handshakes[next(iter(self._handshakes))]
        handshake.byte_counts.received += len(knock)
        handshake.byte_counts.sent += len(handshake.answer)
        return handshake.answer

    def _on_login(self, login: bytes, attempt: bytes, address: Address, now: float) -> bytes | None:
        handshake = self._handshakes.get(address)
        if handshake is None:
            return None
        agreement = handshake.agreement
        body = noise.decrypt(agreement.initiator_key, 0, login[HEADER_BYTES:], login[:HEADER_BYTES])
        if handshake.grant is None:
            reply = self._decide(body, handshake, address, now)
            if reply is None:
                return None
            head = admission.header(admission.GRANT, attempt)
            handshake.grant = head + noise.encrypt(agreement.responder_key, 0, reply, head)
        handshake.byte_counts.received += len(login)
        handshake.byte_counts.sent += len(handshake.grant)
        return handshake.grant

    def _decide(
        self, body: bytes, handshake: _Handshake, address: Address, now: float
    ) -> bytes | None:
        """What the GRANT says, or None to wait for the LOGIN to come again."""
        dialled, claim_at = unpack_address(body, admission.PROOF_BYTES)
        if handshake.account is None:
            agreement = handshake.agreement
            if refusal := self._refusal(body[: admission.PROOF_BYTES], agreement, address, now):
                return bytes([refusal])
            try:
                account = identity.proven_account(body[claim_at:], self._host_key, agreement)
            except ValueError:
                return _closed(reasons.FALSE_IDENTITY)
            handshake.account = account
        slot = self._slots.by_account.get(handshake.account)
        if slot is None:
            if self._slots.full:
                return bytes([Decision.FULL])
        elif slot.is_held or slot.session.heard_at > handshake.since + _GONE_QUIET_S:
            return _closed(reasons.ALREADY_IN)
        elif now - slot.session.heard_at < _GONE_QUIET_S:
            return None  # It was heard just now, but those may be the last words of a dead program.
        return bytes([Decision.TOKEN]) + self._mint(dialled, now, account=handshake.account)

    def _refusal(
        self, proof: bytes, agreement: noise.Agreement, address: Address, now: float
    ) -> Decision | None:
        if self._tokens_only:
            return Decision.TOKEN_NEEDED
        if self._password:
            if not self._guess_limit.allows(address, now):
                return Decision.TOO_MANY_GUESSES
            if not hmac.compare_digest(proof, admission.proof(self._password, agreement)):
                self._guess_limit.spend(address)
                return Decision.WRONG_PASSWORD
        return None

    def _on_resume(
        self, resume: bytes, attempt: bytes, address: Address, now: float
    ) -> bytes | None:
        if not self._has_cookie(resume, attempt, address, now):
            return None
        head_bytes = _COOKIE_END + admission.TICKET_BYTES
        ticket = resume[_COOKIE_END:head_bytes]
        head = admission.header(admission.RENEWAL, attempt)
        if ticket in self._slots.lingering.values():
            return None  # The reason would end the link before the last reliable data has come.
        if ticket in self._slots.closed:
            secret, reason = self._slots.closed[ticket]
            admission.unseal(secret.client_key, resume, head_bytes)
            return admission.seal(secret.server_key, head, _closed(reason), self._entropy)

        slot = self._slots.by_ticket.get(ticket)
        if slot is None:
            return admission.header(admission.UNKNOWN, attempt)
        dialled, _ = unpack_address(admission.unseal(slot.secret.client_key, resume, head_bytes), 0)
        if not slot.renewals.allows(now):
            return None
        slot.renewals.take(1)
        slot.held_until = now + _REJOIN_S
        reply = bytes([Decision.TOKEN]) + self._mint(dialled, now, ticket=ticket)
        renewal = admission.seal(slot.secret.server_key, head, reply, self._entropy)
        slot.session.bytes_received += admission.HELLO_BYTES + len(resume)
        slot.session.bytes_sent += admission.HELLO_BYTES + len(renewal)
        return renewal

    def _mint(
        self, dialled: Address, now: float, *, ticket: bytes = b"", account: str = ""
    ) -> bytes:
        """The account goes where a backend's token has the player's name."""
        key, unix_time = self._own_key, self._epoch + now
        token = tokens.mint(key, [dialled], unix_time, self._entropy, name=account, ticket=ticket)
        return token.compact()


def _closed(reason: str) -> bytes:
    return bytes([Decision.CLOSED]) + reasons.pack_reason(reason)
