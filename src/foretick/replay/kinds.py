"""A field's kind as a replay describes it, in JSON, and what its words then mean.

This is the format's own account of the words. It needs neither the game nor `model`'s packing.
"""

from __future__ import annotations

import enum
import itertools
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any

from foretick.model import kinds, numbers
from foretick.model.player import Player
from foretick.replay.blocks import Damaged
from foretick.text import one_line

Described = dict[str, Any]
Read = Callable[[Iterator[int]], Any]

TEXT_BYTES_PER_WORD = 7
MAX_DEPTH = 64

_PLAIN = {
    kinds.Bool: "bool",
    kinds.PlayerId: "player",
    numbers.Integer: "int",
    numbers.Float32: "float32",
    numbers.Double: "float64",
}


def describe(kind: kinds.Kind) -> Described:
    match kind:
        case kinds.Choice():
            return {"kind": "enum", "members": [member.name for member in type(kind.zero())]}
        case kinds.OneOf():
            return {"kind": "literal", "values": [plain(value) for value in kind.values]}
        case kinds.Flags():
            return {"kind": "flags", "bits": {bit.name: bit.value for bit in type(kind.zero())}}
        case kinds.Text():
            return {"kind": "text", "max_length": kind.max_length}
        case kinds.Nullable():
            return {"kind": "maybe", "of": describe(kind.inner)}
        case kinds.Group():
            return {"kind": "group", "parts": [describe(part) for part in kind.parts]}
        case kinds.VariableTuple():
            return {"kind": "several", "of": describe(kind.item), "max_length": kind.max_length}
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
            return _text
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
    raise Damaged("a field has an unknown kind")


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


def _text(words: Iterator[int]) -> str:
    size, data = next(words), bytearray()
    while len(data) < size:
        data += (next(words) % 256**TEXT_BYTES_PER_WORD).to_bytes(TEXT_BYTES_PER_WORD, "little")
    return data[:size].decode(errors="replace")
