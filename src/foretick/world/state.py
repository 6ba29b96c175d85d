"""A state: all of one tick, as a table of rows for each type, sorted by id."""

from __future__ import annotations

from foretick.world import native

# The tables that every game has. Its own entity types follow, in the order that it lists them.
ROOT = 0  # one row: the state of the world itself
PLAYERS = 1
PLAYER_COUNTERS = 2  # a player's counters, for spawns that have an owner and no source
INPUTS = 3  # what each player's input was in this tick
ENTITIES = 4

Rows = list[bytes]


class State:
    """One tick's tables. Neither a state nor its lists ever change, so states may share lists."""

    __slots__ = ("tables", "tick")

    def __init__(self, tick: int, tables: list[Rows]) -> None:
        self.tick = tick
        self.tables = tables


def entity_count(state: State) -> int:
    return sum(map(len, state.tables[ENTITIES:]))


def find(rows: Rows, id: int) -> bytes | None:
    place = native.place_of(rows, id)
    return rows[place] if place >= 0 else None
