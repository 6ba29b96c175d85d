"""A first-person deathmatch in Panda3D. Run it to host, or with the host's invite to join.

Click to take the mouse, and Escape to free it. WASD or the arrows run, Space jumps, and the left
button fires. A shot is judged in `world.as_seen_by`, so it hits what was under the crosshair.
"""

import math
import sys
from typing import NamedTuple

from direct.gui.OnscreenText import OnscreenText
from direct.showbase.ShowBase import ShowBase
from direct.task import Task
from panda3d.core import (
    AmbientLight,
    DirectionalLight,
    GraphicsWindow,
    LineSegs,
    NodePath,
    Quat,
    TextNode,
    Vec3,
    Vec4,
    WindowProperties,
)

import foretick as ft

SPEED, JUMP, GRAVITY, STEP_UP = 5.0, 7.0, 20.0, 0.4  # in metres and seconds
EYE, HEAD_RADIUS, BODY = Vec3(0, 0, 1.6), 0.18, Vec3(0.6, 0.6, 1.4)
HALF_WIDTH, RANGE, RELOAD_S = 14.0, 60.0, 0.15
DEGREES_A_PIXEL = 0.12


class Box(NamedTuple):
    base: Vec3  # the middle of its underside
    size: Vec3

    def is_over(self, point: Vec3, margin: float) -> bool:
        return all(abs(point[a] - self.base[a]) < self.size[a] / 2 + margin for a in (0, 1))

    def distance_along(self, origin: Vec3, direction: Vec3) -> float:
        """How far a ray goes before it enters the box, or infinity."""
        low, enters, leaves = self.base - Vec3(self.size.xy / 2, 0), 0.0, math.inf
        for axis in range(3):
            speed = direction[axis] or 1e-9
            ends = [(low[axis] + side - origin[axis]) / speed for side in (0, self.size[axis])]
            enters, leaves = max(enters, min(ends)), min(leaves, max(ends))
        return enters if enters <= leaves else math.inf


FLOOR = Box(Vec3(0, 0, -1), Vec3(2 * HALF_WIDTH + 1, 2 * HALF_WIDTH + 1, 1))
CRATES = [Box(Vec3(x, y, 0), Vec3(2, 2, 1.1)) for x in (-7, 7) for y in (-7, 7)]
WALLS = [Box(Vec3(x, 0, 0), Vec3(0.6, 5, 2.6)) for x in (-9, 9)]
DECK = Vec3(3, 3, 0.9)


class Controls(ft.Input):
    forward: int = ft.field(default=0, min=-1, max=1)
    right: int = ft.field(default=0, min=-1, max=1)
    yaw: float = ft.field(default=0, step=1 / 64, wrap=360)  # the camera's angles, not their change
    pitch: float = ft.field(default=0, step=1 / 64, min=-89, max=89)
    jump: bool = ft.field(default=False, once=True)
    fire: bool = ft.field(default=False, aimed=True)


class Soldier(ft.Entity):
    pos: Vec3 = ft.field(step=1 / 256, position=True)
    vel: Vec3 = ft.field(default=Vec3(0, 0, 0), step=1 / 256)
    yaw: float = ft.field(default=0, step=1 / 4, wrap=360)  # for others to draw
    riding: int | None = ft.field(default=None, attached=True)
    health: int = 100
    kills: int = 0
    deaths: int = 0
    loaded_at_tick: int = 0


class Platform(ft.Entity):
    pos: Vec3 = ft.field(default=Vec3(0, 0, 0), step=1 / 256, position=True)


class Shot(ft.Event):
    start: Vec3
    end: Vec3


class Hit(ft.Event):
    victim_id: int = ft.field(exact=True)
    is_headshot: bool


def facing(yaw: float, pitch: float = 0) -> Quat:
    quat = Quat()
    quat.set_hpr(Vec3(yaw, pitch, 0))
    return quat


def distance_to_head(soldier: Soldier, origin: Vec3, direction: Vec3) -> float:
    to_head = soldier.pos + EYE - origin
    along = to_head.dot(direction)
    is_hit = along > 0 and (to_head - direction * along).length() <= HEAD_RADIUS
    return along if is_hit else math.inf


class Rifles(ft.Game[Controls]):
    entities = (Soldier, Platform)
    events = (Shot, Hit)
    bots: int = ft.field(default=3, min=0, max=15)

    def start(self, world: ft.World[Controls]) -> None:
        world.spawn(Platform())
        for number in range(self.bots):
            world.add_bot(f"Bot {number + 1}")

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Soldier(pos=self.spawn_point(world)), owner=player)

    def spawn_point(self, world: ft.World[Controls]) -> Vec3:
        return facing(world.random().uniform(0, 360)).get_forward() * (HALF_WIDTH - 1)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for platform in world.all(Platform):
            before = Vec3(platform.pos)
            platform.pos.y = 8 * math.sin(0.4 * world.tick / self.tick_rate)
            for soldier in world.all(Soldier):
                if soldier.riding == platform.id:
                    soldier.pos += platform.pos - before
        for soldier in world.all(Soldier):
            self.move(world, soldier, dt)
            if world.input(soldier).fire and world.tick >= soldier.loaded_at_tick:
                soldier.loaded_at_tick = world.tick + math.ceil(RELOAD_S * self.tick_rate)
                self.shoot(world, soldier)

    def move(self, world: ft.World[Controls], soldier: Soldier, dt: float) -> None:
        controls, pos, vel = world.input(soldier), soldier.pos, soldier.vel
        soldier.yaw = controls.yaw
        wish = facing(controls.yaw).xform(Vec3(controls.right, controls.forward, 0).normalized())
        vel += Vec3((wish * SPEED - vel).xy, 0) * (1 - math.exp(-10 * dt))
        boxes: list[tuple[Box, int | None]] = [(box, None) for box in [FLOOR, *CRATES, *WALLS]]
        boxes += [(Box(platform.pos, DECK), platform.id) for platform in world.all(Platform)]
        for axis in (0, 1):
            inside = [box for box, _ in boxes if box.is_over(pos, BODY.x / 2)]
            before = pos[axis]
            pos[axis] = max(-HALF_WIDTH, min(before + vel[axis] * dt, HALF_WIDTH))
            for box, _ in boxes:
                is_entered = box not in inside and box.is_over(pos, BODY.x / 2)
                if is_entered and box.size.z + box.base.z > pos.z + STEP_UP:
                    pos[axis], vel[axis] = before, 0
        under = [(b.base.z + b.size.z, id) for b, id in boxes if b.is_over(pos, BODY.x / 2)]
        ground, carrier_id = max(under, key=lambda each: each[0])
        pos.z += (vel.z - GRAVITY * dt / 2) * dt
        vel.z -= GRAVITY * dt
        soldier.riding = carrier_id
        if pos.z <= ground:
            pos.z, vel.z = ground, JUMP * controls.jump

    def shoot(self, world: ft.World[Controls], shooter: Soldier) -> None:
        """The eye, the cover and the targets all come from the view that the shooter aimed at."""
        controls, seen = world.input(shooter), world.as_seen_by(shooter)
        origin = (seen.get(Soldier, shooter.id) or shooter).pos + EYE
        direction = facing(controls.yaw, controls.pitch).get_forward()
        cover = [FLOOR, *CRATES, *WALLS, *[Box(each.pos, DECK) for each in seen.all(Platform)]]
        reach = min(RANGE, *[box.distance_along(origin, direction) for box in cover])
        target, is_headshot = None, False
        for other in seen.all(Soldier):
            to_head = distance_to_head(other, origin, direction)
            distance = min(to_head, Box(other.pos, BODY).distance_along(origin, direction))
            if other.id != shooter.id and distance < reach:
                reach, target, is_headshot = distance, other, distance == to_head
        muzzle = origin + facing(controls.yaw, controls.pitch).xform(Vec3(0.25, 0.9, -0.3))
        world.emit(Shot(start=Vec3(muzzle), end=origin + direction * reach), source=shooter)
        victim = target and world.get(Soldier, target.id)
        if target is None or victim is None or victim.deaths != target.deaths or victim.health <= 0:
            return  # It missed, or the one in the view has died since.
        hit = Hit(victim_id=victim.id, is_headshot=is_headshot)
        world.emit(hit, source=shooter, to=[shooter.owner] if shooter.owner else [])
        victim.health -= 50 if is_headshot else 20
        if victim.health <= 0 and world.is_server:  # A death must never be taken back.
            shooter.kills += 1
            victim.pos, victim.health, victim.riding = self.spawn_point(world), 100, None
            victim.deaths += 1
            world.teleport(victim)

    def on_bot(self, world: ft.World[Controls], player: ft.Player) -> Controls:
        """It circles the nearest soldier, and fires in bursts with a wandering aim."""
        me = next(each for each in world.all(Soldier) if each.owner == player)
        gaps = [each.pos - me.pos for each in world.all(Soldier) if each is not me]
        gap = min(gaps, key=Vec3.length, default=Vec3(0, 1, 0))
        time = world.tick / self.tick_rate + 1.7 * player.id
        return Controls(
            forward=1 if gap.length() > 7 else 0,
            right=1 if math.sin(1.3 * time) > 0 else -1,
            yaw=math.degrees(math.atan2(-gap.x, gap.y)) + 7 * math.sin(3 * time),
            pitch=math.degrees(math.atan2(gap.z - 0.5, gap.xy.length())),
            jump=world.tick % 70 == player.id % 70,
            fire=time % 2 < 0.5,
        )

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match


KEYS = {"w": "arrow_up", "a": "arrow_left", "s": "arrow_down", "d": "arrow_right"}


class Window(ShowBase):
    def __init__(self, client: ft.Client[Rifles]) -> None:
        super().__init__()
        self.client = client
        self.nodes: dict[int, NodePath] = {}
        self.held: set[str] = set()
        self.pressed: set[str] = set()  # since the last frame, so that no quick click is lost
        self.yaw = self.pitch = 0.0
        self.has_mouse = False
        self.last_hit: Hit | None = None
        self.hit_at_tick = 0.0
        for name, key in [*KEYS.items(), *zip(KEYS, KEYS, strict=True), ("jump", "space")]:
            self.listen(key, name)
        self.listen("mouse1", "fire")
        self.accept("escape", self.take_mouse, [False])
        self.build_scene()
        self.task_mgr.add(self.frame)

    def listen(self, key: str, name: str) -> None:
        def press() -> None:
            self.held.add(name)
            self.pressed.add(name)

        self.accept(key, press)
        self.accept(f"{key}-up", self.held.discard, [name])

    def build_scene(self) -> None:
        self.disable_mouse()
        self.set_background_color(0.55, 0.7, 0.9, 1)
        self.camLens.set_fov(85)
        self.camLens.set_near(0.1)
        sun, sky = DirectionalLight("sun"), AmbientLight("sky")
        sun.direction, sky.color = Vec3(1, 2, -3), Vec4(0.45, 0.45, 0.5, 1)
        for light in sun, sky:
            self.render.set_light(self.render.attach_new_node(light))
        self.add_box(self.render, FLOOR, (0.3, 0.4, 0.3))
        for box in CRATES + WALLS:
            self.add_box(self.render, box, (0.6, 0.45, 0.3) if box in CRATES else (0.6, 0.6, 0.6))
        OnscreenText("+", pos=(0, -0.022), scale=0.09, fg=(1, 1, 1, 1))
        self.marker = OnscreenText("><", pos=(0, -0.035), scale=0.14)
        self.scores = OnscreenText(
            parent=self.a2dTopLeft, pos=(0.05, -0.1), scale=0.07, align=TextNode.A_left
        )

    def add_box(self, parent: NodePath, box: Box, colour: tuple[float, float, float]) -> None:
        node = self.loader.load_model("models/box", okMissing=False)
        node.set_pos_hpr_scale(box.base - Vec3(box.size.xy / 2, 0), Vec3(0), box.size)
        node.set_texture_off(1)
        node.set_color(*colour, 1)
        node.reparent_to(parent)

    def take_mouse(self, takes: bool) -> None:
        if isinstance(self.win, GraphicsWindow):
            self.has_mouse = takes
            self.win.request_properties(WindowProperties(cursor_hidden=takes))
            self.win.move_pointer(0, self.win.get_x_size() // 2, self.win.get_y_size() // 2)

    def read_controls(self) -> Controls:
        """The angles are kept here and never read from the view, which would make them lag."""
        if self.has_mouse and isinstance(self.win, GraphicsWindow):
            pointer, x, y = self.win.get_pointer(0), *self.win.size // 2
            if self.win.move_pointer(0, x, y):
                self.yaw -= (pointer.x - x) * DEGREES_A_PIXEL
                self.pitch = max(-89, min(self.pitch - (pointer.y - y) * DEGREES_A_PIXEL, 89))
        elif "fire" in self.pressed:
            self.take_mouse(True)
        down, pressed, self.pressed = self.held | self.pressed, self.pressed, set()
        return Controls(
            forward=("w" in down) - ("s" in down),
            right=("d" in down) - ("a" in down),
            yaw=self.yaw,
            pitch=self.pitch,
            jump="jump" in pressed,
            fire="fire" in down,
        )

    def frame(self, task: Task.Task) -> int:
        view = self.client.update(self.read_controls())
        for entity in view.vanished:
            self.nodes.pop(entity.id).remove_node()
        for entity in view.appeared:
            self.nodes[entity.id] = self.model_of(entity)
        for platform in view.all(Platform):
            self.nodes[platform.id].set_pos(platform.pos)
        for soldier in view.all(Soldier):
            self.nodes[soldier.id].set_pos_hpr(soldier.pos, Vec3(soldier.yaw, 0, 0))
        if me := view.mine(Soldier):
            self.camera.set_pos_hpr(me.pos + EYE, Vec3(self.yaw, self.pitch, 0))
            lines = [
                f"{s.owner.name}  {s.kills} : {s.deaths}" for s in view.all(Soldier) if s.owner
            ]
            self.scores.text = "\n".join([f"Health {max(0, me.health)}", "", *lines])
        for shot in view.events(Shot):
            self.draw_tracer(shot)
        self.draw_marker(view)
        return Task.cont

    def model_of(self, entity: ft.Entity) -> NodePath:
        node = self.render.attach_new_node("entity")
        if isinstance(entity, Platform):
            self.add_box(node, Box(Vec3(0), DECK), (0.8, 0.7, 0.2))
        elif entity.owner != self.client.player:
            self.add_box(node, Box(Vec3(0), BODY), (0.8, 0.25, 0.2))
            self.add_box(node, Box(Vec3(0.25, 0.5, 1.2), Vec3(0.08, 0.8, 0.1)), (0.1, 0.1, 0.1))
            head = self.loader.load_model("models/smiley", okMissing=False)
            head.set_pos_hpr_scale(EYE, Vec3(180, 0, 0), Vec3(HEAD_RADIUS))
            head.reparent_to(node)
        return node

    def draw_tracer(self, shot: Shot) -> None:
        line = LineSegs()
        line.set_color(1, 0.9, 0.4)
        line.move_to(shot.start)
        line.draw_to(shot.end)
        node = self.render.attach_new_node(line.create())
        node.set_light_off()
        self.do_method_later(0.08, NodePath.remove_node, "tracer", [node])

    def draw_marker(self, view: ft.View) -> None:
        """It shows at once, on the prediction, and goes if the server does not agree."""
        for hit in view.events(Hit):
            self.last_hit, self.hit_at_tick = hit, view.tick
            self.marker.fg = Vec4(1, 0.1, 0.1, 1) if hit.is_headshot else Vec4(1)
        is_cancelled = any(hit is self.last_hit for hit in view.cancelled(Hit))
        if is_cancelled or view.tick - self.hit_at_tick > 0.5 * self.client.game.tick_rate:
            self.last_hit = None
        self.marker.text = "><" if self.last_hit else ""


if __name__ == "__main__":
    with ft.join(Rifles, sys.argv[1]) if sys.argv[1:] else ft.host(Rifles()) as client:
        print("Invite:", client.invite)
        Window(client).run()
