"""The arena's replay viewer."""

import pygame
import pytest
from typer.testing import CliRunner

import foretick as ft
from foretick import lab
from foretick.arena import Arena, read_map
from foretick.arena.viewer import Viewer
from foretick.cli import app
from tests.replay.test_format import GOLDEN


@pytest.fixture(autouse=True)
def unseen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    yield
    pygame.quit()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("arena") / "match.ftk"
    with lab.Match(Arena(bots=2), record=path) as match:
        match.advance(8 - 1 / 30)
        match.world.restart(Arena(map_text=read_map("pit"), bots=3))
        match.advance(4)
    return path


def test_keys_and_the_timeline_steer_the_replay(path):
    def send_reliable(kind, dt=0, **details):
        pygame.event.post(pygame.Event(kind, details))
        viewer.frame(dt)
        return replay.time

    replay = ft.Replay(Arena, path)
    viewer = Viewer(replay)
    assert send_reliable(pygame.KEYDOWN, 0.5, key=pygame.K_UP) == 1
    assert send_reliable(pygame.KEYDOWN, 0.5, key=pygame.K_SPACE) == 1
    assert send_reliable(pygame.KEYDOWN, key=pygame.K_RIGHT) == 6
    assert send_reliable(pygame.KEYDOWN, key=pygame.K_COMMA) == pytest.approx(6 - 1 / 30)
    line = viewer.timeline()
    assert send_reliable(pygame.MOUSEBUTTONDOWN, button=1, pos=line.center) == pytest.approx(
        6, abs=0.1
    )
    assert send_reliable(pygame.MOUSEMOTION, pos=(5000, 0)) == replay.duration
    assert replay.game.map_text == read_map("pit")
    send_reliable(pygame.MOUSEBUTTONUP, button=1, pos=(0, 0))
    assert send_reliable(pygame.KEYDOWN, key=pygame.K_HOME) == 0 and replay.game == Arena(bots=2)
    followed = []
    for _ in range(3):
        send_reliable(pygame.KEYDOWN, key=pygame.K_TAB)
        followed.append(replay.player)
    assert followed == [*viewer.players, None]


def test_command_shows_a_replay_or_says_why_not(path):
    def run(file):
        return CliRunner().invoke(app, ["arena", "replay", str(file), "--seconds", "0.1"])

    assert run(path).exit_code == 0
    assert "another game: 'Museum', not Arena" in run(GOLDEN).output
    assert "Cannot read" in run(path.with_name("missing")).output
