"""`foretick demo` and `foretick arena`. The arena and pygame are imported only when one is run."""

from __future__ import annotations

import contextlib
import getpass
import logging
from typing import TYPE_CHECKING, Annotated

import typer

import foretick as ft
from foretick.cli.games import ARENA, fail, failing_on, load_class
from foretick.cli.lab import lab
from foretick.cli.replay import Record, ReplayFile, reading
from foretick.cli.secrets import PASSWORD_VARIABLE
from foretick.cli.serve import ListenAddress, OpenPort
from foretick.cli.web import Browsers, SiteUrl
from foretick.lab import Link
from foretick.model.player import check_name
from foretick.runtime.addresses import DEFAULT_PORT
from foretick.server.options import ServerOptions

if TYPE_CHECKING:
    from foretick.arena import Arena

DEMO_LINK = Link(rtt_ms=150)
DEMO_LAB_S = 10.0
NO_DISPLAY = "There is no display to open a window on"

arena = typer.Typer()

MapNames = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="NAME|FILE",
        help="keep, bridges, pit, or a file. Several take turns; by default, those three.",
    ),
]
Bots = Annotated[int, typer.Option(help="Bots on the server.")]
Name = Annotated[str | None, typer.Option(help="Your name; by default, your login name.")]
Password = Annotated[
    str | None, typer.Option(envvar=PASSWORD_VARIABLE, help="The match's password.")
]
ShareInputs = Annotated[
    bool,
    typer.Option("--share-inputs", help="Share inputs directly. Peers learn your address."),
]
Spectate = Annotated[bool, typer.Option("--spectate", help="Watch; V joins in.")]
Seconds = Annotated[float | None, typer.Option(help="Quit after this long.")]
PublicAddress = Annotated[str | None, typer.Option(help="Where friends reach you, for the invite.")]
Rendezvous = Annotated[
    str | None,
    typer.Option(metavar="URL", envvar="FORETICK_RENDEZVOUS", help="The service for join codes."),
]


def demo(
    map_names: MapNames = None,
    bots: Bots = 4,
    name: Name = None,
    rendezvous: Rendezvous = None,
    browsers: Browsers = False,
    site_url: SiteUrl = None,
    record: Record = None,
    seconds: Seconds = None,
) -> None:
    """Play the arena against bots, at 150 ms of simulated lag."""
    game, name = _game(map_names, bots), _name(name)
    site = _site(browsers, site_url, rendezvous)
    _check_seconds(seconds)
    from foretick.arena import app

    if not app.has_display():
        typer.echo(f"{NO_DISPLAY}, so bots play the arena in the lab instead.\n")
        settings = [f"map_text={game.map_text}", f"next_maps={game.next_maps!r}"]
        return lab(
            ARENA,
            players=max(1, bots),
            seconds=seconds or DEMO_LAB_S,
            settings=settings,
            record=record,
        )
    with ft.host(
        game,
        ":0" if site else "127.0.0.1:0",
        name=name,
        link=DEMO_LINK,
        rendezvous=rendezvous if site else None,
        browsers=site,
        record=record,
    ) as client:
        _print_link(client)
        app.play(client, seconds=seconds)


@arena.callback(invoke_without_command=True)
def menu(
    context: typer.Context,
    map_names: MapNames = None,
    name: Name = None,
    rendezvous: Rendezvous = None,
    browsers: Browsers = False,
    site_url: SiteUrl = None,
    address: ListenAddress = f":{DEFAULT_PORT}",
    public_address: PublicAddress = None,
    open_port: OpenPort = False,
    seconds: Seconds = None,
) -> None:
    """Play the reference game with friends. With no command, it opens a menu."""
    if command := context.invoked_subcommand:
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            fail(f"Put the options after the command: foretick arena {command} --OPTION.")
        return
    game, name = _game(map_names, bots=0), _name(name)
    site = _site(browsers, site_url, rendezvous)
    _check_seconds(seconds)
    from foretick.arena import app
    from foretick.arena.menu.screens import Network, run_menu

    if not app.has_display():
        fail(f"{NO_DISPLAY}; to see what needs none, run: foretick --help")
    logging.basicConfig(format="%(message)s")
    network = Network(rendezvous or None, address, public_address, open_port, site)
    run_menu(game, name, network, seconds)


@arena.command()
def host(
    map_names: MapNames = None,
    bots: Bots = 0,
    score_limit: Annotated[int, typer.Option(help="The kills that win a round.")] = 10,
    name: Name = None,
    password: Password = None,
    address: ListenAddress = f":{DEFAULT_PORT}",
    public_address: PublicAddress = None,
    open_port: OpenPort = False,
    rendezvous: Rendezvous = None,
    browsers: Browsers = False,
    site_url: SiteUrl = None,
    share_inputs: ShareInputs = False,
    spectate: Spectate = False,
    record: Record = None,
    seconds: Seconds = None,
) -> None:
    """Host a match and play in it. You wait as long for the server as your friends do."""
    game, name = _game(map_names, bots, score_limit), _name(name)
    site = _site(browsers, site_url, rendezvous)
    _check_seconds(seconds)
    if password == "":
        fail("--password is empty, which would let anyone in; leave it out to mean that.")
    from foretick.arena import app

    if not app.has_display():
        fail(f"{NO_DISPLAY}; for a server without one, run: foretick serve {ARENA}")
    logging.basicConfig(format="%(message)s")  # such as why the router refused
    with ft.host(
        game,
        address,
        name=name,
        password=password,
        fair=True,
        share_inputs=share_inputs,
        public_address=public_address,
        open_port=open_port,
        rendezvous=rendezvous or None,
        browsers=site,
        record=record,
    ) as client:
        typer.echo(f"Friends join with: foretick arena join {client.invite}")
        if client.code:
            typer.echo(f"Or, with the same rendezvous, by the code: {client.code}")
        _print_link(client)
        app.play(client, spectate=spectate, seconds=seconds)


@arena.command()
def join(
    address: Annotated[
        str, typer.Argument(metavar="ADDRESS", help="A code, an invite, or HOST[:PORT].")
    ],
    name: Name = None,
    password: Password = None,
    rendezvous: Rendezvous = None,
    share_inputs: ShareInputs = False,
    spectate: Spectate = False,
    seconds: Seconds = None,
) -> None:
    """Join a friend's match."""
    load_class(ARENA)
    name = _name(name)
    _check_seconds(seconds)
    from foretick.arena import Arena, app
    from foretick.arena.menu.identity import free_identity

    if not app.has_display():
        fail(f"{NO_DISPLAY}, and the arena needs one.")
    with (
        free_identity() as identity,
        ft.join(
            Arena,
            address,
            name=name,
            password=password,
            share_inputs=share_inputs,
            identity=identity,
            rendezvous=rendezvous or None,
        ) as client,
    ):
        app.play(client, spectate=spectate, seconds=seconds)


@arena.command()
def replay(file: ReplayFile, seconds: Seconds = None) -> None:
    """Watch a recorded match, with pause, seek and speed."""
    load_class(ARENA)
    _check_seconds(seconds)
    from foretick.arena import Arena, app, viewer

    with reading(file):
        recorded = ft.Replay(Arena, file)
        if not app.has_display():
            fail(f"{NO_DISPLAY}; to see what the file holds, run: foretick replay {file}")
        viewer.watch(recorded, seconds=seconds)


def _game(map_names: list[str] | None, bots: int, score_limit: int = 10) -> Arena:
    load_class(ARENA)  # says so if pygame is missing
    from foretick.arena import Arena, read_map
    from foretick.arena.bots import BOT_NAMES
    from foretick.arena.mapfile import BUILT_IN
    from foretick.arena.rules import MAX_NEXT_MAPS

    if not 0 <= bots <= len(BOT_NAMES):
        fail(f"--bots must be from 0 to {len(BOT_NAMES)}, not {bots}.")
    if score_limit < 1:
        fail(f"--score-limit must be 1 or more, not {score_limit}.")
    if len(map_names or ()) > 1 + MAX_NEXT_MAPS:
        fail(f"--map may be given {1 + MAX_NEXT_MAPS} times at most.")
    with failing_on(ValueError):
        first, *rest = map(read_map, map_names or BUILT_IN)
        return Arena(map_text=first, next_maps=tuple(rest), bots=bots, score_limit=score_limit)


def _site(browsers: bool, site_url: str | None, rendezvous: str | None) -> bool | str:
    """The value for `browsers=`."""
    site = site_url or browsers
    with failing_on(ValueError):
        return ServerOptions(rendezvous=rendezvous or None, browsers=site).browsers


def _print_link(client: ft.Client[Arena]) -> None:
    if client.url:
        typer.echo(f"In a browser, friends open: {client.url}")


def _name(given: str | None) -> str:
    if given is None:
        with contextlib.suppress(ImportError, KeyError, OSError, ValueError):  # there may be none
            return check_name(getpass.getuser().capitalize())
        return "Player"
    with failing_on(ValueError):
        return check_name(given)


def _check_seconds(seconds: float | None) -> None:
    if seconds is not None and not seconds > 0:
        fail(f"--seconds must be a number above 0, not {seconds:g}.")
