"""Reads a replay file as a sequence of ticks. It needs none of the game's code.

Opening checks every block's checksum. Ticks are decoded when asked for, from the key block before.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from foretick.replay import blocks
from foretick.replay.blocks import END, HEADER, KEY, MORE, SETTINGS, Block, Damaged, Unreadable
from foretick.replay.decoder import (
    NumberReader,
    StoredEvent,
    TableDecoder,
    Words,
    read_events,
    read_settings,
)
from foretick.replay.header import Header
from foretick.world.pause import NEVER_PAUSED, Pause

_NO_TICK = "was cut short before its first tick"
_MAY_FOLLOW = {
    HEADER: (SETTINGS,),
    SETTINGS: (KEY,),
    KEY: (KEY, MORE, SETTINGS, END),
    MORE: (KEY, MORE, SETTINGS, END),
}


class Start(NamedTuple):
    """The match's start, or a restart."""

    tick: int
    settings: Block


class RecordedTick(NamedTuple):
    """One tick as the file has it, in the words of the declarations of its time."""

    tick: int
    start: Start
    players: list[Words]
    entities: list[list[Words]]
    events: list[StoredEvent]
    pause: Pause


@dataclass
class _Run:
    """A key block, and those that go on from it."""

    tick: int
    start: Start
    blocks: list[Block]


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(os.fspath(path), "rb") as file:
        return read_from(file)


def read_from(file: BinaryIO) -> bytes:
    opening = file.read(len(blocks.OPENING))
    blocks.check_opening(opening)  # before taking in what may be a huge file of another kind
    return opening + file.read()


@contextlib.contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Puts the file's name in front of what is wrong with it."""
    try:
        yield
    except Unreadable as error:
        raise ValueError(f"{os.fspath(path)} {error}.") from None


class ReplayReader:
    """Indexes a file's blocks, and decodes its ticks from any one on."""

    def __init__(self, data: bytes) -> None:
        found = list(blocks.unpack(data))
        if not found or not found[0].whole:
            raise Unreadable(_NO_TICK)
        if found[0].kind != HEADER:
            raise Damaged("it has no header")
        self.header = Header(found[0].inflate())
        self.complete = found[-1].kind == END
        self.first_tick = self.header.first_tick
        self.last_tick = self.first_tick - 1
        self._runs: list[_Run] = []
        self._index(found)
        if found[-1].kind in (KEY, MORE) and not found[-1].whole:
            self._find_the_cut(found[-1])
        if self.last_tick < self.first_tick:
            raise Unreadable(_NO_TICK)

    def _index(self, found: list[Block]) -> None:
        for before, block in itertools.pairwise(found):
            if block.kind not in _MAY_FOLLOW[before.kind]:
                raise Damaged("its blocks are out of order")
            if bool(block.ticks) != (block.kind in (KEY, MORE)):
                raise Damaged("a block has an impossible count of ticks")
            if block.kind == SETTINGS:
                start = Start(self.last_tick + 1, block)
            elif block.kind == KEY:
                self._runs.append(_Run(self.last_tick + 1, start, [block]))
            elif block.kind == MORE:
                self._runs[-1].blocks.append(block)
            self.last_tick += block.ticks

    def _find_the_cut(self, block: Block) -> None:
        self.last_tick -= block.ticks
        with contextlib.suppress(Damaged):  # the tick that the cut goes through
            for recorded in self._decode(self._runs[-1]):
                self.last_tick = max(self.last_tick, recorded.tick)

    def ticks_from(self, tick: int) -> Iterator[RecordedTick]:
        """Every tick from this one on."""
        for place in range(self._run_of(tick), len(self._runs)):
            for recorded in self._decode(self._runs[place]):
                if recorded.tick >= tick:
                    yield recorded
                if recorded.tick == self.last_tick:
                    return

    def can_continue(self, tick: int, later: int) -> bool:
        """Whether going on from one tick is the quickest way to a later one."""
        return self._runs[self._run_of(later)].tick <= tick + 1

    def restarts_at(self, tick: int) -> bool:
        return self._runs[self._run_of(tick)].start.tick == tick

    def settings(self, start: Start) -> dict[str, Any]:
        return read_settings(start.settings.inflate(), self.header)

    def _run_of(self, tick: int) -> int:
        return bisect_right(self._runs, tick, key=lambda run: run.tick) - 1

    def _decode(self, run: _Run) -> Iterator[RecordedTick]:
        header, tick, room = self.header, run.tick, blocks.MAX_RUN_BYTES
        tables = [TableDecoder(stored) for stored in [header.players, *header.entities]]
        for block in run.blocks:
            data = block.inflate(room)
            room -= len(data)
            source = NumberReader(data)
            for left in reversed(range(block.ticks)):
                players, *entities = [table.read(source) for table in tables]
                events = read_events(source, header)
                pause = Pause(*source.words(2)) if header.has_pauses else NEVER_PAUSED
                if not left:
                    source.finish()
                yield RecordedTick(tick, run.start, players, entities, events, pause)
                tick += 1


class ReplayCursor:
    """A place in a replay: the two ticks around the time that is drawn."""

    before: RecordedTick
    after: RecordedTick
    _upcoming: Iterator[RecordedTick]

    def __init__(self, reader: ReplayReader) -> None:
        self._reader = reader
        self._jump(reader.first_tick)

    def step(self) -> None:
        # The iterator is spent once it has raised at damage. A new one raises the same error again.
        recorded = next(self._upcoming, None) or next(self._reader.ticks_from(self.after.tick + 1))
        self.before, self.after = self.after, recorded

    def seek(self, tick: float) -> None:
        if tick < self.after.tick or not self._reader.can_continue(
            self.after.tick, math.floor(tick)
        ):
            self._jump(math.floor(tick))
        while self.after.tick < tick:
            self.step()

    def _jump(self, tick: int) -> None:
        upcoming = self._reader.ticks_from(tick)
        self.before = self.after = next(upcoming)
        self._upcoming = upcoming
