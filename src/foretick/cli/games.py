"""Finds the game that a command names, and gives it its settings."""

from __future__ import annotations

import ast
import contextlib
import enum
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from foretick.model import kinds
from foretick.model.fields import Field
from foretick.model.game import Game, settings_of

ARENA = "foretick.arena:Arena"

GameName = Annotated[
    str, typer.Argument(metavar="MODULE:GAME", help="The game's class, such as tanks:Tanks.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="A setting of the game. NAME=@FILE reads a text file."
    ),
]
OpeningName = Annotated[
    str | None,
    typer.Option(
        "--opening",
        metavar="[MODULE:]NAME",
        help="The messages that get the game going: a list, or a function of a player's place.",
    ),
]


def fail(sentence: object) -> NoReturn:
    typer.echo(str(sentence), err=True)
    raise typer.Exit(1)


@contextlib.contextmanager
def failing_on(*errors: type[Exception]) -> Iterator[None]:
    """Ends the command with the text of any of these errors, and no traceback."""
    try:
        yield
    except errors as error:
        fail(error)


def load_game(name: str, settings: list[str] | None = None) -> Game[Any]:
    cls = load_class(name)
    with failing_on(TypeError, ValueError, OSError):
        return cls(**dict(_setting(cls, text) for text in settings or ()))


def load_class(name: str) -> type[Game[Any]]:
    module_name, _, class_name = name.rpartition(":")
    is_relative = module_name.startswith(".") and not module_name.endswith(".py")
    if not module_name or not class_name or is_relative:
        fail(f"Name the game as MODULE:GAME, such as tanks:Tanks, not {name!r}.")
    module = _import(module_name)
    cls = getattr(module, class_name, None)
    if not (isinstance(cls, type) and issubclass(cls, Game)):
        games = [key for key, value in vars(module).items() if _is_game(value)]
        fail(f"{module_name} has no game called {class_name}; it has {', '.join(games) or 'none'}.")
    return cls


def load_opening(name: str | None, game_name: str) -> Any:
    """Without a module, the name is looked for in the one that the game was named in."""
    if name is None:
        return ()
    module_name, _, attribute = name.rpartition(":")
    module = _import(module_name or game_name.rpartition(":")[0])
    if not hasattr(module, attribute):
        fail(f"{module.__name__} has no opening called {attribute!r}; name a list or a function.")
    return getattr(module, attribute)


def _is_game(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Game) and value is not Game


def _import(name: str) -> Any:
    folder = Path.cwd()
    if name.endswith(".py"):
        folder, name = Path(name).resolve().parent, Path(name).stem
    sys.path.insert(0, os.fspath(folder))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == "pygame" and name.startswith("foretick."):
            fail('The arena needs pygame-ce; install it, or Foretick with its "demo" extra.')
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        fail(f"There is no module called {name} in {folder}, or installed.")


def _setting(cls: type[Game[Any]], text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    fields = {field.name: field for field in settings_of(cls)}
    if not equals:
        fail(f"--set takes NAME=VALUE, not {text!r}.")
    if name not in fields:
        fail(f"{cls.__name__} has no setting {name!r}; it has {', '.join(fields) or 'none'}.")
    return name, _value(fields[name], value)


def _value(field: Field, text: str) -> Any:
    kind = field.kind
    if isinstance(kind, kinds.Nullable):
        if text.lower() == "none":
            return None
        kind = kind.inner
    if isinstance(kind, kinds.Text):
        return Path(text[1:]).read_text(encoding="utf-8-sig") if text.startswith("@") else text
    if isinstance(sample := kind.zero(), enum.Enum):
        members = {name.lower(): member for name, member in type(sample).__members__.items()}
        if text.lower() not in members:
            fail(f"{field.name} must be one of {', '.join(members)}, not {text!r}.")
        return members[text.lower()]
    words = {"true": True, "false": False, "inf": float("inf")}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        fail(f"{field.name} cannot be {text!r}: it is declared as {kind.name}.")
