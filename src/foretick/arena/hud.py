"""The scoreboard, the player's own health, and the banners."""

import math
from typing import NamedTuple

from pygame import Color, Rect

import foretick as ft
from foretick.arena.canvas import (
    BAD,
    FAINT,
    GOOD,
    HUGE,
    ITEM_COLOURS,
    ITEM_NAMES,
    LARGE,
    LINE,
    MARGIN,
    NORMAL,
    SMALL,
    TEXT,
    Canvas,
    colour_of,
    name_of,
    width_of,
)
from foretick.arena.combat import POWER_TICKS, RELOAD_TICKS
from foretick.arena.rules import Arena
from foretick.arena.state import FULL_HEALTH, TICK_RATE, Pawn, Round, Score

PADDING = 12
STATUS_HEIGHT = 72
ROW_HEIGHT = 22
MAX_ROWS = 8


class ScoreRow(NamedTuple):
    """One line of the scoreboard."""

    name: str
    colour: Color
    is_mine: bool
    absence: str  # why the player has no pawn, if they have none
    frags: int
    deaths: int


def draw_hud(canvas: Canvas, view: ft.View, game: Arena, me: ft.Player | None) -> None:
    pawn = next((pawn for pawn in view.all(Pawn) if me and pawn.owner == me), None)
    box = canvas.sidebar.move_to(height=STATUS_HEIGHT)
    draw_status(canvas, box, pawn, view.tick)
    for round in view.all(Round):
        draw_scores(canvas, box.bottom + MARGIN, view, game, round, me)
        if round.winner:
            note = f"Next round in {seconds_until(round.next_at, view.tick)}"
            draw_banner(canvas, f"{name_of(round.winner)} wins", colour_of(round.winner), note)
        elif pawn and not pawn.health:
            note = f"Back in {seconds_until(pawn.respawn_at, view.tick)}"
            canvas.label(note, TEXT, HUGE, canvas.board.center)


def seconds_until(deadline: int, tick: float) -> int:
    return max(1, math.ceil((deadline - tick) / TICK_RATE))


def draw_status(canvas: Canvas, box: Rect, pawn: Pawn | None, tick: float) -> None:
    canvas.panel(box)
    if pawn is None:
        canvas.text("Watching", FAINT, LARGE, center=box.center)
        return
    inner = box.inflate(-2 * PADDING, -2 * PADDING)
    colour = GOOD if pawn.health > FULL_HEALTH / 2 else BAD
    canvas.text(str(pawn.health), colour, LARGE, topleft=inner.topleft)
    canvas.bar(Rect(inner.x + 46, inner.y + 3, inner.w - 46, 12), pawn.health / FULL_HEALTH, colour)

    weapon, colour, share = "Rockets", FAINT, 1 - (pawn.reload_at - tick) / RELOAD_TICKS
    if pawn.power:
        weapon, colour = ITEM_NAMES[pawn.power], ITEM_COLOURS[pawn.power]
        share = (pawn.power_until - tick) / POWER_TICKS
    canvas.text(weapon, colour, SMALL, bottomleft=inner.bottomleft)
    canvas.bar(Rect(inner.x + 76, inner.bottom - 10, inner.w - 76, 6), share, colour)


def draw_scores(
    canvas: Canvas, top: int, view: ft.View, game: Arena, round: Round, me: ft.Player | None
) -> None:
    playing = {pawn.owner for pawn in view.all(Pawn)}
    scores = sorted(view.all(Score), key=lambda s: (s.owner not in playing, -s.frags, s.deaths))
    shown = scores[:MAX_ROWS]
    for score in scores[MAX_ROWS:]:
        if score.owner == me:
            shown[-1] = score

    box = canvas.sidebar.move_to(top=top, height=(len(shown) + 1) * ROW_HEIGHT + 2 * PADDING)
    rows = [
        ScoreRow(
            name_of(s.owner),
            colour_of(s.owner),
            s.owner == me,
            absence(s, playing),
            s.frags,
            s.deaths,
        )
        for s in shown
    ]
    content = round.number, game.score_limit, rows
    canvas.keep("scores", box, content, lambda: paint_scores(canvas, box, *content))


def absence(score: Score, playing: set[ft.Player | None]) -> str:
    if score.owner and not score.owner.connected:
        return "away"
    return "" if score.owner in playing else "watching"


def paint_scores(canvas: Canvas, box: Rect, round: int, limit: int, rows: list[ScoreRow]) -> None:
    canvas.panel(box)
    row = Rect(box.x + PADDING, box.y + MARGIN, box.w - 2 * PADDING, ROW_HEIGHT)
    canvas.text(f"Round {round}", midleft=row.midleft)
    canvas.text(f"first to {limit}", FAINT, SMALL, midright=row.midright)
    row.y += MARGIN // 2
    for score in rows:
        row.y += ROW_HEIGHT
        if score.is_mine:
            canvas.panel(row.inflate(PADDING, 0), LINE)
        name = canvas.shorten(score.name, NORMAL, row.width * 3 // 5)
        canvas.text(name, score.colour, midleft=row.midleft)
        if score.absence:
            canvas.text(score.absence, FAINT, SMALL, midright=row.midright)
        else:
            canvas.text(str(score.frags), midright=(row.right - 32, row.centery))
            canvas.text(f"/ {score.deaths}", FAINT, SMALL, midleft=(row.right - 26, row.centery))


def draw_banner(canvas: Canvas, title: str, colour: Color, note: str) -> None:
    title = canvas.shorten(title, HUGE, canvas.board.width - 8 * PADDING)
    box = Rect(0, 0, width_of(title, HUGE) + 8 * PADDING, 112)
    box.center = canvas.board.center
    canvas.panel(box.inflate(4, 4), colour)
    canvas.panel(box)
    canvas.text(title, colour, HUGE, center=(box.centerx, box.top + 42))
    canvas.text(note, FAINT, center=(box.centerx, box.bottom - 24))
