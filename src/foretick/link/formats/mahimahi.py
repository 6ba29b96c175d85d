"""Mahimahi traces: each line is a time, in ms, at which the link can deliver a packet.

`NAME.up` and `NAME.down` are the two directions of one link. A file alone serves as both.
"""

import re
from itertools import dropwhile

from foretick.link.formats.text import Line, TextFile
from foretick.link.trace import Deliveries, Trace

TIME = re.compile(r'\s*"?(\d{1,15})"?\s*')
DIRECTION = re.compile(r"(?<=\.)(up|down)(?=(\.txt)?$)", re.IGNORECASE)


def read(text: TextFile) -> Trace | None:
    if not any(TIME.fullmatch(line.text) for line in text.lines):
        return None
    name = text.path.name
    own = _deliveries(text)
    if direction := DIRECTION.search(name):
        is_up = direction[0].lower() == "up"
        other = "down" if is_up else "up"
        other = other.upper() if direction[0].isupper() else other
        twin_path = text.path.with_name(DIRECTION.sub(other, name))
        if twin_path.exists():
            twin = _deliveries(TextFile.read(twin_path))
            return Trace(name, own, twin) if is_up else Trace(name, twin, own)
    return Trace(name, own, own)


def _deliveries(text: TextFile) -> Deliveries:
    times: list[int] = []
    for line in dropwhile(_is_title, text.lines):
        match = TIME.fullmatch(line.text)
        if not match:
            cause = f"a Mahimahi trace has one whole number of ms a line, not {line.excerpt}"
            raise text.error(line.number, cause)
        time = int(match[1])
        if times and time < times[-1]:
            cause = f"a Mahimahi trace lists rising times, but {time} follows {times[-1]}"
            raise text.error(line.number, cause)
        times.append(time)
    if not any(times):
        raise text.error(text.lines[-1].number, "a Mahimahi trace must end after 0 ms")
    return Deliveries(tuple(times))


def _is_title(line: Line) -> bool:
    return any(character.isalpha() for character in line.text)
