"""A world far larger than a snapshot streams in whole, whatever is lost or changes meanwhile."""

import random

import pytest

from foretick import lab
from tests.server.field import Field, Rock, Sign, frames, rocks, scatter


@pytest.mark.parametrize("view_distance", [2500, float("inf")])
def test_rows_that_are_lost_spawned_or_removed_during_a_join_all_end_right(view_distance):
    match, chance = lab.Match(Field(view_distance=view_distance), seed=2), random.Random(2)
    scatter(match, 6000)
    ann = match.join("Ann", link=lab.Link(rtt_ms=100, loss=0.08), prediction="off")
    for _ in frames(match, ann, 1, frame_s=1 / 15):
        match.world.remove(chance.choice(match.world.all(Rock)))
        chance.choice(match.world.all(Rock)).mark += 1
        match.world.spawn(Rock(x=chance.uniform(-100, 100)))
    for _ in frames(match, ann, 3, frame_s=1 / 10):
        pass
    held = set(rocks(ann.confirmed))
    due = {rock for rock in rocks(match.world) if abs(complex(*rock[1:3])) <= view_distance}
    assert due <= held <= set(rocks(match.world))


def test_join_returns_with_every_entity_that_has_no_position():
    match = lab.Match(Field(), seed=1)
    scatter(match, 3000)
    for mark in range(3000):
        match.world.spawn(Sign(mark=mark**3 % 1_000_003))
    ann = match.join("Ann", link=lab.Link(rtt_ms=100, loss=0.05), prediction="off")
    assert len(ann.confirmed.all(Sign)) == 3000
