"""Runs a game: `step` makes tick T from tick T-1 and the inputs for T.

After every step and hook each field is rounded to its declared precision and written back, so a
state is the whole state, on the server and on a client alike.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from foretick.model.game import Game
from foretick.model.records import Entity
from foretick.world import native
from foretick.world.packing.packer import FieldError
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.state import INPUTS, ROOT, Rows, State
from foretick.world.store import Store
from foretick.world.world import Authority, Emitted, LiveWorld


class Simulation:
    """One world and the game that steps it. The server's has an `authority`; a prediction has none.

    Without `predicts_spawns`, a prediction leaves every spawn and event to the server.
    """

    def __init__(
        self,
        game: Game[Any],
        schema: Schema,
        roster: Roster,
        seed: int,
        authority: Authority | None = None,
        predicts_spawns: bool = True,
    ) -> None:
        self.game = game
        self.store = Store(schema, roster)
        self.world: LiveWorld[Any] = LiveWorld(self.store, seed, authority, predicts_spawns)
        self._input_rows: Rows = []
        self._input_objects: list[Any] = []

    def restore(self, state: State) -> None:
        self.store.restore(state)
        self.world.tick = state.tick - self._idle_ticks()

    def go_on_from(self, state: State) -> None:
        """As `restore`, and hooks also see that tick's inputs, as if it had just been stepped."""
        self.restore(state)
        self._load_inputs(state.tables[INPUTS])

    def step(self, inputs: Rows, ticks: int = 1) -> State:
        """Advances by one step that is `ticks` long. `inputs` is sorted by player id.

        A pause shortens the step, or leaves it out.
        """
        world = self.world
        if world.paused:
            root = self.store.lists[ROOT][0]
            live_ticks = max(0, min(ticks, root.paused_at - world.tick))
            root.idle_ticks += ticks - live_ticks
            ticks = live_ticks
        world.tick += ticks
        self._load_inputs(inputs)
        world._stepping = True
        world._spawned.clear()
        world._early_streams.clear()
        try:
            if ticks:
                self.game.step(world, ticks / self.game.tick_rate)
            return self.gather()
        except BaseException as error:
            self._abandon(error)
            raise
        finally:
            world._stepping = False

    def run_hook(self, hook: Callable[..., None], *arguments: Any) -> State:
        self.world._early_streams.clear()
        try:
            hook(self.world, *arguments)
            return self.gather()
        except BaseException as error:
            self._abandon(error)
            raise

    def set_authority(self, authority: Authority | None) -> None:
        """Changes who numbers the spawns that no client could. `world.is_server` stays as it is."""
        self.world._authority = authority

    @property
    def events(self) -> list[Emitted]:
        """Those emitted since `take_events`. The list only ever grows."""
        return self.world._emitted

    def undo(self, state: State, events: list[Emitted]) -> None:
        """Goes back to a state and its events, whatever has been done to the entities since."""
        self.store.invalidate_rows()
        self.restore(state)
        self.world._emitted = events

    def gather(self) -> State:
        return self.store.gather(self.world.tick + self._idle_ticks(), self._input_rows)

    def _idle_ticks(self) -> int:
        roots = self.store.lists[ROOT]
        return int(roots[0].idle_ticks) if roots else 0

    def spawned(self) -> list[Entity]:
        """What the last step spawned, if this is a prediction."""
        return self.world._spawned

    def take_events(self) -> list[Emitted]:
        events, self.world._emitted = self.world._emitted, []
        return events

    def _load_inputs(self, rows: Rows) -> None:
        """Writes over last tick's objects, so a step that changed one leaves no trace."""
        packer = self.store.packers[INPUTS]
        if not packer.reload(self._input_objects, rows, self._input_rows):
            self._input_objects = [packer.make(row) for row in rows]
            players = [native.row_id(row) for row in rows]
            self.world._inputs = dict(zip(players, self._input_objects, strict=True))
        self._input_rows = rows

    def _abandon(self, error: BaseException) -> None:
        """A step that failed half-way must leave no trace once a state is restored.

        A `FieldError` is raised again from here, with the tick in its text.
        """
        self.store.invalidate_rows()
        self.world._emitted = []
        if isinstance(error, FieldError):
            dated = FieldError(f"At tick {self.world.tick}, {error}.")
            raise dated.with_traceback(error.__traceback__) from None
