"""Five minutes of the arena with eight players: the replay's size, and whether it is exact."""

import itertools
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import foretick as ft
from benchmarks import data as recordings
from benchmarks.figures import Figure
from foretick import lab
from foretick.arena import Arena, read_map
from foretick.arena.state import TICK_RATE, Controls
from foretick.world.compiled import Packer

USES_DATA = True
PLAYERS = 8
TICKS = 5 * 60 * TICK_RATE
BAR_MB = 1.5
SEEKS = 50

Hands = Callable[[int, int], Controls]  # by the player's place and the tick


def run(data: Path | None) -> list[Figure]:
    figures = measure("the arena's bots", None, timed=True)
    figures += measure("random input every tick, fire held", frantic())
    if data is not None:
        figures += measure("recorded players", recorded(data))
    return figures


def frantic() -> Hands:
    chance = random.Random(1)
    return lambda place, tick: Controls(
        move_x=chance.randint(-1, 1),
        move_y=chance.randint(-1, 1),
        aim=chance.uniform(0, 360),
        fire=True,
    )


def recorded(data: Path) -> Hands:
    everyone = (rows for _, players in recordings.inputs(data) for rows in players)
    players = list(itertools.islice((rows for rows in everyone if len(rows) >= TICKS), PLAYERS))
    aims = [list(itertools.accumulate(row.yaw + 4 * row.turn_key for row in r)) for r in players]

    def hands(place: int, tick: int) -> Controls:
        row, aim = players[place][tick], aims[place][tick] * 360 / recordings.YAW_UNITS_PER_TURN
        fire = bool(row.fire1 or row.fire2)
        return Controls(move_x=row.strafe, move_y=-row.forward, aim=aim, fire=fire)

    return hands


def measure(what: str, hands: Hands | None, timed: bool = False) -> list[Figure]:
    class Played(Arena):
        def on_bot(self, world: ft.World[Controls], player: ft.Player) -> Controls:
            return hands(player.id - 1, world.tick) if hands else super().on_bot(world, player)

    game = Played(bots=PLAYERS, next_maps=(read_map("bridges"), read_map("pit")))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "match.ftk")
        truth, share = play(game, path)
        size_mb = path.stat().st_size / 1e6
        replay = ft.Replay(Played, path)
    wrong = 0
    for expected in truth:
        view = replay.update(1 / TICK_RATE)
        wrong += expected != digest(view, replay.game, view.events(ft.Event))
    figures = [
        Figure(f"size: {what}", size_mb, "MB", at_most=BAR_MB),
        Figure(f"ticks unlike the server's, of {len(truth):,}", wrong, at_most=0),
    ]
    if timed:
        figures.append(Figure("encoding, as a share of the server's tick", 100 * share, "%"))
        figures.append(Figure("slowest seek", 1000 * slowest_seek_s(replay), "ms"))
    return figures


def play(game: Arena, path: Path) -> tuple[list[int], float]:
    """Returns each tick's digest, and the share of the ticks' time that the recorder took."""
    truth, events, recording_s, ticks_s = [], [], 0.0, 0.0
    with lab.Match(game, seed=1, record=path) as match:
        server = match._server
        present, (record,) = server.authority, server.after_step
        packers = [Packer(layout, present.roster.player) for layout in present.schema.events]

        def timed_record(emitted: list) -> None:
            nonlocal recording_s
            began = time.thread_time()
            record(emitted)
            recording_s += time.thread_time() - began
            events[:] = emitted

        server.after_step[:] = [timed_record]
        for tick in range(TICKS):
            began = time.thread_time()
            match.advance(1 / TICK_RATE if tick else 0)
            ticks_s += time.thread_time() - began
            happened = tuple(packers[event.number].make(event.row) for event in events)
            truth.append(digest(match.world, present.game, happened))
        server.after_step[:] = [record]
    return truth, recording_s / ticks_s


def digest(world: ft.World[Controls] | ft.View, game: ft.Game[Controls], events: object) -> int:
    """`repr` rounds a vector, so the fields are spelt out."""
    entities = [
        (type(entity), entity.id, entity.owner, *[exact(getattr(entity, f)) for f in fields])
        for cls in Arena.entities
        for fields in [list(cls.__annotations__)]
        for entity in world.all(cls)
    ]
    players = [(player.id, player.name, player.connected) for player in world.players]
    return hash(repr([float(world.tick), game, players, entities, events]))


def exact(value: object) -> object:
    return tuple(value) if hasattr(value, "x") else value


def slowest_seek_s(replay: ft.Replay[Arena]) -> float:
    chance, slowest = random.Random(1), 0.0
    for _ in range(SEEKS):
        began = time.thread_time()
        replay.seek(chance.uniform(0, replay.duration))
        replay.update(0)
        slowest = max(slowest, time.thread_time() - began)
    return slowest
