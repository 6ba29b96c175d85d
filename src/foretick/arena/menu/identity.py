"""Which identity file a window plays under.

A server lets an identity in only once, so each window takes the first file that no other holds.
The system lifts a program's locks when it dies, so after a crash the same file is free again.
"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDER = "~/.foretick/arena"
MAX_WINDOWS = 32

if sys.platform == "win32":
    import msvcrt

    def lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def free_identity() -> Iterator[Path | None]:
    """Holds a path for `ft.join`. If there is nowhere to keep one, None joins as a guest."""
    for number in range(1, MAX_WINDOWS + 1):
        with contextlib.ExitStack() as held:
            try:
                path = Path(FOLDER, f"identity-{number}").expanduser()
                path.parent.mkdir(parents=True, exist_ok=True)
                lock(held.enter_context(path.with_suffix(".lock").open("a")).fileno())
            except (OSError, RuntimeError):  # The second means that there is no home folder.
                continue
            yield path
            return
    yield None
