"""A guest of the arena that prints what its frames cost. It runs natively, and in a page."""

import json
import statistics
import sys
import time

import pygame

import foretick as ft
from foretick.arena import Arena
from foretick.arena.app import App

WARM_UP_S, TIMED_S = 6, 10  # A browser optimises only the code that it has seen run for a while.


def timed(function, costs_s):
    def run(*arguments):
        began = time.perf_counter()
        result = function(*arguments)
        costs_s.append(time.perf_counter() - began)
        return result

    return run


with ft.join(Arena, sys.argv[1]) as client:
    app = App(client)
    app.press(pygame.K_3)  # 150 ms of lag
    app.predict("full")
    app.run(WARM_UP_S)
    updates, frames, flips = [], [], []
    client.update = timed(client.update, updates)
    app.frame = timed(app.frame, frames)
    pygame.display.flip = timed(pygame.display.flip, flips)
    app.run(TIMED_S)
    update, frame, flip = (1000 * statistics.mean(each) for each in (updates, frames, flips))
    costs = {"update": update, "drawing": frame - update, "flip": flip, "frame": frame + flip}
    print(json.dumps(costs | {"fps": len(frames) / TIMED_S}))
