"""The server: datagrams and the time in, datagrams out. `Server._tick` is the whole of a tick.

Each tick it takes one input for each player, steps the world, and sends each client a snapshot. It
never waits for anyone. `world/input_queue.py` decides what becomes of a late or missing input, and
`replication/interest.py` what each client may see.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.server.authority import AuthoritativeWorld, SavedMatch
from foretick.server.clients import Clients
from foretick.server.fair_delay import send_fair_delay
from foretick.server.log import MisfitLog, log
from foretick.server.options import ServerOptions
from foretick.server.pace import ServerPace
from foretick.server.replication.index import WorldIndex
from foretick.server.replication.training import CodebookTrainer
from foretick.server.rounds import Rounds
from foretick.server.shared_prediction import SharedPrediction
from foretick.server.shots.shots import Shots
from foretick.transport import Address, Arrival, Entropy, Listener, Outbox
from foretick.wire import messages
from foretick.world.packing.packer import FieldError
from foretick.world.world import Emitted

_LINGER_EVERY_S = 0.005


def check_game(game: object) -> None:
    if not isinstance(game, Game):
        hint = f"; write {game.__name__}()" if isinstance(game, type) else ""
        raise TypeError(f"A server needs an instance of an ft.Game, not {game!r:.60}{hint}.")


class Server:
    """Runs one match. It does no I/O: call `receive` and `advance`, and send its `outbox`."""

    def __init__(
        self,
        game: Game[Any],
        options: ServerOptions,
        now: float,
        *,
        epoch: float,
        entropy: Entropy,
        saved: SavedMatch | None = None,
    ) -> None:
        check_game(game)
        self.outbox: Outbox = []
        self.closed = False
        self.finished = False  # it is closed, and no client's last words are still on their way
        self.game_failed = False
        self.after_step: list[Callable[[list[Emitted]], None]] = []  # each gets the tick's events
        self.after_hooks: list[Callable[[], None]] = []  # before a step, with no restart due
        self.after_stop: list[Callable[[], None]] = []  # just after `on_stop`
        self.next_tick_at = now
        self.listener = Listener(
            self.outbox,
            now,
            epoch=epoch,
            entropy=entropy,
            max_sessions=options.max_players,
            password=options.password,
            token_key=options.token_key,
            token_lifetime_s=options.token_lifetime_s,
            public_address=options.token_address,
        )
        seed = int.from_bytes(entropy(7), "big")
        self.authority = AuthoritativeWorld(game, seed, self._kick, saved=saved)
        self.world, game = self.authority.world, self.authority.game
        self._trainer = CodebookTrainer(self.authority.schema, game.tick_rate)
        self.clients = Clients(self.listener, self.authority, self._trainer.untrained, options)
        self._rounds = Rounds(self.listener, self.clients)
        for player in self.authority.roster.players:
            if not player.is_bot:  # Only a saved match begins with people in it.
                self.clients.absentees.add(player, now)
        self.authority.furthest_lead = self.clients.furthest_lead
        self._max_future_ms = options.max_future_ms
        self.shots: Shots | None = None
        if self.authority.schema.input.aimed:
            self.shots = Shots(self.authority, self.clients, options.max_rewind_ms)
        self._begin_world()
        self._tick_s = 1 / game.tick_rate
        self._pace = ServerPace(self._tick_s)
        self._now = self._next_second_at = now
        self._late_ticks = 0  # in this second
        self._misfit_log = MisfitLog(now)
        self._first_misfit: Exception | None = None
        self._is_mid_tick = False  # It stays true if Ctrl-C or `sys.exit` cuts a tick short.

    def receive(self, datagram: bytes, address: Address, now: float) -> None:
        self._rounds.receive(datagram, address, self.authority.state.tick, self.next_tick_at, now)

    def receive_all(self, arrivals: Sequence[Arrival], now: float) -> None:
        """As `receive` for each. With many clients it is quicker, since it sees who is next."""
        self._rounds.receive_all(arrivals, self.authority.state.tick, self.next_tick_at, now)

    def advance(self, now: float) -> None:
        """Makes a tick if one is due. If the game raises, the clients and the caller are told."""
        if self.closed:
            self.finished = not self.listener.linger(now)
            self.next_tick_at = now + _LINGER_EVERY_S
        if now < self.next_tick_at:
            return
        self._keep_pace(now)
        self._now = now
        with self._closing_on_failure(now):
            self._is_mid_tick = True
            self._tick(self.next_tick_at, now)
            self._is_mid_tick = False
        self.next_tick_at += self._tick_s
        if self.authority.stop_reason is not None:
            self.stop(self.authority.stop_reason, now)

    def stop(self, reason: str, now: float) -> None:
        """Closes in good order: the last messages, `on_stop`, and then the events of both."""
        if not self.closed and not self._is_mid_tick:  # Half a tick's world must not be saved.
            self._now = now
            with self._closing_on_failure(now):
                self.clients.read_last_messages(now)
                self._run_hooks(now)
                self.authority.run_last_hook()
                for watcher in self.after_stop:
                    watcher()
                for remote in self.clients.remotes:
                    self.clients.send_last_events(remote)
        self.close(reason, now)

    @contextmanager
    def _closing_on_failure(self, now: float) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.game_failed = True
            log.exception("The game failed at tick %d.", self.world.tick)
            # Other errors may quote the server's secrets, so only their type leaves it.
            cause = error if isinstance(error, FieldError) else f"{type(error).__name__}."
            self.close(f"The server stopped because its game failed: {cause}", now)
            raise

    def close(self, reason: str, now: float) -> None:
        """Runs no more of the game. Go on calling `receive` and `advance` until `finished`."""
        if not self.closed:
            self.closed, self.next_tick_at = True, now
            self.clients.close(reason, now)

    def take_misfit(self) -> Exception | None:
        """The first value since the last call that did not fit a field, and so undid a message."""
        misfit, self._first_misfit = self._first_misfit, None
        return misfit

    def _keep_pace(self, now: float) -> None:
        late_s, was_slow = now - self.next_tick_at, self._pace.slowness > 0
        lost_s = self._pace.let_go_s(late_s, now)
        self._late_ticks += late_s > self._tick_s or lost_s > 0
        if lost_s or was_slow:
            self.next_tick_at += lost_s
            for remote in self.clients.remotes:
                remote.input_timing.add_lost_time(lost_s, self._pace.slowness)

    def _tick(self, tick_at: float, now: float) -> None:
        self.clients.update(now)
        if now >= self._next_second_at:
            self._every_second(now)
        if (kept_tables := self.authority.start_over()) is not None:
            self.clients.restart(kept_tables)
            self._begin_world()
        self._run_hooks(now)
        # A restart that a hook has asked for follows this tick's step. In a save made here it would
        # come before that step, so the save waits for the next tick.
        if not self.authority.is_restart_due:
            for call in self.after_hooks:
                call()
        inputs = self._rounds.take_inputs(self.authority.state.tick + 1)
        if self.shots is not None:
            self.shots.before_step(inputs)
        events = self.authority.step(inputs)
        for watcher in self.after_step:
            watcher(events)
        state = self.clients.revisions.for_wire(self.authority.state)
        self._index.update(state, events)
        self._rounds.send_snapshots(self._index, self._prediction, tick_at, now)
        if self.shots is not None:
            self.shots.after_snapshots()
        if self.clients.peer_broker.sharers:
            self.clients.peer_broker.update(now)
        self._trainer.update(state, self.clients.remotes)

    def _run_hooks(self, now: float) -> None:
        self.authority.run_hooks()
        for player, error in self.authority.take_misfits():
            self._misfit_log.add(player, error, now)
            self._first_misfit = self._first_misfit or error

    def _every_second(self, now: float) -> None:
        if self._prediction.review_offer(self._late_ticks, now):
            self.clients.announce(messages.ServerLimits(self._prediction.max_ticks))
        self.clients.expel_laggards(now)
        send_fair_delay(self.clients.remotes)
        self._next_second_at, self._late_ticks = now + 1, 0

    def _begin_world(self) -> None:
        """Makes the parts that depend on the game's settings, which a restart may change."""
        self._index = WorldIndex(self.authority.game, self.world, self.authority.store)
        self._prediction = SharedPrediction(self.authority, self._max_future_ms)
        if self.shots is not None:
            self.shots.begin_world(self._prediction)
        self.clients.announce(messages.ServerLimits(self._prediction.max_ticks))

    def _kick(self, player: Player, reason: str) -> None:
        self.clients.kick(player, reason, self._now)
