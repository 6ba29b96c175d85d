# cython: wraparound=False, initializedcheck=False
"""A spatial hash: finds the points near a place without looking at the rest."""

from __future__ import annotations

from array import array

from foretick.world import native
from foretick.world.spatial import positions

_LAST_CELL = 2.0**30  # cells are clamped to this, so that their hashes fit in 64 bits


class SpatialHash:
    """Points, numbered by the caller, in buckets by the cell that they lie in.

    `search` leaves its results in `found`, and their squared distances in `squares`. An axis that
    wraps is cut into a whole number of cells, so that its last cell is next to its first.
    """

    def __init__(self, wraps: tuple[float, ...] = (0.0, 0.0, 0.0)) -> None:
        self._wraps, self._has_wraps = array("d", wraps), any(wraps)
        self._cells_round = array("q", [0, 0, 0])  # on each axis, or 0 if it does not wrap
        self._per_unit = array("d", [0.0, 0.0, 0.0])
        self._capacity = 0
        self.clear(0, 1.0)

    def clear(self, capacity: int, cell: float) -> None:
        """Makes room for points numbered below `capacity`."""
        if not capacity < self._capacity < 8 * (capacity + 8):
            self._capacity = size = native.bit(native.bit_length(capacity + 8))
            self.found = array("q", [0]) * size
            self.squares = array("d", [0.0]) * size
            # Each point's x, y and z, and its number: as added, and by bucket.
            self._added, self._added_numbers = (
                array("d", [0.0]) * (3 * size),
                array("q", [0]) * size,
            )
            self._points, self._numbers = array("d", [0.0]) * (3 * size), array("q", [0]) * size
            self._bucket_of = array("q", [0]) * size
            self._starts = array("q", [0]) * (size + 2)  # of each bucket's points, once sorted
            self._searched = array("q", [0]) * size
            self._bounds = array("q", [0]) * 6
            self._searches = 0
        for bucket in range(self._capacity + 2):
            self._starts[bucket] = 0
        for axis in range(3):
            self._per_unit[axis] = 1 / max(cell, 1e-9)
            if self._wraps[axis]:
                self._cells_round[axis] = max(1, self._cell(axis, self._wraps[axis]))
                self._per_unit[axis] = self._cells_round[axis] / self._wraps[axis]
        self._count, self._is_sorted = 0, False

    def add(self, number: int, x: float, y: float, z: float) -> None:
        """Add every point before the first search."""
        at = 3 * self._count
        self._added[at], self._added[at + 1], self._added[at + 2] = x, y, z
        self._added_numbers[self._count] = number
        bucket = self._bucket(self._include(0, x), self._include(1, y), self._include(2, z))
        self._bucket_of[self._count] = bucket
        self._starts[bucket + 2] += 1
        self._count += 1

    def _sort(self) -> None:
        """A counting sort. Placing a bucket's points moves its start to where the next begins."""
        for bucket in range(self._capacity):
            self._starts[bucket + 2] += self._starts[bucket + 1]
        for place in range(self._count):
            bucket = self._bucket_of[place]
            to = self._starts[bucket + 1]
            for axis in range(3):
                self._points[3 * to + axis] = self._added[3 * place + axis]
            self._numbers[to], self._starts[bucket + 1] = self._added_numbers[place], to + 1
        self._is_sorted = True

    def search(self, x: float, y: float, z: float, radius: float) -> int:
        """Finds the points within the radius, in no order, and returns how many."""
        if not self._is_sorted:
            self._sort()
        x, y, z = self._short_way(0, x), self._short_way(1, y), self._short_way(2, z)
        self._x, self._y, self._z, self._radius = x, y, z, radius
        self._searches += 1
        self._hits = self._start = self._stop = 0
        left, right = self._lowest(0, x - radius), self._highest(0, x + radius)
        top, bottom = self._lowest(1, y - radius), self._highest(1, y + radius)
        near, far = self._lowest(2, z - radius), self._highest(2, z + radius)
        if (right - left + 1.0) * (bottom - top + 1.0) * (far - near + 1.0) > self._capacity:
            for bucket in range(self._capacity):
                self._search_bucket(bucket)
        else:
            for layer in range(near, far + 1):
                for row in range(top, bottom + 1):
                    for column in range(left, right + 1):
                        self._search_bucket(self._bucket(column, row, layer))
        self._search_points(self._start, self._stop)
        return self._hits

    def _search_bucket(self, bucket: int) -> None:
        """The points of a row of cells mostly lie together, so they are searched in one go."""
        start, stop = max(0, self._starts[bucket]), self._starts[bucket + 1]
        # Two cells can share a bucket, and its points must be found only once.
        if start < stop and self._searched[bucket] != self._searches:
            self._searched[bucket] = self._searches
            if start != self._stop:
                self._search_points(self._start, self._stop)
                self._start = start
            self._stop = stop

    def _search_points(self, start: int, stop: int) -> None:
        hits, limit, has_wraps = self._hits, self._radius * self._radius, self._has_wraps
        from_x, from_y, from_z = self._x, self._y, self._z
        points = native.first_doubles(self._points, 3 * stop)
        numbers = native.first_words(self._numbers, stop)
        found = native.first_words(self.found, hits + stop - start)
        squares = native.first_doubles(self.squares, hits + stop - start)
        for place in range(start, stop):
            x, y = points[3 * place] - from_x, points[3 * place + 1] - from_y
            z = points[3 * place + 2] - from_z
            if has_wraps:
                x, y, z = self._short_way(0, x), self._short_way(1, y), self._short_way(2, z)
            squared = x * x + y * y + z * z
            # A miss is written too, and then written over: the CPU could not guess a branch here.
            found[hits], squares[hits] = numbers[place], squared
            hits += squared <= limit
        self._hits = hits

    def _short_way(self, axis: int, difference: float) -> float:
        wrap = self._wraps[axis]
        return positions.short_way(difference, wrap) if wrap else difference

    def _cell(self, axis: int, coordinate: float) -> int:
        return native.floor(max(-_LAST_CELL, min(_LAST_CELL, coordinate * self._per_unit[axis])))

    def _include(self, axis: int, coordinate: float) -> int:
        cell = self._cell(axis, coordinate)
        if self._count == 0 or cell < self._bounds[2 * axis]:
            self._bounds[2 * axis] = cell
        if self._count == 0 or cell > self._bounds[2 * axis + 1]:
            self._bounds[2 * axis + 1] = cell
        return cell

    def _lowest(self, axis: int, coordinate: float) -> int:
        cell = self._cell(axis, coordinate)
        return cell if self._cells_round[axis] else max(cell, self._bounds[2 * axis])

    def _highest(self, axis: int, coordinate: float) -> int:
        cell = self._cell(axis, coordinate)
        return cell if self._cells_round[axis] else min(cell, self._bounds[2 * axis + 1])

    def _bucket(self, column: int, row: int, layer: int) -> int:
        if self._has_wraps:
            column, row, layer = self._round(0, column), self._round(1, row), self._round(2, layer)
        return column + row * 19_349_663 + layer * 83_492_791 & self._capacity - 1

    def _round(self, axis: int, cell: int) -> int:
        return cell % self._cells_round[axis] if self._cells_round[axis] else cell
