"""Codes a table as its changes since the tick before. Every number is a signed LEB128.

    each edit   4 * the rows to keep first + REMOVE, CHANGE or ADD          then 0
    CHANGE      each word that was not expected: columns on, difference     then 0
    ADD         every word

A steady column, such as a position, is expected to change as it did in the tick before: after 10
and 13, a 16 costs nothing. Any other column is expected to stay.
"""

from __future__ import annotations

from array import array

from foretick.world import native
from foretick.world.state import Rows

REMOVE, CHANGE, ADD = 1, 2, 3
MAX_STEADY = 2**60  # beyond this a word is expected to stay, so that nothing overflows

_REMOVE, _CHANGE, _ADD, _MAX_STEADY = REMOVE, CHANGE, ADD, MAX_STEADY  # as C variables


def put(out: bytearray, number: int) -> None:
    while not -64 <= number < 64:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number & 0x7F)


def put_words(out: bytearray, row: bytes, start: int, stop: int) -> None:
    words = native.words(row, stop)
    for column in range(start, stop):
        put(out, words[column])


def extrapolate(last: int, earlier: int) -> int:
    if -_MAX_STEADY < last < _MAX_STEADY and -_MAX_STEADY < earlier < _MAX_STEADY:
        return 2 * last - earlier
    return last


class TableEncoder:
    """Writes one table, tick by tick, as edits to the tick before."""

    def __init__(self, width: int, steady: list[int]) -> None:
        """Only the first `width` words of a row are stored."""
        self._width = width
        self._steady = array("q", [0]) * width
        for column in steady:
            self._steady[column] = 1
        self._rows: Rows = []
        self._earlier: Rows = []  # each of those rows, a tick before

    def forget(self) -> None:
        self._rows = self._earlier = []

    def write(self, out: bytearray, rows: Rows) -> None:
        self._earlier = rows if rows is self._rows else self._write_edits(out, rows)
        self._rows = rows
        put(out, 0)

    def _write_edits(self, out: bytearray, rows: Rows) -> Rows:
        olds, earlier = self._rows, []
        place = kept = 0
        for row in rows:
            id = native.row_id(row)
            while place < len(olds) and native.row_id(olds[place]) < id:
                put(out, 4 * kept + _REMOVE)
                place, kept = place + 1, 0
            if not native.is_at(olds, place, id):
                put(out, 4 * kept + _ADD)
                put_words(out, row, 0, self._width)
                earlier.append(row)
                kept = 0
                continue
            if native.same(row, olds[place]):
                kept += 1
            else:
                put(out, 4 * kept + _CHANGE)
                self._write_change(out, row, olds[place], self._earlier[place])
                kept = 0
            earlier.append(olds[place])
            place += 1
        while place < len(olds):
            put(out, 4 * kept + _REMOVE)
            place, kept = place + 1, 0
        return earlier

    def _write_change(self, out: bytearray, row: bytes, old: bytes, older: bytes) -> None:
        words = native.words(row, self._width)
        last, earlier = native.words(old, self._width), native.words(older, self._width)
        written = 0
        for column in range(1, self._width):
            expected = last[column]
            if self._steady[column]:
                expected = extrapolate(expected, earlier[column])
            if words[column] != expected:
                put(out, column - written)
                put(out, words[column] - expected)
                written = column
        put(out, 0)
