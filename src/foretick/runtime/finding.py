"""From what a player typed to the server's address, without ever blocking.

Each search is a generator that yields while it waits. What the system offers only as a blocking
call, such as looking up a name, runs on a thread.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from foretick.client.connection import Disconnected
from foretick.client.identity_file import IdentityPath, load_identity
from foretick.client.joining import Destination, Search
from foretick.client.stats import Route
from foretick.runtime import addresses, browser, online, tokens
from foretick.runtime.addresses import Invite, Where
from foretick.runtime.carriers.conditioner import LinkConditioner
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import codes
from foretick.transport import Carrier, IpAddress, reasons
from foretick.transport.admission import packets as admission
from foretick.transport.admission.client import TokenRequest
from foretick.transport.client import NO_ANSWER_S
from foretick.transport.netcode.tokens import read_token

T = TypeVar("T")

_MOST_PER_POLL = 2048  # datagrams
_MAX_ADDRESSES = 8


class WayIn(NamedTuple):
    """A carrier, the search for the server over it, and what friends can be told."""

    carrier: LinkConditioner
    search: Search
    invite: str = ""
    route: Route | None = None


def way_in(
    address: Where | None,
    token: bytes | str | None,
    rendezvous: str | None,
    password: str | None,
    identity: IdentityPath | None,
) -> WayIn:
    """A player typed or was sent these, so the search raises `Disconnected` for a mistake."""
    if browser.IN_BROWSER:
        from foretick.runtime.browser.guest import ChannelCarrier

        channel = ChannelCarrier()
        search = channel.search(address, password, identity)
        return WayIn(LinkConditioner(channel), search, str(address or ""), channel.route)
    udp = UdpCarrier(timestamps=True)
    try:
        way = _over_udp(udp, address, token, rendezvous)
    except BaseException:
        udp.close()
        raise
    return way._replace(search=_with_credentials(way.search, password, identity))


def _over_udp(
    udp: UdpCarrier, address: Where | None, token: bytes | str | None, rendezvous: str | None
) -> WayIn:
    try:
        if token is not None:
            return WayIn(LinkConditioner(udp), _by_token(token))
        assert address is not None
        if rendezvous is not None and codes.is_meant_as_code(address):
            return _by_code(udp, str(address), rendezvous)
        invite = addresses.parse_invite(address)
    except ValueError as error:
        return WayIn(LinkConditioner(udp), _refusal(str(error)))
    carrier = LinkConditioner(udp)
    return WayIn(carrier, _by_name(carrier, invite), str(invite))


def _with_credentials(
    search: Search, password: str | None, identity: IdentityPath | None
) -> Search:
    try:
        key = None if identity is None else (yield from _on_a_thread(load_identity, identity))
        destination = yield from search
    except ValueError as error:
        raise Disconnected(str(error)) from None
    return destination._replace(password=password, identity=key)


def _refusal(reason: str) -> Search:
    yield
    raise Disconnected(reason)


def _by_token(token: bytes | str) -> Search:
    yield
    data = tokens.token_from_text(token) if isinstance(token, str) else token
    read_token(data)
    return Destination(token=data)


def _by_code(udp: UdpCarrier, text: str, url: str) -> WayIn:
    online.check_extra(ValueError)
    from foretick.runtime.online.connection import check_url
    from foretick.runtime.online.search import CodeCarrier

    code = codes.read_code(text)
    check_url(url)
    carrier = CodeCarrier(udp, url, code)

    def search() -> Search:
        while (fingerprint := carrier.poll()) is None:
            yield
        return Destination(code, fingerprint)

    return WayIn(LinkConditioner(carrier), search(), code, carrier.route)


def _by_name(carrier: Carrier, invite: Invite) -> Search:
    found = yield from _on_a_thread(addresses.resolve, invite.host, invite.port)
    candidates = [addresses.from_here(each) for each in found[:_MAX_ADDRESSES]]
    return Destination((yield from _first_to_answer(carrier, candidates)), invite.fingerprint)


def _first_to_answer(
    carrier: Carrier, candidates: list[IpAddress]
) -> Generator[None, None, IpAddress]:
    """Says hello to all of a host's addresses at once, since a dead one takes 5 s to tell."""
    if len(candidates) == 1:
        return candidates[0]
    requests = {address: TokenRequest(address, None, os.urandom) for address in candidates}
    deadline = SystemClock.now() + NO_ANSWER_S
    while SystemClock.now() < deadline:
        for address, request in requests.items():
            if hello := request.poll(SystemClock.now()):
                carrier.send([(hello, address)])
        yield
        for _, datagram, source in carrier.receive(_MOST_PER_POLL):
            for address, request in requests.items():
                is_reply = source == address and datagram.startswith(admission.MAGIC)
                if is_reply and request.receive(datagram):
                    return address
    raise Disconnected(reasons.no_answer(candidates[0]))


def _on_a_thread(call: Callable[..., T], *arguments: object) -> Generator[None, None, T]:
    """Yields until the call is done. Unlike an executor's, the thread never holds up the exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="foretick-join", daemon=True).start()
    while not outcome.done():
        yield
    return outcome.result()
