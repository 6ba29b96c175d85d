"""Records every tick of a server: its players, entities and events, with nothing hidden.

    a tick     each table | the count of events | each event | paused at | idle ticks
    a table    its edits | if it has large fields, the size of their entries, and those
    an event   type | the count of those it is `to`, or -1 | their ids | words
    settings   for each: the count of words | words

A block is handed to the disk each second, so a crash loses no more than that.
"""

from __future__ import annotations

import atexit
import math
import os
from collections.abc import Sequence
from typing import Any

from foretick.model.game import Game, settings_of
from foretick.replay import blocks, header
from foretick.replay.encoder import TableEncoder, put, put_words
from foretick.replay.writer import MAX_BACKLOG_BYTES, ReplayWriter
from foretick.server.server import Server
from foretick.world.layout import TELEPORTS, Layout
from foretick.world.native import WORD_BYTES
from foretick.world.pause import pause_in
from foretick.world.state import PLAYERS, ROOT, Rows
from foretick.world.values.history import HistoryWriter
from foretick.world.world import Emitted

BLOCK_S = 1.0
MAX_BLOCK_BYTES = 2**20
# A run is a key block, which repeats the whole world, and the blocks of changes after it. A long
# run saves bytes, and a short one makes a seek quick, since a seek decodes from the key block.
MIN_RUN_BYTES = 2**15
RUN_PER_KEY = 4


class Recorder:
    """Follows a server's steps, and hands each second of them to a `ReplayWriter`."""

    def __init__(self, server: Server, path: str | os.PathLike[str]) -> None:
        """Raises `CannotRecord`, an `OSError`. It never writes over a file."""
        self._server = server
        self._authority = authority = server.authority
        schema, rate = authority.schema, authority.game.tick_rate
        self._tables = {t: _encoder(schema.tables[t]) for t in [PLAYERS, *schema.entity_tables]}
        self._histories = {
            t: HistoryWriter(schema.tables[t]) for t in self._tables if schema.tables[t].large
        }
        self._block_ticks = math.ceil(BLOCK_S * rate)
        self._began_at: int | None = None
        self._out = bytearray()
        self._kind, self._ticks = blocks.KEY, 0
        self._run_room = 0  # the bytes left before the next key block
        self._writer = ReplayWriter(path)
        described = header.describe(schema, rate, authority.state.tick, pauses=True)
        self._writer.write(blocks.HEADER, 0, described)
        self._add([])
        self._flush()
        server.after_step.append(self._add)
        atexit.register(self.close)

    def close(self) -> None:
        if self._add in self._server.after_step:
            self._server.after_step.remove(self._add)
            atexit.unregister(self.close)
            self._flush()
            self._writer.write(blocks.END)
            self._writer.close()

    def _add(self, events: Sequence[Emitted]) -> None:
        if self._writer.stopped:
            return
        if self._authority.began_at != self._began_at:
            self._begin_world()
        tick = bytearray()  # built apart, so that Ctrl-C cannot leave half a tick in the block
        for table in self._tables:
            self._put_table(tick, table, self._authority.state.tables[table])
        put(tick, len(events))
        for event in events:
            self._put_event(tick, event)
        for number in pause_in(self._authority.state.tables[ROOT]):
            put(tick, number)
        if self._kind == blocks.KEY and not self._ticks:
            self._run_room = min(max(MIN_RUN_BYTES, RUN_PER_KEY * len(tick)), MAX_BACKLOG_BYTES)
        self._out += tick
        self._ticks += 1
        if self._ticks >= self._block_ticks or len(self._out) >= MAX_BLOCK_BYTES:
            self._flush()

    def _put_table(self, out: bytearray, table: int, rows: Rows) -> None:
        if table not in self._histories:
            self._tables[table].write(out, rows)
            return
        entries = bytearray()
        self._tables[table].write(out, self._histories[table].write(entries, rows))
        put(out, len(entries))
        out += entries

    def _put_event(self, out: bytearray, event: Emitted) -> None:
        put(out, event.number)
        put(out, -1 if event.to is None else len(event.to))
        for id in sorted(player.id for player in event.to or ()):
            put(out, id)
        put_words(out, event.row, 1, len(event.row) // WORD_BYTES)

    def _begin_world(self) -> None:
        self._began_at, self._run_room = self._authority.began_at, 0
        self._flush()
        self._writer.write(blocks.SETTINGS, 0, settings_data(self._authority.game))

    def _flush(self) -> None:
        if self._ticks:
            self._writer.write(self._kind, self._ticks, bytes(self._out))
        self._run_room -= len(self._out)
        self._out, self._ticks = bytearray(), 0
        self._kind = blocks.MORE if self._run_room > 0 else blocks.KEY
        if self._kind == blocks.KEY:
            for encoder in self._tables.values():
                encoder.forget()
            for history in self._histories.values():
                history.forget()


def settings_data(game: Game[Any]) -> bytes:
    out = bytearray()
    for field in settings_of(type(game)):
        words: list[int] = []
        field.kind.pack(getattr(game, field.name), words)
        for number in [len(words), *words]:
            put(out, number)
    return bytes(out)


def _encoder(layout: Layout) -> TableEncoder:
    width = layout.first_counter + TELEPORTS + 1 if layout.is_entity else layout.width
    return TableEncoder(width, layout.smooth)
