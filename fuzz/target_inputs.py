"""Input packets, into the queue that a server keeps for their sender."""

import itertools

from foretick.wire.bits import Corrupt, Writer
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import MAX_INPUTS, RecentInputs, read_input_packet, write_input_packet
from foretick.world.input_queue import InputQueue
from foretick.world.native import row_id
from fuzz import sample

TICK, PLAYER = 70_000, 3
CODEBOOKS = [Codebook(sample.SCHEMA), sample.trained(1, ticks=15), None, None]
RECENT = RecentInputs()
for _stamp in range(TICK - 1, TICK + 9):
    RECENT.add(_stamp, sample.SCHEMA.input.default_with_id(PLAYER))


def seeds() -> list[bytes]:
    found = []
    for place, packet in enumerate(itertools.islice(sample.batches(1, PLAYER, TICK), 40)):
        packet.slot, out = place % 2, Writer()
        packet.follows = RECENT.at(TICK) if place % 3 else None
        write_input_packet(out, packet, CODEBOOKS[packet.slot])
        found.append(out.finish())
    return found


def run(data: bytes) -> None:
    try:
        packet = read_input_packet(data, CODEBOOKS, TICK, PLAYER, TICK - 100, 0, RECENT)
    except Corrupt:
        return
    assert all(0 < tick < packet.newest <= TICK for tick in packet.earlier)
    assert packet.stamps == sorted(set(packet.stamps)) and len(packet.stamps) <= MAX_INPUTS
    queue = InputQueue(sample.SCHEMA.input, PLAYER, 30)
    for stamp, row in zip(packet.stamps, packet.rows, strict=True):
        queue.add(stamp, row)
    applied = [queue.take(TICK + 10), queue.take(TICK + 11)]  # late, so `once` fields add up
    for row in {*packet.rows, *applied, *queue.pending_once()}:
        assert row_id(row) == PLAYER
        sample.check_row(sample.SCHEMA.input, row)
