"""Shared prediction: the server predicts the world once, for all the clients in `"server"` mode.

A future (futures.py) is stepped at most once a tick, as far ahead as the longest lead needs, and
each client gets its state at that client's own lead. In it every player holds their current input.
A client gets only the entities and fields that it may see now.

No client can harm the true world by asking: the offer is withdrawn for a while if the server falls
behind its ticks, or if the game's step fails in a prediction.
"""

from __future__ import annotations

import logging
import math
from typing import Any

from foretick.model.game import Game
from foretick.server.authority import AuthoritativeWorld
from foretick.server.futures import Future, FutureWorld
from foretick.server.replication.index import hides_entities
from foretick.wire.snapshot import Snapshot
from foretick.world.layout import Layout, row_of, words_of
from foretick.world.native import row_id
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES, INPUTS, Rows, State, find

log = logging.getLogger("foretick.server")

USUAL_CAP_MS = 600.0
LATE_SHARE = 0.5  # it is overloaded if late ticks exceed this share of those with a future
WITHDRAWN_S = 60.0


def _cap_ticks(game: Game[Any], schema: Schema, max_future_ms: float | None) -> int:
    """A future can betray what a hidden thing does, so a game that hides any must ask for it."""
    if max_future_ms is None:
        hides = hides_entities(game) or any(layout.private for layout in schema.tables)
        max_future_ms = 0 if hides else USUAL_CAP_MS
    return math.floor(min(max_future_ms, 60_000) / 1000 * game.tick_rate)


def with_present_values(layout: Layout, future: Rows, present: Rows, in_sight: Rows) -> Rows:
    """A future has the present's large values, so that none has to be sent twice.

    Another field may count on them, as an index does on its list. So where they would have changed,
    only the smooth fields are the future's. `in_sight` is the present with revisions for digests.
    """
    public = [column for column in layout.large if column not in layout.private]
    unsmooth = [c for span in layout.spans for c in span if c not in layout.smooth]
    rows = []
    for row in future:
        now, sent = find(present, row_id(row)), find(in_sight, row_id(row))
        if now and sent:
            words, digests, revised = words_of(row), words_of(now), words_of(sent)
            has_changed = any(words[column] != digests[column] for column in public)
            for column in unsmooth if has_changed else layout.large:
                words[column] = revised[column]
            rows.append(row_of(words))
    return rows


class SharedPrediction:
    """Adds a future to snapshots. `max_ticks` is how far ahead it offers one: 0 if not at all."""

    def __init__(self, authority: AuthoritativeWorld, max_future_ms: float | None) -> None:
        self.max_ticks = _cap_ticks(authority.game, authority.schema, max_future_ms)
        self._authority = authority
        self.future: Future | None = None  # from the last tick in which a client wanted one
        # A client blends from the present to the future, so it could not place a spawn in between.
        self.world = FutureWorld(authority, predicts_spawns=False)
        self._hides = hides_entities(authority.game)
        self._cap_ticks = self.max_ticks
        self._ticks_served = 0
        self._has_failed = False
        self._offered_from = -math.inf

    def review_offer(self, late_ticks: int, now: float) -> bool:
        """Takes how many ticks were late since the last call. Returns whether the offer changed."""
        is_overloaded = late_ticks > LATE_SHARE * self._ticks_served > 0
        if is_overloaded:
            log.warning("The server is falling behind, so it stops predicting for its clients.")
        if is_overloaded or self._has_failed:
            self._offered_from = now + WITHDRAWN_S
        self._ticks_served, self._has_failed = 0, False
        before, self.max_ticks = self.max_ticks, self._cap_ticks * (now >= self._offered_from)
        return self.max_ticks != before

    def add_to(self, snapshot: Snapshot, lead_ticks: float) -> None:
        if self._has_failed or not self.max_ticks:
            return
        ticks = max(1, min(math.ceil(lead_ticks), self.max_ticks))
        try:
            future = self._predict(ticks)
        except Exception:
            log.exception("The game failed in the server's future, with is_server false.")
            self._has_failed = True
            return
        snapshot.future_ticks = ticks
        snapshot.tables = snapshot.tables + [
            self._visible(table, future.tables[table], snapshot.rows(table))
            for table in range(ENTITIES, len(future.tables))
        ]

    def _predict(self, ticks_ahead: int) -> State:
        present = self._authority.state
        if self.future is None or self.future.tick != present.tick:
            layout = self._authority.schema.input
            inputs = [layout.reset(row, layout.once) for row in present.tables[INPUTS]]
            self.future = Future(self.world, present, lambda tick: inputs)
            self._ticks_served += 1
        return self.future.at(present.tick + ticks_ahead)

    def _visible(self, table: int, future: Rows, in_sight: Rows) -> Rows:
        layout = self._authority.schema.tables[table]
        if not layout.position or layout.predict != "auto":
            return []  # The client either simulates these itself or does not predict them.
        if self._hides:
            seen = set(map(row_id, in_sight))
            future = [row for row in future if row_id(row) in seen]
        if layout.large:
            future = with_present_values(
                layout, future, self._authority.state.tables[table], in_sight
            )
        if layout.private:
            future = [layout.reset(row, layout.private) for row in future]
        return future
