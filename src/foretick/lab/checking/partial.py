"""Steps a world that lacks what a client may lack: far entities, and others' private fields.

Missing a hit on an absent entity is an ordinary misprediction. The faults are to raise, and to make
something happen because of the absence, time after time.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

from foretick.lab.checking.calls import place_of
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.fixed_globals import Conditions
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.report import CheckFailed, Finding, Report
from foretick.lab.checking.resimulate import Difference, Resimulator, StepResult
from foretick.model.game import Game, World
from foretick.model.player import Player
from foretick.model.records import Entity
from foretick.world.native import row_id
from foretick.world.state import State, find

FEWEST_TRIES = 6
MOSTLY = 0.6  # the share of the tries in which a difference must show
CAUSE = "a rule that acts on an absence. A client holds only some entities."
MEND = (
    'Allow for it, put the rule under `if world.is_server`, or declare the type predict="always".'
)


class PartialWorldCheck:
    """Runs ticks with entities left out, and counts what happens only then."""

    def __init__(self, client: Resimulator, game_code: GameCode, report: Report) -> None:
        self._client, self._game_code, self._report = client, game_code, report
        self._random = random.Random(client.seed)
        self._tries = 0
        self._counts: Counter[str] = Counter()
        self._first: dict[str, tuple[int, Difference]] = {}

    def inspect(
        self,
        played: PlayedTick,
        conditions: Conditions,
        whole: StepResult,
        server: tuple[Game[Any], World[Any]],
        viewer: Player,
    ) -> None:
        entities = server[1].all(Entity)
        others = {entity.id for entity in entities if entity.owner != viewer}
        optional = [e.id for e in entities if e.id in others and self._may_lack(e, *server, viewer)]
        half = self._random.sample(optional, len(optional) // 2)
        self._run(played, conditions, viewer, others, set(half))
        if optional:
            bare = self._run(played, conditions, viewer, others, set(optional))
            self._tries += 1
            provoked = {each.name: each for each in self._provoked(played.before, whole, bare)}
            for name, difference in provoked.items():
                self._counts[name] += 1
                self._first.setdefault(name, (played.tick, difference))

    def conclude(self) -> None:
        for name, (tick, difference) in self._first.items():
            if self._counts[name] >= max(FEWEST_TRIES, MOSTLY * self._tries):
                what = f"{difference}, which had a partial world."
                finding = Finding(tick, what, CAUSE, MEND)
                # What has a position may be reacting to its neighbours, which a client does hold.
                if not (difference.field and difference.layout.position):
                    raise CheckFailed(finding)
                if isinstance(difference.one, int) and not isinstance(difference.one, bool):
                    self._report.warn(name, finding)

    def _may_lack(self, entity: Entity, game: Game[Any], world: World[Any], viewer: Player) -> bool:
        schema = self._client.schema
        layout = schema.tables[schema.numbers[type(entity)] + schema.entity_tables.start]
        can_be_far = layout.predict != "always" or game.view_distance < math.inf
        return bool(layout.position and can_be_far) or not game.can_see(world, viewer, entity)

    def _run(
        self,
        played: PlayedTick,
        conditions: Conditions,
        viewer: Player,
        others: set[int],
        absent: set[int],
    ) -> StepResult:
        client, tables = self._client, played.before.tables.copy()
        for table in client.schema.entity_tables:
            layout = client.schema.tables[table]
            tables[table] = [
                layout.reset(row, layout.private) if row_id(row) in others else row
                for row in tables[table]
                if row_id(row) not in absent
            ]
        partial = PlayedTick(State(played.before.tick, tables), played.inputs)
        try:
            outcome = client.run(partial, conditions, every_spawn=False)
            client.game.viewpoint(client.world, viewer)
        except Exception as error:
            sizes = zip(client.schema.tables, tables, played.before.tables, strict=True)
            lacked = [layout.name for layout, kept, whole in sizes if len(kept) < len(whole)]
            lack = f"some of its {' and '.join(lacked)} entities" if lacked else "private fields"
            where = place_of(error, self._game_code)
            what = f"the game raised {error!r} {where}, in a partial world without {lack}."
            raise CheckFailed(Finding(played.tick, what, CAUSE, MEND)) from error
        return outcome

    def _provoked(self, before: State, whole: StepResult, bare: StepResult) -> Iterator[Difference]:
        """What happened in the partial world, where nothing did in the whole one."""
        schema, still = self._client.schema, StepResult(before.tables, [[] for _ in whole.events])
        happened = {(each.id, each.field) for each in self._client.differences(still, whole)}
        for each in self._client.differences(whole, bare):
            if not each.field:
                if each.one is None and (each.id, "") not in happened:
                    yield each
            elif each.layout in schema.tables and "(" not in each.field:
                table = schema.tables.index(each.layout)
                is_private = any(
                    f.options.private for f in each.layout.fields if f.name == each.field
                )
                is_new = find(before.tables[table], each.id) is None
                if not (is_private or is_new or (each.id, each.field) in happened):
                    yield each
