"""The ways a number becomes one word of a state.

`word` clamps, wraps and rounds; `value` is its inverse. Doing both is idempotent, which is what
lets the wire carry the whole state.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterator
from typing import Any

from foretick.model.kinds import MAX_WORD, Kind, PlayerById

MAX_STEPS = 2**50  # beyond this a double no longer tells one step from the next
MAX_FLOAT32_WORD = 0x7F7FFFFF

_SIGN = 1 << 31
_FLOAT32 = struct.Struct("<f")
_UINT32 = struct.Struct("<I")
_DOUBLE = struct.Struct("<d")
_HALVES = struct.Struct("<ii")


def float32_word(value: float) -> int:
    """The float's bits with the sign as a sign: words sort as the floats do, and -0.0 is 0."""
    bits: int = _UINT32.unpack(_FLOAT32.pack(abs(value)))[0]
    return -bits if value < 0 else bits


def float32_value(word: int) -> float:
    value: float = _FLOAT32.unpack(_UINT32.pack(abs(word)))[0]
    return -value if word < 0 else value


def finite(value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{value!r:.60} is not a number")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"it is {'NaN' if math.isnan(number) else number}, not a finite number")
    return number


class Number(Kind):
    """A value that is one word between `low` and `high`."""

    def __init__(self, name: str, least: float | None, most: float | None, wrap: float | None):
        self.least = -math.inf if least is None else float(least)
        self.most = math.inf if most is None else float(most)
        self.wrap = float(wrap or 0)
        limits = {"min": least, "max": most, "wrap": wrap}
        self.name = name + "".join(f" {k}={float(v)!r}" for k, v in limits.items() if v is not None)

    def word(self, value: Any) -> int:
        raise NotImplementedError

    def value(self, word: int) -> float:
        raise NotImplementedError

    def round_inside(self, value: Any) -> tuple[int, float]:
        """`word` and `value` at once, for a number that needs no checking, clamping or wrapping."""
        return value, value

    def nearest(self, value: float) -> float:
        """The value, or the end of the range that it lies beyond."""
        return min(max(value, self.value(self.low)), self.value(self.high))

    def pack(self, value: Any, out: list[int]) -> None:
        out.append(self.word(value))

    def unpack(self, words: Iterator[int], player: PlayerById) -> float:
        return self.value(self._bounded(next(words)))

    def _bounded(self, word: int) -> int:
        return min(max(word, self.low), self.high)

    def _confined(self, value: float) -> float:
        return value % self.wrap if self.wrap else min(max(value, self.least), self.most)


class Integer(Number):
    """An `int`, which is its own word."""

    def __init__(self, least: float | None, most: float | None, wrap: float | None) -> None:
        super().__init__("int", least, most, wrap)
        self.low = 0 if wrap else -MAX_WORD if least is None else max(math.ceil(least), -MAX_WORD)
        self.high = int(wrap) - 1 if wrap else MAX_WORD if most is None else math.floor(most)
        self.high = min(self.high, MAX_WORD)

    def word(self, value: Any) -> int:
        if not hasattr(value, "__index__"):
            hint = "; round it, or declare a float" if isinstance(value, float) else ""
            raise TypeError(f"{value!r:.60} is not an int{hint}")
        number = operator.index(value)
        if self.wrap:
            return number % (self.high + 1)
        word = int(self._bounded(number))
        if word != number and abs(word) == MAX_WORD:
            raise OverflowError("it overflows: an int field stays between -2**62 and 2**62")
        return word

    def value(self, word: int) -> int:
        return word


class Stepped(Number):
    """A float kept to multiples of `step`."""

    def __init__(self, step: float, least: float | None, most: float | None, wrap: float | None):
        super().__init__(f"float step={float(step)!r}", least, most, wrap)
        self.step = float(step)
        # 3 / 10 is the 0.3 that an author expects, and 3 * 0.1 is not.
        divides_one = step < 1 and math.isclose(1 / step, round(1 / step), rel_tol=1e-12)
        self.times, self.over = (1.0, float(round(1 / step))) if divides_one else (self.step, 1.0)
        slack = 1e-9
        self.low = 0 if wrap else math.ceil(max(self.least / step - slack, -MAX_STEPS))
        self.high = math.floor(min(self.most / step + slack, MAX_STEPS))
        if wrap:
            self.high = min(math.ceil(wrap / step - slack) - 1, MAX_STEPS)

    def word(self, value: Any) -> int:
        steps = self._confined(finite(value)) / self.step
        if abs(steps) > MAX_STEPS:
            raise OverflowError(f"{value!r:.60} overflows: it is over 2**50 steps of {self.step}")
        word = round(steps)
        return 0 if self.wrap and word > self.high else self._bounded(word)

    def value(self, word: int) -> float:
        return word * self.times / self.over

    def round_inside(self, value: Any) -> tuple[int, float]:
        word = round(value / self.step)
        return word, word * self.times / self.over


class Float32(Number):
    """A float with no `step`, kept to single precision."""

    def __init__(self, least: float | None, most: float | None, wrap: float | None) -> None:
        super().__init__("float", least, most, wrap)
        self.low = 0 if wrap else -self._last_word_up_to(-self.least)
        self.high = self._last_word_up_to(math.nextafter(wrap, 0) if wrap else self.most)

    @staticmethod
    def _last_word_up_to(limit: float) -> int:
        if limit >= float32_value(MAX_FLOAT32_WORD):
            return MAX_FLOAT32_WORD
        if limit < -float32_value(MAX_FLOAT32_WORD):
            return -MAX_FLOAT32_WORD - 1
        word = float32_word(limit)
        return word - 1 if float32_value(word) > limit else word

    def word(self, value: Any) -> int:
        try:
            word = float32_word(self._confined(finite(value)))
        except OverflowError:
            raise OverflowError(f"{value!r:.60} overflows a float32") from None
        return 0 if self.wrap and word > self.high else self._bounded(word)

    def value(self, word: int) -> float:
        return float32_value(word)

    def round_inside(self, value: Any) -> tuple[int, float]:
        single = _FLOAT32.pack(value)
        bits = _UINT32.unpack(single)[0]
        return bits if bits < _SIGN else _SIGN - bits, _FLOAT32.unpack(single)[0] + 0.0


class Double(Kind):
    """A setting's float. It travels once, so it keeps every bit, and may be infinite."""

    width = 2

    def __init__(self, least: float | None, most: float | None, wrap: float | None) -> None:
        self._limits = Number("double", least, most, wrap)
        self.name = self._limits.name

    def pack(self, value: Any, out: list[int]) -> None:
        number = value if value in (math.inf, -math.inf) else finite(value)
        out.extend(_HALVES.unpack(_DOUBLE.pack(self._limits._confined(number))))

    def unpack(self, words: Iterator[int], player: PlayerById) -> float:
        halves = [(next(words) + 2**31) % 2**32 - 2**31 for _ in range(self.width)]
        number: float = _DOUBLE.unpack(_HALVES.pack(*halves))[0]
        return self._limits._confined(0.0 if math.isnan(number) else number)
