"""Attached entities are in range together, and are deferred together."""

from foretick import lab
from tests.games.convoy import Cart, Convoy, Label, Load, Thing, load_on
from tests.games.playing import Table


def seen_by_ann(table):
    if not table.clients:
        table.join("Ann", prediction="off")
    table.play(0.3)
    return {thing.id for thing in table.clients["Ann"].confirmed.all(Thing) if not thing.owner}


def test_a_chain_is_in_range_if_any_link_is():
    table = Table(Convoy(view_distance=100))
    cart = table.world.spawn(Cart(x=1000))
    near = load_on(table.world, cart, -950)
    beyond = load_on(table.world, near, 2000)
    load_on(table.world, table.world.spawn(Cart(x=3000)), 10)
    assert seen_by_ann(table) == {cart.id, near.id, beyond.id}
    near.carrier = None
    assert seen_by_ann(table) == {near.id, beyond.id}


def test_can_see_hides_one_of_a_group_and_a_hidden_one_brings_nothing_into_range():
    table = Table(Convoy(view_distance=100))
    cart = table.world.spawn(Cart(x=50))
    load_on(table.world, cart, 500, cloaked=True)
    load_on(table.world, table.world.spawn(Cart(x=-50, cloaked=True)), -500)
    assert seen_by_ann(table) == {cart.id}


def test_what_has_no_position_does_not_bring_its_carrier_into_range():
    table = Table(Convoy(view_distance=100))
    table.world.spawn(Label(on=table.world.spawn(Cart(x=1000)).id))
    assert seen_by_ann(table) == set()
    assert len(table.view("Ann").all(Label)) == 1


def test_a_cycle_and_an_unseen_id_do_no_harm():
    table = Table(Convoy(view_distance=100))
    one, lost, _ = [table.world.spawn(Load(x=x, carrier=-7)) for x in (10, 20, 1000)]
    other = load_on(table.world, one)
    one.carrier = other.id
    alone = table.world.spawn(Load(x=30))
    alone.carrier = alone.id
    assert seen_by_ann(table) == {one.id, other.id, lost.id, alone.id}


def test_a_group_is_deferred_as_one():
    table = Table(Convoy(noisy=True), max_byte_rate=8000)
    for place in range(80):
        cart = table.world.spawn(Cart(y=20 * place, speed=100))
        load_on(table.world, load_on(table.world, cart, 900), -300)
    ann = table.join("Ann", link=lab.Link(rtt_ms=100, loss=0.05), prediction="off")
    ages = set()
    for _ in table.frames(3):
        confirmed = ann.confirmed
        for load in confirmed.all(Load):
            assert load.sent_at == confirmed.get(Thing, load.carrier).sent_at
            ages.add(confirmed.tick - load.sent_at)
    assert len(ann.confirmed.all(Load)) == 160
    assert max(ages) > 10


def test_a_group_too_large_for_a_snapshot_comes_in_parts():
    table = Table(Convoy())
    cart = table.world.spawn(Cart(x=500))
    for place in range(3000):
        load_on(table.world, cart, place, noise=place**5)
    ann = table.join("Ann", prediction="off")
    assert len(ann.confirmed.all(Load)) < 3000
    for _ in table.frames(3):
        if len(ann.confirmed.all(Load)) == 3000:
            break
    assert len(ann.confirmed.all(Load)) == 3000
