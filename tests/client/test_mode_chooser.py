"""The rules by which a mode and a depth are chosen, given costs with no match behind them."""

import pytest

from foretick.client.prediction.auto_mode import Load, ModeChooser

RATE = 60
FRAME_S = 1 / 60  # Prediction's budget is half of it: 8.3 ms.


class Loop:
    """A snapshot a frame, of 100 entities. At a depth of 20, "full" takes 2,000 entity steps."""

    def __init__(self, wanted="auto", *, has_positions=True, max_future_ticks=0, rate=RATE):
        self.chooser = ModeChooser(wanted, rate, has_positions)
        self.chooser.max_future_ticks = max_future_ticks
        self.frames = 0

    def run(self, seconds, step_us, depth_ticks=20, near=None, frame_s=FRAME_S):
        """The mode that it ends in."""
        for _ in range(round(seconds * RATE)):
            self.frames += 1
            self.drawn_tick = self.chooser.tick_to_draw(self.frames)
            self.chooser.on_steps(100, 100 * step_us / 1e6)
            self.chooser.choose(Load(100, near, depth_ticks), frame_s, self.frames / RATE)
        return self.chooser.mode.name


@pytest.mark.parametrize(("step_us", "mode"), [(4, "full"), (5, "coarse"), (12, "nearby")])
def test_the_best_mode_that_fits_half_a_frame_is_taken(step_us, mode):
    assert Loop().run(1, step_us) == mode


def test_the_budget_follows_the_frame_only_between_60_and_120_a_second():
    assert Loop().run(1, 3, frame_s=1 / 120) == "coarse"
    assert Loop().run(1, 2, frame_s=1 / 500) == "full"
    assert Loop().run(1, 5, frame_s=1 / 10) == "coarse"


def test_a_larger_near_set_makes_coarse_dearer():
    assert Loop().run(1, 6, near=15) == "coarse"
    assert Loop().run(1, 6, near=65) == "nearby"


def test_the_servers_future_is_taken_only_if_it_reaches_and_the_server_can_afford_it():
    assert Loop(max_future_ticks=30, rate=20).run(1, 12) == "server"
    assert Loop(max_future_ticks=10, rate=20).run(1, 12) == "nearby"
    assert Loop(max_future_ticks=30, rate=60).run(1, 12) == "nearby"


def test_a_refused_future_falls_back_and_does_not_flap_at_the_cap():
    assert Loop("server").run(1, 1) == "full"
    loop = Loop("server", max_future_ticks=20)
    modes = [loop.run(1, 1, depth_ticks) for depth_ticks in (19, 21, 23, 21, 19)]
    assert modes == ["server", "server", "full", "full", "server"]


def test_it_waits_for_three_samples_unless_one_is_plainly_slow():
    loop = Loop()
    assert [loop.run(FRAME_S, 12) for _ in range(3)] == ["full", "full", "nearby"]
    assert Loop().run(FRAME_S, 600) == "nearby"


def test_one_slow_frame_changes_nothing():
    loop = Loop()
    loop.run(1, 1)
    assert loop.run(FRAME_S, 600) == "full"


def test_a_better_mode_must_fit_with_room_to_spare_for_two_seconds():
    loop = Loop()
    loop.run(1, 5)
    assert loop.run(5, 3) == "coarse"
    assert loop.run(2, 2) == "coarse"
    assert loop.run(0.3, 2) == "full"


def test_a_promotion_that_failed_waits_four_times_as_long():
    loop = Loop()
    assert [loop.run(3, step_us) for step_us in (5, 2, 5)] == ["coarse", "full", "coarse"]
    assert loop.run(8, 2) == "coarse"
    assert loop.run(0.3, 2) == "full"


def test_a_named_mode_is_never_changed_or_delayed():
    loop = Loop("full")
    assert loop.run(2, 100, depth_ticks=90) == "full"
    assert loop.drawn_tick == loop.frames


def test_what_no_mode_can_afford_becomes_input_delay_which_comes_fast_and_goes_slowly():
    loop = Loop(has_positions=False)
    loop.run(1, 1)
    assert loop.run(0.3, 1000 / 60) == "full"  # Only 8 ticks fit in 80% of a frame.
    assert loop.chooser.delay_ticks == pytest.approx(0.5 * 10, abs=0.5)
    loop.run(1, 1000 / 60)
    assert loop.frames - loop.drawn_tick == pytest.approx(20 - 8)
    loop.run(1, 1)
    assert loop.chooser.delay_ticks == pytest.approx(12 - 0.1 * 52, abs=0.2)


def test_the_depth_is_at_most_a_second():
    loop = Loop()
    loop.run(2, 0.01, depth_ticks=90)
    assert loop.chooser.delay_ticks == pytest.approx(30)
