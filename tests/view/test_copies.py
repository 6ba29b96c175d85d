"""A view's entities are the game's to keep or to change, though unheld ones are used again."""

import weakref

import pytest
from pygame import Vector2

import foretick as ft
from foretick import lab


class Keys(ft.Input):
    move: int = 0


class Kite(ft.Entity):
    x: float = ft.field(default=0, step=1 / 16, position=True)
    spot: tuple[float, float] = (1.0, 2.0)
    height: int = 1000
    name: str = "kite"
    is_up: bool = True
    wind: Vector2 = Vector2(3, 4)


class Notable:
    pass


class Flag(Kite, Notable):
    pass


class Sky(ft.Game[Keys]):
    entities = (Kite, Flag)

    def join(self, world, player):
        world.spawn(Kite(), owner=player)
        world.spawn(Kite())
        world.spawn(Flag())

    def step(self, world, dt):
        for kite in world.all(Kite):
            kite.x += 30 * dt


@pytest.fixture(params=["off", "full"])
def next_kites(request):
    match = lab.Match(Sky(), seed=1)
    client = match.join(link=lab.Link(rtt_ms=50), prediction=request.param)

    def next_kites():
        match.advance(1 / 30)
        return client.update(Keys()).all(Kite)

    for _ in range(20):
        next_kites()
    return next_kites


def described(kite):
    return kite.id, kite.owner, kite.spot, kite.height, kite.name, kite.is_up, kite.wind.epsilon


def test_an_entity_or_a_value_that_is_kept_never_changes(next_kites):
    kept, x = next_kites()[0], next_kites()[1].x
    texts = repr(kept), repr(x)
    later = [next_kites()[1].x for _ in range(5)]
    assert (repr(kept), repr(x)) == texts
    assert later == sorted(set(later))


def test_changing_an_entity_leaves_no_trace_in_later_views(next_kites):
    def spoil(kites):
        for kite in kites:
            kite.x, kite.spot, kite.height, kite.is_up = "far", None, True, 0
            kite.owner, kite.id = kites[0].owner, -1
            kite.wind.epsilon = 5
            del kite.name

    expected = list(map(described, next_kites()))
    spoil(next_kites())
    kites = next_kites()
    assert list(map(described, kites)) == expected
    assert all(isinstance(kite.x, float) for kite in kites)


def test_what_a_mixin_adds_does_not_pass_to_a_later_view(next_kites):
    flag = next_kites()[-1]
    flag.note, watched = "seen", weakref.ref(flag)
    del flag
    assert not hasattr(next_kites()[-1], "note")
    assert watched() is None
