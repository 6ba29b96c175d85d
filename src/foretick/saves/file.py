"""A save on the disk: one server holds it at a time, and it is only ever replaced whole.

    PATH         the save
    PATH.lock    locked while a server runs. The system frees the lock however the process ends
    PATH.new     the next save, until all of it is on the disk
    PATH.N.bak   a copy from before changed declarations lost something

The lock has a file of its own because each save is a new file under the old name.
"""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import shutil
import sys
import time
from pathlib import Path
from typing import BinaryIO

from foretick.saves.format import OPENING_BYTES, check_opening

_TAKEN = (errno.EAGAIN, errno.EACCES)  # what locking says if another has the lock
_REPLACE_WAITS_S = (0.01, 0.05, 0.2, 0.5)  # Windows refuses while a reader has the file open.


class CannotSave(OSError, ValueError):
    """The save cannot be used, so the server does not start."""


class SaveFile:
    """Holds a save's lock, and reads and replaces the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        # Every spelling of the path shares one lock, and a link is followed rather than replaced.
        self._path = Path(os.path.realpath(os.path.expanduser(path)))
        if self._path.exists() and not self._path.is_file():
            raise CannotSave(f"Cannot use the save {self.name}: it is not a file.")
        self._lock = self._take_lock()

    def _beside(self, suffix: str) -> Path:
        return self._path.with_name(f"{self._path.name}.{suffix}")

    def _take_lock(self) -> BinaryIO:
        path = self._beside("lock")
        while True:
            with contextlib.ExitStack() as undo:
                file = undo.enter_context(path.open("ab"))
                if not _try_lock(file):
                    raise CannotSave(
                        f"Cannot use the save {self.name}: another server has it open."
                    )
                # A server that was just ending may have removed the file that is now locked.
                with contextlib.suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        undo.pop_all()
                        return file

    def close(self) -> None:
        if not self._lock.closed:
            if sys.platform == "win32":  # There, an open file cannot be removed.
                self._lock.close()
            with contextlib.suppress(OSError):
                self._beside("lock").unlink()
            self._lock.close()

    def read(self) -> bytes | None:
        """`None` if there is no save yet."""
        try:
            with self._path.open("rb") as file:
                opening = file.read(OPENING_BYTES)
                check_opening(opening)  # before taking in what may be a huge file of another kind
                return opening + file.read()
        except FileNotFoundError:
            return None

    def write(self, data: bytes) -> None:
        self._put(data, self._path)

    def copy_aside(self, data: bytes) -> Path:
        """Never over an earlier copy. One that is the same serves again."""
        copies = (self._beside(f"{number}.bak") for number in itertools.count(1))
        copy = next(each for each in copies if not each.exists() or each.read_bytes() == data)
        self._put(data, copy)
        return copy

    def _put(self, data: bytes, target: Path) -> None:
        draft = self._beside("new")
        try:
            draft.unlink(missing_ok=True)  # A crash may have left one that cannot be written to.
            with draft.open("wb") as file:
                with contextlib.suppress(OSError):  # There may be no save yet, or no permissions.
                    shutil.copymode(self._path, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, target)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
            raise
        _sync_folder(target.parent)


def _try_lock(file: BinaryIO) -> bool:
    """The modules are imported here because a browser has neither."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Wine sets no error number, and Windows has no other reason to refuse an open file's lock.
        if error.errno in _TAKEN or sys.platform == "win32":
            return False
        raise
    return True


def _replace(draft: Path, target: Path) -> None:
    for wait_s in _REPLACE_WAITS_S:
        with contextlib.suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(wait_s)
    return os.replace(draft, target)


def _sync_folder(folder: Path) -> None:
    """Makes the new name outlast a power cut. Windows and some file systems have no such call."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
