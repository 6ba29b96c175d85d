"""An opening: the messages that each made-up player sends to get a game past its lobby.

They go in rounds, once everyone has joined: each player's first message, then each one's second.
So in `[Ready(), Start()]`, everyone is ready before anyone asks to start.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.model.records import Message, fields_of
from foretick.wire.messages import pack_fields, unpack_fields
from foretick.world.schema import Schema

# The same messages for everyone, or a function of the player's place, which counts from 0.
Messages = Iterable[Message] | Callable[[int], Iterable[Message]]

OWN_RESTART_S = 1.0  # a restart this soon after the last message is taken to be its doing


class Opening:
    """Holds each player's messages, and says which are due."""

    def __init__(self, given: Messages, game: Game[Any], players: int) -> None:
        """Raises `TypeError` or `ValueError` for what no client could send."""
        schema = Schema(type(game))
        if callable(given) and not isinstance(given, type):
            self._messages = [_checked(given(place), schema) for place in range(players)]
        else:
            self._messages = [_checked(given, schema)] * players
        self.types = {type(message) for own in self._messages for message in own}
        self._own_restart_ticks = OWN_RESTART_S * game.tick_rate
        self._sent_at = -math.inf
        self._unsent = [deque(own) for own in self._messages]

    @property
    def is_over(self) -> bool:
        return not any(self._unsent)

    def next_round(self, tick: int) -> list[tuple[int, Message]]:
        """Each sender's place, and their message."""
        due = [(place, own.popleft()) for place, own in enumerate(self._unsent) if own]
        if due:
            self._sent_at = tick
        return due

    def on_newcomer(self, place: int) -> None:
        self._unsent[place] = deque(self._messages[place])

    def on_restart(self, tick: int) -> None:
        """The lobby may be back, unless the restart is how this game leaves it."""
        if tick - self._sent_at > self._own_restart_ticks:
            self._unsent = [deque(own) for own in self._messages]


def _checked(given: Any, schema: Schema) -> list[Message]:
    messages = list(given) if isinstance(given, Iterable) else None
    if messages is None or not all(isinstance(message, Message) for message in messages):
        raise TypeError(
            "An opening is a list of messages, such as [Ready()], or a function that takes a"
            f" player's place and returns one, not {given!r:.60}."
        )
    return [_as_received(message, schema) for message in messages]


def _as_received(message: Message, schema: Schema) -> Message:
    schema.check_listed(type(message), "messages")
    fields = fields_of(type(message))
    return type(message)(**unpack_fields(pack_fields(message, fields), fields, Player))
