"""What passes a limit is refused at once, by name."""

import math

import pytest

import foretick as ft
from foretick import lab
from foretick.server import authority, clients
from tests.server.field import Controls, Field, play


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("max_players", 0),
        ("max_players", 1025),
        ("max_players", 2.5),
        ("max_byte_rate", 499),
        ("max_byte_rate", math.nan),
        ("max_byte_rate", "fast"),
        ("max_future_ms", -1),
        ("max_future_ms", "long"),
    ],
)
def test_an_impossible_option_is_refused_by_name(option, value):
    with pytest.raises(ValueError, match=option):
        lab.Match(Field(), **{option: value})


@pytest.mark.parametrize("setting", ["view_distance", "snapshot_rate"])
def test_an_impossible_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"Field.{setting}"):
        Field(**{setting: -1})


def test_a_viewpoint_that_is_no_place_is_refused_by_name():
    class Lost(Field):
        def viewpoint(self, world, player):
            return math.nan, 0

    with pytest.raises(TypeError, match="viewpoint must return coordinates"):
        lab.Match(Lost(view_distance=10)).join("Ann")


def test_a_player_who_finds_the_match_full_of_bots_is_told_and_the_match_goes_on(monkeypatch):
    class Bots(Field):
        def on_bot(self, world, player):
            return Controls()

    monkeypatch.setattr(authority, "MAX_PLAYERS", 1)
    match = lab.Match(Bots())
    ann = match.join("Ann")
    match.world.add_bot("Bolt")
    with pytest.raises(ft.Disconnected, match="The limit is 2 players and bots"):
        match.join("Bob")
    assert len(play(match, ann, 0.2).players) == 2


def test_a_client_that_floods_messages_is_put_out_with_the_reason(monkeypatch):
    class Poke(ft.Message):
        pass

    class Poked(Field):
        messages = (Poke,)

    monkeypatch.setattr(clients, "MAX_INBOX_MESSAGES", 100)
    match = lab.Match(Poked())
    ann = match.join("Ann")
    for _ in range(1000):
        ann.send(Poke())
    with pytest.raises(ft.Disconnected, match="messages faster than the server takes them"):
        play(match, ann, 2)
