"""A shooting gallery with a bit of everything. Each aimed input notes all that its player saw."""

import math

import foretick as ft
from tests.games.playing import Table

SPEED = 5.0
NOTES = []  # (is_server, tick, player's name, controls' fields, what was seen, the present)


class Controls(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)
    y: int = ft.field(default=0, min=-1, max=1)
    frame: int = 0  # Which frame made this input, so that a test can find its view.
    fire: bool = ft.field(default=False, once=True, aimed=True)
    hold: bool = ft.field(default=False, aimed=True)
    charge: int = ft.field(default=0, min=0, max=100, once=True, aimed=True)
    look: bool = ft.field(default=False, once=True)  # It asks for a view, and is not aimed.
    blink: bool = ft.field(default=False, once=True)
    throw: bool = ft.field(default=False, once=True)


class Placed(ft.Entity):
    pos: tuple[float, float] = ft.field(default=(0, 0), step=1 / 1024, position=True)


class Pawn(Placed):
    vel: tuple[float, float] = ft.field(default=(0, 0), step=1 / 1024)
    turn: tuple[float, float, float, float] = ft.field(default=(1, 0, 0, 0), rotation=True)
    heading: float = ft.field(default=0, wrap=360)
    riding: int | None = ft.field(default=None, attached=True)
    ammo: int = ft.field(default=0, private=True)
    bag: list[int] = ft.field(default=[], max_length=50)
    is_cloaked: bool = False
    deaths: int = 0


class Hat(Placed):
    on: int | None = ft.field(default=None, attached=True)


class Lift(Placed):
    pass


class Disc(Placed):
    until: int = 0


class Balloon(Placed, predict="never"):
    pass


class Drone(Placed):
    pass


class Board(ft.Entity):
    tiles: ft.Grid[int] = ft.field(min=0, max=15)


class Gallery(ft.Game[Controls]):
    entities = (Pawn, Hat, Lift, Disc, Balloon, Drone, Board)
    predict_distance = 6.0
    tick_rate: int = 30
    snapshot_rate: float = 240
    view_distance: float = math.inf
    balloons: int = 1
    drones: int = 0
    bots: int = 0
    notes_predictions: bool = False

    def start(self, world):
        world.spawn(Lift(pos=(0, 4)))
        world.spawn(Board(tiles=ft.Grid((8, 8), 1)))
        for number in range(self.balloons):
            world.spawn(Balloon(pos=(number % 10, -5 - number // 10)))
        for number in range(self.drones):
            world.spawn(Drone(pos=(number % 20, 6 + number // 20)))
        for number in range(self.bots):
            world.add_bot(f"Bot {number}")

    def join(self, world, player):
        pawn = world.spawn(Pawn(pos=(4 * (player.id - 1), 0), ammo=9, bag=[1]), owner=player)
        world.spawn(Hat(pos=pawn.pos, on=pawn.id))

    def on_bot(self, world, player):
        return Controls(x=1 - 2 * (world.tick // 20 % 2), fire=world.tick % 10 == 0)

    def step(self, world, dt):
        seconds = world.tick / self.tick_rate
        for lift in world.all(Lift):
            before, lift.pos = lift.pos, (5 * math.sin(seconds), 4)
            for pawn in world.all(Pawn):
                if pawn.riding == lift.id:
                    pawn.pos = (pawn.pos[0] + lift.pos[0] - before[0], pawn.pos[1])
        for balloon in world.all(Balloon):
            balloon.pos = (balloon.pos[0] + 3 * math.cos(seconds + balloon.id) * dt, balloon.pos[1])
        for drone in world.all(Drone):  # Only the server knows where each is going.
            turn = drone.id * (world.tick // 8) if world.is_server else drone.id
            drone.pos = (drone.pos[0] + 3 * math.cos(turn) * dt, drone.pos[1] + math.sin(turn) * dt)
        for disc in world.all(Disc):
            disc.pos = (disc.pos[0], disc.pos[1] + 6 * dt)
            if world.tick >= disc.until:
                world.remove(disc)
        for pawn in world.all(Pawn):
            self.move(world, pawn, world.input(pawn), dt)
        for hat in world.all(Hat):
            if wearer := world.get(Pawn, hat.on):
                hat.pos = (wearer.pos[0], wearer.pos[1] + 0.5)
        for pawn in world.all(Pawn):
            controls = world.input(pawn)
            if controls.fire or controls.hold or controls.charge or controls.look:
                self.shoot(world, pawn, controls)

    def move(self, world, pawn, controls, dt):
        grip = 1 - math.exp(-12 * dt)
        wish = SPEED * controls.x, SPEED * controls.y
        pawn.vel = tuple(v + (w - v) * grip for v, w in zip(pawn.vel, wish, strict=True))
        pawn.pos = tuple(p + v * dt for p, v in zip(pawn.pos, pawn.vel, strict=True))
        pawn.heading += 200 * controls.x * dt
        half = math.radians(pawn.heading) / 2
        pawn.turn = (math.cos(half), 0, 0, math.sin(half))
        if controls.blink:
            pawn.pos = (pawn.pos[0], 3 - pawn.pos[1])
            world.teleport(pawn)
        if controls.throw:
            disc = Disc(pos=pawn.pos, until=world.tick + self.tick_rate)
            world.spawn(disc, owner=pawn.owner, source=pawn)

    def shoot(self, world, pawn, controls):
        if not (world.is_server or self.notes_predictions):
            return
        seen = describe(world.as_seen_by(pawn))
        asked = controls.frame, controls.fire, controls.hold, controls.charge
        NOTES.append((world.is_server, world.tick, pawn.owner.name, asked, seen, describe(world)))


def describe(source):
    """By id, the fields of each entity in a view or a world."""
    return {
        entity.id: {"type": type(entity), "owner": entity.owner}
        | {field.name: _plain(getattr(entity, field.name)) for field in entity._declaration.fields}
        for entity in source.all(ft.Entity)
    }


def _plain(value):
    return value[...] if isinstance(value, ft.Grid) else value[:] if type(value) is list else value


def gap(seen, drawn):
    """How far the worst-placed entity is from where it was drawn, or infinity if one is missing."""
    if seen.keys() != drawn.keys():
        return math.inf
    return max(math.dist(seen[id]["pos"], drawn[id]["pos"]) for id in seen if "pos" in seen[id])


def dodging(seed, fps=60, **more):
    """Controls that turn a few times a second, and stay near where they began."""

    def controls(frame):
        beat = int(frame / fps * (2.3 + seed / 5))
        x, y = (1, -1, -1, 1, 0, 1, -1, 0)[(beat + seed) % 8], (1, 0, -1, 0, -1, 1)[beat % 6]
        return Controls(x=x, y=y, **{name: rule(frame) for name, rule in more.items()})

    return controls


class Range(Table):
    """A table at which each input says which of its client's frames made it."""

    def __init__(self, game=None, **options):
        NOTES.clear()
        super().__init__(game or Gallery(), **options)

    def frames(self, seconds, **controls):
        def numbered(name, held):
            def at(frame):
                made = held(frame) if callable(held) else held
                made.frame = len(self.views[name])
                return made

            return at

        return super().frames(seconds, **{n: numbered(n, held) for n, held in controls.items()})

    def notes(self, name, is_server=True):
        """For each aimed input: its fields, what was seen, what was drawn, and the present."""
        return [
            (asked, seen, describe(self.views[name][asked[0] - 1]), present)
            for side, _, who, asked, seen, present in NOTES
            if side == is_server and who == name
        ]

    def gaps(self, name):
        return sorted(gap(seen, drawn) for _, seen, drawn, _ in self.notes(name))

    def pawn(self, name):
        return self.owned(name, Pawn)

    @property
    def shots(self):
        return self.match._server.shots
