"""A listener and a dialer with no network between them, for the transport's targets."""

import random
from typing import Any

from foretick.text import one_line
from foretick.transport import Dialer, Listener, Outbox, Session
from foretick.transport.address import MAX_DATAGRAM

SERVER = ("192.0.2.1", 40000)
CLIENT = ("198.51.100.1", 5000)
STRANGER = ("2001:db8::1", 6000)
EPOCH = 1_800_000_000.0
KEY = bytes(range(32))
PASSWORD = "swordfish"


class Ends:
    def __init__(self) -> None:
        self.now = 0.0
        self.entropy = random.Random(0).randbytes
        self.down: Outbox = []
        self.up: Outbox = []
        self.sessions: list[Session] = []
        self.listener = Listener(
            self.down,
            self.now,
            epoch=EPOCH,
            entropy=self.entropy,
            max_sessions=2,
            password=PASSWORD,
            token_key=KEY,
            public_address=SERVER,
        )

    def dial(self, **options: Any) -> None:
        self.dialer = Dialer(self.up, self.now, epoch=EPOCH, entropy=self.entropy, **options)

    def exchange(self, rounds: int = 1, round_s: float = 0.01) -> None:
        for _ in range(rounds):
            self.now += round_s
            for datagram in taken(self.up):
                self.listener.receive(datagram, CLIENT, self.now)
            self.sessions += [event.session for event in self.listener.update(self.now)]
            for datagram in taken(self.down):
                self.dialer.receive(datagram, SERVER, self.now)
            self.dialer.update(self.now)
        assert one_line(self.dialer.reason) == self.dialer.reason
        assert (self.dialer.status == "closed") == bool(self.dialer.reason)

    def ask(self, datagram: bytes) -> bytes:
        """What the listener answers a stranger, which is never more than it was sent."""
        self.down.clear()
        self.listener.receive(datagram, STRANGER, self.now)
        reply = b"".join(data for data, address in self.down if address == STRANGER)
        assert len(reply) <= len(datagram)
        return reply


def taken(outbox: Outbox) -> list[bytes]:
    datagrams = [datagram for datagram, _ in outbox]
    outbox.clear()
    assert all(len(datagram) <= MAX_DATAGRAM for datagram in datagrams)
    return datagrams
