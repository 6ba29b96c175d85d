"""The kill feed, the chat and notices. Only confirmed events show, so nothing is taken back."""

from collections import deque
from dataclasses import dataclass

from pygame import BLEND_RGB_MULT, Color, Rect

import foretick as ft
from foretick.arena.canvas import (
    FAINT,
    GOLD,
    MARGIN,
    NORMAL,
    SMALL,
    TEXT,
    Canvas,
    colour_of,
    name_of,
    width_of,
)
from foretick.arena.state import Death, Said, Win

MAX_LINES = 5
KILL_SECONDS = 5
CHAT_SECONDS = 12
NOTICE_SECONDS = 4
LINE_HEIGHT = 24
DIMMING = Color("#707070")

Words = tuple[str, Color]


@dataclass
class Line:
    """One line of coloured text, and how long it still shows."""

    parts: list[Words]
    seconds_left: float


class Feed:
    """The lines of text that are drawn over the map."""

    def __init__(self) -> None:
        self.kills: deque[Line] = deque(maxlen=MAX_LINES)
        self.chat: deque[Line] = deque(maxlen=MAX_LINES)
        self.notices: deque[Line] = deque(maxlen=1)
        self.players: set[ft.Player] = set()

    def notify(self, title: str, note: str) -> None:
        self.notices.append(Line([(title, GOLD), (f"   {note}", TEXT)], NOTICE_SECONDS))

    def update(self, view: ft.View, dt: float) -> None:
        for lines in (self.kills, self.chat, self.notices):
            for line in lines:
                line.seconds_left -= dt
            while lines and lines[0].seconds_left <= 0:
                lines.popleft()
        for death in view.events(Death):
            parts = [named(death.killer), (" blasted ", FAINT), named(death.victim)]
            if death.killer == death.victim:
                parts = [named(death.victim), (" stood too close", FAINT)]
            self.kills.append(Line(parts, KILL_SECONDS))
        for win in view.events(Win):
            self.chat.append(Line([named(win.winner), (" wins the round", GOLD)], CHAT_SECONDS))
        for said in view.events(Said):
            self.chat.append(Line([named(said.speaker), (f": {said.text}", TEXT)], CHAT_SECONDS))

        players = set(view.players)
        for player in players ^ (self.players or players):
            news = " joined" if player in players else " left"
            self.chat.append(Line([named(player), (news, FAINT)], CHAT_SECONDS))
        self.players = players

    def draw(self, canvas: Canvas) -> None:
        room = canvas.board.inflate(-MARGIN, -MARGIN)
        for row, line in enumerate(self.kills):
            draw_line(canvas, line.parts, SMALL, topright=(room.right, room.y + row * LINE_HEIGHT))
        for row, line in enumerate(reversed(self.chat)):
            bottom = room.bottom - row * LINE_HEIGHT
            draw_line(canvas, line.parts, NORMAL, bottomleft=(room.left, bottom))
        for line in self.notices:
            draw_line(canvas, line.parts, NORMAL, topleft=room.topleft)


def named(player: ft.Player | None) -> Words:
    return name_of(player), colour_of(player)


def draw_line(canvas: Canvas, parts: list[Words], size: int, **at: tuple[int, int]) -> None:
    width = sum(width_of(text, size) for text, _ in parts)
    rect = Rect(0, 0, width + 2 * MARGIN, LINE_HEIGHT - 2).move_to(**at)
    canvas.tint(rect, DIMMING, BLEND_RGB_MULT)  # a pawn may be under it
    x = rect.left + MARGIN
    for text, colour in parts:
        x = canvas.text(text, colour, size, midleft=(x, rect.centery + 1)).right
