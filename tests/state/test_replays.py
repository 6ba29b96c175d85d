"""Large values are recorded, open for ever, and follow a game that has changed."""

import dataclasses
import enum
from pathlib import Path

import pytest
from typer.testing import CliRunner

import foretick as ft
from foretick.cli import app
from tests.replay import museum
from tests.state import warehouse
from tests.state.warehouse import LAST_TICK, RATE, Count, Stock, Warehouse

GOLDEN = Path(__file__).with_name("version2.ftk")


@pytest.mark.parametrize("stored", [True, False], ids=["version 2", "today's"])
def test_every_tick_of_every_large_kind_comes_back(stored, tmp_path):
    replay = ft.Replay(Warehouse, GOLDEN if stored else warehouse.record(tmp_path / "new.ftk"))
    assert replay.game == warehouse.GAME and not replay.differences
    for tick in range(1, LAST_TICK + 1):
        view = replay.update(1 / RATE)
        (stock,), expected = view.all(Stock), warehouse.stock_at(tick)
        assert {name: getattr(stock, name) for name in expected} == expected
        assert view.events(Count) == (Count(totals={"in": tick, "out": -1}, tick=tick),)


def test_the_command_lists_them_without_the_game():
    output = CliRunner().invoke(app, ["replay", str(GOLDEN), "--at", "0.2"]).output
    assert (
        "queue=(2, 3), crates={(aisle=2, name='bb'): ((colour='RED', corner=(0.0, 0.0)," in output
    )
    assert "floor=<Grid of shape (40, 60)>" in output and "totals={'in': 2, 'out': -1}" in output


def test_items_are_converted_by_name_and_those_that_no_longer_fit_are_left_out():
    Colour = enum.Enum("Colour", ["BLUE", "GREEN"])

    @dataclasses.dataclass
    class Crate:
        colour: Colour
        weight: int = 3

    class Stock(ft.Entity):
        queue: list[float] = ft.field(default=[], max_length=2)
        crates: dict[warehouse.Bay, list[Crate]] = ft.field(default={}, max_length=9)
        floor: ft.Grid[Colour] = ft.field(default=ft.Grid(1, Colour.BLUE))
        log: str = ft.field(default="", max_length=5)

    replay = ft.Replay(type("Warehouse", (Warehouse,), {"entities": (Stock,)}), GOLDEN)
    replay.seek(0.3)
    (stock,) = replay.update(0).all(Stock)
    assert (stock.queue, stock.log) == ([3.0, 4.0], "花花花3.")
    assert stock.crates[warehouse.Bay(3, "bbb")] == [Crate(Colour.GREEN), Crate(Colour.BLUE)]
    assert stock.floor[3, :2] == [Colour.BLUE, Colour.GREEN]


def test_a_tuple_of_version_1_opens_as_a_list():
    class Exhibit(ft.Entity):
        visits: list[int] = ft.field(default=[], max_length=3000)

    game = type("Museum", (museum.Museum,), {"entities": (Exhibit,)})
    replay = ft.Replay(game, Path(museum.__file__).with_name("version1.ftk"))
    replay.seek(0.7)
    assert replay.update(0).all(Exhibit)[0].visits == [-7, -6, -5]
