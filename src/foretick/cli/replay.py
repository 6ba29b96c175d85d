"""`foretick replay`: what a replay holds, read without the game's code."""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from foretick.cli.games import fail
from foretick.model.player import Player
from foretick.replay.kinds import printable
from foretick.replay.reader import ReplayReader, Start, naming, read_file
from foretick.world.layout import ID, OWNER

MAX_SETTING_LENGTH = 60

ReplayFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file that --record made.")]
Record = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Record a replay to this new file.")
]


def replay(
    file: ReplayFile,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="List the world at this time instead.")
    ] = None,
) -> None:
    """Check a replay and say what it holds. It needs none of the game's code."""
    with reading(file), naming(file):
        data = read_file(file)
        tape = ReplayReader(data)
        lines = list(summary(tape, len(data)) if at is None else world_at(tape, at))
    for line in lines:
        typer.echo(printable(line))


@contextlib.contextmanager
def reading(file: Path) -> Iterator[None]:
    """Ends the command with a sentence if the file is at fault."""
    try:
        yield
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    except ValueError as error:
        fail(error)


def summary(tape: ReplayReader, size: int) -> Iterator[str]:
    header = tape.header
    starts: list[Start] = []
    players: dict[int, tuple[str, int]] = {}  # each one's name and first tick
    last_seen: dict[int, int] = {}
    most = [0] * len(header.entities)
    events: Counter[int] = Counter()
    for moment in tape.moments(tape.first_tick):
        if not starts or starts[-1] is not moment.start:
            starts.append(moment.start)
        for row in moment.players:
            if row[ID] not in players:
                players[row[ID]] = header.players.values(row).get("name", ""), moment.tick
            last_seen[row[ID]] = moment.tick
        most = list(map(max, most, map(len, moment.entities)))
        events.update(event.number for event in moment.events)

    yield f"Game      {header.game}, at {header.tick_rate:g} ticks a second"
    ticks = f"ticks {tape.first_tick} to {tape.last_tick}"
    yield f"Length    {_clock(tape, tape.last_tick)}, {ticks}, {size:,} bytes"
    if not tape.complete:
        yield "          The file was cut short, and plays up to the cut."
    before: dict[str, Any] = {}
    for start in starts:
        settings = tape.settings(start)
        changed = [f"{k}={_short(v)}" for k, v in settings.items() if (k, v) not in before.items()]
        title = "Settings " if start is starts[0] else "Restart  "
        yield f"{title} {_clock(tape, start.tick)} {', '.join(changed)}".rstrip()
        before = settings
    for id, (name, first) in players.items():
        yield f"Player    {id} {name}, {_clock(tape, first)} to {_clock(tape, last_seen[id])}"
    for stored, count in zip(header.entities, most, strict=True):
        yield f"Entity    {stored.name}, at most {count:,}"
    for number, stored in enumerate(header.events):
        yield f"Event     {stored.name}, {events[number]:,} in all"


def world_at(tape: ReplayReader, seconds: float) -> Iterator[str]:
    header = tape.header
    tick = tape.first_tick + seconds * header.tick_rate
    if not (math.isfinite(tick) and tape.first_tick <= round(tick) <= tape.last_tick):
        length_s = (tape.last_tick - tape.first_tick) / header.tick_rate
        raise ValueError(f"--at must be from 0 to {length_s:g} seconds, not {seconds:g}.")
    moment = next(tape.moments(round(tick)))
    yield f"Tick {moment.tick}"
    for row in moment.players:
        yield _call("Player", {"id": row[ID]} | header.players.values(row))
    for stored, rows in zip(header.entities, moment.entities, strict=True):
        for row in rows:
            owner = Player(row[OWNER]) if row[OWNER] else None
            yield _call(stored.name, {"id": row[ID], "owner": owner} | stored.values(row))
    for event in moment.events:
        stored = header.events[event.number]
        yield _call(stored.name, stored.values(event.words))


def _call(name: str, values: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={_text(value)}' for key, value in values.items())})"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
    return f"Player({value.id})" if isinstance(value, Player) else repr(value)


def _short(value: Any) -> str:
    text = _text(value)
    return text if len(text) <= MAX_SETTING_LENGTH else f"{text[:MAX_SETTING_LENGTH]}..."


def _clock(tape: ReplayReader, tick: int) -> str:
    minutes, tenths = divmod(round(10 * (tick - tape.first_tick) / tape.header.tick_rate), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
