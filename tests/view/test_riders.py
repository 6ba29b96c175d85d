"""An attached entity is drawn at its place on its carrier."""

import itertools

import pytest

import foretick as ft
from foretick import lab
from tests.games.convoy import Cart, Controls, Convoy, Load, Thing, load_on
from tests.games.playing import Table

MODES = ["full", "coarse", "server", "nearby", "off"]
LINK = lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02)


def shuttle(frame):
    return Controls(move=1 if frame // 100 % 2 == 0 else -1)


def watching(mode="full", game=None, **options):
    table = Table(game or Convoy(), max_future_ms=600, **options)
    table.join("Ann", link=LINK, prediction=mode)
    table.join("Bob", link=LINK)
    return table, table.owned("Bob", Cart)


def worst_gap(table):
    gaps = [
        abs(load.x - load.reach - carrier.x)
        for views in table.views.values()
        for view in views
        for load in view.all(Load)
        if (carrier := view.get(Thing, load.carrier))
    ]
    assert len(gaps) > 60
    return max(gaps)


@pytest.mark.parametrize("mode", MODES)
def test_a_chain_keeps_its_places_near_and_far(mode):
    table, cart = watching(mode)
    load_on(table.world, load_on(table.world, cart, 150), 150)
    table.play(3.5, Bob=shuttle)
    assert table.clients["Ann"].stats.prediction == mode
    assert worst_gap(table) < 0.01


@pytest.mark.parametrize("mode", MODES)
def test_riders_keep_their_places_while_they_are_deferred(mode):
    table, _ = watching(mode, Convoy(noisy=True), max_byte_rate=8000)
    table.leave("Bob")
    for place in range(40):
        load_on(table.world, table.world.spawn(Cart(x=-400, y=10 * place, speed=300)), 40)
    table.play(2)
    assert worst_gap(table) < 1


@pytest.mark.parametrize("mode", MODES)
def test_what_is_picked_up_takes_its_place_at_once_and_stays_where_it_is_dropped(mode):
    table, cart = watching(mode)
    load = table.world.spawn(Load(x=100, reach=20))
    for frame in table.frames(3, Bob=shuttle):
        if frame % 45 == 0:
            load.carrier = None if load.carrier else cart.id
            load.x = cart.x + load.reach
    assert worst_gap(table) < 0.01
    assert table.view("Ann").get(Load, load.id).x == pytest.approx(load.x, abs=0.01)


class Juggling(Convoy):
    def step(self, world, dt):
        for load in world.all(Load):
            if world.tick % 20 == 0:
                load.carrier = world.all(Cart)[0].id
            elif world.tick % 20 > 12 and world.is_server:
                load.carrier = None
        super().step(world, dt)


def test_what_was_dropped_unforeseen_and_picked_up_again_is_in_its_place():
    table = Table(Juggling())
    for rtt_ms in (130, 165, 200):
        table.join(f"At {rtt_ms}", rtt_ms)
    table.world.all(Cart)[0].speed = 300
    table.world.spawn(Load())
    table.play(2.5)
    assert worst_gap(table) < 0.01


def test_a_rider_teleports_with_its_carrier():
    table, cart = watching()
    load = load_on(table.world, cart, 20)
    table.play(0.5)
    cart.x, load.x = 1000, 1020
    table.world.teleport(cart)
    table.play(0.5)
    assert {round(each.x) for each in table.path("Ann", Load, load.id)} == {20, 1020}


def test_a_rider_is_near_when_its_carrier_is():
    table, cart = watching("nearby")
    load = load_on(table.world, cart, 5000)
    table.play(1, Ann=Controls(move=1), Bob=Controls(move=1))
    assert table.view("Ann").get(Load, load.id).x > load.x


def test_a_cycle_and_an_unseen_id_are_drawn_as_they_are():
    table, _ = watching("coarse")
    one = table.world.spawn(Load(x=500, reach=-10))
    one.carrier = load_on(table.world, one, 10).id
    table.world.spawn(Load(x=700, carrier=-7))
    alone = table.world.spawn(Load(x=800))
    alone.carrier = alone.id
    table.play(1, Bob=shuttle)
    assert [load.x for load in table.view("Ann").all(Load)] == [500, 510, 700, 800]


class Deck(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Raft(Deck, predict="never"):
    pass


class Walker(ft.Entity):
    x: float = ft.field(default=0, position=True)
    on: int | None = ft.field(default=None, attached=True)


class Ferry(ft.Game[Controls]):
    """A deck carries whoever is within 100 of its middle."""

    entities = (Deck, Raft, Walker)
    speed: float = 0

    def join(self, world, player):
        world.spawn(Walker(), owner=player)

    def step(self, world, dt):
        for walker in world.all(Walker):
            walker.x += 60 * world.input(walker).move * dt
        for deck in world.all(Deck):
            deck.x += self.speed * dt
            for walker in world.all(Walker):
                walker.on = deck.id if abs(walker.x - deck.x) < 100 else None
                walker.x += self.speed * dt * (walker.on is not None)


def test_walking_aboard_and_off_again_is_even():
    table = Table(Ferry())
    table.world.spawn(Deck(x=130))
    table.join("Ann", 100)
    table.play(4.2, Ann=Controls(move=1))
    path = table.path("Ann", Walker, table.owned("Ann", Walker).id)[10:]
    assert [key for key, _ in itertools.groupby(bool(w.on) for w in path)] == [False, True, False]
    moves = [later.x - earlier.x for earlier, later in itertools.pairwise(path)]
    assert moves == pytest.approx([1] * len(moves), rel=0.11)


def test_a_mispredicted_walk_on_a_moving_deck_is_eased():
    table = Table(Ferry(speed=300))
    table.join("Ann", 250)
    table.join("Bob")
    table.world.spawn(Deck())
    table.play(0.7)
    table.play(2, Bob=lambda frame: Controls(move=1 if frame // 30 % 2 else -1))
    bob = table.owned("Bob", Walker).id
    places = [view.get(Walker, bob).x - view.all(Deck)[0].x for view in table.views["Ann"][42:]]
    assert max(places) - min(places) > 30
    assert max(abs(b - a) for a, b in itertools.pairwise(places)) < 12


def test_a_player_stands_on_a_carrier_that_is_never_predicted():
    table = Table(Ferry(speed=300))
    table.join("Ann", 200)
    raft = table.world.spawn(Raft())
    table.play(1.5)
    place = table.owned("Ann", Walker).x - raft.x
    for view in table.views["Ann"][45:]:
        assert view.mine(Walker).x - view.all(Raft)[0].x == pytest.approx(place, abs=1)


@pytest.mark.parametrize("mode", MODES)
def test_a_rider_passes_by_on_a_carrier_that_is_never_predicted(mode):
    class Crossing(Ferry):
        predict_distance = 150

    table = Table(Crossing(speed=300), max_future_ms=600)
    table.join("Ann", 200, prediction=mode)
    table.owned("Ann", Walker).x = 700
    raft = table.world.spawn(Raft())
    rider = table.world.spawn(Walker(x=40, on=raft.id))
    table.play(4)
    views = [view for view in table.views["Ann"] if view.get(Raft, raft.id)]
    places = [view.get(Walker, rider.id).x - view.get(Raft, raft.id).x for view in views]
    assert len(places) > 200 and places == pytest.approx([40] * len(places), abs=0.01)
