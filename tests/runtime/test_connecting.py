"""`wait=False`: a game draws, and can cancel, while it joins."""

import socket
import threading

import pytest

import foretick as ft
from foretick import lab
from tests.runtime.games import Keys, Say, Walk, Walker
from tests.runtime.rig import PATIENCE_S, last_words, own, play, port_of, served, silent_port


class Mapped(Walk):
    map: str
    tick_rate: int = ft.field(min=10)


def test_views_are_empty_and_progress_rises_until_the_client_plays():
    match = lab.Match(Mapped(map="pit", tick_rate=20))
    client = match.join("Ann", link=lab.Link(rtt_ms=150, loss=0.1), wait=False)
    assert (match.time, client.progress, client.game.map) == (0, 0, "")
    client.send(Say(text="hello"))
    client.prediction = "off"
    progress = []
    while (view := client.update(Keys(tap=True))) and client.status == "connecting":
        assert not (view.all(Walker) or view.players or view.appeared or view.events(ft.Event))
        assert view.mine(Walker) is client.confirmed.mine(Walker) is None
        assert not client.peers and client.stats.corrections == 0
        progress.append(client.progress)
        match.advance(1 / 60)
    assert progress == sorted(progress) and progress[0] < progress[-1] < client.progress == 1
    assert [walker.said for walker in view.appeared(Walker)] == ["hello"]
    assert (client.status, client.player.name, client.game.map) == ("playing", "Ann", "pit")
    for _ in range(60):
        client.update(Keys())
        match.advance(1 / 60)
    assert match.world.all(Walker)[0].taps == 1  # that of the first frame of play
    assert client.stats.prediction == "off"


@pytest.mark.parametrize("frames", range(0, 40, 3))
def test_closing_cancels_at_any_step_and_leaves_nobody_behind(frames):
    match = lab.Match(Walk(), max_players=1)
    client = match.join(link=lab.Link(rtt_ms=60), wait=False)
    for _ in range(frames):
        client.update(Keys())
        match.advance(1 / 60)
    client.close()
    assert client.status == "closed"
    with pytest.raises(ft.Disconnected, match="closed"):
        client.update(Keys())
    match.advance(0.5)
    assert not match.world.players
    assert match.join().status == "playing"


def test_client_goes_on_joining_while_another_waits():
    match = lab.Match(Walk())
    first = match.join(wait=False)
    match.join(link=lab.Link(rtt_ms=200))
    assert first.status == "playing"


def test_slow_name_holds_up_neither_join_nor_update(monkeypatch, tmp_path):
    answer, resolve = threading.Event(), socket.getaddrinfo

    def slowly(host, *arguments, **options):
        assert answer.wait(PATIENCE_S)
        return resolve("127.0.0.1", *arguments, **options)

    with served() as invite:
        monkeypatch.setattr(socket, "getaddrinfo", slowly)
        address = "slow.invalid", port_of(invite)
        ft.join(Walk, address, wait=False).close()
        with ft.join(Walk, address, identity=tmp_path / "key", wait=False) as client:
            play(client, seconds=0.1)
            assert (client.status, client.progress) == ("connecting", 0)
            answer.set()
            play(client, until=lambda: own(client).id)
            assert client.player.account.startswith("key:")


def test_every_refusal_comes_from_update(tmp_path):
    with served(password="owl") as invite, silent_port() as nowhere:
        for words, options in {
            "not an address": {"address": "a b"},
            "token": {"token": b"short"},
            "identity file": {"address": nowhere, "identity": tmp_path},
            "needs a password": {"address": invite},
        }.items():
            client = ft.join(Walk, wait=False, **options)
            assert client.status == "connecting"
            assert words in last_words(client)
            assert client.status == "closed"
