"""Joining a large world: the new rows wait in one queue, nearest first, and go a few each tick.

Weighing every row that a client lacks, in every tick, would make a join quadratic. So they are
ranked once, and each tick looks only at the head of the queue. Say that 900 rows fit a snapshot:

    tick 10   rows 0 to 899 of the queue go
    tick 11   rows 900 to 1,799 go
    tick 14   the client acknowledges tick 11, but not tick 10

Rows 0 to 899 are now *strays*, which wait their turn like any other new row. So are rows that
appear after the ranking, the player's own, and those that must go together with others.
"""

from __future__ import annotations

from array import array

from foretick.server.replication.interest import Interest
from foretick.wire.baseline import NEW, BaselineTable, TableDiff
from foretick.world import native
from foretick.world.spatial.attachments import Group
from foretick.world.spatial.positions import Locator
from foretick.world.state import Rows

_NEW = NEW  # a C variable once compiled
# Distances are ranked in bands, which needs no sort. The top bits of a float32 make eight of them
# to each doubling.
_BAND_SHIFT = 20
_BANDS = 2048


class Backlog:
    """The rows of one table that one client has yet to be sent, by their places in a queue."""

    def __init__(self, diff: TableDiff, rows: Rows, tick: int) -> None:
        """`rows` are all that the diff selects. Call `rank` next."""
        self.made_at = tick
        self.strays: set[int] = set()
        self.next = self.size = 0
        count = diff.count_new()
        self._ids, self._indices = array("q", [0]) * count, array("q", [0]) * count
        self._bands = array("q", [0]) * count
        self._rows = rows
        self._newcomers = TableDiff()
        self._in_flight: list[tuple[int, int]] = []  # each snapshot's tick, and where it stopped
        self._settled = 0  # the rows before this have arrived, or are strays

    def rank(
        self,
        diff: TableDiff,
        locator: Locator,
        interest: Interest,
        group_of: dict[int, Group],
        nearest_first: int,
    ) -> None:
        """Beyond the `nearest_first`, rows go in order of id.

        They then lie together in the baseline, where they are quick to compare and cheap to code.
        """
        rows, player_id = self._rows, interest.player.id
        bands = array("q", [-1]) * len(rows)
        starts = array("q", [0]) * (_BANDS + 1)
        for edit in range(diff.count):
            for index in range(diff.indices[edit], diff.stops[edit] * (diff.kinds[edit] == _NEW)):
                row = rows[index]
                if locator.owner(row) == player_id or (group_of and native.row_id(row) in group_of):
                    self.strays.add(native.row_id(row))
                else:
                    band = native.float32_word(interest.distance(locator, row)) >> _BAND_SHIFT
                    bands[index] = band
                    starts[band + 1] += 1
        for band in range(_BANDS):
            starts[band + 1] += starts[band]
        self.size, last_band = starts[_BANDS], 0
        while last_band < _BANDS - 1 and starts[last_band] < nearest_first:
            last_band += 1
        for index in range(len(rows)):
            band = min(bands[index], last_band)
            if band >= 0:
                place = starts[band]
                starts[band] += 1
                self._ids[place], self._indices[place] = native.id_at(rows, index), index
                self._bands[place] = band

    def update(self, held: Rows, rows: Rows, acknowledged: int, newest_lost: int) -> None:
        """Takes this tick's rows, and the ticks that are known to have arrived and been lost."""
        diff = self._newcomers
        diff.compare(BaselineTable(self._rows), rows)
        self._rows = rows
        for edit in range(diff.count):
            for index in range(diff.indices[edit], diff.stops[edit] * (diff.kinds[edit] == _NEW)):
                self.strays.add(native.id_at(rows, index))
        while self._in_flight and self._in_flight[0][0] <= acknowledged:
            tick, stop = self._in_flight.pop(0)
            if tick <= newest_lost:
                for place in range(self._settled, stop):
                    self.strays.add(self._ids[place])
            self._settled = stop
        self.strays = {
            id
            for id in self.strays
            if native.place_of(held, id) < 0 and native.place_of(rows, id) >= 0
        }

    def index_of(self, place: int) -> int:
        """Where in this tick's rows one of the queue's is, or -1 if it has gone."""
        if native.is_at(self._rows, self._indices[place], self._ids[place]):
            return self._indices[place]
        return native.place_of(self._rows, self._ids[place])

    def distance_of(self, place: int) -> float:
        return native.float32_value(self._bands[place] << _BAND_SHIFT)

    def on_sent(self, stop: int, tick: int) -> None:
        """The snapshot of this tick takes the queue up to `stop`."""
        self._in_flight.append((tick, stop))
        self.next = stop
