"""What is behind ciphers.py everywhere but in a browser: `cryptography` and PyNaCl."""

import importlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from nacl import bindings
from nacl.exceptions import CryptoError

Forged = InvalidTag

try:
    # By name: import-linter cannot see a .pyx, and would take this for `import foretick`.
    _SodiumKey = importlib.import_module("foretick.transport._sodium").SodiumKey
except (ImportError, AttributeError):  # There was no compiler, or PyNaCl is built another way.
    _SodiumKey = None


def keyed(key: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(key) if _SodiumKey is None else _SodiumKey(key, Forged)


class XChaCha20Poly1305:
    """PyNaCl's functions, with the methods of `ChaCha20Poly1305`."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def encrypt(self, nonce: bytes, plaintext: bytes, associated: bytes) -> bytes:
        seal = bindings.crypto_aead_xchacha20poly1305_ietf_encrypt
        return seal(plaintext, associated, nonce, self._key)

    def decrypt(self, nonce: bytes, sealed: bytes, associated: bytes) -> bytes:
        unseal = bindings.crypto_aead_xchacha20poly1305_ietf_decrypt
        try:
            return unseal(sealed, associated, nonce, self._key)
        except CryptoError:
            raise Forged from None


keyed_for_tokens = XChaCha20Poly1305


class KeyPair:
    """An X25519 key, with which to agree on a secret."""

    def __init__(self, secret: bytes) -> None:
        self._private = X25519PrivateKey.from_private_bytes(secret)
        self.public = self._private.public_key().public_bytes_raw()

    def agree(self, public: bytes) -> bytes:
        """Raises ValueError if the other side's key is malformed or weak."""
        return self._private.exchange(X25519PublicKey.from_public_bytes(public))
