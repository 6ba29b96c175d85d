"""Makes up a game's messages: plausible ones, and those at the ends of their ranges."""

from __future__ import annotations

import contextlib
import copy
import random
from collections.abc import Iterator, Sequence
from typing import Any

from foretick.lab.inputs import RandomInputs
from foretick.model import kinds
from foretick.model.fields import Field
from foretick.model.player import Player
from foretick.model.records import Message, fields_of
from foretick.transport.reliable import MAX_CLIENT_MESSAGE
from foretick.wire.bits import Corrupt
from foretick.wire.messages import unpack_fields

TEXTS = ("hi", "gg", "Déjà vu", "")
BASES = 3  # one field's end may matter only beside some value of another, such as an enum


def any_message(cls: Any, players: Sequence[Player], generator: random.Random) -> Message:
    message: Message = RandomInputs(cls, generator).next(1.0)
    for field in fields_of(cls):
        if isinstance(field.kind, kinds.Text):
            setattr(message, field.name, generator.choice(TEXTS)[: field.kind.max_length])
        elif isinstance(field.kind, kinds.PlayerId):
            setattr(message, field.name, generator.choice(players))
    return message


def extreme_messages(
    cls: type[Message], players: Sequence[Player], generator: random.Random
) -> Iterator[Message]:
    """Each field at each of its ends beside plausible others, and then all at an end together."""
    ends = {field.name: _ends(field) for field in fields_of(cls)}
    for _ in range(BASES):
        base = any_message(cls, players, generator)
        yield base
        for name, values in ends.items():
            for value in values:
                message = copy.copy(base)
                setattr(message, name, value)
                yield message
    for end in (0, -1):
        yield cls(**{name: values[end] for name, values in ends.items()})


def _ends(field: Field) -> list[Any]:
    """From the lowest value to the highest. Any words unpack to a legal value, of any type."""
    kind = field.kind
    if isinstance(kind, kinds.Text):
        return ["", "W" * min(kind.max_length, MAX_CLIENT_MESSAGE)]
    values = []
    for word in sorted({kind.low, 0, kind.high}):
        with contextlib.suppress(Corrupt):  # No client could send one so long.
            words = [word] * MAX_CLIENT_MESSAGE
            values.append(unpack_fields(words, [field], Player)[field.name])
    return values
