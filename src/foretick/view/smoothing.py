"""Smoothing: places one table's entities for drawing, each on its own clock.

An entity at rest is drawn as its row, and needs no work. Nor does one in a table that is simply
between two snapshots: it is blended if someone asks. Any other has a `Pose`, and two rules.

1. It is drawn at one moment: its track's tick, less its own lag. Whether it exists, all its fields
   and its events come from that moment.
2. When the states change under it, its spring takes up the gap between where it was drawn and where
   it should have been. That covers a misprediction, a change of mode, a jump of the clock, and a
   crossing between the near and far sets. A teleport settles the spring.

Say that the client is drawing tick 106 when it learns of a bolt that was fired at tick 100. It
starts 6 ticks late, so at the muzzle, and the spring takes that lag away in about 100 ms. If the
bolt is already due to have burst, at tick 103, there is nothing to catch up with. It keeps its lag,
flies its three ticks, and bursts at 109.
"""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from collections.abc import Collection

from foretick.view import interpolation
from foretick.view.blending import Blend
from foretick.view.interpolation import Arrival, Sources, Track, TrackCursor
from foretick.view.pose import Pose
from foretick.view.spring import SpringStep
from foretick.view.tracks import TableTracks
from foretick.world import native
from foretick.world.layout import OWNER, Layout
from foretick.world.state import Rows


class DrawnTable:
    """One table of a view: its rows, and the smooth columns of those that have a pose."""

    def __init__(self, rows: Rows, blend: Blend, poses: int) -> None:
        self.rows = rows
        self._blend = blend
        self._places = array("q", [0]) * (poses + 1)
        self._values = array("d", [0.0]) * (poses * self._blend.count + 1)
        self._poses = 0
        self._before: Rows = []  # What the rows without a pose are blended from, if anything.
        self._share = self._ticks = 0.0

    def blend_along(self, track: Track, table: int) -> None:
        place = track.place_at(track.tick)
        if place:
            before = track.states[place - 1]
            self._before, self._ticks = before.tables[table], track.shown.tick - before.tick
            self._share = min(track.reach, (track.tick - before.tick) / self._ticks)

    def load(self, place: int) -> bool:
        """Puts the values of a row without a pose in the blend. Returns whether it moves."""
        blend, row = self._blend, self.rows[place]
        found = interpolation.place_near(self._before, native.row_id(row), place)
        start = row if found < 0 else self._before[found]
        if native.same(start, row) or blend.teleports(start) != blend.teleports(row):
            blend.load(row)
            return False
        blend.mix(start, row, self._share, self._ticks)
        return True

    def lend_to(self, pose: Pose) -> None:
        """Has the pose go on from the row that `load` last blended."""
        pose.follow(self._blend)
        pose.is_still = False

    def add(self, pose: Pose, blend: Blend) -> None:
        for part in range(blend.count):
            blend.values[part] = blend.confined(part, pose.spring.drawn(part))
        blend.normalize()
        for part in range(blend.count):
            self._values[self._poses * blend.count + part] = blend.values[part]
        self._places[self._poses] = pose.place
        self._poses += 1

    def values(self) -> array[float]:
        """Every row's smooth columns, as drawn."""
        blend, count = self._blend, self._blend.count
        drawn = array("d", [0.0]) * (len(self.rows) * count + 1)
        values = drawn
        for place in range(len(self.rows) if self._poses < len(self.rows) else 0):
            if self.load(place):
                for part in range(count):
                    blend.values[part] = blend.confined(part, blend.values[part])
                blend.normalize()
            for part in range(count):
                values[place * count + part] = blend.values[part]
        for pose in range(self._poses):
            for part in range(count):
                values[self._places[pose] * count + part] = self._values[pose * count + part]
        return drawn


class Smoother:
    """Draws one table frame after frame: `update`, and then `finish`."""

    def __init__(self, layout: Layout, table: int, tick_rate: float, has_riders: bool) -> None:
        self.layout = layout
        self.tracks = TableTracks(layout, table, tick_rate)
        self.cursor = TrackCursor(layout, table)
        self.other_cursor = TrackCursor(layout, table)  # For a second moment, or a second entity.
        self.rows: Rows = []  # As drawn.
        self.poses: dict[int, Pose] = {}
        self._reader = Blend(layout)  # Views use this one, whenever they are asked.
        self._table = table
        self._can_ride = bool(layout.attached)
        self._has_riders = has_riders  # In such a game, whatever moves may be carrying something.
        self._is_predicted = layout.predict != "never"
        self._past: Track | None = None  # The last view's snapshots.
        self._is_plain = False  # Whether the table is simply between two of those.
        self._drawn = DrawnTable([], self._reader, 0)
        self._arrivals: dict[int, Arrival] = {}  # Those that their track has yet to reach.

    def update(self, sources: Sources, step: SpringStep, player_id: int) -> None:
        """Sets `rows` and `poses` for this frame."""
        replaced = sources.renumbering.replaced
        if replaced or sources.renumbering.former_ids:
            self.tracks.renumber(sources.renumbering, self.rows)
        for tick, row in sources.arrivals.get(self._table, ()):
            id = native.row_id(row)
            is_new = id in replaced or native.place_of(self.rows, id) < 0
            if is_new and tick > self.tracks.gone.get(id, -1):
                self._arrivals.setdefault(id, (tick, row))
        self._choose_how(sources)
        self.tracks.update(sources)
        self._player_id = player_id
        if self._arrivals:
            self._start_arrivals(replaced)
        if not self._is_plain:
            self._wake_the_changed()
        changed = sources.changed
        for pose in self.poses.values():
            if not replaced or pose.id not in replaced:
                self._move(pose, step, changed)
        for id in replaced:
            self.wake(id, None).row = None
        self.rows = self._rows_as_posed()

    def finish(self) -> DrawnTable:
        """The table as it is drawn. Poses that have come to rest are dropped."""
        drawn, resting = DrawnTable(self.rows, self._reader, len(self.poses)), []
        if self._is_plain and self._past is not None:
            drawn.blend_along(self._past, self._table)
        self._drawn = drawn
        for pose in self.poses.values():
            if pose.row is not None:
                pose.place = interpolation.place_near(self.rows, pose.id, pose.place)
                drawn.add(pose, self.cursor.blend)
            is_lagging = pose.late > 0 or (pose.is_near and pose.slide > 0)
            if pose.row is None or (
                (pose.is_still or self._is_plain) and not (is_lagging or pose.spring.left_s)
            ):
                resting.append(pose.id)
            pose.last_row = pose.row
        for id in resting:
            del self.poses[id]
        return drawn

    def shown_tick(self, id: int) -> float | None:
        """The last tick whose events this entity has reached, or `None` if it is not here."""
        if id in self._arrivals:
            return -math.inf
        if native.place_of(self.rows, id) < 0:
            return None
        pose = self.poses.get(id)
        is_near = self.tracks.is_near(id, False) if pose is None else pose.is_near
        track = self.tracks.track(is_near)
        tick: int = track.shown.tick if pose is None else pose.shown_tick
        if is_near:
            return math.inf if tick >= track.shown.tick else tick
        known_tick: int = track.known.tick  # Far predictions make no events.
        return min(tick, known_tick)

    def wake(self, id: int, row: bytes | None) -> Pose:
        """The entity's pose. If it had none, it has been at rest in this row, or not drawn."""
        pose = self.poses.get(id)
        if pose is None:
            pose = self.poses[id] = Pose(id, self.cursor.blend.count)
            was_near = self.tracks.was_near(id)
            pose.is_near = self.tracks.is_near(id, was_near)
            track = self.tracks.track(pose.is_near)
            pose.tick, pose.then, pose.shown_tick = track.tick, track.then, track.shown.tick
            if row is not None:
                pose.slide = 0.0 if was_near else self.tracks.far_lag
                self._rest_at(pose, row)
        return pose

    def _choose_how(self, sources: Sources) -> None:
        """Snapshots never change, so only a jump of their clock or a new world needs easing."""
        last, past, was_plain = self._past, sources.past, self._is_plain
        goes_on = last is not None and past.then == last.tick and last.shown in past.states
        is_past = sources.near is None or not self._is_predicted
        self._is_plain = goes_on and is_past and self.tracks.near is None and not self._has_riders
        self._past = past
        for place in range(len(self.rows) if was_plain and not self._is_plain else 0):
            row = self.rows[place]
            if native.row_id(row) not in self.poses and self._drawn.load(place):
                self._drawn.lend_to(self.wake(native.row_id(row), row))

    def _rest_at(self, pose: Pose, row: bytes) -> None:
        pose.row = pose.last_row = row
        pose.is_still = True
        self.cursor.blend.load(row)
        pose.follow(self.cursor.blend)

    def _wake_the_changed(self) -> None:
        """Gives a pose to each entity that the tracks show otherwise than it was last drawn."""
        drawn, shown = self.rows, self.tracks.rows
        old = place = 0
        while place < len(shown) and shown is not drawn:
            same = native.same_run(
                shown, place, drawn, old, min(len(shown) - place, len(drawn) - old)
            )
            if same:
                old, place = old + same, place + same
                continue
            row, place = shown[place], place + 1
            id = native.row_id(row)
            while old < len(drawn) and native.row_id(drawn[old]) < id:
                self.wake(native.row_id(drawn[old]), drawn[old])
                old += 1
            if not native.is_at(drawn, old, id):
                self._start_newcomer(id)
                continue
            if not native.same(drawn[old], row):
                self.wake(id, drawn[old])
            old += 1
        for row in _NONE if shown is drawn else drawn[old:]:
            self.wake(native.row_id(row), row)

    def _start_arrivals(self, replaced: Collection[int]) -> None:
        for id, (tick, row) in list(self._arrivals.items()):
            track = self.tracks.track(self.tracks.is_near(id, False))
            if tick <= min(track.shown.tick, track.known.tick) and id not in replaced:
                del self._arrivals[id]
                if native.place_of(self.rows, id) < 0:
                    self._start(self.wake(id, None), track, tick, row)

    def _start_newcomer(self, id: int) -> None:
        """No snapshot has brought it, but a rollback may have spawned it in the past."""
        track = self.tracks.track(self.tracks.is_near(id, False))
        cursor = self.cursor
        cursor.seek(track, track.tick)
        if id in self.poses or not cursor.sample(id, cursor.place + 1):
            return
        if track.states[-1].tick > track.known.tick and not self.tracks.holds(track.known, id):
            first = track.lifetime(self._table, id)[0]
            if track.known.tick < first.tick < track.then and id not in self.tracks.gone:
                row = self.tracks.row_in(first, id)
                assert row is not None
                self._start(self.wake(id, None), track, first.tick, row)
        if cursor.is_cut or not native.same(cursor.start, cursor.end):
            self.wake(id, None)

    def _start(self, pose: Pose, track: Track, tick: int, row: bytes) -> None:
        """Starts an entity from its first row, if the track has passed that."""
        is_shown = self.tracks.holds(track.shown, pose.id)
        if is_shown and track.tick <= tick:
            return
        self._rest_at(pose, row)
        pose.last_row, pose.is_still, pose.is_stale = None, False, True
        pose.tick = tick - 0.5  # A spawn is shown from the tick before its own.
        # The player's own entities must answer the controls at once, so only their place is eased.
        if not (is_shown and pose.is_near and self._player_id == native.words(row, 2)[OWNER]):
            pose.late, pose.shown_tick = max(0.0, track.tick - pose.tick), tick

    def _move(self, pose: Pose, step: SpringStep, changed: bool) -> None:
        if pose.row is not None and pose.last_row is None:
            return  # It has just started late, and is drawn at its first place.
        if changed:
            pose.is_near = self.tracks.is_near(pose.id, pose.is_near)
        if self._can_ride:
            pose.had_speed = pose.speed(self.cursor.blend) > 0
        track, cursor = self.tracks.track(pose.is_near), self.cursor
        lag_before = pose.late + pose.slide * pose.is_near
        self._adjust_lag(pose, track, step)
        tick = track.tick - (pose.late + pose.slide * pose.is_near)
        cursor.seek(track, tick)
        exists = cursor.sample(pose.id, pose.track_place)
        if not exists and self.tracks.holds(track.shown, pose.id):
            # A rollback has put its spawn after its own clock, which must jump to the track's.
            pose.late = pose.late_speed = pose.slide = lag_before = 0.0
            tick, pose.is_stale = track.tick, True
            cursor.seek(track, tick)
            exists = cursor.sample(pose.id, pose.track_place)
        if exists:
            pose.tick, pose.then = tick, track.then - lag_before
            self._follow(pose, track, changed or pose.is_stale)
        elif pose.is_near or not self._awaits_its_removal(pose, track):
            pose.row = None
            if pose.is_near:
                self.tracks.note_gone(pose.id)
        pose.spring.relax(step)

    def _adjust_lag(self, pose: Pose, track: Track, step: SpringStep) -> None:
        tracks = self.tracks
        if not pose.is_near:
            pose.slide = tracks.far_lag
        elif tracks.leaving and pose.id in tracks.leaving:
            pose.slide_towards(tracks.far_lag, track.tick - track.then)
        elif pose.slide:
            pose.slide_towards(0.0, track.tick - track.then)
        if pose.late and tracks.holds(track.shown, pose.id):
            pose.catch_up(step)

    def _follow(self, pose: Pose, track: Track, needs_correction: bool) -> None:
        """Takes the entity as the cursor has just found it."""
        cursor, then, blend = self.cursor, self.other_cursor, self.cursor.blend
        teleports = blend.teleports(cursor.end)
        if pose.last_row is None or blend.teleports(pose.last_row) != teleports:
            pose.spring.settle()
        elif needs_correction:
            then.seek(track, pose.then)
            if not then.sample(pose.id, cursor.place):
                pose.correct(blend)
            elif blend.teleports(then.end) == teleports:
                pose.correct(then.blend)
        pose.follow(blend)
        pose.row, pose.shown_tick, pose.is_stale = cursor.end, cursor.shown_tick, False
        pose.is_still, pose.track_place = native.same(cursor.start, cursor.end), cursor.place

    def _awaits_its_removal(self, pose: Pose, track: Track) -> bool:
        """A far removal is predicted without its events. So until the server has confirmed it, the
        entity waits at the last place that any state has given it.
        """
        if pose.row is None or self.cursor.shown_tick <= track.known.tick:
            return False
        if not self.tracks.holds(track.known, pose.id):
            return False
        last = track.lifetime(self._table, pose.id)[-1]
        if last.tick > pose.shown_tick:
            pose.row, pose.shown_tick = self.tracks.row_in(last, pose.id), last.tick
        blend = self.cursor.blend
        if pose.tick < pose.shown_tick and pose.row is not None and pose.last_row is not None:
            blend.load(pose.row)
            if blend.teleports(pose.row) == blend.teleports(pose.last_row):
                pose.correct(blend)
            pose.follow(blend)
            pose.tick = pose.shown_tick
        pose.is_still, pose.is_stale = False, True
        return True

    def _rows_as_posed(self) -> Rows:
        """The tracks' rows, but with each pose's own in their place."""
        shown = self.tracks.rows
        differing = {}
        for pose in self.poses.values():
            place = interpolation.place_near(shown, pose.id, pose.place)
            if pose.row != (shown[place] if place >= 0 else None):
                differing[pose.id] = pose.row
        if not differing:
            return shown
        rows = shown.copy()
        for id, row in differing.items():
            place = bisect_left(rows, id, key=_id_of)
            rows[place : place + native.is_at(rows, place, id)] = [] if row is None else [row]
        return rows


def _id_of(row: bytes) -> int:
    return native.row_id(row)


_NONE: Rows = []
