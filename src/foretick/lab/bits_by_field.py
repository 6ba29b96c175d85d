"""Adds up the bits that a client's decoders read, by type and field.

The decoders belong to codebooks, which the server replaces as it learns.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from foretick.wire.codebook import Codebook
from foretick.wire.row_delta import RowCodec
from foretick.world.state import ENTITIES, INPUTS

BOOKKEEPING = "(ids and masks)"
BUILT_IN = "(players and world)"


class BitsByField:
    """One client's count of bits, kept across changes of codebook."""

    def __init__(self, codebooks: Sequence[Codebook | None]) -> None:
        """What these codebooks have read so far does not count."""
        self._held: list[Codebook] = []
        self._bits: Counter[tuple[str, str]] = Counter()  # of codebooks that are gone
        self.follow(codebooks)
        for codebook in self._held:
            self._bits.subtract(_bits_of(codebook))

    def follow(self, codebooks: Sequence[Codebook | None]) -> None:
        for codebook in self._held:
            if codebook not in codebooks:
                self._bits.update(_bits_of(codebook))
        self._held = [codebook for codebook in codebooks if codebook is not None]

    def bits(self) -> Counter[tuple[str, str]]:
        bits = self._bits.copy()
        for codebook in self._held:
            bits.update(_bits_of(codebook))
        return +bits


def _bits_of(codebook: Codebook) -> Counter[tuple[str, str]]:
    bits: Counter[tuple[str, str]] = Counter()
    for name, codec in _named_codecs(codebook):
        for place, column in enumerate(codec.layout.columns):
            bits[name, column.name if place else BOOKKEEPING] += codec.spent[place]
    return bits


def _named_codecs(codebook: Codebook) -> Iterator[tuple[str, RowCodec]]:
    for number, table in enumerate(codebook.tables):
        name = table.fresh.layout.name if number == INPUTS or number >= ENTITIES else BUILT_IN
        if number >= codebook.present_tables:
            name += " (future)"
        yield name, table.changes
        yield name, table.fresh
    for codec in (*codebook.events, codebook.first_input):
        yield codec.layout.name, codec
