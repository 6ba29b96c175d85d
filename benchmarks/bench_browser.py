"""Guests in a real Chromium: late inputs, a hidden tab, seven at once, and the download.

It takes about ten minutes, and runs in network namespaces, so it needs Linux, root, iproute2 and
nftables. With $FORETICK_PYODIDE, the download includes pygame-ce.
"""

import contextlib
import gzip
import json
import os
import time
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick.runtime.browser.site.build import make_site
from tests.browser import rig
from tests.browser.rig import WALKER, Tab, bare_pyodide, chromium, site_of
from tests.browser.walker import Keys, Walk, Walker
from tests.online.network import SERVER, Internet, Unavailable
from tests.online.rig import URL
from tests.runtime.rig import ROOT, Program

LATE_S, HIDDEN_S, CROWD_S = 300, 120, 30
RTT_MS, LOSS_PERCENT = 150, 2
GUESTS = 7

_LOSS = f"""
table inet loss {{
    chain through {{
        type filter hook forward priority -1;
        meta l4proto udp numgen random mod 100 < {LOSS_PERCENT} drop;
    }}
}}
"""


def run(data: Path | None) -> list[Figure]:
    try:
        return [*download(), *late_inputs(), *hidden_tab(), *crowd()]
    except Unavailable:
        return []


@contextlib.contextmanager
def match(rtt_ms: float = 0):
    """A dedicated server behind no router. Yields the internet, the server, its code and link."""
    with Internet(rtt_ms) as internet, contextlib.ExitStack() as stack:
        with internet.server.entered():
            stack.enter_context(site_of(WALKER, pyodide(), address=f"{SERVER}:7700"))
        server = stack.enter_context(rig.server_on(internet.home("open")))
        yield internet, server, server.expect("Code: "), server.expect("Link: ")


def pyodide() -> Path:
    return Path(os.environ.get("FORETICK_PYODIDE") or bare_pyodide())


def download() -> list[Figure]:
    site = make_site(ROOT / "examples/coins.py", URL, (), pyodide(), Path("site"))
    sizes = {name: len(gzip.compress(data, 6)) / 1e6 for name, data in site.files.items()}
    own = sum(size for name, size in sizes.items() if not name.startswith(("pyodide/", "game-")))
    wheels = sum(size for name, size in sizes.items() if name.endswith(".whl"))
    return [
        Figure("the download for coins.py, compressed", sum(sizes.values()), "MB"),
        Figure("of which pygame-ce", wheels, "MB"),
        Figure("of which Foretick, its page and libsodium", own, "MB", at_most=1.5),
    ]


def late_inputs() -> list[Figure]:
    """Each guest's router loses packets both ways, so WebRTC's congestion control sees it."""
    with match(RTT_MS) as (internet, _, code, link), contextlib.ExitStack() as stack:
        homes = [internet.home("preserving") for _ in range(2)]
        for home in homes:
            home.router.nft(_LOSS)
        tab = stack.enter_context(Tab(stack.enter_context(chromium(homes[0])), link))
        tab.until(lambda: tab.report)
        with homes[1].entered():
            native = stack.enter_context(Program(WALKER, code, json.dumps({"rendezvous": URL})))
        native.expect("{")

        def reports() -> list[dict]:
            return [tab.report, json.loads(native.output.splitlines()[-1])]

        before = reports()
        tab.page.wait_for_timeout(1000 * LATE_S)
        after = reports()
    shares = [
        100 * (last["late"] - first["late"]) / (last["tick"] - first["tick"])
        for first, last in zip(before, after, strict=True)
    ]
    return [
        Figure("late inputs in a browser", shares[0], "%"),
        Figure("late inputs of a native guest", shares[1], "%"),
        Figure("the difference", shares[0] - shares[1], "points", at_most=1),
        Figure("the browser's round trip", after[0]["rtt_ms"], "ms"),
        Figure("the native guest's", after[1]["rtt_ms"], "ms"),
        Figure("the browser's lead", after[0]["lead_ms"], "ms"),
        Figure("the native guest's", after[1]["lead_ms"], "ms"),
    ]


def hidden_tab() -> list[Figure]:
    """Playwright keeps its own pages visible, so these two tabs are opened behind its back."""
    with match() as (internet, _, code, link), chromium(home := internet.home("open")) as browser:
        command = browser.new_browser_cdp_session().send
        game = command("Target.createTarget", {"url": link})
        with home.entered(), ft.join(Walk, code, rendezvous=URL) as watcher:

            def watch(seconds: float) -> list[Walker]:
                seen, ends_at = [], time.monotonic() + seconds
                while time.monotonic() < ends_at:
                    watcher.update(Keys())
                    seen += [w for w in watcher.confirmed.all(Walker) if w.owner != watcher.player]
                    time.sleep(0.05)
                return seen

            for _ in range(rig.PATIENCE_S):
                if shown := watch(1):
                    break
            command("Target.createTarget", {"url": "about:blank"})
            watch(2)
            first_tick, hidden = watcher.confirmed.tick, watch(HIDDEN_S)
            ticks = watcher.confirmed.tick - first_tick
            command("Target.activateTarget", game)
            watch(2)
            again = watch(2)
    played = 100 * (hidden[0].x - hidden[-1].x) / ticks
    return [
        Figure("ticks in which a hidden tab walked", played, "%", at_least=90),
        Figure("its steps once it is shown again", again[0].x - again[-1].x, at_most=0),
        Figure(
            "players that it has been", len({w.owner for w in shown + hidden + again}), at_most=1
        ),
    ]


def crowd() -> list[Figure]:
    with match() as (internet, server, _, link), contextlib.ExitStack() as stack:
        browser = stack.enter_context(chromium(internet.home("preserving")))
        tabs = [stack.enter_context(Tab(browser)) for _ in range(GUESTS)]
        for tab in tabs:
            tab.page.goto(link)
            tab.page.add_style_tag(content="main { display: none }")  # drawing it takes a core
        for tab in tabs:
            tab.until(lambda tab=tab: tab.report)
            tab.page.keyboard.down("ArrowRight")
        tabs[0].page.wait_for_timeout(5000)
        processes = server.process.pid, rig.gateway_of(server.process.pid)

        def readings() -> list[float]:
            tick = max(tab.report["tick"] for tab in tabs)
            return [time.monotonic(), tick, *map(cpu_s, processes)]

        before = readings()
        tabs[0].page.wait_for_timeout(1000 * CROWD_S)
        seconds, ticks, server_s, gateway_s = (
            b - a for a, b in zip(before, readings(), strict=True)
        )
        playing = sum(tab.report["status"] == "playing" for tab in tabs)
    return [
        Figure("browsers that are playing", playing, at_least=GUESTS),
        Figure("the server's ticks a second, of 30", ticks / seconds, at_least=29.7),
        Figure("the gateway's share of a core", 100 * gateway_s / seconds, "%"),
        Figure("the server's", 100 * server_s / seconds, "%"),
    ]


def cpu_s(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9
