"""What goes first when the world does not fit the byte budget."""

import statistics
from collections import Counter
from itertools import pairwise

import pytest

from foretick import lab
from tests.server.field import (
    Bang,
    Cart,
    Controls,
    Field,
    Pawn,
    Rock,
    crowded,
    frames,
    ids,
    play,
    remote_of,
    rocks,
    scatter,
)

MODEM = lab.Link(rtt_ms=250, bandwidth_kbps=33.6)


def updates(match, client, seconds):
    """How often each cart was sent."""
    seen = set()
    for _ in frames(match, client, seconds, frame_s=1 / 30):
        seen |= {(cart.id, cart.noise_tick) for cart in client.confirmed.all(Cart)}
    return Counter(id for id, _ in seen)


def test_near_entities_go_first_and_nothing_starves():
    match, ann = crowded(150, max_byte_rate=3000)
    play(match, ann, 2)
    for cart in match.world.all(Cart):
        cart.x = cart.speed = 0
    play(match, ann, 1)
    counts = updates(match, ann, 4)
    by_distance = [counts[cart.id] for cart in match.world.all(Cart)]
    assert statistics.mean(by_distance[:20]) > 3 * statistics.mean(by_distance[-20:])
    assert min(by_distance) >= 3


def test_a_new_entity_does_not_wait_its_turn_and_neither_does_a_removal():
    match, ann = crowded(200, max_byte_rate=4000)
    play(match, ann, 3)
    rock = match.world.spawn(Rock(y=300))
    play(match, ann, 0.2)
    assert ids(ann.confirmed.all(Rock)) == {rock.id}
    last = match.world.all(Cart)[-1]
    play(match, ann, 0.2)
    match.world.remove(last)
    play(match, ann, 0.2)
    assert ann.confirmed.get(Cart, last.id) is None


def test_own_entities_are_never_deferred_and_leave_room_for_the_rest():
    match, ann = crowded(150, max_byte_rate=5000)
    for cart in match.world.all(Cart)[75:]:
        cart.owner = ann.player
    play(match, ann, 1)
    for _ in frames(match, ann, 1):
        confirmed = ann.confirmed
        assert {c.noise_tick for c in confirmed.all(Cart) if c.owner} == {confirmed.tick}
    assert min(updates(match, ann, 5).values()) >= 2


@pytest.mark.parametrize("frame_s", [1 / 60, 1 / 8])
@pytest.mark.parametrize("prediction", ["full", "coarse", "nearby", "server", "off"])
def test_a_deferred_entity_is_never_drawn_jumping_back(prediction, frame_s):
    link = lab.Link(rtt_ms=150, jitter_ms=15, loss=0.05)
    match, ann = crowded(200, link, prediction, max_byte_rate=2500, max_future_ms=600)
    for _ in frames(match, ann, 4, frame_s=frame_s):
        pass
    drawn = [
        {cart.id: cart.x for cart in view.all(Cart)}
        for view in frames(match, ann, 2, frame_s=frame_s)
    ]
    assert max(match.world.tick - cart.noise_tick for cart in ann.confirmed.all(Cart)) > 15
    assert all(len(places) == 200 for places in drawn)
    assert min(now[id] - before[id] for before, now in pairwise(drawn) for id in now) >= 0
    if prediction in ("full", "coarse"):
        truth = match.world.all(Cart)[0].x
        assert all(abs(x - truth) < 25 for x in drawn[-1].values())


def test_a_deferred_entity_does_not_jump_back_after_the_client_stalls():
    match, ann = crowded(200, lab.Link(rtt_ms=150), "full", max_byte_rate=2500)
    before = {cart.id: cart.x for cart in play(match, ann, 4).all(Cart)}
    match.advance(0.7)
    for view in frames(match, ann, 0.3):
        assert all(cart.x >= before[cart.id] for cart in view.all(Cart))


def test_a_world_many_packets_large_is_joined_quickly_where_large_datagrams_are_dropped():
    match = lab.Match(Field(), seed=1)
    scatter(match, 10_000)
    ann = match.join("Ann", link=lab.Link(rtt_ms=100, loss=0.02, max_size=1200), prediction="off")
    first = [abs(complex(rock.x, rock.y)) for rock in ann.confirmed.all(Rock)]
    assert first and max(first) < 2000
    for _ in frames(match, ann, 2, frame_s=1 / 20):
        pass
    assert rocks(ann.confirmed) == rocks(match.world)
    assert ann.stats.bytes_down < 150_000


def test_a_large_world_comes_and_goes_through_a_modem():
    match = lab.Match(Field(), seed=1)
    scatter(match, 1500)
    ann = match.join("Ann", link=MODEM, prediction="off")
    for _ in frames(match, ann, 8, frame_s=1 / 15):
        pass
    assert rocks(ann.confirmed) == rocks(match.world)
    for rock in match.world.all(Rock)[::2]:
        match.world.remove(rock)
    for _ in frames(match, ann, 3, frame_s=1 / 15):
        pass
    assert rocks(ann.confirmed) == rocks(match.world)


def test_a_player_who_owns_more_than_a_snapshot_can_hold_gets_it_in_turns():
    match = lab.Match(Field(), seed=1)
    ann = match.join("Ann", prediction="off")
    scatter(match, 6000)
    for rock in match.world.all(Rock):
        rock.owner = ann.player
    for _ in frames(match, ann, 2.5, frame_s=1 / 10):
        pass
    assert rocks(ann.confirmed) == rocks(match.world)


@pytest.mark.parametrize("outage_s", [0.5, 5])
def test_a_large_world_is_not_sent_again_after_an_outage(outage_s):
    match = lab.Match(Field(), seed=1)
    scatter(match, 1500)
    ann = match.join("Ann", link=lab.Link(rtt_ms=100), prediction="off")
    play(match, ann, 1)
    spent = ann.stats.bytes_down
    for link, seconds in ((lab.Link(loss=1), outage_s), (lab.Link(rtt_ms=100), 2)):
        ann.link = link
        assert not any(view.vanished for view in frames(match, ann, seconds, frame_s=1 / 15))
    assert match.world.tick - ann.confirmed.tick < 10
    assert ann.stats.bytes_down - spent < 6000


def test_a_client_whose_baseline_was_forgotten_starts_again(monkeypatch):
    match, ann = crowded(20, lab.Link(rtt_ms=100))
    play(match, ann, 1)
    with monkeypatch.context() as patch:  # it stays connected, but acknowledges nothing
        patch.setattr(ann._input_sender, "send", lambda now: None)
        play(match, ann, 4)
    play(match, ann, 2)
    assert remote_of(match, ann).sender.acked.generation > 0
    confirmed = ann.confirmed
    assert match.world.tick - confirmed.tick < 10
    assert [cart.noise_tick for cart in confirmed.all(Cart)] == [confirmed.tick] * 20


def test_a_burst_of_events_larger_than_a_packet_arrives_once():
    match, ann = crowded(0, lab.Link(rtt_ms=100, loss=0.05))
    for mark in range(2000):
        match.world.emit(Bang(mark=mark))
    heard = [bang.mark for view in frames(match, ann, 3) for bang in view.events(Bang)]
    assert heard == list(range(2000))


def test_more_events_than_the_link_can_carry_do_not_stop_the_world():
    match, ann = crowded(0, MODEM)
    behind = []
    for _ in frames(match, ann, 10, Controls(move=1), frame_s=1 / 30):
        for mark in range(40):
            match.world.emit(Bang(mark=2**30 + mark))
        behind.append(match.world.tick - ann.confirmed.tick)
    assert max(behind) < 4 * 30


def test_events_that_fill_the_link_do_not_hold_up_removals():
    match, ann = crowded(0, lab.Link(rtt_ms=200, bandwidth_kbps=128))
    scatter(match, 60)
    play(match, ann, 2)
    removed_at = {}
    for frame, _ in enumerate(frames(match, ann, 8, frame_s=1 / 30)):
        for mark in range(12):
            match.world.emit(Bang(mark=2**60 + 977 * frame + mark))
        if frame % 4 == 0:
            rock = match.world.all(Rock)[0]
            match.world.remove(rock)
            removed_at[rock.id] = match.world.tick
            match.world.spawn(Rock(x=frame))
        confirmed = ann.confirmed
        assert all(confirmed.tick <= removed_at.get(id, 10**6) for id, *_ in rocks(confirmed))
    assert len(removed_at) == 60


@pytest.mark.parametrize("snapshot_rate", [4, 12, 20])
def test_snapshots_come_at_the_snapshot_rate_and_prediction_stays_exact(snapshot_rate):
    match = lab.Match(Field(snapshot_rate=snapshot_rate))
    ann = match.join("Ann", link=lab.Link(rtt_ms=80))
    play(match, ann, 1)
    ticks, places, bangs = set(), [], 0
    for view in frames(match, ann, 3, Controls(move=1)):
        if len(places) % 7 == 0 and len(places) < 140:
            match.world.emit(Bang())
        ticks.add(ann.confirmed.tick)
        places.append(view.mine(Pawn).x)
        bangs += len(view.events(Bang))
    assert abs(len(ticks) - 3 * snapshot_rate) <= 1
    assert (bangs, ann.stats.corrections) == (20, 0)
    assert places == sorted(places)
