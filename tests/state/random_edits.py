"""A game whose players make random edits to randomly nested values, and a checked match of it."""

import dataclasses
import enum
import heapq
import random
import typing
from typing import Literal

from pygame import Vector2

import foretick as ft
from foretick import lab

MAX_LENGTH = 12


class Ore(enum.Enum):
    TIN = "tin"
    IRON = "iron"
    GOLD = "gold"


@dataclasses.dataclass(frozen=True)
class Spot:
    floor: int
    name: str


class Keys(ft.Input):
    edit: int = ft.field(default=0, min=0, max=2**30, once=True)


KEYS = [int, str, Ore, bytes, Spot, tuple[int, bool], tuple[int, ...]]
LEAVES = [*KEYS[:-1], float, bool, Vector2, Literal["a", 7], tuple[float, float], ft.Grid[int]]


def any_type(draw, depth):
    if not depth or draw.random() < 0.15:
        return draw.choice(LEAVES)
    one, other = any_type(draw, depth - 1), any_type(draw, depth - 1)
    record = dataclasses.make_dataclass(
        "Record", [("one", one), ("other", other)], frozen=draw.random() < 0.3
    )
    choices = [list[one], list[one], dict[draw.choice(KEYS), one], tuple[one, ...], record]
    return draw.choice([*choices, tuple[one, other], typing.Optional[one]])  # noqa: UP045


def any_value(hint, draw):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    count = draw.randrange(4)
    if origin is list or parts[1:] == (...,):
        return origin(any_value(parts[0], draw) for _ in range(count))
    if origin is dict:
        return {any_value(parts[0], draw): any_value(parts[1], draw) for _ in range(count)}
    if origin is tuple:
        return tuple(any_value(part, draw) for part in parts)
    if origin is typing.Union:
        return any_value(parts[0], draw) if count else None
    if origin is Literal:
        return draw.choice(parts)
    if origin is ft.Grid:
        return ft.Grid([draw.randint(1, 14) for _ in range(count % 3 + 1)], count)
    if dataclasses.is_dataclass(hint):
        return hint(*[any_value(each, draw) for each in typing.get_type_hints(hint).values()])
    return {
        int: draw.choice([count, -count, 1000 * count, 2**62 - 1 - count]),
        float: draw.uniform(-9, 9),
        bool: count > 1,
        str: "".join(draw.choices("abñ花", k=count)),
        bytes: draw.randbytes(count),
        Ore: draw.choice(list(Ore)),
        Vector2: Vector2(draw.random(), -count),
    }[hint]


def edited(value, hint, draw):
    """Changes the value in place if it can be, and returns what its holder is to hold."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if value is None or draw.random() < 0.05:
        return any_value(hint, draw)
    if origin is typing.Union:
        return edited(value, parts[0], draw)
    if origin is list:
        edit_list(value, parts[0], draw)
    elif origin is dict:
        edit_dict(value, *parts, draw)
    elif origin is tuple and value:
        at = draw.randrange(len(value))
        part = edited(value[at], parts[0 if parts[-1] is ... else at], draw)
        return (*value[:at], part, *value[at + 1 :])
    elif origin is ft.Grid:
        index = tuple(map(draw.randrange, value.shape))
        value[index if draw.random() < 0.8 else slice(index[0], None)] = any_value(int, draw)
    elif hint is Vector2:
        value.x += draw.random()
    elif dataclasses.is_dataclass(hint):
        name, part = draw.choice(list(typing.get_type_hints(hint).items()))
        new = edited(getattr(value, name), part, draw)
        if hint.__dataclass_params__.frozen:
            return dataclasses.replace(value, **{name: new})
        setattr(value, name, new)
    else:
        return any_value(hint, draw)
    return value


def edit_list(items, hint, draw):
    at, roll = draw.randrange(len(items) or 1), draw.randrange(10) if items else 0
    if roll < 3:
        items.insert(draw.randint(0, len(items)), any_value(hint, draw))
    elif roll == 3:
        del items[at : at + draw.randint(1, 2)]
    elif roll == 4:
        draw.shuffle(items)
    elif roll == 5:
        items.append(items[at])  # The same object twice, until the step ends.
    elif roll == 6 and hint is int:
        heapq.heappush(items, any_value(hint, draw))
    else:
        items[at] = edited(items[at], hint, draw)
    del items[MAX_LENGTH:]


def edit_dict(pairs, key_hint, hint, draw):
    key, roll = draw.choice(list(pairs) or [None]), draw.randrange(6) if pairs else 0
    if roll < 2 and len(pairs) < MAX_LENGTH:
        pairs[any_value(key_hint, draw)] = any_value(hint, draw)
    elif roll == 2:
        del pairs[key]
    elif roll == 3:
        pairs[key] = pairs.pop(key)  # Only the order changes.
    else:
        pairs[key] = edited(pairs[key], hint, draw)


def make_game(seed):
    draw = random.Random(seed)
    hints = {"shown": list[any_type(draw, 3)], "secret": dict[Ore, any_type(draw, 2)]}
    fields = {
        "shown": ft.field(default=[], max_length=MAX_LENGTH),
        "secret": ft.field(default={}, max_length=MAX_LENGTH, private=True),
    }
    box = type(ft.Entity)("Box", (ft.Entity,), {"__annotations__": hints, **fields})

    class Boxes(ft.Game[Keys]):
        entities = (box,)

        def join(self, world, player):
            world.spawn(box(), owner=player)

        def step(self, world, dt):
            boxes = world.all(box)
            for player in world.players:
                if seed := world.input(player).edit:
                    draw = random.Random(seed)
                    for _ in range(draw.randint(1, 4)):
                        target, name = draw.choice(boxes), draw.choice(list(hints))
                        setattr(target, name, edited(getattr(target, name), hints[name], draw))
                    if draw.random() < 0.1:
                        draw.choice(boxes).shown = draw.choice(boxes).shown

    return Boxes()


def plain(value):
    """Unlike `==` on the value, this sees its types, and the order of its dicts."""
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, dict | list | tuple):
        return type(value), [*map(plain, value.items() if isinstance(value, dict) else value)]
    if isinstance(value, ft.Grid):
        return value.shape, value[...]
    return tuple(value) if isinstance(value, Vector2) else repr(value)


def boxes_in(source, player):
    return [
        (box.id, plain(box.shown), plain(box.secret if player in (box.owner, None) else {}))
        for box in source.all(ft.Entity)
    ]


def check_match(seed, record=None):
    """Every confirmed box must be one that the server had, and the last views as it ends."""
    game, draw = make_game(seed), random.Random(seed)
    with lab.Match(game, seed=seed, record=record) as match:
        link = lab.Link(rtt_ms=120, jitter_ms=30, loss=0.1, burst=2, reorder=0.05)
        clients = [match.join("Ann", link=link), match.join("Bob", link=link)]
        truth = set()  # each box as its owner and as others may see it
        for frame in range(120):
            if frame == 40:
                clients.append(match.join("Cy", link=link, prediction="off"))
            views = [
                client.update(
                    Keys(edit=draw.randrange(2**20) * (frame < 75 and draw.random() < 0.6))
                )
                for client in clients
            ]
            truth |= {
                repr(box) for who in (None, ft.Player(99)) for box in boxes_in(match.world, who)
            }
            for client in clients if not 40 <= frame < 60 else ():  # Cy's joining hides some ticks.
                assert {*map(repr, boxes_in(client.confirmed, None))} <= truth
            match.advance(1 / 30)
        for client, view in zip(clients, views, strict=True):
            assert boxes_in(view, None) == boxes_in(match.world, client.player)
        assert clients[0].stats.corrections > 10
        assert not any(client.stats.bad_packets for client in clients)
        return game, boxes_in(match.world, None)
