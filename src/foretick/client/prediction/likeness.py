"""Compares two records field by field, and pairs one list with another, the most alike first."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from foretick.model import kinds
from foretick.model.containers import DictOf
from foretick.model.fields import Field
from foretick.model.numbers import Integer, Number

A = TypeVar("A")
B = TypeVar("B")
Cost = tuple[float, ...] | None

REACH = 32  # Only items this close in their lists are compared, so a long burst is not quadratic.


class Traits:
    """A record's values, sorted by how far two records may differ in them and still be one."""

    def __init__(self, fields: Iterable[Field], record: object) -> None:
        self.exact: list[Any] = []  # Text, enums, bools, players, keys, and what is declared exact.
        self.ints: list[int] = []
        self.floats: list[float] = []
        for field in fields:
            self._add(field.kind, getattr(record, field.name), field.options.exact)

    def distance(self, other: Traits) -> float:
        mine, theirs = [*self.ints, *self.floats], [*other.ints, *other.floats]
        return sum(abs(a - b) for a, b in zip(mine, theirs, strict=False))

    def _add(self, kind: kinds.Kind, value: Any, is_exact: bool) -> None:
        if isinstance(kind, kinds.Nullable):
            self.exact.append(value is None)
            if value is not None:
                self._add(kind.inner, value, is_exact)
        elif isinstance(kind, DictOf):
            self.exact.append(list(value))
            for item in value.values():
                self._add(kind.parts[1], item, is_exact)
        elif isinstance(kind, kinds.Compound):
            items = kind.split(value)
            (self.exact if is_exact else self.ints).append(len(items))
            for part, item in zip(itertools.cycle(kind.parts), items):
                self._add(part, item, is_exact)
        elif is_exact or not isinstance(kind, Number):
            self.exact.append(value)
        elif isinstance(kind, Integer):
            self.ints.append(value)
        else:
            self.floats.append(value)


def pair_up(olds: Sequence[A], news: Sequence[B], cost: Callable[[A, B], Cost]) -> dict[A, B]:
    """Pairs each item at most once, the cheapest pair first. A cost of `None` forbids a pair."""
    costs = [
        (each, row, column)
        for row, old in enumerate(olds)
        for column in range(max(0, row - REACH), min(len(news), row + REACH + 1))
        if (each := cost(old, news[column])) is not None
    ]
    pairs: dict[A, B] = {}
    taken: set[int] = set()
    for _, row, column in sorted(costs):
        if olds[row] not in pairs and column not in taken:
            pairs[olds[row]] = news[column]
            taken.add(column)
    return pairs
