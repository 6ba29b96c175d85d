"""What is behind ciphers.py in a browser: libsodium, through runtime/browser/page/sodium.js."""

import functools
import importlib
from typing import Any

_KEY_BYTES = 32
_BASE_POINT = bytes([9]) + bytes(31)

_sodium: Any = importlib.import_module("foretick_sodium")
_aead, _x25519 = _sodium.aead, _sodium.x25519
_to_js: Any = importlib.import_module("pyodide.ffi").to_js


class Forged(Exception):
    """A message does not match its tag."""


class BrowserKey:
    """ChaCha20-Poly1305 with a nonce of 12 bytes, or XChaCha20-Poly1305 with one of 24."""

    def __init__(self, key: bytes, nonce_bytes: int) -> None:
        self._key = _sized(key, _KEY_BYTES)
        self._nonce_bytes = nonce_bytes

    def encrypt(self, nonce: bytes | bytearray, plaintext: bytes, associated: bytes) -> bytes:
        return self._run(nonce, plaintext, associated, True)

    def decrypt(self, nonce: bytes | bytearray, sealed: bytes, associated: bytes) -> bytes:
        return self._run(nonce, sealed, associated, False)

    def _run(self, nonce: bytes | bytearray, text: bytes, associated: bytes, seals: bool) -> bytes:
        given = b"".join((self._key, _sized(nonce, self._nonce_bytes), associated, text))
        result = _aead(_to_js(given), self._nonce_bytes, len(associated), seals)
        if result is None:
            raise Forged
        return bytes(result.to_bytes())


keyed = functools.partial(BrowserKey, nonce_bytes=12)
keyed_for_tokens = functools.partial(BrowserKey, nonce_bytes=24)


class BrowserKeyPair:
    """An X25519 key, with which to agree on a secret."""

    def __init__(self, secret: bytes) -> None:
        self._secret = _sized(secret, _KEY_BYTES)
        self.public = self.agree(_BASE_POINT)

    def agree(self, public: bytes) -> bytes:
        """Raises ValueError if the other side's key is malformed or weak."""
        shared = _x25519(_to_js(self._secret + _sized(public, _KEY_BYTES)))
        if shared is None:
            raise ValueError("a public key is weak")
        return bytes(shared.to_bytes())


def _sized(data: bytes | bytearray, size: int) -> bytes:
    """libsodium takes these by address, and would read past the end of a short one."""
    if len(data) != size:
        raise ValueError(f"a key or a nonce has {len(data)} bytes, and not {size}")
    return bytes(data)
