"""Checks one peer's hints against the server's copy of that peer's inputs.

Only a hint that differs from the server's copy of the same stamp is a lie. No network can make an
honest peer do that, so one is enough. Everything else that can make hints useless, such as loss or
lateness, may be innocent, and is judged by how often it happened in the last few seconds.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass

from foretick.wire.peers import CloseCause, Mark, ReceivedInput
from foretick.world.layout import Layout, words_of

WINDOW_S = 3.0
MIN_GAIN_S = 0.01  # a hint that beats the server's snapshot by less is useless
MOST_USELESS = 0.5  # the share of the window's hints that may be useless
MOST_UNCHECKED = 0.25  # the share whose input may never reach the server
SILENCE_S = 1.0
FEINTS, FEINTS_WITHIN_S = 3, 10.0  # a feint is a run of hints that the server never got
# A peer withholds a field if over 4 of its last 6 changes had no useful hint. But if a quarter of
# its other hints are useless too, that may be chance.
CHANGES, MOST_MISSED, CHANCE_MISSES = 6, 4, 0.25


@dataclass(slots=True)
class HintResult:
    """What use the hint for one stamp turned out to be."""

    fault: CloseCause | None  # why its hint was of no use
    gain_s: float = 0.0
    changed: frozenset[int] = frozenset()  # the fields in which a guess would have been wrong
    unchecked: bool = False


class Audit:
    """Keeps the evidence on one peer, and says when its hints are no longer worth having."""

    def __init__(self, layout: Layout, tick_rate: float) -> None:
        self._judged_from: float = math.inf  # before this stamp, only lies count
        self.lied = False
        self._layout = layout
        self._tick_rate = tick_rate
        self._size = max(4, round(WINDOW_S * tick_rate))
        self._hints: dict[int, tuple[bytes, float]] = {}  # by stamp: the row, and when it came
        self._server_rows: dict[int, bytes] = {}  # the server's rows, by stamp
        self._results: dict[int, HintResult] = {}
        self._guess = layout.default
        self._misses: list[deque[bool]] = [deque(maxlen=CHANGES) for _ in layout.fields]
        self._missed_in_this_run: set[int] = set()
        self._feints: deque[int] = deque(maxlen=FEINTS)
        self._was_unchecked = False

    @property
    def gain_s(self) -> float:
        return sum(each.gain_s for each in self._results.values()) / (len(self._results) or 1)

    def excuse_until(self, stamp: float) -> None:
        self._judged_from = stamp

    def add_hint(self, stamp: int, row: bytes, arrival: float) -> bool:
        """Takes a hint, and returns whether it is new."""
        if stamp in self._hints:
            self.lied |= row != self._hints[stamp][0]
            return False
        self._hints[stamp] = row, arrival
        self.lied |= row != self._server_rows.get(stamp, row)
        result = self._results.get(stamp)
        if result is not None and result.fault is CloseCause.LOSSY:
            result.fault = CloseCause.SLOW
        return True

    def add_server_copy(self, received: ReceivedInput, echoed_at: float) -> None:
        """`echoed_at` is when the snapshot of the input's tick came, which a hint has to beat."""
        stamp, mark, row = received
        hint, arrival = self._hints.get(stamp, (None, math.inf))
        if mark is Mark.MISSING:
            if hint is not None and stamp >= self._judged_from:
                self._add(stamp, HintResult(CloseCause.UNRELIABLE, unchecked=True))
            return
        self._server_rows[stamp] = row
        self.lied |= hint is not None and hint != row
        if stamp >= self._judged_from:
            gain_s = max(0.0, echoed_at - arrival)
            fault = _fault(hint is not None, mark, gain_s)
            self._add(stamp, HintResult(fault, 0.0 if fault else gain_s, self._changes_in(row)))
        self._guess = self._layout.reset(row, self._layout.once)

    def forget_before(self, stamp: float) -> None:
        self._hints = {each: hint for each, hint in self._hints.items() if each >= stamp}
        self._server_rows = {each: row for each, row in self._server_rows.items() if each >= stamp}

    def verdict(self) -> CloseCause | None:
        """Why to stop sharing for a while, if there is a reason."""
        results = list(self._results.values())
        faults = [each.fault for each in results if each.fault is not None]
        if not faults:
            return None
        if self._withholds(results):
            return CloseCause.WITHHELD
        if self._goes_unchecked(results):
            return CloseCause.UNRELIABLE
        if len(faults) <= MOST_USELESS * self._size:
            return None
        latest = results[-math.ceil(SILENCE_S * self._tick_rate) :]
        is_silent = all(each.fault is CloseCause.LOSSY for each in latest)
        return CloseCause.SILENT if is_silent else statistics.mode(faults)

    def _add(self, stamp: int, result: HintResult) -> None:
        self._results[stamp] = result
        if len(self._results) > self._size:
            del self._results[next(iter(self._results))]
        if result.unchecked and not self._was_unchecked:
            self._feints.append(stamp)
        self._was_unchecked = result.unchecked
        # An outage loses many changes at once, and so counts as one miss.
        missed = result.fault is not None
        if not missed:
            self._missed_in_this_run.clear()
        for field in result.changed - self._missed_in_this_run:
            self._misses[field].append(missed)
        if missed:
            self._missed_in_this_run |= result.changed

    def _changes_in(self, row: bytes) -> frozenset[int]:
        if row == self._guess:
            return frozenset()
        words, guessed = words_of(row), words_of(self._guess)
        return frozenset(
            field
            for field, span in enumerate(self._layout.spans)
            if words[span.start : span.stop] != guessed[span.start : span.stop]
        )

    def _withholds(self, results: list[HintResult]) -> bool:
        for field, misses in enumerate(self._misses):
            if sum(misses) > MOST_MISSED:
                others = [each.fault is not None for each in results if field not in each.changed]
                if sum(others) < CHANCE_MISSES * len(others):
                    return True
        return False

    def _goes_unchecked(self, results: list[HintResult]) -> bool:
        feints = self._feints
        if len(feints) == FEINTS and feints[-1] - feints[0] < FEINTS_WITHIN_S * self._tick_rate:
            return True
        return sum(each.unchecked for each in results) > MOST_UNCHECKED * self._size


def _fault(was_hinted: bool, mark: Mark, gain_s: float) -> CloseCause | None:
    if not was_hinted:
        return CloseCause.LOSSY
    if mark is Mark.LATE:
        return CloseCause.UNRELIABLE
    return CloseCause.SLOW if gain_s < MIN_GAIN_S else None
