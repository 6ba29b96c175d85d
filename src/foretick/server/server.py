"""The server: datagrams and the time in, datagrams out.

Each tick it takes one input per player, steps the present, and sends each client a snapshot. It
never waits for anyone.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.server.authority import Present
from foretick.server.clients import Lobby
from foretick.server.options import Options
from foretick.server.remote_client import take_inputs, tell_all
from foretick.server.replication.index import Scene
from foretick.server.replication.training import Tutor
from foretick.transport import Address, Entropy, Listener, Outbox
from foretick.world.packing.packer import FieldError
from foretick.world.world import Emitted

log = logging.getLogger("foretick.server")

MAX_CATCH_UP_S = 0.25  # after a longer stall the lost time is let go, not replayed in a burst


class Server:
    def __init__(
        self, game: Game[Any], options: Options, now: float, *, epoch: float, entropy: Entropy
    ) -> None:
        if not isinstance(game, Game):
            hint = f"; write {game.__name__}()" if isinstance(game, type) else ""
            raise TypeError(f"A server needs an instance of an ft.Game, not {game!r:.60}{hint}.")
        self.outbox: Outbox = []
        self.closed = False
        self.after_step: list[Callable[[list[Emitted]], None]] = []  # each gets the tick's events
        self.next_tick_at = now
        self.listener = Listener(
            self.outbox,
            now,
            epoch=epoch,
            entropy=entropy,
            max_sessions=options.max_players,
            password=options.password,
            token_key=options.token_key,
            public_address=options.public_address,
        )
        self.present = Present(game, int.from_bytes(entropy(7), "big"), self._kick)
        self.world = self.present.world
        self._tutor = Tutor(self.present.schema, game.tick_rate)
        self.lobby = Lobby(self.listener, self.present, self._tutor.untrained, options)
        self._scene = Scene(game, self.present.schema, self.world)
        self._tick_s = 1 / game.tick_rate
        self._now = self._next_second_at = now
        self._late_ticks = 0  # in this second

    def receive(self, datagram: bytes, address: Address, now: float) -> None:
        received = self.listener.receive(datagram, address, now)
        if received is not None:
            session, payload = received
            seat = self.lobby.by_session.get(session)
            if payload and seat is not None:
                seat.receive(payload, self.world.tick, self.next_tick_at, now)
            if session.inbox:
                self.lobby.unread[session] = None

    def advance(self, now: float) -> None:
        """Makes a tick if one is due. If the game raises, the clients and the caller are told."""
        if self.closed or now < self.next_tick_at:
            return
        if now - self.next_tick_at > MAX_CATCH_UP_S:
            self.next_tick_at = now
            for seat in self.lobby.seats:
                seat.arrivals.hurry()
        self._now = now
        try:
            self._tick(self.next_tick_at, now)
        except Exception as error:
            log.exception("The game failed at tick %d.", self.world.tick)
            # Other errors may quote the server's secrets, so only their type leaves it.
            cause = error if isinstance(error, FieldError) else f"{type(error).__name__}."
            self.close(f"The server stopped because its game failed: {cause}", now)
            raise
        self.next_tick_at += self._tick_s

    def close(self, reason: str, now: float) -> None:
        if not self.closed:
            self.closed = True
            self.lobby.close(reason, now)

    def _tick(self, tick_at: float, now: float) -> None:
        self.lobby.update(now)
        if now >= self._next_second_at:
            self._next_second_at = now + 1
            self.lobby.every_second(self._late_ticks, now)
            self._late_ticks = 0
        self._late_ticks += now - tick_at > self._tick_s
        if self.present.start_over():
            self._scene = Scene(self.present.game, self.present.schema, self.world)
            self.lobby.restart()
        self.present.run_hooks()
        seats = self.lobby.seats
        events = self.present.step(take_inputs(seats, self.world.tick + 1))
        for watcher in self.after_step:
            watcher(events)
        self._scene.update(self.present.frame, events)
        tell_all(seats, self._scene, tick_at, now)
        if self.lobby.introducer.sharers:
            self.lobby.introducer.update(now)
        self._tutor.update(self.present.frame, seats)

    def _kick(self, player: Player, reason: str) -> None:
        self.lobby.kick(player, reason, self._now)
