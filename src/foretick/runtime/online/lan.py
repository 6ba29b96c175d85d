"""Matches on the LAN, as DNS-SD services over mDNS. zeroconf runs on threads of its own.

A service is named after the server's fingerprint, so no two collide and none need be probed for.
Its TXT record holds `game`, `title`, `players`, `max_players` and `password`. Anyone on the LAN can
write one, so each is checked as it is read.
"""

from __future__ import annotations

import contextlib
import ipaddress
import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import zeroconf
from zeroconf import DNSPointer, DNSText  # type: ignore[attr-defined]

from foretick.model.game import Game
from foretick.runtime import addresses
from foretick.runtime.online import probes
from foretick.text import one_line
from foretick.transport import IpAddress
from foretick.wire import messages
from foretick.world.schema import Schema

log = logging.getLogger("foretick.lan")

SERVICE = "_foretick._udp.local."
MAX_TITLE_CHARS = 60  # at four bytes each, they still fit in one entry of a TXT record
MAX_LISTED = 256

_LOOK_S = 0.1
# A match soon leaves the list even if its server was killed, or a late answer undid its goodbye.
_REPEAT_S, _TTL_S = 1.1, 4
_FIRST_QUESTION_S = 2.5


@dataclass(frozen=True, slots=True)
class LanMatch:
    """A match that is announced on the LAN. Pass its `invite` to `ft.join`."""

    title: str
    players: int
    max_players: int
    needs_password: bool
    invite: str


def game_id(game: type[Game[Any]]) -> str:
    """The same for all who can play together."""
    return messages.names_digest(Schema(game)).hex()


def announce(
    game: str,
    match: Callable[[], LanMatch],
    listening_at: IpAddress,
    stop: threading.Event,
) -> None:
    """Keeps `match()` announced until `stop`, and then takes it back. It needs its own thread."""
    with _mdns("The match cannot be announced", listening_at[0]) as mdns:
        told, repeat_at = None, 0.0
        while mdns is not None and not stop.is_set():
            if (latest := match()) != told or time.monotonic() >= repeat_at:
                service = _describe(game, latest, listening_at)
                assert mdns.loop is not None
                mdns.loop.call_soon_threadsafe(_publish, mdns, service)
                told, repeat_at = latest, time.monotonic() + _REPEAT_S
            stop.wait(_LOOK_S)


def browse(
    game: str, ip: str, publish: Callable[[list[LanMatch]], object], stop: threading.Event
) -> None:
    """Keeps giving `publish` the matches of that game, until `stop`. It needs its own thread."""
    failure = "The LAN cannot be searched"
    with _mdns(failure, ip) as listener, contextlib.ExitStack() as at_first:
        if listener is None:
            return
        # A host that has spoken in the last second keeps a multicast question waiting for another.
        # It answers at once if asked from an ordinary port, which however hears no later news.
        asker = at_first.enter_context(_mdns(failure, ip, unicast=True))
        sources = [listener] if asker is None else [asker, listener]
        for mdns in sources:
            mdns.add_service_listener(SERVICE, _CacheFiller())
        began = time.monotonic()
        while not stop.wait(_LOOK_S):
            if len(sources) > 1 and time.monotonic() - began > _FIRST_QUESTION_S:
                sources = [listener]
                at_first.close()
            found = {match.invite: match for mdns in sources for match in _cached(mdns, game)}
            publish(sorted(found.values(), key=lambda m: (m.title, m.invite))[:MAX_LISTED])


def read_match(service: zeroconf.ServiceInfo, game: str) -> LanMatch | None:
    """None if it is of another game, or malformed."""
    text = service.decoded_properties
    ips = service.parsed_addresses(zeroconf.IPVersion.V4Only)
    if text.get("game") != game or not ips:
        return None
    try:
        invite = addresses.parse_invite(
            f"{_nearest(ips)}:{service.port}/{service.name.partition('.')[0]}"
        )
        players, max_players = (int((text.get(k) or "")[:6]) for k in ("players", "max_players"))
    except ValueError:
        return None
    if not 0 <= players <= max_players:
        return None
    title = one_line(text.get("title") or "")[:MAX_TITLE_CHARS]
    return LanMatch(title, players, max_players, text.get("password") == "1", str(invite))


class _CacheFiller(zeroconf.ServiceListener):
    """Makes zeroconf ask for services. The list is read from its cache, which knows their age."""

    def add_service(self, zc: zeroconf.Zeroconf, type_: str, name: str) -> None:
        pass

    update_service = remove_service = add_service


@contextlib.contextmanager
def _mdns(failure: str, ip: str, unicast: bool = False) -> Iterator[zeroconf.Zeroconf | None]:
    """On the interface that has `ip`, or on all. A machine with no network is only warned of."""
    interfaces = zeroconf.InterfaceChoice.All if addresses.is_wildcard(ip) else [ip]
    try:
        mdns = zeroconf.Zeroconf(interfaces, unicast, zeroconf.IPVersion.V4Only)
    except (OSError, RuntimeError) as error:
        log.warning("%s: %s.", failure, error)
        yield None
    else:
        with mdns:
            yield mdns


def _describe(game: str, match: LanMatch, listening_at: IpAddress) -> zeroconf.ServiceInfo:
    name = addresses.parse_invite(match.invite).fingerprint
    return zeroconf.ServiceInfo(
        SERVICE,
        f"{name}.{SERVICE}",
        port=listening_at[1],
        properties={
            "game": game,
            "title": one_line(match.title)[:MAX_TITLE_CHARS],
            "players": str(match.players),
            "max_players": str(match.max_players),
            "password": str(int(match.needs_password)),
        },
        server=f"{name}.local.",
        host_ttl=_TTL_S,
        parsed_addresses=[ip for ip, _ in probes.local_addresses(listening_at) if ":" not in ip],
    )


def _publish(mdns: zeroconf.Zeroconf, service: zeroconf.ServiceInfo) -> None:
    """One packet. zeroconf's `update_service` sends three, and blocks meanwhile."""
    mdns.registry.async_update(service)
    mdns.async_send(mdns.generate_service_broadcast(service, None))


def _cached(mdns: zeroconf.Zeroconf, game: str) -> Iterator[LanMatch]:
    now_ms = zeroconf.current_time_millis()
    for record in mdns.cache.entries_with_name(SERVICE)[-4 * MAX_LISTED :]:
        if isinstance(record, DNSPointer) and not record.is_expired(now_ms):
            with contextlib.suppress(zeroconf.BadTypeInNameException):
                service = zeroconf.ServiceInfo(SERVICE, record.alias)
                if not service.load_from_cache(mdns):
                    continue
                # The cache prefers the text that it first saw last, but a count can come back.
                known = mdns.cache.entries_with_name(record.alias)
                texts = [each for each in known if isinstance(each, DNSText)]
                newest = sorted(texts, key=lambda each: (each.ttl > 1, each.created))[-1:]
                updates = [zeroconf.RecordUpdate(each) for each in newest]
                service.async_update_records(mdns, now_ms, updates)
                if match := read_match(service, game):
                    yield match


def _nearest(ips: list[str]) -> str:
    """Of a host's addresses, one that is on a network of this machine."""
    if len(ips) == 1:
        return ips[0]
    own = probes.interfaces()

    def rank(text: str) -> tuple[bool, bool, str]:
        ip = ipaddress.ip_address(text)
        # A container bridge has the same address on both machines, and leads to neither.
        return not any(ip in each.network for each in own), any(ip == e.ip for e in own), text

    return min(ips, key=rank)
