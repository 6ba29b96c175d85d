"""`ft.field`, and what an annotation with its options means.

A wrong declaration raises `TypeError` with the field's name and the way to mend it.
"""

from __future__ import annotations

import dataclasses
import enum
import math
import types
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from foretick.model import containers, kinds
from foretick.model.grid import Grid
from foretick.model.kinds import Kind
from foretick.model.numbers import Double, Float32, Integer, Number, Stepped
from foretick.model.player import Player

MISSING: Any = object()
VECTOR_SIZES = (2, 3, 4)
QUATERNION_SIZE = 4
MAX_ITEMS = 1_000_000
MAX_NESTING = 16
FLAGS = ("smooth", "position", "rotation", "attached", "sight", "private", "once", "aimed", "exact")
CELL_KINDS = (Integer, Stepped, kinds.Bool, kinds.Choice, kinds.Flags, kinds.OneOf)
SUPPORTED = (
    "bool, int, float, str, bytes, an enum, Player, X | None, a tuple, a list, a dict, a dataclass,"
    " ft.Grid, or an engine's vector class"
)


@dataclass(frozen=True, kw_only=True)
class FieldOptions:
    """The arguments of one `ft.field` call."""

    default: Any = MISSING
    min: float | None = None
    max: float | None = None
    step: float | None = None
    wrap: float | None = None
    max_length: int | None = None
    smooth: bool = False
    position: bool = False
    rotation: bool = False
    attached: bool = False
    sight: bool = False
    private: bool = False
    once: bool = False
    aimed: bool = False
    exact: bool = False


def field(
    *,
    default: Any = MISSING,
    min: float | None = None,
    max: float | None = None,
    step: float | None = None,
    wrap: float | None = None,
    max_length: int | None = None,
    smooth: bool = False,
    position: bool = False,
    rotation: bool = False,
    attached: bool = False,
    sight: bool = False,
    private: bool = False,
    once: bool = False,
    aimed: bool = False,
    exact: bool = False,
) -> Any:
    """Declares a field.

    Args:
        default: The value when none is given.
        min, max: Values are clamped to these.
        step: A float is kept to multiples of this. Without it, to float32.
        wrap: An angle, which wraps at this value and blends the short way round.
        max_length: The most characters in a `str`, or items at each level of a collection.
        smooth: The view blends it between ticks, and eases corrections.
        position: This is where the entity is: one vector, or a number per axis. Implies `smooth`.
        rotation: Four floats are a unit quaternion, which blends by the shortest arc.
        attached: An `int | None` is the id of what this entity rides, or is carried by.
        sight: The owner also sees this far around this entity, beside `view_distance`.
        private: Only the owner's client receives it. Others see the default.
        once: An input that happens rather than is held. It applies once, and is never guessed.
        aimed: While this input is off its default, `world.as_seen_by` gives the player's view.
        exact: A predicted event stands in for the server's only if this field is equal, as a
            target's id must be. Otherwise floats may differ, and ints at the same moment.
    """
    return FieldOptions(**locals())


@dataclass(frozen=True)
class Role:
    """What the fields of inputs, entities, events, messages or settings may be."""

    noun: str
    flags: tuple[str, ...]
    text_length: int  # of a `str` without `max_length`
    exact_floats: bool = False
    has_large_fields: bool = False  # which are kept outside its rows
    has_grids: bool = True


@dataclass(frozen=True)
class Field:
    """A declared field: its name, how its values are packed, and its options."""

    name: str
    kind: Kind
    options: FieldOptions
    is_large: bool = False  # it has one column, and its value is kept elsewhere

    @property
    def width(self) -> int:
        return 1 if self.is_large else self.kind.width

    @property
    def numbers(self) -> list[Number]:
        """The field's parts if it is a number or a vector of them, else nothing."""
        kind = self.kind
        parts = kind.parts if type(kind) is kinds.Group and not self.is_large else [kind]
        numbers = [part for part in parts if isinstance(part, Number)]
        return numbers if len(numbers) == len(parts) else []

    def default(self) -> Any:
        given = self.options.default
        return self.kind.zero() if given is MISSING else self.kind.copy(given)


def declare(
    owner: str, name: str, hint: Any, options: FieldOptions, role: Role, scope: Mapping[str, Any]
) -> Field:
    """`scope` has the local names that the annotations of a dataclass may use."""
    try:
        _check_options(options, role)
        reader = _KindReader(options, role, scope)
        kind = reader.read(hint)
        declared = Field(name, kind, options, _is_large(kind, options, role))
        reader.check_all_used()
        _check_flags(declared)
        _check_default(declared)
    except TypeError as error:
        raise TypeError(f"{owner}.{name}: {error}.") from None
    is_angle = options.wrap and any(not isinstance(n, Integer) for n in declared.numbers)
    if "smooth" in role.flags and (options.position or options.rotation or is_angle):
        return replace(declared, options=replace(options, smooth=True))
    return declared


def _is_large(kind: Kind, options: FieldOptions, role: Role) -> bool:
    """A text of the usual length is the widest thing that a row holds itself."""
    is_large = kind.is_large or kind.width > kinds.Text(role.text_length).width
    return is_large and role.has_large_fields and not (options.smooth or options.position)


def _check_options(options: FieldOptions, role: Role) -> None:
    for flag in FLAGS:
        if getattr(options, flag) and flag not in role.flags:
            raise TypeError(f"{flag}=True means nothing on {role.noun}; remove it")
    for name in ("min", "max", "step", "wrap", "max_length"):
        value = getattr(options, name)
        if value is None:
            continue
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise TypeError(f"{name} must be a finite number, not {value!r}")
        if name not in ("min", "max") and value <= 0:
            raise TypeError(f"{name} must be above 0, not {value!r}")
    if not isinstance(options.max_length, int | None):
        raise TypeError(f"max_length must be an int, not {options.max_length!r}")
    if options.wrap and (options.min is not None or options.max is not None):
        raise TypeError("a value wraps or is clamped; give wrap, or min and max")


def _check_flags(declared: Field) -> None:
    options = declared.options
    if (options.smooth or options.position) and not declared.numbers:
        raise TypeError("only a number or a vector can be smooth or a position")
    if options.position and options.private:
        raise TypeError("a position cannot be private; hide the whole entity with can_see")
    if options.sight and not isinstance(declared.kind, Number):
        raise TypeError("sight=True needs a distance; declare an int or a float")
    if options.rotation:
        _check_rotation(declared)
    if options.attached:
        _check_attached(declared)


def _check_rotation(declared: Field) -> None:
    numbers = declared.numbers
    if len(numbers) != QUATERNION_SIZE or any(isinstance(n, Integer) for n in numbers):
        raise TypeError(
            "rotation=True needs four floats; declare a tuple[float, float, float, float] or an"
            " engine's quaternion, or give a single angle wrap=360 instead"
        )
    if declared.options.wrap or declared.options.position:
        raise TypeError("a rotation neither wraps nor is a position; remove wrap and position")


def _check_attached(declared: Field) -> None:
    kind = declared.kind
    if not (isinstance(kind, kinds.Nullable) and isinstance(kind.inner, Integer)):
        raise TypeError("attached=True needs an entity's id or None; declare it `int | None`")
    if declared.options.private:
        raise TypeError("an attachment cannot be private, as everyone draws by it; remove private")


def _check_default(declared: Field) -> None:
    if isinstance(declared.options.default, dataclasses.Field):
        raise TypeError("use ft.field(default=...); a vector is copied for each instance")
    words: list[int] = []
    try:
        declared.kind.pack(declared.default(), words)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"the default is wrong: {error}") from None
    adds_up = declared.numbers or isinstance(declared.kind, kinds.Bool)
    if declared.options.once and adds_up and any(words):
        raise TypeError(
            "a once field rests at 0 or False; make that its default, within min and max"
        )


class _KindReader:
    """Reads one annotation, and notes which options found something to apply to."""

    def __init__(self, options: FieldOptions, role: Role, scope: Mapping[str, Any]) -> None:
        self._options = options
        self._role = role
        self._scope = scope
        self._used: set[str] = set()
        self._depth = 0
        self._in_collection = self._in_key = False

    def read(self, hint: Any) -> Kind:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Annotated:
            return self.read(arguments[0])
        if isinstance(hint, typing.NewType):
            return self.read(hint.__supertype__)
        if origin in (typing.Union, types.UnionType):
            others = [argument for argument in arguments if argument is not type(None)]
            if len(others) == 1:
                return kinds.Nullable(self.read(others[0]))
        elif origin is typing.Literal:
            return kinds.OneOf(arguments)
        elif origin is tuple and arguments:
            return self._tuple(arguments)
        elif origin is list and len(arguments) == 1:
            with self._inside_collection("a list", "[]") as max_length:
                return containers.ListOf(self.read(arguments[0]), max_length)
        elif origin is dict and len(arguments) == 2:
            with self._inside_collection("a dict", "{}") as max_length:
                return containers.DictOf(
                    self._key(arguments[0]), self.read(arguments[1]), max_length
                )
        elif origin is Grid:
            return self._grid(arguments[0])
        elif origin is None and isinstance(hint, type) and (kind := self._class(hint)):
            return kind
        raise TypeError(_unsupported(hint))

    def check_all_used(self) -> None:
        needs = {"step": "a float", "max_length": "a str, bytes or a collection"}
        for name in ("min", "max", "wrap", "step", "max_length"):
            if getattr(self._options, name) is not None and name not in self._used:
                raise TypeError(f"{name} applies only to {needs.get(name, 'a number')}; remove it")

    def _class(self, cls: type) -> Kind | None:
        if cls is bool:
            return kinds.Bool()
        if cls is int or cls is float:
            return self._number(cls)
        if cls is str:
            # In a collection, the bound is the collection's. Text there keeps the usual length.
            is_bounded = self._options.max_length and not self._in_collection
            return kinds.Text(self._bound("a str", '""') if is_bounded else self._role.text_length)
        if cls is bytes:
            return kinds.Bytes(self._bound("bytes", 'b""'))
        if cls is Player:
            return kinds.PlayerId()
        if issubclass(cls, enum.Enum):
            kind = kinds.Flags(cls) if issubclass(cls, enum.Flag) else kinds.Choice(cls)
            if not 0 <= kind.high <= kinds.MAX_WORD:
                raise TypeError(f"{cls.__name__} needs a member, and a Flag at most 62")
            return kind
        if parts := _named_parts(cls):
            return kinds.Group(cls, [self.read(part) for part in parts])
        if size := _vector_size(cls):
            return kinds.Group(cls, [self._number(float)] * size)
        return self._dataclass(cls) if dataclasses.is_dataclass(cls) else None

    def _number(self, cls: type) -> Kind:
        if self._in_key:
            if cls is float:
                raise TypeError("a key cannot be a float, as rounding would change it; use an int")
            return Integer(None, None, None)
        options = self._options
        limits = options.min, options.max, options.wrap
        self._used |= {"min", "max", "wrap"}
        kind: Kind
        if cls is int:
            if options.wrap and options.wrap != int(options.wrap):
                raise TypeError("an int wraps at a whole number; declare a float")
            kind = Integer(*limits)
        elif options.step:
            self._used.add("step")
            kind = Stepped(options.step, *limits)
        else:
            kind = Double(*limits) if self._role.exact_floats else Float32(*limits)
        if kind.low > kind.high:
            raise TypeError(f"no value lies between min={options.min} and max={options.max}")
        return kind

    def _tuple(self, arguments: tuple[Any, ...]) -> Kind:
        if arguments[-1] is not Ellipsis:
            return kinds.Group(tuple, [self.read(argument) for argument in arguments])
        with self._inside_collection("a tuple[X, ...]", "()") as max_length:
            return kinds.VariableTuple(self.read(arguments[0]), max_length)

    def _key(self, hint: Any) -> Kind:
        was_in_key, self._in_key = self._in_key, True
        kind = self.read(hint)
        self._in_key = was_in_key
        if kind.mutable:
            raise TypeError("a key cannot be changed in place; use a tuple or a frozen dataclass")
        return kind

    def _dataclass(self, cls: type[Any]) -> Kind:
        hints = typing.get_type_hints(cls, localns={**self._scope, cls.__name__: cls})
        fields = dataclasses.fields(cls)
        if not fields:
            raise TypeError(f"{cls.__name__} has no fields; use an enum for a plain choice")
        for each in fields:
            if isinstance(each.default, FieldOptions):
                raise TypeError(
                    f"{cls.__name__}.{each.name} cannot be an ft.field; give it a plain default,"
                    " and give the options to the field that holds it"
                )
        with self._nested():
            return containers.Struct(cls, {f.name: self.read(hints[f.name]) for f in fields})

    def _grid(self, cell: Any) -> Kind:
        if not self._role.has_grids:
            raise TypeError(f"{self._role.noun} cannot hold a Grid; use bytes or a list")
        kind = self.read(cell)
        if not isinstance(kind, CELL_KINDS):
            raise TypeError(
                "a grid's cells are ints, bools, an enum's members, or floats with a step;"
                " write, say, `ft.Grid[float] = ft.field(step=0.01)`"
            )
        return containers.GridOf(kind)

    def _bound(self, what: str, empty: str) -> int:
        max_length = self._options.max_length
        if max_length is None:
            raise TypeError(
                f"{what} needs a bound; add ft.field(max_length=100, default={empty}), say"
            )
        if max_length > MAX_ITEMS and self._role.has_large_fields:
            raise TypeError(f"max_length is {max_length:,}, and the limit is {MAX_ITEMS:,}")
        self._used.add("max_length")
        return max_length

    @contextmanager
    def _inside_collection(self, what: str, empty: str) -> Iterator[int]:
        was_inside, self._in_collection = self._in_collection, True
        with self._nested():
            yield self._bound(what, empty)
        self._in_collection = was_inside

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise TypeError(
                f"it is nested over {MAX_NESTING} deep, or holds its own type;"
                " keep the items in one list, and refer to them by their places"
            )
        yield
        self._depth -= 1


def _named_parts(cls: type) -> list[Any]:
    """The types in a `NamedTuple`. One with int fields `x` and `y` must not pass for a vector."""
    try:
        hints = typing.get_type_hints(cls) if issubclass(cls, tuple) else {}
        return [hints[name] for name in getattr(cls, "_fields", ())]
    except (KeyError, NameError):
        return []


def _vector_size(cls: type) -> int:
    """A vector is made from its coordinates and gives them back. No engine need be imported."""
    if not all(hasattr(cls, name) for name in ("x", "y", "__len__", "__getitem__")):
        return 0
    for size in VECTOR_SIZES:
        coordinates = [axis + 0.5 for axis in range(size)]
        try:
            vector = cls(*coordinates)
            if [vector[axis] for axis in range(len(vector))] == coordinates:
                return size
        except (TypeError, ValueError):
            continue
    return 0


def _unsupported(hint: Any) -> str:
    base = typing.get_origin(hint) or hint
    name = hint.__name__ if isinstance(hint, type) else str(hint)
    if base in (set, frozenset):
        return (
            f"{name} is not supported, as its order differs from one machine to the next; use a"
            " list or a dict, as in `seen: dict[int, bool] = ft.field(default={}, max_length=100)`"
        )
    if base in (list, dict, tuple, Grid):
        return (
            f"{name} must say what it holds, as in list[int], dict[str, int], tuple[int, ...] or"
            " ft.Grid[int]"
        )
    if getattr(base, "__module__", "").partition(".")[0] == "numpy":
        return (
            f"{name} is not supported; use `tiles: ft.Grid[int] = ft.field(min=0, max=255)`,"
            " fill it with `grid[...] = array`, and read it with `numpy.asarray(grid)`"
        )
    if any(hasattr(part, "_counters") for part in (hint, *typing.get_args(hint))):
        return "a field cannot hold an entity; keep its id in an int, and use world.get"
    return f"{name} is not supported; use {SUPPORTED}"
