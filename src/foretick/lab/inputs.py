"""Plausible inputs for any game, made from its declaration.

A held field keeps its value for a moment, an angle sweeps, and a `once` field is tapped now and
then. Text and players stay at their defaults, since nothing says which would make sense.
"""

from __future__ import annotations

import random
from typing import Any, Generic

from foretick.model import kinds
from foretick.model.containers import DictOf
from foretick.model.fields import Field
from foretick.model.game import I
from foretick.model.numbers import Integer, Number
from foretick.model.player import Player
from foretick.model.records import fields_of

HOLD_S = 0.5  # the mean time between changes of mind
TAPS_A_SECOND = 2.0
MAX_TURNS_A_SECOND = 0.5
MOST_ITEMS = 32
USUAL_REACH = 1  # how far a number with no bound strays from its default


class RandomInputs(Generic[I]):
    """Makes up one player's inputs. The same generator gives the same inputs."""

    def __init__(self, input_type: type[I], generator: random.Random) -> None:
        self._type = input_type
        self._random = generator
        self._fields = fields_of(input_type)
        self._values = {field.name: field.default() for field in self._fields}
        self._turns_a_second = dict.fromkeys(self._values, 0.0)

    def next(self, dt: float) -> I:
        """The input for the next `dt` seconds."""
        for field in self._fields:
            self._values[field.name] = self._next_value(field, dt)
        return self._type(**self._values)

    def _next_value(self, field: Field, dt: float) -> Any:
        kind, value, roll = field.kind, self._values[field.name], self._random.random()
        if field.options.once:
            return self._tap(field) if roll < TAPS_A_SECOND * dt else field.default()
        changes_mind = roll < dt / HOLD_S
        if isinstance(kind, Number) and kind.wrap and not isinstance(kind, Integer):
            if changes_mind:
                speed = self._random.uniform(-MAX_TURNS_A_SECOND, MAX_TURNS_A_SECOND)
                self._turns_a_second[field.name] = speed
            return (value + self._turns_a_second[field.name] * kind.wrap * dt) % kind.wrap
        return self._any(kind, field.default()) if changes_mind else value

    def _tap(self, field: Field) -> Any:
        return isinstance(field.kind, kinds.Bool) or self._any(field.kind, field.default())

    def _any(self, kind: kinds.Kind, default: Any) -> Any:
        if isinstance(kind, Number):
            return self._number(kind, default)
        if isinstance(kind, kinds.Bool | kinds.Choice | kinds.OneOf | kinds.Flags):
            return kind.unpack(iter([self._random.randint(kind.low, kind.high)]), Player)
        if isinstance(kind, kinds.Group):
            return kind.make(map(self._any, kind.parts, kind.split(default)))
        if isinstance(kind, kinds.Nullable) and not isinstance(kind.inner, kinds.PlayerId):
            usual = kind.inner.zero() if default is None else default
            return self._random.choice([None, self._any(kind.inner, usual)])
        if isinstance(kind, kinds.VariableTuple) and not isinstance(kind.item, kinds.PlayerId):
            count = self._random.randint(0, min(kind.max_length, MOST_ITEMS))
            return kind.make(self._any(kind.item, kind.item.zero()) for _ in range(count))
        if isinstance(kind, DictOf):
            parts = [*kind.parts] * self._random.randint(0, min(kind.max_length, MOST_ITEMS))
            return kind.make(self._any(part, part.zero()) for part in parts)
        return default

    def _number(self, kind: Number, default: float) -> float:
        least = kind.least if kind.least > float("-inf") else kind.nearest(default) - USUAL_REACH
        most = kind.most if kind.most < float("inf") else kind.nearest(default) + USUAL_REACH
        if kind.wrap:
            least, most = 0, kind.value(kind.high)
        if isinstance(kind, Integer):
            return self._random.randint(round(kind.nearest(least)), round(kind.nearest(most)))
        return self._random.uniform(least, most)
