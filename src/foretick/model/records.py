"""`Input`, `Entity`, `Event` and `Message`: keyword-only classes with a slot for each field.

Game code touches nothing but ordinary slots, so it runs at the speed of ordinary Python.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, dataclass_transform, get_args

from foretick.model.declaration import Declaration, annotations_in
from foretick.model.fields import MISSING, Field, Role, field
from foretick.model.player import Player

MAX_AXES = 3
Predict = Literal["auto", "always", "never"]


class RecordType(type):
    """Turns a class body's annotations into slots."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> RecordType:
        if namespace.get("__module__") == __name__:
            return super().__new__(cls, name, bases, namespace, **options)
        records: list[Any] = [base for base in bases if isinstance(base, RecordType)]
        inherited = [base._declaration for base in records if hasattr(base, "_declaration")]
        reserved = records[0]._reserved
        declaration = Declaration(
            name, namespace, inherited, records[0]._role, reserved.__contains__
        )
        own = declaration.own_names
        for attribute in namespace.keys() - own:
            if attribute in reserved:
                raise TypeError(f"{name}.{attribute}: Foretick keeps this name; rename it.")
            if attribute in declaration.options:
                raise TypeError(f"{name}.{attribute} hides an inherited field; annotate it.")
        for method in namespace.keys() & {"__init__", "__post_init__"}:
            raise TypeError(
                f"{name} defines {method}, which Foretick does not call when it rebuilds one;"
                " use defaults, or a function that makes it."
            )
        _check_bases(name, bases, declaration)
        body = {key: value for key, value in namespace.items() if key not in own}
        body["__slots__"] = [n for n in own if not any(n in base.options for base in inherited)]
        body["_declaration"] = declaration
        body["__init__"] = _compile_init_then_call
        record = super().__new__(cls, name, bases, body, **options)
        declaration.check_if_possible()
        return record

    if not TYPE_CHECKING:  # a visible __setattr__ would make checkers accept any attribute

        def __setattr__(cls, name: str, value: object) -> None:
            if name == "__dataclass_params__":
                raise TypeError(f"{cls.__name__} has its fields already; remove @dataclass.")
            super().__setattr__(name, value)


def _check_bases(name: str, bases: tuple[type, ...], declaration: Declaration) -> None:
    holders = [
        ancestor
        for base in bases
        for ancestor in base.__mro__
        if "_declaration" in vars(ancestor) and vars(ancestor)["__slots__"]
    ]
    for one, other in itertools.combinations(holders, 2):
        if not issubclass(one, other) and not issubclass(other, one):
            raise TypeError(
                f"{name} inherits fields from both {one.__name__} and {other.__name__}, and only"
                " one base can have any; derive one from the other, or repeat the fields."
            )
    for mixin in [base for base in bases if not isinstance(base, RecordType)]:
        for attribute in annotations_in(vars(mixin)).keys() - declaration.options.keys():
            if attribute in vars(mixin):
                raise TypeError(
                    f"{name}: {mixin.__name__}.{attribute} would not be a field, so it would not"
                    f" roll back; annotate it in {name} too, or as a ClassVar if it is constant."
                )


def _compile_init_then_call(self: Record, *arguments: Any, **values: Any) -> None:
    """`__init__` needs the fields' types, which may not all exist until the first instance does."""
    initialise = _compile_init(type(self))
    type(self).__init__ = initialise  # type: ignore[method-assign]
    initialise(self, *arguments, **values)


def _compile_init(cls: type[Record]) -> Callable[..., None]:
    scope: dict[str, Any] = {}
    parameters, lines = [], ["pass"]
    for declared in fields_of(cls):
        name, default = declared.name, declared.options.default
        scope[f"_default_{name}"], scope[f"_copy_{name}"] = default, declared.kind.copy
        parameters.append(name if default is MISSING else f"{name}=_default_{name}")
        lines.append(
            f"_self.{name} = " + (f"_copy_{name}({name})" if declared.kind.mutable else name)
        )
    if issubclass(cls, Entity):
        lines.append("_self.id = 0; _self.owner = _self._counters = _self._row = None")
        lines.append("_self._stream = _self._trackers = None")
    signature = ", ".join(["_self", "*", *parameters]) if parameters else "_self"
    exec(f"def __init__({signature}):\n " + "\n ".join(lines), scope)
    initialise: Callable[..., None] = scope["__init__"]
    initialise.__qualname__ = cls.__name__
    return initialise


def fields_of(cls: type[Record]) -> tuple[Field, ...]:
    return cls._declaration.fields if hasattr(cls, "_declaration") else ()


class Record(metaclass=RecordType):
    """The base of inputs, entities, events and messages: a class whose annotations are fields."""

    __slots__ = ()
    _role: ClassVar[Role]
    _declaration: ClassVar[Declaration]
    _reserved: ClassVar[tuple[str, ...]] = ()

    def __repr__(self) -> str:
        names = [*self._reserved, *(declared.name for declared in fields_of(type(self)))]
        values = ", ".join(f"{name}={getattr(self, name, '?')!r}" for name in names)
        return f"{type(self).__name__}({values})"


class Value(Record):
    """A record that equals another with the same fields."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            getattr(self, declared.name) == getattr(other, declared.name)
            for declared in fields_of(type(self))
        )


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Input(Value):
    """What a player does in one tick. It is all that a client tells the server about the world."""

    __slots__ = ()
    _role = Role("an input", ("once", "private", "aimed"), text_length=32, has_grids=False)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Event(Value):
    """Something that happened, such as a shot or a hit, for clients to show or play once."""

    __slots__ = ()
    # An event may be declared with the same options as the entity that it is about.
    _role = Role(
        "an event",
        ("smooth", "position", "rotation", "exact"),
        text_length=256,
        has_large_fields=True,
    )


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Message(Value):
    """A reliable, ordered command from a client to `Game.on_message`."""

    __slots__ = ()
    _role = Role("a message", (), text_length=1024, has_grids=False)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Entity(Record):
    """A thing in the world. Its fields are all of its state.

    Under the cheaper kinds of prediction, `class Lift(ft.Entity, predict="always")` is simulated
    at the full rate however far away it is, and `predict="never"` is interpolated however near.
    """

    __slots__ = ("_counters", "_row", "_stream", "_trackers", "id", "owner")
    _role = Role(
        "an entity",
        ("smooth", "position", "rotation", "attached", "sight", "private"),
        text_length=64,
        has_large_fields=True,
    )
    _reserved = ("id", "owner")
    _predict: ClassVar[Predict] = "auto"

    owner: Player | None
    _row: bytes | None  # the entity as last gathered or restored
    _counters: list[int] | None  # counters that roll back with it; see `world.layout`
    _stream: random.Random | None
    _trackers: list[Any] | None  # one for each large field; see `world/values/`

    if TYPE_CHECKING:

        @property
        def id(self) -> int:
            """The same on every machine, and never reused. 0 until the entity is spawned."""

    def __init_subclass__(cls, *, predict: Predict | None = None) -> None:
        if predict is not None:
            if predict not in get_args(Predict):
                raise TypeError(f"{cls.__name__}: predict must be one of {get_args(Predict)}.")
            cls._predict = predict
