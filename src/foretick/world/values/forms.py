"""The *frozen* form of a large value: an immutable tree, which states share.

A value that has parts freezes to a `Node`. Any other, such as a number, a text or a tuple of
numbers, is a *leaf*, and is its own frozen form. Each has a *code*: its word if it has only one,
and otherwise a digest. So `{3: [7, 8], 5: []}` is

    Node   parts   3   Node   5   Node          the first Node has the parts 7 and 8
           codes   3   d1     5   d2            d1 is the digest of the codes 7 and 8

and its own code is the digest of those four. Equal values have equal codes, so comparing two of any
size is comparing two words. After `bag[5].append(1)`, the next tree shares the first Node.

Digests are keyed anew in each process, so nobody can choose values that collide. They never reach
the wire or a file.
"""

from __future__ import annotations

import sys
from array import array
from hashlib import blake2b
from typing import Any

from foretick.model import grid
from foretick.model.containers import DictOf, GridOf, ListOf, Struct
from foretick.model.kinds import Bytes, Compound, Kind, Nullable, PlayerById
from foretick.model.numbers import Integer, Number
from foretick.world import native

# What a form is. Those from TUPLE on freeze to a `Node`.
LEAF, STRING, TUPLE, VECTOR, STRUCT, LIST, DICT, GRID = range(8)
NONE_CODE = 1
MAX_REMEMBERED = 4096

_HASH_IS_WIDE = sys.hash_info.width >= 64


def digest(data: bytes) -> int:
    """Python's own hash is SipHash, and bytes remember theirs. But on wasm it has only 32 bits."""
    if _HASH_IS_WIDE:
        return hash(data) & 0x3FFFFFFFFFFFFFFF
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little") >> 2


class Node:
    """A frozen list, dict, tuple, vector, dataclass or grid. A grid's parts are its chunks."""

    parts: tuple[Any, ...]
    codes: bytes  # a word for each part
    code: int
    weight: int  # its parts or cells, with theirs, and so on down
    shape: tuple[int, ...]  # of a grid


class Form:
    """How the values of one kind are frozen and thawed."""

    def __init__(self, kind: Kind, is_key: bool = False) -> None:
        has_parts = kind.has_parts and not is_key
        self.nullable = isinstance(kind, Nullable) and (has_parts or isinstance(kind.inner, Bytes))
        self.kind: Any = kind.inner if isinstance(kind, Nullable) and self.nullable else kind
        kind = self.kind
        self.sort = _sort_of(kind) if has_parts else STRING if isinstance(kind, Bytes) else LEAF
        self.mutable = kind.mutable
        self.is_word = self.sort == LEAF and kind.width == 1
        self.is_int = isinstance(kind, Integer)
        self.is_number = isinstance(kind, Number)
        self.low, self.high = kind.low, kind.high
        self.parts: list[Form] = []
        self.max_length = 0
        if has_parts and isinstance(kind, Compound):
            self.max_length = kind.max_length
            for place, part in enumerate(kind.parts):
                self.parts.append(Form(part, is_key=self.sort == DICT and place == 0))
        self.stride = len(self.parts)
        self.is_flat = all([part.sort < TUPLE for part in self.parts])  # noqa: C419
        self.has_grid: bool = self.sort == GRID or any([part.has_grid for part in self.parts])  # noqa: C419
        self.names: list[str] = kind.names if isinstance(kind, Struct) else []
        self.code = 0  # of the leaf that was last rounded
        self.codes = array("q", [0])  # where the codes of the next node are put
        self._rounded: dict[int, tuple[Any, int]] = {}  # by address: a leaf, and its code

    def round(self, value: Any, player: PlayerById) -> Any:
        """The leaf as a state holds it. This sets `code`, and raises if the value is not legal."""
        if self.is_int and type(value) is int and self.low <= value <= self.high:
            self.code = value
        elif self.is_number:
            self.code = self.kind.word(value)
            return self.kind.value(self.code)
        elif value is None and self.nullable:
            self.code = NONE_CODE
        elif self.sort == STRING:
            data = self.kind.encode(value)
            self.code = digest(data)
            return value if type(value) is str else self.kind.decode(data)
        else:
            known = self._rounded.get(id(value))
            if known is None:
                known = self._round_anew(value, player)
            value, self.code = known
        return value

    def _round_anew(self, value: Any, player: PlayerById) -> tuple[Any, int]:
        words: list[int] = []
        self.kind.pack(value, words)
        value = self.kind.unpack(iter(words), player)
        if len(self._rounded) >= MAX_REMEMBERED:
            self._rounded.clear()
        # Holding the value keeps its address from passing to another.
        known = self._rounded[id(value)] = value, self.code_of_words(words)
        return known

    def code_of_words(self, words: list[int]) -> int:
        return words[0] if self.is_word else digest(array("q", words).tobytes())

    def reserve(self, count: int) -> None:
        """Makes room in `codes`."""
        if len(self.codes) < count:
            self.codes = array("q", [0]) * (count + count // 2)

    def node(self, parts: tuple[Any, ...], codes: bytes) -> Node:
        node = Node.__new__(Node)
        node.parts, node.codes, node.code, node.weight = parts, codes, digest(codes), len(parts)
        if not self.is_flat:
            for part in parts:
                if type(part) is Node:
                    child = part
                    node.weight += child.weight
        return node

    def grid_node(self, shape: tuple[int, ...], chunks: tuple[bytes, ...], old: Any) -> Node:
        """The chunks that the `old` node has too need no new digests."""
        count, last = len(chunks), old
        is_alike = last is not None and len(last.parts) == count
        codes = native.words(last.codes if is_alike else b"", count if is_alike else 0)
        self.reserve(count + 1)
        for number in range(count):
            is_kept = is_alike and chunks[number] is last.parts[number]
            self.codes[number] = codes[number] if is_kept else digest(chunks[number])
        self.codes[count] = digest(array("q", shape).tobytes())
        node = self.node(chunks, native.row_from(self.codes, count + 1))
        node.shape, node.weight = shape, count * grid.CHUNK_CELLS
        return node

    def make(self, parts: tuple[Any, ...]) -> Any:
        """A new live value with these live parts."""
        if self.sort == LIST:
            return list(parts)
        if self.sort != DICT:
            return self.kind.make(parts)
        made = {}
        for place in range(len(parts) >> 1):
            made[parts[2 * place]] = parts[2 * place + 1]
        return made

    def thaw(self, frozen: Any, before: Any = None) -> Any:
        """A live value that shares nothing mutable. Grids say what has changed since `before`."""
        if self.sort < TUPLE or frozen is None:
            return frozen
        node, last = frozen, before
        if self.sort == GRID:
            was = None if last is None else (last.shape, last.parts)
            return grid.grid_of(self.kind.codec, node.shape, node.parts, was)
        if self.is_flat:
            return self.make(node.parts)
        befores = {} if last is None or not self.has_grid else self.by_key(last)
        parts = []
        for place in range(len(node.parts)):
            form = self.parts[place % self.stride]
            before = befores.get(self._key(node, place)) if befores else None
            parts.append(form.thaw(node.parts[place], before))
        return self.make(tuple(parts))

    def by_key(self, node: Node) -> dict[Any, Any]:
        """A node's parts, by their keys in a dict, and else by their places."""
        found = {}
        for place in range(len(node.parts)):
            if self.sort != DICT or place & 1:
                found[self._key(node, place)] = node.parts[place]
        return found

    def _key(self, node: Node, place: int) -> Any:
        return node.parts[place & ~1] if self.sort == DICT else place

    def code_of(self, frozen: Any) -> int:
        if frozen is None and self.nullable:
            return NONE_CODE
        if self.sort >= TUPLE:
            node = frozen
            return node.code  # type: ignore[no-any-return]
        if self.sort == STRING:
            return digest(self.kind.encode(frozen))
        words: list[int] = []
        self.kind.pack(frozen, words)
        return self.code_of_words(words)


def _sort_of(kind: Kind) -> int:
    for cls, sort in ((GridOf, GRID), (DictOf, DICT), (ListOf, LIST), (Struct, STRUCT)):
        if isinstance(kind, cls):
            return sort
    return TUPLE if isinstance(kind, Compound) and issubclass(kind.cls, tuple) else VECTOR
