"""`foretick web`: a static site on which a game's script runs in a browser."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from foretick.cli.games import fail, failing_on
from foretick.runtime.browser.site import CannotBuild
from foretick.runtime.browser.site.build import ARENA_SCRIPT, make_site, write_site

Browsers = Annotated[bool, typer.Option("--browsers", help="Let guests in from the game's site.")]
SiteUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="That site, unless the rendezvous serves it."),
]


def web(
    script: Annotated[
        Path, typer.Argument(help="The game's script, which is not run, or foretick.arena.")
    ],
    rendezvous: Annotated[
        str, typer.Option(metavar="URL", help="Where browsers look codes up, as ws:// or wss://.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or one that this command made.")
    ] = Path("site"),
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A file or folder of the game's to publish too."),
    ] = None,
    pyodide: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Copy Pyodide and wheels from here, instead of a CDN."),
    ] = None,
    wheel: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Foretick compiled to wasm, which runs much faster."),
    ] = None,
) -> None:
    """Write a static site, from which friends join in a browser."""
    if str(script) == "foretick.arena":
        script = ARENA_SCRIPT
    with failing_on(CannotBuild):
        try:
            site = make_site(script, rendezvous, include or (), pyodide, out, wheel)
            write_site(site, out)
        except OSError as error:
            fail(f"Cannot use {error.filename or out}: {error.strerror}.")
    typer.echo("Anyone who opens the site can read these files:")
    for name in site.published:
        typer.echo(f"  {name}")
    for note in site.notes:
        typer.echo(note)
    typer.echo(f"Wrote {out}, {sum(map(len, site.files.values())) / 1e6:.1f} MB.")
