"""`ping` output with sequence numbers (Linux, macOS, BusyBox), in any language.

A request is lost unless a reply to it turns up, however late; only its first reply counts.
Requests are timed by exact timestamps, else by the summary's total time, else by the `-i` of a
command line saved with the output, else by coarse timestamps, else at one a second.

A logger may have put anything before each line, so no pattern counts from a line's start.
"""

import re
from dataclasses import dataclass, field

from foretick.link.formats.text import Line, TextFile
from foretick.link.formats.timestamps import SendTimes
from foretick.link.trace import Delays, Trace

DECIMAL = r"\d+(?:[.,]\d+)?"
HEADER = re.compile(r"\bPING6?\b.*\d.*\b(\d+\(\d+\)|\d+ \D+$|-->)")
SEQUENCE = re.compile(r"\b(?:icmp_[sr]eq[= ]|seq=)(\d{1,9})\b")
HOPS = re.compile(r"\b(?:ttl|hlim)=", re.IGNORECASE)
# "time=12.3 ms", "время=12,3 мс": a translation of the unit is never ASCII.
RTT = re.compile(rf"[=<]\s*({DECIMAL})\s*(?:ms|[^\x00-\x7f])")
# "9 packets transmitted, 8 received, 11% packet loss, time 8012ms"
WORDS = r"(?=\D*[^\W\d])(?=\D*[\s,\uff0c\u3001])[^\d%]+"  # unlike what parts an address
SUMMARY = re.compile(
    rf"(?<!\d)(?P<sent>\d+){WORDS}(?P<received>\d+){WORDS}"
    rf"(?:(?P<loss>{DECIMAL}) ?%|% ?(?P<loss_after_sign>{DECIMAL}))"
    r"(?:\D*(?P<ms>\d+) ?(?:ms|[^\x00-\x7f]))?"
)
SIDE_COUNTS = re.compile(r"(?<=[\s,\uff0c])\+\d+|\d+ duplicates")  # "+2 errors"; BusyBox has no +
INTERVAL = re.compile(rf"\bping6?\b.* -[A-Za-z]*i ?({DECIMAL}|\.\d+)")

SEQUENCE_WRAP = 65536
MAX_REQUESTS = 10_000_000  # so that one damaged number cannot fill the memory with losses
USUAL_INTERVAL_MS = 1000.0


@dataclass
class PingRun:
    """What the lines say, by sequence numbers that do not wrap."""

    send_times: SendTimes
    rtts_ms: dict[int, float] = field(default_factory=dict)
    damaged: int = 0  # replies that ping printed, but did not count as received
    line_numbers: dict[int, int] = field(default_factory=dict)
    highest: int | None = None
    has_header: bool = False
    counts_from: int = 1
    requests: int | None = None
    interval_ms: float | None = None


def read(text: TextFile) -> Trace | None:
    if not any(SEQUENCE.search(line.text) for line in text.lines):
        return None
    run = PingRun(SendTimes(text))
    for line in text.lines:
        if sequence := SEQUENCE.search(line.text):
            _read_packet(text, line, sequence, run)
        elif HEADER.search(line.text):
            if run.highest is not None:
                raise text.error(line.number, "a second ping starts here: keep one to a file")
            run.has_header = True
        elif run.highest is None:
            if interval := INTERVAL.search(line.text):
                run.interval_ms = _number(interval[1]) * 1000
        elif summary := SUMMARY.search(SIDE_COUNTS.sub("", line.text)):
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
    delays = Delays.of(run.send_times.of(sequences, run.interval_ms, USUAL_INTERVAL_MS), halves)
    return Trace(text.path.name, delays, delays)


def _read_packet(text: TextFile, line: Line, match: re.Match[str], run: PingRun) -> None:
    rest = line.text[match.end() :]
    if SEQUENCE.search(rest):
        raise text.error(line.number, f"this line has two sequence numbers: {line.excerpt}")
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
        run.damaged += "!" in rest  # "(BAD CHECKSUM!)"
        run.send_times.add(line, sequence, run.rtts_ms[sequence])
    elif "!" not in rest:  # "(DUP!)"
        cause = f"request {match[1]} was answered on line {run.line_numbers[sequence]} already"
        raise text.error(line.number, f"{cause}: keep one ping to a file")


def _read_summary(text: TextFile, line: Line, summary: re.Match[str], run: PingRun) -> None:
    requests, received = int(summary["sent"]), int(summary["received"])
    loss = _number(summary["loss"] or summary["loss_after_sign"])
    replies, first, last = len(run.rtts_ms), min(run.line_numbers), max(run.line_numbers)
    # Without its header, the file may be only the end of a run, and so hold fewer replies.
    if received < replies - run.damaged or (run.has_header and received > replies):
        cause = f"ping counted {received} replies, but the file holds {replies}"
        raise text.error(line.number, cause)
    if requests < (numbered := last - min(first, run.counts_from) + 1):
        cause = f"ping counted {requests} requests, but the lines number {numbered}"
        raise text.error(line.number, cause)
    if (unanswered := last - first + 1 - replies) > requests - received:
        cause = f"ping counted {requests - received} losses, but {unanswered} replies are missing"
        raise text.error(line.number, cause)
    if abs(100 * (requests - received) / requests - loss) > 1:
        cause = f"{received} replies to {requests} requests are not the {loss:g}% loss that it says"
        raise text.error(line.number, cause)
    run.requests = requests
    if summary["ms"] and int(summary["ms"]) and requests > 1:
        run.interval_ms = int(summary["ms"]) / (requests - 1)


def _number(digits: str) -> float:
    return float(digits.replace(",", "."))
