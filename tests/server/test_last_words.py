"""Reliable data arrives before a kick, a close or a stop, and none of them waits for long."""

import time

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table
from tests.runtime import rig
from tests.runtime.games import Keys, Say, Walk, Walker

LOSSY = lab.Link(rtt_ms=120, jitter_ms=20, loss=0.2, reorder=0.1)
PAGES = [f"{number:3}" + "·" * 200 for number in range(8)]  # several packets


class Hand(ft.Message):
    text: str = ""


class Page(ft.Event):
    text: str


class Desk(ft.Entity):
    pages: int = 0
    is_secret: bool = False


class Exam(ft.Game[Keys]):
    entities = (Desk,)
    events = (Page,)
    messages = (Hand,)

    def start(self, world):
        world.spawn(Desk())
        world.spawn(Desk(is_secret=True))

    def can_see(self, world, player, entity):
        return not entity.is_secret

    def on_message(self, world, player, message):
        desk, secret = world.all(Desk)
        desk.pages += 1
        if message.text in ("mark", "expel"):
            world.emit(Page(text="hidden"), source=secret, confirmed=True)
            world.emit(Page(text="another's"), to=[], confirmed=True)
            for text in PAGES:
                world.emit(Page(text=text), source=desk, confirmed=True)
        if message.text == "expel":
            world.kick(player, "time is up")


def seated(seed, link=LOSSY, **options):
    table = Table(Exam(), seed=seed, **options)
    ann = table.join("Ann", link=link)
    table.play(0.5)
    return table, ann


def pages_until(table, reason):
    with pytest.raises(ft.Disconnected, match=reason):
        table.play(5)
    return [page.text for page in table.events("Ann", Page)]


@pytest.mark.parametrize("seed", range(6))
def test_a_kicked_player_first_gets_the_confirmed_events_that_were_theirs(seed):
    table, ann = seated(seed)
    ann.send(Hand(text="expel"))
    assert pages_until(table, "kicked: time is up") == PAGES
    assert ann.status == "closed" and not table.world.players


def test_a_kicked_player_who_is_loading_finds_the_events_waiting():
    table, ann = seated(1, lab.Link(rtt_ms=50), max_players=1)
    ann.send(Hand(text="expel"))
    table.tap()
    table.match.advance(10)
    assert pages_until(table, "kicked: time is up") == PAGES
    assert table.match.join("Bob").status == "playing"


@pytest.mark.parametrize("seed", range(6))
def test_messages_sent_just_before_close_arrive(seed):
    table, ann = seated(seed)
    for text in PAGES:
        ann.send(Hand(text=text))
    ann.close()
    assert ann.status == "closed"
    table.match.advance(3.5)
    assert table.world.all(Desk)[0].pages == len(PAGES) and not table.world.players


@pytest.mark.parametrize("seed", range(6))
def test_confirmed_events_come_before_the_end_of_the_match(seed):
    table, _ = seated(seed)
    for text in PAGES:
        table.world.emit(Page(text=text), confirmed=True)
    before = table.match.time
    table.match.close()
    assert table.match.time == before
    assert pages_until(table, "The match has ended") == PAGES


def test_a_stop_acts_on_the_messages_that_have_come():
    table, ann = seated(1, lab.Link())
    for text in [""] * 40 + ["mark"]:
        ann.send(Hand(text=text))
    for _ in range(8):
        if table.world.all(Desk)[0].pages == 0:
            table.tap()
    table.match.close()
    assert table.world.all(Desk)[0].pages == 41
    assert pages_until(table, "The match has ended") == PAGES


def test_a_clients_own_close_gives_no_more_views():
    table, ann = seated(1, lab.Link())
    table.world.emit(Page(text="late"), confirmed=True)
    table.match.advance(0.1)
    ann.close()
    assert pages_until(table, "has been closed") == []


def test_close_on_a_real_socket_delivers_and_is_bounded():
    class Kept(Walk):
        def leave(self, world, player):
            pass

    with rig.served(Kept()) as invite, ft.join(Kept, invite) as watcher:
        with ft.join(Kept, invite) as ann:
            ann.link = lab.Link(rtt_ms=40, loss=0.2)
            ann.send(Say(text="goodbye"))
        rig.play(watcher, until=lambda: watcher.confirmed.all(Walker)[-1].said == "goodbye")
        watcher.link = lab.Link(loss=1)
        watcher.send(Say(text="unheard"))
        began = time.monotonic()
    assert 1 <= time.monotonic() - began < 5


def test_a_hosts_last_message_reaches_its_guests():
    with ft.host(Exam(), rig.HERE) as host, ft.join(Exam, host.invite) as guest:
        host.send(Hand(text="mark"))
        host.close()
        pages = []
        with pytest.raises(ft.Disconnected, match="host has ended"):
            while True:
                pages += [page.text for page in guest.update(Keys()).events(Page)]
    assert pages == PAGES


BUSY_HOST = """
import time
import foretick as ft
from foretick.transport.netcode import tokens
from tests.runtime import rig
from tests.runtime.games import Walk

tokens.TIMEOUT_S = 2  # The server's process imports this script, so it gives up as soon.

if __name__ == "__main__":
    tokens.TIMEOUT_S = 62
    with ft.host(Walk(), rig.HERE) as host, ft.join(Walk, host.invite) as guest:
        time.sleep(3.5)
        rig.play(host, until=lambda: len(host.confirmed.players) == 1)
        print(host.status, rig.last_words(guest))
"""


def test_a_busy_host_outlasts_the_timeout_that_ends_a_guest(tmp_path):
    (tmp_path / "busy.py").write_text(BUSY_HOST)
    done = rig.run(tmp_path / "busy.py")
    assert done.stdout.startswith("playing The player was away"), done.stderr
