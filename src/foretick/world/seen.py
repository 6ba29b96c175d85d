"""What `world.as_seen_by` returns: copies of the entities in a view, or of the present ones.

Each call makes its own copies, and only of the types that are asked for. So a step that changes
one leaves no trace, not even in the same step when it is simulated again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from foretick.model.game import E, SeenWorld
from foretick.model.player import Player
from foretick.model.records import Entity
from foretick.world.state import Rows
from foretick.world.store import Store

Visibility = Callable[[Entity], bool]


class DrawnRows(Protocol):
    """One table of a view: its rows, and all their smooth columns as they were drawn."""

    @property
    def rows(self) -> Rows: ...

    def values(self) -> Sequence[float]: ...


DrawnTables = Mapping[int, DrawnRows]  # by table


class CopiedWorld(SeenWorld):
    """Answers `all`, `get` and `near`, given the copies of each table."""

    def __init__(self, store: Store, copy_table: Callable[[int], list[Any]]) -> None:
        self._store = store
        self._copy_table = copy_table
        self._tables: dict[int, list[Any]] = {}
        self._by_id: dict[int, dict[int | None, Any]] = {}

    def all(self, type: type[E], /) -> Sequence[E]:
        tables = self._store.schema.tables_of(type)
        return tuple([entity for table in tables for entity in self._table(table)])

    def near(self, type: type[E], position: Iterable[float], radius: float, /) -> Sequence[E]:
        found: list[E] = []
        for table, finder in self._store.finders.get(type) or self._store.finders_of(type):
            found += finder.find(self._table(table), position, radius)
        return found

    def get(self, type: type[E], id: int | None, /) -> E | None:
        for table in self._store.schema.tables_of(type):
            if table not in self._by_id:
                self._by_id[table] = {entity.id: entity for entity in self._table(table)}
            found: E | None = self._by_id[table].get(id)
            if found is not None:
                return found
        return None

    def changed_fields(self) -> set[str]:
        """The fields in which a copy now differs from a new one. It is for `foretick check`."""
        return {
            f"{type(copy).__name__}.{field.name}"
            for table, copies in self._tables.items()
            for copy, new in zip(copies, self._copy_table(table), strict=True)
            for field in self._store.schema.tables[table].fields
            if getattr(copy, field.name) != getattr(new, field.name)
        }

    def _table(self, table: int) -> list[Any]:
        if table not in self._tables:
            self._tables[table] = self._copy_table(table)
        return self._tables[table]


def copy_drawn(store: Store, drawn: DrawnTables, table: int) -> list[Any]:
    return store.packers[table].draw(drawn[table].rows, drawn[table].values())


def copy_present(
    store: Store, viewer: Player | None, is_visible: Visibility | None, table: int
) -> list[Any]:
    """The live entities as they are in mid-step, before they are rounded into rows."""
    layout = store.schema.tables[table]
    fixed = [field.name for field in layout.fields if not field.kind.mutable]
    mutable = [(field.name, field.kind.copy) for field in layout.fields if field.kind.mutable]
    private = [field for field in layout.fields if field.options.private]
    copies = []
    for live in filter(is_visible, store.lists[table]) if is_visible else store.lists[table]:
        copy: Any = object.__new__(layout.cls)
        copy.id, copy.owner = live.id, live.owner
        copy._counters = live._counters and live._counters.copy()
        copy._row = copy._stream = copy._trackers = None
        for name in fixed:
            setattr(copy, name, getattr(live, name))
        for name, copy_value in mutable:
            setattr(copy, name, copy_value(getattr(live, name)))
        for field in private if live.owner != viewer or viewer is None else ():
            setattr(copy, field.name, field.default())
        copies.append(copy)
    return copies
