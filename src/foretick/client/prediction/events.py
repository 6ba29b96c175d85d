"""Delivers each event once, however often it is re-simulated.

A predicted event has the id that the server will give it, so its confirmation is recognised. One
that is no longer predicted, and whose tick the server has passed, is retired: its id may come again
for a real event.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

from foretick.model.player import Player
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.world.compiled import Packer
from foretick.world.ids import NO_ID
from foretick.world.native import row_id
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.world import Emitted

GRACE_S = 0.1  # The server may emit an event this much later than was predicted.

Key = tuple[int, int]  # An event's type number and id.


class PredictedEvents:
    """Collects the events for the next view, from prediction and from the server."""

    def __init__(self, schema: Schema, roster: Roster, me: Player, tick_rate: float) -> None:
        self._layouts = schema.events
        self._packers = [Packer(layout, roster.player) for layout in schema.events]
        self._roster = roster
        self._me = me
        self._grace_ticks = GRACE_S * tick_rate
        self._ready: list[Any] = []
        self._predicted: dict[Key, int] = {}  # Delivered ahead of the server, with their ticks.
        self._unconfirmed: set[Key] = set()  # Those not predicted again since the last rollback.
        self._confirmed: deque[tuple[int, Any]] = deque()  # Sent reliably, with their ticks.
        self._tick = 0  # The newest snapshot's.

    def on_predicted(self, tick: int, emitted: Iterable[Emitted]) -> None:
        for event in emitted:
            if event.to is None or self._me in event.to:
                key = event.number, row_id(event.row)
                if key not in self._predicted:
                    self._ready.append(self._packers[event.number].make(event.row))
                self._predicted[key] = tick
                self._unconfirmed.discard(key)

    def mark_unconfirmed(self) -> None:
        """The prediction is about to be made again, or given up."""
        self._unconfirmed = set(self._predicted)

    def on_snapshot(self, tick: int, events: Iterable[tuple[int, int, bytes]]) -> None:
        """Takes a snapshot's events, which repeat those of earlier ones."""
        for happened, number, row in events:
            key = number, row_id(row)
            if happened > self._tick and (key[1] == NO_ID or not self._predicted.pop(key, 0)):
                self._ready.append(self._packers[number].make(row))
        self._tick = tick

    def on_confirmed(self, message: messages.ConfirmedEvent) -> None:
        if not 0 <= message.number < len(self._layouts):
            raise Corrupt("an event has an unknown type")
        layout = self._layouts[message.number]
        if len(message.row) != layout.width:
            raise Corrupt("an event has the wrong size")
        values = {
            field.name: field.kind.unpack(iter(message.row[span.start :]), self._roster.player)
            for field, span in zip(layout.fields, layout.spans, strict=True)
        }
        self._confirmed.append((message.tick, layout.cls(**values)))

    @property
    def are_ready(self) -> bool:
        return bool(self._ready or (self._confirmed and self._confirmed[0][0] <= self._tick))

    def release_confirmed(self) -> bool:
        """No more snapshots will come, so nothing waits for one. Returns whether any is ready."""
        self._ready += [event for _, event in self._confirmed]
        self._confirmed.clear()
        return bool(self._ready)

    def take(self) -> list[Any]:
        # A confirmed event waits for its tick's snapshot, so that the view agrees with it.
        while self._confirmed and self._confirmed[0][0] <= self._tick:
            self._ready.append(self._confirmed.popleft()[1])
        for key in list(self._unconfirmed):
            if self._predicted.get(key, 0) + self._grace_ticks <= self._tick:
                self._predicted.pop(key, None)
                self._unconfirmed.remove(key)
        ready, self._ready = self._ready, []
        return ready
