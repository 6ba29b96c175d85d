"""One non-blocking UDP socket, for IPv4 and IPv6 at once where the system allows.

- Addresses go in and out as the transport spells them: an IPv4 peer is never `::ffff:...`.
- An error on one datagram is a lost datagram, and never the end of the socket.
- Where the system has `recvmmsg` and `sendmmsg`, one call moves many datagrams (`_batches.pyx`).
"""

from __future__ import annotations

import contextlib
import errno
import importlib
import select
import socket
import struct
import sys
import time
from typing import Any

from foretick.runtime.addresses import resolve_one
from foretick.runtime.carriers.arrival_watcher import ArrivalWatcher
from foretick.transport import Arrival, IpAddress
from foretick.transport.address import describe

BUFFER_BYTES = 4 * 2**20

_SMALLEST_BUFFER_BYTES = 2**16
_READ_BYTES = 2048  # over our largest datagram, so a truncated one cannot pass for it
_MAPPED = "::ffff:"

# The socket module does not name SO_TIMESTAMP. With it, each datagram comes with a timeval.
_SO_TIMESTAMP = {"linux": 29, "darwin": 0x400}.get(sys.platform)
_TIMEVAL = struct.Struct("@li" if sys.platform == "darwin" else "@ll")
_ANCILLARY_BYTES = 64

try:
    # By name: import-linter cannot see a .pyx, and would take this for `import foretick`.
    _batches: Any = importlib.import_module("foretick.runtime.carriers._batches")
    CAN_BATCH: bool = _batches.IS_SUPPORTED
except ModuleNotFoundError:
    CAN_BATCH = False


class CannotListen(OSError):
    """A server could not get its address. The text is one sentence for its operator."""


class UdpCarrier:
    """The carrier of a real server or client. A client's one socket serves its peers too."""

    def __init__(self, host: str = "", port: int = 0, *, timestamps: bool = False) -> None:
        """Listens on every interface if `host` is empty.

        With `timestamps`, an arrival's time is when the system got it, and not when it was read. A
        client needs that, because it reads only once a frame. Such a carrier cannot `wait`.
        """
        everywhere = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
        ip = resolve_one(host, port)[0] if host else everywhere
        self._v6 = ":" in ip
        try:
            self.socket = _bind(ip, port)
        except OSError as error:
            raise CannotListen(_why_not(error, (ip, port))) from None
        name = self.socket.getsockname()
        self.address: IpAddress = _from_v6(name) if self._v6 else name
        self._read_at = time.perf_counter()
        self._batch = _batches.SocketBatch(self._v6, _from_v6, _to_v6) if CAN_BATCH else None
        self._timestamps = False
        if timestamps and _SO_TIMESTAMP is not None:
            with contextlib.suppress(OSError):
                self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
                self._timestamps = True
        needs_watcher = timestamps and not self._timestamps
        self._watcher = ArrivalWatcher(self._read, self.wait) if needs_watcher else None

    def receive(self, most: int, /) -> list[Arrival]:
        if self._timestamps:
            return self._receive_with_timestamps(most)
        return self._read(most) if self._watcher is None else self._watcher.receive(most)

    def send(self, outbox: list[tuple[bytes, Any]], /) -> None:
        if self._batch is not None:
            self._batch.send(self.socket.fileno(), outbox)
            return
        write, v6 = self.socket.sendto, self._v6
        for datagram, address in outbox:
            try:
                write(datagram, _to_v6(address) if v6 else address)
            except OSError:
                continue  # no route to that peer, or a full buffer

    def wait(self, seconds: float) -> None:
        """Returns when a datagram is waiting, or after `seconds`."""
        try:
            select.select([self.socket], [], [], seconds)
        except ValueError:  # select cannot watch a descriptor past 1,023
            time.sleep(min(seconds, 0.002))

    def close(self) -> None:
        if self._watcher is not None:
            self._watcher.stop()
        self.socket.close()

    def _read(self, most: int) -> list[Arrival]:
        arrivals: list[Arrival] = []
        read, v6, now = self.socket.recvfrom, self._v6, time.perf_counter()
        if self._batch is not None:
            self._batch.receive(self.socket.fileno(), most, now, arrivals)
            return arrivals
        for _ in range(most):
            try:
                datagram, source = read(_READ_BYTES)
            except BlockingIOError:
                break
            except OSError:
                continue  # how Windows reports a dead peer, or an oversized datagram
            arrivals.append((now, datagram, _from_v6(source) if v6 else source))
        return arrivals

    def _receive_with_timestamps(self, most: int) -> list[Arrival]:
        if sys.platform == "win32":
            raise NotImplementedError("Windows keeps no arrival times.")
        arrivals: list[Arrival] = []
        epoch = time.time() - time.perf_counter()
        when = self._read_at
        for _ in range(most):
            try:
                datagram, ancillary, _, source = self.socket.recvmsg(_READ_BYTES, _ANCILLARY_BYTES)
            except BlockingIOError:
                break
            except OSError:
                continue
            came_at = now = time.perf_counter()
            if ancillary and len(ancillary[0][2]) >= _TIMEVAL.size:
                seconds, microseconds = _TIMEVAL.unpack_from(ancillary[0][2])
                came_at = seconds + microseconds / 1e6 - epoch
            when = min(max(when, came_at), now)  # in case the wall clock was set meanwhile
            arrivals.append((when, datagram, _from_v6(source) if self._v6 else source))
        self._read_at = time.perf_counter()
        return arrivals


def _from_v6(source: tuple[str, int, int, int]) -> IpAddress:
    host, port, _, scope = source
    if "." in host:
        return host.removeprefix(_MAPPED), port
    return f"{host}%{scope}" if scope else host, port


def _to_v6(address: IpAddress) -> tuple[Any, ...]:
    host, port = address
    if ":" not in host:
        return _MAPPED + host, port
    host, _, scope = host.partition("%")
    return host, port, 0, int(scope or 0)


def _bind(ip: str, port: int) -> socket.socket:
    v6 = ":" in ip
    udp = socket.socket(socket.AF_INET6 if v6 else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        if ip == "::":
            udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)  # Windows starts with 1
        if sys.platform == "win32":  # or another program could bind over us, and take our datagrams
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        enlarge_buffers(udp)
        udp.setblocking(False)
        udp.bind(_to_v6((ip, port)) if v6 else (ip, port))
    except OSError:
        udp.close()
        raise
    return udp


def enlarge_buffers(udp: socket.socket) -> None:
    for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        _enlarge(udp, option)


def _enlarge(udp: socket.socket, option: int) -> None:
    """Linux trims a request that is too large, but macOS refuses it."""
    size = BUFFER_BYTES
    while size >= _SMALLEST_BUFFER_BYTES:
        try:
            udp.setsockopt(socket.SOL_SOCKET, option, size)
        except OSError:
            size //= 2
        else:
            return


def _why_not(error: OSError, address: IpAddress) -> str:
    ip, port = address
    if error.errno == errno.EADDRINUSE:
        return f"UDP port {port} is already in use: stop what is using it, or choose another port."
    if error.errno == errno.EADDRNOTAVAIL:
        return (
            f"{ip} is not an address of this machine: give only :{port} to listen on all of them."
        )
    if error.errno == errno.EACCES and sys.platform == "win32":
        return f"UDP port {port} is already in use, or reserved by Windows: choose another port."
    if error.errno == errno.EACCES:
        return f"This user may not listen on UDP port {port}: choose another port, above 1023."
    return f"Cannot listen on {describe(address)}: {error.strerror or error}."
