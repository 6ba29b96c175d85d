import warnings

import pygame
import pytest

from examples import mine
from examples.mine import Cave, Choose, Controls, Locker, Mine, Miner, Tile, TogglePause
from foretick import lab
from tests.examples.running import ENVIRONMENT, EXAMPLES, play_with_a_friend

LINK = lab.Link(rtt_ms=120, jitter_ms=10, loss=0.02)
DOWN, IDLE = Controls(y=1), Controls()


def play(match, clients, controls, seconds, on_view=lambda view: None):
    """The first client's last view."""
    for _ in range(round(seconds * 30)):
        views = [client.update(controls) for client in clients]
        on_view(views[0])
        match.advance(1 / 30)
    return views[0]


def holes(view):
    return sum(
        tile is Tile.AIR for tiles in view.all(Cave)[0].tiles[:, mine.SKY_ROWS :] for tile in tiles
    )


def test_the_script_hosts_joins_and_saves(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setitem(ENVIRONMENT, variable, str(tmp_path))
    assert play_with_a_friend(EXAMPLES / "mine.py") == ("played", "played")
    files = sorted(path.name for path in (tmp_path / mine.FOLDER.name).iterdir())
    assert files == ["Guest.identity", "Host.identity", "world.save"]


def test_the_check_finds_nothing():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lab.check(Mine(), seconds=5, opening=mine.opening)
    assert caught == []


def test_nobody_digs_until_all_are_ready_and_only_the_host_pauses():
    match = lab.Match(Mine())
    ann, bob = clients = [match.join("Ann", link=LINK, host=True), match.join("Bob", link=LINK)]
    ann.send(Choose(team=0, ready=True))
    assert holes(play(match, clients, DOWN, 2)) == 0
    bob.send(Choose(team=1, ready=True))
    bob.send(TogglePause())
    view = play(match, clients, DOWN, 2)
    assert holes(view) > 2 and not view.paused and [m.team for m in view.all(Miner)] == [0, 1]
    ann.send(TogglePause())
    assert play(match, clients, DOWN, 2).paused


def test_the_tunnels_and_a_bag_are_still_there_tomorrow(tmp_path):
    path, identity = tmp_path / "save", tmp_path / "ann"
    with lab.Match(Mine(), save=path) as match:
        ann = match.join("Ann", link=LINK, identity=identity)
        ann.send(Choose(team=0, ready=True))
        play(match, [ann], DOWN, 12)
        today = play(match, [ann], IDLE, 1)
    with lab.Match(Mine(), save=path) as match:
        match.advance(65)
        impostor = match.join("Ann")
        view = play(match, [impostor], IDLE, 1)
        assert (view.mine(Miner).bag, view.all(Locker), len(match.world.all(Locker))) == ({}, (), 1)
        tomorrow = play(match, [match.join("Anne", identity=identity)], IDLE, 1)
    assert tomorrow.mine(Miner).bag == today.mine(Miner).bag != {}
    assert holes(tomorrow) == holes(today) > 10


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.font.init()
    yield mine.Window()
    pygame.quit()


def test_redrawing_what_changed_gives_the_same_picture_as_drawing_it_all(window):
    match = lab.Match(Mine())
    clients = [match.join(name, link=LINK) for name in ("Ann", "Bob")]
    for client in clients:
        client.send(Choose(team=0, ready=True))
    view = play(match, clients, DOWN, 3, lambda view: window.update_ground(view, view.all(Cave)[0]))
    window.draw(view, view.all(Cave)[0], view.mine(Miner))
    redrawn = pygame.image.tobytes(window.ground, "RGB")
    for x in range(mine.COLUMNS):
        for y in range(mine.SKY_ROWS, mine.ROWS):
            mine.draw_tile(window.ground, x, y, view.all(Cave)[0].tiles[x, y])
    assert holes(view) > 5 and pygame.image.tobytes(window.ground, "RGB") == redrawn
