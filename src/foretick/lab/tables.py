"""An outcome as tables of plain text, which the terminal and the report both show."""

from __future__ import annotations

from dataclasses import dataclass

from foretick.lab.outcome import Outcome, PlayerOutcome


@dataclass(frozen=True)
class Table:
    """A titled table whose cells are already text."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that are not numbers


def heading(outcome: Outcome) -> str:
    count = len(outcome.players)
    source = "the game's on_bot" if outcome.inputs == "on_bot" else "random inputs"
    return (
        f"{outcome.game}: {count} player{'s' * (count != 1)} on {source},"
        f" {outcome.seconds:.6g} s at {outcome.tick_rate:g} ticks a second, seed {outcome.seed}"
    )


def players(outcome: Outcome) -> Table:
    columns = ["player", "RTT\nms", "lead\nms", "early by, ms\nmin/mean/max", "late\ninputs"]
    columns += ["corrections", "up\nB/s", "down\nB/s", "mode"]
    return Table("Players", columns, [_row(player) for player in outcome.players], (0, 8))


def _row(player: PlayerOutcome) -> list[str]:
    timing = player.timing
    return [
        player.name,
        f"{player.rtt_ms:.0f}",
        f"{player.lead_ms:.0f}",
        "/".join(str(round(ms)) for ms in (timing.min_ms, timing.mean_ms, timing.max_ms)),
        f"{player.late_share:.1%}",
        str(player.corrections),
        f"{player.bytes_up_per_s:.0f}",
        f"{player.bytes_down_per_s:.0f}",
        player.prediction,
    ]


def bytes_by_field(outcome: Outcome) -> Table:
    total = sum(sum(fields.values()) for fields in outcome.bytes_by_field.values()) or 1
    rows = [
        [
            name,
            f"{sum(fields.values()):.1f}",
            f"{sum(fields.values()) / total:.0%}",
            ", ".join(f"{field} {rate:.1f}" for field, rate in fields.items()),
        ]
        for name, fields in outcome.bytes_by_field.items()
    ]
    return Table("Bytes a second to each player", ["type", "B/s", "share", "fields"], rows, (0, 3))


def corrections_by_field(outcome: Outcome) -> Table:
    rows = [
        [name, ", ".join(f"{field} {count}" for field, count in fields.items())]
        for name, fields in outcome.corrections_by_field.items()
    ]
    return Table("Corrections, of all players", ["type", "fields"], rows, (0, 1))


def peers(outcome: Outcome) -> Table:
    rows = [
        [player.name, peer.name, peer.state, f"{peer.gain_ms:.0f}", peer.reason]
        for player in outcome.players
        for peer in player.peers
    ]
    return Table("Peers", ["player", "peer", "state", "gain ms", "reason"], rows, (0, 1, 2, 4))


def rebuilt_views(outcome: Outcome) -> Table:
    columns = ["player", "views", "error\nmedian", "error\n99%", "error\nmost", "unmatched"]
    rows = [
        [
            player.name,
            str(aims.views),
            *(f"{error:.3g}" for error in (aims.median_error, aims.p99_error, aims.max_error)),
            *map(str, (aims.unmatched, aims.not_rebuilt, aims.clamped)),
        ]
        for player in outcome.players
        if (aims := player.aims) is not None
    ]
    return Table("Rebuilt views of aimed inputs", [*columns, "not\nrebuilt", "clamped"], rows)


def disconnections(outcome: Outcome) -> Table:
    rows = [[each.name, each.disconnected] for each in outcome.players if each.disconnected]
    return Table("Disconnected", ["player", "reason"], rows, (0, 1))
