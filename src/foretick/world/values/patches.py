"""A *patch* makes a frozen value from an earlier one, its *base*, or from nothing.

Say that the base is the list `[5, 6, 7, 8, 9]`, and the value is `[6, 7, 0, 9, 4]`. The patch is
three edits. Each first says how many parts to keep, and a 0 ends them:

    3 * 0 + REMOVE, 1     keep none, and remove 1: the 5
    3 * 2 + CHANGE, -8    keep 6 and 7, and change the next by -8
    3 * 1 + INSERT, 1, 4  keep the 9, and insert 1: a 4
    0

Patches are whole bytes, so that zlib does well on them. Replays store them too, so the format in
docs/protocol.md is fixed. Writing pauses often, so that a large patch can be spread over ticks, or
given up when it has grown too long. Whatever bytes are read, the value is a legal one.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from typing import Any

from foretick.model import grid
from foretick.model.kinds import MAX_WORD, PlayerById
from foretick.world import native
from foretick.world.values import forms
from foretick.world.values.forms import Form, Node

_CHANGE, _REMOVE, _INSERT = 1, 2, 3
_RESHAPE, _CHUNK, _FIRST_CELL = 1, 2, 3  # a grid's edits
_ANCHOR_PARTS = 3  # a list is taken to be in step with its base where so many items agree
_SEARCH_PARTS = 512  # how far a list is searched for that, beyond the change in its length
_BATCH_PARTS = 64  # between pauses
_MOST_CELLS = 64  # a chunk with more changes goes whole


class BadPatch(ValueError):
    """The bytes are no patch of that base."""


def put(out: bytearray, number: int) -> None:
    """An unsigned LEB128."""
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)


def put_signed(out: bytearray, number: int) -> None:
    """Its size must be under 2**63."""
    size = number if number >= 0 else ~number
    put(out, 2 * size + (number < 0))


def write(out: bytearray, form: Form, frozen: Any, base: Any) -> Iterator[None]:
    """Appends the patch, pausing now and then. Without a base, give `None`."""
    if form.nullable:
        out.append(frozen is not None)
    if form.nullable and frozen is None:
        return
    if form.sort < forms.TUPLE:
        _write_leaf(out, form, frozen, base)
    elif form.sort == forms.GRID:
        yield from _write_grid(out, frozen, base)
    elif base is None:
        if form.max_length:
            put(out, len(frozen.parts) // form.stride)
        yield from _write_parts(out, form, frozen, 0, len(frozen.parts))
    else:
        yield from _write_edits(out, form, frozen, base)


def whole_patch(form: Form, frozen: Any, base: Any, most_bytes: float = math.inf) -> bytes | None:
    """The patch, or `None` as soon as it is known to be longer than this."""
    out = bytearray()
    for _ in write(out, form, frozen, base):
        if len(out) > most_bytes:
            break
    return bytes(out) if len(out) <= most_bytes else None


def rough_bytes(frozen: Any) -> int:
    """About how long a value's patch is if it has no base."""
    if type(frozen) is not Node:
        return len(frozen) if isinstance(frozen, str | bytes) else 0
    return frozen.weight


def _write_leaf(out: bytearray, form: Form, value: Any, base: Any) -> None:
    if form.sort == forms.LEAF:
        words: list[int] = []
        form.kind.pack(value, words)
        for number in words:
            put_signed(out, number)
        return
    data = form.kind.encode(value)
    if base is not None:
        old = form.kind.encode(base)
        head = _common_bytes(data, old)
        tail = _common_bytes(data[head:][::-1], old[head:][::-1])
        put(out, head)
        put(out, tail)
        data = data[head : len(data) - tail]
    put(out, len(data))
    out += data


def _common_bytes(data: bytes, other: bytes) -> int:
    count = 0
    while count < len(data) and count < len(other) and data[count] == other[count]:
        count += 1
    return count


def _write_parts(out: bytearray, form: Form, node: Node, start: int, stop: int) -> Iterator[None]:
    for first in range(start, stop, _BATCH_PARTS):
        place, last = first, min(first + _BATCH_PARTS, stop)
        while (place := _write_leaves(out, form, node, place, last)) < last:
            yield from write(out, form.parts[place % form.stride], node.parts[place], None)
            place += 1
        yield


def _write_leaves(out: bytearray, form: Form, node: Node, start: int, stop: int) -> int:
    """Writes parts for as long as they are plain leaves, and returns the place of the next."""
    codes = native.words(node.codes, stop)
    for place in range(start, stop):
        part_form = form.parts[place % form.stride]
        if part_form.is_word:
            put_signed(out, codes[place])
        elif part_form.sort < forms.TUPLE and not part_form.nullable:
            _write_leaf(out, part_form, node.parts[place], None)
        else:
            return place
    return stop


def _write_edits(out: bytearray, form: Form, node: Node, base: Node) -> Iterator[None]:
    edits = Differ(form, node, base)
    while edits.advance():
        put(out, 3 * edits.kept + edits.action)
        if edits.action != _CHANGE:
            put(out, edits.count // form.stride)
        if edits.action == _INSERT:
            yield from _write_parts(out, form, node, edits.new - edits.count, edits.new)
        elif edits.action == _CHANGE and not edits.write_difference(out):
            part_form = form.parts[(edits.new - 1) % form.stride]
            yield from write(out, part_form, node.parts[edits.new - 1], base.parts[edits.old - 1])
        yield
    out.append(0)


class Differ:
    """Finds the edits between two nodes from their codes, one at a time.

    Where they disagree, it looks for the nearest place at which they agree again. That is not
    always the shortest patch, but it takes one pass.
    """

    def __init__(self, form: Form, node: Node, base: Node) -> None:
        self.kept = self.action = self.count = 0  # the last edit, in parts
        self.new = self.old = 0  # the places after it
        self._form, self._node, self._base = form, node, base
        self._news, self._olds = len(node.parts), len(base.parts)
        self._anchor = 1 if form.sort == forms.DICT else _ANCHOR_PARTS  # A key is there only once.
        self._failures = 0

    def advance(self) -> bool:
        """Finds the next edit. False if there is none."""
        news = native.words(self._node.codes, self._news)
        olds = native.words(self._base.codes, self._olds)
        new, old = self.new, self.old
        while new < self._news and old < self._olds and news[new] == olds[old]:
            new += 1
            old += 1
        self.kept, self.new, self.old = new - self.new, new, old
        if new == self._news:
            self.action, self.count = _REMOVE, self._olds - old
        elif old == self._olds:
            self.action, self.count = _INSERT, self._news - new
        else:
            self.action, self.count = _CHANGE, 1
            if self._form.max_length and new % self._form.stride == 0:
                self._look_for_shift()
        self.new += 0 if self.action == _REMOVE else self.count
        self.old += 0 if self.action == _INSERT else self.count
        return self.count > 0

    def write_difference(self, out: bytearray) -> bool:
        """Writes the part that has just changed, if it is a single word."""
        form = self._form.parts[(self.new - 1) % self._form.stride]
        if form.is_word:
            new = native.words(self._node.codes, self.new)[self.new - 1]
            put_signed(out, new - native.words(self._base.codes, self.old)[self.old - 1])
        return form.is_word

    def _look_for_shift(self) -> None:
        stride, new, old = self._form.stride, self.new, self.old
        if self._agree(new + stride, old + stride):
            return
        # When everything has changed, searching is of no use, so it is done less and less often.
        self._failures += 1
        if self._failures & self._failures - 1 and self._failures > _ANCHOR_PARTS:
            return
        count = stride
        while count <= _SEARCH_PARTS + abs(self._news - self._olds):
            is_removal = old + count < self._olds and self._agree(new, old + count)
            if is_removal or (new + count < self._news and self._agree(new + count, old)):
                self.action, self.count = _REMOVE if is_removal else _INSERT, count
                self._failures = 0
                return
            count += stride
            if old + count >= self._olds and new + count >= self._news:
                return

    def _agree(self, new: int, old: int) -> bool:
        news = native.words(self._node.codes, self._news)
        olds = native.words(self._base.codes, self._olds)
        count = min(self._anchor, self._news - new, self._olds - old)
        for step in range(count):
            if news[new + step] != olds[old + step]:
                return False
        return count > 0 or (new == self._news and old == self._olds)


def _write_grid(out: bytearray, node: Node, base: Any) -> Iterator[None]:
    olds = (grid.EMPTY_CHUNK,) * len(node.parts)
    if base is not None and base.shape == node.shape:
        olds = base.parts
    else:
        out += bytes([_RESHAPE, len(node.shape)])
        for size in node.shape:
            put(out, size)
    next_cell = next_chunk = 0
    for number in _differing_chunks(node.parts, olds):
        chunk = node.parts[number]
        is_repeat = number > 0 and chunk == node.parts[number - 1]
        cells = _few_changes(chunk, olds[number], 1 if is_repeat else _MOST_CELLS)
        for cell in cells:
            put(out, _FIRST_CELL + number * grid.CHUNK_CELLS + cell - next_cell)
            put(out, grid.code_at(chunk, cell))
            next_cell = number * grid.CHUNK_CELLS + cell + 1
        if not cells:
            data = b"" if is_repeat else chunk.rstrip(b"\0")
            out.append(_CHUNK)
            put(out, number - next_chunk)
            out.append(0 if is_repeat else len(chunk) // grid.CHUNK_CELLS)
            put(out, len(data))
            out += data
            next_chunk = number + 1
        yield
    out.append(0)


def _differing_chunks(chunks: tuple[bytes, ...], olds: tuple[bytes, ...]) -> list[int]:
    numbers = []
    for number in range(len(chunks)):
        if chunks[number] is not olds[number] and chunks[number] != olds[number]:
            numbers.append(number)
    return numbers


def _few_changes(chunk: bytes, old: bytes, most: int) -> list[int]:
    cells = grid.differing_cells(chunk, old, most + 1)
    return cells if len(cells) <= most else []


class PatchReader:
    """Reads numbers and patches. Every part takes a byte at least, so no count is trusted."""

    def __init__(self, data: bytes, player: PlayerById) -> None:
        self.position = 0
        self._data = data
        self._player = player
        self._words: list[int] = []  # of the leaf that is being read
        self._code = 0  # of the value that was last read

    def number(self) -> int:
        number = self._unsigned()
        if number >> 63:
            raise BadPatch("a number is too large")
        return number

    def signed_number(self) -> int:
        number = self._unsigned()
        size = number >> 1
        return ~size if number & 1 else size

    def _unsigned(self) -> int:
        number = shift = 0
        while self.position < len(self._data) and shift < 64:
            byte = self._data[self.position]
            self.position += 1
            low_bits = byte & (0x7F if shift < 63 else 1)
            number |= low_bits << shift
            shift += 7
            if byte < 0x80:
                return number
        raise BadPatch("a number does not end")

    def take(self, count: int) -> bytes:
        if count > len(self._data) - self.position:
            raise BadPatch("it is cut short")
        self.position += count
        return self._data[self.position - count : self.position]

    def __iter__(self) -> PatchReader:
        return self

    def __next__(self) -> int:
        """A kind's `unpack` draws a leaf's words from this."""
        number = self.signed_number()
        if not -MAX_WORD <= number <= MAX_WORD:
            raise BadPatch("a word is out of range")
        self._words.append(number)
        return number

    def read(self, form: Form, base: Any) -> Any:
        """The frozen value."""
        if form.nullable and not self.number():
            self._code = forms.NONE_CODE
            return None
        if form.is_word:
            return self._from_word(form, self.signed_number())
        if form.sort == forms.LEAF:
            self._words = []
            value = form.kind.unpack(self, self._player)
            self._code = form.code_of_words(self._words)
            return value
        if form.sort == forms.STRING:
            return self._read_string(form, base)
        node = (
            self._read_grid(form, base) if form.sort == forms.GRID else self._read_node(form, base)
        )
        self._code = node.code
        return node

    def _from_word(self, form: Form, number: int) -> Any:
        if not form.low <= number <= form.high:
            raise BadPatch("a word is out of range")
        self._code = number
        return number if form.is_int else form.kind.unpack(iter((number,)), self._player)

    def _read_string(self, form: Form, base: Any) -> Any:
        old = b"" if base is None else form.kind.encode(base)
        head = 0 if base is None else self.number()
        tail = 0 if base is None else self.number()
        if head > len(old) or tail > len(old) - head:
            raise BadPatch("it keeps more than there was")
        data = old[:head] + self.take(self.number()) + old[len(old) - tail :]
        self._code = forms.digest(data)
        return form.kind.decode(data)

    def _read_node(self, form: Form, base: Node | None) -> Node:
        parts: list[Any] = []
        codes = array("q")
        if base is None:
            self._read_items(form, self.number() if form.max_length else 1, parts, codes)
        else:
            self._read_edits(form, base, parts, codes)
        if form.max_length and len(parts) > form.max_length * form.stride:
            raise BadPatch("a collection is over its max_length")
        return form.node(tuple(parts), codes.tobytes())

    def _read_items(self, form: Form, count: int, parts: list[Any], codes: array[int]) -> None:
        if count > max(1, form.max_length):
            raise BadPatch("a collection is over its max_length")
        for _ in range(count):
            for part_form in form.parts:
                parts.append(self.read(part_form, None))
                codes.append(self._code)

    def _read_edits(self, form: Form, base: Node, parts: list[Any], codes: array[int]) -> None:
        olds, place = len(base.parts), 0
        while edit := self.number():
            kept, action = (edit - 1) // 3, (edit - 1) % 3 + 1
            if kept > olds - place - (action == _CHANGE):
                raise BadPatch("a part that is not there is edited")
            _keep(base, place, place + kept, parts, codes)
            place += kept
            if action == _CHANGE:
                parts.append(self._read_change(form.parts[place % form.stride], base, place))
                codes.append(self._code)
                place += 1
                continue
            count = self.number()
            if not form.max_length or place % form.stride:
                raise BadPatch("an item is cut in two")
            if action == _INSERT:
                self._read_items(form, count, parts, codes)
            elif count > (olds - place) // form.stride:
                raise BadPatch("a part that is not there is removed")
            else:
                place += count * form.stride
        _keep(base, place, olds, parts, codes)

    def _read_change(self, form: Form, base: Node, place: int) -> Any:
        if not form.is_word:
            return self.read(form, base.parts[place])
        old, difference = native.words(base.codes, place + 1)[place], self.signed_number()
        if not form.low - old <= difference <= form.high - old:
            raise BadPatch("a word is out of range")
        return self._from_word(form, old + difference)

    def _read_grid(self, form: Form, base: Node | None) -> Node:
        edit = self.number()
        if edit == _RESHAPE:
            try:
                shape = grid.checked_shape([self.number() for _ in range(min(self.number(), 4))])
            except ValueError:
                raise BadPatch("a grid has an impossible shape") from None
            chunks = [grid.EMPTY_CHUNK] * -(-math.prod(shape) // grid.CHUNK_CELLS)
            edit = self.number()
        elif base is None:
            raise BadPatch("a grid has no shape")
        else:
            shape, chunks = base.shape, list(base.parts)
        self._edit_chunks(edit, chunks, math.prod(shape))
        return form.grid_node(shape, tuple(chunks), base)

    def _edit_chunks(self, edit: int, chunks: list[bytes], cell_count: int) -> None:
        next_cell = next_chunk = 0
        while edit:
            if edit == _CHUNK:
                number = next_chunk + min(self.number(), len(chunks))
                size, data = self.number(), self.take(self.number())
                is_sound = size in grid.ARRAY_CODES and len(data) <= size * grid.CHUNK_CELLS
                if number >= len(chunks) or not (is_sound or (size == 0 and number > 0)):
                    raise BadPatch("a chunk is not one of the grid's")
                padded = data.ljust(size * grid.CHUNK_CELLS, b"\0")
                chunks[number], next_chunk = padded if size else chunks[number - 1], number + 1
                edit = self.number()
                continue
            cells: list[int] = []
            codes: list[int] = []
            number = -1
            while edit > _CHUNK or edit == _RESHAPE:
                cell = next_cell + min(edit, cell_count + _FIRST_CELL) - _FIRST_CELL
                if not next_cell <= cell < cell_count:
                    raise BadPatch("a cell is not one of the grid's")
                if cells and cell // grid.CHUNK_CELLS != number:
                    break
                number, next_cell = cell // grid.CHUNK_CELLS, cell + 1
                cells.append(cell % grid.CHUNK_CELLS)
                codes.append(self.number())
                edit = self.number()
            chunks[number] = grid.with_codes(chunks[number], cells, codes)


def _keep(base: Node, start: int, stop: int, parts: list[Any], codes: array[int]) -> None:
    parts += base.parts[start:stop]
    codes.frombytes(base.codes[8 * start : 8 * stop])
