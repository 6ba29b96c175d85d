"""What the page asks, shows and keeps. Each load takes seconds, so these need $FORETICK_PYODIDE."""

import os
import signal

import pytest

import foretick as ft
from foretick.runtime.browser import CANNOT_HOST
from foretick.runtime.browser.site import sources
from foretick.runtime.online.service.directory import NO_BROWSERS
from foretick.transport import reasons
from tests.browser import rig
from tests.browser.rig import WALKER, Tab, chromium, publish, pyodide_with_pygame, site_of
from tests.browser.walker import Walk
from tests.online.rig import hosted
from tests.runtime import games
from tests.runtime.rig import HERE, serve_command

MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def site():
    with site_of(WALKER, pyodide_with_pygame()) as rendezvous:
        yield rendezvous


@pytest.fixture(scope="module")
def browser(site):
    with chromium() as launched:
        yield launched


def server_for(site, **variables):
    server = serve_command("--rendezvous", site.url, "--browsers", game=rig.WALK, **variables)
    server.code, server.link = server.expect("Code: "), server.expect("Link: ")
    return server


def page_for(site, tmp_path, source, pyodide=True):
    """Publishes another script in a folder of the site, and returns its address."""
    (script := tmp_path / "game.py").write_text(source)
    (tmp_path / "walker.py").write_text(WALKER.read_text())
    publish(script, site.url, site.site / tmp_path.name, pyodide_with_pygame() if pyodide else None)
    return f"{site.page}{tmp_path.name}/"


def test_an_old_browser_is_told_which_versions_work(site, browser):
    with Tab(browser) as tab:
        tab.page.add_init_script("delete WebAssembly.Suspending")
        tab.page.goto(site.page)
        assert "Chrome or Edge 137, Firefox 153, Safari 27" in tab.page.inner_text("main")


def test_the_page_asks_for_what_the_link_lacks_and_a_kick_stays_text(site, browser):
    with (
        server_for(site, FORETICK_PASSWORD="sesame") as server,
        Tab(browser, f"{site.page}?code=--help") as tab,
    ):
        assert tab.ending().startswith("That is not a code")
        tab.type("bcd-fgh")
        tab.page.wait_for_selector("progress")
        assert tab.ending().startswith("No match has the code BCDFGH")
        with tab.page.expect_navigation():
            tab.type(server.code.lower())
        assert tab.ending() == reasons.PASSWORD_NEEDED
        tab.type("sesame")
        server.type(f"kick {tab.walk()['player']} {MARKUP}")
        assert MARKUP in tab.ending()
        assert tab.page.query_selector("img") is None


def test_a_link_with_another_fingerprint_is_refused(site, browser):
    with server_for(site) as server, Tab(browser, server.link[:-20] + "a" * 20) as tab:
        assert tab.ending() == reasons.WRONG_FINGERPRINT


def test_a_host_without_browsers_gives_a_sentence(site, browser):
    with hosted(site.url) as codes, Tab(browser, f"{site.page}?code={codes.get()}") as tab:
        assert tab.ending() == NO_BROWSERS


def test_another_version_of_the_game_gives_the_usual_sentence(site, browser):
    with ft.host(games.Walk(), HERE, rendezvous=site.url, browsers=True) as host:
        with pytest.raises(ft.Disconnected) as native:
            ft.join(Walk, host.invite)
        with Tab(browser, host.url) as tab:
            assert tab.ending() == native.value.reason


def test_an_identity_outlasts_its_tab_and_a_guest_outlasts_the_gateway(site, browser):
    with server_for(site) as server, browser.new_context() as context:
        with Tab(context, server.link, identity="~/me.key") as tab:
            first = tab.walk()
        with Tab(context, server.link, identity="~/me.key") as tab:
            tab.walk()
            os.kill(rig.gateway_of(server.process.pid), signal.SIGKILL)
            tab.until(lambda: tab.report["status"] == "reconnecting")
            last = tab.walk()
    assert first["account"].startswith("key:")
    assert (last["account"], last["player"]) == (first["account"], first["player"])


def test_a_browser_cannot_host_and_a_traceback_is_text(site, browser, tmp_path):
    source = f"""
import foretick as ft, walker
try:
    ft.host(walker.Walk())
except ft.Disconnected as error:
    print(error)
raise ValueError({MARKUP!r})
"""
    with Tab(browser, page_for(site, tmp_path, source) + "?code=BCDFGH") as tab:
        lines = tab.ending().splitlines()
        assert 'game.py", line 7' in lines[1]
        assert lines[-1] == f"ValueError: {MARKUP}"
        assert tab.page.inner_text("#output").strip() == CANNOT_HOST


def test_an_async_loop_plays_and_its_window_is_fitted(site, browser, tmp_path):
    source = """
import asyncio, json, sys, pygame, foretick as ft
from walker import Keys, Walk, Walker

async def main():
    pygame.init()
    pygame.display.set_mode((200, 100))
    clock, clicked = pygame.Clock(), None
    with ft.join(Walk, sys.argv[1], wait=False) as client:
        while True:
            for event in pygame.event.get(pygame.MOUSEBUTTONDOWN):
                clicked = event.pos
            client.update(Keys(move=int(pygame.key.get_pressed()[pygame.K_RIGHT])))
            if walker := client.confirmed.mine(Walker):
                print(json.dumps({"x": walker.x, "clicked": clicked, "fps": clock.get_fps()}))
            pygame.display.flip()
            clock.tick(20)
            await asyncio.sleep(0)

asyncio.run(main())
"""
    page = page_for(site, tmp_path, source)
    with server_for(site) as server, Tab(browser, f"{page}?code={server.code}") as tab:
        tab.walk()
        tab.page.set_viewport_size({"width": 800, "height": 800})
        box = tab.page.locator("canvas").bounding_box()
        assert box == {"x": 0, "y": 200, "width": 800, "height": 400}
        tab.page.mouse.click(600, 300)
        assert tab.until(lambda: tab.report["clicked"]) == [150, 25]
        assert tab.report["fps"] < 25


@pytest.mark.parametrize("is_tampered", [False, True])
def test_the_default_site_loads_from_the_cdn_and_checks_the_ciphers(
    site, browser, tmp_path, is_tampered
):
    """Local files stand in for the CDN: no request leaves the browser."""
    page = page_for(site, tmp_path, "import pygame, walker; walker.main()", pyodide=False)
    sodium = (site.site / "libsodium.mjs").read_bytes() + b" " * is_tampered
    anywhere = {"Access-Control-Allow-Origin": "*"}

    def from_the_folder(route):
        name = route.request.url.removeprefix(sources.PYODIDE_URL)
        route.fulfill(path=pyodide_with_pygame() / name, headers=anywhere)

    with server_for(site) as server, Tab(browser) as tab:
        tab.page.route(f"{sources.PYODIDE_URL}*", from_the_folder)
        tab.page.route(
            sources.SODIUM_URL, lambda route: route.fulfill(body=sodium, headers=anywhere)
        )
        tab.page.goto(f"{page}?code={server.code}")
        if is_tampered:
            assert sources.SODIUM_URL in tab.ending()
        else:
            assert tab.walk()["status"] == "playing"
