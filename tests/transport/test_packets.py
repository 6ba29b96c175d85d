import random

import pytest
from nacl.bindings import crypto_aead_chacha20poly1305_ietf_encrypt

from foretick.transport.netcode.packets import PAYLOAD, PacketCipher

UP, DOWN = bytes(32), bytes(range(32))


@pytest.fixture
def ends():
    return PacketCipher(UP, DOWN), PacketCipher(DOWN, UP)


def test_packet_is_laid_out_as_the_standard_says(ends):
    associated = b"NETCODE 1.02\0" + b"Foretck\1" + b"\x25"
    nonce = bytes(4) + (1000).to_bytes(8, "little")
    sealed = crypto_aead_chacha20poly1305_ietf_encrypt(b"hello", associated, nonce, UP)
    datagram = ends[0].seal_numbered(PAYLOAD, b"hello", 1000)
    assert datagram == b"\x25\xe8\x03" + sealed and type(datagram) is bytes


@pytest.mark.parametrize("edge", [2**bits for bits in (8, 16, 24, 31, 32, 56, 63, 64)])
def test_each_packet_is_accepted_once_around_a_power_of_two(ends, edge):
    sender, receiver = ends
    numbers = list(range(edge - 100, min(edge + 100, 2**64))) * 2
    random.Random(edge).shuffle(numbers)
    seen = set()
    for number in numbers:
        body = receiver.open(sender.seal_numbered(PAYLOAD, b"x", number))
        assert body == (None if number in seen else b"x")
        seen.add(number)


def test_replay_window_is_256_packets(ends):
    sender, receiver = ends
    datagrams = [sender.seal(PAYLOAD, b"x") for _ in range(300)]
    assert receiver.open(datagrams[299]) and receiver.open(datagrams[44])
    assert receiver.open(datagrams[42]) is None


def test_damaged_packet_is_dropped_and_does_not_move_the_window(ends):
    sender, receiver = ends
    first = sender.seal(PAYLOAD, b"first")
    datagram = sender.seal_numbered(PAYLOAD, b"12345678", 70000)
    for at in range(len(datagram)):
        assert receiver.open(datagram[:at]) is None
        for bit in range(8):
            damaged = datagram[:at] + bytes([datagram[at] ^ 1 << bit]) + datagram[at + 1 :]
            assert receiver.open(damaged) is None
    assert receiver.open(first) == b"first"


@pytest.mark.parametrize(
    ("kind", "sizes"),
    list(enumerate([[], [0], [308], [308], [8], [1, 8, 308, 1200], [0], []])),
)
def test_each_kind_has_its_sizes(ends, kind, sizes):
    sender, receiver = ends
    tried = [0, 1, 8, 308, 1200, 1201]
    assert [n for n in tried if receiver.open(sender.seal(kind, bytes(n))) is not None] == sizes
