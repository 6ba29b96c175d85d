"""Notes what made-up play reaches, so that a clean result cannot come from sitting in a lobby.

The lines that count are those of `step`, and of the game's own functions that it calls. A function
that ran is found by tracing. One that did not is found by its name, on a line that never ran.
"""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import os
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import BuiltinMethodType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from foretick.lab.checking.external_state import GameCode
from foretick.model.game import HOOKS, World
from foretick.world.schema import Schema
from foretick.world.state import State
from foretick.world.world import Emitted

MOST = 2 / 3  # of the lines
MOST_PLACES = 12  # that a sentence names
ADVICE = (
    "Play says nothing about what it did not reach. Give an opening to get past a lobby, or"
    " shorten the way there with a setting."
)

_GLOBAL_RANDOM = getattr(random.random, "__self__", random)

Tracer = Callable[[FrameType, str, Any], Any]
Functions = dict[CodeType, dict[str, Any]]  # each with its globals


@dataclass(frozen=True)
class Unreached:
    """What play never reached. `foretick lab --json` prints these names, so they stay."""

    entities: list[str] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # such as "fire (tanks.py:40-44, 52)"
    line_count: int = 0
    of_lines: int = 0  # those that ran, and those that did not
    is_much: bool = False  # so much that it calls for a warning

    def __str__(self) -> str:
        """Empty if play reached everything."""
        sentences = []
        if self.entities:
            sentences.append(f"Never spawned: {', '.join(self.entities)}.")
        if self.events:
            sentences.append(f"Never emitted: {', '.join(self.events)}.")
        if self.lines:
            more = len(self.lines) - MOST_PLACES
            places = self.lines[:MOST_PLACES] + [f"{more} more functions"] * (more > 0)
            count = f"{self.line_count} of the {self.of_lines} lines of step and what it calls"
            sentences.append(f"Never ran: {count}, in {'; '.join(places)}.")
        return " ".join(sentences)


class Reach:
    """Follows one game's steps, and lists what they left out."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._game_code = schema, GameCode(schema.game)
        self._unspawned = list(schema.entity_tables)
        self._emitted: set[int] = set()
        self._step = getattr(schema.game.step, "__code__", None)
        self._is_stepping = False
        self._unrun: dict[CodeType, set[int]] = {}  # the lines left in each function that has run
        self._globals: Functions = {}

    def add(self, state: State, events: Iterable[Emitted] = ()) -> None:
        self._unspawned = [table for table in self._unspawned if not state.tables[table]]
        self._emitted.update(event.number for event in events)

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Notes the lines of any step that runs meanwhile."""
        before, tracer = sys.gettrace(), self._on_call
        sys.settrace(tracer)
        try:
            yield
        finally:
            self._is_stepping = False
            if sys.gettrace() is tracer:  # Otherwise the game has started a debugger.
                sys.settrace(before)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Tracer | None:
        code = frame.f_code
        is_outermost = code is self._step and not self._is_stepping
        if not (is_outermost or self._is_stepping):
            return None
        if code not in self._unrun:
            is_own = self._game_code.includes(frame.f_globals.get("__name__"))
            self._unrun[code] = _lines_of(code) if is_own else set()
            self._globals[code] = frame.f_globals
        unrun = self._unrun[code]
        unrun.discard(frame.f_lineno)
        frame.f_trace_lines = bool(unrun)
        if is_outermost:
            self._is_stepping = True
            return self._in_step
        return self._on_line if unrun else None

    def _in_step(self, frame: FrameType, event: str, argument: Any) -> Tracer:
        self._on_line(frame, event, argument)
        self._is_stepping = event != "return"
        return self._in_step

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Tracer:
        if event == "line":
            self._unrun[frame.f_code].discard(frame.f_lineno)
        return self._on_line

    def unreached(self) -> Unreached:
        schema, functions = self._schema, self._functions()
        # A lambda or a comprehension shares its lines with the function around it.
        ran = {
            (code.co_filename, line)
            for code, unrun in self._unrun.items()
            for line in _lines_of(code) - unrun
        }
        places, counted, missed = [], set[tuple[str, int]](), 0
        for code in sorted(functions, key=lambda each: (each.co_filename, each.co_firstlineno)):
            file = code.co_filename
            lines = sorted(n for n in _all_lines_of(code) if (file, n) not in counted)
            counted.update((file, n) for n in lines)
            unrun = [n for n in lines if (file, n) not in ran]
            missed += len(unrun)
            if unrun:
                places.append(f"{code.co_name} ({os.path.basename(file)}:{_runs(lines, unrun)})")
        unspawned = [schema.tables[table].cls for table in self._unspawned]
        is_most = missed > MOST * len(counted)
        return Unreached(
            entities=[cls.__name__ for cls in unspawned],
            events=[each.name for n, each in enumerate(schema.events) if n not in self._emitted],
            lines=places,
            line_count=missed,
            of_lines=len(counted),
            is_much=is_most or self._missed_the_game(functions, unspawned),
        )

    def _missed_the_game(self, functions: Functions, unspawned: list[type[Any]]) -> bool:
        """Whether play lacked a type that the rules name, or every input, or a likely fault."""
        reads_input = []  # for each line that would, whether it ran
        for code, scope in functions.items():
            for has_run, value in self._named(code, scope):
                if isinstance(value, type) and any(value in cls.__mro__ for cls in unspawned):
                    return True
                if value is World.input:
                    reads_input.append(has_run)
                elif not has_run and _is_unrepeatable(value):
                    return True
        return bool(reads_input) and not any(reads_input)

    def _functions(self) -> Functions:
        """The game's functions that ran, and those that the lines which did not would call."""
        waiting = [*self._globals.items(), *_functions_in(self._schema.game.step)]
        found: Functions = {}
        while waiting:
            code, scope = waiting.pop()
            is_written = code.co_filename == scope.get("__file__")  # unlike a dataclass's methods
            if code in found or not (is_written and self._game_code.includes(scope["__name__"])):
                continue
            found[code] = scope
            waiting += [(each, scope) for each in code.co_consts if isinstance(each, CodeType)]
            for has_run, value in self._named(code, scope):
                waiting += [] if has_run else _functions_in(value)
        return found

    def _named(self, code: CodeType, scope: dict[str, Any]) -> Iterator[tuple[bool, object]]:
        """What the names in a function may stand for, each with whether its line ran."""
        game, unrun = self._schema.game, self._unrun.get(code)
        holder: object = None
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL":
                values = [scope.get(step.argval)]
            elif step.opname == "LOAD_DEREF":  # A game that is defined in a function has these.
                values = [cls for cls in game.entities if cls.__name__ == step.argval] or [None]
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval not in HOOKS:
                holders = [holder] if holder else [game, World, *game.entities]
                values = [inspect.getattr_static(each, step.argval, None) for each in holders]
            else:
                values = [None]
            holder = values[0] if isinstance(values[0], ModuleType | type) else None
            line = step.positions.lineno if step.positions else None
            yield from ((unrun is not None and line not in unrun, each) for each in values)


def _is_unrepeatable(value: object) -> bool:
    holder = value.__self__ if isinstance(value, BuiltinMethodType | MethodType) else None
    return holder is time or holder is _GLOBAL_RANDOM


def _functions_in(value: Any) -> list[tuple[CodeType, dict[str, Any]]]:
    """The code and the globals of a function, however it is decorated, if this is one."""
    if isinstance(value, property | functools.cached_property):
        value = value.fget if isinstance(value, property) else value.func
    if isinstance(value, FunctionType | staticmethod | classmethod):
        value = inspect.unwrap(value)  # type: ignore[arg-type]
    return [(value.__code__, value.__globals__)] if isinstance(value, FunctionType) else []


def _lines_of(code: CodeType) -> set[int]:
    """The line of a `def` is left out, as it runs nothing."""
    return {line for _, _, line in code.co_lines() if line} - {code.co_firstlineno}


def _all_lines_of(code: CodeType) -> set[int]:
    inner = [_all_lines_of(each) for each in code.co_consts if isinstance(each, CodeType)]
    return _lines_of(code).union(*inner)


def _runs(lines: list[int], unrun: list[int]) -> str:
    """Such as "40-44, 52". Only a line that did run ends a range."""
    groups = itertools.groupby(lines, set(unrun).__contains__)
    runs = [list(run) for is_unrun, run in groups if is_unrun]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
