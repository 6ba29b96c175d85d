"""Keeps the player's own inputs, and sends them to the server.

An input is repeated in every packet until the server has it, or it is too old to be of use. What
the server does with one that comes late is in world/input_queue.py.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from foretick.client.connection import ServerConnection
from foretick.client.inputs.aiming import ViewReporter
from foretick.client.inputs.sampler import InputSampler
from foretick.client.snapshots import SnapshotReceiver
from foretick.client.time_sync import STALL_S, TimeSync
from foretick.transport import MAX_PAYLOAD
from foretick.wire.bits import Writer
from foretick.wire.inputs import MAX_INPUTS, SERIAL_BITS, InputPacket, write_input_packet
from foretick.world.input_queue import ONCE_LIFETIME_S

REMEMBERED_S = 8.0  # A report may name an input this long after it was made.
QUIET_S = 0.05  # With no new input for this long, a packet goes anyway, to acknowledge snapshots.


class StampedInput(NamedTuple):
    """One of the player's inputs, and the tick that it is for."""

    stamp: int
    row: bytes
    made_at: float


class InputHistory:
    """The player's own inputs, from when they are made until the server has applied them."""

    def __init__(self) -> None:
        self.stamp = 0  # The newest that has been made.
        self._unapplied: list[StampedInput] = []  # The server has yet to apply these.
        self.received = 0  # The newest stamp that the server has.
        self.received_row: bytes | None = None  # The input with that stamp, if it is known.
        self.made_at: dict[int, float] = {}  # By stamp, for time sync.
        self.reporter: ViewReporter | None = None  # Only a game with an aimed field has one.
        self._history: deque[StampedInput] = deque()
        self._count = 0

    def add(self, stamp: int, row: bytes, now: float) -> None:
        self.stamp = stamp
        self._count += 1
        self._unapplied.append(StampedInput(stamp, row, now))
        self._history.append(self._unapplied[-1])
        self.made_at[stamp] = now
        while now - self._history[0].made_at > REMEMBERED_S:
            del self.made_at[self._history.popleft().stamp]

    def on_acknowledged(self, received: int, consumed: int, lost_before: float) -> None:
        """Forgets what the server has applied, and what will now never reach it."""
        if received != self.received:
            rows = [each.row for each in self.after(received - 1)[:1] if each.stamp == received]
            self.received, self.received_row = received, rows[0] if rows else None
        self._unapplied = [
            each
            for each in self.after(consumed)
            if each.stamp <= received or each.made_at >= lost_before - ONCE_LIFETIME_S
        ]

    def after(self, stamp: int) -> list[StampedInput]:
        return self._unapplied[bisect_right(self._unapplied, stamp, key=lambda each: each.stamp) :]

    def unacknowledged(self, now: float) -> list[StampedInput]:
        return [each for each in self.after(self.received) if now - each.made_at < ONCE_LIFETIME_S]

    def settled(self) -> int:
        """How many inputs have reached the server, or never will."""
        return self._count - len(self.after(self.received))


class InputSender:
    """Makes an input for each tick that the clock reaches, and sends the input packets."""

    def __init__(
        self, connection: ServerConnection, receiver: SnapshotReceiver, sync: TimeSync, rate: float
    ) -> None:
        self.input_history = InputHistory()
        self._connection = connection
        self._receiver = receiver
        self._time_sync = sync
        self._most_at_once = max(1.0, STALL_S * rate)
        self._is_skipping = True
        self._sent_at = -math.inf
        self._sent_stamp = 0
        self._out = Writer()

    def make_due_inputs(self, sampler: InputSampler, now: float) -> None:
        first, last = self.input_history.stamp + 1, math.ceil(self._time_sync.tick)
        if last >= first and (self._is_skipping or last - first > self._most_at_once):
            # The ticks of a stall or a jump are past saving, and get no inputs.
            first = last = last + 1
        for tick in range(first, last + 1):
            self.input_history.add(tick, sampler.take(now, tick), now)
        self._is_skipping = False

    def skip(self) -> None:
        """Lets the ticks until the next `make_due_inputs` go by without inputs."""
        self._is_skipping = True

    def send(self, now: float) -> None:
        if self.input_history.stamp == self._sent_stamp and now - self._sent_at < QUIET_S:
            return
        packet, reporter = InputPacket(), self.input_history.reporter
        self._receiver.acknowledge(packet, now)
        inputs = self.input_history.unacknowledged(now)[-MAX_INPUTS:]
        while True:
            packet.stamps = [each.stamp for each in inputs]
            packet.rows = [each.row for each in inputs]
            follows_on = packet.stamps[:1] == [self.input_history.received + 1]
            packet.follows = self.input_history.received_row if follows_on else None
            if reporter is not None:
                received = self.input_history.received
                packet.view_report = reporter.report(packet.stamps, packet.newest, received)
            self._out.clear()
            write_input_packet(self._out, packet, self._receiver.codebook)
            data = self._out.finish()
            if len(data) <= MAX_PAYLOAD or not inputs:
                break
            # The server takes stamps only in order, and has most likely had the oldest.
            inputs = inputs[(len(inputs) + 1) // 2 :]
        self._connection.session.send(data, now)
        self._time_sync.on_sent(self._connection.session.last_sent(SERIAL_BITS), now)
        self._sent_at, self._sent_stamp = now, self.input_history.stamp
        if reporter is not None:
            reporter.on_sent(self._sent_stamp)
