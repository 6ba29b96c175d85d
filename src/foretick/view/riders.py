"""Draws each attached entity, a *rider*, from where its carrier is drawn.

A rider's position is blended and eased as a distance from its carrier. Say that a flag is held 30
ahead of a pawn in every state. However the pawn is corrected, lags or teleports, the flag is drawn
30 ahead of it. If a passenger's walk along a deck is mispredicted, only that walk is eased.
"""

from __future__ import annotations

from foretick.view.blending import Blend
from foretick.view.interpolation import Track
from foretick.view.pose import Pose
from foretick.view.smoothing import Smoother
from foretick.view.spring import Spring, SpringStep
from foretick.world import native
from foretick.world.spatial import positions
from foretick.world.state import find

_LOOSE = 0.05  # A rider moves by itself if it does so at more than this share of its whole speed.


class Seat:
    """One rider's place on its carrier."""

    def __init__(
        self, rider: Smoother, id: int, carrier: Smoother, carrier_id: int, axes: int
    ) -> None:
        self.rider, self.id = rider, id
        self.carrier, self.carrier_id = carrier, carrier_id
        self.axes = axes  # How many the two positions share.
        self.spring = Spring(axes)
        self.is_new = True
        self.is_loose = False  # Whether the rider moves about on its carrier.
        self.was_placed = False  # Whether it was put in its place, rather than come by itself.


class Riders:
    """Moves the riders' poses once their tables have been updated, carriers first."""

    def __init__(self, smoothers: list[Smoother]) -> None:
        self._smoothers = smoothers
        self._riding = [smoother for smoother in smoothers if smoother.layout.attached]
        self._seats: dict[int, Seat] = {}  # By the rider's id.
        self._last_seats: dict[int, Seat] = {}

    def update(self, step: SpringStep, changed: bool) -> None:
        if not self._riding:
            return
        self._last_seats, self._seats = self._seats, {}
        if not sum([len(smoother.poses) for smoother in self._smoothers]):
            return
        for smoother in self._riding:
            for row in smoother.rows:
                self._find_seat(smoother, row)
        waiting = self._seats.copy()
        for id in self._seats:
            chain: dict[int, Seat] = {}
            while id in waiting:
                seat = chain[id] = waiting.pop(id)
                id = seat.carrier_id
            if id in chain:
                chain.popitem()  # A cycle is cut here.
            for seat in reversed(chain.values()):
                self._move(seat, step, changed)

    def _find_seat(self, rider: Smoother, row: bytes) -> None:
        carrier_id, id = _carrier_in(rider, row), native.row_id(row)
        for carrier in self._smoothers if carrier_id else _NONE:
            if native.place_of(carrier.rows, carrier_id) >= 0:
                seat = self._last_seats.get(id)
                if seat is None or seat.carrier_id != carrier_id:
                    axes = min(len(rider.layout.position), len(carrier.layout.position))
                    seat = Seat(rider, id, carrier, carrier_id, axes)
                self._seats[id] = seat

    def _move(self, seat: Seat, step: SpringStep, changed: bool) -> None:
        if seat.id not in seat.rider.poses and seat.carrier_id not in seat.carrier.poses:
            seat.is_new = True
            return
        pose = seat.rider.wake(seat.id, find(seat.rider.rows, seat.id))
        carrier = seat.carrier.wake(seat.carrier_id, find(seat.carrier.rows, seat.carrier_id))
        _share_a_clock(pose, carrier)
        track = seat.rider.tracks.track(pose.is_near)
        own, theirs = seat.rider.cursor.blend, seat.carrier.cursor.blend
        if _has_jumped(pose, own) or _has_jumped(carrier, theirs):
            seat.spring.settle()
        elif changed and not seat.is_new and self._was_seated(seat, track, pose.then):
            for axis in range(seat.axes):
                part = own.axes[axis]
                seat.spring.correct(axis, own.values[part], own.slopes[part], own.wraps[part])
        seat.spring.relax(step)
        if self._measure(seat, track, pose.tick):
            speed = 0.0
            for axis in range(seat.axes):
                part = own.axes[axis]
                seat.spring.follow(axis, own.values[part], own.slopes[part])
                speed += abs(own.slopes[part])
            seat.is_loose = speed > _LOOSE * pose.speed(own)
            if seat.is_new:
                self._board(seat, pose, carrier, track)
        for axis in range(0 if seat.is_new else seat.axes):
            part, other = own.axes[axis], theirs.axes[axis]
            drawn = theirs.confined(other, carrier.spring.drawn(other)) + seat.spring.drawn(axis)
            pose.spring.draw_at(part, drawn, own.wraps[part])

    def _board(self, seat: Seat, pose: Pose, carrier: Pose, track: Track) -> None:
        """A rider that walks aboard goes on from where it is drawn. Any other takes its place."""
        own, theirs = seat.rider.cursor.blend, seat.carrier.cursor.blend
        last = self._last_seats.get(seat.id)
        was_loose = pose.had_speed if last is None or last.is_new else last.is_loose
        was_aboard = pose.last_row and _carrier_in(seat.rider, pose.last_row) == seat.carrier_id
        has_jumped = _has_jumped(pose, own) or _has_jumped(carrier, theirs)
        seat.is_new = False
        seat.was_placed = has_jumped or not (was_aboard or (was_loose and seat.is_loose))
        seat.spring.settle()
        self._measure(seat, track, pose.tick)
        for axis in range(seat.axes):
            part = own.axes[axis]
            seat.spring.follow(axis, own.values[part], own.slopes[part])
            if not seat.was_placed:
                apart = pose.spring.drawn(part) - carrier.spring.drawn(theirs.axes[axis])
                seat.spring.draw_at(axis, apart, own.wraps[part])

    def _was_seated(self, seat: Seat, track: Track, tick: float) -> bool:
        """Measures a past moment, unless a rollback has shown that the rider was off by then."""
        seat.was_placed |= not seat.is_loose  # If so, it has been put back since.
        is_measured = self._measure(seat, track, tick)
        return is_measured and _carrier_in(seat.rider, seat.rider.cursor.end) == seat.carrier_id

    def _measure(self, seat: Seat, track: Track, tick: float) -> bool:
        """Leaves in the rider's blend its position from its carrier, if this moment has both."""
        rider, carrier = seat.rider.cursor, seat.carrier.other_cursor
        own, theirs = rider.blend, carrier.blend
        rider.seek(track, tick)
        carrier.seek(track, tick)
        if not rider.sample(seat.id, rider.place):
            return False
        if carrier.sample(seat.carrier_id, carrier.place):
            is_boarding = _carrier_in(seat.rider, rider.start) != seat.carrier_id
            if rider.is_cut or carrier.is_cut or (is_boarding and seat.was_placed):
                own.load(rider.end)
                theirs.load(carrier.end)
        elif seat.carrier.tracks.near is None:
            # The carrier is never predicted, so the prediction left it where its snapshot had it.
            carrier.seek(seat.carrier.tracks.track(False), min(tick, track.known.tick))
            if not carrier.sample(seat.carrier_id, carrier.place):
                return False
            if tick > track.known.tick:
                theirs.load(carrier.end)
        else:
            return False
        for axis in range(seat.axes):
            part, other = own.axes[axis], theirs.axes[axis]
            apart = own.values[part] - theirs.values[other]
            own.values[part] = positions.short_way(apart, own.wraps[part])
            own.slopes[part] -= theirs.slopes[other]
        return True


def _carrier_in(rider: Smoother, row: bytes) -> int:
    """The id in the first of the row's attached fields that is set, or 0."""
    for column in rider.layout.attached:
        if id := native.words(row, column + 1)[column]:
            return id
    return 0


def _has_jumped(pose: Pose, blend: Blend) -> bool:
    """Whether it has appeared or teleported since the last view."""
    row, last = pose.row, pose.last_row
    return row is None or last is None or blend.teleports(row) != blend.teleports(last)


def _share_a_clock(one: Pose, other: Pose) -> None:
    """If the two met while one was sliding in from the far set, that one skips the rest."""
    if one.is_near and other.is_near and one.slide != other.slide:
        behind = one if one.slide > other.slide else other
        behind.slide, behind.is_stale = min(one.slide, other.slide), True


_NONE: list[Smoother] = []
