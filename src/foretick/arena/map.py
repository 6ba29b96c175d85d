"""The map: what is where, and how high the ground is.

It is parsed from a setting, so every machine has it and no snapshot carries it.
"""

import functools
import math
from collections import deque
from dataclasses import dataclass

from pygame import Vector2

from foretick.arena.state import Item

Cell = tuple[int, int]
Heights = dict[Cell, float]

LOWER, UPPER, WALL = 0.0, 1.0, 2.0
HEIGHT_OF = {"#": WALL, ".": LOWER, "S": LOWER, "L": LOWER, "=": UPPER} | {
    item.value: UPPER for item in Item
}
STEP_UP = 0.3  # pawns and rockets pass over ground that is no more than this above them
SIGHT_STRIDE = 0.25
SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))


@dataclass(frozen=True, eq=False)
class Map:
    """A grid of tiles, with its spawn points, pickups and lifts."""

    size: tuple[int, int]
    heights: Heights  # with every lift down
    spawns: list[Cell]
    items: dict[Cell, Item]
    lifts: list[list[Cell]]
    lift_cells: frozenset[Cell]

    @classmethod
    def from_rows(cls, rows: list[str]) -> "Map":
        tiles = {(x, y): tile for y, row in enumerate(rows) for x, tile in enumerate(row)}
        letters = {item.value for item in Item}
        lift_cells = frozenset(cell for cell, tile in tiles.items() if tile == "L")
        return cls(
            size=(len(rows[0]), len(rows)),
            heights={cell: HEIGHT_OF[tile] for cell, tile in tiles.items()},
            spawns=[cell for cell, tile in tiles.items() if tile == "S"],
            items={cell: Item(tile) for cell, tile in tiles.items() if tile in letters},
            lifts=touching_groups(lift_cells),
            lift_cells=lift_cells,
        )

    def can_walk(self, start: Cell, end: Cell) -> bool:
        """Whether a pawn gets from a cell to its neighbour, by waiting for a lift if need be."""
        if WALL in (self.heights[start], self.heights[end]):
            return False
        return self.heights[end] <= self.heights[start] or start in self.lift_cells


def cell_at(pos: Vector2) -> Cell:
    return int(pos.x), int(pos.y)


def centre(cell: Cell) -> Vector2:
    return Vector2(cell[0] + 0.5, cell[1] + 0.5)


def neighbours(cell: Cell) -> list[Cell]:
    return [(cell[0] + x, cell[1] + y) for x, y in SIDES]


def touching_groups(cells: frozenset[Cell]) -> list[list[Cell]]:
    groups = []
    left = set(cells)
    while left:
        group = [min(left)]
        for cell in group:
            group += [other for other in neighbours(cell) if other in left and other not in group]
        left -= set(group)
        groups.append(group)
    return groups


@functools.lru_cache(maxsize=256)
def steps_to(map: Map, goal: Cell) -> dict[Cell, int]:
    """The length of the walk to the goal, from each cell that has one."""
    steps = {goal: 0}
    queue = deque([goal])
    while queue:
        cell = queue.popleft()
        for other in neighbours(cell):
            if other not in steps and map.can_walk(other, cell):
                steps[other] = steps[cell] + 1
                queue.append(other)
    return steps


def reach(heights: Heights, start: Vector2, end: Vector2, z: float) -> Vector2:
    """How far something at height `z` gets on a straight line: to `end`, or to an obstacle."""
    pos = start
    for _ in range(math.ceil(start.distance_to(end) / SIGHT_STRIDE)):
        ahead = pos.move_towards(end, SIGHT_STRIDE)
        if heights[int(ahead.x), int(ahead.y)] > z + STEP_UP:
            return pos
        pos = ahead
    return end
