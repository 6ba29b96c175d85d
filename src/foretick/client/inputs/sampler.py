"""Turns the controls of each frame into one input for each tick.

A held field is whatever it last was. Nothing in a `once` field is lost between ticks: numbers add
up, and what one input cannot hold is carried on; bools are or-ed within a tick, and otherwise queue
like enums, one a tick. What has waited for over a second is stale, and is dropped.
"""

from __future__ import annotations

import math
import operator
from collections import deque
from typing import Any

from foretick.model import kinds
from foretick.model.fields import Field
from foretick.model.numbers import Float32, Integer, finite
from foretick.world.input_queue import ONCE_LIFETIME_S
from foretick.world.layout import Layout, row_of
from foretick.world.packing.packer import FieldError


class HeldField:
    """An ordinary field: each tick takes its latest value."""

    def __init__(self, field: Field) -> None:
        self._kind = field.kind
        self._words = field.kind.words(field.default())

    def add(self, value: Any, now: float) -> None:
        self._words = self._kind.words(value)

    def take(self, now: float) -> list[int]:
        return self._words


class SummedField:
    """A `once` number or vector: frames add to a total, and each tick takes as much as fits."""

    def __init__(self, field: Field) -> None:
        self._kind = field.kind
        self._numbers = field.numbers
        self._totals: list[float] = [0] * len(self._numbers)
        self._taken_at: float | None = None

    def add(self, value: Any, now: float) -> None:
        self._kind.words(value)  # This raises if the value is not valid.
        if self._taken_at is None or now - self._taken_at > ONCE_LIFETIME_S:
            self._totals, self._taken_at = [0] * len(self._numbers), now
        for axis, number in enumerate(self._numbers):
            part = value[axis] if isinstance(self._kind, kinds.Group) else value
            self._totals[axis] += (operator.index if isinstance(number, Integer) else finite)(part)

    def take(self, now: float) -> list[int]:
        self._taken_at = now
        words = []
        for axis, number in enumerate(self._numbers):
            total = self._totals[axis]
            fits = total if number.wrap else number.nearest(total)
            words.append(number.word(fits))
            # What a float32 rounds off is noise, but what a step rounds off is slow movement.
            rest = total - (fits if isinstance(number, Float32) else number.value(words[-1]))
            if number.wrap:
                rest = type(rest)(math.remainder(rest, number.wrap))
            self._totals[axis] = rest
        return words


class QueuedField:
    """Any other `once` field: each value but the default waits for a tick of its own."""

    def __init__(self, field: Field, tick_s: float) -> None:
        self._kind = field.kind
        self._default = field.kind.words(field.default())
        self._same_press_s = 0.999 * tick_s if isinstance(field.kind, kinds.Bool) else 0.0
        self._waiting: deque[tuple[float, list[int]]] = deque()
        self._was_set = False

    def add(self, value: Any, now: float) -> None:
        words = self._kind.words(value)
        while self._waiting and now - self._waiting[0][0] > ONCE_LIFETIME_S:
            self._waiting.popleft()
        if words != self._default and not self._joins_the_last(now):
            self._waiting.append((now, words))
        self._was_set = words != self._default

    def _joins_the_last(self, now: float) -> bool:
        """Whether a bool that is set now is the same press as the last one in the queue."""
        if not (self._same_press_s and self._waiting):
            return False
        # A button that is held while the clock waits must not go on firing after its release.
        is_held = self._was_set and len(self._waiting) > 1
        return is_held or now - self._waiting[-1][0] < self._same_press_s

    def take(self, now: float) -> list[int]:
        return self._waiting.popleft()[1] if self._waiting else self._default


class InputSampler:
    """Takes the controls at the frame rate, and gives input rows at the tick rate."""

    def __init__(self, layout: Layout, player_id: int, tick_s: float) -> None:
        self._layout = layout
        self._player_id = player_id
        self._tick_s = tick_s
        self._parts = {field.name: _part(field, tick_s) for field in layout.fields}

    def add(self, controls: object, now: float) -> None:
        if not isinstance(controls, self._layout.cls):
            raise TypeError(f"update takes a {self._layout.name}, not {controls!r:.60}.")
        for name, part in self._parts.items():
            try:
                part.add(getattr(controls, name), now)
            except (TypeError, ValueError, OverflowError) as error:
                raise FieldError(f"{self._layout.name}.{name}: {error}.") from None

    def drop_once_fields(self) -> None:
        """Forgets the presses and the motion that no input has taken yet."""
        for field in self._layout.fields:
            if field.options.once:
                self._parts[field.name] = _part(field, self._tick_s)

    def take(self, now: float, stamp: int = 0) -> bytes:
        """The input that is to have this stamp."""
        words = [self._player_id]
        for part in self._parts.values():
            words += part.take(now)
        return row_of(words)


def _part(field: Field, tick_s: float) -> HeldField | SummedField | QueuedField:
    if not field.options.once:
        return HeldField(field)
    return SummedField(field) if field.numbers else QueuedField(field, tick_s)
