from benchmarks.bench_soak import soak
from foretick import lab


def test_a_short_soak_keeps_every_state_and_message(tmp_path):
    trace = tmp_path / "outages.csv"
    rows = [
        "0,20,20",
        "3000,,",
        "4500,20,300",
        "6000,900,20",
        "7000,,20",
        "9000,20,20",
        "12000,20,20",
    ]
    trace.write_text("\n".join(["t_ms,up_ms,down_ms", *rows]))
    links = [
        lab.Link.from_file(trace),
        lab.Link(rtt_ms=150, jitter_ms=40, loss=0.2, burst=4, reorder=0.05, duplicate=0.05),
        lab.Link(rtt_ms=250, bandwidth_kbps=33.6),
    ]
    counts, _ = soak(links, players=5, seconds=50, stay_s=(5, 25))
    assert counts["joins"] > 10
    assert counts["states"] > 1000
    assert counts["messages"] > 100
    for fault in ("drops", "bad states", "bad messages", "corrupt"):
        assert counts[fault] == 0, fault
