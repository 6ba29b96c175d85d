"""The carrier of a server that takes browsers. It runs the gateway, and passes on its datagrams.

WebRTC in Python costs more than the server's own work for a player, so it has its own process, and
cannot hold up a tick. If that dies, the next offer starts another, and its guests rejoin.
"""

from __future__ import annotations

import contextlib
import json
import logging
import math
import multiprocessing
import socket
from multiprocessing.process import BaseProcess

from foretick.runtime.browser import frames
from foretick.runtime.carriers.udp import enlarge_buffers
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import signalling
from foretick.runtime.online.registration import RegisteredCarrier
from foretick.runtime.online.signalling import Answer, IceCandidate, Offer
from foretick.runtime.spawning import free_to_spawn, without_the_main_script
from foretick.transport import Arrival, IpAddress, Outbox
from foretick.transport.address import BrowserAddress

log = logging.getLogger("foretick.server")

_RESTART_S = 5.0  # at least this long between two restarts
_STOP_S = 1.0


class GatewayCarrier:
    """Adds the guests in browsers to those of a `RegisteredCarrier`."""

    def __init__(self, registered: RegisteredCarrier, address: IpAddress, max_players: int) -> None:
        """The gateway keeps to the interfaces of the server's own `address`."""
        self._registered = registered
        self._socket, self._gateways_socket = _socket_pair()
        self._arguments = self._gateways_socket, address, max_players
        self._process = self._start()
        self._restart_at = -math.inf
        self.wait = registered.wait
        registered.on_browser = self._on_signal

    def receive(self, most: int, /) -> list[Arrival]:
        arrivals, now = self._registered.receive(most), SystemClock.now()
        for _ in range(most):
            try:
                frame = self._socket.recv(frames.MAX_BYTES)
            except OSError:
                break
            if frame.startswith(frames.DATAGRAM):
                address, datagram = frames.split(frame)
                arrivals.append((now, datagram, address))
            elif isinstance(answer := signalling.decode(frame[1:]), Answer):
                self._registered.answer(answer)
        return arrivals

    def send(self, outbox: Outbox, /) -> None:
        others: Outbox = []
        for datagram, address in outbox:
            if isinstance(address, BrowserAddress):
                self._write(frames.head_for(address) + datagram)
            else:
                others.append((datagram, address))
        self._registered.send(others)

    def close(self) -> None:
        self._write(frames.STOP)
        self._process.join(_STOP_S)
        self._process.kill()
        self._process.join()
        self._socket.close()
        self._gateways_socket.close()

    def _start(self) -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(
            target=_run_gateway, args=self._arguments, name="foretick-gateway", daemon=True
        )
        with free_to_spawn(), without_the_main_script():
            process.start()
        return process

    def _on_signal(self, signal: Offer | IceCandidate) -> None:
        if isinstance(signal, Offer):
            if not self._process.is_alive() and SystemClock.now() >= self._restart_at:
                self._restart_at = SystemClock.now() + _RESTART_S
                code = self._process.exitcode
                log.warning("The gateway ended with exit code %s, and is started again.", code)
                self._process = self._start()
            servers = self._registered.stun_server, self._registered.relay_ip
            self._write(frames.SERVERS + json.dumps(servers).encode())
        self._write(frames.SIGNAL + signalling.encode(signal).encode())

    def _write(self, frame: bytes) -> None:
        with contextlib.suppress(OSError):  # a full buffer loses it, as any link may
            self._socket.send(frame)


def _run_gateway(server: socket.socket, address: IpAddress, max_players: int) -> None:
    from foretick.runtime.browser import gateway  # only this process loads aiortc

    gateway.main(server, address, max_players)


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    """Each is connected to the other, so that no other program can send to either."""
    one, other = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
    for each in one, other:
        enlarge_buffers(each)
        each.setblocking(False)
        each.bind(("127.0.0.1", 0))
    one.connect(other.getsockname())
    other.connect(one.getsockname())
    return one, other
