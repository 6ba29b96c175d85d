"""Who is told about what."""

import math
from collections import Counter

import pytest

from foretick import lab
from tests.server.field import (
    Bang,
    Cart,
    Cloaks,
    Controls,
    Field,
    Pawn,
    Rock,
    Sign,
    frames,
    ids,
    pawn_of,
    play,
)

SLOW = lab.Link(rtt_ms=250, jitter_ms=10, loss=0.02)


def test_only_what_is_within_the_radius_is_sent():
    match = lab.Match(Field(view_distance=100))
    grid = [(x, y) for x in range(-300, 301, 25) for y in range(-300, 301, 25)]
    rocks = [match.world.spawn(Rock(x=x, y=y)) for x, y in grid]
    sign = match.world.spawn(Sign())
    ann = match.join("Ann")
    view = play(match, ann, 0.5)
    assert ids(view.all(Rock)) == ids(r for r in rocks if math.hypot(r.x, r.y) <= 102)
    assert ids(view.all(Sign)) == {sign.id}


def test_own_entities_are_sent_wherever_and_however_hidden():
    match = lab.Match(Cloaks(view_distance=100))
    ann, bob = match.join("Ann"), match.join("Bob")
    rock = match.world.spawn(Rock(x=5000, cloaked=True), owner=ann.player)
    assert ids(play(match, ann, 0.3, others=[(bob, Controls())]).all(Rock)) == {rock.id}
    assert not bob.confirmed.all(Rock)


def test_can_see_is_asked_only_about_what_is_in_range_and_not_ones_own():
    asked = set()

    class Asking(Cloaks):
        def can_see(self, world, player, entity):
            asked.add(entity.id)
            return super().can_see(world, player, entity)

    match = lab.Match(Asking(view_distance=100))
    plain, cloaked, _far = (
        match.world.spawn(rock) for rock in (Rock(x=10), Rock(x=20, cloaked=True), Rock(x=900))
    )
    sign = match.world.spawn(Sign())
    view = play(match, match.join("Ann"), 0.3)
    assert ids(view.all(Rock)) == {plain.id}
    assert asked == {plain.id, cloaked.id, sign.id}


@pytest.mark.parametrize("view_distance", [100, math.inf])
def test_a_private_field_reaches_only_its_owner_and_follows_a_change_of_owner(view_distance):
    match = lab.Match(Field(view_distance=view_distance))
    ann, bob = match.join("Ann", link=SLOW), match.join("Bob")
    pawn = pawn_of(match, ann.player)
    pawn.ammo = 7
    for owner, expected in ((ann, [7, 0]), (bob, [0, 7])):
        pawn.owner = owner.player
        play(match, ann, 0.6, others=[(bob, Controls())])
        assert [each.confirmed.get(Pawn, pawn.id).ammo for each in (ann, bob)] == expected


def test_with_no_viewpoint_yet_nothing_is_in_range():
    match = lab.Match(Field(view_distance=100))
    match.world.spawn(Rock())
    match.world.spawn(Sign())
    view = play(match, match.join("Spectator"), 0.3)
    assert (len(view.all(Rock)), len(view.all(Sign))) == (0, 1)


def test_a_player_who_loses_their_pawn_keeps_their_last_viewpoint():
    match = lab.Match(Field(view_distance=100))
    ann = match.join("Ann")
    pawn_of(match, ann.player).x = 1000
    play(match, ann, 0.2)
    match.world.remove(pawn_of(match, ann.player))
    near, _ = match.world.spawn(Rock(x=1050)), match.world.spawn(Rock())
    assert ids(play(match, ann, 0.3).all(Rock)) == {near.id}


def test_a_spectator_sees_from_where_the_game_says():
    class Following(Field):
        def viewpoint(self, world, player):
            return next(((cart.x, cart.y) for cart in world.all(Cart)), None)

    match = lab.Match(Following(view_distance=100))
    match.world.spawn(Cart(x=2000, speed=200))
    rocks = [match.world.spawn(Rock(x=x, y=30)) for x in range(0, 4000, 20)]
    watcher = match.join("Spectator", link=SLOW)
    play(match, watcher, 1)
    for view in frames(match, watcher, 2):
        (cart,) = view.all(Cart)
        assert ids(r for r in rocks if math.hypot(r.x - cart.x, 30) <= 100) <= ids(view.all(Rock))
        assert all(abs(rock.x - cart.x) < 300 for rock in view.all(Rock))


@pytest.mark.parametrize("snapshot_rate", [30, 5])
def test_what_will_enter_the_view_during_the_lead_is_already_there(snapshot_rate):
    match = lab.Match(Field(view_distance=200, snapshot_rate=snapshot_rate), seed=2)
    rocks = [match.world.spawn(Rock(x=x)) for x in range(0, 1500, 10)]
    carts = [match.world.spawn(Cart(x=x, speed=-400)) for x in range(0, 4000, 50)]
    ann = match.join("Ann", link=lab.Link(rtt_ms=250, jitter_ms=10))
    play(match, ann, 1, Controls(move=1))
    for view in frames(match, ann, 3, Controls(move=1)):
        x, ahead_s = view.mine(Pawn).x, (view.tick - match.world.tick) / 30
        assert ids(r for r in rocks if abs(r.x - x) <= 200) <= ids(view.all(Rock))
        assert ids(c for c in carts if abs(c.x - 400 * ahead_s - x) <= 200) <= ids(view.all(Cart))


def test_nothing_flickers_at_the_edge():
    match = lab.Match(Field(view_distance=200), seed=3)
    for x in range(150, 400):
        match.world.spawn(Rock(x=x))
    ann = match.join("Ann", link=SLOW)
    appearances = Counter()
    for turn in range(40):
        for view in frames(match, ann, 0.1, Controls(move=(1, -1)[turn % 2])):
            appearances.update(ids(view.appeared))
    assert max(appearances.values()) == 1
    assert 50 < len(appearances) < 200


def test_a_leap_that_is_not_marked_as_a_teleport_widens_nobodys_sight():
    match = lab.Match(Field(view_distance=200))
    match.world.spawn(Rock(x=400))
    ann = match.join("Ann", link=SLOW)
    play(match, ann, 0.5)
    pawn_of(match, ann.player).x += 90
    assert not any(view.all(Rock) for view in frames(match, ann, 1))


@pytest.mark.parametrize("prediction", ["full", "coarse", "nearby", "off"])
@pytest.mark.parametrize("hide", [{"cloaked": True}, {"y": 5000}], ids=["cloak", "radius"])
def test_an_entity_comes_back_into_view_changed_and_does_not_slide(prediction, hide):
    match = lab.Match(Cloaks(view_distance=300), seed=4)
    rock = match.world.spawn(Rock(x=100))
    link = lab.Link(rtt_ms=120, jitter_ms=20, loss=0.2)
    ann = match.join("Ann", link=link, prediction=prediction)
    for mark in range(1, 4):
        play(match, ann, 0.4)
        for name, value in hide.items():
            setattr(rock, name, value)
        match.world.teleport(rock)
        assert not play(match, ann, 0.8).all(Rock)
        rock.x, rock.y, rock.mark, rock.cloaked = -rock.x, 0, mark, False
        drawn = {(r.x, r.y, r.mark) for view in frames(match, ann, 0.8) for r in view.all(Rock)}
        assert drawn == {(rock.x, 0, mark)}


def test_an_event_reaches_those_who_see_its_source_even_as_it_leaves_the_world():
    match = lab.Match(Cloaks(view_distance=100))
    ann = match.join("Ann", link=lab.Link(rtt_ms=100, loss=0.2))
    sources = [Rock(x=50), Rock(x=50, cloaked=True), Rock(x=500)]
    for source in sources:
        match.world.spawn(source)
    heard = []
    for base in (0, 10):
        play(match, ann, 0.3)
        for place, source in enumerate(sources):
            match.world.emit(Bang(mark=base + place), source=source)
            match.world.emit(Bang(mark=base + place + 5), source=source, confirmed=True)
            if base:
                match.world.remove(source)
        heard += [bang.mark for view in frames(match, ann, 1) for bang in view.events(Bang)]
    assert sorted(heard) == [0, 5, 10, 15]
