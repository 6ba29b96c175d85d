"""Chooses what goes into a snapshot when the world does not fit.

Near and long-unsent rows go first, and the strongest claim always goes, so nothing starves. A
player's own rows come before all others and may overdraw the byte rate, up to `MAX_OWN_BYTES`.

What each row would take of a snapshot, and how strong its claim to go is.

A claim grows for as long as it waits, and the faster the nearer the row is. A removal is a claim
too. Rows that are as the client expects cost only their run, so a whole run makes one claim.
"""

from __future__ import annotations

from foretick.server.replication.interest import Interest
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Baseline, BaselineTable
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.spatial.positions import Locator
from foretick.world.state import ENTITIES, INPUTS, ROOT, Rows

_KEY_BITS = 8.0  # about what it takes to remove a row, or to start a run
# The client cannot predict what it has never had, so that has a head start, and gains faster.
_NEWCOMER_S = 0.5
_NEWCOMER_HASTE = 4

MAX_OWN_BYTES = 36_000  # thirty packets, which all have to arrive

_NEAREST = 0.1  # the nearest row's claim grows 11 times as fast as one at the mean distance
_LEAST_SHARE = 0.3  # of a snapshot is kept for others' rows, whatever else is in it
_FREE_SHARE = 0.25  # removals and expected rows go without waiting while they take no more


class Candidate:
    bits: float
    distance: float
    waited: int  # in ticks
    own: bool
    free: bool  # nearly: a removal, or a run of rows that are as expected
    granted: bool


class TableCandidates:
    """One client's claims on one table."""

    def __init__(self, table: int, layout: Layout, player_id: int, tick_rate: float) -> None:
        self._locator = Locator(layout)
        self._is_entities, self._is_inputs = table >= ENTITIES, table == INPUTS
        self._player_id = player_id
        self._head_start = round(_NEWCOMER_S * tick_rate)
        self._sent_at: dict[int, int] = {}  # the tick, by id
        self._ids: list[int] = []  # of the rows and the removals, in order
        self._rows: list[bytes | None] = []
        self._candidates: list[Candidate] = []
        self._since: list[int] = []

    def gather(
        self,
        known: BaselineTable,
        rows: Rows,
        costs: dict[int, int],
        since: int,
        tick: int,
        interest: Interest,
        nearest: dict[int, float],
    ) -> list[Candidate]:
        """`since` is the baseline's tick. Entities put in `nearest` each owner's least distance."""
        self._tick, self._interest, self._nearest = tick, interest, nearest
        self._in_flight_ticks = min(tick - since, self._head_start - 1)
        self._found: list[Candidate] = []
        self._runs: list[Candidate | None] = [
            None,
            None,
        ]  # the codec keeps resting and moving apart
        place = 0
        for entry in known.entries:
            while place < len(rows) and native.row_id(rows[place]) < entry.id:
                self._add_fresh(rows[place], costs)
                place += 1
            context = entry.earlier is not None
            if place < len(rows) and native.row_id(rows[place]) == entry.id:
                self._add_known(rows[place], rows[place], costs.get(entry.id, 0), context)
                place += 1
            else:
                self._add_known(entry.row, None, _KEY_BITS, context)
        for row in rows[place:]:
            self._add_fresh(row, costs)
        return self._found

    def settle(self, gone: set[int]) -> Rows | None:
        """The rows that were granted, or `None` if all were. `gone` takes the granted removals."""
        rows, sent_at, partial = [], {}, False
        for place in range(len(self._ids)):
            id, row, candidate = self._ids[place], self._rows[place], self._candidates[place]
            sent_at[id] = self._tick if candidate.granted else self._since[place]
            if not candidate.granted:
                partial = True
            elif row is None:
                gone.add(id)
            else:
                rows.append(row)
        self._sent_at = sent_at
        self._ids, self._rows, self._candidates, self._since = [], [], [], []
        return rows if partial else None

    def _add_fresh(self, row: bytes, costs: dict[int, int]) -> None:
        candidate = self._new_candidate(row, costs[native.row_id(row)] + _KEY_BITS)
        self._join(candidate, row, row, self._tick - self._head_start)
        if candidate.waited > self._in_flight_ticks:
            candidate.waited *= _NEWCOMER_HASTE

    def _add_known(self, row: bytes, sent: bytes | None, bits: float, context: bool) -> None:
        candidate = self._runs[context]
        if bits or self._owner(row) == self._player_id:
            candidate = self._new_candidate(row, bits + _KEY_BITS if bits else 0.0)
            candidate.free = sent is None and not candidate.own
            self._runs[context] = None
        elif candidate is None:
            candidate = self._runs[context] = self._new_candidate(row, 2 * _KEY_BITS)
            candidate.free = True
        self._join(candidate, row, sent, self._tick - 1)

    def _new_candidate(self, row: bytes, bits: float) -> Candidate:
        candidate = Candidate.__new__(Candidate)
        candidate.bits, candidate.distance, candidate.waited = bits, -1.0, 0
        candidate.own = self._owner(row) == self._player_id
        candidate.free = candidate.granted = False
        self._found.append(candidate)
        return candidate

    def _join(
        self, candidate: Candidate, row: bytes, sent: bytes | None, unless_known: int
    ) -> None:
        id = native.row_id(row)
        since = self._sent_at.get(id, unless_known)
        distance = self._distance(row)
        candidate.waited = max(candidate.waited, self._tick - since)
        if not 0 <= candidate.distance < distance:
            candidate.distance = distance
        self._ids.append(id)
        self._rows.append(sent)
        self._candidates.append(candidate)
        self._since.append(since)

    def _owner(self, row: bytes) -> int:
        return self._locator.owner(row) if self._is_entities else native.row_id(row)

    def _distance(self, row: bytes) -> float:
        interest, owner = self._interest, self._owner(row)
        if self._is_inputs:
            return self._nearest.get(owner, 0.0)
        if not (self._locator.axes and interest.placed):
            return 0.0
        distance = self._locator.distance(row, interest.x, interest.y, interest.z)
        if owner and distance <= self._nearest.get(owner, distance):
            self._nearest[owner] = distance
        return distance


class PriorityAccumulator:
    def __init__(self, codebook: Codebook, player_id: int, tick_rate: float) -> None:
        self._tables = [
            TableCandidates(table, codec.fresh.layout, player_id, tick_rate)
            for table, codec in enumerate(codebook.tables)
        ]
        self._markup = 1.0  # rows cost more apart than together: real bits over planned

    def fit(
        self,
        snapshot: Snapshot,
        base: Baseline,
        codebook: Codebook,
        interest: Interest,
        size: float,
    ) -> bytes:
        """Defers rows until the snapshot takes about `size` bytes, and returns those."""
        out = Writer()
        candidates = self._gather(out, snapshot, base, codebook, interest)
        tables, snapshot.tables = snapshot.tables, []
        fixed_bits = 8 * len(encode(out, snapshot, base, codebook))

        own_bits = _grant(
            [candidate for candidate in candidates if candidate.own], 8 * MAX_OWN_BYTES
        )
        room = max(8 * size - fixed_bits - own_bits, 8 * size * _LEAST_SHARE) / self._markup
        planned = _grant_the_free(candidates, _FREE_SHARE * room)
        planned += _grant([c for c in candidates if not (c.own or c.granted)], room - planned)

        self._leave_out(snapshot, tables)
        data = encode(out, snapshot, base, codebook)
        if planned:
            markup = (8 * len(data) - fixed_bits - own_bits) / planned
            self._markup += (min(max(markup, 0.25), 4.0) - self._markup) / 2
        return data

    def _gather(
        self,
        out: Writer,
        snapshot: Snapshot,
        base: Baseline,
        codebook: Codebook,
        interest: Interest,
    ) -> list[Candidate]:
        costs: list[dict[int, int]] = [{} for _ in codebook.tables]
        for table, codec in enumerate(codebook.tables):
            codec.costs = costs[table]
        encode(out, snapshot, base, codebook)
        for codec in codebook.tables:
            codec.costs = None
        candidates = []
        nearest: dict[int, float] = {}
        for table in range(len(snapshot.tables) - 1, ROOT, -1):  # entities before inputs
            each, rows = self._tables[table], snapshot.tables[table]
            candidates += each.gather(
                base.table(table), rows, costs[table], base.tick, snapshot.tick, interest, nearest
            )
        return candidates

    def _leave_out(self, snapshot: Snapshot, tables: list[list[bytes]]) -> None:
        snapshot.tables = tables.copy()
        snapshot.gone = [None] * len(tables)
        for table in range(ROOT + 1, len(tables)):
            gone: set[int] = set()
            each = self._tables[table]
            rows = each.settle(gone)
            if rows is not None:
                snapshot.tables[table], snapshot.gone[table] = rows, gone


def encode(out: Writer, snapshot: Snapshot, base: Baseline, codebook: Codebook) -> bytes:
    out.clear()
    snapshots.write_snapshot(out, snapshot, base, codebook)
    return out.finish()


def _grant_the_free(candidates: list[Candidate], room: float) -> float:
    free = [candidate for candidate in candidates if candidate.free]
    bits = 0.0
    for candidate in free:
        bits += candidate.bits
    for candidate in free:
        candidate.granted = bits <= room
    return bits if bits <= room else 0.0


def _grant(candidates: list[Candidate], room: float) -> float:
    """Grants the strongest claims that fit, and returns their bits."""
    total = 0.0
    for candidate in candidates:
        total += candidate.distance
    mean = total / len(candidates) if total else 1.0
    weakness = [
        (_NEAREST + candidate.distance / mean) / max(1, candidate.waited)
        for candidate in candidates
    ]
    spent = 0.0
    for place in sorted(range(len(candidates)), key=weakness.__getitem__):
        candidate = candidates[place]
        if spent and spent + candidate.bits > room:
            break
        candidate.granted = True
        spent += candidate.bits
    return spent
