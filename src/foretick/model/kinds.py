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
BAD_VALUE = (TypeError, ValueError, OverflowError, AttributeError)  # what packing a field raises


def inside(label: str, error: Exception) -> Exception:
    """The same error, saying which part of a collection it is about."""
    text = str(error)
    kind = ValueError if isinstance(error, ValueError | OverflowError) else TypeError
    return kind(
        f"at {label}{text[3:]}" if text.startswith(("at [", "at .")) else f"at {label}, {text}"
    )


class Kind:
    """A type of value that a field can have: `width` words, each from `low` to `high`."""

    name = ""  # the same on two machines only if they pack alike
    width = 1
    mutable = False
    is_large = False  # an entity or event keeps it outside its columns, whatever its width
    has_parts = False  # in a large value, it is followed and sent part by part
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


class Bytes(Kind):
    """`bytes`: their number, then the bytes."""

    is_large = True

    def __init__(self, max_length: int) -> None:
        self.max_length = self.max_bytes = max_length
        self.name = f"bytes max_length={max_length}"
        self.width = 1 - (-max_length // TEXT_BYTES_PER_WORD)

    def encode(self, value: Any) -> bytes:
        if not isinstance(value, bytes | bytearray):
            raise TypeError(f"{value!r:.60} is not bytes")
        if len(value) > self.max_length:
            raise ValueError(f"it has {len(value)} bytes, over max_length={self.max_length}")
        return bytes(value)

    def decode(self, data: bytes) -> Any:
        return data[: self.max_length]

    def pack(self, value: Any, out: list[int]) -> None:
        data = self.encode(value)
        out.append(len(data))
        for start in range(0, len(data), TEXT_BYTES_PER_WORD):
            out.append(int.from_bytes(data[start : start + TEXT_BYTES_PER_WORD], "little"))

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        size = min(abs(next(words)), self.max_bytes)
        pieces = [
            (next(words) % 256**TEXT_BYTES_PER_WORD).to_bytes(TEXT_BYTES_PER_WORD, "little")
            for _ in range(0, size, TEXT_BYTES_PER_WORD)
        ]
        return self.decode(b"".join(pieces)[:size])


class Text(Bytes):
    """A `str`, as the bytes of its UTF-8."""

    is_large = False

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length * MAX_UTF8_BYTES)
        self.max_length = max_length
        self.name = f"str max_length={max_length}"

    def encode(self, value: Any) -> bytes:
        if not isinstance(value, str):
            raise TypeError(f"{value!r:.60} is not a str")
        if len(value) > self.max_length:
            raise ValueError(f"it has {len(value)} characters, over max_length={self.max_length}")
        return value.encode()

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")[: self.max_length]


class Nullable(Kind):
    """`X | None`: a word that says whether there is a value, then the value."""

    def __init__(self, inner: Kind) -> None:
        self.inner = inner
        self.name = f"({inner.name}) or None"
        self.width = 1 + inner.width
        self.mutable, self.is_large, self.has_parts = inner.mutable, inner.is_large, inner.has_parts

    def pack(self, value: Any, out: list[int]) -> None:
        out.append(int(value is not None))
        if value is not None:
            self.inner.pack(value, out)

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        return self.inner.unpack(words, player) if next(words) else None

    def copy(self, value: Any) -> Any:
        return None if value is None else self.inner.copy(value)


class Compound(Kind):
    """A value that is made of others. Their kinds are `parts`, repeated once for each item.

    Unless it has exactly one item, its first word is the number of them.
    """

    cls: type[Any]
    parts: Sequence[Kind]
    max_length = 0  # the most items, or 0 if it always has one

    def fits(self, value: Any) -> bool:
        raise NotImplementedError

    def split(self, value: Any) -> list[Any]:
        """The parts of a value that `fits`."""
        return list(value)

    def make(self, values: Iterable[Any]) -> Any:
        return self.cls(values)

    def label(self, values: Sequence[Any], place: int) -> str:
        """How Python would name one of these parts, after the field."""
        return f"[{place}]"

    def expected(self) -> str:
        return f"a {self.cls.__name__}"

    def items(self, value: Any) -> list[Any]:
        if not self.fits(value):
            raise TypeError(f"{value!r:.60} is not {self.expected()}")
        if self.max_length and len(value) > self.max_length:
            raise ValueError(f"it has {len(value)} items, over max_length={self.max_length}")
        return self.split(value)

    def pack(self, value: Any, out: list[int]) -> None:
        values, parts = self.items(value), self.parts
        if self.max_length:
            out.append(len(value))
        for place, item in enumerate(values):
            try:
                parts[place % len(parts)].pack(item, out)
            except BAD_VALUE as error:
                raise inside(self.label(values, place), error) from None

    def unpack(self, words: Iterator[int], player: PlayerById) -> Any:
        count = min(abs(next(words)), self.max_length) if self.max_length else 1
        return self.make([part.unpack(words, player) for _ in range(count) for part in self.parts])

    def copy(self, value: Any) -> Any:
        if not self.fits(value):
            return value
        values = self.split(value)
        if any(part.mutable for part in self.parts):
            values = [part.copy(item) for part, item in zip(itertools.cycle(self.parts), values)]
        return self.make(values)


class Group(Compound):
    """A fixed number of parts: a tuple, named or not, or an engine's vector."""

    def __init__(self, cls: type, parts: Sequence[Kind]) -> None:
        self.cls = cls
        self.parts = parts
        self.name = f"({', '.join(part.name for part in parts)})"
        self.width = sum(part.width for part in parts)
        self.mutable = not issubclass(cls, tuple) or any(part.mutable for part in parts)
        self.is_large = any(part.is_large for part in parts)
        self.has_parts = self.mutable or any(part.has_parts for part in parts)

    def fits(self, value: Any) -> bool:
        indexed = hasattr(value, "__getitem__") and not isinstance(value, str | bytes | dict)
        return indexed and hasattr(value, "__len__") and len(value) == len(self.parts)

    def split(self, value: Any) -> list[Any]:
        return [value[index] for index in range(len(self.parts))]

    def make(self, values: Iterable[Any]) -> Any:
        return tuple(values) if self.cls is tuple else self.cls(*values)

    def expected(self) -> str:
        return f"a {self.cls.__name__} of {len(self.parts)}"

    def copy(self, value: Any) -> Any:
        if issubclass(self.cls, tuple):
            return super().copy(value)
        try:
            return self.cls(*value) if self.fits(value) else value
        except (TypeError, ValueError):
            return value


class VariableTuple(Compound):
    """`tuple[X, ...]`: the number of items, then the items."""

    cls: type[Any] = tuple
    has_parts = True

    def __init__(self, item: Kind, max_length: int) -> None:
        self.item = item
        self.parts = [item]
        self.max_length = max_length
        self.name = f"({item.name}, ...) max_length={max_length}"
        self.width = 1 + max_length * item.width
        self.mutable, self.is_large = item.mutable, item.is_large

    def fits(self, value: Any) -> bool:
        return isinstance(value, tuple | list)
