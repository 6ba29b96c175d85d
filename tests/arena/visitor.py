"""Someone at the menu, who reads the window's text and posts key and mouse events.

A visit is a generator, which runs on after each frame is shown.
"""

import time

import pygame
import pytest

from foretick.arena.canvas import Canvas
from foretick.arena.menu import widgets
from tests.cli.running import run
from tests.runtime.rig import HERE, PATIENCE_S


class Visitor:
    def __init__(self, capsys):
        self.capsys = capsys
        self.shown = {}  # where each text of the last frame is

    def visit(self, steps, *options):
        """Runs `foretick arena`, and closes its window when the steps are done."""
        drawn, finished = {}, []
        draw_text = Canvas.text

        def text(canvas, words, *arguments, **at):
            drawn[words] = draw_text(canvas, words, *arguments, **at)
            return drawn[words]

        def flip():
            self.shown = dict(drawn)
            drawn.clear()
            if not finished and next(steps, "done") == "done":
                finished.append(True)
                pygame.event.post(pygame.Event(pygame.QUIT))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(widgets, "FRAME_RATE", 20)  # Most frames only wait for a server.
            patch.setattr(Canvas, "text", text)
            patch.setattr(Canvas, "keep", lambda canvas, name, area, content, paint: paint())
            patch.setattr(pygame.display, "flip", flip)
            ran = run(self.capsys, "arena", "--address", HERE, "--name=Ann", *options)
        assert ran.code == 0 and finished, ran

    def sees(self, words):
        return words in " ".join(self.shown)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, list(self.shown)
            yield

    def read(self, *wanted):
        yield from self.wait_until(lambda: all(map(self.sees, wanted)))

    def click(self, *labels):
        for label in labels:
            yield from self.wait_until(lambda: label in self.shown)  # noqa: B023
            yield from self.post(pygame.MOUSEBUTTONDOWN, button=1, pos=self.shown[label].center)

    def press(self, *keys, mod=0):
        for key in keys:
            yield from self.post(pygame.KEYDOWN, key=key, mod=mod)

    def enter(self, text):
        """Clears the box, and then the text and Enter all come within one frame."""
        yield from self.press(pygame.K_BACKSPACE, mod=pygame.KMOD_LCTRL)
        for letter in text:
            pygame.event.post(pygame.Event(pygame.TEXTINPUT, text=letter))
        yield from self.press(pygame.K_RETURN)

    def post(self, kind, **details):
        pygame.event.post(pygame.Event(kind, details))
        yield  # This frame takes the event, and the next shows what came of it.
        yield
