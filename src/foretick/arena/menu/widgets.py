"""Buttons and text boxes, in a column beside a picture of the map.

Nothing is built beforehand. In every frame a screen calls `begin`, then a method for each thing
that it shows, and then `end`, which says what the player chose.
"""

import functools
import textwrap

import pygame
from pygame import Color, Rect, Surface

from foretick.arena.app import ENTER, FRAME_RATE, open_window
from foretick.arena.canvas import (
    BACKGROUND,
    BAD,
    FAINT,
    GOLD,
    HUGE,
    LARGE,
    LINE,
    MARGIN,
    NORMAL,
    PANEL,
    SMALL,
    TEXT,
    Canvas,
    width_of,
)
from foretick.arena.map import Map
from foretick.arena.menu import system
from foretick.arena.terrain import paint_terrain

BACK = "back"  # what Esc chooses
MAX_NAME_LENGTH = 32
COLUMN_WIDTH = 460
SIDE = 40
PADDING = 16
BUTTON_HEIGHT = 44
LINE_HEIGHT = 22
LETTERS_IN_A_LINE = 58
BUTTON_TEXT = 25  # a font size
DIMMING = Color("#a0a0a0")
HELP = "Arrows or Tab: move      Enter: choose      Esc: back"
STEPS = {pygame.K_UP: -1, pygame.K_DOWN: 1, pygame.K_TAB: 1}
COMMANDS = (*STEPS, *ENTER, pygame.K_ESCAPE, pygame.K_BACKSPACE)
CTRL_OR_CMD = pygame.KMOD_CTRL | pygame.KMOD_GUI


class Closed(Exception):
    """The player has closed the window, or its time is up."""


class Widgets:
    """The menu's window. It remembers only where the keyboard is, and the sentence on show."""

    def __init__(self, map: Map, seconds: float) -> None:
        self.canvas = Canvas(open_window())
        self.map = map
        self.seconds_left = seconds
        self.clock = pygame.Clock()
        self.trouble = ""  # It shows until the player's next choice.
        self.title = ""
        self.controls: list[str] = []  # the names of what can be chosen, from the top
        self.focus = ""  # which of them has the keyboard

    def tick(self) -> float:
        """Shows what was drawn, and waits for the next frame. Returns the seconds that passed."""
        pygame.display.flip()
        dt = self.clock.tick(FRAME_RATE) / 1000
        self.seconds_left -= dt
        if self.seconds_left <= 0:
            raise Closed
        return dt

    def begin(self, title: str) -> None:
        if title != self.title:
            self.title, self.focus = title, ""
            pygame.key.set_repeat(400, 40)
        self.read_events()
        self.controls = []
        self.choice = BACK if self.key == pygame.K_ESCAPE else None

        canvas = self.canvas
        canvas.surface.blit(backdrop(self.map, canvas.surface.size))
        canvas.text(HELP, FAINT, SMALL, midleft=(SIDE, canvas.surface.height - 20))
        self.top = SIDE
        canvas.text(title, GOLD, HUGE, topleft=self.row(56).topleft)

    def end(self) -> str | None:
        if self.key in STEPS and self.focus in self.controls:
            step = -1 if self.modifiers & pygame.KMOD_SHIFT else STEPS[self.key]
            place = self.controls.index(self.focus) + step
            self.focus = self.controls[place % len(self.controls)]
        elif self.focus not in self.controls:
            self.focus = ""
        if self.choice:
            self.trouble = ""
        if self.trouble:
            self.draw_trouble()
        self.tick()
        return self.choice

    def read_events(self) -> None:
        """Stops at a click or a command, so that what comes next meets the screen that follows."""
        self.typed, self.key, self.modifiers = "", 0, 0
        self.click: tuple[int, int] | None = None
        while not (self.key or self.click) and (event := pygame.event.poll()):
            if event.type == pygame.QUIT:
                raise Closed
            if event.type == pygame.TEXTINPUT:
                self.typed += event.text
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self.click = event.pos
            elif event.type == pygame.KEYDOWN and is_paste(event):
                self.typed += system.paste()
            elif event.type == pygame.KEYDOWN and event.key in COMMANDS:
                self.key, self.modifiers = event.key, event.mod

    def row(self, height: int) -> Rect:
        """Takes the next place in the column."""
        rect = Rect(SIDE, self.top, COLUMN_WIDTH, height)
        self.top = rect.bottom + MARGIN
        return rect

    def control(self, name: str, colour: Color) -> tuple[Rect, bool]:
        """Draws the frame of a button or a box. Returns its inside, and whether it was clicked."""
        rect = self.row(BUTTON_HEIGHT)
        clicked = self.click is not None and rect.collidepoint(self.click)
        self.controls.append(name)
        if clicked or not self.focus:
            self.focus = name
        if rect.collidepoint(pygame.mouse.get_pos()):
            colour = colour.lerp(TEXT, 0.08)
        self.canvas.panel(rect, GOLD if self.focus == name else LINE)
        self.canvas.panel(rect.inflate(-4, -4), colour)
        return rect.inflate(-2 * PADDING, 0), clicked

    def button(self, label: str, choice: str, note: str = "") -> None:
        inside, clicked = self.control(choice, LINE)
        if clicked or (self.focus == choice and self.key in ENTER):
            self.choice = choice
        room = self.canvas.text(note, FAINT, midright=inside.midright).left - inside.left - MARGIN
        label = self.canvas.shorten(label, BUTTON_TEXT, room)
        self.canvas.text(label, TEXT, BUTTON_TEXT, midleft=inside.midleft)

    def text_box(
        self,
        label: str,
        text: str,
        max_length: int,
        on_enter: str | None = None,
        secret: bool = False,
    ) -> str:
        """Returns the text, with this frame's typing."""
        if self.typed.strip():  # No screen has two boxes, so typing can only be meant for this one.
            self.focus = label
        self.heading(label)
        inside, _ = self.control(label, BACKGROUND)
        if self.focus == label:
            text = (text + "".join(filter(str.isprintable, self.typed)))[:max_length]
            if self.key == pygame.K_BACKSPACE:
                text = "" if self.modifiers & CTRL_OR_CMD else text[:-1]
            elif self.key in ENTER:
                self.choice = on_enter
        shown = ("•" * len(text) if secret else text)[-LETTERS_IN_A_LINE:]
        while width_of(shown, BUTTON_TEXT) > inside.width:
            shown = shown[1:]
        end = self.canvas.text(shown, TEXT, BUTTON_TEXT, midleft=inside.midleft).right
        if self.focus == label:
            self.canvas.surface.fill(GOLD, (end + 2, inside.centery - 10, 2, 20))
        return text

    def heading(self, text: str) -> None:
        self.canvas.text(text, FAINT, bottomleft=self.row(LINE_HEIGHT).bottomleft)

    def note(self, text: str) -> None:
        lines = textwrap.wrap(text, LETTERS_IN_A_LINE)
        self.draw_lines(lines, FAINT, self.row(len(lines) * LINE_HEIGHT))

    def display(self, text: str, size: int) -> None:
        """Something to read out or to copy."""
        rect = self.row(size + PADDING)
        self.canvas.panel(rect, BACKGROUND)
        self.canvas.text(self.canvas.shorten(text, size, rect.w), TEXT, size, center=rect.center)

    def names(self, names: list[tuple[str, Color]]) -> None:
        """In two columns."""
        for place in range(0, len(names), 2):
            rect = self.row(LINE_HEIGHT - MARGIN)
            for (name, colour), left in zip(names[place:], (rect.left, rect.centerx), strict=False):
                name = self.canvas.shorten(name, NORMAL, rect.width // 2 - MARGIN)
                self.canvas.text(name, colour, topleft=(left, rect.top))

    def bar(self, share: float) -> None:
        self.canvas.bar(self.row(4 * MARGIN).inflate(0, -3 * MARGIN), share, GOLD)

    def draw_trouble(self) -> None:
        canvas, window = self.canvas, self.canvas.surface.get_rect()
        lines = textwrap.wrap(self.trouble, LETTERS_IN_A_LINE)
        card = Rect(0, 0, COLUMN_WIDTH + 4 * PADDING, len(lines) * LINE_HEIGHT + 4 * PADDING + 16)
        card.center = (window.width + COLUMN_WIDTH) // 2 + SIDE, window.centery
        card.clamp_ip(window)
        canvas.panel(card.inflate(4, 4), BAD)
        canvas.panel(card)
        inside = card.inflate(-3 * PADDING, -3 * PADDING)
        canvas.text("Sorry", BAD, LARGE, topleft=inside.topleft)
        self.draw_lines(lines, TEXT, inside.move(0, 34))

    def draw_lines(self, lines: list[str], colour: Color, rect: Rect) -> None:
        for number, line in enumerate(lines):
            self.canvas.text(line, colour, topleft=(rect.left, rect.top + number * LINE_HEIGHT + 4))


def is_paste(event: pygame.Event) -> bool:
    if event.key == pygame.K_INSERT:
        return bool(event.mod & pygame.KMOD_SHIFT)
    return bool(event.key == pygame.K_v and event.mod & CTRL_OR_CMD)


@functools.lru_cache(maxsize=1)
def backdrop(map: Map, size: tuple[int, int]) -> Surface:
    picture = Surface(size)
    picture.fill(BACKGROUND)
    column = picture.fill(PANEL, (0, 0, COLUMN_WIDTH + 2 * SIDE, size[1]))
    room = Rect(column.topright, (size[0] - column.width, size[1])).inflate(-SIDE, -SIDE)
    terrain = paint_terrain(map, max(1, min(room.w // map.size[0], room.h // map.size[1])))
    board = picture.blit(terrain, terrain.get_rect(center=room.center))
    picture.fill(DIMMING, board, pygame.BLEND_RGB_MULT)
    return picture
