"""`Replay`: a recorded match, drawn through the same views as a live one.

It plays stored state and never calls the game's rules, so those may have changed since.
"""

from __future__ import annotations

import logging
import math
import os
from typing import Any, Generic, TypeVar

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.replay.adapter import Adapter
from foretick.replay.reader import ReplayCursor, ReplayReader, naming, read_file
from foretick.view.builder import ViewBuilder
from foretick.view.interpolation import Sources, Track
from foretick.view.view import Delivery, View, ViewContext
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.state import State

G_co = TypeVar("G_co", bound=Game[Any], covariant=True)

log = logging.getLogger("foretick.replay")

ROUNDING_TICKS = 1e-6  # so that thirty updates of 1/30 s land on a tick


class Replay(Generic[G_co]):
    """Plays a file that `record=` made.

    A `ValueError` says that the file is damaged, newer than this Foretick, or another game's.
    """

    paused: bool
    """While true, `update` does not move the time."""
    complete: bool
    """False if the file was cut short. It plays up to the cut."""
    differences: tuple[str, ...]
    """How the game's declarations have changed since the recording, a sentence each."""

    def __init__(self, game: type[G_co], path: str | os.PathLike[str]) -> None:
        if not (isinstance(game, type) and issubclass(game, Game)):
            hint = f"; write {type(game).__name__}" if isinstance(game, Game) else ""
            raise TypeError(f"Replay takes a subclass of ft.Game, not {game!r:.60}{hint}.")
        self._path = path
        self._context = ViewContext(Schema(game), Roster(), None)
        with naming(path):
            self._reader = reader = ReplayReader(read_file(path))
            self._adapter = Adapter(reader.header, self._context.schema, self._context.roster)
            self._cursor = ReplayCursor(reader)
            self._start = self._cursor.after.start
            self._game: Any = self._adapter.game(reader.settings(self._start))
        self._builder = ViewBuilder(self._context, reader.header.tick_rate)
        self._states: list[State] = []
        self._tick = float(reader.first_tick)
        self._speed = 1.0
        self.paused = False
        self.complete = reader.complete
        self.differences = tuple(self._adapter.differences)
        for difference in self.differences:
            log.warning("Since %s was recorded: %s", os.fspath(path), difference)

    def update(self, dt: float) -> View:
        """Plays on for `dt` seconds, times `speed`, and returns what to draw.

        The view has the events of every tick that it passed. At the end it stays on the last tick.
        """
        ticks = _checked(dt, "dt") * self._speed * self._reader.header.tick_rate
        with naming(self._path):
            events = self._play_to(self._bounded(self._tick + (0 if self.paused else ticks)))
            return self._build_view(events)

    def seek(self, seconds: float) -> None:
        """Jumps to this time, or to the nearer end. The events on the way are passed over."""
        if not isinstance(seconds, int | float) or math.isnan(seconds):
            raise ValueError(f"seek takes seconds from the start, not {seconds!r:.60}.")
        reader = self._reader
        tick = self._bounded(reader.first_tick + seconds * reader.header.tick_rate)
        with naming(self._path):
            self._cursor.seek(tick)
        self._tick = tick

    @property
    def game(self) -> G_co:
        """The game, with the settings of the last view."""
        game: G_co = self._game
        return game

    @property
    def time(self) -> float:
        """Seconds from the start."""
        return (self._tick - self._reader.first_tick) / self._reader.header.tick_rate

    @property
    def duration(self) -> float:
        """The seconds from the first tick to the last."""
        return (self._reader.last_tick - self._reader.first_tick) / self._reader.header.tick_rate

    @property
    def speed(self) -> float:
        """1 is as it was played. To go back, `seek`."""
        return self._speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._speed = _checked(speed, "speed")

    @property
    def player(self) -> Player | None:
        """Who is followed: `view.mine` is theirs, and so are the events sent only `to` them."""
        return self._context.me

    @player.setter
    def player(self, player: Player | None) -> None:
        if not isinstance(player, Player | None):
            raise TypeError(f"player must be one of view.players or None, not {player!r:.60}.")
        self._context.me = player

    def _bounded(self, tick: float) -> float:
        tick = min(max(tick, self._reader.first_tick), self._reader.last_tick)
        return float(round(tick) if abs(tick - round(tick)) < ROUNDING_TICKS else tick)

    def _play_to(self, tick: float) -> list[Any]:
        events: list[Any] = []
        cursor, me = self._cursor, self._context.me
        while cursor.after.tick < tick:
            if events and self._reader.restarts_at(cursor.after.tick + 1):
                tick = float(cursor.after.tick)  # events are drawn in the world they happened in
                break
            cursor.step()
            self._context.roster.restore(self._adapter.players(cursor.after))
            received = [e for e in cursor.after.events if e.to is None or (me and me.id in e.to)]
            events += self._adapter.events(received)
        self._tick = tick
        return events

    def _build_view(self, events: list[Any]) -> View:
        before, after = self._cursor.before, self._cursor.after
        if after.start is not self._start:
            self._game = self._adapter.game(self._reader.settings(after.start))
            self._start = after.start
        self._context.roster.restore(self._adapter.players(after))
        blends = before.start is after.start and before.tick <= self._tick < after.tick
        made = {state.tick: state for state in self._states}
        drawn = [before, after] if blends else [after]
        self._states = [made.get(each.tick) or self._adapter.state(each) for each in drawn]
        self._builder.draw(Sources(Track(self._states, self._tick)))
        return self._builder.view(Delivery(events))


def _checked(number: float, name: str) -> float:
    if not (isinstance(number, int | float) and 0 <= number < math.inf):
        raise ValueError(f"{name} must be a number, 0 or more, not {number!r:.60}.")
    return number
