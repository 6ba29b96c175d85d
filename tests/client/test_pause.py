"""`world.pause`: every screen stops on one tick, and nothing is lost, doubled or run backwards."""

import itertools

import pytest

import foretick as ft
from foretick import lab

FRAME_S = 1 / 60
MODES = ["full", "coarse", "nearby", "server", "off"]


class Controls(ft.Input):
    tap: bool = ft.field(default=False, once=True)
    turn: int = ft.field(default=0, min=0, max=3, once=True)


class Mover(ft.Entity):
    x: float = ft.field(default=0, step=1 / 64, position=True)
    taps: int = 0
    turned: int = 0


class Sign(ft.Entity):
    text: str = ""


class Beat(ft.Event):
    tick: int


class Tapped(ft.Event):
    count: int


class Said(ft.Event):
    text: str


class Do(ft.Message):
    what: str


class Parade(ft.Game[Controls]):
    entities = (Mover, Sign)
    events = (Beat, Tapped, Said)
    messages = (Do,)

    movers: int = 30
    round: int = 1

    def start(self, world):
        world.spawn(Sign())
        world.add_bot("Bot")
        for place in range(len(world.all(Mover)), self.movers):
            world.spawn(Mover(x=100 * place))

    def join(self, world, player):
        if all(mover.owner != player for mover in world.all(Mover)):
            world.spawn(Mover(), owner=player)

    def step(self, world, dt):
        for mover in world.all(Mover):
            controls = world.input(mover)
            mover.x += 30 * dt
            mover.taps += controls.tap
            mover.turned += controls.turn
            if mover.owner is not None and mover.owner.name == "Ann":
                world.emit(Beat(tick=world.tick), source=mover, to=mover.owner)
                if controls.tap:
                    world.emit(Tapped(count=mover.taps), source=mover)

    def on_bot(self, world, player):
        asked.append(world.tick)
        return Controls()

    def on_message(self, world, player, message):
        for what in message.what.split():
            if what == "restart":
                world.restart(ft.replace(self, round=self.round + 1), keep=(Mover,))
            elif what == "write":
                world.all(Sign)[0].text = "Back soon"
                world.emit(Said(text="plain"))
                world.emit(Said(text="confirmed"), confirmed=True)
            else:
                getattr(world, what)()

    def on_error(self, world, player, error):
        pass


asked = []  # the ticks at which `on_bot` ran


class Screens:
    """Plays a match's clients, and keeps every view of each."""

    def __init__(self, match, *clients):
        self.match = match
        self.views = {client: [] for client in clients}

    def play(self, seconds, controls=None):
        for _ in range(round(seconds / FRAME_S)):
            for client, views in self.views.items():
                views.append(client.update(controls or Controls()))
            self.match.advance(FRAME_S)
        return [views[-1] for views in self.views.values()]

    def ticks_never_fall(self):
        pairs = [pair for views in self.views.values() for pair in itertools.pairwise(views)]
        return all(earlier.tick <= later.tick for earlier, later in pairs)


def places(world):
    return [mover.x for mover in world.all(Mover)]


@pytest.mark.parametrize("mode", MODES)
def test_every_screen_stops_on_one_tick_and_none_runs_backwards(mode):
    match = lab.Match(Parade(), seed=3)
    links = {"Ann": lab.Link(rtt_ms=300, jitter_ms=10, loss=0.02), "Bob": None}
    ann, bob = (match.join(name, link=link, prediction=mode) for name, link in links.items())
    screens = Screens(match, ann, bob)
    screens.play(2)
    called_at = match.world.tick
    match.world.pause()
    assert match.world.paused
    screens.play(2)
    stopped_at = match.world.tick
    assert called_at < stopped_at <= called_at + 30
    asked.clear()
    for view in screens.play(1):
        assert (view.paused, view.tick) == (True, stopped_at)
        assert places(view) == pytest.approx(places(match.world), abs=0.02)
    assert (match.world.tick, asked) == (stopped_at, [])
    match.world.resume()
    assert not any(view.paused for view in screens.play(1))
    assert match.world.tick == stopped_at + 30
    assert screens.ticks_never_fall()
    for views in screens.views.values():
        assert {view.tick for view in views if view.paused} == {stopped_at}
        for earlier, later in itertools.pairwise(views[100:]):
            assert min(b - a for a, b in zip(places(earlier), places(later), strict=True)) > -0.02
    beats = [beat.tick for view in screens.views[ann][60:] for beat in view.events(Beat)]
    assert sorted(beats) == list(range(min(beats), max(beats) + 1))
    assert not any(view.cancelled(ft.Event) for view in screens.views[ann])


def test_taps_made_in_a_pause_are_dropped_and_later_ones_count():
    match = lab.Match(Parade())
    ann = match.join("Ann", link=lab.Link(rtt_ms=200))
    screens = Screens(match, ann)
    ann.send(Do(what="pause"))
    screens.play(1.5)
    for frame in itertools.count():
        if frame == 60:
            match.world.resume()
        if not screens.play(FRAME_S, Controls(tap=frame % 2 == 0, turn=9))[0].paused:
            break
    screens.play(1)
    screens.play(FRAME_S, Controls(tap=True))
    mine = screens.play(1)[0].mine(Mover)
    assert (mine.taps, mine.turned) == (1, 0)
    assert sum(len(view.events(Tapped)) for view in screens.views[ann]) == 1


def test_hooks_run_in_a_pause_and_a_late_joiner_finds_it():
    match = lab.Match(Parade())
    match.world.pause()
    ann = match.join("Ann", link=lab.Link(rtt_ms=100))
    bob = match.join("Bob", link=lab.Link(rtt_ms=100), prediction="off")
    screens = Screens(match, ann, bob)
    ann.send(Do(what="write"))
    screens.play(1)
    for views in screens.views.values():
        assert {(view.paused, view.tick) for view in views} == {(True, match.world.tick)}
        assert [said.text for view in views for said in view.events(Said)] == ["plain", "confirmed"]
        assert views[-1].all(Sign)[0].text == "Back soon"
        assert views[-1].mine(Mover).x == 0
    assert (ann.confirmed.paused, ann.confirmed.tick) == (True, match.world.tick)


def test_absent_players_time_runs_on():
    match = lab.Match(Parade(movers=0))
    match.link(match.join(), lab.Link(loss=1))
    match.world.pause()
    match.advance(65)
    assert [player.name for player in match.world.players] == ["Bot"]


@pytest.mark.parametrize("what", ["pause resume", "pause fail"])
def test_pause_that_is_cancelled_or_undone_stops_nothing(what):
    match = lab.Match(Parade())
    ann = match.join("Ann", link=lab.Link(rtt_ms=100))
    ann.send(Do(what=what))
    tick = match.world.tick
    Screens(match, ann).play(2)
    assert (match.world.paused, match.world.tick) == (False, tick + 60)


@pytest.mark.parametrize("mode", ["full", "off"])
def test_pause_goes_on_across_restarts(mode):
    match = lab.Match(Parade(), seed=5)
    ann = match.join("Ann", link=lab.Link(rtt_ms=150, loss=0.05), prediction=mode)
    screens = Screens(match, ann)
    screens.play(1)
    ann.send(Do(what="restart pause"))
    screens.play(2)
    tick, since = match.world.tick, len(screens.views[ann])
    ann.send(Do(what="restart"))
    screens.play(1)
    assert {(view.paused, view.tick) for view in screens.views[ann][since:]} == {(True, tick)}
    ann.send(Do(what="restart resume"))
    (view,) = screens.play(1)
    assert (ann.game.round, view.paused, view.tick > tick) == (4, False, True)
    assert screens.ticks_never_fall()


def test_replay_has_the_pause_and_what_happened_in_it(tmp_path):
    with lab.Match(Parade(), record=tmp_path / "match.ftk") as match:
        ann = match.join("Ann")
        screens = Screens(match, ann)
        for what in "pause", "write":
            ann.send(Do(what=what))
            screens.play(1)
        stopped_at = match.world.tick
        match.world.resume()
        screens.play(1)
    replay = ft.Replay(Parade, tmp_path / "match.ftk")
    views = [replay.update(FRAME_S) for _ in range(round(replay.duration / FRAME_S) + 1)]
    assert [view.tick for view in views] == sorted(view.tick for view in views)
    assert {view.tick for view in views if view.paused} == {stopped_at}
    assert [view.paused for view in views if view.events(Said)] == [True]
    assert (views[-1].paused, views[-1].tick) == (False, match.world.tick)
    replay.seek(replay.duration - 1.5)
    assert replay.update(0).paused


def test_only_the_server_may_pause():
    class Rash(Parade):
        def step(self, world, dt):
            world.resume()

    match = lab.Match(Rash())
    with pytest.raises(RuntimeError, match="Only the server can resume"):
        Screens(match, match.join(link=lab.Link(rtt_ms=100))).play(1)
