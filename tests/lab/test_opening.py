"""The check and the lab get past a lobby, and say what play never reached."""

import inspect
import json
import logging
import random
import sys
import warnings

import pytest
from typer.testing import CliRunner

import foretick as ft
from foretick import lab
from foretick.cli import app
from tests.games import lobby
from tests.games.lobby import Ready, Relay, Runner, Seat, Start, opening


def check(cls, **options):
    """Of a class that no other process can import, and that leads to none of pytest's modules."""
    if cls.__module__ == __name__:
        cls.__module__ = lobby.__name__
    lab.check(type("Local", (cls,), {"__module__": lobby.__name__}), **options)


def warnings_of(cls, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check(cls, **options)
    return [str(warning.message) for warning in caught]


def line_of(function, offset):
    return inspect.getsourcelines(function)[1] + offset


def command(text):
    return CliRunner().invoke(app, text.split())


def test_a_check_that_sat_in_the_lobby_names_the_types_and_lines_that_it_missed():
    (warning,) = warnings_of(Relay, seconds=2)
    assert warning.startswith("Never spawned: Runner. Never emitted: Lap. Never ran: 6 of the 7")
    assert f"step (lobby.py:{line_of(Relay.step, 2)})" in warning
    assert f"move (lobby.py:{line_of(Relay.move, 1)}-{line_of(Relay.move, 3)})" in warning
    assert "stride (lobby.py:" in warning and "begin" not in warning


def test_missing_much_is_no_failure_even_where_warnings_are_errors():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        check(Relay, seconds=1)
    assert "Never spawned" in str(caught[0].message) and caught[0].filename == __file__


def test_with_an_opening_all_is_reached(caplog):
    caplog.set_level(logging.INFO, "foretick.lab")
    assert warnings_of(Relay, seconds=2, players=5, opening=opening) == []
    assert caplog.messages == []


def test_a_fault_beyond_the_lobby_is_found_with_an_opening():
    with pytest.raises(AssertionError, match="the global `random`, called in move"):
        lab.check(lobby.Wobbly, seconds=2, opening=opening)


def test_a_list_is_sent_by_everyone_in_rounds():
    heard = []

    class Listener(Relay):
        def on_message(self, world, player, message):
            heard.append((player.id, len(world.players), type(message)))

    warnings_of(Listener, seconds=1, opening=[Ready(), Start()])
    assert heard[:4] == [(1, 2, Ready), (2, 2, Ready), (1, 2, Start), (2, 2, Start)]


def test_a_few_missed_lines_are_only_logged(caplog):
    class Rare(Relay):
        def step(self, world, dt):
            super().step(world, dt)
            if world.tick == 10**6:
                world.stop()

    caplog.set_level(logging.INFO, "foretick.lab")
    assert warnings_of(Rare, seconds=1, opening=opening) == []
    assert f"in step (test_opening.py:{line_of(Rare.step, 3)})." in caplog.text


class Flagged(Relay):
    """Its runners are there from the start, and wait for a flag."""

    __module__ = lobby.__name__

    def join(self, world, player):
        super().join(world, player)
        world.spawn(Runner(), owner=player)

    def is_on(self, world):
        seats = world.all(Seat)
        return seats and all(seat.ready for seat in seats)


class Steered(Flagged):
    def step(self, world, dt):
        for runner in world.all(Runner):
            if self.is_on(world):
                runner.x += world.input(runner).x * dt


class Shaken(Flagged):
    def step(self, world, dt):
        for runner in world.all(Runner):
            if self.is_on(world):
                runner.x += random.uniform(0, 1)


@pytest.mark.parametrize("game", [Steered, Shaken])
def test_one_missed_line_is_a_warning_if_it_reads_the_inputs_or_calls_random(game):
    (warning,) = warnings_of(game, seconds=1)
    assert "Never ran: 1 of the 5 lines" in warning


class Trophy(ft.Entity):
    __module__ = lobby.__name__


@pytest.mark.parametrize("is_named", [False, True])
def test_a_type_that_never_spawned_is_a_warning_only_if_step_names_it(is_named):
    class Prizes(Relay):
        entities = (*Relay.entities, Trophy)

    class Judged(Prizes):
        def step(self, world, dt):
            super().step(world, dt)
            world.all(Trophy)

    Prizes.__module__ = lobby.__name__
    said = warnings_of(Judged if is_named else Prizes, seconds=1, opening=opening)
    assert [text.splitlines()[0] for text in said] == ["Never spawned: Trophy."] * is_named


def test_the_check_goes_on_through_restarts_with_other_settings():
    with pytest.raises(AssertionError, match="a set of strings"):
        lab.check(lobby.Staged, seconds=2, opening=opening)


def test_the_opening_is_sent_again_when_a_restart_brings_the_lobby_back():
    class Rounds(Relay):
        round: int = 0

        def move(self, world, runner, dt):
            runner.x += random.random() if self.round == 2 else 0
            if world.is_server and world.tick % 45 == 0:
                world.restart(ft.replace(self, round=self.round + 1))

    with pytest.raises(AssertionError, match="the global `random`"):
        check(Rounds, seconds=4, opening=opening)


def test_a_newcomer_sends_the_opening_of_the_player_who_left():
    heard = []

    class Listener(Relay):
        tick_rate, messages = 5, (Ready,)

        def on_message(self, world, player, message):
            heard.append((player.id, message.team))

    warnings_of(Listener, seconds=21, opening=lambda place: [Ready(team=place)])
    assert heard[:3] == [(1, 0), (2, 1), (3, 0)]


class Pausing(Relay):
    __module__ = lobby.__name__
    messages = (Start,)

    def join(self, world, player):
        world.spawn(Runner(), owner=player)

    def on_message(self, world, player, message):
        world.resume() if world.paused else world.pause()


def test_the_check_goes_on_through_pauses_and_does_not_count_them():
    class Late(Pausing):
        def step(self, world, dt):
            for runner in world.all(Runner) if world.tick == 300 else ():
                runner.x = random.random()

    with pytest.raises(AssertionError, match="the global `random`") as raised:
        check(Late, seconds=10)
    assert int(str(raised.value).split()[2].rstrip(",")) > 300  # so some ticks were paused


def test_a_pause_that_never_ends_is_reported():
    class Stuck(Pausing):
        def start(self, world):
            world.pause()

        def on_message(self, world, player, message):
            pass

    (warning,) = warnings_of(Stuck, seconds=1)
    assert "Never ran: 7 of the 7 lines" in warning


def test_play_ends_when_a_step_stops_the_match_and_on_stop_is_tried():
    class Brief(Relay):
        def step(self, world, dt):
            assert world.tick <= 20
            if world.is_server and world.tick == 20:
                world.stop()

        def on_stop(self, world):
            return world.all(Runner)[0]

    with pytest.raises(AssertionError, match=r"At tick 20, the game raised IndexError.* on_stop"):
        check(Brief, seconds=2)


def test_a_debugger_or_coverage_keeps_its_tracer():
    before = sys.gettrace()
    sys.settrace(tracer := lambda *_: None)
    try:
        warnings_of(Relay, seconds=0.1)
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)


class Stranger(ft.Message):
    pass


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (Start(), "An opening is a list of messages"),
        (Start, "An opening is a list of messages"),
        ([Start], "An opening is a list of messages"),
        (lambda place: None, "An opening is a list of messages"),
        ([Stranger()], "Stranger is not listed in Relay.messages"),
        ([Ready(code="x")], "Ready.code"),
    ],
)
def test_an_opening_that_no_client_could_send_is_refused(given, words):
    with pytest.raises(TypeError, match=words):
        lab.check(Relay, opening=given)


@pytest.mark.parametrize("tool", ["check", "lab"])
def test_the_commands_take_an_opening(tool, monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)  # which saves starting a process
    start = f"{tool} tests.games.lobby:Relay --seconds 2"
    assert "Never spawned: Runner." in command(start).output
    opened = command(f"{start} --opening opening")
    assert opened.exit_code == 0 and "Never" not in opened.output
    missing = command(f"{start} --opening tests.games.lobby:nothing")
    assert missing.exit_code == 1 and "has no opening called 'nothing'" in missing.output


def test_the_labs_json_says_what_was_not_reached():
    figures = json.loads(command("lab tests.games.lobby:Relay --seconds 1 --json").stdout)
    unreached = figures["unreached"]
    assert (unreached["entities"], unreached["line_count"], unreached["of_lines"]) == (
        ["Runner"],
        6,
        7,
    )
