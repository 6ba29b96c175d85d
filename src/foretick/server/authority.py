"""The authority: the server's one true world, its players and bots, and the game's hooks.

Hooks run between steps, in the order of their causes. A restart comes before them all, so every
tick, with its events, belongs to one world.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.model.records import Entity, Message
from foretick.server.options import MAX_PLAYERS
from foretick.world.native import row_id
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.simulation import Simulation
from foretick.world.state import INPUTS, ROOT, Rows, State
from foretick.world.world import Emitted


class AuthoritativeWorld:
    """Steps the true world, and does for it what only a server may: bots, kicks and restarts."""

    def __init__(self, game: Game[Any], seed: int, on_kick: Callable[[Player, str], None]) -> None:
        self.game = game
        self.seed = seed
        self.began_at = 0  # the first tick since the last restart
        self.schema = Schema(type(game))
        self.roster = Roster()
        self._simulation = Simulation(game, self.schema, self.roster, seed, authority=self)
        self.world, self.store = self._simulation.world, self._simulation.store
        self._on_kick = on_kick
        self._serials = itertools.count(1)
        self._player_ids = itertools.count(1)
        self._bots: list[Player] = []
        self._old_bots: list[Player] = []  # the last world's bots, whose ids the next may reuse
        self._joined: set[Player] = set()
        self._next_game: Game[Any] | None = None
        self._hooks: deque[Callable[[], object]] = deque()
        self.state: State = self._simulation.run_hook(game.start)

    def next_serial(self) -> int:
        return next(self._serials)

    def add_player(self, name: str, id: int | None = None) -> Player:
        if len(self.roster.players) >= 2 * MAX_PLAYERS:
            raise OverflowError(f"The limit is {2 * MAX_PLAYERS} players and bots.")
        player = self.roster.put(id or next(self._player_ids), name, connected=True)
        self._hooks.append(partial(self._join, player))
        return player

    def _join(self, player: Player) -> None:
        if player not in self._joined and player in self.roster.players:
            self._joined.add(player)
            self._simulation.run_hook(self.game.join, player)

    def add_bot(self, name: str) -> Player:
        same = (bot.id for bot in self._old_bots if bot.name == name and bot not in self._bots)
        self._bots.append(self.add_player(name, next(same, None)))
        return self._bots[-1]

    def set_connected(self, player: Player, connected: bool) -> None:
        self.roster.put(player.id, player.name, connected)

    def deliver(self, player: Player, message: Message) -> None:
        # The game is looked up late, as a restart may come first.
        self._hooks.append(lambda: self._simulation.run_hook(self.game.on_message, player, message))

    def kick(self, player: Player, reason: str) -> None:
        self._hooks.append(partial(self._on_kick, player, reason))
        self.remove_player(player)

    def remove_player(self, player: Player) -> None:
        self._hooks.append(partial(self._leave, player))

    def _leave(self, player: Player) -> None:
        if player in self.roster.players:
            self.set_connected(player, False)
            self._simulation.run_hook(self.game.leave, player)
            self.roster.remove(player)
            self._joined.discard(player)
            self.store.forget_player(player.id)
            self._bots = [bot for bot in self._bots if bot != player]

    def restart(self, game: Game[Any]) -> None:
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
        self._next_game = game

    def start_over(self) -> bool:
        """Restarts if the game has asked to. Returns whether it did."""
        game, self._next_game = self._next_game, None
        if game is None:
            return False
        self.game = self._simulation.game = game
        for entity in reversed(self.world.all(Entity)):
            self.world.remove(entity)
        # The counters and serials are not reset, so that no id is used twice.
        self.store.lists[ROOT][0].began_at = self.began_at = self.world.tick + 1
        self._old_bots, self._bots, self._joined = self._bots, [], set()
        for bot in self._old_bots:
            self.roster.remove(bot)
        self._simulation.run_hook(game.start)
        for player in self.roster.players:
            self._join(player)
        for bot in set(self._old_bots).difference(self._bots):
            self.store.forget_player(bot.id)
        self._old_bots = []
        return True

    def run_hooks(self) -> None:
        while self._hooks:
            self._hooks.popleft()()

    def step(self, inputs: Rows) -> list[Emitted]:
        """Makes the next tick from the clients' inputs, which are sorted by player."""
        if self._bots:
            inputs = sorted([*inputs, *map(self._bot_input, self._bots)], key=row_id)
        self.state = self._simulation.step(inputs)
        return self._simulation.take_events()

    def _bot_input(self, bot: Player) -> bytes:
        controls = self.game.on_bot(self.world, bot)
        if not isinstance(controls, self.schema.input.cls):
            raise TypeError(
                f"{self.schema.name}.on_bot must return a {self.schema.input.name},"
                f" not {controls!r:.60}."
            )
        return self.store.packers[INPUTS].pack(controls, bot.id)
