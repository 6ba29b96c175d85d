"""When each ping was sent, by the timestamps that `ping` or a logger put before its lines.

A reply printed at 10:00:01.250 after 50 ms was sent at 10:00:01.200. That holds only for a fine
clock that is read as each line is printed. A logger's stamps may be whole seconds, or come in
bursts from a buffer, and then they give only the average interval.
"""

import re
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from foretick.link.formats.text import Line, TextFile

PINGS_OWN = re.compile(r"\s*\[(\d{9,10})([.,]\d+)\] ")  # ping -D
UNIX_TIME = re.compile(r"(?<![\w.:])([12]\d{9})([.,]\d+|\d{3})?(?![\w.])")  # in s or ms
ELAPSED = re.compile(r"\s*\[ *(\d+)([.,]\d+)?\]")  # seconds since some start
# What stands around it tells it from a part of an IPv6 address.
TIME_OF_DAY = re.compile(r"(?<![\da-f:])(\d\d?):(\d\d):(\d\d)([.,]\d+)?(?!:?[\da-f]|::)")

HALF_DAY_MS = 43_200_000  # a clock of 12 hours wraps at this, and one of 24 at twice this
CLOCK_SLACK_MS = 1000  # a timestamp is taken when its line is printed, which can be late
SHORTEST_COARSE_MS = 5000


class Stamp(NamedTuple):
    """The timestamp of one reply."""

    line_number: int
    printed_ms: float
    sent_ms: float
    is_fine: bool  # it has a fraction of a second


class SendTimes:
    """Gathers the replies' timestamps, and works out from them when each request was sent."""

    def __init__(self, text: TextFile) -> None:
        self._text = text
        self._stamps: dict[int, Stamp] = {}  # by sequence number, in the order of the lines
        self._are_pings_own = False

    def add(self, line: Line, sequence: int, rtt_ms: float) -> None:
        if own := PINGS_OWN.match(line.text):
            self._are_pings_own = True
            printed_ms, fraction = _ms(int(own[1]), own[2]), own[2]
        elif count := UNIX_TIME.search(line.text) or ELAPSED.match(line.text):
            printed_ms, fraction = _ms(int(count[1]), count[2]), count[2]
        elif clock := TIME_OF_DAY.search(line.text):
            seconds = (int(clock[1]) * 60 + int(clock[2])) * 60 + int(clock[3])
            printed_ms, fraction = _ms(seconds, clock[4]), clock[4]
            if previous := next(reversed(self._stamps.values()), None):
                printed_ms += round((previous.printed_ms - printed_ms) / HALF_DAY_MS) * HALF_DAY_MS
        else:
            return
        self._stamps[sequence] = Stamp(line.number, printed_ms, printed_ms - rtt_ms, bool(fraction))

    def of(self, sequences: range, stated_ms: float | None, usual_ms: float) -> list[float]:
        """`stated_ms` is the interval that the file gives, and `usual_ms` is ping's default."""
        if len(self._stamps) < 2:
            interval_ms = stated_ms or usual_ms
        elif self._are_exact():
            return self._exact(sequences)
        else:
            interval_ms = stated_ms or self._coarse_interval_ms(usual_ms)
        return [n * interval_ms for n in sequences]

    def _are_exact(self) -> bool:
        if not any(stamp.is_fine for stamp in self._stamps.values()):
            return False
        gaps_ms = [
            (later.sent_ms - earlier.sent_ms) / (after - before)
            for (before, earlier), (after, later) in pairwise(sorted(self._stamps.items()))
        ]
        is_steady = median(gaps_ms) > max(0.0, sum(gaps_ms) / len(gaps_ms) / 4)
        return self._are_pings_own or (is_steady and self._mostly_rise())

    def _mostly_rise(self) -> bool:
        """A clock is set back now and then, but the time since the line before falls often."""
        pairs = list(pairwise(stamp.printed_ms for stamp in self._stamps.values()))
        return sum(later < earlier for earlier, later in pairs) <= len(pairs) / 20

    def _coarse_interval_ms(self, usual_ms: float) -> float:
        (first, start), (last, end) = min(self._stamps.items()), max(self._stamps.items())
        span_ms = end.sent_ms - start.sent_ms
        if abs(span_ms - (last - first) * usual_ms) <= CLOCK_SLACK_MS:
            return usual_ms
        if span_ms < SHORTEST_COARSE_MS or not self._mostly_rise():
            cause = "the timestamps do not show how far apart the requests were"
            advice = "keep ping's summary, or put its command line with -i above the output"
            raise self._text.error(end.line_number, f"{cause}: {advice}")
        return span_ms / (last - first)

    def _exact(self, sequences: range) -> list[float]:
        """Requests without a timestamp are spread evenly among those with one."""
        known = sorted(self._stamps.items())
        (first, start), (last, end) = known[0], known[-1]
        interval_ms = max(0.0, end.sent_ms - start.sent_ms) / (last - first)

        times = [(n - first) * interval_ms for n in range(sequences.start, first + 1)]
        for (before, earlier), (after, later) in pairwise(known):
            if later.sent_ms < earlier.sent_ms - CLOCK_SLACK_MS:
                raise self._text.error(later.line_number, "the timestamps go back in time")
            step_ms = max(0.0, later.sent_ms - start.sent_ms - times[-1]) / (after - before)
            times += [times[-1] + n * step_ms for n in range(1, after - before + 1)]
        return times + [times[-1] + n * interval_ms for n in range(1, sequences.stop - last)]


def _ms(seconds: int, fraction: str | None) -> float:
    return (seconds + float("0." + (fraction or "0").lstrip(".,"))) * 1000
