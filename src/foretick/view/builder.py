"""`ViewBuilder`, which makes one view after another from states."""

from __future__ import annotations

from foretick.view.blending import Blend
from foretick.view.interpolation import Sources
from foretick.view.riders import Riders
from foretick.view.smoothing import DrawnTable, Smoother
from foretick.view.spring import SpringStep
from foretick.view.view import Delivery, Drawn, Moment, View, ViewContext
from foretick.world.pause import NEVER_PAUSED, Pause, pause_in, world_tick_at
from foretick.world.schema import Schema
from foretick.world.state import ROOT, State


class ViewBuilder:
    """For each frame, call `draw`, choose the events that `is_due` allows, and call `view`."""

    def __init__(self, context: ViewContext, tick_rate: float) -> None:
        layouts = context.schema.tables
        self._context = context
        self._tick_rate = tick_rate
        has_riders = any(layout.attached for layout in layouts)
        self._smoothers = {
            t: Smoother(layouts[t], t, tick_rate, has_riders) for t in context.packers
        }
        self._riders = Riders(list(self._smoothers.values()))
        self._tables: Drawn = {}
        self._before: Drawn = {}
        self._world_tick = 0.0  # The last view's.

    def draw(self, sources: Sources) -> None:
        step, me = SpringStep(sources.elapsed_s, self._tick_rate), self._context.me
        for smoother in self._smoothers.values():
            smoother.update(sources, step, -1 if me is None else me.id)
        self._riders.update(step, sources.changed)
        self._sources, self._before = sources, self._tables
        self._tables = {table: smoother.finish() for table, smoother in self._smoothers.items()}

    @property
    def tables(self) -> Drawn:
        """The entities as they were last drawn."""
        return self._tables

    def is_due(self, tick: int, source_id: int) -> bool:
        """Whether an event's source has been drawn up to its tick.

        One without a source on screen goes by the view's own tick.
        """
        for smoother in self._smoothers.values() if source_id else ():
            if (shown_tick := smoother.shown_tick(source_id)) is not None:
                return tick <= shown_tick
        return self._sources.near is not None or tick <= self._sources.past.shown.tick

    def view(self, events: Delivery, pause: Pause | None = None) -> View:
        """A live client gives the newest `pause` that it has heard of."""
        past = self._sources.past
        moment = _moment(past.states, past.tick) if pause is None else self._live_moment(pause)
        self._world_tick = moment.tick
        return View(self._context, moment, self._tables, self._before, events)

    def _live_moment(self, pause: Pause) -> Moment:
        past = self._sources.past
        drawn = self._sources.near or past
        if pause == NEVER_PAUSED:
            return Moment(drawn.tick, paused=False)
        tick = world_tick_at(drawn.states, drawn.tick)
        if drawn.tick < drawn.states[0].tick:  # A restart took the states that told of its pause.
            tick = max(tick, self._world_tick)
        # What is not predicted is drawn in the past, and so is the last to stop.
        return Moment(float(pause.limit(tick)), _moment(past.states, past.tick).paused)


def _moment(states: list[State], tick: float) -> Moment:
    world_tick = world_tick_at(states, tick)
    return Moment(world_tick, world_tick == pause_in(states[-1].tables[ROOT]).paused_at)


def still(context: ViewContext, state: State) -> View:
    """A view of one state, as it is."""
    tables = still_tables(context.schema, state)
    return View(context, _moment([state], state.tick), tables, {}, Delivery())


def still_tables(schema: Schema, state: State) -> Drawn:
    layouts = schema.tables
    return {t: DrawnTable(state.tables[t], Blend(layouts[t]), 0) for t in schema.entity_tables}
