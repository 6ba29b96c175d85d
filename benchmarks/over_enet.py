"""Sends payloads with pyenet over loopback, in real time, through a proxy that plays a link.

`dev.py bench` installs pyenet. By hand: `pip install --no-deps pyenet`, which leaves Cython alone.
"""

import contextlib
import random
import socket
import time
from collections.abc import Iterator

import enet

from foretick.link import Link, Pipe

LOOPBACK = "127.0.0.1"
POLL_S = 0.004
CONNECT_WITHIN_S = 20.0


class Proxy:
    """One socket between the two ENet hosts. It counts the UDP payload that reaches the client."""

    def __init__(self, udp: socket.socket, server_port: int, link: Link) -> None:
        udp.bind((LOOPBACK, 0))
        udp.setblocking(False)
        self.port = udp.getsockname()[1]
        self.bytes_down = 0
        self._udp = udp
        self._server = self._client = LOOPBACK, server_port
        chance, now = random.Random(1), time.perf_counter()
        self._up: Pipe[bytes] = Pipe(link, "up", chance, now)
        self._down: Pipe[bytes] = Pipe(link, "down", chance, now)

    def pump(self) -> None:
        now = time.perf_counter()
        with contextlib.suppress(BlockingIOError):
            while True:
                datagram, origin = self._udp.recvfrom(2048)
                if origin != self._server:
                    self._client = origin
                pipe = self._down if origin == self._server else self._up
                pipe.put(datagram, len(datagram), now)
        for _, datagram in self._up.take(now):
            self._udp.sendto(datagram, self._server)
        for _, datagram in self._down.take(now):
            self.bytes_down += self._udp.sendto(datagram, self._client)


def send(payloads: list[bytes], rate: float, link: Link) -> tuple[int, list[bytes]]:
    """The UDP payload that reached the client once it was connected, and what it was handed."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        server = enet.Host(enet.Address(LOOPBACK.encode(), 0), 1, 1, 0, 0)
        client = enet.Host(enet.Address(LOOPBACK.encode(), 0), 1, 1, 0, 0)
        proxy = Proxy(udp, server.address.port, link)
        client.connect(enet.Address(LOOPBACK.encode(), proxy.port), 1)
        peers, received = [], []

        def serve_until(deadline: float) -> None:
            while time.perf_counter() < deadline:
                peers.extend(e.peer for e in _events(server, enet.EVENT_TYPE_CONNECT))
                received.extend(e.packet.data for e in _events(client, enet.EVENT_TYPE_RECEIVE))
                proxy.pump()
                time.sleep(POLL_S)

        deadline = time.perf_counter() + CONNECT_WITHIN_S
        while not peers:
            if time.perf_counter() > deadline:
                raise TimeoutError("pyenet did not connect over loopback")
            serve_until(time.perf_counter() + 0.1)
        # Its throttle would drop snapshots whenever this machine is busy, and so spoil the count.
        peers[0].packetThrottleDeceleration = 0
        proxy.bytes_down, start = 0, time.perf_counter()
        for place, payload in enumerate(payloads):
            peers[0].send(0, enet.Packet(payload, 0))  # unreliable, in order
            serve_until(start + (place + 1) / rate)
        serve_until(time.perf_counter() + link.rtt_ms / 1000)
        return proxy.bytes_down, received


def _events(host: enet.Host, kind: int) -> Iterator[enet.Event]:
    while (event := host.service(0)).type != enet.EVENT_TYPE_NONE:
        if event.type == kind:
            yield event
