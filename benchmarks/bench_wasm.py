"""The arena's frame in Chromium, against a native one, and Foretick's part of the download.

It needs $FORETICK_PYODIDE, a folder of Pyodide with pygame-ce, and $FORETICK_WASM_WHEEL, which
`dev.py wasm-wheel` builds. It is skipped without them.
The guests take turns in one match with seven bots.
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick.arena import Arena
from foretick.arena.state import Controls, Spectate
from foretick.runtime.browser.site.build import ARENA_SCRIPT, make_site
from tests.browser import rig
from tests.online.network import Unavailable
from tests.runtime.rig import HERE

GUEST = Path(__file__).with_name("timed_arena.py")
ROUNDS = 3
MOST_TIMES_NATIVE, MOST_MB = 2.5, 1.5
PARTS = {"update": "ms", "drawing": "ms", "flip": "ms", "frame": "ms", "fps": ""}


def run(data: Path | None) -> list[Figure]:
    try:
        pyodide, wheel = rig.pyodide_with_pygame(), rig.wasm_wheel()
    except Unavailable:
        return []
    figures = [
        Figure("Foretick's download, plain", own_mb(pyodide, None), "MB", at_most=MOST_MB),
        Figure("Foretick's download, compiled", own_mb(pyodide, wheel), "MB", at_most=MOST_MB),
    ]
    runs = time_guests(pyodide, wheel)
    for guest, costs in runs.items():
        for part, unit in PARTS.items():
            figures.append(Figure(f"{guest}: {part}", median(costs, part), unit))
    for guest, bar in ("compiled", MOST_TIMES_NATIVE), ("plain", None):
        ratio = median(runs[guest], "update") / median(runs["native"], "update")
        figures.append(Figure(f"{guest}: update over native", ratio, "x", at_most=bar))
    return figures


def median(runs: list[dict[str, float]], part: str) -> float:
    return statistics.median(each[part] for each in runs)


def own_mb(pyodide: Path, wheel: Path | None) -> float:
    """All of the arena's site but Pyodide and pygame-ce, with gzip on each file."""
    site = make_site(ARENA_SCRIPT, "ws://127.0.0.1:1", (), pyodide, Path("site"), wheel)
    own = [data for name, data in site.files.items() if not name.startswith("pyodide/")]
    return sum(len(gzip.compress(data)) for data in own) / 1e6


def time_guests(pyodide: Path, wheel: Path) -> dict[str, list[dict[str, float]]]:
    runs: dict[str, list[dict[str, float]]] = {"native": [], "compiled": [], "plain": []}
    game = Arena(bots=7, score_limit=1000)
    with (
        rig.site_of(GUEST, pyodide) as site,
        ft.host(game, HERE, rendezvous=site.url, browsers=True, prediction="off") as host,
        rig.chromium() as browser,
    ):
        host.send(Spectate(watching=True))
        done = threading.Event()
        stayer = threading.Thread(target=stay, args=(host, done))
        stayer.start()
        try:
            for _ in range(ROUNDS):
                runs["native"].append(time_natively(host.invite))
                for guest, used in ("compiled", wheel), ("plain", None):
                    rig.publish(GUEST, site.url, site.site, pyodide, wheel=used)
                    with rig.Tab(browser, host.url) as tab:
                        with tab.page.expect_console_message(lambda line: "fps" in line.text):
                            pass  # Polling would take a part of the CPU.
                        runs[guest].append(tab.report)
        finally:
            done.set()
            stayer.join()
    return runs


def stay(host: ft.Client[Arena], done: threading.Event) -> None:
    while not done.is_set():
        host.update(Controls())
        time.sleep(0.1)


def time_natively(invite: str) -> dict[str, float]:
    unseen = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    printed = subprocess.check_output([sys.executable, GUEST, invite], env=os.environ | unseen)
    return json.loads(printed.splitlines()[-1])
