"""Introduces clients that share their inputs, and relays what each sent so the others can check.

- Only those who asked are introduced, and only while each can see the other: nearest first.
- A pair that parts is tried again later, and later still each time. After a lie it never is.
- What a client says of another ends their own pair, and has no other effect.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from foretick.server.authority import AuthoritativeWorld
from foretick.server.remote_client import RemoteClient
from foretick.server.sharer import Pair, Sharer, realm_of
from foretick.transport import Listener
from foretick.wire import messages
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.peers import CloseCause, cause_of, write_received_inputs
from foretick.world.native import row_id
from foretick.world.spatial.positions import coordinates

MAX_PEERS = 7
RELAY_EVERY_S = 0.125
AWAY_FOR_S = 1.0  # until then, a tap that its peers have foreseen may yet reach the server
HIDDEN_FOR_S = 10.0  # a link outlasts a walk behind a wall
SETTLING_S = 5.0  # a younger pair is not parted to make room
NEARER = 0.6  # of the furthest peer's distance: who is to take its place
FIRST_WAIT_S, LONGEST_WAIT_S = 15.0, 240.0
BLAMELESS_WAIT_S = 2.0
FORGIVEN_AFTER_S = 60.0


class Backoff(NamedTuple):
    """How long a pair that parted stays apart."""

    until: float
    next_wait_s: float


class PeerBroker:
    def __init__(
        self, listener: Listener, authority: AuthoritativeWorld, untrained: Codebook
    ) -> None:
        self.sharers: dict[int, Sharer] = {}  # by player id
        self._listener = listener
        self._authority = authority
        self._untrained = untrained
        self._turns: deque[Sharer] = deque()
        self._rests: dict[frozenset[int], Backoff] = {}
        self._relay_ticks = max(1, round(RELAY_EVERY_S * authority.game.tick_rate))
        self._out = Writer()

    def add(self, remote: RemoteClient, now: float) -> None:
        if remote.player.id not in self.sharers:
            authority, tick = self._authority, self._authority.world.tick
            sharer = Sharer(remote, authority.schema.input, authority.game.tick_rate, tick, now)
            self.sharers[sharer.id] = remote.sharer = sharer
            self._turns.appendleft(sharer)

    def remove(self, remote: RemoteClient, now: float) -> None:
        if sharer := self.sharers.pop(remote.player.id, None):
            self._part_from_all(sharer, now)
            self._turns.remove(sharer)
            self._rests = {ids: rest for ids, rest in self._rests.items() if sharer.id not in ids}

    def hear(self, remote: RemoteClient, parting: messages.PeerClosed, now: float) -> None:
        cause = cause_of(parting.cause, last=CloseCause.BROKEN)
        one, other = self.sharers.get(remote.player.id), self.sharers.get(parting.player_id)
        if one is None or other is None:
            return
        if other in one.pairs:
            self._part(one, other, cause, now)
        # The liar may have been the quicker to part.
        if cause is CloseCause.LIED and _ids(one, other) in self._rests:
            self._rests[_ids(one, other)] = Backoff(math.inf, math.inf)

    def update(self, now: float) -> None:
        """Call it after the tick's snapshots. The work is spread over ticks, to make no spike."""
        tick = self._authority.world.tick
        for sharer in self.sharers.values():
            if (tick + sharer.id) % self._relay_ticks == 0:
                self._review(sharer, now)
                self._relay(sharer, tick)
        self._find_peers(self._turns[0], now)
        self._turns.rotate(-1)

    def _review(self, sharer: Sharer, now: float) -> None:
        session = sharer.remote.session
        if session.connected:
            sharer.connected_at = now
        if now - sharer.connected_at > AWAY_FOR_S or session.address != sharer.address:
            self._part_from_all(sharer, now)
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
                self._part(sharer, other, CloseCause.HIDDEN, now)

    def _relay(self, sharer: Sharer, tick: int) -> None:
        inputs = sharer.settle(tick)
        remotes = [other.remote for other, pair in sharer.pairs.items() if pair.in_sight]
        if inputs and remotes:
            self._out.clear()
            write_received_inputs(self._out, inputs, self._untrained)
            data = messages.encode(messages.PeerInputs(sharer.id, self._out.finish()))
            for remote in remotes:
                remote.session.send_reliable(data)
                remote.sender.congestion.allowance -= len(data)

    def _find_peers(self, sharer: Sharer, now: float) -> None:
        viewpoint = self._authority.game.viewpoint(self._authority.world, sharer.remote.player)
        if viewpoint is not None:
            sharer.place = coordinates(viewpoint)
        seen = [
            self.sharers[id] for id in map(row_id, sharer.inputs_in_sight) if id in self.sharers
        ]
        strangers = [other for other in seen if other is not sharer and other not in sharer.pairs]
        for other in sorted(strangers, key=sharer.distance):
            if not self._has_room(sharer, other, now):
                break
            if self._has_room(other, sharer, now) and self._may_meet(sharer, other, now):
                self._introduce(sharer, other, now)

    def _may_meet(self, one: Sharer, other: Sharer, now: float) -> bool:
        sessions = one.remote.session, other.remote.session
        return (
            one.realm == other.realm
            and all(session.connected for session in sessions)
            and (sessions[0].address, sessions[1].address) == (one.address, other.address)
            and now >= self._rest_of(one, other).until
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
                self._part(sharer, _least_needed(sharer), CloseCause.CROWDED, now)
        one.pairs[other] = other.pairs[one] = Pair(now)
        for_one, for_other = self._listener.introduce(one.remote.session, other.remote.session, now)
        one.remote.send_reliable(messages.Introduction(other.id, for_one))
        other.remote.send_reliable(messages.Introduction(one.id, for_other))

    def _rest_of(self, one: Sharer, other: Sharer) -> Backoff:
        return self._rests.get(_ids(one, other), Backoff(-math.inf, FIRST_WAIT_S))

    def _part_from_all(self, sharer: Sharer, now: float) -> None:
        for other in list(sharer.pairs):
            self._part(sharer, other, CloseCause.AWAY, now)

    def _part(self, one: Sharer, other: Sharer, cause: CloseCause, now: float) -> None:
        pair = one.pairs.pop(other)
        del other.pairs[one]
        one.remote.send_reliable(messages.PeerClosed(other.id, cause))
        other.remote.send_reliable(messages.PeerClosed(one.id, cause))
        wait_s = self._rest_of(one, other).next_wait_s
        if now - pair.since > FORGIVEN_AFTER_S:
            wait_s = FIRST_WAIT_S
        if cause > CloseCause.BROKEN:
            rest = Backoff(now + BLAMELESS_WAIT_S, wait_s)
        else:
            rest = Backoff(now + wait_s, min(2 * wait_s, LONGEST_WAIT_S))
        self._rests[_ids(one, other)] = rest


def _ids(one: Sharer, other: Sharer) -> frozenset[int]:
    return frozenset((one.id, other.id))


def _least_needed(sharer: Sharer) -> Sharer:
    return max(sharer.pairs, key=lambda o: (not sharer.pairs[o].in_sight, sharer.distance(o)))
