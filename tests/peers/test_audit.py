"""Who is cut off, who is paused, and who is left alone."""

import operator

import pytest

from benchmarks.party import FAR, Party, Takings, liar, states, taker, tamper, withholder
from foretick.lab import Link
from foretick.wire import messages
from foretick.wire.peers import CloseCause
from foretick.world.layout import row_of, words_of
from tests.peers.games import Keys, Line, shooting, still, zigzag
from tests.peers.rig import linked, lose_uplink, overhear, sharing, verdict, verdicts_during

FIRE = 3  # its column


def until_closed(party, seconds):
    party.play(seconds, until=lambda: states(party.clients[0]) != ["sharing"])
    return verdict(party.clients[0])


@pytest.mark.parametrize(("share", "seconds", "seed"), [(1, 1, 0), (0.05, 5, 1), (0.05, 5, 2)])
def test_liar_is_cut_off(share, seconds, seed):
    party = linked(seed=seed)
    tamper(party.clients[1], liar(share, seed))
    assert until_closed(party, seconds) == ("cut off", "it lied about an input")


def test_liar_gets_nothing_ever_again_and_the_others_go_on(retry_after_4_s):
    party, ann, bob, cat = sharing(zigzag, zigzag, zigzag)
    tamper(bob, liar(1))
    party.play(1)
    sent = overhear(party, ann)
    party.play(5)
    assert {address for _, address in sent} == {party.match._carriers[cat].address}
    assert {p.player: p.state for p in ann.peers} == {bob.player: "cut off", cat.player: "sharing"}
    assert {peer.reason for peer in bob.peers} == {"it no longer trusts you"}


def test_peer_that_changes_its_story_is_cut_off():
    party, _, bob = sharing()
    lie = liar(1)
    tamper(bob, lambda p: p._replace(rows=[lie(p).rows[0], *p.rows[1:]]))
    assert until_closed(party, 0.3)[0] == "cut off"


def test_lie_is_found_though_the_input_came_late():
    party, _, bob = sharing()
    until = party.frames + 24
    lose_uplink(party, bob, lambda: party.frames < until)
    party.play(0.1)
    stamp, lie = bob._input_sender.input_history.stamp + 1, liar(1)

    def once(packet):
        rows = zip(packet.stamps, lie(packet).rows, packet.rows, strict=True)
        return packet._replace(rows=[false if at == stamp else true for at, false, true in rows])

    tamper(bob, once)
    assert until_closed(party, 2)[0] == "cut off"


def test_false_accusation_ends_only_the_accusers_own_pair():
    party, ann, bob, cat = sharing(zigzag, zigzag, zigzag)
    bob._connection.send_reliable(messages.PeerClosed(ann.player.id, CloseCause.LIED))
    party.play(1)
    assert {p.player: p.state for p in ann.peers} == {bob.player: "paused", cat.player: "sharing"}
    assert states(cat) == ["sharing", "sharing"]


def test_peer_that_never_gives_never_gets():
    party = Party(Line(), [zigzag, zigzag])
    ann, bob = party.clients
    tamper(bob, taker)
    takings = Takings(party, ann)
    party.play(5)
    assert verdict(ann) == ("paused", "it does not share back") and not takings.times


def test_peer_that_stops_giving_gets_nothing_after_3_s_though_it_is_tried_again(retry_after_4_s):
    party, ann, bob = sharing()
    takings, stopped_at = Takings(party, ann), party.seconds
    tamper(bob, taker)
    assert until_closed(party, 3) == ("paused", "it does not share back")
    assert ("sharing", "its hints hold so far") in verdicts_during(party, 8)
    assert 0 < takings.times[-1] - stopped_at < 3


def test_peer_that_gives_only_stale_hints_gets_nothing_after_3_s():
    party = linked()
    _, bob = party.clients
    held = []
    tamper(bob, lambda packet: held.append(packet) or (held[-6] if len(held) > 5 else None))
    assert until_closed(party, 3) == ("paused", "no earlier than the server")


@pytest.mark.parametrize(
    ("script", "matters"),
    [
        (lambda seconds: Keys(move=zigzag(seconds).move), operator.ne),
        (shooting(30), lambda row, before: words_of(row)[FIRE]),
    ],
    ids=["turns", "taps"],
)
def test_withholding_what_matters_is_not_sharing(script, matters):
    party, _, bob = sharing(zigzag, script)
    tamper(bob, withholder(matters))
    assert until_closed(party, 4) == ("paused", "it withholds the inputs that matter")


def test_falling_silent_around_each_tap_is_withholding_too():
    party, _, bob = sharing(zigzag, shooting(40))
    tamper(bob, lambda p: None if any(words_of(row)[FIRE] for row in p.rows) else p)
    assert until_closed(party, 5) == ("paused", "it withholds the inputs that matter")


def test_feints_that_the_server_never_gets_are_unreliable():
    party, _, bob = sharing(still, still)
    unacknowledged = bob._input_sender.input_history.unacknowledged
    bob._input_sender.input_history.unacknowledged = lambda now: [
        each for each in unacknowledged(now) if each.stamp % 20
    ]

    def feint(stamp, row):
        return row if stamp % 20 else row_of([*words_of(row)[:FIRE], 1, 0, 0])

    tamper(bob, lambda packet: packet._replace(rows=list(map(feint, packet.stamps, packet.rows))))
    assert until_closed(party, 4) == ("paused", "its inputs reach the server late or never")


def test_slow_path_goes_quiet_and_is_tried_again_ever_more_rarely(retry_after_4_s):
    party = linked(direct=Link(rtt_ms=500))
    ann, bob = party.clients
    assert until_closed(party, 3) == ("paused", "no earlier than the server")
    party.play(0.5)
    sent = overhear(party, ann), overhear(party, bob)
    assert 3 < party.play(9, until=lambda: any(sent)) < 5
    assert party.play(6, until=lambda: states(ann) == ["paused"]) < 6
    party.match.link(ann, bob, FAR)
    assert 8 < party.play(12, until=lambda: states(ann) == ["sharing"]) < 10
    party.play(2)
    assert ann.peers[0].gain_ms > 50


def test_mostly_lost_hints_pause_the_link():
    party, _, bob = sharing()
    tamper(bob, lambda packet: packet if packet.stamps[-1] % 15 == 0 else None)
    assert until_closed(party, 5) == ("paused", "its hints are mostly lost")
    party.play(0.5)
    assert verdict(bob) == ("paused", "your hints are mostly lost")


def test_honest_peers_go_on_sharing_at_10_percent_loss():
    lossy = Link(rtt_ms=200, jitter_ms=20, loss=0.1)
    party = linked(shooting(20), shooting(45), link=lossy, direct=lossy)
    assert {state for state, _ in verdicts_during(party, 15)} == {"sharing"}


def test_late_inputs_are_no_lies():
    party, _, bob = sharing(zigzag, shooting(10))
    lose_uplink(party, bob, lambda: party.frames % 150 < 25)
    assert {state for state, _ in verdicts_during(party, 8)} == {"sharing"}
    assert bob.stats.late_inputs > 20


@pytest.mark.parametrize("stall_s", [0.5, 3])
def test_stall_accuses_nobody_and_sharing_resumes(stall_s):
    party, ann, bob = sharing(shooting(10), shooting(10))
    for _ in range(round(stall_s * 60)):
        ann.update(zigzag(party.match.time))
        party.match.advance(1 / 60)
    assert "cut off" not in {state for state, _ in verdicts_during(party, 7)}
    assert ann.peers[0].gain_ms > 50 and bob.peers[0].gain_ms > 50


def test_outages_and_spikes_make_no_liars(tmp_path):
    delays = [
        "20,20",
        ",",
        "30,900",
        "25,25",
        "1500,20",
        "20,20",
        ",20",
        "20,20",
        ",",
        ",",
        "20,20",
    ]
    rows = [f"{700 * place},{delay}" for place, delay in enumerate(delays)]
    (tmp_path / "trace.csv").write_text("\n".join(["t_ms,up_ms,down_ms", *rows]))
    party, _, bob = sharing(shooting(20), shooting(45), direct=Link(rtt_ms=40))
    party.match.link(bob, Link.from_file(tmp_path / "trace.csv", base_rtt_ms=100))
    assert "cut off" not in {state for state, _ in verdicts_during(party, 10)}
    assert bob.stats.late_inputs > 30
