# cython: wraparound=False, initializedcheck=False
"""Codes a row as its difference from the row that the other end expects.

    for each 62 columns after the id: the mask of those that differ, as one Huffman key
        for each that differs: the residual's Huffman symbol, then its low bits

The expected row is a base row, with some columns carried on at their last velocity. A column that
is *linked* is expected to copy one of its owner's input, as an aim often does. A float32 that
is a whole number is differenced as an integer. A column with two values needs only its mask bit.

The caller names a context, such as "this row was moving", and each context has its own codes. In a
context, a column has two: one for when it is expected to be 0, and one for when it is not.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence

from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.huffman import UNTRAINED, Code
from foretick.world import native
from foretick.world.layout import OWNER, Layout

CONTEXTS = 2
GROUP = 62

Counts = defaultdict[int, defaultdict[int, int]]  # for each code, how often each key was written

_GROUP = GROUP  # these are C variables once compiled
_ZERO = 0  # the symbol for "the value is now 0"
_EXACT = 8  # a residual under this has a symbol to itself
_SIZES = 128  # the ranks that a residual's size may have
_WHOLE = 2.0**24  # up to here a float32 holds every integer
_SHORT_KEYS, _LOWEST_SHORT_KEY = 256, -16  # Most keys are among these, which one flat table holds.
_IS_FLOAT, _HAS_TWO_VALUES = 1, 2  # what that table says of a column, beside where its keys start
_MOST_TRIED_LINKS = 32
_FAR = 2.0**48  # extrapolation stays well within a double's integers


def code_count(layout: Layout) -> int:
    """In each context: two codes for each column's residuals, then one for each group's mask."""
    return CONTEXTS * (2 * layout.width + _group_count(layout))


def _group_count(layout: Layout) -> int:
    return max(1, -(-(layout.width - 1) // _GROUP))


class RowCodec:
    """Codes rows of one layout, each as its difference from what is expected.

    A method that takes *words* rather than a row trusts its caller that there are `width` of them.
    """

    def __init__(
        self,
        layout: Layout,
        codes: Sequence[Code] = (),
        linear: Sequence[int] = (),
        counts: Counts | None = None,
        gains: Sequence[int] = (),
        links: Sequence[tuple[int, int]] = (),
        link_gains: dict[tuple[int, int], int] | None = None,
    ) -> None:
        """One with `counts` and no `codes` is in training: it adds to those, and to `gains`."""
        self.layout = layout
        self.codes = list(codes) or [UNTRAINED] * code_count(layout)
        self.linear = list(linear)  # the columns that are extrapolated
        self.links = list(links)  # each a column, and the input's column that it copies
        self.link_gains = link_gains or {}  # the bits that each link would save
        self.counts = counts
        self.gains = array("q", gains or [0] * layout.width)  # bits that extrapolating would save
        self.spent = array("q", [0] * layout.width)  # bits read, by column
        self.width = layout.width
        self._groups = _group_count(layout)
        self._first_code = 0  # where the current context's codes begin
        self._low = array("q", [column.low for column in layout.columns])
        self._high = array("q", [column.high for column in layout.columns])
        self._floats = array("q", [column.is_float32 for column in layout.columns])
        self._linear = array("q", [*linear, 0])
        self._expected = array("q", [0] * layout.width)
        carried = [column for column in linear if OWNER < column < _GROUP and not links]
        self._carried_ints = sum([1 << column for column in carried if not self._floats[column]])
        self._carried_floats = sum([1 << column for column in carried if self._floats[column]])
        self._links = array("q", [column for link in links for column in link] + [0])
        self._index_short_keys()

    def carried_columns(self, span: int) -> int:
        """The mask of the columns in which even steps are foreseen exactly from any baseline."""
        # From two whole numbers, a float32 is expected to be whole. Only one tick apart is that so.
        return self._carried_ints | (self._carried_floats if span == 1 else 0)

    def _index_short_keys(self) -> None:
        """Puts all that writing needs in one table, so that it takes few of the CPU's cache lines.

        The table begins with where each code's block starts. A block has each short key's bits << 4
        | their number, or 0. Untrained codes share one.
        """
        trained = [index for index, code in enumerate(self.codes) if code is not UNTRAINED]
        start = len(self.codes) + 3 & ~3
        blocks = array("i", [0]) * _SHORT_KEYS * (1 + len(trained))
        self._short = array("i", [start]) * start + blocks
        for index in trained:
            code, start = self.codes[index], start + _SHORT_KEYS
            self._short[index] = start
            for key in code.lengths:
                if 0 <= key - _LOWEST_SHORT_KEY < _SHORT_KEYS:
                    self._short[start + key - _LOWEST_SHORT_KEY] = code.packed(key)
        for index in range(len(self.codes)):
            column = index % (2 * self.width + self._groups) // 2
            if column < self.width:
                has_two_values = self._high[column] - self._low[column] == 1
                self._short[index] |= _HAS_TWO_VALUES if has_two_values else self._floats[column]

    def enter(self, context: int) -> None:
        """Switches to a context's codes."""
        self._first_code = context * (2 * self.width + self._groups)

    def _mask_code(self, group: int) -> int:
        return self._first_code + 2 * self.width + group

    def _value_code(self, column: int, expected: int) -> int:
        return self._first_code + 2 * column + (expected != 0)

    # What is expected

    def expect(self, row: bytes) -> None:
        self.expect_words(native.words(row, self.width))

    def expect_words(self, words: Sequence[int]) -> None:
        expected = native.first_words(self._expected, self.width)
        for column in range(self.width):
            expected[column] = words[column]

    def expect_after(
        self, words: Sequence[int], earlier: Sequence[int], span: int, elapsed: int
    ) -> Sequence[int]:
        """Expects the words as they will be in `elapsed` ticks. `earlier` is `span` before them."""
        self.expect_words(words)
        expected = native.first_words(self._expected, self.width)
        for part in range(len(self._linear) - 1):
            column = self._linear[part]
            if self._expected[column] != earlier[column]:
                last = words[column]
                expected[column] = self._extrapolate(column, last, earlier[column], elapsed, span)
        return expected

    def expect_input(self, input_row: bytes) -> None:
        for link in range(len(self._links) >> 1):
            column, other = self._links[2 * link], self._links[2 * link + 1]
            value = native.words(input_row, other + 1)[other]
            if self._low[column] <= value <= self._high[column]:
                self._expected[column] = value

    def expected(self) -> bytes:
        return native.row_from(self._expected, self.width)

    def is_expected(self, row: bytes) -> bool:
        expected = native.first_words(self._expected, self.width)
        return native.same_words(native.words(row, self.width), expected, 1, self.width)

    def _extrapolate(self, column: int, last: int, earlier: int, elapsed: int, span: int) -> int:
        if self._floats[column]:
            now, before = native.float32_value(last), native.float32_value(earlier)
        else:
            now, before = float(last), float(earlier)
        guess = now + (now - before) * elapsed / span
        if not -_FAR < guess < _FAR:
            return last
        if not self._floats[column]:
            nearest = native.floor(guess + 0.5)
        elif _is_whole(now) and _is_whole(before):
            nearest = native.float32_word(native.floor(guess + 0.5))
        else:
            nearest = native.float32_word(guess)
        return min(max(nearest, self._low[column]), self._high[column])

    # Writing

    def write(self, out: Writer, words: Sequence[int], expected: Sequence[int]) -> bool:
        """Writes the words, and returns whether any is other than expected."""
        differing = 0
        for group in range(self._groups):
            mask, first = 0, 1 + group * _GROUP
            for column in range(min(first + _GROUP, self.width) - 1, first - 1, -1):
                # With no branch, since which columns differ is too random for the CPU to guess.
                mask = 2 * mask + (words[column] != expected[column])
            differing |= mask
            self.write_key(out, group, mask)
            while mask:
                column = first - 1 + native.bit_length(mask & -mask)
                mask &= mask - 1
                self.write_value(out, column, words[column], expected[column])
        return differing != 0

    def write_against(self, out: Writer, row: bytes, base: bytes) -> bool:
        return self.write(out, native.words(row, self.width), native.words(base, self.width))

    def distance(self, words: Sequence[int], expected: Sequence[int]) -> int:
        """Roughly the bits that `write` would take."""
        bits, floats = 0, native.first_words(self._floats, self.width)
        for column in range(1, self.width):
            bits += _rough_bits(floats[column], words[column], expected[column])
        return bits

    def write_key(self, out: Writer, group: int, key: int) -> None:
        """A mask, or in the first group a negative key that means something to the caller."""
        index = self._mask_code(group)
        packed = self._short_key(self._short[index], key)
        if packed:
            out.write(packed >> 4, packed & 15)
        else:
            self._write_long_key(out, index, key)

    def _write_long_key(self, out: Writer, index: int, key: int) -> None:
        if not self._write_symbol(out, index, key):
            out.write(key > 0, 1)
            if key > 0:
                _spell_mask(out, key)
            else:
                out.write_count(-key, 1)

    def write_value(self, out: Writer, column: int, value: int, expected: int) -> None:
        index = self._value_code(column, expected)
        block = self._short[index]
        if not block & _HAS_TWO_VALUES:
            self._write_residual(out, index, block, value, expected)

    def _write_residual(
        self, out: Writer, index: int, block: int, value: int, expected: int
    ) -> None:
        is_float = block & _IS_FLOAT
        is_whole = is_float != 0 and _is_whole(native.float32_value(value))
        residual = _residual(is_whole, value, expected) * (value != 0)
        size = native.size_of(residual)
        # A large size is ranked by its length and its top two bits. The `extra` bits follow.
        extra = (native.bit_length(size) - 2) * (size >= _EXACT)
        rank = (size >> extra) + (2 * extra + 2) * (size >= _EXACT)
        symbol = (1 + (2 * rank + (residual < 0) << is_float) + is_whole) * (value != 0)
        packed, size = self._short_key(block, symbol), size & native.bit(extra) - 1
        if packed and extra <= 32:
            out.write(packed >> 4 << extra | size, (packed & 15) + extra)
        else:
            if not self._write_symbol(out, index, symbol):
                out.write_count(symbol, 4)
            out.write(size, extra)

    def _short_key(self, block: int, key: int) -> int:
        """The key's bits << 4 | their number, or 0 if it needs `_write_symbol`."""
        if not 0 <= key - _LOWEST_SHORT_KEY < _SHORT_KEYS:
            return 0
        return self._short[(block & ~3) + key - _LOWEST_SHORT_KEY]

    def _write_symbol(self, out: Writer, index: int, key: int) -> bool:
        """Writes the key and returns true, or writes the escape."""
        if self.counts is not None:
            self.counts[index][key] += 1
        code = self.codes[index]
        return code.write(out, key)

    def survey(
        self,
        last: Sequence[int],
        earlier: Sequence[int],
        span: int,
        elapsed: int,
        words: Sequence[int],
    ) -> None:
        """Adds to `gains` what extrapolating each column would save on these words."""
        for column in range(1, self.width):
            if last[column] != earlier[column]:
                guess = self._extrapolate(column, last[column], earlier[column], elapsed, span)
                self.gains[column] += _rough_bits(self._floats[column], words[column], last[column])
                self.gains[column] -= _rough_bits(self._floats[column], words[column], guess)

    def survey_input(self, words: Sequence[int], input_row: bytes) -> None:
        """Adds to `link_gains`. A link is tried once a surprising value was also in the input."""
        count = len(input_row) >> 3
        inputs = native.words(input_row, count)
        for column in range(2, self.width):
            if words[column] != self._expected[column] and words[column] != 0:
                for other in range(1, count):
                    if inputs[other] == words[column] and len(self.link_gains) < _MOST_TRIED_LINKS:
                        self.link_gains.setdefault((column, other), 0)
        for column, other in self.link_gains:
            gain = _rough_bits(self._floats[column], words[column], self._expected[column])
            gain -= _rough_bits(self._floats[column], words[column], inputs[other])
            self.link_gains[column, other] += gain

    # Reading

    def read(self, source: Reader, first_mask: int) -> bool:
        """Turns the expected row into the one that was sent, and says whether they differ."""
        differs = False
        for group in range(self._groups):
            mask = self.read_key(source, group) if group else first_mask
            if mask < 0 or mask >> self._group_width(group):
                raise Corrupt("a mask names a column that does not exist")
            while mask:
                differs = True
                column = group * _GROUP + native.bit_length(mask & -mask)
                mask &= mask - 1
                self._expected[column] = self.read_value(source, column, self._expected[column])
        return differs

    def read_against(self, source: Reader, base: bytes, id: int) -> bytes:
        self.expect(base)
        self._expected[0] = id
        self.read(source, self.read_key(source, 0))
        return self.expected()

    def read_key(self, source: Reader, group: int) -> int:
        start = source.position
        code = self.codes[self._mask_code(group)]
        key = code.read(source)
        if code.escaped:
            key = _read_spelled_mask(source) if source.flag() else -source.read_count(1)
        self.spent[0] += source.position - start
        return key

    def read_value(self, source: Reader, column: int, expected: int) -> int:
        if self._high[column] - self._low[column] == 1:
            return self._low[column] + self._high[column] - expected
        start = source.position
        code = self.codes[self._value_code(column, expected)]
        symbol = code.read(source)
        if code.escaped:
            symbol = source.read_count(4)
        value = 0 if symbol == _ZERO else self._read_residual(source, column, symbol - 1, expected)
        if not self._low[column] <= value <= self._high[column]:
            raise Corrupt("a value is out of its field's range")
        self.spent[column] += source.position - start
        return value

    def _read_residual(self, source: Reader, column: int, symbol: int, expected: int) -> int:
        whole = 0
        if self._floats[column]:
            whole, symbol = symbol & 1, symbol >> 1
        size = rank = symbol >> 1
        if not 0 <= rank < _SIZES:
            raise Corrupt("a residual has an impossible size")
        if rank >= _EXACT:
            extra = (rank - _EXACT >> 1) + 2
            size = (2 + (rank & 1)) << extra | source.read(extra)
        residual = -size if symbol & 1 else size
        if whole:
            if size > 2 * _WHOLE:
                raise Corrupt("a whole number is too large for a float32")
            return native.float32_word(_nearest_whole(expected) + residual)
        # Compared this way round, nothing can overflow 64 bits.
        if not self._low[column] - expected <= residual <= self._high[column] - expected:
            raise Corrupt("a value is out of its field's range")
        return expected + residual

    def _group_width(self, group: int) -> int:
        return min(_GROUP, self.width - 1 - group * _GROUP)


def _spell_mask(out: Writer, mask: int) -> None:
    """The count of its bits and the gap to each, since few columns change at once."""
    count, rest = 0, mask & mask - 1
    while rest:
        count, rest = count + 1, rest & rest - 1
    out.write_count(count, 1)
    while mask:
        gap = native.bit_length(mask & -mask) - 1
        out.write_count(gap, 0)
        mask >>= gap + 1


def _read_spelled_mask(source: Reader) -> int:
    mask = place = 0
    for _ in range(source.read_small(1, _GROUP - 1) + 1):
        place += source.read_small(0, _GROUP - 1 - place)
        mask |= native.bit(place)
        place += 1
    return mask


def _residual(is_whole: bool, value: int, expected: int) -> int:
    if is_whole:
        return native.floor(native.float32_value(value)) - _nearest_whole(expected)
    return value - expected


def _rough_bits(is_float: int, value: int, expected: int) -> int:
    is_whole = is_float != 0 and _is_whole(native.float32_value(value))
    size = native.size_of(_residual(is_whole, value, expected)) * (value != 0)
    return (3 + native.bit_length(size)) * (value != expected)


def _is_whole(number: float) -> bool:
    return -_WHOLE <= number <= _WHOLE and number == native.floor(number)


def _nearest_whole(expected: int) -> int:
    number = native.float32_value(expected)
    return native.floor(number + 0.5) if -_WHOLE <= number <= _WHOLE else 0
