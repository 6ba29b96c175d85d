"""Notices when a predicted spawn's id has come to mean another spawn.

An id counts its origin's spawns (world/ids.py). Say that a pawn was predicted to fire rocket 7 at
tick 100 and rocket 8 at tick 103, and the server refuses the first. The re-simulation now fires
rocket 7 at tick 103. It is paired with the old 8 by their tick, so the old 7 never was. The view
leaves 7 out for one frame, so that one rocket vanishes and another appears, and nothing slides.
That other has been seen already, as 8, so it goes on from where it has got to, or stays gone.

Had the first input only come late, rocket 7 would be fired up to that much later, and keep its id.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from foretick.client.prediction.lateness import Lateness
from foretick.client.prediction.likeness import Cost, Traits, pair_up
from foretick.model.records import Entity
from foretick.view.interpolation import Renumbering
from foretick.world import ids
from foretick.world.compiled import Packer
from foretick.world.layout import OWNER, words_of
from foretick.world.native import row_id
from foretick.world.state import ENTITIES, State, find
from foretick.world.store import Store


class Birth(NamedTuple):
    """A spawn, and the first tick that has it. None is before the newest snapshot's."""

    id: int
    tick: int


Families = dict[tuple[int, int], list[Birth]]  # By table and `ids.family_of`.


class PredictedSpawns:
    """Compares the spawns of each re-simulation with those of the prediction that it replaced."""

    def __init__(self, store: Store, player_id: int, lateness: Lateness) -> None:
        self._schema, self._player_id, self._lateness = store.schema, player_id, lateness
        self._packers: list[Packer] = store.packers
        self.births: dict[int, tuple[int, int]] = {}  # By id, its table and tick.
        self._old_births: dict[int, tuple[int, int]] = {}
        self._old_states: list[State] = []
        self._states: list[State] = []

    def on_rollback(self, states: list[State]) -> None:
        """Takes the states of the prediction that is about to be made again, or given up."""
        self._old_births, self._old_states, self.births = self.births, states, {}

    def on_step(self, tick: int, spawned: Iterable[Entity]) -> None:
        for entity in spawned:
            self.births[entity.id] = ENTITIES + self._schema.numbers[type(entity)], tick

    def settle(self, confirmed: State, states: list[State]) -> Renumbering:
        """The ids that have changed hands, once a frame's prediction is complete."""
        replaced: set[int] = set()
        former_ids: dict[int, int] = {}
        if self._old_births and self._old_states:
            self._states = [confirmed, *states[1:]]
            families = self._families(self.births)
            for (table, family), olds in self._families(self._old_births).items():
                news = families.get((table, family), [])
                if olds != news[: len(olds)]:
                    news = self._confirmed_births(table, family, olds[0].id) + news
                    pairs = self._pair(table, olds, news)
                    kept = {old.id for old, new in pairs.items() if old.id == new.id}
                    replaced |= {old.id for old in olds} & {new.id for new in news} - kept
                    former_ids |= {new.id: old.id for old, new in pairs.items() if old.id != new.id}
        self._old_births, self._old_states, self._states = {}, [], []
        if self.births:
            self.births = {id: at for id, at in self.births.items() if at[1] > confirmed.tick}
        return Renumbering(replaced, former_ids)

    def _families(self, births: dict[int, tuple[int, int]]) -> Families:
        families: Families = defaultdict(list)
        for id, (table, tick) in births.items():
            family = ids.family_of(id, self._schema.type_bits)
            families[table, family].append(Birth(id, max(tick, self._states[0].tick)))
        return families

    def _confirmed_births(self, table: int, family: int, first_id: int) -> list[Birth]:
        confirmed, type_bits = self._states[0], self._schema.type_bits
        later = [id for id in map(row_id, confirmed.tables[table]) if id >= first_id]
        return [Birth(id, confirmed.tick) for id in later if ids.family_of(id, type_bits) == family]

    def _pair(self, table: int, olds: list[Birth], news: list[Birth]) -> dict[Birth, Birth]:
        delay_ticks = self._lateness.delay_ticks(olds[-1].tick)
        changed_ticks = {birth.tick for birth in set(olds) ^ set(news)}

        def cost(old: Birth, new: Birth) -> Cost:
            if old.id == new.id and delay_ticks and 0 <= new.tick - old.tick <= delay_ticks:
                return (0,)
            if old.tick != new.tick:
                # It may have moved, but not to a tick that is only now predicted.
                has_moved = old.id == new.id and new.tick <= self._old_states[-1].tick + delay_ticks
                return (2,) if has_moved else None
            if old.id != new.id and old.tick not in changed_ticks:
                return None
            distance = self._distance(table, old, new)
            return None if distance is None else (1, distance, old.id != new.id)

        return pair_up(olds, news, cost)

    def _distance(self, table: int, old: Birth, new: Birth) -> float | None:
        """How unlike two spawns of one tick are, or `None` if they are plainly not the same."""
        was, now = _row(self._old_states, table, old), _row(self._states, table, new)
        if was is None or now is None:
            return math.inf
        if was == now:
            return 0.0
        layout, packer = self._schema.tables[table], self._packers[table]
        fields = [field for field in layout.fields if not field.options.private]
        one, other = Traits(fields, packer.make(was)), Traits(fields, packer.make(now))
        # Another player's spawn is often a tick out, and a snapshot of several ticks hides which.
        is_mine = words_of(was)[OWNER] == self._player_id
        is_one_moment = self._old_states[0].tick + 1 == new.tick or not is_mine
        is_unlike = one.exact != other.exact or (one.ints != other.ints and not is_one_moment)
        if is_unlike and layout.position_of(was) != layout.position_of(now):
            return None
        return one.distance(other)


def _row(states: list[State], table: int, birth: Birth) -> bytes | None:
    place = birth.tick - states[0].tick
    return find(states[place].tables[table], birth.id) if 0 <= place < len(states) else None
