"""Finding a match: by a code, through any router, or on the LAN. docs/online.md is the manual.

    service/        `foretick rendezvous`, which gives out codes and introduces guests to hosts
    registration    the host's carrier, which holds a code and opens paths to its guests
    search          the guest's carrier, which finds the best path, and another if that one dies
    lan             announcing and listing matches, by mDNS

The server and the client know nothing of this: each sees only a carrier. Most modules here import
the `online` extra, so they are themselves imported late, after `check_extra`.
"""

import importlib.util
import sys

_LIBRARIES = ("aioice", "ifaddr", "websockets", "zeroconf")


def check_extra(error: type[Exception]) -> None:
    """Raises `error`, with a sentence, if a library is missing."""
    if sys.platform == "emscripten":
        raise error("A browser cannot search the LAN: ask the host for a link.")
    for name in _LIBRARIES:
        if importlib.util.find_spec(name) is None:
            raise error(
                f"Join codes and the LAN list need the {name} package: install Foretick with its"
                " online extra."
            )
