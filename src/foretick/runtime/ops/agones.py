"""Runs a server in a fleet: reports to the Agones sidecar, and exits when the match is over.

- Requests go from a thread of their own, so a slow sidecar cannot hold up a tick.
- Health is sent only if the world has ticked since the last time, so a stuck game is replaced.
- A request that fails is made again with the next report.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.server_loop import ServerLoop

log = logging.getLogger("foretick.server")

PORT_VARIABLE = "AGONES_SDK_HTTP_PORT"
PORT_NAME = "game"
COUNTER = "players"
START_S = 60.0
REPORT_EVERY_S = 1.0

_RETRY_S = 0.25
_TIMEOUT_S = 2.0
_SHUTDOWN_TRIES = 3


class IdleExit:
    """Ends a server that has been empty for a while, so that a fleet can start a fresh one."""

    def __init__(self, loop: ServerLoop, seconds: float) -> None:
        self._loop = loop
        self._seconds = seconds
        self._idle_since = math.inf  # a server that nobody has come to yet waits for ever
        loop.after_tick.append(self._on_tick)

    def expect_players(self) -> None:
        """Starts the clock, in case those that the server was allocated to never come."""
        self._idle_since = min(self._idle_since, perf_counter())

    def _on_tick(self, _: float) -> None:
        if self._loop.server.clients.remotes:
            self._idle_since = perf_counter()
        elif perf_counter() - self._idle_since >= self._seconds:
            log.info("The server has been empty for %g s.", self._seconds)
            self._loop.stop()


class Sidecar:
    """A client of the Agones sidecar's REST API."""

    def __init__(self) -> None:
        port = os.environ.get(PORT_VARIABLE, "")
        if not port.isdecimal() or not 0 < int(port) < 2**16:
            raise CannotListen(f"{PORT_VARIABLE} must be the sidecar's port, as Agones sets it.")
        self._port = int(port)

    def public_address(self) -> tuple[str, int]:
        """Where players reach this server. Waits for the sidecar, which may start after us."""
        deadline = time.monotonic() + START_S
        while True:
            try:
                status = self.status()
                ports = {port.get("name"): port["port"] for port in status.get("ports", [])}
                if (host := _public_host(status)) and ports:
                    return host, ports.get(PORT_NAME, next(iter(ports.values())))
                problem = "the GameServer has no address or no port"
            except OSError as error:
                problem = str(error)
            if time.monotonic() >= deadline:
                raise CannotListen(
                    f"The Agones sidecar on port {self._port} was not ready after"
                    f" {START_S:g} s: {problem}."
                )
            time.sleep(_RETRY_S)

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = self.request("GET", "/gameserver").get("status") or {}
        return status

    def shut_down(self) -> None:
        for _ in range(_SHUTDOWN_TRIES):
            with contextlib.suppress(OSError):
                self.request("POST", "/shutdown")
                return
            time.sleep(_RETRY_S)
        log.warning("Agones could not be told that the server has ended.")

    def request(self, method: str, path: str, **fields: object) -> Any:
        body = None if method == "GET" else json.dumps(fields)  # an empty body is refused
        connection = http.client.HTTPConnection("localhost", self._port, timeout=_TIMEOUT_S)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
            if response.status != http.client.OK:
                raise OSError(f"{method} {path} gave {response.status} {text!r:.200}")
            return json.loads(text)
        except (http.client.HTTPException, ValueError) as error:
            raise OSError(f"{method} {path} gave {error!r:.200}") from None
        finally:
            connection.close()


def _public_host(status: dict[str, Any]) -> str | None:
    """The node's external IP, and IPv4 if it has both, since every player can reach that.

    `address` can be a DNS name, as on EKS, which inside the cluster gives the node's private IP.
    """
    nodes = status.get("addresses") or []
    external = [each["address"] for each in nodes if each.get("type") == "ExternalIP"]
    host: str | None = min(external, key=lambda ip: ":" in ip, default=status.get("address"))
    return host


class HealthReporter:
    """Tells the sidecar that the server is ready and healthy, and how many players it has."""

    def __init__(
        self,
        sidecar: Sidecar,
        loop: ServerLoop,
        invite: str,
        capacity: int,
        on_allocated: Callable[[], None],
    ) -> None:
        self._sidecar = sidecar
        self._loop = loop
        self._invite = invite
        self._capacity = capacity
        self._on_allocated = on_allocated
        self._tick = loop.server.authority.state.tick
        self._ready = self._allocated = False
        self._players: int | None = None
        self._problems: set[str] = set()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()

        def run() -> None:
            while not stopped.wait(REPORT_EVERY_S if self._ready else _RETRY_S):
                self._report()

        thread = threading.Thread(target=run, name="agones", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def _report(self) -> None:
        tick, self._tick = self._tick, self._loop.server.authority.state.tick
        if tick == self._tick:
            return
        problems = set()
        for task in (
            self._send_health,
            self._send_count,
            self._send_ready,
            self._see_if_allocated,
        ):
            try:
                task()
            except OSError as error:
                problems.add(str(error))
        for problem in problems - self._problems:  # once, not with every report
            log.warning("Agones: %s", problem)
        self._problems = problems

    def _send_health(self) -> None:
        self._sidecar.request("POST", "/health")

    def _send_count(self) -> None:
        players = len(self._loop.server.clients.remotes)
        if players != self._players:
            path = f"/v1beta1/counters/{COUNTER}"
            self._sidecar.request("PATCH", path, count=players, capacity=self._capacity)
            self._players = players

    def _send_ready(self) -> None:
        if not self._ready:
            self._sidecar.request("PUT", "/metadata/annotation", key="invite", value=self._invite)
            self._sidecar.request("POST", "/ready")
            self._ready = True
            log.info("Agones has been told that the server is ready.")

    def _see_if_allocated(self) -> None:
        if not self._allocated and self._sidecar.status().get("state") == "Allocated":
            self._allocated = True
            self._loop.call_soon(self._on_allocated)
