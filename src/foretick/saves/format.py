"""The bytes of a save. Reading them needs none of the game's code.

    signature: 8 bytes | version: u16 | the body's CRC-32 | the body: a zlib stream of sections
    a section      its size: u64 | its bytes
    the sections   the declarations | the facts | the settings | those of a restart that is due
                   and for each table: its rows | its large values

Numbers are little-endian. Rows are stored much as a state holds them, so that nearly all the work
of writing is done by zlib, which lets other threads run.
"""

from __future__ import annotations

import json
import struct
import sys
import zlib
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.replay import header
from foretick.replay.blocks import Damaged, Unreadable
from foretick.replay.decoder import MAX_WORD, Words, read_settings
from foretick.replay.header import Header, StoredType
from foretick.replay.recorder import settings_data
from foretick.server.authority import SavedMatch
from foretick.world.layout import ID, Layout
from foretick.world.native import WORD_BYTES, row_id
from foretick.world.schema import MAX_COUNTERS, Schema
from foretick.world.state import ENTITIES, INPUTS, PLAYER_COUNTERS, PLAYERS, ROOT, Rows
from foretick.world.values import patches
from foretick.world.values.history import HistoryReader
from foretick.world.values.patches import BadPatch

SIGNATURE = b"\x89FTS\r\n\x1a\n"
VERSION = 1

_OPENING = struct.Struct("<8sHI")
_SIZE = struct.Struct("<Q")
_BATCH_ROWS = 256  # between pauses
_FASTEST = 1  # of zlib's levels
OPENING_BYTES = _OPENING.size


class Facts(NamedTuple):
    """What a save holds beside its tables and settings. These names are the format's keys."""

    tick: int
    seed: int
    last_serial: int
    last_player_id: int
    type_bits: int  # these two say how ids were made; see world/ids.py
    counters: int
    retired_ids: list[int]
    bots: list[int]
    joined: list[int]
    restarts: bool  # a restart is due
    kept: list[int]  # by that restart, as places among the entity types
    known: list[tuple[int, str, str]]  # each player's id, name and account, leavers included


class SaveEncoder:
    """Makes the files of one match. It reads only what is immutable, so any thread may call it."""

    def __init__(self, schema: Schema, game: Game[Any]) -> None:
        self._schema = schema
        more = {
            "world": header.describe_type("World", schema.tables[ROOT].fields),
            "input": header.describe_type(schema.input.name, schema.input.fields),
        }
        self._declarations = header.describe(schema, game.tick_rate, 0, **more)
        self._game, self._settings = game, settings_data(game)

    def encode(self, saved: SavedMatch, known: list[Player], pause: Callable[[], None]) -> bytes:
        """Calls `pause` often, so that the caller can let ticks run."""
        ledger, body = saved.ledger, bytearray()
        if ledger.game is not self._game:
            self._game, self._settings = ledger.game, settings_data(ledger.game)
        facts = json.dumps(_facts_of(saved, known)._asdict()).encode()
        restart = settings_data(ledger.next_world[0]) if ledger.next_world else b""
        for data in (self._declarations, facts, self._settings, restart):
            body += _SIZE.pack(len(data)) + data
        for layout, rows in zip(self._schema.tables, saved.state.tables, strict=True):
            for write in (_write_rows, _write_values):
                body += bytes(_SIZE.size)
                start = len(body)
                for _ in write(body, layout, rows):
                    pause()
                _SIZE.pack_into(body, start - _SIZE.size, len(body) - start)
        packed = zlib.compress(body, _FASTEST)
        return _OPENING.pack(SIGNATURE, VERSION, zlib.crc32(packed)) + packed


def _facts_of(saved: SavedMatch, known: list[Player]) -> Facts:
    ledger = saved.ledger
    return Facts(
        tick=saved.state.tick,
        seed=saved.seed,
        last_serial=ledger.last_serial,
        last_player_id=ledger.last_player_id,
        type_bits=saved.schema.type_bits,
        counters=saved.schema.counters,
        retired_ids=list(ledger.retired_ids),
        bots=[bot.id for bot in ledger.bots],
        joined=sorted(player.id for player in ledger.joined),
        restarts=ledger.next_world is not None,
        kept=sorted(t - ENTITIES for t in ledger.next_world[1]) if ledger.next_world else [],
        known=[(player.id, player.name, player.account) for player in known],
    )


def _write_rows(out: bytearray, layout: Layout, rows: Rows) -> Iterator[None]:
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        words = array("q", b"".join(batch))
        for column in layout.large:  # A digest means nothing in another process.
            words[column :: layout.width] = array("q", [0]) * len(batch)
        if sys.byteorder == "big":
            words.byteswap()
        out += words
        yield


def _write_values(out: bytearray, layout: Layout, rows: Rows) -> Iterator[None]:
    """The entries that a `HistoryReader` reads, each of them whole."""
    for place, field in enumerate(layout.versions.fields if layout.versions else ()):
        for row in rows:
            patches.put(out, row_id(row))
            patches.put(out, 2 * place)
            yield from patches.write(out, field.form, field.frozen_in(row), None)
            yield


def check_opening(data: bytes) -> None:
    if not SIGNATURE.startswith(data[: len(SIGNATURE)]):
        raise Unreadable("is not a Foretick save, or is damaged at its start")
    if len(data) < OPENING_BYTES:
        raise Damaged("it is cut short" if data else "it is empty")
    version = _OPENING.unpack_from(data)[1]
    if version > VERSION:
        raise Unreadable(
            f"is in version {version} of the save format, which is newer than this Foretick's"
            f" ({VERSION}); update Foretick"
        )
    if version < 1:
        raise Damaged("it has no version")


class StoredRow(NamedTuple):
    """A row of a save: what a replay would hold, and an entity's other counters."""

    words: Words
    counters: Words  # its random draws, and then its counts of spawns


class SaveReader:
    """Checks a save, and gives its parts in the words of the declarations of its time."""

    def __init__(self, data: bytes) -> None:
        check_opening(data)
        if zlib.crc32(data[OPENING_BYTES:]) != _OPENING.unpack_from(data)[2]:
            raise Damaged("it fails its checksum")
        try:
            sections = list(sections_in(zlib.decompress(data[OPENING_BYTES:])))
            declarations, facts, self._settings, self._restart, *self._tables = sections
        except (zlib.error, struct.error, ValueError):
            raise Damaged("it does not come apart into sections") from None
        self.header = Header(declarations)
        self.facts = _checked_facts(facts)
        described = json.loads(declarations)
        by_table = {
            ROOT: StoredType(described.get("world"), 2, 1),
            PLAYERS: self.header.players,
            PLAYER_COUNTERS: StoredType({"name": "", "fields": []}, 2, 1),
            INPUTS: StoredType(described.get("input"), before=1),
        }
        self.types = [by_table[table] for table in range(ENTITIES)] + self.header.entities
        if any(each.kind != {"kind": "int"} for each in by_table[ROOT].fields):
            raise Damaged("the world's own row holds more than numbers")
        if len(self._tables) != 2 * len(self.types):
            raise Damaged("it has too many tables, or too few")

    def settings(self) -> dict[str, Any]:
        return read_settings(self._settings, self.header)

    def next_settings(self) -> dict[str, Any] | None:
        """Those of a restart that was due, if one was."""
        return read_settings(self._restart, self.header) if self.facts.restarts else None

    def rows(self, table: int) -> list[StoredRow]:
        """By id. A large field's column holds its frozen value."""
        stored, (data, values) = self.types[table], self._tables[2 * table : 2 * table + 2]
        width = stored.width + (0 if table in (PLAYERS, INPUTS) else 1 + self.facts.counters)
        if len(data) % (width * WORD_BYTES):
            raise Damaged("a row is cut short")
        words = array("q", data)
        if sys.byteorder == "big":
            words.byteswap()
        if words and not -MAX_WORD <= min(words) <= max(words) <= MAX_WORD:
            raise Damaged("a word is out of range")
        ids = words[ID::width].tolist()
        if ids != ([0] if table == ROOT else sorted({id for id in ids if id > 0})):
            raise Damaged("rows are out of order")
        history, rows = HistoryReader(list(stored.forms.values()), stored.player), []
        try:
            history.read(values)
            for start in range(0, len(words), width):
                row: list[Any] = words[start : start + width].tolist()
                for column, value in zip(stored.forms, history.values_of(row[ID]), strict=True):
                    row[column] = value
                rows.append(StoredRow(tuple(row[: stored.width]), tuple(row[stored.width :])))
        except BadPatch as error:
            raise Damaged(str(error)) from None
        return rows


def sections_in(body: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(body):
        start = end + _SIZE.size
        end = start + _SIZE.unpack_from(body, end)[0]
        if end > len(body):
            raise Damaged("a section is cut short")
        yield body[start:end]


def _checked_facts(data: bytes) -> Facts:
    try:
        given = json.loads(data)
        facts = Facts(*(given[name] for name in Facts._fields))
        ids = [id for id, name, account in facts.known if type(name) is type(account) is str]
        numbers = [facts.tick, facts.seed, facts.last_serial, facts.last_player_id, facts.counters]
        lists = facts.retired_ids + facts.bots + facts.joined + facts.kept + ids
        is_sound = all(type(n) is int and 0 <= n <= MAX_WORD for n in numbers + lists)
        is_sound &= len(ids) == len(facts.known)
    except (ValueError, RecursionError, LookupError, TypeError):
        is_sound = False
    if not (is_sound and facts.counters <= MAX_COUNTERS):
        raise Damaged("its facts are missing or impossible")
    if max(facts.tick, facts.last_serial, facts.last_player_id) > header.MAX_TICK:
        raise Damaged("it has counted too far")
    return facts
