"""What the server knows of one client's rows: its baseline, and the snapshots still in flight.

The client lists every snapshot that it accepted, so the server applies the same ones. If the client
names one too old to be remembered, both start a new generation from an empty baseline. Snapshots
are forgotten by count and not by age, so an outage, in which none is sent, does not cost the
baseline.

A snapshot in flight holds no rows of its own, only its tick's shared state and the slots that it
selected. Once it is outdated or lost it is used again, so steady play makes no objects here. Nor is
it even applied: while nothing is deferred, the last two that were accepted stand for the baseline
(`wire/steady.py`), and `base` is brought up to date only if someone asks for it.
"""

from __future__ import annotations

from foretick.server.replication.congestion import CongestionControl
from foretick.server.replication.repeats import Repeats
from foretick.wire import snapshot as snapshots
from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.bits import Writer
from foretick.wire.brief import RecentSnapshots
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import InputPacket
from foretick.wire.selection import Selection
from foretick.wire.snapshot import GENERATION_BITS, MEMORY_S, Snapshot
from foretick.world import native

_MOST_SPARES = 4
_EARLIER, _HELD, _WAITING = range(3)  # places in the list of snapshots


class AckedBaseline:
    """The server's copy of one client's baseline, and the snapshots that are not yet applied."""

    def __init__(
        self, congestion: CongestionControl, workspace: Workspace, tick_rate: float
    ) -> None:
        self._base = Baseline(0, [])
        self.base_tick = 0  # the tick that `base` will have after `catch_up`
        self.generation = 0
        self.acknowledged = 0  # the newest tick that the client is known to have, in any generation
        self.newest_lost = 0
        self._congestion = congestion
        self._workspace = workspace
        self._repeats, self._recent = Repeats(tick_rate), RecentSnapshots()
        self._most_in_flight = round(MEMORY_S * tick_rate) + 1
        # The last two that were caught up with, those accepted since, those in flight, and spares.
        self._sent = [Snapshot(0, []), Snapshot(0, [])]
        self._accepted = self._count = _WAITING  # where those in flight start, and the spares
        self._is_steady = False  # whether those two stand for the baseline
        self._owes_departures = False  # The baseline has yet to learn which rows the newer removed.
        self._newest_sent = self._older_generations_end = 0

    @property
    def base(self) -> Baseline:
        """What the client is known to hold, as of the last `catch_up`."""
        self._note_departures()
        self._apply_skipped(self._sent[_EARLIER])
        self._apply_skipped(self._sent[_HELD])
        return self._base

    def parts(self) -> list[object]:
        """What every tick touches. See `server/rounds.py`."""
        return [self, self._sent]

    def prefetch(self) -> None:
        """Asks the CPU for the snapshot that is next to be acknowledged."""
        native.prefetch_at(self._sent, self._accepted)

    def parts_for_writing(self) -> list[object]:
        return [self._repeats, *self._base.parts()]

    def write(self, out: Writer, snapshot: Snapshot, codebook: Codebook) -> None:
        """Writes a snapshot that defers nothing."""
        held = self._selection(_HELD)
        if self._is_steady and snapshot.selection.follows(held):
            earlier = self._selection(_EARLIER)
            snapshots.write_steady_snapshot(
                out, snapshot, earlier, held, self._base, codebook, self._workspace
            )
            self._owes_departures = False
        else:
            snapshots.write_snapshot(out, snapshot, self.base, codebook)

    def recent(self, tick: int) -> RecentSnapshots | None:
        """What this tick's snapshot may rely on, if it is to be brief."""
        copies = self._repeats.copies(tick)
        if not 0 < copies <= self._count - self._accepted:
            return None
        self._recent.clear()
        for place in range(self._count - 1, self._count - 1 - copies, -1):
            each = self._sent[place]
            self._recent.add(each.tick, each.tables, each.selection)
        return self._recent

    def spare(self) -> Snapshot:
        """A snapshot to fill in, and then to `add`. It may still hold an earlier one's values."""
        return self._sent[self._count] if self._count < len(self._sent) else Snapshot(0, [])

    def add(self, snapshot: Snapshot) -> None:
        native.put(self._sent, self._count, snapshot)
        self._count += 1
        self._newest_sent = snapshot.tick
        savable_bits = snapshot.savable_bits if snapshot.gone is None else 0
        self._repeats.on_sent(snapshot.tick, snapshot.recent is not None, savable_bits)
        if self._count > self._accepted + self._most_in_flight:
            self._lose_oldest()

    def new_generation(self) -> None:
        self._base, self.base_tick = Baseline(0, []), 0
        self._sent, self._is_steady = [Snapshot(0, []), Snapshot(0, [])], False
        self._owes_departures = False
        self._accepted = self._count = _WAITING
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
        while self._accepted > _WAITING:
            self._note_departures()
            each = self._sent[_WAITING]
            self._is_steady = each.selection.follows(self._selection(_HELD))
            if not self._is_steady:
                base = self.base
                base.advance(each.tick, each.tables, each.selection, each.gone, self._workspace)
            self._accepted -= 1
            self._make_spare(_EARLIER)
            self._owes_departures = self._is_steady

    def _note_departures(self) -> None:
        """Mostly there is no need, as writing a steady snapshot does so on its way."""
        if self._owes_departures:
            self._owes_departures = False
            earlier, held = self._selection(_EARLIER), self._selection(_HELD)
            self._base.note_departures(earlier, held, self._workspace)

    def _selection(self, place: int) -> Selection:
        snapshot = self._sent[place]
        return snapshot.selection

    def _apply_skipped(self, each: Snapshot) -> None:
        if each.tick > self._base.tick:
            self._base.advance(each.tick, each.tables, each.selection, None, self._workspace, False)

    def _accept(self, tick: int) -> Snapshot | None:
        lost = 0
        while self._count > self._accepted:
            snapshot = self._sent[self._accepted]
            if snapshot.tick == tick:
                self._accepted += 1
                self.base_tick = tick
                self._congestion.on_delivered(snapshot.size)
                if lost:
                    self._repeats.on_lost(lost)
                return snapshot
            lost += 1
            self._congestion.on_lost()
            self._lose_oldest()
        self.new_generation()
        return None

    def _lose_oldest(self) -> None:
        snapshot = self._sent[self._accepted]
        self.newest_lost = snapshot.tick
        self._make_spare(self._accepted)

    def _make_spare(self, place: int) -> None:
        self._count -= 1
        native.move_back(self._sent, place, self._count)
        native.truncate(self._sent, self._count + _MOST_SPARES)
