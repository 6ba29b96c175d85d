"""What the transport costs the server: for each client each tick, and for each junk datagram."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from benchmarks.figures import Figure
from foretick.transport import Dialer, Listener, Outbox, Session, issue_token
from foretick.transport.admission import packets as admission

SERVER = ("192.0.2.1", 40000)
STRANGER = ("203.0.113.1", 1)
CLIENTS = 64
TICKS = 30
REPEATS = 40
INPUT, SNAPSHOT = bytes(20), bytes(100)


class Room:
    """A listener and its clients, with no network between them."""

    def __init__(self) -> None:
        entropy = random.Random(1).randbytes
        self.now = 0.0
        self.outbox: Outbox = []
        self.listener = Listener(self.outbox, 0.0, epoch=0.0, entropy=entropy, max_sessions=CLIENTS)
        self.sessions: list[Session] = []
        self.clients = {}
        for port in range(CLIENTS):
            outbox: Outbox = []
            dialer = Dialer(outbox, 0.0, epoch=0.0, entropy=entropy, address=SERVER)
            self.clients["198.51.100.1", port] = dialer, outbox
        for _ in range(TICKS):
            self.now += 1 / TICKS
            for address, (dialer, outbox) in self.clients.items():
                dialer.update(self.now)
                for datagram, _ in outbox:
                    self.listener.receive(datagram, address, self.now)
                outbox.clear()
            self.sessions += [event.session for event in self.listener.update(self.now)]
            for datagram, address in self.outbox:
                self.clients[address][0].receive(datagram, SERVER, self.now)
            self.outbox.clear()
        assert len(self.sessions) == CLIENTS

    def inputs(self) -> Outbox:
        batch = []
        for address, (dialer, outbox) in self.clients.items():
            dialer.session.send(INPUT, self.now)
            batch.append((outbox.pop()[0], address))
        return batch

    def tick_us(self) -> float:
        batches = [self.inputs() for _ in range(TICKS)]
        receive = self.listener.receive
        start = time.process_time()
        for batch in batches:
            now = self.now = self.now + 1 / TICKS
            for datagram, address in batch:
                receive(datagram, address, now)
            for session in self.sessions:
                session.send(SNAPSHOT, now)
            self.listener.update(now)
            self.outbox.clear()
        return (time.process_time() - start) / (CLIENTS * TICKS) * 1e6


def cipher_us() -> float:
    """The same loops, with a key for each client and direction and a ready-made nonce."""
    key, nonce, associated = bytes(32), bytes(12), bytes(22)
    decrypts = [ChaCha20Poly1305(key).decrypt for _ in range(CLIENTS)]
    encrypts = [ChaCha20Poly1305(key).encrypt for _ in range(CLIENTS)]
    sealed = encrypts[0](nonce, INPUT, associated)
    start = time.process_time()
    for _ in range(TICKS):
        for decrypt in decrypts:
            decrypt(nonce, sealed, associated)
        for encrypt in encrypts:
            encrypt(nonce, SNAPSHOT, associated)
    return (time.process_time() - start) / (CLIENTS * TICKS) * 1e6


def junk_us(room: Room, datagram: bytes) -> float:
    count = 1000
    start = time.process_time()
    for _ in range(count):
        room.listener.receive(datagram, STRANGER, room.now)
    room.outbox.clear()
    return (time.process_time() - start) / count * 1e6


def best(measure: Callable[[], float]) -> float:
    return min(measure() for _ in range(REPEATS))


def run(data: Path | None) -> list[Figure]:
    room = Room()
    ticks, ciphers = zip(*((room.tick_us(), cipher_us()) for _ in range(REPEATS)), strict=True)
    assert room.listener.dropped == 0

    entropy = random.Random(2).randbytes
    token = issue_token(
        entropy(32), [SERVER], client_id=1, name=None, unix_time=0, lifetime_s=600, entropy=entropy
    )
    sent: Outbox = []
    Dialer(sent, 0.0, epoch=0.0, entropy=entropy, token=token)
    (hello, _), (request, _) = sent
    knock = admission.header(admission.KNOCK, bytes(8)).ljust(admission.KNOCK_BYTES, b"\0")
    junk = {
        "a payload from a stranger": room.inputs()[0][0],
        "a hello, answered": hello,
        "a knock with a false cookie": knock,
        "a request with a false token": request,
    }
    return [
        Figure("two cipher calls", min(ciphers), "µs"),
        Figure("a client's tick, beyond those", min(ticks) - min(ciphers), "µs", at_most=1.0),
        *(
            Figure(what, best(lambda datagram=datagram: junk_us(room, datagram)), "µs")
            for what, datagram in junk.items()
        ),
    ]
