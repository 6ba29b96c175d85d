"""The ways to predict: one class for each mode. docs/prediction.md says how to choose.

Every mode but "off" steps the near set at the full rate. They differ in what becomes of the far
set, so each mode is a `FarSet`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from foretick.client.prediction.rollback import Rollback
from foretick.view.division import COARSE_TICKS, FUTURE_REACH
from foretick.wire.snapshot import Snapshot
from foretick.world.schema import Schema
from foretick.world.state import State

AUTO = "auto"  # This is no mode of its own: `ModeChooser` picks one of the others.


class FarSet:
    """What one mode does with the entities that are not stepped at the full rate."""

    name = ""
    has_near_set = True
    splits = True  # Whether the world is divided into a near set and a far set.
    is_interpolated = False  # Whether the far set is drawn between snapshots, in the past.
    reach = 1.0  # Over 1, the far set is extrapolated when its newest state is too old.
    future: Sequence[State] = ()  # A confirmed state, and the server's prediction from it.

    def __init__(self, rollback: Rollback) -> None:
        self.rollback = rollback  # A world with long steps. It is empty until `roll_back` fills it.

    @staticmethod
    def cost_s(world_s: float, near_share: float, depth_ticks: float) -> float:
        """What one rollback would cost, if a step of the whole world takes `world_s`."""
        return world_s * near_share * depth_ticks

    def while_awaiting_future(self) -> Mode:
        """The mode to use after this one, while "server" is wanted but its future has not come.

        It draws the far set at the same time as this one does, so that nothing jumps twice.
        """
        if self.is_interpolated:
            return NearbyMode
        return CoarseMode if self.splits else FullMode

    def roll_back(self, far: State | None, snapshot: Snapshot, future: list[State]) -> None:
        """Starts again from a snapshot. `far` is `None` while the last division stands."""

    @property
    def predicted(self) -> Sequence[State]:
        """A confirmed state of the far set, and those predicted from it."""
        return self.future or self.rollback.states


Mode = type[FarSet]


class FullMode(FarSet):
    """There is no far set: the whole world is near."""

    name = "full"
    splits = False

    @staticmethod
    def cost_s(world_s: float, near_share: float, depth_ticks: float) -> float:
        return world_s * depth_ticks


class CoarseMode(FarSet):
    """The far set is stepped in a world of its own, `COARSE_TICKS` ticks at a time."""

    name = "coarse"

    @staticmethod
    def cost_s(world_s: float, near_share: float, depth_ticks: float) -> float:
        far_s = world_s * (1 - near_share) * math.ceil(depth_ticks / COARSE_TICKS)
        return FarSet.cost_s(world_s, near_share, depth_ticks) + far_s

    def roll_back(self, far: State | None, snapshot: Snapshot, future: list[State]) -> None:
        if far is not None:
            self.rollback.reconcile(far, snapshot)


class NearbyMode(FarSet):
    """The far set is not predicted, but drawn between snapshots."""

    name = "nearby"
    is_interpolated = True


class ServerMode(FarSet):
    """The far set is blended towards the future that the server predicts for its clients."""

    name = "server"
    reach = FUTURE_REACH

    def roll_back(self, far: State | None, snapshot: Snapshot, future: list[State]) -> None:
        self.future = future


class OffMode(FarSet):
    """Nothing is predicted: the whole world is drawn between snapshots."""

    name = "off"
    has_near_set = splits = False
    is_interpolated = True


BY_NAME = {mode.name: mode for mode in FarSet.__subclasses__()}
MODES = (AUTO, *BY_NAME)


def has_positions(schema: Schema) -> bool:
    return any(layout.position for layout in schema.tables)


def checked(mode: str, schema: Schema) -> str:
    if mode not in MODES:
        raise ValueError(f"prediction must be one of {', '.join(map(repr, MODES))}, not {mode!r}.")
    if mode != AUTO and BY_NAME[mode].splits and not has_positions(schema):
        raise ValueError(
            f"prediction={mode!r} tells near from far, and no entity of {schema.name} says where"
            " it is; declare a field with ft.field(position=True)."
        )
    return mode
