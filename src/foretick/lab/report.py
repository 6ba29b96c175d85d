"""An outcome as one HTML page, which loads nothing and runs no script."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from html import escape

from foretick.client.stats import Stats, Timing
from foretick.lab import plots, tables
from foretick.lab.outcome import Outcome, PlayerOutcome
from foretick.lab.plots import Series

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light dark; --faint: #7d8797; --rule: #7d879744 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 920px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.35em; margin-bottom: 0 }
h2 { font-size: 1.1em; margin: 1.8em 0 0.2em }
p { color: var(--faint); margin: 0.2em 0 0.7em; overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 0.25em 0.6em; text-align: right; border-bottom: 1px solid var(--rule) }
th { color: var(--faint); font-weight: normal }
.words { text-align: left }
svg text { fill: var(--faint); font-size: 12px }
polyline { fill: none; stroke-width: 1.6; stroke-linejoin: round }
polyline:hover { stroke-width: 3.5 }
.grid { stroke: var(--rule) }
.zero { stroke: var(--faint) }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.3em; list-style: none; margin: 0; padding: 0 }
i { display: inline-block; width: 0.8em; height: 0.8em; margin-right: 0.4em; border-radius: 2px }
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: 0 1em; font-size: 13px }
.bars dt { text-align: right; overflow-wrap: anywhere }
.bars dd { margin: 0; white-space: nowrap }
"""


def page(outcome: Outcome, conditions: str) -> str:
    """`conditions` describes the link."""
    players = outcome.players

    def plot(title: str, note: str, lines: list[Series]) -> str:
        legend = plots.legend([line.name for line in lines])
        return _section(title, note, legend + plots.line_plot(title, lines, outcome.seconds))

    sections = [
        _table(tables.players(outcome)),
        _table(tables.disconnections(outcome)),
        plot(
            "RTT",
            "The round trip to the server, as each client measures it.",
            [Series(each.name, _points(each, lambda stats: stats.rtt_ms)) for each in players],
        ),
        plot(
            "Lead",
            "How far ahead of the server's present each client stamps its inputs.",
            [Series(each.name, _points(each, lambda stats: stats.lead_ms)) for each in players],
        ),
        plot(
            "Arrival report",
            "How early inputs reached the server: the mean, in a band from minimum to maximum."
            " Below zero is late.",
            [_arrivals(each) for each in players],
        ),
        _section(
            "Corrections by field",
            "How often a snapshot contradicted a prediction, over all players.",
            plots.bar_chart(outcome.corrections_by_field, decimals=0),
        ),
        _section(
            "Bytes by field",
            "Bytes a second of UDP payload to each player.",
            plots.bar_chart(outcome.bytes_by_field, decimals=1),
        ),
        _table(tables.rebuilt_views(outcome)),
        _table(tables.peers(outcome)),
    ]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{escape(outcome.game)} in the Foretick lab</title>
<style>{STYLE}</style>
<h1>{escape(tables.heading(outcome), quote=False)}</h1>
<p>{escape(conditions)}</p>
<p>{escape(str(outcome.unreached))}</p>
{"".join(sections)}</html>
"""


def _points(player: PlayerOutcome, figure: Callable[[Stats], float]) -> plots.Points:
    return [(second, figure(stats)) for second, stats in player.samples]


def _arrivals(player: PlayerOutcome) -> Series:
    reported = [sample for sample in player.samples if sample[1].timing != Timing()]
    player = dataclasses.replace(player, samples=reported)
    return Series(
        player.name,
        _points(player, lambda stats: stats.timing.mean_ms),
        low=_points(player, lambda stats: stats.timing.min_ms),
        high=_points(player, lambda stats: stats.timing.max_ms),
    )


def _section(title: str, note: str, body: str) -> str:
    return f"<h2>{title}</h2>\n<p>{note}</p>\n{body}\n"


def _table(table: tables.Table) -> str:
    def row(tag: str, texts: list[str]) -> str:
        cells = (
            f'<{tag} class="{"words" if at in table.words else "number"}">{escape(text)}</{tag}>'
            for at, text in enumerate(texts)
        )
        return f"<tr>{''.join(cells)}</tr>\n"

    if not table.rows:
        return ""
    rows = row("th", table.columns) + "".join(row("td", texts) for texts in table.rows)
    return f'<h2>{table.title}</h2>\n<div class="wide"><table>\n{rows}</table></div>\n'
