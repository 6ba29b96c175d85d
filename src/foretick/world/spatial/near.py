"""Finds the live entities of one type that are near a point.

It reads positions from the entities themselves and keeps no index, so it sees a move made earlier
in the same step. `_near.pyx` does the common cases in C, and calls this class for the rest.
A distance goes the short way round on an axis that wraps.
"""

from __future__ import annotations

import math
from typing import Any

from foretick.model.kinds import Group
from foretick.model.numbers import finite
from foretick.world.layout import Layout
from foretick.world.packing.packer import FieldError


class Finder:
    """Answers `world.near` for the entities of one table."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.fields = [field for field in layout.fields if field.options.position]

    def find(self, entities: list[Any], position: Any, radius: Any) -> list[Any]:
        centre, reach = self.centre(position), self.reach(radius)
        found, wraps = [], self.layout.wraps
        for entity in entities:
            squared = 0.0
            for axis, here in enumerate(self.position(entity)):
                apart = abs(here - centre[axis])
                if wrap := wraps[axis]:
                    apart = min(apart % wrap, wrap - apart % wrap)
                squared += apart * apart
            if squared <= reach * reach:
                found.append(entity)
        return found

    def centre(self, position: Any) -> list[float]:
        axes = len(self.layout.position)
        try:
            parts = [position] if axes == 1 and isinstance(position, int | float) else position
            centre = [finite(part) for part in parts]
        except (TypeError, ValueError, OverflowError):
            centre = []
        if len(centre) != axes:
            raise FieldError(
                f"world.near: `position` must be {axes} finite numbers, as a {self.layout.name}'s"
                f" is, not {position!r:.60}"
            )
        return centre

    def reach(self, radius: Any) -> float:
        if not hasattr(radius, "__float__") or math.isnan(radius) or radius < 0:
            raise FieldError(f"world.near: `radius` must be 0 or more, not {radius!r:.60}")
        return float(radius)

    def position(self, entity: Any) -> list[float]:
        axes: list[float] = []
        for field in self.fields:
            try:
                value = getattr(entity, field.name)
                if isinstance(field.kind, Group):
                    axes += map(finite, field.kind.items(value))
                else:
                    axes.append(finite(value))
            except (TypeError, ValueError, OverflowError, AttributeError) as error:
                where = f"{self.layout.name}.{field.name} of entity {entity.id}"
                raise FieldError(f"{where}: {error}") from None
        return axes
