"""Makes a save into a match of the game as it is declared today.

An id spells out its type's number (world/ids.py), so changed declarations change what ids mean.
Say that a ship has made 7 rockets, of type 1, and 2 mines, of type 2.

- If the two types change places, its next mine would be "the third of type 1", which was a rocket.
  So all of an origin's counts go on from the highest of them, which is 7.
- If the number of types passes a power of two, a type takes one more bit, and any new id may equal
  an old one by chance. So the saved ids are *retired*, with every int that may refer to an entity
  that has gone. A spawn that lands on one is given a serial, at the cost of one misprediction.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from foretick.model.game import Game, settings_of
from foretick.model.grid import Grid
from foretick.replay.adapter import Adapter, RowConverter
from foretick.replay.blocks import Damaged
from foretick.replay.decoder import Words
from foretick.saves.format import SaveReader, StoredRow
from foretick.saves.losses import lost_entities, lost_settings
from foretick.server.authority import Ledger, SavedMatch
from foretick.world import ids
from foretick.world.layout import ID, words_of
from foretick.world.players import Roster
from foretick.world.schema import BEGAN_AT, Schema
from foretick.world.state import ENTITIES, INPUTS, PLAYER_COUNTERS, PLAYERS, ROOT, Rows, State

MAX_QUOTE = 60


class Loader:
    """Fits one save to the game. Raises `Unreadable` if it cannot."""

    def __init__(self, reader: SaveReader, given: Game[Any]) -> None:
        self._reader, self._given = reader, given
        self._schema, self._roster = Schema(type(given)), Roster()
        self._adapter = adapter = Adapter(reader.header, self._schema, self._roster)
        self._load_players()  # first, so that a full roster forgets none who are in the match
        self._stored = [reader.rows(table) for table in range(len(reader.types))]
        self.changes = adapter.differences
        self.losses: list[str] = []
        state = State(reader.facts.tick, self._tables())
        ledger = self._ledger(state)
        self.match = SavedMatch(self._schema, self._roster, reader.facts.seed, state, ledger)
        self.losses += lost_settings(reader.settings(), ledger.game)

    def overruled(self) -> Iterator[str]:
        """A sentence for each setting that was given, and that the save has another value for."""
        for setting in settings_of(self._schema.game):
            saved, given = (getattr(g, setting.name) for g in (self.match.ledger.game, self._given))
            if saved != given:
                yield f"{setting.name} is {saved!r:.{MAX_QUOTE}}, not {given!r:.{MAX_QUOTE}}"

    def _load_players(self) -> None:
        self._roster.restore(self._converted(PLAYERS, self._reader.rows(PLAYERS)))
        for id, name, account in self._reader.facts.known:
            self._roster.remember(id, name, account)

    def _converted(self, table: int, olds: list[StoredRow]) -> Rows:
        """One of the tables that every game has."""
        converter = RowConverter(
            self._reader.types[table], self._schema.tables[table], self._roster
        )
        return self._rows(converter, olds)

    def _tables(self) -> list[Rows]:
        tables: list[Rows] = [[] for _ in self._schema.tables]
        tables[PLAYERS] = self._roster.rows
        for table in (ROOT, PLAYER_COUNTERS, INPUTS):
            tables[table] = self._converted(table, self._stored[table])
        for number, stored in enumerate(self._reader.header.entities):
            olds, layout, rows = self._stored[ENTITIES + number], None, []
            if number in self._adapter.entities:
                place, converter = self._adapter.entities[number]
                layout = self._schema.tables[ENTITIES + place]
                rows = tables[ENTITIES + place] = self._rows(converter, olds)
            self.losses += lost_entities(stored, [old.words for old in olds], layout, rows)
        return tables

    def _rows(self, converter: RowConverter, olds: list[StoredRow]) -> Rows:
        places = {number: place for number, (place, _) in self._adapter.entities.items()}
        count = len(self._schema.entity_tables)
        is_alike = count == len(self._reader.header.entities) and places == {
            number: number for number in range(count)
        }
        return [
            converter.row(words, words[ID], counters if is_alike else self._levelled(counters))
            for words, counters in olds
        ]

    def _levelled(self, counters: Words) -> Words:
        """The random draws as they were, and every count of spawns at the highest of them."""
        return counters and (counters[0], *[max(counters[1:], default=0)] * self._schema.counters)

    def _ledger(self, state: State) -> Ledger:
        facts, adapter, player = self._reader.facts, self._adapter, self._roster.player
        present = {each.id for each in self._roster.players}
        saved_ids = [row.words[ID] for rows in self._stored[ENTITIES:] for row in rows]
        serials = [id for id in saved_ids if id & ids.HASHED == ids.SERIAL]
        if not (
            present >= {*facts.bots, *facts.joined}
            and len(set(saved_ids)) == len(saved_ids)
            and max(serials, default=0) <= ids.serial_id(facts.last_serial)
            and max(present, default=0) <= facts.last_player_id
        ):
            raise Damaged("its ids do not agree")
        retired = set(facts.retired_ids)
        if facts.type_bits != self._schema.type_bits:
            retired.update(n for n in [*saved_ids, *self._ints()] if n > 0 and n & ids.HASHED)
        next_world = None
        if (settings := self._reader.next_settings()) is not None:
            kept = [ENTITIES + adapter.entities[n][0] for n in facts.kept if n in adapter.entities]
            next_world = adapter.game(settings, self._given), frozenset(kept)
        return Ledger(
            game=adapter.game(self._reader.settings(), self._given),
            next_world=next_world,
            began_at=words_of(state.tables[ROOT][0])[BEGAN_AT],
            last_serial=facts.last_serial,
            last_player_id=facts.last_player_id,
            retired_ids=frozenset(retired),
            bots=tuple(map(player, facts.bots)),
            joined=frozenset(map(player, facts.joined)),
        )

    def _ints(self) -> Iterator[int]:
        """Every int in the saved entities' fields."""
        for stored, rows in zip(self._reader.types, self._stored, strict=True):
            for row in rows if stored in self._reader.header.entities else ():
                yield from _ints_in(list(stored.values(row.words).values()))


def _ints_in(value: Any) -> Iterator[int]:
    if type(value) is int:
        yield value
    elif isinstance(value, dict):
        yield from _ints_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _ints_in(item)
    elif dataclasses.is_dataclass(value):
        yield from _ints_in([getattr(value, each.name) for each in dataclasses.fields(value)])
    elif isinstance(value, Grid):
        yield from _ints_in(value[...])
