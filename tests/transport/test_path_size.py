"""Paths that drop large datagrams."""

import random

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table
from tests.transport.network import Link, Network


class Stroke(ft.Input):
    points: tuple[float, ...] = ft.field(default=(), max_length=90)


class Speck(ft.Entity):
    x: float = 0


class Brush(ft.Entity):
    first: float = 0


class Letter(ft.Message):
    text: str = ""


class Read(ft.Event):
    text: str = ft.field(max_length=1024)


class Canvas(ft.Game[Stroke]):
    entities = (Speck, Brush)
    events = (Read,)
    messages = (Letter,)
    specks: int = 0

    def join(self, world, player):
        world.spawn(Brush(), owner=player)
        for _ in range(self.specks):
            world.spawn(Speck(), owner=player)  # A player's own are never deferred.

    def step(self, world, dt):
        for brush in world.all(Brush):
            brush.first = (*world.input(brush).points, 0)[0]
        for speck in world.all(Speck) if world.is_server else ():
            speck.x = world.random().random()

    def on_message(self, world, player, message):
        world.emit(Read(text=message.text), confirmed=True)


def narrowed(size, specks=0, loss=0.0):
    table = Table(Canvas(specks=specks), fps=30)
    ann = table.join("Ann", 80, prediction="off")
    table.play(0.5)
    ann.link = lab.Link(rtt_ms=80, loss=loss, max_size=size)
    return table, ann


@pytest.mark.parametrize("size", [1100, 576, 300])
def test_messages_and_confirmed_events_get_through(size):
    table, ann = narrowed(size, loss=0.03)
    letters = [random.Random(number).randbytes(500).hex() for number in range(4)]
    for text in letters:
        ann.send(Letter(text=text))
    table.play(25)
    assert [read.text for read in table.events("Ann", Read)] == letters


@pytest.mark.parametrize(("size", "specks"), [(576, 170), (1000, 400), (300, 120)])
def test_snapshots_get_through(size, specks):
    table, ann = narrowed(size, specks)
    table.play(6)
    assert table.play_checked(1) >= 5 and ann.status == "playing"


def test_wide_inputs_get_through():
    table, ann = narrowed(576)
    noise = random.Random(1)
    table.play(6, Ann=lambda _: Stroke(points=tuple(1 + noise.random() for _ in range(90))))
    assert table.world.all(Brush)[0].first >= 1 and ann.status == "playing"


def test_status_is_not_playing_while_no_snapshot_can_come():
    table, ann = narrowed(120, specks=100)
    table.fps = 5
    table.play(2)
    assert ann.status == "reconnecting"
    with pytest.raises(ft.Disconnected, match="only the smallest packets"):
        for _ in table.frames(80):
            assert ann.status == "reconnecting"


def test_reliable_data_that_can_never_arrive_ends_the_link_and_says_why():
    table, ann = narrowed(120)
    table.fps = 5
    ann.send(Letter(text="long" * 200))
    with pytest.raises(ft.Disconnected, match="only the smallest packets"):
        table.play(80)


def test_packets_go_whole_again_once_the_path_takes_them():
    network = Network(chatter=False)
    client = network.join(Link())
    network.run(1)

    def stream(seconds):
        """How many payloads of a second's 30 came, and the sizes of that second's datagrams."""
        for frame in range(30 * seconds):
            if frame % 30 == 0:
                network.log.clear()
                client.payloads.clear()
            network.sessions[0].send(bytes(1000), network.now)
            client.session.send(b"input", network.now)
            network.run(1 / 30)
        return client.payloads.count(bytes(1000)), [len(each) for each, *_ in network.log]

    network.keep = lambda datagram, source: len(datagram) <= 576
    assert stream(4)[0] == 30
    network.keep = lambda datagram, source: True
    count, sizes = stream(8)
    assert count == 30 and not [size for size in sizes if 100 < size < 1000]
