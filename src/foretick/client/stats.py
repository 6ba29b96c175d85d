"""What a client can tell its player about the connection."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(slots=True)
class Route:
    """The match's code and link, and the kind of path to it. Their finder keeps them up to date."""

    code: str | None = None
    path: str = "direct"
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Timing:
    """How early inputs reached the server, by its last report. Late is negative."""

    mean_ms: float = 0.0
    min_ms: float = 0.0
    max_ms: float = 0.0


@dataclass(frozen=True, slots=True)
class Stats:
    """The figures at one moment. Counts run from the start."""

    rtt_ms: float
    lead_ms: float
    """How far ahead of the server's present an input is stamped."""
    late_inputs: int
    """Inputs that reached the server after their tick, or never."""
    corrections: int
    """Snapshots that contradicted what was predicted at the full rate."""
    bytes_up: int
    """Bytes of UDP payload, as is `bytes_down`."""
    bytes_down: int
    timing: Timing
    prediction: str
    """The mode in use, which is never "auto"."""
    prediction_ms: float
    """What prediction has cost a frame, of late."""
    input_delay_ms: float
    """How far the view lags the inputs, when prediction cannot reach them."""
    bad_packets: int
    """Packets that were corrupt, forged or repeated."""
    path: str
    """The way to the server: "direct", or with a code also "lan", "ipv6" or "relay"."""
