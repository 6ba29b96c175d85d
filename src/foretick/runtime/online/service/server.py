"""The rendezvous's sockets: WebSocket, the health check and a site on TCP, and STUN on UDP."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

import websockets.asyncio.server as websocket_server
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from foretick.runtime.carriers.udp import CannotListen, UdpCarrier
from foretick.runtime.online import signalling, stun
from foretick.runtime.online.service import limits
from foretick.runtime.online.service.directory import Directory, RendezvousOptions, Visitor
from foretick.runtime.online.service.files import SiteFiles
from foretick.runtime.online.service.limits import Refused, SubscriberQuota, SubscriberRate
from foretick.runtime.online.signalling import Farewell, Greeting, Signal
from foretick.transport.address import describe

log = logging.getLogger("foretick.rendezvous")

HEALTH_PATH = "/healthz"

_NOT_FOUND = "This is a rendezvous for Foretick games. Only with --site does it serve a page.\n"
_GUESTS_AT_ONCE = 96  # connections of one subscriber, beside those of its hosts
_CONNECTIONS_PER_S = 4.0
_STUN_REQUESTS = (128, 32.0)  # from one subscriber, as (burst, per second)
_HANDSHAKE_S = 5.0
_GUEST_S = 15.0  # only a host may stay for longer
_PING_S = 30.0
_MOST_UNSENT_BYTES = 2**16
_PORTS_TO_TRY = 8


class Rendezvous(asyncio.DatagramProtocol):
    """The service. It has its ports once it is made, and answers on them during `run`."""

    def __init__(
        self,
        address: tuple[str, int],
        options: RendezvousOptions,
        *,
        public_address: tuple[str, int] = ("", 0),
        proxies: Sequence[limits.Network] = (),
        site: Path | None = None,
    ) -> None:
        self._udp, self._tcp = _listen(*address)
        self.address = self._udp.address
        self._directory = Directory(options)
        self._proxies = proxies
        self._site = None if site is None else SiteFiles(site)
        self._downloads: set[asyncio.Transport] = set()
        stun_host, stun_port = public_address
        self._greeting = Greeting(signalling.VERSION, stun_host, stun_port or self.address[1])
        most = options.max_hosts_per_address + _GUESTS_AT_ONCE
        self._sockets = SubscriberQuota(2 * most)  # with room to tell those who are over `_open`
        self._open = SubscriberQuota(most)
        self._opened = SubscriberRate(most, _CONNECTIONS_PER_S)
        self._stun_rate = SubscriberRate(*_STUN_REQUESTS)
        self._stun_answers = 0
        self._refusals: Counter[str] = Counter()
        self._warned_of_proxy = False

    async def run(self, stop: asyncio.Event, on_ready: Callable[[], object]) -> None:
        _allow_many_sockets()
        loop = asyncio.get_running_loop()
        datagrams, _ = await loop.create_datagram_endpoint(lambda: self, sock=self._udp.socket)
        with contextlib.closing(datagrams):
            async with websocket_server.serve(
                self._attend,
                sock=self._tcp,
                backlog=1024,
                create_connection=_counted_by(self._sockets, self._proxies),
                process_request=self._answer_http,
                server_header=None,
                compression=None,
                max_size=signalling.MAX_BYTES,
                max_queue=4,
                open_timeout=None,  # it would cut a download short, so `CountedSocket` has one
                close_timeout=1,
                ping_interval=_PING_S,
                ping_timeout=_PING_S,
                logger=_quiet_logger(),
            ):
                on_ready()
                await stop.wait()
                for transport in list(self._downloads):
                    transport.abort()

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        ip = limits.plain_ip(addr[0])
        if self._stun_rate.spend(ip, time.monotonic()):
            response = stun.answer(data, (ip, addr[1]))
            if response is not None:
                self._stun_answers += 1
                with contextlib.suppress(OSError):  # asyncio would queue it, without limit
                    self._udp.socket.sendto(response, addr)

    def collect(self) -> Iterator[Any]:
        """The metrics, for a Prometheus registry. No label comes from a visitor."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        name, directory = "foretick_rendezvous_{}".format, self._directory
        yield GaugeMetricFamily(name("hosts"), "Live codes", len(directory.listings))
        yield CounterMetricFamily(name("joins"), "Guests introduced", directory.introductions)
        yield CounterMetricFamily(name("stun_answers"), "STUN answers", self._stun_answers)
        refusals = CounterMetricFamily(name("refusals"), "Connections refused", labels=["cause"])
        for cause, count in dict(self._refusals).items():
            refusals.add_metric([cause], count)
        yield refusals

    async def _answer_http(
        self, websocket: websocket_server.ServerConnection, request: Request
    ) -> Response | None:
        """Answers whatever is not a WebSocket."""
        if "Upgrade" in request.headers:
            return None
        if request.path == HEALTH_PATH:
            return websocket.respond(HTTPStatus.OK, "ok\n")
        if self._site is not None and (path := self._site.find(request)):
            self._downloads.add(websocket.transport)
            with contextlib.suppress(OSError):
                await self._site.send(path, request, websocket)
            self._downloads.discard(websocket.transport)
            websocket.transport.abort()  # so that the response below goes nowhere
            await websocket.wait_closed()
        return websocket.respond(HTTPStatus.NOT_FOUND, _NOT_FOUND)

    async def _attend(self, websocket: websocket_server.ServerConnection) -> None:
        def send(signal: Signal) -> None:
            """It never waits, so one who does not read cannot hold up another."""
            if websocket.transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
                websocket.transport.abort()
            else:
                websocket_server.broadcast([websocket], signalling.encode(signal))

        visitor = Visitor(self._ip_of(websocket), send, websocket.transport.abort)
        try:
            with self._place_for(visitor):
                send(self._greeting)
                await self._converse(websocket, visitor)
        except Refused as refused:
            self._refusals[refused.cause] += 1
            log.debug("Refused %s: %s", visitor.ip, refused)
            send(Farewell(str(refused)))
        except (ConnectionClosed, TimeoutError):
            pass

    @contextlib.contextmanager
    def _place_for(self, visitor: Visitor) -> Iterator[None]:
        if not (
            self._opened.spend(visitor.ip, time.monotonic()) and self._open.acquire(visitor.ip)
        ):
            raise Refused(
                "connections",
                "The rendezvous has too many connections from this address; try again in a minute.",
            )
        try:
            yield
        finally:
            self._open.release(visitor.ip)
            self._directory.leave(visitor)

    async def _converse(
        self, websocket: websocket_server.ServerConnection, visitor: Visitor
    ) -> None:
        async with asyncio.timeout(_GUEST_S) as timeout:
            async for text in websocket:
                try:
                    signal = signalling.decode(text)
                except ValueError:
                    raise Refused("malformed", "The rendezvous could not read a message.") from None
                self._directory.receive(visitor, signal, time.time())
                if isinstance(signal, signalling.Register):
                    timeout.reschedule(None)

    def _ip_of(self, websocket: websocket_server.ServerConnection) -> str:
        assert websocket.request is not None
        peer = limits.plain_ip(websocket.remote_address[0])
        forwarded_for = websocket.request.headers.get_all("X-Forwarded-For")
        if forwarded_for and not self._proxies and not self._warned_of_proxy:
            self._warned_of_proxy = True
            log.warning("If %s is your proxy, name it with --proxy, or all share its limits.", peer)
        return limits.client_ip(peer, forwarded_for, self._proxies)


def _counted_by(
    quota: SubscriberQuota, proxies: Sequence[limits.Network]
) -> type[websocket_server.ServerConnection]:
    class CountedSocket(websocket_server.ServerConnection):
        """Counts from the moment that it is accepted, since it may never send its request."""

        _counted: str | None = None

        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            self.loop.call_later(_HANDSHAKE_S, self._end_unless_asked)
            peer = transport.get_extra_info("peername")
            ip = None if peer is None else limits.plain_ip(peer[0])
            if ip is not None and limits.is_proxy(ip, proxies):
                return
            if ip is not None and quota.acquire(ip):
                self._counted = ip
            else:
                self.transport.abort()

        def _end_unless_asked(self) -> None:
            if self.request is None:
                self.transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            if self._counted is not None:
                quota.release(self._counted)

    return CountedSocket


def _listen(host: str, port: int) -> tuple[UdpCarrier, socket.socket]:
    tries_left = 1 if port else _PORTS_TO_TRY  # a free UDP port may be taken for TCP
    while True:
        udp = UdpCarrier(host, port)
        try:
            both = udp.address[0] == "::"
            tcp = socket.create_server(udp.address, family=udp.socket.family, dualstack_ipv6=both)
        except OSError as error:
            udp.close()
            if not (tries_left := tries_left - 1):
                why = (error.strerror or "").partition(" (")[0]
                raise CannotListen(
                    f"Cannot listen on TCP {describe(udp.address)}: {why}."
                ) from None
        else:
            return udp, tcp


def _allow_many_sockets() -> None:
    """Each host holds one, and many systems start a process with a limit of 1,024."""
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _quiet_logger() -> logging.Logger:
    """websockets logs each connection and each failed handshake, so anyone could fill the log."""
    logger = logging.getLogger("foretick.rendezvous.websockets")
    logger.setLevel(logging.ERROR)
    logger.addFilter(lambda record: "opening handshake" not in str(record.msg))
    return logger
