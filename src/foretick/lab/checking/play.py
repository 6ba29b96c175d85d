"""A match on a real server's world, with inputs and messages made from the declarations.

The server starts empty, players join one by one, and now and then one leaves and another comes.
The first is the host. No message is made up until the opening, if there is one, has been sent.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from foretick.lab.checking.calls import place_of
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.messages import any_message, extreme_messages
from foretick.lab.checking.report import Finding, Report
from foretick.lab.inputs import RandomInputs
from foretick.lab.opening import Opening
from foretick.model.game import Game, overrides
from foretick.model.player import Player
from foretick.model.records import Message
from foretick.server.authority import MISFITS, AuthoritativeWorld
from foretick.transport.admission.identity import guest_account
from foretick.world.native import row_id
from foretick.world.schema import Schema
from foretick.world.state import INPUTS, Rows, State
from foretick.world.world import Emitted

JOIN_EVERY_TICKS = 2
LEAVE_EVERY_S = 20.0
MESSAGES_A_SECOND = 0.5
MESSAGES_A_PAUSED_SECOND = 10.0  # Only a message can be relied on to end a pause.
MAX_QUOTE = 160
ENDS_THE_MATCH = "end the match"


class PlayedTick(NamedTuple):
    """All that a step is given."""

    before: State
    inputs: Rows

    @property
    def tick(self) -> int:
        return self.before.tick + 1


class ServerPlay:
    """The server's side of a check: `prepare` and then `step`, for each tick."""

    def __init__(
        self,
        game: Game[Any],
        schema: Schema,
        seed: int,
        players: int,
        report: Report,
        opening: Opening,
    ) -> None:
        self.authority = AuthoritativeWorld(game, seed, self._forget, schema)
        self.controls: dict[Player, RandomInputs[Any]] = {}
        self._places: list[Player | None] = [None] * players  # whose part of the opening each has
        self._opening = opening
        self._made_up = [cls for cls in game.messages if cls not in opening.types]
        self._pausing: tuple[Player, Message] | None = None  # what began this pause, and from whom
        self._report = report
        self._random = random.Random(seed)
        self._store = self.authority.store
        self._dt = 1 / game.tick_rate
        self._inputs: Rows = []

    def prepare(self) -> PlayedTick:
        """Runs the hooks that are due, and chooses the next tick's inputs."""
        if self.authority.start_over() is not None:
            self._opening.on_restart(self.authority.state.tick)
        self._come_and_go()
        self.authority.run_hooks()
        if not self._opening.is_over:
            self._send_opening()
        elif self.controls and self._made_up:
            self._maybe_send()
        pack = self._store.packers[INPUTS].pack
        self._inputs = [
            pack(controls.next(self._dt), p.id) for p, controls in self.controls.items()
        ]
        # A bot chooses only as the server steps, so it is guessed to go on as it did.
        ids = {player.id for player in self.authority.roster.players if player not in self.controls}
        bots = [row for row in self.authority.state.tables[INPUTS] if row_id(row) in ids]
        return PlayedTick(self._gather(), sorted([*self._inputs, *bots], key=row_id))

    def step(self) -> list[Emitted]:
        return self.authority.step(self._inputs)

    def _gather(self) -> State:
        return self._store.gather(self.authority.state.tick, [])

    def _come_and_go(self) -> None:
        tick = self.authority.state.tick
        if self.controls and tick % round(LEAVE_EVERY_S / self._dt) == 0:
            self.authority.remove_player(next(iter(self.controls)))
            self._forget(next(iter(self.controls)))
        elif tick % JOIN_EVERY_TICKS == 1 and len(self.controls) < len(self._places):
            is_host = not any(each.is_host for each in self.controls)
            number = tick // JOIN_EVERY_TICKS + 1
            player = self.authority.add_player(
                f"Player {number}", guest_account(number), is_host=is_host
            )
            place = next(n for n, each in enumerate(self._places) if each not in self.controls)
            self._places[place] = player
            self._opening.on_newcomer(place)
            generator = random.Random(self._random.random())
            self.controls[player] = RandomInputs(self.authority.schema.input.cls, generator)

    def _forget(self, player: Player, reason: str = "") -> None:
        self.controls.pop(player, None)

    def _send_opening(self) -> None:
        if None not in self._places:
            for place, message in self._opening.next_round(self.authority.state.tick):
                if (sender := self._places[place]) in self.controls:
                    self._send(sender, message, self.authority.run_hooks)

    def _maybe_send(self) -> None:
        """In a pause, the message that began it is tried first, since many a one toggles."""
        world = self.authority.world
        was_paused = world.paused
        rate = MESSAGES_A_PAUSED_SECOND if was_paused else MESSAGES_A_SECOND
        if self._random.random() >= rate * self._dt:
            return
        if was_paused and self._pausing and self._pausing[0] in self.controls:
            sender, message = self._pausing
        else:
            cls = self._random.choice(self._made_up)
            message = any_message(cls, list(self.controls), self._random)
            sender = self._any_player()
        self._send(sender, message, self.authority.run_hooks)
        self._pausing = (sender, message) if world.paused and not was_paused else None

    def _any_player(self) -> Player:
        return self._random.choice(list(self.controls))

    def try_extreme_messages(self) -> None:
        """Sends each and plays a tick with it, which is then undone. Play cannot go on after."""
        self.prepare()
        players = list(self.controls)
        for cls in self.authority.game.messages if players else ():
            for message in extreme_messages(cls, players, self._random):
                before, controls = self.authority.checkpoint(), self.controls.copy()
                self._send(self._any_player(), message, self._finish_tick)
                self.authority.restore(before)
                self.controls = controls

    def _finish_tick(self) -> None:
        self.authority.run_hooks()
        self.step()
        self.authority.start_over()

    def _send(self, sender: Player, message: Message, then: Callable[[], None]) -> None:
        """A message that the game cannot take is no fault: its own client may never send one."""
        authority, before = self.authority, self.authority.checkpoint()
        error = authority.try_hook(authority.game.on_message, sender, copy.copy(message))
        if error is not None:
            survives = isinstance(error, MISFITS) or overrides(authority.game, "on_error")
            self._warn("on_message", error, message, "it is undone" if survives else ENDS_THE_MATCH)
            return
        if authority.stop_reason is not None:  # Play would end here, so it goes on without this.
            authority.restore(before)
            return
        try:
            then()
        except Exception as later:
            authority.restore(before)
            self._warn("the tick after on_message", later, message, ENDS_THE_MATCH)

    def _warn(self, what: str, error: Exception, message: Message, outcome: str) -> None:
        where = place_of(error, GameCode(type(self.authority.game)))
        finding = Finding(
            self.authority.state.tick,
            f"{what} raised {_short(error)} {where}, given {_short(message)}.",
            f"the message is trusted. Any client can send this one, and {outcome}.",
            "Bound its fields with min, max and max_length, or test them in on_message.",
        )
        self._report.warn((type(message), type(error)), finding)


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= MAX_QUOTE else f"{text[:MAX_QUOTE]}..."
