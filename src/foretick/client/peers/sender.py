"""Chooses which of this client's inputs one peer is sent as hints, and when.

- Nobody may look ahead. An input is held back until the peer could no longer react to it in the
  same tick, and until it would land after the peer has made its own input for that tick.
- A peer that sends no hints gets only inputs that the server has already *echoed* in a snapshot.
  They are of no use, but show that this end is willing, so two honest clients never deadlock.
- The bytes are capped, whatever the tick rate and the size of an input.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import deque
from operator import attrgetter

from foretick.client.inputs.queue import InputHistory, StampedInput
from foretick.client.time_sync import TimeSync
from foretick.transport.rate_limit import TokenBucket
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.peers import MAX_HINTS, HintPacket, write_hints

OFFERED_FOR_S = 2.0
ECHOES_KEPT = 1024

_STAMP = attrgetter("stamp")

MAX_BYTE_RATE = 4000
BURST_BYTES = 400
OVERHEAD_BYTES = 48  # IP, UDP and the transport
USUAL_PAYLOAD = 200  # only a single input may take more
REPEATED_S, LEAST_REPEATED = 0.1, 2  # each packet repeats recent inputs, in case of loss
CREDIT_S = 1.0  # the peer gets useful hints for this long after each of its own
TRANSITS_KEPT = 16
DRIFT_TICKS = 0.25  # both clocks are being steered while a hint is on its way


class LocalInputs:
    """What all of a client's peer sessions share: its clock, its inputs, and its snapshot times."""

    def __init__(
        self, player_id: int, untrained: Codebook, tick_rate: float, time_sync: TimeSync
    ) -> None:
        self.player_id = player_id
        self.codebook = untrained
        self.layout = untrained.schema.input
        self.tick_rate = tick_rate
        self.time_sync = time_sync
        self.echoed = 0  # the newest snapshot's tick
        self._inputs: list[StampedInput] = []  # without their private fields
        self._echoes: list[tuple[int, float]] = []  # snapshots' ticks, and when they came

    @property
    def too_late_to_react(self) -> int:
        """The newest tick that a packet sent now would reach the server too late for.

        A peer that learns our input for it cannot react in time, unless the way to the server
        through that peer is faster than our own. No peer has a say in this.
        """
        spare_s = self.time_sync.lead_s - self.time_sync.rtt_s / 2
        return math.floor(self.time_sync.tick + 1 - spare_s * self.tick_rate)

    def catch_up(self, input_history: InputHistory, now: float) -> None:
        inputs = self._inputs
        for each in input_history.after(inputs[-1].stamp if inputs else 0):
            inputs.append(each._replace(row=self.layout.reset(each.row, self.layout.private)))
        del inputs[: bisect_left(inputs, now - OFFERED_FOR_S, key=attrgetter("made_at"))]

    def inputs_between(self, after: int, last: int) -> list[StampedInput]:
        inputs = self._inputs
        start = bisect_right(inputs, after, key=_STAMP)
        return inputs[start : bisect_right(inputs, last, start, key=_STAMP)]

    def echo(self, tick: int, arrival: float) -> None:
        self.echoed = tick
        self._echoes.append((tick, arrival))
        del self._echoes[:-ECHOES_KEPT]

    def echoed_at(self, tick: int, now: float) -> float:
        """When the first snapshot of this tick or a later one came."""
        place = bisect_left(self._echoes, (tick,))
        return self._echoes[place][1] if place < len(self._echoes) else now


class HintSender:
    """Makes the hint packets for one peer."""

    def __init__(self, local: LocalInputs, now: float) -> None:
        self._local = local
        self._repeated = max(LEAST_REPEATED, round(REPEATED_S * local.tick_rate))
        self._last_sent = 0  # the newest stamp that was sent
        self._credit_until = -math.inf
        self._our_transit: float | None = None  # in ticks, as the peer says
        self._their_transits: deque[float] = deque(maxlen=TRANSITS_KEPT)
        self._byte_limit = TokenBucket(BURST_BYTES, MAX_BYTE_RATE, now)
        self._out = Writer()

    def on_new_hint(self, packet: HintPacket, now: float) -> None:
        """Takes a packet that held a new hint."""
        self._credit_until = now + CREDIT_S
        self._our_transit = packet.transit_ticks
        self._their_transits.append(self._local.time_sync.tick - packet.clock)

    def payload(self, now: float) -> bytes | None:
        """What is due to be sent, if anything."""
        self._byte_limit.refill(now)
        newest = self._newest_allowed(now)
        if self._byte_limit.tokens <= 0 or newest <= self._last_sent:
            return None
        after = max(self._last_sent - self._repeated, newest - MAX_HINTS)
        inputs = self._local.inputs_between(after, newest)
        if not inputs or inputs[-1].stamp <= self._last_sent:
            return None
        data = self._encode(inputs)
        self._last_sent = inputs[-1].stamp
        self._byte_limit.take(len(data) + OVERHEAD_BYTES)
        return data

    def _encode(self, inputs: list[StampedInput]) -> bytes:
        local, transit = self._local, min(self._their_transits, default=None)
        while True:
            stamps, rows = [each.stamp for each in inputs], [each.row for each in inputs]
            self._out.clear()
            packet = HintPacket(local.player_id, local.time_sync.tick, transit, stamps, rows)
            write_hints(self._out, packet, local.codebook)
            data = self._out.finish()
            if len(data) <= USUAL_PAYLOAD or len(inputs) == 1:
                return data
            inputs = inputs[len(inputs) // 2 :]

    def _newest_allowed(self, now: float) -> int:
        """The newest stamp that the peer may be sent."""
        local = self._local
        if now > self._credit_until or self._our_transit is None:
            return local.echoed
        made_by_the_peer = math.ceil(local.time_sync.tick + self._our_transit - DRIFT_TICKS)
        return max(local.echoed, min(local.too_late_to_react, made_by_the_peer))
