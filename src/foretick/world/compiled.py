"""Picks the compiled packer and finder if the install could build them."""

from __future__ import annotations

import functools
import importlib
import logging
import sys
from typing import TYPE_CHECKING

__all__ = ["IS_COMPILED", "Finder", "Packer", "mention_fallback"]

if TYPE_CHECKING:
    from foretick.world.packing.packer import Packer
    from foretick.world.spatial.near import Finder
else:
    try:
        # By name: import-linter cannot see a .pyx, and would take this for `import foretick`.
        Packer = importlib.import_module("foretick.world.packing._packer").CompiledPacker
    except ModuleNotFoundError:
        from foretick.world.packing.packer import Packer
    try:
        Finder = importlib.import_module("foretick.world.spatial._near").CompiledFinder
    except ModuleNotFoundError:
        from foretick.world.spatial.near import Finder

IS_COMPILED = Packer.__module__.endswith("._packer")


@functools.cache
def mention_fallback() -> None:
    """Says it once in a process. pip hides what a build prints, so this is where users learn."""
    if not IS_COMPILED and sys.platform != "emscripten":  # there it is the default
        logging.getLogger("foretick").warning(
            "Foretick was installed without a C compiler, so it runs as plain Python, many"
            " times slower. Install a compiler, then install Foretick again."
        )
