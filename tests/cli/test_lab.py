import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import foretick
from tests.cli.running import refusal, run

ROCKETS = ("lab", "tests.games.rockets:Rockets", "--players", 2, "--seconds", 2)

WITHOUT_PYGAME = """
import sys
import foretick as ft

sys.modules["pygame"] = None
print("a game may print")

class Keys(ft.Input):
    push: int = ft.field(default=0, min=-1, max=1)

class Dot(ft.Entity):
    x: float = 0

class Dots(ft.Game[Keys]):
    entities = (Dot,)

    def join(self, world, player):
        world.spawn(Dot(), owner=player)

    def step(self, world, dt):
        for dot in world.all(Dot):
            dot.x += world.input(dot).push * dt
"""


def measured(capsys, *arguments):
    code, out, _ = run(capsys, *ROCKETS, *arguments, "--json")
    assert code == 0
    return json.loads(out)


def test_the_tables_name_each_player_type_and_field(capsys, monkeypatch):
    monkeypatch.setenv("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # in case this imports pygame first
    code, out, err = run(capsys, *ROCKETS, "--rtt", 80, "--loss", "2%")
    assert (code, err) == (0, "")
    for words in ("80 ms RTT, 2% loss", "Bot 1", "Bot 2", "Rocket ", "vel", "Corrections"):
        assert words in out


def test_options_reach_the_match(capsys):
    outcome = measured(capsys, "--rtt", 80, "--prediction", "off", "--set", "tick_rate=20")
    assert outcome["tick_rate"] == 20
    assert [(round(each["rtt_ms"], -1), each["prediction"]) for each in outcome["players"]] == [
        (80, "off")
    ] * 2


def test_server_prediction_is_allowed_in_a_game_with_a_private_field(capsys):
    assert measured(capsys, "--prediction", "server")["players"][0]["prediction"] == "server"


def test_a_seed_repeats_a_match(capsys):
    first, again, other = (measured(capsys, "--jitter", 9, "--seed", seed) for seed in (1, 1, 2))
    assert first == again and first["players"] != other["players"]


def test_the_rtt_is_added_to_a_trace(capsys, tmp_path):
    trace = tmp_path / "link.csv"
    trace.write_text("t_ms,up_ms,down_ms\n0,20,20\n1000,20,20\n")
    for more, rtt_ms in (((), 40), (("--rtt", 60), 100)):
        player = measured(capsys, "--trace", trace, *more)["players"][0]
        assert player["rtt_ms"] == pytest.approx(rtt_ms, abs=3)


def test_peers_gain_on_a_short_path_and_give_up_on_a_long_one(capsys):
    sharing = ("--share-inputs", "--rtt", 200, "--seconds", 8)
    (near,), (far,) = (
        measured(capsys, *sharing, "--peer-rtt", ms)["players"][0]["peers"] for ms in (20, 600)
    )
    assert (near["name"], near["state"]) == ("Bot 2", "sharing") and near["gain_ms"] > 100
    assert (far["state"], far["reason"]) == ("paused", "no earlier than the server")
    assert "sharing" in run(capsys, *ROCKETS, "--share-inputs").out


def test_a_game_needs_no_pygame_and_json_is_alone_on_stdout(tmp_path):
    (tmp_path / "dots.py").write_text(WITHOUT_PYGAME)
    blocked = "import sys; sys.modules['pygame'] = None; from foretick.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", blocked, "lab", "dots:Dots", "--seconds=2", "--json", "--report=r"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(foretick.__file__).parents[1])},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["bytes_by_field"]["Dot"]["x"] > 0
    assert "Dot.x" in (tmp_path / "r").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--rtt -1", "--rtt must be 0 or more"),
        ("--rtt nan", "--rtt must be 0 or more"),
        ("--rtt soon", "--rtt"),
        ("--jitter inf", "--jitter must be"),
        ("--loss 2", "such as 2%"),
        ("--loss some", "such as 2%"),
        ("--loss 1", "No answer"),
        ("--bandwidth 0", "--bandwidth must be"),
        ("--peer-rtt 20", "without --share-inputs"),
        ("--players 0", "from 1 to 1024"),
        ("--seconds 0", "above 0"),
        ("--prediction best", "'coarse', 'nearby'"),
        ("--set pace=3", "it has tick_rate, speed"),
        ("--set tick_rate=0", "from 1 to 240"),
        ("--trace missing.csv", "missing.csv"),
        ("--trace notes.txt", "notes.txt, line 1"),
        ("--report missing/page.html", "a folder that exists"),
        ("--report notes.txt", "will not replace it"),
        ("--lag 3", "No such option"),
    ],
)
def test_a_bad_argument_gets_one_sentence(capsys, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("buy milk\n")
    assert cause in refusal(capsys, *ROCKETS, *arguments.split())
    assert Path("notes.txt").read_text() == "buy milk\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tanks", "MODULE:GAME"),
        ("tanks:Tanks", "no module called tanks"),
        (".tanks:Tanks", "MODULE:GAME"),
        ("tests.games.rockets:Pawn", "it has Rockets"),
        ("--set map_text=###", "no spawn point"),
    ],
)
def test_a_wrong_game_gets_one_sentence(capsys, arguments, cause):
    assert cause in refusal(capsys, "lab", *arguments.split())
