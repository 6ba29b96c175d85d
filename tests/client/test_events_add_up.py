"""In random games, what a client was given, less what was cancelled, is what the server emitted.

`FORETICK_EVENT_SEEDS=1000` plays that many games in place of the usual few.
"""

import os
import random
from collections import Counter

import pytest

import foretick as ft
from foretick import lab
from foretick.client.prediction.modes import MODES

SEEDS = int(os.environ.get("FORETICK_EVENT_SEEDS", "8"))
PLAY_S, SETTLE_S = 6, 2.5
LINKS = [
    lab.Link(),
    lab.Link(rtt_ms=60, jitter_ms=5),
    lab.Link(rtt_ms=150, jitter_ms=20, loss=0.05),
    lab.Link(rtt_ms=300, jitter_ms=40, loss=0.15, reorder=0.05, duplicate=0.05),
]


class Controls(ft.Input):
    move: int = ft.field(default=0, min=-1, max=1)
    fire: bool = False
    throw: bool = ft.field(default=False, once=True)
    buy: int = ft.field(default=0, min=0, max=999, once=True)


class Pawn(ft.Entity):
    x: float = ft.field(default=0, position=True)
    ready_at: int = 0
    health: int = 10**6


class Bomb(ft.Entity):
    x: float = ft.field(default=0, position=True)
    fuse: int = 0


class Dust(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Told(ft.Event):
    by: ft.Player | None
    at: float  # The tick. As a float, it does not keep a prediction from standing in.
    began: float  # Each world has its own pawns, so the same event in the next is another.


class Shot(Told):
    pass


class Hit(Told):
    target: int = ft.field(exact=True)
    health: int


class Sound(Told):
    name: str


class Bought(Told):
    item: int


class Fair(ft.Game[Controls]):
    entities = (Pawn, Bomb, Dust)
    events = (Shot, Hit, Sound, Bought)
    tick_rate: int = 30
    snapshot_rate: float = 30.0
    predict_distance = 60

    period: int = 3
    fuse: int = 5
    vetoes: float = 0.0
    extras: float = 0.0
    dust: int = 0
    teams: bool = False
    is_open: bool = False
    began: int = 0

    log = []  # noqa: RUF012 (each event that the server emits, and the names of those it is for)
    secret = random.Random()

    def start(self, world):
        for place in range(self.dust):
            world.spawn(Dust(x=place))

    def join(self, world, player):
        world.spawn(Pawn(x=30 * player.id), owner=player)

    def can_see(self, world, player, entity):
        return not self.teams or entity.owner is None or (entity.owner.id - player.id) % 2 == 0

    def step(self, world, dt):
        for dust in world.all(Dust) if world.is_server else ():
            dust.x += self.secret.uniform(-1, 1)
        for pawn in world.all(Pawn) if self.is_open else ():
            self.act(world, pawn, dt)
        for bomb in world.all(Bomb):
            bomb.x += 90 * dt
            bomb.fuse -= 1
            if bomb.fuse <= 0:
                world.remove(bomb)
                self.tell(world, Sound, bomb, name="boom")

    def act(self, world, pawn, dt):
        controls = world.input(pawn)
        pawn.x += 120 * dt * controls.move
        if controls.fire and world.tick >= pawn.ready_at:
            pawn.ready_at = world.tick + self.period
            if not self.by_chance(world, self.vetoes):
                self.tell(world, Shot, pawn)
            for other in world.near(Pawn, (pawn.x,), 50):
                if other is not pawn and not self.by_chance(world, self.vetoes):
                    other.health -= 10 + self.by_chance(world, self.extras)
                    self.tell(world, Hit, pawn, target=other.id, health=other.health)
        if controls.throw and not self.by_chance(world, self.vetoes):
            bomb = world.spawn(Bomb(x=pawn.x, fuse=self.fuse), owner=pawn.owner, source=pawn)
            self.tell(world, Sound, bomb, name="fuse")
        if controls.buy and not self.by_chance(world, self.vetoes):
            self.tell(world, Bought, pawn, to=pawn.owner, item=controls.buy)
        if self.by_chance(world, self.extras / 3):
            self.tell(world, Sound, pawn, name="hurt")
            self.tell(world, Shot, pawn)

    def by_chance(self, world, share):
        return world.is_server and self.secret.random() < share

    def tell(self, world, cls, source, to=None, **fields):
        event = cls(by=source.owner, at=world.tick, began=self.began, **fields)
        world.emit(event, source=source, to=to)
        if world.is_server:
            seeing = [player for player in world.players if self.can_see(world, player, source)]
            self.log.append(
                (repr(event), cls, {player.name for player in ([to] if to else seeing)})
            )


class Seat:
    """A client that plays at random, and keeps what it was given."""

    def __init__(self, match, name, chance, share_inputs):
        self.name, self.chance, self.link = name, chance, chance.choice(LINKS)
        self.client = match.join(name, link=self.link, share_inputs=share_inputs)
        self.held = Controls()
        self.standing = {}  # Each event that was delivered and not cancelled, by its address.
        self.cancelled = []
        self.busy_until = self.cut_until = 0.0
        self.purchases = 0

    def meddle(self, now):
        chance = self.chance
        if chance.random() < 0.01:
            self.client.prediction = chance.choice(MODES)
        if chance.random() < 0.004:
            self.busy_until = now + chance.uniform(0.05, 0.5)
        if chance.random() < 0.004 and now > self.cut_until + 1:
            self.cut_until, self.client.link = now + chance.uniform(0.05, 0.5), lab.Link(loss=1)
        if chance.random() < 0.08:
            self.held = Controls(move=chance.randint(-1, 1), fire=chance.random() < 0.6)

    def frame(self, now, is_playing):
        if now >= self.cut_until and self.client.link is not self.link:
            self.client.link = self.link
        if now < self.busy_until:
            return
        controls = Controls()
        if is_playing:
            self.meddle(now)
            controls = Controls(move=self.held.move, fire=self.held.fire)
            controls.throw = self.chance.random() < 0.06
            if self.chance.random() < 0.06:
                controls.buy = self.purchases = self.purchases + 1
        view = self.client.update(controls)
        self.cancelled += [self.standing.pop(id(event)) for event in view.cancelled(Told)]
        self.standing |= {id(event): event for event in view.events(Told)}


def play(seed):
    chance = random.Random(seed)
    Fair.log.clear()
    Fair.secret.seed(seed)
    settings = {
        "tick_rate": chance.choice([20, 30, 30, 60]),
        "snapshot_rate": chance.choice([10, 20, 60]),
        "period": chance.choice([1, 2, 3, 6]),
        "fuse": chance.choice([1, 3, 12]),
        "vetoes": chance.choice([0, 0.1, 0.5]),
        "extras": chance.choice([0, 0.1, 0.3]),
        "dust": chance.choice([0, 60]),
        "teams": chance.random() < 0.3,
    }
    share_inputs, budget = chance.random() < 0.3, chance.choice([5000, 250_000])
    match = lab.Match(Fair(**settings), seed, max_byte_rate=budget, share_inputs=share_inputs)
    seats = [Seat(match, name, chance, share_inputs) for name in ("Ann", "Bob", "Cat")]
    frame_s, began = 1 / chance.choice([30, 60]), match.time
    restart_at = began
    while (now := match.time) < began + PLAY_S + SETTLE_S:
        if now >= restart_at:
            # A world must last until its settings have come, or the client may skip it.
            is_open = now < began + PLAY_S
            match.world.restart(Fair(**settings, is_open=is_open, began=match.world.tick))
            restart_at = now + chance.uniform(2.5, 6) if is_open else 10**6
            restart_at = (
                began + PLAY_S if is_open and restart_at > began + PLAY_S - 2 else restart_at
            )
        for seat in seats:
            seat.frame(now, now < began + PLAY_S)
        match.advance(frame_s)
    return seats


@pytest.mark.parametrize("seed", range(SEEDS))
def test_events_add_up_and_no_right_prediction_is_cancelled(seed):
    for seat in play(seed):
        sent = [(text, cls) for text, cls, names in Fair.log if seat.name in names]
        assert len(sent) > 10
        assert Counter(map(type, seat.standing.values())) == Counter(cls for _, cls in sent)
        unheard = Counter(text for text, _ in sent) - Counter(map(repr, seat.standing.values()))
        assert not [event for event in seat.cancelled if repr(event) in unheard]
