"""The server's CPU for each client each tick, beside a loop that only moves and ciphers packets.

The 256 clients are real on the wire, each with its own loopback socket, but they only acknowledge
snapshots and do not decode them. That keeps their work out of the server's caches, as it is when
they are on other machines. The clock is virtual, and the CPU time is the thread's.

The headline is with mixed round trips and 2% loss each way. The collector is on, and the codebook
is learnt and handed out as in any match.
"""

import contextlib
import functools
import math
import random
import statistics
from collections import deque
from pathlib import Path
from time import thread_time
from typing import TypeVar

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

import foretick as ft
from benchmarks.figures import Figure
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.server.options import ServerOptions
from foretick.server.server import Server
from foretick.transport import Address, Dialer, Outbox
from foretick.wire import messages
from foretick.wire.bits import Reader, Writer
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.fragments import Assembler
from foretick.wire.inputs import InputPacket, write_input_packet
from foretick.wire.snapshot import GENERATION_BITS, TICK_BITS
from foretick.world.compiled import Packer
from foretick.world.schema import Schema

CLIENTS = 256
TICK_RATE = 60
WARM_UP_TICKS = 200  # the second codebook is out by then
TIMED_TICKS = 600
SIDE = 4000
LEAD_TICKS = 3
MIXED_DELAY_TICKS = range(1, 10)  # These make round trips of 30 to 170 ms.
LOSS = 0.02
BAR = 2.0
HEADER_BYTES, TAG_BYTES = 3, 16
ASSOCIATED = bytes(22)

T = TypeVar("T")
step_times: list[float] = []


class Controls(ft.Input):
    move_x: int = ft.field(default=0, min=-1, max=1)
    move_y: int = ft.field(default=0, min=-1, max=1)
    aim: float = ft.field(default=0, wrap=360, step=0.5)
    fire: bool = ft.field(default=False, once=True)


class Body(ft.Entity):
    x: float = ft.field(step=1 / 16, position=True)
    y: float = ft.field(step=1 / 16, position=True)


class Pawn(Body):
    health: int = 100
    ammo: int = ft.field(default=1000, private=True)


class Rocket(Body):
    vx: float = ft.field(step=1 / 16)
    vy: float = ft.field(step=1 / 16)
    until: int


class Launch(ft.Event):
    x: float = ft.field(step=1)
    y: float = ft.field(step=1)


class Battle(ft.Game[Controls]):
    entities = (Pawn, Rocket)
    events = (Launch,)
    tick_rate = TICK_RATE
    view_distance = 495

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        rng = random.Random(player.id)
        world.spawn(Pawn(x=rng.uniform(0, SIDE), y=rng.uniform(0, SIDE)), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        began = thread_time()
        for pawn in world.all(Pawn):
            controls = world.input(pawn)
            pawn.x += controls.move_x * 200 * dt
            pawn.y += controls.move_y * 200 * dt
            if controls.fire:
                pawn.ammo -= 1
                aim, until = math.radians(controls.aim), world.tick + 2 * TICK_RATE
                vx, vy = 400 * math.cos(aim), 400 * math.sin(aim)
                rocket = Rocket(x=pawn.x, y=pawn.y, vx=vx, vy=vy, until=until)
                world.spawn(rocket, owner=pawn.owner, source=pawn)
                world.emit(Launch(x=pawn.x, y=pawn.y), source=pawn)
        for rocket in world.all(Rocket):
            rocket.x += rocket.vx * dt
            rocket.y += rocket.vy * dt
            if world.tick >= rocket.until:
                world.remove(rocket)
        step_times.append(thread_time() - began)


SCHEMA = Schema(Battle)
UNTRAINED = Codebook(SCHEMA)
PACKER = Packer(SCHEMA.input, ft.Player)


@functools.cache
def codebook_from(data: bytes) -> Codebook:
    return read_codebook(SCHEMA, data)


def next_controls(last: Controls, rng: random.Random) -> Controls:
    """New keys twice a second, the mouse on half of the ticks, and a shot every two seconds."""
    keys = rng.choices([-1, 0, 1], k=2) if rng.random() < 1 / 30 else [last.move_x, last.move_y]
    aim = last.aim + rng.gauss(0, 3) * (rng.random() < 0.5)
    return Controls(move_x=keys[0], move_y=keys[1], aim=aim, fire=rng.random() < 1 / 120)


class Puppet:
    """A client that hears each snapshot `delay_ticks` late, and loses some packets."""

    def __init__(
        self, udp: UdpCarrier, server: Address, delay_ticks: int, loss: float, rng: random.Random
    ) -> None:
        self.udp = udp
        self._loss, self._rng = loss, rng
        self._outbox: Outbox = []
        self._dialer = Dialer(self._outbox, 0.0, epoch=0.0, entropy=rng.randbytes, address=server)
        hello = messages.Hello(messages.PROTOCOL, messages.names_digest(SCHEMA), "Puppet")
        self._dialer.session.send_reliable(messages.encode(hello))
        self._on_the_way = deque([[] for _ in range(delay_ticks)])
        self._accepted = deque[int]()
        self._inputs: deque[bytes] = deque(maxlen=delay_ticks + 1)
        self._controls = Controls()
        self._codebook = UNTRAINED
        self._packet = InputPacket()
        self._assembler = Assembler()

    def play(self, tick: int, now: float) -> Outbox:
        """Returns what it sent."""
        session = self._dialer.session
        self._on_the_way.append(self._survivors(self.udp.receive(16)))
        for _, datagram, address in self._on_the_way.popleft():
            payload = self._dialer.receive(datagram, address, now)
            if payload and (snapshot := self._assembler.add(payload)):
                self._accept(Reader(snapshot))
        for message in map(messages.decode, session.inbox):
            if isinstance(message, messages.NewCodebook):
                self._packet.slot, self._codebook = message.slot, codebook_from(message.data)
        session.inbox.clear()
        if self._dialer.status == "connected":
            session.send(self._next_packet(tick), now)
        self._dialer.update(now)
        sent = self._survivors(self._outbox)
        self.udp.send(sent)
        self._outbox.clear()
        return sent

    def _survivors(self, packets: list[T]) -> list[T]:
        return [each for each in packets if self._rng.random() >= self._loss]

    def _accept(self, header: Reader) -> None:
        header.flag()
        ticks_back = header.read_count(3)
        header.read(0 if ticks_back else GENERATION_BITS)
        tick = header.read(TICK_BITS)
        if self._accepted and tick <= self._accepted[-1]:
            return
        self._accepted.append(tick)
        self._packet.since = self._accepted[-1] - ticks_back if ticks_back else 0
        while self._accepted[0] <= self._packet.since:
            self._accepted.popleft()

    def _next_packet(self, tick: int) -> bytes:
        packet, out = self._packet, Writer()
        self._controls = next_controls(self._controls, self._rng)
        self._inputs.append(PACKER.pack(self._controls, 0))
        packet.newest, *packet.earlier = reversed(self._accepted or [0])
        packet.rows = list(self._inputs)
        packet.stamps = [tick + LEAD_TICKS + n for n in range(-len(packet.rows), 0)]
        write_input_packet(out, packet, self._codebook)
        return out.finish()


class Bare:
    """Receives, decrypts, encrypts and sends, with a key for each client and direction."""

    def __init__(self, addresses: list[Address], udp: UdpCarrier) -> None:
        self._socket = udp.socket
        self._key = bytes(32)
        self._seal = ChaCha20Poly1305(self._key).encrypt
        self._decrypts = {address: ChaCha20Poly1305(self._key).decrypt for address in addresses}
        self._encrypts = {address: ChaCha20Poly1305(self._key).encrypt for address in addresses}

    def like(self, datagram: bytes) -> bytes:
        body = bytes(len(datagram) - HEADER_BYTES - TAG_BYTES)
        sealed = self._seal(bytes(12), body, ASSOCIATED)
        return bytes(HEADER_BYTES) + sealed

    def tick_s(self, sent: Outbox) -> float:
        """Answers with payloads as large as those of the server."""
        bodies = [(bytes(len(data) - HEADER_BYTES - TAG_BYTES), to) for data, to in sent]
        read, write = self._socket.recvfrom, self._socket.sendto
        decrypts, encrypts = self._decrypts, self._encrypts
        header, padding = bytes(HEADER_BYTES), bytes(12 - HEADER_BYTES)
        began = thread_time()
        with contextlib.suppress(BlockingIOError):
            while True:
                data, address = read(2048)
                decrypts[address](padding + data[:HEADER_BYTES], data[HEADER_BYTES:], ASSOCIATED)
        for body, address in bodies:
            write(header + encrypts[address](padding + header, body, ASSOCIATED), address)
        return thread_time() - began


def measure(
    udp: UdpCarrier, sockets: list[UdpCarrier], delays: range, loss: float
) -> tuple[list[float], list[float], float]:
    """Each tick's CPU in the server and in the bare loop, and the entities in a client's view."""
    rng = random.Random(1)
    server = Server(
        Battle(), ServerOptions(max_players=CLIENTS), 0.0, epoch=0.0, entropy=rng.randbytes
    )
    puppets = [Puppet(each, udp.address, rng.choice(delays), loss, rng) for each in sockets]
    bare = Bare([each.address for each in sockets], udp)
    remotes = server.clients.remotes
    ours: list[float] = []
    theirs: list[float] = []
    in_view: list[int] = []
    warm_up = WARM_UP_TICKS
    while len(ours) < TIMED_TICKS:
        now = server.next_tick_at
        inputs = [puppet.play(server.world.tick, now) for puppet in puppets]
        began = thread_time()
        server.receive_all(udp.receive(16 * CLIENTS), now)
        server.advance(now)
        udp.send(server.outbox)
        spent = thread_time() - began - step_times.pop()
        warm_up -= len(remotes) == CLIENTS
        assert warm_up < WARM_UP_TICKS or now < 30, "not every client was admitted"
        if warm_up < 0:
            for puppet, sent in zip(puppets, inputs, strict=True):
                puppet.udp.send([(bare.like(datagram), to) for datagram, to in sent])
            ours.append(spent)
            interest = remotes[len(ours) % CLIENTS].interest
            in_view.append(sum(len(interest.rows(table)) for table in SCHEMA.entity_tables))
            theirs.append(bare.tick_s(server.outbox))  # the puppets drop its answers as junk
        server.outbox.clear()
    assert all(
        server.world.tick - remote.sender.acked.base.tick <= delays.stop + 3 for remote in remotes
    )
    assert not any(remote.dropped for remote in remotes)
    assert all(remote.input_queue.consumed >= server.world.tick - 2 for remote in remotes)
    return ours, theirs, statistics.mean(in_view)


def trial(delays: range, loss: float) -> tuple[list[float], list[float], float]:
    with contextlib.ExitStack() as stack:
        udp, *sockets = (
            stack.enter_context(contextlib.closing(UdpCarrier("127.0.0.1")))
            for _ in range(CLIENTS + 1)
        )
        return measure(udp, sockets, delays, loss)


def run(data: Path | None) -> list[Figure]:
    return [*figures("mixed RTTs", MIXED_DELAY_TICKS, LOSS), *figures("zero RTT", range(1), 0)]


def figures(label: str, delays: range, loss: float) -> list[Figure]:
    ours, theirs, in_view = trial(delays, loss)
    bare_s = statistics.mean(theirs) / CLIENTS
    each_s = statistics.mean(ours) / CLIENTS
    p99 = statistics.quantiles(ours, n=100, method="inclusive")[-1]
    return [
        Figure(f"{label}: entities in a client's view", in_view, at_least=29 if loss else None),
        Figure(f"{label}: the bare loop, for a client in a tick", 1e6 * bare_s, "µs"),
        Figure(f"{label}: the server, for a client in a tick", 1e6 * each_s, "µs"),
        Figure(f"{label}: the server over the bare loop", each_s / bare_s, "x", at_most=BAR),
        Figure(f"{label}: the tick's p99, less the game's step", 1000 * p99, "ms"),
        Figure(f"{label}: that over the median", p99 / statistics.median(ours), "x", at_most=2),
        Figure(
            f"{label}: clients that a core holds at {TICK_RATE} ticks", 1 / (each_s * TICK_RATE)
        ),
    ]
