"""Noise_NX_25519_ChaChaPoly_SHA256, from revision 34 of the Noise specification.

    -> e
    <- e, ee, s, es

A message that is malformed or forged raises ValueError, and changes nothing.
"""

import hashlib
import hmac
from dataclasses import dataclass, field

from foretick.transport import ciphers
from foretick.transport.ciphers import KeyPair

KEY_BYTES = 32

_NAME = b"Noise_NX_25519_ChaChaPoly_SHA256"  # exactly as long as a hash, so it is used as it is
_TAG_BYTES = 16
_SEALED_KEY_END = 2 * KEY_BYTES + _TAG_BYTES

REPLY_BYTES = _SEALED_KEY_END + _TAG_BYTES  # the second message, with no payload


@dataclass(frozen=True, slots=True)
class Agreement:
    """What a finished handshake leaves each side with."""

    initiator_key: bytes = field(repr=False)
    responder_key: bytes = field(repr=False)
    handshake_hash: bytes
    host_key: bytes  # the responder's static public key
    payload: bytes  # what the other side's message carried


def encrypt(key: bytes, count: int, plaintext: bytes, associated: bytes = b"") -> bytes:
    return ciphers.encrypt(key, ciphers.counter_nonce(count), plaintext, associated)


def decrypt(key: bytes, count: int, ciphertext: bytes, associated: bytes = b"") -> bytes:
    return ciphers.decrypt(key, ciphers.counter_nonce(count), ciphertext, associated)


def initiate(ephemeral: KeyPair, payload: bytes = b"") -> bytes:
    """The first message. Its payload is in the clear."""
    return ephemeral.public + payload


def respond(
    prologue: bytes, first: bytes, static: KeyPair, ephemeral: KeyPair, payload: bytes = b""
) -> tuple[bytes, Agreement]:
    """The second message, and the responder's keys."""
    theirs = first[:KEY_BYTES]
    state = _Transcript(prologue, first)
    state.mix_hash(ephemeral.public)
    state.mix_key(ephemeral.agree(theirs))
    sealed_key = state.encrypt_and_hash(static.public)
    state.mix_key(static.agree(theirs))
    reply = ephemeral.public + sealed_key + state.encrypt_and_hash(payload)
    return reply, state.split(static.public, first[KEY_BYTES:])


def finish(prologue: bytes, first: bytes, ephemeral: KeyPair, reply: bytes) -> Agreement:
    """The initiator's keys. It has still to decide whether it trusts the host key."""
    theirs = reply[:KEY_BYTES]
    state = _Transcript(prologue, first)
    state.mix_hash(theirs)
    state.mix_key(ephemeral.agree(theirs))
    host_key = state.decrypt_and_hash(reply[KEY_BYTES:_SEALED_KEY_END])
    state.mix_key(ephemeral.agree(host_key))
    payload = state.decrypt_and_hash(reply[_SEALED_KEY_END:])
    return state.split(host_key, payload)


class _Transcript:
    """The specification's SymmetricState, after the first message. NX uses each key once."""

    def __init__(self, prologue: bytes, first: bytes) -> None:
        self._chain = self._hash = _NAME
        self._key = b""
        for part in prologue, first[:KEY_BYTES], first[KEY_BYTES:]:
            self.mix_hash(part)

    def mix_hash(self, data: bytes) -> None:
        self._hash = hashlib.sha256(self._hash + data).digest()

    def mix_key(self, material: bytes) -> None:
        self._chain, self._key = _hkdf(self._chain, material)

    def encrypt_and_hash(self, plaintext: bytes) -> bytes:
        ciphertext = encrypt(self._key, 0, plaintext, self._hash)
        self.mix_hash(ciphertext)
        return ciphertext

    def decrypt_and_hash(self, ciphertext: bytes) -> bytes:
        plaintext = decrypt(self._key, 0, ciphertext, self._hash)
        self.mix_hash(ciphertext)
        return plaintext

    def split(self, host_key: bytes, payload: bytes) -> Agreement:
        return Agreement(*_hkdf(self._chain, b""), self._hash, host_key, payload)


def _hkdf(chain: bytes, material: bytes) -> tuple[bytes, bytes]:
    key = hmac.digest(chain, material, "sha256")
    first = hmac.digest(key, b"\x01", "sha256")
    return first, hmac.digest(key, first + b"\x02", "sha256")
