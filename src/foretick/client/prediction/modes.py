"""The ways to predict. docs/prediction.md says how to choose."""

from __future__ import annotations

from foretick.world.schema import Schema

MODES = ("auto", "full", "coarse", "nearby", "server", "off")
SPLITTING = ("coarse", "nearby", "server")  # these divide the world into a near and a far set
COARSE_TICKS = 4


def has_positions(schema: Schema) -> bool:
    return any(layout.position for layout in schema.tables)


def checked(mode: str, schema: Schema) -> str:
    if mode not in MODES:
        raise ValueError(f"prediction must be one of {', '.join(map(repr, MODES))}, not {mode!r}.")
    if mode in SPLITTING and not has_positions(schema):
        raise ValueError(
            f"prediction={mode!r} tells near from far, and no entity of {schema.name} says where"
            " it is; declare a field with ft.field(position=True)."
        )
    return mode
