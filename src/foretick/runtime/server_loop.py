"""The server's loop: drain the carrier, make a tick if one is due, send what that produced.

- Ticks keep to absolute deadlines, so a late one does not delay the next.
- It wakes every 2 ms, and not for every datagram, so arrival times are exact to about that.
- A drain stops for a tick that is due, however much is waiting.
- What waited in the carrier through a stall is thrown away, since those inputs are stale.
- Other threads and signal handlers may call `stop` and `call_soon`, and nothing else.
"""

from __future__ import annotations

import logging
import os
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from foretick.model.game import Game
from foretick.runtime.ops.output import spooled
from foretick.server.authority import SavedMatch
from foretick.server.options import ServerOptions
from foretick.server.server import Server
from foretick.transport import Carrier, Clock

log = logging.getLogger("foretick.server")

SHUT_DOWN = "The server was shut down."
STALL_S = 1.0

_DRAIN_EVERY_S = 0.002
_LONGEST_WAIT_S = 0.1
_BATCH = 64  # datagrams to one reading of the clock


class ServerLoop:
    """Runs a `Server` in real time, over any carrier."""

    def __init__(
        self,
        game: Game[Any],
        options: ServerOptions,
        carrier: Carrier,
        clock: Clock,
        wait: Callable[[float], None] = time.sleep,
        saved: SavedMatch | None = None,
    ) -> None:
        """An empty server sleeps in `wait(seconds)`, which may return early if a datagram comes."""
        with spooled():  # The game's `start` runs here.
            self.server = Server(
                game, options, clock.now(), epoch=clock.epoch, entropy=os.urandom, saved=saved
            )
        self._carrier = carrier
        self._now = clock.now
        self._wait = wait
        self.after_tick: list[Callable[[float], object]] = []  # each is given the tick's cost in s
        self._tick_s = 1 / self.server.authority.game.tick_rate
        # The game's `start` may have taken long, and that must not count as a stall.
        self._read_at = self.server.next_tick_at = self._now()
        self._calls: deque[Callable[[], object]] = deque()
        self._stop_reason: str | None = None

    @property
    def game_failed(self) -> bool:
        """If so, the server has already logged the traceback."""
        return self.server.game_failed

    @spooled()
    def run(self) -> None:
        """Serves until `stop`, or until the game stops or raises. The clients are told why."""
        try:
            while self._stop_reason is None and not self.server.closed:
                self.run_once()
                self._sleep()
            self.server.stop(self._stop_reason or SHUT_DOWN, self.drain())
        finally:
            self.server.close(self._stop_reason or SHUT_DOWN, self._now())
            self._linger()

    def _linger(self) -> None:
        """Waits until the clients have their reliable data. The transport bounds the wait."""
        while True:
            self.server.advance(self.drain())
            self.flush()
            if self.server.finished:
                return
            time.sleep(_DRAIN_EVERY_S)

    def stop(self, reason: str = SHUT_DOWN) -> None:
        self._stop_reason = self._stop_reason or reason

    def call_soon(self, call: Callable[[], object]) -> None:
        """Runs `call` on the loop's thread, before the next tick."""
        self._calls.append(call)

    def run_once(self) -> None:
        """One pass, which never sleeps."""
        now = self.drain()
        if now >= self.server.next_tick_at:
            while self._calls:
                self._calls.popleft()()
            self.server.advance(now)
            self.flush()
            for callback in self.after_tick:
                callback(self._now() - now)

    def drain(self) -> float:
        """Hands the server what has come, and returns the time."""
        server = self.server
        # A server that is behind must still hear its players, so it has half a tick at least.
        deadline = max(server.next_tick_at, self._now() + self._tick_s / 2)
        while True:
            batch = self._carrier.receive(_BATCH)
            now = self._now()  # after the read, so that a stall in the middle of it shows
            if now - self._read_at > STALL_S:
                return self._discard_backlog(now)
            self._read_at = now
            server.receive_all(batch, now)
            if server.outbox:
                self.flush()  # here, so that answering a flood counts against the deadline too
            if len(batch) < _BATCH or now >= deadline:
                return now

    def flush(self) -> None:
        self._carrier.send(self.server.outbox)
        self.server.outbox.clear()

    def _discard_backlog(self, now: float) -> float:
        log.warning("The server stalled for %.1f s.", now - self._read_at)
        deadline = now + STALL_S / 4
        while self._carrier.receive(_BATCH) and self._now() < deadline:
            pass
        self._read_at = self._now()
        return self._read_at

    def _sleep(self) -> None:
        left_s = self.server.next_tick_at - self._now()
        if left_s <= 0:
            return
        if self.server.clients.remotes:
            time.sleep(min(left_s, _DRAIN_EVERY_S))  # on Windows, far finer than select
        else:
            self._wait(min(left_s, _LONGEST_WAIT_S))
