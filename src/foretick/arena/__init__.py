"""The arena: a top-down deathmatch, written on Foretick's public API alone.

Start reading at `rules.py`. Importing this package opens no window; `app.play` and the menu do.
"""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

from foretick.arena.mapfile import read_map
from foretick.arena.rules import Arena

__all__ = ["Arena", "read_map"]
