"""Opens a server's save, and keeps it up to date without holding up a tick.

States are immutable, so a tick only hands one over. A thread encodes and writes it. Python would
let that thread keep the GIL for 5 ms at a time, so it works in short slices and sleeps in between.
"""

from __future__ import annotations

import contextlib
import math
import os
import time
from concurrent import futures
from time import perf_counter
from typing import Any

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.replay.blocks import Unreadable
from foretick.saves.file import CannotSave, SaveFile
from foretick.saves.format import SaveEncoder, SaveReader
from foretick.saves.loading import Loader
from foretick.server.authority import AuthoritativeWorld, SavedMatch
from foretick.server.log import log
from foretick.server.server import Server, check_game

SAVE_EVERY_S = 30.0

_SLICE_S = 50e-6
_REST_S = 100e-6


class Saver:
    """One server's save. `loaded` is the match to go on from, if the file was there."""

    _authority: AuthoritativeWorld
    _encoder: SaveEncoder

    def __init__(self, path: str | os.PathLike[str], game: Game[Any]) -> None:
        """Raises `CannotSave`, and then the file is as it was."""
        check_game(game)
        name = os.fspath(path)
        with contextlib.ExitStack() as undo:
            try:
                self._file = SaveFile(path)
                undo.callback(self._file.close)
                data = self._file.read()
                self.loaded = None if data is None else self._load(data, game)
            except CannotSave:
                raise
            except Unreadable as error:
                raise CannotSave(f"The save {name} {error}. It has been left as it is.") from None
            except OSError as error:
                raise CannotSave(f"Cannot use the save {name}: {_cause(error)}.") from None
            undo.pop_all()
        self._thread = futures.ThreadPoolExecutor(1, "foretick-save")
        self._job: futures.Future[None] | None = None
        self._due_at_tick = 0
        self._rest_at = 0.0
        self._is_awaited = False

    def _load(self, data: bytes, game: Game[Any]) -> SavedMatch:
        loader, name = Loader(SaveReader(data), game), self._file.name
        if loader.losses:
            copy = self._file.copy_aside(data)
            losses = "; ".join(loader.losses)
            log.warning(
                "%s no longer fits the game, so it was copied to %s. Lost: %s.", name, copy, losses
            )
        for change in loader.changes:
            log.info("Since %s was saved: %s", name, change)
        for setting in loader.overruled():
            log.warning("The settings in %s win: %s.", name, setting)
        log.info("Going on from %s, at tick %d.", name, loader.match.state.tick)
        return loader.match

    def follow(self, server: Server) -> None:
        self.loaded = None  # so that its rows can be freed
        self._authority = authority = server.authority
        self._encoder = SaveEncoder(authority.schema, authority.game)
        self._schedule()
        server.after_hooks.append(self._save_if_due)
        server.after_stop.append(self._save_last)
        with contextlib.suppress(RuntimeError):  # This starts the thread, which a tick must not do.
            self._thread.submit(int)

    def wait(self, most_s: float | None = None) -> None:
        """Until what has been handed over is on the disk."""
        if self._job is not None and not self._job.done():
            was_awaited, self._is_awaited = self._is_awaited, True
            futures.wait([self._job], most_s)
            self._is_awaited = was_awaited

    def close(self) -> None:
        self.wait()
        self._thread.shutdown()
        self._file.close()

    def _schedule(self) -> None:
        authority = self._authority
        self._due_at_tick = authority.state.tick + math.ceil(
            SAVE_EVERY_S * authority.game.tick_rate
        )

    def _save_if_due(self) -> None:
        authority = self._authority
        if authority.take_save_request() or authority.state.tick >= self._due_at_tick:
            self._save()

    def _save_last(self) -> None:
        self._is_awaited = True  # No tick is left to make way for.
        self._save()

    def _save(self) -> None:
        self._schedule()
        if self._job is not None:
            self._job.cancel()  # If it has not begun, the newer state takes its place.
        moment = self._authority.saved(), self._authority.roster.remembered()
        try:
            self._job = self._thread.submit(self._write, *moment)
        except RuntimeError:  # Python is exiting, or has no threads.
            self._thread.shutdown(cancel_futures=True)
            self._job = None
            self._write(*moment)

    def _write(self, saved: SavedMatch, known: list[Player]) -> None:
        try:
            self._file.write(self._encoder.encode(saved, known, self._pause))
        except Exception as error:
            log.error(
                "Could not write the save %s: %s. It stays as it was.",
                self._file.name,
                _cause(error),
                exc_info=not isinstance(error, OSError),
            )

    def _pause(self) -> None:
        if not self._is_awaited and perf_counter() >= self._rest_at:
            time.sleep(_REST_S)
            self._rest_at = perf_counter() + _SLICE_S


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
