"""A match goes on from its save as if it had never stopped."""

import logging
import shutil

import pytest

import foretick as ft
from foretick import lab
from tests.saves.quarry import Digger, Keys, Order, Pit, Quarry, picture, run_to


@pytest.fixture
def path(tmp_path):
    return tmp_path / "quarry.save"


def hooks(match):
    return match.world.all(Pit)[0].hooks


def saved_tick(path):
    """Read from a copy, since the server has the file itself open."""
    with lab.Match(Quarry(), save=shutil.copy(path, path.with_name("copy"))) as match:
        return match.world.tick


def play(match, client, seconds, keys=None):
    for _ in range(round(seconds * 20)):
        view = client.update(keys or Keys())
        match.advance(1 / 20)
    return view


class Eventful(Quarry):
    """Any tick may be the last before a save, whatever it has set going."""

    def step(self, world, dt):
        super().step(world, dt)
        if world.is_server and world.tick == 12:
            world.add_bot("Badger")
        if world.is_server and world.tick == 15:
            world.kick(world.players[0])
        if world.is_server and world.tick == 30:
            world.restart(ft.replace(self, depth=9), keep=(Digger,))


@pytest.mark.parametrize("stops", [[0], [12], [15], [30], [31], [8, 9, 23, 44]], ids=str)
def test_a_match_that_was_stopped_equals_one_that_never_was(path, stops):
    unbroken = lab.Match(Eventful(), seed=5)
    run_to(unbroken, 70)
    for seed, tick in enumerate([*stops, 70], 5):
        with lab.Match(Eventful(), seed=seed, save=path) as match:
            run_to(match, tick)
            last = picture(match.world)
    assert last == picture(unbroken.world)


def test_a_save_made_as_a_hook_restarts_goes_on_equally(path):
    class Closing(Quarry):
        def leave(self, world, player):
            world.restart(ft.replace(self, depth=9), keep=(Digger,))
            world.save()

    with lab.Match(Closing(), save=path) as unbroken:
        unbroken.world.kick(unbroken.world.add_bot("Badger"))
        run_to(unbroken, 20)
        with lab.Match(Closing(), save=shutil.copy(path, path.with_name("copy"))) as match:
            run_to(match, 20)
            assert picture(match.world) == picture(unbroken.world)


def test_a_match_that_stops_itself_frees_its_save(path):
    first = lab.Match(Quarry(), save=path)
    first.world.stop()
    first.advance(1)
    with lab.Match(Quarry(), save=path) as second:
        assert picture(second.world) == picture(first.world)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_a_tick_that_was_cut_short_is_not_saved(path, interruption):
    class Interrupted(Quarry):
        def step(self, world, dt):
            raise interruption

    with pytest.raises(interruption), lab.Match(Interrupted(), save=path) as match:
        match.advance(1)
    assert not path.exists()


@pytest.mark.parametrize("prediction", ["auto", "full", "nearby", "off"])
def test_a_player_comes_back_by_account_and_plays_on(path, prediction):
    identity = path.with_name("ann")
    with lab.Match(Quarry(), save=path) as match:
        ann = match.join("Ann", identity=identity)
        play(match, ann, 2, Keys(push=1))
        play(match, ann, 1)
        player, x = ann.player, match.world.all(Digger)[1].x
    with lab.Match(Quarry(), save=path, max_players=1) as match:
        assert [(p.name, p.connected) for p in match.world.players] == [
            ("Mole", True),
            ("Ann", False),
        ]
        ann = match.join("Ann", identity=identity, link=lab.Link(rtt_ms=150), prediction=prediction)
        view = play(match, ann, 2)
        assert (ann.player, view.mine(Digger).x) == (player, x) and x > 0
        assert sum(view.mine(Digger).bag.values()) >= 6
        assert hooks(match) == view.all(Pit)[0].hooks == ["start", "join Mole", "join Ann"]


def test_saved_players_hold_no_place_and_leave_after_a_minute(path):
    with lab.Match(Quarry(), save=path) as match:
        play(match, match.join("Ann"), 1, Keys(push=3))
    with lab.Match(Quarry(), save=path, max_players=1) as match:
        x = match.world.all(Digger)[1].x
        guest = match.join("Ann")  # The name and the lab's seed are the same, but not the account.
        assert [player.id for player in match.world.players] == [1, 2, guest.player.id]
        match.advance(58)
        assert match.world.all(Digger)[1].x == x and "leave Ann" not in hooks(match)
        match.advance(7)
        assert "leave Ann" in hooks(match)
        assert 2 not in [player.id for player in match.world.players]


def test_a_field_still_names_a_player_who_left_before_the_save(path):
    with lab.Match(Quarry(), save=path) as match:
        ann = match.join("Ann")
        ann.close()
        match.advance(1)
    with lab.Match(Quarry(), save=path) as match:
        founder = match.world.all(Pit)[0].founder
        assert (founder.name, founder.account) == ("Ann", ann.player.account)
        assert founder not in match.world.players and match.join("Bob").player.id == 3


def test_the_saved_settings_win_and_those_that_differ_are_logged(path, caplog):
    lab.Match(Quarry(depth=7, tick_rate=20), save=path).close()
    with lab.Match(Quarry(depth=8), save=path) as match:
        assert match.join().game == Quarry(depth=7, tick_rate=20)
        tick = match.world.tick
        match.advance(1)
        assert match.world.tick == tick + 20
    assert "depth is 7, not 8" in caplog.text and "title" not in caplog.text


def test_a_pause_outlasts_the_save(path):
    with lab.Match(Quarry(), save=path) as match:
        run_to(match, 5)
        match.world.pause()
        match.advance(2)
    with lab.Match(Quarry(), save=path) as match:
        client = match.join()
        assert play(match, client, 1).paused and match.world.tick == 5
        match.world.resume()
        assert play(match, client, 1).tick > 10


def test_it_is_written_every_30_seconds_and_when_asked(path):
    with lab.Match(Quarry(), save=path) as match:
        match.advance(29)
        assert not path.exists()
        match.advance(33)
        assert saved_tick(path) == 600
        match.world.save()
        tick = match.world.tick
        match.advance(1)
        assert saved_tick(path) == tick


def test_a_message_that_is_undone_does_not_save(path):
    with lab.Match(Quarry(), save=path) as match:
        client = match.join()
        client.send(Order(what="save"))
        play(match, client, 1)
        assert not path.exists()


def test_it_is_written_after_on_stop(path):
    class Closing(Quarry):
        def on_stop(self, world):
            self.note(world, "on_stop")

    with lab.Match(Closing(), save=path) as match:
        match.world.stop()
        match.advance(1)
    with lab.Match(Closing(), save=path) as match:
        match.advance(1)
        assert hooks(match) == ["start", "join Mole", "on_stop"] and match.world.tick > 5


def test_a_game_that_raises_leaves_the_last_save_as_it_was(path):
    class Failing(Quarry):
        def step(self, world, dt):
            world.all(Pit)[0].motto = f"{1 / (world.tick - 5)}"

    lab.Match(Failing(), save=path).close()
    before = path.read_bytes()
    with pytest.raises(ZeroDivisionError), lab.Match(Failing(), save=path) as match:
        match.advance(1)
    assert path.read_bytes() == before


def test_without_a_file_save_does_nothing(caplog):
    match = lab.Match(Quarry())
    match.world.save()
    match.advance(1)
    assert match.world.tick > 5 and not [r for r in caplog.records if r.levelno > logging.INFO]


def test_a_replay_of_a_match_that_goes_on_starts_at_the_saved_tick(path):
    with lab.Match(Quarry(depth=7), save=path) as match:
        run_to(match, 20)
    with lab.Match(Quarry(), save=path, record=path.with_name("replay")) as match:
        run_to(match, 30)
    replay = ft.Replay(Quarry, path.with_name("replay"))
    assert (replay.update(0).tick, replay.duration, replay.game.depth) == (20, 1, 7)
