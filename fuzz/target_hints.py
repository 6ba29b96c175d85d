"""Hint packets, from a peer whose link is up, through to the guesses that they make."""

import itertools
import random

from foretick.client.peers.hints import HintedInputs, Hints
from foretick.client.peers.peer import MAX_AHEAD_S, PeerSession
from foretick.client.peers.sender import LocalInputs
from foretick.client.time_sync import TimeSync
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.peers import HintPacket, write_hints
from foretick.world.native import row_id
from fuzz import sample
from fuzz.inputs import pack_steps, steps

TICK, RATE, PEER = 70_000, 30, 3
LAYOUT = sample.SCHEMA.input
UNTRAINED = Codebook(sample.SCHEMA)


class OpenLink:
    """Stands for a link whose keys the peer holds."""

    def receive(self, datagram: bytes, now: float) -> bytes:
        return datagram


def packets(seed: int):
    chance = random.Random(seed)
    walker = sample.Walker(LAYOUT, PEER, chance)
    for first in itertools.count(TICK - 4, 2):
        stamps = sorted(chance.sample(range(first, first + 4), 3))
        transit = chance.choice([None, -2.5, 900.0])
        out = Writer()
        packet = HintPacket(PEER, first + 2.5, transit, stamps, [walker.step() for _ in stamps])
        write_hints(out, packet, UNTRAINED)
        yield out.finish()


def seeds() -> list[bytes]:
    return [
        pack_steps(*[(0, data) for data in itertools.islice(packets(seed), 1 + seed % 3)])
        for seed in range(12)
    ]


def peer_and_hints() -> tuple[PeerSession, Hints]:
    time_sync, hints = TimeSync(RATE, RATE), Hints()
    time_sync.tick = TICK + 3.5
    ours = LocalInputs(1, UNTRAINED, RATE, time_sync)
    ours.echo(TICK, 0.0)
    hints.set_overdue({PEER: 2})
    return PeerSession(PEER, OpenLink(), ours, hints, 0.0), hints


def run(data: bytes) -> None:
    peer, hints = peer_and_hints()
    for _, payload in steps(data, 1):
        peer.receive(payload, 0.0, 0.0)
    if not hints.rows:
        return
    assert list(hints.rows) == [PEER]
    assert all(TICK - 2 < stamp <= TICK + 4 + MAX_AHEAD_S * RATE for stamp in hints.rows[PEER])
    hinted = HintedInputs(LAYOUT, PEER, RATE)
    assert hinted.restart(hints, [LAYOUT.default_with_id(PEER)], TICK)
    for row in {hinted.at(TICK + 1), hinted.at(TICK + 5)}:
        assert row_id(row) == PEER
        sample.check_row(LAYOUT, row)
