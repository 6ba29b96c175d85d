"""What compiled code may take for granted about a vector class, in order to skip its methods."""

from __future__ import annotations

import ctypes
import struct
import sys
from typing import Any, NamedTuple

from foretick.model.fields import Field
from foretick.model.kinds import Group
from foretick.model.numbers import Integer

MAX_PARTS = 4


class VectorForm(NamedTuple):
    """How C code can read and make the vectors of one field."""

    cls: type
    size: int
    inline_at: int  # where an instance keeps its coordinates as C doubles, or 0
    is_bare_tuple: bool  # a tuple or a named tuple, which is nothing but its items


def vector_form(field: Field) -> VectorForm | None:
    """`None` unless the field is a few floats, all declared alike."""
    kind, parts = field.kind, field.numbers
    if not isinstance(kind, Group) or not 2 <= len(parts) <= MAX_PARTS:
        return None
    if any(isinstance(part, Integer) for part in parts):
        return None
    is_named_tuple = kind.cls.__bases__ == (tuple,) and hasattr(kind.cls, "_fields")
    bare = kind.cls is tuple or (is_named_tuple and "__getitem__" not in vars(kind.cls))
    return VectorForm(kind.cls, len(parts), _inline_offset(kind.cls, len(parts)), bare)


def _inline_offset(cls: Any, size: int) -> int:
    """pygame-ce's vectors are plain arrays. The offset is looked for, as it is no promise."""
    if cls.__module__ != "pygame.math" or sys.implementation.name != "cpython":
        return 0
    coordinates = [(axis + 1) / 7 for axis in range(size)]
    probe = cls(*coordinates)
    memory = ctypes.string_at(id(probe), cls.__basicsize__)
    return max(0, memory.find(struct.pack(f"{size}d", *coordinates)))
