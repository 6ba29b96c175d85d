"""Patches, transfers and orders to forget, through to the entities that they make."""

import zlib
from dataclasses import dataclass

import foretick as ft
from foretick.client.values import ValueReceiver
from foretick.model.player import Player
from foretick.wire import messages
from foretick.wire.baseline import Baseline
from foretick.wire.bits import Corrupt
from foretick.wire.snapshot import Snapshot
from foretick.world.compiled import Packer
from foretick.world.layout import row_of, words_of
from foretick.world.schema import Schema
from foretick.world.state import ENTITIES
from foretick.world.values import patches
from foretick.world.values.tracker import Tracker
from fuzz.inputs import pack_steps, steps

PATCH, TRANSFER, FORGET = range(3)
ID = 4


@dataclass
class Slot:
    name: str
    cell: tuple[int, bool]
    seal: bytes | None


class Chest(ft.Entity):
    slots: dict[int, list[Slot]] = ft.field(default={}, max_length=9, min=-5, max=500)
    tiles: ft.Grid[int] | None = ft.field(default=None, min=-5, max=500)


class Keys(ft.Input):
    pass


class Chests(ft.Game[Keys]):
    entities = (Chest,)


SCHEMA = Schema(Chests)
LAYOUT = SCHEMA.tables[ENTITIES]
PACKER = Packer(LAYOUT, Player)


def wire_row(revision: int) -> bytes:
    words = words_of(LAYOUT.default_with_id(ID))
    for column in LAYOUT.large:
        words[column] = revision
    return row_of(words)


def patches_to(step: int, seed: int) -> list[bytes]:
    """For each field, the patch from the value of the step before, or from the default."""
    found = []
    for place, field in enumerate(LAYOUT.versions.fields):
        frozen = [field.default]
        for number in range(1, step + 1):
            tiles = ft.Grid((30, 40 + seed % 2), seed)
            tiles[number, : 1 + seed % 3 * 19] = 99 * number
            slots = [Slot("ab" * n, (n, True), b"x" * number if n else None) for n in range(3)]
            tracker = Tracker(field.form)
            tracker.update([{n: slots[:n] for n in range(number, 5)}, tiles][place], Player)
            frozen.append(tracker.frozen)
        found.append(patches.whole_patch(field.form, frozen[-1], frozen[-2]))
    return found


def seeds() -> list[bytes]:
    found = []
    for seed in range(6):
        transfer = bytearray([ENTITIES, 1])
        for word in words_of(wire_row(1)):
            patches.put_signed(transfer, word)
        transfer += b"".join(b"\1" + patch for patch in patches_to(1, seed))
        first, second = (bytes([n, ID, 1]) + patch for n, patch in enumerate(patches_to(2, seed)))
        second = bytes([3]) + second[1:]  # It comes a tick after its revision.
        found.append(
            pack_steps(
                (TRANSFER, bytes(transfer)), (PATCH, first), (PATCH, second), (FORGET, b"\4\4")
            )
        )
    return found


def run(data: bytes) -> None:
    receiver, compressor = ValueReceiver(SCHEMA, Player), zlib.compressobj()
    for tick, (kind, payload) in enumerate(steps(data, 3), 1):
        tables = [[] for _ in range(ENTITIES)] + [[wire_row(min(tick, 2))]]
        snapshot = Snapshot(tick, tables)
        snapshot.patches = [payload] if kind == PATCH else []
        try:
            if kind == TRANSFER:
                packed = compressor.compress(payload) + compressor.flush(zlib.Z_SYNC_FLUSH)
                receiver.on_data(messages.ValueData(1, packed))
            elif kind == FORGET:
                receiver.on_forget(messages.ForgetValues(tick, list(payload)))
            whole = receiver.whole_baseline(Baseline(0, []).apply(tick, tables, None), snapshot)
        except Corrupt:
            continue
        for row in whole.table(ENTITIES).rows:
            PACKER.pack(PACKER.make(row), ID)  # This raises if a value is not legal.
