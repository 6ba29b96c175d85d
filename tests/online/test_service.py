"""The rendezvous's rules, with the time given by hand."""

import dataclasses
import ipaddress

import pytest

from foretick.runtime.online.service.directory import (
    GUESSES,
    LEASE_S,
    Directory,
    RendezvousOptions,
    Visitor,
)
from foretick.runtime.online.service.limits import Refused, client_ip
from foretick.runtime.online.signalling import Lookup, Register, RelayOffer

OPTIONS = RendezvousOptions(secret=b"one", turn=("192.0.2.9", 3478), turn_secret=b"two")
ANN = Register("a" * 20, "1" * 32, (), (), "")
EVE = Register("e" * 20, "2" * 32, (), (), "")
TOKEN = "0" * 24


def say(directory, signal, ip="192.0.2.1", now=0.0):
    """On a new connection. Returns its visitor, and what that is told."""
    told = []
    visitor = Visitor(ip, told.append, lambda: told.append("hung up"))
    directory.receive(visitor, signal, now)
    return visitor, told


def register(directory, host, lease="", **more):
    return say(directory, dataclasses.replace(host, lease=lease), **more)[1][0]


def look_up(directory, code, fingerprint="", **more):
    try:
        return say(directory, Lookup(code, fingerprint, TOKEN, (), ()), **more)[1][0].fingerprint
    except Refused as refused:
        return refused.cause


def test_a_code_is_reclaimed_only_with_its_key_and_a_good_lease():
    given = register(Directory(OPTIONS), ANN)
    own = register(Directory(OPTIONS), EVE).lease
    assert register(Directory(OPTIONS), ANN, given.lease).code == given.code
    for options, host, lease, now in [
        (OPTIONS, EVE, given.lease, 0),
        (OPTIONS, EVE, given.code + own[6:], 0),
        (OPTIONS, ANN, given.lease, LEASE_S + 1),
        (OPTIONS, ANN, given.lease.replace(f".{LEASE_S}.", f".{LEASE_S + 9}."), 0),
        (OPTIONS, ANN, f"{given.code}..", 0),
        (dataclasses.replace(OPTIONS, secret=b"another"), ANN, given.lease, 0),
    ]:
        assert register(Directory(options), host, lease, now=now).code != given.code


def test_a_live_code_passes_only_to_its_own_host():
    directory = Directory(OPTIONS)
    old, told = say(directory, ANN)
    given = told[0]
    assert register(directory, EVE, given.lease).code != given.code
    assert told == [given]
    assert register(directory, ANN, given.lease).code == given.code
    assert told == [given, "hung up"]
    directory.leave(old)
    assert look_up(directory, given.code) == ANN.fingerprint


def test_guesses_are_limited_by_address_and_then_tell_nothing():
    directory = Directory(OPTIONS)
    code = register(directory, ANN).code
    burst, per_s = GUESSES
    for n in range(burst):
        assert look_up(directory, "BBBBBB", ip=f"2001:db8:0:{n}::1") == "unknown_code"
    guesser = {"ip": "2001:db8::2"}
    assert (
        look_up(directory, code, **guesser) == look_up(directory, "BBBBBB", **guesser) == "guesses"
    )
    assert look_up(directory, code, EVE.fingerprint, **guesser) == "unknown_code"
    assert look_up(directory, code, ANN.fingerprint, **guesser) == ANN.fingerprint
    assert look_up(directory, code, ip="2001:db8:1::1") == ANN.fingerprint
    assert look_up(directory, code, now=1.01 / per_s, **guesser) == ANN.fingerprint


def test_registrations_are_limited_in_number_and_in_rate():
    directory = Directory(dataclasses.replace(OPTIONS, max_hosts=3, max_hosts_per_address=2))
    hosts = [say(directory, ANN)[0] for _ in range(2)]
    with pytest.raises(Refused, match="too many matches from this address"):
        say(directory, ANN, now=60)
    for host in hosts:
        directory.leave(host)
    directory.leave(say(directory, ANN, now=60)[0])
    with pytest.raises(Refused, match="too many matches from this address"):
        say(directory, ANN, now=60)
    for n in range(3):
        host, _ = say(directory, ANN, ip=f"198.51.100.{n}")
    with pytest.raises(Refused, match="full"):
        say(directory, ANN, ip="198.51.100.9")
    with pytest.raises(Refused):
        for _ in range(100):
            directory.receive(host, ANN, 0.0)


def test_credentials_expire_and_share_one_quota_for_each_address():
    directory = Directory(OPTIONS)
    ips = "192.0.2.1", "192.0.2.1", "192.0.2.2"
    names = [register(directory, ANN, ip=ip, now=n).username.split(":") for n, ip in enumerate(ips)]
    assert [expiry for expiry, _ in names] == ["600", "601", "602"]
    assert names[0][1] == names[1][1] != names[2][1]


def test_only_the_host_that_was_looked_up_reaches_a_guest():
    directory = Directory(OPTIONS)
    (ann, to_ann), (eve, to_eve) = say(directory, ANN), say(directory, EVE)
    guest, to_guest = say(directory, Lookup(to_ann[0].code, "", TOKEN, (), ()))
    other, _ = say(directory, Lookup(to_eve[0].code, "", "1" * 24, (), ()))
    offer = RelayOffer(TOKEN, ("192.0.2.9", 50000), "")
    directory.receive(eve, offer, 0.0)
    for visitor, signal in [(other, offer), (guest, ANN), (eve, offer)]:
        with pytest.raises(Refused):
            directory.receive(visitor, signal, 0.0)
    assert offer not in to_guest
    directory.receive(ann, offer, 0.0)
    assert to_guest[-1] == offer


@pytest.mark.parametrize(
    ("peer", "headers", "client"),
    [
        ("192.0.2.1", ["198.51.100.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1, 192.0.2.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1", "::ffff:192.0.2.1, 127.0.0.2"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1, junk"], "127.0.0.1"),
        ("127.0.0.1", [], "127.0.0.1"),
    ],
)
def test_only_a_trusted_proxy_says_who_is_asking(peer, headers, client):
    assert client_ip(peer, headers, [ipaddress.ip_network("127.0.0.0/8")]) == client
