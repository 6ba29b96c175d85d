"""What a running rendezvous, and a host behind it, do with bad input. All of it is on loopback."""

import contextlib
import http.client
import json
import secrets
import socket
import threading
import time

import pytest
import websockets.sync.client
import websockets.sync.server
from aioice import stun
from websockets.exceptions import ConnectionClosed

import foretick as ft
from foretick.runtime.online import signalling
from foretick.runtime.online.service.directory import GUESSES
from foretick.runtime.online.signalling import Farewell, Greeting, HostFound, Lookup
from tests.cli.running import refusal
from tests.online.rig import hosted
from tests.runtime.games import Walk


@contextlib.contextmanager
def talking_to(program, forwarded_for=None):
    headers = {"X-Forwarded-For": forwarded_for} if forwarded_for else {}
    with websockets.sync.client.connect(program.url, proxy=None, additional_headers=headers) as ws:
        yield ws


def answer(program, text, forwarded_for=None):
    with talking_to(program, forwarded_for) as websocket:
        assert isinstance(signalling.decode(websocket.recv()), Greeting)
        websocket.send(text)
        return signalling.decode(websocket.recv())


def lookup(code, *public):
    return signalling.encode(Lookup(code, "", secrets.token_hex(12), (), public))


def get(address, path):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=10)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_guesses_are_limited_behind_a_proxy_and_counted(rendezvous):
    wrong = lookup("BBBBBB")
    for n in range(GUESSES[0]):
        assert "No match" in answer(rendezvous, wrong, f"198.51.100.{n}, 192.0.2.1").reason
    assert "too many wrong codes" in answer(rendezvous, wrong, "198.51.100.99, 192.0.2.1").reason
    assert "No match" in answer(rendezvous, wrong, "192.0.2.2").reason
    address = rendezvous.output.partition("Metrics are at http://")[2].partition("/")[0]
    assert 'foretick_rendezvous_refusals_total{cause="guesses"} 1.0' in get(address, "/metrics")[1]


def test_connections_are_limited_by_address(rendezvous):
    with contextlib.ExitStack() as stack:
        opened = [stack.enter_context(talking_to(rendezvous, "192.0.2.3")) for _ in range(129)]
        firsts = [signalling.decode(websocket.recv()) for websocket in opened]
        assert [type(first) for first in firsts] == [Greeting] * 128 + [Farewell]
        assert "No match" in answer(rendezvous, lookup("BBBBBB"), "192.0.2.4").reason


def test_malformed_and_large_messages_end_only_their_own_connection(rendezvous):
    good = json.loads(lookup("BBBBBB"))
    changes = [{"code": 5}, {"type": []}, {"public": [["224.0.0.1", 9]]}, {"local": [["::1", 0]]}]
    changes += [{"public": [["127.0.0.1", 9]] * 9}, {"local": None}]
    for text in ["", "[]", "[" * 4000, b"\xff", *(json.dumps(good | each) for each in changes)]:
        assert "could not read" in answer(rendezvous, text).reason
    with pytest.raises(ConnectionClosed, match="too big"):
        answer(rendezvous, " " * (signalling.MAX_BYTES + 1))
    assert get(rendezvous.address, "/healthz") == (200, "ok\n")
    assert get(rendezvous.address, "/other")[0] == 404
    assert "Traceback" not in rendezvous.output


def test_stun_answers_only_binding_requests(rendezvous):
    host, port = rendezvous.address.split(":")
    request = stun.Message(stun.Method.BINDING, stun.Class.REQUEST)
    response = stun.Message(stun.Method.BINDING, stun.Class.RESPONSE)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.connect((host, int(port)))
        for datagram in b"", bytes(request)[:-1], bytes(response), bytes(request):
            udp.send(datagram)
        reply = stun.parse_message(udp.recv(2048))
        assert reply.transaction_id == request.transaction_id
        assert reply.attributes == {"XOR-MAPPED-ADDRESS": udp.getsockname()}


def test_a_host_sends_a_third_party_only_a_few_small_packets(rendezvous):
    """The third party is a socket of this test, and the guests come from other addresses."""
    with hosted(rendezvous.url) as codes, socket.socket(type=socket.SOCK_DGRAM) as third:
        third.bind(("127.0.0.1", 0))
        third.settimeout(0.6)
        code, sizes = codes.get(), []
        for n in range(30):
            found = answer(rendezvous, lookup(code, third.getsockname()), f"198.51.100.{n}")
            assert isinstance(found, HostFound)
        with contextlib.suppress(TimeoutError):
            while True:
                sizes.append(len(third.recv(2048)))
    assert sizes == [17] * 8


@pytest.mark.parametrize(
    ("first", "words"),
    [
        (signalling.encode(Farewell("No.\x1b[2J\nWay.")), r"^No\. \[2J Way\.$"),
        (signalling.encode(Greeting(2, "", 1)), "another version of Foretick; update this game"),
        ("<html>", "does not answer as a rendezvous does"),
    ],
)
def test_a_strange_rendezvous_gives_a_plain_sentence(first, words):
    def handler(websocket):
        websocket.send(first)
        time.sleep(0.1)

    with websockets.sync.server.serve(handler, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        with pytest.raises(ft.Disconnected, match=words):
            ft.join(Walk, "BCDFGH", rendezvous=url)


def test_the_command_names_a_mistake(rendezvous, capsys):
    for options, words in [
        (["--address", rendezvous.address], "already in use"),
        (["--address", "127.0.0.1:0", "--turn", "127.0.0.1"], "needs both"),
    ]:
        assert words in refusal(capsys, "rendezvous", *options)
