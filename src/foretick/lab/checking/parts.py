"""Finds the key, the place or the cell at which two values of one field differ."""

from __future__ import annotations

import itertools
from typing import Any

from foretick.model import grid
from foretick.model.containers import DictOf, GridOf
from foretick.model.kinds import Compound, Kind, Nullable


class Absent:
    """What a collection has in place of an item that only the other has."""

    def __repr__(self) -> str:
        return "absent"


ABSENT = Absent()


def first_difference(kind: Kind, one: Any, other: Any) -> tuple[str, Any, Any]:
    """The part, as Python would write it after the field's name, and what each value has there."""
    kind = kind.inner if isinstance(kind, Nullable) else kind
    if any(value is None or value is ABSENT for value in (one, other)):
        return "", one, other
    if isinstance(kind, GridOf) and one.shape == other.shape:
        before = other.shape, grid.settle(other, kind.codec)
        index = grid.grid_of(kind.codec, one.shape, grid.settle(one, kind.codec), before).changed[0]
        return str(list(index)), one[index], other[index]
    if not (isinstance(kind, Compound) and kind.has_parts):
        return "", one, other
    if isinstance(kind, DictOf):
        pairs = [(f"[{k!r}]", one.get(k, ABSENT), other.get(k, ABSENT)) for k in one | other]
        kinds = [kind.parts[1]]
    else:
        both = itertools.zip_longest(kind.split(one), kind.split(other), fillvalue=ABSENT)
        pairs = [(kind.label((), place), *pair) for place, pair in enumerate(both)]
        kinds = list(kind.parts)
    for (label, this, that), part in zip(pairs, itertools.cycle(kinds)):
        if this is ABSENT or that is ABSENT or _words(part, this) != _words(part, that):
            inner, this, that = first_difference(part, this, that)
            return label + inner, this, that
    return ".keys()", list(one), list(other)  # Only a dict's order is left to differ.


def _words(kind: Kind, value: Any) -> list[int]:
    """Unlike `==`, these tell one order of a dict from another."""
    words: list[int] = []
    kind.pack(value, words)
    return words
