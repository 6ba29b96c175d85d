"""`foretick rendezvous`: the service behind join codes."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foretick.cli import secrets
from foretick.cli.games import failing_on
from foretick.cli.serve import Level, ListenAddress, Metrics
from foretick.runtime import addresses, online
from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.online.service.directory import RendezvousOptions
from foretick.runtime.ops.metrics import published
from foretick.runtime.signals import stopping_on_signals
from foretick.transport import IpAddress
from foretick.transport.address import describe

if TYPE_CHECKING:
    from foretick.runtime.online.service.server import Rendezvous

log = logging.getLogger("foretick.rendezvous")

DEFAULT_PORT = 7700
TURN_PORT = 3478

_SHORTEST_SAFE_SECRET = 20


def rendezvous(
    address: ListenAddress = f":{DEFAULT_PORT}",
    public_address: Annotated[
        str, typer.Option(help="Where players reach its UDP port; by default, at the URL's host.")
    ] = "",
    secret_file: Annotated[
        Path | None,
        typer.Option(help=f"Lets codes outlast a restart; by default, ${secrets.LEASE_VARIABLE}."),
    ] = None,
    turn: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Where players reach a coturn relay.")
    ] = None,
    turn_secret_file: Annotated[
        Path | None,
        typer.Option(help=f"Holds coturn's secret; by default, ${secrets.TURN_VARIABLE}."),
    ] = None,
    turn_lifetime_s: Annotated[
        float, typer.Option(min=1, max=86_400, help="How long credentials for the relay last.")
    ] = RendezvousOptions.turn_lifetime_s,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve this site from `foretick web` too.")
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="IP[/BITS]", help="A proxy whose X-Forwarded-For is believed."),
    ] = None,
    max_hosts: Annotated[int, typer.Option(min=1)] = RendezvousOptions.max_hosts,
    max_hosts_per_address: Annotated[
        int, typer.Option(min=1)
    ] = RendezvousOptions.max_hosts_per_address,
    metrics: Metrics = None,
    log_level: Annotated[Level, typer.Option(case_sensitive=False)] = Level.INFO,
) -> None:
    """Give out join codes, and introduce guests to hosts."""
    logging.basicConfig(level=log_level.name, format="%(asctime)s %(levelname)s %(message)s")
    with failing_on(ValueError, CannotListen), contextlib.ExitStack() as stack:
        online.check_extra(CannotListen)
        from foretick.runtime.online.service.server import Rendezvous

        secret = _secret(secret_file, secrets.LEASE_VARIABLE)
        turn_secret = _secret(turn_secret_file, secrets.TURN_VARIABLE)
        if (turn and not turn_secret) or (turn_secret_file and not turn):
            raise ValueError("A relay needs both --turn and --turn-secret-file.")
        if site is not None and not site.is_dir():
            raise ValueError(f"There is no folder at {site}: `foretick web --out` makes a site.")
        if site is not None and not (site / "index.html").is_file():
            log.warning("Nothing in %s is served until it has an index.html.", site)
        options = RendezvousOptions(
            secret=secret or os.urandom(32),
            turn=_relay_address(turn) if turn else None,
            turn_secret=turn_secret,
            turn_lifetime_s=turn_lifetime_s,
            max_hosts=max_hosts,
            max_hosts_per_address=max_hosts_per_address,
        )
        service = Rendezvous(
            addresses.parse(address, DEFAULT_PORT),
            options,
            public_address=addresses.parse(public_address, default_port=0),
            proxies=[ipaddress.ip_network(each, strict=False) for each in proxy or ()],
            site=site,
        )
        if metrics is not None:
            stack.enter_context(published(metrics, log)).register(service)
        if not secret:
            log.info("With no --secret-file, hosts get new codes if this restarts.")
        if not turn:
            log.info("With no --turn, some routers will keep their players out.")
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_run(service))


async def _run(service: Rendezvous) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    url = f"ws://{describe(addresses.from_the_lan(service.address))}"
    with stopping_on_signals(lambda: loop.call_soon_threadsafe(stop.set)):
        await service.run(stop, lambda: typer.echo(f"Rendezvous: {url}"))


def _secret(file: Path | None, variable: str) -> bytes:
    text = (secrets.read(file, variable) or "").strip()
    if 0 < len(text) < _SHORTEST_SAFE_SECRET:
        log.warning(
            "%s is short enough to guess; `foretick token --new-key` makes one.", file or variable
        )
    return text.encode()


def _relay_address(turn: str) -> IpAddress:
    host, port = addresses.parse(turn, TURN_PORT)
    found = addresses.resolve_one(host, port) if host and port else None
    if found is None or addresses.is_wildcard(found[0]):
        raise ValueError(f"--turn must say where players reach the relay, not {turn!r:.100}.")
    return found
