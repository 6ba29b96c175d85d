"""Control messages, and the table of names by which two ends check that they run the same game.

A message is a byte that says which, then its fields in order. Each field is coded by its
annotation, so a message's class is also its format. Most go over the reliable channel. Those that
are of no use when late, such as a `TimingReport`, ride in a snapshot instead, as its *notes*.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import re
import typing
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from foretick.model.fields import Field
from foretick.model.game import Game, SettingError, settings_of
from foretick.model.kinds import PlayerById
from foretick.wire.bits import Corrupt, Reader, Writer
from foretick.world.packing.packer import FieldError
from foretick.world.schema import Schema

PROTOCOL = 3

MAX_TABLE_BYTES = 4_000_000
_MAX_TABLE_BRACKETS = 64
MAX_QUOTE = 120
MESSAGES: list[type[Any]] = []


@typing.dataclass_transform(frozen_default=True)
class ControlMessage:
    """Each subclass is a frozen dataclass. They are numbered in order, so new ones go last."""

    def __init_subclass__(cls) -> None:
        MESSAGES.append(dataclass(frozen=True)(cls))


class Hello(ControlMessage):
    """A client's first message."""

    protocol: int
    digest: bytes  # of its names-to-numbers table
    name: str


class Names(ControlMessage):
    """The server's first message: its names-to-numbers table, as zlib-compressed JSON."""

    protocol: int
    table: bytes


class Welcome(ControlMessage):
    """The client has joined. Its first snapshot is after this tick."""

    player_id: int
    tick: int
    seed: int
    settings: list[int]
    account: str


class NewCodebook(ControlMessage):
    """A newly trained codebook, and the slot by which packets will name it."""

    slot: int
    data: bytes


class Command(ControlMessage):
    """One of the game's messages, from a client."""

    number: int
    words: list[int]


class ConfirmedEvent(ControlMessage):
    """An event that is never predicted, and so is sent reliably."""

    tick: int
    number: int
    row: list[int]


class ClientOptions(ControlMessage):
    """What a client asks of the server. Each replaces the last."""

    future: bool  # shared prediction
    fair: bool  # `FairDelay` messages


class ServerLimits(ControlMessage):
    """What the server offers a client."""

    max_future_ticks: int  # how far ahead shared prediction goes, or 0 if it is not offered


class FairDelay(ControlMessage):
    """The median RTT of the other players."""

    rtt_ms: int


class TimingReport(ControlMessage):
    """How early a client's inputs arrived since the last report. Late is negative."""

    serial: int  # of the newest packet, which came `waited_us` before this snapshot left
    waited_us: int
    behind_us: int  # how long after its tick was due this snapshot left
    on_time: int  # inputs, since the start
    expired: int
    mean_ms: int
    min_ms: int
    max_ms: int
    stamp_gaps: list[int]  # the first from the snapshot's tick, the rest from the stamp before + 1
    from_mean_ms: list[int]
    lost_ms: int = 0  # the time that the server has let go, since this client joined
    slow_permille: int = 0  # the share of its time that it is now losing


class Restart(ControlMessage):
    """The settings of the world that begins at this tick."""

    tick: int
    settings: list[int]
    kept_tables: list[int]  # their rows go on from the old world


class ShareInputs(ControlMessage):
    """A client will share its inputs with others, and so lets them learn its address."""


class Introduction(ControlMessage):
    """Tells a client how to open a direct link to a peer."""

    player_id: int
    data: bytes  # for a `PeerLink`


class PeerInputs(ControlMessage):
    """The inputs that the server got from a peer, as `peers.write_received_inputs` codes them."""

    player_id: int
    data: bytes


class PeerOverdue(ControlMessage):
    """A note: the last input that the server took from a peer was for this many ticks ago."""

    player_id: int
    ticks: int


class PeerVisibility(ControlMessage):
    """Whether a client and its peer can each see the other."""

    player_id: int
    in_sight: bool


class PeerClosed(ControlMessage):
    """The end of sharing with a peer, from a client to the server or the other way."""

    player_id: int
    cause: int


class LateInputs(ControlMessage):
    """A note: inputs from this stamp on came late, and changed the tick so many ticks later."""

    stamp: int
    ticks_late: int


class EventsLost(ControlMessage):
    """A note: the server gave up sending some events, of which the newest was of this tick."""

    tick: int


class ValueData(ControlMessage):
    """The next bytes of the zlib stream of large values, in which so many transfers end."""

    transfers: int
    data: bytes


class ValuesReceived(ControlMessage):
    """A client has read so many more transfers."""

    transfers: int


class ForgetValues(ControlMessage):
    """No patch will be based on these entities' values, unless they were sent after this tick."""

    tick: int
    keys: list[int]  # for each, its table and its id


_FIELDS = {cls: typing.get_type_hints(cls) for cls in MESSAGES}


def encode(message: Any) -> bytes:
    out = Writer()
    out.write(MESSAGES.index(type(message)), 8)
    for name, hint in _FIELDS[type(message)].items():
        if hint is int:  # Most are, and a server sends several timing reports in a tick.
            out.write_word(getattr(message, name))
        else:
            _write(out, hint, getattr(message, name))
    return out.finish()


def decode(data: bytes) -> Any:
    """Raises `Corrupt`."""
    source = Reader(data)
    number = source.read(8)
    if number >= len(MESSAGES):
        raise Corrupt("a control message has an unknown type")
    values = [_read(source, hint) for hint in _FIELDS[MESSAGES[number]].values()]
    source.finish()
    return MESSAGES[number](*values)


def _write(out: Writer, hint: Any, value: Any) -> None:
    if hint is bool:
        out.write(value, 1)
    elif hint is bytes or hint is str:
        out.write_bytes(value if hint is bytes else value.encode())
    else:
        out.write_words(value)


def _read(source: Reader, hint: Any) -> Any:
    if hint is bool:
        return bool(source.flag())
    if hint is int:
        return source.read_word()
    if hint is bytes:
        return source.read_bytes()
    if hint is str:
        return source.read_bytes().decode(errors="replace")
    return source.read_words()


def pack_fields(owner: object, fields: Iterable[Field]) -> list[int]:
    """A message's fields, or a game's settings, with no padding between them."""
    words: list[int] = []
    for field in fields:
        try:
            field.kind.pack(getattr(owner, field.name), words)
        except (TypeError, ValueError, OverflowError) as error:
            raise FieldError(f"{type(owner).__name__}.{field.name}: {error}.") from None
    return words


def unpack_fields(words: list[int], fields: Iterable[Field], player: PlayerById) -> dict[str, Any]:
    """Raises `Corrupt` if the words run out, so a length that is only claimed costs nothing."""
    rest = _then_corrupt(words)
    return {field.name: field.kind.unpack(rest, player) for field in fields}


def _then_corrupt(words: list[int]) -> Iterator[int]:
    yield from words
    raise Corrupt("a message is cut short")


def check_settings_fit(game: Game[Any], max_bytes: int) -> None:
    """Raises `SettingError` if they would take more than this in a `Welcome` or a `Restart`."""
    sizes = {}
    for setting in settings_of(type(game)):
        out = Writer()
        out.write_words(pack_fields(game, [setting]))
        sizes[setting.name] = len(out.finish())
    if (size := sum(sizes.values())) > max_bytes:
        raise SettingError(
            f"The settings of {type(game).__name__} take {size:,} bytes to send, and the limit is"
            f" {max_bytes:,}; the largest is {max(sizes, key=sizes.__getitem__)}."
        )


def _names_json(schema: Schema) -> bytes:
    return json.dumps(schema.names(), separators=(",", ":")).encode()


def names_table(schema: Schema) -> bytes:
    return zlib.compress(_names_json(schema))


def names_digest(schema: Schema) -> bytes:
    return hashlib.sha256(_names_json(schema)).digest()[:16]


def disagreement(schema: Schema, servers_table: bytes) -> str | None:
    """One sentence for the player, or `None` if both ends declare the same game."""
    ours = schema.names()
    try:
        theirs = _parse_table(zlib.decompressobj().decompress(servers_table, MAX_TABLE_BYTES))
        lines = {section: list(map(str, theirs[section])) for section in ours}
    except (zlib.error, ValueError, TypeError, KeyError):
        return "The server's description of its game cannot be read."
    if lines["game"] != ours["game"]:
        return (
            f"The server runs another game: {_quote(' '.join(lines['game']))}, not {schema.name}."
        )
    for section in ours:
        for there, here in itertools.zip_longest(lines[section], ours[section]):
            if there != here:
                return (
                    f"The server runs another version of {schema.name}: its {section} has"
                    f" {_quote(there)} where yours has {_quote(here)}."
                )
    return None


def _parse_table(data: bytes) -> Any:
    """In a browser, deep nesting would overflow the page's stack before Python could raise."""
    text = data.decode()
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    outline = re.sub('"[^"]*"?', "", unescaped)  # the text without its strings
    if outline.count("[") + outline.count("{") > _MAX_TABLE_BRACKETS:
        raise ValueError("it has more lists than a table of names")
    return json.loads(text)


def _quote(line: str | None) -> str:
    return "nothing" if line is None else repr(line[:MAX_QUOTE])
