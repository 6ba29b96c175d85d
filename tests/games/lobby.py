"""Games that begin in a lobby, which made-up messages are unlikely to get past."""

import random

import foretick as ft

PASSWORD = 4711


class Keys(ft.Input):
    x: int = ft.field(default=0, min=-1, max=1)


class Ready(ft.Message):
    code: int = 0
    team: int = ft.field(default=0, min=0, max=1)


class Start(ft.Message):
    pass


class Seat(ft.Entity):
    team: int = 0
    ready: bool = False


class Runner(ft.Entity):
    x: float = ft.field(default=0, position=True)


class Lap(ft.Event):
    pass


def stride(controls, dt):
    speed = 10 * controls.x
    return speed * dt


class Relay(ft.Game[Keys]):
    """The host can start it once the second team has a player, and everyone is ready."""

    entities, events, messages = (Seat, Runner), (Lap,), (Ready, Start)

    def join(self, world, player):
        world.spawn(Seat(), owner=player)

    def on_message(self, world, player, message):
        seats = world.all(Seat)
        if isinstance(message, Ready):
            seat = next(seat for seat in seats if seat.owner == player)
            seat.team, seat.ready = message.team, message.code == PASSWORD
        elif player.is_host and all(s.ready for s in seats) and any(s.team for s in seats):
            self.begin(world)

    def begin(self, world):
        for player in () if world.all(Runner) else world.players:
            world.spawn(Runner(), owner=player)

    def step(self, world, dt):
        for runner in world.all(Runner):
            self.move(world, runner, dt)

    def move(self, world, runner, dt):
        runner.x += stride(world.input(runner), dt)
        if world.tick % 10 == 0:
            world.emit(Lap(), source=runner)


class Wobbly(Relay):
    def move(self, world, runner, dt):
        runner.x += random.random()


class Staged(Relay):
    """Leaves the lobby by a restart. Only the second stage uses the order of a set."""

    stage: int = 0

    def join(self, world, player):
        world.spawn(Runner() if self.stage else Seat(), owner=player)

    def on_message(self, world, player, message):
        if not self.stage:
            super().on_message(world, player, message)

    def begin(self, world):
        world.restart(ft.replace(self, stage=1))

    def step(self, world, dt):
        super().step(world, dt)
        if self.stage == 1 and world.tick > 40 and world.is_server:
            world.restart(ft.replace(self, stage=2))
        for runner in world.all(Runner) if self.stage == 2 else ():
            runner.x = ord(next(iter(set("abcdefghijklmnopqrstuvwxyz"))))


def opening(place):
    return [Ready(code=PASSWORD, team=place % 2), Start()]
