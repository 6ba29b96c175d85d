"""`foretick serve`: a dedicated server, with what an operator needs around it."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import logging
import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from foretick.cli import secrets
from foretick.cli.games import GameName, Settings, fail, failing_on, load_game
from foretick.cli.replay import Record
from foretick.cli.web import Browsers, SiteUrl
from foretick.replay.writer import CannotRecord
from foretick.runtime import addresses
from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.ops import console, output
from foretick.runtime.ops.agones import HealthReporter, IdleExit, Sidecar
from foretick.runtime.ops.metrics import exported
from foretick.runtime.serve import listening
from foretick.saves.file import CannotSave
from foretick.server.options import ServerOptions
from foretick.world.compiled import mention_fallback

AGONES_IDLE_S = 60.0

ListenAddress = Annotated[str, typer.Option(help="Where to listen. Port 0 takes a free one.")]
OpenPort = Annotated[
    bool, typer.Option("--open-port", help="Ask the router to forward the port, by UPnP.")
]
Metrics = Annotated[
    str | None,
    typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics; loopback by default."),
]


class Level(enum.StrEnum):
    """The choices of `--log-level`."""

    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def serve(
    game_name: GameName,
    settings: Settings = None,
    address: ListenAddress = f":{addresses.DEFAULT_PORT}",
    public_address: Annotated[
        str | None, typer.Option(help="Where players reach it, for the invite and for tokens.")
    ] = None,
    max_players: Annotated[
        int, typer.Option(help="Bots do not count.")
    ] = ServerOptions.max_players,
    password_file: Annotated[
        Path | None,
        typer.Option(help=f"Holds the password; by default, ${secrets.PASSWORD_VARIABLE}."),
    ] = None,
    token_key_file: Annotated[
        Path | None,
        typer.Option(help=f"Holds a backend's key; by default, ${secrets.KEY_VARIABLE}."),
    ] = None,
    token_lifetime_s: Annotated[
        int, typer.Option(help="How long the tokens of another netcode library last.")
    ] = ServerOptions.token_lifetime_s,
    share_inputs: Annotated[
        bool, typer.Option("--share-inputs", help="Let players send inputs to each other.")
    ] = False,
    max_byte_rate: Annotated[
        float, typer.Option(help="The most bytes a second to one player.")
    ] = ServerOptions.max_byte_rate,
    max_future_ms: Annotated[
        float | None, typer.Option(help="How far the server predicts for clients; 0 for never.")
    ] = None,
    max_rewind_ms: Annotated[
        float, typer.Option(help="How far back an aimed input's view may reach.")
    ] = ServerOptions.max_rewind_ms,
    open_port: OpenPort = False,
    rendezvous: Annotated[
        str | None, typer.Option(metavar="URL", help="Get a join code from this rendezvous.")
    ] = None,
    browsers: Browsers = False,
    site_url: SiteUrl = None,
    announce: Annotated[
        str | None, typer.Option(metavar="TITLE", help="List the match on the LAN.")
    ] = None,
    record: Record = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from this file, and save to it.")
    ] = None,
    metrics: Metrics = None,
    agones: Annotated[bool, typer.Option("--agones", help="Run in an Agones fleet.")] = False,
    idle_exit_s: Annotated[
        float | None,
        typer.Option(min=0, help="End this long after the last player left; 60 with --agones."),
    ] = None,
    log_level: Annotated[Level, typer.Option(case_sensitive=False)] = Level.INFO,
) -> None:
    """Run a dedicated server. While it runs, type: players, kick ID, or stop."""
    logging.basicConfig(level=log_level.name, format="%(asctime)s %(levelname)s %(message)s")
    mention_fallback()
    game = load_game(game_name, settings)
    with failing_on(ValueError):
        password, token_key = secrets.password(password_file), secrets.token_key(token_key_file)
        options = ServerOptions.from_arguments(locals(), browsers=site_url or browsers)
    if idle_exit_s is None:
        idle_exit_s = AGONES_IDLE_S if agones else float("inf")

    loop = None
    try:
        with contextlib.ExitStack() as stack:
            sidecar = Sidecar() if agones else None
            if sidecar is not None:
                if public_address is None:
                    options = dataclasses.replace(options, public_address=sidecar.public_address())
                stack.callback(sidecar.shut_down)
            say = partial(print, flush=True)  # On Windows, `typer.echo` would go round the spool.
            running = listening(game, options, lambda code, link: say(_news_of(code, link)))
            loop, _, invite = stack.enter_context(running)
            idle = IdleExit(loop, idle_exit_s)
            if metrics is not None:
                stack.enter_context(exported(loop, metrics))
            if sidecar is not None:
                health = HealthReporter(
                    sidecar, loop, str(invite), max_players, idle.expect_players
                )
                stack.enter_context(health.running())
            console.listen(loop, say)
            say(f"Invite: {invite}")
            loop.run()
    except (CannotListen, CannotRecord, CannotSave) as error:
        fail(error)
    except KeyboardInterrupt:
        pass  # the clients have been told
    except Exception as error:
        if loop is None or not loop.game_failed:  # otherwise the server has logged the traceback
            logging.getLogger("foretick.server").exception("The server failed.")
        fail(f"The server stopped because of the {type(error).__name__} above.")
    if output.is_held():  # A server that was told to stop must not wait for its console.
        os._exit(0)


def _news_of(code: str, link: str | None) -> str:
    return f"Code: {code}" if link is None else f"Code: {code}\nLink: {link}"
