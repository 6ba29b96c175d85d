"""Two teams dig for ore, in a mine that is still there tomorrow.

Run it to host, or run it with the host's invite to join. T changes team, and Enter says that you
are ready. The arrows walk and dig, and the host pauses with P.
"""

import argparse
import enum
import random
from pathlib import Path

import pygame
from pygame import Color, Surface, Vector2

import foretick as ft

FOLDER = Path.home() / ".foretick-mine"
COLUMNS, ROWS, SKY_ROWS = 30, 90, 5
SPEED = 6  # tiles a second


class Tile(enum.Enum):
    AIR = enum.auto()
    DIRT = enum.auto()
    STONE = enum.auto()
    IRON = enum.auto()
    GOLD = enum.auto()
    GEM = enum.auto()


DIG_SECONDS = {Tile.DIRT: 0.15, Tile.STONE: 0.5, Tile.IRON: 0.6, Tile.GOLD: 0.8, Tile.GEM: 1.2}
POINTS = {Tile.IRON: 1, Tile.GOLD: 5, Tile.GEM: 20}


class Controls(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)
    y: int = ft.field(default=0, min=-1, max=1)


class Choose(ft.Message):
    team: int = ft.field(min=0, max=1)
    ready: bool


class TogglePause(ft.Message):
    pass


class Dug(ft.Event):
    cell: tuple[int, int]
    tile: Tile


class Miner(ft.Entity):
    pos: Vector2 = ft.field(position=True)
    team: int = 0
    ready: bool = False
    effort: float = 0  # the seconds spent on the tile ahead
    bag: dict[Tile, int] = ft.field(default={}, max_length=len(POINTS), private=True)


class Cave(ft.Entity):
    tiles: ft.Grid[Tile]
    is_open: bool = False
    scores: list[int] = ft.field(default=[0, 0], max_length=2)


class Locker(ft.Entity):
    """What a player had when they left. It has no owner, so it stays."""

    account: str
    team: int
    bag: dict[Tile, int] = ft.field(max_length=len(POINTS))


class Mine(ft.Game[Controls]):
    entities = (Miner, Cave, Locker)
    events = (Dug,)
    messages = (Choose, TogglePause)

    def start(self, world: ft.World[Controls]) -> None:
        tiles, dice = ft.Grid((COLUMNS, ROWS), Tile.AIR), world.random()
        for y in range(SKY_ROWS, ROWS):
            for x in range(COLUMNS):
                depth = y - SKY_ROWS + dice.uniform(0, 3)
                rock = Tile.DIRT if depth < 8 else Tile.STONE
                choices = [rock, Tile.IRON, Tile.GOLD, Tile.GEM]
                tiles[x, y] = dice.choices(choices, [100, 6, depth / 5, depth / 15])[0]
        world.spawn(Cave(tiles=tiles))

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        pos = Vector2(world.random().randrange(8, COLUMNS - 8), SKY_ROWS - 1)
        miner = world.spawn(Miner(pos=pos, team=player.id % 2), owner=player)
        for locker in world.all(Locker):
            if locker.account == player.account:
                miner.team, miner.bag = locker.team, locker.bag.copy()
                world.remove(locker)

    def leave(self, world: ft.World[Controls], player: ft.Player) -> None:
        for miner in world.all(Miner):
            if miner.owner == player:
                world.spawn(Locker(account=player.account, team=miner.team, bag=miner.bag.copy()))
                world.remove(miner)

    def can_see(self, world: ft.World[Controls], player: ft.Player, entity: ft.Entity) -> bool:
        return not isinstance(entity, Locker)  # Accounts are nobody else's business.

    def on_message(self, world: ft.World[Controls], player: ft.Player, message: ft.Message) -> None:
        if isinstance(message, Choose):
            for miner in world.all(Miner):
                if miner.owner == player and not miner.ready:
                    miner.team, miner.ready = message.team, message.ready
        elif player.is_host and world.paused:
            world.resume()
        elif player.is_host:
            world.pause()
            world.save()

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match

    def step(self, world: ft.World[Controls], dt: float) -> None:
        miners = world.all(Miner)
        for cave in world.all(Cave):
            if world.is_server and miners and all(miner.ready for miner in miners):
                cave.is_open = True
            for miner in miners:
                self.move(world, cave, miner, dt)

    def move(self, world: ft.World[Controls], cave: Cave, miner: Miner, dt: float) -> None:
        """A miner walks from the middle of one tile to that of the next, or digs it."""
        controls = world.input(miner)
        here = round(miner.pos.x), round(miner.pos.y)
        x = here[0] + controls.x
        y = here[1] if controls.x else here[1] + controls.y
        is_inside = 0 <= x < COLUMNS and SKY_ROWS - 1 <= y < ROWS
        is_free = is_inside and cave.tiles[x, y] is Tile.AIR
        miner.pos.move_towards_ip((x, y) if is_free else here, SPEED * dt)
        if is_inside and not is_free and cave.is_open and miner.ready:
            self.dig(world, cave, miner, (x, y), dt)
        else:
            miner.effort = 0

    def dig(
        self, world: ft.World[Controls], cave: Cave, miner: Miner, cell: tuple[int, int], dt: float
    ) -> None:
        tile = cave.tiles[cell]
        miner.effort += dt
        if miner.effort >= DIG_SECONDS[tile]:
            cave.tiles[cell], miner.effort = Tile.AIR, 0
            world.emit(Dug(cell=cell, tile=tile), source=miner)
            if tile in POINTS:
                miner.bag[tile] = miner.bag.get(tile, 0) + 1
                cave.scores[miner.team] += POINTS[tile]


def opening(place: int) -> list[ft.Message]:
    """Gets past the lobby, in `foretick check examples/mine.py:Mine --opening opening`."""
    return [Choose(team=place % 2, ready=True)]


TILE = 32  # pixels
WIDTH, HEIGHT = COLUMNS * TILE, 600
TEAMS = [("Red", Color("#f2695c")), ("Blue", Color("#58aef5"))]
COLOURS = {
    Tile.AIR: Color("#2b2028"),
    Tile.DIRT: Color("#8f6240"),
    Tile.STONE: Color("#666a7a"),
    Tile.IRON: Color("#e3c3ad"),
    Tile.GOLD: Color("#ffd045"),
    Tile.GEM: Color("#52f0c8"),
}


def pixels(pos: Vector2 | tuple[int, int]) -> Vector2:
    """The middle of a tile."""
    return (Vector2(pos) + Vector2(0.5, 0.5)) * TILE


def draw_ore(surface: Surface, tile: Tile, at: Vector2, size: int) -> None:
    across, down = Vector2(size, 0), Vector2(0, size)
    top, right, bottom, left = at - down, at + across, at + down, at - across
    pygame.draw.polygon(surface, COLOURS[tile].lerp("black", 0.25), [top, right, bottom, left])
    pygame.draw.polygon(surface, COLOURS[tile], [top, right, at, left])


def draw_tile(ground: Surface, x: int, y: int, tile: Tile) -> None:
    square = pygame.Rect(x * TILE, y * TILE, TILE, TILE)
    dice = random.Random(x * ROWS + y)  # A tile looks the same whenever it is drawn.
    rock = Tile.DIRT if y < SKY_ROWS + 6 else Tile.STONE
    colour = COLOURS[rock if tile in POINTS else tile].lerp("black", dice.uniform(0, 0.1))
    ground.fill(colour, square)
    for _ in range(3):
        spot = pixels((x, y)) + Vector2(dice.uniform(-9, 9), dice.uniform(-9, 9))
        if tile in POINTS:
            draw_ore(ground, tile, spot, dice.randint(4, 6))
        else:
            pygame.draw.circle(ground, colour.lerp("black", 0.15), spot, dice.randint(2, 4))
    if y == SKY_ROWS and tile is not Tile.AIR:
        ground.fill("#6fbf50", (square.x, square.y, TILE, 7))


def draw_sky(ground: Surface) -> None:
    horizon = SKY_ROWS * TILE
    ground.set_clip((0, 0, WIDTH, horizon))
    for y in range(horizon):
        ground.fill(Color("#5f9fe0").lerp("#ffe0b8", y / horizon), (0, y, WIDTH, 1))
    for x, radius in [(90, 190), (380, 220), (660, 180), (900, 210)]:
        pygame.draw.circle(ground, "#9cc6a0", (x, horizon + 150), radius)
    ground.set_clip(None)


class Window:
    def __init__(self) -> None:
        self.screen = pygame.display.set_mode((WIDTH, HEIGHT))
        self.font = pygame.Font(None, 26)
        self.ground = Surface((WIDTH, ROWS * TILE))
        self.camera = Vector2()
        self.chips: list[tuple[Vector2, Vector2, Color]] = []  # position, velocity and colour
        draw_sky(self.ground)

    def draw(self, view: ft.View, cave: Cave, me: Miner) -> None:
        self.camera.y = pygame.math.clamp(pixels(me.pos).y - HEIGHT * 0.6, 0, ROWS * TILE - HEIGHT)
        self.screen.blit(self.ground, -self.camera)
        self.draw_chips(view)
        for miner in view.all(Miner):
            self.draw_miner(miner)
        self.draw_scores(cave, me)
        if view.paused:
            self.draw_panel([("Paused", Color("white"))])
        elif not (cave.is_open and me.ready):
            self.draw_lobby(view)
        pygame.display.flip()

    def update_ground(self, view: ft.View, cave: Cave) -> None:
        """Draws every tile when the cave appears, and after that only those that changed."""
        if view.appeared(Cave):
            for x in range(COLUMNS):
                for y in range(SKY_ROWS, ROWS):
                    draw_tile(self.ground, x, y, cave.tiles[x, y])
        for x, y in cave.tiles.changed:
            draw_tile(self.ground, x, y, cave.tiles[x, y])

    def draw_chips(self, view: ft.View) -> None:
        for dug in view.events(Dug):
            for _ in range(10):
                velocity = Vector2(random.uniform(-2, 2), random.uniform(-4, 0))
                self.chips.append((pixels(dug.cell), velocity, COLOURS[dug.tile]))
        for pos, velocity, colour in self.chips:
            velocity.y += 0.3
            pos += velocity
            pygame.draw.circle(self.screen, colour, pos - self.camera, 3)
        self.chips = [chip for chip in self.chips if chip[1].y < 4]

    def draw_miner(self, miner: Miner) -> None:
        at, colour = pixels(miner.pos) - self.camera, TEAMS[miner.team][1]
        hand, swing = at + Vector2(8, 6), 20 + miner.effort * 600 % 90
        tip = hand + Vector2(0, -16).rotate(swing)
        blade = Vector2(6, 0).rotate(swing)
        pygame.draw.line(self.screen, "burlywood", hand, tip, 3)
        pygame.draw.line(self.screen, "gainsboro", tip - blade, tip + blade, 3)
        pygame.draw.rect(self.screen, colour, (at - (9, 1), (18, 17)), border_radius=5)
        pygame.draw.circle(self.screen, "#ffd9b3", at - (0, 6), 8)
        pygame.draw.ellipse(self.screen, "#ffc93c", (at - (10, 16), (20, 9)))
        for eye in (-3, 3):
            pygame.draw.circle(self.screen, "gray15", at + Vector2(eye, -4), 1)
        self.write(miner.owner.name if miner.owner else "", at - (0, 28), Color("white"))

    def draw_scores(self, cave: Cave, me: Miner) -> None:
        self.screen.fill("#1c1822", (0, HEIGHT - 36, WIDTH, 36))
        for team, (name, colour) in enumerate(TEAMS):
            self.write(f"{name} {cave.scores[team]}", Vector2(60 + 110 * team, HEIGHT - 18), colour)
        for place, tile in enumerate(POINTS):
            at = Vector2(WIDTH - 230 + 80 * place, HEIGHT - 18)
            draw_ore(self.screen, tile, at, 9)
            self.write(str(me.bag.get(tile, 0)), at + Vector2(30, 0), Color("white"))

    def draw_lobby(self, view: ft.View) -> None:
        lines = [("T changes team. Enter says that you are ready.", Color("white"))]
        for miner in view.all(Miner):
            name = miner.owner.name if miner.owner else ""
            lines.append(
                (f"{name} is {'ready' if miner.ready else 'choosing'}", TEAMS[miner.team][1])
            )
        self.draw_panel(lines)

    def draw_panel(self, lines: list[tuple[str, Color]]) -> None:
        panel = pygame.Rect(WIDTH / 2 - 240, 240, 480, 32 * len(lines) + 32)
        pygame.draw.rect(self.screen, "#1c1822", panel, border_radius=12)
        for place, (text, colour) in enumerate(lines):
            self.write(text, Vector2(panel.centerx, panel.top + 32 + 32 * place), colour)

    def write(self, text: str, at: Vector2, colour: Color) -> None:
        image = self.font.render(text, True, colour)
        self.screen.blit(image, image.get_rect(center=at))


def on_key(client: ft.Client[Mine], me: Miner, key: int) -> None:
    if key == pygame.K_t:
        client.send(Choose(team=1 - me.team, ready=False))
    elif key == pygame.K_RETURN:
        client.send(Choose(team=me.team, ready=True))
    elif key == pygame.K_p:
        client.send(TogglePause())


def play(client: ft.Client[Mine]) -> None:
    print("Invite:", client.invite)
    pygame.init()
    window, clock = Window(), pygame.Clock()
    while True:
        keys = pygame.key.get_pressed()
        x, y = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT], keys[pygame.K_DOWN] - keys[pygame.K_UP]
        view = client.update(Controls(x=x, y=y))
        me = view.mine(Miner)
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return
            if event.type == pygame.KEYDOWN and me:
                on_key(client, me, event.key)
        for cave in view.all(Cave):
            window.update_ground(view, cave)
            if me:
                window.draw(view, cave, me)
        clock.tick(60)


def connect(invite: str | None, name: str) -> ft.Client[Mine]:
    FOLDER.mkdir(exist_ok=True)
    identity = FOLDER / f"{name}.identity"
    if invite:
        return ft.join(Mine, invite, name=name, identity=identity)
    return ft.host(Mine(), name=name, identity=identity, save=FOLDER / "world.save")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("invite", nargs="?", help="the host's; leave it out to host")
    parser.add_argument("--name", help="each name has its own identity, and so its own bag")
    arguments = parser.parse_args()
    name = arguments.name or ("Guest" if arguments.invite else "Host")
    try:
        with connect(arguments.invite, name) as client:
            play(client)
    except ft.Disconnected as error:
        print(error.reason)
