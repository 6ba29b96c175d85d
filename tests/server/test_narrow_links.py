"""In a whole match, the byte rate follows the link."""

import statistics
from typing import NamedTuple

import pytest

from foretick import lab
from foretick.link.pipe import HEADER_BYTES
from tests.server.field import crowded, frames


class Spell(NamedTuple):
    kbps: float
    snapshots_per_s: float
    mean_queue_ms: float


def watch(match, client, seconds):
    spent, ticks, queues = client.stats.bytes_down, set(), []
    for _ in frames(match, client, seconds, frame_s=1 / 30):
        ticks.add(client._receiver.tick)
        queues.append(match._carriers[client].down.queue_ms)
    size = client.stats.bytes_down - spent + HEADER_BYTES * len(ticks)
    return Spell(size * 8 / 1000 / seconds, len(ticks) / seconds, statistics.mean(queues))


@pytest.mark.parametrize(("kbps", "rtt_ms"), [(33.6, 250), (64, 40), (128, 100)])
def test_the_rate_falls_to_what_a_narrow_link_carries_and_recovers(kbps, rtt_ms):
    match, ann = crowded(150, lab.Link(rtt_ms=rtt_ms))
    watch(match, ann, 4)
    ann.link = lab.Link(rtt_ms=rtt_ms, bandwidth_kbps=kbps, jitter_ms=5)
    watch(match, ann, 5)
    narrow = watch(match, ann, 10)
    assert narrow.kbps > 0.75 * kbps
    assert narrow.mean_queue_ms < 60
    ann.link = lab.Link(rtt_ms=rtt_ms)
    watch(match, ann, 8)
    assert watch(match, ann, 1).snapshots_per_s >= 29


def test_a_narrow_link_is_found_out_from_the_start():
    spells = []
    for rtt_ms in (200, 250, 300):
        match, ann = crowded(150, lab.Link(rtt_ms=rtt_ms, bandwidth_kbps=33.6))
        watch(match, ann, 5)
        spells.append(watch(match, ann, 10))
    # The first measure of a flooded link can be a third too low, which takes seconds to mend.
    assert min(spell.kbps for spell in spells) > 20
    assert statistics.mean(spell.kbps for spell in spells) > 27
    assert statistics.mean(spell.mean_queue_ms for spell in spells) < 60


@pytest.mark.parametrize("carts", [5, 100])
def test_a_longer_path_is_not_taken_for_a_queue_for_long(carts):
    match, ann = crowded(carts, lab.Link(rtt_ms=40))
    watch(match, ann, 2)
    ann.link = lab.Link(rtt_ms=240)
    assert watch(match, ann, 2).snapshots_per_s > 15
    assert watch(match, ann, 4).snapshots_per_s >= 29.5


def test_jitter_and_loss_are_not_taken_for_a_queue():
    match, ann = crowded(50, lab.Link(rtt_ms=140, jitter_ms=15, loss=0.1))
    assert watch(match, ann, 15).snapshots_per_s > 0.9 * 0.9 * 30


def test_the_operators_cap_holds():
    match, ann = crowded(150, max_byte_rate=8000)
    watch(match, ann, 4)
    assert 55 < watch(match, ann, 4).kbps < 66
