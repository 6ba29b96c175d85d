"""Delivers each event once, as its prediction or as itself, and cancels a wrong prediction.

A delivered prediction stays *open* until one of the server's events takes its place. Whenever there
is news, the open ones are paired with what is now believed (event_pairs.py). New events that are
left over are delivered. Old ones are cancelled, once the server has gone well past them.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Container, Iterable
from typing import Any

from foretick.client.prediction.event_pairs import (
    Emission,
    EventPairer,
    OpenPrediction,
    Pairs,
    Stream,
)
from foretick.client.prediction.lateness import Lateness
from foretick.client.prediction.likeness import Cost, pair_up
from foretick.model.game import Game
from foretick.model.player import Player
from foretick.view.view import Delivery
from foretick.wire import messages
from foretick.wire.bits import Corrupt
from foretick.wire.snapshot import MEMORY_S, Snapshot
from foretick.world import ids
from foretick.world.compiled import Packer
from foretick.world.input_queue import ONCE_LIFETIME_S
from foretick.world.players import Roster
from foretick.world.schema import Schema
from foretick.world.world import Emitted

# A wrong prediction is cancelled within the round trip and half a second. This much of that is for
# the tick to come, for the server to make the event after all, and for its next snapshot.
PATIENCE_S = 0.35
BRIEF_S = 0.1  # The server is given at least this long, however seldom its snapshots come.


class PredictedEvents:
    """Collects the events for the next view, from prediction and from the server."""

    def __init__(self, schema: Schema, roster: Roster, me: Player, game: Game[Any]) -> None:
        self.lateness = Lateness(game.tick_rate)
        self._layouts = schema.events
        self._packers = [Packer(layout, roster.player) for layout in schema.events]
        self._type_bits = schema.type_bits
        self._roster = roster
        self._me = me
        self._tick_rate = game.tick_rate
        self.restart(game)
        self._tick = 0  # The server's events are all known up to this tick.
        self._stepped_tick = self._settled_tick = 0  # The furthest predicted: now, and last frame.
        self._arrived: list[Emission] = []  # The server's, since the last frame.
        self._predicted: list[Emission] = []  # The newest re-simulation's.
        self._has_news = False
        self._open: list[OpenPrediction] = []
        self._told_at: dict[Stream, int] = {}  # The server's last, while its snapshots are partial.
        self._confirmed: deque[tuple[int, int, Any]] = deque()  # Sent reliably.
        self._ready: list[tuple[int, int, Any]] = []  # Like those: a tick, a source, and the event.
        self._cancelled: list[Any] = []

    def restart(self, game: Game[Any]) -> None:
        """Takes the next world's settings. What is open stays so, until its time has passed."""
        waits_s = 1 / game.tick_rate + 1 / min(game.tick_rate, game.snapshot_rate)
        brief_ticks = max(1, round(BRIEF_S * game.tick_rate))
        grace_ticks = max(brief_ticks, int((PATIENCE_S - waits_s) * game.tick_rate))
        self._pairer = EventPairer(grace_ticks, brief_ticks, self._type_bits)

    def on_rollback(self) -> None:
        """The prediction is about to be made again, or given up."""
        self._predicted, self._has_news = [], True

    def on_step(
        self, tick: int, ticks_late: int, emitted: Iterable[Emitted], new_spawns: Container[int]
    ) -> None:
        stamp = self.lateness.on_step(tick, ticks_late)
        self._stepped_tick = max(self._stepped_tick, tick)
        for each in emitted:
            if each.to is None or self._me in each.to:
                made = Emission(self._packers[each.number], each.number, each.row, tick, stamp)
                made.is_first_guess = tick > self._settled_tick
                is_mine = each.source is not None and each.source.owner == self._me
                made.is_from_avatar = is_mine and not made.stream[1] & ids.BY_ENTITY
                made.is_from_new_spawn = made.stream[1] in new_spawns
                self._predicted.append(made)
                self._has_news = True

    def on_note(self, note: object) -> None:
        """Takes a snapshot's note, before its events."""
        if isinstance(note, messages.LateInputs):
            self.lateness.on_note(note)
        elif isinstance(note, messages.EventsLost) and note.tick > self._tick:
            for each in self._open:
                each.is_lost |= min(each.first.tick, each.latest.tick) <= note.tick

    def on_snapshot(self, tick: int, events: Iterable[tuple[int, int, bytes]]) -> None:
        """Takes the server's events up to this tick. They may repeat those of earlier calls."""
        for happened, number, row in events:
            if happened > self._tick:
                stamp = self.lateness.oldest_stamp(happened)
                self._arrived.append(Emission(self._packers[number], number, row, happened, stamp))
        self._tick, self._has_news = tick, True

    def on_confirmed(self, message: messages.ConfirmedEvent) -> None:
        if not 0 <= message.number < len(self._layouts):
            raise Corrupt("an event has an unknown type")
        layout = self._layouts[message.number]
        row, player = message.row, self._roster.player
        if len(row) < layout.width or len(row) != layout.width + sum(row[c] for c in layout.large):
            raise Corrupt("an event has the wrong size")
        try:
            values = {
                field.name: field.kind.unpack(iter(layout.field_words(row, index)), player)
                for index, field in enumerate(layout.fields)
            }
        except StopIteration:
            raise Corrupt("an event lacks words that it claims") from None
        self._confirmed.append((message.tick, message.row[0], layout.cls(**values)))

    def settle(self, snapshot: Snapshot, sent_at: Callable[[int], int]) -> None:
        """Delivers and cancels, once a frame's prediction is complete.

        `sent_at` gives the tick that an entity's row in the snapshot is really from.
        """
        if self._has_news:
            self._remember_what_was_told(is_partial=snapshot.gone is not None)
            self._predicted = [each for each in self._predicted if each.tick > self._tick]
            pairs = self._pair()
            paired = set(pairs.values())
            self._update_open(pairs)
            for each in self._arrived:
                if each not in paired:
                    self._deliver(each)
            self._deliver_predictions([e for e in self._predicted if e not in paired], sent_at)
            self._cancel_overdue(snapshot.consumed)
        self._arrived, self._has_news, self._settled_tick = [], False, self._stepped_tick
        self.lateness.end_frame()

    @property
    def are_ready(self) -> bool:
        is_confirmed_due = self._confirmed and self._confirmed[0][0] <= self._tick
        return bool(self._arrived or self._ready or is_confirmed_due)

    def release_confirmed(self) -> bool:
        """No more snapshots will come, so nothing waits for one. Returns whether any is ready."""
        self._ready += self._confirmed
        self._confirmed.clear()
        return bool(self._ready or self._arrived)

    def take(self, is_due: Callable[[int, int], bool] | None = None) -> Delivery:
        """What is for this view. `is_due` may hold an event back, by its tick and source's id."""
        # A confirmed event waits for its tick's snapshot, so that the view agrees with it.
        while self._confirmed and self._confirmed[0][0] <= self._tick:
            self._ready.append(self._confirmed.popleft())
        ready, self._ready, due = self._ready, [], []
        for tick, source, event in ready:
            if is_due is None or is_due(tick, source):
                due.append(event)
            else:
                self._ready.append((tick, source, event))
        cancelled, self._cancelled = self._cancelled, []
        return Delivery(due, cancelled)

    def _pair(self) -> Pairs:
        olds = [old for old in self._open if not old.is_overdue]
        for old in olds:
            delay_ticks = self.lateness.delay_ticks(old.first.tick)
            old.is_newly_delayed = delay_ticks > 0
            old.delay_ticks = max(old.delay_ticks, delay_ticks)
        return self._pairer.pair(olds, self._arrived + self._predicted, self._tick) if olds else {}

    def _update_open(self, pairs: Pairs) -> None:
        for old in self._open:
            if old in pairs and old.first.tick != pairs[old].tick <= self._tick:
                self._keep_the_punctual(old, pairs[old])
            if old.is_made and old not in pairs:
                old.was_denied = old.latest.tick <= self._tick
            old.is_made, old.latest = old in pairs, pairs.get(old, old.latest)
        self._open = [old for old in self._open if not old.is_made or old.latest.tick > self._tick]

    def _keep_the_punctual(self, old: OpenPrediction, new: Emission) -> None:
        """If one of a run that has moved is cancelled, it must not be one that did happen."""
        for other in self._open:
            is_rival = other.first.tick == new.tick and other.event is other.given
            if is_rival and not other.is_overdue and self._pairer.could_pair(other, new):
                old.event, other.event = other.event, old.event
                return

    def _deliver_predictions(self, news: list[Emission], sent_at: Callable[[int], int]) -> None:
        """Delivers those that are not likely to be repeats. The rest are left to the server."""
        unmade = [old for old in self._open if not old.is_made]
        # What the server keeps refusing is predicted again after every snapshot, a little later
        # each time. Even once it is cancelled, the first prediction stays to hold those back.
        echoes = pair_up(unmade, [new for new in news if not new.is_first_guess], _is_echo)
        self._open = [old for old in self._open if not old.is_overdue or old in echoes]
        held_back = set(echoes.values())
        for new in news:
            if new not in held_back and not self._may_be_stale(new, sent_at):
                self._open.append(OpenPrediction(new, self._deliver(new)))
        for new in self._predicted:
            new.is_first_guess = False

    def _remember_what_was_told(self, is_partial: bool) -> None:
        oldest = self._tick - MEMORY_S * self._tick_rate if is_partial else math.inf
        self._told_at |= {each.stream: each.tick for each in self._arrived}
        self._told_at = {stream: tick for stream, tick in self._told_at.items() if tick > oldest}

    def _may_be_stale(self, new: Emission, sent_at: Callable[[int], int]) -> bool:
        """Whether a deferred row may be doing again what the server has already told of."""
        told_at = self._told_at.get(new.stream)
        if told_at is None:
            return False
        # The row need not be the source's: a lingering rocket hits a pawn that is up to date.
        is_catching_up = not new.is_first_guess or self._settled_tick <= self._tick
        return is_catching_up or sent_at(new.stream[1]) < told_at

    def _deliver(self, emission: Emission) -> object:
        event = emission.packer.make(emission.row)
        self._ready.append((emission.tick, emission.stream[1], event))
        return event

    def _cancel_overdue(self, consumed: int) -> None:
        for old in self._open:
            waited_ticks = self._tick - old.first.tick
            if old.is_overdue or waited_ticks < old.delay_ticks + self._pairer.grace_ticks:
                continue
            if consumed < old.first.tick and waited_ticks < 2 * ONCE_LIFETIME_S * self._tick_rate:
                continue  # Its input may yet arrive.
            old.is_overdue = True
            if old.is_lost:
                continue
            unseen = [each for each in self._ready if each[2] is not old.event]
            if len(unseen) == len(self._ready):
                self._cancelled.append(old.event)
            self._ready = unseen


def _is_echo(old: OpenPrediction, new: Emission) -> Cost:
    is_same = old.latest.stream == new.stream and old.first.traits.exact == new.traits.exact
    return () if is_same else None
