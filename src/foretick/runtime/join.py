"""`join`: a client on a real socket."""

from __future__ import annotations

import os
import time
from typing import Any, TypeVar

from foretick.client.client import Client
from foretick.client.identity_file import IdentityPath
from foretick.client.joining import Joining
from foretick.link import Link
from foretick.model.game import Game
from foretick.runtime import finding
from foretick.runtime.addresses import Where
from foretick.runtime.clock import SystemClock
from foretick.world.compiled import mention_fallback

G = TypeVar("G", bound=Game[Any])

_POLL_S = 0.002


def join(
    game: type[G],
    address: Where | None = None,
    *,
    name: str = "Player",
    password: str | None = None,
    prediction: str = "auto",
    share_inputs: bool = False,
    link: Link | None = None,
    token: bytes | str | None = None,
    identity: IdentityPath | None = None,
    rendezvous: str | None = None,
    wait: bool = True,
) -> Client[G]:
    """Joins a match, and returns once admitted. `Disconnected` says why it could not.

    `address` is an invite, `"host"`, `"host:port"`, `"[IPv6]:port"` or `(host, port)`. Only an
    invite proves that the server is the one that was meant. A backend's `token`, as bytes or in
    base64, names its server and takes the place of `address`. `link` is a `lab.Link`, laid over
    the real connection. With the URL of a `rendezvous`, `address` may also be a code.
    `identity` names the file of the key behind this player's account.

    With `wait=False` it returns at once, and the client's `update` does the joining.
    """
    mention_fallback()
    if (address is None) == (token is None):
        raise TypeError("join takes either an address or a token, which names its server.")
    way = finding.way_in(address, token, rendezvous, password, None if token else identity)
    try:
        way.carrier.link = link
        joining = Joining(
            game,
            way.carrier,
            SystemClock(),
            os.urandom,
            way.search,
            name=name,
            prediction=prediction,
            share_inputs=share_inputs,
            invite=way.invite,
            route=way.route,
        )
        return admitted(joining) if wait else joining.client
    except BaseException:
        way.carrier.close()
        raise


def admitted(joining: Joining[G]) -> Client[G]:
    """Blocks until the client can play."""
    while (client := joining.poll()) is None:
        time.sleep(_POLL_S)
    return client
