"""Lists, dicts, bytes and dataclasses are ordinary ones, and are predicted like any field."""

import copy
import gc
import heapq
import tracemalloc

import pytest

import foretick as ft
from foretick import lab
from tests.games.playing import Table
from tests.state.games import Controls, Dug, Item, Level, Mine, Miner, Tool
from tests.world.stage import Keys, Stage, holder


class Camp(ft.Entity):
    path: list[int] = ft.field(default=[], max_length=1000, min=0, max=999)
    rows: dict[int, list[float]] = ft.field(default={}, max_length=9, step=0.5, max=10)
    skin: bytes = ft.field(default=b"", max_length=4096)


@pytest.mark.parametrize("mode", ["full", "coarse", "nearby", "server"])
def test_an_edit_shows_at_once_and_is_no_misprediction(mode):
    table = Table(Mine(), max_future_ms=500)
    ann = table.join("Ann", rtt_ms=150, prediction=mode)
    table.play(0.5)
    table.tap(Ann=Controls(dig=5))
    table.play(0.07)
    miner = table.view("Ann").mine(Miner)
    assert (miner.bag, miner.tools) == ({Item.STONE: 1}, [Tool("pick", 0.25)])
    assert table.owned("Ann", Miner).bag == {}
    table.play(1)
    assert ann.confirmed.mine(Miner).bag == {Item.STONE: 1} and ann.stats.corrections == 0
    assert table.events("Ann", Dug) == [Dug(cells=[(5, 3)])]


def test_a_wrong_prediction_is_rolled_back():
    table = Table(Mine())
    table.join("Ann", rtt_ms=300), table.join("Bob")
    table.play(0.5)
    table.tap(Ann=Controls(dig=5), Bob=Controls(dig=5))
    table.play(1)
    path = table.path("Ann", Miner, table.owned("Ann", Miner).id)
    assert any(miner.bag for miner in path)
    assert (path[-1].bag, path[-1].tools) == ({}, [Tool("pick")])


def test_a_private_collection_reaches_only_its_owner_and_follows_a_new_one():
    table = Table(Mine())
    ann, bob = table.join("Ann"), table.join("Bob")
    miner = table.owned("Ann", Miner)
    miner.bag[Item.GOLD] = 7
    table.play(0.5)
    assert [c.confirmed.get(Miner, miner.id).bag for c in (ann, bob)] == [{Item.GOLD: 7}, {}]
    miner.owner = bob.player
    table.play(0.5)
    assert [c.confirmed.get(Miner, miner.id).bag for c in (ann, bob)] == [{}, {Item.GOLD: 7}]


def test_changing_a_view_changes_neither_the_world_nor_the_next_view():
    table = Table(Mine())
    ann = table.join("Ann", rtt_ms=100)
    for _ in table.frames(0.5):
        miner, (level,) = table.view("Ann").mine(Miner), table.view("Ann").all(Level)
        assert (miner.bag, miner.tools, level.tiles[0, 0]) == ({}, [Tool("pick")], 1)
        miner.bag[Item.GOLD], miner.tools[0].wear, level.tiles[0, 0] = 1, 9, 0
    assert ann.stats.corrections == 0


def test_items_are_rounded_and_clamped_in_place_but_keys_are_not():
    stage = Stage(Camp)
    camp = stage.spawn(Camp(path=[5], rows={99: [0.6]}))
    path, rows, row = camp.path, camp.rows, camp.rows[99]
    stage.step(lambda world: (heapq.heappush(path, -4), row.append(77.0)))
    assert (path, rows) == ([0, 5], {99: [0.5, 10.0]})
    assert camp.path is path and camp.rows[99] is row and type(path) is list


def test_after_the_step_nothing_is_shared():
    stage, constant = Stage(Camp), [1.0]
    one, other = stage.spawn(Camp(path=[1])), stage.spawn(Camp())
    stage.set(other, path=one.path, rows={1: constant, 2: constant})
    twins = [stage.spawn(_unspawned(twin(one))) for twin in (copy.copy, copy.deepcopy)]
    stage.step(lambda world: (one.path.append(2), other.rows[1].append(2.0)))
    assert [camp.path for camp in (one, other, *twins)] == [[1, 2], [1], [1], [1]]
    assert (other.rows, constant, Camp().path) == ({1: [1.0, 2.0], 2: [1.0]}, [1.0], [])


def _unspawned(entity):
    entity.id = 0
    return entity


class Order(ft.Message):
    steps: list[Tool] = ft.field(max_length=5)
    notes: dict[str, bytes] = ft.field(default={}, max_length=5)


class Echo(ft.Event):
    order: list[Tool] = ft.field(max_length=5)
    number: int
    prices: dict[Item, list[int]] = ft.field(max_length=5)
    tiles: ft.Grid[bool] | None = None


class Shop(ft.Game[Keys]):
    entities, events, messages = (Camp,), (Echo,), (Order,)

    prices: dict[Item, list[int]] = ft.field(default={}, max_length=5)
    floor: ft.Grid[bool] = ft.field(default=ft.Grid((2, 3), True))

    def start(self, world):
        world.spawn(Camp())

    def on_message(self, world, player, message):
        (camp,) = world.all(Camp)
        camp.path.append(1)
        camp.skin = message.notes["skin"]
        for confirmed in (False, True):
            echo = Echo(order=message.steps, number=7, prices=self.prices, tiles=self.floor)
            world.emit(echo, confirmed=confirmed)

    def on_error(self, world, player, error):
        pass


def test_messages_events_and_settings_hold_collections():
    game, tools = Shop(prices={Item.GOLD: [3, 4], Item.STONE: []}), [Tool("axe", 0.5)]
    table = Table(game)
    ann = table.join("Ann", rtt_ms=50)
    ann.send(Order(steps=tools))  # It fails after its first edit, which is undone.
    ann.send(Order(steps=tools, notes={"skin": b"\0\xff"}))
    table.play(0.5)
    assert ann.game == game and list(ann.game.prices) == [Item.GOLD, Item.STONE]
    echo = Echo(order=tools, number=7, prices=game.prices, tiles=ft.Grid((2, 3), True))
    assert table.events("Ann", Echo) == [echo, echo]
    assert [(camp.path, camp.skin) for camp in table.view("Ann").all(Camp)] == [([1], b"\0\xff")]


def test_an_event_too_long_to_repeat_in_snapshots_still_comes_once():
    class Blast(Mine):
        def step(self, world, dt):
            for miner in world.all(Miner):
                if world.input(miner).dig:
                    world.emit(Dug(cells=[(n, -n) for n in range(10_000)]), source=miner)

    table = Table(Blast())
    table.join("Ann", link=lab.Link(rtt_ms=50, loss=0.05))
    table.tap(Ann=Controls(dig=1))
    table.play(6)
    assert [len(event.cells) for event in table.events("Ann", Dug)] == [10_000]


def test_an_input_holds_a_short_list():
    keys = holder(list[int], ft.Input, default=[], max_length=3)

    class Adding(ft.Game[keys]):
        entities = (Camp,)

        def join(self, world, player):
            world.spawn(Camp(), owner=player)

        def step(self, world, dt):
            for camp in world.all(Camp):
                camp.path = world.input(camp).value
                camp.path.append(9)

    table = Table(Adding())
    table.join("Ann")
    table.play(0.5, Ann=keys(value=[1, 2]))
    assert table.owned("Ann", Camp).path == [1, 2, 9]


def test_memory_stays_bounded_while_a_long_list_keeps_changing():
    class Queue(ft.Game[Keys]):
        entities = (Camp,)

        def step(self, world, dt):
            camps = world.all(Camp)
            for camp in camps:
                camp.path[world.tick % 1000] = world.tick % 997
            if world.is_server and world.tick % 5 == 0:
                world.spawn(Camp(path=[world.tick % 1000] * 1000))
                if len(camps) > 2:
                    world.remove(camps[0])

    match = lab.Match(Queue())
    ann = match.join(link=lab.Link(rtt_ms=100, loss=0.05))

    def memory_after(ticks):
        for _ in range(ticks):
            ann.update(Keys())
            match.advance(1 / 30)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, second = memory_after(100), memory_after(100)
    finally:
        tracemalloc.stop()
    assert second - first < 2_000_000  # Each tick makes about 100 kB of versions.


class Purse(ft.Entity):
    x: int = 0
    coins: dict[int, int] = ft.field(default={1: 1, 2: 2}, max_length=9)


EDITS = [
    lambda coins: coins.__setitem__(1, coins[1] + 1),
    lambda coins: coins.__setitem__(1, coins[1]),
    lambda coins: coins.setdefault(3, 3),
    lambda coins: coins.update({2: 5, 4: 4}),
    lambda coins: coins.__setitem__(1, coins.pop(1)),
    lambda coins: coins.popitem(),
    lambda coins: coins.__ior__({7: 7}),
    lambda coins: coins.__delitem__(7),
    lambda coins: coins.clear(),
]


class Wallet(ft.Game[Keys]):
    entities = (Purse,)

    def start(self, world):
        world.spawn(Purse())

    def step(self, world, dt):
        (purse,) = world.all(Purse)
        purse.x = world.tick
        if world.tick % 100 == 0:
            EDITS[world.tick // 100 - 1](purse.coins)


def test_every_kind_of_write_to_a_dict_that_was_long_idle_is_noticed():
    match, expected = lab.Match(Wallet()), {1: 1, 2: 2}
    client = match.join(link=lab.Link(rtt_ms=100))
    for number, edit in enumerate(EDITS, 1):
        while client.confirmed.all(Purse)[0].x < 100 * number + 50:
            match.advance(1 / 30)
            client.update(Keys())
        edit(expected)
        assert list(client.confirmed.all(Purse)[0].coins.items()) == list(expected.items())
    assert client.stats.corrections == 0
