"""Compares each view that the server rebuilds with the one that the client really drew."""

from __future__ import annotations

from foretick.client.inputs.aiming import ViewReporter
from foretick.lab.outcome import AimsOutcome
from foretick.model.player import Player
from foretick.server.shots.shots import Shots
from foretick.world.layout import Layout
from foretick.world.native import row_id
from foretick.world.schema import Schema
from foretick.world.seen import DrawnRows, DrawnTables


class RebuiltViews:
    """Watches one player's aimed inputs. A view's error is that of its worst-placed entity."""

    def __init__(
        self, shots: Shots, schema: Schema, player: Player, reporter: ViewReporter
    ) -> None:
        self._shots, self._schema = shots, schema
        self._player, self._reporter = player, reporter
        self._errors: list[float] = []
        self._unmatched = self._not_rebuilt = 0
        shots.on_rebuilt.append(self._compare)

    def outcome(self) -> AimsOutcome:
        errors = sorted(self._errors) or [0.0]
        return AimsOutcome(
            views=len(self._errors),
            median_error=errors[len(errors) // 2],
            p99_error=errors[len(errors) * 99 // 100],
            max_error=errors[-1],
            unmatched=self._unmatched,
            not_rebuilt=self._not_rebuilt,
            clamped=self._shots.clamped_claims(self._player),
        )

    def _compare(self, player: Player, stamp: int, rebuilt: DrawnTables | None) -> None:
        real = self._reporter.views.get(stamp) if player == self._player else None
        if real is None:
            return
        if rebuilt is None:
            self._not_rebuilt += 1
            return
        error, is_unmatched = 0.0, False
        for table in self._schema.entity_tables:
            layout = self._schema.tables[table]
            ours, theirs = _places(layout, rebuilt[table]), _places(layout, real.tables[table])
            is_unmatched |= ours.keys() != theirs.keys()
            for id in ours.keys() & theirs.keys():
                error = max(error, layout.distance(ours[id], theirs[id]))
        self._errors.append(error)
        self._unmatched += is_unmatched


def _places(layout: Layout, drawn: DrawnRows) -> dict[int, list[float]]:
    values, count = drawn.values(), len(layout.smooth)
    parts = [layout.smooth.index(column) for column in layout.position]
    return {
        row_id(row): [values[place * count + part] for part in parts]
        for place, row in enumerate(drawn.rows)
    }
