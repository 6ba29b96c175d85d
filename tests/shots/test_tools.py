"""`foretick check` and `foretick lab`, on games with an aimed field."""

import json

import pytest

from foretick import lab
from tests.cli.running import run
from tests.docs.pages import blocks
from tests.games.gallery import Disc, Gallery, Pawn
from tests.games.playing import Table


class Careful(Gallery):
    def shoot(self, world, pawn, controls):
        for target in world.as_seen_by(pawn).all(Pawn):
            if victim := world.get(Pawn, target.id):
                victim.deaths += target.pos[0] > pawn.pos[0]


class TrustsTheView(Gallery):
    def shoot(self, world, pawn, controls):
        for target in world.as_seen_by(pawn).all(Pawn):
            world.get(Pawn, target.id).deaths += 1


class TrustsTheWorld(Gallery):
    def shoot(self, world, pawn, controls):
        seen = world.as_seen_by(pawn)
        pawn.deaths = sum(seen.get(Disc, disc.id).until for disc in world.all(Disc))


class HurtsACopy(Gallery):
    def shoot(self, world, pawn, controls):
        for target in world.as_seen_by(pawn).all(Pawn):
            target.deaths += 1


@pytest.mark.parametrize(
    ("game", "words"), [(TrustsTheView, "had since left"), (TrustsTheWorld, "older than the world")]
)
def test_the_check_finds_a_view_that_is_taken_for_the_world(game, words):
    with pytest.raises(AssertionError, match=rf"AttributeError.*test_tools.py.*{words}"):
        lab.check(game(), seconds=2)


def test_the_check_warns_of_a_change_to_a_copy():
    with pytest.warns(UserWarning) as found:
        lab.check(HurtsACopy(), seconds=0.5)
    about_views = [str(each.message) for each in found if "view" in str(each.message)]
    assert len(about_views) == 1 and "step changed Pawn.deaths of an entity" in about_views[0]


def test_the_lab_reports_the_error_of_rebuilt_views(capsys):
    command = "lab", "tests.shots.test_tools:Careful", "--players=2", "--seconds=2"
    code, out, _ = run(capsys, *command, "--rtt=100", "--json")
    assert code == 0
    for player in json.loads(out)["players"]:
        aims = player["aims"]
        assert aims["views"] >= 3 and 0 < aims["median_error"] <= aims["max_error"] < 0.05
    assert "Rebuilt views" in run(capsys, *command[:3], "--seconds=0.5")[1]


def test_the_guides_game_hits():
    guide = {}
    exec(blocks("docs/shooting.md", "python")[0].code, guide)
    table = Table(guide["Duel"]())
    table.join("Ann", 150)
    table.join("Bob", 150)
    table.play(0.5)
    table.tap(Ann=guide["Controls"](fire=True))
    table.play(0.5)
    assert [pawn.health for pawn in table.world.all(guide["Pawn"])] == [100, 75]
    assert len(table.events("Ann", guide["Hit"])) == 1
