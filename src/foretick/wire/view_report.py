"""A view report: what a client has had on screen. It ends each input packet of an aimed game.

    the count of changes, and each, oldest first, against the one before:
        its snapshot | then | frame | past lag | the near set was divided: 1
        the mode or the delay differs: 1, and if so, mode: 3 | delay
        the count of hinting peers, and each: player id | newest hinted stamp, from the snapshot
    the count of aims, and each: its stamp, from the one before | its clock, from the stamp

It holds times and never a position. A *clock* is the client's, in 64ths of a tick. The server
believes none of it as it stands: see server/shots/claims.py.
"""

from __future__ import annotations

from typing import NamedTuple

from foretick.wire.bits import Reader, Writer
from foretick.wire.inputs import MAX_INPUTS

SUBTICKS = 64
MAX_CHANGES = 32
MAX_HINTING_PEERS = 8
MODES = ("full", "coarse", "nearby", "server", "off")

_MODE_BITS = 3
_MAX_TICKS = 2**20


class ViewChange(NamedTuple):
    """From one frame on, the client drew from other states."""

    snapshot: int  # the newest snapshot's tick
    then: int  # the clock in the frame before, from which the change is eased
    frame: int  # how much later the clock was in this frame
    past_lag: int  # how far behind the clock the snapshots themselves were drawn
    is_divided: bool  # whether the near set was chosen anew
    mode: str
    delay: int  # how far behind the clock the prediction was drawn
    hints: tuple[tuple[int, int], ...]  # each peer's id, and the last stamp that it had hinted


class ViewReport(NamedTuple):
    """The recent changes, and for each aimed input its stamp and the clock of its view."""

    changes: list[ViewChange]
    aims: list[tuple[int, int]]


def encode_report(report: ViewReport, newest: int) -> bytes:
    """`newest` is the newest snapshot that the packet acknowledges."""
    out, last = Writer(), _before_the_first(newest)
    out.write_count(len(report.changes), 1)
    for change in report.changes:
        ticks = change.snapshot - last.snapshot
        out.write_signed(ticks - 1, 0)
        out.write_signed(change.then - last.then - ticks * SUBTICKS, 4)
        out.write_signed(change.frame - last.frame, 2)
        out.write_signed(change.past_lag - last.past_lag, 2)
        out.write(change.is_divided, 1)
        differs = (change.mode, change.delay) != (last.mode, last.delay)
        out.write(differs, 1)
        if differs:
            out.write(MODES.index(change.mode), _MODE_BITS)
            out.write_signed(change.delay, 0)
        out.write_count(len(change.hints), 0)
        for player_id, stamp in change.hints:
            out.write_count(player_id, 3)
            out.write_count(stamp - change.snapshot, 3)
        last = change
    out.write_count(len(report.aims), 0)
    last_stamp = newest
    for stamp, clock in report.aims:
        out.write_signed(stamp - last_stamp - 1, 0)
        out.write_signed((stamp - 1) * SUBTICKS - clock, 6)
        last_stamp = stamp
    return out.finish()


def decode_report(data: bytes, newest: int) -> ViewReport:
    """Raises `Corrupt`."""
    source, change, report = Reader(data), _before_the_first(newest), ViewReport([], [])
    for _ in range(source.read_small(1, MAX_CHANGES)):
        change = _read_change(source, change)
        report.changes.append(change)
    stamp = newest
    for _ in range(source.read_small(0, MAX_INPUTS)):
        stamp += source.read_signed(0) + 1
        report.aims.append((stamp, (stamp - 1) * SUBTICKS - source.read_signed(6)))
    source.finish()
    return report


def _read_change(source: Reader, last: ViewChange) -> ViewChange:
    ticks = source.read_signed(0) + 1
    snapshot = last.snapshot + ticks
    then = last.then + ticks * SUBTICKS + source.read_signed(4)
    frame = last.frame + source.read_signed(2)
    past_lag = last.past_lag + source.read_signed(2)
    is_divided, mode, delay = bool(source.flag()), last.mode, last.delay
    if source.flag():
        mode = MODES[min(source.read(_MODE_BITS), len(MODES) - 1)]
        delay = source.read_signed(0)
    hints = [
        (source.read_count(3), snapshot + source.read_small(3, _MAX_TICKS))
        for _ in range(source.read_small(0, MAX_HINTING_PEERS))
    ]
    return ViewChange(snapshot, then, frame, past_lag, is_divided, mode, delay, tuple(hints))


def _before_the_first(newest: int) -> ViewChange:
    """What the first change is coded against: it is a usual one, from two snapshots before."""
    snapshot = newest - 3
    return ViewChange(snapshot, newest * SUBTICKS, SUBTICKS // 2, 0, False, MODES[0], 0, ())
