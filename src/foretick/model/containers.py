"""The kinds of value that are changed in place: lists, dicts, dataclasses and grids.

Their `pack` and `unpack` give the whole value as words, which is how a message, a setting or an
event holds it. An entity's is followed part by part instead: see `world/values/`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from foretick.model import grid
from foretick.model.kinds import Compound, Group, Kind, PlayerById, VariableTuple


class ListOf(VariableTuple):
    """`list[X]`: the number of items, then the items."""

    cls = list

    def __init__(self, item: Kind, max_length: int) -> None:
        super().__init__(item, max_length)
        self.name = f"[{item.name}, ...] max_length={max_length}"
        self.mutable = self.is_large = True


class DictOf(Compound):
    """`dict[K, V]`: the number of items, then each one's key and value, in the dict's order."""

    cls = dict
    mutable = is_large = has_parts = True

    def __init__(self, key: Kind, value: Kind, max_length: int) -> None:
        self.parts = [key, value]
        self.max_length = max_length
        self.name = f"{{{key.name}: {value.name}, ...}} max_length={max_length}"
        self.width = 1 + max_length * (key.width + value.width)

    def fits(self, value: Any) -> bool:
        return isinstance(value, Mapping)

    def split(self, value: Any) -> list[Any]:
        return list(itertools.chain.from_iterable(value.items()))

    def make(self, values: Iterable[Any]) -> Any:
        parts = iter(values)
        return dict(zip(parts, parts, strict=True))

    def label(self, values: Sequence[Any], place: int) -> str:
        return f"[{values[place - 1]!r:.60}]" if place % 2 else "a key"


class Struct(Group):
    """A dataclass: each of its fields in turn. It is rebuilt without a call to `__init__`."""

    def __init__(self, cls: type[Any], parts: Mapping[str, Kind]) -> None:
        super().__init__(cls, list(parts.values()))
        self.names = list(parts)
        self.name = f"({', '.join(f'{name}: {part.name}' for name, part in parts.items())})"
        self.is_frozen = cls.__dataclass_params__.frozen
        self.mutable = not self.is_frozen or any(part.mutable for part in self.parts)
        self.has_parts = self.mutable or any(part.has_parts for part in self.parts)
        self.is_large |= self.mutable

    def fits(self, value: Any) -> bool:
        return type(value) is self.cls

    def split(self, value: Any) -> list[Any]:
        return [getattr(value, name) for name in self.names]

    def make(self, values: Iterable[Any]) -> Any:
        made: Any = object.__new__(self.cls)
        for name, value in zip(self.names, values, strict=True):
            object.__setattr__(made, name, value)
        return made

    def label(self, values: Sequence[Any], place: int) -> str:
        return f".{self.names[place]}"

    def expected(self) -> str:
        return f"a {self.cls.__name__}"

    def copy(self, value: Any) -> Any:
        return Compound.copy(self, value)


class GridOf(Kind):
    """`Grid[X]`: three sizes, 0 for an axis that it lacks, and then runs: a length and a code."""

    mutable = is_large = has_parts = True
    width = grid.MAX_GRID_AXES + 2 * grid.MAX_CELLS

    def __init__(self, cell: Kind) -> None:
        self.cell = cell
        self.codec = grid.CellCodec(cell)
        self.name = f"grid of {cell.name}"

    def checked(self, value: Any) -> grid.Grid[Any]:
        if not isinstance(value, grid.Grid):
            raise TypeError(
                f"{value!r:.60} is not a Grid; make ft.Grid(shape, fill), and assign to grid[...]"
            )
        return value

    def pack(self, value: Any, out: list[int]) -> None:
        shape = self.checked(value).shape
        out += (*shape, 0, 0)[: grid.MAX_GRID_AXES]
        chunks = grid.settle(value.copy(), self.codec)
        codes = itertools.chain.from_iterable(map(grid.codes_in, chunks))
        for code, run in itertools.groupby(itertools.islice(codes, math.prod(shape))):
            out += len(list(run)), code

    def unpack(self, words: Iterator[int], player: PlayerById) -> grid.Grid[Any]:
        sizes = [abs(next(words)) for _ in range(grid.MAX_GRID_AXES)]
        shape = tuple(filter(None, sizes))
        if not shape or math.prod(shape) > grid.MAX_CELLS:
            return self.zero()
        codes = itertools.chain.from_iterable(_runs(words, math.prod(shape)))
        chunks = []
        while chunk := list(itertools.islice(codes, grid.CHUNK_CELLS)):
            chunks.append(grid.chunk_of(chunk))
        made: grid.Grid[Any] = grid.grid_of(self.codec, shape, tuple(chunks))
        return made

    def zero(self) -> grid.Grid[Any]:
        return grid.Grid(1, self.cell.zero())

    def copy(self, value: Any) -> Any:
        return value.copy() if isinstance(value, grid.Grid) else value


def _runs(words: Iterator[int], cells: int) -> list[Iterator[int]]:
    runs: list[Iterator[int]] = []
    while cells:
        length = min(abs(next(words)) or cells, cells)
        runs.append(itertools.repeat(abs(next(words)), length))
        cells -= length
    return runs
