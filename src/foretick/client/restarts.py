"""Keeps a world and its settings together when the match starts over.

Settings come over the reliable channel and worlds in snapshots, so either may be first. Each names
the tick at which its world began. A snapshot whose settings have not come is held back, with its
events, and the old world goes on being predicted meanwhile. So is a world that still lacks one of
the entities without a position that it began with, since a `step` may count on those.
"""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from foretick.client.prediction.events import PredictedEvents
from foretick.model.game import Game, settings_of
from foretick.model.player import Player
from foretick.wire import messages
from foretick.wire.baseline import Baseline, BaselineTable
from foretick.wire.bits import Corrupt
from foretick.wire.snapshot import Snapshot
from foretick.world.layout import words_of
from foretick.world.players import Roster
from foretick.world.schema import BEGAN_AT
from foretick.world.state import ENTITIES, PLAYERS, ROOT


def game_from(cls: type[Game[Any]], settings: list[int]) -> Game[Any]:
    return cls(**messages.unpack_fields(settings, settings_of(cls), Player))


class Restarts:
    """Holds the world in play: `game`, `baseline` and `snapshot` always belong together."""

    def __init__(self, game: Game[Any], tick: int, roster: Roster, events: PredictedEvents) -> None:
        self.game = game
        self.baseline = Baseline(0, [])
        self.snapshot: Snapshot | None = None
        self._roster, self._events = roster, events
        self._since = tick  # `game` is the one that ran at this tick.
        self._newest_tick = tick
        self._coming: dict[int, Game[Any]] = {}  # By the tick at which each begins.
        self._kept: dict[int, list[int]] = {}  # The tables that each of those keeps.
        self._emptied_at: dict[int, int] = {}  # For the tables that this world kept, when.
        self._held: tuple[Baseline, Snapshot] | None = None
        self._held_events: list[tuple[int, int, bytes]] = []
        self._arriving = -1  # When the world of the newest snapshot began.
        self._awaited: Set[int] | None = None  # What it lacks the values of, once it has the rows.

    def on_restart(self, message: messages.Restart) -> None:
        try:
            game = game_from(type(self.game), message.settings)
        except ValueError:
            raise Corrupt("a restart has impossible settings") from None
        if game.tick_rate != self.game.tick_rate or message.tick <= self._since:
            raise Corrupt("a restart has an impossible tick or tick rate")
        self._coming[message.tick], self._kept[message.tick] = game, message.kept_tables

    def on_snapshot(self, baseline: Baseline, snapshot: Snapshot, withheld: Set[int]) -> None:
        """`withheld` has the ids of the entities without a position that lack a large value."""
        self._held_events += [event for event in snapshot.events if event[0] > self._newest_tick]
        self._newest_tick, began = snapshot.tick, _began_at(baseline)
        if began != self._arriving:
            self._arriving, self._awaited = began, None
        if self._awaited is not None:
            self._awaited &= withheld
        elif snapshot.complete and baseline.table(ROOT).rows:
            self._awaited = withheld
        self._held = (baseline, snapshot) if self._awaited == set() else None
        if self._held and began <= self._since:
            self._release(baseline, snapshot)

    def switch_world(self) -> bool:
        """Moves to a new world if its settings and a snapshot are here. Returns whether it did."""
        if self._held is None or (began := _began_at(self._held[0])) not in self._coming:
            return False
        if self.snapshot is not None:
            last = min(self._coming) - 1
            self._events.on_snapshot(last, [each for each in self._held_events if each[0] <= last])
            if self._events.are_ready:
                return False  # The old world gets one more view, to deliver its last events in.
        for tick in sorted(tick for tick in self._coming if tick <= began):
            kept = self._kept.pop(tick)
            self._emptied_at = {table: self._emptied_at.get(table, self._since) for table in kept}
            self.game, self._since = self._coming.pop(tick), tick
        self._held_events = [event for event in self._held_events if event[0] >= began]
        self._release(*self._held)
        return True

    def _release(self, baseline: Baseline, snapshot: Snapshot) -> None:
        if snapshot.gone is not None:
            baseline = _without_older(baseline, _began_at(baseline), self._emptied_at)
        self.baseline, self.snapshot = baseline, snapshot
        self._roster.restore(baseline.table(PLAYERS).rows)
        self._events.on_snapshot(snapshot.tick, self._held_events)
        self._held, self._held_events = None, []


def _began_at(baseline: Baseline) -> int:
    rows = baseline.table(ROOT).rows
    return words_of(rows[0])[BEGAN_AT] if rows else 0


def _without_older(baseline: Baseline, began: int, emptied_at: dict[int, int]) -> Baseline:
    """Drops the rows of an earlier world, which a partial snapshot may not have named as gone."""
    if not began:
        return baseline
    tables = baseline.tables[:ENTITIES]
    for number, table in enumerate(baseline.tables[ENTITIES:], ENTITIES):
        tick = emptied_at.get(number, began)
        ticks = [table.stale(place) for place in range(len(table.rows))] if table.count else []
        kept = [place for place, stale in enumerate(ticks) if not 0 < stale < tick]
        if len(kept) < len(ticks):
            table = BaselineTable([table.rows[p] for p in kept], [ticks[p] for p in kept])
        tables.append(table)
    return Baseline(baseline.tick, tables)
