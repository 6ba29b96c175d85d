"""Compiled and plain Python ends must be able to play together."""

import subprocess
import sys
from pathlib import Path

import pytest

from foretick.wire import row_delta
from tests.wire.stream import digest

ON_THE_FALLBACK = """
from fuzz import runner
runner.ignore_extensions()
from foretick.wire import row_delta
from tests.wire.stream import digest
assert row_delta.__file__.endswith(".py")
print(digest(range(4)))
"""


@pytest.mark.skipif(row_delta.__file__.endswith(".py"), reason="nothing is compiled")
def test_compiled_and_fallback_code_give_identical_bytes():
    command, root = [sys.executable, "-c", ON_THE_FALLBACK], Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == digest(range(4))
