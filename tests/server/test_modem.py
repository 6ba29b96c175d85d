from benchmarks.bench_modem import fight


def test_eight_players_fit_a_modem_with_no_queue_and_few_late_inputs():
    figures = fight(seconds=15, frame_rate=30, prediction="off")
    assert [figure for figure in figures if not figure.holds] == []
