import pytest

from foretick.transport import reasons
from foretick.transport.admission import packets as admission
from foretick.transport.netcode import packets
from tests.transport.network import KEY, SERVER, Link, Network

ELSEWHERE = ("203.0.113.9", 9)


def playing(with_token=False, **link):
    network = Network(token_key=KEY, public_address=SERVER, password="x", max_sessions=1)
    way_in = {"token": network.token(lifetime_s=5)} if with_token else {"password": "x"}
    client = network.join(Link(**{"rtt_s": 0.15} | link), **way_in)
    network.run(1)
    return network, client, network.sessions[0]


def seconds_to_recover(network, client):
    """Until a message has gone each way, and both ends say that they are connected."""
    (session,) = network.sessions
    client.session.send_reliable(b"up")
    session.send_reliable(b"down")
    seconds = network.until(lambda: session.inbox and client.session.inbox, 20)
    assert (session.inbox.pop(), client.session.inbox.pop()) == (b"up", b"down")
    assert session.connected and client.dialer.status == "connected"
    return seconds


@pytest.mark.parametrize("seconds", [0.5, 5, 30])
@pytest.mark.parametrize("who", ["client", "server"])
def test_play_goes_on_after_a_stall(who, seconds):
    network, client, _ = playing()
    stalled = client if who == "client" else network
    stalled.stalled = True
    network.run(seconds)
    stalled.stalled = False
    assert seconds_to_recover(network, client) < 0.4


@pytest.mark.parametrize("ways", [["up"], ["down"], ["up", "down"]])
def test_play_goes_on_after_a_minute_of_outage(ways):
    network, client, session = playing()
    for way in ways:
        setattr(client.link, way, False)
    network.run(60)
    assert client.dialer.status == "reconnecting"
    assert session.connected == (ways == ["down"])
    client.link.up = client.link.down = True
    assert seconds_to_recover(network, client) < 0.4
    assert network.kinds() == ["Opened"] + (["Suspended", "Resumed"] if "up" in ways else [])


@pytest.mark.parametrize("with_token", [False, True])
@pytest.mark.parametrize("outage_s", [0, 60])
def test_client_keeps_its_session_at_a_new_address(with_token, outage_s):
    network, client, session = playing(with_token)
    client.link.up = client.link.down = False
    network.run(outage_s)
    client.link.up = client.link.down = True
    for port in range(3):
        client.address = ELSEWHERE[0], port
        assert seconds_to_recover(network, client) < 1.4
        assert session.address == client.address
    assert "Closed" not in network.kinds()


def test_minute_of_outage_and_a_new_address_on_a_slow_link():
    network, client, _ = playing(rtt_s=1.5)
    client.link.up = client.link.down = False
    network.run(59)
    client.link.up = client.link.down = True
    client.address = ELSEWHERE
    assert seconds_to_recover(network, client) < 8


@pytest.mark.parametrize("seed", range(6))
def test_messages_arrive_once_and_in_order_whatever_happens(seed):
    network = Network(seed)
    chance = network.random
    client = network.join(Link(rtt_s=0.15, jitter_s=0.07, loss=0.2, duplicates=0.1))
    (session,) = network.sessions
    posted = {session: [], client.session: []}
    for port in range(40):
        for end, messages in posted.items():
            messages.append(chance.randbytes(chance.choice([0, 1, 127, 128, 3000])))
            end.send_reliable(messages[-1])
        if chance.random() < 0.3:
            client.address = ELSEWHERE[0], port
        client.link.up, client.link.down = chance.random() < 0.8, chance.random() < 0.8
        network.run(chance.uniform(0, 2))
    client.link.up = client.link.down = True
    network.until(lambda: session.backlog == client.session.backlog == 0, 60)
    assert client.session.inbox == posted[session]
    assert session.inbox == posted[client.session]
    changes = network.kinds()[1:]
    assert changes and changes == ["Suspended", "Resumed"] * (len(changes) // 2)


def test_idle_link_stays_up_without_rejoining():
    network = Network(chatter=False)
    client = network.join()
    network.log.clear()
    network.run(10)
    assert client.dialer.status == "connected" and network.kinds() == ["Opened"]
    assert {datagram[0] & 15 for datagram, *_ in network.log} == {packets.KEEP_ALIVE}


def test_both_ends_give_up_after_a_minute():
    network, client, _ = playing()
    client.link.up = client.link.down = False
    assert network.until(lambda: client.dialer.status == "closed", 63) > 61
    network.run(1)
    assert client.dialer.reason == reasons.LOST
    assert network.kinds() == ["Opened", "Suspended", "Closed"]
    assert network.join(password="x").dialer.status == "connected"


def test_client_that_slept_too_long_is_told_so():
    network, client, _ = playing()
    client.stalled = True
    network.run(2)
    client.link.down = False
    network.run(65)
    client.stalled, client.link.down = False, True
    network.run(1.5)
    assert client.dialer.reason == reasons.AWAY


def test_client_learns_that_the_server_restarted():
    network, client, _ = playing()
    network.restart()
    network.run(1.5)
    assert client.dialer.reason == reasons.FORGOTTEN


def test_leaving_delivers_the_last_message_and_frees_the_place():
    network, client, session = playing()
    client.session.send_reliable(b"bye")
    client.dialer.close(network.now)
    network.run(0.2)
    assert session.inbox == [b"bye"]
    assert network.kinds() == ["Opened", "Closed"] and network.events[1].reason == reasons.LEFT
    assert network.join(password="x").dialer.status == "connected"


@pytest.mark.parametrize("lost", [[], [packets.PAYLOAD], [packets.PAYLOAD, packets.DISCONNECT]])
def test_kicked_client_gets_the_reason_and_cannot_rejoin(lost):
    network, client, session = playing()
    network.keep = lambda datagram, source: datagram[0] & 15 not in lost
    network.listener.close(session, "Be\x1b[2Jnice\n", network.now)
    network.run(2)
    assert (client.dialer.status, client.dialer.reason) == ("closed", "Be [2Jnice ")
    assert network.kinds() == ["Opened"]


def test_kick_revokes_a_token_already_granted_for_rejoining():
    network, client, session = playing()
    client.address = ELSEWHERE
    renewal = admission.header(admission.RENEWAL, b"")
    network.until(lambda: any(entry[0].startswith(renewal) for entry in network.log), 2)
    network.listener.close(session, "Kicked.", network.now)
    network.run(4)
    assert client.dialer.reason == "Kicked."
    assert "Resumed" not in network.kinds() and not session.connected


@pytest.mark.parametrize(("reason", "kept"), [("x" * 999, 300), ("😀" * 999, 275)])
def test_long_reason_is_cut(reason, kept):
    network, client, session = playing()
    network.listener.close(session, reason, network.now)
    network.run(0.2)
    assert client.dialer.reason == reason[:kept]


def test_recorded_traffic_cannot_take_the_place():
    network, client, session = playing(with_token=True)
    client.address = ELSEWHERE
    seconds_to_recover(network, client)
    client.stalled = True
    network.run(2)
    for datagram, *_ in list(network.log):
        for source in ("203.0.113.66", 66), ELSEWHERE:
            assert network.listener.receive(datagram, source, network.now) is None
    network.run(0.1)
    assert session.address == ELSEWHERE and not session.connected and len(network.sessions) == 1


def test_new_client_may_have_the_address_of_one_that_is_away():
    network = Network()
    first = network.join()
    second = network.dial()
    second.address, first.address, first.stalled = first.address, ELSEWHERE, True
    network.until(lambda: second.dialer.status == "connected", 3)
    first.stalled = False
    network.run(3)
    assert [session.address for session in network.sessions] == [ELSEWHERE, second.address]
    assert all(session.connected for session in network.sessions)
