"""Control messages, with the names table and the game's messages that they carry."""

import typing
import zlib
from typing import Any

from foretick.model.kinds import MAX_WORD
from foretick.model.player import Player
from foretick.model.records import fields_of
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from fuzz.sample import SCHEMA, Order

TABLE = zlib.decompress(messages.names_table(SCHEMA))


def examples() -> list[Any]:
    """One of each message."""
    values = {
        bool: True,
        int: -MAX_WORD,
        bytes: b"\0\xff",
        str: "Añn",
        list[int]: [3, 0x636261, 2, 1, -5, 1, 2, MAX_WORD],
    }
    return [
        cls(*[values[hint] for hint in typing.get_type_hints(cls).values()])
        for cls in messages.MESSAGES
    ]


def seeds() -> list[bytes]:
    tables = [messages.Names(messages.PROTOCOL, messages.names_table(SCHEMA))]
    return [*map(messages.encode, examples() + tables), TABLE]


def run(data: bytes) -> None:
    _check_table(zlib.compress(data, 0))  # a changed stream seldom passes zlib's checksum
    try:
        message = messages.decode(data)
    except Corrupt:
        return
    assert messages.decode(messages.encode(message)) == message
    if isinstance(message, messages.Names):
        _check_table(message.table)
    elif isinstance(message, messages.Command):
        fields = fields_of(Order)
        try:
            order = Order(**messages.unpack_fields(message.words, fields, Player))
        except Corrupt:
            return
        words = messages.pack_fields(order, fields)
        assert Order(**messages.unpack_fields(words, fields, Player)) == order


def _check_table(table: bytes) -> None:
    said = messages.disagreement(SCHEMA, table)
    assert said is None or said.isprintable()
