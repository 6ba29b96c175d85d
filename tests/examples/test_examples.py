import collections
import json
import math
import os
import re
import subprocess
import sys

import pygame
import pytest
from pygame import Vector2

pytest.importorskip("panda3d", reason="Panda3D has no build for this Python")

from examples import balls, coins, meteors_after, meteors_before, rifles, sumo
from foretick import lab
from tests.examples.running import ENVIRONMENT, EXAMPLES, ROOT, play_with_a_friend

FRAME_S = 1 / 60
LINK = lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02)


class Pair:
    """Ann plays, and Bob watches."""

    def __init__(self, game, idle):
        self.match = lab.Match(game, seed=1)
        self.ann, self.bob = (self.match.join(name, link=LINK) for name in ("Ann", "Bob"))
        self.idle = idle
        self.play(idle, 1)

    def play(self, controls, seconds):
        """Ann's views and Bob's."""
        views = []
        for _ in range(round(seconds / FRAME_S)):
            views.append((self.ann.update(controls), self.bob.update(self.idle)))
            self.match.advance(FRAME_S)
        return zip(*views, strict=True)


@pytest.mark.parametrize("name", ["coins", "meteors_after", "balls", "sumo", "rifles"])
def test_the_script_hosts_and_joins(name):
    assert play_with_a_friend(EXAMPLES / f"{name}.py") == ("played", "played")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "game", [coins.Coins, meteors_after.Meteors, balls.Balls, sumo.Sumo, rifles.Rifles]
)
def test_the_check_finds_nothing(game):
    lab.check(game(), seconds=3 if game is rifles.Rifles else 10)


def test_the_short_game_is_short_and_plain():
    source = (EXAMPLES / "coins.py").read_text()
    assert len(source.splitlines()) <= 70
    assert not re.search(r";|\bcast\b|\bAny\b|ignore|noqa|fmt:", source)


@pytest.mark.skipif(
    sys.platform == "win32" and "WINEPREFIX" in os.environ, reason="its Node.js crashes in Wine 8"
)
def test_pyright_finds_nothing_in_the_short_game(tmp_path):
    settings = {"typeCheckingMode": "strict", "extraPaths": [ENVIRONMENT["PYTHONPATH"]]}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable]
    command += ["--project", tmp_path, EXAMPLES / "coins.py"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, cwd=ROOT).stdout)
    assert (report["summary"]["filesAnalyzed"], report["generalDiagnostics"]) == (1, [])


def test_a_coin_scores_and_moves_to_the_same_place_for_all():
    pair = Pair(coins.Coins(), coins.Controls())
    pair.play(coins.Controls(x=1), 0.8)
    anns, bobs = pair.play(pair.idle, 1)
    truth = [coin.pos for coin in pair.match.world.all(coins.Coin)]
    assert Vector2(600, 300) not in truth
    for view in anns[-1], bobs[-1]:
        assert [pawn.score for pawn in view.all(coins.Pawn)] == [1, 0]
        assert [coin.pos for coin in view.all(coins.Coin)] == truth


def test_the_sprite_game_shoots_before_its_port(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "no-such-card")
    seen = set()

    def hold_space():
        sprites = meteors_before.sprites
        seen.update(type(sprite) for sprite in sprites)
        ship = next(sprite for sprite in sprites if isinstance(sprite, meteors_before.Ship))
        if ship.score:
            pygame.event.post(pygame.Event(pygame.QUIT))
        return collections.defaultdict(bool, {pygame.K_SPACE: True})

    meteors_before.Meteor().rect.center = (meteors_before.WIDTH / 2, meteors_before.HEIGHT - 120)
    monkeypatch.setattr(pygame.key, "get_pressed", hold_space)
    try:
        meteors_before.play()
    finally:
        pygame.quit()
    assert seen == {meteors_before.Ship, meteors_before.Bullet, meteors_before.Meteor}


def test_after_the_port_each_shot_sounds_once_and_hits_score():
    pair = Pair(meteors_after.Meteors(), meteors_after.Controls())
    firing, _ = pair.play(meteors_after.Controls(fire=True), 20)
    resting, _ = pair.play(pair.idle, 2)
    views = firing + resting
    bullets = {b.id for view in views for b in view.appeared(meteors_after.Bullet)}
    assert sum(len(view.events(meteors_after.Shot)) for view in views) == len(bullets)
    assert len(bullets) == pytest.approx(20 / 0.2, abs=2)
    score = pair.match.world.all(meteors_after.Ship)[0].score
    assert views[-1].mine(meteors_after.Ship).score == score > 0


def test_balls_scatter_and_the_server_mends_the_drift():
    pair = Pair(balls.Balls(), balls.Controls())
    racked = [ball.pos for ball in pair.match.world.all(balls.Ball)]
    pair.play(balls.Controls(x=1), 2)
    anns, bobs = pair.play(pair.idle, 10)
    truth = pair.match.world.all(balls.Ball)
    assert sum(abs(ball.pos - start) > 20 for ball, start in zip(truth, racked, strict=True)) > 3
    for view in anns[-1], bobs[-1]:
        assert max(abs(view.get(balls.Ball, ball.id).pos - ball.pos) for ball in truth) < 1


def test_a_wrestler_who_runs_off_falls_and_drops_in_again():
    pair = Pair(sumo.Sumo(), sumo.Controls())
    _, bobs = pair.play(sumo.Controls(x=1), 4)
    heights = [view.all(sumo.Wrestler)[0].pos.z for view in bobs]
    lowest = heights.index(min(heights))
    assert (heights[0], heights[lowest] < -15, heights[lowest + 1] > 4) == (0, True, True)


def test_a_rifle_hits_the_head_under_the_crosshair_of_one_who_strafes():
    pair = Pair(rifles.Rifles(bots=0), rifles.Controls())
    ann, bob = pair.match.world.all(rifles.Soldier)
    ann.pos, bob.pos = rifles.Vec3(3, -12, 0), rifles.Vec3(3, 12, 0)
    view, hits, cancelled = next(pair.play(pair.idle, 0.5))[-1], [], []
    for frame in range(120):
        gap = view.get(rifles.Soldier, bob.id).pos - view.mine(rifles.Soldier).pos
        yaw = math.degrees(math.atan2(-gap.x, gap.y))
        view = pair.ann.update(rifles.Controls(yaw=yaw, fire=frame in (30, 75)))
        pair.bob.update(rifles.Controls(right=1 if frame % 50 < 25 else -1))
        pair.match.advance(FRAME_S)
        hits += view.events(rifles.Hit)
        cancelled += view.cancelled(rifles.Hit)
    assert [hit.is_headshot for hit in hits] == [True, True]
    assert (cancelled, ann.kills, bob.deaths) == ([], 1, 1)


def test_a_soldier_jumps_on_to_the_platform_and_rides_it():
    pair = Pair(rifles.Rifles(bots=0), rifles.Controls())
    (platform,), ann = (
        pair.match.world.all(rifles.Platform),
        pair.match.world.all(rifles.Soldier)[0],
    )
    ann.pos = rifles.Vec3(-2.4, platform.pos.y + 1.5, 0)
    pair.play(rifles.Controls(right=1, jump=True), FRAME_S)
    pair.play(rifles.Controls(right=1), 0.45)
    pair.play(pair.idle, 1)
    seat, began = ann.pos - platform.pos, platform.pos.y
    pair.play(pair.idle, 3)
    assert ann.riding == platform.id and abs(platform.pos.y - began) > 0.2
    assert (ann.pos - platform.pos - seat).length() < 0.02
