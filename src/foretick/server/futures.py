"""A *future*: a state of the server's, stepped on as a client would step it.

Futures run in a world of their own, with `is_server` false, so none can harm the true one.
"""

from __future__ import annotations

from collections.abc import Callable

from foretick.server.authority import AuthoritativeWorld
from foretick.world.simulation import Simulation
from foretick.world.state import Rows, State


class FutureWorld:
    """The world in which futures take turns to be stepped. `steps` counts all that it has made."""

    def __init__(self, authority: AuthoritativeWorld, predicts_spawns: bool) -> None:
        self.steps = 0
        self.schema = authority.schema
        self._simulation = Simulation(
            authority.game, self.schema, authority.roster, authority.seed, None, predicts_spawns
        )
        self._holds: State | None = None

    def step(self, state: State, inputs: Rows, ticks: int) -> State:
        if state is not self._holds:
            self._simulation.restore(state)
        self._holds = None  # A step that fails leaves the world half changed.
        self._holds = self._simulation.step(inputs, ticks)
        self._simulation.take_events()
        self.steps += 1
        return self._holds


class Future:
    """The states that follow from one, `stride` ticks apart. Each is made when first asked for."""

    def __init__(
        self, world: FutureWorld, start: State, inputs_at: Callable[[int], Rows], stride: int = 1
    ) -> None:
        self.tick = start.tick
        self._world = world
        self._inputs_at = inputs_at
        self._stride = stride
        self._states = [world.schema.predicted_part(start)]

    def at(self, tick: int) -> State:
        """The first state that is at this tick or after it."""
        states, stride = self._states, self._stride
        while states[-1].tick < tick:
            inputs = self._inputs_at(states[-1].tick + stride)
            states.append(self._world.step(states[-1], inputs, stride))
        return states[-((self.tick - tick) // stride)]
