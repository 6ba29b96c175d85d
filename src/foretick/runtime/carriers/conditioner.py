"""A simulated link laid over a real socket.

A thread sends each datagram when its delay is up. Left to the game's next frame, the link would be
slower than it says.
"""

from __future__ import annotations

import math
import random
import threading
from time import perf_counter

from foretick.link import Link, Pipe
from foretick.runtime.carriers.udp import Udp
from foretick.transport import Address

Arrival = tuple[float, bytes, Address]


class LinkConditioner:
    def __init__(self, udp: Udp, link: Link) -> None:
        now = perf_counter()
        self._udp = udp
        self._up: Pipe[tuple[bytes, Address]] = Pipe(link, "up", random.Random(), now)
        self._down: Pipe[tuple[bytes, Address]] = Pipe(link, "down", random.Random(), now)
        self._changed = threading.Condition()  # guards `_up` and `_closed`
        self._closed = False
        self._sender = threading.Thread(target=self._send_when_due, name="link", daemon=True)
        self._sender.start()

    def change(self, link: Link) -> None:
        now = perf_counter()
        self._down.change(link, now)
        with self._changed:
            self._up.change(link, now)

    def send(self, datagram: bytes, address: Address) -> None:
        with self._changed:
            now = perf_counter()
            self._up.put((datagram, address), len(datagram), now)
            self._send_up_to(now)
            self._changed.notify()

    def receive(self, arrivals: list[Arrival], now: float) -> list[Arrival]:
        """Takes what has reached the socket, and returns what has crossed the link by `now`."""
        for when, datagram, address in arrivals:
            self._down.put((datagram, address), len(datagram), when)
        return [(when, *item) for when, item in self._down.take(now)]

    def close(self) -> None:
        """What is still in flight goes at once: it ends with the client's goodbye."""
        with self._changed:
            self._send_up_to(math.inf)
            self._closed = True
            self._changed.notify()
        self._sender.join()

    def _send_when_due(self) -> None:
        with self._changed:
            while not self._closed:
                self._send_up_to(perf_counter())
                self._changed.wait(min(self._up.next_arrival - perf_counter(), 60))

    def _send_up_to(self, now: float) -> None:
        self._udp.send([item for _, item in self._up.take(now)])
