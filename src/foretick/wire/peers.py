"""A hint packet: one client's latest inputs, sent straight to another.

    the sender's player id | its clock, in sixteenths of a tick: 20
    any transit: 1, and if so the transit, in sixteenths of a tick
    the inputs as in a batch, the first stamp from the clock's whole tick

The transit is how far the sender's clock has been past the recipient's, as written in the
recipient's packets, when those came. Rows use the untrained codebook, which every client has.

Why two clients stopped sharing their inputs.

The relay: what the server got from one sharer, for a run of ticks that it has passed.

    the first stamp | the count of stamps
    for each: its mark: 2 | unless it is missing, its row, against the row before

Rows use the untrained codebook, so one encoding serves all of the sharer's peers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from foretick.model.kinds import MAX_WORD
from foretick.wire import bits
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import InputPacket, read_inputs, write_inputs
from foretick.world.state import Rows

MAX_HINTS = 32  # in one packet

_PARTS = 16  # of a tick
_CLOCK_BITS = 20

MAX_STAMPS = 4096

_MARK_BITS = 2


class CloseCause(IntEnum):
    # What one client finds of the other.
    LIED = 0
    SILENT = 1
    WITHHELD = 2
    LOSSY = 3
    SLOW = 4
    UNRELIABLE = 5
    UNREACHABLE = 6
    BROKEN = 7
    # What the server finds of the two.
    HIDDEN = 8
    CROWDED = 9
    AWAY = 10


def cause_of(number: int, last: CloseCause = CloseCause.AWAY) -> CloseCause:
    if not 0 <= number <= last:
        raise Corrupt("a parting has an impossible cause")
    return CloseCause(number)


class HintPacket(NamedTuple):
    player_id: int
    clock: float
    transit_ticks: float | None
    stamps: list[int]
    rows: Rows


def write_hints(out: Writer, packet: HintPacket, codebook: Codebook) -> None:
    out.write_count(packet.player_id, 4)
    out.write(math.floor(packet.clock * _PARTS), _CLOCK_BITS)
    out.write(packet.transit_ticks is not None, 1)
    if packet.transit_ticks is not None:
        out.write_signed(math.floor(packet.transit_ticks * _PARTS), 6)
    write_inputs(out, packet.stamps, packet.rows, math.floor(packet.clock), codebook)


def read_hints(data: bytes, clock: float, codebook: Codebook) -> HintPacket:
    """`clock` is the recipient's. Raises `Corrupt`."""
    source = Reader(data)
    player_id = source.read_small(4, MAX_WORD)
    parts = bits.unwrap(source.read(_CLOCK_BITS), _CLOCK_BITS, math.floor(clock * _PARTS))
    transit_ticks = source.read_signed(6) / _PARTS if source.flag() else None
    batch = InputPacket()
    batch.newest = parts // _PARTS
    read_inputs(source, batch, codebook, player_id, 0)
    source.finish()
    if not 1 <= len(batch.rows) <= MAX_HINTS:
        raise Corrupt("it has no hints, or too many")
    return HintPacket(player_id, parts / _PARTS, transit_ticks, batch.stamps, batch.rows)


class Mark(IntEnum):
    APPLIED = 0
    LATE = 1
    MISSING = 2


class ReceivedInput(NamedTuple):
    stamp: int
    mark: Mark
    row: bytes = b""


def write_received_inputs(out: Writer, inputs: Sequence[ReceivedInput], codebook: Codebook) -> None:
    """The inputs have consecutive stamps."""
    out.write_count(inputs[0].stamp, 12)
    out.write_count(len(inputs), 2)
    before = codebook.input_default
    for _, mark, row in inputs:
        out.write(mark, _MARK_BITS)
        if mark is not Mark.MISSING:
            codebook.first_input.write_against(out, row, before)
            before = row


def read_received_inputs(data: bytes, player_id: int, codebook: Codebook) -> list[ReceivedInput]:
    """Raises `Corrupt`."""
    source = Reader(data)
    first = source.read_count(12)
    row = codebook.input_default
    inputs = []
    for stamp in range(first, first + source.read_small(2, MAX_STAMPS)):
        mark = source.read(_MARK_BITS)
        if mark > Mark.MISSING:
            raise Corrupt("a relayed input has an unknown mark")
        if mark == Mark.MISSING:
            inputs.append(ReceivedInput(stamp, Mark.MISSING))
        else:
            row = codebook.first_input.read_against(source, row, player_id)
            inputs.append(ReceivedInput(stamp, Mark(mark), row))
    source.finish()
    return inputs
