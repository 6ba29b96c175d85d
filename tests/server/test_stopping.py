"""`world.stop` and `on_stop`, in the lab and for every way in which a real server ends."""

import signal

import pytest

import foretick as ft
from foretick import lab
from tests.runtime.games import Keys
from tests.runtime.rig import HERE, last_words, needs_posix, serve_command

GAME = "tests.server.test_stopping:Shop"


class Purse(ft.Entity):
    pass


class Farewell(ft.Event):
    purses: int


class Close(ft.Message):
    reason: str = ""
    fails: bool = False


class Shop(ft.Game[Keys]):
    entities = (Purse,)
    events = (Farewell,)
    messages = (Close,)

    last_tick: int = 0
    breaks: bool = False

    def join(self, world, player):
        world.spawn(Purse(), owner=player)

    def leave(self, world, player):
        print("leave ran")

    def step(self, world, dt):
        if world.is_server and world.tick == self.last_tick:
            assert not self.breaks
            world.stop("Time is up.")

    def on_message(self, world, player, message):
        world.stop(message.reason)
        if message.fails:
            raise LookupError

    def on_error(self, world, player, error):
        pass

    def on_stop(self, world):
        print("on_stop ran with", len(world.all(Purse)))
        world.emit(Farewell(purses=len(world.all(Purse))), confirmed=True)
        world.stop("Once more.")


def play_out(match, client, seconds=3):
    """The farewells that the client got, and why it was disconnected, if it was."""
    farewells = []
    try:
        for _ in range(60 * seconds):
            farewells += client.update(Keys()).events(Farewell)
            match.advance(1 / 60)
    except ft.Disconnected as error:
        return farewells, error.reason
    return farewells, None


@pytest.mark.parametrize(("reason", "told"), [("Shut.", "Shut."), ("", "The match has ended.")])
def test_stop_runs_the_hook_once_and_tells_the_players(reason, told, capsys):
    with lab.Match(Shop()) as match:
        client = match.join(link=lab.Link(rtt_ms=100, loss=0.2))
        client.send(Close(reason=reason))
        assert play_out(match, client) == ([Farewell(purses=1)], told)
    assert capsys.readouterr().out == "on_stop ran with 1\n"


def test_stop_in_a_step_makes_that_tick_the_last():
    match = lab.Match(Shop(last_tick=20))
    match.advance(2)
    assert match.world.tick == 20


def test_closing_the_lab_runs_the_hook_once(capsys):
    with lab.Match(Shop()) as match:
        match.join()
        match.close()
    assert capsys.readouterr().out == "on_stop ran with 1\n"


def test_stop_is_undone_with_the_message_that_failed():
    match = lab.Match(Shop())
    client = match.join()
    client.send(Close(fails=True))
    assert play_out(match, client, 1) == ([], None)


def test_game_that_fails_has_no_orderly_end(capsys):
    with pytest.raises(AssertionError), lab.Match(Shop(last_tick=5, breaks=True)) as match:
        match.advance(1)
    assert capsys.readouterr().out == ""


def test_serve_returns_when_the_game_stops(capsys):
    ft.serve(Shop(last_tick=3), HERE)
    assert capsys.readouterr().out == "on_stop ran with 0\n"


@needs_posix
@pytest.mark.parametrize("way", ["SIGTERM", "SIGINT", "console"])
def test_operator_who_ends_the_server_runs_the_hook_once(way):
    with serve_command(game=GAME) as server:
        client = ft.join(Shop, server.expect("Invite:"))
        if way == "console":
            server.type("stop")
        else:
            server.process.send_signal(signal.Signals[way])
        assert last_words(client) == "The server was shut down."
        assert server.wait() == 0
    assert server.output.count("on_stop ran with 1") == 1
    assert "leave ran" not in server.output


@needs_posix
def test_ctrl_c_in_a_tick_is_raised_after_the_hook(capsys):
    class Interrupted(Shop):
        def step(self, world, dt):
            signal.raise_signal(signal.SIGINT)
            world.spawn(Purse())

    with pytest.raises(KeyboardInterrupt):
        ft.serve(Interrupted(), HERE)
    assert capsys.readouterr().out == "on_stop ran with 1\n"
