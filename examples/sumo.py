"""Sumo in Panda3D: shove the others off the platform. The arrows run, and Space jumps.

Run it to host, or run it with the host's invite to join.
"""

import math
import sys

from direct.showbase.InputStateGlobal import inputState
from direct.showbase.ShowBase import ShowBase
from direct.task import Task
from panda3d.core import CardMaker, NodePath, Vec3

import foretick as ft

EDGE = 8


class Controls(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)
    y: int = ft.field(default=0, min=-1, max=1)
    jump: bool = ft.field(default=False, once=True)


class Wrestler(ft.Entity):
    pos: Vec3 = ft.field(position=True)
    vel: Vec3 = Vec3(0, 0, 0)
    heading: float = ft.field(default=0, wrap=360, step=1)


class Sumo(ft.Game[Controls]):
    entities = (Wrestler,)

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        self.drop_in(world, world.spawn(Wrestler(pos=Vec3()), owner=player))

    def drop_in(self, world: ft.World[Controls], wrestler: Wrestler) -> None:
        dice = world.random(wrestler)
        wrestler.pos, wrestler.vel = Vec3(dice.uniform(-5, 5), dice.uniform(-5, 5), 5), Vec3()
        world.teleport(wrestler)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for wrestler in world.all(Wrestler):
            controls, pos, vel = world.input(wrestler), wrestler.pos, wrestler.vel
            vel += Vec3(25 * controls.x - 2 * vel.x, 25 * controls.y - 2 * vel.y, -30) * dt
            for other in world.near(Wrestler, pos, 2):
                vel += (pos - other.pos).normalized() * 150 * dt
            was_above = pos.z >= 0
            pos += vel * dt
            if was_above and pos.z < 0 and max(abs(pos.x), abs(pos.y)) < EDGE:
                pos.z, vel.z = 0, 12 if controls.jump else 0
            if controls.x or controls.y:
                wrestler.heading = math.degrees(math.atan2(controls.x, -controls.y))
            if pos.z < -20:
                self.drop_in(world, wrestler)

    def on_error(self, world: ft.World[Controls], player: ft.Player, error: Exception) -> None:
        world.kick(player, "a bad message")  # by default, a message that raises ends the match


class Window(ShowBase):
    def __init__(self, client: ft.Client[Sumo]) -> None:
        super().__init__()
        self.client = client
        self.nodes: dict[int, NodePath] = {}
        self.smiley = self.loader.load_model("models/smiley", okMissing=False)
        self.jumped = False
        self.build_the_stage()
        for arrow in ("left", "right", "up", "down"):
            inputState.watchWithModifiers(arrow, f"arrow_{arrow}")
        self.accept("space", setattr, [self, "jumped", True])
        self.task_mgr.add(self.frame)

    def build_the_stage(self) -> None:
        self.set_background_color(0.1, 0.1, 0.15)
        self.cam.set_pos(0, -30, 22)
        self.cam.look_at(0, 0, 0)
        card = CardMaker("platform")
        card.set_frame(-EDGE, EDGE, -EDGE, EDGE)
        platform = self.render.attach_new_node(card.generate())
        platform.set_pos_hpr((0, 0, -1), (0, -90, 0))
        platform.set_color(0.7, 0.6, 0.4)

    def frame(self, task: Task.Task) -> int:
        x = inputState.isSet("right") - inputState.isSet("left")
        y = inputState.isSet("up") - inputState.isSet("down")
        view = self.client.update(Controls(x=x, y=y, jump=self.jumped))
        self.jumped = False
        for wrestler in view.vanished(Wrestler):
            self.nodes.pop(wrestler.id).remove_node()
        for wrestler in view.appeared(Wrestler):
            node = self.nodes[wrestler.id] = self.smiley.copy_to(self.render)
            if wrestler.owner != self.client.player:
                node.set_color_scale(1, 0.5, 0.5, 1)
        for wrestler in view.all(Wrestler):
            self.nodes[wrestler.id].set_pos_hpr(wrestler.pos, (wrestler.heading, 0, 0))
        return Task.cont


if __name__ == "__main__":
    with ft.join(Sumo, sys.argv[1]) if sys.argv[1:] else ft.host(Sumo()) as client:
        print("Invite:", client.invite)
        Window(client).run()
