"""The codebook: the Huffman tables for a game's entities, events and inputs.

    for each row codec, in the order of `Codebook.codecs`:
        the count of extrapolated columns, and each column
        the count of links, and for each its column and the input's
        each of its codes

Both ends start with the untrained codebook, which needs no bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from foretick.wire.baseline import TableDiff
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.huffman import read_code, write_code
from foretick.wire.row_delta import RowCodec, code_count
from foretick.wire.steady import SteadyEncoder
from foretick.wire.table_delta import TableCodec
from foretick.world.layout import Layout
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES

SLOT_BITS = 2
SLOTS = 2**SLOT_BITS  # a packet names its codebook by slot, and new codebooks take them in turn


def snapshot_layouts(schema: Schema) -> list[Layout]:
    """A state's tables, then the entity tables again, for the shared prediction."""
    return schema.tables + schema.tables[ENTITIES:]


class Codebook:
    """A `RowCodec` for each way in which a game's rows are sent. Its codes never change."""

    def __init__(self, schema: Schema, codecs: Sequence[RowCodec] = ()) -> None:
        self.schema = schema
        self.codecs = list(codecs or [RowCodec(each, (), linear) for each, linear in _plan(schema)])
        rest = iter(self.codecs)
        self.tables = [
            TableCodec(next(rest), next(rest), table)
            for table in range(len(snapshot_layouts(schema)))
        ]
        self.events = [next(rest) for _ in schema.events]
        self.first_input, self.next_input = rest
        self.diff = TableDiff()  # These two are for whoever writes a snapshot under it.
        self.steady = SteadyEncoder()
        self.present_tables = len(schema.tables)
        self.input_default = schema.input.default
        self.event_tails = [layout.has_tail for layout in schema.events]
        self.event_defaults = [layout.default for layout in schema.events]

    def to_bytes(self) -> bytes:
        out = Writer()
        for codec in self.codecs:
            out.write_count(len(codec.linear), 0)
            for column in codec.linear:
                out.write_count(column - 1, 2)
            out.write_count(len(codec.links), 0)
            for link in codec.links:
                out.write_count(link[0] - 1, 2)
                out.write_count(link[1] - 1, 2)
            for code in codec.codes:
                write_code(out, code)
        return out.finish()


def read_codebook(schema: Schema, data: bytes) -> Codebook:
    source = Reader(data)
    codecs, inputs = [], schema.input.width
    for layout, _ in _plan(schema):
        count = source.read_small(0, layout.width - 1)
        linear = [1 + source.read_small(2, layout.width - 2) for _ in range(count)]
        if linear != sorted(set(linear)):
            raise Corrupt("its extrapolated columns are out of order")
        links = [
            (1 + source.read_small(2, layout.width - 2), 1 + source.read_small(2, inputs - 2))
            for _ in range(source.read_small(0, layout.width - 1))
        ]
        codes = [read_code(source) for _ in range(code_count(layout))]
        codecs.append(RowCodec(layout, codes, linear, links=links))
    source.finish()
    return Codebook(schema, codecs)


def _plan(schema: Schema) -> Iterator[tuple[Layout, list[int]]]:
    """Each codec's layout, and the columns that it extrapolates before anything is learnt."""
    for layout in snapshot_layouts(schema):
        yield layout, layout.position
        yield layout, []
    for layout in [*schema.events, schema.input, schema.input]:
        yield layout, []
