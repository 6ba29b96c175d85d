"""Everything that travels: the input, entities, events and messages.

Distances are in tiles. A timer is the tick at which it ends, so it is sent once rather than
every tick, and a long step cannot miss it.
"""

import enum

from pygame import Vector2

import foretick as ft

TICK_RATE = 30
FULL_HEALTH = 100
MAX_HEALTH = 150
MAX_CHAT_LENGTH = 80

PAWN_STEP = 1 / 64
ROCKET_STEP = 1 / 128
HEIGHT_STEP = 1 / 32
EFFECT_STEP = 1 / 8


def ticks(seconds: float) -> int:
    return round(seconds * TICK_RATE)


class Item(enum.Enum):
    """A pickup, by its letter in a map."""

    HEALTH = "H"
    RAPID = "R"
    TRIPLE = "T"


class Controls(ft.Input):
    """What a player's keys and mouse say in one tick."""

    move_x: int = ft.field(default=0, min=-1, max=1)
    move_y: int = ft.field(default=0, min=-1, max=1)
    aim: float = ft.field(default=0, wrap=360, step=1)
    # `once`, so that a click between two ticks counts, and no shot is guessed for another player.
    fire: bool = ft.field(default=False, once=True)


class Pawn(ft.Entity):
    """A player's body."""

    pos: Vector2 = ft.field(step=PAWN_STEP, position=True)
    # A tick at this velocity is a whole number of position steps, so steady motion is exact.
    vel: Vector2 = ft.field(default=Vector2(), step=PAWN_STEP * TICK_RATE)
    z: float = ft.field(default=0, min=0, max=1, step=HEIGHT_STEP, smooth=True)
    # The lift that it stands on. The two are then drawn at one time, however far away they are.
    lift: int | None = ft.field(default=None, attached=True)
    aim: float = ft.field(default=0, wrap=360, step=4)  # only drawn: shots use the input's
    health: int = ft.field(default=FULL_HEALTH, min=0, max=MAX_HEALTH)
    power: Item | None = None
    power_until: int = 0
    shield_until: int = 0
    reload_at: int = 0
    respawn_at: int = 0


class Rocket(ft.Entity):
    """A shot in flight, owned by whoever fired it."""

    pos: Vector2 = ft.field(step=ROCKET_STEP, position=True)
    vel: Vector2 = ft.field(step=ROCKET_STEP * TICK_RATE)
    z: float = ft.field(min=0, max=1, step=HEIGHT_STEP)


class Lift(ft.Entity, predict="always"):
    """A platform that carries pawns between the two floors."""

    pos: Vector2 = ft.field(step=EFFECT_STEP, position=True)
    number: int  # its place in `Map.lifts`
    z: float = ft.field(default=0, min=0, max=1, step=HEIGHT_STEP, smooth=True)
    down_at: int = 0  # when its trip ends


class Pickup(ft.Entity):
    """A place where an item lies. Once taken, it is back at the tick `back_at`."""

    pos: Vector2 = ft.field(step=EFFECT_STEP, position=True)
    item: Item
    back_at: int = 0


class Score(ft.Entity):
    """One for each player. A player who has no pawn is a spectator."""

    frags: int = ft.field(default=0, min=0)
    deaths: int = 0


class Round(ft.Entity):
    """The one entity that says which round this is, and who has won it."""

    number: int = 1
    winner: ft.Player | None = None
    next_at: int = 0


class Blast(ft.Event):
    """A rocket exploded."""

    pos: Vector2 = ft.field(step=EFFECT_STEP)


class Hit(ft.Event):
    """A pawn took damage."""

    victim: ft.Player | None
    attacker: ft.Player | None
    damage: int


class Took(ft.Event):
    """A pawn took a pickup."""

    pos: Vector2 = ft.field(step=EFFECT_STEP)
    item: Item


class Death(ft.Event):
    """A pawn was killed."""

    pos: Vector2 = ft.field(step=EFFECT_STEP)
    victim: ft.Player | None
    killer: ft.Player | None


class Win(ft.Event):
    """A player won the round."""

    winner: ft.Player


class Said(ft.Event):
    """A line of chat, as everyone receives it."""

    speaker: ft.Player
    text: str = ft.field(max_length=MAX_CHAT_LENGTH)


class Say(ft.Message):
    """A line of chat, as its writer sends it."""

    text: str = ft.field(max_length=MAX_CHAT_LENGTH)


class Spectate(ft.Message):
    """Asks to watch, or to play again."""

    watching: bool


World = ft.World[Controls]
