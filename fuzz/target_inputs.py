"""Input batches, into the schedule that a server keeps for their sender."""

import itertools

from foretick.wire.bits import Corrupt, Writer
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import MAX_INPUTS, read_input_packet, write_input_packet
from foretick.world.input_queue import InputQueue
from foretick.world.native import row_id
from fuzz import sample

TICK, PLAYER = 70_000, 3
DICTIONARIES = [Codebook(sample.SCHEMA), sample.trained(1, ticks=15), None, None]


def seeds() -> list[bytes]:
    found = []
    for place, batch in enumerate(itertools.islice(sample.batches(1, PLAYER, TICK), 40)):
        batch.slot, out = place % 2, Writer()
        write_input_packet(out, batch, DICTIONARIES[batch.slot])
        found.append(out.finish())
    return found


def run(data: bytes) -> None:
    try:
        batch = read_input_packet(data, DICTIONARIES, TICK, PLAYER, 0, 0)
    except Corrupt:
        return
    assert all(0 < tick < batch.newest <= TICK for tick in batch.earlier)
    assert batch.stamps == sorted(set(batch.stamps)) and len(batch.stamps) <= MAX_INPUTS
    schedule = InputQueue(sample.SCHEMA.input, PLAYER, 30)
    for stamp, row in zip(batch.stamps, batch.rows, strict=True):
        schedule.add(stamp, row)
    applied = [schedule.take(TICK + 10), schedule.take(TICK + 11)]  # late, so `once` fields add up
    for row in {*batch.rows, *applied, *schedule.pending_once()}:
        assert row_id(row) == PLAYER
        sample.check_row(sample.SCHEMA.input, row)
