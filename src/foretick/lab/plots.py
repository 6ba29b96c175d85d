"""Line plots as SVG and bar charts as HTML. All text that goes in is escaped here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from foretick.lab.outcome import ByField

WIDTH, HEIGHT = 900, 220
LEFT, RIGHT, TOP, BOTTOM = 64, 20, 10, 26
COLOURS = ("#2b7bd6", "#e0662b", "#2d9c62", "#b455c8", "#c9a00c", "#17a5b0", "#d8487c", "#7d8797")
MAX_BARS = 30

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Series:
    """One line of a plot."""

    name: str
    points: Points  # seconds and milliseconds
    low: Points = ()  # the edges of a band around it
    high: Points = ()


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def legend(names: Sequence[str]) -> str:
    keys = (
        f'<li><i style="background:{colour(number)}"></i><bdi>{escape(name)}</bdi></li>'
        for number, name in enumerate(names)
    )
    return f'<ul class="legend">{"".join(keys)}</ul>'


def line_plot(label: str, lines: Sequence[Series], seconds: float) -> str:
    values = [ms for line in lines for _, ms in (*line.points, *line.low, *line.high)]
    marks = _marks(min([0, *values]), max([1, *values]), count=4)

    def x(second: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * second / seconds

    def y(ms: float) -> float:
        return TOP + (HEIGHT - TOP - BOTTOM) * (marks[-1] - ms) / (marks[-1] - marks[0])

    def path(points: Points) -> str:
        return " ".join(f"{x(second):.1f},{y(ms):.1f}" for second, ms in points)

    parts = [
        f'<path class="{"grid" if ms else "zero"}" d="M{path([(0, ms), (seconds, ms)])}"/>'
        f'<text x="{LEFT - 8}" y="{y(ms) + 4:.1f}" text-anchor="end">{ms:g} ms</text>'
        for ms in marks
    ]
    parts += [
        f'<text x="{x(second):.1f}" y="{HEIGHT - 6}" text-anchor="middle">{second:g} s</text>'
        for second in _marks(0, seconds, count=10)
        if x(second) < WIDTH - RIGHT + 1
    ]
    for number, line in enumerate(lines):
        if line.low:
            band = path([*line.low, *reversed(line.high)])
            opacity = 0.4 / (1 + len(lines))
            parts.append(f'<polygon fill="{colour(number)}" opacity="{opacity}" points="{band}"/>')
        parts.append(
            f'<polyline stroke="{colour(number)}" points="{path(line.points)}">'
            f"<title>{escape(line.name)}</title></polyline>"
        )
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(label)}">'
    return opening + "".join(parts) + "</svg>"


def _marks(low: float, high: float, count: int) -> list[float]:
    """About so many round numbers, from `low` or under to `high` or over."""
    rough = (high - low) / count
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= rough * 0.75)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def bar_chart(types: ByField, decimals: int) -> str:
    """The largest fields first, with a colour for each type."""
    bars = [
        (value, f"{type_name}{' ' if name.startswith('(') else '.'}{name}", colour(number))
        for number, (type_name, fields) in enumerate(types.items())
        for name, value in fields.items()
        if value > 0
    ]
    if not bars:
        return "<p>None.</p>"
    bars.sort(key=lambda bar: -bar[0])
    if len(rest := bars[MAX_BARS - 1 :]) > 1:
        bars[MAX_BARS - 1 :] = [(sum(bar[0] for bar in rest), f"{len(rest)} others", COLOURS[-1])]
    longest = max(bar[0] for bar in bars)
    rows = (
        f"<dt>{escape(name)}</dt>"
        f'<dd><i style="width:{85 * value / longest:.1f}%;background:{fill}"></i>'
        f"{value:.{decimals}f}</dd>"
        for value, name, fill in bars
    )
    return f'<dl class="bars">{"".join(rows)}</dl>'
