"""Smoke, sparks and damage numbers. They are not in the world, so they never roll back."""

import random
from dataclasses import dataclass, field

from pygame import Color, Vector2

import foretick as ft
from foretick.arena.canvas import (
    BAD,
    FLAME,
    GOLD,
    ITEM_COLOURS,
    ITEM_NAMES,
    LARGE,
    NORMAL,
    WHITE,
    Canvas,
    colour_of,
)
from foretick.arena.combat import SPLASH_RADIUS
from foretick.arena.state import Blast, Death, Hit, Pawn, Rocket, Took

MAX_PARTICLES = 900
DRAG = 0.02  # the share of a particle's speed that is left after a second
PUFFS_A_SECOND = 60
PUFFS_A_TILE = 4
LONGEST_LAUNCH = 10.0  # tiles
LONGEST_FRAME = 0.05  # seconds; a stall must not end in a cloud of smoke
FLASH_SECONDS = 0.14
PAIN_SECONDS = 0.45
SHAKE_PIXELS = 6
SMOKE = Color("#3c3836")


@dataclass
class Particle:
    """Something drawn that drifts, and is gone after `seconds`."""

    pos: Vector2
    colour: Color
    seconds: float
    radius: float = 0
    vel: Vector2 = field(default_factory=Vector2)
    age: float = 0
    cause: ft.Event | None = None  # it goes at once if this turns out not to have happened

    def draw(self, canvas: Canvas, life: float) -> None:
        """`life` runs from 1 down to 0."""
        canvas.glow(self.pos, self.radius, self.colour, life)


class Spark(Particle):
    """A short streak along its velocity."""

    def draw(self, canvas: Canvas, life: float) -> None:
        colour = SMOKE.lerp(self.colour, life)
        canvas.line(self.pos, self.pos - self.vel * 0.035, colour, self.radius)


class Ring(Particle):
    """A circle that widens as it fades."""

    def draw(self, canvas: Canvas, life: float) -> None:
        radius = self.radius * (1 - 0.8 * life**2)
        canvas.circle(self.pos, radius, SMOKE.lerp(self.colour, life), 1 + round(2 * life))


@dataclass
class Caption(Particle):
    """Text that floats upwards, such as a damage number."""

    text: str = ""
    size: int = NORMAL

    def draw(self, canvas: Canvas, life: float) -> None:
        above = self.pos - Vector2(0, 2.1 - life**2)
        canvas.label(self.text, self.colour, self.size, canvas.pixel(above))


class Effects:
    """Makes particles from each view's events, and ages them."""

    def __init__(self) -> None:
        self.particles: list[Particle] = []
        self.seconds = 0.0
        self.hit_at: dict[ft.Player | None, float] = {}

    def update(self, view: ft.View, me: ft.Player | None, dt: float) -> None:
        self.seconds += dt
        drag = DRAG**dt
        for particle in self.particles:
            particle.age += dt
            if particle.vel:
                particle.pos = particle.pos + particle.vel * dt
                particle.vel *= drag
        self.particles = [each for each in self.particles if each.age < each.seconds]

        for event in view.cancelled(ft.Event):
            self.particles = [each for each in self.particles if each.cause is not event]
        for rocket in view.appeared(Rocket):
            self.launch(view, rocket)
        for rocket in view.all(Rocket):
            self.trail(rocket, dt)
        for blast in view.events(Blast):
            self.explosion(blast.pos)
        for hit in view.events(Hit):
            self.hit(view, hit, me)
        for death in view.events(Death):
            self.burst(death.pos, colour_of(death.victim), sparks=40, speed=18)
            if death.killer == me != death.victim:
                self.particles.append(Caption(death.pos, WHITE, 1.2, text="+1", size=LARGE))
        for took in view.events(Took):
            colour = ITEM_COLOURS[took.item]
            self.burst(took.pos, colour, sparks=12, speed=6)
            name = ITEM_NAMES[took.item]
            self.particles.append(Caption(took.pos, colour, 1, cause=took, text=name))
        del self.particles[:-MAX_PARTICLES]

    def launch(self, view: ft.View, rocket: Rocket) -> None:
        """Another player's shot cannot be foreseen, so it appears in flight. Smoke leads back."""
        heading = rocket.vel.normalize()
        for pawn in view.all(Pawn):
            flown = heading.dot(rocket.pos - pawn.pos)
            if pawn.owner == rocket.owner and flown < LONGEST_LAUNCH:
                self.particles.append(Particle(pawn.pos + heading * 0.6, GOLD, 0.12, 0.9))
                for puff in range(int(flown * PUFFS_A_TILE) - 1):
                    self.puff(rocket.pos - heading * puff / PUFFS_A_TILE, rocket)

    def trail(self, rocket: Rocket, dt: float) -> None:
        for _ in range(int(PUFFS_A_SECOND * min(dt, LONGEST_FRAME) + random.random())):
            self.puff(rocket.pos - rocket.vel * min(dt, LONGEST_FRAME) * random.random(), rocket)

    def puff(self, pos: Vector2, rocket: Rocket) -> None:
        self.particles.append(Particle(pos, SMOKE, 0.6, 0.42, scatter(1.2)))
        self.particles.append(Particle(pos, colour_of(rocket.owner), 0.25, 0.26))

    def explosion(self, pos: Vector2) -> None:
        self.particles += [Particle(pos, SMOKE, 0.8, 0.9, scatter(6)) for _ in range(5)]
        self.particles += [Particle(pos, FLAME, 0.45, 1.0, scatter(6)) for _ in range(7)]
        self.particles.append(Particle(pos, WHITE, 0.12, 1.1))
        self.burst(pos, FLAME, sparks=14, speed=16)

    def burst(self, pos: Vector2, colour: Color, sparks: int, speed: float) -> None:
        bright = colour.lerp(WHITE, 0.4)
        self.particles += [Spark(pos, bright, 0.5, 0.06, scatter(speed)) for _ in range(sparks)]
        self.particles.append(Particle(pos, colour, 0.25, SPLASH_RADIUS))
        self.particles.append(Ring(pos, colour, 0.25, SPLASH_RADIUS * 0.9))

    def hit(self, view: ft.View, hit: Hit, me: ft.Player | None) -> None:
        self.hit_at[hit.victim] = self.seconds
        for pawn in view.all(Pawn):
            if pawn.owner == hit.victim and me in (hit.victim, hit.attacker):
                colour = BAD if hit.victim == me else GOLD
                damage = str(hit.damage)
                self.particles.append(Caption(pawn.pos, colour, 0.8, cause=hit, text=damage))

    def sting(self, player: ft.Player | None, seconds: float) -> float:
        """1 when the player is hit, falling to 0 over these seconds."""
        if player is None or player not in self.hit_at:
            return 0
        return max(0, 1 - (self.seconds - self.hit_at[player]) / seconds)

    def shake(self, me: ft.Player | None) -> Vector2:
        return scatter(SHAKE_PIXELS * self.sting(me, PAIN_SECONDS))

    def draw(self, canvas: Canvas) -> None:
        for particle in self.particles:
            particle.draw(canvas, 1 - particle.age / particle.seconds)


def scatter(most: float) -> Vector2:
    return Vector2(most * random.uniform(0.3, 1), 0).rotate(random.uniform(0, 360))
