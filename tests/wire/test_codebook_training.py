"""The server learns from the live match, and changes tables under its clients' feet."""

import random

import pytest

from foretick import lab
from foretick.client.snapshots import SnapshotReceiver
from foretick.lab.inputs import RandomInputs
from foretick.server.replication import training
from foretick.wire import codebook_training
from foretick.wire.codebook import SLOTS
from tests.games.rockets import Controls, Pawn, Rocket, Rockets

TICK_S = 1 / 30


def state(world):
    pawns = [(p.id, p.owner, *p.pos, p.health) for p in world.all(Pawn)]
    rockets = [(r.id, r.owner, *r.pos, *r.vel) for r in world.all(Rocket)]
    return pawns + rockets


def play(link, seconds, players=4, each_tick=lambda match, clients: None):
    """Checks every confirmed state against the server's. Returns the first client's stats."""
    match = lab.Match(Rockets(), seed=1)
    clients = [match.join(link=link, prediction="off") for _ in range(players)]
    hands = [RandomInputs(Controls, random.Random(seed)) for seed in range(players)]
    truth, stats, checked = {}, [], set()
    for _ in range(round(seconds / TICK_S)):
        each_tick(match, clients)
        match.advance(TICK_S)
        truth[match.world.tick] = state(match.world)
        for client, hand in zip(clients, hands, strict=True):
            client.update(hand.next(TICK_S))
            whole = client._receiver.snapshot.gone is None  # else the budget deferred something
            if whole and (view := client.confirmed).tick in truth:
                assert state(view) == truth[view.tick]
                checked.add(view.tick)
        stats.append(clients[0].stats)
    assert len(checked) > len(truth) / 2
    assert not any(client._connection.corrupt for client in clients)
    assert all(match.world.tick - client.confirmed.tick < 15 for client in clients)
    return stats


@pytest.fixture
def handed_out(monkeypatch):
    """Makes a new codebook every half second, and lists those that clients take in."""
    taken, learn = [], SnapshotReceiver.on_codebook
    monkeypatch.setattr(training, "SOONEST_RUN_S", 0.5)
    monkeypatch.setattr(training, "LATEST_RUN_S", 0.5)
    monkeypatch.setattr(codebook_training, "WORTHWHILE", -1)
    monkeypatch.setattr(
        SnapshotReceiver, "on_codebook", lambda *args: (taken.append(args[1]), learn(*args))
    )
    return taken


def test_tables_change_without_a_glitch_on_a_bad_link(handed_out):
    link = lab.Link(rtt_ms=150, jitter_ms=30, loss=0.15, reorder=0.05, duplicate=0.05)
    play(link, 12, players=2)
    assert len(handed_out) > 2 * 2 * SLOTS  # each slot is used again


@pytest.mark.parametrize("outage_s", [0.7, 5])
def test_tables_change_across_an_outage(handed_out, outage_s):
    link = lab.Link(rtt_ms=100)

    def cut(match, clients):
        match.link(clients[0], lab.Link(loss=1) if 3 < match.time < 3 + outage_s else link)
        if match.time < 3 + outage_s:
            handed_out.clear()

    play(link, 8 + outage_s, players=2, each_tick=cut)
    assert len(handed_out) > 2 * SLOTS


def test_bytes_drop_once_the_server_has_learnt(monkeypatch):
    link = lab.Link(rtt_ms=150, loss=0.02)
    taught = play(link, 6)
    monkeypatch.setattr(training.CodebookTrainer, "update", lambda *_: None)
    untaught = play(link, 6)
    for name, share in [("bytes_down", 0.9), ("bytes_up", 0.97)]:
        ours, plain = (getattr(s[-1], name) - getattr(s[-60], name) for s in (taught, untaught))
        assert ours < share * plain
