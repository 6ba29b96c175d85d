"""In a game with an aimed field: ties each aimed input to its view, and reports the views.

The server is told of every change in what the client draws from, whether or not the player fires.
So a shot adds just one number, the clock of its view, and the rest was said before it.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from foretick.client.inputs.sampler import InputSampler
from foretick.model.kinds import Bool
from foretick.wire.view_report import (
    MAX_CHANGES,
    MAX_HINTING_PEERS,
    SUBTICKS,
    ViewChange,
    ViewReport,
    encode_report,
)
from foretick.world.input_queue import ONCE_LIFETIME_S
from foretick.world.layout import Layout, row_of, words_of
from foretick.world.seen import DrawnTables

REPEATS = 2  # A change goes in this many packets, or in all while an aimed input needs it.
UNREPORTED_DRIFT = SUBTICKS // 8  # A lag may move this far without a report.
VIEWS_KEPT_S = 3.0  # A rollback may apply an input this long after it was made.


class OnScreen(NamedTuple):
    """A view, and the client's clock when it was drawn."""

    clock: int
    tables: DrawnTables


class AimedFrame(NamedTuple):
    """A frame in which an aimed field was set: its held and aimed fields, and its view."""

    at: float
    words: list[int]
    view: OnScreen | None


class DrawnFrom(NamedTuple):
    """What one view was made from, in ticks."""

    clock: float
    snapshot: int
    predicted_tick: float
    past_tick: float
    mode: str
    is_divided: bool
    hints: Mapping[int, int]


class ViewReporter:
    """Remembers the view of each aimed input, and writes the view report of each packet."""

    def __init__(self, tick_rate: float) -> None:
        self.on_screen: OnScreen | None = None
        self.views: dict[int, OnScreen] = {}  # By the stamp of each recent aimed input.
        self.taps: deque[int] = deque()  # Those of the stamps that set an aimed `once` field.
        self._kept_ticks = VIEWS_KEPT_S * tick_rate
        self._changes: deque[ViewChange] = deque(maxlen=MAX_CHANGES)
        # For each change, the newest stamp in each of the first packets that carried it.
        self._carried: deque[list[int]] = deque(maxlen=MAX_CHANGES)

    def on_view(self, source: DrawnFrom, tables: DrawnTables) -> None:
        # A clock just past a tick shows the next one's rows, so it must not be rounded down to it.
        clock = max(round(source.clock * SUBTICKS), (math.ceil(source.clock) - 1) * SUBTICKS + 1)
        then = clock - 1 if self.on_screen is None else self.on_screen.clock
        self.on_screen = OnScreen(clock, tables)
        hints = tuple(sorted(source.hints.items())[:MAX_HINTING_PEERS])
        past_lag = round((source.clock - source.past_tick) * SUBTICKS)
        delay = round((source.clock - source.predicted_tick) * SUBTICKS)
        last = self._changes[-1] if self._changes else None
        if last and (last.snapshot, last.mode, last.hints) == (source.snapshot, source.mode, hints):
            # The server knows that the past stands still once it has reached the snapshot.
            drift = abs(past_lag - last.past_lag) * (source.past_tick < source.snapshot)
            if max(drift, abs(delay - last.delay)) <= UNREPORTED_DRIFT:
                return
        timing = source.snapshot, then, clock - then, past_lag
        self._changes.append(ViewChange(*timing, source.is_divided, source.mode, delay, hints))
        self._carried.append([])

    def on_aimed_input(self, stamp: int, view: OnScreen, is_tap: bool) -> None:
        self.views[stamp] = view
        if is_tap:
            self.taps.append(stamp)
        while (oldest := next(iter(self.views))) < stamp - self._kept_ticks:
            del self.views[oldest]
            if self.taps and self.taps[0] == oldest:
                self.taps.popleft()

    def report(self, stamps: Sequence[int], newest: int, received: int) -> bytes:
        """For a packet with these stamps. The server is known to have those up to `received`."""
        aims = [(stamp, self.views[stamp].clock) for stamp in stamps if stamp in self.views]
        changes = [
            change
            for change, carried in zip(self._changes, self._carried, strict=True)
            if len(carried) < REPEATS or (aims and carried[0] >= received)
        ]
        return encode_report(ViewReport(changes, aims), newest)

    def on_sent(self, stamp: int) -> None:
        for carried in reversed(self._carried):
            if len(carried) == REPEATS:
                break
            carried.append(stamp)


class AimedSampler(InputSampler):
    """A sampler in which an aimed frame gives its tick all its held fields, and its view.

    A frame that sets an aimed `once` field is a tap, and waits for a tick of its own. Otherwise a
    tick takes the last of its frames in which an aimed field was held, if there was one.
    """

    def __init__(
        self, layout: Layout, player_id: int, tick_s: float, reporter: ViewReporter
    ) -> None:
        super().__init__(layout, player_id, tick_s)
        self._reporter = reporter
        self._default = words_of(layout.default_with_id(player_id))
        # The frame decides every field but the `once` fields that are not aimed.
        self._fields = [
            (field, span)
            for field, span in zip(layout.fields, layout.spans, strict=True)
            if field.options.aimed or not field.options.once
        ]
        self._held = [column for column in layout.aimed if column not in layout.taps]
        self._presses = {span.start for field, span in self._fields if isinstance(field.kind, Bool)}
        self._taps: deque[AimedFrame] = deque()
        self._last_tapped: list[int] = []  # The columns that the last frame tapped.
        self._held_frame: AimedFrame | None = None
        self._is_held = False  # Whether the last frame was that one.
        self._is_taken = False  # Whether a tick has had it.

    def add(self, controls: Any, now: float) -> None:
        super().add(controls, now)
        words = self._default.copy()
        for field, span in self._fields:
            words[span.start : span.stop] = field.kind.words(getattr(controls, field.name))
        frame = AimedFrame(now, words, self._reporter.on_screen)
        while self._taps and now - self._taps[0].at > ONCE_LIFETIME_S:
            self._taps.popleft()
        tapped = self._set_among(words, self._layout.taps)
        if tapped and not self._joins_the_last(tapped, now):
            self._taps.append(frame)
        self._last_tapped, self._is_held = tapped, bool(self._set_among(words, self._held))
        if self._is_held:
            self._held_frame = frame._replace(words=self._without_taps(words)) if tapped else frame
        elif self._is_taken:
            self._held_frame = None
        self._is_taken = False

    def drop_once_fields(self) -> None:
        super().drop_once_fields()
        self._taps.clear()

    def take(self, now: float, stamp: int = 0) -> bytes:
        words = self._without_taps(words_of(super().take(now)))
        is_tap, frame = bool(self._taps), self._taps.popleft() if self._taps else self._held_frame
        self._is_taken = True
        if not self._is_held:
            self._held_frame = None
        if frame is not None and now - frame.at <= ONCE_LIFETIME_S:
            for _, span in self._fields:
                words[span.start : span.stop] = frame.words[span.start : span.stop]
            if frame.view is not None:
                self._reporter.on_aimed_input(stamp, frame.view, is_tap)
        return row_of(words)

    def _set_among(self, words: list[int], columns: list[int]) -> list[int]:
        return [column for column in columns if words[column] != self._default[column]]

    def _without_taps(self, words: list[int]) -> list[int]:
        return words_of(self._layout.reset(row_of(words), self._layout.taps))

    def _joins_the_last(self, tapped: list[int], now: float) -> bool:
        """Whether these are bools of the last tap, which is still held or came within a tick."""
        if not (self._taps and self._presses.issuperset(tapped)):
            return False
        last = self._taps[-1]
        is_recent = tapped == self._last_tapped or now - last.at < 0.999 * self._tick_s
        return is_recent and self._set_among(last.words, tapped) == tapped
