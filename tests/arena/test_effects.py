"""What the arena shows of events."""

import foretick as ft
from foretick import lab
from foretick.arena.effects import Caption, Effects
from foretick.arena.rules import Arena
from foretick.arena.state import Controls, Hit, Pawn


class Phantom(Arena):
    """Clients predict one hit that the server never makes."""

    def step(self, world, dt):
        super().step(world, dt)
        for pawn in world.all(Pawn) if world.tick == 70 and not world.is_server else ():
            world.emit(Hit(victim=pawn.owner, attacker=None, damage=7), source=pawn)


def test_a_cancelled_hit_takes_its_damage_number_with_it():
    match, effects, shown, cancelled_at = lab.Match(Phantom()), Effects(), [], None
    ann = match.join("Ann", link=lab.Link(rtt_ms=50))
    for frame in range(200):
        view = ann.update(Controls())
        effects.update(view, ann.player, 1 / 60)
        shown += [frame for each in effects.particles if isinstance(each, Caption)]
        cancelled_at = frame if view.cancelled(ft.Event) else cancelled_at
        match.advance(1 / 60)
    assert shown and shown[-1] + 1 == cancelled_at
