"""Holds what a client says of its views to what the server has seen it do.

The input for tick N is made when the client's clock passes N - 1, so the view at which it was aimed
was drawn between N - 2 and N - 1. Say that one packet has inputs up to 110 and acknowledges
snapshot 102, and that the next has input 111, a shot, and acknowledges 103.

- The shot's clock is between 109 and 110. A claim of 105, or of 115, is moved to the nearer end.
- Its view was drawn from 102 or 103. It cannot be from 101, as the first packet gave that up.
- If it was from 103, the change came between 109 and 110, and is eased from there.

What could move a target further is not taken from the shot's own packet at all. The lags change no
faster than a client steers them, and a jump or a new mode counts once it has lasted a moment.
So a cheat chooses within about one tick, however long its round trip.

Had that packet acknowledged 110, the client could have held back eight snapshots so as to choose
among them now. Such a surge counts from clock 110, and so only for the shots after this one.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from foretick.server.shots.deliveries import Delivered, DeliveryRecord
from foretick.wire.bits import Corrupt
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import MEMORY_S, Snapshot
from foretick.wire.view_report import SUBTICKS, ViewChange, decode_report
from foretick.world.layout import Layout
from foretick.world.schema import Schema

REPEATED_S = 0.1  # One view may serve a held input for this long, as when an input is lost.
QUEUED_S = 0.25  # A tap may wait this long behind others, and keep its view.
SETTLES_S = 0.1  # A new mode, or a lag that has jumped, is believed once it has lasted this long.
LAG_DRIFT = 0.2  # The most that either lag changes in a tick, in ticks.
SURGE = 1  # Jitter and loss may bring this many more acknowledgements than inputs at once.
# Changes that are closer than this are taken as one, since a rebuild draws a frame for each.
_SHORTEST_CHANGE = SUBTICKS // 4


class HeldChange(NamedTuple):
    """A change of view, as far as the server believes it."""

    view: ViewChange
    delivered: Delivered
    mode_since: int  # the clock at which its mode began
    mode_before: str  # the last mode that had settled by then


class Aim(NamedTuple):
    """The view of one aimed input."""

    clock: int
    is_clamped: bool  # whether the client claimed another
    claimed: int
    row: bytes
    first_stamp: int  # of the inputs in a row that have had this view
    due_snapshot: int  # the newest that it should have had, going by the packet before


class SteeredLag:
    """A lag that an honest client changes slowly, but for a rare jump."""

    def __init__(self, settles: float) -> None:
        self._settles = settles
        self._value = self._claimed = -1
        self._clock = self._steady_since = 0

    def follow(self, claimed: int, clock: int, least: int) -> int:
        """Takes the lag that is claimed at this clock, and returns what is believed."""
        drift = math.ceil(LAG_DRIFT * min(clock - self._clock, self._settles))
        if abs(claimed - self._claimed) > drift or claimed < least - drift:
            self._steady_since = clock
        if self._value < 0 or clock - self._steady_since >= self._settles:
            self._value = claimed
        else:
            self._value = max(least, _within(claimed, self._value - drift, self._value + drift))
        self._claimed, self._clock = claimed, clock
        return self._value


class ViewClaims:
    """One client's changes of view, aims and inputs. It is that client's `ViewObserver`."""

    def __init__(
        self, schema: Schema, tick_rate: float, kept_ticks: int, is_peer: Callable[[int], bool]
    ) -> None:
        self.deliveries = DeliveryRecord(
            len(schema.tables), kept_ticks, round(MEMORY_S * tick_rate) + 1
        )
        self.changes: deque[HeldChange] = deque()
        self.aims: dict[int, Aim] = {}  # by stamp
        self.inputs: dict[int, bytes] = {}  # by stamp
        self.clamped = 0  # aims, and changes of view, that could not be true
        self._layout = schema.input
        self._tick_rate = tick_rate
        self._kept_ticks = kept_ticks
        self._is_peer = is_peer
        self._settles = SETTLES_S * tick_rate * SUBTICKS
        self._past_lag, self._delay = SteeredLag(self._settles), SteeredLag(self._settles)
        self._can_queue = _can_queue(schema.input)
        self._stamp = self._stamp_before = 0  # the newest in the last two packets that had any
        self._acknowledged = 0  # the snapshots acknowledged since the last packet with inputs
        self._last_read = 0, 0  # the snapshot and the clock of the last change that was read

    def on_snapshot_sent(self, snapshot: Snapshot) -> None:
        self.deliveries.on_sent(snapshot)

    def on_packet(self, packet: InputPacket) -> None:
        deliveries, stamps = self.deliveries, packet.stamps
        if packet.view_report is None or (packet.newest < deliveries.newest and not stamps):
            return
        given_up, stamp = deliveries.newest, stamps[-1] if stamps else self._stamp
        # A snapshot is drawn from in the frame in which it comes, which is before it is
        # acknowledged. A change is reported in the packet after that frame's.
        earliest, latest = (self._stamp - 1) * SUBTICKS, (stamp - bool(stamps)) * SUBTICKS
        self._acknowledged += deliveries.in_flight_up_to(packet.newest)
        if self._acknowledged > max(1, len(stamps)) + SURGE:
            earliest = latest
        for tick in [*reversed(packet.earlier), packet.newest]:
            deliveries.on_acknowledged(tick, earliest, latest)
        try:
            changes, aims = decode_report(packet.view_report, packet.newest)
        except Corrupt:
            changes, aims = [], []
            self.clamped += 1
        for change in changes:
            if (change.snapshot, change.then) > self._last_read:
                self._add_change(change, latest)
        self._catch_up(given_up, latest)
        if stamps:
            self._add_inputs(stamps, packet.rows, dict(aims), given_up)
            self._stamp_before, self._stamp, self._acknowledged = self._stamp, stamp, 0

    def mode_of(self, change: HeldChange, clock: int) -> str:
        """The change's mode, as it counts for a shot at this clock."""
        has_settled = clock - change.mode_since >= self._settles
        return change.view.mode if has_settled else change.mode_before

    def _add_change(self, view: ViewChange, latest: int) -> None:
        delivered = self.deliveries.accepted.get(view.snapshot)
        if delivered is None:
            # An honest client may name one that is forgotten, after a stall.
            self.clamped += view.snapshot >= self.deliveries.newest - self._kept_ticks
            return
        last = self.changes[-1] if self.changes else None
        if last is not None and view.snapshot < last.view.snapshot:
            return
        self._last_read = view.snapshot, view.then
        is_new = last is None or view.snapshot > last.view.snapshot
        earliest = max(delivered.earliest, (self._stamp_before - 1) * SUBTICKS)
        then = _within(view.then, earliest, delivered.latest if is_new else latest)
        self._hold(view if then == view.then else view._replace(then=then), delivered, latest)

    def _catch_up(self, tick: int, latest: int) -> None:
        """Moves on to a snapshot that an earlier packet acknowledged, if no change has named it."""
        if self.changes and self.changes[-1].view.snapshot < tick:
            delivered = self.deliveries.accepted.get(tick)
            if delivered is not None:
                then = min(latest, (delivered.earliest + delivered.latest) // 2)
                view = self.changes[-1].view._replace(snapshot=tick, then=then, is_divided=False)
                self._hold(view, delivered, latest)

    def _hold(self, view: ViewChange, delivered: Delivered, latest: int) -> None:
        most = self._kept_ticks * SUBTICKS
        then, frame = view.then, _within(view.frame, 1, latest + SUBTICKS - view.then)
        known = math.ceil((then + frame) / SUBTICKS) + 1
        hints = tuple(
            (id, min(stamp, known))
            for id, stamp in view.hints
            if stamp > view.snapshot and self._is_peer(id)
        )
        mode_since, mode_before, stalled = 0, view.mode, 0
        if self.changes:
            before, _, mode_since, mode_before = last = self.changes[-1]
            then = max(then, before.then)
            if view.snapshot == before.snapshot:
                has_same_lags = (view.past_lag, view.delay) == (before.past_lag, before.delay)
                if has_same_lags and (view.mode, hints) == (before.mode, before.hints):
                    return
                if then < before.then + _SHORTEST_CHANGE:
                    then, view = before.then, view._replace(is_divided=before.is_divided)
                    self.changes.pop()
            # The past is drawn no later than the newest snapshot, and goes on from where it was.
            stalled = then - before.snapshot * SUBTICKS
            if view.mode != before.mode:
                mode_since, mode_before = then, self.mode_of(last, then)
        past_lag = self._past_lag.follow(_within(view.past_lag, 0, most), then, stalled)
        delay = self._delay.follow(_within(view.delay, 0, most), then, 0)
        view = ViewChange(
            view.snapshot, then, frame, past_lag, view.is_divided, view.mode, delay, hints
        )
        self.changes.append(HeldChange(view, delivered, mode_since, mode_before))
        while self.changes[0].view.snapshot < view.snapshot - self._kept_ticks:
            self.changes.popleft()
        while len(self.changes) > 1 and self.changes[1].view.then < then - most:
            self.changes.popleft()

    def _add_inputs(
        self, stamps: list[int], rows: list[bytes], clocks: dict[int, int], given_up: int
    ) -> None:
        for stamp, row in zip(stamps, rows, strict=True):
            self.inputs[stamp] = row
            if stamp in clocks and self._layout.sets_any(row, self._layout.aimed):
                due = given_up + stamp - self._stamp - 1
                aim = self.aims[stamp] = self._aim(stamp, row, clocks[stamp], due)
                self.clamped += aim.is_clamped
        # An input may come seconds early, and is of use until it is as old as the history.
        oldest = stamps[-1] - self._kept_ticks - MEMORY_S * self._tick_rate
        while (stamp := next(iter(self.inputs))) < oldest:
            del self.inputs[stamp]
            self.aims.pop(stamp, None)

    def _aim(self, stamp: int, row: bytes, claimed: int, due_snapshot: int) -> Aim:
        layout, last = self._layout, self.aims.get(stamp - 1)
        latest = (stamp - 1) * SUBTICKS
        earliest = latest - SUBTICKS
        if last is not None and layout.sets_any(row, layout.taps):
            if self._can_queue and layout.sets_any(last.row, layout.taps):
                earliest = max(last.clock, latest - round(QUEUED_S * self._tick_rate * SUBTICKS))
                earliest = min(earliest, latest - SUBTICKS)
        elif (
            last is not None
            and claimed == last.claimed
            and stamp - last.first_stamp <= REPEATED_S * self._tick_rate
            and layout.reset(row, layout.once) == layout.reset(last.row, layout.once)
        ):
            return last
        clock = _within(claimed, earliest, latest)
        return Aim(clock, clock != claimed, claimed, row, stamp, due_snapshot)


def _can_queue(layout: Layout) -> bool:
    """Whether two taps can be made within one tick. Presses of a single bool become one."""
    taps = [field for field in layout.fields if field.options.aimed and field.options.once]
    return len(taps) > 1 or any(not isinstance(field.default(), bool) for field in taps)


def _within(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))
