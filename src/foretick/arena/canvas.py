"""The colours, the layout, and a surface that takes positions in tiles.

Copying pixels is far cheaper than working them out, above all in a browser. So text, discs and
glows are painted once and kept, and so is each panel for as long as it says the same.
"""

import functools
from collections.abc import Callable

import pygame
from pygame import Color, Rect, Surface, Vector2
from pygame.typing import ColorLike, Point

import foretick as ft
from foretick.arena.state import Item

BACKGROUND = Color("#0b0e15")
PANEL = Color("#151a26")
LINE = Color("#2a3246")
TEXT = Color("#e6ebf5")
FAINT = Color("#8793ab")
GOOD = Color("#5fe39a")
BAD = Color("#ff5d5d")
GOLD = Color("#ffc94d")
FLAME = Color("#ff8a2b")
WHITE = Color("white")
BLACK = Color("black")
SHADE = Color("#464646")  # what a shadow takes away
PLAYER_COLOURS = (
    *("#e0b896", "#ff6b6b", "#7be36b", "#ffd34d", "#c88bff", "#4cc9ff"),
    *("#ff7fd0", "#e8eef8", "#ff9f45", "#45e6c9", "#8fa2ff", "#d6e86a"),
)
ITEM_COLOURS = {Item.HEALTH: GOOD, Item.RAPID: GOLD, Item.TRIPLE: Color("#e08bff")}
ITEM_NAMES = {Item.HEALTH: "Health", Item.RAPID: "Rapid fire", Item.TRIPLE: "Triple shot"}

SMALL, NORMAL, LARGE, HUGE = 17, 21, 30, 60  # font sizes
SIDEBAR_WIDTH = 240
FOOTER_HEIGHT = 40
MARGIN = 8
OVERSAMPLING = 3  # pygame's own font is unevenly spaced at small sizes
GLOW_LEVELS = 10


def colour_of(player: ft.Player | None) -> Color:
    return FAINT if player is None else Color(PLAYER_COLOURS[player.id % len(PLAYER_COLOURS)])


def name_of(player: ft.Player | None) -> str:
    return player.name if player and player.name else "someone"


class Canvas:
    """The window's surface, with drawing calls that take positions in tiles."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.kept: dict[str, tuple[object, Rect, Surface]] = {}
        self.fit((1, 1))

    def fit(self, map_size: tuple[int, int]) -> None:
        """Lays out the window: the whole map, a sidebar to its right, and a footer below."""
        width, height = self.surface.size
        self.footer = Rect(0, height - FOOTER_HEIGHT, width, FOOTER_HEIGHT)
        self.sidebar = Rect(width - SIDEBAR_WIDTH, MARGIN, SIDEBAR_WIDTH - MARGIN, 0)
        self.sidebar.height = self.footer.top - MARGIN
        room = Rect(MARGIN, MARGIN, self.sidebar.left - 2 * MARGIN, self.sidebar.height)
        self.scale = max(1, min(room.width // map_size[0], room.height // map_size[1]))
        self.board = Rect(0, 0, map_size[0] * self.scale, map_size[1] * self.scale)
        self.board.center = room.center
        self.origin = Vector2(self.board.topleft)

    def keep(self, name: str, area: Rect, content: object, paint: Callable[[], None]) -> None:
        """Calls `paint` if the area or its content has changed, and else copies the last result."""
        area = area.clip(self.surface.get_rect())
        kept = self.kept.get(name)
        if kept and kept[:2] == (content, area):
            self.surface.blit(kept[2], area)
        elif area:
            paint()
            self.kept[name] = content, area, self.surface.subsurface(area).copy()

    def clear_around(self, hole: Rect) -> None:
        window = self.surface.get_rect()
        hole = hole.clip(window)
        for strip in (
            (0, 0, window.width, hole.top),
            (0, hole.bottom, window.width, window.height),
            (0, hole.top, hole.left, hole.height),
            (hole.right, hole.top, window.width, hole.height),
        ):
            self.surface.fill(BACKGROUND, strip)

    def pixel(self, pos: Vector2) -> Vector2:
        return self.origin + pos * self.scale

    def tile(self, pixel: Point) -> Vector2:
        return (Vector2(pixel) - self.board.topleft) / self.scale

    def circle(self, pos: Vector2, radius: float, colour: Color, width: int = 0) -> None:
        if width:
            pygame.draw.aacircle(self.surface, colour, self.pixel(pos), radius * self.scale, width)
        else:
            self.stamp(disc(int(radius * self.scale), int(colour)), pos)

    def line(self, start: Vector2, end: Vector2, colour: ColorLike, width: float = 0) -> None:
        pixels = max(1, round(width * self.scale))
        pygame.draw.line(self.surface, colour, self.pixel(start), self.pixel(end), pixels)

    def polygon(self, points: list[Vector2], colour: ColorLike) -> None:
        pixels = [self.pixel(point) for point in points]
        pygame.draw.polygon(self.surface, colour, pixels)
        pygame.draw.aalines(self.surface, colour, True, pixels)

    def glow(self, pos: Vector2, radius: float, colour: Color, strength: float = 1) -> None:
        if level := round(strength * GLOW_LEVELS):
            sprite = soft_disc(round(radius * self.scale), int(colour), level)
            self.stamp(sprite, pos, pygame.BLEND_RGB_ADD)

    def shadow(self, pos: Vector2, radius: float) -> None:
        sprite = soft_disc(round(radius * self.scale), int(SHADE), GLOW_LEVELS)
        self.stamp(sprite, pos, pygame.BLEND_RGB_SUB)

    def stamp(self, sprite: Surface, pos: Vector2, flags: int = 0) -> None:
        """Centres a square sprite on a position."""
        x, y = self.origin + pos * self.scale
        half = sprite.width // 2
        self.surface.blit(sprite, (x - half, y - half), None, flags)

    def tint(self, rect: Rect, colour: Color, flags: int) -> None:
        """As `fill` with those flags, which is three times as slow in a browser."""
        sheet = Surface((max(0, rect.width), max(0, rect.height)))
        sheet.fill(colour)
        self.surface.blit(sheet, rect, None, flags)

    def panel(self, rect: Rect, colour: ColorLike = PANEL) -> None:
        pygame.draw.rect(self.surface, colour, rect, border_radius=6)

    def bar(self, rect: Rect, share: float, colour: ColorLike) -> None:
        self.surface.fill(LINE, rect)
        filled = Rect(rect.topleft, (rect.width * min(share, 1), rect.height))
        self.surface.fill(colour, filled)

    def text(self, text: str, colour: ColorLike = TEXT, size: int = NORMAL, **at: Point) -> Rect:
        """`at` names a point of the text's rectangle, such as `topleft=(0, 0)`."""
        image = lettering(text, size, int(Color(colour)))
        rect = image.get_rect(**at)
        self.surface.blit(image, rect)
        return rect

    def label(self, text: str, colour: ColorLike, size: int, middle: Point) -> None:
        """Text with a shadow, which can be read over the map."""
        self.text(text, BACKGROUND, size, center=Vector2(middle) + Vector2(1, 1))
        self.text(text, colour, size, center=middle)

    def shorten(self, text: str, size: int, width: int) -> str:
        while len(text) > 1 and width_of(text, size) > width:
            text = text[:-2] + "…"
        return text


def crosshair() -> pygame.Cursor:
    image = Surface((25, 25), pygame.SRCALPHA)
    middle = image.get_rect().center
    pygame.draw.aacircle(image, BACKGROUND, middle, 11, 4)
    pygame.draw.aacircle(image, WHITE, middle, 10, 2)
    pygame.draw.aacircle(image, WHITE, middle, 2)
    return pygame.Cursor(middle, image)


def run_length_coded(sprite: Surface) -> Surface:
    """A blit then skips the clear pixels and copies the solid ones, and blends only the rest."""
    sprite.set_alpha(255, pygame.RLEACCEL)
    return sprite


def width_of(text: str, size: int) -> int:
    return lettering(text, size, int(WHITE)).width


@functools.lru_cache(maxsize=1024)
def lettering(text: str, size: int, rgba: int) -> Surface:
    """Players write some of the text, and pygame raises on a null or on letters with no width."""
    pygame.font.init()
    font = pygame.Font(None, size * OVERSAMPLING)
    text = "".join(letter for letter in text if letter.isprintable())
    large = font.render(text if font.size(text)[0] else "", True, Color(rgba))
    return run_length_coded(pygame.transform.smoothscale_by(large, 1 / OVERSAMPLING))


@functools.lru_cache(maxsize=1024)
def disc(radius: int, rgba: int) -> Surface:
    sprite = Surface((2 * radius + 3, 2 * radius + 3), pygame.SRCALPHA)
    pygame.draw.aacircle(sprite, Color(rgba), sprite.get_rect().center, radius)
    return run_length_coded(sprite)


@functools.lru_cache(maxsize=1024)
def soft_disc(radius: int, rgba: int, level: int) -> Surface:
    """A colour that fades to black at the rim, for adding or subtracting light."""
    middle = BLACK.lerp(Color(rgba), level / GLOW_LEVELS)
    rings = {
        ring: BLACK.lerp(middle, (1 - (ring - 1) / radius) ** 1.6) for ring in range(radius, 0, -1)
    }
    # The rim that is too dark to be seen is left off, since each of its pixels costs the same.
    seen = max((ring for ring, colour in rings.items() if max(colour[:3]) > 2), default=0)
    sprite = Surface((2 * seen, 2 * seen))
    for ring in range(seen, 0, -1):
        pygame.draw.circle(sprite, rings[ring], (seen, seen), ring)
    return sprite
