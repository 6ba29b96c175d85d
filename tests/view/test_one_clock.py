"""An entity's fields, its events and its removal are all drawn from one moment."""

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table

MODES = ["full", "coarse", "server", "nearby", "off"]
SPEED, WALL = 10, 1300  # A bullet's units a tick, and where it hits.


class Controls(ft.Input):
    go: bool = False


class Placed(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Watcher(Placed):
    pass


class Bullet(Placed):
    pass


class Runner(Placed):
    """It runs past the watcher, and jumps back. Its other fields say where it is."""

    mark: int = 0
    lap: int = 0


class Cloud(Runner, predict="never"):
    pass


class Impact(ft.Event):
    bullet: int


class Lap(ft.Event):
    runner: int
    lap: int


class Alley(ft.Game[Controls]):
    entities = (Watcher, Bullet, Runner, Cloud)
    events = (Impact, Lap)
    predict_distance = 100
    snapshot_rate: float = 30
    is_secret: bool = False  # Only the server knows of the wall.
    is_confirmed: bool = False

    def join(self, world, player):
        world.spawn(Watcher(), owner=player)
        world.spawn(Runner(x=-600, mark=-600))
        world.spawn(Cloud(x=-600, mark=-600))

    def step(self, world, dt):
        move = SPEED * round(dt * self.tick_rate)
        if world.is_server and world.tick % 17 == 0:
            world.spawn(Bullet(x=1000))
        for bullet in world.all(Bullet):
            bullet.x += move
            if bullet.x >= WALL and (world.is_server or not self.is_secret):
                world.emit(Impact(bullet=bullet.id), source=bullet, confirmed=self.is_confirmed)
                world.remove(bullet)
        for runner in world.all(Runner):
            runner.x = runner.mark = runner.mark + move
            if runner.x > 600:
                runner.x, runner.mark, runner.lap = -600, -600, runner.lap + 1
                world.teleport(runner)
                world.emit(Lap(runner=runner.id, lap=runner.lap), source=runner)


def views_of(mode, seconds=3, **settings):
    table = Table(Alley(**settings))
    table.join("Ann", link=lab.Link(rtt_ms=200, jitter_ms=10), prediction=mode)
    table.play(seconds)
    return table.views["Ann"]


@pytest.mark.parametrize("settings", [{}, {"snapshot_rate": 10}, {"is_secret": True}])
@pytest.mark.parametrize("mode", MODES)
def test_a_far_bullet_goes_in_the_frame_of_its_impact(mode, settings):
    gone = []
    for view in views_of(mode, **settings)[30:]:
        assert [e.bullet for e in view.events(Impact)] == [b.id for b in view.vanished(Bullet)]
        gone += view.vanished(Bullet)
    assert len(gone) >= 3
    if "is_secret" not in settings:
        assert [bullet.x for bullet in gone] == pytest.approx([WALL] * len(gone), abs=4 * SPEED)


def test_a_confirmed_event_waits_for_its_source_too():
    views = views_of("nearby", is_confirmed=True)
    assert any(view.events(Impact) for view in views)
    assert not any(view.get(Bullet, e.bullet) for view in views for e in view.events(Impact))


@pytest.mark.parametrize("mode", MODES)
def test_blended_and_unblended_fields_agree_as_an_entity_crosses_the_near_set(mode):
    step_ticks = {"coarse": 4, "server": 4}.get(mode, 1)
    for view in views_of(mode, seconds=4.5)[30:]:
        for runner in view.all(Runner):
            assert abs(runner.mark - runner.x) <= SPEED * step_ticks + 2


@pytest.mark.parametrize("mode", ["full", "nearby", "off"])
def test_an_event_comes_in_the_frame_that_shows_what_it_tells_of(mode):
    laps, told = {}, 0
    for view in views_of(mode, seconds=4.5):
        now = {runner.id: runner.lap for runner in view.all(Runner)}
        begun = {(id, lap) for id, lap in now.items() if lap != laps.get(id, 0)}
        assert {(event.runner, event.lap) for event in view.events(Lap)} == begun
        laps, told = now, told + len(begun)
    assert told == 2


@pytest.mark.parametrize("mode", ["coarse", "server"])
def test_a_far_entity_that_is_wrongly_predicted_to_go_follows_the_snapshots(mode):
    class Doubtful(Alley):
        def step(self, world, dt):
            super().step(world, dt)
            for runner in () if world.is_server else world.all(Runner):
                if runner.x > 300:
                    world.remove(runner)

    table = Table(Doubtful())
    table.join("Ann", 200, prediction=mode)
    table.play(3.9)
    path = table.path("Ann", Runner, table.world.all(Runner)[0].id)
    assert len(path) == len(table.views["Ann"])
    assert path[-1].x == pytest.approx(table.world.all(Runner)[0].x, abs=10 * SPEED)
