"""Follows the tutorial. A block's first line names its file, which it makes or changes."""

import subprocess
import sys

import pytest

from tests.docs.pages import blocks, commands
from tests.examples.running import ENVIRONMENT, play_with_a_friend, player
from tests.online.rig import RendezvousProgram

PAGE = "docs/tutorial.md"
STEPS = blocks(PAGE, "python", "diff")


def follow(steps, folder):
    for language, code in steps:
        heading, body = code.split("\n", 1)
        file = folder / heading.removeprefix("# ")
        file.write_text(body if language == "python" else patched(file.read_text(), body))
    return folder


def patched(text, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert text.count(old) == 1, f"The reader cannot tell where this is:\n{old}"
        text = text.replace(old, new)
    return text


def run(command, folder):
    arguments = [sys.executable, "-m", *command.split()]
    return subprocess.run(arguments, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)


def test_two_players_drive_in_the_first_window(tmp_path):
    assert play_with_a_friend(follow(STEPS[:2], tmp_path) / "play.py") == ("played", "played")


def test_a_friend_joins_the_finished_game_by_its_code(tmp_path, monkeypatch):
    script = follow(STEPS, tmp_path) / "play.py"
    with RendezvousProgram() as rendezvous:
        monkeypatch.setitem(ENVIRONMENT, "TANKS_RENDEZVOUS", rendezvous.url)
        with player(script) as host:
            code = host.readline().split()[-1]
            with player(script, code) as friend:
                assert len(code) == 6 and friend.readline().split()[-1] == code
                assert host.readline() == friend.readline() == "played\n"


@pytest.mark.parametrize("command", [c for c in commands(PAGE) if c != "python play.py"])
def test_each_command_succeeds(command, tmp_path):
    done = run(command, follow(STEPS, tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning" not in (done.stdout + done.stderr).lower()


def test_the_check_catches_the_suggested_mistake(tmp_path):
    rules = follow(STEPS, tmp_path) / "tanks.py"
    source = rules.read_text().replace("ahead * 400", "ahead * random.uniform(300, 400)")
    rules.write_text(f"import random\n{source}")
    done = run("foretick check tanks:Tanks --seconds 20", tmp_path)
    assert done.returncode == 1
    assert all(word in done.stdout + done.stderr for word in ("Shell.", "`random`", "tanks.py:"))
