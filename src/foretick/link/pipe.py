"""One direction of a link, and the packets in flight on it. Times are in seconds.

A packet meets, in order: the size limit, the bandwidth queue, loss, then delay. Each is delayed on
its own, so jitter can reorder; packets that arrive together keep the order they were sent in.
"""

import math
import random
from heapq import heappop, heappush
from itertools import count
from typing import Generic, Literal, TypeVar

from foretick.link.link import Link

T = TypeVar("T")

HEADER_BYTES = 28  # IPv4 and UDP
QUEUE_LIMIT_S = 0.25  # a packet that would wait longer for bandwidth is dropped
REORDER_HOLD_MS = 50.0  # more than a tick at the usual rates, so the next packet overtakes


class Pipe(Generic[T]):
    """Delays, drops and duplicates the packets of one direction, as its `Link` says."""

    next_arrival: float
    """When the next packet arrives; infinite when none is in flight."""
    queue_ms: float
    """What the last packet waited for bandwidth."""

    def __init__(
        self, link: Link, direction: Literal["up", "down"], rng: random.Random, now: float
    ) -> None:
        self.next_arrival = math.inf
        self.queue_ms = 0.0
        self._direction = direction
        self._random = rng.random
        self._in_flight: list[tuple[float, int, T]] = []
        self._order = count()
        self._busy_until = now
        self.change(link, now)

    def change(self, link: Link, now: float) -> None:
        """Sends from now on over `link`. What is in flight keeps its arrival time."""
        self._link = link
        self._started = now
        self._track = None
        if link._trace is not None:
            self._track = link._trace.up if self._direction == "up" else link._trace.down
        self._loss_chance = link.loss
        self._after_loss, self._after_delivery = _loss_chances(link.loss, link.burst)
        if link.bandwidth_kbps is None:
            self._busy_until = now
            self.queue_ms = 0.0

    def put(self, item: T, size: int, now: float) -> None:
        """Sends `item`, which stands for a UDP payload of `size` bytes."""
        link = self._link
        if link.max_size is not None and size > link.max_size:
            return

        leaves = now
        if link.bandwidth_kbps is not None:
            wait = max(0.0, self._busy_until - now)
            if wait > QUEUE_LIMIT_S:
                return
            self.queue_ms = wait * 1000
            leaves += wait + (size + HEADER_BYTES) * 8 / (link.bandwidth_kbps * 1000)
            self._busy_until = leaves

        if link.loss:
            if self._random() < self._loss_chance:
                self._loss_chance = self._after_loss
                return
            self._loss_chance = self._after_delivery

        delay_ms = link.rtt_ms / 2
        if self._track is not None:
            recorded_ms = self._track.delay_ms((now - self._started) * 1000)
            if recorded_ms is None:
                return
            delay_ms += recorded_ms

        self._launch(item, leaves, delay_ms)
        if link.duplicate and self._random() < link.duplicate:
            self._launch(item, leaves, delay_ms)

    def take(self, now: float) -> list[tuple[float, T]]:
        """Everything that has arrived by `now`, as (arrival time, item), in order of arrival."""
        if now < self.next_arrival:
            return []
        in_flight = self._in_flight
        arrived = []
        while in_flight and in_flight[0][0] <= now:
            arrival, _, item = heappop(in_flight)
            arrived.append((arrival, item))
        self.next_arrival = in_flight[0][0] if in_flight else math.inf
        return arrived

    def _launch(self, item: T, leaves: float, delay_ms: float) -> None:
        link = self._link
        if link.jitter_ms:
            delay_ms = max(0.0, delay_ms + link.jitter_ms * (2 * self._random() - 1))
        if link.reorder and self._random() < link.reorder:
            delay_ms += REORDER_HOLD_MS
        arrival = leaves + delay_ms / 1000
        heappush(self._in_flight, (arrival, next(self._order), item))
        if arrival < self.next_arrival:
            self.next_arrival = arrival


def _loss_chances(loss: float, burst: float) -> tuple[float, float]:
    """Gilbert's two-state model: the chance of a loss after a loss, and after a delivery."""
    if loss == 1:
        return 1.0, 1.0
    # Independent losses already come in runs of 1 / (1 - loss); `burst` only lengthens them.
    after_loss = max(loss, 1 - 1 / burst)
    return after_loss, loss * (1 - after_loss) / (1 - loss)
