"""Whatever the types and the edits, every client and the replay end equal to the server."""

import subprocess
import sys
from pathlib import Path

import pytest

import foretick as ft
from tests.state.random_edits import boxes_in, check_match

ON_THE_FALLBACK = """
from fuzz import runner
runner.ignore_extensions()
from foretick.world.values import tracker
from tests.state.random_edits import check_match
assert tracker.__file__.endswith(".py")
check_match(100)
"""


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_under_loss_and_rollback(seed, tmp_path):
    game, boxes = check_match(seed, record=tmp_path / "match.ftk")
    replay = ft.Replay(type(game), tmp_path / "match.ftk")
    replay.seek(replay.duration)
    assert boxes_in(replay.update(0), None) == boxes


def test_random_edits_in_plain_python():
    command, root = [sys.executable, "-c", ON_THE_FALLBACK], Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
