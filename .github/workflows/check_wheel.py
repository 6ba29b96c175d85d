"""Fails unless the installed Foretick is compiled, and can host a match.

A build that cannot compile still makes a wheel, of plain Python, which must not be shipped.
"""

import importlib
import sys
import time
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import foretick as ft

SOURCE = Path(__file__).parents[2] / "src"


class Controls(ft.Input):
    speed: int = 0


class Runner(ft.Entity):
    distance: int = 0


class Race(ft.Game[Controls]):
    entities = (Runner,)

    def join(self, world: ft.World[Controls], player: ft.Player) -> None:
        world.spawn(Runner(), owner=player)

    def step(self, world: ft.World[Controls], dt: float) -> None:
        for runner in world.all(Runner):
            runner.distance += world.input(runner).speed


def check_compiled() -> None:
    typed = [pxd for pxd in SOURCE.rglob("*.pxd") if pxd.with_suffix(".py").exists()]
    typed = [pxd for pxd in typed if pxd.stem not in ("native", "cell_lookup")]  # These are inline.
    for source in [*typed, *SOURCE.rglob("*.pyx")]:
        module = importlib.import_module(".".join(source.relative_to(SOURCE).with_suffix("").parts))
        if not str(module.__file__).endswith(tuple(EXTENSION_SUFFIXES)):
            sys.exit(f"{module.__file__} is not compiled.")


def check_hosting() -> None:
    with ft.host(Race(), "127.0.0.1:0") as client:
        deadline = time.monotonic() + 30
        while not any(runner.distance for runner in client.confirmed.all(Runner)):
            if time.monotonic() > deadline:
                sys.exit("No input reached the server.")
            client.update(Controls(speed=1))
            time.sleep(1 / 60)


if __name__ == "__main__":
    check_compiled()
    check_hosting()
    print(f"{Path(ft.__file__).parent} is compiled, and hosts.")
