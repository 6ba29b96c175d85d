import collections
import gc
import sys

from foretick.transport.admission import packets as admission
from foretick.transport.admission import server as issuer
from foretick.transport.ciphers import KeyPair
from tests.transport.network import SERVER, Link, Network

PER_STEP = 20_000 // 60
PUBLIC_KEY = KeyPair(bytes(32)).public


class Strangers:
    """Junk, replays and handshakes that stop after the key agreement, from ever new addresses."""

    def __init__(self, network):
        self.network, self.chance = network, network.random
        self.recorded = [datagram for datagram, *_ in network.log[:200]]
        self.answers = 0

    def send(self, datagram, address):
        outbox = self.network.outbox
        before = len(outbox)
        assert self.network.listener.receive(datagram, address, self.network.now) is None
        replies = [outbox.pop() for _ in range(len(outbox) - before)]
        assert all(to == address for _, to in replies)
        reply = b"".join(data for data, _ in replies)
        assert len(reply) <= len(datagram)
        return reply

    def half_a_handshake(self, address):
        attempt = self.chance.randbytes(8)
        cookie = self.send(admission.header(admission.HELLO, attempt) + bytes(16), address)[-16:]
        knock = admission.header(admission.KNOCK, attempt) + cookie + PUBLIC_KEY
        self.answers += bool(self.send(knock.ljust(admission.KNOCK_BYTES, b"\0"), address))

    def flood(self, seconds):
        for _ in range(round(seconds * 60)):
            for _ in range(PER_STEP // 5 + 1):
                address = f"203.0.113.{self.chance.randrange(256)}", self.chance.randrange(65536)
                self.send(self.chance.randbytes(self.chance.randrange(64)), address)
                self.send(self.chance.choice(self.recorded), address)
                self.send(self.chance.choice(self.recorded), ("2001:db8::1", 1))
                self.half_a_handshake(address)
            self.network.step()


def test_players_play_on_through_a_flood_and_memory_is_flat():
    network = Network()
    clients = [network.dial(Link(rtt_s=0.15)) for _ in range(8)]
    network.run(20)  # until the replay windows are full, which in plain Python takes memory
    strangers = Strangers(network)
    network.payloads.clear()

    def blocks_in_use():
        for kept in network.log, *(client.payloads for client in clients):
            kept.clear()
        gc.collect()
        return sys.getallocatedblocks()

    strangers.flood(9)
    assert issuer.MAX_HANDSHAKES < strangers.answers <= 96 + 9 * 256
    inputs = collections.Counter(session for session, _ in network.payloads)
    assert list(inputs.values()) == [9 * 30] * 8
    network.payloads.clear()
    full = blocks_in_use()
    strangers.flood(3)
    network.payloads.clear()
    assert blocks_in_use() - full < 200
    assert network.kinds() == ["Opened"] * 8
    assert network.listener.dropped > 100_000


def test_one_flooding_source_does_not_keep_others_out():
    network = Network()
    strangers = Strangers(network)
    client = network.dial()
    while client.dialer.status == "connecting":
        for port in range(100):
            strangers.half_a_handshake(("203.0.113.1", port))
        network.step()
    assert client.dialer.status == "connected" and network.now < 1


def test_cookie_is_good_for_one_address_and_a_short_time():
    network = Network()
    strangers = Strangers(network)
    attempt, here = bytes(8), ("203.0.113.1", 1)
    cookie = strangers.send(admission.header(admission.HELLO, attempt) + bytes(16), here)[-16:]

    def answered(address, now):
        network.now = now
        key = KeyPair(network.random.randbytes(32)).public
        knock = admission.header(admission.KNOCK, attempt) + cookie + key
        return bool(strangers.send(knock.ljust(admission.KNOCK_BYTES, b"\0"), address))

    assert not answered(("203.0.113.1", 2), 0.0) and not answered(("203.0.113.2", 1), 0.0)
    assert [answered(here, now) for now in (0.0, 29.0, 31.0)] == [True, True, False]


def test_client_ignores_datagrams_from_elsewhere():
    network = Network()
    client = network.join()
    network.sessions[0].send(b"real", network.now)
    datagram, _ = network.outbox.pop()
    assert client.dialer.receive(datagram, ("203.0.113.1", SERVER[1]), network.now) is None
    assert client.dialer.receive(datagram, SERVER, network.now) == b"real"
    assert client.dialer.dropped == 1
