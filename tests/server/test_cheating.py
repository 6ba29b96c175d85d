"""Nothing in an input packet is trusted. The cheat is an ordinary client that makes its own."""

import gc
import random

import pytest

from foretick import lab
from foretick.wire.bits import Writer
from foretick.wire.inputs import MAX_INPUTS, InputPacket, write_input_packet
from foretick.world.layout import row_of, words_of
from tests.server.field import Controls, Field, frames, pawn_of, play, remote_of

LINK = lab.Link(rtt_ms=60)
MOVE = 1  # the column of Controls.move


class Rogue:
    def __init__(self, match):
        self.client = match.join("Mallory", link=LINK)
        self.remote = remote_of(match, self.client)
        self.client._input_sender.send = lambda now: None
        self.stamp = 0
        self._match = match

    def packet(self, stamps, move=1):
        words = words_of(self.client._schema.input.default)
        words[MOVE] = move
        packet, out = InputPacket(), Writer()
        self.client._receiver.acknowledge(packet, self._match.time)
        packet.stamps, packet.rows = list(stamps), [row_of(words)] * len(stamps)
        write_input_packet(out, packet, self.client._receiver.codebook)
        return out.finish()

    def send(self, payload):
        self.client._connection.session.send(payload, self._match.time)

    def next_stamps(self, count):
        self.stamp = max(self.stamp, self._match.world.tick) + count
        return range(self.stamp - count + 1, self.stamp + 1)


def runs_fast(rogue, tick):
    rogue.send(rogue.packet(rogue.next_stamps(3)))


def stamps_ahead(rogue, tick):
    rogue.send(rogue.packet([tick + 60]))
    rogue.send(rogue.packet([tick + 1_000_000]))


def saves_up(rogue, tick):
    rogue.send(rogue.packet(range(tick - 20, tick) if tick % 20 == 0 else []))


def floods(rogue, tick):
    for _ in range(10):
        rogue.send(rogue.packet(rogue.next_stamps(MAX_INPUTS)))


def repeats_a_stamp(rogue, tick):
    for _ in range(4):
        rogue.send(rogue.packet([tick + 3]))


def exceeds_the_range(rogue, tick):
    rogue.send(rogue.packet([tick + 3], move=100 if tick % 2 else 1))


CHEATS = [runs_fast, stamps_ahead, saves_up, floods, repeats_a_stamp, exceeds_the_range]


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_moves_no_further_in_any_tick_than_an_honest_player(cheat):
    match = lab.Match(Field(), seed=1)
    ann, rogue = match.join("Ann", link=LINK), Rogue(match)
    honest, cheating = pawn_of(match, ann.player), pawn_of(match, rogue.client.player)
    play(match, ann, 1, Controls(move=1), [(rogue.client, Controls())])
    before = honest.x, cheating.x
    others = [(rogue.client, Controls())]
    for _ in frames(match, ann, 4, Controls(move=1), others, frame_s=1 / 30):
        cheat(rogue, match.world.tick)
        assert cheating.x - before[1] <= honest.x - before[0]
        before = honest.x, cheating.x
    assert cheating.x > 0  # its packets were heard
    assert ann.stats.late_inputs == 0


def length_of_lists(*holders):
    parts = gc.get_referents(*holders)
    parts += [part for fields in parts if isinstance(fields, dict) for part in fields.values()]
    return sum(len(part) for part in parts if isinstance(part, list))


@pytest.mark.parametrize("cheat", [runs_fast, stamps_ahead, floods])
def test_a_cheat_costs_the_server_no_memory(cheat):
    match = lab.Match(Field(), seed=1)
    rogue = Rogue(match)
    sizes = []
    for _ in frames(match, rogue.client, 12, frame_s=1 / 30):
        cheat(rogue, match.world.tick)
        remote = rogue.remote
        sizes.append(
            length_of_lists(
                remote.input_queue, remote.input_timing, remote.sender.acked, remote.session
            )
        )
    assert rogue.remote.dropped > 100
    assert max(sizes[240:]) <= 1.1 * max(sizes[:240]) < 1000


def state_of(remote):
    queue, acked = remote.input_queue, remote.sender.acked
    return (
        queue.received,
        acked.acknowledged,
        acked.base_tick,
        acked.generation,
        remote.lead_ticks,
    )


def test_a_corrupt_packet_is_dropped_and_counted_and_changes_nothing():
    match = lab.Match(Field(), seed=1)
    rogue = Rogue(match)
    play(match, rogue.client, 0.5)
    tick = match.world.tick
    good = rogue.packet(range(tick + 5, tick + 25))
    tail = random.Random(1).randbytes(40)
    corrupt = [good[:size] for size in range(2, len(good))]
    corrupt += [good + tail, rogue.packet([tick + 5], move=2), b"\xff" * 30]
    before = state_of(rogue.remote)
    for payload in corrupt:
        rogue.send(payload)
    play(match, rogue.client, 0.1)
    assert (rogue.remote.dropped, state_of(rogue.remote)) == (len(corrupt), before)
    rogue.send(good)
    play(match, rogue.client, 0.1)
    assert rogue.remote.input_queue.received == tick + 24


def test_an_honest_client_of_a_slow_game_is_not_taken_for_a_flood():
    match = lab.Match(Field(tick_rate=2))
    ann = match.join("Ann", link=LINK)
    for _ in frames(match, ann, 40, frame_s=1 / 20):
        pass
    assert remote_of(match, ann).dropped == 0
