"""Recorded links, in each format that `lab.Link.from_file` reads."""

import math
import tempfile
from pathlib import Path
from unittest import mock

from foretick.link.formats import read_trace, unix_ping
from tests.link.test_formats import CSV, LINUX, MACOS, MAHIMAHI, WINDOWS

_MAX_REQUESTS = 20_000  # the real limit rightly allows more memory than the runner does


def seeds() -> list[bytes]:
    stamped = [
        "".join(stamp.format(n) + line for n, line in enumerate(log.splitlines(keepends=True)))
        for log in (LINUX, WINDOWS)
        for stamp in ("[17096328{:02}.25] ", "2024-03-05 10:00:{:02} ")
    ]
    return [text.encode() for text in (CSV, LINUX, MACOS, WINDOWS, MAHIMAHI, *stamped)]


def run(data: bytes) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(unix_ping, "MAX_REQUESTS", _MAX_REQUESTS),
    ):
        path = Path(folder, "trace.txt")
        path.write_bytes(data)
        try:
            trace = read_trace(path)
        except ValueError as error:
            assert str(error).startswith(f"{path}, line "), error
            return
    for direction in trace.up, trace.down:
        assert 0 < direction.length_ms < math.inf
        for at_ms in 0, 1234.5, direction.length_ms:
            assert 0 <= (direction.delay_ms(at_ms) or 0) < math.inf
