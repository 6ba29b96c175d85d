"""What is drawn."""

import itertools

import pytest
from pygame import Vector2

import foretick as ft
from tests.games.playing import Table
from tests.games.rockets import Controls, Launch, Pawn, Rocket, Rockets

FRAME_STEP = 200 / 60  # a running pawn's
MOST_EASED = 0.27  # the largest share of a correction that the spring takes away in a frame


def steps(path):
    return [later.pos.x - earlier.pos.x for earlier, later in itertools.pairwise(path)]


@pytest.mark.parametrize("mode", ["full", "off"])
@pytest.mark.parametrize("rtt_ms", [0, 150])
def test_30_ticks_at_144_frames_move_in_even_steps(rtt_ms, mode):
    table = Table(Rockets(speed=240), fps=144)
    table.join("Ann", rtt_ms, prediction=mode)
    table.join("Bob", rtt_ms)
    table.play(12, Ann=Controls(move_x=1), Bob=Controls(move_x=1))
    for name in table.clients:
        moves = steps(table.path("Ann", Pawn, table.owned(name, Pawn).id))
        assert moves[144:] == pytest.approx([240 / 144] * len(moves[144:]), rel=0.1001)
        assert moves[-288:] == pytest.approx([240 / 144] * 288, rel=0.01)


def test_a_zigzag_is_eased_and_never_jumps():
    table = Table(Rockets())
    ann = table.join("Ann", 250)
    table.join("Bob", 250)
    table.play(6)
    table.play(6, Bob=lambda frame: Controls(move_x=1 if frame // 30 % 2 else -1))
    table.play(1)
    bob = table.owned("Bob", Pawn)
    path = table.path("Ann", Pawn, bob.id)
    uneased = 2 * 200 * 0.3  # a turn is seen 300 ms late
    assert ann.stats.corrections >= 12
    assert max(map(abs, steps(path))) < FRAME_STEP + uneased * MOST_EASED
    assert path[-1].pos == bob.pos


class Dial(ft.Entity):
    angle: float = ft.field(default=0, wrap=360)
    level: float = ft.field(default=0, min=0, max=1, smooth=True)
    count: int = ft.field(default=0, smooth=True)


class Hopper(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Dials(ft.Game[Controls]):
    entities = (Dial, Hopper)

    def start(self, world):
        world.spawn(Dial())
        world.spawn(Hopper())

    def step(self, world, dt):
        for dial in world.all(Dial):
            dial.angle += 50
            dial.count += 10
            dial.level += 0.3 if world.tick // 10 % 2 else -0.3 - 0.3 * world.is_server
        for hopper in world.all(Hopper):
            hopper.x += 1
            if hopper.x > 20:
                hopper.x = -1000 if world.is_server else -2000
                world.teleport(hopper)
            elif -990 < hopper.x < 0:
                hopper.x = 0
                world.teleport(hopper)


def dials(kind=Dial):
    table = Table(Dials(), fps=120)
    table.join("Ann", 100)
    table.play(4)
    return table.path("Ann", kind, table.world.all(kind)[0].id)


def test_an_angle_blends_the_short_way_round():
    path = dials()
    turns = [(b.angle - a.angle) % 360 for a, b in itertools.pairwise(path)]
    assert turns == pytest.approx([12.5] * len(turns), rel=0.1001)
    assert all(0 <= dial.angle < 360 for dial in path)


def test_eased_values_keep_their_range_and_type():
    path = dials()
    assert (min(dial.level for dial in path), max(dial.level for dial in path)) == (0, 1)
    assert {type(dial.count) for dial in path} == {int}
    assert {b.count - a.count for a, b in itertools.pairwise(path)} == {2, 3}


def test_a_teleport_is_not_blended():
    xs = [hopper.x for hopper in dials(Hopper)]
    assert min(xs) < -1000
    assert not [x for x in xs if -980 < x < 0]


def test_changing_a_view_changes_nothing():
    table = Table(Rockets())
    ann = table.join("Ann", 100)
    for _ in table.frames(1):
        for view in (table.view("Ann"), ann.confirmed):
            pawn = view.mine(Pawn)
            assert (pawn.pos, pawn.health) == (Vector2(400, 300), 100)
            pawn.pos.x += 50
            pawn.health = 0
    assert ann.stats.corrections == 0


def test_a_view_lists_who_and_what_came_and_went():
    table = Table(Rockets())
    ann = table.join("Ann", 100)
    bob = table.join("Bob", 100)
    table.play(0.5)
    assert [(p.name, p.connected) for p in table.view("Ann").players] == [
        ("Ann", True),
        ("Bob", True),
    ]
    assert ann.player.name == "Ann"
    table.leave("Bob")
    table.play(0.5)
    assert [pawn.owner for pawn in table.appeared("Ann", Pawn)] == [ann.player, bob.player]
    assert [pawn.owner.name for view in table.views["Ann"] for pawn in view.vanished] == ["Bob"]
    assert list(table.view("Ann").players) == [ann.player]


def test_lookups_say_none_or_name_the_mistake():
    table = Table(Rockets())
    table.join("Ann")
    table.play(0.1)
    view = table.view("Ann")
    pawn = view.mine(Pawn)
    assert view.get(Pawn, pawn.id) is view.get(ft.Entity, pawn.id) is pawn
    assert view.get(Rocket, pawn.id) is view.get(Pawn, None) is view.mine(Rocket) is None
    assert view.events(Launch) == view.events(ft.Event) == ()
    with pytest.raises(TypeError, match=r"Dial is not listed in Rockets\.entities"):
        view.all(Dial)


def test_with_prediction_off_the_view_trails_the_snapshots():
    table = Table(Rockets())
    ann = table.join("Ann", 200)
    table.play(6, Ann=Controls(move_x=1))
    assert table.view("Ann").tick > table.world.tick + 2
    ann.prediction = "off"
    table.play(1, Ann=Controls(move_x=1))
    assert ann.confirmed.tick - 2 < table.view("Ann").tick <= ann.confirmed.tick
    ann.prediction = "full"
    table.play(1, Ann=Controls(move_x=1))
    moves = steps(table.path("Ann", Pawn, table.owned("Ann", Pawn).id))
    uneased = 200 * 0.27  # the two modes draw 270 ms apart
    assert max(map(abs, moves)) < FRAME_STEP + uneased * MOST_EASED
    assert table.view("Ann").tick > table.world.tick + 2
