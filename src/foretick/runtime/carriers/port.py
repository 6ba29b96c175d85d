"""A client's port on the real world: one socket for the server and for peers, and the clock."""

from __future__ import annotations

import os
import time

from foretick.link import Link, checked_link
from foretick.runtime.carriers.conditioner import Arrival, LinkConditioner
from foretick.runtime.carriers.udp import Udp
from foretick.transport import Address

_MOST_PER_FRAME = 2048  # so that a flood cannot hold up the game's loop


class SocketPort:
    def __init__(self) -> None:
        self.epoch = time.time() - time.perf_counter()
        self._udp = Udp()
        self._udp.keep_arrival_times()
        self._link: Link | None = None
        self._detour: LinkConditioner | None = None
        self._read_at = time.perf_counter()
        self._closed = False

    @property
    def link(self) -> Link | None:
        return self._link

    @link.setter
    def link(self, link: Link | None) -> None:
        checked_link(link)
        self._link = link
        if self._detour is not None:
            self._detour.change(link or Link())  # it stays, for what is in flight
        elif link is not None and not self._closed:
            self._detour = LinkConditioner(self._udp, link)

    def now(self) -> float:
        return time.perf_counter()

    def entropy(self, count: int, /) -> bytes:
        return os.urandom(count)

    def receive(self) -> list[Arrival]:
        if self._closed:
            return []
        received = self._udp.receive_timed(_MOST_PER_FRAME)
        now = time.perf_counter()
        epoch = time.time() - now
        arrivals = []
        when = self._read_at
        for unix_time, datagram, address in received:
            when = min(max(when, unix_time - epoch), now)  # the wall clock may have been set
            arrivals.append((when, datagram, address))
        self._read_at = now
        return arrivals if self._detour is None else self._detour.receive(arrivals, now)

    def send(self, datagram: bytes, address: Address) -> None:
        if self._detour is None:
            self._udp.send([(datagram, address)])
        else:
            self._detour.send(datagram, address)

    def stopwatch(self, entity_steps: int) -> float:
        return time.perf_counter()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if self._detour is not None:
                self._detour.close()
            self._udp.close()
