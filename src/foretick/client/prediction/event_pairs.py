"""Decides which event each delivered prediction stands in for.

The open predictions are paired with all that is now believed: the server's new events, and those of
the newest re-simulation. A pair has the same type, source and exact values, and by the first of
these rules that finds one:

1. the same ints, at the same tick, or as much later as an input was late;
2. any ints, at the same moment: the same tick, or the one in which that tick's input was applied;
3. the same ints, at most about a quarter of a second later.

A source that was itself only predicted may turn out to have a sibling's id (spawns.py), so for its
events rules 1 and 2 take any sibling for the same source.

A rifle fires every 3 ticks. Hit(shot=1, damage=37) was predicted for tick 100, and Hit(shot=2,
damage=37) for 103. Snapshot 100 has no hit. The re-simulation still makes the second, which keeps
its place by rule 1, so a third that is predicted for 106 is new. Snapshot 103 has Hit(shot=2,
damage=35), which goes with the second by rule 2. Nothing goes with the first.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from functools import cached_property

from foretick.client.prediction.likeness import Cost, Traits, pair_up
from foretick.world import ids
from foretick.world.compiled import Packer
from foretick.world.native import row_id

Stream = tuple[int, int]  # An event's type number and its source's id.


class Emission:
    """One event, as the server or one predicted step made it."""

    def __init__(self, packer: Packer, number: int, row: bytes, tick: int, stamp: int) -> None:
        self.packer, self.row = packer, row
        self.stream: Stream = number, row_id(row)
        self.tick = tick
        self.stamp = stamp  # The oldest input applied in that tick, with which its moment begins.
        self.is_first_guess = False  # Its tick has just been predicted for the first time.
        self.is_from_avatar = False  # Its source is the player's own, and not a thing they fired.
        self.is_from_new_spawn = False  # No snapshot has had its source.

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.packer.layout.fields, self.packer.make(self.row))


class OpenPrediction:
    """A prediction that was delivered, and for which the server has yet to send an event."""

    def __init__(self, first: Emission, event: object) -> None:
        self.first = first
        self.event = self.given = event  # Two that are alike may trade their `event`s.
        self.latest = first  # What it was last paired with.
        self.delay_ticks = 0  # Late inputs may have put it off by this much.
        self.is_newly_delayed = False
        self.is_made = True  # The newest re-simulation still makes it.
        self.was_denied = False  # It was made until the very snapshot that should have held it.
        self.is_lost = False  # The server gave up sending its tick's events.
        self.is_overdue = False

    def may_share_source(self, new: Emission) -> bool:
        """For an event whose source is known to be the same one, or a sibling."""
        return self.first.is_from_new_spawn or self.first.stream == new.stream

    def is_like(self, new: Emission) -> bool:
        """Whether they differ in nothing but floats."""
        traits = self.first.traits
        return (traits.exact, traits.ints) == (new.traits.exact, new.traits.ints)


Pairs = dict[OpenPrediction, Emission]
Rule = Callable[[OpenPrediction, Emission], Cost]


class EventPairer:
    """Applies the rules. Rule 3 reaches `grace_ticks`, or `brief_ticks` where there is doubt."""

    def __init__(self, grace_ticks: int, brief_ticks: int, type_bits: int) -> None:
        self._type_bits = type_bits
        self.grace_ticks, self._brief_ticks = grace_ticks, brief_ticks
        self._tick = 0
        self._last_made: dict[Stream, int] = {}  # The first tick of the newest that rule 1 paired.

    def pair(self, olds: list[OpenPrediction], news: list[Emission], tick: int) -> Pairs:
        """Both lists are oldest first, and `tick` is the newest snapshot's."""
        pairs = _unchanged(olds, news)
        taken = set(pairs.values())
        streams: dict[Stream, tuple[list[OpenPrediction], list[Emission]]] = {}
        for old in olds:
            if old not in pairs:
                streams.setdefault(self._family(old.first), ([], []))[0].append(old)
        for new in news if streams else ():
            if new not in taken and (both := streams.get(self._family(new))):
                both[1].append(new)
        for both in streams.values():
            pairs |= pair_up(*both, _at_its_tick)
        self._tick = tick
        self._last_made = {old.latest.stream: old.first.tick for old in olds if old in pairs}
        for its_olds, its_news in streams.values():
            so_far = {old: pairs[old] for old in its_olds if old in pairs}
            # When a whole run of numbered events has moved, rule 3 pairs more by going first.
            orders = (_at_its_moment, self._moved), (self._moved, _at_its_moment)
            best = max((_extended(so_far, its_olds, its_news, *rules) for rules in orders), key=len)
            pairs |= best
        return pairs

    def could_pair(self, old: OpenPrediction, new: Emission) -> bool:
        """Whether rule 1 would take them, their ticks aside."""
        is_kin = self._family(old.first) == self._family(new)
        return is_kin and old.may_share_source(new) and old.is_like(new)

    def _family(self, emission: Emission) -> Stream:
        number, source = emission.stream
        return number, ids.family_of(source, self._type_bits)

    def _moved(self, old: OpenPrediction, new: Emission) -> Cost:
        """Rule 3."""
        ticks = new.tick - old.first.tick
        if old.latest.stream != new.stream:
            return None
        if ticks > old.delay_ticks + self._reach_ticks(old, new) or not old.is_like(new):
            return None
        return abs(ticks), old.first.traits.distance(new.traits)

    def _reach_ticks(self, old: OpenPrediction, new: Emission) -> int:
        """A first guess may well be a new event, such as the next shot after a refused one."""
        if not new.is_first_guess:
            return self.grace_ticks
        was_denied = old.latest.tick <= self._tick if old.is_made else old.was_denied
        is_overtaken = old.first.tick < self._last_made.get(new.stream, 0)
        if is_overtaken or (was_denied and new.is_from_avatar):
            return 0
        return self._brief_ticks if was_denied or new.is_from_avatar else self.grace_ticks


def _unchanged(olds: list[OpenPrediction], news: list[Emission]) -> Pairs:
    """Nearly always a prediction is made again just as it was, which needs no comparing."""
    by_value: defaultdict[tuple[Stream, int, bytes], deque[Emission]] = defaultdict(deque)
    for new in news:
        by_value[new.stream, new.tick, new.row].append(new)
    return {
        old: same.popleft()
        for old in olds
        if (same := by_value.get((old.latest.stream, old.latest.tick, old.latest.row)))
        and not old.is_newly_delayed
    }


def _extended(
    pairs: Pairs, olds: list[OpenPrediction], news: list[Emission], *rules: Rule
) -> Pairs:
    """The pairs, with those that each rule in turn makes of the rest."""
    for rule in rules:
        taken = set(pairs.values())
        left = [old for old in olds if old not in pairs], [new for new in news if new not in taken]
        pairs = pairs | pair_up(*left, rule)
    return pairs


def _at_its_tick(old: OpenPrediction, new: Emission) -> Cost:
    """Rule 1. The oldest go first, so that a run which late inputs put off keeps its order."""
    is_due = 0 <= new.tick - old.first.tick <= old.delay_ticks or new.tick == old.latest.tick
    if not (is_due and old.may_share_source(new) and old.is_like(new)):
        return None
    return old.first.tick, new.tick, *_unlikeness(old, new)


def _at_its_moment(old: OpenPrediction, new: Emission) -> Cost:
    """Rule 2."""
    first = old.first
    is_one_moment = new.stamp <= first.tick and first.stamp <= new.tick
    if not (is_one_moment and old.may_share_source(new) and first.traits.exact == new.traits.exact):
        return None
    return new.tick, abs(new.stamp - first.stamp), *_unlikeness(old, new)


def _unlikeness(old: OpenPrediction, new: Emission) -> tuple[float, bool]:
    return old.first.traits.distance(new.traits), old.latest.stream != new.stream
