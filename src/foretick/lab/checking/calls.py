"""Watches a step for calls whose answers do not roll back."""

from __future__ import annotations

import _random
import datetime
import os
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from foretick.lab.checking import fixed_globals
from foretick.lab.checking.external_state import GameCode

PHYSICS_ENGINES = ("pymunk", "Box2D", "box2d", "pybullet", "panda3d.bullet", "panda3d.ode")
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "localtime", "get_ticks")
_GLOBAL = getattr(random.random, "__self__", None)


@dataclass
class Calls:
    """Where the game's own code made the first call of each kind."""

    global_random: str = ""
    other_random: str = ""
    clock: str = ""
    engine: str = ""  # the name of a physics engine that was called
    executed: set[CodeType] = field(default_factory=set)  # the game's own functions that ran


@contextmanager
def watching(game_code: GameCode, calls: Calls) -> Iterator[None]:
    def note(frame: FrameType, event: str, function: Any) -> None:
        if event == "call" and _is_game_code(frame, game_code):
            calls.executed.add(frame.f_code)
        elif event == "call":
            _note_engine(calls, frame.f_globals.get("__name__"))
        elif event == "c_call":
            _note_builtin(calls, game_code, frame, function)

    profiler = sys.getprofile()
    if profiler is not None and not callable(profiler):  # cProfile's, which could not be put back
        yield
        return
    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(profiler)


def place_of(error: BaseException, game_code: GameCode) -> str:
    """The last line of the game's own code that the error passed through."""
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    places = (_place(frame, line) for frame, line in frames if _is_game_code(frame, game_code))
    return next(places, "after it returned")


def _note_engine(calls: Calls, module: object) -> None:
    if isinstance(module, str) and module.startswith(PHYSICS_ENGINES):
        calls.engine = module.partition(".")[0]


def _note_builtin(calls: Calls, game_code: GameCode, frame: FrameType, function: Any) -> None:
    holder, name = getattr(function, "__self__", None), function.__name__
    _note_engine(calls, function.__module__ or type(holder).__module__)
    if holder is _GLOBAL:
        calls.global_random = calls.global_random or _caller(frame, game_code)
    elif isinstance(holder, _random.Random) or function is os.urandom:
        calls.other_random = calls.other_random or _caller(frame, game_code)
    elif _is_clock(holder, name):
        if frame.f_globals is vars(fixed_globals) and frame.f_back:
            frame = frame.f_back
        if _is_game_code(frame, game_code):  # logging, say, may read what it likes
            calls.clock = calls.clock or f"{name}() {_place(frame, frame.f_lineno)}"


def _is_clock(holder: object, name: str) -> bool:
    if isinstance(holder, type) and issubclass(holder, datetime.date):
        return name in ("now", "utcnow", "today")
    is_home = isinstance(holder, type(sys)) and holder.__name__ in ("time", "pygame.time")
    return is_home and name.removesuffix("_ns") in _CLOCKS


def _caller(frame: FrameType | None, game_code: GameCode) -> str:
    """Stops at the check's own frames, since whoever called the check is not the game."""
    while frame and frame.f_globals.get("__package__") != __package__:
        if _is_game_code(frame, game_code):
            return _place(frame, frame.f_lineno)
        frame = frame.f_back
    return ""


def _is_game_code(frame: FrameType, game_code: GameCode) -> bool:
    return game_code.includes(frame.f_globals.get("__name__"))


def _place(frame: FrameType, line: int) -> str:
    return f"in {frame.f_code.co_name} ({os.path.basename(frame.f_code.co_filename)}:{line})"
