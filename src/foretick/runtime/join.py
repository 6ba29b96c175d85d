"""`join`: a client on a real socket."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from foretick.client.client import Client
from foretick.client.connection import Disconnected
from foretick.client.identity_file import IdentityPath, load_identity
from foretick.client.joining import Joining
from foretick.link import Link
from foretick.model.game import Game
from foretick.runtime import addresses, online, tokens
from foretick.runtime.addresses import Where
from foretick.runtime.carriers.conditioner import LinkConditioner
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import codes
from foretick.transport import Carrier, Clock, IpAddress, reasons
from foretick.transport.admission import packets as admission
from foretick.transport.admission.client import TokenRequest
from foretick.transport.client import NO_ANSWER_S
from foretick.transport.netcode.tokens import read_token
from foretick.world.compiled import mention_fallback

G = TypeVar("G", bound=Game[Any])

_POLL_S = 0.002
_MOST_PER_POLL = 2048  # datagrams
_MAX_ADDRESSES = 8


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
) -> Client[G]:
    """Joins a match, and returns once admitted. `Disconnected` says why it could not.

    `address` is an invite, `"host"`, `"host:port"`, `"[IPv6]:port"` or `(host, port)`. Only an
    invite proves that the server is the one that was meant. A backend's `token`, as bytes or in
    base64, names its server and takes the place of `address`. `link` is a `lab.Link`, laid over
    the real connection. With the URL of a `rendezvous`, `address` may also be a code.
    """
    mention_fallback()
    if (address is None) == (token is None):
        raise TypeError("join takes either an address or a token, which names its server.")
    joining = partial(
        Joining,
        game,
        clock=SystemClock(),
        entropy=os.urandom,
        name=name,
        password=password,
        prediction=prediction,
        share_inputs=share_inputs,
        identity=None if identity is None or token else load_identity(identity),
    )
    if rendezvous is not None and codes.is_meant_as_code(address):
        return _join_by_code(joining, str(address), rendezvous, link)
    invite, candidates = None, []
    try:  # a player typed or was sent these, so a mistake in them is not the program's
        if address is not None:
            invite = addresses.parse_invite(address)
            found = addresses.resolve(invite.host, invite.port)
            candidates = [addresses.from_here(each) for each in found[:_MAX_ADDRESSES]]
        if isinstance(token, str):
            token = tokens.token_from_text(token)
        if token is not None:
            read_token(token)
    except ValueError as error:
        raise Disconnected(str(error)) from None

    carrier, clock = LinkConditioner(UdpCarrier(timestamps=True)), SystemClock()
    try:
        server = _first_to_answer(carrier, clock, candidates) if candidates else None
        carrier.link = link
        return admitted(
            joining(
                carrier,
                address=server,
                fingerprint=None if invite is None else invite.fingerprint,
                token=token,
                invite="" if invite is None else str(invite),
            )
        )
    except BaseException:
        carrier.close()
        raise


def _join_by_code(
    joining: Callable[..., Joining[G]], text: str, url: str, link: Link | None
) -> Client[G]:
    online.check_extra(Disconnected)
    from foretick.runtime.online.connection import check_url
    from foretick.runtime.online.search import CodeCarrier

    try:
        code = codes.read_code(text)
        check_url(url)
    except ValueError as error:
        raise Disconnected(str(error)) from None
    found = CodeCarrier(UdpCarrier(timestamps=True), url, code)
    carrier = LinkConditioner(found)
    try:
        carrier.link = link
        while (fingerprint := found.poll()) is None:
            time.sleep(_POLL_S)
        return admitted(
            joining(carrier, address=code, fingerprint=fingerprint, invite=code, route=found.route)
        )
    except BaseException:
        carrier.close()
        raise


def admitted(joining: Joining[G]) -> Client[G]:
    """Blocks until the client can play."""
    while (client := joining.poll()) is None:
        time.sleep(_POLL_S)
    return client


def _first_to_answer(carrier: Carrier, clock: Clock, candidates: list[IpAddress]) -> IpAddress:
    """Says hello to all of a host's addresses at once, since a dead one takes 5 s to tell."""
    if len(candidates) == 1:
        return candidates[0]
    requests = {address: TokenRequest(address, None, os.urandom) for address in candidates}
    deadline = clock.now() + NO_ANSWER_S
    while clock.now() < deadline:
        for address, request in requests.items():
            if hello := request.poll(clock.now()):
                carrier.send([(hello, address)])
        time.sleep(_POLL_S)
        for _, datagram, source in carrier.receive(_MOST_PER_POLL):
            for address, request in requests.items():
                is_reply = source == address and datagram.startswith(admission.MAGIC)
                if is_reply and request.receive(datagram):
                    return address
    raise Disconnected(reasons.no_answer(candidates[0]))
