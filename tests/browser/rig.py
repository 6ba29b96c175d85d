"""A site, a rendezvous that serves it, and tabs of a real Chromium.

The browser can look up no name, and announces nothing by mDNS, so it reaches only what a test
has set up. $FORETICK_PYODIDE names a folder of Pyodide that has pygame-ce.
"""

import contextlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from foretick.runtime.browser.site.build import make_site, write_site
from tests.online.network import SERVER, Unavailable
from tests.online.rig import URL, RendezvousProgram
from tests.runtime.rig import HERE, serve_command
from tools import javascript

PATIENCE_S = 120  # Pyodide loads in seconds, but on a very busy machine in most of a minute
WALK = "tests.browser.walker:Walk"
WALKER = Path(__file__).with_name("walker.py")

_FLAGS = [
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE {SERVER}",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    "--allow-loopback-in-peer-connection",
    "--no-proxy-server",
    "--disable-gpu",
]
# Playwright passes these by default, but a player's browser does slow a hidden tab down.
_NO_THROTTLING = [
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
]


def need(program):
    if (path := shutil.which(program)) is None:
        raise Unavailable(f"it needs {program}")
    return path


def bare_pyodide():
    if not javascript.install():
        raise Unavailable("npm could not install what package.json lists")
    return javascript.MODULES / "pyodide"


def pyodide_with_pygame():
    if not (folder := os.environ.get("FORETICK_PYODIDE")):
        raise Unavailable("it needs $FORETICK_PYODIDE")
    return Path(folder)


def wasm_wheel():
    if not (wheel := os.environ.get("FORETICK_WASM_WHEEL")):
        raise Unavailable("it needs $FORETICK_WASM_WHEEL")
    return Path(wheel)


def publish(script, url, out, pyodide, include=(), wheel=None):
    write_site(make_site(script, url, include, pyodide, out, wheel), out)


@contextlib.contextmanager
def site_of(script, pyodide, *options, address=HERE, wheel=None):
    """Yields the rendezvous that serves it, whose `site` is the folder."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RendezvousProgram("--site", folder, *options, address=address) as rendezvous,
    ):
        rendezvous.site, rendezvous.page = Path(folder), f"http://{rendezvous.address}/"
        publish(script, rendezvous.url, rendezvous.site, pyodide, wheel=wheel)
        yield rendezvous


@contextlib.contextmanager
def playwright():
    """The browsers that it launches are on the machine where it was started."""
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise Unavailable("it needs Playwright") from None
    with sync_playwright() as driver:
        yield driver


@contextlib.contextmanager
def chromium(machine=None):
    path = need("chromium")
    with contextlib.ExitStack() as stack:
        with machine.entered() if machine else contextlib.nullcontext():
            driver = stack.enter_context(playwright())
        browser = driver.chromium.launch(
            executable_path=path, args=_FLAGS, ignore_default_args=_NO_THROTTLING
        )
        stack.callback(browser.close)
        yield browser


@contextlib.contextmanager
def match_behind(internet, router, *options, script=WALKER, game=WALK):
    """A dedicated server behind that kind of router, and its site. Yields the link."""
    with contextlib.ExitStack() as stack:
        with internet.server.entered():
            site = site_of(script, pyodide_with_pygame(), *options, address=f"{SERVER}:7700")
            stack.enter_context(site)
        yield stack.enter_context(server_on(internet.home(router), game)).expect("Link: ")


def server_on(machine, game=WALK):
    with machine.entered():
        return serve_command("--rendezvous", URL, "--browsers", game=game, address=":0")


def block_udp(machine):
    rule = "type filter hook output priority 0; meta l4proto udp drop;"
    machine.nft(f"table inet wall {{\nchain out {{ {rule} }}\n}}\n")


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def gateway_of(pid):
    """The id of a server's gateway. Its other child is multiprocessing's resource tracker."""
    commands = {each: Path(f"/proc/{each}/cmdline").read_text() for each in children_of(pid)}
    return next(each for each, command in commands.items() if "spawn_main" in command)


class Tab(contextlib.AbstractContextManager):
    """A page, in a browser or in one of its contexts. Those of a browser share no storage."""

    def __init__(self, browser, url=None, **options):
        self.page = browser.new_page()
        self.page.set_default_timeout(1000 * PATIENCE_S)
        self.printed = []
        self.page.on("console", lambda message: self.printed.append(message.text))
        self.page.on("pageerror", lambda error: self.printed.append(f"Uncaught: {error}"))
        if options:
            self.page.add_init_script(f"window.options = {json.dumps(json.dumps(options))}")
        if url is not None:
            self.page.goto(url)

    @property
    def message(self):
        return self.page.text_content("#message")

    @property
    def report(self):
        """The last that walker.py has printed."""
        self.page.wait_for_timeout(0)
        return next((json.loads(each) for each in self.printed[::-1] if each[:2] == '{"'), {})

    def until(self, condition, *clients, keys=None):
        """Waits, and keeps some native clients playing meanwhile."""
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline, "\n".join([self.message, *self.printed[-20:]])
            for client in clients:
                client.update(keys)
            self.page.wait_for_timeout(20)
        return result

    def ending(self):
        """The sentence or the traceback at which the page has stopped."""
        return self.until(lambda: (text := self.message) and not text.endswith("…") and text)

    def type(self, text):
        """Answers the page's question."""
        self.page.fill("input", text)
        self.page.keyboard.press("Enter")

    def walk(self):
        """Holds a key until the server has moved this tab's walker on."""
        goal = self.until(lambda: self.report)["x"] + 3
        self.page.keyboard.down("ArrowRight")
        self.until(lambda: self.report["x"] >= goal)
        self.page.keyboard.up("ArrowRight")
        return self.report

    def reload(self):
        self.page.reload()
        self.printed.clear()

    def __exit__(self, *_):
        self.page.close()
