"""`ft.join` in the page: a carrier over page/channel.js, and a key in the browser's storage."""

from __future__ import annotations

import os
import struct
import urllib.parse
from typing import Any

from foretick.client.connection import Disconnected
from foretick.client.identity_file import IdentityPath
from foretick.client.joining import Destination, Search
from foretick.client.stats import Route
from foretick.runtime import browser
from foretick.runtime.addresses import FINGERPRINT, Where
from foretick.runtime.browser.script import ffi, page, take_turns
from foretick.runtime.clock import SystemClock
from foretick.runtime.online import codes
from foretick.text import one_line
from foretick.transport import Arrival, Identity, Outbox, reasons

_ARRIVAL = struct.Struct("<fH")  # its age in ms, and its size
_SILENCE_S = 1.5  # then a second channel is opened, in case the first has died
_RETRY_S = 1.0
_FORBIDDEN = "This page may not reach its rendezvous: one on https:// needs a wss:// URL."


class ChannelCarrier:
    """A channel to the host's gateway. If it dies, the client rejoins over a new one."""

    def __init__(self) -> None:
        self.route = Route()
        self._fingerprint = ""
        self._channel: Any = None
        self._next: Any = None  # one that is still opening
        self._reopen_at = 0.0

    def search(
        self, address: Where | None, password: str | None, identity: IdentityPath | None
    ) -> Search:
        """A token names an IP address too, so with one `address` is None."""
        if not codes.is_meant_as_code(address):
            raise Disconnected("A browser can join only by a code: ask the host for a link.")
        try:
            self.route.code = code = codes.read_code(str(address))
        except ValueError as error:
            raise Disconnected(str(error)) from None
        is_linked = code == page.code
        promised = urllib.parse.urlsplit(page.link).fragment.lower() if is_linked else ""
        if promised and not FINGERPRINT.fullmatch(promised):
            raise Disconnected("The end of this link is damaged: copy the whole of it again.")
        try:
            self._next = page.open(code, "")
        except ffi.JsException:
            raise Disconnected(_FORBIDDEN) from None
        page.say("Connecting…")
        try:
            while self._next.state == "opening":
                take_turns()
                yield
        finally:
            page.say("")
        if self._next.state == "closed":
            raise Disconnected(one_line(self._next.reason[: reasons.MAX_REASON_CHARS]))
        self._fingerprint = promised or self._next.fingerprint
        self._take_next()
        here = page.link.partition("#")[0].partition("?")[0]
        self.route.url = browser.link_to(here, code, self._fingerprint)
        typed = page.password if is_linked else ""
        key = _identity(identity, code)
        return Destination(code, self._fingerprint, typed or password, identity=key)

    def send(self, outbox: Outbox, /) -> None:
        if self._channel is not None:
            for datagram, _ in outbox:
                self._channel.send(ffi.to_js(datagram))

    def receive(self, most: int, /) -> list[Arrival]:
        """The page bounds how many can wait."""
        take_turns()
        if self._channel is None:
            return []
        taken, now = self._channel.take(), SystemClock.now()
        if taken is None:
            if now >= self._reopen_at:
                self._reopen(now)
            return []
        self._reopen_at = now + _SILENCE_S
        self._drop_next()
        self.route.path = self._channel.path
        data, end = taken.to_bytes(), 0
        arrivals: list[Arrival] = []
        while end < len(data):
            age_ms, size = _ARRIVAL.unpack_from(data, end)
            end += _ARRIVAL.size + size
            arrivals.append((now - age_ms / 1000, data[end - size : end], self.route.code))
        return arrivals

    def close(self) -> None:
        self._drop_next()
        if self._channel is not None:
            self._channel.close()
            self._channel = None

    def _reopen(self, now: float) -> None:
        """The old channel may yet come back. The transport decides when to give up."""
        if self._next is None:
            self._next = page.open(self.route.code, self._fingerprint)
        elif self._next.state == "open":
            self._channel.close()
            self._take_next()
        elif self._next.state == "closed":
            self._next, self._reopen_at = None, now + _RETRY_S

    def _take_next(self) -> None:
        self._channel, self._next = self._next, None
        self._reopen_at = SystemClock.now() + 2 * _SILENCE_S

    def _drop_next(self) -> None:
        if self._next is not None:
            self._next.close()
            self._next = None


def _identity(path: IdentityPath | None, code: str) -> Identity:
    """With no `path`, the tab keeps a key for this match, so that a reload is the same player."""
    where, name = ("sessionStorage", code) if path is None else ("localStorage", os.fspath(path))
    try:
        key = bytes.fromhex(page.kept(where, f"identity {name}", os.urandom(32).hex()))
        return Identity(key, is_kept=path is not None)
    except ValueError:
        raise Disconnected(
            "The identity that this browser keeps is damaged: clear the site's data, to play as"
            " somebody new."
        ) from None
