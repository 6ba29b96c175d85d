"""Carriers and the server's loop, also when the system or the network misbehaves."""

import collections
import contextlib
import errno
import itertools
import os
import socket
import threading
import time

import pytest

import foretick as ft
from foretick.client.joining import Destination, Joining
from foretick.runtime import server_loop
from foretick.runtime.carriers import udp
from foretick.runtime.carriers.arrival_watcher import MAX_HELD, ArrivalWatcher
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.server.options import ServerOptions
from tests.runtime.games import Keys, Walk
from tests.runtime.rig import needs_ipv6, needs_windows, own, play, served


def test_one_dead_peer_is_not_noticed_by_the_others(monkeypatch):
    """Windows raises from a read when an earlier datagram bounced; macOS, from a write."""
    reads, dead = itertools.count(), set()

    class Fickle(socket.socket):
        def recvfrom(self, size):
            if next(reads) % 2:
                raise ConnectionResetError
            return super().recvfrom(size)

        def sendto(self, datagram, address):
            if address[1] in dead:
                raise OSError(errno.EHOSTUNREACH, "No route to host")
            return super().sendto(datagram, address)

    monkeypatch.setattr(socket, "socket", Fickle)
    monkeypatch.setattr(udp, "CAN_BATCH", False)
    ports = opened_ports(monkeypatch)
    with served() as invite, ft.join(Walk, invite), ft.join(Walk, invite) as bob:
        dead.add(ports[1])
        play(bob, seconds=0.3)
        for _ in range(5):
            bob.update(Keys(tap=True))
            play(bob, seconds=0.1)
            assert bob.status == "playing"
        play(bob, until=lambda: own(bob).taps == 5)
    assert next(reads) > 100


def opened_ports(monkeypatch):
    ports, init = [], UdpCarrier.__init__

    def note(self, *address, **options):
        init(self, *address, **options)
        ports.append(self.address[1])

    monkeypatch.setattr(UdpCarrier, "__init__", note)
    return ports


def test_refused_buffer_size_is_asked_for_again_smaller(monkeypatch):
    granted = []

    class Frugal(socket.socket):
        def setsockopt(self, level, option, value):
            if level == socket.SOL_SOCKET and option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
                if value > 300_000:
                    raise OSError(errno.ENOBUFS, "No buffer space available")
                granted.append(value)
            super().setsockopt(level, option, value)

    monkeypatch.setattr(socket, "socket", Frugal)
    UdpCarrier("127.0.0.1").close()
    assert granted == [2**18, 2**18]


@pytest.fixture(params=["batched", "portable"])
def either_path(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(udp, "CAN_BATCH", False)
    elif not udp.CAN_BATCH:
        pytest.skip("this system or this install has no batches")


def test_many_datagrams_keep_their_order_and_one_that_fails_stops_no_other(either_path):
    ours, theirs = UdpCarrier("127.0.0.1"), UdpCarrier("127.0.0.1")
    with contextlib.closing(ours), contextlib.closing(theirs):
        sent = [bytes([number]) * number for number in range(150)]
        outbox = [(datagram, theirs.address) for datagram in sent]
        outbox[70:70] = [(bytes(70_000), theirs.address), (b"wrong family", ("::1", 9))]
        ours.send(outbox)
        time.sleep(0.05)
        first, rest = theirs.receive(100), theirs.receive(100)
    assert len(first) == 100
    assert [each[1:] for each in first + rest] == [(datagram, ours.address) for datagram in sent]
    assert theirs.receive(100) == []


@needs_ipv6
def test_one_socket_speaks_ipv4_and_ipv6_and_spells_each_plainly(either_path):
    with contextlib.ExitStack() as stack:
        both = stack.enter_context(contextlib.closing(UdpCarrier()))
        for ip in "127.0.0.1", "::1":
            other = stack.enter_context(contextlib.closing(UdpCarrier(ip)))
            both.send([(b"ping", other.address)])
            other.wait(5)
            assert [each[1:] for each in other.receive(9)] == [(b"ping", (ip, both.address[1]))]
            other.send([(b"pong", (ip, both.address[1]))])
            both.wait(5)
            assert [each[1:] for each in both.receive(9)] == [(b"pong", other.address)]


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_arrival_time_is_when_it_came_and_not_when_it_was_read(monkeypatch, as_on_windows):
    if as_on_windows:
        monkeypatch.setattr("foretick.runtime.carriers.udp._SO_TIMESTAMP", None)
    timed, other = UdpCarrier(timestamps=True), UdpCarrier("127.0.0.1")
    with contextlib.closing(timed), contextlib.closing(other):
        time.sleep(0.05)  # Linux turns its timestamps on in the background
        timed.send([(b"where are you?", other.address)])
        other.wait(5)
        ((_, _, address),) = other.receive(1)
        before = time.perf_counter()
        other.send([(b"here", address)])
        time.sleep(0.3)
        ((when, datagram, _),) = timed.receive(9)
    assert datagram == b"here" and before - 0.01 <= when < before + 0.2


def test_watcher_holds_a_bounded_backlog_in_order_and_ends_with_its_carrier():
    numbers, threads = itertools.count(), set(threading.enumerate())
    watcher = ArrivalWatcher(lambda most: list(itertools.islice(numbers, most)), lambda _: None)
    (thread,) = set(threading.enumerate()) - threads
    time.sleep(0.05)
    assert watcher.receive(10) + watcher.receive(MAX_HELD) == list(range(MAX_HELD + 10))
    time.sleep(0.15)
    watcher.stop()
    thread.join(5)
    assert not thread.is_alive() and next(numbers) <= 2 * MAX_HELD + 10


@needs_windows
def test_no_other_program_can_bind_over_a_carrier():
    with contextlib.closing(UdpCarrier("127.0.0.1")) as carrier:
        assert carrier.socket.getsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE)
        with socket.socket(type=socket.SOCK_DGRAM) as other, pytest.raises(OSError):
            other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            other.bind(carrier.address)


class Mailbox:
    """A carrier whose addresses are plain names, with no IP and no port."""

    def __init__(self, name, post):
        self.name, self.post = name, post

    def send(self, outbox):
        for datagram, name in outbox:
            self.post[name].append((SystemClock.now(), datagram, self.name))

    def receive(self, most):
        return self.post.pop(self.name, [])

    def close(self):
        pass


def test_match_is_played_over_a_carrier_without_ip_addresses():
    post, clock = collections.defaultdict(list), SystemClock()
    options = ServerOptions(password="x", share_inputs=True)
    loop = server_loop.ServerLoop(Walk(), options, Mailbox("server", post), clock)
    clients = []
    for name in "Ann", "Bob":
        way_in = Destination("server", password="x")
        joining = Joining(
            Walk, Mailbox(name, post), clock, os.urandom, way_in, name=name, share_inputs=True
        )
        while (client := joining.poll()) is None:
            loop.run_once()
            time.sleep(0.002)
        clients.append(client)

    def both_have_walked():
        loop.run_once()
        return all(own(client).x > 60 * client.game.speed for client in clients)

    play(*clients, keys=Keys(move=1), until=both_have_walked)
    assert not any(client.peers for client in clients)  # only the server can reach such an address


class Endless:
    """A carrier that always has more, and a clock that each read advances by a millisecond."""

    epoch = seconds = 0.0

    def now(self):
        return self.seconds

    def receive(self, most):
        self.seconds += 0.001
        return [(self.seconds, b"junk", ("127.0.0.1", 1))] * most

    def send(self, outbox):
        assert not outbox


def test_endless_flood_does_not_starve_the_ticks():
    flood = Endless()
    running = server_loop.ServerLoop(Walk(), ServerOptions(), carrier=flood, clock=flood)
    while flood.now() < 2:
        running.run_once()
    assert running.server.world.tick in (60, 61, 62)
    assert running.server.listener.dropped > 100_000
