# cython: wraparound=False, boundscheck=False
"""`Grid`: a large array of cells, of which only what changes is copied, compared and sent.

Cells are numbered as NumPy numbers them, and cut into *chunks* of 1,024. In a grid of 256 by 256,
`grid[5, 7]` is cell 5 * 256 + 7 = 1,287, which is cell 263 of chunk 1.

A chunk is immutable `bytes`, which every state and every copy of the grid shares. A write only
notes the value beside its chunk. After the step, `settle` checks and rounds what was written, and
makes those chunks anew.
"""

from __future__ import annotations

import itertools
import math
import operator
from array import array
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from foretick.model import cell_lookup
from foretick.model.kinds import BAD_VALUE, Kind, inside
from foretick.model.numbers import Integer, Stepped
from foretick.model.player import Player

MAX_GRID_AXES = 3
MAX_CELLS = 2**24
CHUNK_CELLS = 1024
EMPTY_CHUNK = bytes(CHUNK_CELLS)
ARRAY_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}  # by the bytes that a cell takes

_CHUNK_BITS, _CHUNK_CELLS = 10, CHUNK_CELLS  # these are C variables once compiled
_UNWRITTEN: Any = object()
_NOTHING_WRITTEN = [_UNWRITTEN] * CHUNK_CELLS

T = TypeVar("T")
Shape = tuple[int, ...]
Region = slice | EllipsisType | tuple[int | slice | EllipsisType, ...]


class CellCodec:
    """Turns one field's cells into *codes*, which are never negative, and codes back into cells.

    A chunk's codes take 1, 2, 4 or 8 bytes each: the fewest that hold its largest.
    """

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self._low, self._high = kind.low, kind.high
        self._is_int = isinstance(kind, Integer)
        self._times = kind.times if isinstance(kind, Stepped) else 0.0
        self._over = kind.over if isinstance(kind, Stepped) else 0.0
        self.byte_values = [self._decode(code) for code in range(256)]
        self._codes: dict[int, int] = {}  # of those, by address, since 1, 1.0 and True are equal

    def value(self, code: int) -> Any:
        return self.byte_values[code] if code < 256 else self._decode(code)

    def code(self, value: Any) -> int:
        code = self._codes.get(id(value))
        if code is None:
            code = self._encode(value)
            if code < 256 and self.byte_values[code] is value:
                self._codes[id(value)] = code
        return code

    def _decode(self, code: int) -> Any:
        word = code if self._low >= 0 else code >> 1 ^ -(code & 1)
        if self._is_int or self._over:
            word = min(max(word, self._low), self._high)
            return word if self._is_int else word * self._times / self._over
        return self.kind.unpack(iter((word,)), Player)

    def _encode(self, value: Any) -> int:
        is_plain = self._is_int and type(value) is int and self._low <= value <= self._high
        word: int = value if is_plain else self.kind.words(value)[0]
        return word if self._low >= 0 else 2 * word if word >= 0 else -2 * word - 1


def code_at(chunk: bytes, cell: int) -> int:
    size = len(chunk) >> _CHUNK_BITS
    code = 0
    for place in range(size):
        byte = chunk[(cell + 1) * size - 1 - place]
        code = code << 8 | byte
    return code & 0x7FFFFFFFFFFFFFFF


def codes_in(chunk: bytes) -> list[int]:
    return array(ARRAY_CODES[len(chunk) >> _CHUNK_BITS], chunk).tolist()


def chunk_of(codes: list[int]) -> bytes:
    largest = max(codes)
    size = 1 if largest < 2**8 else 2 if largest < 2**16 else 4 if largest < 2**32 else 8
    return array(ARRAY_CODES[size], codes).tobytes().ljust(size * _CHUNK_CELLS, b"\0")


def with_codes(chunk: bytes, cells: list[int], codes: list[int]) -> bytes:
    """The chunk, with these codes in these cells."""
    is_small = len(chunk) == _CHUNK_CELLS and max(codes, default=0) < 256
    edited: Any = bytearray(chunk) if is_small else codes_in(chunk)
    for place in range(len(cells)):
        edited[cells[place]] = codes[place]
    return bytes(edited) if is_small else chunk_of(edited)


def differing_cells(chunk: bytes, other: bytes, most: int) -> list[int]:
    cells = []
    is_small = len(chunk) == len(other) == _CHUNK_CELLS
    for cell in range(_CHUNK_CELLS):
        if chunk[cell] != other[cell] if is_small else code_at(chunk, cell) != code_at(other, cell):
            cells.append(cell)
            if len(cells) == most:
                break
    return cells


def checked_shape(shape: Any) -> Shape:
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    except TypeError:
        raise TypeError(f"A grid's shape is ints, such as (64, 64), not {shape!r:.60}.") from None
    if not 1 <= len(sizes) <= MAX_GRID_AXES or min(sizes) < 1:
        raise ValueError(f"A grid has 1 to {MAX_GRID_AXES} axes of 1 or more, not {sizes!r:.60}.")
    if math.prod(sizes) > MAX_CELLS:
        raise ValueError(
            f"A grid of shape {sizes} has {math.prod(sizes):,} cells, and the limit is"
            f" {MAX_CELLS:,}; give each part of the world an entity with a grid of its own."
        )
    return sizes


def index_of(cell: int, shape: Shape) -> Shape:
    index = []
    for size in reversed(shape):
        cell, coordinate = divmod(cell, size)
        index.append(coordinate)
    return tuple(reversed(index))


class Cells:
    """All of `Grid` but its type parameter, which a compiled class cannot have."""

    __slots__ = (
        *("_axes", "_before", "_chunks", "_codec", "_fill"),
        *("_shape", "_size_x", "_size_y", "_size_z", "_written"),
    )

    def __init__(self, shape: int | Sequence[int], fill: Any) -> None:
        self._reset(checked_shape(shape), None, ())
        self._fill = fill

    def _reset(self, shape: Shape, codec: CellCodec | None, chunks: tuple[bytes, ...]) -> None:
        self._shape, self._axes = shape, len(shape)
        self._size_x, self._size_y, self._size_z = (*shape, 1, 1)[:3]
        # Until it is first settled in a field, a grid has no codec or chunks, but only a fill.
        self._codec, self._chunks, self._fill = codec, chunks, None
        self._written: list[list[Any] | None] | None = None  # by chunk
        self._before: tuple[Shape, tuple[bytes, ...]] | None = None  # what the last view had

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def changed(self) -> Sequence[tuple[int, ...]]:
        """In a view, the indexes of the cells that differ from the last view's."""
        if self._before is None or self._before[1] is self._chunks:
            return ()
        shape, chunks = self._before
        if shape != self._shape:
            return tuple(itertools.product(*map(range, self._shape)))
        return tuple([index_of(cell, shape) for cell in _differing(self._chunks, chunks)])

    def __getitem__(self, key: Any) -> Any:
        cell = cell_lookup.number_of(key, self._axes, self._size_x, self._size_y, self._size_z)
        return self._read(cell) if cell >= 0 else self._read_region(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        cell = cell_lookup.number_of(key, self._axes, self._size_x, self._size_y, self._size_z)
        if cell >= 0:
            self._write(cell, value)
        else:
            self._write_region(key, value)

    def _read(self, cell: int) -> Any:
        code = cell_lookup.byte_code(self._chunks, cell)
        if code < 0 or self._written is not None:
            return self._read_any(cell)
        return self._codec.byte_values[code]  # type: ignore[union-attr]

    def _read_any(self, cell: int) -> Any:
        """Also reads a cell that has just been written, or whose code takes more than a byte."""
        number, place = cell >> _CHUNK_BITS, cell & _CHUNK_CELLS - 1
        if self._written is not None:
            written = self._written[number]
            if written is not None and written[place] is not _UNWRITTEN:
                return written[place]
        if self._codec is None:
            return self._fill
        return self._codec.value(code_at(self._chunks[number], place))

    def _write(self, cell: int, value: Any) -> None:
        if self._written is None:
            self._written = [None] * -(-math.prod(self._shape) // _CHUNK_CELLS)
        written = self._written[cell >> _CHUNK_BITS]
        if written is None:
            written = self._written[cell >> _CHUNK_BITS] = _NOTHING_WRITTEN[:]
        written[cell & _CHUNK_CELLS - 1] = value

    def _region(self, key: Any) -> tuple[list[range], list[int]]:
        """The cells that a key names, as runs along the last axis, and the shape that they have."""
        parts = list(key) if isinstance(key, tuple) else [key]
        missing = [slice(None)] * (self._axes - len(parts))
        for axis, part in enumerate(parts):
            if part is Ellipsis:
                parts[axis : axis + 1] = [slice(None)] * (self._axes - len(parts) + 1)
                break
        else:
            parts += missing if slice in map(type, parts) else []
        if len(parts) != self._axes:
            example = ", ".join("xyz"[: self._axes])
            raise IndexError(f"A grid of shape {self._shape} is indexed as grid[{example}].")
        starts, shape = [0], []
        for axis, (part, size) in enumerate(zip(parts, self._shape, strict=True)):
            if isinstance(part, slice):
                span = range(size)[part]
                shape.append(len(span))
            elif not hasattr(part, "__index__"):
                raise TypeError(f"A grid's index must be made of ints, not {key!r:.60}.")
            elif 0 <= part < size:
                span = range(part, operator.index(part) + 1)
            else:
                raise IndexError(f"{key!r:.60} is outside a grid of shape {self._shape}.")
            if axis < self._axes - 1:
                starts = [start * size + coordinate for start in starts for coordinate in span]
        rows = [start * size for start in starts]
        return [range(row + span.start, row + span.stop, span.step) for row in rows], shape

    def _read_region(self, key: Any) -> Any:
        runs, shape = self._region(key)
        values = [self._read(cell) for run in runs for cell in run]
        for axis in range(len(shape) - 1, 0, -1):
            size = shape[axis]
            values = [values[n * size : (n + 1) * size] for n in range(math.prod(shape[:axis]))]
        return values if shape else values[0]

    def _write_region(self, key: Any, value: Any) -> None:
        runs, shape = self._region(key)
        values = _flattened(value, shape) if shape else None
        place = 0
        for run in runs:
            cell, step = run.start, run.step
            for _ in range(len(run)):
                self._write(cell, value if values is None else values[place])
                cell += step
                place += 1

    def _settle(self, codec: CellCodec) -> tuple[bytes, ...]:
        if self._codec is not codec:
            self._take_codec(codec)
        if self._written is not None:
            chunks = list(self._chunks)
            for number in range(len(chunks)):
                written = self._written[number]
                if written is not None:
                    chunks[number] = self._edited(chunks[number], written, number)
            self._chunks, self._written = tuple(chunks), None
        return self._chunks

    def _take_codec(self, codec: CellCodec) -> None:
        whole, rest = divmod(math.prod(self._shape), _CHUNK_CELLS)
        code = 0
        if self._codec is not None:  # It comes from another field, whose codes mean other things.
            self._write_region(..., self._read_region(...))
        else:
            try:
                code = codec.code(self._fill)
            except BAD_VALUE as error:
                raise inside("its fill", error) from None
        last = (chunk_of([code] * rest),) if rest else ()
        self._codec, self._chunks = codec, (chunk_of([code] * _CHUNK_CELLS),) * whole + last

    def _edited(self, chunk: bytes, written: list[Any], number: int) -> bytes:
        assert self._codec is not None
        cells, codes = [], []
        last, code = _UNWRITTEN, 0
        for cell in range(_CHUNK_CELLS):
            value = written[cell]
            if value is _UNWRITTEN:
                continue
            if value is not last:
                try:
                    last, code = value, self._codec.code(value)
                except BAD_VALUE as error:
                    index = index_of(number * _CHUNK_CELLS + cell, self._shape)
                    raise inside(str(list(index)), error) from None
            cells.append(cell)
            codes.append(code)
        return with_codes(chunk, cells, codes)

    def copy(self) -> Self:
        """A grid with the same cells. It costs little, as the two share what neither changes."""
        twin = Cells.__new__(type(self))
        twin._reset(self._shape, self._codec, self._chunks)
        twin._fill = self._fill
        if self._written is not None:
            twin._written = [written and written[:] for written in self._written]
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._shape, self._read(0)), None, None, iter([(..., self[...])])

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._read_region(...)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # Only NumPy calls this, so it is there to import.
        numpy, cells = import_module("numpy"), b"".join(self._chunks)
        codec, is_narrow = self._codec, len(cells) == len(self._chunks) * _CHUNK_CELLS
        if codec is None or self._written is not None or not is_narrow:
            return numpy.array(self._read_region(...), dtype)
        # Each byte is a code, so NumPy can look them all up at once.
        codes = numpy.frombuffer(cells, numpy.uint8, math.prod(self._shape)).reshape(self._shape)
        values = [codec.value(code) for code in range(int(codes.max()) + 1)]
        return numpy.array(values, dtype)[codes]

    def __eq__(self, other: object) -> bool:
        return self._equals(other) if isinstance(other, Cells) else NotImplemented

    def _equals(self, other: Cells) -> bool:
        if self._shape != other._shape:
            return False
        is_settled = self._codec is not None and self._written is None and other._written is None
        if is_settled and self._codec is other._codec:
            return self._chunks == other._chunks
        return bool(self._read_region(...) == other._read_region(...))

    def __repr__(self) -> str:
        return f"<Grid of shape {self._shape}>"


class Grid(Cells, Generic[T]):
    """An array of 1 to 3 axes, for a tile map or a block world: `ft.Grid((256, 256), 0)`.

    Its cells are ints, bools, an enum's members, or floats with a `step`.
    """

    __slots__ = ()

    if TYPE_CHECKING:

        def __init__(self, shape: int | Sequence[int], fill: T) -> None: ...

        @overload
        def __getitem__(self, key: int | tuple[int, ...]) -> T: ...
        @overload
        def __getitem__(self, key: Region) -> Any: ...
        def __getitem__(self, key: Any) -> Any: ...

        @overload
        def __setitem__(self, key: int | tuple[int, ...], value: T) -> None: ...
        @overload
        def __setitem__(self, key: Region, value: object) -> None: ...
        def __setitem__(self, key: Any, value: Any) -> None: ...


def _differing(chunks: tuple[bytes, ...], others: tuple[bytes, ...]) -> list[int]:
    cells = []
    for number in range(len(chunks)):
        if chunks[number] is not others[number] and chunks[number] != others[number]:
            for cell in differing_cells(chunks[number], others[number], _CHUNK_CELLS):
                cells.append(number * _CHUNK_CELLS + cell)
    return cells


def _flattened(value: Any, shape: list[int]) -> list[Any] | None:
    """What is assigned to a region of this shape, cell by cell. `None` if it is a single value."""
    values, depth = _as_list(value), 1
    if values is None or not math.prod(shape):
        return None
    if len(values) == math.prod(shape) and _as_list(values[0]) is None:
        return values
    is_right = len(values) == shape[0]
    while is_right and depth < len(shape):
        rows, values = values, []
        for row in rows:
            items = _as_list(row) or []
            is_right = is_right and len(items) == shape[depth]
            values += items
        depth += 1
    if not is_right:
        raise ValueError(f"These cells of a grid have the shape {tuple(shape)}, unlike the value.")
    return values


def _as_list(value: Any) -> list[Any] | None:
    if isinstance(value, Sequence | Cells) and not isinstance(value, str | memoryview):
        return list(value)
    try:
        items = (value if hasattr(value, "tolist") else memoryview(value)).tolist()
    except TypeError:
        return None
    return items if isinstance(items, list) else None


# The rest of Foretick needs the following, but games do not, so they are not methods of `Grid`.


def settle(grid: Cells, codec: CellCodec) -> tuple[bytes, ...]:
    """Checks and rounds what was written, and returns the chunks: the same, if nothing was."""
    return grid._settle(codec)


def codec_of(grid: Cells) -> CellCodec | None:
    return grid._codec


def still_holds(grid: Cells, chunks: tuple[bytes, ...]) -> bool:
    return grid._written is None and grid._chunks is chunks


def grid_of(
    codec: CellCodec,
    shape: Shape,
    chunks: tuple[bytes, ...],
    before: tuple[Shape, tuple[bytes, ...]] | None = None,
) -> Any:
    """`before` is the shape and the chunks that `changed` compares with."""
    grid = Cells.__new__(Grid)
    grid._reset(shape, codec, chunks)
    grid._before = before
    return grid
