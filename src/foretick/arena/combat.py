"""Rockets, splash and pickups.

A rocket flies level. From the lower floor it bursts on a ledge; from the upper floor it clears
ledges, and hits pawns on both floors. Splash reaches up a ledge, but not through a wall.
"""

from pygame import Vector2

import foretick as ft
from foretick.arena.map import STEP_UP, UPPER, Heights, reach
from foretick.arena.movement import MAX_SPEED
from foretick.arena.state import (
    TICK_RATE,
    Blast,
    Death,
    Hit,
    Item,
    Pawn,
    Pickup,
    Rocket,
    Score,
    Took,
    World,
    ticks,
)

ROCKET_SPEED = 15.0  # tiles a second
HIT_RADIUS = 0.6
SPLASH_RADIUS = 2.3
FULL_DAMAGE = 40  # within HIT_RADIUS, falling to none at SPLASH_RADIUS
OWN_DAMAGE_SHARE = 0.4
KNOCK_BACK = 14.0  # tiles a second, at full damage

RELOAD_TICKS = ticks(0.7)
RAPID_RELOAD_TICKS = ticks(0.35)
TRIPLE_ANGLES = (-12, 0, 12)
RESPAWN_TICKS = ticks(2)

PICKUP_RADIUS = 0.8
PICKUP_HEALTH = 50
PICKUP_BACK_TICKS = ticks(14)
POWER_TICKS = ticks(9)


def fire(world: World, pawn: Pawn, aim: float) -> None:
    if not pawn.health or world.tick < pawn.reload_at:
        return
    pawn.reload_at = world.tick + (RAPID_RELOAD_TICKS if pawn.power is Item.RAPID else RELOAD_TICKS)
    for angle in TRIPLE_ANGLES if pawn.power is Item.TRIPLE else (0,):
        vel = Vector2(ROCKET_SPEED, 0).rotate(aim + angle)
        world.spawn(Rocket(pos=pawn.pos, vel=vel, z=pawn.z), owner=pawn.owner, source=pawn)


def fly(world: World, rocket: Rocket, heights: Heights, dt: float) -> None:
    """Moves a tick's length at a time, so that a long step skips neither a wall nor a pawn."""
    ceiling = rocket.z + STEP_UP
    for _ in range(round(dt * TICK_RATE)):
        ahead = rocket.pos + rocket.vel / TICK_RATE
        if heights[int(ahead.x), int(ahead.y)] > ceiling:
            rocket.pos = reach(heights, rocket.pos, ahead, rocket.z)
            return explode(world, rocket, heights)
        rocket.pos = ahead
        for pawn in world.near(Pawn, ahead, HIT_RADIUS):
            if pawn.health and pawn.z <= ceiling and pawn.owner != rocket.owner:
                return explode(world, rocket, heights)


def explode(world: World, rocket: Rocket, heights: Heights) -> None:
    world.emit(Blast(pos=rocket.pos), source=rocket)
    world.remove(rocket)
    for pawn in world.near(Pawn, rocket.pos, SPLASH_RADIUS):
        away = pawn.pos - rocket.pos
        force = min(1, (SPLASH_RADIUS - away.length()) / (SPLASH_RADIUS - HIT_RADIUS))
        if reach(heights, rocket.pos, pawn.pos, UPPER) != pawn.pos:
            continue
        pawn.vel += (away or rocket.vel).normalize() * KNOCK_BACK * force
        if pawn.vel.length() > MAX_SPEED:
            pawn.vel.scale_to_length(MAX_SPEED)
        share = OWN_DAMAGE_SHARE if pawn.owner == rocket.owner else 1
        hurt(world, pawn, round(FULL_DAMAGE * force * share), rocket.owner)


def hurt(world: World, pawn: Pawn, damage: int, attacker: ft.Player | None) -> None:
    if not damage or not pawn.health or world.tick < pawn.shield_until:
        return
    # A client leaves kills to the server, since a wrong guess would revive a pawn on screen.
    is_certain = world.is_server or attacker == pawn.owner
    pawn.health = max(0 if is_certain else 1, pawn.health - damage)
    world.emit(Hit(victim=pawn.owner, attacker=attacker, damage=damage), source=pawn)
    if pawn.health:
        return
    pawn.respawn_at = world.tick + RESPAWN_TICKS
    pawn.power = None
    # Confirmed, so that the kill feed gets every death, in order, whatever is lost.
    world.emit(Death(pos=pawn.pos, victim=pawn.owner, killer=attacker), confirmed=True)
    for score in world.all(Score):
        if score.owner == pawn.owner:
            score.deaths += 1
        if score.owner == attacker:
            score.frags += -1 if attacker == pawn.owner else 1


def collect(world: World, pawn: Pawn) -> None:
    if pawn.power and world.tick >= pawn.power_until:
        pawn.power = None
    if not pawn.health or pawn.z < UPPER:
        return
    for pickup in world.near(Pickup, pawn.pos, PICKUP_RADIUS):
        if world.tick >= pickup.back_at:
            pickup.back_at = world.tick + PICKUP_BACK_TICKS
            world.emit(Took(pos=pickup.pos, item=pickup.item), source=pickup)
            if pickup.item is Item.HEALTH:
                pawn.health += PICKUP_HEALTH  # the field's `max` caps it
            else:
                pawn.power = pickup.item
                pawn.power_until = world.tick + POWER_TICKS
