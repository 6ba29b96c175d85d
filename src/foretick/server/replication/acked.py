"""What the server knows of one client's rows: its baseline, and the snapshots still in flight.

The client lists every snapshot that it accepted, so the server applies the same ones. If the client
names one too old to be remembered, both start a new generation from an empty baseline. Snapshots
are forgotten by count and not by age, so an outage, in which none is sent, does not cost the
baseline.

A snapshot in flight holds no rows of its own, only its tick's tables and the slots of those that it
selected. Once it is applied or lost it is used again, so steady play makes no objects here.
"""

from __future__ import annotations

from foretick.server.replication.congestion import CongestionControl
from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import GENERATION_BITS, MEMORY_S, Snapshot

_MOST_SPARES = 4


class AckedBaseline:
    """The server's copy of one client's baseline, and the snapshots that are not yet applied."""

    def __init__(
        self, congestion: CongestionControl, workspace: Workspace, tick_rate: float
    ) -> None:
        self.base = Baseline(0, [])
        self.base_tick = 0  # the tick that `base` will have after `catch_up`
        self.generation = 0
        self.acknowledged = 0  # the newest tick that the client is known to have, in any generation
        self.newest_lost = 0
        self._congestion = congestion
        self._workspace = workspace
        self._most_in_flight = round(MEMORY_S * tick_rate) + 1
        self._sent: list[Snapshot] = []  # those that were accepted, then those in flight
        self._accepted = 0  # how many
        self._spares: list[Snapshot] = []
        self._newest_sent = self._older_generations_end = 0

    def blank(self) -> Snapshot:
        """A snapshot to fill in, and then to `add`. It may still hold an earlier one's values."""
        return self._spares.pop() if self._spares else Snapshot(0, [])

    def add(self, snapshot: Snapshot) -> None:
        self._sent.append(snapshot)
        self._newest_sent = snapshot.tick
        if len(self._sent) > self._accepted + self._most_in_flight:
            self._lose_oldest()

    def new_generation(self) -> None:
        self.base, self.base_tick = Baseline(0, []), 0
        self._sent, self._accepted = [], 0
        self._older_generations_end = self._newest_sent
        self.generation = (self.generation + 1) % 2**GENERATION_BITS

    def acknowledge(self, packet: InputPacket, now: float) -> None:
        if packet.newest <= self.acknowledged:
            return
        self.acknowledged = packet.newest
        if packet.newest <= self._older_generations_end:
            return
        for place in range(len(packet.earlier) - 1, -1, -1):
            if self._accept(packet.earlier[place]) is None:
                return
        snapshot = self._accept(packet.newest)
        if snapshot is not None:
            rtt = max(0.0, now - snapshot.sent_at - packet.held_s)
            self._congestion.on_rtt(rtt, snapshot.sent_at + rtt)

    def catch_up(self) -> None:
        """Applies what was accepted. It waits for the next snapshot, which reads the same rows."""
        while self._accepted:
            each = self._sent.pop(0)
            self._accepted -= 1
            self.base.advance(each.tick, each.tables, each.selection, each.gone, self._workspace)
            self._keep_spare(each)

    def _accept(self, tick: int) -> Snapshot | None:
        while len(self._sent) > self._accepted:
            snapshot = self._sent[self._accepted]
            if snapshot.tick == tick:
                self._accepted += 1
                self.base_tick = tick
                self._congestion.on_delivered(snapshot.size)
                return snapshot
            self._congestion.on_lost()
            self._lose_oldest()
        self.new_generation()
        return None

    def _lose_oldest(self) -> None:
        snapshot = self._sent.pop(self._accepted)
        self.newest_lost = snapshot.tick
        self._keep_spare(snapshot)

    def _keep_spare(self, snapshot: Snapshot) -> None:
        if len(self._spares) < _MOST_SPARES:
            self._spares.append(snapshot)
