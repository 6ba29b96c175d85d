"""Every cipher that Foretick uses. No other module imports a cryptography library.

A platform with other libraries, such as a browser, has only this module to replace. Hashes are not
here, since Python itself has them.
"""

import importlib
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from nacl import bindings
from nacl.exceptions import CryptoError

Keyed = Callable[[bytes | bytearray, bytes, bytes], bytes]  # takes nonce, text, associated data

Forged = InvalidTag

_FORGED = "a message is forged or damaged"


try:
    # By name: import-linter cannot see a .pyx, and would take this for `import foretick`.
    _SodiumKey = importlib.import_module("foretick.transport._sodium").SodiumKey
except (ImportError, AttributeError):  # There was no compiler, or PyNaCl is built another way.
    _SodiumKey = None


def _keyed(key: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(key) if _SodiumKey is None else _SodiumKey(key, Forged)


def encryptor(key: bytes) -> Keyed:
    """ChaCha20-Poly1305 under one key: a library's own function, with no wrapper to pay for."""
    return _keyed(key).encrypt


def decryptor(key: bytes) -> Keyed:
    """The reverse of `encryptor`. What it returns raises `Forged`."""
    return _keyed(key).decrypt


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
    return bindings.crypto_aead_xchacha20poly1305_ietf_encrypt(plaintext, associated, nonce, key)


def decrypt_token(key: bytes, nonce: bytes, sealed: bytes, associated: bytes) -> bytes:
    try:
        return bindings.crypto_aead_xchacha20poly1305_ietf_decrypt(sealed, associated, nonce, key)
    except CryptoError:
        raise ValueError(_FORGED) from None


class KeyPair:
    """An X25519 key, with which to agree on a secret."""

    def __init__(self, secret: bytes) -> None:
        self._private = X25519PrivateKey.from_private_bytes(secret)
        self.public = self._private.public_key().public_bytes_raw()

    def agree(self, public: bytes) -> bytes:
        """Raises ValueError if the other side's key is malformed or weak."""
        return self._private.exchange(X25519PublicKey.from_public_bytes(public))
