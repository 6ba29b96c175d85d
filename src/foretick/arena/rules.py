"""The game. `step` runs on the server and, many times a frame, on every client.

All that changes is in entities, so it rolls back. Only the server ends a round.
"""

import logging
from functools import cached_property

from pygame import Vector2

import foretick as ft
from foretick.arena import combat, movement
from foretick.arena.bots import BOT_NAMES, think
from foretick.arena.map import LOWER, Map, centre
from foretick.arena.mapfile import parse_map, read_map
from foretick.arena.state import (
    FULL_HEALTH,
    TICK_RATE,
    Blast,
    Controls,
    Death,
    Hit,
    Lift,
    Pawn,
    Pickup,
    Rocket,
    Round,
    Said,
    Say,
    Score,
    Spectate,
    Took,
    Win,
    World,
    ticks,
)

log = logging.getLogger(__name__)

SHIELD_TICKS = ticks(1.5)
BREAK_TICKS = ticks(5)
MAX_NEXT_MAPS = 7
MAX_SPECTATORS = 1024


class Arena(ft.Game[Controls]):
    """A deathmatch with rockets, on two floors. The first to `score_limit` wins the round."""

    entities = (Pawn, Rocket, Lift, Pickup, Score, Round)
    events = (Blast, Hit, Took, Death, Win, Said)
    messages = (Say, Spectate)
    tick_rate = TICK_RATE
    predict_distance = 8.0  # tiles: what a rocket covers in half a second

    map_text: str = read_map("keep")
    bots: int = ft.field(default=0, min=0, max=len(BOT_NAMES))
    score_limit: int = ft.field(default=10, min=1)
    next_maps: tuple[str, ...] = ft.field(default=(), max_length=MAX_NEXT_MAPS)
    # A change of map removes every entity, so what must outlast it goes in a setting.
    first_round: int = 1
    spectators: tuple[ft.Player, ...] = ft.field(default=(), max_length=MAX_SPECTATORS)

    @cached_property
    def map(self) -> Map:
        return parse_map(self.map_text, "map_text")

    def start(self, world: World) -> None:
        if not world.tick:  # a faulty map is better found now than when its round comes
            for text in self.next_maps:
                parse_map(text, "next_maps")
        world.spawn(Round(number=self.first_round))
        for number, cells in enumerate(self.map.lifts):
            middle = sum((centre(cell) for cell in cells), Vector2()) / len(cells)
            world.spawn(Lift(pos=middle, number=number))
        for cell, item in self.map.items.items():
            world.spawn(Pickup(pos=centre(cell), item=item))
        for name in BOT_NAMES[: self.bots]:
            world.add_bot(name)

    def join(self, world: World, player: ft.Player) -> None:
        world.spawn(Score(), owner=player)
        if player not in self.spectators:
            self.respawn(world, world.spawn(Pawn(pos=Vector2()), owner=player), player.id)

    def step(self, world: World, dt: float) -> None:
        heights = movement.move_lifts(world, self.map)
        fighting = not any(round.winner for round in world.all(Round))
        for pawn in world.all(Pawn):
            if not pawn.health and world.tick >= pawn.respawn_at:
                self.respawn(world, pawn, world.random(pawn).randrange(len(self.map.spawns)))
            controls = world.input(pawn)
            movement.run(pawn, controls, heights, dt)
            pawn.lift = movement.lift_under(world, self.map, pawn)
            combat.collect(world, pawn)
            if controls.fire and fighting:
                combat.fire(world, pawn, controls.aim)
        for rocket in world.all(Rocket):
            combat.fly(world, rocket, heights, dt)
        if world.is_server:
            self.referee(world)

    def on_message(self, world: World, player: ft.Player, message: ft.Message) -> None:
        if isinstance(message, Say):
            text = "".join(letter for letter in message.text if letter.isprintable()).strip()
            if text:
                world.emit(Said(speaker=player, text=text), confirmed=True)
        elif isinstance(message, Spectate):
            pawn = next((pawn for pawn in world.all(Pawn) if pawn.owner == player), None)
            if pawn and message.watching:
                world.remove(pawn)
            elif not pawn and not message.watching:
                # They come back dead, so that a moment's watching is no way to heal.
                pos, soon = centre(self.map.spawns[0]), world.tick + combat.RESPAWN_TICKS
                world.spawn(Pawn(pos=pos, health=0, respawn_at=soon), owner=player)

    def on_error(self, world: World, player: ft.Player, error: Exception) -> None:
        log.warning("A message from %r raised %r.", player.name, error)
        world.kick(player, "the server could not handle your message")

    def on_bot(self, world: World, player: ft.Player) -> Controls:
        return think(world, self.map, player)

    def respawn(self, world: World, pawn: Pawn, spawn_number: int) -> None:
        pawn.pos = centre(self.map.spawns[spawn_number % len(self.map.spawns)])
        pawn.vel = Vector2()
        pawn.z = LOWER
        pawn.health = FULL_HEALTH
        pawn.power = None
        pawn.shield_until = world.tick + SHIELD_TICKS
        world.teleport(pawn)

    def referee(self, world: World) -> None:
        (round,) = world.all(Round)
        if round.winner:
            if world.tick >= round.next_at and self.next_maps:
                self.next_map(world, round)
            elif world.tick >= round.next_at:
                self.next_round(world, round)
            return
        best = max(world.all(Score), key=lambda score: score.frags, default=None)
        if best and best.owner and best.frags >= self.score_limit:
            round.winner = best.owner
            round.next_at = world.tick + BREAK_TICKS
            world.emit(Win(winner=best.owner), confirmed=True)
            for rocket in world.all(Rocket):
                world.remove(rocket)

    def next_map(self, world: World, round: Round) -> None:
        playing = {pawn.owner for pawn in world.all(Pawn)}
        following = type(self)(
            map_text=self.next_maps[0],
            next_maps=(*self.next_maps[1:], self.map_text),
            bots=self.bots,
            score_limit=self.score_limit,
            first_round=round.number + 1,
            spectators=tuple(player for player in world.players if player not in playing),
        )
        world.restart(following)

    def next_round(self, world: World, round: Round) -> None:
        round.number += 1
        round.winner = None
        for score in world.all(Score):
            score.frags = score.deaths = 0
        for pickup in world.all(Pickup):
            pickup.back_at = 0
        for place, pawn in enumerate(world.all(Pawn)):
            self.respawn(world, pawn, round.number + place)
