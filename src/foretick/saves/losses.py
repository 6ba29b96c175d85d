"""Finds what a save lost by being fitted to changed declarations.

A changed field is judged by its values, so a wider range loses nothing, and a narrower one loses
something only if a value lay outside it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from foretick.model.game import Game, settings_of
from foretick.model.grid import Grid
from foretick.model.kinds import Kind
from foretick.model.player import Player
from foretick.replay import kinds
from foretick.replay.adapter import is_unchanged
from foretick.replay.decoder import Words
from foretick.replay.header import StoredType
from foretick.replay.kinds import NamedValues
from foretick.world.compiled import Packer
from foretick.world.layout import Layout
from foretick.world.state import Rows


def lost_entities(
    stored: StoredType, olds: list[Words], layout: Layout | None, rows: Rows
) -> Iterator[str]:
    """`rows` are what became of `olds`, in the `layout` of that name if there still is one."""
    if not olds:
        return
    if layout is None:
        yield f"{stored.name} is no longer declared, and {len(olds):,} were saved"
        return
    fields, make = {field.name: field for field in layout.fields}, Packer(layout, Player).make
    for old in stored.fields:
        field, where = fields.get(old.name), f"{stored.name}.{old.name}"
        if field is None:
            yield f"{where} is no longer declared"
        elif not is_unchanged(old, field):
            read = kinds.reader(kinds.describe(field.kind))
            news = (read(_words(field.kind, getattr(make(row), field.name))) for row in rows)
            kept = sum(map(_survives, (stored.value(old, words) for words in olds), news))
            if kept < len(olds):
                count = f"{len(olds) - kept:,} of {len(olds):,}"
                yield f"{where} has changed in {count}, to fit {field.kind.name}"


def lost_settings(saved: dict[str, Any], game: Game[Any]) -> Iterator[str]:
    fields = {setting.name: setting for setting in settings_of(type(game))}
    for name, value in saved.items():
        if name not in fields:
            yield f"the setting {name} is no longer declared"
            continue
        kind = fields[name].kind
        if not _survives(
            value, kinds.reader(kinds.describe(kind))(_words(kind, getattr(game, name)))
        ):
            yield f"the setting {name} has changed, to fit {kind.name}"


def _words(kind: Kind, value: Any) -> Iterator[int]:
    words: list[int] = []
    kind.pack(value, words)
    return iter(words)


def _survives(old: Any, new: Any) -> bool:
    """Whether one plain value holds all that an earlier one did. It may hold more."""
    match old, new:
        case NamedValues(), NamedValues():
            return _survives(dict(old), dict(new))
        case NamedValues(), tuple():
            return _survives(tuple(dict(old).values()), new)
        case tuple(), NamedValues():
            return _survives(old, tuple(dict(new).values()))
        case dict(), dict():
            return all(key in new and _survives(item, new[key]) for key, item in old.items())
        case Grid(), Grid():
            return old == new or (old.shape == new.shape and _survives(old[...], new[...]))
        case tuple() | list(), tuple() | list():
            return len(old) <= len(new) and all(map(_survives, old, new))
        case float(), float():  # The same multiple of two steps may differ in its last bits.
            return math.isclose(old, new, rel_tol=1e-12)
    return bool(old == new)
