"""Codes through real NATs and the real coturn. benchmarks/bench_online.py has the slow cases."""

import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import foretick as ft
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.online import search
from foretick.runtime.online.service.directory import Directory, RendezvousOptions
from foretick.runtime.online.turn import Allocation
from tests.online.network import ROUTERS, SERVER
from tests.online.rig import (
    TURN_SECRET,
    Guest,
    best_path,
    coturn_on,
    hosted,
    lifetimes,
    rendezvous_on,
    wait_until,
    walk,
)
from tests.runtime.rig import play

SHORT_S = 2


@pytest.fixture(scope="module", autouse=True)
def service(internet):
    with rendezvous_on(internet, "--turn", SERVER, "--turn-lifetime-s", SHORT_S):
        yield


@pytest.fixture(scope="module")
def homes(internet):
    return {(role, kind): internet.home(kind) for role in ("host", "guest") for kind in ROUTERS}


def test_every_pair_of_routers_plays_and_directly_if_it_can(internet, homes):
    with coturn_on(internet), contextlib.ExitStack() as stack:
        codes = {k: stack.enter_context(hosted(machine=homes["host", k])).get() for k in ROUTERS}
        pairs = list(itertools.product(ROUTERS, ROUTERS))
        with ThreadPoolExecutor(4) as pool:
            joins = [pool.submit(Guest, homes["guest", g], codes[h]) for h, g in pairs]
        guests = [stack.enter_context(join.result()) for join in joins]
        walk(*guests)
        paths = {pair: guest.stats.path for pair, guest in zip(pairs, guests, strict=True)}
        assert paths == {pair: best_path(*pair) for pair in pairs}


def test_players_behind_one_router_take_the_lan(internet, homes):
    host = homes["host", "randomising"]
    with hosted(machine=host) as codes, Guest(internet.housemate(host), codes.get()) as guest:
        walk(guest)
        assert guest.stats.path == "lan"


def test_ipv6_crosses_firewalls_where_ipv4_would_need_the_relay(internet):
    host, home = internet.home("randomising"), internet.home("randomising")
    internet.give_ipv6(host, home)
    with coturn_on(internet), hosted(machine=host) as codes, Guest(home, codes.get()) as guest:
        walk(guest)
        assert guest.stats.path == "ipv6"


def test_a_relayed_guest_outlasts_everything_that_expires(internet, homes):
    with (
        coturn_on(internet, *lifetimes(SHORT_S)),
        hosted(machine=homes["host", "randomising"]) as codes,
        Guest(homes["guest", "randomising"], code := codes.get()) as guest,
    ):
        states, end = set(), time.monotonic() + 1.6 * SHORT_S
        play(guest, until=lambda: states.add(guest.status) or time.monotonic() > end)
        assert states == {"playing"}
        with Guest(homes["guest", "preserving"], code) as late:
            walk(guest, late)
            assert guest.stats.path == late.stats.path == "relay"


def test_a_relayed_guest_comes_back_from_another_address_and_through_a_new_relay(internet, homes):
    home = internet.home("randomising")
    with hosted(machine=homes["host", "preserving"]) as codes, contextlib.ExitStack() as stack:
        with coturn_on(internet):
            guest = stack.enter_context(Guest(home, codes.get()))
            internet.change_address(home)
            walk(guest)
        with coturn_on(internet):
            walk(guest)
        assert guest.stats.path == "relay"
        assert list(guest.confirmed.players) == [guest.player]


def test_relayed_guests_still_share_inputs_directly(internet, homes):
    options = {"share_inputs": True}
    with (
        coturn_on(internet),
        hosted(machine=homes["host", "randomising"], **options) as codes,
        Guest(homes["guest", "preserving"], code := codes.get(), **options) as one,
        Guest(homes["guest", "stacked"], code, **options) as other,
    ):
        play(one, other, until=lambda: [peer.state for peer in one.peers] == ["sharing"])
        assert one.stats.path == other.stats.path == "relay"


def test_a_relay_with_another_secret_is_named_as_the_cause(internet, homes, monkeypatch):
    monkeypatch.setattr(search, "_WITHOUT_RELAY_S", 0.1)
    with (
        coturn_on(internet, secret="another"),
        hosted(machine=homes["host", "randomising"]) as codes,
        pytest.raises(ft.Disconnected, match=r"no direct path.*relay.*refused the credentials"),
    ):
        Guest(homes["guest", "randomising"], codes.get())


def test_the_deployed_relay_refuses_private_networks(internet, homes):
    """It is only asked for permission, so nothing is sent to these addresses."""
    private = ["10.0.0.1", "100.64.0.1", "127.0.0.1", "169.254.0.1", "172.16.0.1", "192.168.0.1"]
    options = RendezvousOptions(secret=b"", turn=(SERVER, 3478), turn_secret=TURN_SECRET.encode())
    credentials = Directory(options).turn_credentials(SERVER, time.time())
    with coturn_on(internet), homes["host", "open"].entered():
        relay = Allocation(UdpCarrier(), options.turn, *credentials, time.monotonic())
        with contextlib.closing(relay):
            wait_until(lambda: relay.receive(8) or relay.update(time.monotonic()) or relay.address)
            for ip in [*private, "203.0.113.200"]:
                relay.permit(ip)
            wait_until(lambda: relay.receive(8) or None not in relay.permissions.values())
    assert [ip for ip, refusal in relay.permissions.items() if refusal] == private
