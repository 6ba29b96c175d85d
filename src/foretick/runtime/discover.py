"""`discover`, which lists the matches on the LAN, and `announced`, which puts one on that list."""

from __future__ import annotations

import contextlib
import ipaddress
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from foretick.model.game import Game
from foretick.runtime import addresses, online
from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.server_loop import ServerLoop
from foretick.server.options import ServerOptions
from foretick.transport import IpAddress

if TYPE_CHECKING:
    from foretick.runtime.online.lan import LanMatch

_GOODBYE_S = 1.0


class Discovery:
    """A search of the LAN, which goes on in the background until it is closed."""

    def __init__(self, game: type[Game[Any]], ip: str) -> None:
        from foretick.runtime.online import lan

        self._matches: Sequence[LanMatch] = ()
        self._stop = threading.Event()
        _start(lan.browse, lan.game_id(game), ip, self._publish, self._stop)

    @property
    def matches(self) -> Sequence[LanMatch]:
        """Those found so far, by title. It never blocks."""
        return () if self._stop.is_set() else self._matches

    def close(self) -> None:
        self._stop.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _publish(self, matches: list[LanMatch]) -> None:
        self._matches = matches


def discover(game: type[Game[Any]], interface: str = "0.0.0.0") -> Discovery:
    """Lists the matches of this game that are announced on the LAN. Use it in a `with` block.

    It looks on every network of this machine, or only on the one where that has the IPv4 address
    `interface`. An `ImportError` says that the `online` extra is missing.
    """
    if not (isinstance(game, type) and issubclass(game, Game)):
        hint = f"; write {type(game).__name__}" if isinstance(game, Game) else ""
        raise TypeError(f"discover takes a subclass of ft.Game, not {game!r:.60}{hint}.")
    try:
        ip = str(ipaddress.IPv4Address(interface))
    except ValueError:
        raise ValueError(f"interface takes an IPv4 address, not {interface!r:.60}.") from None
    online.check_extra(ImportError)
    return Discovery(game, ip)


@contextlib.contextmanager
def announced(
    game: Game[Any], options: ServerOptions, loop: ServerLoop, listening_at: IpAddress, invite: str
) -> Iterator[None]:
    """Lists a server on the networks that it listens on."""
    online.check_extra(CannotListen)
    from foretick.runtime.online import lan

    if ":" in listening_at[0] and not addresses.is_wildcard(listening_at[0]):
        raise CannotListen("A match is announced over IPv4, so it cannot listen on IPv6 alone.")

    def match() -> LanMatch:
        title, most = options.announce or "", options.max_players
        players = min(len(loop.server.clients.remotes), most)
        return lan.LanMatch(title, players, most, bool(options.password), invite)

    stop = threading.Event()
    thread = _start(lan.announce, lan.game_id(type(game)), match, listening_at, stop)
    try:
        yield
    finally:
        stop.set()
        thread.join(_GOODBYE_S)


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="lan", daemon=True)
    thread.start()
    return thread
