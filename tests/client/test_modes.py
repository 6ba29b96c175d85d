"""The near and far sets."""

import itertools
from collections import Counter

import pytest

import foretick as ft
from foretick import lab
from tests.games.field import Blast, Chirp, Cloud, Controls, Drone, Field, Launch, Pawn, Rocket
from tests.games.playing import Table

CHEAP = ("coarse", "nearby", "server")
MODES = ("full", *CHEAP)


def moves(path):
    return [later.x - earlier.x for earlier, later in itertools.pairwise(path)]


def watching(game, mode, rtt_ms=250, **options):
    table = Table(game, **options)
    table.join("Ann", rtt_ms, prediction=mode)
    return table


@pytest.mark.parametrize("mode", MODES)
def test_a_long_lift_carries_the_player_without_corrections(mode):
    table = watching(Field(lift_speed=30, drones=20), mode)
    table.play(3, Ann=lambda frame: Controls(move=frame // 20 % 3 - 1))
    view, ann = table.view("Ann"), table.clients["Ann"]
    assert view.mine(Pawn).y == pytest.approx(view.tick / 2)
    assert (ann.stats.prediction, ann.stats.corrections) == (mode, 0)


@pytest.mark.parametrize("mode", MODES)
def test_a_rocket_from_afar_is_drawn_once_and_its_splash_is_foreseen(mode):
    table = watching(Field(), mode)
    table.join("Bob", 50)
    table.play(1)
    table.tap(Bob=Controls(fire=True))
    for _ in table.frames(2.5):
        if table.view("Ann").events(Blast):
            assert table.view("Ann").mine(Pawn).health == 90
            assert table.owned("Ann", Pawn).health == 100  # the server is not there yet
    (rocket,) = table.appeared("Ann", Rocket)
    path = table.path("Ann", Rocket, rocket.id)
    # It flies 10 in a frame, once it has caught up from the muzzle.
    assert min(moves(path[8:])) > -21 and max(moves(path)) <= 0
    assert path[-1].x < 40 + 100
    assert [len(table.events("Ann", kind)) for kind in (Launch, Blast)] == [1, 1]
    assert table.owned("Ann", Pawn).health == 90
    assert table.clients["Ann"].stats.corrections == 0


@pytest.mark.parametrize("mode", CHEAP)
def test_crossing_between_near_and_far_neither_jumps_nor_doubles(mode):
    table = Table(Field(drones=40))
    for name in ("full", mode):
        table.join(name, link=lab.Link(rtt_ms=250, jitter_ms=5, loss=0.02), prediction=name)
    table.play(0.5)
    table.views.clear()
    table.play(5)
    assert not table.vanished(mode, Drone) and not table.appeared(mode, Drone)
    for drone in table.world.all(Drone):
        forward = [move * drone.speed / 120 for move in moves(table.path(mode, Drone, drone.id))]
        assert min(forward) >= 0 and max(forward) < 2 * 2  # it goes 2 in a frame
    chirps = Counter(chirp.drone for chirp in table.events(mode, Chirp))
    assert set(chirps.values()) <= {11, 12, 13} and len(chirps) == 40  # 12 in 5 s


@pytest.mark.parametrize("mode", MODES)
def test_what_is_drawn_where(mode):
    table = watching(Field(drones=40), mode)
    table.play(4)
    view = table.view("Ann")
    lags = {}
    for drone in table.world.all(Drone):
        true_x = drone.x + drone.speed * (view.tick - table.world.tick) / 60
        lags[abs(true_x)] = (true_x - view.get(Drone, drone.id).x) / drone.speed
    assert lags[min(lags)] == pytest.approx(0, abs=0.002)
    assert lags[max(lags)] == pytest.approx(0.3 if mode == "nearby" else 0, abs=0.04)
    assert view.all(Cloud)[0].x == pytest.approx(table.clients["Ann"].confirmed.tick, abs=2)


def test_a_tap_is_neither_lost_nor_repeated_in_a_coarse_step():
    table = watching(Field(drones=4), "coarse")
    table.play(1)
    far = table.world.all(Drone)[0]
    for taps in range(1, 9):
        table.tap(Ann=Controls(ring=True))
        table.play(0.1)
        assert far.rings == taps - 1
        for _ in table.frames(0.5 + taps / 60):
            assert table.view("Ann").get(Drone, far.id).rings == taps


def spy(**settings):
    """A game, and a list of (dt, drones) for each step that is not the present's."""
    steps = []

    class Spy(Field):
        def step(self, world, dt):
            if not world.is_server:
                steps.append((round(dt * 60), len(world.all(Drone))))
            super().step(world, dt)

    return Spy(**settings), steps


def test_coarse_steps_the_far_set_with_four_times_the_dt():
    game, steps = spy(drones=100)
    table = watching(game, "coarse")
    table.play(1)
    steps.clear()
    table.play(1)
    assert {ticks for ticks, _ in steps} == {1, 4}
    assert all(drones < 20 if ticks == 1 else drones > 80 for ticks, drones in steps)


def servers_extra_steps(rtts_ms, **options):
    game, steps = spy(drones=50)
    table = Table(game, **options)
    for number, rtt_ms in enumerate(rtts_ms):
        table.join(f"P{number}", rtt_ms, prediction="server")
    table.play(4)
    steps.clear()
    table.play(1)
    return sum(drones == 50 for _, drones in steps), table


def test_the_servers_future_is_computed_once_for_all():
    together, table = servers_extra_steps([250, 50, 150])
    assert {client.stats.prediction for client in table.clients.values()} == {"server"}
    assert 60 * 15 < together <= servers_extra_steps([250])[0]


def test_a_client_beyond_the_cap_falls_back():
    game, steps = spy(drones=50)
    table = Table(game, max_future_ms=200, entity_step_us=100)
    near = table.join("Near", 50, prediction="server")
    table.join("Far", 400, prediction="server")
    table.play(3)
    assert [client.stats.prediction for client in table.clients.values()] == ["server", "nearby"]
    table.leave("Far")
    near._chooser.max_future_ticks = 1000  # as a client that ignores the server's limit would
    near.link = lab.Link(rtt_ms=600)
    table.play(2)
    near._chooser.max_future_ticks = 1000
    steps.clear()
    table.play(1)
    assert 0 < sum(drones == 50 for _, drones in steps) <= 60 * 12


class Foggy(Field):
    view_distance = 300.0


def test_a_game_that_hides_things_must_ask_for_the_future():
    table = watching(Foggy(drones=40), "server")
    table.play(1)
    assert table.clients["Ann"].stats.prediction == "full"
    table = watching(Foggy(drones=40), "server", max_future_ms=500)
    table.play(1)
    ann = table.clients["Ann"]
    assert ann.stats.prediction == "server"
    seen = {drone.id for drone in ann.confirmed.all(Drone)}
    assert {drone.id for drone in table.view("Ann").all(Drone)} == seen
    assert 0 < len(seen) < 25


def test_the_future_never_touches_the_present():
    worlds = []
    for mode in ("off", "server"):
        table = watching(Field(drones=10, lift_speed=7), mode)
        table.play(2)
        assert table.clients["Ann"].stats.prediction == mode
        worlds.append([repr(entity) for entity in table.world.all(ft.Entity)])
    assert worlds[0] == worlds[1]


def test_a_step_that_fails_in_the_future_does_not_stop_the_server(caplog):
    class Brittle(Field):
        def step(self, world, dt):
            assert world.is_server or len(world.all(Drone)) < 50
            super().step(world, dt)

    table = watching(Brittle(drones=50), "nearby", entity_step_us=100)
    table.play(1)
    table.clients["Ann"].prediction = "server"
    table.play(3)
    assert caplog.text.count("failed in the server's future") == 1
    assert table.clients["Ann"].stats.prediction == "nearby"


def test_a_viewpoint_decides_what_is_near():
    class Camera(Field):
        def viewpoint(self, world, player):
            return (-600, 70)

    table = watching(Camera(drones=40), "nearby")
    table.play(3)
    view = table.view("Ann")
    drone = min(view.all(Drone), key=lambda drone: abs(drone.x + 600))
    true = table.world.get(Drone, drone.id)
    assert drone.x == pytest.approx(true.x + true.speed * (view.tick - table.world.tick) / 60)


def test_changing_mode_in_play_loses_and_doubles_nothing():
    table = watching(Field(drones=20), "full")
    table.play(1)
    table.views.clear()
    for mode in itertools.chain(*itertools.combinations([*MODES, "off"], 2)):
        table.clients["Ann"].prediction = mode
        table.play(0.5)
    assert not table.vanished("Ann", ft.Entity) and not table.appeared("Ann", ft.Entity)
    for drone in table.world.all(Drone):
        assert max(map(abs, moves(table.path("Ann", Drone, drone.id)))) < 11


def test_a_bad_mode_says_what_would_do():
    class Cards(ft.Game[Controls]):
        pass

    with pytest.raises(ValueError, match=r"'auto', 'full', 'coarse', .*'off', not 'fast'"):
        lab.Match(Field()).join(prediction="fast")
    client = lab.Match(Cards()).join()
    with pytest.raises(ValueError, match=r"declare a field with ft\.field\(position=True\)"):
        client.prediction = "nearby"
    assert client.prediction == "auto"
