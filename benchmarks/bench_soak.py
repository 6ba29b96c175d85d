"""Sixteen players for two simulated hours on recorded links, joining and leaving.

Each snapshot that a client confirms is compared with the server's state of that tick. Each client
sends numbered messages, which the server answers with confirmed events.
"""

import gc
import itertools
import math
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import foretick as ft
from benchmarks import data as recorded
from benchmarks.figures import Figure
from foretick import lab
from foretick.world.layout import OWNER, words_of
from foretick.world.state import ENTITIES, State

PLAYERS = 16
SECONDS = 2 * 3600
STAY_S = (60, 1200)
HISTORY_S = 70  # a client may confirm a snapshot late, but not later than it may be away
WARM_UP = 0.25  # of the run, before memory is first measured
SIDE = 600


class Controls(ft.Input):
    move_x: int = ft.field(default=0, min=-1, max=1)
    move_y: int = ft.field(default=0, min=-1, max=1)
    fire: bool = ft.field(default=False, once=True)


class Body(ft.Entity):
    x: float = ft.field(step=1 / 16, position=True)
    y: float = ft.field(step=1 / 16, position=True)


class Pawn(Body):
    shots: int = ft.field(default=0, private=True)
    heard: int = 0  # the number of its owner's last message


class Rocket(Body):
    until: int


class Note(ft.Message):
    number: int


class Answer(ft.Event):
    number: int
    in_order: bool


class Yard(ft.Game[Controls]):
    entities = (Pawn, Rocket)
    events = (Answer,)
    messages = (Note,)
    tick_rate = 10  # two hours of sixteen clients still take minutes of CPU
    view_distance = 200

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Pawn(x=player.id * 97 % SIDE, y=player.id * 211 % SIDE), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for pawn in world.all(Pawn):
            controls = world.input(pawn)
            pawn.x = min(max(pawn.x + controls.move_x * 100 * dt, 0.0), SIDE)
            pawn.y = min(max(pawn.y + controls.move_y * 100 * dt, 0.0), SIDE)
            if controls.fire:
                pawn.shots += 1
                rocket = Rocket(x=pawn.x, y=pawn.y, until=world.tick + self.tick_rate)
                world.spawn(rocket, owner=pawn.owner, source=pawn)
        for rocket in world.all(Rocket):
            rocket.x += 250 * dt
            if world.tick >= rocket.until:
                world.remove(rocket)

    def on_message(self, world: ft.World[Controls], player: ft.Player, message: ft.Message) -> None:
        assert isinstance(message, Note)
        pawn = next(pawn for pawn in world.all(Pawn) if pawn.owner == player)
        answer = Answer(number=message.number, in_order=message.number == pawn.heard + 1)
        world.emit(answer, to=player, confirmed=True)
        pawn.heard = message.number


class Truth:
    """The server's recent states."""

    def __init__(self, match: lab.Match[Yard]) -> None:
        authority = match._server.authority
        self._layouts = authority.schema.tables
        self._ticks: dict[int, list[tuple[int, bytes, bytes, complex]]] = {}
        step = authority.step

        def step_and_note(inputs: list[bytes]) -> object:
            events = step(inputs)
            self._note(authority.state, match.world)
            return events

        authority.step = step_and_note

    def _note(self, state: State, world: ft.World[Controls]) -> None:
        rows = [
            (words_of(row)[OWNER], row, layout.reset(row, layout.private))
            for layout, table in zip(self._layouts[ENTITIES:], state.tables[ENTITIES:], strict=True)
            for row in table
        ]
        places = [complex(body.x, body.y) for body in world.all(Body)]
        self._ticks[state.tick] = [(*row, at) for row, at in zip(rows, places, strict=True)]
        self._ticks.pop(state.tick - HISTORY_S * Yard.tick_rate, None)

    def agrees(self, client: ft.Client[Yard]) -> bool:
        """Whether it holds exactly the server's rows, and all that it owns or has in range."""
        known, me = client._receiver.baseline, client.player.id
        held = {row for table in known.tables[ENTITIES:] for row in table.rows}
        bodies = self._ticks[known.tick]
        eye = next(at for owner, _, _, at in bodies if owner == me)
        for owner, row, public, at in bodies:
            due = row if owner == me else public
            if due in held:
                held.remove(due)
            elif owner == me or abs(at - eye) <= Yard.view_distance:
                return False
        return not held


class Visitor:
    def __init__(self, client: ft.Client[Yard], leaves_at: float) -> None:
        self.client = client
        self.leaves_at = leaves_at
        self.sent = self.answered = self.checked_tick = 0
        self.controls = Controls()


class Soak:
    def __init__(
        self, links: Sequence[lab.Link], players: int, stay_s: tuple[float, float]
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._match = lab.Match(Yard(), seed=1)
        self._truth = Truth(self._match)
        self._rng = random.Random(1)
        self._links = itertools.cycle(links)
        self._modes = itertools.cycle(["off", "full", "off", "nearby", "off", "coarse", "off"])
        self._stay_s = stay_s
        self._visitors = [self._admit() for _ in range(players)]

    def play(self, seconds: float) -> None:
        end = self._match.time + seconds
        while self._match.time < end:
            for place, visitor in enumerate(self._visitors):
                if not self._play_frame(visitor):
                    self._visitors[place] = self._admit()
            self._match.advance(1 / Yard.tick_rate)

    def finish(self) -> None:
        """Everyone waits for their last answer, and leaves."""
        end = self._match.time + HISTORY_S
        for visitor in self._visitors:
            visitor.leaves_at = 0
        while self._visitors and self._match.time < end:
            self._visitors = [visitor for visitor in self._visitors if self._play_frame(visitor)]
            self._match.advance(1 / Yard.tick_rate)
        self.counts["bad messages"] += sum(each.sent - each.answered for each in self._visitors)

    def _admit(self) -> Visitor:
        self.counts["joins"] += 1
        client = self._match.join(prediction=next(self._modes), link=lab.Link(rtt_ms=40))
        client.link = next(self._links)
        return Visitor(client, self._match.time + self._rng.uniform(*self._stay_s))

    def _play_frame(self, visitor: Visitor) -> bool:
        """Returns whether the visitor stays."""
        client, counts, roll = visitor.client, self.counts, self._rng.random()
        leaving = self._match.time > visitor.leaves_at
        if roll < 0.2 or visitor.controls.fire:
            x, y = self._rng.choices([-1, 0, 1], k=2)
            visitor.controls = Controls(move_x=x, move_y=y, fire=roll < 0.04)
        try:
            if roll > 0.9 and not leaving:
                visitor.sent += 1
                client.send(Note(number=visitor.sent))
            answers = client.update(visitor.controls).events(Answer)
        except ft.Disconnected:
            counts["drops"] += 1
            return False
        for answer in answers:
            visitor.answered += 1
            counts["messages"] += 1
            counts["bad messages"] += not answer.in_order or answer.number != visitor.answered
        if client._receiver.tick != visitor.checked_tick:
            visitor.checked_tick = client._receiver.tick
            counts["states"] += 1
            counts["bad states"] += not self._truth.agrees(client)
        if leaving and visitor.answered == visitor.sent:
            counts["corrupt"] += client._connection.corrupt
            client.close()
            return False
        return True


def blocks() -> int:
    gc.collect()
    return sys.getallocatedblocks()


def soak(
    links: Sequence[lab.Link], players: int, seconds: float, stay_s: tuple[float, float]
) -> tuple[Counter[str], list[int]]:
    """The counts, and the process's live allocations at twelve times after the warm-up."""
    trial = Soak(links, players, stay_s)
    trial.play(WARM_UP * seconds)
    memory = []
    for _ in range(12):
        trial.play((1 - WARM_UP) * seconds / 12)
        memory.append(blocks())
    trial.finish()
    return trial.counts, memory


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    counts, memory = soak(list(recorded.links(data).values()), PLAYERS, SECONDS, STAY_S)
    growth = math.fsum(memory[-4:]) / math.fsum(memory[:4])
    return [
        Figure("joins", counts["joins"]),
        Figure("players dropped", counts["drops"], at_most=0),
        Figure("confirmed states compared", counts["states"], at_least=1),
        Figure("that differed from the server's", counts["bad states"], at_most=0),
        Figure("snapshots that did not decode", counts["corrupt"], at_most=0),
        Figure("messages answered", counts["messages"], at_least=1),
        Figure("lost, doubled or out of order", counts["bad messages"], at_most=0),
        Figure("live allocations after the warm-up", memory[0]),
        Figure("their last third over their first", growth, "x", at_most=1.05),
    ]
