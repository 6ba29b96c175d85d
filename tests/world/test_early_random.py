"""`world.random(entity)` before the entity is spawned."""

import foretick as ft
from tests.games.playing import Table


class Keys(ft.Input):
    go: bool = False


class Firework(ft.Entity):
    pass


class Spark(ft.Entity):
    colour: int = 0
    x: float = 0


class Show(ft.Game[Keys]):
    entities = (Firework, Spark)

    def light(self, world, **origin):
        spark = Spark()
        spark.colour = world.random(spark).getrandbits(20) << 20
        spark.colour += world.random(spark).getrandbits(20)
        world.spawn(spark, **origin)

    def start(self, world):
        world.spawn(Firework())
        self.light(world)
        self.light(world)

    def join(self, world, player):
        self.light(world)

    def step(self, world, dt):
        for firework in world.all(Firework) if world.tick % 20 == 0 else ():
            self.light(world, source=firework)
            self.light(world, source=firework)
        for spark in world.all(Spark):
            spark.x += world.random(spark).uniform(-1, 1)


def test_each_entity_rolls_its_own_numbers_and_a_client_foresees_them():
    table = Table(Show())
    ann = table.join("Ann", 150, prediction="full")
    table.play(1)
    corrections = ann.stats.corrections
    table.play(3)
    sparks = table.world.all(Spark)
    assert ann.stats.corrections == corrections and len(sparks) > 12
    assert len({spark.colour for spark in sparks}) == len({s.x for s in sparks}) == len(sparks)
    assert all(spark.colour >> 20 != spark.colour % 2**20 for spark in sparks)
