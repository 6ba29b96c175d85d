"""Accounts, and how a client proves that one is its own.

    token:42           a backend's token, by its client id
    key:mfrggzdf...    a key that the player keeps, by the hash of its public half
    guest:9f86d081...  neither, so it lasts for one join

The prefix is always the server's choice, so an account of one kind cannot spell one of another.

A claim is its kind, the public key, and a proof: an HMAC of the handshake's hash, under the secret
on which that key and the server's agree. Only those two can make it, and it is worth nothing in
another handshake, so a server cannot pass it on.
"""

import base64
import hashlib
import hmac
import struct

from foretick.transport.admission.noise import Agreement
from foretick.transport.ciphers import KeyPair

_CLAIM = struct.Struct("<B32s32s")  # kind, public key, proof
_NONE, _KEPT, _THROWAWAY = range(3)
_LABEL = b"Foretick identity"
_NAME_BYTES = 20


class Identity:
    """A player's secret key. A host who keeps none has a throwaway one, for its server to know."""

    def __init__(self, secret: bytes, *, is_kept: bool = True) -> None:
        self._key = KeyPair(secret)
        self._kind = _KEPT if is_kept else _THROWAWAY
        self.account = _key_account(self._kind, self._key.public)

    def claim(self, agreement: Agreement) -> bytes:
        proof = _proof(self._key.agree(agreement.host_key), agreement)
        return _CLAIM.pack(self._kind, self._key.public, proof)


def proven_account(claim: bytes, host_key: KeyPair, agreement: Agreement) -> str:
    """The account, or "" if none is claimed. Raises ValueError if the claim is false."""
    kind, public, proof = _CLAIM.unpack(claim[: _CLAIM.size].ljust(_CLAIM.size, b"\0"))
    if kind == _NONE:
        return ""
    if kind > _THROWAWAY or not hmac.compare_digest(
        proof, _proof(host_key.agree(public), agreement)
    ):
        raise ValueError("an identity's proof is wrong")
    return _key_account(kind, public)


def token_account(client_id: int) -> str:
    return f"token:{client_id}"


def guest_account(random_id: int) -> str:
    return f"guest:{random_id:016x}"


def is_guest(account: str) -> bool:
    return account.startswith("guest:")


def _key_account(kind: int, public: bytes) -> str:
    name = base64.b32encode(hashlib.sha256(public).digest()[:_NAME_BYTES]).decode().lower()
    return f"key:{name}" if kind == _KEPT else f"guest:{name}"


def _proof(shared: bytes, agreement: Agreement) -> bytes:
    return hmac.digest(shared, _LABEL + agreement.handshake_hash, "sha256")
