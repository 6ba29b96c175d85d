"""`foretick replay`: what a replay or a save holds, read without the game's code."""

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
from foretick.replay.decoder import Words
from foretick.replay.header import Header
from foretick.replay.kinds import NamedValues, printable
from foretick.replay.reader import ReplayReader, Start, naming, read_from
from foretick.saves.format import SIGNATURE, SaveReader
from foretick.world.layout import ID, OWNER
from foretick.world.pause import Pause
from foretick.world.schema import NOT_PAUSED
from foretick.world.state import ENTITIES, PLAYERS, ROOT

MAX_SETTING_LENGTH = 60

AnyFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A file that --record or --save made.")
]
ReplayFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file that --record made.")]
Record = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Record a replay to this new file.")
]


def replay(
    file: AnyFile,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="List the world at this time instead.")
    ] = None,
) -> None:
    """Check a replay or a save, and say what it holds. It needs none of the game's code."""
    with reading(file), naming(file):
        lines = list(_lines(file, at))
    for line in lines:
        typer.echo(printable(line))


def _lines(file: Path, at: float | None) -> Iterator[str]:
    with file.open("rb") as opened:
        is_save = opened.peek().startswith(SIGNATURE)
        data = opened.read() if is_save else read_from(opened)
    if is_save:
        save = SaveReader(data)
        return save_summary(save, len(data)) if at is None else saved_world(save, at)
    reader = ReplayReader(data)
    return summary(reader, len(data)) if at is None else world_at(reader, at)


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
    yield _tick(recorded.tick, recorded.pause)
    yield from _world(header, [recorded.players, *recorded.entities])
    for event in recorded.events:
        stored = header.events[event.number]
        yield _call(stored.name, stored.values(event.words))


def save_summary(save: SaveReader, size: int) -> Iterator[str]:
    header, facts = save.header, save.facts
    tables = [save.rows(table) for table in range(len(save.types))]
    accounts = {id: account for id, _, account in facts.known}
    settings = ", ".join(f"{name}={_short(value)}" for name, value in save.settings().items())
    yield f"Game      {header.game}, at {header.tick_rate:g} ticks a second"
    yield f"Saved     at {_time(facts.tick / header.tick_rate)}, tick {facts.tick}, {size:,} bytes"
    yield f"Settings  {settings}".rstrip()
    for words, _ in tables[PLAYERS]:
        name = header.players.values(words).get("name", "")
        yield f"Player    {words[ID]} {name}, {accounts.get(words[ID], '')}"
    for stored, rows in zip(header.entities, tables[ENTITIES:], strict=True):
        yield f"Entity    {stored.name}, {len(rows):,}"


def saved_world(save: SaveReader, seconds: float) -> Iterator[str]:
    if seconds != 0:
        raise ValueError("A save holds one moment, which --at 0 lists.")
    tables = [PLAYERS, *range(ENTITIES, len(save.types))]
    root = save.types[ROOT].values(save.rows(ROOT)[0].words)
    pause = Pause(root.get("paused_at", NOT_PAUSED), root.get("idle_ticks", 0))
    yield _tick(save.facts.tick, pause)
    yield from _world(save.header, [[row.words for row in save.rows(each)] for each in tables])


def _tick(tick: int, pause: Pause) -> str:
    return f"Tick {tick - pause.idle_ticks}{', paused' * pause.has_begun(tick)}"


def _world(header: Header, tables: list[list[Words]]) -> Iterator[str]:
    """The tables are the players' and then the entity types'."""
    for row in tables[0]:
        yield _call("Player", {"id": row[ID]} | header.players.values(row))
    for stored, rows in zip(header.entities, tables[1:], strict=True):
        for row in rows:
            owner = Player(row[OWNER]) if row[OWNER] else None
            yield _call(stored.name, {"id": row[ID], "owner": owner} | stored.values(row))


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
    return _time((tick - reader.first_tick) / reader.header.tick_rate)


def _time(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
