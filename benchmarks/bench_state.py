"""What grids, collections and fog of war cost, each beside a game without them."""

import math
import random
import statistics
import time
import timeit
import zlib
from pathlib import Path

import foretick as ft
from benchmarks import bench_restore
from benchmarks.figures import Figure
from foretick import lab

RATE, PLAYERS, EDITS_A_SECOND, SECONDS = 60, 8, 3, 8
LINK = lab.Link(rtt_ms=150, loss=0.02)
BLOCK_WORLD = (128, 128, 32)
UNITS, ARMIES, FIELD, SIGHT = 400, 4, 2000, 60


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)
    dig: int = ft.field(default=0, min=0, once=True)


class Level(ft.Entity):
    tiles: ft.Grid[int] = ft.field(min=0, max=15)


class Digger(ft.Entity):
    x: float = ft.field(default=0, step=1 / 16, position=True)


def terrain(shape: tuple[int, ...]) -> bytes:
    """Hills of stone, soil and grass, with caves and ore. A flat map is one slice through them."""
    draw, cells = random.Random(1), bytearray()
    for x in range(shape[0]):
        for y in range(shape[1]):
            height = round(16 + 6 * math.sin(x / 11) + 5 * math.cos(y / 7 + x / 23))
            for z in range(shape[2]) if len(shape) == 3 else [14]:
                is_cave = math.sin(x / 5) * math.sin(y / 6) * math.sin(z / 3) > 0.45
                stone = 4 + draw.randrange(3) if draw.random() < 0.02 else 1
                ground = 3 if z == height else 2 if z > height - 3 else stone
                cells.append(0 if z > height or is_cave else ground)
    return bytes(cells)


def quarry(shape: tuple[int, ...]) -> ft.Game[Controls]:
    class Quarry(ft.Game[Controls]):
        entities = (Level, Digger)
        tick_rate = RATE

        def start(self, world: ft.World[Controls]) -> None:
            world.spawn(Level(tiles=ft.Grid(shape, 0))).tiles[...] = terrain(shape)

        def join(self, world: ft.World[Controls], player: ft.Player) -> None:
            world.spawn(Digger(), owner=player)

        def step(self, world: ft.World[Controls], dt: float) -> None:
            tiles = world.all(Level)[0].tiles
            for digger in world.all(Digger):
                controls = world.input(digger)
                digger.x += 5 * controls.move * dt
                if controls.dig:
                    cell = tuple(controls.dig // 1031**n % size for n, size in enumerate(shape))
                    tiles[cell] ^= 8

    return Quarry()


class Played:
    """A match whose players dig, with the CPU time of each tick and each frame."""

    def __init__(self, game: ft.Game[Controls], players: int, prediction: str = "full") -> None:
        self.match, self._draw = lab.Match(game, seed=1), random.Random(1)
        self.clients = [self.match.join(link=LINK, prediction=prediction) for _ in range(players)]
        self.ticks_s: list[float] = []
        self.frames_s: list[float] = []

    def frame(self) -> None:
        for client in self.clients:
            dig = self._draw.randrange(1, 2**30) * (self._draw.random() < EDITS_A_SECOND / RATE)
            controls = Controls(move=self.match.world.tick // 30 % 3 - 1, dig=dig)
            began = time.thread_time()
            view = client.update(controls)
            for level in view.all(Level):
                for cell in level.tiles.changed:
                    level.tiles[cell]
            self.frames_s.append(time.thread_time() - began)
        began = time.thread_time()
        self.match.advance(1 / self.match._server.authority.game.tick_rate)
        self.ticks_s.append(time.thread_time() - began)


def p99(times: list[float]) -> float:
    """The first quarter is left out, as the codebook is first learnt in it."""
    return statistics.quantiles(times[len(times) // 4 :], n=100)[-1]


def editing() -> list[Figure]:
    names = {"1,024 by 1,024": (1024, 1024), "Block world": BLOCK_WORLD}
    small, *large = games = [Played(quarry(s), PLAYERS) for s in [(16, 16), *names.values()]]
    for _ in range(SECONDS * RATE):
        for played in games:
            played.frame()
    return [
        Figure(f"{name}, {what}, p99", p99(ours) / p99(theirs), "x 16 by 16", at_most=1.5)
        for name, played in zip(names, large, strict=True)
        for what, ours, theirs in [
            ("a tick", played.ticks_s, small.ticks_s),
            ("a frame", played.frames_s, small.frames_s),
        ]
    ] + joining(large[-1])


def joining(played: Played) -> list[Figure]:
    """Each tick's time is the least of three joins, which leaves out the machine's noise."""
    server, joins = played.match._server, []
    tick = server._tick

    def timed_tick(tick_at: float, now: float) -> None:
        began = time.thread_time()
        tick(tick_at, now)
        joins[-1].append(time.thread_time() - began)

    played.clients.pop().close()
    server._tick = timed_tick  # type: ignore[method-assign]
    for _ in range(3):
        joins.append([])
        began = played.match.time
        with played.match.join(link=LINK) as client:
            size, took_s = client.stats.bytes_down, played.match.time - began
        joins.append([])
        for _ in range(RATE):
            played.frame()
    usual = statistics.median(joins[1] + joins[3] + joins[5])
    longest = min(map(max, joins[::2]))
    zipped = len(zlib.compress(terrain(BLOCK_WORLD)))
    return [
        Figure("Joining the block world, bytes", size / zipped, "x zlib", at_most=1.3),
        Figure("Joining the block world, longest tick", longest / usual, "x usual", at_most=3),
        Figure("Joining the block world", took_s, "s"),
    ]


def reading() -> Figure:
    world = lab.Match(quarry((256, 256))).world
    names = {"grid": world.all(Level)[0].tiles, "rows": [[1] * 256 for _ in range(256)]}
    setup = "g, r, x, y = grid, rows, 200, 100"
    timers = [timeit.Timer(code, setup, time.thread_time, names) for code in ("g[x, y]", "r[y][x]")]
    grid_s, rows_s = zip(
        *([timer.timeit(50_000) for timer in timers] for _ in range(61)), strict=True
    )
    return Figure("Reading grid[x, y]", min(grid_s) / min(rows_s), "x rows[y][x]", at_most=2.5)


def bags(every_bag_changes: bool) -> ft.Game[bench_restore.Controls]:
    class Pawn(bench_restore.Point):
        bag: dict[int, int] = ft.field(default=dict.fromkeys(range(20), 0), max_length=20)

    class Bags(ft.Game[bench_restore.Controls]):
        entities = (Pawn,)

        def join(self, world: ft.World[bench_restore.Controls], player: ft.Player) -> None:
            bag = dict.fromkeys(range(20), player.id)
            world.spawn(Pawn(x=0, y=0, vx=0, vy=0, bag=bag), owner=player)

        def step(self, world: ft.World[bench_restore.Controls], dt: float) -> None:
            pawns, tick = world.all(Pawn), world.tick
            for pawn in pawns:
                controls = world.input(pawn)
                pawn.x += controls.move_x * 200 * dt
                pawn.y += controls.move_y * 200 * dt
            for pawn in pawns if every_bag_changes else [pawns[tick % len(pawns)]]:
                pawn.bag[tick % 20] += tick

    return Bags()


class Unit(ft.Entity):
    x: float = ft.field(step=1 / 16, position=True)
    y: float = ft.field(step=1 / 16, position=True)
    goal_x: float = ft.field(step=1)
    goal_y: float = ft.field(step=1)
    sight: int = ft.field(default=SIGHT, sight=True)


class Armies(ft.Game[Controls]):
    """Each army wanders about its own corner, and overlaps its neighbours."""

    entities = (Level, Unit)
    view_distance: float = 0

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        left, top = 0.4 * FIELD * (player.id % 2), 0.4 * FIELD * (player.id // 2 % 2)
        for _ in range(UNITS):
            x, y, u, v = (world.random().uniform(0, 0.6 * FIELD) for _ in range(4))
            world.spawn(Unit(x=left + x, y=top + y, goal_x=left + u, goal_y=top + v), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for unit in world.all(Unit):
            dx, dy = unit.goal_x - unit.x, unit.goal_y - unit.y
            if (distance := math.hypot(dx, dy)) > 1:
                unit.x += 20 * dx / distance * dt
                unit.y += 20 * dy / distance * dt


def fog() -> list[Figure]:
    games = [Played(Armies(view_distance=far), ARMIES, "off") for far in (0, math.inf)]
    for _ in range(SECONDS * 30):
        for played in games:
            played.frame()
    foggy, clear = (statistics.median(played.ticks_s[90:]) for played in games)
    seen = len(games[0].clients[0].confirmed.all(Unit)) - UNITS
    return [
        Figure("4 armies of 400, a tick with fog", foggy / clear, "x without", at_most=1.15),
        Figure("Enemies in sight", 100 * seen / (UNITS * (ARMIES - 1)), "%"),
    ]


def rollbacks() -> list[Figure]:
    return [
        Figure(
            f"Rollback, 64 dicts of 20, {which} changes",
            bench_restore.rollback_ratio(bags(every), rounds=40),
            "x bare steps",
            at_most=None if every else 2.0,
        )
        for which, every in (("one item", False), ("an item in each", True))
    ]


def run(data: Path | None) -> list[Figure]:
    return [*editing(), reading(), *rollbacks(), *fog()]
