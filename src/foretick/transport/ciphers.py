"""Every cipher that Foretick uses, from the libraries that the platform has.

Only the two modules behind this one import a cryptography library. Hashes are not here, since
Python itself has them.
"""

import sys
from collections.abc import Callable

if sys.platform == "emscripten":
    from foretick.transport.browser_ciphers import BrowserKeyPair as KeyPair
    from foretick.transport.browser_ciphers import Forged, keyed, keyed_for_tokens
else:
    from foretick.transport.native_ciphers import Forged, KeyPair, keyed, keyed_for_tokens

__all__ = ["Forged", "KeyPair"]

Keyed = Callable[[bytes | bytearray, bytes, bytes], bytes]  # takes nonce, text, associated data

_FORGED = "a message is forged or damaged"


def encryptor(key: bytes) -> Keyed:
    """ChaCha20-Poly1305 under one key: a library's own function, with no wrapper to pay for."""
    return keyed(key).encrypt


def decryptor(key: bytes) -> Keyed:
    """The reverse of `encryptor`. What it returns raises `Forged`."""
    return keyed(key).decrypt


def encrypt(key: bytes, nonce: bytes, plaintext: bytes, associated: bytes = b"") -> bytes:
    return encryptor(key)(nonce, plaintext, associated)


def decrypt(key: bytes, nonce: bytes, ciphertext: bytes, associated: bytes = b"") -> bytes:
    try:
        return decryptor(key)(nonce, ciphertext, associated)
    except Forged:
        raise ValueError(_FORGED) from None


def counter_nonce(count: int) -> bytes:
    """The nonce of a key's message number `count`, as both Noise and netcode write it."""
    return bytes(4) + count.to_bytes(8, "little")


def encrypt_token(key: bytes, nonce: bytes, plaintext: bytes, associated: bytes) -> bytes:
    """XChaCha20-Poly1305, whose 24-byte nonce is long enough to be drawn at random."""
    return keyed_for_tokens(key).encrypt(nonce, plaintext, associated)


def decrypt_token(key: bytes, nonce: bytes, sealed: bytes, associated: bytes) -> bytes:
    try:
        return keyed_for_tokens(key).decrypt(nonce, sealed, associated)
    except Forged:
        raise ValueError(_FORGED) from None
