"""Divides one table of a snapshot into *candidates*, among which `priority` chooses.

Each row that has changed, is new or was removed is one. Rows that are as the client expects cost
only their run, so a whole run is one candidate. So is a group of attached entities, unless it is
too large for a snapshot, and so are a few rows from the head of a `Backlog`.
"""

from __future__ import annotations

from array import array

from foretick.server.replication.backlog import Backlog
from foretick.server.replication.interest import Interest
from foretick.wire.baseline import ABSENT, NEW, SAME, Baseline, TableDiff
from foretick.wire.bits import Writer
from foretick.wire.selection import Selection
from foretick.wire.snapshot import Snapshot
from foretick.wire.table_delta import TableCodec
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.spatial.attachments import Group
from foretick.world.spatial.positions import Locator
from foretick.world.state import ENTITIES, INPUTS

_ENTITIES, _INPUTS = ENTITIES, INPUTS  # these are C variables once compiled
_SAME, _ABSENT, _NEW = SAME, ABSENT, NEW
_KEY_BITS = 8.0  # about what it takes to remove a row, or to start a run
# A client cannot predict a row that it has never had. So a new row starts as if it had waited
# this long, and its waiting counts this many times over.
_NEW_ROW_WAITED_S = 0.5
_NEW_ROW_HASTE = 4
_MAX_GROUP_BITS = 8 * 4_000.0
_MANY_NEW_ROWS = 500  # More than this are not weighed one by one, but go in a backlog.
_BLOCK_BITS = 500.0  # about how much of a backlog is one candidate
_RANKED_FOR_S = 4.0  # After this a backlog is ranked again, as the viewer may have moved.
# So many rows go nearest first. That matters more on a link so slow that it ranks them again.
_NEAREST_FIRST, _NEAREST_FIRST_AGAIN = 1000, 4000


class Candidate:
    """A row, a removal, a group or a run of rows, which is sent or deferred as one."""

    bits: float
    distance: float
    waited: int  # in ticks
    own: bool
    cheap: bool  # a run of rows that are as expected
    removal: bool
    chosen: bool


class Contest:
    """The candidates for one snapshot, and what the tables share while they find theirs."""

    def __init__(self, group_of: dict[int, Group], most_bits: float, newest_lost: int) -> None:
        self.candidates: list[Candidate] = []
        self.most_bits = most_bits  # no more than this can be chosen from a backlog
        self.newest_lost = newest_lost  # the tick of the newest snapshot that is known to be lost
        self.group_of = group_of
        self.groups: dict[int, Candidate] = {}  # by the id of the group's first member
        self.nearest: dict[int, float] = {}  # by owner; a player's input is as near as this
        self.out = Writer()  # Rows are written here only to be measured.

    def add(self, bits: float, own: bool) -> Candidate:
        candidate = Candidate.__new__(Candidate)
        candidate.bits, candidate.distance, candidate.waited = bits, -1.0, 0
        candidate.own = own
        candidate.cheap = candidate.removal = candidate.chosen = False
        self.candidates.append(candidate)
        return candidate

    def group_with(self, id: int) -> Candidate | None:
        """The candidate of this entity's group, if it is in one that has a candidate."""
        return self.groups.get(self.group_of[id][0][1]) if id in self.group_of else None

    def defers_a_group(self) -> bool:
        return not all([candidate.chosen for candidate in self.groups.values()])  # noqa: C419


class TableCandidates:
    """Finds one table's candidates for one client, and remembers when each row last went."""

    def __init__(self, table: int, layout: Layout, interest: Interest, tick_rate: float) -> None:
        self.complete = True  # see `Snapshot.complete`
        self._locator = Locator(layout)
        self._table = table
        self._interest, self._player_id = interest, interest.player.id
        self._head_start = round(_NEW_ROW_WAITED_S * tick_rate)
        self._ranked_for_ticks = _RANKED_FOR_S * tick_rate
        self._diff = TableDiff()
        self._backlog: Backlog | None = None
        self._awaited: list[int] | None = None  # what `complete` waits for, the lowest id last
        self._sent_at: dict[int, int] = {}  # the tick at which each row last went, by id
        self._bounds = array("q", [0]) * 4  # the start and stop of each of `_spans`

    def is_streaming(self) -> bool:
        return self._backlog is not None and self._backlog.next < self._backlog.size

    def gather(
        self, snapshot: Snapshot, base: Baseline, codec: TableCodec, contest: Contest
    ) -> None:
        diff, table = self._diff, self._table
        diff.compare(base.table(table), snapshot.tables[table], self._interest.selection, table)
        codec.use_inputs(snapshot.tables, self._interest.selection)
        self._contest, self._codec = contest, codec
        self._tick, self._base_tick = snapshot.tick, base.tick
        self._rows: list[tuple[int, int, Candidate]] = []  # each one's id, and when it last went
        self._spans: list[Candidate] = []  # for each span of the rows that the client holds
        self._removals: list[tuple[int, Candidate]] = []  # by id
        self._new: list[tuple[int, Candidate]] = []  # by index
        self._blocks: list[tuple[int, Candidate]] = []  # by where in the backlog each stops
        self._gather_held()
        self._update_backlog(snapshot)
        if self._backlog is None:
            self._gather_new(self._new_indices())
        else:
            rows = self._interest.selection.rows(table, diff.rows)
            self._gather_new(sorted([native.place_of(rows, id) for id in self._backlog.strays]))
            self._gather_blocks(self._backlog)

    def select(self, selection: Selection) -> set[int] | None:
        """Selects the chosen rows. Returns the removed ids, or `None` if nothing is deferred."""
        diff, table = self._diff, self._table
        new, taken, done = self._chosen_new(), 0, 0
        by_row = self._table >= _ENTITIES and self._contest.defers_a_group()
        selection.begin(table)
        for span in range(len(self._spans) + 1):
            is_last = span == len(self._spans)
            start = diff.size if is_last else self._bounds[2 * span]
            while taken < len(new) and (index := new[taken]) < start:
                if index >= done:  # A backlog can hold a row that has arrived since.
                    done = index + 1
                    selection.add(table, diff.slot(index))
                taken += 1
            if not is_last:
                done = self._bounds[2 * span + 1]
                self._select_span(selection, start, done, self._spans[span], by_row)
        self._sent_at = {id: self._tick if c.chosen else sent_at for id, sent_at, c in self._rows}
        gone = {id for id, c in self._removals if c.chosen}
        has_all = selection.stop(table) - selection.start(table) == diff.size
        self.complete = has_all or not self._is_awaiting()
        if not has_all or len(gone) < len(self._removals):
            return gone
        if diff.is_whole():
            selection.take_all(table)
        return None

    # The rows that the client holds

    def _gather_held(self) -> None:
        diff = self._diff
        if len(self._bounds) < 4 * diff.count:
            self._bounds = array("q", [0]) * (8 * diff.count)
        # The open run of resting rows, and that of moving ones: the codec keeps them apart.
        self._runs: list[Candidate | None] = [None, None]
        done = oldest = 0
        for edit in range(diff.count):
            kind, entry = diff.kinds[edit], diff.entries[edit]
            moving = diff.table.span_of(entry) > 0
            if kind == _SAME and not moving:
                oldest = min(oldest or self._tick, diff.table.stale_of(entry) or self._tick)
                continue
            if diff.indices[edit] > done:
                self._add_resting(done, diff.indices[edit], oldest)
            done, oldest = diff.stops[edit], 0
            if kind == _ABSENT:
                row = diff.table.rows[diff.places[edit]]
                candidate = self._add_held(row, _KEY_BITS, moving, True)
                self._removals.append((native.row_id(row), candidate))
            elif kind < _NEW:
                out, row = self._contest.out, diff.rows[diff.slot(done - 1)]
                bits = self._codec.measure(out, diff, edit, self._base_tick, self._tick)
                self._add_span(done - 1, done, self._add_held(row, bits, moving, False))

    def _add_resting(self, start: int, stop: int, oldest_tick: int) -> None:
        """Adds rows that have not changed, with no look at each: there may be very many."""
        run = self._runs[False]
        if run is None:
            run = self._open_run(False)
            run.distance = self._distance(self._diff.rows[self._diff.slot(start)])
        if oldest_tick:
            run.waited = max(run.waited, self._base_tick - oldest_tick)
        self._add_span(start, stop, run)

    def _add_held(self, row: bytes, bits: float, moving: bool, is_removal: bool) -> Candidate:
        own = self._owner(row) == self._player_id
        candidate = self._join_group(row, bits + _KEY_BITS)
        if candidate is None and (bits or own):
            candidate = self._contest.add(bits + _KEY_BITS if bits else 0.0, own)
            candidate.removal = is_removal and not own
        if candidate is None:
            candidate = self._runs[moving] or self._open_run(moving)
        else:
            self._runs[moving] = None
        self._add_row(candidate, row, self._tick - 1)
        return candidate

    def _open_run(self, moving: bool) -> Candidate:
        run = self._runs[moving] = self._contest.add(2 * _KEY_BITS, False)
        run.cheap = True
        return run

    def _add_span(self, start: int, stop: int, candidate: Candidate) -> None:
        at = 2 * len(self._spans)
        self._bounds[at], self._bounds[at + 1] = start, stop
        self._spans.append(candidate)

    def _select_span(
        self, selection: Selection, start: int, stop: int, candidate: Candidate, by_row: bool
    ) -> None:
        diff, table = self._diff, self._table
        if candidate.chosen and diff.is_whole() and not by_row:
            selection.add_range(table, start, stop)
            return
        # In a run, a player's own rows always go, and attached ones go with their group.
        for index in range(start, stop):
            goes = candidate.chosen
            if candidate.cheap and (by_row or not goes):
                row = diff.rows[diff.slot(index)]
                group = self._contest.group_with(native.row_id(row)) if table >= _ENTITIES else None
                goes = (group or candidate).chosen or self._owner(row) == self._player_id
            if goes:
                selection.add(table, diff.slot(index))

    # New rows

    def _new_indices(self) -> list[int]:
        diff = self._diff
        indices: list[int] = []
        for edit in range(diff.count):
            if diff.kinds[edit] == _NEW:
                indices += range(diff.indices[edit], diff.stops[edit])
        return indices

    def _gather_new(self, indices: list[int]) -> None:
        in_flight_ticks = min(self._tick - self._base_tick, self._head_start - 1)
        self._previous_id = -1
        for index in indices:
            row = self._diff.rows[self._diff.slot(index)]
            bits = self._measure_new(row) + _KEY_BITS
            candidate = self._join_group(row, bits)
            if candidate is None:
                candidate = self._contest.add(bits, self._owner(row) == self._player_id)
            waited = self._add_row(candidate, row, self._tick - self._head_start)
            if waited > in_flight_ticks:
                candidate.waited = max(candidate.waited, _NEW_ROW_HASTE * waited)
            self._new.append((index, candidate))

    def _update_backlog(self, snapshot: Snapshot) -> None:
        """Once a backlog has all gone, what is not yet acknowledged goes again.

        That keeps a narrow link evenly full, which congestion control needs to find its width.
        """
        diff, contest = self._diff, self._contest
        backlog = self._backlog if self.is_streaming() else None
        if self._table < _ENTITIES or diff.count_new() <= (0 if backlog else _MANY_NEW_ROWS):
            self._backlog = None
            return
        rows = self._interest.selection.rows(self._table, diff.rows)
        if backlog is not None:
            before = len(backlog.strays)
            backlog.update(diff.table.rows, rows, self._base_tick, contest.newest_lost)
            is_outdated = self._tick > backlog.made_at + self._ranked_for_ticks
            is_swamped = len(backlog.strays) > before + 10 * _MANY_NEW_ROWS
            if not (is_outdated or is_swamped):
                return
        nearest_first = _NEAREST_FIRST if backlog is None else _NEAREST_FIRST_AGAIN
        self._backlog = backlog = Backlog(diff, rows, self._tick)
        backlog.rank(diff, self._locator, self._interest, contest.group_of, nearest_first)

    def _gather_blocks(self, backlog: Backlog) -> None:
        place, total = backlog.next, 0.0
        self._queued: list[int] = []  # the index of each row from the head of the backlog on
        self._previous_id = -1
        while place < backlog.size and total <= self._contest.most_bits:
            block = self._contest.add(0.0, False)
            block.distance = backlog.distance_of(place)
            block.waited = _NEW_ROW_HASTE * self._head_start
            while place < backlog.size and block.bits < _BLOCK_BITS:
                index = backlog.index_of(place)
                if index >= 0:
                    block.bits += self._measure_new(self._diff.rows[self._diff.slot(index)])
                self._queued.append(index)
                place += 1
            total += block.bits
            self._blocks.append((place, block))

    def _measure_new(self, row: bytes) -> int:
        out = self._contest.out
        out.clear()
        previous_id = min(self._previous_id, native.row_id(row) - 1)
        words = native.words(row, self._codec.width)
        self._previous_id = self._codec.write_new(
            out, self._diff.table, words, words, previous_id, None
        )
        return out.position

    def _chosen_new(self) -> list[int]:
        indices = [index for index, c in self._new if c.chosen]
        backlog = self._backlog
        if backlog is not None:
            stop = backlog.next
            for end, c in self._blocks:
                if not c.chosen:
                    break
                stop = end
            indices += self._queued[: stop - backlog.next]
            backlog.on_sent(stop, self._tick)
        return sorted(indices)

    def _is_awaiting(self) -> bool:
        """Whether the client may lack an entity without a position that was there at the start."""
        diff = self._diff
        if self._table < _ENTITIES or self._locator.axes:
            return False
        if self._awaited is None:
            indices = self._new_indices()[::-1]
            self._awaited = [native.id_at(diff.rows, diff.slot(index)) for index in indices]
        seen = self._interest.selection
        while self._awaited:
            id = self._awaited[-1]
            exists = seen.has(self._table, id)
            if exists and native.place_of(diff.table.rows, id) < 0:
                return True
            self._awaited.pop()
        return False

    # Any row

    def _join_group(self, row: bytes, bits: float) -> Candidate | None:
        """Adds the row's cost to its group's candidate, and returns that, if it is in a group."""
        contest = self._contest
        if not contest.group_of or self._table < _ENTITIES:
            return None
        id = native.row_id(row)
        if id not in contest.group_of:
            return None
        candidate = contest.group_with(id)
        if candidate is None or candidate.bits > _MAX_GROUP_BITS:
            candidate = contest.groups[contest.group_of[id][0][1]] = contest.add(0.0, False)
        candidate.bits += bits
        candidate.own |= self._owner(row) == self._player_id
        return candidate

    def _add_row(self, candidate: Candidate, row: bytes, default_sent_at: int) -> int:
        """Returns the ticks that the row has waited."""
        id = native.row_id(row)
        sent_at = self._sent_at.get(id, default_sent_at)
        distance = self._distance(row)
        candidate.waited = max(candidate.waited, self._tick - sent_at)
        if not 0 <= candidate.distance < distance:
            candidate.distance = distance
        self._rows.append((id, sent_at, candidate))
        return self._tick - sent_at

    def _owner(self, row: bytes) -> int:
        return self._locator.owner(row) if self._table >= _ENTITIES else native.row_id(row)

    def _distance(self, row: bytes) -> float:
        nearest, owner = self._contest.nearest, self._owner(row)
        if self._table == _INPUTS:
            return nearest.get(owner, 0.0)
        distance = self._interest.distance(self._locator, row)
        if owner and self._locator.axes and distance <= nearest.get(owner, distance):
            nearest[owner] = distance
        return distance
