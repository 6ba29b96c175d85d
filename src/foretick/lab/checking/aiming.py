"""Steps aimed inputs with a view that is not the present, as the server and the shooter do.

In the rest of the check `world.as_seen_by` gives the present, as it does on other players' clients.
"""

from __future__ import annotations

from collections import deque
from functools import partial
from typing import Any

from foretick.lab.checking.calls import place_of
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.fixed_globals import Conditions
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.report import CheckFailed, Finding, Report
from foretick.lab.checking.resimulate import Resimulator
from foretick.model.player import Player
from foretick.server.shots.history import owner_of, without_private
from foretick.view.builder import still_tables
from foretick.world.layout import words_of
from foretick.world.native import row_id
from foretick.world.schema import BEGAN_AT
from foretick.world.seen import CopiedWorld
from foretick.world.state import PLAYERS, ROOT, State, find

VIEW_AGE_TICKS = 8
GONE_CAUSE = "it takes what is in the view to be in the world. That may have gone since."
GONE_MEND = "Allow for `world.get(Type, target.id)` being None."
OLD_CAUSE = "it takes what is in the world to be in the view, which is from a little earlier."
OLD_MEND = "Allow for `seen.get(Type, id)` being None, and for fields that have changed since."
COPY_CAUSE = "what `world.as_seen_by` gives is a copy, so the change is lost."
COPY_MEND = "Change the live entity, which is `world.get(Type, target.id)`."


class AimCheck:
    """Finds a step that mixes up the shooter's view with the live world."""

    def __init__(self, client: Resimulator, game_code: GameCode, report: Report) -> None:
        self._client, self._game_code, self._report = client, game_code, report
        self._states: deque[State] = deque(maxlen=VIEW_AGE_TICKS)
        self._was_aimed = self._was_asked = False

    def inspect(self, played: PlayedTick, conditions: Conditions) -> None:
        layout = self._client.schema.input
        if not layout.aimed:
            return
        if self._states and _began_at(self._states[0]) != _began_at(played.before):
            self._states.clear()
        self._states.append(played.before)
        older = self._states[0]
        aiming = [row_id(row) for row in played.inputs if layout.sets_any(row, layout.aimed)]
        shooters = [id for id in aiming if find(older.tables[PLAYERS], id)]
        if not shooters:
            return
        self._was_aimed = True
        shooter = shooters[played.tick % len(shooters)]
        view = self._view(older, shooter)
        try:
            seen = self._run(played, conditions, shooter, view)
        except Exception as error:
            raise self._failure(
                played, error, "older than the world", OLD_CAUSE, OLD_MEND
            ) from error
        if seen:
            self._was_asked = True
            self._look_for_changes(played, seen)
            self._try_without_the_others(played, conditions, shooter, view)

    def conclude(self) -> None:
        if self._was_aimed and not self._was_asked:
            self._report.skipped.append("Inputs were aimed, but step never called as_seen_by.")

    def _view(self, state: State, shooter: int) -> State:
        tables = state.tables.copy()
        for table in self._client.schema.entity_tables:
            public = without_private(self._client.schema.tables[table], tables[table])
            pairs = zip(tables[table], public, strict=True)
            tables[table] = [own if owner_of(own) == shooter else row for own, row in pairs]
        return State(state.tick, tables)

    def _run(
        self, played: PlayedTick, conditions: Conditions, shooter: int, view: State
    ) -> list[CopiedWorld]:
        """Returns what `as_seen_by` gave for the shooter."""
        world: Any = self._client.world
        drawn, seen = still_tables(self._client.schema, view), []
        drawn_for, as_seen_by = world.drawn_for, partial(type(world).as_seen_by, world)

        def noted(of: Any) -> Any:
            player, result = getattr(of, "owner", of), as_seen_by(of)
            if isinstance(player, Player) and player.id == shooter:
                seen.append(result)
            return result

        world.drawn_for = lambda player: drawn if player.id == shooter else None
        world.as_seen_by = noted
        try:
            self._client.run(played, conditions)
        finally:
            world.drawn_for = drawn_for
            del world.as_seen_by
        return seen

    def _try_without_the_others(
        self, played: PlayedTick, conditions: Conditions, shooter: int, view: State
    ) -> None:
        """Any other player may have left, and their entities with them."""
        tables = played.before.tables.copy()
        for table in self._client.schema.entity_tables:
            tables[table] = [row for row in tables[table] if owner_of(row) in (0, shooter)]
        alone = PlayedTick(State(played.before.tick, tables), played.inputs)
        try:
            self._client.run(alone, conditions)
        except Exception:
            return  # The view is not to blame. The check of partial worlds judges this.
        try:
            self._run(alone, conditions, shooter, view)
        except Exception as error:
            what = "of players who had since left"
            raise self._failure(played, error, what, GONE_CAUSE, GONE_MEND) from error

    def _look_for_changes(self, played: PlayedTick, seen: list[CopiedWorld]) -> None:
        for each in seen:
            for name in sorted(each.changed_fields()):
                what = f"step changed {name} of an entity in a player's view."
                self._report.warn(("seen", name), Finding(played.tick, what, COPY_CAUSE, COPY_MEND))

    def _failure(
        self, played: PlayedTick, error: Exception, view: str, cause: str, mend: str
    ) -> CheckFailed:
        where = place_of(error, self._game_code)
        what = f"the game raised {error!r} {where}, when the shooter's view was {view}."
        return CheckFailed(Finding(played.tick, what, cause, mend))


def _began_at(state: State) -> int:
    return words_of(state.tables[ROOT][0])[BEGAN_AT]
