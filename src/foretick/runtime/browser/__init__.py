"""Guests in browsers. docs/browser.md is the manual.

    site/       `foretick web`, which writes a game's static site
    page/       that site's HTML and JavaScript
    script      in the page: runs the game's script, whose blocking loop must let the browser draw
    guest       in the page: the carrier of `ft.join`, which is a WebRTC channel
    gateway     at the host: a process that holds the other end of each channel
    bridge      at the host: the server's carrier, which adds the gateway's guests to its own

A channel carries the same encrypted datagrams as UDP does, so the server and the client know
nothing of this, and the gateway can neither read nor forge a packet.
"""

import sys
import urllib.parse

IN_BROWSER: bool = sys.platform == "emscripten"

CANNOT_HOST = "A browser cannot host a match: start the game on a computer, and open its link here."


def page_of(rendezvous: str) -> str:
    """Where that rendezvous serves its `--site`."""
    url = urllib.parse.urlsplit(rendezvous)
    scheme = "https" if url.scheme == "wss" else "http"
    return f"{scheme}://{url.netloc.rpartition('@')[2]}{url.path.removesuffix('/')}/"


def link_to(page: str, code: str, fingerprint: str) -> str:
    """The fingerprint is in the fragment, which a browser sends to nobody."""
    url = urllib.parse.urlsplit(page)
    query = "&".join(filter(None, [url.query, f"code={code}"]))
    return url._replace(query=query, fragment=fingerprint).geturl()
