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
from foretick.replay.kinds import NamedValues, printable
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
        reader = ReplayReader(data)
        lines = list(summary(reader, len(data)) if at is None else world_at(reader, at))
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


def summary(reader: ReplayReader, size: int) -> Iterator[str]:
    header = reader.header
    starts: list[Start] = []
    players: dict[int, tuple[str, int]] = {}  # each one's name and first tick
    last_seen: dict[int, int] = {}
    most = [0] * len(header.entities)
    events: Counter[int] = Counter()
    for recorded in reader.ticks_from(reader.first_tick):
        if not starts or starts[-1] is not recorded.start:
            starts.append(recorded.start)
        for row in recorded.players:
            if row[ID] not in players:
                players[row[ID]] = header.players.values(row).get("name", ""), recorded.tick
            last_seen[row[ID]] = recorded.tick
        most = list(map(max, most, map(len, recorded.entities)))
        events.update(event.number for event in recorded.events)

    yield f"Game      {header.game}, at {header.tick_rate:g} ticks a second"
    ticks = f"ticks {reader.first_tick} to {reader.last_tick}"
    yield f"Length    {_clock(reader, reader.last_tick)}, {ticks}, {size:,} bytes"
    if not reader.complete:
        yield "          The file was cut short, and plays up to the cut."
    before: dict[str, Any] = {}
    for start in starts:
        settings = reader.settings(start)
        changed = [f"{k}={_short(v)}" for k, v in settings.items() if (k, v) not in before.items()]
        title = "Settings " if start is starts[0] else "Restart  "
        yield f"{title} {_clock(reader, start.tick)} {', '.join(changed)}".rstrip()
        before = settings
    for id, (name, first) in players.items():
        yield f"Player    {id} {name}, {_clock(reader, first)} to {_clock(reader, last_seen[id])}"
    for stored, count in zip(header.entities, most, strict=True):
        yield f"Entity    {stored.name}, at most {count:,}"
    for number, stored in enumerate(header.events):
        yield f"Event     {stored.name}, {events[number]:,} in all"


def world_at(reader: ReplayReader, seconds: float) -> Iterator[str]:
    header = reader.header
    tick = reader.first_tick + seconds * header.tick_rate
    if not (math.isfinite(tick) and reader.first_tick <= round(tick) <= reader.last_tick):
        length_s = (reader.last_tick - reader.first_tick) / header.tick_rate
        raise ValueError(f"--at must be from 0 to {length_s:g} seconds, not {seconds:g}.")
    recorded = next(reader.ticks_from(round(tick)))
    paused = ", paused" * recorded.pause.has_begun(recorded.tick)
    yield f"Tick {recorded.tick - recorded.pause.idle_ticks}{paused}"
    for row in recorded.players:
        yield _call("Player", {"id": row[ID]} | header.players.values(row))
    for stored, rows in zip(header.entities, recorded.entities, strict=True):
        for row in rows:
            owner = Player(row[OWNER]) if row[OWNER] else None
            yield _call(stored.name, {"id": row[ID], "owner": owner} | stored.values(row))
    for event in recorded.events:
        stored = header.events[event.number]
        yield _call(stored.name, stored.values(event.words))


def _call(name: str, values: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={_text(value)}' for key, value in values.items())})"


def _text(value: Any) -> str:
    if isinstance(value, NamedValues):
        return _call("", dict(value))
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_text(key)}: {_text(item)}' for key, item in value.items())}}}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
    return f"Player({value.id})" if isinstance(value, Player) else repr(value)


def _short(value: Any) -> str:
    text = _text(value)
    return text if len(text) <= MAX_SETTING_LENGTH else f"{text[:MAX_SETTING_LENGTH]}..."


def _clock(reader: ReplayReader, tick: int) -> str:
    minutes, tenths = divmod(round(10 * (tick - reader.first_tick) / reader.header.tick_rate), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
