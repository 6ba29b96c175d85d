"""What a match of bots measured. `foretick lab --json` prints these names, so they stay.

Counts start when the last player has joined.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from foretick.client.stats import Stats, Timing
from foretick.lab.reach import Unreached

ByField = dict[str, dict[str, float]]  # by the name of the type, then of the field
DIGITS = 4


@dataclass(frozen=True)
class PeerOutcome:
    """How one player's sharing with another stood at the end."""

    name: str
    state: str
    reason: str
    gain_ms: float


@dataclass(frozen=True)
class AimsOutcome:
    """How far the views that the server rebuilt for one player were from those that they drew."""

    views: int
    median_error: float  # in the game's units, of the worst-placed entity in a view
    p99_error: float
    max_error: float
    unmatched: int  # views in which some entity was on one side only
    not_rebuilt: int  # aimed inputs that were judged in the present
    clamped: int


@dataclass(frozen=True)
class PlayerOutcome:
    """One player's figures, over the whole match."""

    name: str
    rtt_ms: float
    lead_ms: float
    timing: Timing  # over all the server's reports
    late_inputs: int
    late_share: float
    corrections: int
    bytes_up_per_s: float
    bytes_down_per_s: float
    prediction: str
    peers: list[PeerOutcome]
    aims: AimsOutcome | None  # only in a game with an aimed field
    disconnected: str | None  # why, if the player did not last
    samples: list[tuple[float, Stats]]  # by the second of the match


@dataclass(frozen=True)
class Outcome:
    """The whole match's figures."""

    game: str
    seconds: float
    seed: int
    tick_rate: float
    inputs: str  # "on_bot" or "random"
    players: list[PlayerOutcome]
    bytes_by_field: ByField  # bytes a second that a player receives, on average
    corrections_by_field: ByField  # of all the players together
    unreached: Unreached

    def as_json(self) -> dict[str, Any]:
        """All but the samples."""
        players = [dataclasses.replace(player, samples=[]) for player in self.players]
        figures = dataclasses.asdict(dataclasses.replace(self, players=players))
        for player in figures["players"]:
            del player["samples"]
        return {name: _rounded(value) for name, value in figures.items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, DIGITS) if isinstance(value, float) else value
