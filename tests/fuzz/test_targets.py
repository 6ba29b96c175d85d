"""Each fuzz target as a seeded property test, and the runner's three kinds of finding."""

import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from fuzz import runner
from fuzz.inputs import mutations

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", runner.names())
def test_target_holds_on_mutated_inputs(name):
    target = runner.load(name)
    for data in itertools.islice(mutations(target.seeds(), seed=1), 1500):
        target.run(data)


def python(code):
    command = [sys.executable, "-c", f"from fuzz import runner\n{code}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)


def test_targets_hold_on_the_fallback():
    result = python("""
import itertools, sys
from fuzz.inputs import mutations
runner.ignore_extensions()
for target in map(runner.load, runner.names()):
    for data in itertools.islice(mutations(target.seeds(), seed=2), 300):
        target.run(data)
assert sys.modules["foretick.transport.netcode.packets"].__file__.endswith(".py")
""")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [("1 / 0", "ZeroDivision"), ("any(iter(int, 1))", "Timeout"), ("bytes(10**8)", "MemoryError")],
)
def test_planted_fault_is_found_and_its_input_saved(tmp_path, fault, words):
    result = python(f"""
import pathlib, types
target = types.SimpleNamespace(seeds=lambda: [b"seed"], run=lambda data: data == b"see" and {fault})
runner.load = lambda name: target
runner.HANG_S = 1
runner.run_blind("planted", 30, 1, pathlib.Path({str(tmp_path)!r}))
""")
    assert result.returncode != 0 and words in result.stderr
    assert (tmp_path / "input").read_bytes() == b"see"
