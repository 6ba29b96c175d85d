import os
import socket
import subprocess
import sys
from pathlib import Path

import pygame
import pytest

import foretick as ft
from foretick.arena import Arena, app
from foretick.arena.state import Controls, Pawn
from tests.cli.running import refusal, run
from tests.online.rig import RendezvousProgram

ANYWHERE = ("--address", "127.0.0.1:0")


@pytest.fixture(autouse=True)
def unseen(monkeypatch, tmp_path):
    for home in ("HOME", "USERPROFILE"):  # Joining keeps an identity there.
        monkeypatch.setenv(home, str(tmp_path))
    monkeypatch.delenv("FORETICK_RENDEZVOUS", raising=False)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setenv("PYTHONPATH", str(Path(ft.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.delenv("FORETICK_PASSWORD", raising=False)
    yield
    pygame.quit()


@pytest.fixture
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "no-such-driver")


def test_the_demo_plays_bots_at_150_ms(capsys, monkeypatch):
    seen = []
    frame = app.App.frame

    def watched(self, *arguments):
        frame(self, *arguments)
        seen.append((self.client.stats.rtt_ms, len(self.client.confirmed.all(Pawn))))

    monkeypatch.setattr(app.App, "frame", watched)
    assert run(capsys, "demo", "--seconds", 0.5, "--bots", 2).code == 0
    rtt_ms, pawns = seen[-1]
    assert rtt_ms >= 145 and pawns == 3


def test_with_no_display_the_demo_says_so_and_prints_a_lab_match(capsys, no_display):
    code, out, _ = run(capsys, "demo", "--seconds", 1, "--map", "pit")
    assert code == 0 and out.startswith("There is no display") and "Bot 4" in out


def test_a_friend_joins_with_the_invite_that_the_host_prints(capsys):
    command = [sys.executable, "-m", "foretick", "arena", "host", *ANYWHERE, "--name=Ann"]
    command += ["--map=pit", "--bots=1", "--password=sesame", "--seconds=60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
        try:
            invite = host.stdout.readline().split()[-1]
            joining = ("arena", "join", invite, "--name=Bob", "--seconds=0.2")
            assert "password" in refusal(capsys, *joining)
            assert run(capsys, *joining, "--password=sesame", "--spectate").code == 0
            with ft.join(Arena, invite, name="Cy", password="sesame") as cy:
                assert cy.game.map.size == (26, 16)
                assert {"Ann", "Bolt", "Cy"} <= {p.name for p in cy.update(Controls()).players}
        finally:
            host.terminate()


def test_a_friend_joins_with_the_code_that_the_host_prints(capsys, monkeypatch):
    command = [sys.executable, "-m", "foretick", "arena", "host", *ANYWHERE, "--seconds=60"]
    with RendezvousProgram() as rendezvous:
        command += ["--rendezvous", rendezvous.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
            try:
                _, code = (host.stdout.readline().split()[-1] for _ in range(2))
                monkeypatch.setenv("FORETICK_RENDEZVOUS", rendezvous.url)
                assert run(capsys, "arena", "join", code.lower(), "--seconds=0.2").code == 0
            finally:
                host.terminate()


def test_a_busy_port_gets_one_sentence(capsys):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert str(port) in refusal(capsys, "arena", "host", "--address", f"127.0.0.1:{port}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("demo", "--map", "kep"), "keep, bridges, pit"),
        (("demo", "--bots", 99), "from 0 to 15"),
        (("demo", "--seconds", 0), "above 0"),
        (("demo", "--name", " "), "not empty"),
        (("arena", "host", *ANYWHERE, "--score-limit", 0), "1 or more"),
        (("arena", "host", *ANYWHERE, "--password", ""), "let anyone in"),
        (("arena", "join", "127.0.0.1:1/short"), "not an invite"),
        (("arena", "join"), "ADDRESS"),
        (("arena", "--name=Ann", "host", *ANYWHERE), "after the command"),
        (("arena", "host", *ANYWHERE, "--rendezvous=nowhere"), "not the URL of a rendezvous"),
    ],
)
def test_a_bad_argument_gets_one_sentence(capsys, arguments, cause):
    assert cause in refusal(capsys, *arguments)


def test_hosting_with_no_display_points_to_the_dedicated_server(capsys, no_display):
    assert "foretick serve" in refusal(capsys, "arena", "host", *ANYWHERE)


def test_the_menu_with_no_display_says_so(capsys, no_display):
    assert "no display" in refusal(capsys, "arena")


def test_without_pygame_the_demo_names_what_to_install():
    blocked = "import sys; sys.modules['pygame'] = None; from foretick.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", blocked, "demo"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("The arena needs pygame-ce")
