"""The client's half of admission: one attempt to get a token from the server.

- Neither password nor identity is shown until the host key has matched the fingerprint.
- A reply counts only if it names this attempt, which nobody off the path can guess.
"""

import math
from dataclasses import dataclass, field

from foretick.transport import reasons
from foretick.transport.address import Address, Entropy, pack_address
from foretick.transport.admission import noise
from foretick.transport.admission import packets as admission
from foretick.transport.admission.identity import Identity
from foretick.transport.admission.packets import HEADER_BYTES, Decision, ResumeSecret
from foretick.transport.ciphers import KeyPair
from foretick.transport.netcode import tokens
from foretick.transport.netcode.client import LARGE_RETRY_S, RETRY_S
from foretick.transport.netcode.packets import TAG_BYTES, VERSION

_KNOCK_RETRY_S = 0.2


@dataclass(frozen=True, slots=True)
class Credentials:
    """What a first join knows: the fingerprint from an invite, a password and an identity."""

    fingerprint: str | None
    password: str | None = field(repr=False)
    identity: Identity | None


class TokenRequest:
    """Asks the server for a token, and ends with `token` or `refusal`.

    With no credentials it only says hello, to learn whether a server is there.
    """

    def __init__(
        self, address: Address, credentials: Credentials | ResumeSecret | None, entropy: Entropy
    ) -> None:
        self.token: tokens.Token | None = None
        self.refusal: str | None = None
        self._address = address
        self._credentials = credentials
        self._entropy = entropy
        self._attempt = entropy(admission.ATTEMPT_BYTES)
        self._ephemeral: KeyPair | None = None
        self._reply_key = b""
        self._due_at = -math.inf
        hello = self._header(admission.HELLO).ljust(admission.HELLO_BYTES, b"\0")
        self._start_request(hello, admission.COOKIE, RETRY_S)

    def poll(self, now: float) -> bytes | None:
        """The datagram to send now, if one is due."""
        if now < self._due_at:
            return None
        self._due_at = now + self._retry_s
        return self._request

    def receive(self, datagram: bytes) -> bool:
        """Takes a datagram that starts with MAGIC. False if it was of no use."""
        if datagram[admission.ATTEMPT_AT : HEADER_BYTES] != self._attempt:
            return False
        version, kind = datagram[admission.VERSION_AT], datagram[admission.KIND_AT]
        if kind == admission.UNKNOWN and self._awaited == admission.RENEWAL:
            self.refusal = reasons.FORGOTTEN
            return True
        if kind != self._awaited:
            return False
        if version != VERSION:
            self.refusal = reasons.other_version(version, VERSION)
            return True
        try:
            if kind == admission.COOKIE:
                self._on_cookie(datagram[HEADER_BYTES:])
            elif kind == admission.ANSWER:
                self._on_answer(datagram[HEADER_BYTES:])
            elif kind == admission.GRANT:
                head, sealed = datagram[:HEADER_BYTES], datagram[HEADER_BYTES:]
                self._on_decision(noise.decrypt(self._reply_key, 0, sealed, head))
            else:
                self._on_decision(admission.unseal(self._reply_key, datagram, HEADER_BYTES))
        except ValueError:
            return False
        return True

    def _on_cookie(self, cookie: bytes) -> None:
        if len(cookie) != admission.COOKIE_BYTES:
            raise ValueError("a cookie has the wrong size")
        if isinstance(self._credentials, Credentials):
            self._ephemeral = KeyPair(self._entropy(noise.KEY_BYTES))
            request = self._header(admission.KNOCK) + cookie + noise.initiate(self._ephemeral)
            self._start_request(
                request.ljust(admission.KNOCK_BYTES, b"\0"), admission.ANSWER, _KNOCK_RETRY_S
            )
        elif isinstance(self._credentials, ResumeSecret):
            secret = self._credentials
            head = self._header(admission.RESUME) + cookie + secret.ticket
            size = admission.RESUME_BYTES - len(head) - admission.SEAL_BYTES
            body = pack_address(self._address).ljust(size, b"\0")
            self._reply_key = secret.server_key
            resume = admission.seal(secret.client_key, head, body, self._entropy)
            self._start_request(resume, admission.RENEWAL, LARGE_RETRY_S)
        else:
            self._finish()

    def _on_answer(self, reply: bytes) -> None:
        credentials, ephemeral = self._credentials, self._ephemeral
        assert isinstance(credentials, Credentials) and ephemeral is not None
        prologue = self._header(admission.KNOCK)
        agreement = noise.finish(prologue, noise.initiate(ephemeral), ephemeral, reply)
        expected = credentials.fingerprint
        if expected is not None and expected.lower() != admission.fingerprint(agreement.host_key):
            self.refusal = reasons.WRONG_FINGERPRINT
            self._finish()
            return
        head = self._header(admission.LOGIN)
        body = admission.proof(credentials.password, agreement) + pack_address(self._address)
        if credentials.identity is not None:
            body += credentials.identity.claim(agreement)
        body = body.ljust(admission.LOGIN_BYTES - HEADER_BYTES - TAG_BYTES, b"\0")
        self._reply_key = agreement.responder_key
        login = head + noise.encrypt(agreement.initiator_key, 0, body, head)
        self._start_request(login, admission.GRANT, LARGE_RETRY_S)

    def _on_decision(self, reply: bytes) -> None:
        if not reply:
            raise ValueError("a reply has no decision")
        decision = Decision(reply[0])
        if decision is Decision.TOKEN:
            self.token = tokens.read_compact(reply[1:], self._address)
        elif decision is Decision.CLOSED:
            self.refusal = reasons.unpack_reason(reply[1:]) or reasons.CLOSED_BY_SERVER
        elif decision is Decision.WRONG_PASSWORD:
            tried = isinstance(self._credentials, Credentials) and self._credentials.password
            self.refusal = reasons.WRONG_PASSWORD if tried else reasons.PASSWORD_NEEDED
        else:
            self.refusal = {
                Decision.TOO_MANY_GUESSES: reasons.TOO_MANY_GUESSES,
                Decision.FULL: reasons.FULL,
                Decision.TOKEN_NEEDED: reasons.TOKEN_NEEDED,
            }[decision]
        self._finish()

    def _header(self, kind: int) -> bytes:
        return admission.header(kind, self._attempt)

    def _start_request(self, request: bytes, awaited: int, retry_s: float) -> None:
        self._request = request
        self._awaited: int | None = awaited
        self._retry_s = retry_s
        self._due_at = -math.inf

    def _finish(self) -> None:
        self._awaited = None
        self._due_at = math.inf
