"""An input packet: all that a client sends, once a tick.

    any snapshot accepted: 1 | codebook slot: 2 | and if one was:
        newest accepted tick: 16 | how long ago it came: 6
        the accepted ticks since its baseline are evenly spaced: 1
            if so the spacing; if not their count, and each as a gap, going back
        the inputs follow on from the newest that the server is known to have: 1
        the count of inputs, and if any:
            the first stamp, from the newest accepted tick | any gap between stamps: 1
            each input, oldest first: [its gap] and its row, against the one before,
            in the context of whether that one had changed
        only in a game with an aimed field: a count of bytes, and a view report (view_report.py)

It repeats every input and acknowledgement until the server shows that it has them.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.wire import bits
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.wire.codebook import SLOT_BITS, Codebook
from foretick.wire.snapshot import TICK_BITS
from foretick.world import native
from foretick.world.state import Rows

SERIAL_BITS = 8  # A timing report names a packet by so many bits of the transport's number for it.
MAX_INPUTS = 512
MAX_ACCEPTED = 2048
MAX_FOLLOWING = 16  # inputs in a packet that follows on from an earlier input

_HELD_BITS = 6
_HELD_UNIT_S = 0.002
_TICK_BITS = TICK_BITS  # these are C variables once compiled
_SLOT_BITS = SLOT_BITS
_MAX_INPUTS = MAX_INPUTS
_MAX_ACCEPTED = MAX_ACCEPTED
_MAX_FOLLOWING = MAX_FOLLOWING


class InputPacket:
    """A client's recent inputs, each with its stamp, and the snapshots that it has accepted."""

    def __init__(self) -> None:
        self.slot = 0  # the codebook's
        self.newest = 0  # the newest snapshot that the client accepted, or 0
        self.held_s = 0.0  # from that snapshot's arrival until this packet left
        self.since = 0  # the tick of its baseline, which is not sent
        self.earlier: list[int] = []  # the accepted ticks between those two, going back
        self.stamps: list[int] = []
        self.rows: Rows = []
        self.follows: bytes | None = None  # the input before the first, if the server has said so
        self.view_report: bytes | None = None  # There is none in a game with nothing aimed.


class RecentInputs:
    """The last inputs that the server took from one client, which later ones may be coded against.

    A packet that names an older one has nothing new in it, as it holds at most `MAX_FOLLOWING`.
    """

    def __init__(self) -> None:
        self._stamps = array("q", [0]) * _MAX_FOLLOWING
        self._rows = [b""] * _MAX_FOLLOWING

    def parts(self) -> list[object]:
        return [self, self._rows]

    def add(self, stamp: int, row: bytes) -> bytes:
        """Returns the row, as the same object as the last if they are equal."""
        last = self.at(stamp - 1)
        row = last if last is not None and native.same(row, last) else row
        self._stamps[stamp % _MAX_FOLLOWING], self._rows[stamp % _MAX_FOLLOWING] = stamp, row
        return row

    def prefetch(self, stamp: int) -> None:
        """Asks the CPU for the two rows that adding this stamp will touch."""
        native.prefetch_at(self._rows, (stamp - 1) % _MAX_FOLLOWING)
        native.prefetch_at(self._rows, stamp % _MAX_FOLLOWING)

    def at(self, stamp: int) -> bytes | None:
        place = stamp % _MAX_FOLLOWING
        return self._rows[place] or None if self._stamps[place] == stamp else None


def write_input_packet(out: Writer, packet: InputPacket, codebook: Codebook) -> None:
    out.write(packet.newest != 0, 1)
    out.write(packet.slot, _SLOT_BITS)
    if not packet.newest:
        return
    out.write(packet.newest, _TICK_BITS)
    out.write(min(round(max(0.0, packet.held_s) / _HELD_UNIT_S), 2**_HELD_BITS - 1), _HELD_BITS)
    _write_earlier(out, packet)
    stamps = packet.stamps
    is_short = len(stamps) > 0 and stamps[-1] - stamps[0] < _MAX_FOLLOWING
    follows = packet.follows if is_short else None
    out.write(follows is not None, 1)
    write_inputs(out, stamps, packet.rows, packet.newest, codebook, follows)
    if packet.view_report is not None:
        out.write_bytes(packet.view_report)


def _write_earlier(out: Writer, packet: InputPacket) -> None:
    later = packet.newest
    spacing = later - packet.earlier[0] if packet.earlier else 1
    evenly = range(later - spacing, packet.since, -spacing)
    is_even = packet.since != 0 and len(evenly) == len(packet.earlier)
    is_even = is_even and list(evenly) == packet.earlier
    out.write(is_even, 1)
    if is_even:
        out.write_count(spacing - 1, 0)
        return
    out.write_count(len(packet.earlier), 3)
    for tick in packet.earlier:
        out.write_count(later - tick - 1, 0)
        later = tick


def write_inputs(
    out: Writer,
    stamps: Sequence[int],
    rows: Rows,
    near: int,
    codebook: Codebook,
    follows: bytes | None = None,
) -> None:
    out.write_count(len(rows), 3)
    if not rows:
        return
    gapped = stamps[-1] - stamps[0] >= len(rows)
    out.write_signed(stamps[0] - near, 2)
    out.write(gapped, 1)
    codec, changed = codebook.next_input, False
    if follows is None:
        codebook.first_input.write_against(out, rows[0], codebook.input_default)
    else:
        codec.enter(False)
        changed = codec.write_against(out, rows[0], follows)
    for place in range(1, len(rows)):
        if gapped:
            out.write_count(stamps[place] - stamps[place - 1] - 1, 0)
        codec.enter(changed)
        changed = codec.write_against(out, rows[place], rows[place - 1])


def read_input_packet(
    data: bytes,
    codebooks: list[Codebook | None],
    tick: int,
    player_id: int,
    known_tick: int,
    known_stamp: int,
    recent: RecentInputs | None = None,
    has_view_report: bool = False,
) -> InputPacket:
    """The packet, less the ticks and stamps up to those that are known. Raises `Corrupt`."""
    source = Reader(data)
    packet = InputPacket()
    has_accepted = source.flag()
    packet.slot = source.read(_SLOT_BITS)
    codebook = codebooks[packet.slot]
    if codebook is None:
        raise Corrupt("it needs a codebook that was never sent")
    if has_accepted:
        packet.newest = bits.unwrap(source.read(_TICK_BITS), _TICK_BITS, tick)
        if not 0 < packet.newest <= tick:
            raise Corrupt("it acknowledges a tick that has not happened")
        packet.held_s = source.read(_HELD_BITS) * _HELD_UNIT_S
        _read_earlier(source, packet, known_tick)
        if not source.flag():
            recent = None
        elif recent is None:
            raise Corrupt("it follows on from an input that was never received")
        if not read_inputs(source, packet, codebook, player_id, known_stamp, recent):
            return packet
        if has_view_report:
            packet.view_report = source.read_bytes()
    source.finish()
    return packet


def _read_earlier(source: Reader, packet: InputPacket, known_tick: int) -> None:
    """The newest snapshot's baseline is no later than `known_tick`, so even spacing ends there."""
    earlier = packet.newest
    if source.flag():
        spacing = source.read_small(0, 1 << _TICK_BITS) + 1
        while earlier - spacing > known_tick > 0 and len(packet.earlier) < _MAX_ACCEPTED:
            earlier -= spacing
            packet.earlier.append(earlier)
        return
    for _ in range(source.read_small(3, _MAX_ACCEPTED)):
        earlier -= source.read_small(0, earlier - 2) + 1
        if earlier > known_tick:
            packet.earlier.append(earlier)


def read_inputs(
    source: Reader,
    packet: InputPacket,
    codebook: Codebook,
    player_id: int,
    known_stamp: int,
    recent: RecentInputs | None = None,
) -> bool:
    """Adds to the packet those that are newer than `known_stamp`. With `recent`, they follow on.

    Returns false if it left them unread, since they follow on from one that is long past.
    """
    count = source.read_small(3, _MAX_INPUTS)
    if not count:
        return True
    stamp = packet.newest + source.read_signed(2)
    gapped = source.flag()
    if recent is None:
        row: bytes | None = codebook.first_input.read_against(
            source, codebook.input_default, player_id
        )
    else:
        row = recent.at(stamp - 1)
    if row is None:
        if stamp + _MAX_FOLLOWING > known_stamp + 1:
            raise Corrupt("it follows on from an input that was never received")
        return False
    codec, changed = codebook.next_input, False
    codec.expect(row)
    for place in range(count):
        if place:
            stamp += 1 + (source.read_small(0, 1 << _TICK_BITS) if gapped else 0)
        if place or recent is not None:
            codec.enter(changed)
            changed = codec.read(source, codec.read_key(source, 0))
        if stamp > known_stamp:
            packet.stamps.append(stamp)
            packet.rows.append(codec.expected())
    return True
