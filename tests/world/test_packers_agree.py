"""The compiled packer and finder against their Python fallbacks, on extreme values."""

import copy
import enum
import math
import random
import struct
from typing import NamedTuple

import pytest

import foretick as ft
from foretick.world.layout import Layout
from foretick.world.packing.packer import FieldError, Packer
from foretick.world.spatial.near import Finder
from tests.model.engines import installed_vectors

CompiledPacker = pytest.importorskip("foretick.world.packing._packer").CompiledPacker
CompiledFinder = pytest.importorskip("foretick.world.spatial._near").CompiledFinder

PLAYERS = [ft.Player(id) for id in range(4)]
Colour = enum.Enum("Colour", "RED GREEN")
FLOAT_OPTIONS = [
    {},
    {"min": -1, "max": 1},
    {"min": 0.1, "max": 0.7},
    {"min": 0},
    {"wrap": 360},
    {"wrap": math.tau},
    *({"step": step} for step in (1 / 16, 4, 0.01, 0.3, 1e-9, 2.0**-40, 1e20)),
    {"step": 0.5, "wrap": 360},
    {"step": 0.01, "wrap": math.tau},
    {"step": 0.1, "min": -0.25, "max": 0.35},
    {"step": 0.25, "min": 3},
]
INT_OPTIONS = [{}, {"min": -1, "max": 1}, {"wrap": 7}, {"min": 5}]
EDGES = [0.0, 5e-324, 1e-46, 1e-40, 1 / 32, 3 / 32, 0.05, 0.1, 0.35, 0.7, 1.0, 359.75, 360.0]
EDGES += [math.tau, 2.0**24 + 1, 2.0**46, 2.0**50, 1e38, 3.4028235e38, 3.5e38, 1e308]
INTS = [0, 1, 7, 256, 257, 2**30, 2**53 + 1, 2**62 - 1, 2**62, 2**63, 2**64, 10**400]
WRONG = [math.nan, math.inf, -math.inf, None, "1", (), (1.0,), 1j, True, Colour.RED, 1.5, ...]


def some_float(rng):
    edge = rng.choice(EDGES)
    sizes = [edge, math.nextafter(edge, 0), math.nextafter(edge, math.inf), rng.uniform(0, 800)]
    anything = struct.unpack("d", rng.randbytes(8))[0]
    return rng.choice([*sizes, *sizes, rng.random(), anything]) * rng.choice((1, -1))


def some_int(rng):
    return rng.choice([*INTS, *range(20)]) * rng.choice((1, -1))


def some_field(rng):
    """An annotation, its options, and a maker of values."""
    floats = rng.choice(FLOAT_OPTIONS)
    cls, size = rng.choice(installed_vectors())
    return rng.choice(
        [
            *[(float, floats, lambda: some_float(rng))] * 4,
            (float, floats, lambda: some_int(rng)),
            (int, rng.choice(INT_OPTIONS), lambda: some_int(rng)),
            (bool, {}, lambda: rng.choice([True, False, 0, 1])),
            (Colour, {}, lambda: rng.choice(list(Colour))),
            (str, {"max_length": 3}, lambda: "é" * rng.randrange(5)),
            (ft.Player | None, {}, lambda: rng.choice([None, *PLAYERS])),
            (tuple[float, float], floats, lambda: (some_float(rng), some_float(rng))),
            (tuple[int, float], {}, lambda: [some_int(rng), some_float(rng)]),
            *[(cls, floats, lambda: cls(*(some_float(rng) for _ in range(size))))] * 3,
            (cls, floats, lambda: (1, 2.5, 3, 4)[:size]),
            (cls | None, floats, lambda: cls(*(some_float(rng) for _ in range(size)))),
        ]
    )


def some_type(rng, base):
    fields = {f"f{number}": some_field(rng) for number in range(rng.randint(1, 3))}
    body = {name: ft.field(**options) for name, (_, options, _) in fields.items()}
    body["__annotations__"] = {name: hint for name, (hint, _, _) in fields.items()}
    return type(base)("Thing", (base,), body), {name: made[2] for name, made in fields.items()}


def exactly(value):
    """Tells -0.0 from 0.0, an int from a float, and a tuple from a vector."""
    if hasattr(value, "__len__") and not isinstance(value, str):
        return type(value), [exactly(part) for part in value]
    return type(value), repr(value)


def state(record):
    names = [*record._declaration.options, *record._reserved]
    return [exactly(getattr(record, name)) for name in names]


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except FieldError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(3))
def test_both_packers_give_the_same_rows_values_and_errors(seed):
    rng, errors, successes = random.Random(seed), 0, 0
    for _ in range(100):
        cls, makers = some_type(rng, ft.Entity)
        layout = Layout(cls, counters=1)
        packers = [each(layout, PLAYERS.__getitem__) for each in (CompiledPacker, Packer)]
        twins = [each.make(layout.default_with_id(2**40)) for each in packers]
        for _ in range(50):
            name = rng.choice([*makers, *makers, "owner"])
            value = makers[name]() if name in makers else rng.choice([None, *PLAYERS[1:]])
            value = rng.choice(WRONG) if rng.random() < 0.1 else value
            last = twins[0]._row
            for twin in twins:
                setattr(twin, name, copy.copy(value))
                if value is Ellipsis and name in makers:
                    delattr(twin, name)
            fast, plain = (outcome(p.gather, [t], []) for p, t in zip(packers, twins, strict=True))
            assert fast == plain, (layout.fields, value)
            if isinstance(fast, str):
                errors += 1
                for each, twin in zip(packers, twins, strict=True):
                    each.load(twin, last)
            else:
                successes += 1
                assert state(packers[0].make(fast[0])) == state(twins[1])
                assert packers[0].pack(twins[0], 2**40) == fast[0], "rounding twice changed it"
            assert state(twins[0]) == state(twins[1]), (layout.fields, value)
    assert errors > 300 and successes > 3000


def test_both_packers_reload_inputs_alike():
    rng, reloaded = random.Random(1), 0
    for _ in range(200):
        cls, makers = some_type(rng, ft.Input)
        layout = Layout(cls)
        fast, plain = (each(layout, PLAYERS.__getitem__) for each in (CompiledPacker, Packer))
        row = outcome(plain.pack, cls(**{name: make() for name, make in makers.items()}), 0)
        if isinstance(row, bytes):
            record = fast.make(layout.default)
            assert fast.reload([record], [row], [layout.default])
            assert state(record) == state(plain.make(row))
            assert not fast.reload([record], [row], [layout.default_with_id(9)])
            assert not plain.reload([record], [row], [layout.default_with_id(9)])
            reloaded += 1
    assert reloaded > 20


def test_rows_that_are_still_held_never_change():
    class Dot(ft.Entity):
        x: float = 0.0

    rng, fast = random.Random(1), CompiledPacker(Layout(Dot), ft.Player)
    dots, rows, held = [Dot() for _ in range(9)], [], []
    for _ in range(2000):
        for dot in rng.sample(dots, 6):
            dot.x = rng.random()
        rows = fast.gather(dots[: rng.randint(7, 9)], rows)
        assert [hash(row) for row in rows] == [hash(bytes(bytearray(row))) for row in rows]
        kept = rng.choice([rows, rows[:2]])
        held = [*rng.sample(held, min(len(held), 5)), (kept, [bytearray(row) for row in kept])]
        assert all(kept == copied for kept, copied in held)


class Cell(NamedTuple):
    x: float
    y: float


def test_values_that_the_compiled_packer_makes_work_as_keys():
    class Dot(ft.Entity):
        plain: tuple[float, float] = ft.field(step=0.5)
        named: Cell = ft.field(step=0.5)
        x: float = ft.field(step=0.5)
        count: int = 0

    fast = CompiledPacker(Layout(Dot), ft.Player)
    dot = fast.make(fast.layout.default_with_id(1))
    for n in 1, -1, 2**30, -(2**31), 2**40:
        dot.plain, dot.named, dot.x, dot.count = (n + 0.1, 2.0), Cell(3.0, n + 0.1), n + 0.1, n
        row = fast.pack(dot, 1)  # which rounds the fields, and so makes them again
        for made in dot, fast.make(row):
            assert {made.plain, made.named, made.x, made.count} == {(n, 2), (3, n), n}
            assert type(made.named) is Cell


def test_both_finders_give_the_same_entities_and_errors():
    rng, found = random.Random(1), 0
    for cls, size in [*installed_vectors(), (tuple[float, float], 2), (tuple[int, int], 2)]:
        if size > 3:
            continue

        class Dot(ft.Entity):
            pos: cls = ft.field(position=True)

        def point(cls=cls, size=size):
            parts = [some_float(rng) if rng.random() < 0.02 else rng.randint(0, 9) for _ in "xyz"]
            made = cls(*parts[:size]) if isinstance(cls, type) else tuple(parts[:size])
            return rng.choice([*[made] * 200, *[parts[:size]] * 20, rng.choice(WRONG)])

        finders = [each(Layout(Dot)) for each in (CompiledFinder, Finder)]
        for _ in range(200):
            dots = [Dot(pos=point()) for _ in range(8)]
            radius = rng.choice([0, 5, 5.0, 5, math.inf, some_float(rng), rng.choice(WRONG)])
            centre = point()
            fast, plain = (outcome(each.find, dots, centre, radius) for each in finders)
            assert fast == plain
            found += len(fast) if isinstance(fast, list) else 0
    assert found > 1000


def test_a_text_leaves_nothing_of_a_longer_one_in_a_row_that_is_reused():
    class Sign(ft.Entity):
        x: int = 0
        text: str = ""
        target: int | None = None

    layout, rng = Layout(Sign, counters=1), random.Random(1)
    compiled, plain = CompiledPacker(layout, ft.Player), Packer(layout, ft.Player)
    texts = ["", "a" * 6, "a" * 7, "a" * 8, "b" * 14, "b" * 15, "\N{ROCKET}" * 64]
    signs, rows = [plain.make(layout.default_with_id(id)) for id in range(1, 20)], []
    for tick in range(100):
        for sign in signs:
            sign.x, sign.text, sign.target = tick, rng.choice(texts), rng.choice([None, 3])
        rows = compiled.gather(signs, rows)
        assert rows == [plain.pack(copy.copy(sign), sign.id) for sign in signs]
        wanted = [(sign.text, sign.target) for sign in signs]
        for sign in signs:
            sign.text, sign._row = rng.choice(texts), None
        assert [(sign.text, sign.target) for sign in compiled.restore(signs, rows)] == wanted


@pytest.mark.parametrize("seed", range(2))
def test_one_change_among_many_resting_entities_is_noticed(seed):
    rng, changes = random.Random(seed), 0
    for _ in range(25):
        cls, makers = some_type(rng, ft.Entity)
        layout = Layout(cls, counters=1)
        compiled, plain = (each(layout, PLAYERS.__getitem__) for each in (CompiledPacker, Packer))
        crowd = [plain.make(layout.default_with_id(id)) for id in range(1, 1100)]
        rows = compiled.gather(crowd, [])
        makers["owner"] = lambda: rng.choice([None, *PLAYERS[1:]])
        makers["_counters"] = lambda: [0, rng.randrange(1, 9), 0]
        for _ in range(20):
            assert compiled.gather(crowd, rows) is rows
            place, name = rng.choice([0, 500, len(crowd) - 1]), rng.choice(list(makers))
            twin, value = plain.make(rows[place]), makers[name]()
            for each in (crowd[place], twin):
                setattr(each, name, copy.copy(value))
            found, wanted = outcome(compiled.gather, crowd, rows), outcome(plain.gather, [twin], [])
            if isinstance(wanted, str):
                assert found == wanted
                compiled.load(crowd[place], rows[place])
                continue
            assert found == rows[:place] + wanted + rows[place + 1 :]
            assert state(crowd[place]) == state(twin)
            rows, changes = found, changes + (found != rows)
    assert changes > 200


def test_text_that_is_assigned_again_and_again_is_packed_in_python_once(monkeypatch):
    class Sign(ft.Entity):
        text: str = "standard"

    layout, packed = Layout(Sign, counters=1), []
    pack_field = Packer.pack_field
    monkeypatch.setattr(Packer, "pack_field", lambda *all: packed.append(1) or pack_field(*all))
    compiled = CompiledPacker(layout, ft.Player)
    assert len({compiled.pack(Sign(), 1) for _ in range(10)}) == len(packed) == 1
