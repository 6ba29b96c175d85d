"""How a field's value becomes words, the 64-bit integers that states are made of.

`pack` checks and rounds, and appends at most `width` words. `unpack` takes any words at all and
gives a legal value, so nothing from the network can put an illegal one in a field.
"""

from __future__ import annotations

import enum
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from foretick.model.player import Player

MAX_WORD = 2**62 - 1  # so that the difference of two words fits in 64 bits
TEXT_BYTES_PER_WORD = 7
MAX_UTF8_BYTES = 4

PlayerById = Callable[[int], Player]


class Kind:
    """A type of value that a field can have: `width` words, each from `low` to `high`."""

    name = ""  # the same on two machines only if they pack alike
    width = 1
    mutable = False
    low = -MAX_WORD
    high = MAX_WORD

    def pack(self, value: Any, out: list[int]) -> None:
        raise NotImplementedError

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        raise NotImplementedError

    def copy(self, value: Any) -> Any:
        """A value that shares no mutable part with this one. Illegal ones are left for `pack`."""
        return value

    def words(self, value: Any) -> list[int]:
        """Exactly `width` words."""
        out: list[int] = []
        self.pack(value, out)
        return out + [0] * (self.width - len(out))

    def zero(self) -> Any:
        return self.unpack(itertools.repeat(0), Player)


class Bool(Kind):
    """A `bool`, as 0 or 1."""

    name = "bool"
    low, high = 0, 1

    def pack(self, value: Any, out: list[int]) -> None:
        if isinstance(value, float) or value not in (False, True):
            raise TypeError(f"{value!r:.60} is not a bool")
        out.append(int(value))

    def unpack(self, words: Iterator[int], player: PlayerById) -> bool:
        return next(words) != 0


class Choice(Kind):
    """An enum's member, by its place in the enum."""

    def __init__(self, cls: type[enum.Enum]) -> None:
        self._cls = cls
        self._members = list(cls)
        self._places = {member: place for place, member in enumerate(cls)}
        self.name = f"enum({', '.join(member.name for member in cls)})"
        self.low, self.high = 0, len(self._members) - 1

    def pack(self, value: Any, out: list[int]) -> None:
        if not isinstance(value, self._cls):
            raise TypeError(f"{value!r:.60} is not a {self._cls.__name__}")
        out.append(self._places[value])

    def unpack(self, words: Iterator[int], player: PlayerById) -> enum.Enum:
        return self._members[next(words) % len(self._members)]


class OneOf(Kind):
    """A `Literal`'s value, by its place among them."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values
        self._listed = ", ".join(map(repr, values))
        self.name = f"one of {self._listed}"
        self.low, self.high = 0, len(values) - 1

    def pack(self, value: Any, out: list[int]) -> None:
        if value not in self.values:
            raise ValueError(f"{value!r:.60} is not one of {self._listed}")
        out.append(self.values.index(value))

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        return self.values[next(words) % len(self.values)]


class Flags(Kind):
    """Any combination of a `Flag`'s members."""

    def __init__(self, cls: type[enum.Flag]) -> None:
        self._cls = cls
        self.name = f"flags({', '.join(f'{member.name}={member.value}' for member in cls)})"
        self.low, self.high = 0, functools.reduce(operator.or_, (m.value for m in cls), 0)

    def pack(self, value: Any, out: list[int]) -> None:
        if not isinstance(value, self._cls):
            raise TypeError(f"{value!r:.60} is not a {self._cls.__name__}")
        out.append(value.value & self.high)

    def unpack(self, words: Iterator[int], player: PlayerById) -> enum.Flag:
        return self._cls(next(words) & self.high)


class PlayerId(Kind):
    """A `Player`, by id."""

    name = "Player"
    low = 0

    def pack(self, value: Any, out: list[int]) -> None:
        if not isinstance(value, Player):
            raise TypeError(f"{value!r:.60} is not a Player")
        out.append(value.id)

    def unpack(self, words: Iterator[int], player: PlayerById) -> Player:
        return player(abs(next(words)))


class Text(Kind):
    """A `str`: the number of UTF-8 bytes, then the bytes."""

    def __init__(self, max_length: int) -> None:
        self.max_length = max_length
        self.name = f"str max_length={max_length}"
        self.width = 1 - (-max_length * MAX_UTF8_BYTES // TEXT_BYTES_PER_WORD)

    def pack(self, value: Any, out: list[int]) -> None:
        if not isinstance(value, str):
            raise TypeError(f"{value!r:.60} is not a str")
        if len(value) > self.max_length:
            raise ValueError(f"it has {len(value)} characters, over max_length={self.max_length}")
        data = value.encode()
        out.append(len(data))
        for start in range(0, len(data), TEXT_BYTES_PER_WORD):
            out.append(int.from_bytes(data[start : start + TEXT_BYTES_PER_WORD], "little"))

    def unpack(self, words: Iterator[int], player: PlayerById) -> str:
        size = min(abs(next(words)), self.max_length * MAX_UTF8_BYTES)
        data = b"".join(
            (next(words) % 256**TEXT_BYTES_PER_WORD).to_bytes(TEXT_BYTES_PER_WORD, "little")
            for _ in range(0, size, TEXT_BYTES_PER_WORD)
        )
        return data[:size].decode(errors="replace")[: self.max_length]


class Nullable(Kind):
    """`X | None`: a word that says whether there is a value, then the value."""

    def __init__(self, inner: Kind) -> None:
        self.inner = inner
        self.name = f"({inner.name}) or None"
        self.width = 1 + inner.width
        self.mutable = inner.mutable

    def pack(self, value: Any, out: list[int]) -> None:
        out.append(int(value is not None))
        if value is not None:
            self.inner.pack(value, out)

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        return self.inner.unpack(words, player) if next(words) else None

    def copy(self, value: Any) -> Any:
        return None if value is None else self.inner.copy(value)


class Group(Kind):
    """A fixed number of parts: a tuple, named or not, or an engine's vector."""

    def __init__(self, cls: type, parts: Sequence[Kind]) -> None:
        self.cls = cls
        self.parts = parts
        self.name = f"({', '.join(part.name for part in parts)})"
        self.width = sum(part.width for part in parts)
        self.mutable = not issubclass(cls, tuple) or any(part.mutable for part in parts)

    def make(self, values: Iterable[Any]) -> Any:
        return tuple(values) if self.cls is tuple else self.cls(*values)

    def _fits(self, value: Any) -> bool:
        indexed = hasattr(value, "__getitem__") and not isinstance(value, str | bytes | dict)
        return indexed and hasattr(value, "__len__") and len(value) == len(self.parts)

    def items(self, value: Any) -> list[Any]:
        if not self._fits(value):
            raise TypeError(f"{value!r:.60} is not a {self.cls.__name__} of {len(self.parts)}")
        return [value[index] for index in range(len(self.parts))]

    def pack(self, value: Any, out: list[int]) -> None:
        for part, item in zip(self.parts, self.items(value), strict=True):
            part.pack(item, out)

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        return self.make([part.unpack(words, player) for part in self.parts])

    def copy(self, value: Any) -> Any:
        if issubclass(self.cls, tuple) and self._fits(value):
            return self.make(part.copy(item) for part, item in zip(self.parts, value, strict=True))
        try:
            return self.cls(*value) if self._fits(value) else value
        except (TypeError, ValueError):
            return value


class VariableTuple(Kind):
    """`tuple[X, ...]`: the number of items, then the items."""

    def __init__(self, item: Kind, max_length: int) -> None:
        self.item = item
        self.max_length = max_length
        self.name = f"({item.name}, ...) max_length={max_length}"
        self.width = 1 + max_length * item.width
        self.mutable = item.mutable

    def pack(self, value: Any, out: list[int]) -> None:
        if not isinstance(value, tuple | list):
            raise TypeError(f"{value!r:.60} is not a tuple")
        if len(value) > self.max_length:
            raise ValueError(f"it has {len(value)} items, over max_length={self.max_length}")
        out.append(len(value))
        for item in value:
            self.item.pack(item, out)

    def unpack(self, words: Iterator[int], player: PlayerById) -> tuple[Any, ...]:
        count = min(abs(next(words)), self.max_length)
        return tuple(self.item.unpack(words, player) for _ in range(count))

    def copy(self, value: Any) -> Any:
        return tuple(map(self.item.copy, value)) if isinstance(value, tuple | list) else value
