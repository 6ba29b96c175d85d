"""`ping` output from Windows, in any language: a line for each request, played one a second.

There are no sequence numbers, so lines are told apart by shape. A reply ends in a time, a failure
is a sentence, and a heading ends in a colon. The summary's counts check that reading. A logger
may have put anything before each line.
"""

import re
from collections.abc import Iterator

from foretick.link.formats.text import Line, TextFile
from foretick.link.trace import Delays, Trace

# "time=12ms TTL=57", "Zeit<1ms TTL=57"; over IPv6 there is no TTL.
REPLY = re.compile(
    r":.*(?P<sign>[=<]) ?(?P<ms>\d+) ?(?:ms|[^\x00-\x7f]+)\.?(?:\s+TTL ?= ?\d*)?\s*$", re.IGNORECASE
)
# "Sent = 4, Received = 3, Lost = 1". The next line with three figures has the times.
COUNTS = re.compile(r":.*= (\d+)[^=]*= (\d+)[^=]*= (\d+)[^=]*$")
ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|::|(\w+:){4}")
# The ideographic full stop is also given as it looks when a legacy code page is read as Latin-1.
FULL_STOPS = (
    ".",
    "。",
    *("。".encode(page).decode("latin-1") for page in ("gbk", "big5", "shift_jis")),
)
WORD = re.compile(r"[^\W\d]{3}")

INTERVAL_MS = 1000
UNDER_ONE_MS = 0.5


def read(text: TextFile) -> Trace | None:
    if not any(_reply(line) for line in text.lines):
        return None
    halves: list[float | None] = []
    has_header = has_reply = in_summary = False
    rejections = 0  # failures that a router reported, which ping counts as received
    lines = [line for line, following in _pairs(text.lines) if not _is_only_prefix(line, following)]
    for line, following in _pairs(lines):
        if reply := _reply(line):
            halves.append((UNDER_ONE_MS if reply["sign"] == "<" else int(reply["ms"])) / 2)
            has_reply, in_summary = True, False
        elif "TTL=" in line.text:
            raise text.error(line.number, f"this reply has no time in ms: {line.excerpt}")
        elif counts := COUNTS.search(line.text):
            if not in_summary and (cause := _contradiction(counts, halves, rejections, has_header)):
                raise text.error(line.number, cause)
            in_summary = True
        elif _is_failure(line):
            halves.append(None)
            rejections += bool(ADDRESS.search(line.text))
            in_summary = False
        elif line.text.rstrip().endswith((":", "\uff1a")):
            if following and (_reply(following) or _is_failure(following)):
                if has_header or has_reply:
                    raise text.error(line.number, "a second ping starts here: keep one to a file")
                has_header = True
                halves.clear()  # any sentence so far was a title
        elif has_reply and following and not in_summary and WORD.search(line.text):
            raise text.error(line.number, f"{line.excerpt} is neither a reply nor a failure")
    delays = Delays.of(range(0, len(halves) * INTERVAL_MS, INTERVAL_MS), halves)
    return Trace(text.path.name, delays, delays)


def _contradiction(
    counts: re.Match[str], halves: list[float | None], rejections: int, has_header: bool
) -> str | None:
    sent, received, lost = map(int, counts.groups())
    replies = len(halves) - halves.count(None)
    # Ctrl-C can leave one request without its line. Without a header, more may have been cut off.
    unprinted = sent - len(halves)
    if has_header and unprinted not in (0, 1):
        return f"ping counted {sent} requests, but the file holds {len(halves)}"
    if received < replies or (has_header and received > replies + rejections + unprinted):
        return f"ping counted {received} replies, but the file holds {replies}"
    if received + lost != sent:
        return f"{received} received and {lost} lost are not the {sent} that were sent"
    return None


def _pairs(lines: list[Line]) -> Iterator[tuple[Line, Line | None]]:
    return zip(lines, [*lines[1:], None], strict=True)


def _is_only_prefix(line: Line, following: Line | None) -> bool:
    """What a logger makes of a blank line is how the next line starts, but for its digits."""
    if following is None:
        return False
    shape, next_shape = (re.sub(r"\d+", "0", each.text).strip() for each in (line, following))
    return next_shape.startswith(shape) and next_shape != shape


def _reply(line: Line) -> re.Match[str] | None:
    return None if line.text.count(" = ") > 1 else REPLY.search(line.text)


def _is_failure(line: Line) -> bool:
    sentence = line.text.rstrip()
    return sentence.endswith(FULL_STOPS) and "=" not in sentence and bool(sentence.strip(". "))
