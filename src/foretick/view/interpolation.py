"""Interpolation: finds an entity at any moment between states.

A moment lies after one state and no later than the next, which is the one that it *shows*. The
entity exists if that state holds it, and takes its unblended fields from there. Its smooth fields
are on their way to that same state.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from foretick.view.blending import Blend
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.state import Rows, State

Arrival = tuple[int, bytes]  # The tick of the first snapshot that held an entity, and its row.


class Track:
    """States in order, and the fractional tick at which to draw them."""

    def __init__(
        self,
        states: list[State],
        tick: float,
        then: float | None = None,
        known: State | None = None,
        reach: float = 1,
    ) -> None:
        self.states = states
        self.tick = tick
        self.then = tick if then is None else then  # The last view's tick.
        self.known = known or states[-1]  # The newest state that is no prediction.
        self.reach = reach  # Over 1, the last two states are extrapolated.
        self.ticks = [state.tick for state in states]
        self.shown = states[self.place_at(tick)]

    def place_at(self, tick: float) -> int:
        """Which state this moment shows."""
        place = len(self.ticks) - 1
        while place > 0 and self.ticks[place - 1] >= tick:
            place -= 1
        return place

    def lifetime(self, table: int, id: int) -> list[State]:
        """The states that hold the entity."""
        return [state for state in self.states if native.place_of(state.tables[table], id) >= 0]


class Renumbering(NamedTuple):
    """How a rollback has changed the ids of predicted spawns."""

    replaced: Collection[int] = ()  # Ids that now mean another spawn. This view leaves them out.
    former_ids: Mapping[int, int] = {}  # By a spawn's new id, the one that it had.


class Sources(NamedTuple):
    """All that a view is made from."""

    past: Track  # The recent snapshots.
    near: Track | None = None  # There is none if nothing is predicted.
    started: State | None = None  # The near set at the confirmed tick.
    far: Track | None = None  # There is none if the near set is the whole world.
    leaving: Mapping[int, dict[int, float]] = {}  # By divided table, the near ids that slide back.
    arrivals: Mapping[int, Iterable[Arrival]] = {}  # By table, what has come since the last view.
    renumbering: Renumbering = Renumbering()
    changed: bool = False  # Whether states that the last view was made from may have been replaced.
    elapsed_s: float = math.inf  # Since the last view. By default nothing is eased.


class TrackCursor:
    """A moment on a track, in one table. `sample` finds an entity there, and fills `blend`."""

    def __init__(self, layout: Layout, table: int) -> None:
        self.blend = Blend(layout)
        self.shown_tick = 0
        self.start = self.end = b""  # The rows that were blended. `end` is the one shown.
        self.place = 0  # Where `end` is among its state's rows.
        self.is_cut = False  # Whether the entity has just been spawned, or has teleported.
        self._table = table
        self._track: Track | None = None
        self._tick = self._share = self._ticks = 0.0
        self._before: Rows = []
        self._after: Rows = []

    def seek(self, track: Track, tick: float) -> None:
        if track is self._track and tick == self._tick:
            return
        self._track, self._tick = track, tick
        place = track.place_at(tick)
        before, after = track.states[max(0, place - 1)], track.states[place]
        self._before, self._after = before.tables[self._table], after.tables[self._table]
        self.shown_tick, self._ticks = after.tick, after.tick - before.tick
        self._share = min(track.reach, (tick - before.tick) / self._ticks) if place else 1.0

    def sample(self, id: int, likely: int) -> bool:
        """Returns whether the entity exists at this moment. `likely` is a guess at its `place`."""
        place = place_near(self._after, id, likely)
        if place < 0:
            return False
        self.start = self.end = self._after[place]
        self.place = place
        place = place_near(self._before, id, place)
        if place >= 0:
            self.start = self._before[place]
        blend = self.blend
        self.is_cut = place < 0 or blend.teleports(self.start) != blend.teleports(self.end)
        if self.is_cut or native.same(self.start, self.end):
            blend.load(self.end)
        else:
            blend.mix(self.start, self.end, self._share, self._ticks)
        return True


def place_near(rows: Rows, id: int, likely: int) -> int:
    """`native.place_of`, which is quick if the id is at the likely place."""
    return likely if native.is_at(rows, likely, id) else native.place_of(rows, id)


def missing_from(rows: Rows, others: Rows) -> list[int]:
    """The places of the rows whose ids the others lack."""
    places = []
    place = other = 0
    while place < len(rows) and rows is not others:
        same = native.same_run(
            rows, place, others, other, min(len(rows) - place, len(others) - other)
        )
        if same:
            place, other = place + same, other + same
            continue
        id = native.id_at(rows, place)
        other = native.advance_to(others, other, id)
        if native.is_at(others, other, id):
            other += 1
        else:
            places.append(place)
        place += 1
    return places
