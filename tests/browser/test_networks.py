"""Through routers and firewalls, in namespaces with no route out."""

import contextlib
import socket

import pytest

from foretick.runtime.browser import gateway
from foretick.runtime.online.signalling import IceCandidate
from tests.browser.rig import Tab, block_udp, chromium, match_behind, server_on
from tests.browser.test_gateway import OFFER, Caller
from tests.online.network import SERVER
from tests.online.rig import URL, coturn_on, rendezvous_on


@pytest.mark.parametrize(
    ("host_router", "guest_router", "has_udp", "path"),
    [
        ("preserving", "preserving", True, "direct"),
        ("randomising", "randomising", True, "relay"),
        ("randomising", "randomising", False, "relay"),
    ],
)
def test_a_browser_plays_through(internet, host_router, guest_router, has_udp, path):
    home = internet.home(guest_router)
    if not has_udp:
        block_udp(home)
    with (
        match_behind(internet, host_router, "--turn", SERVER) as link,
        coturn_on(internet),
        chromium(home) as browser,
        Tab(browser, link) as tab,
    ):
        assert tab.walk()["status"] == "playing"
        tab.until(lambda: tab.report["path"] == path)


def test_a_browser_with_no_path_is_told_why(internet):
    with (
        match_behind(internet, "randomising") as link,
        chromium(internet.home("randomising")) as browser,
        Tab(browser, link) as tab,
    ):
        assert tab.ending() == "There is no direct path to the host. The rendezvous has no relay."


def test_offers_that_name_a_bystander_bring_it_only_a_few_small_packets(internet):
    """The bystander is a socket of this test's, whose address passes for a public one."""
    host, ip = internet.home("open"), "192.88.99.9"
    internet.server.ip(f"address add {ip}/32 dev wan")
    host.ip(f"route add {ip}/32 via {SERVER}")
    sizes = []
    with rendezvous_on(internet), server_on(host) as server, internet.server.entered():
        code = server.expect("Code: ")
        with socket.socket(type=socket.SOCK_DGRAM) as bystander:
            bystander.bind((ip, 0))
            for _ in range(10):
                with Caller(URL, code) as caller:
                    assert not caller.ask(OFFER).reason
                    caller.say(IceCandidate(OFFER.token, bystander.getsockname()))
            bystander.settimeout(4.5)  # longer than the wait before a fifth check would be
            with contextlib.suppress(TimeoutError):
                while True:
                    sizes.append(len(bystander.recv(2048)))
    assert len(sizes) == 2 * gateway.CHECKS
    assert max(sizes) <= 128
