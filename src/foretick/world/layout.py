"""Where each field lies in a row.

A row is one record as `bytes`: 64-bit words in this machine's byte order. Rows never change, so
states, snapshots and histories share them, and an idle entity is the same object in all.

    entity          id | owner | fields... | teleports | random draws | spawn and event counts...
    anything else   id | fields...

An input's id is its player's. The words after an entity's fields are its counters.

A large field, such as a list, has one column. An entity's names a value that `Layout.versions`
keeps. An event's counts the value's words, which follow the row's columns as its *tail*.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

from foretick.model.fields import Field
from foretick.model.kinds import MAX_WORD, Kind
from foretick.model.numbers import Float32, Integer, Number, Stepped
from foretick.model.records import MAX_AXES, Entity, Record, fields_of
from foretick.world import native
from foretick.world.values.versions import LargeField, Versions

ID, OWNER = 0, 1
TELEPORTS, DRAWS, COUNTS = 0, 1, 2  # places among an entity's counters
MAX_WIDTH = 4096


def row_of(words: Iterable[int]) -> bytes:
    return array("q", words).tobytes()


def words_of(row: bytes) -> list[int]:
    return array("q", row).tolist()


@dataclass(frozen=True)
class Column:
    """One word of a row."""

    name: str
    low: int = 0
    high: int = MAX_WORD
    number: Number | None = None

    @property
    def is_float32(self) -> bool:
        return isinstance(self.number, Float32)

    @property
    def unit(self) -> float:
        """What one more in the word is worth, or 0 if the word is a float32."""
        if isinstance(self.number, Stepped):
            return self.number.times / self.number.over
        return float(isinstance(self.number, Integer))


class Layout:
    """The columns of one record type."""

    def __init__(self, cls: type[Record], counters: int = 0) -> None:
        self.cls = cls
        self.name = cls.__name__
        self.fields = fields_of(cls)
        self.is_entity = issubclass(cls, Entity)
        self.predict = cls._predict if issubclass(cls, Entity) else "always"
        self.columns = [Column("id"), Column("owner")] if self.is_entity else [Column("id")]
        self.spans: list[range] = []
        self._check_width()
        default = [0] * len(self.columns)
        for field in self.fields:
            self.spans.append(range(len(default), len(default) + field.width))
            self.columns += _columns(field)
            default += [0] if field.is_large else field.kind.words(field.default())
        self.first_counter = len(self.columns)
        if self.is_entity:
            self.columns += [Column("(teleports)"), Column("(random)")]
            self.columns += [Column("(counts)")] * counters
        self.width = len(self.columns)
        self.default = row_of(default + [0] * (self.width - len(default)))
        self.smooth = self._flagged("smooth")
        self.position = self._flagged("position") if self.is_entity else []
        # For each of the three axes, where the position wraps, or 0 if it does not.
        wraps = [number.wrap for c in self.position if (number := self.columns[c].number)]
        self.wraps = (*wraps, *[0.0] * (MAX_AXES - len(wraps)))
        self.rotation = self._flagged("rotation")  # Each quaternion has four of these columns.
        # An `int | None` is a word that says which, and then the id, which is 0 for `None`.
        self.attached = self._flagged("attached")[1::2]
        self.sight = self._flagged("sight")
        self.private = self._flagged("private")
        self.once = self._flagged("once")
        self.aimed = self._flagged("aimed")
        self.taps = [column for column in self.aimed if column in self.once]
        large = [(f, s.start) for f, s in zip(self.fields, self.spans, strict=True) if f.is_large]
        self.large = [column for _, column in large]
        self.has_tail = bool(large) and not self.is_entity
        self.versions = None
        if large and self.is_entity:
            self.versions = Versions([LargeField(field, column) for field, column in large])
        if len(self.position) > MAX_AXES:
            raise TypeError(
                f"{self.name} has {len(self.position)} position axes, and the limit is {MAX_AXES};"
                " mark the other fields smooth=True."
            )
        if self.sight and not self.position:
            raise TypeError(
                f"{self.name} has sight but no position to see from;"
                " mark the field that says where it is with ft.field(position=True)."
            )

    def _check_width(self) -> None:
        if (width := sum(field.width for field in self.fields)) > MAX_WIDTH:
            widest = max(self.fields, key=lambda field: field.width)
            raise TypeError(
                f"{self.name} takes {width} words, and the limit is {MAX_WIDTH};"
                f" lower the max_length of {widest.name}, or split the type."
            )

    def _flagged(self, flag: str) -> list[int]:
        return [
            column
            for field, span in zip(self.fields, self.spans, strict=True)
            if getattr(field.options, flag)
            for column in span
        ]

    def default_with_id(self, id: int) -> bytes:
        return row_of([id]) + self.default[native.WORD_BYTES :]

    def reset(self, row: bytes, columns: list[int]) -> bytes:
        """The row with these columns at their defaults."""
        if not columns:
            return row
        words, default = array("q", row), native.words(self.default, self.width)
        for column in columns:
            words[column] = default[column]
        return words.tobytes()

    def sets_any(self, row: bytes, columns: list[int]) -> bool:
        """Whether any of these columns is off its default."""
        return self.reset(row, columns) != row

    def field_words(self, words: list[int], index: int) -> list[int]:
        """One field's words, from those of an event's row and its tail."""
        span = self.spans[index]
        if not (self.has_tail and self.fields[index].is_large):
            return words[span.start : span.stop]
        start = self.width + sum(words[column] for column in self.large if column < span.start)
        return words[start : start + words[span.start]]

    def position_of(self, row: bytes) -> list[float]:
        words = native.words(row, self.width)
        numbers = ((self.columns[column].number, words[column]) for column in self.position)
        return [number.value(word) for number, word in numbers if number]

    def distance(self, one: list[float], other: list[float]) -> float:
        """Between two positions, the short way round on each axis that wraps."""
        axes = zip(one, other, self.wraps, strict=False)
        return math.hypot(*[math.remainder(a - b, wrap or math.inf) for a, b, wrap in axes])


def _columns(field: Field) -> list[Column]:
    if field.is_large:
        return [Column(field.name)]
    if field.numbers:
        return [Column(field.name, number.low, number.high, number) for number in field.numbers]
    bounds = field.kind if field.kind.width == 1 else Kind
    return [Column(field.name, bounds.low, bounds.high)] * field.kind.width
