"""The clipboard and a remembered name, for which a browser has ways of its own."""

import contextlib
import importlib
import sys
from typing import Any

import pygame

IN_BROWSER: bool = sys.platform == "emscripten"

_NAME_KEY = "arena name"


def copy(text: str) -> bool:
    """Whether it could. A browser gives its clipboard only to a page that came over https."""
    if not IN_BROWSER:
        pygame.scrap.put_text(text)
    elif clipboard := getattr(_window().navigator, "clipboard", None):
        clipboard.writeText(text)
    else:
        return False
    return True


def paste() -> str:
    """A browser would have to ask the player first, so there it gives nothing."""
    try:
        return "" if IN_BROWSER else pygame.scrap.get_text()
    except (pygame.error, UnicodeError):  # Any program may have put anything there.
        return ""


def remembered_name() -> str | None:
    with contextlib.suppress(Exception):  # The player may have turned the storage off.
        return _window().localStorage.getItem(_NAME_KEY) or None
    return None


def remember_name(name: str) -> None:
    with contextlib.suppress(Exception):
        _window().localStorage.setItem(_NAME_KEY, name)


def _window() -> Any:
    """JavaScript's `window`, which Pyodide offers as a module."""
    return importlib.import_module("js")
