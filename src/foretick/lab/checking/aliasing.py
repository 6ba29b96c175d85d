"""Finds a vector or a collection that two fields share, and that is then changed in place.

Every field has its own again after the step, so this repeats exactly and never shows as a
difference between runs. It shows against a run in which assigning one copies it.

Putting an item into a list cannot be watched in that way, so an item with two holders is only
warned of.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from foretick.lab.checking.causes import Cause, failure
from foretick.lab.checking.fixed_globals import Conditions
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.report import Finding, Report
from foretick.lab.checking.resimulate import Resimulator
from foretick.model.containers import DictOf, GridOf, ListOf, Struct
from foretick.model.fields import Field
from foretick.model.game import World
from foretick.model.kinds import Compound, Group, Kind, Nullable
from foretick.model.records import Entity

MEND = "Assign a copy, such as `a.home = a.pos.copy()`."

NOUNS: dict[type, str] = {ListOf: "list", DictOf: "dict", Struct: "dataclass", GridOf: "grid"}

ITEM_CAUSE = "it is one object until the step ends, and then two, which later steps change apart."
ITEM_MEND = (
    "Move it with `pop`, put in a `copy.deepcopy` of it, or keep its key in the second place."
)

Holder = tuple[Entity, str]


class AliasingCheck:
    """Steps a tick with and without copying each vector that is assigned, and compares."""

    def __init__(self, client: Resimulator, report: Report) -> None:
        self.seen = ""  # the two fields that shared a vector at the end of the last `step`
        self._client, self._report = client, report
        self._vectors: dict[type, dict[str, Kind]] = {
            layout.cls: {field.name: field.kind for field in layout.fields if _noun(field.kind)}
            for layout in (client.schema.tables[table] for table in client.schema.entity_tables)
        }
        self._nested: dict[type, list[Field]] = {
            layout.cls: [field for field in layout.fields if field.kind.mutable and field.is_large]
            for layout in (client.schema.tables[table] for table in client.schema.entity_tables)
        }
        self._holders: dict[int, Holder] = {}  # by the vector's address
        self._copied = ""
        self._noun = ""  # for what was shared

    def step(self, world: World[Any], dt: float) -> None:
        """The game's step, and a look at what it left."""
        self._client.game.step(world, dt)
        self.seen = self._index(world)
        self._warn_of_shared_items(world)

    def inspect(self, played: PlayedTick, conditions: Conditions) -> None:
        if not any(self._vectors.values()):
            return
        client, self._copied = self._client, ""
        apart = client.run(played, conditions, step=self._step_apart)
        if not self._copied:
            return
        together = client.run(played, conditions, step=self.step)
        if apart != together == client.run(played, conditions):
            self._report.warnings.pop(self.seen, None)
            cause = (
                f"a {self._noun} shared by two fields, {self._copied}, and then changed in place."
            )
            raise failure(played.tick, client.differences(together, apart), Cause(cause, MEND))
        if self.seen:
            what = f"{self.seen} share a {self._noun}. So far, no harm came of it."
            cause = f"assigning a {self._noun} does not copy it, so `+=` on one would change both."
            self._report.warn(self.seen, Finding(played.tick, what, cause, MEND))

    def _index(self, world: World[Any]) -> str:
        self._holders, shared = {}, ""
        for entity in world.all(Entity):
            for name in self._vectors[type(entity)]:
                vector = getattr(entity, name, None)
                if vector is not None and not isinstance(vector, tuple):
                    holder = self._holders.setdefault(id(vector), (entity, name))
                    if holder != (entity, name) and not shared:
                        shared = _both(holder, (entity, name))
                        self._noun = _noun(self._vectors[type(entity)][name])
        return shared

    def _warn_of_shared_items(self, world: World[Any]) -> None:
        places: dict[int, tuple[str, str]] = {}  # by the item's address: its field, and its part
        for entity in world.all(Entity):
            for field in self._nested[type(entity)]:
                name = f"{type(entity).__name__}.{field.name}"
                for value, noun, part in _containers(field.kind, getattr(entity, field.name, None)):
                    if id(value) not in places:
                        places[id(value)] = name, part
                        continue
                    first, first_part = places[id(value)]
                    if part or first_part:
                        what = f"{first}{first_part} and {name}{part} share a {noun}."
                        finding = Finding(world.tick, what, ITEM_CAUSE, ITEM_MEND)
                        self._report.warn((first, name), finding)
                    break  # All that is inside it is shared too.

    def _step_apart(self, world: World[Any], dt: float) -> None:
        self._index(world)
        with self._copying():
            self._client.game.step(world, dt)

    @contextmanager
    def _copying(self) -> Iterator[None]:
        def assign(entity: Entity, name: str, value: Any) -> None:
            kind = self._vectors.get(type(entity), {}).get(name)
            if kind is not None and value is not None and not isinstance(value, tuple):
                holder = self._holders.get(id(value))
                if holder and holder != (entity, name) and getattr(*holder) is value:
                    self._copied = self._copied or _both(holder, (entity, name))
                    value, self._noun = kind.copy(value), _noun(kind)
                self._holders[id(value)] = entity, name
            object.__setattr__(entity, name, value)

        with ExitStack() as undo:
            plain = [cls for cls in self._vectors if cls.__setattr__ is object.__setattr__]  # type: ignore[comparison-overlap]
            for cls in plain:
                cls.__setattr__ = assign  # type: ignore[method-assign, assignment]
                undo.callback(delattr, cls, "__setattr__")
            yield


def _noun(kind: Kind) -> str:
    """What to call a value that is changed in place, or nothing if the kind has none such."""
    kind = kind.inner if isinstance(kind, Nullable) else kind
    if type(kind) is Group:
        return "" if issubclass(kind.cls, tuple) else "vector"
    return NOUNS.get(type(kind), "") if kind.mutable else ""


def _containers(kind: Kind, value: Any, part: str = "") -> Iterator[tuple[Any, str, str]]:
    """Each list, dict, dataclass or grid in a value, outer ones first, with its noun and place."""
    kind = kind.inner if isinstance(kind, Nullable) else kind
    if value is None or not kind.mutable:
        return
    if type(kind) in NOUNS and not isinstance(value, tuple):
        yield value, NOUNS[type(kind)], part
    if isinstance(kind, Compound) and any(each.mutable for each in kind.parts) and kind.fits(value):
        items = kind.split(value)
        for place, (item, each) in enumerate(zip(items, itertools.cycle(kind.parts))):
            if each.mutable:
                yield from _containers(each, item, part + kind.label(items, place))


def _both(*holders: Holder) -> str:
    return " and ".join(f"{type(entity).__name__}.{name}" for entity, name in holders)
