"""Players send whatever the declarations allow, under any name, and the match goes on."""

import importlib
import random
from pathlib import Path

import pytest

import foretick as ft
from foretick import lab
from foretick.arena import Arena
from foretick.lab.checking.messages import extreme_messages
from foretick.lab.inputs import RandomInputs

LETTERS = "aZ %s{}\\'\"żß山\u3000ع\u200c\u200d\u200f\u0301👩\U0001fae9\U0010fffd"
CONTROLS = "\0\n\r\x1b\x85\u2028\u202e\ufeff"


def games():
    for path in sorted((Path(__file__).parents[2] / "examples").glob("*.py")):
        if "ft.Game[" in path.read_text("utf-8"):
            module = importlib.import_module(f"examples.{path.stem}")
            yield from (c for c in vars(module).values() if ft.Game in getattr(c, "__bases__", ()))


def hostile_messages(game, players, chance):
    for cls in game.messages:
        for message in extreme_messages(cls, players, chance):
            yield message
            for field in cls._declaration.fields:
                if text := field.kind.name.startswith("str") and getattr(message, field.name):
                    setattr(
                        message,
                        field.name,
                        "".join(chance.choices(LETTERS + CONTROLS, k=len(text))),
                    )
                    yield message


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("cls", [Arena, *games()])
def test_the_match_goes_on(cls, seed, tmp_path):
    chance = random.Random(seed)
    assert cls.on_error is not ft.Game.on_error
    with lab.Match(cls(), seed=seed, record=tmp_path / "match.ftk") as match:
        names = [chance.choice("a山") + "".join(chance.choices(LETTERS, k=k)) for k in (0, 9, 31)]
        clients = [match.join(name, link=lab.Link(rtt_ms=60, loss=0.05)) for name in names]
        inputs = RandomInputs(cls._input_type, chance)
        for frame in range(60):
            if frame % 10 == 0:
                for message in hostile_messages(cls, match.world.players, chance):
                    chance.choice(clients).send(message)
            views = [client.update(inputs.next(1 / 30)) for client in clients]
            match.advance(1 / 30)
        assert [client.status for client in clients] == ["playing"] * 3
        assert [player.name for player in views[0].players if player.name in names] == names
