"""Reads traces as people save them. The content decides the format, not the file's name.

What cannot be read for certain raises a `ValueError` with the file, the line and the cause.
"""

from pathlib import Path

from foretick.link.formats import mahimahi, table, unix_ping, windows_ping
from foretick.link.formats.text import TextFile
from foretick.link.trace import Trace


def read_trace(path: Path) -> Trace:
    text = TextFile.read(path)
    for reader in (table, unix_ping, windows_ping, mahimahi):
        trace: Trace | None = reader.read(text)  # None if the file is in another format
        if trace is not None:
            return trace
    first = text.lines[0]
    raise text.error(
        first.number,
        "expected a CSV with the columns t_ms, up_ms and down_ms, ping output with at least one "
        f"reply, or a Mahimahi trace, but the file starts with {first.excerpt}",
    )
