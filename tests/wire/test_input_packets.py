"""Input packets."""

import itertools

import pytest

from foretick.model.kinds import MAX_WORD
from foretick.wire.bits import Corrupt
from foretick.wire.codebook import Codebook
from foretick.wire.inputs import (
    MAX_INPUTS,
    InputPacket,
    RecentInputs,
    read_input_packet,
    write_input_packet,
)
from foretick.wire.peers import HintPacket, read_hints, write_hints
from foretick.world.native import row_id
from fuzz import sample
from fuzz.sample import SCHEMA
from tests.wire.stream import encoded

PLAYER = 3
UNTRAINED = Codebook(SCHEMA)
either_codebook = pytest.mark.parametrize(
    "codebook", [UNTRAINED, sample.trained(4)], ids=["untrained", "trained"]
)


def contents(packet):
    names = ["slot", "newest", "held_s", "earlier", "stamps", "rows"]
    return [getattr(packet, name) for name in names]


def idle(count, newest=10):
    packet = InputPacket()
    packet.newest, packet.stamps = newest, list(range(newest + 1, newest + 1 + count))
    packet.rows = [SCHEMA.input.default_with_id(PLAYER)] * count
    return packet


def sent(packet, tick=10, player=PLAYER, known_tick=0, known_stamp=0, codebook=UNTRAINED):
    data = encoded(write_input_packet, packet, codebook)
    return read_input_packet(
        data, [codebook, None, None, None], tick, player, known_tick, known_stamp
    )


@either_codebook
@pytest.mark.parametrize("tick", [1, 2**16 + 2, 2**33])
def test_extreme_packets_survive(codebook, tick):
    for packet in itertools.islice(sample.batches(tick, PLAYER, tick), 150):
        assert contents(sent(packet, tick, codebook=codebook)) == contents(packet)


def test_what_the_server_already_has_is_left_out():
    packet = idle(4)
    packet.earlier = [9, 7, 6]
    got = sent(packet, known_tick=7, known_stamp=12)
    assert (got.earlier, got.stamps, len(got.rows)) == ([9], [13, 14], 2)


@pytest.mark.parametrize("spacing", [1, 3])
def test_acknowledging_a_long_unbroken_run_takes_no_more_bytes_than_a_short_one(spacing):
    sizes = set()
    for since in (10, 94):
        packet = idle(1, newest=100)
        packet.since, packet.earlier = since, list(range(100 - spacing, since, -spacing))
        sizes.add(len(encoded(write_input_packet, packet, UNTRAINED)))
        assert sent(packet, tick=100, known_tick=packet.since).earlier == packet.earlier
    assert len(sizes) == 1


def test_inputs_follow_on_from_one_that_the_server_has():
    packet = next(each for each in sample.batches(2, PLAYER, 100) if len(each.rows) > 2)
    packet.follows, *packet.rows = packet.rows
    packet.stamps, recent = list(range(101, 101 + len(packet.rows))), RecentInputs()
    data = encoded(write_input_packet, packet, UNTRAINED)
    with pytest.raises(Corrupt, match="never received"):
        read_input_packet(data, [UNTRAINED], 100, PLAYER, 0, 100, recent)
    assert read_input_packet(data, [UNTRAINED], 100, PLAYER, 0, 116, recent).rows == []
    recent.add(100, packet.follows)
    assert read_input_packet(data, [UNTRAINED], 100, PLAYER, 0, 100, recent).rows == packet.rows


def test_client_cannot_send_another_players_input():
    assert set(map(row_id, sent(idle(3), player=8).rows)) == {8}


@pytest.mark.parametrize(("held_s", "arrives"), [(-0.01, 0), (0.0109, 0.01), (99, 0.126)])
def test_time_held_is_rounded_and_clamped(held_s, arrives):
    packet = idle(1)
    packet.held_s = held_s
    assert sent(packet).held_s == pytest.approx(arrives)


@either_codebook
def test_cut_or_lengthened_packet_is_refused(codebook):
    for packet in itertools.islice(sample.batches(1, PLAYER, 500), 10):
        data = encoded(write_input_packet, packet, codebook)
        for damaged in [*(data[:size] for size in range(len(data))), data + b"\0"]:
            with pytest.raises(Corrupt):
                read_input_packet(damaged, [codebook], 500, PLAYER, 0, 0)


def test_too_many_inputs_are_refused():
    assert len(sent(idle(MAX_INPUTS)).rows) == MAX_INPUTS
    with pytest.raises(Corrupt, match="over its limit"):
        sent(idle(MAX_INPUTS + 1))


def test_acknowledging_the_future_is_refused():
    with pytest.raises(Corrupt, match="has not happened"):
        sent(idle(1, newest=11), tick=10)


def test_codebook_that_was_never_sent_is_refused():
    packet = idle(1)
    packet.slot = 2
    with pytest.raises(Corrupt, match="never sent"):
        sent(packet)


def test_hint_from_an_impossible_player_is_refused():
    packet = HintPacket(MAX_WORD + 1, 10, None, [11], idle(1).rows)
    with pytest.raises(Corrupt, match="over its limit"):
        read_hints(encoded(write_hints, packet, UNTRAINED), 10, UNTRAINED)
