"""The server's three rounds of its clients in a tick: datagrams in, inputs taken, snapshots out.

A client is some sixty small objects. With hundreds of clients they have left the CPU's caches by
their next turn, and waiting for each in turn would take longer than the work itself. So a compiled
server keeps each client's *footprints*: for each piece of work, the addresses of the objects that
it touches. While it serves one client, the CPU fetches those of the next few.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

from foretick.server.clients import Clients
from foretick.server.input_timing import InputTiming
from foretick.server.remote_client import RemoteClient
from foretick.server.replication.index import WorldIndex
from foretick.server.shared_prediction import SharedPrediction
from foretick.transport.address import Address
from foretick.transport.carrier import Arrival
from foretick.transport.path_size import PathSize
from foretick.transport.server import Listener
from foretick.wire.baseline import BaselineTable, Departed

try:
    # By name: import-linter cannot see a .pyx, and would take this for `import foretick`.
    _footprint: Any = importlib.import_module("foretick.server._footprint")
except ModuleNotFoundError:
    _footprint = None

_FEW_CLIENTS = 8  # So few stay in the caches.
_MEASURED_EVERY_TICKS = 256  # A footprint moves a little, as buffers grow.
_PLACE_BITS = 16
_OLDEST_BASELINE_TICKS = 4095
_TURNS_AHEAD = 4
# A footprint needs only the start of these.
_HOT_BYTES = {BaselineTable: 32, Departed: 40, InputTiming: 96, PathSize: 48}


def _measure(parts: list[object]) -> object:
    return _footprint.Footprint(parts, _HOT_BYTES)


class Footprints:
    """Those of all the clients, by their places in the server's list."""

    def __init__(self) -> None:
        self.receiving: list[object] = []
        self.sending: list[object] = []
        self.by_address: dict[Address, int] = {}
        self._remotes: list[RemoteClient] = []

    def update(self, remotes: list[RemoteClient], tick: int) -> None:
        if _footprint is None or len(remotes) <= _FEW_CLIENTS:
            remotes = []
        if remotes != self._remotes:
            self._reorder(remotes)
        for place in range(tick % _MEASURED_EVERY_TICKS, len(remotes), _MEASURED_EVERY_TICKS):
            remote = remotes[place]
            self.receiving[place] = _measure(remote.parts_for_receiving())
            self.sending[place] = _measure(remote.parts_for_sending())

    def _reorder(self, remotes: list[RemoteClient]) -> None:
        """A client that has just joined has empty footprints until its turn to be measured."""
        places = {remote: place for place, remote in enumerate(self._remotes)}
        for footprints in (self.receiving, self.sending):
            footprints[:] = [
                footprints[places[remote]] if remote in places else _measure([])
                for remote in remotes
            ]
        self.by_address = {remote.session.address: place for place, remote in enumerate(remotes)}
        self._remotes = remotes.copy()


class Rounds:
    """Does for each client in turn what every tick needs."""

    def __init__(self, listener: Listener, clients: Clients) -> None:
        self._listener = listener
        self._clients = clients
        self._remotes, self._by_session = clients.remotes, clients.by_session
        self._footprints = Footprints()
        self._prefetch: Any = _footprint and _footprint.prefetch
        self._prefetch_snapshots: Any = _footprint and _footprint.prefetch_snapshots
        self._turns: list[int] = []  # for each client, its baseline's age and then its place

    def receive_all(
        self, arrivals: Sequence[Arrival], tick: int, next_tick_at: float, now: float
    ) -> None:
        receiving, by_address = self._footprints.receiving, self._footprints.by_address
        places = [by_address.get(arrival[2], -1) for arrival in arrivals] + [-1, -1]
        for turn in range(len(arrivals)):
            if receiving:
                self._prefetch(receiving, places[turn + 1], places[turn + 2])
            _, datagram, address = arrivals[turn]
            self.receive(datagram, address, tick, next_tick_at, now)

    def receive(
        self, datagram: bytes, address: Address, tick: int, next_tick_at: float, now: float
    ) -> None:
        received = self._listener.receive(datagram, address, now)
        if received is not None:
            session, payload = received
            remote = self._by_session.get(session)
            if payload and remote is not None:
                remote.receive(payload, tick, next_tick_at, now)
            if session.inbox:
                self._clients.mark_unread(session)

    def take_inputs(self, tick: int) -> list[bytes]:
        """No client may join or leave from now until `send_snapshots`."""
        inputs, self._turns = [], []
        for place in range(len(self._remotes)):
            remote = self._remotes[place]
            inputs.append(remote.take_input(tick))
            age = min(tick - remote.base_tick, _OLDEST_BASELINE_TICKS)
            self._turns.append(age << _PLACE_BITS | place)
        return inputs

    def send_snapshots(
        self, index: WorldIndex, prediction: SharedPrediction, tick_at: float, now: float
    ) -> None:
        """Clients with the same baseline tick go one after another, as they share coded rows."""
        remotes, sending = self._remotes, self._footprints.sending
        self._footprints.update(remotes, index.tick)
        self._clients.workspace.begin_tick(index.state)
        self._turns.sort()
        places = [each & (1 << _PLACE_BITS) - 1 for each in self._turns] + [-1] * _TURNS_AHEAD
        for turn in range(len(self._turns)):
            remote = remotes[places[turn]]
            if sending:
                self._prefetch(sending, places[turn + 3], places[turn + 4])
            is_due = remote.look(index, now)
            if sending:
                self._prefetch_snapshots(remotes, places, turn)
            if is_due:
                remote.send_snapshot(index, prediction, tick_at, now)
