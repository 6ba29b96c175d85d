"""Foretick on a Python with no threads and no processes, as a browser's is."""

from tests.runtime.rig import run

PROGRAM = """
import sys, threading

def refuse(thread):
    raise RuntimeError("can't start new thread")

threading.Thread.start = refuse
sys.modules["_multiprocessing"] = sys.modules["_posixshmem"] = None

import foretick as ft
from foretick import lab
from tests.runtime.games import Keys, Walk, Walker

with lab.Match(Walk(), record=sys.argv[1]) as match:
    client = match.join(link=lab.Link(rtt_ms=100))
    for _ in range(180):
        client.update(Keys(move=1))
        match.advance(1 / 60)
(walker,) = match.world.all(Walker)
replay = ft.Replay(Walk, sys.argv[1])
(recorded,) = replay.update(100).all(Walker)
assert replay.complete and recorded.x == walker.x > 0 and callable(ft.host)
print(*sys.modules)
"""


def test_lab_plays_and_records_with_no_threads_processes_or_command_line(tmp_path):
    result = run("-c", PROGRAM, tmp_path / "match.ftk")
    errors = [line for line in result.stderr.splitlines() if "without a C compiler" not in line]
    assert (result.returncode, errors) == (0, [])
    imported = set(result.stdout.split())
    assert "foretick.lab" in imported
    assert not imported & {"multiprocessing", "typer", "rich", "click"}
