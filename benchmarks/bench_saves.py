"""What saving costs a tick, and whether the file outlasts a server that is killed as it saves."""

import collections
import multiprocessing
import random
import statistics
import tempfile
import time
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick import lab
from foretick.runtime.serve import listening
from foretick.server.options import ServerOptions
from tests.saves.crashing import kill_while_saving

SHAPE, ENTITIES = (128, 128, 32), 10_000
MOVING = 1_000
SAVES, TICKS_A_SAVE = 6, 75
KILLS = 200


class Keys(ft.Input):
    pass


class Land(ft.Entity):
    blocks: ft.Grid[int] = ft.field(min=0, max=255)


class Critter(ft.Entity):
    pos: tuple[float, float, float] = ft.field(position=True, step=1 / 64)
    health: int = 100
    bag: dict[int, int] = ft.field(default={}, max_length=20)


class Voxels(ft.Game[Keys]):
    entities = (Land, Critter)

    def start(self, world):
        chance, blocks = random.Random(1), ft.Grid(SHAPE, 0)
        blocks[...] = memoryview(chance.randbytes(SHAPE[0] * SHAPE[1] * SHAPE[2])).cast("B", SHAPE)
        world.spawn(Land(blocks=blocks))
        for _ in range(ENTITIES - 1):
            pos = tuple(chance.uniform(0, size) for size in SHAPE)
            world.spawn(Critter(pos=pos, bag={chance.randrange(99): n for n in range(4)}))

    def step(self, world, dt):
        for critter in world.all(Critter)[:MOVING]:
            x, y, z = critter.pos
            critter.pos = (x + dt) % SHAPE[0], y, z
        world.all(Land)[0].blocks[world.tick % SHAPE[0], 0, 0] = world.tick % 256


def waited_for_a_core_s() -> float:
    """How long this thread has been ready to run, and kept from it by other programs."""
    try:
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    except OSError:
        return 0.0


def time_ticks(path: Path) -> dict[bool, list[float]]:
    """A real server's ticks, by whether a save was under way. Waits for the GIL count."""
    costs, ticks, written = collections.defaultdict(list), 0, None
    with listening(Voxels(), ServerOptions(address="127.0.0.1:0", save=path)) as (loop, _, _):
        while ticks < SAVES * TICKS_A_SAVE or written is not None:
            if ticks % TICKS_A_SAVE == TICKS_A_SAVE // 2 and written is None:
                loop.server.world.save()
                written = path.exists() and path.stat().st_mtime_ns
            due_s = max(0, loop.server.next_tick_at - time.perf_counter())
            waited_s, start = waited_for_a_core_s(), time.perf_counter() + due_s
            time.sleep(due_s)
            tick = loop.server.world.tick
            while loop.server.world.tick == tick:
                loop.run_once()
            elapsed_s = time.perf_counter() - start
            costs[written is not None].append(elapsed_s - (waited_for_a_core_s() - waited_s))
            if written is not None and path.exists() and path.stat().st_mtime_ns != written:
                written = None
            ticks += 1
    return costs


def cpu_ratio(match: lab.Match) -> float:
    """The most CPU that a tick takes during a save, over the usual."""
    costs = []
    for tick in range(2 * TICKS_A_SAVE):
        if tick == TICKS_A_SAVE:
            match.world.save()
        start = time.thread_time()
        match.advance(1 / Voxels.tick_rate)
        costs.append(time.thread_time() - start)
    return max(costs[TICKS_A_SAVE:]) / statistics.median(costs[:TICKS_A_SAVE])


def run(data: Path | None) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "voxels.save")
        costs = time_ticks(path)
        usual_s, start = statistics.median(costs[False]), time.process_time()
        match = lab.Match(Voxels(), save=path)
        load_s = time.process_time() - start
        with match:
            in_the_lab = cpu_ratio(match)
        figures = [
            Figure("The usual tick", 1000 * usual_s, "ms"),
            Figure("  the median while saving", statistics.median(costs[True]) / usual_s, "times"),
            Figure("  the slowest while saving", max(costs[True]) / usual_s, "times", at_most=3),
            Figure("  the slowest at other times", max(costs[False][1:]) / usual_s, "times"),
            Figure("In the lab, the most CPU in a tick", in_the_lab, "times", at_most=3),
            Figure("The file", path.stat().st_size / 1e6, "MB"),
            Figure("Opening it", load_s, "s"),
        ]
        if "fork" in multiprocessing.get_all_start_methods():
            outcomes = kill_while_saving(Path(folder, "killed.save"), KILLS)
            figures += [
                Figure(f"Of {KILLS} kills, files that were wrong", outcomes["wrong"], at_most=0),
                Figure("  kills in the middle of a write", outcomes["half-written"], at_least=1),
            ]
    return figures
