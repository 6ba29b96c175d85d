"""Kills a server that does little but save, and looks at what it left."""

import collections
import multiprocessing
import random
import shutil
import time

import foretick as ft
from foretick import lab

BLOB_BYTES = 60_000


class Keys(ft.Input):
    pass


class Stamp(ft.Entity):
    tick: int = 0
    blob: bytes = ft.field(default=b"", max_length=BLOB_BYTES)


def blob_at(tick):
    return random.Random(tick).randbytes(BLOB_BYTES)


class Stamping(ft.Game[Keys]):
    entities = (Stamp,)

    def start(self, world):
        world.spawn(Stamp())

    def step(self, world, dt):
        for stamp in world.all(Stamp):
            stamp.tick, stamp.blob = world.tick, blob_at(world.tick)


def save_for_ever(path, finished, running):
    match = lab.Match(Stamping(), save=path)
    while True:
        match.advance(1 / 30)
        match.world.save()
        tick, before = match.world.tick, path.exists() and path.stat().st_ino
        match.advance(1 / 30)
        while not path.exists() or path.stat().st_ino == before:
            time.sleep(0.001)
        finished.value = tick
        running.set()


def kill_while_saving(path, kills):
    """Counts the files that were wrong, and the kills that left a draft behind."""
    context, chance = multiprocessing.get_context("fork"), random.Random(1)
    outcomes = collections.Counter()
    for _ in range(kills):
        finished, running = context.RawValue("q"), context.Event()
        server = context.Process(target=save_for_ever, args=(path, finished, running))
        server.start()
        has_saved = running.wait(30)
        time.sleep(chance.uniform(0, 0.02))
        server.kill()
        server.join()
        assert has_saved
        outcomes["half-written"] += path.with_name(f"{path.name}.new").exists()
        with lab.Match(Stamping(), save=shutil.copy(path, path.with_name("copy"))) as match:
            (stamp,), tick = match.world.all(Stamp), match.world.tick
        is_whole = (stamp.tick, stamp.blob) == (tick, blob_at(tick))
        outcomes["wrong"] += not (is_whole and tick - finished.value in (0, 2))
    return outcomes
