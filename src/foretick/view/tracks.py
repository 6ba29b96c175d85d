"""Which track each entity of one table is drawn from, and which rows that makes in all."""

from __future__ import annotations

from foretick.view.interpolation import Renumbering, Sources, Track
from foretick.world import native
from foretick.world.layout import Layout
from foretick.world.state import Rows, State, find

_GRACE_S = 0.25  # The server may remove an entity this much later than was predicted.


class TableTracks:
    """One table's near track and far track. Either may be missing, but not both."""

    def __init__(self, layout: Layout, table: int, tick_rate: float) -> None:
        self.near: Track | None = None
        self.far: Track | None = None
        self.rows: Rows = []  # What the two show between them, by id.
        self.leaving: dict[int, float] = {}
        self.far_lag = 0.0  # The ticks by which the far track is behind the near.
        # By id, the last tick of what has gone from the near track. Snapshots come later than
        # that, and the far track may be behind it, but neither may bring the entity back.
        self.gone: dict[int, float] = {}
        self._table = table
        self._is_predicted = layout.predict != "never"
        self._grace_ticks = _GRACE_S * tick_rate
        self._started: Rows = []
        self._near_rows: Rows = []
        self._far_rows: Rows = []
        self._last_near_rows: Rows = []

    def update(self, sources: Sources) -> None:
        table = self._table
        self.near = near = sources.near if self._is_predicted else None
        far = sources.far if table in sources.leaving else None
        self.far = far = sources.past if near is None else far
        self.leaving = sources.leaving.get(table, {})
        self.far_lag = 0.0 if near is None or far is None else max(0.0, near.tick - far.tick)
        started = sources.started.tables[table] if near and sources.started else _NONE
        near_rows = near.shown.tables[table] if near else _NONE
        far_rows = far.shown.tables[table] if far else _NONE
        is_same = near_rows is self._near_rows and far_rows is self._far_rows
        self._last_near_rows, self._near_rows, self._far_rows = self._near_rows, near_rows, far_rows
        if self.gone or not (is_same and started is self._started):
            self._started = started
            self._forget_the_gone(sources.past.shown.tick)
            self.rows = self._merged()

    def track(self, is_near: bool) -> Track:
        track = self.near if is_near else self.far
        assert track is not None
        return track

    def is_near(self, id: int, was_near: bool) -> bool:
        """An entity that is in neither set any more ends on the track that it was on."""
        if self.near is None or self.far is None:
            return self.far is None
        if native.place_of(self._started, id) >= 0 or self.holds(self.near.states[-1], id):
            return True
        return was_near and not self.holds(self.near.known, id)

    def was_near(self, id: int) -> bool:
        return native.place_of(self._last_near_rows, id) >= 0

    def holds(self, state: State, id: int) -> bool:
        return native.place_of(state.tables[self._table], id) >= 0

    def row_in(self, state: State, id: int) -> bytes | None:
        return find(state.tables[self._table], id)

    def note_gone(self, id: int) -> None:
        """Remembers an entity that the near track has just ceased to show."""
        near = self.track(True)
        if states := near.lifetime(self._table, id):
            is_predicted = states[-1].tick >= near.known.tick
            self.gone[id] = states[-1].tick + is_predicted * self._grace_ticks

    def renumber(self, renumbering: Renumbering, drawn: Rows) -> None:
        """A spawn that was drawn under its former id is no news, so nothing may start it again."""
        seen = {}
        for id, former_id in renumbering.former_ids.items():
            if self.near is not None and native.place_of(drawn, former_id) >= 0:
                seen[id] = self.near.tick + self._grace_ticks
            elif former_id in self.gone:
                seen[id] = self.gone.pop(former_id)
        for id in renumbering.replaced:
            self.gone.pop(id, None)
        self.gone |= seen

    def _forget_the_gone(self, past_tick: int) -> None:
        self.gone = {id: tick for id, tick in self.gone.items() if tick >= past_tick}

    def _merged(self) -> Rows:
        """The near rows, and the far ones that are not near and have not gone."""
        near, started = self._near_rows, self._started
        if not self._far_rows or not (near or started or self.gone):
            return self._far_rows or near
        rows = []
        place = start = 0
        for row in self._far_rows:
            id = native.row_id(row)
            while place < len(near) and native.row_id(near[place]) <= id:
                rows.append(near[place])
                place += 1
            start = native.advance_to(started, start, id)
            is_near = native.is_at(started, start, id) or (
                place and native.is_at(near, place - 1, id)
            )
            if not (is_near or (self.gone and id in self.gone)):
                rows.append(row)
        return rows + near[place:]


_NONE: Rows = []
