"""The few operations that C and Python spell differently.

This file is never compiled. Compiled modules get the inline C in `native.pxd` under the same names,
so that the rest of their code is written once.
"""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from foretick.model import numbers

WORD_BYTES = 8


def words(row: bytes, width: int) -> Sequence[int]:
    """A row's words, once it is certain that there are at least `width`."""
    if len(row) < width * WORD_BYTES:
        raise IndexError("the row is too short")
    return memoryview(row).cast("q")


def row_id(row: bytes) -> int:
    return words(row, 1)[0]


def words_at(rows: Sequence[bytes | None], place: int, width: int) -> Sequence[int]:
    """The words of one of the rows. In C, this leaves the row's reference count alone."""
    return words(rows[place] or b"", width)


def first_words(items: array[int], count: int) -> array[int]:
    """The array, once it is certain to hold `count` items. C then needs no check for each."""
    if len(items) < count:
        raise IndexError("the array is too short")
    return items


first_ints = first_unsigned = first_words


def words_from(items: array[int], start: int, count: int) -> array[int]:
    """So many of the array's items, to read. In C it is a pointer, good until the array grows."""
    if not 0 <= start <= start + count <= len(items):
        raise IndexError("the array is too short")
    return items[start : start + count]


ints_from = words_from


def copy_ints(items: array[int], others: array[int], start: int, stop: int) -> None:
    """Copies this part of the others to the same places. Both must be long enough."""
    items[start:stop] = ints_from(others, start, stop - start)


def copy_row(items: array[int], start: int, row: Sequence[int], width: int) -> None:
    """Copies a row's words into the array, which must have room for them."""
    first_words(items, start + width)[start : start + width] = array("q", row[:width])


def same_words(words: Sequence[int], others: Sequence[int], start: int, stop: int) -> bool:
    return list(words[start:stop]) == list(others[start:stop])


def first_doubles(items: array[float], count: int) -> array[float]:
    if len(items) < count:
        raise IndexError("the array is too short")
    return items


def id_at(rows: list[bytes], place: int) -> int:
    return row_id(rows[place])


def is_same_at(rows: list[bytes], place: int, others: list[bytes], other_place: int) -> bool:
    """Whether the two are one object. In C, this reads neither."""
    return rows[place] is others[other_place]


def same_run(
    rows: list[bytes], place: int, others: list[bytes], other_place: int, most: int
) -> int:
    """For how many rows, up to `most`, the lists go on with the same objects from these places."""
    count = 0
    while count < most and rows[place + count] is others[other_place + count]:
        count += 1
    return count


def same_run_by_slots(
    rows: list[bytes], place: int, others: list[bytes], slots: array[int], most: int
) -> int:
    """As `same_run`, with those of `others` that are at these slots."""
    count = 0
    while count < most and rows[place + count] is others[slots[count]]:
        count += 1
    return count


def find_same(rows: list[bytes], place: int, others: list[bytes], start: int, stop: int) -> int:
    """Where from `start` up to `stop` the others have this row's very object, or -1."""
    return next((at for at in range(start, stop) if others[at] is rows[place]), -1)


def move_back(items: list[Any], place: int, to: int) -> None:
    """Moves an item to a later place. In C, this reads none of the items."""
    items.insert(to, items.pop(place))


def put(items: list[Any], place: int, item: object) -> None:
    """Writes over a list's item, or appends one if `place` is the list's length."""
    items[place : place + 1] = [item]


def put_range(items: list[Any], place: int, others: list[Any], start: int, stop: int) -> None:
    """As `put`, for each of `others[start:stop]` in turn."""
    items[place : place + stop - start] = others[start:stop]


def truncate(items: list[Any], count: int) -> None:
    del items[count:]


def place_of(rows: list[bytes], id: int) -> int:
    """Where the id is among rows that are sorted by id, or -1."""
    place = bisect_left(rows, id, key=row_id)
    return place if is_at(rows, place, id) else -1


def advance_to(rows: list[bytes], place: int, id: int) -> int:
    """The first place from `place` on whose id is not below `id`, or the end of the rows.

    With `is_at`, it walks one list that is sorted by id in step with another.
    """
    while place < len(rows) and row_id(rows[place]) < id:
        place += 1
    return place


def is_at(rows: list[bytes], place: int, id: int) -> bool:
    return place < len(rows) and row_id(rows[place]) == id


def same(row: bytes, other: bytes) -> bool:
    return row == other


def row_from(buffer: array[int], width: int) -> bytes:
    return buffer[:width].tobytes()


def big_endian(words: array[int], size: int) -> bytes:
    """The first `size` bytes of these unsigned words, each with its most significant byte first."""
    return b"".join([word.to_bytes(8, "big") for word in words[: size + 7 >> 3]])[:size]


def eight_bytes(data: bytes, start: int) -> int:
    """Those from `start` on, as a big-endian number. Any that are past the end count as zeros."""
    return int.from_bytes(data[start : start + 8].ljust(8, b"\0"), "big")


def shifted_up(value: int, count: int) -> int:
    """`value << count` in 64 unsigned bits. The count may be 1 to 64."""
    return value << count & 0xFFFF_FFFF_FFFF_FFFF


def bit(place: int) -> int:
    return 1 << place


def bit_length(value: int) -> int:
    return value.bit_length()


def size_of(value: int) -> int:
    """`abs`, which Cython would work out for a word by way of Python's ints."""
    return abs(value)


def floor(value: float) -> int:
    return int(value // 1)


def root(value: float) -> float:
    return math.sqrt(value)


def length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


def float32_word(value: float) -> int:
    return numbers.float32_word(value)


def float32_value(word: int) -> float:
    return numbers.float32_value(word)


def prefetch_at(rows: list[Any], place: int) -> None:
    """Asks the CPU for a row that will soon be read. A place that is out of range is ignored."""


def prefetch_word(items: array[int], place: int) -> None:
    """As `prefetch_at`, for an item of an array."""


def prefetch_words(items: array[int]) -> None:
    """Asks the CPU for all of an array that will soon be read in no order."""
