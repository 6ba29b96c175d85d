"""Sounds made from arithmetic. Without a mixer and an audio device there are none."""

from __future__ import annotations

import math
import random
from array import array

import pygame

import foretick as ft
from foretick.arena.menu.system import IN_BROWSER
from foretick.arena.state import Blast, Death, Hit, Rocket, Took, Win

SAMPLE_RATE = 22050
# A browser mixes only between frames, so its buffer must last for more than one.
BUFFER_SAMPLES = 1024 if IN_BROWSER else 256
LOUDEST = 7000  # of a 16-bit sample, with room for several sounds at once
DISTANT = 0.35  # the volume of what other players do

# The pitch in Hz at the start and at the end, the seconds, and the share that is noise.
RECIPES = {
    "launch": (420, 110, 0.18, 0.5),
    "blast": (90, 35, 0.45, 0.75),
    "hit": (1100, 1300, 0.07, 0.0),
    "hurt": (220, 120, 0.15, 0.2),
    "death": (500, 60, 0.5, 0.15),
    "pickup": (500, 1400, 0.2, 0.0),
    "win": (330, 990, 0.9, 0.0),
}


class Sounds:
    """Plays a sound for each of a view's events."""

    def __init__(self) -> None:
        self.muted = False
        self.sounds: dict[str, pygame.mixer.Sound] = {}
        try:
            pygame.mixer.init(
                SAMPLE_RATE, size=-16, channels=1, buffer=BUFFER_SAMPLES, allowedchanges=0
            )
        except (pygame.error, NotImplementedError):  # The second is a pygame built with no mixer.
            return
        self.sounds = {name: synthesise(*recipe) for name, recipe in RECIPES.items()}

    def update(self, view: ft.View, me: ft.Player | None) -> None:
        for entity in view.appeared:
            if isinstance(entity, Rocket):
                self.play("launch", 1 if entity.owner == me else DISTANT)
        for hit in view.events(Hit):
            if me in (hit.victim, hit.attacker):
                self.play("hurt" if hit.victim == me else "hit")
        for death in view.events(Death):
            self.play("death", 1 if me in (death.victim, death.killer) else DISTANT)
        if view.events(Blast):
            self.play("blast")
        if view.events(Took):
            self.play("pickup")
        if view.events(Win):
            self.play("win")

    def play(self, name: str, volume: float = 1) -> None:
        if self.sounds and not self.muted and (channel := self.sounds[name].play()):
            channel.set_volume(volume)


def synthesise(start_hz: float, end_hz: float, seconds: float, noise: float) -> pygame.mixer.Sound:
    samples = array("h")
    count = round(seconds * SAMPLE_RATE)
    phase = rumble = 0.0
    for index in range(count):
        done = index / count
        phase += math.tau * (start_hz + (end_hz - start_hz) * done) / SAMPLE_RATE
        rumble += (random.uniform(-3, 3) - rumble) * 0.15  # smoothed, or it would hiss
        level = noise * rumble + (1 - noise) * math.sin(phase)
        samples.append(round(LOUDEST * level * (1 - done) ** 2))
    return pygame.mixer.Sound(buffer=samples)
