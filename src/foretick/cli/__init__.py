"""The command line: arguments and printing. Each command has a module."""

import io
import multiprocessing
import sys
from typing import Any

import typer

from foretick.cli.arena import arena, demo
from foretick.cli.check import check
from foretick.cli.lab import lab
from foretick.cli.rendezvous import rendezvous
from foretick.cli.replay import replay
from foretick.cli.serve import serve
from foretick.cli.token import token
from foretick.cli.web import web
from foretick.client.connection import Disconnected

_UsageError: Any = typer.BadParameter.__base__  # click's or Typer's own, by version

app = typer.Typer(
    help="Real-time multiplayer for Python games.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.add_typer(arena, name="arena")
app.command()(check)
app.command()(lab)
app.command()(rendezvous)
app.command()(replay)
app.command()(serve)
app.command()(token)
app.command()(web)


def main() -> None:
    multiprocessing.freeze_support()  # a frozen host's server starts as this same command
    # A name or a path may have letters that the code page lacks. Standard error escapes already.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="foretick", standalone_mode=False))
    except _UsageError as error:
        typer.echo(error.format_message(), err=True)
        sys.exit(error.exit_code)
    except Disconnected as error:
        sys.exit(str(error))
