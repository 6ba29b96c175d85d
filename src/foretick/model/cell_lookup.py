"""Finds a grid's cell from its index. A game may do that many thousands of times in a step.

This file is never compiled. The compiled grid gets the inline C in `cell_lookup.pxd` under the same
names, which takes half the time that Cython's own code for these lines does.
"""

from __future__ import annotations

from typing import Any


def number_of(key: Any, axes: int, size_x: int, size_y: int, size_z: int) -> int:
    """The cell's number, or -1 unless the key is plain ints within the grid."""
    index = key if type(key) is tuple else (key,)
    if len(index) != axes:
        return -1
    cell = 0
    for coordinate, size in zip(index, (size_x, size_y, size_z), strict=False):
        if type(coordinate) is not int or not 0 <= coordinate < size:
            return -1
        cell = cell * size + coordinate
    return cell


def byte_code(chunks: tuple[bytes, ...], cell: int) -> int:
    """The cell's code if its chunk has a byte for each cell, and otherwise -1."""
    number, place = divmod(cell, 1024)
    return chunks[number][place] if number < len(chunks) and len(chunks[number]) == 1024 else -1
