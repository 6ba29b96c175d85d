"""examples/coins.py, moved by real keys and read from its pixels: native, in Chromium, in Firefox.

If $FORETICK_PLOTS names a folder, the pictures are saved there.
"""

import base64
import contextlib
import io
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pygame
import pytest
from websockets.sync.client import connect

from tests.browser.rig import (
    PATIENCE_S,
    Tab,
    block_udp,
    chromium,
    match_behind,
    need,
    pyodide_with_pygame,
    site_of,
)
from tests.online.network import SERVER
from tests.online.rig import coturn_on, wait_until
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
        screen = self.enter_context(
            subprocess.Popen([need("Xvfb"), *options], stdout=subprocess.PIPE)
        )
        self.callback(screen.terminate)
        self._display = {"DISPLAY": f":{int(screen.stdout.readline())}"}
        drivers = {"SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "dummy"}
        self.program = self.enter_context(Program(*arguments, **self._display, **drivers))

    def press(self, key):
        wait_until(lambda: circles(self.picture(), "salmon"))
        keys = "keydown", key, "sleep", "0.7", "keyup", key
        subprocess.run([need("xdotool"), *keys], env=self._display, check=True)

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


class FirefoxWindow(contextlib.AbstractContextManager):
    """Driven by WebDriver BiDi, since Playwright needs a Firefox of its own.

    It runs only on a `machine`, since no switch stops all of its calls home.
    """

    def __init__(self, machine, profile):
        program = need("firefox-esr" if shutil.which("firefox-esr") else "firefox")
        setting = 'user_pref("media.peerconnection.ice.obfuscate_host_addresses", false);'
        (profile / "user.js").write_text(setting)
        options = "--headless", "--profile", profile, "--remote-debugging-port", "0"
        with machine.entered(), contextlib.ExitStack() as stack:
            process = stack.enter_context(subprocess.Popen([program, *options]))
            stack.callback(process.terminate)
            wait_until((server := profile / "WebDriverBiDiServer.json").exists, PATIENCE_S)
            wait_until(server.read_text)
            port = json.loads(server.read_text())["ws_port"]
            url = f"ws://127.0.0.1:{port}/session"
            self._socket = stack.enter_context(connect(url, proxy=None, max_size=None))
            self._stack = stack.pop_all()

    def open(self, link):
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.create", type="tab")
        size = {"width": SIZE[0], "height": SIZE[1]}
        self._call("browsingContext.setViewport", viewport=size, **self._tab)
        self._call("browsingContext.navigate", url=link, wait="complete", **self._tab)

    def press(self, key):
        code = chr(0xE012 + ["Left", "Up", "Right", "Down"].index(key))
        down, up = ({"type": each, "value": code} for each in ("keyDown", "keyUp"))
        keys = {
            "type": "key",
            "id": "keys",
            "actions": [down, {"type": "pause", "duration": 700}, up],
        }
        self._call("input.performActions", actions=[keys], **self._tab)

    def picture(self):
        data = self._call("browsingContext.captureScreenshot", **self._tab)["data"]
        return pygame.image.load(io.BytesIO(base64.b64decode(data)))

    def __exit__(self, *_):
        self._stack.close()

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(PATIENCE_S))
        assert reply["type"] == "success", reply
        return {
            name: reply["result"][name] for name in reply["result"].keys() & {"context", "data"}
        }


def save(picture, name):
    if folder := os.environ.get("FORETICK_PLOTS"):
        pygame.image.save(picture, Path(folder, f"coins-{name.lower()}.png"))


def circles(picture, colour):
    mask = pygame.mask.from_threshold(picture, colour, (2, 2, 2))
    return [box.center for box in mask.get_bounding_rects() if box.width > 30]


def test_two_native_players_and_two_browsers_move_and_agree(tmp_path):
    need("xdotool")
    with contextlib.ExitStack() as stack:
        site = stack.enter_context(site_of(COINS, pyodide_with_pygame()))
        arguments = f"Coins(), {HERE!r}, rendezvous={site.url!r}, browsers=True"
        (script := tmp_path / "coins.py").write_text(
            COINS.read_text().replace("Coins()", arguments)
        )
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
        save(picture, key)
    own = {key: circles(picture, "skyblue")[0] for key, picture in pictures.items()}
    assert own["Left"][0] < 350 and own["Right"][0] > 450
    assert own["Up"][1] < 250 and own["Down"][1] > 350
    for key, picture in pictures.items():
        assert {own[key], *circles(picture, "salmon")} == set(own.values())


@pytest.mark.parametrize("has_udp", [True, False])
def test_firefox_plays_through_two_randomising_routers(internet, tmp_path, has_udp):
    home = internet.home("randomising")
    if not has_udp:
        block_udp(home)
    game = {"script": COINS, "game": "examples.coins:Coins"}
    with (
        match_behind(internet, "randomising", "--turn", SERVER, **game) as link,
        coturn_on(internet),
        FirefoxWindow(home, tmp_path) as window,
    ):
        window.open(link)
        wait_until(lambda: time.sleep(1) or circles(window.picture(), "skyblue"), 2 * PATIENCE_S)
        window.press("Right")
        time.sleep(2)  # a move that the server had not made would be undone by now
        save(picture := window.picture(), "firefox")
    assert circles(picture, "skyblue")[0][0] > 450
