"""Runs a game's script in the page.

A browser draws, and delivers keys and packets, only while no Python is running. So each call by
which a loop waits is replaced by one that suspends Python, and lets the browser have its turn.
"""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import os
import runpy
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any

from foretick.client.connection import Disconnected
from foretick.transport import reasons

GAME_FOLDER = "/game"

page: Any = importlib.import_module("foretick_page")  # what page.js offers
ffi: Any = importlib.import_module("pyodide.ffi")

_EARLY_S = 0.004  # a browser's frame that comes this much too soon is still the nearest one
_LONGEST_TURN_S = 0.05
_SELF_PACED_S = 0.25  # a loop that has waited this lately needs no holding back
_BACKGROUND_TIMER_S = 1.0

_resumed_at = _paced_at = time.perf_counter()
_asyncio_sleep = asyncio.sleep


def run(script: str) -> tuple[str, str]:
    """Returns the kind of ending, by which the page knows what to ask next, and the text for it."""
    os.chdir(GAME_FOLDER)
    sys.path.insert(0, GAME_FOLDER)
    path = f"{GAME_FOLDER}/{script}"
    sys.argv = [path, page.code]
    try:
        _replace_waits()
        page.say("")
        runpy.run_path(path, run_name="__main__")
    except Disconnected as error:
        needs_password = error.reason in (reasons.PASSWORD_NEEDED, reasons.WRONG_PASSWORD)
        return "password" if needs_password else "refusal", error.reason
    except SystemExit as error:
        if isinstance(error.code, int) and error.code:
            return "end", f"The game has ended, with exit code {error.code}."
        if error.code:
            return "end", str(error.code)
    except BaseException as error:
        if isinstance(error, FileNotFoundError):
            error.add_note("A site has only the files that were given to foretick web --include.")
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
        return "traceback", "".join(lines)
    return "end", "The game has ended. Reload the page to play again."


def take_turns() -> None:
    """Keeps the page alive under a loop that never waits."""
    if time.perf_counter() - _resumed_at > _LONGEST_TURN_S and ffi.can_run_sync():
        _wait_for(page.sleep(0), is_pacing=False)


def _wait_for(promise: object, is_pacing: bool = True) -> None:
    """`is_pacing` says that the game itself asked to wait."""
    ffi.run_sync(promise)
    _note_resumed(is_pacing)


def _note_resumed(is_pacing: bool) -> None:
    global _resumed_at, _paced_at
    _resumed_at = time.perf_counter()
    _paced_at = _resumed_at if is_pacing else _paced_at


def _sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    _wait_for(page.sleep(1000 * seconds))


async def _sleep_async(delay: float, result: object = None) -> object:
    """asyncio's own uses a timer that fires only once a second in a hidden tab."""
    await (page.sleep(1000 * delay) if 0 < delay < _BACKGROUND_TIMER_S else _asyncio_sleep(delay))
    _note_resumed(delay > 0)
    return result


def _delay(milliseconds: int) -> int:
    began = time.perf_counter()
    _sleep(max(0, milliseconds) / 1000)
    return round(1000 * (time.perf_counter() - began))


def _showing(show: Callable[..., object]) -> Callable[..., None]:
    """For a loop that counts on the display to hold it back, as vsync does."""

    def show_and_wait(*arguments: object) -> None:
        show(*arguments)
        if time.perf_counter() - _paced_at > _SELF_PACED_S:
            _wait_for(page.nextFrame(), is_pacing=False)

    return show_and_wait


def _replace_waits() -> None:
    time.sleep = _sleep  # type: ignore[assignment]
    asyncio.sleep = _sleep_async  # type: ignore[assignment]
    if importlib.util.find_spec("pygame") is None:
        return
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame: Any = importlib.import_module("pygame")

    def wait_for_event(timeout: int = 0) -> object:
        ends_at = time.perf_counter() + timeout / 1000
        while not (event := pygame.event.poll()) and (not timeout or time.perf_counter() < ends_at):
            _wait_for(page.nextFrame())
        return event

    pygame.Clock = pygame.time.Clock = FrameClock
    pygame.time.wait = pygame.time.delay = _delay
    pygame.event.wait = wait_for_event
    pygame.display.flip = _showing(pygame.display.flip)
    pygame.display.update = _showing(pygame.display.update)


class FrameClock:
    """pygame's `Clock`, in step with the browser's frames."""

    def __init__(self) -> None:
        self._due_at = self._ticked_at = time.perf_counter()
        self._frames_ms = deque([0], maxlen=10)
        self._busy_ms = 0

    def tick(self, framerate: float = 0) -> int:
        began = time.perf_counter()
        self._busy_ms = round(1000 * (began - self._ticked_at))
        interval_s = 1 / framerate if framerate > 0 else 0.0
        self._due_at = max(self._due_at + interval_s, began - interval_s)
        _wait_for(page.nextFrame())
        while time.perf_counter() < self._due_at - _EARLY_S:
            _wait_for(page.nextFrame())
        now = time.perf_counter()
        # Rounding each reading, and not the difference, keeps the sum of the frames true.
        self._frames_ms.append(round(1000 * now) - round(1000 * self._ticked_at))
        self._ticked_at = now
        return self._frames_ms[-1]

    tick_busy_loop = tick

    def get_time(self) -> int:
        return self._frames_ms[-1]

    def get_rawtime(self) -> int:
        return self._busy_ms

    def get_fps(self) -> float:
        return 1000 * len(self._frames_ms) / total if (total := sum(self._frames_ms)) else 0.0
