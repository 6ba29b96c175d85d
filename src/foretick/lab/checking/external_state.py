"""The state that a game could keep outside the world: in itself, its classes and its modules.

Only the game's own objects are looked into. A library's, such as a physics engine's, are opaque.
"""

from __future__ import annotations

import dis
import enum
import functools
import itertools
import os
import sys
import types
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from foretick.model.game import Game

MAX_DEPTH = 8
MAX_VALUES = 20_000  # under each name
_STANDARD_LIBRARY = os.path.join(os.path.dirname(enum.__file__), "")  # It may be a zip file.
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}  # the user's and the system's too
_PLAIN = (int, float, complex, str, bytes, bytearray, enum.Enum, itertools.count, type(None))
_SET_WORDS = {"set", "frozenset", "hash", "keys"}

Fingerprint = dict[str, object]


class GameCode:
    """Tells the game's own code from libraries, and lists what it can reach."""

    def __init__(self, game: type[Game[Any]]) -> None:
        parts = game.__module__.split(".")
        self._package = ".".join(parts[: 2 if parts[0] == "foretick" else 1]) + "."
        self._game = game
        self._verdicts: dict[object, bool] = {}

    def includes(self, module_name: object) -> bool:
        if module_name not in self._verdicts:
            path = getattr(sys.modules.get(str(module_name)), "__file__", None)
            is_loose = path and not _is_installed(path)
            self._verdicts[module_name] = f"{module_name}.".startswith(self._package) or bool(
                is_loose and not f"{module_name}.".startswith("foretick.")
            )
        return self._verdicts[module_name]

    @functools.cached_property
    def modules(self) -> list[types.ModuleType]:
        """The game's modules, and those of its author's that they lead to."""
        names = [cls.__module__ for cls in (*self._game.__mro__, *self._game.entities)]
        found: dict[str, types.ModuleType] = {}
        while names:
            name = names.pop()
            if name not in found and self.includes(name) and name in sys.modules:
                found[name] = sys.modules[name]
                for value in list(vars(found[name]).values()):
                    if isinstance(value, types.ModuleType):
                        names.append(value.__name__)
                    else:
                        names.append(str(getattr(value, "__module__", "")))
        return list(found.values())

    def fingerprint(self, game: Game[Any]) -> Fingerprint:
        """A value for each name, which changes when anything under that name does."""
        return {name: list(map(_surface, self._parts([root]))) for name, root in self._roots(game)}

    def may_use_hashes(self, game: Game[Any], executed: Iterable[types.CodeType]) -> bool:
        """Whether the game holds a set of strings or enums, or has code that makes any set."""
        methods = [v for cls in type(game).__mro__ for _, v in _members(cls)]
        codes = [*executed, *(m.__code__ for m in methods if isinstance(m, types.FunctionType))]
        if any(map(_makes_set, codes)):
            return True
        parts = self._parts([value for _, value in self._roots(game)])
        members = self._parts([part for part in parts if isinstance(part, set | frozenset)])
        return any(isinstance(member, str | bytes | enum.Enum) for member in members)

    def _roots(self, game: Game[Any]) -> Iterator[tuple[str, object]]:
        holders: deque[tuple[str, object]] = deque([(type(game).__name__, game)])
        holders += [(cls.__name__, cls) for cls in (*type(game).__mro__, *game.entities)]
        holders += [(module.__name__, module) for module in self.modules]
        seen: set[int] = set()
        while holders:
            prefix, holder = holders.popleft()
            is_module = isinstance(holder, types.ModuleType)
            if id(holder) in seen or not (is_module or self.includes(holder.__module__)):
                continue
            seen.add(id(holder))
            for name, value in _members(holder):
                yield f"{prefix}.{name}", value
                if isinstance(value, type | types.FunctionType):
                    holders.append((value.__qualname__.rpartition("<locals>.")[2], value))

    def _parts(self, roots: list[object]) -> Iterator[object]:
        waiting = deque((root, 0) for root in roots)
        for _ in range(MAX_VALUES):
            if not waiting:
                return
            value, depth = waiting.popleft()
            yield value
            if depth < MAX_DEPTH and len(waiting) < MAX_VALUES:
                inside = itertools.islice(self._inside(value), MAX_VALUES)
                waiting += [(part, depth + 1) for part in inside]

    def _inside(self, value: Any) -> Iterable[object]:
        if isinstance(value, dict):
            return itertools.chain.from_iterable(value.items())
        if isinstance(value, list | tuple | set | frozenset | deque):
            return value
        is_record = isinstance(value, types.SimpleNamespace) or self.includes(
            type(value).__module__
        )
        if not is_record or isinstance(value, enum.Enum | Game):
            return ()
        slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
        return [*getattr(value, "__dict__", {}).values(), *(getattr(value, n, None) for n in slots)]


def changed(before: Fingerprint, after: Fingerprint) -> list[str]:
    """A name that has only just appeared is a cached property, and no change."""
    return [name for name in before if name in after and before[name] != after[name]]


def _is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or not _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def _members(holder: Any) -> list[tuple[str, object]]:
    members = [
        (name, value.func if isinstance(value, functools.cached_property) else value)
        for name, value in list(vars(holder).items())
        if not name.startswith(("__", "@"))
    ]
    members = [(f"{n}()" if isinstance(v, types.FunctionType) else n, v) for n, v in members]
    if isinstance(holder, types.FunctionType):
        members.append(("(default arguments)", (holder.__defaults__, holder.__kwdefaults__)))
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            if cell != types.CellType():
                members.append((name, cell.cell_contents))
    return members


def _makes_set(code: types.CodeType) -> bool:
    steps = itertools.pairwise(dis.get_instructions(code))
    return not _SET_WORDS.isdisjoint(code.co_names) or any(
        (step.opname == "BUILD_SET" or isinstance(step.argval, frozenset))
        and following.opname != "CONTAINS_OP"
        for step, following in steps
    )


def _surface(value: Any) -> object:
    if isinstance(value, _PLAIN):
        return repr(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tobytes"):
        return value.tobytes()
    if type(value).__module__.startswith("numpy.random") and hasattr(value, "bit_generator"):
        return repr(value.bit_generator.state)
    is_vector = all(hasattr(type(value), name) for name in ("x", "y", "__len__"))
    return repr(list(value)) if is_vector else type(value)
