"""A match on a real server's world, with inputs and messages made from the declarations.

The server starts empty, players join one by one, and now and then one leaves and another comes.
"""

from __future__ import annotations

import random
from typing import Any, NamedTuple

from foretick.lab.checking.calls import place_of
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.report import Finding, Report
from foretick.lab.inputs import RandomInputs
from foretick.model import kinds
from foretick.model.game import Game
from foretick.model.player import Player
from foretick.model.records import fields_of
from foretick.server.authority import AuthoritativeWorld
from foretick.world.native import row_id
from foretick.world.state import INPUTS, Rows, State

JOIN_EVERY_TICKS = 2
LEAVE_EVERY_S = 20.0
MESSAGES_A_SECOND = 0.5
TEXTS = ("hi", "gg", "Déjà vu", "")


class PlayedTick(NamedTuple):
    """All that a step is given."""

    before: State
    inputs: Rows

    @property
    def tick(self) -> int:
        return self.before.tick + 1


class ServerPlay:
    """The server's side of a check: `prepare` and then `step`, for each tick."""

    def __init__(self, game: Game[Any], seed: int, players: int, report: Report) -> None:
        self.authority = AuthoritativeWorld(game, seed, self._forget)
        self.controls: dict[Player, RandomInputs[Any]] = {}
        self._players = players
        self._report = report
        self._random = random.Random(seed)
        self._store = self.authority.store
        self._dt = 1 / game.tick_rate
        self._inputs: Rows = []

    def prepare(self) -> PlayedTick:
        """Runs the hooks that are due, and chooses the next tick's inputs."""
        self.authority.start_over()
        self._come_and_go()
        self.authority.run_hooks()
        if self.controls and self.authority.game.messages:
            self._maybe_send()
        pack = self._store.packers[INPUTS].pack
        self._inputs = [
            pack(controls.next(self._dt), p.id) for p, controls in self.controls.items()
        ]
        # A bot chooses only as the server steps, so it is guessed to go on as it did.
        ids = {player.id for player in self.authority.roster.players if player not in self.controls}
        bots = [row for row in self.authority.state.tables[INPUTS] if row_id(row) in ids]
        return PlayedTick(self._gather(), sorted([*self._inputs, *bots], key=row_id))

    def step(self) -> None:
        self.authority.step(self._inputs)

    def _gather(self) -> State:
        return self._store.gather(self.authority.world.tick, [])

    def _come_and_go(self) -> None:
        tick = self.authority.world.tick
        if self.controls and tick % round(LEAVE_EVERY_S / self._dt) == 0:
            self.authority.remove_player(next(iter(self.controls)))
            self._forget(next(iter(self.controls)))
        elif tick % JOIN_EVERY_TICKS == 1 and len(self.controls) < self._players:
            player = self.authority.add_player(f"Player {tick // JOIN_EVERY_TICKS + 1}")
            generator = random.Random(self._random.random())
            self.controls[player] = RandomInputs(self.authority.schema.input.cls, generator)

    def _forget(self, player: Player, reason: str = "") -> None:
        self.controls.pop(player, None)

    def _maybe_send(self) -> None:
        """A message that the game cannot take is no fault: its own client may never send one."""
        if self._random.random() >= MESSAGES_A_SECOND * self._dt:
            return
        sender, message, before = self._any_player(), self._any_message(), self._gather()
        self.authority.deliver(sender, message)
        try:
            self.authority.run_hooks()
        except Exception as error:
            self._store.restore(before)
            where = place_of(error, GameCode(type(self.authority.game)))
            finding = Finding(
                before.tick,
                f"on_message raised {error!r} {where}, given {message}.",
                "the message is trusted. Any client can send this one, and end the match.",
                "Bound its fields with min and max, or test them in on_message.",
            )
            self._report.warn((type(message), type(error)), finding)

    def _any_player(self) -> Player:
        return self._random.choice(list(self.controls))

    def _any_message(self) -> Any:
        cls: Any = self._random.choice(self.authority.game.messages)
        message = RandomInputs(cls, self._random).next(1.0)
        for field in fields_of(cls):
            if isinstance(field.kind, kinds.Text):
                setattr(message, field.name, self._random.choice(TEXTS)[: field.kind.max_length])
            elif isinstance(field.kind, kinds.PlayerId):
                setattr(message, field.name, self._any_player())
        return message
