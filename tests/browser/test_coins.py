"""examples/coins.py in four windows at once: two native, on virtual screens, and two in Chromium.

If $FORETICK_PLOTS names a folder, the four pictures are saved there.
"""

import contextlib
import io
import os
import subprocess
import time
from pathlib import Path

import pygame

from tests.browser.rig import Tab, chromium, need, pyodide_with_pygame, site_of
from tests.runtime.rig import HERE, ROOT, Program

COINS = ROOT / "examples/coins.py"
SIZE = 800, 600
# Runs a script with the server's log on, which has the link.
LOGGED = """
import logging, runpy, sys
logging.basicConfig(level="INFO")
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""


class NativeWindow(contextlib.ExitStack):
    def __init__(self, folder, *arguments):
        super().__init__()
        folder.mkdir()
        self._frame_buffer = folder / "Xvfb_screen0"
        options = "-displayfd", "1", "-screen", "0", "800x600x24", "-fbdir", folder, "-nocursor"
        screen = self.enter_context(subprocess.Popen([need("Xvfb"), *options], stdout=subprocess.PIPE))
        self.callback(screen.terminate)
        self._display = {"DISPLAY": f":{int(screen.stdout.readline())}"}
        drivers = {"SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "dummy"}
        self.program = self.enter_context(Program(*arguments, **self._display, **drivers))

    def press(self, key):
        focus = "search", "--sync", "--name", "pygame", "windowfocus", "--sync"
        keys = "keydown", "--window", "0", key, "sleep", "0.7", "keyup", "--window", "0", key
        subprocess.run([need("xdotool"), *focus, *keys], env=self._display, check=True, timeout=30)

    def picture(self):
        pixels = self._frame_buffer.read_bytes()[-4 * SIZE[0] * SIZE[1] :]
        picture = pygame.image.frombytes(pixels, SIZE, "BGRA")
        return pygame.image.frombytes(pygame.image.tobytes(picture, "RGB"), SIZE, "RGB")


class BrowserWindow(Tab):
    def __init__(self, browser, link):
        super().__init__(browser, link)
        self.page.set_viewport_size(dict(zip(("width", "height"), SIZE, strict=True)))
        self.until(lambda: self.page.is_hidden("main"))

    def press(self, key):
        self.page.keyboard.press(f"Arrow{key}", delay=700)

    def picture(self):
        return pygame.image.load(io.BytesIO(self.page.screenshot()))


def circles(picture, colour):
    mask = pygame.mask.from_threshold(picture, colour, (2, 2, 2))
    return [box.center for box in mask.get_bounding_rects() if box.width > 30]


def test_two_native_players_and_two_browsers_move_and_agree(tmp_path):
    need("xdotool")
    with contextlib.ExitStack() as stack:
        site = stack.enter_context(site_of(COINS, pyodide_with_pygame()))
        arguments = f"Coins(), {HERE!r}, rendezvous={site.url!r}, browsers=True"
        (script := tmp_path / "coins.py").write_text(COINS.read_text().replace("Coins()", arguments))
        host = stack.enter_context(NativeWindow(tmp_path / "host", "-c", LOGGED, script))
        link, invite = host.program.expect("browsers is "), host.program.expect("Invite: ")
        guest = stack.enter_context(NativeWindow(tmp_path / "guest", script, invite))
        browser = stack.enter_context(chromium())
        tabs = [stack.enter_context(BrowserWindow(browser, link)) for _ in range(2)]
        windows = {"Left": host, "Right": guest, "Up": tabs[0], "Down": tabs[1]}
        for key, window in windows.items():
            window.press(key)
        time.sleep(2)
        pictures = {key: window.picture() for key, window in windows.items()}

    for key, picture in pictures.items():
        if folder := os.environ.get("FORETICK_PLOTS"):
            pygame.image.save(picture, Path(folder, f"coins-{key.lower()}.png"))
    own = {key: circles(picture, "skyblue")[0] for key, picture in pictures.items()}
    assert own["Left"][0] < 350 and own["Right"][0] > 450
    assert own["Up"][1] < 250 and own["Down"][1] > 350
    for key, picture in pictures.items():
        assert {own[key], *circles(picture, "salmon")} == set(own.values())
