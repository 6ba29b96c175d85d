"""The server's copy of a peer's inputs, fed into the audit of that peer's hints."""

import random

from foretick.wire.bits import Corrupt, Writer
from foretick.wire.peers import Mark, ReceivedInput, read_received_inputs, write_received_inputs
from foretick.world.native import row_id
from fuzz import sample
from fuzz.target_hints import LAYOUT, PEER, TICK, UNTRAINED, packets, peer_and_hints

HINTS = next(packets(1))


def _encoded(inputs: list[ReceivedInput]) -> bytes:
    out = Writer()
    write_received_inputs(out, inputs, UNTRAINED)
    return out.finish()


def seeds() -> list[bytes]:
    chance, found = random.Random(1), []
    for count in range(1, 9):
        walker, marks = sample.Walker(LAYOUT, PEER, chance), chance.choices(list(Mark), k=count)
        stamps = range(TICK - 4, TICK - 4 + count)
        found.append(_encoded([*map(ReceivedInput, stamps, marks, [walker.step() for _ in marks])]))
    return found


def run(data: bytes) -> None:
    try:
        inputs = read_received_inputs(data, PEER, UNTRAINED)
    except Corrupt:
        return
    assert not inputs or read_received_inputs(_encoded(inputs), PEER, UNTRAINED) == inputs
    for row in {each.row for each in inputs if each.mark is not Mark.MISSING}:
        assert row_id(row) == PEER
        sample.check_row(LAYOUT, row)
    peer, _ = peer_and_hints()
    peer.audit.excuse_until(0)
    peer.receive(HINTS, 0.0, 0.0)
    peer.on_server_copy(data, 1.0)
    assert 0 <= peer.audit.gain_s <= 1
