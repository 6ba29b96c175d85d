"""In a real Chromium. The first test runs wherever there is one."""

import foretick as ft
from tests.browser.rig import WALKER, Tab, bare_pyodide, chromium, site_of
from tests.browser.walker import Keys, Walk, Walker
from tests.runtime.rig import HERE


def test_a_friend_joins_from_a_link_and_plays_on_after_a_reload():
    with (
        chromium() as browser,
        site_of(WALKER, bare_pyodide()) as site,
        ft.host(Walk(), HERE, rendezvous=site.url, browsers=True) as host,
        Tab(browser, host.url.replace("?", "?name=--debug&")) as tab,
    ):
        before = tab.walk()
        assert before["argv"] == [host.code]
        tab.until(
            lambda: any(each.x >= 3 for each in host.confirmed.all(Walker)), host, keys=Keys()
        )

        tab.reload()
        after = tab.walk()
        assert (after["player"], after["walkers"]) == (before["player"], 2)
        assert after["x"] > before["x"]

        host.close()
        assert tab.ending() == "The host has ended the match."
