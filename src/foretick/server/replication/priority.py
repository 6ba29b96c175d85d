"""Chooses what goes into a snapshot when the world does not fit.

Near and long-unsent rows go first, and the strongest claim always goes, so nothing starves. A
player's own rows come before all others and may overdraw the byte rate, up to `MAX_OWN_BYTES`.

What each row would take of a snapshot, and how strong its claim to go is.

A claim grows for as long as it waits, and the faster the nearer the row is. A removal is a claim
too. Rows that are as the client expects cost only their run, so a whole run makes one claim.
"""

from __future__ import annotations

from foretick.server.replication.interest import Sight
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Baseline, Known
from foretick.wire.bits import Writer
from foretick.wire.codebook import Dictionary
from foretick.wire.snapshot import Snapshot
from foretick.world import native
from foretick.world.frame import ENTITIES, INPUTS, ROOT, Rows
from foretick.world.layout import Layout
from foretick.world.spatial.positions import Locator

_KEY_BITS = 8.0  # about what it takes to remove a row, or to start a run
# The client cannot predict what it has never had, so that has a head start, and gains faster.
_NEWCOMER_S = 0.5
_NEWCOMER_HASTE = 4

MAX_OWN_BYTES = 36_000  # thirty packets, which all have to arrive

_NEAREST = 0.1  # the nearest row's claim grows 11 times as fast as one at the mean distance
_LEAST_SHARE = 0.3  # of a snapshot is kept for others' rows, whatever else is in it
_FREE_SHARE = 0.25  # removals and expected rows go without waiting while they take no more


class Claim:
    bits: float
    distance: float
    waited: int  # in ticks
    own: bool
    free: bool  # nearly: a removal, or a run of rows that are as expected
    granted: bool


class TableClaims:
    """One client's claims on one table."""

    def __init__(self, table: int, layout: Layout, player_id: int, tick_rate: float) -> None:
        self._locator = Locator(layout)
        self._is_entities, self._is_inputs = table >= ENTITIES, table == INPUTS
        self._player_id = player_id
        self._head_start = round(_NEWCOMER_S * tick_rate)
        self._sent_at: dict[int, int] = {}  # the tick, by id
        self._ids: list[int] = []  # of the rows and the removals, in order
        self._rows: list[bytes | None] = []
        self._claims: list[Claim] = []
        self._since: list[int] = []

    def gather(
        self,
        known: Known,
        rows: Rows,
        costs: dict[int, int],
        since: int,
        tick: int,
        sight: Sight,
        nearest: dict[int, float],
    ) -> list[Claim]:
        """`since` is the baseline's tick. Entities put in `nearest` each owner's least distance."""
        self._tick, self._sight, self._nearest = tick, sight, nearest
        self._in_flight_ticks = min(tick - since, self._head_start - 1)
        self._found: list[Claim] = []
        self._runs: list[Claim | None] = [None, None]  # the codec keeps resting and moving apart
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
            id, row, claim = self._ids[place], self._rows[place], self._claims[place]
            sent_at[id] = self._tick if claim.granted else self._since[place]
            if not claim.granted:
                partial = True
            elif row is None:
                gone.add(id)
            else:
                rows.append(row)
        self._sent_at = sent_at
        self._ids, self._rows, self._claims, self._since = [], [], [], []
        return rows if partial else None

    def _add_fresh(self, row: bytes, costs: dict[int, int]) -> None:
        claim = self._new_claim(row, costs[native.row_id(row)] + _KEY_BITS)
        self._join(claim, row, row, self._tick - self._head_start)
        if claim.waited > self._in_flight_ticks:
            claim.waited *= _NEWCOMER_HASTE

    def _add_known(self, row: bytes, sent: bytes | None, bits: float, context: bool) -> None:
        claim = self._runs[context]
        if bits or self._owner(row) == self._player_id:
            claim = self._new_claim(row, bits + _KEY_BITS if bits else 0.0)
            claim.free = sent is None and not claim.own
            self._runs[context] = None
        elif claim is None:
            claim = self._runs[context] = self._new_claim(row, 2 * _KEY_BITS)
            claim.free = True
        self._join(claim, row, sent, self._tick - 1)

    def _new_claim(self, row: bytes, bits: float) -> Claim:
        claim = Claim.__new__(Claim)
        claim.bits, claim.distance, claim.waited = bits, -1.0, 0
        claim.own = self._owner(row) == self._player_id
        claim.free = claim.granted = False
        self._found.append(claim)
        return claim

    def _join(self, claim: Claim, row: bytes, sent: bytes | None, unless_known: int) -> None:
        id = native.row_id(row)
        since = self._sent_at.get(id, unless_known)
        distance = self._distance(row)
        claim.waited = max(claim.waited, self._tick - since)
        if not 0 <= claim.distance < distance:
            claim.distance = distance
        self._ids.append(id)
        self._rows.append(sent)
        self._claims.append(claim)
        self._since.append(since)

    def _owner(self, row: bytes) -> int:
        return self._locator.owner(row) if self._is_entities else native.row_id(row)

    def _distance(self, row: bytes) -> float:
        sight, owner = self._sight, self._owner(row)
        if self._is_inputs:
            return self._nearest.get(owner, 0.0)
        if not (self._locator.axes and sight.placed):
            return 0.0
        distance = self._locator.distance(row, sight.x, sight.y, sight.z)
        if owner and distance <= self._nearest.get(owner, distance):
            self._nearest[owner] = distance
        return distance


class Budget:
    def __init__(self, dictionary: Dictionary, player_id: int, tick_rate: float) -> None:
        self._tables = [
            TableClaims(table, codec.fresh.layout, player_id, tick_rate)
            for table, codec in enumerate(dictionary.tables)
        ]
        self._markup = 1.0  # rows cost more apart than together: real bits over planned

    def fit(
        self, snapshot: Snapshot, base: Baseline, dictionary: Dictionary, sight: Sight, size: float
    ) -> bytes:
        """Defers rows until the snapshot takes about `size` bytes, and returns those."""
        out = Writer()
        claims = self._gather(out, snapshot, base, dictionary, sight)
        tables, snapshot.tables = snapshot.tables, []
        fixed_bits = 8 * len(encode(out, snapshot, base, dictionary))

        own_bits = _grant([claim for claim in claims if claim.own], 8 * MAX_OWN_BYTES)
        room = max(8 * size - fixed_bits - own_bits, 8 * size * _LEAST_SHARE) / self._markup
        planned = _grant_the_free(claims, _FREE_SHARE * room)
        planned += _grant([c for c in claims if not (c.own or c.granted)], room - planned)

        self._leave_out(snapshot, tables)
        data = encode(out, snapshot, base, dictionary)
        if planned:
            markup = (8 * len(data) - fixed_bits - own_bits) / planned
            self._markup += (min(max(markup, 0.25), 4.0) - self._markup) / 2
        return data

    def _gather(
        self, out: Writer, snapshot: Snapshot, base: Baseline, dictionary: Dictionary, sight: Sight
    ) -> list[Claim]:
        costs: list[dict[int, int]] = [{} for _ in dictionary.tables]
        for table, codec in enumerate(dictionary.tables):
            codec.costs = costs[table]
        encode(out, snapshot, base, dictionary)
        for codec in dictionary.tables:
            codec.costs = None
        claims = []
        nearest: dict[int, float] = {}
        for table in range(len(snapshot.tables) - 1, ROOT, -1):  # entities before inputs
            each, rows = self._tables[table], snapshot.tables[table]
            claims += each.gather(
                base.table(table), rows, costs[table], base.tick, snapshot.tick, sight, nearest
            )
        return claims

    def _leave_out(self, snapshot: Snapshot, tables: list[list[bytes]]) -> None:
        snapshot.tables = tables.copy()
        snapshot.gone = [None] * len(tables)
        for table in range(ROOT + 1, len(tables)):
            gone: set[int] = set()
            each = self._tables[table]
            rows = each.settle(gone)
            if rows is not None:
                snapshot.tables[table], snapshot.gone[table] = rows, gone


def encode(out: Writer, snapshot: Snapshot, base: Baseline, dictionary: Dictionary) -> bytes:
    out.clear()
    snapshots.write_snapshot(out, snapshot, base, dictionary)
    return out.finish()


def _grant_the_free(claims: list[Claim], room: float) -> float:
    free = [claim for claim in claims if claim.free]
    bits = 0.0
    for claim in free:
        bits += claim.bits
    for claim in free:
        claim.granted = bits <= room
    return bits if bits <= room else 0.0


def _grant(claims: list[Claim], room: float) -> float:
    """Grants the strongest claims that fit, and returns their bits."""
    total = 0.0
    for claim in claims:
        total += claim.distance
    mean = total / len(claims) if total else 1.0
    weakness = [(_NEAREST + claim.distance / mean) / max(1, claim.waited) for claim in claims]
    spent = 0.0
    for place in sorted(range(len(claims)), key=weakness.__getitem__):
        claim = claims[place]
        if spent and spent + claim.bits > room:
            break
        claim.granted = True
        spent += claim.bits
    return spent
