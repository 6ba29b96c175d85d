"""`foretick token`: what a backend does, from a shell."""

from __future__ import annotations

import base64
import os
from pathlib import Path
from typing import Annotated

import typer

from foretick.cli import secrets
from foretick.cli.games import fail, failing_on
from foretick.runtime.tokens import issue_token
from foretick.transport.netcode.tokens import KEY_BYTES, SHORT_LIFETIME_S


def token(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(metavar="ADDRESS...", help="The public address of each server to try."),
    ] = None,
    client_id: Annotated[
        int | None, typer.Option(help="The player's account, which holds one place on a server.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Overrides the name the client gives.")] = None,
    lifetime_s: Annotated[int, typer.Option(help="Seconds in which to use it.")] = SHORT_LIFETIME_S,
    token_key_file: Annotated[
        Path | None, typer.Option(help=f"Holds the key; by default, ${secrets.KEY_VARIABLE}.")
    ] = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="Print a new key, instead of a token.")
    ] = False,
) -> None:
    """Print a token, in base64, that lets one player into a server."""
    if new_key:
        typer.echo(os.urandom(KEY_BYTES).hex())
        return
    if not addresses or client_id is None:
        fail("A token needs the server's ADDRESS and a --client-id.")
    with failing_on(ValueError):
        key = secrets.token_key(token_key_file)
        if key is None:
            fail(f"Give --token-key-file or set {secrets.KEY_VARIABLE}; --new-key makes a key.")
        issued = issue_token(key, addresses, client_id=client_id, name=name, lifetime_s=lifetime_s)
    typer.echo(base64.b64encode(issued).decode())
