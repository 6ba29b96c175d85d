"""Version 1 of the format opens for ever."""

import shutil
from pathlib import Path

from typer.testing import CliRunner

from foretick import lab
from foretick.cli import app
from tests.saves.quarry import Digger, Find, Flare, Pit, Quarry, Rock, Spark, run_to

SAMPLE = Path(__file__).with_name("version1.save")


def described(*arguments):
    return CliRunner().invoke(app, ["replay", *map(str, arguments)])


def test_version_1_opens_whole(tmp_path):
    with lab.Match(Quarry(), save=shutil.copy(SAMPLE, tmp_path)) as match:
        world, sand, flint, jade = match.world, *Rock
        (pit,), (mole, bob) = world.all(Pit), world.all(Digger)
        assert (world.tick, world.paused) == (40, False)
        assert [(p.id, p.name, p.is_bot) for p in world.players] == [
            (1, "Mole", True),
            (3, "Bob", False),
        ]
        assert world.players[1].account == "guest:850535c1e6450b74"
        assert (pit.motto, pit.seal, pit.founder.name) == ("Déjà vu", b"\0\xff" * 200, "Ann")
        assert pit.hooks == ["start", "join Mole", "join Ann", "leave Ann", "join Bob"]
        assert sum(cell is not sand for row in pit.cells[...] for cell in row) == 10
        assert (mole.id, mole.x, mole.luck, bob.owner.id) == (8, 80, 0.3270183503627777, 3)
        assert list(mole.bag.items()) == [(jade, 4), (flint, 1)]
        assert mole.finds[:2] == [Find(jade, 7), Find(flint, 7)]
        assert (len(world.all(Spark)), len(world.all(Flare))) == (22, 8)
        assert world.get(Spark, bob.last_spark).born == 40
        run_to(match, 43)  # The bot's input, the random streams and the ids all go on.
        assert (mole.x, mole.luck, mole.last_spark) == (86.0, 0.6808984279632568, 33942)
        assert match.join().game == Quarry(title="Old Quarry", depth=7)


def test_the_command_describes_a_save():
    summary, listing = described(SAMPLE).output, described(SAMPLE, "--at", 0).output
    assert "Game      Quarry, at 10 ticks a second\nSaved     at 0:04.0, tick 40" in summary
    assert "title='Old Quarry'" in summary and "Player    3 Bob, guest:" in summary
    assert "Entity    Spark, 22" in summary
    assert listing.startswith("Tick 40\n") and "bag={'JADE': 4, 'FLINT': 1}" in listing


def test_the_command_says_what_is_wrong(tmp_path):
    (tmp_path / "cut").write_bytes(SAMPLE.read_bytes()[:-9])
    cut, late = described(tmp_path / "cut"), described(SAMPLE, "--at", 1)
    assert cut.exit_code == 1 and "cut is damaged: it fails its checksum." in cut.output
    assert late.exit_code == 1 and "one moment" in late.output
