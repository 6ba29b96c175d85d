"""Eight players on loopback while strangers flood their server.

The server, the players and the strangers are three processes. The flood is two fifths junk, two
fifths replays of the players' own datagrams, and a fifth handshakes that stop after the key
agreement. The players' sockets replay too, as a forger of their addresses would.
"""

import contextlib
import multiprocessing
import os
import random
import selectors
import socket
import sys
import threading
import time
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick.client.joining import Destination, Joining
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.join import admitted
from foretick.runtime.serve import listening
from foretick.server.options import ServerOptions
from foretick.transport.admission import noise
from foretick.transport.admission import packets as admission

PLAYERS = 8
PER_SECOND = 20_000
STRANGERS = 200
SETTLE_S, QUIET_S, FLOOD_S = 5, 10, 30
FILL_S = 10  # by then the server's bounded tables are full
RECORDED = 40  # datagrams of each player, from the start of its handshake


class Keys(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)


class Walker(ft.Entity):
    x: float = ft.field(default=0, step=1 / 16, position=True)


class Walk(ft.Game[Keys]):
    entities = (Walker,)

    def join(self, world, player):
        world.spawn(Walker(), owner=player)

    def step(self, world, dt):
        for walker in world.all(Walker):
            walker.x += 200 * dt * world.input(walker).move


def resident_bytes():
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def serve(pipe):
    """Answers each message with its readings, until the pipe closes."""
    with listening(Walk(), ServerOptions(address="127.0.0.1:0")) as (loop, address, _):

        def answer():
            with contextlib.suppress(EOFError):
                while pipe.recv():
                    dropped = loop.server.listener.dropped
                    pipe.send((resident_bytes(), time.process_time(), dropped))
            loop.stop()

        pipe.send(address)
        threading.Thread(target=answer, daemon=True).start()
        loop.run()


class Stranger:
    def __init__(self, number, server):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        # Only Linux has all of 127/8 without being asked.
        self.socket.bind((f"127.0.1.{number + 1}" if sys.platform == "linux" else "127.0.0.1", 0))
        self.socket.connect(server)
        self.socket.setblocking(False)
        self.packets = self.sent = self.received = self.answers = 0

    def send(self, datagram):
        self.packets += 1
        self.sent += self.socket.send(datagram)

    def hear(self, key):
        with contextlib.suppress(BlockingIOError):
            while reply := self.socket.recv(2048):
                self.received += len(reply)
                kind = reply[admission.KIND_AT] if reply.startswith(admission.MAGIC) else None
                self.answers += kind == admission.ANSWER
                if kind == admission.COOKIE:
                    attempt = reply[admission.ATTEMPT_AT : admission.HEADER_BYTES]
                    cookie = reply[admission.HEADER_BYTES :]
                    knock = admission.header(admission.KNOCK, attempt) + cookie + key
                    self.send(knock.ljust(admission.KNOCK_BYTES, b"\0"))


def flood(pipe):
    server, recorded = pipe.recv()
    chance = random.Random(1)
    junk = [chance.randbytes(chance.randrange(1, 1200)) for _ in range(1000)]
    key = noise.KeyPair(chance.randbytes(32)).public
    strangers = [Stranger(number, server) for number in range(STRANGERS)]
    replies = selectors.DefaultSelector()
    for stranger in strangers:
        replies.register(stranger.socket, selectors.EVENT_READ, stranger)

    began, rounds = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < FLOOD_S + 0.5:
        # A round is ten packets: the tenth is the knock that answers the cookie.
        while rounds * 10 < 1.02 * PER_SECOND * min(elapsed, FLOOD_S):
            rounds += 1
            stranger = chance.choice(strangers)
            for datagram in chance.choices(junk, k=4) + chance.choices(recorded, k=4):
                stranger.send(datagram)
            hello = admission.header(admission.HELLO, chance.randbytes(admission.ATTEMPT_BYTES))
            stranger.send(hello.ljust(admission.HELLO_BYTES, b"\0"))
        time.sleep(0.002)
        for ready, _ in replies.select(0):
            ready.data.hear(key)
    gain = max(stranger.received / stranger.sent for stranger in strangers)
    pipe.send((sum(s.packets for s in strangers), sum(s.answers for s in strangers), gain))


class Wiretap(UdpCarrier):
    def __init__(self):
        super().__init__(timestamps=True)
        self.recorded = []

    def send(self, outbox):
        self.recorded += [datagram for datagram, _ in outbox[: RECORDED - len(self.recorded)]]
        super().send(outbox)


class Players:
    def __init__(self, server):
        self.server = server
        self.taps = [Wiretap() for _ in range(PLAYERS)]
        self.clients = []
        self.troubled = set()
        self.chance = random.Random(2)
        for tap in self.taps:
            joining = Joining(
                Walk, tap, SystemClock(), os.urandom, Destination(server), name="Player"
            )
            self.clients.append(admitted(joining))
            self.play(0.05)

    def play(self, seconds, replaying=False):
        """Returns the number of inputs that were late."""
        late = sum(client.stats.late_inputs for client in self.clients)
        began = time.perf_counter()
        while (elapsed := time.perf_counter() - began) < seconds:
            for client, tap in zip(self.clients, self.taps, strict=False):
                with contextlib.suppress(ft.Disconnected):
                    client.update(Keys(move=int(3 * elapsed) % 3 - 1))
                if client.status != "playing":
                    self.troubled.add(client)
                if replaying:
                    tap.send([(self.chance.choice(tap.recorded), self.server)])
            time.sleep(-time.perf_counter() % (1 / 60))
        return sum(client.stats.late_inputs for client in self.clients) - late


@contextlib.contextmanager
def started(target):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=target, args=(theirs,), daemon=True)
    with theirs:
        process.start()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def run(data):
    with started(serve) as server, started(flood) as strangers:

        def readings():
            server.send(True)
            return server.recv()

        players = Players(server.recv())
        players.play(SETTLE_S)
        players.troubled.clear()
        quiet_late = players.play(QUIET_S)
        strangers.send((players.server, [each for tap in players.taps for each in tap.recorded]))
        _, cpu_before, _ = readings()
        late = players.play(FILL_S, replaying=True)
        filled, _, _ = readings()
        late += players.play(FLOOD_S - FILL_S, replaying=True)
        resident, cpu_after, dropped = readings()
        late += players.play(1.5)  # for the last report to come
        packets, answers, gain = strangers.recv()
        troubled = len(players.troubled)
        for client in players.clients:
            client.close()

    inputs_per_s = PLAYERS * Walk.tick_rate
    return [
        Figure("Strangers' packets", packets / FLOOD_S, "/s", at_least=PER_SECOND),
        Figure("Of all packets, dropped by the server", dropped / FLOOD_S, "/s"),
        Figure("Key agreements left half finished", answers / FLOOD_S, "/s"),
        Figure("Players dropped, or ever reconnecting", troubled, at_most=0),
        Figure("Late inputs before the flood", 100 * quiet_late / (inputs_per_s * QUIET_S), "%"),
        Figure("Late inputs in the flood", 100 * late / (inputs_per_s * FLOOD_S), "%", at_most=2),
        Figure("Server's growth in the last 20 s", (resident - filled) / 2**20, "MiB", at_most=1),
        Figure("Most bytes back to a stranger, per byte sent", gain, at_most=1),
        Figure(
            "Server's CPU in the flood", 100 * (cpu_after - cpu_before) / FLOOD_S, "% of a core"
        ),
    ]
