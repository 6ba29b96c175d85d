"""Which input applies at each tick."""

import enum
import random

import foretick as ft
from foretick.world.compiled import Packer
from foretick.world.input_queue import InputQueue
from foretick.world.layout import Layout

Slot = enum.Enum("Slot", "NONE AXE BOW")


class Keys(ft.Input):
    run: int = 0
    fire: bool = ft.field(default=False, once=True)
    turn: int = ft.field(default=0, min=-5, max=5, once=True)
    slot: Slot = ft.field(default=Slot.NONE, once=True)


class Queue:
    def __init__(self):
        self._packer = Packer(Layout(Keys), ft.Player)
        self.input_queue = InputQueue(self._packer.layout, 1, tick_rate=30)

    def add(self, stamp, **values):
        self.input_queue.add(stamp, self._packer.pack(Keys(**values), 1))

    def take(self, *ticks):
        return [self._packer.make(self.input_queue.take(tick)) for tick in ticks]


def test_input_never_applies_early_and_a_repeat_is_ignored():
    queue = Queue()
    queue.add(2, run=1, fire=True)
    queue.add(2, run=9, fire=True)
    assert queue.take(1, 2, 3) == [Keys(), Keys(run=1, fire=True), Keys(run=1)]


def test_held_fields_fall_back_after_half_a_second():
    queue = Queue()
    queue.add(1, run=1)
    assert [keys.run for keys in queue.take(*range(1, 20))] == [1] * 16 + [0] * 3


def test_late_press_joins_the_next_tick():
    queue = Queue()
    queue.add(1, run=1, fire=True)
    queue.add(5, run=2)
    assert queue.take(5, 6) == [Keys(run=2, fire=True), Keys(run=2)]


def test_late_presses_queue_and_numbers_carry_their_remainder():
    queue = Queue()
    queue.add(1, fire=True, turn=4, slot=Slot.BOW)
    queue.add(2, fire=True, turn=4, slot=Slot.AXE)
    assert queue.take(3, 4, 5) == [
        Keys(fire=True, turn=5, slot=Slot.BOW),
        Keys(fire=True, turn=3, slot=Slot.AXE),
        Keys(),
    ]


def test_press_over_a_second_old_is_dropped_and_counted():
    queue = Queue()
    queue.add(1, slot=Slot.AXE)
    queue.add(2, slot=Slot.BOW)
    assert queue.take(32, 33) == [Keys(slot=Slot.BOW), Keys()]
    assert queue.input_queue.expired == 1


def test_nothing_is_lost_or_doubled_whatever_the_delays():
    rng, queue, applied, arrived = random.Random(1), Queue(), [], 0
    slots = [Slot.NONE] * 6 + list(Slot)
    sent = [
        {"fire": rng.random() < 0.2, "turn": rng.randint(-5, 5), "slot": rng.choice(slots)}
        for _ in range(2000)
    ]
    for tick in range(1, 2050):
        while arrived < min(len(sent), tick + rng.randint(-12, 1)):
            queue.add(arrived + 1, **sent[arrived])
            arrived += 1
        applied += queue.take(tick)
    for name in ("fire", "turn"):
        assert sum(getattr(keys, name) for keys in applied) == sum(keys[name] for keys in sent)
    chosen = [keys.slot for keys in applied if keys.slot is not Slot.NONE]
    assert chosen == [keys["slot"] for keys in sent if keys["slot"] is not Slot.NONE]


def test_only_an_input_that_changes_something_counts_as_late():
    queue, ages = Queue(), []
    queue.add(1, run=1)
    queue.take(1, 2, 3)
    for tick, late in ((4, {2: {}, 3: {}}), (8, {5: {}, 6: {"fire": True}, 7: {"fire": True}})):
        for stamp, values in late.items():
            queue.add(stamp, run=1, **values)
        for each in (tick, tick + 1):
            queue.take(each)
            ages.append(queue.input_queue.late_ticks)
    assert ages == [0, 0, 2, 2]
