"""Large values cost what changed, stream in within the budget, and are never met by halves."""

import random

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table
from tests.state.games import Controls, Level, Mine, Miner
from tests.world.stage import Keys


class Hoard(ft.Entity):
    items: list[int] = ft.field(default=[], max_length=100_000)
    prices: dict[int, int] = ft.field(default={}, max_length=1000)
    old: tuple[int, ...] = ft.field(default=(), max_length=4000)
    story: str = ft.field(default="", max_length=10_000)
    tiles: ft.Grid[int] = ft.field(default=ft.Grid(1, 0))
    secret: bytes = ft.field(default=b"", max_length=10_000, private=True)


class Vault(ft.Game[Keys]):
    entities = (Hoard,)
    full: bool = True

    def start(self, world):
        hoard = world.spawn(Hoard())
        if self.full:
            hoard.items, hoard.old = list(range(1000)), tuple(range(1000))
            hoard.prices, hoard.story = {n: n for n in range(1000)}, "once " * 1000
            hoard.tiles = ft.Grid((1024, 1024), 3)


def sizes_after(edit, game=Vault()):  # noqa: B008
    """The bytes that a client gets in each tick of the half second after an edit."""
    match = lab.Match(game)
    ann, sizes = match.join(link=lab.Link(rtt_ms=150)), []
    for tick in range(75):
        if tick == 60:
            edit(match.world.all(Hoard)[0])
        before = ann.stats.bytes_down
        match.advance(1 / 30)
        ann.update(Keys())
        sizes.append(ann.stats.bytes_down - before)
    (seen,), (true,) = ann.confirmed.all(Hoard), match.world.all(Hoard)
    assert all(
        getattr(seen, n) == getattr(true, n) for n in ("items", "prices", "old", "story", "tiles")
    )
    return sizes[60:]


@pytest.fixture(scope="module")
def idle():
    return sizes_after(lambda hoard: None)


def test_untouched_values_take_no_bytes(idle):
    assert sorted(idle)[7] == sorted(sizes_after(lambda hoard: None, Vault(full=False)))[7]


def test_a_change_to_a_private_value_takes_no_bytes(idle):
    assert sizes_after(lambda hoard: setattr(hoard, "secret", b"x" * 5000)) == idle


@pytest.mark.parametrize(
    "edit",
    [
        "hoard.items[777] = 123_456",
        "hoard.items.pop(0)",
        "hoard.items.insert(500, 7)",
        "hoard.prices[777] = 123_456",
        "del hoard.prices[500]",
        "hoard.old = (*hoard.old[:777], 5, *hoard.old[778:])",
        "hoard.story = hoard.story[:2000] + '!' + hoard.story[2000:]",
        "hoard.tiles[1000, 1000] = 9",
    ],
)
def test_one_change_takes_at_most_16_bytes_for_a_round_trip(edit, idle):
    sizes = sizes_after(lambda hoard: exec(edit, {"hoard": hoard}))
    extra = [size - usual for size, usual in zip(sizes, idle, strict=True)]
    assert 4 < max(extra) <= 16 and extra[-1] == 0


def test_a_list_of_100_000_items_reaches_a_joiner():
    match = lab.Match(Vault(full=False))
    items = match.world.all(Hoard)[0].items = [n % 100 for n in range(100_000)]
    match.advance(0.1)
    assert match.join().confirmed.all(Hoard)[0].items == items


@pytest.mark.parametrize("rate", [8_000, 50_000])
def test_a_map_streams_in_within_the_byte_rate_before_join_returns(rate):
    table = Table(Mine(size=200, noisy=True), max_byte_rate=rate)
    ann = table.join("Ann", link=lab.Link(rtt_ms=150, loss=0.05))
    assert ann.stats.bytes_down < 1.1 * rate * table.match.time
    assert table.match.time < 3 + 2 * 200 * 200 / rate
    assert ann.update(Controls()).all(Level)[0].tiles == table.world.all(Level)[0].tiles


def test_after_a_restart_the_old_world_stays_until_the_new_map_is_whole():
    table = Table(Mine(size=8), max_byte_rate=20_000)
    ann = table.join("Ann", rtt_ms=100)
    table.world.restart(Mine(size=160, noisy=True))
    sizes = [ann.game.size for _ in table.frames(3, Ann=Controls(move=1))]
    assert sizes == [view.all(Level)[0].tiles.shape[0] for view in table.views["Ann"]]
    assert sizes[60] == 8 and sizes[-1] == 160 and table.view("Ann").mine(Miner).x > 0


class Pile(ft.Entity):
    total: int = 0
    grains: list[int] = ft.field(default=[], max_length=2000)


class Storm(ft.Game[Keys]):
    entities = (Pile,)
    count: int

    def start(self, world):
        world.spawn(Pile())

    def step(self, world, dt):
        for pile in world.all(Pile):
            assert pile.total == sum(pile.grains)
            if world.is_server:
                pile.grains = list(random.Random(world.tick).randbytes(self.count))
                pile.total = sum(pile.grains)


@pytest.mark.parametrize(("count", "fewest_states"), [(50, 100), (300, 80), (2000, 15)])
def test_a_value_that_outruns_the_link_is_still_whole_and_keeps_moving(count, fewest_states):
    table = Table(Storm(count=count), fps=30, max_byte_rate=30_000)
    ann = table.join("Ann", link=lab.Link(rtt_ms=150, loss=0.03))
    table.play(4)
    piles = [view.all(Pile)[0] for view in table.views["Ann"]]
    assert all(pile.total == sum(pile.grains) for pile in piles)
    assert len({tuple(pile.grains) for pile in piles}) > fewest_states
    assert ann.stats.bytes_down < 30_000 * table.match.time


class Chunk(ft.Entity):
    x: float = ft.field(position=True)
    blocks: ft.Grid[int] = ft.field(min=0, max=255)


class Endless(ft.Game[Controls]):
    entities = (Chunk, Miner)
    view_distance = 50

    def start(self, world):
        for number in range(40):
            chunk = world.spawn(Chunk(x=20 * number, blocks=ft.Grid((32, 32), 0)))
            chunk.blocks[...] = random.Random(number).randbytes(32 * 32)

    def join(self, world, player):
        world.spawn(Miner(), owner=player)

    def step(self, world, dt):
        for miner in world.all(Miner):
            miner.x += 100 * world.input(miner).move * dt
        for chunk in world.all(Chunk):
            assert chunk.blocks.shape == (32, 32)
            chunk.blocks[0, 0] = world.tick // 50


@pytest.mark.parametrize("away_s", [1.5, 5])
def test_chunks_that_changed_out_of_sight_are_right_when_they_come_back(away_s):
    table = Table(Endless(), fps=30)
    ann = table.join("Ann", link=lab.Link(rtt_ms=150, loss=0.1))
    table.play(away_s, Ann=Controls(move=1))
    assert min(chunk.x for chunk in table.view("Ann").all(Chunk)) > 0
    table.play(away_s, Ann=Controls(move=-1))
    table.play(1.2)
    chunks = table.view("Ann").all(Chunk)
    assert chunks[0].x == 0 and len(chunks) < 10 and not ann.stats.bad_packets
    assert all(chunk.blocks == table.world.get(Chunk, chunk.id).blocks for chunk in chunks)


class Raft(ft.Entity):
    x: float = ft.field(default=0, position=True)
    planks: bytes = ft.field(max_length=10_000)


class Shipyard(ft.Game[Controls]):
    entities = (Raft,)

    def step(self, world, dt):
        for raft in world.all(Raft):
            raft.x += 1
        for player in world.players:
            if size := world.input(player).dig:
                world.spawn(Raft(planks=random.Random(1).randbytes(size)), owner=player)


@pytest.mark.parametrize("mode", ["full", "coarse", "nearby", "server"])
def test_a_predicted_spawn_stays_in_view_while_its_values_stream_in(mode):
    table = Table(Shipyard(), fps=30, max_byte_rate=20_000, max_future_ms=300)
    ann = table.join("Ann", link=lab.Link(rtt_ms=120, loss=0.05), prediction=mode)
    table.play(1)
    table.tap(Ann=Controls(dig=10_000))
    table.play(0.5)
    assert table.world.all(Raft) and not ann.confirmed.all(Raft)
    table.play(2.5)
    assert ann.confirmed.all(Raft)
    xs = [raft.x for view in table.views["Ann"] for raft in view.all(Raft)]
    assert xs == sorted(xs) and len(xs) > 85
    assert not any(view.vanished(Raft) for view in table.views["Ann"])


class Ant(ft.Entity):
    x: float = ft.field(default=0, position=True)
    trail: list[int] = ft.field(default=[], max_length=1000)
    steps: int = 0


class Nest(ft.Game[Controls]):
    entities = (Ant,)
    predict_distance = 10

    def start(self, world):
        for place in range(1, 9):
            world.spawn(Ant(x=-30 * place))

    def join(self, world, player):
        world.spawn(Ant(), owner=player)

    def step(self, world, dt):
        for ant in world.all(Ant):
            assert len(ant.trail) == ant.steps
            ant.x += 0 if ant.owner else 60 * dt
            ant.trail.append(1)
            ant.steps += 1


def test_the_servers_future_keeps_a_list_and_the_fields_beside_it_in_step():
    table = Table(Nest(), fps=30)
    ann = table.join("Ann", rtt_ms=150, prediction="server")
    table.play(2)
    assert ann.stats.prediction == "server"
    assert all(len(ant.trail) == ant.steps for view in table.views["Ann"] for ant in view.all(Ant))
    assert table.view("Ann").all(Ant)[7].x > table.world.all(Ant)[7].x  # It is still drawn ahead.
