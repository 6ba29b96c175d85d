"""`foretick check`: finds what would make a game predict badly."""

from __future__ import annotations

from typing import Annotated

import typer

from foretick.cli.games import GameName, OpeningName, Settings, failing_on, load_game, load_opening
from foretick.lab.checking.sync_test import examine
from foretick.lab.reach import ADVICE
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
    opening: OpeningName = None,
) -> None:
    """Play a game with generated inputs, and name what would make it mispredict."""
    game = load_game(name, settings)
    messages = load_opening(opening, name)
    with failing_on(TypeError, ValueError):
        report = examine(game, seconds, players, seed, messages)
    warning = typer.style("Warning.", fg="yellow", bold=True)
    for finding in report.warnings.values():
        typer.echo(f"{warning} {finding}\n")
    if report.fault:
        if report.fault.__cause__:
            typer.echo(f"{format_traceback(report.fault.__cause__)}\n")
        typer.echo(f"{typer.style('Fault.', fg='red', bold=True)} {report.fault}")
        raise typer.Exit(1)
    if report.unreached.is_much:
        typer.echo(f"{warning} {report.unreached}\n  {ADVICE}\n")
    elif str(report.unreached):
        typer.echo(str(report.unreached))
    for note in report.skipped:
        typer.echo(note)
    verdict = typer.style(f"{type(game).__name__} passed", fg="green", bold=True)
    typer.echo(f"{verdict}: {report.ticks} ticks were played and simulated again.")
