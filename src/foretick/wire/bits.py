# cython: wraparound=False, initializedcheck=False
"""Streams of bits, most significant first.

Every read is checked against the end of the data, and every count against the bits that are left,
so a decoder built on these cannot run away.
"""

from __future__ import annotations

from array import array

from foretick.world import native

PEEKED_BITS = 56  # Eight bytes hold so many from any bit of the first on.

_PEEKED_BITS = PEEKED_BITS  # a C variable once compiled
_NO_LIMIT = 2**62


class Corrupt(ValueError):
    """The bytes are not what the protocol allows."""


class Writer:
    """Packs numbers into bits. Its buffer grows as needed, and `clear` keeps it for reuse."""

    def __init__(self) -> None:
        self.position = 0  # in bits
        self.limit = _NO_LIMIT  # A caller that has no use for more bits than this can say so.
        self._words = array("Q", [0]) * 32  # Each is filled from its top bit down.

    def clear(self, limit: int = _NO_LIMIT) -> None:
        self.position = self._words[0] = 0
        self.limit = limit

    def write(self, value: int, count: int) -> None:
        """The low `count` bits of the value: at most 63."""
        at, used = self.position >> 6, self.position & 63
        if at + 2 > len(self._words):
            self._grow_and_write(value, count)
        else:
            words = native.first_unsigned(self._words, at + 2)
            top = native.shifted_up(value, 64 - count)
            # What does not fit begins the next word. Mostly that is nothing, which clears it.
            words[at] |= top >> used
            words[at + 1] = native.shifted_up(top, 64 - used)
            self.position += count

    def bits_at(self, start: int, count: int) -> int:
        """At most 63 of the bits that have been written, as a number."""
        at, used = start >> 6, start & 63
        top = native.shifted_up(self._words[at], used) if used else self._words[at]
        if used + count > 64:
            top |= self._words[at + 1] >> 64 - used
        return top >> 1 >> 63 - count

    def copy(self, other: Writer, start: int, stop: int) -> None:
        """Writes the other's bits from `start` up to `stop`."""
        while start < stop:
            count = min(stop - start, 63)
            self.write(other.bits_at(start, count), count)
            start += count

    def write_count(self, value: int, order: int) -> None:
        """An exponential-Golomb code: values under 2**order take order + 1 bits."""
        shifted = value + native.bit(order)
        length = native.bit_length(shifted)
        if length > 16:
            self.write(0, length - 1 - order)
        self.write(shifted, length if length > 16 else 2 * length - 1 - order)

    def write_signed(self, value: int, order: int) -> None:
        self.write_count(2 * value if value >= 0 else -2 * value - 1, order)

    def write_word(self, value: int) -> None:
        """Any word of a row: its size, and its sign unless it is 0."""
        self.write_count(native.size_of(value), 0)
        if value:
            self.write(value < 0, 1)

    def write_words(self, values: list[int]) -> None:
        self.write_count(len(values), 2)
        for value in values:
            self.write_word(value)

    def write_bytes(self, data: bytes) -> None:
        self.write_count(len(data), 4)
        for byte in data:
            self.write(byte, 8)

    def finish(self) -> bytes:
        """The bytes so far, the last padded with zeros."""
        return native.big_endian(self._words, self.position + 7 >> 3)

    def _grow_and_write(self, value: int, count: int) -> None:
        self._words = array("Q", bytes(self._words) * 2)
        self.write(value, count)


class Reader:
    """Unpacks what a `Writer` wrote. Any read may raise `Corrupt`."""

    def __init__(self, data: bytes) -> None:
        self.position = 0
        self._data = data
        self._end = 8 * len(data)

    def peek(self) -> int:
        """The next `PEEKED_BITS`, without reading them. Any past the end count as zeros."""
        eight = native.eight_bytes(self._data, self.position >> 3)
        return eight >> 8 - (self.position & 7) & native.bit(_PEEKED_BITS) - 1

    def skip(self, count: int) -> None:
        if count > self._end - self.position:
            raise Corrupt("it is cut short")
        self.position += count

    def flag(self) -> int:
        return self.read(1)

    def read(self, count: int) -> int:
        """At most 63 bits."""
        if count > _PEEKED_BITS:
            return self.read(count - _PEEKED_BITS) << _PEEKED_BITS | self.read(_PEEKED_BITS)
        value = self.peek() >> _PEEKED_BITS - count
        self.skip(count)
        return value

    def read_count(self, order: int) -> int:
        length, zeros = order, _PEEKED_BITS
        while zeros == _PEEKED_BITS:
            zeros = _PEEKED_BITS - native.bit_length(self.peek())
            self.skip(min(zeros + 1, _PEEKED_BITS))
            length += zeros
            if length > 62:
                raise Corrupt("a number is too large")
        return native.bit(length) - native.bit(order) + self.read(length)

    def read_small(self, order: int, most: int) -> int:
        value = self.read_count(order)
        if value > most:
            raise Corrupt("a number is over its limit")
        return value

    def read_length(self, order: int) -> int:
        """How many things follow, each of which takes at least a bit."""
        return self.read_small(order, self._end - self.position)

    def read_signed(self, order: int) -> int:
        value = self.read_small(order, native.bit(48))
        return -(value >> 1) - 1 if value & 1 else value >> 1

    def read_word(self) -> int:
        size = self.read_small(0, native.bit(62) - 1)
        return -size if size and self.flag() else size

    def read_words(self) -> list[int]:
        return [self.read_word() for _ in range(self.read_length(2))]

    def read_bytes(self) -> bytes:
        return bytes([self.read(8) for _ in range(self.read_length(4))])

    def finish(self) -> None:
        left = self._end - self.position
        if left >= 8 or self.read(left):
            raise Corrupt("something follows its end")


def unwrap(low_bits: int, count: int, near: int) -> int:
    """The number closest to `near` that ends in these bits."""
    half = native.bit(count - 1)
    return near + (low_bits - near + half & 2 * half - 1) - half
