import random

import pytest

from foretick.transport import MAX_PAYLOAD
from foretick.transport.netcode import packets
from foretick.transport.reliable import MAX_CLIENT_MESSAGE, MAX_MESSAGE, ReliableChannel
from tests.transport.network import SERVER, Link, Network


def playing(seed=0, chatter=True, **link):
    network = Network(seed, chatter)
    client = network.join(Link(**link))
    network.run(2)
    (session,) = network.sessions
    session.rtt = client.session.rtt = client.link.rtt_s
    network.log.clear()
    return network, client, session


def test_idle_channel_costs_nothing():
    network, _, _ = playing()
    network.run(1)
    sizes = {len(datagram) for datagram, source, _ in network.log if source == SERVER}
    assert sizes == {2 + len(b"snapshot") + packets.TAG_BYTES}


def test_small_messages_and_their_acks_ride_with_payloads():
    network, client, session = playing(rtt_s=0.15)
    sent_before = session.bytes_sent
    for _ in range(10):
        session.send_reliable(b"report")
        network.run(0.5)
    assert client.session.inbox == [b"report"] * 10 and session.backlog == 0
    assert len(network.log) == 2 * 150
    assert session.bytes_sent - sent_before == 150 * 26 + 10 * 15


def test_message_may_be_posted_before_admission():
    network = Network(chatter=False)
    network.dial().session.send_reliable(b"hello")
    network.run(1)
    assert network.sessions[0].inbox == [b"hello"]


def test_full_payloads_do_not_starve_the_channel_or_pass_1200_bytes():
    network, client, session = playing(chatter=False)
    session.cipher.sequence = 2**60
    session.send_reliable(b"down")
    client.session.send_reliable(bytes(3000))
    for _ in range(40):
        session.send(bytes(MAX_PAYLOAD), network.now)
        network.step()
    assert max(len(datagram) for datagram, *_ in network.log) == 1200
    assert client.session.inbox == [b"down"] and client.session.backlog == 0


@pytest.mark.parametrize(("loss", "limit_s"), [(0, 1.3), (0.05, 3)])
def test_100_kb_is_quick_at_150_ms(loss, limit_s):
    network, client, session = playing(rtt_s=0.15, loss=loss)
    session.send_reliable(bytes(100_000))
    network.until(lambda: client.session.inbox, limit_s)


def test_large_message_does_not_swamp_a_modem():
    network, client, session = playing(rtt_s=0.15, bytes_per_s=4200)
    client.link.longest_queue_s = 0
    sent_before = session.bytes_sent
    session.send_reliable(bytes(20_000))
    seconds = network.until(lambda: client.session.inbox, 12)
    assert client.link.longest_queue_s < 0.6
    assert session.bytes_sent - sent_before - seconds * 30 * 28 < 22_000


def test_lost_small_message_is_resent_after_a_round_trip_and_a_bit():
    network, client, session = playing(rtt_s=0.15)
    session.send_reliable(b"hit")
    client.link.down = False
    network.run(0.05)
    client.link.down = True
    network.until(lambda: client.session.inbox, 0.35)


def test_largest_messages_arrive_and_larger_ones_are_refused():
    network, client, session = playing(rtt_s=0.02)
    down, up = network.random.randbytes(MAX_MESSAGE), network.random.randbytes(MAX_CLIENT_MESSAGE)
    for end, message in (session, down), (client.session, up):
        with pytest.raises(ValueError, match=f"at most {len(message):,} bytes"):
            end.send_reliable(message + b"x")
        end.send_reliable(message)
    with pytest.raises(ValueError, match="at most 1,174 bytes"):
        session.send(bytes(MAX_PAYLOAD + 1), network.now)
    network.until(lambda: session.backlog == client.session.backlog == 0, 10)
    assert (client.session.inbox, session.inbox) == ([down], [up])


def test_client_that_announces_an_oversized_message_is_closed():
    network, client, session = playing()
    client.session.channel = ReliableChannel(MAX_MESSAGE, MAX_MESSAGE)
    client.session.send_reliable(bytes(MAX_CLIENT_MESSAGE + 1))
    network.run(0.3)
    assert network.kinds() == ["Opened", "Closed"] and not session.inbox
    assert "size limit" in client.dialer.reason


@pytest.mark.parametrize("first_number", [0, 2**31 - 50, 2**32 - 50])
def test_order_holds_across_the_wrap_on_a_network_that_shuffles(first_number):
    chance = random.Random(first_number)
    sender, receiver = (ReliableChannel(10_000, 10_000, first_number) for _ in range(2))
    posted = [chance.randbytes(int(10 ** chance.uniform(0, 4))) for _ in range(200)]
    for message in posted:
        sender.send_reliable(message)
    inbox, flying = [], []
    for step in range(100_000):
        now = step / 100
        for source, destination in (sender, receiver), (receiver, sender):
            body = source.write(chance.choice([3, 200, MAX_PAYLOAD]), 0.1, now)
            flying += [(destination, body)] * chance.choice([0, 1, 1, 2])
        chance.shuffle(flying)
        while len(flying) > 10:
            destination, body = flying.pop()
            assert destination.read(body, inbox, 0.1, now) == b""
        if sender.sender.backlog == 0:
            break
    assert inbox == posted and sender.sender.backlog == 0


@pytest.mark.parametrize("reported_rtt_s", [0.15, 30.0])
def test_round_trip_measured_across_a_stall_does_not_delay_resends(reported_rtt_s):
    sender, receiver = ReliableChannel(100, 100), ReliableChannel(100, 100)
    sender.send_reliable(b"before")
    receiver.read(sender.write(MAX_PAYLOAD, 0.15, 0.0), [], 0.15, 0.1)
    sender.send_reliable(b"after")
    sender.read(receiver.write(MAX_PAYLOAD, 0.15, 0.1), [], reported_rtt_s, 30.0)
    assert sender.write(MAX_PAYLOAD, reported_rtt_s, 30.0).endswith(b"after")
    assert sender.due_at < 30 + (0.4 if reported_rtt_s < 1 else 3)
