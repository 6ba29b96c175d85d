"""Makes a whole state of a snapshot that the byte budget left partial.

A deferred row is older than the snapshot. Taking it as it is would draw its entity jumping back, so
the client's own prediction for that tick stands in for it. Where the prediction has no state for
that very tick, the row's smooth fields are carried along the predicted course. With the server's
future, a far row keeps its last velocity. An entity that is not predicted stays where it was.

A predicted spawn whose large values are still on their way has no row at all yet. Its prediction
stands in too, or else it would vanish as the server confirmed it, and then appear again.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Collection

from foretick.client.prediction.modes import FarSet
from foretick.wire.baseline import Baseline, BaselineTable
from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.layout import TELEPORTS, Layout
from foretick.world.schema import Schema
from foretick.world.spatial import positions
from foretick.world.state import ENTITIES, Rows, State

_FAR = 2.0**52  # A move any longer than this could overflow a word.

Awaited = Callable[[int], list[int]]  # By table, the ids that have yet to arrive whole.


class DeferredRows:
    """Fills in a snapshot's deferred rows, table by table. `split_tables` can have far rows."""

    def __init__(self, schema: Schema, split_tables: Collection[int], awaited: Awaited) -> None:
        self._layouts = schema.tables
        self._awaited = awaited
        self._split_tables = split_tables
        self._patchers = {table: Patcher(schema.tables[table]) for table in schema.entity_tables}

    def fill_in(
        self, baseline: Baseline, snapshot: Snapshot, last: State, near: list[State], far: FarSet
    ) -> tuple[State, list[Rows]]:
        """The whole state at the snapshot's tick, and the entity tables of the server's future.

        `last` is the state that this gave before. `near` and `far` were predicted from that.
        """
        tick = snapshot.tick
        tables = [baseline.table(table).rows for table in range(len(self._layouts))]
        futures = baseline.tables[len(tables) :]
        ahead = [each.rows for each in futures]
        if snapshot.gone is None:
            return State(tick, tables), ahead
        for table, patcher in self._patchers.items():
            if last.tables and snapshot.gone[table] is not None:
                courses = self._courses(table, tick, near, far)
                tables[table] = patcher.patch(
                    baseline.table(table), last.tables[table], last.tick, tick, courses
                )
            if snapshot.future_ticks and table in self._split_tables:
                states = near or [State(0, [[] for _ in tables])]
                tables[table], ahead[table - ENTITIES] = patcher.extrapolate(
                    baseline.table(table),
                    futures[table - ENTITIES],
                    tables[table],
                    Course(states[0], states[-1], table),
                    far.future[-1].tables[table] if far.future else [],
                    tick,
                    snapshot.future_ticks,
                )
            if versions := self._layouts[table].versions:
                if last.tables and (ids := self._awaited(table)):
                    courses = self._courses(table, tick, near, far)
                    spawns = patcher.stand_ins(ids, last.tables[table], last.tick, tick, courses)
                    tables[table] = _merged(tables[table], spawns)
                    if ahead:
                        ahead[table - ENTITIES] = _merged(ahead[table - ENTITIES], spawns)
                # A row that was made just now may outlive the one that it was made from.
                for row in tables[table] + (ahead[table - ENTITIES] if ahead else []):
                    versions.hold(row)
        return State(tick, tables), ahead

    def _courses(self, table: int, tick: int, near: list[State], far: FarSet) -> list[Course]:
        courses = []
        for states in (near, far.rollback.states) if table in self._split_tables else (near,):
            if states and self._layouts[table].predict != "never":
                later = [state for state in states if state.tick >= tick]
                courses.append(Course(states[0], later[0] if later else states[-1], table))
        return courses


class Course:
    """What the client predicted for one table, from one state to a later one."""

    def __init__(self, start: State, end: State, table: int) -> None:
        self.started, self.ended = start.tables[table], end.tables[table]
        self.end_tick = end.tick
        self.ticks = max(1, end.tick - start.tick)


class Held:
    """One row of a baseline, with what its entry says of it."""

    def __init__(self, table: BaselineTable, place: int) -> None:
        entry = table.entry_at(place)
        self.row = table.rows[place]
        self.earlier = table.earlier[entry] if entry >= 0 else None
        self.span, self.stale = table.span_of(entry), table.stale_of(entry)


class Patcher:
    """Finds stand-ins for the deferred rows of one table."""

    def __init__(self, layout: Layout) -> None:
        # Angles and rotations are left as they are.
        moved = [c for c in layout.smooth if c in layout.position or not _turns(layout, c)]
        columns = [layout.columns[column] for column in moved]
        self._count = len(columns)
        self._columns = array("q", [*moved, 0])
        self._floats = array("q", [*[column.is_float32 for column in columns], 0])
        # Each wrap is in the float's units, or else in words.
        wraps = [c.number.wrap / (c.unit or 1) for c in columns if c.number]
        self._wraps = array("d", [*wraps, 0])
        self._lows = array("q", [*[column.low for column in columns], 0])
        self._highs = array("q", [*[column.high for column in columns], 0])
        self._teleports = layout.first_counter + TELEPORTS
        self._words = array("q", layout.default)

    def patch(
        self, baseline: BaselineTable, last: Rows, last_tick: int, tick: int, courses: list[Course]
    ) -> Rows:
        """The table's rows at `tick`. `last` is what this gave for `last_tick`."""
        rows: Rows = []
        done = 0
        for entry in range(baseline.count):
            place, stale = baseline.place_of(entry), baseline.stale_of(entry)
            if stale:
                native.put_range(rows, len(rows), baseline.rows, done, place)
                done, row = place + 1, baseline.rows[place]
                if stale > last_tick:  # It came in a snapshot that was never drawn.
                    rows.append(self._carry_on(row, tick - stale, courses))
                elif stand_in := self._stand_in(native.row_id(row), last, last_tick, tick, courses):
                    rows.append(stand_in)
        if not done:
            return baseline.rows
        native.put_range(rows, len(rows), baseline.rows, done, len(baseline.rows))
        return rows

    def extrapolate(
        self,
        baseline: BaselineTable,
        future: BaselineTable,
        patched: Rows,
        near: Course,
        last: Rows,
        tick: int,
        ahead: int,
    ) -> tuple[Rows, Rows]:
        """The patched rows with the far ones brought up to date, and those `ahead` ticks later.

        `last` is the future that this gave for the snapshot before.
        """
        present, later = [], []
        for row in patched:
            id = native.row_id(row)
            entry = Held(baseline, native.place_of(baseline.rows, id))
            age = tick - (entry.stale or tick)
            place = native.place_of(future.rows, id)
            predicted = entry if place < 0 else Held(future, place)
            if entry.earlier is not None:
                now = self._shift(entry.row, entry.earlier, entry.row, float(age) / entry.span)
                then = self._shift(now, entry.earlier, entry.row, float(ahead) / entry.span)
            elif predicted.earlier is not None and not predicted.stale:
                then = predicted.row
                now = self._shift(then, predicted.earlier, then, -float(ahead) / predicted.span)
            elif age and native.place_of(near.started, id) >= 0:
                # It is near, but needs a future in case the next division makes it far.
                now, then = row, self._carry_on(row, ahead, [near])
            elif age and native.place_of(last, id) >= 0:
                now = then = last[native.place_of(last, id)]
            else:  # With no velocity to go by, it waits at the latest place that was sent.
                is_later = place >= 0 and (predicted.stale or tick) + ahead > tick - age
                now = then = predicted.row if is_later else row
            present.append(now if age and native.place_of(near.started, id) < 0 else row)
            later.append(predicted.row if place >= 0 and not predicted.stale else then)
        return present, later

    def stand_ins(
        self, ids: list[int], last: Rows, last_tick: int, tick: int, courses: list[Course]
    ) -> Rows:
        """Rows for those of these entities that were predicted."""
        rows = []
        for id in ids:
            if row := self._stand_in(id, last, last_tick, tick, courses):
                rows.append(row)
        return rows

    def _stand_in(
        self, id: int, last: Rows, last_tick: int, tick: int, courses: list[Course]
    ) -> bytes | None:
        """The row to use for a deferred one, or `None` if the client predicted its removal."""
        for course in courses:
            place = native.place_of(course.ended, id)
            if place >= 0 and course.end_tick == tick:
                return course.ended[place]
            if place < 0 and native.place_of(course.started, id) >= 0:
                return None
        place = native.place_of(last, id)
        return None if place < 0 else self._carry_on(last[place], tick - last_tick, courses)

    def _carry_on(self, row: bytes, ticks: int, courses: list[Course]) -> bytes:
        """The row, moved for this many ticks at its predicted velocity."""
        id = native.row_id(row)
        for course in courses:
            start, end = native.place_of(course.started, id), native.place_of(course.ended, id)
            if start >= 0 and end >= 0:
                share = float(ticks) / course.ticks
                return self._shift(row, course.started[start], course.ended[end], share)
        return row

    def _shift(self, row: bytes, start: bytes, end: bytes, share: float) -> bytes:
        """The row, moved by a share of the way from `start` to `end`."""
        width = len(self._words)
        words = native.words(row, width)
        first, last = native.words(start, width), native.words(end, width)
        if not share or native.same(start, end) or first[self._teleports] != last[self._teleports]:
            return row
        for column in range(width):
            self._words[column] = words[column]
        for part in range(self._count):
            column = self._columns[part]
            moved = self._moved(part, words[column], first[column], last[column], share)
            self._words[column] = max(self._lows[part], min(self._highs[part], moved))
        return native.row_from(self._words, width)

    def _moved(self, part: int, now: int, first: int, last: int, share: float) -> int:
        wrap = self._wraps[part]
        if self._floats[part]:
            way = native.float32_value(last) - native.float32_value(first)
            value = native.float32_value(now) + share * positions.short_way(way, wrap)
            return (
                native.float32_word(value % wrap if wrap else value) if abs(value) < _FAR else now
            )
        way = share * positions.short_way(float(last) - float(first), wrap)
        moved = now + native.floor(way + 0.5) if abs(way) < _FAR else now
        return moved % (self._highs[part] + 1) if wrap else moved


def _merged(rows: Rows, others: Rows) -> Rows:
    """`rows`, with those of the others whose ids it lacks."""
    merged = rows.copy()
    for row in others:
        place = native.advance_to(merged, 0, native.row_id(row))
        if not native.is_at(merged, place, native.row_id(row)):
            merged.insert(place, row)
    return merged


def _turns(layout: Layout, column: int) -> bool:
    number = layout.columns[column].number
    return column in layout.rotation or bool(number and number.wrap)
