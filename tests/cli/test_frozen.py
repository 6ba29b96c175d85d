"""Freezes the arena from a wheel, as someone who ships a game would. It takes a few minutes.

FORETICK_WHEEL names a wheel built from this checkout.
"""

import os
import subprocess
import sysconfig
import time
import venv
from pathlib import Path

import pytest

import foretick as ft
from foretick.arena import Arena
from foretick.arena.state import Controls, Pawn

PATIENCE_S = 60


def frozen_arena(folder, environment):
    venv.create(folder / "venv", with_pip=True)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(folder / "venv")}))
    wheel = Path(os.environ["FORETICK_WHEEL"]).resolve()
    (folder / "arena.py").write_text("from foretick.cli import main\n\nmain()\n")
    for command in (
        [scripts / "pip", "install", f"{wheel}[demo]", "pyinstaller"],
        [scripts / "pyinstaller", "arena.py"],
    ):
        subprocess.run(command, cwd=folder, env=environment, check=True)
    (folder / "venv").rename(folder / "gone")
    return folder / "dist" / "arena" / "arena"


def names_with_pawns(invite, wanted):
    deadline = time.monotonic() + PATIENCE_S
    names = set()
    with ft.join(Arena, invite, name="Cy") as cy:
        while names != wanted and time.monotonic() < deadline:
            names = {pawn.owner.name for pawn in cy.update(Controls()).all(Pawn)}
            time.sleep(0.05)
    return names


@pytest.mark.skipif("FORETICK_WHEEL" not in os.environ, reason="FORETICK_WHEEL is unset")
def test_the_frozen_arena_hosts_and_joins(tmp_path):
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    environment.pop("PYTHONPATH", None)
    program = frozen_arena(tmp_path, environment)
    environment |= {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}  # for the identity
    environment.pop("FORETICK_RENDEZVOUS", None)
    started = []

    def start(*arguments):
        command = [program, "arena", *arguments, f"--seconds={2 * PATIENCE_S}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return started[-1]

    try:
        host = start("host", "--address=127.0.0.1:0", "--name=Ann", "--bots=1")
        line = host.stdout.readline()
        assert line, host.stderr.read()
        start("join", invite := line.split()[-1], "--name=Bob")
        everyone = {"Ann", "Bolt", "Bob", "Cy"}
        assert names_with_pawns(invite, everyone) == everyone
    finally:
        complaints = []
        for process in reversed(started):
            process.terminate()
            complaints.append(process.communicate(timeout=PATIENCE_S)[1])
    assert complaints == ["", ""]  # a build that lost its compiled modules would say so
