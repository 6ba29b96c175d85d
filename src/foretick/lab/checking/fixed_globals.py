"""Holds the global `random` and the clocks at chosen values while a game's code runs.

Two runs microseconds apart would otherwise read the same time, and hide the fault. It also makes a
check repeatable, and lets one cause be varied at a time.
"""

from __future__ import annotations

import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any, NamedTuple

SECONDS_PER_READING = 1e-4  # so that a loop that waits on the clock ends
_NAMES = ("time", "monotonic", "perf_counter", "process_time")


class Conditions(NamedTuple):
    """The seed of the global `random`, and the time on the clocks, for one run."""

    seed: int
    clock_s: float


class FixedGlobals:
    """Replaces the clocks while `installed`, and sets them and `random` while `held_at`."""

    def __init__(self) -> None:
        self._clock_s: float | None = None
        self._thread = threading.get_ident()

    @contextmanager
    def installed(self, modules: list[ModuleType]) -> Iterator[None]:
        """`modules` are the game's, which may have imported a clock by name."""
        clocks = {id(real): self._stand_in(real, per_second) for real, per_second in _clocks()}
        homes = [sys.modules[name] for name in ("time", "pygame.time") if name in sys.modules]
        with ExitStack() as undo:
            undo.callback(random.setstate, random.getstate())
            if numpy := sys.modules.get("numpy.random"):
                undo.callback(numpy.set_state, numpy.get_state())
            for module in [*homes, *modules]:
                for name, value in list(vars(module).items()):
                    if id(value) in clocks:
                        undo.callback(setattr, module, name, value)
                        setattr(module, name, clocks[id(value)])
            yield

    @contextmanager
    def held_at(self, conditions: Conditions) -> Iterator[None]:
        random.seed(conditions.seed)
        if numpy := sys.modules.get("numpy.random"):
            numpy.seed(conditions.seed % 2**32)
        self._clock_s = conditions.clock_s
        try:
            yield
        finally:
            self._clock_s = None

    def _stand_in(self, real: Callable[[], Any], per_second: float) -> Callable[[], Any]:
        start = real()

        def clock() -> Any:
            now = real()  # in any case, so that `calls.watching` sees it
            if self._clock_s is None or threading.get_ident() != self._thread:
                return now
            self._clock_s += SECONDS_PER_READING
            return start + type(now)(self._clock_s * per_second)

        return clock


def _clocks() -> list[tuple[Callable[[], Any], float]]:
    clocks = [(getattr(time, name), 1.0) for name in _NAMES]
    clocks += [(getattr(time, f"{name}_ns"), 1e9) for name in _NAMES]
    if pygame_time := sys.modules.get("pygame.time"):
        clocks.append((pygame_time.get_ticks, 1e3))
    return clocks
