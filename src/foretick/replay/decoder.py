"""Reads what `encoder` wrote. No count is trusted: each thing counted must be there to be read."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from foretick.replay.blocks import MAX_RUN_BYTES, Damaged
from foretick.replay.encoder import ADD, CHANGE, REMOVE, extrapolate
from foretick.replay.header import Header, StoredType
from foretick.world.values.history import HistoryReader
from foretick.world.values.patches import BadPatch

Words = tuple[int, ...]

MAX_WORD = 2**62 - 1
_MAX_NUMBER_BITS = 70


class StoredEvent(NamedTuple):
    """An event as the file has it."""

    number: int  # its place among the header's events
    to: Words | None  # players' ids, or none for everyone
    words: Words


class NumberReader:
    """Reads the signed LEB128 numbers of one inflated block."""

    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)

    def next(self) -> int:
        number = shift = 0
        for byte in self._bytes:
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return number - (1 << shift) if byte & 0x40 else number
            if shift == _MAX_NUMBER_BITS:
                raise Damaged("a number is too long")
        raise Damaged("a block ends too soon")

    def words(self, count: int) -> Words:
        if count < 0:
            raise Damaged("a count is negative")
        return _checked([self.next() for _ in range(count)])

    def take(self, count: int) -> bytes:
        data = bytes(itertools.islice(self._bytes, max(0, min(count, MAX_RUN_BYTES))))
        if len(data) != count:
            raise Damaged("a block ends too soon")
        return data

    def finish(self) -> None:
        if next(self._bytes, None) is not None:
            raise Damaged("a block goes on past its end")


class TableDecoder:
    """Rebuilds one table, tick by tick, from its edits."""

    def __init__(self, stored: StoredType) -> None:
        self._stored = stored
        self._rows: list[Words] = []
        self._earlier = self._rows
        self._history = HistoryReader(list(stored.forms.values()), stored.player)
        self._whole: list[Words] = []  # the rows with their large values

    def read(self, source: NumberReader) -> list[Words]:
        """The next tick's rows, by id. A row or a list that has not changed is the same object."""
        olds, rows = self._rows, self._read_edits(source)
        if not self._stored.forms:
            return rows
        try:
            changed = self._history.read(source.take(source.next()))
            if changed or rows is not olds:
                made = dict(zip(map(id, olds), self._whole, strict=True))
                self._whole = [
                    (row[0] not in changed and made.get(id(row))) or self._with_values(row)
                    for row in rows
                ]
        except BadPatch as error:
            raise Damaged(str(error)) from None
        return self._whole

    def _with_values(self, row: Words) -> Words:
        words: list[Any] = list(row)
        for column, value in zip(self._stored.large, self._history.values_of(row[0]), strict=True):
            words[column] = value
        return tuple(words)

    def _read_edits(self, source: NumberReader) -> list[Words]:
        olds = self._rows
        if not (edit := source.next()):
            self._earlier = olds
            return olds
        rows: list[Words] = []
        earlier: list[Words] = []
        place = 0
        while edit:
            kept, action = divmod(edit, 4)
            if kept < 0 or place + kept + (action != ADD) > len(olds):
                raise Damaged("a row that is not there is edited")
            rows += olds[place : place + kept]
            earlier += olds[place : place + kept]
            place += kept
            if action == ADD:
                row = source.words(self._stored.width)
                below = rows[-1][0] if rows else 0
                if row[0] <= below or (place < len(olds) and row[0] >= olds[place][0]):
                    raise Damaged("rows are out of order")
                rows.append(row)
                earlier.append(row)
            elif action == CHANGE:
                rows.append(self._changed(source, olds[place], self._earlier[place]))
                earlier.append(olds[place])
            elif action != REMOVE:
                raise Damaged("an edit is of an unknown kind")
            place += action != ADD
            edit = source.next()
        self._rows, self._earlier = rows + olds[place:], earlier + olds[place:]
        return self._rows

    def _changed(self, source: NumberReader, last: Words, earlier: Words) -> Words:
        words = list(last)
        for span in self._stored.steady:
            words[span] = map(extrapolate, last[span], earlier[span])
        column = 0
        while gap := source.next():
            column += gap
            if gap < 0 or column >= len(words):
                raise Damaged("a column that is not there is changed")
            words[column] += source.next()
        return _checked(words)


def read_events(source: NumberReader, header: Header) -> list[StoredEvent]:
    events = []
    for _ in range(source.next()):
        number, audience = source.next(), source.next()
        if not 0 <= number < len(header.events):
            raise Damaged("an event has an unknown type")
        to = None if audience == -1 else source.words(audience)
        words = source.words(header.events[number].width)
        for column in header.events[number].large:
            words += source.words(words[column])
        events.append(StoredEvent(number, to, words))
    return events


def read_settings(data: bytes, header: Header) -> dict[str, Any]:
    source, fields = NumberReader(data), header.settings.fields
    settings = {field.name: field.value(source.words(source.next())) for field in fields}
    source.finish()
    return settings


def _checked(words: list[int]) -> Words:
    if words and not -MAX_WORD <= min(words) <= max(words) <= MAX_WORD:
        raise Damaged("a word is out of range")
    return tuple(words)
