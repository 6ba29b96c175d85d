"""The arena and the examples in a real Chromium, played by its keyboard and mouse."""

import pytest

import foretick as ft
from foretick.arena import Arena
from foretick.arena.state import Controls, Pawn, Said
from foretick.runtime.browser.site.build import ARENA_SCRIPT
from tests.browser.rig import Tab, chromium, pyodide_with_pygame, site_of, wasm_wheel
from tests.runtime.rig import HERE


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_link_leads_straight_into_the_arena(is_compiled):
    wheel = wasm_wheel() if is_compiled else None
    with (
        site_of(ARENA_SCRIPT, pyodide_with_pygame(), wheel=wheel) as site,
        chromium() as browser,
        ft.host(Arena(), HERE, name="Ann", rendezvous=site.url, browsers=True) as host,
        Tab(browser, host.url) as tab,
    ):
        keyboard, said = tab.page.keyboard, []

        def guest(name):
            view = host.update(Controls())
            said.extend(each.text for each in view.events(Said))
            return next((pawn for pawn in view.all(Pawn) if pawn.owner.name.startswith(name)), None)

        start = tab.until(lambda: guest("Guest")).pos
        tab.page.wait_for_selector("main", state="hidden")
        keyboard.down("d")
        tab.until(lambda: guest("Guest").pos.x > start.x + 0.05)
        keyboard.up("d")
        tab.page.mouse.click(500, 300)
        tab.until(lambda: guest("Guest").reload_at)
        keyboard.type("c3gm\nhello\n")
        tab.until(lambda: guest("Guest") and said == ["hello"])

        keyboard.press("Escape")
        tab.until(lambda: not guest("Guest"))
        keyboard.type("x")
        keyboard.press("Control+Backspace")
        keyboard.type("Bob\n")
        tab.until(lambda: guest("Bob"))
        host.close()
        assert tab.ending() == "The host has ended the match."
        assert not [line for line in tab.printed if line.startswith("Uncaught")]
