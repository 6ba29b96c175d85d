"""From the controls of a frame to the server's step."""

import pytest

from foretick import lab
from tests.games.buttons import Buttons, Controls, Counter, Slot
from tests.games.playing import Table

MODES = ("full", "coarse", "nearby", "server")


def alone(rtt_ms=150, fps=60, tick_rate=30, **options):
    table = Table(Buttons(tick_rate=tick_rate), fps=fps)
    table.join("Ann", rtt_ms, **options)
    return table


@pytest.mark.parametrize("fps", [20, 144, 240])
@pytest.mark.parametrize("tick_rate", [30, 60])
def test_one_frame_taps_each_apply_once(fps, tick_rate):
    table = alone(fps=fps, tick_rate=tick_rate, link=lab.Link(rtt_ms=150, jitter_ms=10, loss=0.05))
    apart = max(2, fps // 13)
    table.play(4, Ann=lambda frame: Controls(tap=frame % apart == 0))
    table.play(1)
    taps = len(range(0, 4 * fps, apart))
    assert table.owned("Ann", Counter).taps == table.view("Ann").mine(Counter).taps == taps


def test_numbered_presses_apply_once_and_in_order_while_the_lead_changes():
    table = alone()
    numbers = iter(range(1, 200))

    def press(frame):
        return Controls(slot=Slot(next(numbers))) if frame % 6 == 0 else Controls()

    for rtt_ms in (20, 400, 60, 900, 0, 250):
        table.match.link(table.clients["Ann"], lab.Link(rtt_ms=rtt_ms))
        table.play(3, Ann=press)
    table.play(2)
    assert table.owned("Ann", Counter).slots == tuple(range(1, 181))


def test_choices_within_one_tick_queue():
    table = alone(fps=240)
    table.play(3 / 240, Ann=lambda frame: Controls(slot=Slot(frame + 1)))
    table.play(1)
    assert table.owned("Ann", Counter).slots == (1, 2, 3)


def test_numbers_add_up_and_carry_their_remainder():
    table = alone(fps=144)
    table.tap(Ann=Controls(clicks=47))
    table.play(100 / 144, Ann=Controls(turn=0.01))
    table.play(1)
    counter = table.owned("Ann", Counter)
    assert (counter.clicks, counter.turned) == (47, 1.0)


def test_a_held_once_button_applies_once_a_tick_and_stops_on_release():
    table = alone(fps=240)
    table.play(6)
    table.play(2, Ann=Controls(tap=True))
    table.play(1)
    assert table.owned("Ann", Counter).taps in (60, 61)


def test_late_press_applies_once():
    table = alone(60)
    ann = table.clients["Ann"]
    table.play(6)
    ann.link = lab.Link(loss=1)
    table.tap(Ann=Controls(tap=True))
    table.play(0.3)
    ann.link = lab.Link(rtt_ms=60)
    table.play(1)
    assert ann.stats.late_inputs > 5
    assert table.owned("Ann", Counter).taps == 1
    assert {view.mine(Counter).taps for view in table.views["Ann"][-70:]} == {1}


def test_a_press_over_a_second_old_is_dropped():
    table = alone(60)
    table.play(1)
    table.clients["Ann"].link = lab.Link(loss=1)
    table.tap(Ann=Controls(tap=True))
    table.play(1.5)
    table.clients["Ann"].link = lab.Link(rtt_ms=60)
    table.play(2)
    assert table.owned("Ann", Counter).taps == table.view("Ann").mine(Counter).taps == 0


def test_held_keys_are_let_go_half_a_second_after_the_inputs_stop():
    table = alone(0)
    table.play(6, Ann=Controls(move=1))
    before = table.owned("Ann", Counter).x
    table.match.advance(3)
    assert table.owned("Ann", Counter).x - before == pytest.approx(60 * 0.5, abs=2 * 2)


def test_a_game_at_two_frames_a_second_can_still_act():
    table = alone(fps=2)
    table.play(4, Ann=Controls(tap=True))
    table.play(2)
    assert table.owned("Ann", Counter).taps == 8


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("rtt_ms", [0, 150, 500])
def test_a_key_shows_within_a_tick_and_a_frame(rtt_ms, mode):
    table = alone(rtt_ms, prediction=mode)
    table.play(6)
    for pause in range(6):
        table.play((20 + pause) / 60)
        before = table.view("Ann").mine(Counter).x
        # The key goes down just after a frame has read the keys.
        table.play(1 / 30 + 1 / 60, Ann=Controls(move=1))
        assert table.view("Ann").mine(Counter).x > before
    assert table.clients["Ann"].stats.corrections == 0


def test_update_leaves_the_controls_alone_and_names_a_bad_field():
    ann = alone().clients["Ann"]
    controls = Controls(move=5, turn=0.1)
    ann.update(controls)
    assert controls == Controls(move=5, turn=0.1)
    with pytest.raises(ValueError, match=r"Controls\.turn: it is NaN"):
        ann.update(Controls(turn=float("nan")))
    with pytest.raises(TypeError, match=r"Controls\.move: 0\.5 is not an int"):
        ann.update(Controls(move=0.5))
    with pytest.raises(TypeError, match="update takes a Controls, not None"):
        ann.update(None)
