# cython: wraparound=False, initializedcheck=False
"""Canonical Huffman codes over integer keys.

Every code has an escape, after which the caller spells the key out. So any value can be coded under
any table, and a code that has learnt nothing is an escape that takes no bits.
"""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Mapping
from typing import Final

from foretick.wire.bits import PEEKED_BITS, Corrupt, Reader, Writer
from foretick.world import native

MAX_KEYS: Final = 400
LENGTH_BITS: Final = 4
MAX_LENGTH: Final = 2**LENGTH_BITS - 1
ESCAPE: Final = -1000  # below every real key

_PEEKED_BITS, _MAX_LENGTH = PEEKED_BITS, MAX_LENGTH  # these are C variables once compiled


class Code:
    """One Huffman table, which both writes and reads."""

    def __init__(self, lengths: Mapping[int, int]) -> None:
        """`lengths` gives the bits for each key, `ESCAPE` among them."""
        if sum([2 ** (MAX_LENGTH - length) for length in lengths.values()]) != 2**MAX_LENGTH:
            raise Corrupt("a Huffman table is not a complete prefix code")
        self.lengths = dict(lengths)
        self.escaped = False  # whether the last `read` met the escape
        ordered = sorted([(length, key) for key, length in lengths.items()])
        self._keys = array("q", [key for _, key in ordered])
        self._per_length = array("q", [0] * (MAX_LENGTH + 1))
        # An open hash table of (key, bits, length). A length of 0 marks a free place.
        self._places = 1 << len(ordered).bit_length() + 1
        self._table = array("q", [0] * 3 * self._places)
        bits = previous = 0
        for length, key in ordered:
            bits <<= length - previous
            self._add(key, bits, length)
            bits, previous = bits + 1, length

    def _add(self, key: int, bits: int, length: int) -> None:
        self._per_length[length] += 1
        if key == ESCAPE:
            self._escape_bits, self._escape_length, self._escape_key = bits, length, key
        else:
            at = self._find(key)
            self._table[at], self._table[at + 1], self._table[at + 2] = key, bits, length

    def _find(self, key: int) -> int:
        place = (key ^ key >> 5 ^ key >> 11 ^ key >> 29 ^ key >> 47) & self._places - 1
        while self._table[3 * place + 2] and self._table[3 * place] != key:
            place = place + 1 & self._places - 1
        return 3 * place

    def packed(self, key: int) -> int:
        """The key's bits << 4 | their number."""
        at = self._find(key)
        return self._table[at + 1] << 4 | self._table[at + 2]

    def write(self, out: Writer, key: int) -> bool:
        """Writes the key and returns true, or writes the escape."""
        at = self._find(key)
        if self._table[at + 2]:
            out.write(self._table[at + 1], self._table[at + 2])
            return True
        out.write(self._escape_bits, self._escape_length)
        return False

    def read(self, source: Reader) -> int:
        ahead = source.peek() >> _PEEKED_BITS - _MAX_LENGTH
        per_length = native.first_words(self._per_length, _MAX_LENGTH + 1)
        offset = first = length = 0
        while offset >= per_length[length]:  # A complete code ends this by its longest length.
            first, offset = first + per_length[length], (offset - per_length[length]) * 2
            length += 1
            offset += ahead >> _MAX_LENGTH - length & 1
        source.skip(length)
        key = self._keys[first + offset]
        self.escaped = key == self._escape_key
        return key


UNTRAINED: Final = Code({ESCAPE: 0})


def train(counts: Mapping[int, float]) -> Code:
    """The best code for these counts. Keys that are too rare to earn a place use the escape."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    weights = {key: count for key, count in ranked[:MAX_KEYS] if count >= 2}
    weights.pop(ESCAPE, None)
    if not weights:
        return UNTRAINED
    weights[ESCAPE] = 1 + sum([n for key, n in ranked if key not in weights])
    while max((lengths := _lengths(weights)).values()) > MAX_LENGTH:
        weights = {key: weight / 2 + 1 for key, weight in weights.items()}
    return Code(lengths)


def _lengths(weights: Mapping[int, float]) -> dict[int, int]:
    lengths = dict.fromkeys(weights, 0)
    trees = sorted([(weight, [key]) for key, weight in weights.items()])
    while len(trees) > 1:
        (lightest, left), (next_lightest, right) = heapq.heappop(trees), heapq.heappop(trees)
        for key in left + right:
            lengths[key] += 1
        heapq.heappush(trees, (lightest + next_lightest, left + right))
    return lengths


def write_code(out: Writer, code: Code) -> None:
    """count of keys | if any: the escape's length, then each key's gap and length, ascending"""
    keys = [] if code is UNTRAINED else sorted(code.lengths)[1:]
    out.write_count(len(keys), 0)
    if keys:
        out.write(code.lengths[ESCAPE], LENGTH_BITS)
        out.write_count(abs(keys[0]), 2)
        out.write(keys[0] < 0, 1)
    for place, key in enumerate(keys):
        if place:
            out.write_count(key - keys[place - 1] - 1, 0)
        out.write(code.lengths[key], LENGTH_BITS)


def read_code(source: Reader) -> Code:
    count = source.read_small(0, MAX_KEYS)
    if not count:
        return UNTRAINED
    lengths = {ESCAPE: source.read(LENGTH_BITS)}
    key = source.read_count(2)
    if source.flag():
        key = -key
    for place in range(count):
        if place:
            key += source.read_count(0) + 1
        if not ESCAPE < key < 2**62:
            raise Corrupt("a Huffman table has an impossible key")
        lengths[key] = source.read(LENGTH_BITS)
    return Code(lengths)
