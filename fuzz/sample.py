"""A game with every kind of field, and a seeded world of it whose rows take extreme values."""

import enum
import random
from collections.abc import Iterator

from foretick.model.fields import field
from foretick.model.game import Game
from foretick.model.kinds import MAX_WORD
from foretick.model.numbers import float32_word
from foretick.model.player import Player
from foretick.model.records import Entity, Event, Input, Message
from foretick.wire.baseline import Baseline
from foretick.wire.brief import RecentSnapshots
from foretick.wire.codebook import Codebook, snapshot_layouts
from foretick.wire.codebook_training import CodebookLearner
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import Snapshot
from foretick.world.compiled import Packer
from foretick.world.layout import Column, Layout, row_of, words_of
from foretick.world.schema import Schema


class Weapon(enum.Enum):
    FIST, BOW, AXE = range(3)


class Boons(enum.Flag):
    SPEED, SHIELD = 1, 8


class Controls(Input):
    move: int = field(default=0, min=-1, max=1)
    aim: float = field(default=0, wrap=360, step=0.5)
    look: float = field(default=0, once=True)
    fire: bool = field(default=False, once=True)
    weapon: Weapon | None = field(default=None, once=True)
    word: str = field(default="", max_length=3)


class Pawn(Entity):
    pos: tuple[float, float] = field(step=1 / 16, position=True)
    heading: float = field(wrap=6.5)
    health: int = field(default=100, min=1, max=200)
    side: int = field(default=8, min=7, max=8)
    constant: int = field(default=5, min=5, max=5)
    score: int = 0
    alive: bool = True
    weapon: Weapon = Weapon.BOW
    boons: Boons = Boons.SPEED
    rival: Player | None = None
    charge: float | None = field(default=None, min=0.5, max=2)
    label: str = field(default="é", max_length=4)
    path: tuple[tuple[int, bool], ...] = field(default=(), max_length=2)


class Spark(Entity):
    x: float = field(position=True)
    y: float = field(min=-1e6, max=0.1, position=True)


class Board(Entity):
    """Wider than one mask."""

    cells: tuple[int, ...] = field(default=(), max_length=35, min=0, max=9)
    marks: tuple[int, ...] = field(default=(), max_length=34, min=0, max=9)


class Hit(Event):
    damage: float
    by: Player | None


class Bell(Event):
    pass


class Shout(Event):
    text: str = field(max_length=5)


class Order(Message):
    text: str = field(max_length=8)
    targets: tuple[Player, ...] = field(max_length=3)
    weapon: Weapon | None
    power: float = field(min=0, max=1)


class Sample(Game[Controls]):
    entities = (Pawn, Spark, Board)
    events = (Hit, Bell, Shout)
    messages = (Order,)


SCHEMA = Schema(Sample)
FLOATS = [0.5, 1e-45, 3.0, 2.0**24 - 1, 2.0**24, 2.0**24 + 2, 2.0**48, 1e30]


def any_word(column: Column, chance: random.Random) -> int:
    """Any word that the column allows, most of them at an edge of some kind."""
    match chance.randrange(4):
        case 0:
            word = chance.choice([column.low, column.low + 1, 0, column.high - 1, column.high])
        case 1:
            word = chance.randint(column.low, column.high)
        case 2 if column.is_float32:
            word = float32_word(chance.choice(FLOATS) * chance.choice([-1, 1]))
        case _:
            word = chance.choice([-1, 1]) * (2 ** chance.randrange(62) + chance.randint(-1, 1))
    return min(max(word, column.low), column.high)


class Walker:
    """One row through time. Some of its words keep a velocity, and any may jump."""

    def __init__(self, layout: Layout, id: int, chance: random.Random) -> None:
        self._columns, self._chance = layout.columns, chance
        self._words = words_of(layout.default_with_id(id))
        self._speeds: dict[int, int] = {}
        self._unrest = chance.choice([0, 0.1, 0.9])
        self._disturb()

    def _disturb(self) -> None:
        chance, width = self._chance, len(self._words)
        for column in chance.sample(range(1, width), min(width - 1, chance.choice([1, 2, 99]))):
            self._words[column] = any_word(self._columns[column], chance)
            if self._unrest and column < 5:
                self._speeds[column] = chance.choice([0, 1, -40, 2**23, 2**58])

    def step(self) -> bytes:
        if self._chance.random() < self._unrest:
            self._disturb()
        for place, speed in self._speeds.items():
            column = self._columns[place]
            self._words[place] = min(max(self._words[place] + speed, column.low), column.high)
        return row_of(self._words)


def _any_id(chance: random.Random) -> int:
    return chance.choice([chance.randrange(40), chance.randrange(MAX_WORD), MAX_WORD])


def snapshots(seed: int, tick: int = 0, most_rows: int = 6) -> Iterator[Snapshot]:
    """Whole snapshots, without end."""
    chance = random.Random(seed)
    layouts = snapshot_layouts(SCHEMA)
    walkers: list[dict[int, Walker]] = [{} for _ in layouts]
    while True:
        tick += chance.choice([1, 1, 1, 2, 50])
        for layout, table in zip(layouts, walkers, strict=True):
            if table and chance.random() < 0.3 * len(table) / most_rows:
                del table[chance.choice(list(table))]
            if chance.random() < 0.3:
                id = _any_id(chance)
                table[id] = Walker(layout, id, chance)
        snapshot = Snapshot(tick, [[table[id].step() for id in sorted(table)] for table in walkers])
        snapshot.future_ticks = chance.choice([0, 0, 7])
        if not snapshot.future_ticks:
            del snapshot.tables[len(SCHEMA.tables) :]
        snapshot.generation = chance.randrange(8)
        snapshot.received = chance.choice([0, tick - 1, tick + 3, tick + 90])
        snapshot.consumed = chance.choice([0, min(tick, snapshot.received)])
        snapshot.pending_once = [Walker(SCHEMA.input, 0, chance).step()] * chance.choice([0, 0, 2])
        snapshot.events = [
            (max(1, tick - ago), number, Walker(layout, _any_id(chance), chance).step())
            for ago, (number, layout) in zip([80, 1, 0], enumerate(SCHEMA.events), strict=True)
            if chance.random() < 0.3
        ]
        snapshot.notes = [chance.randbytes(chance.randrange(4))] * chance.choice([0, 0, 2])
        yield snapshot


def recent(sent: list[Snapshot]) -> RecentSnapshots:
    """These snapshots, which are in order, for the next to rely on."""
    found = RecentSnapshots()
    for each in reversed(sent):
        found.add(each.tick, each.tables, each.selection)
    return found


def batches(seed: int, player_id: int, tick: int) -> Iterator[InputPacket]:
    """Batches that a server at this tick may get, without end."""
    chance = random.Random(seed)
    while True:
        batch = InputPacket()
        if chance.random() < 0.9:
            batch.held_s = chance.randrange(64) * 0.002
            batch.newest = max(1, tick - chance.choice([0, 5, 30_000]))
            earlier = range(max(1, batch.newest - chance.choice([3, 8, 500])), batch.newest)
            batch.earlier = sorted(chance.sample(earlier, min(len(earlier), 5)), reverse=True)
            walker, first = Walker(SCHEMA.input, player_id, chance), tick + chance.randrange(9)
            count = chance.randrange(8)
            stamps = range(first, first + count * chance.choice([1, 1, 2, 1000]))
            batch.stamps = sorted(chance.sample(stamps, count))
            batch.rows = [walker.step() for _ in batch.stamps]
        yield batch


def trained(seed: int, ticks: int = 40) -> Codebook:
    learner, base = CodebookLearner(SCHEMA), Baseline(0, [])
    world, sent = snapshots(seed), batches(seed, 1, 100)
    for _ in range(2):
        for _, snapshot, batch in zip(range(ticks), world, sent, strict=False):
            learner.observe_snapshot(snapshot, base)
            base = base.apply(snapshot.tick, snapshot.tables, None)
            learner.observe_inputs(batch.rows)
        learner.learn()
    return learner.codebook


def check_row(layout: Layout, row: bytes) -> None:
    """Asserts that every word is in its column's range, and gives its field a legal value."""
    for column, word in zip(layout.columns, words_of(row), strict=True):
        assert column.low <= word <= column.high, f"{layout.name}.{column.name} is {word}"
    # A large field's word names a value that travels apart, and has a target of its own.
    record = Packer(layout, Player).make(layout.reset(row, layout.large))
    for declared, span in zip(layout.fields, layout.spans, strict=True):
        if span.start in layout.large:
            continue
        value = getattr(record, declared.name)
        assert declared.kind.unpack(iter(declared.kind.words(value)), Player) == value
