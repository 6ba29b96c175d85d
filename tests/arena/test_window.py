import subprocess
import sys

import pygame
import pytest

from foretick import lab
from foretick.arena import Arena, read_map
from foretick.arena.app import App, has_display, play
from foretick.arena.canvas import colour_of
from foretick.arena.drawing import Scene, draw
from foretick.arena.state import Controls, Pawn
from tests.arena.playing import FRAME, Table


@pytest.fixture(autouse=True)
def unseen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    yield
    pygame.quit()


class Window:
    def __init__(self, **settings):
        self.match = lab.Match(Arena(**settings), seed=1)
        self.client = self.match.join("Ann", link=lab.Link(rtt_ms=150, loss=0.01))
        self.app = App(self.client)
        self.wait(0.3)

    def wait(self, seconds):
        for _ in range(round(seconds / FRAME)):
            self.app.frame(FRAME, fps=60)
            self.match.advance(FRAME)

    def send_reliable(self, kind, **details):
        pygame.event.post(pygame.Event(kind, details))
        self.wait(FRAME)

    def press(self, key):
        self.send_reliable(pygame.KEYDOWN, key=key)


def test_importing_the_arena_is_silent_and_opens_nothing(monkeypatch):
    monkeypatch.delenv("PYGAME_HIDE_SUPPORT_PROMPT", raising=False)
    code = "import foretick.arena.app, pygame; print(pygame.display.get_init())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_has_display_follows_the_video_driver(monkeypatch):
    assert has_display()
    pygame.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "no-such-driver")
    assert not has_display()


@pytest.mark.parametrize("size", [(1280, 688), (700, 900)])
def test_a_view_and_the_game_are_enough_to_draw_each_pawn_in_its_colour(size):
    table = Table(read_map("pit"), names=("Ann", "Bob"))
    view, scene = table.views["Ann"], Scene(pygame.Surface(size))
    draw(view, table.clients["Ann"].game, None, scene, FRAME)
    assert len(view.all(Pawn)) == 2
    for pawn in view.all(Pawn):
        rim = scene.canvas.pixel(pawn.pos - (0.32, 0))
        drawn, wanted = scene.canvas.surface.get_at(rim), colour_of(pawn.owner)
        assert pygame.Vector3(drawn[:3]).distance_to(wanted[:3]) < 70


@pytest.mark.parametrize("size", [(1280, 688), (40, 30)])
def test_a_whole_round_is_drawn_in_any_window(size):
    match = lab.Match(Arena(bots=9, score_limit=2), seed=1)
    ann = match.join("A name of thirty-two letters 日本語")
    scene, lines = Scene(pygame.Surface(size)), set()
    for _ in range(150):
        draw(ann.update(Controls()), ann.game, ann.player, scene, 0.1)
        match.advance(0.1)
        lines |= {text for line in (*scene.feed.kills, *scene.feed.chat) for text, _ in line.parts}
    assert {" blasted ", " wins the round"} <= lines


def test_keys_change_the_lag_and_the_prediction():
    window = Window()
    client = window.client
    assert ("Simulated lag", "150 ms") in [row[:2] for row in window.app.overlay.rows(client)]
    window.press(pygame.K_1)
    assert client.link is None
    window.press(pygame.K_4)
    assert client.link == lab.Link(rtt_ms=300, loss=0.01)
    modes = []
    for key in (pygame.K_p, pygame.K_p, *[pygame.K_m] * 5):
        window.press(key)
        modes.append(client.prediction)
    assert modes == ["off", "auto", "full", "coarse", "nearby", "server", "auto"]


def test_the_overlay_keeps_the_cost_of_each_mode_that_was_tried():
    window = Window(bots=2)
    for _ in range(4):
        window.press(pygame.K_m)
        window.wait(0.4)
    names = [row[0].strip() for row in window.app.overlay.rows(window.client)]
    assert names[1:5] == ["full costs", "coarse costs", "nearby costs", "server costs"]


def test_a_spectator_predicts_nothing_until_they_play_again():
    window = Window()
    for watching, mode in ((True, "off"), (False, "auto")):
        window.press(pygame.K_v)
        window.wait(0.6)
        assert (window.app.pawn is None, window.client.prediction) == (watching, mode)


def test_the_chat_tells_who_comes_and_goes():
    window = Window()
    bob = window.match.join("Bob")
    window.wait(0.3)
    bob.close()
    window.wait(0.3)
    lines = ["".join(text for text, _ in line.parts) for line in window.app.scene.feed.chat]
    assert lines == ["Bob joined", "Bob left"]


def test_ghosts_trail_the_pawns():
    window = Window(bots=3)
    window.wait(0.5)
    surface = window.app.scene.canvas.surface
    pictures = []
    for window.app.ghosts in (False, False, True):
        window.app.frame(0, fps=60)
        pictures.append(pygame.image.tobytes(surface.subsurface(0, 0, 1000, 600), "RGB"))
    assert pictures[0] == pictures[1] != pictures[2]


def test_a_click_shorter_than_a_frame_fires():
    window = Window()
    window.send_reliable(pygame.MOUSEBUTTONDOWN, button=1)
    window.wait(0.5)
    assert window.match.world.all(Pawn)[0].reload_at > 0


def test_typing_chats_and_presses_no_other_key():
    window = Window()
    window.press(pygame.K_RETURN)
    window.press(pygame.K_p)
    window.send_reliable(pygame.TEXTINPUT, text="p" * 100)
    window.press(pygame.K_BACKSPACE)
    window.press(pygame.K_RETURN)
    window.wait(0.6)
    assert window.app.scene.feed.chat[0].parts[1][0] == ": " + "p" * 79
    assert window.client.prediction == "auto"


@pytest.mark.parametrize("text", ["\0", "\u0301", "\ufe0f", "\u200b"])
def test_text_that_cannot_be_seen_is_drawn_as_next_to_nothing(text):
    canvas = Scene(pygame.Surface((100, 100))).canvas
    assert canvas.text(text, topleft=(0, 0)).width < 12


def test_the_game_is_silent_without_an_audio_device(monkeypatch):
    assert Window().app.sounds.sounds
    pygame.quit()
    monkeypatch.setenv("SDL_AUDIODRIVER", "no-such-driver")
    window = Window()
    window.app.sounds.play("blast")
    assert not window.app.sounds.sounds


def test_the_game_is_silent_on_a_pygame_without_a_mixer():
    code = (
        "import sys; sys.modules['pygame.mixer'] = None\n"
        "from foretick.arena.sound import Sounds; print(Sounds().sounds)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{}"


def test_what_is_kept_from_earlier_frames_is_what_would_be_drawn_afresh():
    window = Window(bots=5, score_limit=2)
    scene, client = window.app.scene, window.client
    boards = set()
    for _ in range(60):
        window.match.advance(0.2)
        view, fresh = client.update(Controls()), Scene(pygame.Surface(scene.canvas.surface.size))
        for each in scene, fresh:
            draw(view, client.game, None, each, FRAME)
        sidebars = [each.canvas.surface.subsurface(each.canvas.sidebar) for each in (scene, fresh)]
        kept, drawn = (pygame.image.tobytes(sidebar, "RGB") for sidebar in sidebars)
        assert kept == drawn
        boards.add(kept)
    assert len(boards) > 2


def test_play_returns_in_time_and_can_spectate():
    match = lab.Match(Arena(), seed=1)
    ann = match.join("Ann")
    play(ann, spectate=True, seconds=0.1)
    for _ in range(30):
        ann.update(Controls())
        match.advance(FRAME)
    assert not match.world.all(Pawn) and not pygame.display.get_init()
