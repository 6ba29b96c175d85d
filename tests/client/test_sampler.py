"""The rules that turn each frame's controls into one input a tick, with no match behind them."""

import pytest

import foretick as ft
from foretick.client.inputs.sampler import InputSampler
from foretick.world.compiled import Packer
from foretick.world.players import Roster
from foretick.world.schema import Schema
from tests.games import buttons
from tests.games.buttons import Slot

TICK_S = 1 / 30


class Controls(buttons.Controls):
    spin: float = ft.field(default=0, step=1, wrap=360, once=True)
    look: tuple[float, float] = ft.field(default=(0, 0), step=1, once=True)


class Game(ft.Game[Controls]):
    pass


class Loop:
    def __init__(self):
        layout = Schema(Game).input
        self.sampler = InputSampler(layout, 1, TICK_S)
        self.packer = Packer(layout, Roster().player)
        self.now = 0.0

    def frames(self, field, values, frame_s=TICK_S / 8):
        for value in values:
            self.now += frame_s
            self.sampler.add(Controls(**{field: value}), self.now)

    def ticks(self, field, count):
        inputs = [self.packer.make(self.sampler.take(self.now)) for _ in range(count)]
        return [getattr(each, field) for each in inputs]


@pytest.mark.parametrize(
    ("field", "frames", "ticks"),
    [
        pytest.param("move", [1, -1], [-1, -1], id="a held field repeats its latest value"),
        pytest.param("tap", [True, False], [True, False], id="a tap between ticks applies once"),
        pytest.param("tap", [True, False, True], [True, False], id="taps in one tick are one"),
        pytest.param("clicks", [3, -1, 4], [6, 0], id="numbers add up"),
        pytest.param("look", [(1, 2), (3, -5)], [(4, -3), (0, 0)], id="vectors add up by axis"),
        pytest.param("clicks", [24], [10, 10, 4, 0], id="what is over the range is carried on"),
        pytest.param("spin", [200, 200], [40, 0], id="angles add up round the circle"),
        pytest.param(
            "slot",
            [Slot.S2, Slot.NONE, Slot.S1, Slot.S1],
            [Slot.S2, Slot.S1, Slot.S1, Slot.NONE],
            id="choices queue in order",
        ),
    ],
)
def test_the_frames_within_a_tick(field, frames, ticks):
    loop = Loop()
    loop.frames(field, frames)
    assert loop.ticks(field, len(ticks)) == ticks


def test_movement_smaller_than_a_step_is_not_lost():
    loop, turns = Loop(), []
    for _ in range(20):
        loop.frames("turn", [0.05], TICK_S)
        turns += loop.ticks("turn", 1)
    assert sorted(turns) == [0] * 16 + [0.25] * 4


def test_taps_made_while_the_clock_waits_each_get_a_tick():
    loop = Loop()
    loop.frames("tap", [True, False] * 3, TICK_S)
    assert loop.ticks("tap", 4) == [True, True, True, False]


def test_a_button_held_while_the_clock_waits_does_not_pile_up():
    loop = Loop()
    loop.frames("tap", [True] * 10, TICK_S)
    assert loop.ticks("tap", 3) == [True, True, False]


@pytest.mark.parametrize(("field", "value", "default"), [("tap", True, False), ("clicks", 5, 0)])
@pytest.mark.parametrize("waited_s", [0.9, 1.1])
def test_what_has_waited_for_over_a_second_is_dropped(field, value, default, waited_s):
    loop = Loop()
    loop.frames(field, [value])
    loop.frames(field, [default], waited_s)
    assert loop.ticks(field, 1) == [value if waited_s < 1 else default]


def test_a_bad_value_names_its_field_and_loses_nothing():
    loop = Loop()
    loop.frames("turn", [0.5])
    with pytest.raises(ValueError, match=r"Controls\.turn: it is NaN"):
        loop.frames("turn", [float("nan")])
    assert loop.ticks("turn", 1) == [0.5]
