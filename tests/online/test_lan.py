"""Announcing and listing matches, on a LAN of namespaces."""

import contextlib

import pytest
import zeroconf

import foretick as ft
from foretick.runtime.online import lan
from tests.online.rig import wait_until, walk
from tests.runtime.games import Stand, Walk
from tests.runtime.rig import HERE, served


def test_a_match_is_listed_joined_and_gone(internet):
    host = internet.home("preserving")
    with contextlib.ExitStack() as servers, internet.housemate(host).entered():
        with host.entered():
            options = {"announce": "Ann's\x1b[2J\n" + "é" * 99, "max_players": 5, "password": "x"}
            invite = servers.enter_context(served(address=":0", **options))
            servers.enter_context(served(address=":0"))
            servers.enter_context(served(Stand(), ":0", announce="Another game"))
        with ft.discover(Walk) as search:
            wait_until(lambda: search.matches)
            title = ("Ann's [2J " + "é" * 99)[:60]
            assert list(search.matches) == [lan.LanMatch(title, 0, 5, True, invite)]
            with ft.join(Walk, search.matches[0].invite, password="x") as guest:
                walk(guest)
                wait_until(lambda: [match.players for match in search.matches] == [1])
            wait_until(lambda: [match.players for match in search.matches] == [0])
            servers.close()
            wait_until(lambda: not search.matches, seconds=5)


def test_a_match_on_loopback_is_announced_only_there(internet):
    host = internet.home("preserving")
    with internet.housemate(host).entered():
        elsewhere = ft.discover(Walk)
    with (
        elsewhere,
        host.entered(),
        ft.discover(Walk, "127.0.0.1") as here,
        ft.host(Walk(), HERE, announce="A") as client,
    ):
        wait_until(lambda: [(m.invite, m.players) for m in here.matches] == [(client.invite, 1)])
        assert not elsewhere.matches


@pytest.mark.parametrize(
    ("change", "title"),
    [
        ({"title": "a\x1b\n\u202eb".encode() + b"\xff"}, "a   b\ufffd"),
        ({"title": None}, ""),
        ({"players": "many"}, None),
        ({"players": "9"}, None),
        ({"max_players": None}, None),
        ({"game": "another"}, None),
    ],
)
def test_a_strange_announcement_is_cleaned_or_left_out(change, title):
    text = {"game": "ours", "title": "A", "players": "1", "max_players": "2"} | change
    name = f"{'a' * 20}.{lan.SERVICE}"
    service = zeroconf.ServiceInfo(lan.SERVICE, name, 7, properties=text, addresses=[bytes(4)])
    match = lan.read_match(service, "ours")
    assert (match and match.title) == title


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="write Walk"):
        ft.discover(Walk())
    with pytest.raises(TypeError, match="title"):
        ft.serve(Walk(), HERE, announce=True)
