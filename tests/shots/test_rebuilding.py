"""The server shows itself the view that the shooter had."""

import logging
import math
import subprocess
import sys
from pathlib import Path

import pytest

import foretick as ft
from foretick import lab
from tests.games.gallery import (
    NOTES,
    Controls,
    Disc,
    Drone,
    Gallery,
    Hat,
    Lift,
    Pawn,
    Range,
    describe,
    dodging,
    gap,
)

CLOSE = 0.03  # A pawn runs 0.17 in a tick.
LOSSY = lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02)
DRONES = 9  # Their table.
MODES = ["full", "coarse", "nearby", "server", "off"]


def tapping(frame):
    return frame % 9 == 3


def seated(game=None, mode="full", link=LOSSY, shares=False, **options):
    """Ann is in this mode, and Bob is cheap to run."""
    table = Range(game, max_future_ms=600, share_inputs=shares, **options)
    table.join("Ann", link=link, prediction=mode, share_inputs=shares)
    table.join("Bob", link=link, prediction="off", share_inputs=shares)
    table.play(0.7)
    return table


def duel(table, seconds=2, **rules):
    """Both fire, so that the server has to share its steps."""
    rules = rules or {"fire": tapping}
    table.play(seconds, Ann=dodging(1, table.fps, **rules), Bob=dodging(2, table.fps, **rules))
    table.play(0.3)
    return table.gaps("Ann")


@pytest.mark.parametrize("mode", MODES)
def test_every_field_is_as_it_was_drawn(mode):
    table = seated(mode=mode)
    gaps = duel(table, 1.8, fire=tapping, blink=lambda frame: frame % 50 == 10)
    assert len(gaps) == 12 and gaps[-1] < CLOSE
    assert table.clients["Ann"].stats.prediction == mode
    for _, seen, drawn, _ in table.notes("Ann"):
        for id, fields in drawn.items():
            for name, value in fields.items():
                if name == "heading":
                    assert abs((seen[id][name] - value + 180) % 360 - 180) < 2
                elif name in ("pos", "turn", "vel"):
                    assert seen[id][name] == pytest.approx(value, abs=CLOSE)
                else:
                    assert seen[id][name] == value
    assert max(gap(seen, present) for _, seen, _, present in table.notes("Ann")) > 0.5


@pytest.mark.parametrize("fps", [20, 100])
def test_held_fire_from_a_lift_at_another_rider(fps):
    table = seated(link=lab.Link(rtt_ms=150), fps=fps)
    table.pawn("Ann").riding = table.pawn("Bob").riding = table.world.all(Lift)[0].id
    table.play(0.5)
    gaps = duel(table, 1, hold=lambda frame: True)
    assert len(gaps) >= 29 and gaps[-1] < CLOSE


def test_predicted_and_late_spawns_are_where_they_were_drawn():
    gaps = duel(seated(), fire=tapping, throw=lambda frame: frame % 31 == 5)
    assert gaps[-1] < CLOSE


def test_a_peers_hints_are_allowed_for():
    table = seated(shares=True)
    table.match.link(*table.clients.values(), lab.Link(rtt_ms=40))
    table.play(1.5)
    assert duel(table, 1.5)[-1] < CLOSE
    assert table.clients["Ann"].peers[0].gain_ms > 50


def test_deferred_rows_are_as_the_client_had_them():
    table = seated(Gallery(drones=300), link=lab.Link(rtt_ms=50), max_byte_rate=5000, fps=30)
    table.leave("Bob")
    table.clients["Ann"].prediction = "off"
    table.play(2)
    table.play(0.7, Ann=lambda frame: Controls(fire=tapping(frame)))
    assert table.gaps("Ann")[-1] < 0.1
    accepted = next(iter(table.shots._shooters.values())).claims.deliveries.accepted
    assert max(tick - min(each.sent_at(DRONES).values()) for tick, each in accepted.items()) > 3


def test_deferred_far_rows_keep_their_velocity_in_server_mode():
    game, link = Gallery(drones=200), lab.Link(rtt_ms=50)
    table = seated(game, "server", link, max_byte_rate=7000, fps=30)
    table.leave("Bob")
    table.play(1.3)
    table.play(0.7, Ann=lambda frame: Controls(fire=tapping(frame)))
    errors = [
        math.dist(seen[id]["pos"], fields["pos"])
        for _, seen, drawn, _ in table.notes("Ann")
        for id, fields in drawn.items()
        if fields["type"] is Drone
    ]
    accepted = next(iter(table.shots._shooters.values())).claims.deliveries.accepted
    assert any(each.is_partial(DRONES) for each in accepted.values())
    assert sum(error < 0.15 for error in errors) > 0.9 * len(errors)


def test_a_fast_game_with_few_snapshots():
    assert duel(seated(Gallery(tick_rate=60, snapshot_rate=10)), 1.5)[-1] < CLOSE


def test_the_shooters_client_gets_exactly_what_it_drew_however_often_it_rolls_back():
    table = seated(Gallery(notes_predictions=True))
    duel(table, 1)
    notes = table.notes("Ann", is_server=False)
    exact = [asked for asked, seen, drawn, _ in notes if seen == drawn]
    assert len(set(exact)) == 7 and len(exact) > 14
    # The rest were made in the server's rebuilds, where it is the present.
    assert all(gap(seen, present) == 0 for _, seen, drawn, present in notes if seen != drawn)


def test_a_respawn_that_the_shooter_has_not_heard_of_is_not_in_the_view():
    table = seated(link=lab.Link(rtt_ms=200), fps=30)
    hold = {"hold": lambda frame: True}
    table.play(0.5, Ann=dodging(1, **hold), Bob=dodging(2, **hold))
    for pawn in table.world.all(Pawn):
        pawn.pos, pawn.deaths = (pawn.pos[0], 20), 1
        table.world.teleport(pawn)
    assert duel(table, 0.6, **hold)[-1] < 1  # They are 20 from where they were.
    bob = table.pawn("Bob").id
    lives = [(seen[bob]["deaths"], live[bob]["deaths"]) for _, seen, _, live in table.notes("Ann")]
    assert set(lives) == {(0, 0), (0, 1), (1, 1)}


class Gifts(Gallery):
    def step(self, world, dt):
        for player in world.players if world.tick % 8 == 0 else ():
            if world.is_server:
                world.spawn(Hat(), owner=player)
            world.spawn(Disc(until=world.tick + 12), owner=player)
        super().step(world, dt)


def test_a_spawn_for_the_shooter_is_in_the_view_only_if_they_predicted_it():
    table = seated(Gifts(), "server", lab.Link(rtt_ms=150), fps=30)
    table.play(0.7, Ann=Controls(hold=True))
    ann = table.clients["Ann"].player
    for _, *views, _ in table.notes("Ann"):
        seen, drawn = ({id for id in view if view[id]["owner"] == ann} for view in views)
        assert seen == drawn


def test_one_who_has_left_is_in_the_view_and_not_in_the_world():
    table = seated(link=lab.Link(rtt_ms=200), fps=30)
    bob = table.pawn("Bob").id
    table.play(0.3, Ann=Controls(hold=True))
    table.world.remove(table.pawn("Bob"))
    table.play(0.6, Ann=Controls(hold=True))
    found = {(bob in seen, bob in live) for _, seen, _, live in table.notes("Ann")}
    assert found == {(True, True), (True, False), (False, False)}


class Cloaks(Gallery):
    def can_see(self, world, player, entity):
        return not (isinstance(entity, Pawn) and entity.is_cloaked)


@pytest.mark.parametrize("game", [Cloaks(bots=1), Gallery(bots=1, view_distance=2)])
def test_it_never_holds_what_the_player_could_not_see(game):
    table = seated(game)
    bob = table.pawn("Bob")
    bob.is_cloaked, bob.pos = True, (40, 0)
    table.play(0.6)
    began = len(table.notes("Ann"))
    bobs = dodging(2, fire=tapping, throw=lambda frame: game.view_distance == 2)
    table.play(1, Ann=dodging(1, fire=tapping, look=lambda frame: frame % 9 == 7), Bob=bobs)
    notes = table.notes("Ann")[began:]
    assert len(notes) >= 5
    for _, seen, _, present in notes:
        assert bob.id in present
        assert bob.owner not in [fields["owner"] for fields in seen.values()]
    bots_views = [seen for on_server, _, who, _, seen, _ in NOTES if on_server and who == "Bot 0"]
    assert bob.id not in bots_views[-1]


def test_only_the_shooters_own_private_fields_are_in_it():
    table = seated(fps=30)
    duel(table, 0.5, fire=tapping, look=lambda frame: frame % 9 == 7)
    ann, bob = table.pawn("Ann").id, table.pawn("Bob").id
    assert {(s[ann]["ammo"], s[bob]["ammo"]) for _, s, _, _ in table.notes("Ann")} == {(9, 0)}


def test_it_is_the_present_with_nothing_aimed_and_in_a_hook():
    table = seated()
    duel(table, 0.5, look=tapping)
    assert [gap(seen, present) for _, seen, _, present in table.notes("Ann")] == [0, 0, 0]
    table.play(0.5, Ann=Controls(hold=True), Bob=dodging(2))
    world = table.world
    for whose in table.pawn("Ann"), world.players[0], None:
        assert gap(describe(world.as_seen_by(whose)), describe(world)) == 0
    seen = world.as_seen_by(table.pawn("Ann"))
    assert [pawn.id for pawn in seen.near(Pawn, table.pawn("Ann").pos, 0.1)] == [
        table.pawn("Ann").id
    ]
    assert seen.get(Pawn, None) is seen.get(Lift, table.pawn("Ann").id) is None


class Vandal(Gallery):
    def shoot(self, world, pawn, controls):
        for entity in world.as_seen_by(pawn).all(ft.Entity):
            if isinstance(entity, Pawn):
                entity.pos, entity.deaths = (99, 99), 99
                entity.bag.append(99)
                world.teleport(entity)
            elif hasattr(entity, "tiles"):
                entity.tiles[0, 0] = 9
        super().shoot(world, pawn, controls)


def test_changing_what_it_returns_changes_nothing():
    results = []
    for game in Gallery, Vandal:
        table = seated(game(notes_predictions=True), fps=30)
        duel(table, 0.5, fire=tapping, look=lambda frame: frame % 9 == 7)
        results.append((NOTES.copy(), describe(table.world), describe(table.view("Ann"))))
    assert results[0] == results[1]


def test_shots_go_on_after_a_pause_and_a_restart():
    table = seated(fps=30)
    table.world.pause()
    duel(table, 1)
    table.world.resume()
    table.play(0.5)
    table.world.restart(Gallery(balloons=2))
    duel(table, 0.6)
    old = len(table.notes("Ann"))
    duel(table, 1)
    assert all(seen.keys() == present.keys() for _, seen, _, present in table.notes("Ann"))
    assert max(gap(seen, drawn) for _, seen, drawn, _ in table.notes("Ann")[old:]) < CLOSE


def test_a_step_that_fails_in_a_rebuild_is_logged_and_the_present_serves(caplog, monkeypatch):
    table = seated()
    table.play(0.1, Ann=Controls(fire=True))
    monkeypatch.setattr(Gallery, "move", lambda self, world, *_: 1 / world.is_server)
    with caplog.at_level(logging.ERROR):
        table.match.advance(0.5)
    assert caplog.text.count("while a view was rebuilt") == 1
    assert {gap(seen, present) for _, seen, _, present in table.notes("Ann")} == {0}


def test_a_failure_in_one_shooters_rebuild_leaves_the_others_theirs(monkeypatch):
    table = seated(fps=30)
    duel(table, 0.3)
    failing = next(iter(table.shots._shooters.values())).rebuilder
    monkeypatch.setattr(failing, "rebuild", lambda *_: 1 / 0)
    duel(table, 0.5)
    assert table.gaps("Ann")[-1] > 0.1 and table.gaps("Bob")[-1] < CLOSE


def test_the_plain_python_fallback_rebuilds_views_too():
    code = """
from fuzz import runner
runner.ignore_extensions()
from foretick.view import smoothing
from tests.shots.test_rebuilding import CLOSE, duel, seated
assert smoothing.__file__.endswith(".py")
assert duel(seated(mode="nearby", fps=30), 0.5)[-1] < CLOSE
"""
    command, root = [sys.executable, "-c", code], Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
