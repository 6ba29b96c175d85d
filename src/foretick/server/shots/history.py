"""The server's recent states, and the futures from them that all shooters share."""

from __future__ import annotations

from functools import cached_property

from foretick.server.authority import AuthoritativeWorld
from foretick.server.futures import Future, FutureWorld
from foretick.view.division import COARSE_TICKS
from foretick.world import ids, native
from foretick.world.layout import OWNER, TELEPORTS, Layout
from foretick.world.state import INPUTS, Rows, State, find


def without_private(layout: Layout, rows: Rows) -> Rows:
    """The rows as those who do not own them get them."""
    if not layout.private:
        return rows
    public = [layout.reset(row, layout.private) for row in rows]
    for row in public if layout.versions else ():
        layout.versions.hold(row)  # type: ignore[union-attr]
    return public


def id_of(row: bytes) -> int:
    return native.row_id(row)


def owner_of(row: bytes) -> int:
    return native.words(row, OWNER + 1)[OWNER]


def _teleports(layout: Layout, row: bytes | None) -> int | None:
    return (
        None if row is None else native.words(row, layout.width)[layout.first_counter + TELEPORTS]
    )


class PastTable:
    """One table's rows, and what is worked out from them. It lasts until the rows change."""

    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.rows = rows
        self._layout = layout

    @cached_property
    def public(self) -> Rows:
        return without_private(self._layout, self.rows)

    @cached_property
    def owned(self) -> dict[int, list[int]]:
        """By player id, the ids of their entities."""
        owned: dict[int, list[int]] = {}
        for row in self.rows:
            owned.setdefault(owner_of(row), []).append(native.row_id(row))
        return owned


class PastTick:
    """One true state. In a future from it, every player holds the input that they had in it."""

    def __init__(self, state: State, tables: list[PastTable], world: FutureWorld) -> None:
        self.state = state
        self.tables = tables
        self.servers_future: Future | None = None  # if clients in "server" mode were sent one
        self._world = world
        self._foreseen: dict[int, Future] = {}  # by player id

    @cached_property
    def public(self) -> State:
        return State(self.state.tick, [table.public for table in self.tables])

    @cached_property
    def held_inputs(self) -> Rows:
        layout = self._world.schema.input
        return [layout.reset(row, layout.once) for row in self.tables[INPUTS].public]

    @cached_property
    def future(self) -> Future:
        """The server's future serves, unless it was stepped with what clients do not know."""
        has_secrets = any(layout.private for layout in self._world.schema.tables)
        if self.servers_future is not None and not has_secrets:
            return self.servers_future
        return self._future(1)

    @cached_property
    def coarse_future(self) -> Future:
        return self._future(COARSE_TICKS)

    def jumps(self, table: int, id: int) -> int | None:
        """How often the entity has teleported, or `None` if it does not exist."""
        return _teleports(self._world.schema.tables[table], find(self.state.tables[table], id))

    def foreseen_jumps(self, table: int, id: int, after: PastTick) -> int | None:
        """`jumps` a tick later, as the entity's owner would predict it."""
        row = find(self.state.tables[table], id)
        rows = self.foreseen_by(owner_of(row) if row else 0, after).tables[table]
        return _teleports(self._world.schema.tables[table], find(rows, id))

    def foreseen_by(self, owner: int, after: PastTick) -> State:
        """The next tick, as a player would predict it, who knows only their own input."""
        if owner not in self._foreseen:
            own = find(after.state.tables[INPUTS], owner)
            inputs = [own if own and native.row_id(r) == owner else r for r in self.held_inputs]
            self._foreseen[owner] = Future(self._world, self.state, lambda tick: inputs)
        return self._foreseen[owner].at(after.state.tick)

    def _future(self, stride: int) -> Future:
        inputs = self.held_inputs  # A future that held this object would be a cycle.
        return Future(self._world, self.public, lambda tick: inputs, stride)


class History:
    """The last `kept_ticks` states of one world."""

    def __init__(self, authority: AuthoritativeWorld, cap_ticks: int, kept_ticks: int) -> None:
        self.cap_ticks = cap_ticks  # No view is older. The rest are kept for what led up to one.
        self.schema = authority.schema
        self.world = FutureWorld(authority, predicts_spawns=True)
        self.ticks: dict[int, PastTick] = {}
        self.oldest = self.newest = authority.state.tick + 1
        self._kept_ticks = kept_ticks

    def add(self, state: State, servers_future: Future | None) -> None:
        last = self.ticks.get(state.tick - 1)
        tables = [
            last.tables[table]
            if last is not None and last.tables[table].rows is rows
            else PastTable(self.schema.tables[table], rows)
            for table, rows in enumerate(state.tables)
        ]
        past = self.ticks[state.tick] = PastTick(state, tables, self.world)
        if servers_future is not None and servers_future.tick == state.tick:
            past.servers_future = servers_future
        self.newest = state.tick
        while self.oldest < state.tick - self._kept_ticks:
            del self.ticks[self.oldest]
            self.oldest += 1

    def last_foreseen(self, table: int, id: int, start: int, end: int) -> int:
        """`end`, or the tick before a teleport or a removal that the owner did not foresee."""
        if end <= start or self.at(start).jumps(table, id) == self.at(end).jumps(table, id):
            return end
        for tick in range(start, end):
            before, after = self.at(tick), self.at(tick + 1)
            jumps = after.jumps(table, id)
            if jumps != before.jumps(table, id) and jumps != before.foreseen_jumps(
                table, id, after
            ):
                return tick
        return end

    def was_foreseen(self, table: int, row: bytes, start: int) -> bool:
        """Whether the owner predicted this spawn, which came after the tick `start`.

        One with a source is taken on trust, as a step for each shot would cost too much. One with
        only an owner may well be the server's doing, as a new pawn is.
        """
        id = native.row_id(row)
        if id & ids.HASHED != ids.BY_PLAYER:
            return id & ids.HASHED != ids.SERIAL
        for tick in range(start, self.newest):
            before, after = self.at(tick), self.at(tick + 1)
            if find(after.state.tables[table], id):
                return find(before.foreseen_by(owner_of(row), after).tables[table], id) is not None
        return False

    def at(self, tick: int) -> PastTick:
        """That tick, or the nearest that is kept."""
        return self.ticks[max(self.oldest, min(tick, self.newest))]
