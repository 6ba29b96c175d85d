"""What a client can tell its player about a peer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from foretick.model.player import Player
from foretick.wire.peers import CloseCause

PeerState = Literal["connecting", "sharing", "paused", "unreachable", "cut off"]


@dataclass(frozen=True, slots=True)
class Peer:
    """Another player to whom the server has introduced this client, at one moment."""

    player: Player
    state: PeerState
    """Only "cut off" is for good: it is the state of a peer that lied."""
    reason: str
    """Why it is in that state, in words for a player."""
    gain_ms: float = 0.0
    """How much sooner than from the server its inputs have been heard of late."""


# For each cause: the words of the client that found it, and those of the other client.
_REASONS = {
    CloseCause.LIED: ("it lied about an input", "it no longer trusts you"),
    CloseCause.SILENT: ("it does not share back", "it hears nothing from you"),
    CloseCause.WITHHELD: (
        "it withholds the inputs that matter",
        "it misses your inputs that matter",
    ),
    CloseCause.LOSSY: ("its hints are mostly lost", "your hints are mostly lost"),
    CloseCause.SLOW: ("no earlier than the server",) * 2,
    CloseCause.UNRELIABLE: (
        "its inputs reach the server late or never",
        "your inputs reach the server late or never",
    ),
    CloseCause.UNREACHABLE: ("no direct path was found",) * 2,
    CloseCause.BROKEN: ("the direct link broke",) * 2,
    CloseCause.HIDDEN: ("out of sight",) * 2,
    CloseCause.CROWDED: ("others are nearer",) * 2,
    CloseCause.AWAY: ("one of you lost touch with the server",) * 2,
}


def stopped(player: Player, cause: CloseCause, *, found_here: bool) -> Peer:
    state: PeerState = "paused"
    if cause is CloseCause.UNREACHABLE:
        state = "unreachable"
    elif cause is CloseCause.LIED and found_here:
        state = "cut off"
    return Peer(player, state, _REASONS[cause][not found_here])
