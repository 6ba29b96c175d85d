"""One WebSocket to the rendezvous. It runs on a thread, so that nothing here blocks its owner."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import ssl
import threading
from collections import deque
from dataclasses import dataclass

import websockets.asyncio.client
from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI
from websockets.uri import parse_uri

from foretick.runtime import addresses
from foretick.runtime.online import signalling
from foretick.runtime.online.signalling import Farewell, Greeting, Signal
from foretick.text import one_line
from foretick.transport import IpAddress

CONNECT_S = 5.0

_PING_S = 5.0  # this is how a host learns that the rendezvous's machine has restarted
_MOST_UNREAD = 256


@dataclass(frozen=True)
class Connected:
    """The rendezvous has answered. It has a STUN server for IPv4, for IPv6, or for each."""

    stun_servers: list[IpAddress]


def check_url(url: str) -> None:
    try:
        parse_uri(url)
    except (InvalidURI, ValueError):
        raise ValueError(
            f"{url!r:.100} is not the URL of a rendezvous: write ws://host:port or wss://host."
        ) from None


class RendezvousConnection:
    """Its `inbox` gets `Connected`, then signals, and last a `Farewell` that says why it ended."""

    def __init__(self, url: str, connect_s: float = CONNECT_S) -> None:
        self.inbox: deque[Connected | Signal] = deque(maxlen=_MOST_UNREAD)
        self._url = url
        self._uri = parse_uri(url)
        # Without any password that the URL may hold.
        self.name = f"The rendezvous at {addresses.Invite(self._uri.host, self._uri.port, None)}"
        self._outgoing: asyncio.Queue[str] = asyncio.Queue()
        # Windows' default loop would take the main thread's signals away from the game.
        self._loop = asyncio.SelectorEventLoop()
        self._task = self._loop.create_task(self._talk(connect_s))
        threading.Thread(target=self._run, name="rendezvous", daemon=True).start()

    def send(self, signal: Signal) -> None:
        with contextlib.suppress(RuntimeError):  # it has ended, as `inbox` tells
            self._loop.call_soon_threadsafe(self._outgoing.put_nowait, signalling.encode(signal))

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))

    async def _talk(self, connect_s: float) -> None:
        try:
            async with websockets.asyncio.client.connect(
                self._url,
                proxy=None,  # the rendezvous must see the address that the game's packets have
                compression=None,
                max_size=signalling.MAX_BYTES,
                open_timeout=connect_s,
                close_timeout=1,
                ping_interval=_PING_S,
                ping_timeout=_PING_S,
                happy_eyeballs_delay=0.25,
            ) as websocket:
                async with asyncio.timeout(connect_s):
                    greeting = signalling.decode(await websocket.recv())
                self.inbox.append(self._answer_to(greeting))
                sending = asyncio.create_task(self._send_all(websocket))
                try:
                    while True:
                        self.inbox.append(signalling.decode(await websocket.recv()))
                finally:
                    sending.cancel()
        except Exception as error:  # whatever it was, the owner must hear that this has ended
            self.inbox.append(Farewell(f"{self.name} {_explain(error)}."))

    async def _send_all(self, websocket: websockets.asyncio.client.ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                await websocket.send(await self._outgoing.get())

    def _answer_to(self, greeting: Signal) -> Connected | Farewell:
        if isinstance(greeting, Farewell):
            return greeting
        if not isinstance(greeting, Greeting):
            raise ValueError("the first message is no greeting")
        if greeting.version != signalling.VERSION:
            older = "the rendezvous" if greeting.version < signalling.VERSION else "this game"
            return Farewell(f"{self.name} runs another version of Foretick; update {older}.")
        try:
            found = addresses.resolve(greeting.stun_host or self._uri.host, greeting.stun_port)
        except ValueError as error:
            return Farewell(str(error))
        return Connected(list({":" in each[0]: each for each in reversed(found)}.values()))


def _explain(error: Exception) -> str:
    match error:
        case socket.gaierror() | UnicodeError():
            return "was not found: check the spelling, and the network"
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not trusted ({one_line(error.verify_message)})"
        case ssl.SSLError():
            return "does not speak TLS: check whether its URL should start with ws://"
        case OSError():
            return "cannot be reached: check its URL, that it is running, and the network"
        case ConnectionClosed():
            return "closed the connection: try again"
        case InvalidStatus():
            return f"answered with HTTP status {error.response.status_code}: check its URL"
    return "does not answer as a rendezvous does: check its URL"
