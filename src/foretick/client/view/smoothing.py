"""Smoothing: places one table's entities for drawing, with corrections eased away.

When the states change under an entity, the gap between where it was drawn and where it should have
been becomes an offset, which then fades. That one rule covers a misprediction, a change of mode,
and a crossing between the near and far sets. A teleport clears the offset.
"""

from __future__ import annotations

from array import array

from foretick.client.view.interpolation import Track, TrackCursor
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.state import Rows

_EASE_S = 0.1
# Where the far set is drawn in the past, an entity that has come near loses its lag at the first of
# these rates, and one that is leaving gains it at the second. Both are in ticks a tick.
_SLIDE_UP, _SLIDE_BACK = 0.75, 0.65
_GONE_S = 0.25  # What has vanished is kept out this long, as far states lag and may still hold it.

# A pose is what is remembered of one drawn entity: a run of numbers, at these places.
_TELEPORTS = 0  # Its count of teleports plus 1, so that a new pose of zeros has just teleported.
_LAG = 1  # How many ticks behind the near set it is drawn.
_WAS_PAST = 2  # Whether it was interpolated between snapshots.
_WAS_FAR = 3
_PARTS = 4  # From here, each smooth column has its value, its offset, and the time left to ease.
_VALUE, _OFFSET, _LEFT_S = 0, 1, 2


class DrawnTable:
    """One table of a view."""

    def __init__(self, rows: Rows, values: array[float]) -> None:
        self.rows = rows
        self.values = values  # Each row's smooth columns, as drawn.
        self.appeared: list[int] = []  # Places in this table.
        self.vanished: list[int] = []  # Places in the last view's table.


class Smoother:
    """Draws one table frame after frame, remembering where it last drew each entity."""

    def __init__(self, layout: Layout, table: int) -> None:
        self._now, self._then = TrackCursor(layout, table), TrackCursor(layout, table)
        self._far_now, self._far_then = TrackCursor(layout, table), TrackCursor(layout, table)
        self._lagged_now, self._lagged_then = TrackCursor(layout, table), TrackCursor(layout, table)
        self._table = table
        self._count = len(layout.smooth)
        numbers = [layout.columns[column].number for column in layout.smooth]
        self._lows = array("d", [*[n.value(n.low) for n in numbers if n], 0])
        self._highs = array("d", [*[n.value(n.high) for n in numbers if n], 0])
        self._size = _PARTS + 3 * self._count
        self._poses = array("d", [0.0])  # They are in the order of `_drawn`.
        self._drawn: Rows = []
        self._gone: dict[int, float] = {}  # By id, the time until which it must not reappear.
        # Far states can also run ahead of the near set. An entity that they have removed must not
        # come back for a last moment by coming near.
        self._removed_ahead: dict[int, float] = {}  # By id, the tick by which it will be gone.
        self._seconds = self._elapsed_s = self._far_end = 0.0

    def draw(
        self,
        near: Track | None,
        started: Rows,
        ended: Rows,
        far: Track | None,
        leaving: dict[int, int],
        tick: float,
        elapsed_s: float,
        changed: bool,
    ) -> DrawnTable:
        """Merges the near rows with the far, and places each of them.

        `started` and `ended` are the near set's rows in its first and last states. `changed` says
        that states which the last view was made from may have been replaced.
        """
        self._seconds += elapsed_s
        self._elapsed_s = elapsed_s
        far_lag = 0.0
        if near is not None:
            self._now.seek(near, near.tick)
            self._then.seek(near, near.tick - near.elapsed)
        if self._removed_ahead:
            ended = self._without_removed_ahead(ended, tick)
        rows = ended
        if far is not None:
            self._far_now.seek(far, far.tick)
            self._far_then.seek(far, far.tick - far.elapsed)
            far_lag, self._far_end = max(0.0, tick - far.tick), far.ticks[-1]
            there = far.states[-1].tables[self._table] if far.is_predicted else self._far_now.after
            rows = self._with_the_far(started, ended, there)
        values = array("d", [0.0]) * (len(rows) * self._count + 1)
        drawn = DrawnTable(rows, values)
        self._values = values
        self._match_poses(drawn)
        near_place = 0
        is_past = far is not None and far.is_past
        for place in range(len(rows)):
            row, pose = rows[place], place * self._size
            if near is None or near_place == len(ended) or row is not ended[near_place]:
                # The past never changes, so what stays in it has nothing to ease.
                eases = changed and not (is_past and self._poses[pose + _WAS_PAST] != 0)
                self._poses[pose + _LAG], self._poses[pose + _WAS_PAST] = far_lag, is_past
                self._poses[pose + _WAS_FAR] = near is not None
                self._pose(place, row, self._far_now, self._far_then if eases else None)
                continue
            near_place += 1
            self._poses[pose + _WAS_PAST] = self._poses[pose + _WAS_FAR] = False
            target = far_lag if leaving and native.row_id(row) in leaving else 0.0
            if self._poses[pose + _LAG] or target:
                self._slide(pose, near, target)
                self._pose(place, row, self._lagged_now, self._lagged_then if changed else None)
            else:
                self._pose(place, row, self._now, self._then if changed else None)
        return drawn

    def _with_the_far(self, started: Rows, ended: Rows, far: Rows) -> Rows:
        """The near rows and the far, by id. What the near set has removed is left out."""
        if self._gone:
            self._forget_the_gone()
        rows = []
        place = start = 0
        for row in far:
            id = native.row_id(row)
            while place < len(ended) and native.row_id(ended[place]) < id:
                rows.append(ended[place])
                place += 1
            if native.is_at(ended, place, id):
                continue
            start = native.advance_to(started, start, id)
            if native.is_at(started, start, id):
                self._gone[id] = self._seconds + _GONE_S
            elif not (
                (self._gone and id in self._gone)
                or (self._removed_ahead and id in self._removed_ahead)
            ):
                rows.append(row)
        return rows + ended[place:]

    def _without_removed_ahead(self, rows: Rows, tick: float) -> Rows:
        self._removed_ahead = {
            id: until for id, until in self._removed_ahead.items() if until >= tick
        }
        return [row for row in rows if native.row_id(row) not in self._removed_ahead]

    def _forget_the_gone(self) -> None:
        self._gone = {id: until for id, until in self._gone.items() if until > self._seconds}

    def _match_poses(self, drawn: DrawnTable) -> None:
        """Puts the poses in the order of the table's rows, and notes who came and went."""
        before, rows = self._drawn, drawn.rows
        self._drawn = rows
        if _same_ids(before, rows):
            return
        old_poses, size = self._poses, self._size
        self._poses = array("d", [0.0]) * (len(rows) * size + 1)
        old = 0
        for place in range(len(rows)):
            id = native.row_id(rows[place])
            while old < len(before) and native.row_id(before[old]) < id:
                drawn.vanished.append(old)
                old += 1
            if native.is_at(before, old, id):
                for part in range(size):
                    self._poses[place * size + part] = old_poses[old * size + part]
                old += 1
            else:
                drawn.appeared.append(place)
        drawn.vanished.extend(range(old, len(before)))
        self._forget_the_gone()
        for old in drawn.vanished:
            self._gone[native.row_id(before[old])] = self._seconds + _GONE_S
            if old_poses[old * size + _WAS_FAR]:
                self._removed_ahead[native.row_id(before[old])] = self._far_end

    def _slide(self, pose: int, near: Track, target: float) -> None:
        """Moves an entity's lag towards the target, and the lagged cursors to match."""
        lag = self._poses[pose + _LAG]
        self._lagged_then.seek(near, near.tick - near.elapsed - lag)
        lag = max(lag - _SLIDE_UP * near.elapsed, min(lag + _SLIDE_BACK * near.elapsed, target))
        self._lagged_now.seek(near, near.tick - lag)
        self._poses[pose + _LAG] = lag

    def _pose(self, place: int, row: bytes, now: TrackCursor, then: TrackCursor | None) -> None:
        """Places one entity. `then` is the last view's moment, if the states may have changed."""
        id, pose = native.row_id(row), place * self._size
        now.sample(id, row)
        has_teleported = now.teleports + 1 != self._poses[pose + _TELEPORTS]
        self._poses[pose + _TELEPORTS] = now.teleports + 1
        if then is not None:
            then.sample(id, row)
        for part in range(self._count):
            at = pose + _PARTS + 3 * part
            if has_teleported:
                self._poses[at + _OFFSET] = 0
            elif then is not None and then.teleports == now.teleports:
                error = self._poses[at + _VALUE] - then.values[part]
                self._add_offset(at, now.short_way(part, error))
            value = self._poses[at + _VALUE] = now.values[part]
            value += self._fade_offset(at)
            wrap = now.wraps[part]
            if wrap:
                value -= wrap * native.floor(value / wrap)
            else:
                value = max(self._lows[part], min(self._highs[part], value))
            self._values[place * self._count + part] = value

    def _add_offset(self, at: int, error: float) -> None:
        """The time left becomes a mean of the old offset's and `_EASE_S`, weighted by size."""
        if error:
            older, newer = abs(self._poses[at + _OFFSET]), abs(error)
            weighed = older * self._poses[at + _LEFT_S] + newer * _EASE_S
            self._poses[at + _LEFT_S] = weighed / (older + newer)
            self._poses[at + _OFFSET] += error

    def _fade_offset(self, at: int) -> float:
        if self._poses[at + _OFFSET]:
            had_s = self._poses[at + _LEFT_S]
            left_s = self._poses[at + _LEFT_S] = had_s - self._elapsed_s
            self._poses[at + _OFFSET] *= left_s / had_s if left_s > 0 else 0.0
        return self._poses[at + _OFFSET]


def _same_ids(rows: Rows, others: Rows) -> bool:
    if len(rows) != len(others):
        return False
    for place in range(0 if rows is others else len(rows)):
        if native.row_id(rows[place]) != native.row_id(others[place]):
            return False
    return True
