"""The arena in a browser: the script that `foretick web foretick.arena` publishes.

A browser cannot host or see the LAN, and its link names the match. So the guest plays at once, and
Esc leads to the only screen. When an `ft.Disconnected` reaches the page, the page itself says why,
and asks for a password or another code.
"""

import contextlib
import math
import random
import sys

import foretick as ft
from foretick.arena.app import App
from foretick.arena.menu import system
from foretick.arena.menu.widgets import MAX_NAME_LENGTH, Closed, Widgets
from foretick.arena.rules import Arena


def run_guest(address: str) -> None:
    name = system.remembered_name() or f"Guest {random.randrange(10, 100)}"
    with contextlib.suppress(Closed):
        while True:
            system.remember_name(name)
            with ft.join(Arena, address, name=name) as client:
                app = App(client)
                app.notify(f"You are {name}", "Esc lets you choose another name")
                app.run(math.inf)
                ui = Widgets(client.game.map, math.inf)
            if app.closed:
                return
            name = ask_name(ui, name)


def ask_name(ui: Widgets, name: str) -> str:
    while True:
        ui.begin("Foretick arena")
        ui.note("You have left the match.")
        ui.button("Join again", "join")
        name = ui.text_box("Your name", name, MAX_NAME_LENGTH, "join")
        if ui.end() == "join":
            return name.strip() or "Player"


if __name__ == "__main__":
    run_guest(sys.argv[1])
