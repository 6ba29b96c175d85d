"""netcode 1.02's connect tokens, and what Foretick keeps in their user data.

- Whatever reads a token raises ValueError, and nothing else, if it is malformed.
- Keys stay out of every repr and message.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

from foretick.text import one_line
from foretick.transport.address import Address, Entropy, pack_address, unpack_address
from foretick.transport.ciphers import decrypt_token, encrypt_token
from foretick.transport.netcode.packets import PROTOCOL_ID, REQUEST, TAG_BYTES, VERSION_INFO

KEY_BYTES = 32
TOKEN_BYTES = 2048
USER_DATA_BYTES = 256
MAX_ADDRESSES = 32
MAX_NAME_BYTES = 200
MAX_LIFETIME_S = 24 * 3600
SHORT_LIFETIME_S = 30  # of the tokens that a server mints, and by default of a backend's
TIMEOUT_S = 62  # of silence: a minute's outage, and the time to notice that it is over

_NONCE_BYTES = 24
_PRIVATE_BYTES = 1024
_REQUEST_START = bytes([REQUEST]) + VERSION_INFO + PROTOCOL_ID
_MARK = b"Foretick"

_PUBLIC = struct.Struct("<13s8sQQ24s1024si")  # version, protocol, created, expires, ..., timeout
_PRIVATE = struct.Struct("<Qi")  # client id, timeout
_COUNT = struct.Struct("<I")
_KEYS = struct.Struct("<32s32s")  # client to server, server to client
_USER_DATA = struct.Struct("<8sd8s232p")  # mark, issued, ticket, name
_REQUEST = struct.Struct("<22sQ24s1024s")  # start, expires, nonce, private
_COMPACT = struct.Struct("<Q24s1024s32s32s")  # expires, nonce, private, keys

COMPACT_BYTES = _COMPACT.size


@dataclass(frozen=True, slots=True)
class Token:
    """A token as its holder sees it."""

    addresses: tuple[Address, ...]
    created: int
    expires: int
    nonce: bytes = field(repr=False)
    private: bytes = field(repr=False)
    client_key: bytes = field(repr=False)
    server_key: bytes = field(repr=False)

    def pack(self) -> bytes:
        times = self.created, self.expires
        head = _PUBLIC.pack(VERSION_INFO, PROTOCOL_ID, *times, self.nonce, self.private, TIMEOUT_S)
        tail = _pack_addresses(self.addresses) + self.client_key + self.server_key
        return (head + tail).ljust(TOKEN_BYTES, b"\0")

    def compact(self) -> bytes:
        """Without the padding and the fields that the receiver knows: it fits one datagram."""
        keys = self.client_key, self.server_key
        return _COMPACT.pack(self.expires, self.nonce, self.private, *keys)

    def request(self) -> bytes:
        return _REQUEST.pack(_REQUEST_START, self.expires, self.nonce, self.private)


@dataclass(frozen=True, slots=True)
class Claims:
    """A token's private part, as the server sees it."""

    client_id: int
    addresses: tuple[Address, ...]
    issued: float | None  # another library's token does not say
    expires: int
    name: str | None
    ticket: bytes | None  # names the session that this token rejoins
    client_key: bytes = field(repr=False)
    server_key: bytes = field(repr=False)
    user_data: bytes = field(repr=False)


def issue_token(
    key: bytes,
    addresses: Sequence[Address],
    *,
    client_id: int,
    name: str | None,
    unix_time: float,
    lifetime_s: int,
    entropy: Entropy,
) -> bytes:
    """A 2,048-byte token that lets one client into one of these servers, once."""
    check_key(key)
    if not 1 <= len(addresses) <= MAX_ADDRESSES:
        raise ValueError(f"A token names 1 to {MAX_ADDRESSES} servers, not {len(addresses)}.")
    if not 0 <= client_id < 2**64:
        raise ValueError(f"A client id is between 0 and 2**64 - 1, not {client_id}.")
    if not 1 <= lifetime_s <= MAX_LIFETIME_S:
        raise ValueError(f"A token lasts 1 to {MAX_LIFETIME_S} seconds, not {lifetime_s}.")
    if name is not None and (one_line(name) != name or len(name.encode()) > MAX_NAME_BYTES):
        raise ValueError(f"A name in a token is printable text of at most {MAX_NAME_BYTES} bytes.")
    return mint(
        key, addresses, unix_time, entropy, client_id=client_id, name=name, lifetime_s=lifetime_s
    ).pack()


def check_key(key: bytes) -> None:
    if len(key) != KEY_BYTES:
        raise ValueError(f"A token key is {KEY_BYTES} bytes, not {len(key)}.")


def mint(
    key: bytes,
    addresses: Sequence[Address],
    unix_time: float,
    entropy: Entropy,
    *,
    client_id: int | None = None,
    name: str | None = None,
    ticket: bytes = b"",
    lifetime_s: int = SHORT_LIFETIME_S,
) -> Token:
    """A new token with new session keys. With a `ticket`, it rejoins that session."""
    if client_id is None:
        client_id = int.from_bytes(entropy(8), "little")
    created = int(unix_time)
    expires = created + int(lifetime_s)
    nonce, client_key, server_key = entropy(_NONCE_BYTES), entropy(KEY_BYTES), entropy(KEY_BYTES)
    user_data = _USER_DATA.pack(_MARK, unix_time, ticket, (name or "").encode())
    claims = _PRIVATE.pack(client_id, TIMEOUT_S) + _pack_addresses(addresses)
    claims = (claims + client_key + server_key + user_data).ljust(_PRIVATE_BYTES - TAG_BYTES, b"\0")
    private = encrypt_token(key, nonce, claims, _associated(expires))
    return Token(tuple(addresses), created, expires, nonce, private, client_key, server_key)


def read_token(data: bytes) -> Token:
    if len(data) != TOKEN_BYTES:
        raise ValueError(f"A token is {TOKEN_BYTES:,} bytes, and this one is {len(data):,}.")
    version, protocol, created, expires, nonce, private, _ = _PUBLIC.unpack_from(data)
    if version != VERSION_INFO:
        raise ValueError("This is not a netcode 1.02 token.")
    if protocol != PROTOCOL_ID:
        raise ValueError("This token is for another program, or another version of Foretick.")
    if created > expires:
        raise ValueError("This token is damaged: it expires before it was made.")
    try:
        addresses, at = _unpack_addresses(data, _PUBLIC.size)
    except ValueError as error:
        raise ValueError(f"This token is damaged: {error}.") from None
    return Token(addresses, created, expires, nonce, private, *_KEYS.unpack_from(data, at))


def read_compact(data: bytes, address: Address) -> Token:
    if len(data) != COMPACT_BYTES:
        raise ValueError(f"A compact token is {COMPACT_BYTES:,} bytes, not {len(data):,}.")
    expires, *rest = _COMPACT.unpack(data)
    return Token((address,), max(0, expires - SHORT_LIFETIME_S), expires, *rest)


def is_request(datagram: bytes) -> bool:
    return len(datagram) == _REQUEST.size and datagram.startswith(_REQUEST_START)


def is_request_of_any_protocol(datagram: bytes) -> bool:
    return len(datagram) == _REQUEST.size and datagram.startswith(VERSION_INFO, 1)


def expiry_of(request: bytes) -> int:
    expires: int = _REQUEST.unpack(request)[1]
    return expires


def open_request(request: bytes, key: bytes, unix_time: float) -> Claims | None:
    """What a well-formed request claims; None if it has expired or this key did not seal it."""
    _, expires, nonce, private = _REQUEST.unpack(request)
    if expires <= unix_time:
        return None
    try:
        return read_claims(decrypt_token(key, nonce, private, _associated(expires)), expires)
    except ValueError:
        return None


def read_claims(data: bytes, expires: int) -> Claims:
    """Reads the 1,008 decrypted bytes, which hold even 32 IPv6 addresses with room to spare."""
    client_id, _ = _PRIVATE.unpack_from(data)
    addresses, at = _unpack_addresses(data, _PRIVATE.size)
    client_key, server_key = _KEYS.unpack_from(data, at)
    user_data = data[at + _KEYS.size :][:USER_DATA_BYTES]
    mark, issued, ticket, name = _USER_DATA.unpack(user_data)
    if mark != _MARK:
        issued, ticket, name = None, b"", b""
    return Claims(
        client_id,
        addresses,
        issued,
        expires,
        one_line(name.decode(errors="replace")) or None,
        ticket if any(ticket) else None,
        client_key,
        server_key,
        user_data,
    )


def _associated(expires: int) -> bytes:
    return VERSION_INFO + PROTOCOL_ID + expires.to_bytes(8, "little")


def _pack_addresses(addresses: Sequence[Address]) -> bytes:
    return _COUNT.pack(len(addresses)) + b"".join(map(pack_address, addresses))


def _unpack_addresses(data: bytes, at: int) -> tuple[tuple[Address, ...], int]:
    (count,) = _COUNT.unpack_from(data, at)
    if not 1 <= count <= MAX_ADDRESSES:
        raise ValueError(f"it names {count} servers")
    at += _COUNT.size
    addresses = []
    for _ in range(count):
        address, at = unpack_address(data, at)
        addresses.append(address)
    return tuple(addresses), at
