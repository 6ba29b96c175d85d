"""A server's Prometheus metrics, over HTTP.

They are totals for the whole server. No label comes from a player, so no player can add a series.
"""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING

from foretick.runtime import addresses
from foretick.runtime.addresses import Where
from foretick.runtime.carriers.udp import CannotListen
from foretick.runtime.server_loop import ServerLoop
from foretick.server.remote_client import RemoteClient
from foretick.transport.address import describe

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

log = logging.getLogger("foretick.server")

DEFAULT_PORT = 9777

_EVERY_S = 1.0
_TICK_BUCKETS_S = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.25, 1.0)
_RTT_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
_TOTALS = {
    "received_bytes": "UDP payload from players",
    "sent_bytes": "UDP payload to players",
    "late_inputs": "Inputs that came after their tick",
    "refused_batches": "Input batches and messages that were corrupt, too many or too far ahead",
}


@contextlib.contextmanager
def exported(loop: ServerLoop, where: Where) -> Iterator[None]:
    with published(where, log) as registry:
        loop.after_tick.append(_Meter(loop, registry).on_tick)
        yield


@contextlib.contextmanager
def published(where: Where, log: logging.Logger) -> Iterator[CollectorRegistry]:
    """Serves a new registry at `/metrics`, on loopback unless `where` names a host."""
    try:
        import prometheus_client
    except ImportError:
        raise CannotListen(
            "Metrics need the prometheus-client package: install Foretick with its metrics extra."
        ) from None
    try:
        host, port = addresses.parse(where, DEFAULT_PORT)
        ip, _ = addresses.resolve_one(host or "127.0.0.1", port)
    except ValueError as error:
        raise CannotListen(str(error)) from None
    registry = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=registry)
    try:
        http, _ = prometheus_client.start_http_server(port, ip, registry)
    except OSError as error:
        place = describe((ip, port))
        raise CannotListen(f"Cannot serve metrics on {place}: {error.strerror}.") from None
    log.info("Metrics are at http://%s/metrics", describe((ip, http.server_port)))
    try:
        yield registry
    finally:
        http.shutdown()
        http.server_close()


class _Meter:
    """Reads the server on the loop's own thread, so a scrape never sees it in mid-tick."""

    def __init__(self, loop: ServerLoop, registry: CollectorRegistry) -> None:
        import prometheus_client as prometheus

        def counter(name: str, meaning: str) -> prometheus.Counter:
            return prometheus.Counter(f"foretick_{name}", meaning, registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> prometheus.Histogram:
            return prometheus.Histogram(
                f"foretick_{name}", meaning, buckets=buckets, registry=registry
            )

        self._tick = histogram("tick_seconds", "Time to make and send a tick", _TICK_BUCKETS_S)
        self._rtt = histogram("rtt_seconds", "Each player's RTT, once a second", _RTT_BUCKETS_S)
        self._totals = [counter(name, meaning) for name, meaning in _TOTALS.items()]
        self._junk = counter("dropped_datagrams", "Junk, replays, and what was over a rate limit")
        self._clamped = counter("clamped_aims", "Claims about a view that could not be true")
        self._players = prometheus.Gauge(
            "foretick_players", "Players who hold a place", ["state"], registry=registry
        )
        self._server = loop.server
        self._counted: dict[RemoteClient, tuple[int, ...]] = {}
        self._junk_counted = self._clamped_counted = 0
        self._due_at = 0.0

    def on_tick(self, cost_s: float) -> None:
        self._tick.observe(cost_s)
        if perf_counter() >= self._due_at:
            self._due_at = perf_counter() + _EVERY_S
            self._count()

    def _count(self) -> None:
        remotes = self._server.clients.remotes
        connected = [remote for remote in remotes if remote.session.connected]
        self._players.labels("connected").set(len(connected))
        self._players.labels("away").set(len(remotes) - len(connected))
        for remote in connected:
            self._rtt.observe(remote.session.rtt)

        before, self._counted = self._counted, {remote: _totals_of(remote) for remote in remotes}
        nothing = (0,) * len(_TOTALS)
        for index, counter in enumerate(self._totals):
            counter.inc(
                sum(
                    _totals_of(remote)[index] - before.get(remote, nothing)[index]
                    for remote in before.keys() | remotes  # with those who have just left
                )
            )
        self._junk.inc(self._server.listener.dropped - self._junk_counted)
        self._junk_counted = self._server.listener.dropped
        clamped = self._server.shots.clamped_claims() if self._server.shots else 0
        self._clamped.inc(clamped - self._clamped_counted)
        self._clamped_counted = clamped


def _totals_of(remote: RemoteClient) -> tuple[int, ...]:
    return (
        remote.session.bytes_received,
        remote.session.bytes_sent,
        remote.late_inputs,
        remote.dropped,
    )
