"""The rule that eases corrections."""

import pytest

from foretick.view.spring import Spring, SpringStep


def after_a_stop(seconds, frames):
    """The example in the module's docstring: drawn at 100 and 10 a tick, but stopped at 90."""
    spring = Spring(1)
    spring.follow(0, 100, 10)
    spring.correct(0, 90, 0, 0)
    for _ in range(frames):
        spring.relax(SpringStep(seconds / frames, 30))
    return spring.drawn(0)


def test_the_drawing_keeps_its_place_and_its_velocity():
    assert after_a_stop(1e-4, 1) == pytest.approx(100 + 300 * 1e-4, abs=1e-3)


def test_the_frame_rate_changes_nothing():
    assert after_a_stop(0.05, 1) == pytest.approx(after_a_stop(0.05, 7))
    assert after_a_stop(0.05, 3) == pytest.approx(95.2, abs=0.05)


def test_it_comes_wholly_to_rest():
    assert after_a_stop(0.4, 24) == 90


def test_an_error_over_a_seam_is_the_short_way_round():
    spring = Spring(1)
    spring.follow(0, 355, 0)
    spring.correct(0, 5, 0, 360)
    assert spring.drawn(0) == -5
