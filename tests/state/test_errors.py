"""A wrong value or declaration is named, and the check names the part that differed."""

import dataclasses
import random

import pytest

import foretick as ft
from foretick import lab
from tests.state.games import Item, Tool
from tests.world.stage import Keys, Stage, holder


def with_cell(value):
    grid = ft.Grid((40, 50), 0)
    grid[30, 7] = value
    return grid


@pytest.mark.parametrize(
    ("hint", "options", "value", "cause"),
    [
        (dict[str, int], {"max_length": 2}, {"gold": 1.5}, r"at \['gold'\], 1.5 is not an int"),
        (dict[Item, int], {"max_length": 2}, {"gold": 1}, "at a key, 'gold' is not a Item"),
        (list[list[Tool]], {"max_length": 2}, [[], [Tool(3)]], r"at \[1\]\[0\].name, 3 is not a"),
        (list[list[int]], {"max_length": 2}, [[1, 2, 3]], r"at \[0\], it has 3 items, over max_l"),
        (list[int], {"max_length": 2}, "ab", "'ab' is not a list"),
        (bytes, {"max_length": 2}, "ab", "'ab' is not bytes"),
        (ft.Grid[int], {}, with_cell(None), r"at \[30, 7\], None is not an int"),
        (ft.Grid[int], {}, ft.Grid(3, "x"), "at its fill, 'x' is not an int"),
        (ft.Grid[int], {}, [[0]], r".* is not a Grid; make ft.Grid\(shape, fill\)"),
    ],
)
def test_a_wrong_item_names_the_entity_the_field_the_key_and_the_tick(hint, options, value, cause):
    cls = holder(hint, **options)
    with pytest.raises(ValueError, match=rf"At tick \d+, Holder.value of entity 4: {cause}"):
        Stage(cls).spawn(cls(value=value))


@pytest.mark.parametrize("shape", [(4097, 4096), (), (2, 2, 2, 2), (0, 3), (2.0, 2)])
def test_an_impossible_shape_is_refused_at_once(shape):
    with pytest.raises((ValueError, TypeError), match=r"16,777,216|1 to 3 axes|shape is ints"):
        ft.Grid(shape, 0)


@dataclasses.dataclass
class Tree:
    branches: list["Tree"]


def test_a_type_that_holds_itself_is_refused():
    with pytest.raises(TypeError, match=r"Holder\.value: it is nested over 16 deep"):
        holder(Tree, max_length=2)


def test_a_numpy_array_says_to_use_a_grid():
    numpy = pytest.importorskip("numpy")
    with pytest.raises(TypeError, match=r"Holder\.value: .*ft\.Grid\[int\]"):
        holder(numpy.ndarray)


class Store(ft.Entity):
    stock: dict[str, list[int]] = ft.field(default={"nails": [0, 0]}, max_length=9)
    tiles: ft.Grid[int] = ft.field(default=ft.Grid((40, 50), 0))
    spare: list[int] = ft.field(default=[], max_length=9)


class Depot(ft.Game[Keys]):
    entities = (Store,)
    fault: str = ""

    def start(self, world):
        world.spawn(Store()), world.spawn(Store())

    def step(self, world, dt):
        one, other = world.all(Store)
        one.stock["nails"][1] = random.randrange(999) if self.fault == "key" else world.tick
        one.tiles[30, 7] = random.randrange(999) if self.fault == "cell" else world.tick
        if self.fault == "order":
            other.stock = {name: [] for name in random.sample("abcdefg", 7)}
        if self.fault == "shared":
            other.spare = one.spare
            one.spare[:] = [world.tick]
        if self.fault == "item":
            other.stock = dict(one.stock)
        if self.fault == "held":
            one.spare = one.stock["nails"]
        one.stock["pins"] = other.stock.pop("pins", [1])  # Moving an item shares nothing.


def test_a_sound_game_passes_the_check_in_a_fresh_process_too():
    lab.check(Depot(), seconds=1)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("key", r"Store.stock\['nails'\]\[1\] of entity 4 is \d+ in one run"),
        ("cell", r"Store.tiles\[30, 7\] of entity 4 is \d+ in one run"),
        ("order", r"Store.stock.keys\(\) of entity 8 is \['"),
        ("shared", "a list shared by two fields, Store.spare and Store.spare"),
    ],
)
def test_the_check_names_what_differed(fault, said):
    with pytest.raises(AssertionError, match=said):
        lab.check(Depot(fault=fault), seconds=0.5)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("item", r"Store.stock\['nails'\] and Store.stock\['nails'\] share a list"),
        ("held", r"Store.stock\['nails'\] and Store.spare share a list"),
    ],
)
def test_the_check_warns_of_an_item_that_is_in_two_places(fault, said):
    with pytest.warns(UserWarning, match=said):
        lab.check(Depot(fault=fault), seconds=0.5)
