"""What the core is given from outside: a carrier for its datagrams, and a clock.

The runtime gives it a UDP socket and the system's clock. The lab gives it simulated ones.
"""

from typing import Protocol

from foretick.transport.address import Address, Outbox

Arrival = tuple[float, bytes, Address]  # when it came by the clock, the datagram, and its sender


class Carrier(Protocol):
    """Moves datagrams, which it may lose, repeat or reorder. No method blocks."""

    def send(self, outbox: Outbox, /) -> None:
        """Sends each datagram to its address. The caller may reuse the list afterwards."""

    def receive(self, most: int, /) -> list[Arrival]:
        """What has come since the last call, oldest first.

        It reads at most `most` datagrams from the system, so that a flood cannot hold it up.
        """

    def close(self) -> None: ...


class Clock(Protocol):
    """Gives the time."""

    epoch: float
    """The Unix time at which `now` was 0."""

    def now(self) -> float:
        """Seconds, which never go back."""

    def stopwatch(self, entity_steps: int, /) -> float:
        """A reading in seconds. The work between two readings cost their difference.

        `entity_steps` counts all the prediction so far. A simulated clock works from that.
        """
