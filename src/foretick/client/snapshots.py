"""Decodes snapshots, and applies them to the same baselines that the server keeps.

Only a snapshot newer than the last is accepted, and the server hears of every one that was.
"""

from __future__ import annotations

from foretick.wire import messages
from foretick.wire.baseline import Baseline, TableDiff
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import SLOTS, Codebook, read_codebook
from foretick.wire.fragments import Assembler
from foretick.wire.inputs import MAX_ACCEPTED, InputPacket
from foretick.wire.snapshot import Snapshot, read_snapshot
from foretick.world.schema import Schema


class SnapshotReceiver:
    """Turns the server's payloads into snapshots, and says which to acknowledge."""

    def __init__(self, schema: Schema, tick: int) -> None:
        self.tick = tick  # The newest snapshot's, or the welcome's until one has come.
        self.snapshot: Snapshot | None = None
        self.baseline = Baseline(0, [])  # What all the accepted snapshots add up to.
        self.codebook = Codebook(schema)  # The newest, with which input packets are coded.
        self.codebooks: list[Codebook | None] = [self.codebook, *[None] * (SLOTS - 1)]
        self._schema = schema
        self._slot = self._generation = 0
        self._assembler = Assembler()
        self._baselines: dict[int, Baseline] = {}  # By tick: those that the server may still use.
        self._diff = TableDiff()
        self._arrived_at = 0.0

    def on_codebook(self, message: messages.NewCodebook) -> None:
        if not 0 <= message.slot < SLOTS:
            raise Corrupt("a codebook has an impossible slot")
        self.codebook = read_codebook(self._schema, message.data)
        self.codebooks[message.slot], self._slot = self.codebook, message.slot

    def accept(self, payload: bytes, arrival: float) -> Snapshot | None:
        """The snapshot, if this payload is a new one or completes one. Raises `Corrupt`."""
        data = self._assembler.add(payload)
        if data is None:
            return None
        snapshot = read_snapshot(data, self.tick, self._baselines, self.codebooks)
        if snapshot is None:
            return None
        if not snapshot.since and snapshot.generation != self._generation:
            self._generation = snapshot.generation
            self.baseline, self._baselines = Baseline(0, []), {}
        self.baseline = self.baseline.apply(
            snapshot.tick, snapshot.tables, snapshot.gone, self._diff
        )
        self._baselines[snapshot.tick] = self.baseline
        self.snapshot, self.tick, self._arrived_at = snapshot, snapshot.tick, arrival
        self._forget_before(snapshot.since)
        return snapshot

    def acknowledge(self, packet: InputPacket, now: float) -> None:
        packet.slot = self._slot
        if self.snapshot is not None:
            packet.newest = self.tick
            packet.held_s = max(0.0, now - self._arrived_at)
            packet.since = since = self.snapshot.since
            packet.earlier = [
                tick for tick in reversed(self._baselines) if since < tick < self.tick
            ]

    def _forget_before(self, tick: int) -> None:
        while (oldest := next(iter(self._baselines))) < tick:
            del self._baselines[oldest]
        if len(self._baselines) > MAX_ACCEPTED:
            # The oldest stay. The server has forgotten them, and so will start a new generation.
            del self._baselines[list(self._baselines)[MAX_ACCEPTED // 2]]
