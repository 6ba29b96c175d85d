"""The gateway's process: the host's end of each browser's WebRTC channel, on aiortc.

- An offer is three checked fields, and not SDP, so a guest cannot ask for media or name a host.
- The gateway sends to a guest's own IP address, to the relay, and to whoever has sent it a check
  with the password. Any other address that guests name gets a few checks, however often they do.
- It never looks up an mDNS name, and asks only the rendezvous for STUN.
- Only the browser speaks TURN, since it alone may need TCP. Any host can send to a relayed address.
"""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import json
import logging
import multiprocessing
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable

import aioice.ice
import aioice.stun
from aiortc import (
    RTCConfiguration,
    RTCIceCandidate,
    RTCIceServer,
    RTCPeerConnection,
    RTCSessionDescription,
)

from foretick.runtime.browser import frames
from foretick.runtime.online import probes, signalling
from foretick.runtime.online.service.limits import subscriber_of
from foretick.runtime.online.signalling import Answer, IceCandidate, Offer
from foretick.runtime.signals import FROM_THE_TERMINAL
from foretick.transport import IpAddress
from foretick.transport.address import MAX_DATAGRAM, BrowserAddress, describe
from foretick.transport.rate_limit import RateLimit, TokenBucket

log = logging.getLogger("foretick.server")

TOO_MANY_OFFERS = "The host has had too many browsers knock; wait a minute and try again."
CHECKS = 4  # packets to an address that does not answer

# Each limit is (burst, per second).
_OFFERS_EACH, _OFFERS_TOTAL = (32, 0.5), (128, 8.0)
_UNPROVED_EACH, _UNPROVED_TOTAL = (2, 1 / 60), (64, 1.0)  # addresses, each of which gets CHECKS
_DATAGRAMS = (2000, 1000.0)  # from one channel, which is closed if it sends more
_CHANNELS_EACH = 32  # of one subscriber
_SPARE_CHANNELS = 64  # beyond `max_players`
_MOST_ADDRESSES = 24  # of one guest, with those that its checks have come from
_MOST_UNSENT_BYTES = 2**14  # past this a datagram is lost, as it would be on a full link
_IDLE_S = 15.0  # a guest who was away for longer opens a new channel
_WATCH_S = 0.25
_LAST_WORDS_S = 0.2
_PRIORITIES = {"srflx": 100 << 24, "relay": 1 << 24}

_OFFER = """\
v=0
o=- 0 0 IN IP4 0.0.0.0
s=-
t=0 0
a=group:BUNDLE 0
m=application 9 UDP/DTLS/SCTP webrtc-datachannel
c=IN IP4 0.0.0.0
a=mid:0
a=ice-ufrag:{0.ice_user}
a=ice-pwd:{0.ice_password}
a=fingerprint:sha-256 {0.certificate}
a=setup:actpass
a=sctp-port:5000
"""


class BrowserChannel:
    """One guest's connection, from its offer until it falls silent."""

    def __init__(
        self, offer: Offer, stun: IpAddress | None, write: Callable[[bytes], None]
    ) -> None:
        self.address = BrowserAddress(offer.source, secrets.randbits(63))
        self.candidates: asyncio.Queue[RTCIceCandidate] = asyncio.Queue()
        self._offer = offer
        self._write = write
        self._head = frames.head_for(self.address)
        self._heard_at = time.monotonic()
        self._datagrams = TokenBucket(*_DATAGRAMS)
        self._is_unwelcome = False
        # Without a list, even an empty one, aiortc would ask a public STUN server.
        servers = [] if stun is None else [RTCIceServer(f"stun:{describe(stun)}")]
        self._peer = RTCPeerConnection(RTCConfiguration(servers))
        self._data = self._peer.createDataChannel(
            "game", maxRetransmits=0, ordered=False, negotiated=True, id=0
        )
        self._data.on("message", self._on_message)
        self._peer.on("datachannel", lambda _: setattr(self, "_is_unwelcome", True))

    def send(self, datagram: bytes) -> None:
        if self._data.readyState == "open" and self._data.bufferedAmount < _MOST_UNSENT_BYTES:
            self._data.send(datagram)

    async def run(self) -> None:
        peer = self._peer
        try:
            sdp = _OFFER.format(self._offer).replace("\n", "\r\n")
            await peer.setRemoteDescription(RTCSessionDescription(sdp, "offer"))
            await peer.setLocalDescription(await peer.createAnswer())
            self._write(_framed(Answer(self._offer.token, peer.localDescription.sdp, "")))
            while self._is_alive():
                with contextlib.suppress(TimeoutError):
                    candidate = await asyncio.wait_for(self.candidates.get(), _WATCH_S)
                    await peer.addIceCandidate(candidate)
        finally:
            await peer.close()

    def _is_alive(self) -> bool:
        assert self._peer.sctp is not None
        return (
            self._data.readyState != "closed"
            and not self._is_unwelcome
            and time.monotonic() - self._heard_at < _IDLE_S
            and len(self._peer.sctp.transport.transport.getRemoteCandidates()) <= _MOST_ADDRESSES
        )

    def _on_message(self, message: bytes | str) -> None:
        self._heard_at = time.monotonic()
        is_datagram = isinstance(message, bytes) and len(message) <= MAX_DATAGRAM
        if is_datagram and self._datagrams.allows(self._heard_at):
            assert isinstance(message, bytes)
            self._datagrams.take(1)
            self._write(self._head + message)
        else:
            self._is_unwelcome = True


class Gateway:
    """Answers offers within the limits, and moves datagrams between channels and the server."""

    def __init__(self, server: socket.socket, max_players: int) -> None:
        self._server = server
        self._most_channels = max_players + _SPARE_CHANNELS
        self._by_token: dict[str, BrowserChannel] = {}
        self._by_address: dict[BrowserAddress, BrowserChannel] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stun: IpAddress | None = None
        self._relay_ip: str | None = None
        self._offers = RateLimit(secrets.token_bytes(16), _OFFERS_EACH, _OFFERS_TOTAL)
        self._unproved = RateLimit(secrets.token_bytes(16), _UNPROVED_EACH, _UNPROVED_TOTAL)
        self._stopped = asyncio.Event()

    async def run(self) -> None:
        asyncio.get_running_loop().add_reader(self._server, self._read)
        await self._stopped.wait()
        await asyncio.sleep(_LAST_WORDS_S)

    def _read(self) -> None:
        while True:
            try:
                frame = self._server.recv(frames.MAX_BYTES)
            except OSError:
                return
            match frame[:1]:
                case frames.DATAGRAM:
                    address, datagram = frames.split(frame)
                    if channel := self._by_address.get(address):
                        channel.send(datagram)
                case frames.SERVERS:
                    stun, self._relay_ip = json.loads(frame[1:])
                    self._stun = stun and tuple(stun)
                case frames.SIGNAL:
                    self._on_signal(signalling.decode(frame[1:]))
                case frames.STOP:
                    self._stopped.set()

    def _write(self, frame: bytes) -> None:
        with contextlib.suppress(OSError):
            self._server.send(frame)

    def _on_signal(self, signal: signalling.Signal) -> None:
        if isinstance(signal, Offer) and signal.token not in self._by_token:
            self._on_offer(signal)
        elif isinstance(signal, IceCandidate) and signal.token in self._by_token:
            self._on_candidate(self._by_token[signal.token], signal.address)

    def _on_offer(self, offer: Offer) -> None:
        source, subscriber = (offer.source, 0), subscriber_of(offer.source)
        held = sum(subscriber_of(each.ip) == subscriber for each in self._by_address)
        has_room = held < _CHANNELS_EACH and len(self._by_address) < self._most_channels
        if not (has_room and self._offers.allows(source, time.monotonic())):
            self._write(_framed(Answer(offer.token, "", TOO_MANY_OFFERS)))
            return
        self._offers.spend(source)
        channel = BrowserChannel(offer, self._stun, self._write)
        self._by_token[offer.token] = self._by_address[channel.address] = channel
        task = asyncio.create_task(self._attend(offer.token, channel))
        self._tasks.add(task)  # the loop itself holds a task only weakly
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, token: str, channel: BrowserChannel) -> None:
        try:
            await channel.run()
        except Exception as error:  # one guest's trouble must not end the others' play
            log.warning("The channel of %s failed: %r", channel.address, error)
        finally:
            del self._by_token[token], self._by_address[channel.address]

    def _on_candidate(self, channel: BrowserChannel, address: IpAddress) -> None:
        ip, port = address
        parsed = ipaddress.ip_address(ip)
        if ip != self._relay_ip and (parsed.is_loopback or ip != channel.address.ip):
            # A guest on this network needs no invitation: its own checks get through.
            if not (parsed.is_global and self._unproved.allows(address, time.monotonic())):
                return
            self._unproved.spend(address)
        kind = "relay" if ip == self._relay_ip else "srflx"
        channel.candidates.put_nowait(
            RTCIceCandidate(
                1, f"{kind}{port}", ip, port, _PRIORITIES[kind], "udp", kind, sdpMid="0"
            )
        )


def main(server: socket.socket, address: IpAddress, max_players: int) -> None:
    # Ctrl-C and a closed terminal reach this process too. The server decides.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(FROM_THE_TERMINAL, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    # aioice has no option for either. Left alone it listens on every interface but loopback, sends
    # its checks from each of them, and waits 5 s for any that cannot reach the STUN server.
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: _one_of_each_family(address)
    aioice.stun.RETRY_MAX = CHECKS - 1
    server.setblocking(False)
    asyncio.SelectorEventLoop().run_until_complete(Gateway(server, max_players).run())
    os._exit(0)  # closing each channel in good order would only hold up the server's exit


def _one_of_each_family(address: IpAddress) -> list[str]:
    likeliest_last = reversed(probes.local_addresses(address))
    return list({":" in ip: ip for ip, _ in likeliest_last}.values())


def _framed(answer: Answer) -> bytes:
    return frames.SIGNAL + signalling.encode(answer).encode()


def _end_with_the_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(0)
