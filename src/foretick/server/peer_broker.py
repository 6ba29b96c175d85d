"""Introduces clients that share their inputs, and tells each what its peers sent the server.

- Only those who asked are introduced, and only while each can see the other: nearest first.
- A client audits its peers' hints against the server's copy of the inputs, which never shows a
  private field or a tick that has not happened.
- A pair that is closed is tried again later, and later still each time. After a lie it never is.
- What a client says of another closes their own pair, and has no other effect.
"""

from __future__ import annotations

import math
from collections import deque
from operator import attrgetter
from typing import NamedTuple

from foretick.server.authority import AuthoritativeWorld
from foretick.server.remote_client import RemoteClient
from foretick.transport import Listener
from foretick.transport.address import realm_of
from foretick.wire import messages, peers
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.peers import CloseCause, Mark, ReceivedInput
from foretick.world.input_queue import ONCE_LIFETIME_S
from foretick.world.native import row_id
from foretick.world.spatial.positions import coordinates
from foretick.world.state import INPUTS, Rows, find

MAX_PEERS = 7
SEND_INPUTS_EVERY_S = 0.125
AWAY_FOR_S = 1.0  # a pair outlasts so short an outage, as a hinted tap may yet reach the server
HIDDEN_FOR_S = 10.0  # a pair outlasts a walk behind a wall
SETTLING_S = 5.0  # a younger pair is not closed to make room
NEARER = 0.6  # a newcomer replaces the furthest peer if it is within this share of its distance
FIRST_WAIT_S, LONGEST_WAIT_S = 15.0, 240.0
BLAMELESS_WAIT_S = 2.0  # after the server itself closed the pair
FORGIVEN_AFTER_S = 60.0  # a pair that lasted this long starts again from the first wait


class Backoff(NamedTuple):
    """How long two clients stay apart after their pair is closed."""

    until: float
    next_wait_s: float


class Pair:
    """Two sharers who have been introduced."""

    def __init__(self, now: float) -> None:
        self.since = self.seen_at = now
        self.in_sight = True


class Sharer:
    """A client that shares its inputs: its pairs, and the inputs that they are yet to be sent."""

    def __init__(self, remote: RemoteClient, authority: AuthoritativeWorld, now: float) -> None:
        self.remote = remote
        self.id = remote.player.id
        self.address = remote.session.address
        self.realm = realm_of(self.address)
        self.connected_at = now
        self.position = [0.0, 0.0, 0.0]
        self._space = max(authority.schema.tables, key=attrgetter("wraps"))  # for its wraps
        self.pairs: dict[Sharer, Pair] = {}
        self._layout = authority.schema.input
        self._patience_ticks = math.ceil(ONCE_LIFETIME_S * authority.game.tick_rate)
        self._settled = authority.state.tick
        self._inputs: dict[int, ReceivedInput] = {}

    @property
    def seen_inputs(self) -> Rows:
        return self.remote.interest.rows(INPUTS)

    def record(self, stamp: int, row: bytes, tick: int) -> None:
        """Takes an input that has just arrived. `tick` is the newest that the server has made."""
        if stamp > self._settled:
            mark = Mark.APPLIED if stamp > tick else Mark.LATE
            row = self._layout.reset(row, self._layout.private)
            self._inputs[stamp] = ReceivedInput(stamp, mark, row)

    def take_settled(self, tick: int) -> list[ReceivedInput]:
        """The inputs that are now known to be applied, late or (a second overdue) missing."""
        last = max(min(self.remote.input_queue.received, tick), tick - self._patience_ticks)
        stamps = range(self._settled + 1, min(last, self._settled + peers.MAX_STAMPS) + 1)
        self._settled += len(stamps)
        return [self._inputs.pop(stamp, ReceivedInput(stamp, Mark.MISSING)) for stamp in stamps]

    def notes(self, tick: int) -> list[bytes]:
        """Names the peers whose input for this tick is overdue, as their taps may yet apply."""
        return [
            messages.encode(
                messages.PeerOverdue(other.id, tick - other.remote.input_queue.consumed)
            )
            for other, pair in self.pairs.items()
            if other.remote.input_queue.consumed < tick and pair.in_sight and self.sees(other)
        ]

    def sees(self, other: Sharer) -> bool:
        return find(self.seen_inputs, other.id) is not None

    def distance(self, other: Sharer) -> float:
        return self._space.distance(self.position, other.position)


class PeerBroker:
    """Decides who is paired with whom, and for how long."""

    def __init__(
        self, listener: Listener, authority: AuthoritativeWorld, untrained: Codebook
    ) -> None:
        self.sharers: dict[int, Sharer] = {}  # by player id
        self._listener = listener
        self._authority = authority
        self._untrained = untrained
        self._turns: deque[Sharer] = deque()
        self._backoffs: dict[frozenset[int], Backoff] = {}
        self._period_ticks = max(1, round(SEND_INPUTS_EVERY_S * authority.game.tick_rate))
        self._out = Writer()

    def add(self, remote: RemoteClient, now: float) -> None:
        if remote.player.id not in self.sharers:
            sharer = self.sharers[remote.player.id] = Sharer(remote, self._authority, now)
            remote.set_observer(sharer)
            self._turns.appendleft(sharer)

    def remove(self, remote: RemoteClient, now: float) -> None:
        if sharer := self.sharers.pop(remote.player.id, None):
            self._close_all_pairs(sharer, now)
            self._turns.remove(sharer)
            self._backoffs = {
                ids: backoff for ids, backoff in self._backoffs.items() if sharer.id not in ids
            }

    def on_peer_closed(self, remote: RemoteClient, closed: messages.PeerClosed, now: float) -> None:
        cause = peers.cause_of(closed.cause, last=CloseCause.BROKEN)
        one, other = self.sharers.get(remote.player.id), self.sharers.get(closed.player_id)
        if one is None or other is None:
            return
        if other in one.pairs:
            self._close_pair(one, other, cause, now)
        # A lie counts even if the liar closed the pair first.
        if cause is CloseCause.LIED and _ids(one, other) in self._backoffs:
            self._backoffs[_ids(one, other)] = Backoff(math.inf, math.inf)

    def update(self, now: float) -> None:
        """Call it after the tick's snapshots. The work is spread over ticks, to make no spike."""
        tick = self._authority.state.tick
        for sharer in self.sharers.values():
            if (tick + sharer.id) % self._period_ticks == 0:
                self._review_pairs(sharer, now)
                self._send_inputs(sharer, tick)
        self._find_peers(self._turns[0], now)
        self._turns.rotate(-1)

    def _review_pairs(self, sharer: Sharer, now: float) -> None:
        session = sharer.remote.session
        if session.connected:
            sharer.connected_at = now
        if now - sharer.connected_at > AWAY_FOR_S or session.address != sharer.address:
            self._close_all_pairs(sharer, now)
            sharer.address, sharer.realm = session.address, realm_of(session.address)
        for other, pair in list(sharer.pairs.items()):
            in_sight = sharer.sees(other) and other.sees(sharer)
            if in_sight != pair.in_sight:
                pair.in_sight = in_sight
                sharer.remote.send_reliable(messages.PeerVisibility(other.id, in_sight))
                other.remote.send_reliable(messages.PeerVisibility(sharer.id, in_sight))
            if in_sight:
                pair.seen_at = now
            elif now - pair.seen_at > HIDDEN_FOR_S:
                self._close_pair(sharer, other, CloseCause.HIDDEN, now)

    def _send_inputs(self, sharer: Sharer, tick: int) -> None:
        inputs = sharer.take_settled(tick)
        remotes = [other.remote for other, pair in sharer.pairs.items() if pair.in_sight]
        if inputs and remotes:
            self._out.clear()
            peers.write_received_inputs(self._out, inputs, self._untrained)
            data = messages.encode(messages.PeerInputs(sharer.id, self._out.finish()))
            for remote in remotes:
                remote.session.send_reliable(data)
                remote.sender.congestion.charge(len(data))

    def _find_peers(self, sharer: Sharer, now: float) -> None:
        viewpoint = self._authority.game.viewpoint(self._authority.world, sharer.remote.player)
        if viewpoint is not None:
            sharer.position = coordinates(viewpoint)
        seen = [self.sharers[id] for id in map(row_id, sharer.seen_inputs) if id in self.sharers]
        unpaired = [other for other in seen if other is not sharer and other not in sharer.pairs]
        for other in sorted(unpaired, key=sharer.distance):
            if not self._has_room(sharer, other, now):
                break
            if self._has_room(other, sharer, now) and self._may_pair(sharer, other, now):
                self._introduce(sharer, other, now)

    def _may_pair(self, one: Sharer, other: Sharer, now: float) -> bool:
        sessions = one.remote.session, other.remote.session
        return (
            one.realm == other.realm
            and all(session.connected for session in sessions)
            and (sessions[0].address, sessions[1].address) == (one.address, other.address)
            and now >= self._backoff_of(one, other).until
            and other.sees(one)
        )

    def _has_room(self, sharer: Sharer, newcomer: Sharer, now: float) -> bool:
        if len(sharer.pairs) < MAX_PEERS:
            return True
        spare = _least_needed(sharer)
        pair = sharer.pairs[spare]
        return now - pair.since >= SETTLING_S and (
            not pair.in_sight or sharer.distance(newcomer) < NEARER * sharer.distance(spare)
        )

    def _introduce(self, one: Sharer, other: Sharer, now: float) -> None:
        for sharer in (one, other):
            if len(sharer.pairs) >= MAX_PEERS:
                self._close_pair(sharer, _least_needed(sharer), CloseCause.CROWDED, now)
        one.pairs[other] = other.pairs[one] = Pair(now)
        for_one, for_other = self._listener.introduce(one.remote.session, other.remote.session, now)
        one.remote.send_reliable(messages.Introduction(other.id, for_one))
        other.remote.send_reliable(messages.Introduction(one.id, for_other))

    def _backoff_of(self, one: Sharer, other: Sharer) -> Backoff:
        return self._backoffs.get(_ids(one, other), Backoff(-math.inf, FIRST_WAIT_S))

    def _close_all_pairs(self, sharer: Sharer, now: float) -> None:
        for other in list(sharer.pairs):
            self._close_pair(sharer, other, CloseCause.AWAY, now)

    def _close_pair(self, one: Sharer, other: Sharer, cause: CloseCause, now: float) -> None:
        pair = one.pairs.pop(other)
        del other.pairs[one]
        one.remote.send_reliable(messages.PeerClosed(other.id, cause))
        other.remote.send_reliable(messages.PeerClosed(one.id, cause))
        wait_s = self._backoff_of(one, other).next_wait_s
        if now - pair.since > FORGIVEN_AFTER_S:
            wait_s = FIRST_WAIT_S
        if cause > CloseCause.BROKEN:
            backoff = Backoff(now + BLAMELESS_WAIT_S, wait_s)
        else:
            backoff = Backoff(now + wait_s, min(2 * wait_s, LONGEST_WAIT_S))
        self._backoffs[_ids(one, other)] = backoff


def _ids(one: Sharer, other: Sharer) -> frozenset[int]:
    return frozenset((one.id, other.id))


def _least_needed(sharer: Sharer) -> Sharer:
    return max(sharer.pairs, key=lambda o: (not sharer.pairs[o].in_sight, sharer.distance(o)))
