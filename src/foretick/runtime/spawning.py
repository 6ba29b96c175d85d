"""What multiprocessing must be told before it spawns a host's server, or a gateway."""

from __future__ import annotations

import contextlib
import multiprocessing
import sys
import types
from collections.abc import Iterator


@contextlib.contextmanager
def free_to_spawn() -> Iterator[None]:
    """Lifts two of multiprocessing's refusals, neither of which applies here."""
    with contextlib.ExitStack() as undo:
        current = multiprocessing.current_process()
        if current.daemon:  # a daemon's child could be orphaned, but ours ends with its parent
            current.daemon = False
            undo.callback(setattr, current, "daemon", True)
        main = sys.modules["__main__"]
        if getattr(main, "__file__", None) == "<stdin>":  # the child would try to open it
            del main.__file__
            undo.callback(setattr, main, "__file__", "<stdin>")
        yield


@contextlib.contextmanager
def without_the_main_script() -> Iterator[None]:
    """A child that is started meanwhile does not import it, so the script needs no guard."""
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
