"""`serve`: a dedicated server. `listening` sets one up, for `host` and the command line too."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import logging
import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from foretick.model.game import Game
from foretick.replay.recorder import Recorder
from foretick.runtime import addresses, browser, online, tokens, upnp
from foretick.runtime.addresses import Invite, Where
from foretick.runtime.carriers.udp import CannotListen, UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.discover import announced
from foretick.runtime.ops.output import spooled
from foretick.runtime.server_loop import ServerLoop
from foretick.runtime.signals import stopping_on_signals
from foretick.saves.saver import Saver
from foretick.server.options import ServerOptions
from foretick.transport.address import IpAddress, describe
from foretick.world.compiled import mention_fallback

log = logging.getLogger("foretick.server")


def serve(
    game: Game[Any],
    address: Where = "",
    *,
    password: str | None = None,
    max_players: int = ServerOptions.max_players,
    share_inputs: bool = False,
    max_byte_rate: float = ServerOptions.max_byte_rate,
    max_future_ms: float | None = None,
    max_rewind_ms: float = ServerOptions.max_rewind_ms,
    token_key: bytes | str | None = None,
    token_lifetime_s: int = ServerOptions.token_lifetime_s,
    public_address: Where | None = None,
    open_port: bool = False,
    rendezvous: str | None = None,
    browsers: bool | str = False,
    announce: str | None = None,
    record: str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    on_ready: Callable[[str], object] | None = None,
    on_code: Callable[[str], object] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Runs a dedicated server, until SIGTERM, Ctrl-C or `stop`. Clients are told why it ended.

    `address` is where it listens: by default every interface, on port 7777. Port 0 takes a free
    one. `on_ready` is given the invite once players can join. The invite names `public_address`,
    or the one that `open_port` got from the router, or else this machine's own. `record` names a
    new file for a replay. `save` names a file that the match goes on from, and is saved to.

    With the URL of a `rendezvous`, `on_code` is given the match's code, and any that replaces it.
    `browsers` lets guests in from the site that the rendezvous serves, or from the one at that URL,
    and logs the link. `announce` lists the match on the LAN under that title.

    With a `token_key` it admits the holders of `issue_token`'s tokens, and others only if there is
    also a `password`. `token_lifetime_s` is how long the tokens of another netcode library last.
    An `OSError` says why it cannot listen, record or use the save. If the game raises, so does
    this.
    """
    if browser.IN_BROWSER:
        raise CannotListen(browser.CANNOT_HOST)
    mention_fallback()
    token_key = None if token_key is None else tokens.read_key(token_key)
    options = ServerOptions.from_arguments(locals())
    with listening(game, options, on_code and (lambda code, _: on_code(code))) as (loop, _, invite):
        if stop is not None:
            loop.after_tick.append(lambda _: loop.stop() if stop.is_set() else None)
        if on_ready is not None:
            on_ready(str(invite))
        loop.run()


@contextlib.contextmanager
def listening(
    game: Game[Any],
    options: ServerOptions,
    on_code: Callable[[str, str | None], object] | None = None,
) -> Iterator[tuple[ServerLoop, IpAddress, Invite]]:
    """A server that is ready to run, the address that it listens at, and its invite.

    `on_code` is given each code, and the link that goes with it if browsers are let in.
    """
    with contextlib.ExitStack() as stack:
        saver = None
        if options.save is not None:
            with spooled():
                saver = Saver(options.save, game)
            stack.callback(saver.close)
        try:
            udp = UdpCarrier(*addresses.parse(options.address))
            stack.callback(udp.close)
            mapped = stack.enter_context(upnp.forwarded(udp.address)) if options.open_port else None
            found = mapped or addresses.from_the_lan(udp.address)
            reached_at = _overridden(found, options.public_address)
            if options.token_key is not None:
                named = tokens.token_address(reached_at)
                options = dataclasses.replace(options, token_address=named)
            registered = gateway = None
            if options.browsers and not importlib.util.find_spec("aiortc"):
                raise CannotListen(
                    "Browsers need the aiortc package: install Foretick with its web extra."
                )
            if options.rendezvous is not None:
                online.check_extra(CannotListen)
                from foretick.runtime.online.registration import RegisteredCarrier

                registered = RegisteredCarrier(udp, options.rendezvous, reached_at)
                stack.callback(registered.close)
                if options.browsers:
                    from foretick.runtime.browser.bridge import GatewayCarrier

                    gateway = GatewayCarrier(registered, udp.address, options.max_players)
                    stack.callback(gateway.close)
        except ValueError as error:
            raise CannotListen(str(error)) from None
        carrier = gateway or registered or udp
        loop = ServerLoop(
            game, options, carrier, SystemClock(), carrier.wait, saver.loaded if saver else None
        )
        stack.enter_context(stopping_on_signals(loop.stop))
        game = loop.server.authority.game
        if saver is not None:
            saver.follow(loop.server)
            stack.callback(saver.wait)  # while a second signal cannot yet cut the last save short
        if options.record is not None:
            stack.callback(Recorder(loop.server, options.record).close)
        invite = Invite(*reached_at, loop.server.listener.fingerprint)
        name = type(game).__name__
        with spooled():
            log.info("Serving %s on %s. The invite is %s", name, describe(udp.address), str(invite))
            if options.token_address is not None:
                log.info("Tokens must name %s.", describe(options.token_address))
        if registered is not None:
            fingerprint = loop.server.listener.fingerprint
            registered.register(fingerprint, partial(_tell_code, options, fingerprint, on_code))
        if options.announce is not None:
            stack.enter_context(announced(game, options, loop, udp.address, str(invite)))
        yield loop, udp.address, invite


def _tell_code(
    options: ServerOptions,
    fingerprint: str,
    on_code: Callable[[str, str | None], object] | None,
    code: str,
) -> None:
    link = None
    if options.browsers:
        own_page = browser.page_of(options.rendezvous or "")
        page = options.browsers if isinstance(options.browsers, str) else own_page
        link = browser.link_to(page, code, fingerprint)
        with spooled():
            log.info("The link for browsers is %s", link)
    if on_code is not None:
        on_code(code, link)


def _overridden(found: IpAddress, public: Where | None) -> IpAddress:
    """`found`, with the host, the port or both replaced by those that the operator gave."""
    host, port = addresses.parse(public or "", default_port=found[1])
    return host or found[0], port or found[1]
