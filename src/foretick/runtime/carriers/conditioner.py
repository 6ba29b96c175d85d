"""A simulated link laid over a real carrier: its delay, jitter, loss and rate.

A thread sends each datagram when its delay is up. Left to the game's next frame, the link would be
slower than it says, as it is in a browser, which has no threads.
"""

from __future__ import annotations

import math
import random
import threading
from collections.abc import Callable
from time import perf_counter, sleep

from foretick.link import Link, Pipe, checked_link
from foretick.runtime.browser import IN_BROWSER
from foretick.transport import Address, Arrival, Carrier, Outbox

_POLL_S = 0.002


class LinkConditioner:
    """A carrier that makes another one worse. It does nothing until it is given a `link`."""

    def __init__(self, carrier: Carrier) -> None:
        self._carrier = carrier
        self._link: Link | None = None
        self._up: Pipe[tuple[bytes, Address]] = Pipe(Link(), "up", random.Random(), 0.0)
        self._down: Pipe[tuple[bytes, Address]] = Pipe(Link(), "down", random.Random(), 0.0)
        self._changed = threading.Condition()  # guards `_up` and `_closed`
        self._closed = False
        self._is_on = False  # outlives a link, for what is in flight
        self._sender: threading.Thread | None = None

    @property
    def link(self) -> Link | None:
        return self._link

    @link.setter
    def link(self, link: Link | None) -> None:
        self._link = checked_link(link)
        now = perf_counter()
        self._down.change(link or Link(), now)
        with self._changed:
            self._up.change(link or Link(), now)
        self._is_on = self._is_on or link is not None
        if self._is_on and self._sender is None and not (self._closed or IN_BROWSER):
            self._sender = threading.Thread(target=self._send_when_due, name="link", daemon=True)
            self._sender.start()

    def send(self, outbox: Outbox, /) -> None:
        if not self._is_on:
            self._carrier.send(outbox)
        elif outbox or IN_BROWSER:
            with self._changed:
                now = perf_counter()
                for datagram, address in outbox:
                    self._up.put((datagram, address), len(datagram), now)
                self._send_up_to(now)
                self._changed.notify()

    def receive(self, most: int, /) -> list[Arrival]:
        if self._closed:
            return []
        arrivals = self._carrier.receive(most)
        if not self._is_on:
            return arrivals
        for when, datagram, address in arrivals:
            self._down.put((datagram, address), len(datagram), when)
        return [(when, *item) for when, item in self._down.take(perf_counter())]

    def close_after(self, poll: Callable[[], bool], /) -> None:
        """It blocks meanwhile, since the program may be about to exit."""
        try:
            while poll():
                sleep(_POLL_S)
        finally:
            self.close()

    def close(self) -> None:
        """Sends what is still in flight at once, since that ends with the client's goodbye."""
        with self._changed:
            self._send_up_to(math.inf)
            self._closed = True
            self._changed.notify()
        if self._sender is not None:
            self._sender.join()
        self._carrier.close()

    def _send_when_due(self) -> None:
        with self._changed:
            while not self._closed:
                self._send_up_to(perf_counter())
                self._changed.wait(min(self._up.next_arrival - perf_counter(), 60))

    def _send_up_to(self, now: float) -> None:
        self._carrier.send([item for _, item in self._up.take(now)])
