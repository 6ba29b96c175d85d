"""The packets by which a client gets a token from the server itself, to join or to rejoin.

Each starts with MAGIC, which no netcode packet does, then the version u8, the kind u8, and 8
random bytes that name the client's attempt.

    HELLO   padding                            COOKIE   cookie
    KNOCK   cookie, Noise message 1, padding   ANSWER   Noise message 2
    LOGIN   sealed: proof, address,            GRANT    sealed: decision, token or reason
            identity's claim, padding
    RESUME  cookie, ticket,                    RENEWAL  sealed: decision, token or reason
            sealed: address, padding           UNKNOWN

Requests are on the left, and their replies on the right. A join is HELLO, KNOCK and LOGIN: prove
the address, agree on keys, and show the password and any identity. A rejoin is HELLO and RESUME.

A request is padded to be no smaller than its reply. HELLO and COOKIE are the same in every version.
"""

import base64
import hashlib
import hmac
import unicodedata
from dataclasses import dataclass, field
from enum import IntEnum

from foretick.transport import ciphers
from foretick.transport.address import Entropy
from foretick.transport.admission import noise
from foretick.transport.netcode.packets import TAG_BYTES, VERSION
from foretick.transport.netcode.tokens import COMPACT_BYTES

MAGIC = b"\x0fFTK"
VERSION_AT = len(MAGIC)
KIND_AT = VERSION_AT + 1
ATTEMPT_AT = KIND_AT + 1
ATTEMPT_BYTES = 8
HEADER_BYTES = ATTEMPT_AT + ATTEMPT_BYTES

HELLO, COOKIE, KNOCK, ANSWER, LOGIN, GRANT, RESUME, RENEWAL, UNKNOWN, PUNCH = range(1, 11)

COOKIE_BYTES = 16
TICKET_BYTES = 8
PROOF_BYTES = 32
_NONCE_BYTES = 12
_FINGERPRINT_CHARS = 20

HELLO_BYTES = HEADER_BYTES + COOKIE_BYTES
KNOCK_BYTES = HEADER_BYTES + noise.REPLY_BYTES
LOGIN_BYTES = HEADER_BYTES + 1 + COMPACT_BYTES + TAG_BYTES
RESUME_BYTES = LOGIN_BYTES + _NONCE_BYTES
SEAL_BYTES = _NONCE_BYTES + TAG_BYTES


class Decision(IntEnum):
    """The server's answer to a LOGIN or a RESUME."""

    TOKEN = 0
    WRONG_PASSWORD = 1
    TOO_MANY_GUESSES = 2
    FULL = 3
    TOKEN_NEEDED = 4
    CLOSED = 5


def header(kind: int, attempt: bytes) -> bytes:
    return MAGIC + bytes([VERSION, kind]) + attempt


def fingerprint(host_key: bytes) -> str:
    return base64.b32encode(hashlib.sha256(host_key).digest()).decode()[:_FINGERPRINT_CHARS].lower()


def proof(password: str | None, agreement: noise.Agreement) -> bytes:
    """Stands for the password: of one size, and of no use in another handshake."""
    # Keyboards differ in how they compose an accented letter.
    text = unicodedata.normalize("NFC", password or "").encode(errors="surrogatepass")
    return hmac.digest(agreement.handshake_hash, text, "sha256")


@dataclass(frozen=True, slots=True)
class ResumeSecret:
    """Lets a client back into its session. The ticket names it, and travels in the clear."""

    ticket: bytes
    client_key: bytes = field(repr=False)
    server_key: bytes = field(repr=False)

    @classmethod
    def derive(cls, client_key: bytes, server_key: bytes, challenge: bytes) -> "ResumeSecret":
        """From the first connection. Whoever steals the token later has not seen the challenge."""
        ticket, *keys = (
            hmac.digest(client_key + server_key, label + challenge, "sha256")
            for label in (b"ticket", b"client", b"server")
        )
        return cls(ticket[:TICKET_BYTES], *keys)


def seal(key: bytes, head: bytes, plaintext: bytes, entropy: Entropy) -> bytes:
    """A whole RESUME or RENEWAL: the head, which is authenticated, a nonce, and the ciphertext."""
    nonce = entropy(_NONCE_BYTES)
    return head + nonce + ciphers.encrypt(key, nonce, plaintext, head)


def unseal(key: bytes, datagram: bytes, head_bytes: int) -> bytes:
    head, rest = datagram[:head_bytes], datagram[head_bytes:]
    return ciphers.decrypt(key, rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], head)
