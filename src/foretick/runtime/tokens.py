"""Tokens for a studio's backend, and the key that it shares with its servers.

No message here quotes a key or a token.
"""

from __future__ import annotations

import base64
import os
import time
from collections.abc import Sequence

from foretick import transport
from foretick.model.player import check_name
from foretick.runtime import addresses
from foretick.runtime.addresses import Where
from foretick.transport import IpAddress
from foretick.transport.netcode.tokens import KEY_BYTES, SHORT_LIFETIME_S, check_key


def issue_token(
    key: bytes | str,
    address: Where | list[str] | list[tuple[str, int]],
    *,
    client_id: int,
    name: str | None = None,
    lifetime_s: int = SHORT_LIFETIME_S,
) -> bytes:
    """A netcode 1.02 connect token, which lets one client in once: `join(Game, token=...)`.

    `key` is the server's `token_key`: 32 bytes, or 64 hex digits. `address` is its
    `public_address`, or a list of servers to try in turn. `client_id` is the player's account, and
    holds one place on a server. A `name` overrides the one that the client asks for.
    The token holds session keys, so send it to the player over TLS.
    """
    servers: Sequence[Where] = address if isinstance(address, list) else [address]
    if not isinstance(client_id, int):
        raise TypeError(f"A client id is an int, not {client_id!r:.60}.")
    return transport.issue_token(
        read_key(key),
        [token_address(server) for server in servers],
        client_id=client_id,
        name=None if name is None else check_name(name),
        unix_time=time.time(),
        lifetime_s=lifetime_s,
        entropy=os.urandom,
    )


def token_address(where: Where) -> IpAddress:
    """A server's address as a token names it. The backend and the server must agree on it."""
    host, port, _ = addresses.parse_invite(where)
    address = addresses.resolve_one(host, port)
    if addresses.is_wildcard(address[0]):
        raise ValueError(f"A token must name an address that players can reach, not {host}.")
    return address


def read_key(key: bytes | str) -> bytes:
    if isinstance(key, str):
        try:
            key = bytes.fromhex(key)
        except ValueError:
            key = b""
        if len(key) != KEY_BYTES:
            raise ValueError(f"A token key in text is {2 * KEY_BYTES} hex digits.")
    if not isinstance(key, bytes):
        raise TypeError(f"A token key is bytes or hex digits, not {type(key).__name__}.")
    check_key(key)
    return key


def token_from_text(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("This token is damaged: it is not base64.") from None
