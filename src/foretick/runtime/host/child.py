"""The inside of a host's server process.

It asks its parent for the `ServerSpec`. Then it sends log records, `Ready`, and a sentence that
says why if it cannot go on. The parent sends nothing more: the server ends when the `lifeline`
pipe closes, which happens however the parent dies.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import logging
import logging.handlers
import os
import queue
import signal
import sys
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from foretick.model.game import Game, settings_of
from foretick.model.player import Player
from foretick.replay.writer import CannotRecord
from foretick.runtime.addresses import Invite
from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.ops.output import MAX_WAITING
from foretick.runtime.serve import listening
from foretick.runtime.server_loop import ServerLoop
from foretick.runtime.signals import FROM_THE_TERMINAL
from foretick.saves.file import CannotSave
from foretick.server.authority import HOST_LEFT
from foretick.server.options import ServerOptions
from foretick.transport import IpAddress
from foretick.wire.messages import pack_fields, unpack_fields

ADVICE = "define it at the top level of a .py file, outside the __main__ guard."

log = logging.getLogger("foretick.server")

WANTS_SPEC = None
SHUTDOWN_S = 4.0  # the time to tell the clients and the router; a stuck game is then cut short


@dataclass(frozen=True)
class GameReference:
    """Carries a game to the server's process: where its class is, and its settings."""

    module: str
    import_name: str  # differs from `module` when that is a package's __main__
    file: str | None
    name: str
    settings: list[int]  # packed into words, as a client receives them

    @classmethod
    def pack(cls, game: Game[Any]) -> GameReference:
        if not isinstance(game, Game):
            hint = f"; write {game.__name__}()" if isinstance(game, type) else ""
            raise TypeError(f"host needs an instance of an ft.Game, not {game!r:.60}{hint}.")
        kind = type(game)
        if "<locals>" in kind.__qualname__:
            raise TypeError(f"The server's process cannot import {kind.__name__}: {ADVICE}")
        module = sys.modules.get(kind.__module__)
        spec = getattr(module, "__spec__", None)
        return cls(
            module=kind.__module__,
            import_name=kind.__module__ if spec is None else spec.name,
            file=getattr(module, "__file__", None),
            name=kind.__qualname__,
            settings=pack_fields(game, settings_of(kind)),
        )

    def unpack(self) -> Game[Any]:
        kind: Any = functools.reduce(getattr, self.name.split("."), self._import())
        game: Game[Any] = kind(**unpack_fields(self.settings, settings_of(kind), Player))
        return game

    def _import(self) -> object:
        # multiprocessing has already imported the main script, unless that is a package's.
        if self.module == "__main__" and self.import_name.endswith(".__main__"):
            sys.modules["__main__"] = importlib.import_module(self.import_name)
        try:
            return importlib.import_module(self.module)
        except ModuleNotFoundError as error:
            if self.file is None or not f"{self.module}.".startswith(f"{error.name}."):
                raise
        # It was loaded by its path, as test runners and plug-in systems do.
        spec = importlib.util.spec_from_file_location(self.module, self.file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{self.file} is not a Python file")
        module = sys.modules[self.module] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


@dataclass(frozen=True)
class ServerSpec:
    """All that the server's process needs to start."""

    game: GameReference
    options: ServerOptions
    log_level: int


@dataclass(frozen=True)
class Ready:
    """Tells the parent that players can join."""

    address: IpAddress
    invite: Invite


@dataclass(frozen=True)
class NewCode:
    """Tells the parent the match's code and link: before `Ready`, and again if it changes."""

    code: str
    url: str | None


def main(reports: Connection, lifeline: Connection) -> None:
    # Ctrl-C, Ctrl-Break and a closed terminal reach both processes. The parent decides.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(FROM_THE_TERMINAL, signal.SIG_IGN)
    try:
        reports.send(WANTS_SPEC)
        spec: ServerSpec = lifeline.recv()
    except (EOFError, OSError):  # the parent has gone
        return
    outgoing: queue.SimpleQueue[object] = queue.SimpleQueue()
    # A thread does the sending, so that a parent which is not reading cannot hold up a tick.
    sender = threading.Thread(target=_send_all, args=(outgoing, reports), daemon=True)
    sender.start()
    logger = logging.getLogger("foretick")
    logger.handlers = [logging.handlers.QueueHandler(outgoing)]
    logger.handlers[0].addFilter(lambda _: outgoing.qsize() < MAX_WAITING)
    logger.propagate = False
    logger.setLevel(spec.log_level)

    running: list[ServerLoop] = []
    threading.Thread(target=_end_with_parent, args=(lifeline, running), daemon=True).start()
    if failure := _serve(spec, outgoing, running):
        outgoing.put(failure)
    outgoing.put(None)
    sender.join(SHUTDOWN_S)


def _serve(spec: ServerSpec, outgoing: queue.SimpleQueue[object], running: list[ServerLoop]) -> str:
    """Returns why it failed, or "" if it was asked to stop."""
    try:
        game: Game[Any] = spec.game.unpack()
    except Exception as error:
        log.exception("The server's process could not import the game.")
        return f"The server's process cannot import {spec.game.name} ({_brief(error)}): {ADVICE}"
    try:
        server = listening(game, spec.options, lambda *news: outgoing.put(NewCode(*news)))
        with server as (loop, address, invite):
            running.append(loop)
            outgoing.put(Ready(address, invite))
            loop.run()
    except (CannotListen, CannotRecord, CannotSave) as error:
        return str(error)
    except Exception as error:
        if not (running and running[0].game_failed):
            log.exception("The server failed.")
        ending = "stopped" if running else "could not start"
        return f"The server {ending} because its game failed: {_brief(error)}."
    return ""


def _send_all(outgoing: queue.SimpleQueue[object], reports: Connection) -> None:
    with contextlib.suppress(OSError):  # the parent has gone
        while (report := outgoing.get()) is not None:
            reports.send(report)


def _end_with_parent(lifeline: Connection, running: list[ServerLoop]) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    deadline = time.monotonic() + SHUTDOWN_S
    while time.monotonic() < deadline:  # the server may still be starting
        for loop in running:
            loop.stop(HOST_LEFT)
        time.sleep(0.05)
    os._exit(1)


def _brief(error: Exception) -> str:
    text = " ".join(str(error).split()).rstrip(".")[:200]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
