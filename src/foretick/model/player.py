"""A person, or a bot, in the match."""

from __future__ import annotations

import unicodedata

from foretick.text import one_line

MAX_NAME_LENGTH = 32


class Player:
    """A person or a bot. Players compare and hash by `id`.

    Ids start at 1 and are never reused within a match.
    """

    __slots__ = ("_account", "_connected", "_id", "_is_bot", "_is_host", "_name")

    def __init__(self, id: int, name: str = "", connected: bool = False) -> None:
        self._id = id
        self._name = name
        self._connected = connected
        self._is_bot = self._is_host = False
        self._account = ""

    @property
    def id(self) -> int:
        return self._id

    @property
    def name(self) -> str:
        return self._name

    @property
    def connected(self) -> bool:
        """False while the player's link is down, and after they have left."""
        return self._connected

    @property
    def is_bot(self) -> bool:
        return self._is_bot

    @property
    def is_host(self) -> bool:
        """Whether this is the player who called `ft.host`. A dedicated server has none."""
        return self._is_host

    @property
    def account(self) -> str:
        """A name that nobody else can claim. It is `""` but on the server and for that player."""
        return self._account

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Player) and self._id == other._id)

    def __hash__(self) -> int:
        return self._id

    def __repr__(self) -> str:
        return f"Player(id={self._id}, name={self._name!r})"


def check_name(name: object) -> str:
    """Names end up in logs and terminals, so they are short and hold no control characters."""
    if not isinstance(name, str) or all(map(_is_blank, name)):
        raise ValueError(f"A player's name must be text that is not empty, not {name!r:.40}.")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"A player's name may have {MAX_NAME_LENGTH} characters, not {len(name)}.")
    if one_line(name) != name:
        raise ValueError(f"A player's name may hold only printable characters, unlike {name!r}.")
    return name


def _is_blank(character: str) -> bool:
    """Whether it is a space, or an invisible mark such as a joiner."""
    return character.isspace() or unicodedata.category(character) == "Cf"
