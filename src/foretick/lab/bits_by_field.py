"""Adds up the bits that a client's decoders read, by type and field.

The decoders belong to dictionaries, which the server replaces as it learns.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from foretick.wire.codebook import Dictionary
from foretick.wire.row_delta import RowCodec
from foretick.world.frame import ENTITIES, INPUTS

BOOKKEEPING = "(ids and masks)"
OURS = "(players and world)"


class Spending:
    def __init__(self, dictionaries: Sequence[Dictionary | None]) -> None:
        """What these dictionaries have read so far does not count."""
        self._held: list[Dictionary] = []
        self._bits: Counter[tuple[str, str]] = Counter()  # of dictionaries that are gone
        self.follow(dictionaries)
        for dictionary in self._held:
            self._bits.subtract(_bits_of(dictionary))

    def follow(self, dictionaries: Sequence[Dictionary | None]) -> None:
        for dictionary in self._held:
            if dictionary not in dictionaries:
                self._bits.update(_bits_of(dictionary))
        self._held = [dictionary for dictionary in dictionaries if dictionary is not None]

    def bits(self) -> Counter[tuple[str, str]]:
        bits = self._bits.copy()
        for dictionary in self._held:
            bits.update(_bits_of(dictionary))
        return +bits


def _bits_of(dictionary: Dictionary) -> Counter[tuple[str, str]]:
    bits: Counter[tuple[str, str]] = Counter()
    for name, codec in _named_codecs(dictionary):
        for place, column in enumerate(codec.layout.columns):
            bits[name, column.name if place else BOOKKEEPING] += codec.spent[place]
    return bits


def _named_codecs(dictionary: Dictionary) -> Iterator[tuple[str, RowCodec]]:
    for number, table in enumerate(dictionary.tables):
        name = table.fresh.layout.name if number == INPUTS or number >= ENTITIES else OURS
        if number >= dictionary.present_tables:
            name += " (future)"
        yield name, table.changes
        yield name, table.fresh
    for codec in (*dictionary.events, dictionary.first_input):
        yield codec.layout.name, codec
