"""Finds the groups of entities that `attached` fields join.

A flag that a pawn carries, the pawn, and the lift that it rides are one group. Direction does not
matter, so a cycle is a group like any other. An id that is not in the state joins nothing.
"""

from __future__ import annotations

from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.state import ENTITIES, Rows

Group = list[tuple[int, int]]  # Each member's table and id.


class Attachments:
    """The groups in one state. An entity that is attached to nothing is in none."""

    def __init__(self, layouts: list[Layout]) -> None:
        self.groups: list[Group] = []
        self.group_of: dict[int, Group] = {}  # By each member's id.
        self._tables = range(ENTITIES, len(layouts))
        self._fields = [(t, column) for t in self._tables for column in layouts[t].attached]

    def update(self, tables: list[Rows]) -> None:
        if not self._fields:
            return
        self.group_of = {}
        for table, column in self._fields:
            for row in tables[table]:
                carrier = native.words(row, column + 1)[column]
                if carrier and (other := self._group_with(tables, carrier)) is not None:
                    self._merge(self._group(table, native.row_id(row)), other)
        self.groups = [group for id, group in self.group_of.items() if group[0][1] == id]

    def _group_with(self, tables: list[Rows], id: int) -> Group | None:
        for table in self._tables:
            if native.place_of(tables[table], id) >= 0:
                return self._group(table, id)
        return None

    def _group(self, table: int, id: int) -> Group:
        return self.group_of.setdefault(id, [(table, id)])

    def _merge(self, group: Group, other: Group) -> None:
        if group is not other:
            smaller, larger = (group, other) if len(group) < len(other) else (other, group)
            larger += smaller
            for _, id in smaller:
                self.group_of[id] = larger
