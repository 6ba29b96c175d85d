"""An owner sees around each of their entities that has sight, and no further."""

import math
import random

import pytest

import foretick as ft
from tests.games.playing import Table
from tests.world.stage import Keys, Stage, holder


class Boom(ft.Event):
    x: float


def army_game(wrap=None, axes=2):
    class Unit(ft.Entity):
        pos: tuple[(float,) * axes] = ft.field(position=True, wrap=wrap)
        sight: float = ft.field(sight=True, private=True)

    class Armies(ft.Game[Keys]):
        entities, events = (Unit,), (Boom,)
        view_distance = 0

        def join(self, world, player):
            draw = random.Random(player.id)
            for sight in [0, 150, *[draw.uniform(10, 40) for _ in range(60)]]:
                pos = tuple(draw.uniform(0, 1000 if axes == 2 else 400) for _ in range(axes))
                world.spawn(Unit(pos=pos, sight=sight), owner=player)

    return Armies(), Unit


@pytest.mark.parametrize(("wrap", "axes"), [(None, 2), (1000, 2), (None, 3)])
def test_a_client_gets_exactly_the_units_in_sight_of_its_own(wrap, axes):
    game, unit = army_game(wrap, axes)
    table = Table(game, fps=30)
    ann, _ = table.join("Ann"), table.join("Bob")
    own = [each for each in table.world.all(unit) if each.owner == ann.player]

    def share_of_sight(other):
        def distance(one):
            ways = (a - b for a, b in zip(one.pos, other.pos, strict=True))
            return math.hypot(*(math.remainder(way, wrap or math.inf) for way in ways))

        return min(distance(one) / one.sight for one in own if one.sight)

    for _ in range(2):
        table.play(0.5)
        seen = {each.id for each in ann.confirmed.all(unit)}
        shares = {e.id: share_of_sight(e) for e in table.world.all(unit) if e.owner != ann.player}
        inside = {id for id, share in shares.items() if share <= 1}
        outside = {id for id, share in shares.items() if share > 1.13}
        assert len(inside) > 2 and len(outside) > 20 and inside <= seen and not outside & seen
        for each in own:
            each.sight = 30


def test_what_is_spawned_and_removed_in_one_tick_is_heard_only_in_sight():
    game, unit = army_game()

    def step(self, world, dt):
        if world.is_server and world.tick == 60:
            for pos in (world.all(unit)[-1].pos, (9999, 9999)):
                shell = world.spawn(unit(pos=pos, sight=0))
                world.emit(Boom(x=pos[0]), source=shell)
                world.remove(shell)

    table = Table(type("Shelled", (type(game),), {"step": step})(), fps=30)
    table.join("Ann")
    table.play(2.5)
    assert [boom.x < 1000 for boom in table.events("Ann", Boom)] == [True]


def test_sight_needs_a_number_and_a_position():
    with pytest.raises(TypeError, match=r"Holder\.value: sight=True needs a distance"):
        holder(bool, sight=True)
    with pytest.raises(TypeError, match="Holder has sight but no position"):
        Stage(holder(float, sight=True))
