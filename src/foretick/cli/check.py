"""`foretick check`: finds what would make a game predict badly."""

from __future__ import annotations

from typing import Annotated

import typer

from foretick.cli.games import GameName, Settings, failing_on, load_game
from foretick.lab.checking.sync_test import examine
from foretick.server.log import format_traceback


def check(
    name: GameName,
    settings: Settings = None,
    seconds: Annotated[
        float | None,
        typer.Option(help="Of play. By default a minute, or what three real seconds allow."),
    ] = None,
    players: Annotated[int, typer.Option(help="How many play at once.")] = 2,
    seed: Annotated[int, typer.Option(help="Chooses the inputs.")] = 0,
) -> None:
    """Play a game with generated inputs, and name what would make it mispredict."""
    game = load_game(name, settings)
    with failing_on(TypeError, ValueError):
        report = examine(game, seconds, players, seed)
    for finding in report.warnings.values():
        typer.echo(f"{typer.style('Warning.', fg='yellow', bold=True)} {finding}\n")
    if report.fault:
        if report.fault.__cause__:
            typer.echo(f"{format_traceback(report.fault.__cause__)}\n")
        typer.echo(f"{typer.style('Fault.', fg='red', bold=True)} {report.fault}")
        raise typer.Exit(1)
    for note in report.skipped:
        typer.echo(note)
    verdict = typer.style(f"{type(game).__name__} passed", fg="green", bold=True)
    typer.echo(f"{verdict}: {report.ticks} ticks were played and simulated again.")
