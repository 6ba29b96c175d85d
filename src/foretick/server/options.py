"""What an operator chooses about a server."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from foretick.transport import Address

MAX_PLAYERS = 1024
MIN_BYTE_RATE = 500


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    password: str | None = field(default=None, repr=False)
    max_players: int = 64
    share_inputs: bool = False
    max_byte_rate: float = 250_000
    max_future_ms: float | None = None
    token_key: bytes | None = field(default=None, repr=False)
    public_address: Address | None = None  # the one that a backend's tokens name
    record: str | os.PathLike[str] | None = None  # whoever runs the server attaches the recorder

    def __post_init__(self) -> None:
        if not isinstance(self.password, str | None):
            raise TypeError(f"A password must be a str, not {type(self.password).__name__}.")
        if not isinstance(self.record, str | os.PathLike | None):
            raise TypeError(f"record takes the path of a new file, not {self.record!r:.60}.")
        if not isinstance(self.max_players, int) or not 1 <= self.max_players <= MAX_PLAYERS:
            raise ValueError(
                f"max_players must be from 1 to {MAX_PLAYERS}, not {self.max_players}."
            )
        if not _is_at_least(self.max_byte_rate, MIN_BYTE_RATE):
            raise ValueError(
                f"max_byte_rate must be a number, at least {MIN_BYTE_RATE},"
                f" not {self.max_byte_rate!r:.60}."
            )
        if self.max_future_ms is not None and not _is_at_least(self.max_future_ms, 0):
            raise ValueError(f"max_future_ms cannot be {self.max_future_ms!r:.60}; 0 turns it off.")


def _is_at_least(value: object, least: float) -> bool:
    return isinstance(value, int | float) and value >= least
