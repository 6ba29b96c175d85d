"""The file that holds a player's secret key. It is made on first use, and never written again.

It is one line: the format's name and version, the key in hex, and the key's CRC-32. Without the
checksum, a damaged key would quietly be somebody new.
"""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import zlib
from pathlib import Path

from foretick.client.connection import Disconnected
from foretick.transport import Identity

IdentityPath = str | os.PathLike[str]

_LINE = re.compile(rb"foretick-identity-1 ([0-9a-f]{64}) ([0-9a-f]{8})\s*")
_MOST_BYTES = 256


def load_identity(where: IdentityPath) -> Identity:
    """Raises `Disconnected`, since the file is the player's own, and so is any trouble with it."""
    path = Path(os.path.expanduser(where))
    try:
        if not os.path.lexists(path):
            _create(path)
        with path.open("rb") as file:
            line = _LINE.fullmatch(file.read(_MOST_BYTES))
    except OSError as error:
        raise Disconnected(f"Cannot use the identity file {path}: {error.strerror}.") from None
    if line is None or zlib.crc32(key := bytes.fromhex(line[1].decode())) != int(line[2], 16):
        raise Disconnected(
            f"The identity file {path} is damaged, newer or another kind of file; restore it from"
            " a copy, or move it away to play as somebody new."
        )
    return Identity(key)


def _create(path: Path) -> None:
    """The file appears whole or not at all. Of two programs that race to make it, one wins."""
    key = os.urandom(32)
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)  # Only its owner can read it.
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(f"foretick-identity-1 {key.hex()} {zlib.crc32(key):08x}\n")
            file.flush()
            os.fsync(descriptor)
        try:
            os.link(draft, path)
        except OSError:
            if not os.path.lexists(path):  # This file system has no links.
                os.rename(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)
