"""A pause: the match's ticks go on, and only the world's stand still.

A state's tick is the match's. So inputs, time sync, snapshots and events know nothing of pauses,
and what a hook changes in one travels as it always does. The game sees the *world's tick*, which
leaves out the *idle* ticks, in which `step` did not run. Here a hook pauses after tick 10, when the
furthest client is 2 ticks ahead, and another resumes after tick 14:

    state's tick    10   11   12   13   14   15   16
    paused_at       -    12   12   12   12   -    -
    idle_ticks      0    0    0    1    2    2    2
    world's tick    10   11   12   12   12   13   14

Both numbers are in the world's own row. So a client predicts the pause and stops on the same tick,
and a late joiner, a restart and an undone message need no code for it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from foretick.world.layout import words_of
from foretick.world.schema import IDLE_TICKS, NOT_PAUSED, PAUSED_AT
from foretick.world.state import ROOT, Rows, State


class Pause(NamedTuple):
    """What one state says about pauses."""

    paused_at: int = NOT_PAUSED
    idle_ticks: int = 0

    def has_begun(self, tick: float) -> bool:
        """Whether the world stands still at this tick of the match, unless it is resumed."""
        return self.paused_at != NOT_PAUSED and tick - self.idle_ticks >= self.paused_at

    def limit(self, world_tick: float) -> float:
        return world_tick if self.paused_at == NOT_PAUSED else min(world_tick, self.paused_at)


NEVER_PAUSED = Pause()


def pause_in(root: Rows) -> Pause:
    if not root:
        return NEVER_PAUSED
    words = words_of(root[0])
    return Pause(words[PAUSED_AT], words[IDLE_TICKS])


def world_tick_at(states: Sequence[State], tick: float) -> float:
    """The world's tick at a fractional tick of the match, among states that are in order."""
    place = bisect_right(states, tick, key=lambda state: state.tick)
    earlier = states[max(0, place - 1)]
    pause = pause_in(earlier.tables[ROOT])
    if place == 0 and pause.has_begun(earlier.tick):
        return float(pause.paused_at)
    if place == len(states):
        return float(pause.limit(tick - pause.idle_ticks))
    later = states[place]
    return float(min(tick - pause.idle_ticks, later.tick - pause_in(later.tables[ROOT]).idle_ticks))
