"""Running, falling and lifts. A long step is cut into strides, so nothing jumps a wall."""

import math

from pygame import Vector2

from foretick.arena.map import STEP_UP, Heights, Map, cell_at
from foretick.arena.state import PAWN_STEP, Controls, Lift, Pawn, World, ticks

RUN_SPEED = 6.5  # tiles a second
ACCELERATION = 48.0
MAX_SPEED = 18.0  # with knock-back
FALL_SPEED = 4.0  # floors a second
MAX_STRIDE = 0.9  # under the thickness of a wall

PAWN_RADIUS = 3 / 8
# A pawn collides as a square, a little smaller so that rounding never pushes it into a wall.
BODY = PAWN_RADIUS - 0.4 * PAWN_STEP

LIFT_TRAVEL_TICKS = ticks(0.55)
LIFT_TRIP_TICKS = ticks(2.1)


def move_lifts(world: World, map: Map) -> Heights:
    """Starts each lift that is stepped on, moves it, and returns the ground as it is now."""
    heights = map.heights.copy()
    for lift in world.all(Lift):
        cells = map.lifts[lift.number]
        if world.tick >= lift.down_at:
            for pawn in world.all(Pawn):
                if pawn.health and pawn.z < STEP_UP and cell_at(pawn.pos) in cells:
                    lift.down_at = world.tick + LIFT_TRIP_TICKS
        ticks_left = max(0, lift.down_at - world.tick)
        lift.z = min(1, min(ticks_left, LIFT_TRIP_TICKS - ticks_left) / LIFT_TRAVEL_TICKS)
        for cell in cells:
            heights[cell] = lift.z
    return heights


def lift_under(world: World, map: Map, pawn: Pawn) -> int | None:
    """The id of the lift that the pawn is on or over, if there is one."""
    cell = cell_at(pawn.pos)
    if cell in map.lift_cells:
        for lift in world.all(Lift):
            if cell in map.lifts[lift.number]:
                return lift.id
    return None


def run(pawn: Pawn, controls: Controls, heights: Heights, dt: float) -> None:
    wish = Vector2()
    if pawn.health:
        pawn.aim = controls.aim
        wish.update(controls.move_x, controls.move_y)
    if wish:
        wish.scale_to_length(RUN_SPEED)
    pawn.vel.move_towards_ip(wish, ACCELERATION * dt)

    floor = ground(heights, pawn.pos.x, pawn.pos.y)
    pawn.z = max(floor, pawn.z - FALL_SPEED * dt)
    strides = math.ceil(pawn.vel.length() * dt / MAX_STRIDE)
    for _ in range(strides):
        slide(pawn, heights, dt / strides)


def slide(pawn: Pawn, heights: Heights, dt: float) -> None:
    """Moves one axis at a time, so that a pawn slides along what stops it."""
    pos, vel = pawn.pos, pawn.vel
    for axis in (0, 1):
        if not vel[axis]:
            continue
        pos[axis] += vel[axis] * dt
        floor = ground(heights, pos.x, pos.y)
        if floor <= pawn.z + STEP_UP:
            pawn.z = max(pawn.z, floor)
            continue
        if vel[axis] > 0:
            pos[axis] = math.floor(pos[axis] + BODY) - PAWN_RADIUS
        else:
            pos[axis] = math.floor(pos[axis] - BODY) + 1 + PAWN_RADIUS
        vel[axis] = 0


def ground(heights: Heights, x: float, y: float) -> float:
    """The highest ground under any corner of a pawn."""
    left, right, top, bottom = int(x - BODY), int(x + BODY), int(y - BODY), int(y + BODY)
    return max(
        heights[left, top], heights[right, top], heights[left, bottom], heights[right, bottom]
    )
