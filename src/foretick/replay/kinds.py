"""A field's kind as a replay describes it, in JSON, and what its words then mean.

This is the format's own account of the words, and it needs none of the game's code. An entity's
large field is stored as patches instead, which are read with the kind that `stand_in` makes.
"""

from __future__ import annotations

import enum
import functools
import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from foretick.model import containers, kinds, numbers
from foretick.model.player import Player
from foretick.replay.blocks import Damaged
from foretick.text import one_line

Described = dict[str, Any]
Read = Callable[[Iterator[int]], Any]

TEXT_BYTES_PER_WORD = 7
MAX_DEPTH = 64
MAX_LENGTH = 2**30

_PLAIN = {
    kinds.Bool: "bool",
    kinds.PlayerId: "player",
    numbers.Integer: "int",
    numbers.Float32: "float32",
    numbers.Double: "float64",
}


class NamedValues(tuple[tuple[str, Any], ...]):
    """A dataclass as a plain value: the name and the value of each field."""


def describe(kind: kinds.Kind, is_large: bool = False) -> Described:
    """In a large field, a vector or a dataclass says if it is changed in place."""
    inner = functools.partial(describe, is_large=is_large)
    mutable = {"mutable": True} if is_large and kind.mutable else {}
    match kind:
        case kinds.Choice():
            return {"kind": "enum", "members": [member.name for member in type(kind.zero())]}
        case kinds.OneOf():
            return {"kind": "literal", "values": [plain(value) for value in kind.values]}
        case kinds.Flags():
            return {"kind": "flags", "bits": {bit.name: bit.value for bit in type(kind.zero())}}
        case kinds.Text():
            return {"kind": "text", "max_length": kind.max_length}
        case kinds.Bytes():
            return {"kind": "bytes", "max_length": kind.max_length}
        case kinds.Nullable():
            return {"kind": "maybe", "of": inner(kind.inner)}
        case containers.Struct():
            parts = list(map(inner, kind.parts))
            return {"kind": "record", "names": kind.names, "parts": parts, **mutable}
        case kinds.Group():
            return {"kind": "group", "parts": list(map(inner, kind.parts)), **mutable}
        case kinds.VariableTuple():
            return {"kind": "several", "of": inner(kind.item), "max_length": kind.max_length}
        case containers.DictOf():
            key, value = map(inner, kind.parts)
            return {"kind": "dict", "key": key, "of": value, "max_length": kind.max_length}
        case containers.GridOf():
            return {"kind": "grid", "of": inner(kind.cell), "signed": kind.cell.low < 0}
        case numbers.Stepped():
            return {"kind": "stepped", "times": kind.times, "over": kind.over, **_limits(kind)}
        case numbers.Number():
            return {"kind": _PLAIN[type(kind)], **_limits(kind)}
    return {"kind": _PLAIN[type(kind)]}


def plain(literal: object) -> object:
    """One of a `Literal`'s values, as JSON can hold it."""
    if isinstance(literal, enum.Enum):
        return literal.name
    return literal if isinstance(literal, str | int | None) else repr(literal)


def _limits(number: numbers.Number) -> dict[str, float]:
    limits = {"min": number.least, "max": number.most, "wrap": number.wrap or math.inf}
    return {name: limit for name, limit in limits.items() if math.isfinite(limit)}


def reader(kind: Any, depth: int = 0) -> Read:
    """Checks a description, and returns what makes a plain value of its words.

    An enum's member is its name, and flags and vectors are tuples. Every kind takes a word at
    least, so a false count runs out of words, with `StopIteration`.
    """
    if depth > MAX_DEPTH:
        raise Damaged("a field's kind is nested too deeply")
    match kind:
        case {"kind": "bool"}:
            return lambda words: next(words) != 0
        case {"kind": "int"}:
            return next
        case {"kind": "player"}:
            return lambda words: Player(abs(next(words)))
        case {"kind": "stepped", "times": float(times), "over": float(over)} if over:
            return lambda words: next(words) * times / over
        case {"kind": "float32"}:
            return _float32
        case {"kind": "float64"}:
            return _float64
        case {"kind": "text"}:
            return lambda words: _bytes(words).decode(errors="replace")
        case {"kind": "bytes"}:
            return _bytes
        case {"kind": "enum", "members": [*names]} if names and _all(names, str):
            return lambda words: names[next(words) % len(names)]
        case {"kind": "literal", "values": [*values]} if values and _all(values, str | int | None):
            return lambda words: values[next(words) % len(values)]
        case {"kind": "flags", "bits": dict(bits)} if _all(bits.values(), int):
            return lambda words: _flags(next(words), bits)
        case {"kind": "maybe", "of": inner}:
            read = reader(inner, depth + 1)
            return lambda words: read(words) if next(words) else None
        case {"kind": "several", "of": inner}:
            read = reader(inner, depth + 1)
            return lambda words: tuple([read(words) for _ in range(next(words))])
        case {"kind": "group", "parts": [*parts]} if parts:
            reads = [reader(part, depth + 1) for part in parts]
            return lambda words: tuple([read(words) for read in reads])
        case {"kind": "record", "names": [*names], "parts": [*parts]} if _all(names, str):
            read = reader({"kind": "group", "parts": parts}, depth)
            if len(names) == len(parts):
                return lambda words: NamedValues(zip(names, read(words), strict=True))
        case {"kind": "dict", "key": key, "of": inner} if not _holds(key, ("dict", "grid")):
            read = reader({"kind": "group", "parts": [key, inner]}, depth)
            return lambda words: dict([read(words) for _ in range(next(words))])
        case {"kind": "grid", "of": cell, "signed": bool(signed)} if _is_word(cell):
            cells = containers.GridOf(StoredLeaf(cell, depth + 1, signed))
            return lambda words: cells.unpack(words, Player)
    raise Damaged("a field has an unknown kind")


class StoredLeaf(kinds.Kind):
    """Stands in for any kind whose values a patch holds whole. They unpack as `reader` has them."""

    def __init__(self, kind: Described, depth: int = 0, signed: bool = True) -> None:
        self._read = reader(kind, depth)
        self.width = 1 if _is_word(kind) else 2
        self.low = self.low if signed else 0

    def unpack(self, words: Iterator[int], player: kinds.PlayerById) -> Any:
        return self._read(words)


class StoredGroup(kinds.Group):
    """Stands in for a tuple, a vector or a dataclass that a patch holds part by part."""

    def __init__(self, parts: list[kinds.Kind], names: list[str] | None) -> None:
        super().__init__(tuple, parts)
        self.has_parts, self._names = True, names

    def make(self, values: Iterable[Any]) -> Any:
        return NamedValues(zip(self._names, values, strict=True)) if self._names else tuple(values)


def stand_in(kind: Described, is_key: bool = False) -> kinds.Kind:
    """For a description that `reader` has passed, a kind with the same patches and plain values."""
    name, most = kind["kind"], kind.get("max_length", 1)
    if type(most) is not int or most < 1:
        raise Damaged("a field has an impossible max_length")
    most = min(most, MAX_LENGTH)
    if name in ("text", "bytes"):
        return kinds.Text(most) if name == "text" else kinds.Bytes(most)
    if name == "maybe":
        inner = stand_in(kind["of"], is_key)
        return StoredLeaf(kind) if isinstance(inner, StoredLeaf) else kinds.Nullable(inner)
    if name in ("group", "record") and not is_key:
        parts = list(map(stand_in, kind["parts"]))
        if kind.get("mutable") or any(part.has_parts for part in parts):
            return StoredGroup(parts, kind["names"] if name == "record" else None)
    if name == "several" and not is_key:
        return kinds.VariableTuple(stand_in(kind["of"]), most)
    if name == "dict":
        return containers.DictOf(stand_in(kind["key"], is_key=True), stand_in(kind["of"]), most)
    if name == "grid":
        return containers.GridOf(StoredLeaf(kind["of"], signed=kind["signed"]))
    return StoredLeaf(kind)


def _is_word(kind: Any, depth: int = 0) -> bool:
    match kind:
        case {"kind": "group" | "record", "parts": [part]}:
            return depth < MAX_DEPTH and _is_word(part, depth + 1)
        case {"kind": "bool" | "int" | "player" | "stepped" | "float32"}:
            return True
        case {"kind": "enum" | "literal" | "flags"}:
            return True
    return False


def _holds(kind: Any, names: tuple[str, ...]) -> bool:
    text = repr(kind)
    return any(f"'kind': {name!r}" in text for name in names)


def spell(kind: Described) -> str:
    """A description that `reader` has passed, for people."""
    limits = [f"{key}={kind[key]!r}" for key in ("min", "max", "wrap", "max_length") if key in kind]
    name: str = kind["kind"]
    if name == "stepped":
        name = f"float step={kind['times'] / kind['over']!r}"
    elif name == "enum":
        name = f"enum({', '.join(kind['members'])})"
    elif name == "literal":
        name = f"one of {', '.join(map(repr, kind['values']))}"
    elif name == "flags":
        name = f"flags({', '.join(itertools.starmap('{}={}'.format, kind['bits'].items()))})"
    elif name == "maybe":
        name = f"{spell(kind['of'])} or None"
    elif name == "several":
        name = f"({spell(kind['of'])}, ...)"
    elif name == "group":
        name = f"({', '.join(map(spell, kind['parts']))})"
    elif name == "record":
        pairs = zip(kind["names"], map(spell, kind["parts"]), strict=True)
        name = f"({', '.join(itertools.starmap('{}: {}'.format, pairs))})"
    elif name == "dict":
        name = f"{{{spell(kind['key'])}: {spell(kind['of'])}, ...}}"
    elif name == "grid":
        name = f"grid of {spell(kind['of'])}"
    return " ".join([name, *limits])


def printable(text: str) -> str:
    """Text from a file, made so that it cannot drive a terminal."""
    return one_line(text, "?")


def _all(values: Any, cls: Any) -> bool:
    return all(isinstance(value, cls) for value in values)


def _flags(word: int, bits: dict[str, int]) -> tuple[str, ...]:
    return tuple(name for name, bit in bits.items() if word & bit)


def _float32(words: Iterator[int]) -> float:
    word = next(words)
    (size,) = struct.unpack("<f", struct.pack("<I", abs(word) % 2**31))
    return math.copysign(size, word)


def _float64(words: Iterator[int]) -> Any:
    return struct.unpack("<d", struct.pack("<II", next(words) % 2**32, next(words) % 2**32))[0]


def _bytes(words: Iterator[int]) -> bytes:
    size, data = next(words), bytearray()
    while len(data) < size:
        data += (next(words) % 256**TEXT_BYTES_PER_WORD).to_bytes(TEXT_BYTES_PER_WORD, "little")
    return bytes(data[:size])
