"""Chooses the prediction mode and its depth, to keep prediction within a share of the frame.

It measures what one entity's step costs, works out from that what each mode would, and takes the
best that fits. A better mode must fit with room to spare, and for longer each time that a promotion
has failed, so the choice does not flap.

The depth is the ticks from the newest snapshot to the client's clock. When no mode can afford them
all, the view is drawn behind the clock, which the player feels as input delay.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from typing import NamedTuple

from foretick.client.prediction import modes
from foretick.client.prediction.modes import CoarseMode, FullMode, Mode, NearbyMode, ServerMode

SHARE = 0.5  # A rollback may take this much of its frame.
DELAY_SHARE = 0.8  # Input delay is felt more than a busy frame, so it begins only beyond this.
SHORTEST_FRAME_S, LONGEST_FRAME_S = 1 / 120, 1 / 60  # A slow frame may be prediction's own doing.
ROOM = 0.6  # A better mode must fit in this much of the budget.
SERVER_SHARE = 0.6  # The server is taken to be no faster than we are, and to spare this of a tick.
FIRST_PATIENCE_S, LONGEST_PATIENCE_S = 2.0, 60.0
MAX_DEPTH_S = 1.0
USUAL_NEAR_SHARE = 0.15  # This is assumed until the world has been divided.
SMOOTHING = 0.1
MIN_SAMPLES, MAX_SAMPLES = 3, 15
PLAINLY_SLOW_S = 0.05  # One such sample is enough: each slow frame makes the next rollback deeper.
DELAY_GROWS, DELAY_SHRINKS = 0.5, 0.1  # The most that the delay changes in a tick, in ticks.
FUTURE_SLACK_TICKS = 2  # This keeps a depth near the server's cap from going back and forth.


class Load(NamedTuple):
    """What there is to predict."""

    entities: int
    near: int | None  # It is unknown in a mode that does not divide the world.
    depth_ticks: float


class ModeChooser:
    """Gives the mode that was asked for. For "auto", or a refused "server", it picks by cost."""

    def __init__(self, wanted: str, tick_rate: float, has_positions: bool) -> None:
        self.wanted = wanted
        self.max_future_ticks = 0  # How far the server is willing to predict for this client.
        self.delay_ticks = 0.0
        self._tick_rate = tick_rate
        self._has_positions = has_positions
        self._best: Mode = FullMode
        self._step_costs_s: deque[float] = deque(maxlen=MAX_SAMPLES)  # Each is for one entity.
        self._knows_the_cost = False
        self._near_share = USUAL_NEAR_SHARE
        self._patience_s = FIRST_PATIENCE_S
        self._promoted_at = -math.inf
        self._roomy_since = math.inf  # Since when a better mode would have fitted.
        self._depth_ticks = self._clock_tick = self._drawn_tick = 0.0
        self._max_depth_ticks = MAX_DEPTH_S * tick_rate
        # This starts true, so that a future asked for while joining is in the first snapshot.
        self._future_reaches = True

    @property
    def mode(self) -> Mode:
        return self._best if self._is_automatic else modes.BY_NAME[self.wanted]

    @property
    def _is_automatic(self) -> bool:
        is_refused = self.wanted == ServerMode.name and not self._future_reaches
        return self.wanted == modes.AUTO or is_refused

    def on_steps(self, entity_steps: int, seconds: float) -> None:
        """Takes what one frame's simulation cost."""
        if entity_steps:
            self._step_costs_s.append(seconds / entity_steps)
            is_enough = len(self._step_costs_s) >= MIN_SAMPLES
            self._knows_the_cost |= is_enough or seconds > PLAINLY_SLOW_S

    def tick_to_draw(self, clock_tick: float) -> float:
        """The clock's tick, less the input delay. It never goes back."""
        elapsed_ticks, self._clock_tick = clock_tick - self._clock_tick, clock_tick
        wanted = self._depth_ticks - self._max_depth_ticks if self._is_automatic else 0.0
        least = max(0.0, self.delay_ticks - DELAY_SHRINKS * elapsed_ticks)
        self.delay_ticks = max(least, min(wanted, self.delay_ticks + DELAY_GROWS * elapsed_ticks))
        self._drawn_tick = max(self._drawn_tick, clock_tick - self.delay_ticks)
        return self._drawn_tick

    def choose(self, load: Load, frame_s: float, now: float) -> None:
        """Reconsiders the mode and the depth. Call it for each new snapshot."""
        weight = SMOOTHING if self._depth_ticks else 1.0
        self._depth_ticks += weight * (load.depth_ticks - self._depth_ticks)
        slack = FUTURE_SLACK_TICKS if self._future_reaches else 0
        self._future_reaches = self.max_future_ticks >= max(1, self._depth_ticks - slack)
        if not (self._is_automatic and self._knows_the_cost):
            return
        if load.near is not None:
            self._near_share += SMOOTHING * (load.near / load.entities - self._near_share)
        costs_s = self._costs_s(load.entities)
        budget_s = SHARE * min(max(frame_s, SHORTEST_FRAME_S), LONGEST_FRAME_S)
        if costs_s.get(self._best, math.inf) > budget_s:
            self._demote(_first_within(costs_s, budget_s) or list(costs_s)[-1], now)
        else:
            self._promote_in_time(list(costs_s), _first_within(costs_s, ROOM * budget_s), now)
        tick_cost_s = costs_s[self._best] / self._depth_ticks
        affordable = DELAY_SHARE * LONGEST_FRAME_S / tick_cost_s if tick_cost_s else math.inf
        self._max_depth_ticks = max(1.0, min(affordable, MAX_DEPTH_S * self._tick_rate))

    def _costs_s(self, entities: int) -> dict[Mode, float]:
        """What a rollback would cost in each mode that is on offer, from the best mode down."""
        load = statistics.median(self._step_costs_s) * entities, self._near_share, self._depth_ticks
        offered: list[Mode] = [FullMode]
        if self._has_positions:
            offered += [CoarseMode, ServerMode, NearbyMode]
            if not self._future_reaches or FullMode.cost_s(*load) > SERVER_SHARE / self._tick_rate:
                offered.remove(ServerMode)
        return {mode: mode.cost_s(*load) for mode in offered}

    def _demote(self, mode: Mode, now: float) -> None:
        if mode is not self._best and now - self._promoted_at < LONGEST_PATIENCE_S:
            self._patience_s = min(4 * self._patience_s, LONGEST_PATIENCE_S)
        self._best, self._roomy_since = mode, math.inf

    def _promote_in_time(self, offered: list[Mode], roomy: Mode | None, now: float) -> None:
        if roomy is None or offered.index(roomy) >= offered.index(self._best):
            self._roomy_since = math.inf
        elif now - self._roomy_since >= self._patience_s:
            self._best, self._promoted_at, self._roomy_since = roomy, now, math.inf
        else:
            self._roomy_since = min(self._roomy_since, now)


def _first_within(costs_s: dict[Mode, float], budget_s: float) -> Mode | None:
    return next((mode for mode, cost_s in costs_s.items() if cost_s <= budget_s), None)
