"""What happens when a game's `step` or hooks call the `World`: spawns, events and their ids."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from foretick.model.game import E, Game, I, SeenWorld, World
from foretick.model.player import Player, check_name
from foretick.model.records import Entity, Event
from foretick.world import ids
from foretick.world.compiled import Packer
from foretick.world.layout import COUNTS, DRAWS, TELEPORTS
from foretick.world.rng import MASK, Stream
from foretick.world.schema import MAX_TYPES, NOT_PAUSED
from foretick.world.seen import CopiedWorld, DrawnTables, Visibility, copy_drawn, copy_present
from foretick.world.spatial.positions import avatar_rank, position_of
from foretick.world.state import INPUTS, ROOT
from foretick.world.store import MAX_ENTITIES, Store

MAX_REPEATED_EVENT_BYTES = 2**16  # a longer row would not get through in snapshots


class Emitted(NamedTuple):
    """An event, and who is to receive it."""

    number: int  # its place in `Game.events`
    row: bytes  # its id is its source's
    source: Entity | None
    to: frozenset[Player] | None
    confirmed: bool


class Authority(Protocol):
    """What only the server can do for a world."""

    def next_serial(self) -> int: ...
    def is_retired(self, id: int) -> bool: ...
    def add_bot(self, name: str) -> Player: ...
    def kick(self, player: Player, reason: str) -> None: ...
    def restart(self, game: Game[Any], kept_tables: frozenset[int]) -> None: ...
    def stop(self, reason: str) -> None: ...
    def request_save(self) -> None: ...
    def ticks_until_pause(self) -> int: ...


class LiveWorld(World[I]):
    """The one implementation of `World`, which documents its methods. It works on a `Store`."""

    def __init__(
        self, store: Store, seed: int, authority: Authority | None, predicts_spawns: bool
    ) -> None:
        self.tick = 0
        self.is_server = authority is not None
        # Whoever runs this world may say, for `as_seen_by`, at which view a player's input for this
        # step was aimed, and which of the present entities that player may see.
        self.drawn_for: Callable[[Player], DrawnTables | None] = lambda player: None
        self.visible_to: Callable[[Player], Visibility | None] = lambda player: None
        self._store = store
        self._spawned: list[Entity] = []  # by the last step of a prediction
        self._schema = store.schema
        self._seed = seed
        self._authority = authority
        self._stepping = False
        self._predicts_spawns = predicts_spawns
        self._emitted: list[Emitted] = []
        self._event_packers = [
            Packer(layout, store.roster.player) for layout in store.schema.events
        ]
        self._inputs: dict[int, Any] = {}  # by player id, for this tick
        self._early_streams: dict[type, dict[int, Stream]] = {}  # by address, for this step or hook

    @property
    def players(self) -> Sequence[Player]:
        return self._store.roster.players

    def all(self, type: type[E], /) -> Sequence[E]:
        found = self._store.sequences.get(type)
        return self._store.all(type) if found is None else found

    def near(self, type: type[E], position: Iterable[float], radius: float, /) -> Sequence[E]:
        store = self._store
        found: list[E] = []
        for table, finder in store.finders.get(type) or store.finders_of(type):
            found += finder.find(store.lists[table], position, radius)
        return found

    def get(self, type: type[E], id: int | None, /) -> E | None:
        entity = None if id is None else self._store.by_id.get(id)
        if isinstance(entity, type):
            return entity
        self._schema.tables_of(type)
        return None

    def input(self, of: Entity | Player | None, /) -> I:
        player = of.owner if isinstance(of, Entity) else of
        try:
            found: I | None = None if player is None else self._inputs.get(player._id)
        except AttributeError:
            raise TypeError(
                f"world.input takes an entity or a player, not {player!r:.60}."
            ) from None
        if found is None:
            found = self._store.packers[INPUTS].make(self._schema.input.default)
        return found

    def as_seen_by(self, of: Entity | Player | None, /) -> SeenWorld:
        store, player = self._store, of.owner if isinstance(of, Entity) else of
        if not self._schema.input.aimed:
            raise TypeError(
                f"world.as_seen_by needs an aimed input, and {self._schema.input.name} has none;"
                " declare one, as in `fire: bool = ft.field(default=False, once=True, aimed=True)`."
            )
        if not isinstance(player, Player | None):
            raise TypeError(f"world.as_seen_by takes an entity or a player, not {player!r:.60}.")
        if player is not None and self._stepping and (drawn := self.drawn_for(player)) is not None:
            return CopiedWorld(store, partial(copy_drawn, store, drawn))
        is_visible = None if player is None else self.visible_to(player)
        return CopiedWorld(store, partial(copy_present, store, player, is_visible))

    def spawn(self, entity: E, owner: Player | None = None, source: Entity | None = None) -> E:
        self._check_listed(entity, "entities")
        if entity.id != ids.NO_ID:
            raise ValueError(f"This {type(entity).__name__} was spawned before; make a new one.")
        if owner is not None:
            entity.owner = _checked(owner, Player, "owner")
        id = self._predictable_id(type(entity), source, entity.owner)
        if self._authority is not None and (
            id == ids.NO_ID or id in self._store.by_id or self._authority.is_retired(id)
        ):
            id = ids.serial_id(self._authority.next_serial())
        if id != ids.NO_ID and id not in self._store.by_id:
            entity.id = id  # type: ignore[misc]
            entity._stream = None  # a copy of another entity still holds that one's
            self._store.add(entity)
            if self._authority is None:
                self._spawned.append(entity)
        return entity

    def remove(self, entity: Entity) -> None:
        live = self._store.by_id.get(_checked(entity, Entity, "entity").id)
        if live is not None:
            self._store.remove(live)

    def teleport(self, entity: Entity) -> None:
        self._count(_checked(entity, Entity, "entity"), TELEPORTS)

    def emit(
        self,
        event: Event,
        source: Entity | None = None,
        to: Player | Iterable[Player] | None = None,
        confirmed: bool = False,
    ) -> None:
        cls = type(event)
        self._check_listed(event, "events")
        if source is not None:
            _checked(source, Entity, "source")
        id = ids.NO_ID if source is None else source.id
        is_predictable = self._stepping and self._predicts_spawns and not confirmed
        if self._authority is None and not (id and is_predictable):
            return
        if to is not None and not is_predictable:
            id = ids.NO_ID  # the audience may not see the source, and has no use for its id
        audience = None
        if to is not None:
            several = to if isinstance(to, Iterable) else [to]
            audience = frozenset(_checked(player, Player, "to") for player in several)
        number = self._schema.game.events.index(cls)
        row = self._event_packers[number].pack(event, id)
        if len(row) > MAX_REPEATED_EVENT_BYTES and not confirmed:
            self.emit(event, source, audience, confirmed=True)
            return
        self._emitted.append(Emitted(number, row, source, audience, confirmed))

    def random(self, entity: Entity | None = None) -> random.Random:
        holder: Entity = self._store.lists[ROOT][0] if entity is None else entity
        if entity is not None and _checked(entity, Entity, "entity").id == ids.NO_ID:
            return self._early_stream(holder)
        if holder._stream is None:
            holder._stream = Stream(self._seed, holder.id, lambda: self._count(holder, DRAWS))
        return holder._stream

    def _early_stream(self, entity: Entity) -> Stream:
        """The stream of an entity that is not spawned yet, and so has no id to key one by.

        In a step the key is the tick, the type and how many of that type asked before, which a
        client knows too. No client runs a hook, so there the world's stream gives the key.
        """
        streams = self._early_streams.setdefault(type(entity), {})
        if id(entity) not in streams:
            if self._stepping:
                number = self._schema.numbers.get(type(entity), 0)
                key = (self.tick * MAX_ENTITIES + len(streams)) * MAX_TYPES + number
            else:
                key = self.random().getrandbits(62)
            # The key is inverted so that it is no entity's id.
            key = ~key & MASK
            streams[id(entity)] = Stream(self._seed, key, lambda: self._count(entity, DRAWS))
        return streams[id(entity)]

    def add_bot(self, name: str) -> Player:
        return self._server("add_bot").add_bot(check_name(name))

    def kick(self, player: Player, reason: str = "") -> None:
        self._server("kick").kick(_checked(player, Player, "player"), reason)

    def restart(self, game: Game[I], keep: Iterable[type[Entity]] = ()) -> None:
        authority = self._server("restart")
        if isinstance(keep, type):
            raise TypeError(f"`keep` takes a tuple of classes; write keep=({keep.__name__},).")
        authority.restart(game, frozenset().union(*map(self._schema.tables_of, keep)))

    @property
    def paused(self) -> bool:
        roots = self._store.lists[ROOT]
        return bool(roots) and roots[0].paused_at != NOT_PAUSED

    def pause(self) -> None:
        ticks = self._server("pause").ticks_until_pause()
        if not self.paused:
            self._store.lists[ROOT][0].paused_at = self.tick + ticks

    def resume(self) -> None:
        self._server("resume")
        self._store.lists[ROOT][0].paused_at = NOT_PAUSED

    def stop(self, reason: str = "") -> None:
        self._server("stop").stop(str(reason))

    def save(self) -> None:
        self._server("save").request_save()

    def _check_listed(self, record: object, where: str) -> None:
        if isinstance(record, type):
            raise TypeError(f"{record.__name__} is a class; write {record.__name__}(...).")
        self._schema.check_listed(type(record), where)

    def _server(self, call: str) -> Authority:
        if self._authority is None:
            raise RuntimeError(f"Only the server can {call}; put it under `if world.is_server`.")
        return self._authority

    def _predictable_id(self, cls: type[Any], source: Entity | None, owner: Player | None) -> int:
        """The id that every machine would give this spawn, or `NO_ID`."""
        if source is not None:
            origin, tag = _checked(source, Entity, "source"), ids.BY_ENTITY
        elif owner is not None and self._stepping and owner in self.players:
            origin, tag = self._store.player_counters(owner.id), ids.BY_PLAYER
        else:
            return ids.NO_ID
        # No client runs a hook, so a hook must not use up the counts that clients rely on.
        if not self._stepping or origin.id == ids.NO_ID or not self._predicts_spawns:
            return ids.NO_ID
        number = self._schema.numbers[cls]
        count = self._count(origin, COUNTS + number % self._schema.counters)
        return ids.derived_id(tag, origin.id, count, number, self._schema.type_bits)

    def _count(self, entity: Entity, place: int) -> int:
        """Adds one to one of the entity's counters, and returns what it was."""
        if entity._counters is None:
            entity._counters = [0] * (COUNTS + self._schema.counters)
        entity._counters[place] += 1
        return entity._counters[place] - 1

    def _avatar_position(self, player: Player) -> list[float] | None:
        owned = [
            entity
            for table in self._schema.entity_tables
            if self._schema.tables[table].position
            for entity in self._store.lists[table]
            if entity.owner == player
        ]
        avatar = max(owned, key=lambda entity: avatar_rank(entity.id, True), default=None)
        return None if avatar is None else position_of(avatar)


T = TypeVar("T")


def _checked(value: T, expected: type, argument: str) -> T:
    if not isinstance(value, expected):
        raise TypeError(f"`{argument}` must be an ft.{expected.__name__}, not {value!r:.60}.")
    return value
