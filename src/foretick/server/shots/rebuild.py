"""Rebuilds one client's view, with the `ViewBuilder` that the client itself draws with.

A view depends on earlier ones, since corrections are eased. But the spring is solved exactly, so
the frames between two changes of view need not be drawn: one frame for each change will do. Say
that a shot's clock is 110.4, and that the client reported these changes:

    snapshot   then     the server draws
    100        107.6    108.5 from the future of 100. Older corrections have died away by 110.4.
    101        108.5    109.7 from the future of 101, with the correction at 108.5 eased
    102        109.7    110.4 from the future of 102, with the correction at 109.7 eased

Under held fire, each rebuild goes on from the last, and so draws only a frame or two.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from foretick.server.shots.claims import Aim, HeldChange, ViewClaims
from foretick.server.shots.history import History
from foretick.server.shots.scene import Holding, Scene, Viewer
from foretick.view.builder import ViewBuilder
from foretick.view.division import COARSE_TICKS, FUTURE_REACH, Division
from foretick.view.interpolation import Arrival, Sources, Track, missing_from
from foretick.view.view import Drawn, ViewContext
from foretick.wire.view_report import SUBTICKS
from foretick.world import native
from foretick.world.simulation import Simulation
from foretick.world.state import State

EASING_S = 0.2  # After this long, the spring has left under a 500th of a correction.
SLIDING_S = 0.8  # An entity's drawn time may slide for this long after it crosses, in "nearby".
DIVIDING_S = 1.2  # The near set is followed for this long before a shot, as it has a memory.
LATE_SPAWN_S = 0.4
SPLITTING_MODES = ("coarse", "nearby", "server")


class Sets(NamedTuple):
    """How a client had divided the world at one change of view."""

    near: State
    far_ids: dict[int, set[int]]  # by divided table
    leaving: dict[int, dict[int, float]]
    divided: Holding  # the snapshot at which the near set was last chosen


class Rebuilder:
    """Draws one client's views again, in one world."""

    def __init__(
        self,
        history: History,
        claims: ViewClaims,
        context: ViewContext,
        viewer: Viewer,
        scratch_world: Simulation,
    ) -> None:
        self._history, self._claims, self._context, self._viewer = history, claims, context, viewer
        self._scratch_world = scratch_world
        self._tick_rate: float = scratch_world.game.tick_rate
        self._second = self._tick_rate * SUBTICKS
        self._holdings: dict[int, Holding] = {}  # by tick
        self._division: Division | None = None
        self._sets: dict[tuple[int, int], Sets] = {}  # by each change's snapshot and `then`
        self._builder: ViewBuilder | None = None
        self._reach = 0  # how far behind its clock a frame may draw
        # These describe the last frame that the builder drew.
        self._change: HeldChange | None = None
        self._scene: Scene | None = None
        self._mode = ""
        self._clock = 0
        self._ticks = 0.0, 0.0  # the predicted one and the past one
        self._arrived_at = -math.inf

    def rebuild(self, aim: Aim, floor: int, method: str) -> tuple[Drawn | None, bool]:
        """The view of this aim, of no moment before the tick `floor`, if there can be one.

        It also returns whether the floor was in the way. For `method`, see `Scene`.
        """
        changes = [
            each for each in self._claims.changes if each.view.snapshot in self._history.ticks
        ]
        clock = aim.clock
        count = sum(each.view.then < clock for each in changes)
        # The shot's own packet cannot bring a view back within the cap. If it could, the client
        # would have a choice between that view and the present.
        if not count or min(aim.due_snapshot, changes[count - 1].view.snapshot) < floor:
            return None, True
        changes = changes[:count]
        self._forget_old()
        if self._mode_of(changes[-1], clock) in SPLITTING_MODES:
            self._follow_divisions(changes, clock)
        ends = [each.view.then for each in changes[1:]] + [clock]
        # An earlier frame may reach as far back from its own moment as the shot does from its.
        self._reach = clock - floor * SUBTICKS
        for place in range(self._first_to_draw(changes, ends), len(changes)):
            is_eased = ends[place] >= clock - EASING_S * self._second
            mode = self._mode_of(changes[place], clock)
            self._draw_change(changes[place], ends[place], mode, method if is_eased else "true")
        assert self._builder is not None
        is_cut_short = self._mode in ("nearby", "off") and self._ticks[1] <= floor
        return self._builder.tables, is_cut_short

    def _mode_of(self, change: HeldChange, clock: int) -> str:
        mode = self._claims.mode_of(change, clock)
        return "full" if mode == "server" and not change.delivered.future_ticks else mode

    def _forget_old(self) -> None:
        oldest = self._history.oldest
        self._holdings = {tick: each for tick, each in self._holdings.items() if tick >= oldest}
        self._sets = {key: each for key, each in self._sets.items() if key[0] >= oldest}

    def _holding(self, tick: int) -> Holding:
        if tick not in self._holdings:
            delivered = self._claims.deliveries.accepted[tick]
            self._holdings[tick] = Holding(self._history, self._viewer, delivered)
        return self._holdings[tick]

    def _first_to_draw(self, changes: list[HeldChange], ends: list[int]) -> int:
        """Goes on from the last frame if that is near enough, and otherwise starts afresh.

        Nothing is eased from a frame that was over the cap, or the spring would bring that back.
        """
        slides = self._mode_of(changes[-1], ends[-1]) == "nearby"
        since = ends[-1] - (SLIDING_S if slides else EASING_S) * self._second
        first = len(changes) - 1
        while (
            first and ends[first - 1] - changes[first - 1].view.snapshot * SUBTICKS <= self._reach
        ):
            if self._was_drawn_last(changes[first]) or ends[first - 1] < since:
                break
            first -= 1
        if not self._was_drawn_last(changes[first]) or not since <= self._clock <= ends[-1]:
            self._builder, self._change, self._scene = None, None, None
        return first

    def _was_drawn_last(self, change: HeldChange) -> bool:
        """One that has since been merged with a later change counts too."""
        last, view = self._change and self._change.view, change.view
        return last is not None and (last.snapshot, last.then) == (view.snapshot, view.then)

    # The near set

    def _follow_divisions(self, changes: list[HeldChange], clock: int) -> None:
        """Divides each snapshot as the client did. It said when it chose anew, but not whom."""
        last: Sets | None = None
        for change in changes:
            view = change.view
            key = view.snapshot, view.then
            if key in self._sets:
                last = self._sets[key]
            elif view.mode not in SPLITTING_MODES and change is not changes[-1]:
                last = None
            elif view.then >= clock - DIVIDING_S * self._second or change is changes[-1]:
                last = self._sets[key] = self._divide(change, last)
            else:
                last = None

    def _divide(self, change: HeldChange, last: Sets | None) -> Sets:
        view, holding = change.view, self._holding(change.view.snapshot)
        if last is not None and last.near.tick == view.snapshot:
            return last
        state = holding.state
        if last is None or self._division is None:
            me: Any = self._context.me
            self._division = Division(self._scratch_world, me)
        division = self._division
        near = division.still_near(state, None)
        if last is not None and not view.is_divided and division.stands(state.tick, can_wait=True):
            divided = last.divided
        else:
            # Only the player's own viewpoint is read from this, so the true state serves.
            ahead = self._history.at(math.ceil((view.then - view.delay) / SUBTICKS)).state
            tick = math.ceil((view.then + view.frame - view.delay) / SUBTICKS)
            near, divided = division.divide(state, ahead, tick, view.mode == "nearby")[0], holding
        far_ids = {}
        for table in division.tables:
            rows = state.tables[table]
            far_ids[table] = {
                native.row_id(rows[at]) for at in missing_from(rows, near.tables[table])
            }
        return Sets(near, far_ids, division.leaving(), divided)

    # Drawing

    def _draw_change(self, change: HeldChange, end: int, mode: str, method: str) -> None:
        """Draws up to the clock `end`, at which the next change began."""
        view, last, arrivals = change.view, self._scene, {}
        is_new = change is not self._change or mode != self._mode
        if is_new:
            holding = self._holding(view.snapshot)
            method = "shared" if method == "own" and view.hints else method
            self._scene = Scene(holding, view.hints, method)
            if last is not None and last.holding is not holding:
                arrivals = self._arrivals(last.holding, holding)
        is_sudden = bool(arrivals) or (last is not None and mode != self._mode)
        self._change, self._mode = change, mode
        # What begins in one frame, as a late spawn's clock does, needs that very frame.
        if is_sudden and self._clock < view.then + view.frame < end:
            self._draw_frame(view.then + view.frame, True, arrivals)
            is_new, arrivals = False, {}
        if is_new or end > self._clock:
            self._draw_frame(end, is_new, arrivals)

    def _arrivals(self, last: Holding, holding: Holding) -> dict[int, list[Arrival]]:
        arrivals = {}
        for table in self._history.schema.entity_tables:
            rows = holding.state.tables[table]
            if places := missing_from(rows, last.state.tables[table]):
                arrivals[table] = [(holding.tick, rows[place]) for place in places]
                self._arrived_at = holding.tick
        return arrivals

    def _draw_frame(self, clock: int, changed: bool, arrivals: dict[int, list[Arrival]]) -> None:
        assert self._change is not None
        view = self._change.view
        floor = (clock - self._reach) / SUBTICKS
        tick = min(max((clock - view.delay) / SUBTICKS, floor), self._history.newest)
        past_tick = min(max((clock - view.past_lag) / SUBTICKS, floor), view.snapshot)
        if self._builder is None:
            self._builder = ViewBuilder(self._context, self._tick_rate)
            self._clock, self._ticks = clock, (tick, past_tick)
        then, past_then = self._ticks
        clock, tick, past_tick = max(clock, self._clock), max(tick, then), max(past_tick, past_then)
        snapshots = self._snapshots(min(then, past_then), view.snapshot)
        past = Track(snapshots, past_tick, past_then)
        sources = Sources(past, None, None, None, {}, arrivals)
        if self._mode != "off":
            sources = self._with_prediction(sources, tick, then)
        elapsed_s = (clock - self._clock) / self._second
        self._builder.draw(sources._replace(changed=changed, elapsed_s=elapsed_s))
        self._clock, self._ticks = clock, (tick, past_tick)

    def _snapshots(self, since: float, newest: int) -> list[State]:
        """Those that the client had accepted, from the last that is before the tick `since`."""
        states: list[State] = []
        for tick in reversed(self._claims.deliveries.accepted):
            if tick < self._history.oldest and states:
                break
            if tick <= newest:
                states.append(self._holding(tick).state)
                if tick < since - 1:
                    break
        return states[::-1]

    def _with_prediction(self, sources: Sources, tick: float, then: float) -> Sources:
        assert self._change is not None
        assert self._scene is not None
        view, scene, past = self._change.view, self._scene, sources.past
        sets = self._sets.get((view.snapshot, view.then)) if self._mode in SPLITTING_MODES else None
        # Only an entity with a clock of its own is drawn from the ticks before the last frame's.
        has_lags = self._mode == "nearby"
        has_lags |= view.snapshot - self._arrived_at < LATE_SPAWN_S * self._tick_rate
        first = view.snapshot + 1 if has_lags else max(view.snapshot + 1, math.ceil(then) - 1)
        states = [scene.start, *map(scene.at, range(first, math.ceil(tick) + 1))]
        earlier = past.states[:-1]
        if sets is None:
            return sources._replace(
                near=Track(earlier + states, tick, then, scene.start), started=scene.start
            )
        states = [_without(state, sets.far_ids) for state in states]
        near = Track(earlier + states, tick, then, scene.start)
        far = past if self._mode == "nearby" else self._far_track(sets, past, tick, then)
        return sources._replace(near=near, started=states[0], far=far, leaving=sets.leaving)

    def _far_track(self, sets: Sets, past: Track, tick: float, then: float) -> Track:
        assert self._scene is not None
        scene, reach = self._scene, 1.0
        holding, future = scene.holding, scene.holding.past.servers_future
        if scene.method == "true":
            states = [scene.start, scene.at(math.ceil(tick))]
        elif self._mode == "server" and future is not None:
            ahead = scene.far_at(future, holding.tick + holding.delivered.future_ticks)
            states, reach = holding.extrapolated(scene.start, ahead), FUTURE_REACH
        else:
            scene = Scene(sets.divided, (), "shared")
            future, start = sets.divided.past.coarse_future, sets.divided.tick
            ticks = range(start + COARSE_TICKS, math.ceil(tick) + COARSE_TICKS, COARSE_TICKS)
            states = [scene.start, *[scene.far_at(future, each) for each in ticks]]
        earlier = [state for state in past.states if state.tick < states[0].tick]
        return Track(earlier + states, tick, then, states[0], reach)


def _without(state: State, ids: dict[int, set[int]]) -> State:
    tables = state.tables.copy()
    for table, left_out in ids.items():
        if left_out:
            tables[table] = [row for row in tables[table] if native.row_id(row) not in left_out]
    return State(state.tick, tables)
