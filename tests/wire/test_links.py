"""A field that copies its owner's input is learnt, and then costs next to nothing."""

import random

import foretick as ft
from foretick import lab


class Mouse(ft.Input):
    aim: int = ft.field(default=0, wrap=2**20)


class Turret(ft.Entity):
    aim: int = ft.field(default=0, wrap=2**20)


class Range(ft.Game[Mouse]):
    entities = (Turret,)
    copies: bool = True

    def join(self, world, player):
        world.spawn(Turret(), owner=player)

    def on_bot(self, world, player):
        return Mouse(aim=random.Random(world.tick * 100 + player.id).randrange(2**20))

    def step(self, world, dt):
        for turret in world.all(Turret):
            turret.aim = world.input(turret).aim + (not self.copies)


def bytes_in_a_second(game):
    match = lab.Match(game, seed=1)
    for number in range(16):
        match.world.add_bot(f"Bot {number}")
    ann, truth = match.join("Ann", link=lab.Link(rtt_ms=60, loss=0.05), prediction="off"), {}
    for tick in range(330):
        if tick == 300:
            spent = ann.stats.bytes_down
        ann.update(Mouse())
        aims = [turret.aim for turret in ann.confirmed.all(Turret)]
        assert truth.get(ann.confirmed.tick, aims) == aims
        match.advance(1 / 30)
        truth[match.world.tick] = [turret.aim for turret in match.world.all(Turret)]
    return ann.stats.bytes_down - spent


def test_copy_of_an_input_is_not_sent_twice():
    assert bytes_in_a_second(Range()) < 0.7 * bytes_in_a_second(Range(copies=False))
