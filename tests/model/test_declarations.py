"""Class bodies, right and wrong. They are compiled from text, so there is no source to inspect."""

import copy
import pickle

import pytest

import foretick as ft
from foretick import lab
from tests.games.rockets import Controls, Pawn, Rockets
from tests.world.stage import Stage

PRELUDE = """
import dataclasses, enum, functools, typing
import foretick as ft
from pygame import Vector2
class Keys(ft.Input): pass
class Pawn(ft.Entity): x: float = 0
"""
both_ways = pytest.mark.parametrize("future", ["", "from __future__ import annotations"])


def declare(source, future=""):
    scope = {"__name__": "frozen_game"}
    exec(compile(future + PRELUDE + source, "<frozen>", "exec"), scope)
    return scope


@both_ways
@pytest.mark.parametrize(
    ("source", "mend"),
    [
        ("class A(ft.Entity): x: list[int]", r"A.x: .*max_length=100, default=\[\]"),
        ("class A(ft.Entity): x: list", r"A.x: .*as in list\[int\]"),
        ("class A(ft.Entity): x: bytes", "A.x: bytes needs a bound"),
        ("class A(ft.Entity): x: set[int]", r"A.x: .*its order .*dict\[int, bool\]"),
        ("class A(ft.Entity): x: complex", "A.x: .*use bool, int, float"),
        ("class A(ft.Entity): x: list[int] = ft.field(max_length=10**9)", "A.x: .*is 1,000,000"),
        ("class A(ft.Entity): x: dict[float, int] = ft.field(max_length=9)", "cannot be a float"),
        ("class A(ft.Entity): x: dict[list[int], int] = ft.field(max_length=9)", "use a tuple"),
        ("class A(ft.Entity): x: ft.Grid[float]", "A.x: .*floats with a step"),
        ("class A(ft.Message): x: ft.Grid[int]", "a message cannot hold a Grid"),
        ("class A(ft.Entity): x: dict[str, int]", "A.x: a dict needs a bound"),
        ("class A(ft.Entity): x: int | str", "A.x: .*not supported"),
        ("class A(ft.Entity): x: Pawn | None", "keep its id"),
        ("class A(ft.Entity): x: tuple[int, ...]", r"add ft.field\(max_length"),
        ("class A(ft.Entity): x: int = 1.5", "default is wrong"),
        ("class A(ft.Entity): x = ft.field()", "has no type"),
        ("class A(ft.Entity): x: int = ft.field(step=1)", "step applies only to a float"),
        ("class A(ft.Entity): x: float = ft.field(step=0)", "step must be above 0"),
        ("class A(ft.Entity): x: float = ft.field(min=2, max=1)", "no value lies between"),
        ("class A(ft.Entity): x: float = ft.field(min=1e39)", "no value lies between"),
        ("class A(ft.Entity): x: float = ft.field(wrap=1, min=0)", "wraps or is clamped"),
        ("class A(ft.Entity): x: str = ft.field(smooth=True)", "only a number or a vector"),
        ("class A(ft.Entity): x: bool = ft.field(once=True)", "means nothing on an entity"),
        ("class A(ft.Entity): x: int = ft.field(exact=True)", "means nothing on an entity"),
        ("class A(ft.Input): x: int = ft.field(exact=True)", "means nothing on an input"),
        ("class A(ft.Message): x: int = ft.field(exact=True)", "means nothing on a message"),
        ("class A(ft.Entity): x: int = ft.field(position=True, private=True)", "can_see"),
        ("class A(ft.Entity): x: int = ft.field(attached=True)", r"A.x: .*`int \| None`"),
        ("class A(ft.Entity): x: float | None = ft.field(attached=True)", r"`int \| None`"),
        ("class A(ft.Entity): x: int | None = ft.field(attached=True, private=True)", "remove pri"),
        ("class A(ft.Event): x: int | None = ft.field(attached=True)", "nothing on an event"),
        ("class A(ft.Entity): x: Vector2 = ft.field(rotation=True)", "A.x: .*four floats; declare"),
        ("class A(ft.Entity): x: float = ft.field(rotation=True)", "wrap=360"),
        ("class A(ft.Entity): x: tuple[int, int, int, int] = ft.field(rotation=True)", "floats"),
        ("class A(ft.Entity): x: tuple[(float,) * 4] = ft.field(rotation=True, wrap=1)", "wraps"),
        ("class A(ft.Input): x: int = ft.field(default=1, once=True)", "rests at 0"),
        ("class A(ft.Entity): id: int", "rename the field"),
        ("class A(ft.Entity): owner: ft.Player", "rename the field"),
        ("class A(ft.Entity): _x: int", "rename the field"),
        ("class A(Pawn): x = 1", "annotate it"),
        ("class A(ft.Entity):\n def __init__(self): pass", "defines __init__"),
        ("class A(ft.Entity):\n def __post_init__(self): pass", "defines __post_init__"),
        ("class A(ft.Entity, predict='often'): pass", "predict must be one of"),
        ("@dataclasses.dataclass\nclass A(ft.Entity): x: int", "remove @dataclass"),
        ("class A(ft.Entity): x: int = dataclasses.field(default=1)", "use ft.field"),
        ("class B(ft.Entity): y: int\nclass A(Pawn, B): pass", "only one base"),
        ("class M: hp: int = 9\nclass A(M, ft.Entity): pass", "M.hp would not be a field"),
        ("class G(ft.Game[Keys]): step: int = 1", "rename the field"),
        ("class G(ft.Game[Keys]): on_fire: bool = True", "rename the field"),
        ("class G(ft.Game[Keys]): entities: tuple = ()", "without an annotation"),
        ("class G(ft.Game[Keys]): entities = (Pawn)", r"write `entities = \(Pawn,\)`"),
        ("class G(ft.Game[Keys]): entities = (Pawn, Pawn)", "twice"),
        ("class G(ft.Game[Keys]): events = (Pawn,)", "not a subclass of ft.Event"),
        ("class G(ft.Game[Pawn]): pass", "subclass of ft.Input"),
        ("class G(ft.Game[Keys]):\n def __init__(self): pass", "cached_property"),
        ("class G(ft.Game[Keys]):\n def step(self, world): pass", r"step\(self, world, dt\)"),
        ("class G(ft.Game[Keys]):\n async def start(self, world): pass", "ordinary method"),
        ("class G(ft.Game[Keys]):\n def step(self, world, dt): yield", "ordinary method"),
    ],
)
def test_wrong_declaration_fails_at_once_and_says_how_to_mend_it(source, mend, future):
    with pytest.raises(TypeError, match=mend):
        declare(source, future)


@both_ways
def test_types_are_found_in_functions_classes_and_further_down(future):
    scope = declare(
        """
def make():
    class Team(enum.Enum): RED = 1
    class Unit(Pawn):
        class Mood(enum.Enum): CALM = 1
        LIMIT: typing.ClassVar[int] = 3
        team: Team = Team.RED
        mood: Mood = Mood.CALM
        rank: "Rank | None" = None
        def double(self): return 2 * self.x
    return Unit
Unit = make()
class Rank(enum.Enum): LOW = 1
""",
        future,
    )
    unit = Stage(scope["Unit"]).spawn(scope["Unit"](x=2, rank=scope["Rank"].LOW))
    assert (unit.double(), unit.team.name, unit.mood.name, unit.LIMIT) == (4, "RED", "CALM", 3)


def test_type_that_never_appears_is_named_on_first_use():
    with pytest.raises(TypeError, match=r"'Vec3' is not defined.*TYPE_CHECKING"):
        declare("class A(ft.Entity): x: 'Vec3'\nA(x=1)")


def test_mixin_of_methods_is_allowed():
    scope = declare("class M:\n x: float\n def up(self): self.x += 1\nclass A(M, Pawn): pass")
    entity = scope["A"]()
    entity.up()
    assert entity.x == 1


def test_records_are_keyword_only_and_slotted():
    with pytest.raises(TypeError, match="positional"):
        Controls(1)
    with pytest.raises(TypeError, match="'pos'"):
        Pawn()
    with pytest.raises(AttributeError):
        Controls().mvoe_x = 1
    assert Controls(move_x=1) == copy.copy(Controls(move_x=1)) != Controls()


def test_game_is_frozen():
    with pytest.raises(AttributeError, match=r"Rockets\.speed.*Keep changing state in an entity"):
        Rockets().speed = 1


def test_settings_are_checked_and_keep_every_bit():
    assert pickle.loads(pickle.dumps(Rockets(speed=0.1))) == Rockets(speed=0.1) != Rockets()
    assert lab.Match(Rockets(speed=0.1)).join().game.speed == 0.1
    with pytest.raises(TypeError, match="no setting 'sped'"):
        Rockets(sped=1)
    with pytest.raises(TypeError, match=r"Rockets\.speed: 'fast' is not a number"):
        Rockets(speed="fast")
    with pytest.raises(ValueError, match="tick_rate must be from 1"):
        Rockets(tick_rate=0)


def test_game_without_an_input_type_is_told_to_name_one():
    class Bare(ft.Game):
        pass

    with pytest.raises(TypeError, match=r"class Bare\(ft.Game\[YourInput\]\)"):
        lab.Match(Bare())
