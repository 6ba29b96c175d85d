"""`World`, as a game's step uses it."""

import math
import os
import random
import subprocess
import sys

import pytest
from pygame import Vector2

import foretick as ft
from foretick.server.authority import AuthoritativeWorld
from foretick.world.simulation import Simulation
from tests.model.engines import every_vector
from tests.world.stage import Keys, Stage, holder


class Body(ft.Entity):
    pos: Vector2 = ft.field(default=Vector2(), position=True)


class Rock(Body):
    pass


class Axes(ft.Entity):
    x: float = ft.field(position=True)
    y: int = ft.field(position=True)


class Note(ft.Entity):
    number: float = 0


class Ping(ft.Event):
    pass


def test_all_includes_subclasses_and_can_be_changed_while_looping():
    stage = Stage(Body, Rock, Note)
    rock, body, _ = stage.spawn(Rock()), stage.spawn(Body()), stage.spawn(Note())

    def replace(world):
        return [(world.remove(b), world.spawn(Rock()), b)[2] for b in world.all(Body)]

    assert stage.step(replace) == [body, rock]
    assert [type(entity) for entity in stage.world.all(ft.Entity)] == [Rock, Rock, Note]


def test_get_gives_none_for_what_is_gone_or_of_another_type():
    stage = Stage(Body, Rock, Note)
    rock, world = stage.spawn(Rock()), stage.world
    assert world.get(Body, rock.id) is rock
    assert world.get(Note, rock.id) is world.get(Rock, None) is None
    stage.step(lambda world: (world.remove(rock), world.remove(rock)))
    assert world.get(Rock, rock.id) is None


def test_input_of_an_entity_without_an_owner_is_the_defaults():
    stage = Stage(Note)
    note = stage.spawn(Note())
    stage.step(lambda world: setattr(world.input(note), "go", True))
    assert stage.step(lambda world: world.input(note)) == Keys()


@pytest.mark.parametrize(
    ("call", "mend"),
    [
        (lambda world: world.spawn(Rock()), r"write `entities = \(Body, Note, Rock\)`"),
        (lambda world: world.all(Axes), "Axes is not listed"),
        (lambda world: world.get(Axes, 1), "Axes is not listed"),
        (lambda world: world.emit(Ping()), r"write `events = \(Ping,\)`"),
        (lambda world: world.spawn(Note), r"write Note\(\.\.\.\)"),
        (lambda world: world.emit(Ping), r"write Ping\(\.\.\.\)"),
        (lambda world: world.spawn(Note(), owner=1), "`owner` must be an ft.Player"),
        (lambda world: world.spawn(world.spawn(Note())), "spawned before"),
        (lambda world: world.remove(4), "must be an ft.Entity"),
        (lambda world: world.input(4), "an entity or a player"),
        (lambda world: world.random().seed(1), "cannot be seeded"),
        (lambda world: world.near(Note, (0, 0), 1), r"ft.field\(position=True\)"),
        (lambda world: world.near(Body, (0, 0, 0), 1), "must be 2 finite numbers"),
        (lambda world: world.near(Body, (0, math.nan), 1), "must be 2 finite numbers"),
        (lambda world: world.near(Body, Body(), 1), "must be 2 finite numbers"),
        (lambda world: world.near(Body, (0, 0), -1), "`radius` must be 0 or more"),
    ],
)
def test_wrong_call_says_how_to_mend_it(call, mend):
    with pytest.raises((TypeError, ValueError), match=mend):
        Stage(Body, Note).step(call)


def test_ids_are_never_reused():
    stage, rng, ids = Stage(Note, Body), random.Random(1), []
    players = [None, stage.match.join().player, stage.match.join().player]

    def churn(world):
        for _ in range(50):
            live = world.all(ft.Entity)
            source = rng.choice([None, *live, *live[-1:] * 20])
            made = world.spawn(rng.choice([Note, Body])(), rng.choice(players), source)
            ids.append(made.id)
            if len(live) > 5:
                world.remove(rng.choice(live))

    for _ in range(60):
        stage.step(churn)
    assert len(set(ids)) == len(ids) == 3000
    assert all(0 < id < 2**62 for id in ids)


def test_near_is_all_filtered_by_distance():
    stage, rng = Stage(Body, Rock, Axes, Note), random.Random(1)
    for _ in range(30):
        x, y = rng.randint(-9, 9), rng.randint(-9, 9)
        stage.spawn(rng.choice([Body(pos=(x, y)), Rock(pos=(x, y)), Axes(x=x, y=y), Note()]))
    for cls in (Body, Rock, Axes, ft.Entity):
        placed = [e for e in stage.world.all(cls) if not isinstance(e, Note)]
        places = [e.pos if isinstance(e, Body) else (e.x, e.y) for e in placed]
        for radius in (0, 5, 7.5, math.inf):
            for centre in (places[0], [1, 2], Vector2(0.5, 3)):
                inside = [math.dist(place, centre) <= radius for place in places]
                expected = [e for e, is_near in zip(placed, inside, strict=True) if is_near]
                assert list(stage.world.near(cls, centre, radius)) == expected


def test_near_sees_moves_spawns_and_removals_made_in_this_step():
    stage = Stage(Body)
    comes, set_down, goes = (stage.spawn(Body(pos=(x, 0))) for x in (50, 60, 0))

    def stir(world):
        assert list(world.near(Body, (0, 0), 1)) == [goes]
        comes.pos.x, set_down.pos = 1, (0, 1)
        world.remove(goes)
        new = world.spawn(Body())
        return list(world.near(Body, (0, 0), 1)) == [comes, set_down, new]

    assert stage.step(stir)


@every_vector
def test_near_takes_an_engines_vectors(module, name, size):
    vector = getattr(pytest.importorskip(module), name)
    if size == 4:
        with pytest.raises(TypeError, match="4 position axes"):
            Stage(holder(vector, position=True))
        return
    cls = holder(vector, position=True)
    stage = Stage(cls)
    close, _ = (stage.spawn(cls(value=vector(*[far] * size))) for far in (1, 2))
    assert list(stage.world.near(cls, vector(*[0] * size), 1.8)) == [close]


class Dice(ft.Game[Keys]):
    entities = (Note,)

    def start(self, world):
        world.spawn(Note())

    def step(self, world, dt):
        for note in world.all(Note):
            dice = world.random(note)
            note.number = dice.gauss() + dice.randrange(9) + world.random().random()
            if dice.random() < 0.3:
                world.spawn(Note(), source=note)
            if dice.random() < 0.2 and note is not world.all(Note)[0]:
                world.remove(note)
        if world.tick == 99:
            world.all(Note)[0].number = math.nan


def predictor():
    server = AuthoritativeWorld(Dice(), 1, print)
    simulation = Simulation(server.game, server.schema, server.roster, server.seed)
    simulation.restore(server.state)
    return simulation


def test_streams_spawns_and_removals_roll_back():
    simulation = predictor()
    states = [simulation.step([]) for _ in range(20)]
    assert len(simulation.world.all(Note)) > 1
    for start in (15, 0, 7):
        simulation.restore(states[start])
        assert all(simulation.step([]).tables == later.tables for later in states[start + 1 :])


def test_step_that_fails_leaves_no_trace_after_a_restore():
    simulation = predictor()
    simulation.world.tick = 97
    state, before = simulation.step([]), repr(simulation.world.all(Note))
    with pytest.raises(ValueError, match="At tick 99"):
        simulation.step([])
    simulation.restore(state)
    assert repr(simulation.world.all(Note)) == before


def test_each_entity_has_its_own_even_stream():
    def rolls(seed, others):
        stage = Stage(Note, seed=seed)
        one, other = stage.spawn(Note()), stage.spawn(Note())
        stage.step(lambda world: [world.random(other).random() for _ in range(others)])
        return stage.step(lambda world: [world.random(one).randrange(6) for _ in range(3000)])

    assert rolls(1, others=0) == rolls(1, others=5) != rolls(2, others=0)
    assert all(430 < rolls(1, 0).count(face) < 570 for face in range(6))


def test_order_and_streams_do_not_depend_on_the_hash_seed():
    code = (
        "from tests.world.test_world import *; s = predictor(); [s.step([]) for _ in range(20)];"
        "print(s.world.all(Note))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    here = predictor()
    for _ in range(20):
        here.step([])
    assert there.splitlines()[-1] == repr(here.world.all(Note))
