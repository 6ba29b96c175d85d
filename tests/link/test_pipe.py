import math
import random
from itertools import groupby, pairwise
from statistics import mean

import pytest

from foretick.link import Link, Pipe

TICK = 1 / 30


def pipe_of(seed=1, **link):
    return Pipe(Link(**link), "up", random.Random(seed), 0.0)


def send(pipe, packets, size=100, interval=TICK):
    """Sends numbered packets, and returns (number, delay in ms) in order of arrival."""
    for number in range(packets):
        pipe.put(number, size, number * interval)
    return [(number, (at - number * interval) * 1000) for at, number in pipe.take(math.inf)]


def test_a_packet_arrives_after_half_the_round_trip():
    pipe = pipe_of(rtt_ms=500)
    pipe.put("hello", 5, 1.0)
    assert pipe.next_arrival == 1.25
    assert pipe.take(1.249) == []
    assert pipe.take(1.25) == [(1.25, "hello")]
    assert pipe.next_arrival == math.inf


def test_packets_sent_together_keep_their_order():
    pipe = pipe_of()
    items = [{"n": n} for n in range(20)]
    for item in items:
        pipe.put(item, 1, 0.0)
    assert [item for _, item in pipe.take(0.0)] == items


def test_jitter_is_uniform_around_the_delay():
    delays = sorted(delay for _, delay in send(pipe_of(rtt_ms=150, jitter_ms=10), 4000))
    assert [delays[i] for i in (0, 1000, 2000, -1)] == pytest.approx([65, 70, 75, 85], abs=0.6)


def test_jitter_never_delivers_before_the_send():
    assert min(delay for _, delay in send(pipe_of(rtt_ms=2, jitter_ms=50), 200)) == 0


@pytest.mark.parametrize(
    ("loss", "burst", "run"), [(0.05, 1, 1 / 0.95), (0.1, 5, 5), (0.8, 2, 5), (0.8, 10, 10)]
)
def test_bursts_lengthen_losses_and_keep_their_share(loss, burst, run):
    arrived = {number for number, _ in send(pipe_of(loss=loss, burst=burst), 40_000)}
    runs = [len(list(g)) for came, g in groupby(range(40_000), arrived.__contains__) if not came]
    assert sum(runs) / 40_000 == pytest.approx(loss, rel=0.1)
    assert mean(runs) == pytest.approx(run, rel=0.1)


def test_an_outage_loses_only_what_is_sent_during_it():
    pipe = pipe_of(rtt_ms=1000)
    pipe.put("before", 1, 0.0)
    pipe.change(Link(loss=1, burst=3), 0.1)
    pipe.put("during", 1, 0.1)
    pipe.change(Link(), 0.2)
    pipe.put("after", 1, 0.2)
    assert pipe.take(1.0) == [(0.2, "after"), (0.5, "before")]


def test_a_share_of_packets_is_overtaken():
    numbers = [number for number, _ in send(pipe_of(reorder=0.05), 10_000)]
    assert sorted(numbers) == list(range(10_000))
    assert sum(a > b for a, b in pairwise(numbers)) == pytest.approx(500, rel=0.15)


def test_a_share_of_packets_arrives_twice():
    assert len(send(pipe_of(duplicate=0.1), 10_000)) - 10_000 == pytest.approx(1000, rel=0.1)


def test_only_payloads_over_the_size_limit_are_dropped():
    assert len(send(pipe_of(max_size=1200), 5, size=1200)) == 5
    assert send(pipe_of(max_size=1200), 5, size=1201) == []


def test_bandwidth_counts_headers_and_queues_in_order():
    pipe = pipe_of(bandwidth_kbps=80)
    delays = [delay for _, delay in send(pipe, 3, size=72, interval=0)]
    assert delays == pytest.approx([10, 20, 30])
    assert pipe.queue_ms == pytest.approx(20)
    pipe.change(Link(), 0.0)
    assert pipe.queue_ms == 0


def test_overload_shows_as_delay_then_loss():
    arrived = send(pipe_of(bandwidth_kbps=80), 4000, size=72, interval=0.005)
    assert [number for number, _ in arrived[:50]] == list(range(50))
    assert len(arrived) == pytest.approx(2000, rel=0.02)
    assert max(delay for _, delay in arrived) == pytest.approx(260, abs=6)


def test_the_seed_decides_everything():
    rough = {"jitter_ms": 30, "loss": 0.1, "reorder": 0.1, "duplicate": 0.1}
    assert send(pipe_of(1, **rough), 200) == send(pipe_of(1, **rough), 200)
    assert send(pipe_of(1, **rough), 200) != send(pipe_of(2, **rough), 200)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rtt_ms", -1),
        ("rtt_ms", "150"),
        ("rtt_ms", math.inf),
        ("jitter_ms", math.nan),
        ("loss", 2),
        ("loss", True),
        ("burst", 0.5),
        ("reorder", -0.1),
        ("duplicate", None),
        ("bandwidth_kbps", 0),
        ("max_size", 0),
        ("max_size", 12.5),
    ],
)
def test_a_bad_value_names_its_argument(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        Link(**{name: value})
