import base64
import logging
import os
import socket
import time

import pytest

import foretick as ft
from foretick import lab
from foretick.runtime import addresses, finding
from foretick.runtime.carriers.conditioner import LinkConditioner
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.transport import client as dialer
from tests.runtime.games import Keys, Say, Stand, Walk, Walker
from tests.runtime.nat import Nat
from tests.runtime.rig import (
    bare,
    last_words,
    needs_ipv6,
    own,
    play,
    port_of,
    served,
    silent_port,
)

PRINT = "abcdefghij234567abcd"


def refusal(*arguments, **options):
    with pytest.raises(ft.Disconnected) as caught:
        ft.join(*arguments, **options).close()
    reason = str(caught.value)
    assert "\n" not in reason and reason.endswith(".")
    return reason


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(dialer, "NO_ANSWER_S", 0.3)
    monkeypatch.setattr(finding, "NO_ANSWER_S", 0.3)


@pytest.fixture
def names(monkeypatch):
    """Host names and their addresses. No test asks a real name server."""
    known, look_up = {}, socket.getaddrinfo

    def getaddrinfo(host, port, **options):
        options["flags"] = socket.AI_NUMERICHOST
        return [each for ip in known.get(host, [host]) for each in look_up(ip, port, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("example.org", ("example.org", 7777, None)),
        ("10.0.0.1:9", ("10.0.0.1", 9, None)),
        (("10.0.0.1", 9), ("10.0.0.1", 9, None)),
        ("::1", ("::1", 7777, None)),
        ("[2001:db8::1]", ("2001:db8::1", 7777, None)),
        (f" [::1]:9/{PRINT.upper()}\r\n", ("::1", 9, PRINT)),
    ],
)
def test_addresses_are_read_as_people_write_them(written, meant):
    invite = addresses.parse_invite(written)
    assert invite == meant == addresses.parse_invite(str(invite))


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("", "names no host"),
        ("127.0.0.1:0", "names no port"),
        ("127.0.0.1:70000", "70000 is not a port"),
        ("127.0.0.1:http", "is not an address"),
        ("my host", "is not an address"),
        (f"127.0.0.1:9/{PRINT[:12]}", "copy the whole of it"),
        ("udp://127.0.0.1:9", "is not an invite"),
        ("nowhere.invalid", "No host called 'nowhere.invalid'"),
        ("a..b", "No host called"),
        ("a\0b", "No host called"),
    ],
)
def test_wrong_address_is_one_sentence(address, words, names):
    assert words in refusal(Walk, address)


def test_silence_says_which_port_to_forward(impatient):
    with silent_port() as (ip, port):
        assert f"forwards UDP port {port}" in refusal(Walk, (ip, port))


@needs_ipv6
def test_silence_at_all_of_a_host_s_addresses_says_so_too(impatient, names):
    names["twin"] = ["::1", "127.0.0.1"]
    with silent_port() as (_, port), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as silent:
        silent.bind(("::1", port))
        assert f"forwards UDP port {port}" in refusal(Walk, ("twin", port))


def test_each_refusal_reaches_the_player_as_its_reason():
    with served(password="sesame", max_players=2) as invite:
        assert "needs a password" in refusal(Walk, invite)
        assert "password is wrong" in refusal(Walk, invite, password="barley")
        assert "fingerprint" in refusal(Walk, f"{bare(invite)}/{PRINT}", password="sesame")
        assert "another game: 'Walk', not Stand" in refusal(Stand, invite, password="sesame")
        newer = type("Walk", (Walk,), {"messages": ()})
        assert "another version of Walk" in refusal(newer, invite, password="sesame")
        with ft.join(Walk, invite, password="sesame"), ft.join(Walk, invite, password="sesame"):
            assert "is full" in refusal(Walk, invite, password="sesame")


def test_client_gets_the_settings_plays_and_hears_the_server_end():
    with served(Walk(speed=7)) as invite:
        client = ft.join(Walk, ("127.0.0.1", port_of(invite)), name="Ann")
        play(client, keys=Keys(move=1), until=lambda: own(client).x >= 21)
        assert (client.game.speed, client.player.name, own(client).x % 7) == (7, "Ann", 0)
    assert last_words(client) == "The server was shut down."


@needs_ipv6
def test_ipv6():
    with served(address="[::1]:0") as invite, ft.join(Walk, invite) as client:
        assert invite.startswith("[::1]:") and client.invite == invite


@needs_ipv6
def test_host_name_is_joined_at_whichever_of_its_addresses_answers(names):
    names["twin"] = ["::1", "127.0.0.1"]
    with served() as invite, socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as silent:
        silent.bind(("::1", port_of(invite)))
        began = time.monotonic()
        with ft.join(Walk, invite.replace("127.0.0.1", "twin")) as client:
            assert client.player.id == 1 and time.monotonic() - began < dialer.NO_ANSWER_S


def test_busy_port_is_one_sentence():
    with silent_port() as address, pytest.raises(OSError, match=r"^UDP port \d+ is already in use"):
        ft.serve(Walk(), address)


def test_link_can_be_laid_changed_and_lifted_while_playing(monkeypatch):
    heard, on_message = [], Walk.on_message

    def note_the_time(*arguments):
        heard.append(time.monotonic())
        on_message(*arguments)

    monkeypatch.setattr(Walk, "on_message", note_the_time)
    with served() as invite, ft.join(Walk, invite) as client:
        client.link = lab.Link(rtt_ms=1200)
        began = time.monotonic()
        client.send(Say(text="slow"))
        play(client, seconds=0.1)
        client.link = lab.Link(loss=1)  # too late for the message, which is in flight
        play(client, until=lambda: heard)
        assert heard[0] - began >= 0.6
        play(client, seconds=0.2)
        assert own(client).said == ""  # no snapshot gets through
        client.link = None
        play(client, until=lambda: own(client).said == "slow")
        assert client.link is None


def test_link_delays_each_way_by_half_without_waiting_for_a_frame():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        other.settimeout(5)
        carrier = LinkConditioner(UdpCarrier(timestamps=True))
        carrier.link = lab.Link(rtt_ms=200)
        began = time.perf_counter()
        carrier.send([(b"there", other.getsockname())])
        carrier.link = lab.Link(rtt_ms=400)
        _, address = other.recvfrom(99)
        assert time.perf_counter() - began >= 0.1
        other.sendto(b"back", address)
        while not (arrivals := carrier.receive(9)):
            time.sleep(0.01)
        carrier.close()
    assert arrivals[0][0] - began >= 0.29


@pytest.mark.parametrize("with_token", [False, True])
def test_client_whose_port_changes_goes_on_as_the_same_player(with_token, caplog):
    caplog.set_level(logging.DEBUG)
    key = os.urandom(32) if with_token else None
    with Nat() as nat, served(token_key=key, public_address=nat.address) as invite:
        (record,) = [record for record in caplog.records if "Serving" in record.message]
        nat.lead_to(record.args[1])
        if with_token:
            token = ft.issue_token(key, bare(invite), client_id=7, name="Ann")
            client = ft.join(Walk, token=token, name="Impostor")
        else:
            client = ft.join(Walk, invite, name="Ann")
        with client:
            client.send(Say(text="a"))
            play(client, until=lambda: own(client).said == "a")
            walker = own(client).id
            nat.change_port()
            client.send(Say(text="b"))
            client.send(Say(text="c"))
            play(client, until=lambda: own(client).said == "abc")
            play(client, keys=Keys(move=1), until=lambda: own(client).x > 0)
            assert [each.id for each in client.confirmed.all(Walker)] == [walker]
            assert [player.name for player in client.confirmed.players] == ["Ann"]
    assert not with_token or key.hex() not in caplog.text


def test_token_server_admits_only_fresh_tokens_of_its_own_backend(impatient, monkeypatch):
    monkeypatch.setattr(dialer, "_TOKEN_REFUSED_S", 0.4)
    key = os.urandom(32)
    with served(token_key=key.hex()) as invite:
        token = ft.issue_token(key, [invite], client_id=1)
        ft.join(Walk, token=base64.b64encode(token).decode()).close()
        assert "did not accept the token" in refusal(Walk, token=token)
        other = ft.issue_token(os.urandom(32), invite, client_id=2)
        assert "did not accept the token" in refusal(Walk, token=other)
        assert "only players with a token" in refusal(Walk, invite)
    assert "2,048 bytes" in refusal(Walk, token=token[:100])
    assert "not base64" in refusal(Walk, token="???")


@pytest.mark.parametrize("key", ["hunter2", "ab" * 31, b"hunter2"])
def test_bad_key_is_refused_without_being_quoted(key):
    with pytest.raises(ValueError, match="token key") as caught:
        ft.issue_token(key, "127.0.0.1", client_id=1)
    assert "hunter2" not in str(caught.value) and "abab" not in str(caught.value)
