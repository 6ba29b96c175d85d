"""Whatever a peer sends, it is dropped and counted, and play goes on."""

import gc
import random
import tracemalloc

import pytest

from benchmarks.party import Party, states, tamper
from foretick.lab import Link
from foretick.transport.peer import introduce
from foretick.wire import messages
from foretick.wire.peers import CloseCause
from tests.peers.games import Line, pawn_of, still
from tests.peers.rig import overhear, sharing

NEAR = Link(rtt_ms=40)
ELSEWHERE = ("198.18.9.9", 9)


def shifted(ticks):
    return lambda packet: packet._replace(stamps=[stamp + ticks for stamp in packet.stamps])


def moving(packet):
    return packet._replace(
        rows=[row[:8] + (1).to_bytes(8, "little") + row[16:] for row in packet.rows]
    )


@pytest.mark.parametrize(
    "cheat",
    [
        lambda packet: random.Random(packet.stamps[-1]).randbytes(30),
        lambda packet: moving(packet)._replace(player_id=1),
        lambda packet: moving(packet)._replace(player_id=3),
        lambda packet: shifted(10_000)(moving(packet)),
        lambda packet: shifted(40)(moving(packet)),
        lambda packet: shifted(-200)(moving(packet)),
        lambda packet: packet._replace(stamps=list(range(100, 300)), rows=packet.rows[:1] * 200),
    ],
    ids=["garbage", "for the recipient", "for another", "far ahead", "ahead", "behind", "too many"],
)
def test_bad_hints_are_dropped_and_counted(cheat):
    party, ann, bob, _ = sharing(still, still, still, direct=NEAR)
    before, drawn = ann.stats.bad_packets, set()
    tamper(bob, cheat)
    party.watch = lambda client, view: drawn.update(pawn_of(view, c).x for c in party.clients)
    party.play(1)
    assert ann.stats.bad_packets - before >= 28
    assert drawn == {1000, 2000, 3000}


def test_replayed_datagrams_are_dropped_and_counted():
    party, ann, bob = sharing(direct=NEAR)
    sent = overhear(party, bob)
    party.play(1)
    before, replays = ann.stats.bad_packets, list(sent)
    party.match._carriers[bob].send(replays)
    party.play(1)
    assert ann.stats.bad_packets - before == len(replays) > 20 and states(ann) == ["sharing"]


@pytest.mark.parametrize("sealed", [False, True])
def test_flood_is_counted_and_leaves_memory_flat(sealed):
    party, ann, bob = sharing(direct=NEAR)
    link, carrier = bob._peer_manager._sessions[ann.player.id].link, party.match._carriers[bob]
    chance = random.Random(1)

    def flood(frames):
        for _ in range(frames):
            for _ in range(100):
                if sealed:
                    link.send(chance.randbytes(500), party.match.time)
                else:
                    carrier.send([(chance.randbytes(500), link.address)])
            party.play(1 / 60)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = flood(10)
        grown = flood(40) - before
    finally:
        tracemalloc.stop()
    assert grown < 200_000  # of the 2 MB that came
    assert ann.stats.bad_packets > 4500 and ann.status == "playing"


def test_what_is_kept_of_a_peer_stops_growing():
    party, ann, bob = sharing(direct=NEAR)
    party.play(10)
    audit = ann._peer_manager._sessions[bob.player.id].audit
    kept = [
        audit._hints,
        audit._server_rows,
        audit._results,
        ann._peer_manager.hints.rows[bob.player.id],
    ]
    assert max(map(len, kept)) < 6 * 30
    assert len(party.match._server.clients.peer_broker.sharers[bob.player.id]._inputs) < 30


def test_peer_cannot_make_a_client_send_elsewhere():
    party, ann, bob = sharing(direct=NEAR)
    carrier, known = party.match._carriers[bob], party.match._carriers[bob].address
    epoch = party.match._clock.epoch
    data = introduce(party.match._carriers[ann].address, ELSEWHERE, epoch, carrier.entropy)[0]
    forged = messages.Introduction(9, data)
    sent = overhear(party, ann)
    bob._connection.send_reliable(forged)
    tamper(bob, lambda packet: messages.encode(forged))
    party.play(0.5)
    tamper(bob, lambda packet: packet)
    carrier.address = ELSEWHERE  # its good packets now come from there
    party.play(0.5)
    assert {address for _, address in sent} == {known}


def test_client_that_did_not_opt_in_ignores_an_introduction():
    party = Party(Line(), [still], share=False)
    (ann,) = party.clients
    sent, data = overhear(party, ann), introduce(ELSEWHERE, ELSEWHERE, 0, random.randbytes)[0]
    party.match._server.clients.remotes[0].send_reliable(messages.Introduction(2, data))
    party.play(1)
    assert not sent and ann.peers == ()


def test_server_drops_what_only_it_may_say():
    party, ann, bob = sharing()
    id, remote = ann.player.id, party.match._server.clients.remotes[1]
    refused = [
        messages.PeerInputs(id, b""),
        messages.PeerVisibility(id, False),
        messages.PeerClosed(id, CloseCause.AWAY),
    ]
    ignored = [
        messages.ShareInputs(),
        messages.PeerClosed(99, 0),
        messages.PeerClosed(bob.player.id, 0),
    ]
    for message in [*refused, messages.PeerClosed(id, -1), *ignored]:
        bob._connection.send_reliable(message)
    party.play(1)
    assert remote.dropped == 4 and states(ann) == states(bob) == ["sharing"]


def test_damaged_word_from_the_server_is_counted():
    party, ann, bob = sharing()
    id, before = bob.player.id, ann.stats.bad_packets
    damaged = [
        messages.PeerInputs(id, b"\xff"),
        messages.PeerClosed(id, 99),
        messages.Introduction(9, b"?"),
    ]
    for message in damaged:
        party.match._server.clients.remotes[0].send_reliable(message)
    party.play(1)
    assert ann.stats.bad_packets - before == 3 and states(ann) == ["sharing"]
