"""Who is introduced to whom, and at what cost."""

import pytest

import foretick as ft
from benchmarks.party import FAR, Party, Takings, states
from foretick import lab
from foretick.client.peers.sender import BURST_BYTES, MAX_BYTE_RATE
from foretick.server import peer_broker
from foretick.transport.peer import MAX_PUNCHES
from tests.peers.games import Fog, Keys, Line, Pawn, pawn_of, still, zigzag
from tests.peers.rig import linked, overhear, sharing, verdict, verdicts_during


def play(match, clients, seconds):
    for _ in range(round(30 * seconds)):
        for client in clients:
            client.update(Keys())
        match.advance(1 / 30)


@pytest.mark.parametrize("unwilling", ["server", "Ann", "Bob", None])
def test_all_three_must_opt_in(unwilling):
    match = lab.Match(Line(), share_inputs=unwilling != "server")
    clients = [match.join(name, share_inputs=name != unwilling) for name in ("Ann", "Bob")]
    play(match, clients, 1)
    assert [len(client.peers) for client in clients] == [unwilling is None] * 2


@pytest.mark.parametrize(
    ("hosts", "introduced"),
    [
        (("127.0.0.1", "8.8.8.8"), False),
        (("127.0.0.1", "192.168.1.2"), False),
        (("192.168.1.2", "8.8.8.8"), False),
        (("2001:4860::1", "8.8.8.8"), False),
        (("::1", "2001:4860::1"), False),
        (("127.0.0.1", "127.0.0.2"), True),
        (("8.8.4.4", "8.8.8.8"), True),
        (("2001:4860::1", "2001:4860::2"), True),
    ],
)
def test_address_is_given_only_to_those_who_could_reach_it(hosts, introduced):
    match = lab.Match(Line(), share_inputs=True)  # these are only labels on a simulated network
    match._network._hosts = iter(hosts)
    clients = [match.join(link=FAR, share_inputs=True) for _ in hosts]
    play(match, clients, 1.5)
    assert [states(client) for client in clients] == [["sharing"] * introduced] * 2


def test_play_goes_on_where_there_is_no_direct_path():
    party = Party(Line(), [still, lambda seconds: Keys(move=1)], direct=lab.Link(loss=1))
    ann, bob = party.clients
    sent = overhear(party, ann)
    party.play(2)
    assert states(ann) == ["connecting"]
    party.play(10)
    assert verdict(ann) == verdict(bob) == ("unreachable", "no direct path was found")
    assert len(sent) <= MAX_PUNCHES and pawn_of(ann.confirmed, bob).x > 3000


def test_players_out_of_range_are_not_introduced():
    party = Party(Fog(gap=1000), [still] * 3)
    party.play(2)
    ann, bob, cat = party.clients
    assert [peer.player for peer in ann.peers] == [peer.player for peer in cat.peers]
    assert [peer.player for peer in ann.peers] == [bob.player] and len(bob.peers) == 2


def test_hidden_player_tells_nothing_and_shares_again_once_seen():
    party, ann, bob = sharing(game=Fog())
    party.scripts[1] = lambda seconds: Keys(hide=True, aim=int(50 * seconds) % 360)
    party.play(0.6)
    audit = ann._peer_manager._sessions[bob.player.id].audit
    takings, newest = Takings(party, bob), max(audit._server_rows)
    party.play(2)
    assert verdict(ann) == verdict(bob) == ("paused", "out of sight") and not takings.times
    assert max(audit._server_rows) == newest
    party.scripts[1] = zigzag
    assert party.play(2, until=lambda: takings.times) < 1
    party.play(4)
    assert ann.peers[0].gain_ms > 50


def test_link_is_closed_after_long_out_of_sight():
    party, ann, _ = sharing(game=Fog())
    party.scripts[1] = lambda seconds: Keys(hide=True)
    party.play(7)
    sent = overhear(party, ann)
    party.play(4)
    assert sent
    sent.clear()
    party.play(2)
    assert not sent


def test_peers_are_capped_and_the_nearest_win(monkeypatch):
    monkeypatch.setattr(peer_broker, "MAX_PEERS", 2)
    match = lab.Match(Line(), share_inputs=True)
    clients = [match.join(link=FAR, share_inputs=True) for _ in range(5)]
    for place, client in enumerate(clients):
        for other in clients[:place]:
            match.link(client, other, lab.Link(rtt_ms=40))
    first, last = clients[0], clients[-1]

    def linked_to(client):
        return {peer.player for peer in client.peers if peer.state in ("connecting", "sharing")}

    play(match, clients, 1)
    assert max(len(linked_to(client)) for client in clients) == 2
    assert last.player not in linked_to(first)
    pawn_of(match.world, last).x = pawn_of(match.world, first).x
    play(match, clients, 6)
    assert last.player in linked_to(first)
    assert max(len(linked_to(client)) for client in clients) == 2
    assert "others are nearer" in {peer.reason for peer in first.peers}


def test_bytes_are_capped_for_wide_inputs_at_a_high_rate():
    class Wide(ft.Input):
        axes: tuple[float, ...] = ft.field(default=(), max_length=60)

    class Busy(ft.Game[Wide]):
        entities = (Pawn,)
        tick_rate = 120

    def script(seconds):
        return Wide(axes=tuple((seconds + 1) ** axis % 1 for axis in range(60)))

    party = linked(script, script, game=Busy())
    sent = overhear(party, party.clients[0])
    party.play(1.5)
    assert 1000 < sum(len(each) + 28 for each, _ in sent) <= 1.5 * MAX_BYTE_RATE + 2 * BURST_BYTES


def test_peer_that_leaves_is_forgotten():
    party, ann, bob = sharing()
    bob.close()
    del party.clients[1], party.scripts[1]
    party.play(1)
    sent = overhear(party, ann)
    party.play(2)
    assert ann.peers == () and not sent


def test_peer_whose_address_changes_is_introduced_again():
    party, ann, bob = sharing()
    carriers, moved = party.match._network.carriers, ("198.18.9.9", 50000)  # as a NAT may
    carriers[moved] = carriers.pop(party.match._carriers[bob].address)
    carriers[moved].address = moved
    party.play(10)
    assert states(ann) == ["sharing"] and ann.peers[0].gain_ms > 50


def test_stats_count_what_goes_to_peers():
    party, ann, _ = sharing()
    sent, before = overhear(party, ann), ann.stats.bytes_up - ann._connection.session.bytes_sent
    party.play(1)
    after = ann.stats.bytes_up - ann._connection.session.bytes_sent
    assert after - before == sum(len(datagram) for datagram, _ in sent) > 0


def test_sharing_outlasts_a_restart():
    party, ann, _ = sharing()
    party.match.world.restart(Line(gap=10))
    assert {state for state, _ in verdicts_during(party, 3)} == {"sharing"}
    assert ann.game.gap == 10 and ann.peers[0].gain_ms > 50
