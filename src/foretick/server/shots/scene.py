"""A *scene*: the states that one client drew from between two changes of view.

The client stepped its snapshot on with the inputs that it knew. To do the same for each of many
shooters would cost too much, so their scenes are put together from futures that they share. Each
entity is taken from the future of the last tick for which the client knew its owner's input, which
is the entity's *root*. Say that the snapshot is of tick 100, and tick 106 is wanted:

    entity                                       root   taken from
    another player's                             100    the future of 100, at 106
    a peer's, whose hints had come up to 104     104    the future of 104, at 106
    one that was deferred, and last sent in 97   97     the future of 97, at 106
    the client's own                             none   the true state of 106

A true state serves only until a teleport or a removal that the client could not have foreseen.

That misses only what one player's new inputs did to another's entities. So when the server has
steps to spare, the shooter gets a future of their own instead.
"""

from __future__ import annotations

import math
from bisect import insort
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from foretick.server.futures import Future
from foretick.server.shared_prediction import with_present_values
from foretick.server.shots.deliveries import Delivered
from foretick.server.shots.history import History, id_of, owner_of, without_private
from foretick.view.interpolation import missing_from
from foretick.world import ids, native
from foretick.world.layout import Layout, row_of, words_of
from foretick.world.state import ENTITIES, INPUTS, Rows, State, find

OWN = 2**62  # The root of the client's own entities, whose inputs it knew for every tick.

Roots = dict[int, dict[int, int]]  # By table and id. An entity that is not here has the snapshot's.


class Viewer(NamedTuple):
    """The client whose scenes these are."""

    player_id: int
    inputs: dict[int, bytes]  # Its own, by stamp.
    is_limited: bool  # Whether the game may hide entities from it.


class Holding:
    """What one client held after one snapshot."""

    def __init__(self, history: History, viewer: Viewer, delivered: Delivered) -> None:
        self.tick = delivered.tick
        self.delivered = delivered
        self.history, self.viewer = history, viewer
        self.past = history.at(self.tick)
        self._own_future: Future | None = None
        self.own = {
            table: dict.fromkeys(self.past.tables[table].owned.get(viewer.player_id, ()), OWN)
            for table in history.schema.entity_tables
        }

    @cached_property
    def deferred(self) -> Roots:
        """The rows that were deferred and have changed since, no further back than the cap."""
        roots: Roots = {}
        floor = self._floor
        for table in filter(self.delivered.is_partial, self.history.schema.entity_tables):
            now, roots[table] = self.past.state.tables[table], {}
            for id, tick in self.delivered.sent_at(table).items():
                if tick < self.tick:
                    then = self.history.at(max(tick, floor)).state
                    if find(then.tables[table], id) is not find(now, id):
                        roots[table][id] = then.tick
        return roots

    @cached_property
    def state(self) -> State:
        """The rows as they were last sent."""
        tables = [self.in_sight(table, rows) for table, rows in enumerate(self.past.public.tables)]
        for table, own in self.own.items():
            if own and self.history.schema.tables[table].private:
                rows = self.past.state.tables[table]
                tables[table] = _with_rows(tables[table], [find(rows, id) for id in own])
            if stale := self.deferred.get(table):
                olds = [
                    find(self.history.at(t).public.tables[table], id) for id, t in stale.items()
                ]
                tables[table] = _with_rows(tables[table], olds)
        return State(self.tick, tables)

    def in_sight(self, table: int, rows: Rows) -> Rows:
        """Those of the rows that the client held, or could have spawned in its prediction."""
        true_rows = self.past.state.tables[table]
        is_whole = len(self.delivered.rows[table]) == len(true_rows)
        may_spawn_unseen = self.viewer.is_limited and rows is not true_rows
        if is_whole and not self.delivered.is_partial(table) and not may_spawn_unseen:
            return rows
        held = self.delivered.sent_at(table)
        return [row for row in rows if native.row_id(row) in held or self._is_foreseen(table, row)]

    def _is_foreseen(self, table: int, row: bytes) -> bool:
        if (
            table < ENTITIES
            or native.place_of(self.past.state.tables[table], native.row_id(row)) >= 0
        ):
            return False
        tag, origin = ids.origin_of(native.row_id(row), self.history.schema.type_bits)
        tables = [INPUTS] if tag == ids.BY_PLAYER else self.history.schema.entity_tables
        return any(origin in self.delivered.sent_at(each) for each in tables)

    def own_future(self, start: State) -> Future:
        """The client's own prediction from this snapshot, if no peer had sent it hints.

        It is made only once, however many changes of view the client claims for the snapshot.
        """
        if self._own_future is not None:
            return self._own_future
        layout, (player_id, own, _) = self.history.schema.input, self.viewer
        seen = self.in_sight(INPUTS, self.past.held_inputs)
        held = [row for row in seen if native.row_id(row) != player_id]
        place = sum(native.row_id(row) < player_id for row in held)
        first = find(self.past.state.tables[INPUTS], player_id) or layout.default_with_id(player_id)
        last = [first]

        def inputs_at(tick: int) -> Rows:
            last[0] = own.get(tick) or layout.reset(last[0], layout.once)
            return held[:place] + last + held[place:]

        self._own_future = Future(self.history.world, start, inputs_at)
        return self._own_future

    def extrapolated(self, present: State, future: State) -> list[State]:
        """The far set in "server" mode, where what was deferred keeps its last velocity."""
        presents, futures, floor = present.tables.copy(), future.tables.copy(), self._floor
        for table, sent_futures in self.delivered.future_rows.items():
            if not self.history.schema.tables[table].position:
                continue
            held = [id for id, tick in self.delivered.sent_at(table).items() if tick >= floor]
            stale = [id for id in held if self.delivered.sent_at(table)[id] < self.tick]
            unsent = [id for id in held if native.place_of(sent_futures, id) < 0]
            for tables, deferred, tick in (
                (presents, stale, self.tick),
                (futures, unsent, future.tick),
            ):
                rows = [self._carried_on(table, id, tick) for id in deferred]
                tables[table] = _with_rows(tables[table], rows)
        return [State(present.tick, presents), State(future.tick, futures)]

    def _carried_on(self, table: int, id: int, tick: int) -> bytes | None:
        """Where the last two rows that were sent of an entity lead to, at this tick."""
        layout = self.history.schema.tables[table]
        last = self.history.at(self.delivered.sent_at(table)[id])
        before = self.history.at(self.delivered.sent_before(table, id))
        row, earlier = find(last.public.tables[table], id), find(before.state.tables[table], id)
        span = last.state.tick - before.state.tick
        if not (row and earlier and span) or before.jumps(table, id) != last.jumps(table, id):
            return row
        way = layout.position_of(earlier), layout.position_of(row)
        return _moved(layout, row, *way, layout.wraps, (tick - last.state.tick) / span)

    @property
    def _floor(self) -> int:
        """The oldest tick that a row may be taken from."""
        return min(self.tick, self.history.newest + 1 - self.history.cap_ticks)


class Scene:
    """One client's prediction from one snapshot, with one set of hints from its peers."""

    def __init__(self, holding: Holding, hints: tuple[tuple[int, int], ...], method: str) -> None:
        """`method` is "own", "shared", or "true" for the true states in place of any future."""
        self.holding = holding
        self.method = method
        self._history, self._hints = holding.history, hints
        self._layouts = holding.history.schema.tables
        self._states: dict[int, State] = {}

    @cached_property
    def start(self) -> State:
        """The snapshot, with the client's prediction standing in for what was deferred."""
        holding = self.holding
        if self.method == "true" or not holding.deferred:
            return holding.state
        return self._patched(holding.state, holding.deferred)

    def at(self, tick: int) -> State:
        holding = self.holding
        if tick <= holding.tick:
            return self.start
        if tick not in self._states:
            if self.method == "own":
                self._states[tick] = holding.own_future(self.start).at(tick)
            elif self.method == "shared":
                state = self._patched(self._shared_at(holding.past.future, tick), self._roots)
                self._states[tick] = self._with_own_spawns(state)
            else:
                self._states[tick] = self._visible(self._history.at(tick).public, tick)
        return self._states[tick]

    def far_at(self, future: Future, tick: int) -> State:
        """The far set, which takes no account of the client's own inputs or its peers'."""
        state = self._patched(self._shared_at(future, tick), self.holding.deferred)
        for table, layout in enumerate(self._layouts):
            if layout.versions is not None and future is self.holding.past.servers_future:
                present = self.holding.state.tables[table]
                state.tables[table] = with_present_values(
                    layout, state.tables[table], present, present
                )
                for row in state.tables[table]:
                    layout.versions.hold(row)
        return state

    def _shared_at(self, future: Future, tick: int) -> State:
        """A state of a shared future, with only what the client may see."""
        state = future.at(tick)
        if future is self.holding.past.servers_future:
            tables = map(without_private, self._layouts, state.tables)
            state = State(state.tick, list(tables))
        return self._visible(state, state.tick)

    def _visible(self, state: State, tick: int) -> State:
        tables = state.tables.copy()
        for table in self._history.schema.entity_tables:
            tables[table] = self.holding.in_sight(table, tables[table])
        return State(tick, tables)

    @cached_property
    def _roots(self) -> Roots:
        holding, roots = self.holding, {}
        for table, own in holding.own.items():
            owned = holding.past.tables[table].owned
            hinted = {id: stamp for peer, stamp in self._hints for id in owned.get(peer, ())}
            roots[table] = holding.deferred.get(table, {}) | hinted | own
        self._root_the_attached(roots)
        return roots

    def _root_the_attached(self, roots: Roots) -> None:
        """What nobody owns goes with what it is attached to. Another player keeps their root."""
        tables = self.holding.state.tables
        pairs = [
            (table, row, *found)
            for table in roots
            for row in (tables[table] if self._layouts[table].attached else ())
            if (found := _carrier_of(self._layouts[table], row, tables)) is not None
        ]
        while pairs:
            waiting = []
            for table, row, carriers_table, carrier in pairs:
                id, riders, carriers = native.row_id(row), roots[table], roots[carriers_table]
                if id not in riders and native.row_id(carrier) in carriers:
                    riders[id] = (
                        self.holding.tick if owner_of(row) else carriers[native.row_id(carrier)]
                    )
                elif id in riders and not owner_of(carrier):
                    carriers.setdefault(native.row_id(carrier), riders[id])
                else:
                    waiting.append((table, row, carriers_table, carrier))
            pairs = waiting if len(waiting) < len(pairs) else []

    def _patched(self, state: State, roots: Roots) -> State:
        """The state, with each of these entities as the future of its own root has it."""
        tables, sources = state.tables.copy(), {}
        for table, rooted in roots.items():
            if rooted and self._layouts[table].predict != "never":
                found = []
                for id, root in rooted.items():
                    source = sources[id] = self._source(table, id, root, state.tick)
                    found.append(find(source.tables[table], id))
                if self._layouts[table].private:
                    found = [row and self._as_viewer_gets(table, row) for row in found]
                tables[table] = _with_rows(tables[table], found)
        for table, rooted in roots.items():
            if self._layouts[table].attached:
                rows = [(find(tables[table], id), sources.get(id)) for id in rooted]
                seated = [
                    self._seated(table, r, source, tables) for r, source in rows if r and source
                ]
                tables[table] = _with_rows(tables[table], [*seated])
        return State(state.tick, tables)

    def _source(self, table: int, id: int, root: int, tick: int) -> State:
        root = self._history.last_foreseen(table, id, self.holding.tick, min(root, tick))
        past = self._history.at(root)
        return past.state if root == tick else past.future.at(tick)

    def _as_viewer_gets(self, table: int, row: bytes) -> bytes:
        is_own = owner_of(row) == self.holding.viewer.player_id
        return row if is_own else without_private(self._layouts[table], [row])[0]

    def _seated(self, table: int, row: bytes, source: State, tables: list[Rows]) -> bytes:
        """A rider from one future, moved on to its carrier from another."""
        layout = self._layouts[table]
        there, here = _carrier_of(layout, row, source.tables), _carrier_of(layout, row, tables)
        if there is None or here is None or there == here:
            return row
        carriers = self._layouts[here[0]]
        way = carriers.position_of(there[1]), carriers.position_of(here[1])
        return _moved(layout, row, *way, carriers.wraps, 1)

    def _with_own_spawns(self, state: State) -> State:
        """No shared future has the spawns that the client's newest inputs made."""
        player_id, tables = self.holding.viewer.player_id, state.tables.copy()
        before, true = self.holding.past.state, self._history.at(state.tick).state
        for table in self._history.schema.entity_tables:
            rows = true.tables[table]
            if self._layouts[table].predict == "never":
                continue
            for place in missing_from(rows, before.tables[table]):
                row, id = rows[place], native.row_id(rows[place])
                if owner_of(row) == player_id and self._history.was_foreseen(
                    table, row, before.tick
                ):
                    tables[table] = [each for each in tables[table] if native.row_id(each) != id]
                    insort(tables[table], row, key=id_of)
        return State(state.tick, tables)


def _moved(
    layout: Layout,
    row: bytes,
    start: Sequence[float],
    end: Sequence[float],
    wraps: Sequence[float],
    times: float,
) -> bytes:
    """The row, with its position moved by so many times the short way from `start` to `end`."""
    words = words_of(row)
    for place, first, last, wrap in zip(layout.position, start, end, wraps, strict=False):
        column = layout.columns[place]
        if number := column.number:
            way = math.remainder(last - first, wrap or math.inf)
            value = number.value(words[place]) + times * way
            words[place] = number.word(value if column.unit != 1 else round(value))
    moved = row_of(words)
    if layout.versions is not None:
        layout.versions.hold(moved)
    return moved


def _with_rows(rows: Rows, others: list[bytes | None]) -> Rows:
    """The rows, with each of the others in place of the one that has its id."""
    rows = rows.copy()
    for row in others:
        if row is not None and (place := native.place_of(rows, native.row_id(row))) >= 0:
            rows[place] = row
    return rows


def _carrier_of(layout: Layout, row: bytes, tables: list[Rows]) -> tuple[int, bytes] | None:
    """The table and the row of what an entity is attached to."""
    words = words_of(row)
    if id := next((words[column] for column in layout.attached if words[column]), 0):
        for table in range(ENTITIES, len(tables)):
            if carrier := find(tables[table], id):
                return table, carrier
    return None
