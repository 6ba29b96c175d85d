"""The authority: the server's one true world, its players and bots, and the game's hooks.

Hooks run between steps, in the order of their causes. A restart comes before them all, so every
tick, with its events, belongs to one world. No hook runs for a player before their `join` or after
their `leave`.

A message is all or nothing. Every hook and step ends by gathering a state, so a message that fails
is undone by restoring the one before it, and a message that succeeds costs nothing more.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from foretick.model.game import Game, SettingError
from foretick.model.player import Player
from foretick.model.records import Entity, Message
from foretick.server.options import MAX_PLAYERS, MAX_SETTINGS_BYTES
from foretick.wire.messages import check_settings_fit
from foretick.world.native import row_id
from foretick.world.packing.packer import FieldError
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.simulation import Simulation
from foretick.world.state import INPUTS, PLAYERS, ROOT, Rows, State
from foretick.world.world import Emitted

MISFITS = (FieldError, SettingError)  # a value does not fit the field that it was given to
MAX_PAUSE_DELAY_S = 1.0
ENDED = "The match has ended."
HOST_LEFT = "The host has ended the match."


@dataclass
class Ledger:
    """All that hooks change beside the state. Its values are immutable, so a copy preserves it."""

    game: Game[Any]
    next_world: tuple[Game[Any], frozenset[int]] | None = None  # what `restart` was given
    stop_reason: str | None = None  # the game has asked to end the match
    began_at: int = 0  # the first tick since the last restart
    last_serial: int = 0
    last_player_id: int = 0
    retired_ids: frozenset[int] = frozenset()  # no spawn may have these; see saves/loading.py
    wants_save: bool = False
    bots: tuple[Player, ...] = ()
    joined: frozenset[Player] = frozenset()  # `join` has run for these, and `leave` has not


class Checkpoint(NamedTuple):
    """A moment between two hooks, to which the authority can go back."""

    state: State
    ledger: Ledger
    players: Rows
    events: list[Emitted]
    event_count: int
    hook_count: int


class SavedMatch(NamedTuple):
    """All that the next tick depends on. The state's large values belong to this schema."""

    schema: Schema
    roster: Roster
    seed: int
    state: State
    ledger: Ledger


class AuthoritativeWorld:
    """Steps the true world, and does for it what only a server may: bots, kicks and restarts."""

    def __init__(
        self,
        game: Game[Any],
        seed: int,
        on_kick: Callable[[Player, str], None],
        schema: Schema | None = None,
        saved: SavedMatch | None = None,
    ) -> None:
        """A `saved` match has its own game, seed and schema, and `start` does not run for it."""
        if saved is not None:
            game, seed, schema = saved.ledger.game, saved.seed, saved.schema
        self.seed = seed
        self.schema = schema or Schema(type(game))
        check_settings_fit(game, MAX_SETTINGS_BYTES)
        self.roster = Roster() if saved is None else saved.roster
        self._simulation = Simulation(game, self.schema, self.roster, seed, authority=self)
        self.world, self.store = self._simulation.world, self._simulation.store
        self.furthest_lead: Callable[[], float] = lambda: 0.0  # of any client's view, in ticks
        self._on_kick = on_kick
        self._ledger = Ledger(game) if saved is None else saved.ledger
        self._old_bots: tuple[Player, ...] = ()  # the last world's, whose ids the next may reuse
        self._misfits: list[tuple[Player, Exception]] = []
        self._hooks: deque[Callable[[], object]] = deque()
        # This is the world as the last step left it.
        self.state = self._simulation.run_hook(game.start) if saved is None else self._load(saved)
        self._gathered: State | None = self.state  # the world as it is now, if that is known

    def _load(self, saved: SavedMatch) -> State:
        self._simulation.go_on_from(saved.state)
        unwelcomed = [each for each in self.roster.players if each not in self._ledger.joined]
        self._hooks += [partial(self._join, player) for player in unwelcomed]
        return self._simulation.gather()

    @property
    def game(self) -> Game[Any]:
        return self._ledger.game

    @property
    def began_at(self) -> int:
        return self._ledger.began_at

    @property
    def is_restart_due(self) -> bool:
        return self._ledger.next_world is not None

    @property
    def stop_reason(self) -> str | None:
        return self._ledger.stop_reason

    @property
    def pending_events(self) -> list[Emitted]:
        """What hooks have emitted since the last step."""
        return self._simulation.events

    def next_serial(self) -> int:
        self._ledger.last_serial += 1
        return self._ledger.last_serial

    def is_retired(self, id: int) -> bool:
        return id in self._ledger.retired_ids

    def add_player(
        self, name: str, account: str = "", *, id: int | None = None, **roles: bool
    ) -> Player:
        if len(self.roster.players) >= 2 * MAX_PLAYERS:
            raise OverflowError(f"The limit is {2 * MAX_PLAYERS} players and bots.")
        if id is None:
            id = self._ledger.last_player_id = self._ledger.last_player_id + 1
        player = self.roster.put(id, name, connected=True, **roles)
        self.roster.set_account(player, account)
        self._hooks.append(partial(self._join, player))
        return player

    def _join(self, player: Player) -> None:
        if player not in self._ledger.joined and player in self.roster.players:
            self._ledger.joined |= {player}
            self._run_hook(self.game.join, player)

    def add_bot(self, name: str) -> Player:
        bots = self._ledger.bots
        same = (bot.id for bot in self._old_bots if bot.name == name and bot not in bots)
        bot = self.add_player(name, id=next(same, None), is_bot=True)
        self.roster.set_account(bot, f"bot:{bot.id}")
        self._ledger.bots += (bot,)
        return bot

    def deliver(self, player: Player, message: Message) -> None:
        self._hooks.append(partial(self._on_message, player, message))

    def _on_message(self, player: Player, message: Message) -> None:
        if player not in self._ledger.joined:
            return
        error = self.try_hook(self.game.on_message, player, message)
        if error is not None and not isinstance(error, MISFITS):
            error = self.try_hook(self.game.on_error, player, error)
        if isinstance(error, MISFITS):
            self._misfits.append((player, error))
        elif error is not None:
            raise error

    def take_misfits(self) -> list[tuple[Player, Exception]]:
        """The sender and the error of each message that was undone for a value that did not fit."""
        misfits, self._misfits = self._misfits, []
        return misfits

    def kick(self, player: Player, reason: str) -> None:
        self._hooks.append(partial(self._on_kick, player, reason))
        self.remove_player(player)

    def remove_player(self, player: Player) -> None:
        self._hooks.append(partial(self._leave, player))

    def _leave(self, player: Player) -> None:
        if player in self._ledger.joined:
            self.roster.set_connected(player, False)
            self._run_hook(self.game.leave, player)
            self.roster.remove(player)
            self._ledger.joined -= {player}
            self._ledger.bots = tuple(bot for bot in self._ledger.bots if bot != player)
            self.store.forget_player(player.id)
            self.mark_changed()

    def restart(self, game: Game[Any], kept_tables: frozenset[int]) -> None:
        name = self.schema.name
        if type(game) is not type(self.game):
            given = f"the class {game.__name__}" if isinstance(game, type) else f"{game!r:.60}"
            raise TypeError(
                f"restart takes an instance of {name}, the game that the clients joined with,"
                f" not {given}; write {name}(...) with the new settings."
            )
        if game.tick_rate != self.game.tick_rate:
            raise ValueError(
                f"restart cannot change tick_rate from {self.game.tick_rate} to {game.tick_rate},"
                " as every client's clock runs at it; pass the same one."
            )
        check_settings_fit(game, MAX_SETTINGS_BYTES)
        self._ledger.next_world = game, kept_tables

    def start_over(self) -> frozenset[int] | None:
        """Restarts if the game has asked to, and then returns the tables that it kept."""
        ledger = self._ledger
        if ledger.next_world is None:
            return None
        (game, kept_tables), ledger.next_world = ledger.next_world, None
        ledger.game = self._simulation.game = game
        for table in set(self.schema.entity_tables) - kept_tables:
            for entity in self.store.lists[table][::-1]:
                self.world.remove(entity)
        # The counters and serials are not reset, so that no id is used twice.
        self.store.lists[ROOT][0].began_at = ledger.began_at = self.state.tick + 1
        self._old_bots, ledger.bots, ledger.joined = ledger.bots, (), frozenset()
        for bot in self._old_bots:
            self.roster.remove(bot)
        self._run_hook(game.start)
        for player in self.roster.players:
            self._join(player)
        self._forget_bots(set(self._old_bots).difference(ledger.bots))
        self._old_bots = ()
        self.mark_changed()
        return kept_tables

    def _forget_bots(self, bots: set[Player]) -> None:
        for entity in self.world.all(Entity):
            if entity.owner in bots:
                self.world.remove(entity)
        for bot in bots:
            self.store.forget_player(bot.id)

    def ticks_until_pause(self) -> int:
        return min(math.ceil(self.furthest_lead()), int(MAX_PAUSE_DELAY_S * self.game.tick_rate))

    def stop(self, reason: str) -> None:
        """Asks for the match to end after this tick. The first reason stands."""
        self._ledger.stop_reason = self._ledger.stop_reason or reason or ENDED

    def request_save(self) -> None:
        self._ledger.wants_save = True

    def take_save_request(self) -> bool:
        wants_save, self._ledger.wants_save = self._ledger.wants_save, False
        return wants_save

    def saved(self) -> SavedMatch:
        """The match as it is now, between two hooks. Nothing large is copied."""
        now = self.checkpoint()
        tables = now.state.tables.copy()
        tables[PLAYERS] = now.players
        state = State(now.state.tick, tables)
        return SavedMatch(self.schema, self.roster, self.seed, state, now.ledger)

    def run_last_hook(self) -> None:
        self._run_hook(self.game.on_stop)

    def run_hooks(self) -> None:
        while self._hooks:
            self._hooks.popleft()()

    def _run_hook(self, hook: Callable[..., None], *arguments: object) -> None:
        self._gathered = self._simulation.run_hook(hook, *arguments)

    def try_hook(self, hook: Callable[..., None], *arguments: object) -> Exception | None:
        """Runs a hook. If it fails, this undoes all that it did and returns the error."""
        checkpoint = self.checkpoint()
        try:
            self._run_hook(hook, *arguments)
        except Exception as error:
            self.restore(checkpoint)
            return error
        return None

    def mark_changed(self) -> None:
        """Says that entities may have been changed outside any hook, as a test in the lab may."""
        self._gathered = None

    def checkpoint(self) -> Checkpoint:
        state, events = self._gathered or self._simulation.gather(), self.pending_events
        return Checkpoint(
            state, copy(self._ledger), self.roster.rows, events, len(events), len(self._hooks)
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        """Goes back. No hook that was waiting at the checkpoint may have run since."""
        self._gathered, self._ledger = checkpoint.state, copy(checkpoint.ledger)
        self._simulation.game = self.game
        self._simulation.undo(checkpoint.state, checkpoint.events[: checkpoint.event_count])
        self.roster.restore(checkpoint.players)
        while len(self._hooks) > checkpoint.hook_count:
            self._hooks.pop()

    def step(self, inputs: Rows) -> list[Emitted]:
        """Makes the next tick from the clients' inputs, which are sorted by player."""
        bots = self._ledger.bots  # One that `on_bot` adds is not asked until it has joined.
        if bots and self.world.tick != self.store.lists[ROOT][0].paused_at:
            inputs = sorted([*inputs, *map(self._bot_input, bots)], key=row_id)
        self.state = self._gathered = self._simulation.step(inputs)
        return self._simulation.take_events()

    def _bot_input(self, bot: Player) -> bytes:
        controls = self.game.on_bot(self.world, bot)
        if not isinstance(controls, self.schema.input.cls):
            raise TypeError(
                f"{self.schema.name}.on_bot must return a {self.schema.input.name},"
                f" not {controls!r:.60}."
            )
        return self.store.packers[INPUTS].pack(controls, bot.id)
