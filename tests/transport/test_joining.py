import pytest

from foretick.transport import Dialer, reasons
from foretick.transport.admission import packets as admission
from tests.transport.network import EPOCH, KEY, SERVER, Link, Network


def test_client_joins_and_payloads_flow_both_ways():
    network = Network(password="café")
    fingerprint = network.listener.fingerprint.upper()
    client = network.join(password="cafe\u0301", fingerprint=fingerprint)
    network.run(0.5)
    assert network.kinds() == ["Opened"]
    assert set(network.payloads) == {(network.sessions[0], b"input")}
    assert set(client.payloads) == {b"snapshot"}
    assert network.listener.dropped == client.dialer.dropped == 0


def test_same_seed_gives_the_same_bytes():
    def play(seed):
        network = Network(seed)
        network.join(Link(loss=0.2, jitter_s=0.02)).session.send_reliable(bytes(5000))
        network.run(2)
        return network.log

    assert play(1) == play(1) != play(2)


def test_byte_counts_include_the_handshake():
    network = Network()
    client = network.join(Link(rtt_s=0))
    network.run(1)
    up = sum(len(datagram) for datagram, source, _ in network.log if source != SERVER)
    down = sum(len(datagram) for datagram, source, _ in network.log if source == SERVER)
    on_the_way = pytest.approx(0, abs=30)
    assert (client.session.bytes_sent, network.sessions[0].bytes_sent) == (up, down)
    assert down - client.session.bytes_received == on_the_way
    assert up - network.sessions[0].bytes_received == on_the_way


@pytest.mark.parametrize(
    "link", [{"loss": 0.3}, {"rtt_s": 1.5}, {"rtt_s": 1.5, "loss": 0.3}, {"bytes_per_s": 4200}]
)
def test_joining_works_on_a_bad_link(link):
    network = Network(password="x", max_sessions=20, chatter=False)
    link = {"rtt_s": 0.15, "jitter_s": 0.03, "duplicates": 0.05} | link
    clients = [network.dial(Link(**link), password="x") for _ in range(20)]
    network.until(lambda: all(client.dialer.status == "connected" for client in clients), 20)
    assert len(network.sessions) == 20


@pytest.mark.parametrize("lost", range(12))
def test_any_one_handshake_datagram_may_be_lost(lost):
    network = Network()
    network.keep = lambda datagram, source: len(network.log) - 1 != lost
    assert network.join().dialer.status == "connected"
    assert network.now < 1
    assert network.kinds() == ["Opened"]


def test_256_clients_join_from_one_address_in_seconds():
    network = Network(password="x", max_sessions=256, chatter=False)
    clients = [network.dial(password="x") for _ in range(256)]
    network.until(lambda: all(client.dialer.status == "connected" for client in clients), 3)


@pytest.mark.parametrize(
    ("server", "client", "reason"),
    [
        ({"password": "x"}, {"password": "y"}, reasons.WRONG_PASSWORD),
        ({"password": "x"}, {}, reasons.PASSWORD_NEEDED),
        ({}, {"fingerprint": "a" * 20}, reasons.WRONG_FINGERPRINT),
        ({"max_sessions": 0}, {}, reasons.FULL),
        ({"token_key": KEY, "public_address": SERVER}, {}, reasons.TOKEN_NEEDED),
    ],
)
def test_refusal_reaches_the_player(server, client, reason):
    network = Network(**server)
    dialer = network.join(**client).dialer
    assert (dialer.status, dialer.reason) == ("closed", reason)
    assert network.now < 1 and not network.events


def test_two_clients_race_for_the_last_place():
    network = Network(max_sessions=1)
    clients = [network.dial(), network.dial()]
    network.run(1)
    assert [client.dialer.reason for client in clients] == ["", reasons.FULL]


def test_password_is_not_sent_to_the_wrong_host():
    network = Network(password="x")
    network.join(password="x", fingerprint="a" * 20)
    network.run(1)
    kinds = {datagram[admission.KIND_AT] for datagram, *_ in network.log}
    assert kinds == {admission.HELLO, admission.COOKIE, admission.KNOCK, admission.ANSWER}


def test_silence_names_the_port_to_forward():
    network = Network()
    dialer = network.join(Link(up=False)).dialer
    assert "UDP port 40000" in dialer.reason
    assert network.now == pytest.approx(5, abs=0.1)


def test_link_that_drops_large_datagrams_does_not_hang():
    network = Network()
    network.keep = lambda datagram, source: len(datagram) < 1000
    assert network.join().dialer.reason == reasons.unfinished(SERVER)


def test_another_protocol_version_is_named():
    network = Network()
    client = network.dial()
    network.listener.receive(client.outbox[0][0], client.address, 0.0)
    cookie = bytearray(network.outbox[0][0])
    cookie[admission.VERSION_AT] = 2
    client.dialer.receive(bytes(cookie), SERVER, 0.0)
    assert "version 2" in client.dialer.reason and "update this game" in client.dialer.reason


@pytest.mark.parametrize(
    ("guesser", "neighbour", "other"),
    [
        ("203.0.113.1", "203.0.113.1", "203.0.113.2"),
        ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"),
    ],
)
def test_guesses_are_limited_for_each_source(guesser, neighbour, other):
    network = Network(password="x")
    guesses = [network.dial(host=guesser, password=str(guess)) for guess in range(30)]
    network.run(1)
    assert [client.dialer.reason for client in guesses].count(reasons.WRONG_PASSWORD) == 5
    assert network.join(host=neighbour, password="x").dialer.reason == reasons.TOO_MANY_GUESSES
    assert network.join(host=other, password="x").dialer.status == "connected"
    network.run(5)
    assert network.join(host=guesser, password="x").dialer.status == "connected"


def test_each_address_without_an_ip_has_its_own_limit_on_guesses():
    network = Network(password="x")

    def refusal(address):
        client = network.dial(password="y")
        client.address = address
        network.until(lambda: client.dialer.status == "closed", 5)
        return client.dialer.reason

    expected = [reasons.WRONG_PASSWORD] * 5 + [reasons.TOO_MANY_GUESSES]
    assert [refusal("guest:1") for _ in expected] == expected
    assert refusal("guest:2") == reasons.WRONG_PASSWORD


def test_guesses_are_limited_over_all_sources():
    network = Network(password="x")
    guesses = [network.dial(host=f"203.0.113.{host}", password="y") for host in range(200)]
    network.run(2)
    assert 100 <= [client.dialer.reason for client in guesses].count(reasons.WRONG_PASSWORD) <= 110


@pytest.mark.parametrize("options", [{}, {"address": ("example.com", 1)}, {"address": ("::1", -1)}])
def test_dialer_needs_a_numeric_address_or_a_token(options):
    with pytest.raises(ValueError, match=r"address|port"):
        Dialer([], 0.0, epoch=EPOCH, entropy=bytes).dial(0.0, **options)


def test_no_payload_is_returned_before_its_session_is_reported_open():
    network = Network()
    client = network.dial()
    for _ in range(10):
        for datagram, _ in client.outbox:
            assert network.listener.receive(datagram, client.address, 0.0) is None
        client.outbox.clear()
        for datagram, _ in network.outbox:
            client.dialer.receive(datagram, SERVER, 0.0)
        network.outbox.clear()
        client.dialer.update(0.0)
        client.session.send(b"early", 0.0)
    assert [type(event).__name__ for event in network.listener.update(0.0)] == ["Opened"]
