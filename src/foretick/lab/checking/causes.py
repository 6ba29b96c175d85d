"""Says why one tick came out two ways.

Where it can, it varies one thing at a time: the global `random`, the clock, the objects' addresses.
Where the tick will not even repeat, it goes by what the step changed and what it called.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from foretick.lab.checking.calls import Calls, watching
from foretick.lab.checking.external_state import GameCode, changed
from foretick.lab.checking.fixed_globals import Conditions
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.report import CheckFailed, Finding
from foretick.lab.checking.resimulate import Difference, Resimulator, client_copy_of
from foretick.model.game import Game

REPEATS = 3
SHUFFLES = 30
MOST_NAMED = 4


class Cause(NamedTuple):
    """A likely cause of a fault, and how to mend it, as the user reads them."""

    what: str
    mend: str


def from_random(where: str, is_global: bool = True) -> Cause:
    what = "the global `random`" if is_global else "a random generator that does not roll back"
    return Cause(
        f"{what}, called {where}." if where else f"{what}, or NumPy's.",
        "Draw from world.random(entity), or roll a secret under `if world.is_server`.",
    )


def from_clock(where: str) -> Cause:
    return Cause(
        f"the clock, read by {where}." if where else "the clock.",
        "Count in world.tick, or add up dt in a field.",
    )


def from_external_state(names: Sequence[str], calls: Calls | None = None) -> Cause:
    what = "state kept outside the world"
    if names:
        what += f", in {' or '.join(names[:MOST_NAMED])}"
    if calls and calls.clock:
        what += f", or the clock, read by {calls.clock}"
    return Cause(
        f"{what}.", "Keep all that changes in a field of an entity, so that it rolls back."
    )


FROM_ADDRESSES = Cause(
    "the order of a set of entities, or their id() or hash(), which follow memory addresses.",
    "Loop over world.all, or sort by entity.id.",
)
FROM_HASHES = Cause(
    "the order of a set of strings or enums, or their hash(), which differs in every process.",
    "Use a tuple or a dict, or sort the set.",
)
FROM_IMPORT = Cause(
    "a value that is made as the module is imported, from the global `random` or the clock.",
    "Derive static data from a setting, such as a seed.",
)


def either(one: Cause, other: Cause) -> Cause:
    return Cause(f"{one.what[:-1]}; or {other.what}", f"{one.mend} {other.mend}")


def failure(tick: int, differences: list[Difference], cause: Cause) -> CheckFailed:
    first = differences[0]
    others = {each.name: None for each in differences if "(" not in each.name}
    names = [name for name in others if name != first.name][:MOST_NAMED]
    also = f" Also different: {', '.join(names)}." if names else ""
    return CheckFailed(Finding(tick, f"{first}.{also}", *cause))


class CauseFinder:
    """Runs a tick that did not repeat in several more ways, to find out why."""

    def __init__(self, client: Resimulator, server: Game[Any], game_code: GameCode) -> None:
        self._client, self._server, self._game_code = client, server, game_code
        self._at_start = game_code.fingerprint(client.game)

    def changed_since_start(self) -> list[str]:
        return changed(self._at_start, self._game_code.fingerprint(self._client.game))

    def cause(
        self, played: PlayedTick, tried: Sequence[Conditions], earlier: Sequence[PlayedTick]
    ) -> Cause | None:
        """`None` if nothing explains it but a physics engine's hidden state."""
        usual, calls = tried[0], Calls()
        for resimulator in (self._client, self._client.with_game(client_copy_of(self._server))):
            with watching(self._game_code, calls):
                resimulator.run(played, usual)
        repeats = not self._varies(played, [usual] * REPEATS)
        if repeats and self._varies(played, [usual._replace(seed=c.seed) for c in tried]):
            return from_random(calls.global_random)
        if repeats and self._varies(played, [usual._replace(clock_s=c.clock_s) for c in tried]):
            return from_clock(calls.clock)
        usual_world = self._client.with_game(self._server).world
        if added := vars(self._client.world).keys() - vars(usual_world).keys():
            return from_external_state([f"the attribute world.{name}" for name in sorted(added)])
        # An engine's bodies may be cached by entity, which changes the cache from tick to tick.
        if moving := self._moving([played] if calls.engine else [played, *earlier], usual):
            return from_external_state(moving, calls)
        if repeats and not calls.engine and self._follows_addresses(played, usual):
            return FROM_ADDRESSES
        if calls.clock and not calls.engine:
            return from_clock(calls.clock)
        if calls.global_random or calls.other_random:
            return from_random(calls.global_random or calls.other_random, bool(calls.global_random))
        if calls.engine:
            return None
        return from_external_state(
            self.left_by_hooks() or self._filled() or self.changed_since_start()
        )

    def _filled(self) -> list[str]:
        """The cached properties that are no longer as they were made."""
        unused = client_copy_of(self._server)
        for name in vars(self._client.game):
            getattr(unused, name, None)
        return changed(*map(self._game_code.fingerprint, (self._client.game, unused)))

    def left_by_hooks(self) -> list[str]:
        """The names under which the server's game holds something that a client's does not."""
        return changed(*map(self._game_code.fingerprint, (self._client.game, self._server)))

    def _varies(self, played: PlayedTick, conditions: Iterable[Conditions]) -> bool:
        first, *others = [self._client.run(played, each) for each in conditions]
        return any(other != first for other in others)

    def _follows_addresses(self, played: PlayedTick, conditions: Conditions) -> bool:
        first = self._client.run(played, conditions)
        for _ in range(SHUFFLES):
            self._client.forget_objects()
            if self._client.run(played, conditions) != first:
                return True
        return False

    def _moving(self, ticks: Sequence[PlayedTick], conditions: Conditions) -> list[str]:
        """The names whose values change as ticks that have run before run again."""
        before = self._game_code.fingerprint(self._client.game)
        for played in ticks:
            self._client.run(played, conditions)
            if names := changed(before, self._game_code.fingerprint(self._client.game)):
                return names
        return []
