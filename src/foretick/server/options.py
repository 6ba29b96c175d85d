"""What an operator chooses about a server."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from foretick.transport import MAX_MESSAGE, IpAddress
from foretick.transport.netcode.tokens import MAX_LIFETIME_S, SHORT_LIFETIME_S

MAX_PLAYERS = 1024
MIN_BYTE_RATE = 500
MAX_REWIND_MS = 2000
MAX_SETTINGS_BYTES = MAX_MESSAGE - 64  # they travel in one message, beside a few numbers


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """Every option of `ft.serve`, `ft.host`, `lab.Match` and `foretick serve`, checked once.

    A new option is a field here, and a parameter of that name wherever it is offered.
    """

    password: str | None = field(default=None, repr=False)
    max_players: int = 64
    share_inputs: bool = False
    max_byte_rate: float = 250_000
    max_future_ms: float | None = None
    max_rewind_ms: float = 600
    token_key: bytes | None = field(default=None, repr=False)
    token_lifetime_s: int = SHORT_LIFETIME_S  # of a backend's tokens, if they carry no date
    token_address: IpAddress | None = None  # what tokens must name: `public_address`, resolved
    host_account: str | None = None  # whoever proves this account is the host

    # These are for whoever runs the server, which itself opens no socket and no file.
    address: str | tuple[str, int] = ""
    public_address: str | tuple[str, int] | None = None
    open_port: bool = False
    rendezvous: str | None = None
    browsers: bool | str = False
    announce: str | None = None
    record: str | os.PathLike[str] | None = None
    save: str | os.PathLike[str] | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], **more: Any) -> ServerOptions:
        """Picks the options out of a function's `locals()`, by name."""
        given = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        return cls(**given | more)

    def __post_init__(self) -> None:
        if not isinstance(self.password, str | None):
            raise TypeError(f"A password must be a str, not {type(self.password).__name__}.")
        if not isinstance(self.record, str | os.PathLike | None):
            raise TypeError(f"record takes the path of a new file, not {self.record!r:.60}.")
        if not isinstance(self.save, str | os.PathLike | None):
            raise TypeError(f"save takes the path of a file, not {self.save!r:.60}.")
        if self.save and self.record and os.path.abspath(self.save) == os.path.abspath(self.record):
            raise ValueError(f"save and record both name {os.fspath(self.save)}; use two files.")
        if not isinstance(self.rendezvous, str | None):
            raise TypeError(f"rendezvous takes a URL, not {self.rendezvous!r:.60}.")
        is_page = isinstance(self.browsers, str) and re.match(r"https?://[\w\[]", self.browsers)
        if not (isinstance(self.browsers, bool) or is_page):
            raise ValueError(
                f"browsers takes True, or the URL of the game's site, not {self.browsers!r:.60}."
            )
        if self.browsers and self.rendezvous is None:
            raise ValueError("Browsers find a match by its code, so they need a rendezvous too.")
        if not isinstance(self.announce, str | None):
            raise TypeError(f"announce takes the match's title, not {self.announce!r:.60}.")
        if not isinstance(self.max_players, int) or not 1 <= self.max_players <= MAX_PLAYERS:
            raise ValueError(
                f"max_players must be from 1 to {MAX_PLAYERS}, not {self.max_players}."
            )
        if not _is_at_least(self.max_byte_rate, MIN_BYTE_RATE):
            raise ValueError(
                f"max_byte_rate must be a number, at least {MIN_BYTE_RATE},"
                f" not {self.max_byte_rate!r:.60}."
            )
        if not _is_at_least(self.token_lifetime_s, 1) or self.token_lifetime_s > MAX_LIFETIME_S:
            raise ValueError(
                f"token_lifetime_s must be from 1 to {MAX_LIFETIME_S},"
                f" not {self.token_lifetime_s!r:.60}."
            )
        if self.max_future_ms is not None and not _is_at_least(self.max_future_ms, 0):
            raise ValueError(f"max_future_ms cannot be {self.max_future_ms!r:.60}; 0 turns it off.")
        if not _is_at_least(self.max_rewind_ms, 0) or self.max_rewind_ms > MAX_REWIND_MS:
            raise ValueError(
                f"max_rewind_ms must be from 0 to {MAX_REWIND_MS}, not {self.max_rewind_ms!r:.60}."
            )


def _is_at_least(value: object, least: float) -> bool:
    return isinstance(value, int | float) and value >= least
