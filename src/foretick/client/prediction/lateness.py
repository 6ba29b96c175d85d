"""What is known of late inputs, which put off whatever was predicted of them."""

from __future__ import annotations

from foretick.wire import messages
from foretick.wire.snapshot import MEMORY_S, Snapshot


class Lateness:
    """Collects late inputs, from the server's notes and from the prediction's own input queues."""

    def __init__(self, tick_rate: float) -> None:
        self._memory_ticks = 2 * MEMORY_S * tick_rate
        self._stamps: dict[int, int] = {}  # By tick, the oldest stamp that the server applied late.
        self._ticks_late: dict[int, int] = {}  # By stamp, the most that has been heard of.
        self._news: dict[int, int] = {}  # Those of them that have grown since the last frame.
        self._pending_stamp: int | None = None

    def on_note(self, note: messages.LateInputs) -> None:
        self._stamps[note.stamp + note.ticks_late] = note.stamp
        self._add(note.stamp, note.ticks_late)

    def on_snapshot(self, snapshot: Snapshot) -> None:
        # A snapshot's pending inputs have no stamps, but none is older than the last one applied.
        self._pending_stamp = self._stamps.get(snapshot.tick) if snapshot.pending_once else None
        for table in (self._stamps, self._ticks_late):
            for old in [tick for tick in table if abs(snapshot.tick - tick) > self._memory_ticks]:
                del table[old]

    def on_step(self, tick: int, ticks_late: int) -> int:
        """Takes how late a predicted tick's inputs were, and returns the oldest one's stamp."""
        if not ticks_late:
            return tick
        stamp = min(tick - ticks_late, self._pending_stamp or tick)
        self._add(stamp, tick - stamp)
        return stamp

    def oldest_stamp(self, tick: int) -> int:
        """The oldest input that the server applied in this tick."""
        return self._stamps.get(tick, tick)

    def delay_ticks(self, tick: int) -> int:
        """How far this frame's news may have put off what was predicted for this tick."""
        if not self._news:
            return 0
        return max((late for stamp, late in self._news.items() if stamp <= tick), default=0)

    def end_frame(self) -> None:
        self._news.clear()

    def _add(self, stamp: int, ticks_late: int) -> None:
        if ticks_late > self._ticks_late.get(stamp, 0):
            self._ticks_late[stamp] = self._news[stamp] = ticks_late
