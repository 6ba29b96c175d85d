"""`Match`: a server and its clients in one process, seeded and faster than real time."""

from __future__ import annotations

import contextlib
import math
import os
from contextlib import closing
from typing import Any, Generic, Self, TypeVar, overload

from foretick.client.client import Client, idle
from foretick.client.connection import Disconnected
from foretick.client.identity_file import IdentityPath, load_identity
from foretick.client.joining import Destination, Joining
from foretick.lab.network import SERVER_ADDRESS, LabCarrier, LabClock, Network
from foretick.link import Link, checked_link
from foretick.model.game import Game, I, World
from foretick.replay.recorder import Recorder
from foretick.saves.saver import Saver
from foretick.server.authority import ENDED
from foretick.server.options import ServerOptions
from foretick.server.server import Server
from foretick.transport import Identity
from foretick.world.compiled import mention_fallback
from foretick.world.state import entity_count

G_co = TypeVar("G_co", bound=Game[Any], covariant=True)

JOIN_FRAME_S = 1 / 120
ROUNDING_S = 1e-9  # so that sixty advances of 1/60 reach the tick that is due at 1
# The virtual clock outruns any disk, so it waits for a small world's save, which a test may read.
SMALL_WORLD, SAVE_WAIT_S = 1000, 0.5


class Match(Generic[G_co]):
    """A whole match on a simulated network. It takes the options of `ft.serve`.

    No clock is read, so "auto" prediction takes each entity's step to cost `entity_step_us`.
    """

    def __init__(
        self,
        game: G_co,
        seed: int = 0,
        *,
        password: str | None = None,
        max_players: int = ServerOptions.max_players,
        share_inputs: bool = False,
        max_byte_rate: float = ServerOptions.max_byte_rate,
        max_future_ms: float | None = None,
        max_rewind_ms: float = ServerOptions.max_rewind_ms,
        record: str | os.PathLike[str] | None = None,
        save: str | os.PathLike[str] | None = None,
        entity_step_us: float = 4.0,
    ) -> None:
        options = ServerOptions.from_arguments(locals())
        mention_fallback()
        self._game_type = type(game)
        self._clock = LabClock(entity_step_us / 1e6)
        self._network = Network(seed, self._clock)
        with contextlib.ExitStack() as files:
            self._saver = None if save is None else files.enter_context(closing(Saver(save, game)))
            self._server = self._new_server(game, options)
            if record is not None:
                files.callback(Recorder(self._server, record).close)
            self._files = files.pop_all()
        self._carriers: dict[Client[Any], LabCarrier] = {}
        self._frozen_until = self._busy_until = 0.0
        self._tick_rate, self._tick_cost_s = self._server.authority.game.tick_rate, 0.0
        self._is_world_lent = False

    def _new_server(self, game: Game[Any], options: ServerOptions) -> Server:
        generator = self._network.generator()
        saved = None if self._saver is None else self._saver.loaded
        if saved is not None:  # Otherwise the same seed would give a guest a saved guest's account.
            generator.seed(f"{generator.random()} {saved.state.tick}")
        epoch, entropy = self._clock.epoch, generator.randbytes
        server = Server(game, options, 0.0, epoch=epoch, entropy=entropy, saved=saved)
        if self._saver is not None:
            self._saver.follow(server)
        return server

    def close(self) -> None:
        """Ends the match, and finishes its replay and its save if it has them.

        The clock does not move. Reliable data that is lost is sent again if `advance` moves it.
        """
        try:
            self._deliver(self.time)
            self._allow_for_changes()
            self._server.stop(self._server.authority.stop_reason or ENDED, self.time)
        finally:
            self._flush(self.time)
            self._files.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def world(self: Match[Game[I]]) -> World[I]:
        """The server's own world, with nothing hidden or predicted."""
        self._is_world_lent = True
        return self._server.world

    @property
    def time(self) -> float:
        """Seconds on the virtual clock."""
        return self._clock.seconds

    def join(
        self,
        name: str = "Player",
        *,
        link: Link | None = None,
        password: str | None = None,
        prediction: str = "auto",
        share_inputs: bool = False,
        fair: bool = False,
        clock_speed: float = 1.0,
        identity: IdentityPath | None = None,
        host: bool = False,
        wait: bool = True,
    ) -> Client[G_co]:
        """Advances the clock until the client is admitted. The others stay connected, idle.

        With `fair`, the client's link is delayed as that of a fair host is. With a
        `clock_speed` of 1.01, its clock runs 1% faster than the server's. With `host`, the player
        is the host, and the match ends when they leave. With `wait=False` the clock does not move,
        and the client joins in its own `update`.
        """
        _check_speed(clock_speed, "clock_speed", 0.5, 2)
        key = None if identity is None else load_identity(identity)
        carrier = self._network.open(checked_link(link), clock_speed)
        if host:
            key = key or Identity(carrier.entropy(32), is_kept=False)
            self._server.clients.expect_host(key.account)
        joining = Joining(
            self._game_type,
            carrier,
            carrier.own_clock,
            carrier.entropy,
            Destination(SERVER_ADDRESS, password=password, identity=key),
            name=name,
            prediction=prediction,
            share_inputs=share_inputs,
            fair=fair,
        )
        self._carriers = {c: each for c, each in self._carriers.items() if not each.closed}
        while wait and joining.poll() is None:
            self._advance(JOIN_FRAME_S)
            for other in self._carriers:
                with contextlib.suppress(Disconnected):  # its own `update` will say so
                    idle(other)
        self._carriers[joining.client] = carrier
        return joining.client

    def advance(self, seconds: float) -> None:
        """Moves the clock. A client does nothing but in its own `update`.

        If a message was undone because a value did not fit a field, this then raises that error,
        so that a test notices. The match can go on.
        """
        if not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
            raise ValueError(f"advance takes seconds, 0 or more, not {seconds!r:.60}.")
        self._advance(seconds)
        if misfit := self._server.take_misfit():
            raise misfit

    def _advance(self, seconds: float) -> None:
        clock, server = self._clock, self._server
        self._allow_for_changes()
        end = clock.seconds + seconds
        while not server.finished or self._network.closing:
            tick_at = max(server.next_tick_at, self._frozen_until, self._busy_until)
            if tick_at > end + ROUNDING_S:
                break
            self._deliver(tick_at)
            clock.seconds, self._busy_until = tick_at, tick_at + self._tick_cost_s
            self._network.poll_closing()
            try:
                server.advance(tick_at)
            finally:
                self._flush(self._busy_until)
        if server.closed:  # As a real server's do, its files end with it.
            self._files.close()
        elif self._saver is not None and entity_count(server.authority.state) < SMALL_WORLD:
            self._saver.wait(SAVE_WAIT_S)
        self._deliver(end)
        clock.seconds = max(end, clock.seconds)

    def freeze(self, seconds: float) -> None:
        """Stalls the server for the next so many seconds. What is sent to it meanwhile is lost."""
        self._frozen_until = self._clock.seconds + seconds

    def slow(self, speed: float) -> None:
        """Makes ticks take so long that the server keeps this share of its rate. 1 ends that."""
        _check_speed(speed, "slow's speed", 0.01, 1)
        self._tick_cost_s = 1 / (speed * self._tick_rate) if speed < 1 else 0.0

    @overload
    def link(self, client: Client[Any], link: Link | None, /) -> None: ...
    @overload
    def link(self, client: Client[Any], other: Client[Any], link: Link, /) -> None: ...

    def link(self, client: Client[Any], *rest: Any) -> None:
        """Changes a client's link to the server, or sets the direct one between two clients."""
        if len(rest) == 1:
            self._carrier_of(client).link = checked_link(rest[0])
        elif len(rest) == 2:
            one, other = self._carrier_of(client), self._carrier_of(rest[0])
            self._network.link_directly(one, other, checked_link(rest[1]) or Link())
        else:
            raise TypeError("Write match.link(client, link) or match.link(client, other, link).")

    def _carrier_of(self, client: Client[Any]) -> LabCarrier:
        if client not in self._carriers:
            raise ValueError(f"{client!r:.60} is not a client of this match.")
        return self._carriers[client]

    def _allow_for_changes(self) -> None:
        """A test may have changed the world, and undoing a message must not undo that too."""
        if self._is_world_lent:
            self._server.authority.mark_changed()

    def _deliver(self, until: float) -> None:
        """Hands on what has reached the hub by then, to the server or to another client."""
        for arrival, packet in self._network.take_from_clients(until):
            datagram, origin, destination = packet
            if destination != SERVER_ADDRESS:
                self._network.send_to_client(packet, arrival)
            elif arrival >= self._frozen_until:
                read_at = max(arrival, self._busy_until)
                self._server.receive(datagram, origin, read_at)
                self._flush(read_at)

    def _flush(self, now: float) -> None:
        for datagram, address in self._server.outbox:
            self._network.send_to_client((datagram, SERVER_ADDRESS, address), now)
        self._server.outbox.clear()


def _check_speed(speed: float, name: str, least: float, most: float) -> None:
    if not (isinstance(speed, int | float) and least <= speed <= most):
        raise ValueError(f"{name} must be from {least} to {most}, not {speed!r:.60}.")
