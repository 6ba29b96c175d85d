"""The byte budget: chooses which rows go into a snapshot when not all fit. The rest are deferred.

Each row that has changed, is new or was removed is a *candidate*. Its priority grows for as long as
it waits, and the faster the nearer it is to the viewer:

    priority = ticks waited / (0.1 + distance / the candidates' mean distance)

Say that there is room for 100 bits, and that three rows take 40 bits each:

    row   distance   waited   priority
    A     10         1        1 / (0.1 + 10 / 100)  = 5.0
    B     100        2        2 / (0.1 + 100 / 100) = 1.8
    C     190        6        6 / (0.1 + 190 / 100) = 3.0

A and C go. B is deferred, and a tick later it has 3 / 1.1 = 2.7 against C's 1 / 2.0 = 0.5, so it
goes in C's place. The first in line always goes, even if it does not fit, so nothing starves.

A player's own rows come before all others and may overdraw the byte rate, up to `MAX_OWN_BYTES`.
Removals come next, in room of their own that grows with the events, so that none can starve them.
Rows that are as the client expects cost only their run, so a whole run is one candidate.
So is a group of attached entities, unless it is too large for a snapshot.
"""

from __future__ import annotations

from foretick.server.replication.interest import Interest
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.spatial.attachments import Group
from foretick.world.spatial.positions import Locator
from foretick.world.state import ENTITIES, INPUTS, ROOT, Rows

_ENTITIES, _INPUTS = ENTITIES, INPUTS  # these are C variables once compiled
_KEY_BITS = 8.0  # about what it takes to remove a row, or to start a run
# A client cannot predict a row that it has never had. So a new row starts as if it had waited
# this long, and its waiting counts this many times over.
_NEW_ROW_WAITED_S = 0.5
_NEW_ROW_HASTE = 4

MAX_OWN_BYTES = 36_000  # thirty packets, which all have to arrive
_MAX_GROUP_BITS = 8 * 4_000.0

_NEAREST = 0.1  # the nearest row's priority grows 11 times as fast as one at the mean distance
_LEAST_SHARE = 0.3  # this share of a snapshot is kept for others' rows, whatever else is in it
_CHEAP_SHARE = 0.25  # cheap candidates skip the line if they all fit in this share of the room
_REMOVALS_SHARE = 0.25  # removals may take this share of a snapshot, however large events make it
_LEAST_REMOVAL_BITS = 512.0  # and always this much, which is some thirty of them


class Candidate:
    """A row, a removal, a group or a run of unchanged rows, which is sent or deferred as one."""

    bits: float
    distance: float
    waited: int  # in ticks
    own: bool
    cheap: bool  # a run of rows that are as expected
    removal: bool
    chosen: bool


class GroupCandidates:
    """The one candidate that each group of attached entities has in a snapshot."""

    def __init__(self, group_of: dict[int, Group]) -> None:
        self.group_of = group_of
        self.found: dict[int, Candidate] = {}  # by the id of the group's first member


class TableCandidates:
    """Finds one table's candidates for one client, and remembers when each row last went."""

    def __init__(self, table: int, layout: Layout, interest: Interest, tick_rate: float) -> None:
        self._locator = Locator(layout)
        self._table = table
        self._interest, self._player_id = interest, interest.player.id
        self._head_start = round(_NEW_ROW_WAITED_S * tick_rate)
        self._sent_at: dict[int, int] = {}  # the tick at which each row last went, by id
        self._ids: list[int] = []  # of the rows and the removals, in order
        self._rows: list[bytes | None] = []
        self._candidates: list[Candidate] = []
        self._last_sent: list[int] = []

    def gather(
        self,
        snapshot: Snapshot,
        base: Baseline,
        costs: dict[int, int],
        nearest: dict[int, float],
        groups: GroupCandidates,
    ) -> list[Candidate]:
        """`costs` has the bits of each row that changed, by id.

        Entities put in `nearest` the distance of each owner's nearest, which their input then uses.
        """
        rows, self._tick, self._nearest = snapshot.tables[self._table], snapshot.tick, nearest
        self._groups = groups if groups.group_of and self._table >= _ENTITIES else None
        self._in_flight_ticks = min(snapshot.tick - base.tick, self._head_start - 1)
        self._found: list[Candidate] = []
        # The open run of resting rows, and that of moving ones: the codec keeps them apart.
        self._runs: list[Candidate | None] = [None, None]
        place = 0
        for entry in base.table(self._table).entries:
            while place < len(rows) and native.row_id(rows[place]) < entry.id:
                self._add_new(rows[place], costs)
                place += 1
            moving = entry.earlier is not None
            if native.is_at(rows, place, entry.id):
                self._add_kept(rows[place], rows[place], costs.get(entry.id, 0), moving)
                place += 1
            else:
                self._add_kept(entry.row, None, _KEY_BITS, moving)
        for row in rows[place:]:
            self._add_new(row, costs)
        return self._found

    def take_chosen(self, gone: set[int]) -> Rows | None:
        """The rows that were chosen, or `None` if all were. `gone` takes the chosen removals."""
        rows, sent_at, partial = [], {}, False
        for place in range(len(self._ids)):
            id, row, candidate = self._ids[place], self._rows[place], self._candidates[place]
            sent_at[id] = self._tick if candidate.chosen else self._last_sent[place]
            if not candidate.chosen:
                partial = True
            elif row is None:
                gone.add(id)
            else:
                rows.append(row)
        self._sent_at = sent_at
        self._ids, self._rows, self._candidates, self._last_sent = [], [], [], []
        return rows if partial else None

    def _add_new(self, row: bytes, costs: dict[int, int]) -> None:
        bits = costs[native.row_id(row)] + _KEY_BITS
        candidate = self._join_group(row, bits) or self._new_candidate(row, bits)
        waited = self._add_row(candidate, row, row, self._tick - self._head_start)
        if waited > self._in_flight_ticks:
            candidate.waited = max(candidate.waited, _NEW_ROW_HASTE * waited)

    def _add_kept(self, row: bytes, sent: bytes | None, bits: float, moving: bool) -> None:
        candidate = self._runs[moving]
        if (group := self._join_group(row, bits + _KEY_BITS)) is not None:
            candidate, self._runs[moving] = group, None
        elif bits or self._owner(row) == self._player_id:
            candidate = self._new_candidate(row, bits + _KEY_BITS if bits else 0.0)
            candidate.removal = sent is None and not candidate.own
            self._runs[moving] = None
        elif candidate is None:
            candidate = self._runs[moving] = self._new_candidate(row, 2 * _KEY_BITS)
            candidate.cheap = True
        self._add_row(candidate, row, sent, self._tick - 1)

    def _join_group(self, row: bytes, bits: float) -> Candidate | None:
        """Adds the row's cost to its group's candidate, and returns that, if it is in a group."""
        groups = self._groups
        if groups is None or native.row_id(row) not in groups.group_of:
            return None
        _, first = groups.group_of[native.row_id(row)][0]
        candidate = groups.found.get(first)
        if candidate is None or candidate.bits > _MAX_GROUP_BITS:
            candidate = groups.found[first] = self._new_candidate(row, 0.0)
        candidate.bits += bits
        candidate.own |= self._owner(row) == self._player_id
        return candidate

    def _new_candidate(self, row: bytes, bits: float) -> Candidate:
        candidate = Candidate.__new__(Candidate)
        candidate.bits, candidate.distance, candidate.waited = bits, -1.0, 0
        candidate.own = self._owner(row) == self._player_id
        candidate.cheap = candidate.removal = candidate.chosen = False
        self._found.append(candidate)
        return candidate

    def _add_row(
        self, candidate: Candidate, row: bytes, sent: bytes | None, default_sent_at: int
    ) -> int:
        """Returns the ticks that the row has waited."""
        id = native.row_id(row)
        sent_at = self._sent_at.get(id, default_sent_at)
        distance = self._distance(row)
        candidate.waited = max(candidate.waited, self._tick - sent_at)
        if not 0 <= candidate.distance < distance:
            candidate.distance = distance
        self._ids.append(id)
        self._rows.append(sent)
        self._candidates.append(candidate)
        self._last_sent.append(sent_at)
        return self._tick - sent_at

    def _owner(self, row: bytes) -> int:
        return self._locator.owner(row) if self._table >= _ENTITIES else native.row_id(row)

    def _distance(self, row: bytes) -> float:
        interest, owner = self._interest, self._owner(row)
        if self._table == _INPUTS:
            return self._nearest.get(owner, 0.0)
        if not (self._locator.axes and interest.placed):
            return 0.0
        distance = self._locator.distance(row, interest.x, interest.y, interest.z)
        if owner and distance <= self._nearest.get(owner, distance):
            self._nearest[owner] = distance
        return distance


class PriorityAccumulator:
    """Cuts one client's snapshots down to its byte budget, taking the rows in turns."""

    def __init__(self, codebook: Codebook, interest: Interest, tick_rate: float) -> None:
        self._tables = [
            TableCandidates(table, codec.fresh.layout, interest, tick_rate)
            for table, codec in enumerate(codebook.tables)
        ]
        self._markup = 1.0  # real bits over planned ones, as rows cost more apart than together

    def fit(
        self,
        snapshot: Snapshot,
        base: Baseline,
        codebook: Codebook,
        size: float,
        group_of: dict[int, Group],
    ) -> bytes:
        """Defers rows until the snapshot takes about `size` bytes, and returns those."""
        out = Writer()
        candidates = self._gather(snapshot, base, codebook, GroupCandidates(group_of))
        tables, snapshot.tables = snapshot.tables, []
        fixed_bits = 8 * len(encode(out, snapshot, base, codebook))

        own_bits = _choose_by_priority([c for c in candidates if c.own], 8 * MAX_OWN_BYTES)
        room = max(8 * size - fixed_bits - own_bits, 8 * size * _LEAST_SHARE) / self._markup
        for_removals = max(_REMOVALS_SHARE * max(8 * size, fixed_bits), _LEAST_REMOVAL_BITS)
        planned = _choose_by_priority([c for c in candidates if c.removal], for_removals)
        planned += _choose_cheap(candidates, _CHEAP_SHARE * room)
        waiting = [c for c in candidates if not (c.own or c.chosen)]
        planned += _choose_by_priority(waiting, room - planned)

        self._defer_unchosen(snapshot, tables)
        data = encode(out, snapshot, base, codebook)
        if planned:
            markup = (8 * len(data) - fixed_bits - own_bits) / planned
            self._markup += (min(max(markup, 0.25), 4.0) - self._markup) / 2
        return data

    def _gather(
        self, snapshot: Snapshot, base: Baseline, codebook: Codebook, groups: GroupCandidates
    ) -> list[Candidate]:
        costs: list[dict[int, int]] = [{} for _ in codebook.tables]
        snapshots.write_snapshot(Writer(), snapshot, base, codebook, costs)
        candidates = []
        nearest: dict[int, float] = {}
        for table in range(len(snapshot.tables) - 1, ROOT, -1):  # entities before inputs
            each = self._tables[table]
            candidates += each.gather(snapshot, base, costs[table], nearest, groups)
        return candidates

    def _defer_unchosen(self, snapshot: Snapshot, tables: list[list[bytes]]) -> None:
        snapshot.tables = tables.copy()
        snapshot.gone = [None] * len(tables)
        for table in range(ROOT + 1, len(tables)):
            gone: set[int] = set()
            each = self._tables[table]
            rows = each.take_chosen(gone)
            if rows is not None:
                snapshot.tables[table], snapshot.gone[table] = rows, gone


def encode(out: Writer, snapshot: Snapshot, base: Baseline, codebook: Codebook) -> bytes:
    out.clear()
    snapshots.write_snapshot(out, snapshot, base, codebook)
    return out.finish()


def _choose_cheap(candidates: list[Candidate], room: float) -> float:
    cheap = [candidate for candidate in candidates if candidate.cheap]
    bits = 0.0
    for candidate in cheap:
        bits += candidate.bits
    for candidate in cheap:
        candidate.chosen = bits <= room
    return bits if bits <= room else 0.0


def _choose_by_priority(candidates: list[Candidate], room: float) -> float:
    """Chooses candidates in order of priority until one does not fit, and returns their bits."""
    total = 0.0
    for candidate in candidates:
        total += candidate.distance
    mean = total / len(candidates) if total else 1.0
    inverse_priority = [(_NEAREST + c.distance / mean) / max(1, c.waited) for c in candidates]
    spent = 0.0
    for place in sorted(range(len(candidates)), key=inverse_priority.__getitem__):
        candidate = candidates[place]
        if spent and spent + candidate.bits > room:
            break
        candidate.chosen = True
        spent += candidate.bits
    return spent
