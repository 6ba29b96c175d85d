"""Measures how early or late one client's inputs arrive, and reports it for its time sync.

This only measures. What becomes of a late input is decided in `world/input_queue.py`.
"""

from __future__ import annotations

from array import array
from operator import attrgetter

from foretick.wire import messages
from foretick.world import native

_EVERY_S = 1.0
_SOONEST_S = 0.2
_WHILE_SLOW_S = 0.1
_MAX_SAMPLES = 256
_MAX_LATE_NOTES = 4


class InputTiming:
    """Gathers arrival times into a `TimingReport`: one a second, and sooner when inputs are late.

    Beside the mean, the least and the most, a report carries each input's own figure, for about a
    byte. The client knows the lead with which it sent each, so it can allow exactly for changes to
    its lead that the report does not show yet.
    """

    def __init__(self) -> None:
        self._samples = array("q", [0]) * (2 * _MAX_SAMPLES)  # each input's stamp and ms early
        self._count = 0
        self._on_time = 0
        self._serial = -1  # of the newest packet, or -1 if a report has named that already
        self._packet_at = 0.0
        self._reported_at = -_EVERY_S
        self._wait_s = 0.0
        self._lost_s = self._slowness = 0.0  # see `ServerPace`
        self._late: list[messages.LateInputs] | None = None  # any that the client may not know of

    def add_packet(self, serial: int, now: float) -> None:
        self._serial, self._packet_at = serial, now

    def add_input(self, stamp: int, early_s: float, on_time: bool) -> None:
        if self._count < _MAX_SAMPLES:
            self._samples[2 * self._count] = stamp
            self._samples[2 * self._count + 1] = native.floor((early_s - self._lost_s) * 1000)
            self._count += 1
        if on_time:
            self._on_time += 1
        else:
            self._wait_s = min(self._wait_s, _SOONEST_S)

    def add_late(self, tick: int, ticks_late: int) -> None:
        """A late input changed this tick, so what the client predicted of it may happen later."""
        self._late = [*(self._late or ()), messages.LateInputs(tick - ticks_late, ticks_late)]
        if len(self._late) > _MAX_LATE_NOTES:
            self._late.remove(min(self._late, key=attrgetter("ticks_late")))

    def add_late_notes(self, notes: list[bytes], acknowledged: int) -> None:
        """Each is repeated until the client has acknowledged a snapshot that had it."""
        if self._late is not None:
            late = [n for n in self._late if n.stamp + n.ticks_late > acknowledged]
            notes.extend(map(messages.encode, late))
            self._late = late or None

    def add_lost_time(self, lost_s: float, slowness: float) -> None:
        """The schedule has moved, so the inputs that are yet to be reported count as earlier."""
        self._lost_s, self._slowness = self._lost_s + lost_s, slowness
        self._wait_s = min(self._wait_s, _WHILE_SLOW_S)

    def hurry(self) -> None:
        """Makes a report due as soon as there is a packet to report on."""
        self._wait_s = 0.0

    def due(self, now: float) -> bool:
        return self._serial >= 0 and now - self._reported_at >= self._wait_s

    def report(self, tick: int, tick_at: float, expired: int, now: float) -> bytes:
        lost_ms = round(self._lost_s * 1000)
        early_ms = [self._samples[2 * place + 1] for place in range(self._count)] or [-lost_ms]
        mean_ms = round(sum(early_ms) / len(early_ms))
        gaps = []
        expected = tick
        for place in range(self._count):
            stamp = self._samples[2 * place]
            gaps.append(stamp - expected)
            expected = stamp + 1
        report = messages.TimingReport(
            serial=self._serial,
            waited_us=round((now - self._packet_at) * 1e6),
            behind_us=round((now - tick_at) * 1e6),
            on_time=self._on_time,
            expired=expired,
            mean_ms=mean_ms + lost_ms,
            min_ms=min(early_ms) + lost_ms,
            max_ms=max(early_ms) + lost_ms,
            stamp_gaps=gaps,
            from_mean_ms=[each - mean_ms for each in early_ms[: self._count]],
            lost_ms=lost_ms,
            slow_permille=round(self._slowness * 1000),
        )
        # A client that has sent no input yet is waiting for a report to set its clock by.
        self._wait_s = _EVERY_S if self._count else _SOONEST_S if self._on_time else 0.0
        self._count, self._serial, self._reported_at = 0, -1, now
        return messages.encode(report)
