"""`ping` output with sequence numbers (Linux, macOS, BusyBox), in any language.

A request is lost unless a reply to it turns up, however late; only its first reply counts.
Requests are timed by the lines' timestamps, else by the summary's total time, else by the `-i`
of a command line saved with the output, else at one a second.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from foretick.link.formats.text import Line, TextFile
from foretick.link.trace import Delays, Trace

DECIMAL = r"\d+(?:[.,]\d+)?"
HEADER = re.compile(r"\bPING6?\b.*\d.*\b(\d+\(\d+\)|\d+ \D+$|-->)")
SEQUENCE = re.compile(r"\b(?:icmp_[sr]eq[= ]|seq=)(\d{1,9})\b")
HOPS = re.compile(r"\b(?:ttl|hlim)=", re.IGNORECASE)
# "time=12.3 ms", "время=12,3 мс": a translation of the unit is never ASCII.
RTT = re.compile(rf"[=<]\s*({DECIMAL})\s*(?:ms|[^\x00-\x7f])")
# "9 packets transmitted, 8 received, 11% packet loss, time 8012ms"
SUMMARY = re.compile(
    r"^\D*(?P<sent>\d+)\D+?(?P<received>\d+)\D.*%(?:\D*(?P<ms>\d+) ?(?:ms|[^\x00-\x7f])\D*$)?"
)
INTERVAL = re.compile(rf"\bping6?\b.* -[A-Za-z]*i ?({DECIMAL}|\.\d+)")
EPOCH = re.compile(rf"\s*\[({DECIMAL})\]")  # ping -D
TIME_OF_DAY = re.compile(r"\s*(\d\d):(\d\d):(\d\d\.\d+) ")  # ping --apple-time

SEQUENCE_WRAP = 65536
MAX_REQUESTS = 10_000_000  # so that one damaged number cannot fill the memory with losses
DAY_MS = 86_400_000
DEFAULT_INTERVAL_MS = 1000.0
CLOCK_SLACK_MS = 1000  # a timestamp is taken when its line is printed, which can be late


@dataclass
class PingRun:
    """What the lines say, by sequence numbers that do not wrap."""

    rtts_ms: dict[int, float] = field(default_factory=dict)
    sent_at_ms: dict[int, float] = field(default_factory=dict)
    line_numbers: dict[int, int] = field(default_factory=dict)
    highest: int | None = None
    has_header: bool = False
    counts_from: int = 1
    requests: int | None = None
    interval_ms: float = DEFAULT_INTERVAL_MS


def read(text: TextFile) -> Trace | None:
    if not any(SEQUENCE.search(line.text) for line in text.lines):
        return None
    run = PingRun()
    for line in text.lines:
        if sequence := SEQUENCE.search(line.text):
            _read_packet(text, line, sequence, run)
        elif HEADER.search(line.text):
            if run.highest is not None:
                raise text.error(line.number, "a second ping starts here: keep one to a file")
            run.has_header = True
        elif run.highest is None:
            if interval := INTERVAL.search(line.text):
                run.interval_ms = _number(interval[1]) * 1000 or DEFAULT_INTERVAL_MS
        elif summary := SUMMARY.search(line.text):
            _read_summary(text, line, summary, run)
        elif HOPS.search(line.text):
            raise text.error(line.number, f"this reply has no sequence number: {line.excerpt}")
    if not run.rtts_ms:
        raise text.error(text.lines[-1].number, "ping got no reply, so there is no delay to play")

    # Only the header and the summary reveal losses before the first line and after the last.
    first, last = min(run.line_numbers), max(run.line_numbers)
    if run.has_header:
        first = min(first, run.counts_from)
        last = max(last, first + (run.requests or 0) - 1)
    if last - first >= MAX_REQUESTS:
        cause = f"the numbers imply {last - first + 1} requests, and {MAX_REQUESTS} is the most"
        raise text.error(text.lines[-1].number, cause)
    sequences = range(first, last + 1)
    halves = [run.rtts_ms[n] / 2 if n in run.rtts_ms else None for n in sequences]
    delays = Delays.of(_send_times(text, run, sequences), halves)
    return Trace(text.path.name, delays, delays)


def _read_packet(text: TextFile, line: Line, match: re.Match[str], run: PingRun) -> None:
    rest = line.text[match.end() :]
    rtt = RTT.search(HOPS.sub("", rest))
    if line is text.lines[-1] and not rtt and (HOPS.search(rest) or " " not in rest.strip()):
        return  # ping was stopped in the middle of a line
    if not rtt and HOPS.search(rest):
        raise text.error(line.number, f"this reply has no time in ms: {rest.strip()!r}")

    sequence = int(match[1])
    if run.highest is not None:
        half = SEQUENCE_WRAP // 2
        sequence = run.highest + (sequence - run.highest + half) % SEQUENCE_WRAP - half
    run.highest = sequence if run.highest is None else max(sequence, run.highest)
    run.line_numbers.setdefault(sequence, line.number)
    if match[0].startswith("seq"):  # BusyBox
        run.counts_from = 0
    if not rtt:
        return

    if sequence not in run.rtts_ms:
        run.rtts_ms[sequence] = _number(rtt[1])
        if (stamp_ms := _stamp_ms(line, run)) is not None:
            run.sent_at_ms[sequence] = stamp_ms - run.rtts_ms[sequence]
    elif "!" not in rest:  # "(DUP!)"
        cause = f"request {match[1]} was answered on line {run.line_numbers[sequence]} already"
        raise text.error(line.number, f"{cause}: keep one ping to a file")


def _read_summary(text: TextFile, line: Line, summary: re.Match[str], run: PingRun) -> None:
    requests, received = int(summary["sent"]), int(summary["received"])
    if "/" in line.text or received > requests:
        return  # the interim "8/9 packets" that Ctrl-\ prints
    if run.has_header and received > len(run.rtts_ms):
        cause = f"ping counted {received} replies, but the file holds {len(run.rtts_ms)}"
        raise text.error(line.number, cause)
    run.requests = requests
    if summary["ms"] and int(summary["ms"]) and requests > 1:
        run.interval_ms = int(summary["ms"]) / (requests - 1)


def _stamp_ms(line: Line, run: PingRun) -> float | None:
    if epoch := EPOCH.match(line.text):
        return _number(epoch[1]) * 1000
    if clock := TIME_OF_DAY.match(line.text):
        stamp_ms = ((int(clock[1]) * 60 + int(clock[2])) * 60 + float(clock[3])) * 1000
        previous_ms = next(reversed(run.sent_at_ms.values()), stamp_ms)
        return stamp_ms + round((previous_ms - stamp_ms) / DAY_MS) * DAY_MS
    return None


def _send_times(text: TextFile, run: PingRun, sequences: range) -> list[float]:
    """Requests without a timestamp are spread evenly among those with one."""
    known = sorted(run.sent_at_ms.items())
    if len(known) < 2:
        return [n * run.interval_ms for n in sequences]
    (first, start_ms), (last, end_ms) = known[0], known[-1]
    interval_ms = max(0.0, end_ms - start_ms) / (last - first)

    times = [(n - first) * interval_ms for n in range(sequences.start, first + 1)]
    for (before, before_ms), (after, after_ms) in pairwise(known):
        if after_ms < before_ms - CLOCK_SLACK_MS:
            raise text.error(run.line_numbers[after], "the timestamps go back in time")
        step_ms = max(0.0, after_ms - start_ms - times[-1]) / (after - before)
        times += [times[-1] + n * step_ms for n in range(1, after - before + 1)]
    return times + [times[-1] + n * interval_ms for n in range(1, sequences.stop - last)]


def _number(digits: str) -> float:
    return float(digits.replace(",", "."))
