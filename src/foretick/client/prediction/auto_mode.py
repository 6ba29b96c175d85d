"""Keeps prediction within a share of the frame.

It measures what one entity's step costs, works out from that what each mode would, and takes the
best that fits. A better mode must fit with room to spare, and for longer each time that it has let
us down, so the choice does not flap. When none fits, the view falls behind the inputs instead.

Which mode predicts, and how deeply.

The depth is the ticks from the newest snapshot to the client's clock. When prediction cannot afford
them all, the view is drawn behind the clock, which the player feels as input delay.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from typing import NamedTuple

from foretick.client.prediction.modes import COARSE_TICKS, SPLITTING, has_positions
from foretick.client.prediction.predictor import Predictor
from foretick.world.schema import Schema
from foretick.world.state import entity_count

SHARE = 0.5  # of a frame, in the frames that re-simulate
DELAY_SHARE = 0.8  # input delay is felt more than a busy frame, so it comes only beyond this
SHORTEST_FRAME_S, LONGEST_FRAME_S = 1 / 120, 1 / 60  # a slow frame may be prediction's own doing
ROOM = 0.6
SERVER_SHARE = 0.6  # of a tick: the server steps the whole world for us, no faster than we would
FIRST_PATIENCE_S, LONGEST_PATIENCE_S = 2.0, 60.0
MAX_DEPTH_S = 1.0
USUAL_NEAR_SHARE = 0.15
SMOOTHING = 0.1
MIN_SAMPLES, MAX_SAMPLES = 3, 15
PLAINLY_SLOW_S = 0.05  # one such sample will do: waiting for more would deepen each next try

DELAY_GROWS, DELAY_SHRINKS = 0.5, 0.1  # ticks in a tick
FUTURE_SLACK_TICKS = 2  # so that a depth near the server's cap does not go back and forth


class Load(NamedTuple):
    """What there is to predict."""

    entities: int
    near: int | None  # unknown until the world has been split
    depth_ticks: float


class Governor:
    def __init__(self, tick_rate: float) -> None:
        self.mode = "full"
        self.max_depth_ticks = MAX_DEPTH_S * tick_rate
        self._tick_rate = tick_rate
        self._samples: deque[float] = deque(maxlen=MAX_SAMPLES)
        self._knows_the_cost = False
        self._near_share = USUAL_NEAR_SHARE
        self._patience_s = FIRST_PATIENCE_S
        self._promoted_at = -math.inf
        self._roomy_since = math.inf

    def spent(self, seconds: float, entity_steps: int) -> None:
        if entity_steps:
            self._samples.append(seconds / entity_steps)
            self._knows_the_cost |= len(self._samples) >= MIN_SAMPLES or seconds > PLAINLY_SLOW_S

    def choose(self, offered: list[str], load: Load, frame_s: float, now: float) -> None:
        """`offered` runs from the best mode to the cheapest."""
        if not self._knows_the_cost:
            return
        if load.near is not None:
            self._near_share += SMOOTHING * (load.near / load.entities - self._near_share)
        costs = self._costs(offered, load)
        budget_s = SHARE * min(max(frame_s, SHORTEST_FRAME_S), LONGEST_FRAME_S)
        if costs.get(self.mode, math.inf) > budget_s:
            self._demote(_first_within(costs, budget_s) or offered[-1], now)
        else:
            self._consider(list(costs), _first_within(costs, ROOM * budget_s), now)
        tick_cost_s = costs[self.mode] / load.depth_ticks
        affordable = DELAY_SHARE * LONGEST_FRAME_S / tick_cost_s if tick_cost_s else math.inf
        self.max_depth_ticks = max(1.0, min(affordable, MAX_DEPTH_S * self._tick_rate))

    def _costs(self, offered: list[str], load: Load) -> dict[str, float]:
        whole_s = statistics.median(self._samples) * load.entities
        near_s = whole_s * self._near_share * load.depth_ticks
        far_s = whole_s * (1 - self._near_share) * math.ceil(load.depth_ticks / COARSE_TICKS)
        costs = {"full": whole_s * load.depth_ticks, "coarse": near_s + far_s, "nearby": near_s}
        if costs["full"] <= SERVER_SHARE / self._tick_rate:
            costs["server"] = near_s
        return {mode: costs[mode] for mode in offered if mode in costs}

    def _demote(self, mode: str, now: float) -> None:
        if mode != self.mode and now - self._promoted_at < LONGEST_PATIENCE_S:
            self._patience_s = min(4 * self._patience_s, LONGEST_PATIENCE_S)
        self.mode, self._roomy_since = mode, math.inf

    def _consider(self, ladder: list[str], roomy: str | None, now: float) -> None:
        if roomy is None or ladder.index(roomy) >= ladder.index(self.mode):
            self._roomy_since = math.inf
        elif now - self._roomy_since >= self._patience_s:
            self.mode, self._promoted_at, self._roomy_since = roomy, now, math.inf
        else:
            self._roomy_since = min(self._roomy_since, now)


def _first_within(costs: dict[str, float], budget_s: float) -> str | None:
    return next((mode for mode, cost in costs.items() if cost <= budget_s), None)


class Depth:
    def __init__(self, schema: Schema, tick_rate: float, wanted: str) -> None:
        self.wanted = wanted
        self.max_future_ticks = 0  # as the server allows
        self.delay_ticks = 0.0
        self.governor = Governor(tick_rate)
        self._ticks = 0.0
        self._has_positions = has_positions(schema)
        self._future_reaches = True  # asked for while joining, it comes with the first snapshot

    @property
    def mode(self) -> str:
        return self.governor.mode if self._is_governed else self.wanted

    @property
    def _is_governed(self) -> bool:
        return self.wanted == "auto" or (self.wanted == "server" and not self._future_reaches)

    def reconsider(self, predictor: Predictor, tick: float, frame_s: float, now: float) -> None:
        ticks = max(1.0, tick - predictor.confirmed.tick + 1)
        self._ticks += SMOOTHING * (ticks - self._ticks) if self._ticks else ticks
        slack = FUTURE_SLACK_TICKS if self._future_reaches else 0
        self._future_reaches = 0 < self.max_future_ticks >= self._ticks - slack
        if not self._is_governed:
            return
        offered = ["full"]
        if self._has_positions:
            offered += ["coarse", *["server"] * self._future_reaches, "nearby"]
        near = 1 + entity_count(predictor.near.states[0]) if predictor.mode in SPLITTING else None
        load = Load(1 + entity_count(predictor.confirmed), near, self._ticks)
        self.governor.choose(offered, load, frame_s, now)

    def follow(self, elapsed_ticks: float) -> None:
        wanted = self._ticks - self.governor.max_depth_ticks if self._is_governed else 0.0
        least = max(0.0, self.delay_ticks - DELAY_SHRINKS * elapsed_ticks)
        self.delay_ticks = max(least, min(wanted, self.delay_ticks + DELAY_GROWS * elapsed_ticks))
