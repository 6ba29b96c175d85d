"""Reads recorded Quake 3 snapshots as those of a game with one entity type of 51 fields."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy

from foretick.model.game import Game
from foretick.model.player import Player
from foretick.model.records import Entity, Input
from foretick.wire.snapshot import Snapshot
from foretick.world.compiled import Packer
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES


@dataclass
class Demo:
    name: str
    snapshots: list[Snapshot]  # a tick is a millisecond
    baselines: list[int]  # the place of each one's baseline, or -1
    scored: list[bool]
    entity_bits: list[int]  # what Quake 3 spent on each


class NoInput(Input):
    pass


def read_demos(folder: Path) -> tuple[Schema, list[Demo]]:
    files = {path.stem: dict(numpy.load(path)) for path in sorted(folder.glob("*.npz"))}
    if len(files) < 2:
        raise FileNotFoundError(f"{folder} needs two .npz files: one to learn from, one to score")
    first = next(iter(files.values()))
    hints = {
        re.sub(r"\W", "_", str(name)): int if bits else float
        for name, bits in zip(first["field_names"], first["field_bits"], strict=True)
    }
    state = type(Entity)("EntityState", (Entity,), {"__annotations__": hints})

    class Quake3(Game[NoInput]):
        entities = (state,)

    schema = Schema(Quake3)
    return schema, [_demo(name, arrays, schema, hints) for name, arrays in files.items()]


def _demo(name: str, arrays: dict[str, Any], schema: Schema, hints: dict[str, type]) -> Demo:
    layout = schema.tables[ENTITIES]
    packer = Packer(layout, Player)
    names = [name for kind in (float, int) for name in hints if hints[name] is kind]
    times = arrays["server_time"].tolist()
    snapshots = [Snapshot(time - times[0] + 1, [[] for _ in schema.tables]) for time in times]
    last: dict[int, tuple[list[float], bytes]] = {}  # as in a game, an idle entity keeps its row
    for at in numpy.lexsort((arrays["row_entity"], arrays["row_snapshot"])):
        id = int(arrays["row_entity"][at])
        values = arrays["row_floats"][at].tolist() + arrays["row_ints"][at].tolist()
        if id not in last or last[id][0] != values:
            row = packer.pack(layout.cls(**dict(zip(names, values, strict=True))), id)
            entity = packer.make(row)
            if [getattr(entity, name) for name in names] != values:
                raise ValueError(f"{name}: a row does not hold entity {id} exactly")
            last[id] = values, row
        snapshots[arrays["row_snapshot"][at]].tables[ENTITIES].append(last[id][1])
    columns = [arrays[key].tolist() for key in ("baseline", "scored", "q3_entity_bits")]
    return Demo(name, snapshots, *columns)
