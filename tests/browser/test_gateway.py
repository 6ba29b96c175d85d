"""The gateway, and the rendezvous's part in it, on loopback. aiortc stands in for a browser."""

import asyncio
import contextlib
import dataclasses
import gzip
import http.client
import os
import re
import secrets
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("aiortc")

import aioice.ice
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from websockets.sync.client import connect

import foretick as ft
from foretick.runtime.browser import gateway
from foretick.runtime.online import signalling
from foretick.runtime.online.service.directory import NO_BROWSERS
from foretick.runtime.online.signalling import BrowserLookup, Farewell, IceCandidate, Offer
from foretick.transport import Dialer, reasons
from tests.browser.rig import gateway_of
from tests.online.rig import RendezvousProgram, hosted, wait_until
from tests.runtime.games import Walk
from tests.runtime.rig import HERE, PATIENCE_S, serve_command

OFFER = Offer("0" * 24, "0.0.0.0", "user", "p" * 22, ":".join(["AB"] * 32))

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


class Caller(contextlib.ExitStack):
    """What the page says to the rendezvous, as if from `ip`."""

    def __init__(self, url, code, ip="198.51.100.1"):
        super().__init__()
        headers = {"X-Forwarded-For": ip}
        self._socket = self.enter_context(connect(url, additional_headers=headers, proxy=None))
        self.hear()
        self.found = self.ask(BrowserLookup(code, "", secrets.token_hex(12)))

    def say(self, signal):
        self._socket.send(signalling.encode(signal))

    def hear(self):
        return signalling.decode(self._socket.recv(PATIENCE_S))

    def ask(self, signal):
        self.say(signal)
        return self.hear()


def knock(url, code, ip, password):
    """Joins over a real channel, as far as the transport goes. Returns the refusal, or ""."""
    # On Windows' own kind of loop, closing a UDP socket can wait for ever.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(_knock(url, code, ip, password))


async def _knock(url, code, ip, password):
    peer = RTCPeerConnection(RTCConfiguration([]))
    data = peer.createDataChannel("game", maxRetransmits=0, ordered=False, negotiated=True, id=0)
    await peer.setLocalDescription(await peer.createOffer())
    keys = "ice-ufrag:", "ice-pwd:", "fingerprint:sha-256 "
    fields = [re.search(rf"a={key}(\S+)", peer.localDescription.sdp)[1] for key in keys]
    with Caller(url, code, ip) as caller:
        answer = caller.ask(Offer(OFFER.token, OFFER.source, *fields))
    await peer.setRemoteDescription(RTCSessionDescription(answer.sdp, "answer"))
    try:
        async with asyncio.timeout(PATIENCE_S):
            while data.readyState != "open":
                await asyncio.sleep(0.005)
            outbox, now = [], time.monotonic
            dialer = Dialer(outbox, now(), epoch=time.time() - now(), entropy=os.urandom)
            dialer.dial(now(), code, caller.found.fingerprint, password)
            data.on("message", lambda datagram: dialer.receive(datagram, code, now()))
            while dialer.status == "connecting":
                dialer.update(now())
                while outbox:
                    data.send(outbox.pop(0)[0])
                await asyncio.sleep(0.005)
        return dialer.reason
    finally:
        await peer.close()


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setattr(aioice.ice, "get_host_addresses", lambda **_: ["127.0.0.1"])


@pytest.fixture(scope="module")
def code(rendezvous):
    with hosted(rendezvous.url, browsers=True, password="sesame") as codes:
        yield codes.get()


def test_wrong_passwords_are_charged_to_the_guests_own_address(rendezvous, code):
    def refusal(ip, password):
        return knock(rendezvous.url, code, ip, password)

    refusals = []
    while reasons.TOO_MANY_GUESSES not in refusals:  # each over a new channel
        refusals.append(refusal("198.51.100.2", "guess"))
        assert len(refusals) < 30
    assert refusals[0] == reasons.WRONG_PASSWORD
    # One address in 1,024 shares the guesser's bucket, by a salt that the server draws.
    assert "" in (refusal(ip, "sesame") for ip in ("198.51.100.3", "198.51.100.7"))


def test_a_host_without_browsers_says_so(rendezvous):
    with hosted(rendezvous.url) as codes, Caller(rendezvous.url, codes.get()) as caller:
        assert caller.found == Farewell(NO_BROWSERS)


@pytest.mark.parametrize(
    "signals",
    [
        [OFFER, OFFER],
        [IceCandidate(OFFER.token, ("127.0.0.1", 9))],
        [OFFER, *[IceCandidate(OFFER.token, ("127.0.0.1", 9))] * 9],
        [OFFER, IceCandidate(OFFER.token, ("printer.local", 9))],
        [dataclasses.replace(OFFER, ice_user="user\r\na=ice-lite")],
        [dataclasses.replace(OFFER, ice_password="p" * 200)],
    ],
)
def test_an_offer_that_is_out_of_bounds_ends_the_connection(rendezvous, code, signals):
    with Caller(rendezvous.url, code) as caller:
        for each in signals:
            caller.say(each)
        assert any(isinstance(caller.hear(), Farewell) for _ in range(2))  # after any answer


def test_one_address_that_offers_too_often_keeps_nobody_else_out(rendezvous, code):
    def reason(ip):
        with Caller(rendezvous.url, code, ip) as caller:
            return caller.ask(OFFER).reason

    began, reasons_given = time.monotonic(), [reason("198.51.100.4") for _ in range(40)]
    earned = (time.monotonic() - began) / 2  # An address gets one more offer every two seconds.
    assert reasons_given[:32] == [""] * 32 and reasons_given.count("") <= 32 + earned
    assert set(reasons_given) == {"", gateway.TOO_MANY_OFFERS}
    assert "" in map(reason, ["198.51.100.5", "198.51.100.8"])  # One may share its bucket.


def test_the_gateway_sends_nothing_to_its_own_machine_for_a_guest(rendezvous, code):
    with socket.socket(type=socket.SOCK_DGRAM) as bystander:
        bystander.bind(("127.0.0.1", 0))
        bystander.settimeout(0.6)
        with Caller(rendezvous.url, code, "127.0.0.1") as caller:
            assert not caller.ask(OFFER).reason
            caller.say(IceCandidate(OFFER.token, bystander.getsockname()))
            with pytest.raises(TimeoutError):
                bystander.recv(2048)


@needs_linux
def test_the_gateway_is_replaced_if_it_dies_and_ends_with_a_killed_server(rendezvous):
    with serve_command("--rendezvous", rendezvous.url, "--site-url", "https://a.test/g/") as server:
        code, link = server.expect("Code: "), server.expect("Link: ")
        fingerprint = server.expect("Invite: ").partition("/")[2]
        assert link == f"https://a.test/g/?code={code}#{fingerprint}"
        os.kill(first := gateway_of(server.process.pid), signal.SIGKILL)
        wait_until(lambda: has_ended(first))
        assert knock(rendezvous.url, code, "198.51.100.6", None) == ""
        second = gateway_of(server.process.pid)
        server.process.kill()
        wait_until(lambda: has_ended(second))


def has_ended(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True


@pytest.mark.parametrize(
    ("options", "words"),
    [({"browsers": True}, "need a rendezvous"), ({"browsers": "yes"}, "URL of the game's site")],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        ft.host(Walk(), HERE, **options)


def test_the_rendezvous_serves_a_site_and_nothing_around_it(tmp_path):
    (site := tmp_path / "site").mkdir()
    large = os.urandom(12_000_000)
    files = {"index.html": b"page", "big.wasm": large, ".env": b"secret", "../key": b"secret"}
    for name, data in files.items():
        (site / name).write_bytes(data)

    def get(path, pause_s=0.0, **headers):
        with contextlib.closing(http.client.HTTPConnection(service.address)) as connection:
            connection.request(
                "GET", path, headers={k.replace("_", "-"): headers[k] for k in headers}
            )
            time.sleep(pause_s)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    with RendezvousProgram("--site", site) as service:
        _, headers, body = get("/?code=BCDFGH", Accept_Encoding="gzip")
        assert (headers["Content-Type"], gzip.decompress(body)) == ("text/html", b"page")
        assert get("/", If_None_Match=headers["ETag"])[0] == 304
        _, headers, body = get("/big.wasm", pause_s=1.5)
        assert (headers["Content-Type"], body == large) == ("application/wasm", True)
        for path in (
            "/.env",
            "/../key",
            "/%2e%2e/key",
            f"/{tmp_path}/key",
            "/%00",
            "/" + "a" * 999,
        ):
            assert get(path)[0] == 404
        assert get("/healthz")[0] == 200
        assert "Traceback" not in service.output
