"""Which of the server's events a prediction stands in for, and when it is cancelled."""

import enum
from typing import Literal

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table


class Controls(ft.Input):
    press: int = ft.field(default=0, min=0, max=99, once=True)
    fire: bool = False


class Pawn(ft.Entity):
    x: float = ft.field(default=0, position=True)
    timer: int = 0


Colour = enum.IntEnum("Colour", "RED BLUE")


class Note(ft.Event):
    number: int = 0
    x: float = 0.0
    name: str = ""
    colour: Colour = Colour.RED
    size: Literal[1, 2] = 1
    is_loud: bool = False
    who: ft.Player | None = None
    target: int = ft.field(default=0, exact=True)
    marks: tuple[tuple[int, float, bool], ...] = ft.field(default=(), max_length=3)


class Stage(ft.Game[Controls]):
    """Each pawn emits whatever the test's script gives for it."""

    entities, events = (Pawn,), (Note,)
    snapshot_rate: float = 30.0
    script = None

    def join(self, world, player):
        world.spawn(Pawn(), owner=player)

    def step(self, world, dt):
        for pawn in world.all(Pawn):
            for note in Stage.script(world, pawn, world.input(pawn)) or ():
                world.emit(note, source=pawn)


def staged(script, rtt_ms=150, snapshot_rate=30, **options):
    Stage.script = script
    table = Table(Stage(snapshot_rate=snapshot_rate), **options)
    table.join("Ann", rtt_ms)
    table.play((120 - table.world.tick) / 30)
    table.views.clear()
    return table


def heard(table, name="Ann"):
    return [(at, e) for at, view in enumerate(table.views[name]) for e in view.events(Note)]


def cancelled(table, name="Ann"):
    return [(at, e) for at, view in enumerate(table.views[name]) for e in view.cancelled(Note)]


def numbers(dated):
    return [note.number for _, note in dated]


def presses(*frames):
    """The first of these frames presses 1, the next 2, and so on."""
    return lambda frame: Controls(press=frames.index(frame) + 1 if frame in frames else 0)


def cut(table, seconds, controls):
    ann, link = table.clients["Ann"], table.clients["Ann"].link
    ann.link = lab.Link(loss=1)
    table.play(seconds, Ann=controls)
    ann.link = link


@pytest.mark.parametrize("snapshot_rate", [10, 30])
@pytest.mark.parametrize("rtt_ms", [0, 300])
def test_a_vetoed_prediction_is_cancelled_once_in_time_as_the_same_object(rtt_ms, snapshot_rate):
    table = staged(lambda w, p, c: c.press and not w.is_server and [Note()], rtt_ms, snapshot_rate)
    table.play(2, Ann=presses(0))
    [(given_at, given)], [(taken_at, taken)] = heard(table), cancelled(table)
    assert taken is given
    assert (taken_at - given_at) / table.fps <= rtt_ms / 1000 + 0.5


@pytest.mark.parametrize("is_numbered", [False, True])
@pytest.mark.parametrize("gap", [4, 12, 16, 22])
def test_the_press_after_a_vetoed_one_is_heard_at_once(gap, is_numbered):
    def script(world, pawn, controls):
        if controls.press and not (world.is_server and controls.press == 1):
            return [Note(number=controls.press * is_numbered)]

    table = staged(script)
    table.play(1.5, Ann=presses(10, 10 + gap))
    (first_at, first), (second_at, _) = heard(table)
    assert second_at - first_at == pytest.approx(gap, abs=1)
    assert [id(note) for _, note in cancelled(table)] == [id(first)]


@pytest.mark.parametrize(
    ("change", "stands_in"),
    [
        ({"x": 0.5}, True),
        ({"number": 35}, True),
        ({"marks": ((2, 0.5, False),)}, True),
        ({"marks": ((1, 0.0, True),)}, False),
        ({"name": "hurt"}, False),
        ({"colour": Colour.BLUE}, False),
        ({"size": 2}, False),
        ({"is_loud": True}, False),
        ({"who": ft.Player(1)}, False),
        ({"target": 1}, False),
    ],
)
def test_only_plain_numbers_may_differ_at_the_same_tick(change, stands_in):
    def script(world, pawn, controls):
        fields = {"marks": ((1, 0.0, False),)} | (change if world.is_server else {})
        return controls.press and [Note(**fields)]

    table = staged(script)
    table.play(1, Ann=presses(0))
    assert (len(heard(table)), len(cancelled(table))) == ((1, 0) if stands_in else (2, 1))


@pytest.mark.parametrize(("change", "stands_in"), [({"x": 0.5}, True), ({"number": 2}, False)])
@pytest.mark.parametrize("ticks", [-2, 1, 5])
def test_at_another_tick_the_ints_must_be_equal(ticks, change, stands_in):
    def script(world, pawn, controls):
        if not pawn.timer and world.tick == 150 + ticks * world.is_server:
            pawn.timer = 1
            return [Note(**change) if world.is_server else Note()]

    table = staged(script)
    table.play(2)
    assert (len(heard(table)), len(cancelled(table))) == ((1, 0) if stands_in else (2, 1))


def test_a_prediction_that_is_still_made_does_not_stand_in_for_a_server_only_event():
    def script(world, pawn, controls):
        return [Note(x=world.tick)] * (world.tick == 153 or (world.is_server and world.tick == 150))

    table = staged(script)
    table.play(2)
    assert [note.x for _, note in heard(table)] == [153, 150]
    assert not cancelled(table)


def test_of_several_in_one_tick_the_vetoed_one_is_cancelled():
    def script(world, pawn, controls):
        places = (10.1, 30.1, 40.1) if world.is_server else (10, 20, 30, 40)
        return controls.press and [Note(x=x) for x in places]

    table = staged(script)
    table.play(1, Ann=presses(0))
    assert len(heard(table)) == 4
    assert [note.x for _, note in cancelled(table)] == [20]


@pytest.mark.parametrize("period", [1, 3])
def test_a_vetoed_shot_does_not_disturb_held_fire(period):
    def script(world, pawn, controls):
        is_vetoed = world.is_server and world.tick == 150
        return [Note(x=world.tick)] * (controls.fire and world.tick % period == 0 and not is_vetoed)

    table = staged(script)
    table.play(2, Ann=Controls(fire=True))
    table.play(1)
    ticks = [note.x for _, note in heard(table)]
    assert ticks == list(range(int(ticks[0]), int(ticks[-1]) + 1, period))
    assert [note.x for _, note in cancelled(table)] == [150]


@pytest.mark.parametrize("snapshot_rate", [10, 30])
@pytest.mark.parametrize("outage_s", [0.15, 0.6])
def test_late_presses_keep_their_predictions_though_the_ints_differ(outage_s, snapshot_rate):
    table = staged(lambda w, p, c: c.press and [Note(number=w.tick)], 100, snapshot_rate)
    cut(table, outage_s, presses(0))
    table.play(2)
    assert table.clients["Ann"].stats.late_inputs
    assert (len(heard(table)), cancelled(table)) == (1, [])


def test_a_burst_that_a_late_press_began_is_heard_once():
    def script(world, pawn, controls):
        pawn.timer = 20 if controls.press else max(0, pawn.timer - 1)
        return [Note()] * bool(pawn.timer)

    table = staged(script)
    cut(table, 0.5, presses(0))
    table.play(2)
    assert (len(heard(table)), cancelled(table)) == (20, [])


def test_a_numbered_run_that_comes_a_tick_late_is_heard_once():
    def script(world, pawn, controls):
        pawn.timer += world.tick > 150 and not (world.is_server and world.tick == 151)
        return [Note(number=pawn.timer)] * (0 < pawn.timer <= 3)

    table = staged(script, 250)
    table.play(2.5)
    assert (numbers(heard(table)), cancelled(table)) == ([1, 2, 3], [])


@pytest.mark.parametrize("is_dated", [False, True])
def test_what_the_server_keeps_refusing_is_heard_and_cancelled_once(is_dated):
    def script(world, pawn, controls):
        if world.tick >= 150 and not pawn.timer and (world.tick == 200 or not world.is_server):
            pawn.timer = 1
            return [Note(number=world.tick * is_dated)]

    table = staged(script)
    table.play(4)
    (given_at, given), _ = heard(table)
    [(taken_at, taken)] = cancelled(table)
    assert taken is given and (taken_at - given_at) / table.fps <= 0.15 + 0.5


def test_a_prediction_whose_fate_was_lost_is_not_cancelled():
    table = staged(lambda w, p, c: c.press and [Note()])
    table.play(0.12, Ann=presses(0))
    cut(table, 4, Controls())
    table.play(3)
    assert table.clients["Ann"].status == "playing"
    assert (len(heard(table)), cancelled(table)) == (1, [])


def test_an_event_of_a_worlds_last_tick_comes_once_despite_long_frames():
    def script(world, pawn, controls):
        pawn.x += world.is_server
        if world.tick > 120 and world.tick % 20 == 0:
            if world.is_server:
                world.restart(Stage(snapshot_rate=10))
            return [Note(number=world.tick)]

    table = staged(script, 100, 10)
    for frame in table.frames(8):
        table.match.advance(0.2 * (frame % 23 == 0))
    ticks = numbers(heard(table))
    assert ticks == list(range(140, ticks[-1] + 1, 20)) and len(ticks) > 15


class Mine(ft.Entity):
    x: float = ft.field(default=0, position=True)
    at: int = 0


class Minefield(ft.Game[Controls]):
    """A mine tells of its end twice: as the source itself, and through the pawn that it hurts."""

    entities, events = (Pawn, Mine), (Note,)

    def join(self, world, player):
        world.spawn(Pawn(), owner=player)

    def step(self, world, dt):
        for mine in world.all(Mine):
            mine.x += 7 * dt
            if world.tick >= mine.at:
                world.remove(mine)
                world.emit(Note(number=mine.id), source=mine)
                for pawn in world.all(Pawn):
                    world.emit(Note(number=-mine.id), source=pawn)
        for _ in range(6 * world.is_server):
            dice = world.random()
            world.spawn(Mine(x=dice.uniform(0, 50), at=world.tick + dice.randint(2, 25)))


@pytest.mark.parametrize("hitch_s", [0, 0.3])
def test_a_deferred_removal_does_not_double_an_event(hitch_s):
    table = Table(Minefield(), fps=30, max_byte_rate=12_000)
    link = lab.Link(rtt_ms=300, bandwidth_kbps=256, loss=0.05)
    table.join("Ann", link=link, prediction="full")
    for frame in table.frames(8):
        table.match.advance(hitch_s * (frame % 30 == 0))
    told = numbers(heard(table))
    assert len(told) == len(set(told)) > 2000
