"""`ping` output from Windows, in any language: a line for each request, played one a second.

There are no sequence numbers, so lines are told apart by shape. A reply ends in a time, a failure
is a sentence, and a heading ends in a colon. The summary's count checks that reading.
"""

import re

from foretick.link.formats.text import Line, TextFile
from foretick.link.trace import Delays, Trace

# "time=12ms TTL=57", "Zeit<1ms TTL=57"; over IPv6 there is no TTL.
REPLY = re.compile(
    r":.*(?P<sign>[=<]) ?(?P<ms>\d+) ?(?:ms|[^\x00-\x7f]+)\.?(?:\s+TTL ?= ?\d*)?\s*$", re.IGNORECASE
)
# "Sent = 4, Received = 3, Lost = 1", and not "Minimum = 9ms, Maximum = 12ms, Average = 10ms"
COUNTS = re.compile(r":[^=]*= (?P<sent>\d+)[^=]*= \d+[^=]*= \d+")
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
    for line, following in zip(text.lines, [*text.lines[1:], None], strict=True):
        if reply := _reply(line):
            halves.append((UNDER_ONE_MS if reply["sign"] == "<" else int(reply["ms"])) / 2)
            has_reply, in_summary = True, False
        elif "TTL=" in line.text:
            raise text.error(line.number, f"this reply has no time in ms: {line.excerpt}")
        elif counts := COUNTS.search(line.text):
            # Ctrl-C can leave one request without its line.
            if has_header and int(counts["sent"]) - len(halves) not in (0, 1):
                cause = f"ping counted {counts['sent']} requests, but the file holds {len(halves)}"
                raise text.error(line.number, cause)
            in_summary = True
        elif _is_failure(line):
            halves.append(None)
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


def _reply(line: Line) -> re.Match[str] | None:
    return None if line.text.count(" = ") > 1 else REPLY.search(line.text)


def _is_failure(line: Line) -> bool:
    sentence = line.text.rstrip()
    return sentence.endswith(FULL_STOPS) and "=" not in sentence and bool(sentence.strip(". "))
