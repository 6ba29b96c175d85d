"""`Game`, the rules and settings of one match, and `World`, all that those rules can see and do.

The two name each other, so they share a module. `World` is only the interface that a game is
written against; `world/world.py` implements it.

A game is frozen, because anything that it remembered would not roll back with the world.
"""

from __future__ import annotations

import inspect
import math
import random
import typing
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import FrozenInstanceError
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

from foretick.model.declaration import Declaration, annotations_in
from foretick.model.fields import MISSING, Field, Role, field
from foretick.model.player import Player
from foretick.model.records import Entity, Event, Input, Message

E = TypeVar("E", bound=Entity)
I = TypeVar("I", bound=Input)  # noqa: E741
G = TypeVar("G", bound="Game[Any]")

MAX_TICK_RATE = 240
TUNABLE = ("tick_rate", "snapshot_rate", "view_distance", "predict_distance")
LISTS = {"entities": Entity, "events": Event, "messages": Message}
HOOKS = (
    "start",
    "join",
    "leave",
    "step",
    "on_message",
    "on_error",
    "on_stop",
    "on_bot",
    "viewpoint",
    "can_see",
)
_SETTING = Role("a setting", (), text_length=100_000, exact_floats=True)


class SettingError(ValueError, TypeError):
    """A setting was given a value that does not fit it."""


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Game(Generic[I]):
    """Subclass `Game[YourInput]`, list your types, and write `step`.

    Annotated attributes are settings: the host chooses them, and clients receive them. Derive
    static data, such as a parsed map, from them with `functools.cached_property`.
    """

    entities: ClassVar[tuple[type[Entity], ...]] = ()
    events: ClassVar[tuple[type[Event], ...]] = ()
    messages: ClassVar[tuple[type[Message], ...]] = ()

    tick_rate: int = 30
    """Steps a second."""
    snapshot_rate: float = math.inf
    """The most snapshots a second that a client is sent. By default, one a tick."""
    view_distance: float = math.inf
    """How far from its viewpoint a client is told about entities."""
    predict_distance: float = 0.0
    """The radius that is always predicted at the full rate. 0 takes the nearest few entities."""

    _declaration: ClassVar[Declaration]
    _input_type: ClassVar[type[Input] | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        inherited = [
            base._declaration
            for base in cls.__bases__
            if issubclass(base, Game) and base is not Game
        ]
        if "__init__" in vars(cls):
            raise TypeError(
                f"{cls.__name__} defines __init__, but clients build the game from its settings;"
                " annotate those, and derive the rest with functools.cached_property."
            )
        for name in annotations_in(vars(cls)).keys() & LISTS.keys():
            raise TypeError(f"{cls.__name__}.{name} is no setting; write it without an annotation.")
        cls._declaration = Declaration(cls.__name__, vars(cls), inherited, _SETTING, _is_reserved)
        cls._declaration.check_if_possible()
        _find_input_type(cls)
        for name, base in LISTS.items():
            _check_list(cls, name, base)
        for name in HOOKS:
            _check_hook(cls, name)

    def __init__(self, **settings: Any) -> None:
        fields = {setting.name: setting for setting in settings_of(type(self))}
        for name in settings.keys() - fields.keys():
            raise TypeError(
                f"{type(self).__name__} has no setting {name!r}; it has {list(fields) or 'none'}."
                " Annotate an attribute to make it one."
            )
        for name, setting in fields.items():
            vars(self)[name] = self._checked(setting, settings.get(name, MISSING))
        _check_tunables(self)

    def _checked(self, setting: Field, value: Any) -> Any:
        """The value as a client will receive it."""
        where = f"{type(self).__name__}.{setting.name}"
        if value is MISSING:
            # A subclass may change a default with a plain assignment.
            value = getattr(type(self), setting.name, setting.options)
            value = value.default if isinstance(value, type(setting.options)) else value
        if value is MISSING:
            raise TypeError(f"{where} has no default, so it must be given.")
        words: list[int] = []
        try:
            setting.kind.pack(value, words)
        except (TypeError, ValueError, OverflowError) as error:
            raise SettingError(f"{where}: {error}.") from None
        return setting.kind.unpack(iter(words), Player)

    if not TYPE_CHECKING:  # a visible __setattr__ would make checkers accept any attribute

        def __setattr__(self, name: str, value: object) -> None:
            raise FrozenInstanceError(
                f"Cannot set {type(self).__name__}.{name}: a game is frozen, because what it"
                " remembered would not roll back. Keep changing state in an entity, and derive"
                " static data with functools.cached_property."
            )

        def __delattr__(self, name: str) -> None:
            self.__setattr__(name, None)

    def __repr__(self) -> str:
        names = (setting.name for setting in settings_of(type(self)))
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _values(self) == _values(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __replace__(self, /, **settings: Any) -> Self:
        """Python 3.13's `copy.replace` calls this."""
        return replace(self, **settings)

    def start(self, world: World[I]) -> None:
        """Fills the world, on the server: at first, and after each `world.restart`."""

    def join(self, world: World[I], player: Player) -> None:
        """Welcomes a player, on the server."""

    def leave(self, world: World[I], player: Player) -> None:
        """Sees a player off, on the server. By default it removes their entities."""
        for entity in world.all(Entity):
            if entity.owner == player:
                world.remove(entity)

    def step(self, world: World[I], dt: float) -> None:
        """Makes the next tick, on the server and on every client.

        A client holds only some entities, so rules that act on an absence go under
        `if world.is_server`.
        """

    def on_message(self, world: World[I], player: Player, message: Message) -> None:
        """Acts on a command from `Client.send`, on the server.

        If it raises, or gives a field a value that does not fit, all that it did is undone.
        """

    def on_error(self, world: World[I], player: Player, error: Exception) -> None:
        """Runs when `on_message` has raised, once all that it did has been undone.

        By default the error ends the match. Override this to log it or to kick, and play on.
        """
        raise error

    def on_stop(self, world: World[I]) -> None:
        """Runs once, on the server, when the match ends in good order. `leave` does not run."""

    def on_bot(self, world: World[I], player: Player) -> I:
        """Chooses this tick's input for a player made by `world.add_bot`, on the server."""
        raise NotImplementedError(f"{type(self).__name__} adds a bot, so it must define on_bot.")

    def viewpoint(self, world: World[I], player: Player) -> Iterable[float] | None:
        """Where the player looks from. `None` keeps their last one.

        By default, their first entity with a position.
        """
        return world._avatar_position(player)

    def can_see(self, world: World[I], player: Player, entity: Entity) -> bool:
        """Whether the player is told about an entity that is in range and not their own."""
        return True


class SeenWorld(ABC):
    """The entities as one player saw them. They are copies, so changing one changes nothing."""

    @abstractmethod
    def all(self, type: type[E], /) -> Sequence[E]:
        """The entities of this type and its subclasses, in the order of `World.all`."""

    @abstractmethod
    def near(self, type: type[E], position: Iterable[float], radius: float, /) -> Sequence[E]:
        """Those of `all(type)` that were at most `radius` from the position."""

    @abstractmethod
    def get(self, type: type[E], id: int | None, /) -> E | None:
        """The entity, or `None` if the player did not see it, or it is of another type."""


class World(ABC, Generic[I]):
    """The entities and players at one tick."""

    tick: int
    """The tick being made. It stands still in a pause."""
    is_server: bool
    """False in a prediction, which holds only some entities and may be thrown away."""

    @property
    @abstractmethod
    def players(self) -> Sequence[Player]:
        """Everyone in the match, in the order that they joined."""

    @abstractmethod
    def all(self, type: type[E], /) -> Sequence[E]:
        """The entities of this type and its subclasses, in the same order on every machine.

        It is safe to spawn and remove while looping over it.
        """

    @abstractmethod
    def near(self, type: type[E], position: Iterable[float], radius: float, /) -> Sequence[E]:
        """Those of `all(type)` that are at most `radius` from the position, in the same order.

        It sees positions as they are now, moves made earlier in this step included.
        """

    @abstractmethod
    def get(self, type: type[E], id: int | None, /) -> E | None:
        """The entity, or `None` if it is gone, unseen or of another type."""

    @abstractmethod
    def input(self, of: Entity | Player | None, /) -> I:
        """The owner's input for this tick, or the defaults if there is no owner."""

    @abstractmethod
    def as_seen_by(self, of: Entity | Player | None, /) -> SeenWorld:
        """What the owner had on screen when they made this tick's `aimed` input.

        It is the present for a bot, in a tick with nothing aimed, and on other players' clients.
        To act on an entity in it, `get` the live one by its id: that may have gone since.
        """

    @abstractmethod
    def spawn(self, entity: E, owner: Player | None = None, source: Entity | None = None) -> E:
        """Adds the entity to the world, and returns it. `source` is the entity that made it.

        With neither an owner nor a source, a client leaves the spawn to the server.
        """

    @abstractmethod
    def remove(self, entity: Entity) -> None:
        """Takes the entity out of the world. A second call does nothing."""

    @abstractmethod
    def teleport(self, entity: Entity) -> None:
        """Says that views should not blend the entity's move in this tick."""

    @abstractmethod
    def emit(
        self,
        event: Event,
        source: Entity | None = None,
        to: Player | Iterable[Player] | None = None,
        confirmed: bool = False,
    ) -> None:
        """Tells those who can see the source, or only `to`, once, despite loss.

        An event with a source is predicted, unless it is `confirmed`. Confirmed events come from
        the server alone, reliably and in order.
        """

    @abstractmethod
    def random(self, entity: Entity | None = None) -> random.Random:
        """A generator whose stream belongs to the entity, or the world, and rolls back with it.

        Clients can foresee it. For a secret, use any other generator under `if world.is_server`.
        """

    @abstractmethod
    def add_bot(self, name: str) -> Player:
        """On the server, adds a player whom `Game.on_bot` plays. `join` runs before next step."""

    @abstractmethod
    def kick(self, player: Player, reason: str = "") -> None:
        """On the server, puts a player or bot out. `leave` runs before the next step."""

    @abstractmethod
    def restart(self, game: Game[I], keep: Iterable[type[Entity]] = ()) -> None:
        """On the server, starts the match over after this tick, with this game's settings.

        Every entity is removed but those of the types in `keep`. Then `start` runs, and `join` for
        each player. Bots are dismissed, but one that `start` adds again by the same name is the
        same player.
        """

    @property
    @abstractmethod
    def paused(self) -> bool:
        """True from `pause` until `resume`."""

    @abstractmethod
    def pause(self) -> None:
        """On the server, stops `step`, `on_bot` and `tick` within a second. Other hooks go on.

        Steps go on to just beyond what the clients have predicted, so no view runs backwards.
        """

    @abstractmethod
    def resume(self) -> None:
        """On the server, ends a pause, or cancels one that has not begun."""

    @abstractmethod
    def stop(self, reason: str = "") -> None:
        """On the server, ends the match after this tick. `on_stop` runs, and players are told."""

    @abstractmethod
    def save(self) -> None:
        """On the server, saves the match as it is before the next step, if it has a `save` file."""

    @abstractmethod
    def _avatar_position(self, player: Player) -> list[float] | None:
        """Where the player's first entity with a position is, if they have one."""


def replace(game: G, /, **settings: Any) -> G:
    """A copy of the game, with these settings changed."""
    if not isinstance(game, Game):
        hint = f"; write {game.__name__}(...)" if isinstance(game, type) else ""
        raise TypeError(f"replace takes an instance of an ft.Game, not {game!r:.60}{hint}.")
    names = (setting.name for setting in settings_of(type(game)))
    return type(game)(**{name: getattr(game, name) for name in names} | settings)


def default_game(cls: type[G]) -> G:
    """An instance with every default. A setting that has none takes the zero of its type."""
    required = [setting for setting in settings_of(cls) if setting.options.default is MISSING]
    return cls(
        **{s.name: getattr(Game, s.name) if s.name in TUNABLE else s.default() for s in required}
    )


def settings_of(cls: type[Game[Any]]) -> tuple[Field, ...]:
    return () if cls is Game else cls._declaration.fields


def overrides(game: Game[Any], hook: str) -> bool:
    return getattr(type(game), hook) is not getattr(Game, hook)


def _values(game: Any) -> list[Any]:
    return [getattr(game, setting.name) for setting in settings_of(type(game))]


def _is_reserved(name: str) -> bool:
    return name.startswith("on_") or (name in vars(Game) and name not in TUNABLE)


def _find_input_type(cls: type[Game[Any]]) -> None:
    for base in vars(cls).get("__orig_bases__", ()):
        origin = typing.get_origin(base)
        if not (isinstance(origin, type) and issubclass(origin, Game)):
            continue
        for argument in typing.get_args(base):
            if isinstance(argument, type) and issubclass(argument, Input):
                cls._input_type = argument
            elif origin is Game and argument is not Any and not isinstance(argument, TypeVar):
                raise TypeError(
                    f"{cls.__name__}: Game[...] takes a subclass of ft.Input, not {argument!r}."
                )


def _check_list(cls: type[Game[Any]], name: str, base: type) -> None:
    listed = getattr(cls, name)
    where = f"{cls.__name__}.{name}"
    if not isinstance(listed, tuple | list):
        example = getattr(listed, "__name__", base.__name__)
        raise TypeError(f"{where} must be a tuple of classes; write `{name} = ({example},)`.")
    for item in listed:
        if not (isinstance(item, type) and issubclass(item, base)):
            raise TypeError(
                f"{where} lists {item!r}, which is not a subclass of ft.{base.__name__}."
            )
        if listed.count(item) > 1:
            raise TypeError(f"{where} lists {item.__name__} twice; list it once.")


def _check_hook(cls: type[Game[Any]], name: str) -> None:
    hook, parameters = vars(cls).get(name), inspect.signature(vars(Game)[name]).parameters
    if not inspect.isfunction(hook):
        return
    where, mend = f"{cls.__name__}.{name}", f"`def {name}({', '.join(parameters)})`"
    is_lazy = inspect.isgeneratorfunction(hook) and name != "viewpoint"
    if is_lazy or inspect.iscoroutinefunction(hook):
        raise TypeError(f"{where} would never run; make it an ordinary method, {mend}.")
    try:
        inspect.signature(hook, follow_wrapped=False).bind(*parameters)
    except TypeError:
        raise TypeError(f"{where} takes the wrong arguments; write {mend}.") from None


def _check_tunables(game: Game[Any]) -> None:
    for name in TUNABLE:
        value = getattr(game, name)
        where = f"{type(game).__name__}.{name}"
        if not isinstance(value, int | float):
            raise TypeError(f"{where} must be a number, not {value!r}.")
        if name == "tick_rate" and not 1 <= value <= MAX_TICK_RATE:
            raise ValueError(f"{where} must be from 1 to {MAX_TICK_RATE}, not {value}.")
        if name == "snapshot_rate" and not value >= 1:
            raise ValueError(f"{where} must be at least 1, not {value}.")
        if not value >= 0:
            raise ValueError(f"{where} cannot be {value}.")
