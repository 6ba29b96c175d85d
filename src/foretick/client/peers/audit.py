"""Checks one peer's hints against what the server says that the peer sent it.

Only a hint that differs from the server's copy of the same stamp is a lie. No network can make an
honest peer do that, so one is enough. All else is a matter of rates, over the last few seconds.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass

from foretick.wire.peers import CloseCause, Mark, ReceivedInput
from foretick.world.layout import Layout, words_of

WINDOW_S = 3.0
MIN_GAIN_S = 0.01
MOST_USELESS = 0.5  # of the window
MOST_UNCHECKED = 0.25
SILENCE_S = 1.0
FEINTS, FEINTS_WITHIN_S = 3, 10.0  # separate runs of hints that the server never got
CHANGES, MOST_MISSED = 6, 4  # of a field's last so many changes, so many may go unheard
CHANCE_MISSES = 0.25  # when more of the other hints are useless too, it may be chance


@dataclass(slots=True)
class HintResult:
    """What came of one stamp."""

    fault: CloseCause | None  # why its hint was of no use
    gain_s: float
    changed: frozenset[int]  # the fields in which a guess would have been wrong
    unchecked: bool = False


class Audit:
    def __init__(self, layout: Layout, tick_rate: float) -> None:
        self.judged_from: float = math.inf  # before this stamp, only lies count
        self.lied = False
        self._layout = layout
        self._tick_rate = tick_rate
        self._size = max(4, round(WINDOW_S * tick_rate))
        self._heard: dict[int, tuple[bytes, float]] = {}  # by stamp: the row, and when
        self._told: dict[int, bytes] = {}  # the server's rows
        self._findings: dict[int, HintResult] = {}
        self._guess = layout.default
        self._misses: list[deque[bool]] = [deque(maxlen=CHANGES) for _ in layout.fields]
        self._missed_in_this_run: set[int] = set()
        self._feints: deque[int] = deque(maxlen=FEINTS)
        self._was_unchecked = False

    @property
    def gain_s(self) -> float:
        return sum(each.gain_s for each in self._findings.values()) / (len(self._findings) or 1)

    def hear(self, stamp: int, row: bytes, arrival: float) -> bool:
        """Takes a hint, and returns whether it is new."""
        if stamp in self._heard:
            self.lied |= row != self._heard[stamp][0]
            return False
        self._heard[stamp] = row, arrival
        self.lied |= row != self._told.get(stamp, row)
        finding = self._findings.get(stamp)
        if finding is not None and finding.fault is CloseCause.LOSSY:
            finding.fault = CloseCause.SLOW
        return True

    def check(self, relayed: ReceivedInput, echoed_at: float) -> None:
        """Takes the server's word on a stamp, whose tick's snapshot came at `echoed_at`."""
        stamp, mark, row = relayed
        hint, arrival = self._heard.get(stamp, (None, math.inf))
        if mark is Mark.MISSING:
            if hint is not None and stamp >= self.judged_from:
                self._add(
                    stamp, HintResult(CloseCause.UNRELIABLE, 0.0, frozenset(), unchecked=True)
                )
            return
        self._told[stamp] = row
        self.lied |= hint is not None and hint != row
        if stamp >= self.judged_from:
            gain_s = max(0.0, echoed_at - arrival)
            fault = _fault(hint is not None, mark, gain_s)
            self._add(stamp, HintResult(fault, 0.0 if fault else gain_s, self._changes_in(row)))
        self._guess = self._layout.reset(row, self._layout.once)

    def forget_before(self, stamp: float) -> None:
        self._heard = {each: hint for each, hint in self._heard.items() if each >= stamp}
        self._told = {each: row for each, row in self._told.items() if each >= stamp}

    def verdict(self) -> CloseCause | None:
        """Why to stop sharing for a while, if there is a reason."""
        findings = list(self._findings.values())
        faults = [each.fault for each in findings if each.fault is not None]
        if not faults:
            return None
        if self._withholds(findings):
            return CloseCause.WITHHELD
        if self._goes_unchecked(findings):
            return CloseCause.UNRELIABLE
        if len(faults) <= MOST_USELESS * self._size:
            return None
        fault = statistics.mode(faults)
        latest = findings[-math.ceil(SILENCE_S * self._tick_rate) :]
        return (
            CloseCause.SILENT if all(each.fault is CloseCause.LOSSY for each in latest) else fault
        )

    def _add(self, stamp: int, finding: HintResult) -> None:
        self._findings[stamp] = finding
        if len(self._findings) > self._size:
            del self._findings[next(iter(self._findings))]
        if finding.unchecked and not self._was_unchecked:
            self._feints.append(stamp)
        self._was_unchecked = finding.unchecked
        # An outage takes many changes at one blow, and so counts as one miss.
        missed = finding.fault is not None
        if not missed:
            self._missed_in_this_run.clear()
        for field in finding.changed - self._missed_in_this_run:
            self._misses[field].append(missed)
        if missed:
            self._missed_in_this_run |= finding.changed

    def _changes_in(self, row: bytes) -> frozenset[int]:
        if row == self._guess:
            return frozenset()
        words, guessed = words_of(row), words_of(self._guess)
        return frozenset(
            field
            for field, span in enumerate(self._layout.spans)
            if words[span.start : span.stop] != guessed[span.start : span.stop]
        )

    def _withholds(self, findings: list[HintResult]) -> bool:
        for field, misses in enumerate(self._misses):
            if sum(misses) > MOST_MISSED:
                others = [each.fault is not None for each in findings if field not in each.changed]
                if sum(others) < CHANCE_MISSES * len(others):
                    return True
        return False

    def _goes_unchecked(self, findings: list[HintResult]) -> bool:
        feints = self._feints
        if len(feints) == FEINTS and feints[-1] - feints[0] < FEINTS_WITHIN_S * self._tick_rate:
            return True
        return sum(each.unchecked for each in findings) > MOST_UNCHECKED * self._size


def _fault(heard: bool, mark: Mark, gain_s: float) -> CloseCause | None:
    if not heard:
        return CloseCause.LOSSY
    if mark is Mark.LATE:
        return CloseCause.UNRELIABLE
    return CloseCause.SLOW if gain_s < MIN_GAIN_S else None
