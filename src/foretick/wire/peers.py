"""The formats of shared inputs: hint packets, and the server's copy by which they are checked.

A hint packet has one client's latest inputs, and goes straight to another:

    the sender's player id | its clock, in sixteenths of a tick: 20
    any transit: 1, and if so the transit, in sixteenths of a tick
    the inputs as in an input packet, the first stamp from the clock's whole tick

The *transit* is how long the recipient's own packets take to reach the sender, by their two clocks.
The server's copy has what it received from one client, for a run of ticks that have passed:

    the first stamp | the count of stamps
    for each: its mark: 2 | unless it is missing, its row, against the row before

Both use the untrained codebook, which every client has. So one encoding serves all the peers.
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

MAX_STAMPS = 4096  # in one message of the server's copy

_MARK_BITS = 2


class CloseCause(IntEnum):
    """Why two clients stopped sharing their inputs."""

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
        raise Corrupt("a closed pair has an impossible cause")
    return CloseCause(number)


class HintPacket(NamedTuple):
    """One client's latest inputs, and its clock in ticks when it sent them."""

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
    inputs = InputPacket()
    inputs.newest = parts // _PARTS
    read_inputs(source, inputs, codebook, player_id, 0)
    source.finish()
    if not 1 <= len(inputs.rows) <= MAX_HINTS:
        raise Corrupt("it has no hints, or too many")
    return HintPacket(player_id, parts / _PARTS, transit_ticks, inputs.stamps, inputs.rows)


class Mark(IntEnum):
    """Whether an input reached the server in time for its tick."""

    APPLIED = 0
    LATE = 1
    MISSING = 2


class ReceivedInput(NamedTuple):
    """The server's copy of one input. A missing one has no row."""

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
            raise Corrupt("a peer's input has an unknown mark")
        if mark == Mark.MISSING:
            inputs.append(ReceivedInput(stamp, Mark.MISSING))
        else:
            row = codebook.first_input.read_against(source, row, player_id)
            inputs.append(ReceivedInput(stamp, Mark(mark), row))
    source.finish()
    return inputs
