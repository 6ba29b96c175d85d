"""A client that shares its inputs, and the server's record of them, by which its peers check it.

The record never tells of a tick that has not happened, nor of a private field.
"""

from __future__ import annotations

import ipaddress
import math
from typing import TYPE_CHECKING

from foretick.transport import Address
from foretick.wire import messages
from foretick.wire.peers import MAX_STAMPS, Mark, ReceivedInput
from foretick.world.input_queue import ONCE_LIFETIME_S
from foretick.world.layout import Layout
from foretick.world.state import INPUTS, Rows, find

if TYPE_CHECKING:
    from foretick.server.remote_client import RemoteClient


class Pair:
    """Two sharers who have been introduced."""

    def __init__(self, now: float) -> None:
        self.since = self.seen_at = now
        self.in_sight = True


class Sharer:
    def __init__(
        self, remote: RemoteClient, layout: Layout, tick_rate: float, tick: int, now: float
    ) -> None:
        self.remote = remote
        self.id = remote.player.id
        self.address = remote.session.address
        self.realm = realm_of(self.address)
        self.connected_at = now
        self.place = [0.0, 0.0, 0.0]
        self.pairs: dict[Sharer, Pair] = {}
        self._layout = layout
        self._patience_ticks = math.ceil(ONCE_LIFETIME_S * tick_rate)
        self._settled = tick
        self._inputs: dict[int, ReceivedInput] = {}

    @property
    def inputs_in_sight(self) -> Rows:
        tables = self.remote.interest.tables
        return tables[INPUTS] if tables else []

    def record(self, stamp: int, row: bytes, tick: int) -> None:
        """Takes an input that came after this tick was made."""
        if stamp > self._settled:
            mark = Mark.APPLIED if stamp > tick else Mark.LATE
            row = self._layout.reset(row, self._layout.private)
            self._inputs[stamp] = ReceivedInput(stamp, mark, row)

    def settle(self, tick: int) -> list[ReceivedInput]:
        """The stamps whose fate has become known. One that is a second overdue is missing."""
        last = max(min(self.remote.input_queue.received, tick), tick - self._patience_ticks)
        stamps = range(self._settled + 1, min(last, self._settled + MAX_STAMPS) + 1)
        self._settled += len(stamps)
        return [self._inputs.pop(stamp, ReceivedInput(stamp, Mark.MISSING)) for stamp in stamps]

    def notes(self, tick: int) -> list[bytes]:
        """Names the peers whose input for this tick is overdue: a tap of theirs is yet to apply."""
        return [
            messages.encode(
                messages.PeerOverdue(other.id, tick - other.remote.input_queue.consumed)
            )
            for other, pair in self.pairs.items()
            if other.remote.input_queue.consumed < tick and pair.in_sight and self.sees(other)
        ]

    def sees(self, other: Sharer) -> bool:
        return find(self.inputs_in_sight, other.id) is not None

    def distance(self, other: Sharer) -> float:
        return math.dist(self.place, other.place)


def realm_of(address: Address) -> tuple[int, bool, bool]:
    """A loopback or private address means something else, or nothing, outside its own realm."""
    host = ipaddress.ip_address(address[0])
    if isinstance(host, ipaddress.IPv6Address):
        host = host.ipv4_mapped or host
    return host.version, host.is_loopback, host.is_global
