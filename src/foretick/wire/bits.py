# cython: wraparound=False, initializedcheck=False
"""Streams of bits, most significant first.

Every read is checked against the end of the data, and every count against the bits that are left,
so a decoder built on these cannot run away.
"""

from __future__ import annotations

from foretick.world import native

_NO_LIMIT = 2**62


class Corrupt(ValueError):
    """The bytes are not what the protocol allows."""


class Writer:
    """Packs numbers into bits. Its buffer grows as needed, and `clear` keeps it for reuse."""

    def __init__(self) -> None:
        self.position = 0  # in bits
        self.limit = _NO_LIMIT  # A caller that has no use for more bits than this can say so.
        self._buffer = bytearray(256)
        self._pending = 0  # the bits that do not yet make four bytes

    def clear(self, limit: int = _NO_LIMIT) -> None:
        self.position = self._pending = 0
        self.limit = limit

    def write(self, value: int, count: int) -> None:
        """The low `count` bits of the value: at most 63."""
        if (self.position & 31) + count < 32:
            self._pending = self._pending << count | value & native.bit(count) - 1
            self.position += count
        else:
            self._write_and_store(value, count)

    def _write_and_store(self, value: int, count: int) -> None:
        """Fills the four pending bytes, and stores them."""
        fitting = 32 - (self.position & 31)
        first = value >> count - fitting & native.bit(fitting) - 1
        self._store(self._pending << fitting | first)
        self.position, self._pending = self.position + fitting, 0
        self.write(value, count - fitting)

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

    def value(self) -> int:
        """All the bits so far, as a number. There must be at most 63."""
        first = 0
        for place in range(self.position >> 5 << 2):
            first = first << 8 | self._buffer[place]
        return first << (self.position & 31) | self._pending

    def finish(self) -> bytes:
        """The bytes so far, the last padded with zeros."""
        self._store(self._pending << 32 - (self.position & 31))
        return native.bytes_from(self._buffer, self.position + 7 >> 3)

    def _store(self, four_bytes: int) -> None:
        at = self.position >> 5 << 2
        if at == len(self._buffer):
            self._grow()
        native.store_four_bytes(self._buffer, at, four_bytes)

    def _grow(self) -> None:
        self._buffer = bytearray(bytes(self._buffer) * 2)


class Reader:
    """Unpacks what a `Writer` wrote. Any read may raise `Corrupt`."""

    def __init__(self, data: bytes) -> None:
        self.position = 0
        self._data = data
        self._end = 8 * len(data)

    def flag(self) -> int:
        position = self.position
        if position >= self._end:
            raise Corrupt("it is cut short")
        self.position = position + 1
        byte = self._data[position >> 3]
        return byte >> 7 - (position & 7) & 1

    def read(self, count: int) -> int:
        if count > self._end - self.position:
            raise Corrupt("it is cut short")
        value = 0
        while count > 0:
            left = 8 - (self.position & 7)
            taken = min(left, count)
            byte = self._data[self.position >> 3]
            value = value << taken | byte >> left - taken & native.bit(taken) - 1
            self.position += taken
            count -= taken
        return value

    def read_count(self, order: int) -> int:
        length = order
        while not self.flag():
            length += 1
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
