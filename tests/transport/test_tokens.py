import dataclasses
import random

import pytest

from foretick.transport import ciphers, reasons
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.client import ClientHandshake
from foretick.transport.netcode.server import ServerHandshake
from tests.transport.network import EPOCH, KEY, SERVER, Network

ANN, BOB = ("198.51.100.1", 1), ("198.51.100.2", 2)


@pytest.fixture
def network():
    return Network(token_key=KEY, public_address=SERVER)


def test_token_admits_and_names_the_player(network):
    token = network.token(name="Åsa")
    assert len(token) == 2048
    assert network.join(token=token).dialer.status == "connected"
    assert network.sessions[0].name == "Åsa"


def test_client_tries_each_server_in_the_token(network):
    token = network.token([("2001:db8::1", 1), SERVER])
    assert network.join(token=token).dialer.status == "connected"


@pytest.mark.parametrize("same_address", [False, True])
def test_token_works_once(network, same_address):
    token = network.token()
    first = network.join(token=token)
    first.dialer.close(network.now)
    network.run(1)
    second = network.dial(token=token)
    if same_address:
        second.address = first.address
    network.run(11)
    assert second.dialer.reason == reasons.TOKEN_REFUSED
    assert network.kinds() == ["Opened", "Closed"]


def test_token_from_before_a_restart_is_refused(network):
    token = network.token()
    network.run(0.1)
    network.restart()
    assert network.join(token=token).dialer.reason == reasons.TOKEN_REFUSED


def test_token_from_a_fast_clock_waits_for_its_time(network):
    assert network.join(token=network.token(unix_time=EPOCH + 3)).dialer.status == "connected"
    assert 3 < network.now < 4


def test_expired_token_is_refused(network):
    token = network.token(lifetime_s=2)
    network.run(2)
    assert network.join(token=token).dialer.reason == reasons.TOKEN_EXPIRED


def test_token_under_another_key_is_refused(network):
    assert network.join(token=network.token(key=bytes(32))).dialer.reason == reasons.TOKEN_REFUSED


def test_token_for_another_server_is_refused(caplog):
    network = Network(token_key=KEY, public_address=("192.0.2.2", 40000))
    assert network.join(token=network.token()).dialer.reason == reasons.TOKEN_REFUSED
    assert caplog.messages[0].endswith("this server's public address is 192.0.2.2:40000.")


def test_full_server_denies_a_token():
    network = Network(token_key=KEY, public_address=SERVER, max_sessions=0)
    assert network.join(token=network.token()).dialer.reason == reasons.FULL


def test_client_id_has_one_place_and_a_crashed_player_gets_it_back(network):
    first = network.join(token=network.token())
    assert network.join(token=network.token()).dialer.reason == reasons.TOKEN_REFUSED
    first.stalled = True
    assert network.join(token=network.token()).dialer.status == "connected"
    assert network.kinds() == ["Opened", "Suspended", "Closed", "Opened"]


def test_server_never_repeats_a_nonce(network):
    network.keep = lambda datagram, source: len(network.log) > 6
    network.join(token=network.token())
    network.run(1)
    numbers = {packets.CHALLENGE: [], packets.KEEP_ALIVE: [], packets.PAYLOAD: []}
    for datagram, source, _ in network.log:
        if source == SERVER and datagram[0] & 15 in numbers:
            number = int.from_bytes(datagram[1 : 1 + (datagram[0] >> 4)], "little")
            numbers[datagram[0] & 15].append(number)
    challenges = numbers.pop(packets.CHALLENGE)
    others = sorted(number for group in numbers.values() for number in group)
    assert challenges and challenges == list(range(2**63, 2**63 + len(challenges)))
    assert others == list(range(len(others)))


class HandshakingServer:
    def __init__(self, **options):
        self.entropy = random.Random(0).randbytes
        self.outbox = []
        options |= {"epoch": EPOCH, "entropy": self.entropy, "own_key": KEY}
        self.handshake = ServerHandshake(self.outbox, 0.0, refusal_for=lambda _: None, **options)

    def token(self, now=0.0):
        return tokens.mint(KEY, [SERVER], EPOCH + now, self.entropy)

    def challenge(self, token, address, now=0.0):
        self.handshake.receive(token.request(), address, now)
        return self.outbox.pop()[0] if self.outbox else None


def test_token_belongs_to_the_first_address_that_shows_it():
    server = HandshakingServer()
    token = server.token()
    assert server.challenge(token, ANN)
    assert not server.challenge(token, BOB)
    assert server.challenge(token, ANN)


def test_full_history_refuses_new_tokens_until_old_ones_expire():
    server = HandshakingServer(max_history=2)
    assert [bool(server.challenge(server.token(), ANN)) for _ in range(3)] == [True, True, False]
    server.handshake.expire(31.0)
    assert server.challenge(server.token(31.0), ANN, 31.0)


def test_challenge_is_good_only_for_the_token_that_earned_it():
    server = HandshakingServer()
    ann, bob = ClientHandshake(server.token()), ClientHandshake(server.token())
    ann.receive(server.challenge(ann.token, ANN))
    bob.receive(server.challenge(bob.token, BOB))
    assert not server.handshake.receive(bob.cipher.seal(packets.RESPONSE, ann.challenge), BOB, 0.0)
    assert server.handshake.receive(bob.poll(0.0), BOB, 0.0)


def standard_token(network, lifetime_s, **options):
    """As another netcode library makes one: its user data is the studio's own."""
    token = tokens.read_token(network.token(lifetime_s=lifetime_s, **options))
    associated = packets.VERSION_INFO + packets.PROTOCOL_ID + token.expires.to_bytes(8, "little")
    claims = ciphers.decrypt_token(KEY, token.nonce, token.private, associated)
    claims = claims.replace(b"Foretick", b"a studio")
    private = ciphers.encrypt_token(KEY, token.nonce, claims, associated)
    return dataclasses.replace(token, private=private).pack()


@pytest.mark.parametrize("options", [{}, {"token_lifetime_s": 60}, {"token_lifetime_s": 3600}])
def test_fresh_standard_token_of_the_declared_lifetime_is_admitted_at_once(options, caplog):
    network = Network(token_key=KEY, public_address=SERVER, **options)
    network.run(1)  # such a token counts in whole seconds
    token = standard_token(network, options.get("token_lifetime_s", 30))
    assert network.join(token=token).dialer.status == "connected"
    assert network.now < 2 and network.sessions[0].name is None and not caplog.messages


def test_standard_token_is_never_taken_again_by_a_restarted_server():
    network = Network(token_key=KEY, public_address=SERVER, token_lifetime_s=60)
    network.run(1)
    token = standard_token(network, 60)
    assert network.join(token=token).dialer.status == "connected"
    network.restart()
    while network.now < 60:
        assert network.join(token=token).dialer.status == "closed"


def used(network):
    token = network.token()
    network.join(token=token).dialer.close(network.now)
    return token


def second_for_a_client_id(network):
    network.join(token=network.token())
    return network.token()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda network: standard_token(network, 60), "has 60 s left and no date"),
        (lambda network: standard_token(network, 20), "if it lasts 30 s"),
        (lambda network: network.token(unix_time=EPOCH - 40, lifetime_s=30), "expired 10 s ago"),
        (lambda network: network.token(unix_time=EPOCH - 5), "5.0 s before this server started"),
        (lambda network: network.token(unix_time=EPOCH + 100), "ahead of this server's clock"),
        (lambda network: network.token(key=bytes(32)), "not made with this server's token key"),
        (used, "has been used"),
        (second_for_a_client_id, "its client id is connected"),
    ],
)
def test_server_logs_the_true_cause_of_a_refusal_once(network, make, cause, caplog):
    assert network.join(token=make(network)).dialer.status == "closed"
    (line,) = caplog.messages
    assert cause in line


def test_flood_of_bad_requests_logs_little_and_hides_no_other_cause(network, caplog):
    request = tokens.read_token(network.token(key=bytes(32))).request()
    for port in range(1, 1000):
        network.listener.receive(request, ("198.51.100.9", port), network.now)
    assert len(caplog.messages) == 5
    network.listener.receive(request.replace(packets.PROTOCOL_ID, b"ANOTHER!"), ANN, network.now)
    assert "its protocol id" in caplog.messages[-1]


def test_largest_token_reads_back(network):
    addresses = tuple((f"2001:db8::{port + 1:x}", port) for port in range(32))
    token = tokens.read_token(network.token(addresses, client_id=2**64 - 1, name="é" * 100))
    claims = tokens.open_request(token.request(), KEY, EPOCH)
    assert token.addresses == claims.addresses == addresses
    assert (claims.client_id, claims.name) == (2**64 - 1, "é" * 100)
    assert "key" not in repr(token) + repr(claims)


@pytest.mark.parametrize(
    ("at", "value", "words"),
    [
        (2048, b"x", "2,049"),
        (0, b"X", "not a netcode"),
        (20, b"\2", "another version"),
        (28, b"\xff", "expires before"),
        (1089, b"\x21", "33 servers"),
        (1093, b"\3", "neither IPv4 nor IPv6"),
    ],
)
def test_malformed_token_says_what_is_wrong(network, at, value, words):
    token = network.token()
    with pytest.raises(ValueError, match=words):
        network.dial(token=token[:at] + value + token[at + 1 :])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": b"short"}, "32 bytes"),
        ({"addresses": []}, "1 to 32"),
        ({"addresses": [("example.com", 1)]}, "example.com"),
        ({"client_id": -1}, "client id"),
        ({"lifetime_s": 0}, "seconds"),
        ({"name": "x" * 201}, "200 bytes"),
        ({"name": "a\nb"}, "printable"),
    ],
)
def test_bad_arguments_to_issue_token_are_named(network, options, words):
    with pytest.raises(ValueError, match=words):
        network.token(**options)
