"""`foretick lab`: a match of bots on a simulated network, and what it measured."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from foretick.cli.games import (
    ARENA,
    GameName,
    OpeningName,
    Settings,
    fail,
    failing_on,
    load_game,
    load_opening,
)
from foretick.cli.replay import Record
from foretick.client.prediction import modes
from foretick.lab import Link, Match, bots, tables
from foretick.lab.opening import Opening
from foretick.lab.outcome import Outcome
from foretick.lab.reach import ADVICE
from foretick.lab.report import page
from foretick.model.game import Game
from foretick.replay.writer import CannotRecord
from foretick.server.options import MAX_PLAYERS
from foretick.server.shared_prediction import USUAL_CAP_MS
from foretick.world.schema import Schema

USUAL_RTT_MS = 150.0


def lab(
    game_name: GameName = ARENA,
    rtt: Annotated[
        float | None,
        typer.Option(help=f"The round trip in ms: {USUAL_RTT_MS:g}, or added to a trace's, 0."),
    ] = None,
    jitter: Annotated[float, typer.Option(help="Plus or minus so many ms, each way.")] = 0,
    loss: Annotated[
        str, typer.Option(metavar="SHARE", help="Packets lost each way: 0.02 or 2%.")
    ] = "0",
    bandwidth: Annotated[float | None, typer.Option(help="A cap in kbit/s, each way.")] = None,
    trace: Annotated[
        Path | None, typer.Option(help="A recorded link: a CSV, ping's output or Mahimahi.")
    ] = None,
    players: Annotated[int, typer.Option(help="Bots, each a client on its own link.")] = 4,
    seconds: Annotated[float, typer.Option(help="The match's length, in simulated time.")] = 20,
    seed: Annotated[int, typer.Option(help="The same seed plays the same match.")] = 0,
    prediction: Annotated[str, typer.Option(help=", ".join(modes.MODES) + ".")] = "auto",
    settings: Settings = None,
    opening_name: OpeningName = None,
    share_inputs: Annotated[
        bool, typer.Option("--share-inputs", help="Players also send inputs to each other.")
    ] = False,
    peer_rtt: Annotated[
        float | None,
        typer.Option(help="--rtt between two players who share; by default, the same."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page of plots.")
    ] = None,
    record: Record = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Play a match of bots on a simulated network, and print what it measured."""
    if not 1 <= players <= MAX_PLAYERS:
        fail(f"--players must be from 1 to {MAX_PLAYERS}, not {players}.")
    if not 0 < seconds < math.inf:
        fail(f"--seconds must be a number above 0, not {seconds:g}.")
    link = _link(rtt, jitter, _share(loss), bandwidth, trace)
    peer_link = _peer_link(link, peer_rtt, share_inputs)
    if report is not None:
        _check_writable(report)

    with contextlib.redirect_stdout(sys.stderr):  # a game may print, and pygame does
        game = load_game(game_name, settings)
        messages = load_opening(opening_name, game_name)
        with failing_on(TypeError, ValueError):
            opening = None if opening_name is None else Opening(messages, game, players)
        match = _start(game, bool(settings), seed, prediction, share_inputs, record)
        console = Console(stderr=True)
        bar = Progress(console=console, transient=True, disable=not console.is_terminal)
        # An older Rich prints an empty line when a bar stops, even a disabled one.
        with match, bar if console.is_terminal else contextlib.nullcontext():
            task = bar.add_task("Playing", total=seconds)
            outcome = bots.play(
                match,
                [f"Bot {number + 1}" for number in range(players)],
                link,
                seconds,
                seed=seed,
                prediction=prediction,
                peer_link=peer_link,
                opening=opening,
                on_progress=lambda played_s: bar.update(task, completed=played_s),
            )

    conditions = _describe(link, trace)
    try:
        if report is not None:  # first, since a closed pipe ends the printing
            _write(report, page(outcome, conditions))
    finally:
        if as_json:
            typer.echo(json.dumps(outcome.as_json(), indent=2))
        else:
            _print(outcome, conditions)


def _write(report: Path, text: str) -> None:
    try:
        report.write_text(text, "utf-8", "replace")
    except OSError as error:
        fail(f"Cannot write {report}: {error.strerror}.")


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        fail(f"--loss takes a share such as 0.02, or a percentage such as 2%, not {text!r}.")
    return share


def _link(
    rtt_ms: float | None, jitter_ms: float, loss: float, kbps: float | None, trace: Path | None
) -> Link:
    if rtt_ms is None:
        rtt_ms = USUAL_RTT_MS if trace is None else 0
    _check_ms("--rtt", rtt_ms)
    _check_ms("--jitter", jitter_ms)
    if kbps is not None and not 0 < kbps < math.inf:
        fail(f"--bandwidth must be above 0 kbit/s, not {kbps:g}.")
    with failing_on(ValueError):
        link = Link() if trace is None else Link.from_file(trace)
    return dataclasses.replace(
        link, rtt_ms=rtt_ms, jitter_ms=jitter_ms, loss=loss, bandwidth_kbps=kbps
    )


def _peer_link(link: Link, rtt_ms: float | None, share_inputs: bool) -> Link | None:
    if rtt_ms is None:
        return link if share_inputs else None
    if not share_inputs:
        fail("--peer-rtt means nothing without --share-inputs.")
    _check_ms("--peer-rtt", rtt_ms)
    return dataclasses.replace(link, rtt_ms=rtt_ms)


def _check_ms(option: str, ms: float) -> None:
    if not 0 <= ms < math.inf:
        fail(f"{option} must be 0 or more milliseconds, not {ms:g}.")


def _check_writable(report: Path) -> None:
    """Finds out before the match, which may be long."""
    if os.path.isdir(report) or not os.path.isdir(report.parent):
        fail(f"Cannot write {report}: name a file in a folder that exists.")
    if os.path.isfile(report) and report.suffix.lower() not in (".html", ".htm"):
        fail(f"{report} exists and is not an .html file, so the report will not replace it.")


def _start(
    game: Game[Any],
    has_settings: bool,
    seed: int,
    prediction: str,
    share_inputs: bool,
    record: Path | None,
) -> Match[Any]:
    with failing_on(TypeError, ValueError):
        modes.checked(prediction, Schema(type(game)))
    try:
        return Match(
            game,
            seed,
            max_players=MAX_PLAYERS,
            share_inputs=share_inputs,
            max_future_ms=USUAL_CAP_MS if prediction == "server" else None,
            record=record,
        )
    except CannotRecord as error:
        fail(error)
    except ValueError as error:
        if not has_settings:  # then it is a bug in the game, whose author needs the traceback
            raise
        fail(f"{type(game).__name__} cannot start with these settings: {error}")


def _describe(link: Link, trace: Path | None) -> str:
    parts = [
        (trace is not None, f"the trace {trace and trace.name}"),
        (trace is None or link.rtt_ms, f"{'plus ' if trace else ''}{link.rtt_ms:g} ms RTT"),
        (link.jitter_ms, f"{link.jitter_ms:g} ms of jitter"),
        (link.loss, f"{100 * link.loss:g}% loss"),
        (link.bandwidth_kbps, f"{link.bandwidth_kbps or 0:g} kbit/s"),
    ]
    return "Each link: " + ", ".join(text for applies, text in parts if applies)


def _print(outcome: Outcome, conditions: str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(tables.heading(outcome), style="bold", soft_wrap=True)
    console.print(conditions, soft_wrap=True)
    for table in (
        tables.players(outcome),
        tables.disconnections(outcome),
        tables.bytes_by_field(outcome),
        tables.corrections_by_field(outcome),
        tables.rebuilt_views(outcome),
        tables.peers(outcome),
    ):
        if table.rows:
            console.print(f"\n{table.title}", style="bold")
            console.print(_drawn(table))
    if outcome.unreached.is_much:
        console.print(f"\n{outcome.unreached}\n{ADVICE}", style="yellow", soft_wrap=True)
    elif str(outcome.unreached):
        console.print(f"\n{outcome.unreached}", soft_wrap=True)


def _drawn(table: tables.Table) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for place, name in enumerate(table.columns):
        drawn.add_column(name, justify="left" if place in table.words else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(Text, row))
    return drawn
