"""The byte budget: chooses which rows go into a snapshot when not all fit. The rest are deferred.

What could go is divided into *candidates*, mostly of one row each (`candidates.py`). A candidate's
priority grows for as long as it waits, and the faster the nearer it is to the viewer:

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
"""

from __future__ import annotations

from foretick.server.replication.acked import AckedBaseline
from foretick.server.replication.candidates import Candidate, Contest, TableCandidates
from foretick.server.replication.interest import Interest
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Gone
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.selection import NO_STATE
from foretick.wire.snapshot import Snapshot
from foretick.world.spatial.attachments import Group
from foretick.world.state import ROOT

MAX_OWN_BYTES = 36_000  # thirty packets, which all have to arrive

_NEAREST = 0.1  # the nearest row's priority grows 11 times as fast as one at the mean distance
_LEAST_SHARE = 0.3  # this share of a snapshot is kept for others' rows, whatever else is in it
_CHEAP_SHARE = 0.25  # cheap candidates skip the line if they all fit in this share of the room
_REMOVALS_SHARE = 0.25  # removals may take this share of a snapshot, however large events make it
_LEAST_REMOVAL_BITS = 512.0  # and always this much, which is some thirty of them


class PriorityAccumulator:
    """Cuts one client's snapshots down to its byte budget, taking the rows in turns."""

    def __init__(
        self, codebook: Codebook, interest: Interest, acked: AckedBaseline, tick_rate: float
    ) -> None:
        self.generation = acked.generation  # It serves only this one.
        self._acked = acked
        self._out = Writer()
        self._tables = [
            TableCandidates(table, codec.fresh.layout, interest, tick_rate)
            for table, codec in enumerate(codebook.tables)
        ]
        self._markup = 1.0  # real bits over planned ones, as rows cost more apart than together

    def is_streaming(self) -> bool:
        """Whether so many new rows still wait that no snapshot could hold them all."""
        for each in self._tables:  # noqa: SIM110 (a generator cannot be compiled here)
            if each.is_streaming():
                return True
        return False

    def fit(
        self, snapshot: Snapshot, codebook: Codebook, size: float, group_of: dict[int, Group]
    ) -> bytes:
        """Defers rows until the snapshot takes about `size` bytes, and returns those."""
        out, base, tables = self._out, self._acked.base, snapshot.tables
        contest = Contest(group_of, 8 * size / self._markup, self._acked.newest_lost)
        for table in range(len(tables) - 1, ROOT, -1):  # entities before inputs
            each = self._tables[table]
            each.gather(snapshot, base, codebook.tables[table], contest)
        candidates, snapshot.tables = contest.candidates, []
        fixed_bits = 8 * len(snapshots.encode(out, snapshot, base, codebook))
        snapshot.tables = tables

        own_bits = _choose_by_priority([c for c in candidates if c.own], 8 * MAX_OWN_BYTES)
        room = max(8 * size - fixed_bits - own_bits, 8 * size * _LEAST_SHARE) / self._markup
        for_removals = max(_REMOVALS_SHARE * max(8 * size, fixed_bits), _LEAST_REMOVAL_BITS)
        planned = _choose_by_priority([c for c in candidates if c.removal], for_removals)
        planned += _choose_cheap(candidates, _CHEAP_SHARE * room)
        waiting = [c for c in candidates if not (c.own or c.chosen)]
        planned += _choose_by_priority(waiting, room - planned)

        self._select(snapshot)
        data = snapshots.encode(out, snapshot, base, codebook)
        if planned:
            markup = (8 * len(data) - fixed_bits - own_bits) / planned
            self._markup += (min(max(markup, 0.25), 4.0) - self._markup) / 2
        return data

    def _select(self, snapshot: Snapshot) -> None:
        gone: Gone = [None] * len(snapshot.tables)
        snapshot.selection.clear(NO_STATE, len(snapshot.tables))
        for table in range(ROOT + 1, len(snapshot.tables)):
            each = self._tables[table]
            gone[table] = each.select(snapshot.selection)
            snapshot.complete &= each.complete
        snapshot.gone = gone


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
