"""Draws a view. It knows of no client, so a replay is drawn as a live match is."""

import functools
import math

import pygame
from pygame import Color, Rect, Surface, Vector2

import foretick as ft
from foretick.arena import hud
from foretick.arena.canvas import (
    BACKGROUND,
    BAD,
    BLACK,
    FLAME,
    GOLD,
    GOOD,
    ITEM_COLOURS,
    LINE,
    SMALL,
    WHITE,
    Canvas,
    colour_of,
    name_of,
)
from foretick.arena.combat import PICKUP_BACK_TICKS
from foretick.arena.effects import FLASH_SECONDS, PAIN_SECONDS, Effects
from foretick.arena.feed import Feed
from foretick.arena.map import LOWER, UPPER, Map, cell_at
from foretick.arena.movement import PAWN_RADIUS
from foretick.arena.rules import SHIELD_TICKS, Arena
from foretick.arena.state import FULL_HEALTH, TICK_RATE, Item, Lift, Pawn, Pickup, Rocket
from foretick.arena.terrain import FACE_TILES, FACES, TOPS, paint_terrain

UPPER_ZOOM = 0.22  # what is on the upper floor is nearer the eye
NAME_TAG_WIDTH = 90
ROCKET_SHAPE = ((0.3, 0), (0.12, 0.1), (-0.22, 0.1), (-0.22, -0.1), (0.12, -0.1))
BARREL_SHAPE = ((0, 0.3), (1.55, 0.24), (1.55, -0.24), (0, -0.3))
ARROW_SHAPE = ((0, -0.22), (0.26, 0.08), (0.26, 0.2), (0, -0.04), (-0.26, 0.2), (-0.26, 0.08))
ITEM_STROKES = {
    Item.HEALTH: (((-2, 0), (2, 0)), ((0, -2), (0, 2))),
    Item.RAPID: (((1, -2.4), (-1.2, 0)), ((-1.2, 0), (1.2, 0)), ((1.2, 0), (-1, 2.4))),
    Item.TRIPLE: (((0, 2), (0, -2.3)), ((0, 2), (-2, -1.4)), ((0, 2), (2, -1.4))),
}


class Scene:
    """What the picture keeps from frame to frame. Make a new one after a jump in time."""

    def __init__(self, surface: Surface) -> None:
        self.canvas = Canvas(surface)
        self.effects = Effects()
        self.feed = Feed()


def draw(view: ft.View, game: Arena, me: ft.Player | None, scene: Scene, dt: float) -> None:
    """Draws one frame, `dt` seconds after the last, and plays the view's events."""
    canvas, effects = scene.canvas, scene.effects
    effects.update(view, me, dt)
    scene.feed.update(view, dt)
    canvas.fit(game.map.size)
    canvas.origin += effects.shake(me)

    canvas.surface.set_clip(canvas.board)
    covered = canvas.surface.blit(paint_board(game.map, canvas.scale), canvas.origin)
    canvas.surface.set_clip(None)
    canvas.clear_around(covered)
    canvas.surface.set_clip(canvas.board)
    for lift in view.all(Lift):
        if lift.z:
            draw_lift(canvas, game.map, lift.number, lift.z)
    for pickup in view.all(Pickup):
        draw_pickup(canvas, pickup, view.tick)
    pawns = sorted(view.all(Pawn), key=lambda pawn: (pawn.health > 0, pawn.z))
    for pawn in pawns:
        draw_pawn(canvas, pawn, view.tick, effects.sting(pawn.owner, FLASH_SECONDS))
    effects.draw(canvas)
    for rocket in view.all(Rocket):
        draw_rocket(canvas, game.map, rocket)
    for pawn in pawns:
        if pawn.health:
            draw_name_tag(canvas, pawn, is_mine=pawn.owner == me)
            if pawn.owner == me:
                draw_beacon(canvas, pawn, view.tick)
    draw_pain(canvas, effects.sting(me, PAIN_SECONDS))
    scene.feed.draw(canvas)
    canvas.surface.set_clip(None)
    hud.draw_hud(canvas, view, game, me)


def draw_ghosts(canvas: Canvas, confirmed: ft.View, view: ft.View) -> None:
    """Outlines the last snapshot: what a game without prediction would show."""
    for ghost in confirmed.all(Pawn):
        pawn = view.get(Pawn, ghost.id)
        if ghost.health and pawn:
            colour = colour_of(ghost.owner).lerp(WHITE, 0.3)
            canvas.circle(ghost.pos, PAWN_RADIUS * zoom(ghost.z), colour, 2)
            canvas.glow(ghost.pos, 2 * PAWN_RADIUS, colour, 0.3)
    for rocket in confirmed.all(Rocket):
        canvas.circle(rocket.pos, 0.14, colour_of(rocket.owner), 1)


def zoom(z: float) -> float:
    return 1 + UPPER_ZOOM * z


def placed(
    shape: tuple[tuple[float, float], ...], pos: Vector2, degrees: float = 0, size: float = 1
) -> list[Vector2]:
    return [pos + Vector2(point).rotate(degrees) * size for point in shape]


@functools.lru_cache(maxsize=1)
def paint_board(map: Map, scale: int) -> Surface:
    """The terrain with every lift down, as most are in most frames."""
    canvas = Canvas(paint_terrain(map, scale).copy())
    canvas.origin, canvas.scale = Vector2(), scale
    for number in range(len(map.lifts)):
        draw_lift(canvas, map, number, LOWER)
    return canvas.surface


def draw_lift(canvas: Canvas, map: Map, number: int, z: float) -> None:
    cells = map.lifts[number]
    tiles = [Rect(canvas.pixel(Vector2(cell)), (canvas.scale, canvas.scale)) for cell in cells]
    top = TOPS[LOWER].lerp(TOPS[UPPER], z).lerp(GOLD, 0.08)
    for (x, y), tile in zip(cells, tiles, strict=True):
        if map.heights[x, y + 1] == LOWER:
            canvas.surface.fill(FACES[UPPER], tile.move(0, FACE_TILES * canvas.scale * z))
    for tile in tiles:
        canvas.surface.fill(top.lerp(GOLD, 0.35 + 0.5 * z), tile)
    for (x, y), tile in zip(cells, tiles, strict=True):
        # Each tile reaches to its neighbours, which leaves a rim around the whole lift.
        left, right = ((x + side, y) not in cells for side in (-1, 1))
        above, below = ((x, y + side) not in cells for side in (-1, 1))
        inside = Rect(tile).move(2 * left, 2 * above)
        inside.size = tile.width - 2 * (left + right), tile.height - 2 * (above + below)
        canvas.surface.fill(top, inside)
        arrow = placed(ARROW_SHAPE, Vector2(x + 0.5, y + 0.5), size=zoom(z))
        canvas.polygon(arrow, top.lerp(GOLD, 0.45 + 0.5 * z))


def draw_pickup(canvas: Canvas, pickup: Pickup, tick: float) -> None:
    colour = ITEM_COLOURS[pickup.item]
    if tick < pickup.back_at:
        canvas.circle(pickup.pos, 0.36, TOPS[UPPER].lerp(colour, 0.4), 1)
        grown = max(0, 1 - (pickup.back_at - tick) / PICKUP_BACK_TICKS)
        canvas.circle(pickup.pos, 0.05 + 0.28 * grown, TOPS[UPPER].lerp(colour, 0.25))
        return
    bob = math.sin(tick / TICK_RATE * math.pi)
    pos = pickup.pos - Vector2(0, 0.08 + 0.06 * bob)
    canvas.glow(pickup.pos, 1.2, colour, 0.5 + 0.15 * bob)
    canvas.circle(pos, 0.42, colour)
    canvas.circle(pos, 0.35, BACKGROUND.lerp(colour, 0.2))
    for stroke in ITEM_STROKES[pickup.item]:
        start, end = placed(stroke, pos, size=0.1)
        canvas.line(start, end, colour, 0.1)


def draw_pawn(canvas: Canvas, pawn: Pawn, tick: float, flash: float) -> None:
    radius = PAWN_RADIUS * zoom(pawn.z)
    colour = colour_of(pawn.owner).lerp(WHITE, flash)
    canvas.shadow(pawn.pos + Vector2(0.1, 0.16) * (1 + pawn.z), radius * 1.8)
    if not pawn.health:
        canvas.circle(pawn.pos, radius * 0.9, LINE.lerp(colour, 0.2))
        for corner in (Vector2(0.13, 0.13), Vector2(0.13, -0.13)):
            canvas.line(pawn.pos - corner, pawn.pos + corner, BACKGROUND, 0.1)
        return
    canvas.glow(pawn.pos, 1.1, colour, 0.2)
    if pawn.power:
        canvas.glow(pawn.pos, 1.2, ITEM_COLOURS[pawn.power], 0.6)
        for third in (0, 120, 240):
            orbit = Vector2(radius * 1.6, 0).rotate(tick * 9 + third)
            canvas.circle(pawn.pos + orbit, 0.08, ITEM_COLOURS[pawn.power])
    canvas.circle(pawn.pos, radius * 1.12, BACKGROUND)
    canvas.circle(pawn.pos, radius, colour)
    canvas.circle(pawn.pos, radius * 0.7, colour.lerp(BLACK, 0.35))
    canvas.polygon(placed(BARREL_SHAPE, pawn.pos, pawn.aim, radius), colour.lerp(WHITE, 0.7))
    canvas.circle(pawn.pos, radius * 0.42, colour.lerp(WHITE, 0.7))
    if tick < pawn.shield_until:
        canvas.circle(pawn.pos, radius * (1.8 + 0.1 * math.sin(tick)), colour.lerp(WHITE, 0.5), 2)


def draw_rocket(canvas: Canvas, map: Map, rocket: Rocket) -> None:
    above_ground = max(0, rocket.z - map.heights.get(cell_at(rocket.pos), LOWER))
    heading = rocket.vel.as_polar()[1]
    canvas.shadow(rocket.pos + Vector2(0.1, 0.16) * (1 + 3 * above_ground), 0.3)
    canvas.glow(rocket.pos - Vector2(0.25, 0).rotate(heading), 0.7, FLAME)
    colour = colour_of(rocket.owner).lerp(WHITE, 0.6)
    canvas.polygon(placed(ROCKET_SHAPE, rocket.pos, heading, zoom(rocket.z)), colour)


def draw_name_tag(canvas: Canvas, pawn: Pawn, is_mine: bool) -> None:
    x, y = canvas.pixel(pawn.pos - Vector2(0, 0.75 * zoom(pawn.z)))
    share = pawn.health / FULL_HEALTH
    canvas.bar(Rect(x - 14, y, 28, 3), share, health_colour(share))
    name = canvas.shorten(name_of(pawn.owner), SMALL, NAME_TAG_WIDTH)
    canvas.label(name, WHITE if is_mine else colour_of(pawn.owner), SMALL, (x, y - 8))
    if is_mine:
        pointer = [(x - 5, y - 24), (x + 5, y - 24), (x, y - 17)]
        pygame.draw.polygon(canvas.surface, WHITE, pointer)


def draw_beacon(canvas: Canvas, pawn: Pawn, tick: float) -> None:
    """Rings close in on a pawn that has just spawned, to lead its player's eye there."""
    if (fresh := (pawn.shield_until - tick) / SHIELD_TICKS) > 0:
        for reach in (3, 7):
            canvas.circle(pawn.pos, 0.7 + reach * fresh**3, colour_of(pawn.owner), 2)


def health_colour(share: float) -> Color:
    return WHITE if share > 1 else GOOD if share > 0.5 else BAD


def draw_pain(canvas: Canvas, strength: float) -> None:
    """Reddens the edge of the map."""
    if not strength:
        return
    for band in range(8):
        colour = BLACK.lerp(Color("red"), 0.5 * strength * (1 - band / 8) ** 2)
        rect = canvas.board.inflate(-10 * band, -10 * band)
        for strip in (
            (rect.left, rect.top, rect.width, 5),
            (rect.left, rect.bottom - 5, rect.width, 5),
            (rect.left, rect.top + 5, 5, rect.height - 10),
            (rect.right - 5, rect.top + 5, 5, rect.height - 10),
        ):
            canvas.tint(Rect(strip), colour, pygame.BLEND_RGB_ADD)
