"""Asks the home router to forward the server's port, and takes the request back on exit.

- A router that will not is a warning, not an error: the game can still be played on the LAN.
- The mapping is leased and renewed, so that it lapses even if the server is killed.
"""

from __future__ import annotations

import contextlib
import ipaddress
import logging
import threading
from collections.abc import Iterator
from typing import Any

from foretick.runtime.addresses import is_wildcard
from foretick.runtime.carriers.udp import CannotListen
from foretick.transport import IpAddress

log = logging.getLogger("foretick.server")

LEASE_S = 3600

_DISCOVERY_MS = 1000
_PORTS_TO_TRY = 4  # another machine on the LAN may have ours

# miniupnpc raises bare `Exception`s, whose text is the router's answer.
_ONLY_PERMANENT = "OnlyPermanentLeasesSupported"


@contextlib.contextmanager
def forwarded(address: IpAddress) -> Iterator[IpAddress | None]:
    """Yields the address at which the internet reaches `address`, or `None`."""
    try:
        import miniupnpc
    except ImportError:
        raise CannotListen(
            "Opening a port needs the miniupnpc package: install Foretick with its upnp extra."
        ) from None
    try:
        mapping = _Mapping(miniupnpc.UPnP(), address)
    except Exception as error:
        log.warning(
            "The port was not opened (%s): for players outside your network, forward UDP port %d"
            " to this machine in the router's settings.",
            error,
            address[1],
        )
        mapping = None
    try:
        yield None if mapping is None else mapping.public_address
    finally:
        if mapping is not None:
            mapping.close()


class _Mapping:
    """One forwarded port on the router, and the thread that renews its lease."""

    def __init__(self, router: Any, address: IpAddress) -> None:
        ip, self._port = address
        if not is_wildcard(ip) and (":" in ip or ipaddress.ip_address(ip).is_loopback):
            raise OSError(f"a router cannot forward to {ip}")
        self._router = router
        self._lease_s = LEASE_S
        public_ip = self._find_router()
        self._ip = router.lanaddr if is_wildcard(ip) else ip
        self.public_address = public_ip, self._map_a_port()
        log.info("The router forwards UDP port %d to this machine.", self.public_address[1])
        self._closed = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="upnp", daemon=True)
        self._renewer.start()

    def close(self) -> None:
        self._closed.set()
        self._renewer.join()
        try:
            self._router.deleteportmapping(self.public_address[1], "UDP")
        except Exception as error:
            log.warning("The router still forwards port %d (%s).", self.public_address[1], error)

    def _find_router(self) -> str:
        self._router.discoverdelay = _DISCOVERY_MS
        try:
            self._router.discover()
            self._router.selectigd()
        except Exception:
            raise OSError("no router that is on the internet answered UPnP") from None
        ip = ipaddress.IPv4Address(self._router.externalipaddress())
        if not ip.is_global:
            log.warning(
                "The router's own address, %s, is not public, so the internet may not reach it.", ip
            )
        return str(ip)

    def _map_a_port(self) -> int:
        for public_port in range(self._port, min(self._port + _PORTS_TO_TRY, 2**16)):
            try:
                self._map(public_port)
            except Exception as error:
                refusal = error
            else:
                return public_port
        raise OSError(f"the router refused: {refusal}")

    def _map(self, public_port: int) -> None:
        request = public_port, "UDP", self._ip, self._port, "Foretick", ""
        try:
            self._router.addportmapping(*request, self._lease_s)
        except Exception as error:
            if _ONLY_PERMANENT not in str(error):
                raise
            self._lease_s = 0
            self._router.addportmapping(*request, self._lease_s)

    def _renew(self) -> None:
        while not self._closed.wait(LEASE_S / 4):
            try:
                self._map(self.public_address[1])
            except Exception as error:
                log.warning("The router did not renew the port's lease (%s).", error)
