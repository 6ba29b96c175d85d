"""`python autopilot.py SCRIPT [ARGS]` runs a game's script unchanged, and works its keys.

A host listens on a free port of loopback. Once two players are in, this steers right and left, and
prints "played" when the server has moved them both. It closes the window when its input ends.
"""

import collections
import runpy
import sys
import threading
from pathlib import Path

import foretick as ft

TICKS_PER_TURN = 20


class Pygame:
    def __init__(self):
        import pygame

        self.pygame = pygame
        self.held = collections.defaultdict(bool)
        pygame.key.get_pressed = lambda: self.held

    def steer(self, right):
        pygame = self.pygame
        self.held.update({pygame.K_RIGHT: right, pygame.K_LEFT: not right})
        self.held.update({pygame.K_UP: True, pygame.K_SPACE: True})
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))

    def close(self):
        self.pygame.event.post(self.pygame.Event(self.pygame.QUIT))


class Panda:
    def __init__(self):
        from direct.showbase.MessengerGlobal import messenger
        from panda3d.core import load_prc_file_data

        self.send = messenger.send
        unseen = "window-type offscreen\nload-display p3tinydisplay\naudio-library-name null"
        load_prc_file_data(
            "", f"{unseen}\nwin-size 160 120\nclock-mode limited\nclock-frame-rate 60"
        )

    def steer(self, right):
        self.send("arrow_left-up" if right else "arrow_right-up")
        self.send("arrow_right" if right else "arrow_left")
        self.send("space")

    def close(self):
        sys.exit()  # as ShowBase does


def fly(script):
    window = Panda() if "panda3d" in script.read_text() else Pygame()
    host, update = ft.host, ft.Client.update
    places = collections.defaultdict(set)
    reader = threading.Thread(target=sys.stdin.read, daemon=True)
    reader.start()
    played = False

    def watched_update(client, controls):
        nonlocal played
        view = update(client, controls)
        if sum(not player.is_bot for player in view.players) == 2:
            window.steer(right=view.tick // TICKS_PER_TURN % 2 == 0)
            for entity in client.confirmed.all(client.game.entities[0]):
                if entity.owner and not entity.owner.is_bot:
                    places[entity.owner].add(entity.pos.x)
        if not played and sum(len(seen) > 3 for seen in places.values()) == 2:
            played = True
            print("played")
        if not reader.is_alive():
            window.close()
        return view

    ft.host = lambda game, **options: host(game, "127.0.0.1:0", **options)
    ft.Client.update = watched_update
    sys.path[0] = str(script.parent)
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    del sys.argv[0]
    fly(Path(sys.argv[0]))
