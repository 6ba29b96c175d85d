"""What hints do to the view, and what they may not do."""

import pytest

from benchmarks import plain
from benchmarks.bench_peers import mean_error, ticks_changed_by_lies
from benchmarks.party import liar, states, tamper
from foretick.lab import Link
from tests.peers.games import Keys, Shot, Sparse, pawn_of, shooting, still, zigzag
from tests.peers.rig import linked, lose_uplink, sharing

NEAR = Link(rtt_ms=40)


def weaving(period_s):
    return lambda t: plain.Controls(
        forward=1, strafe=int(t / period_s) % 3 - 1, facing=int(90 * t) % 512
    )


RUNNERS = [weaving(0.4), weaving(0.7)]


def test_sharing_cuts_the_error_and_a_slow_path_adds_none():
    alone = mean_error(RUNNERS, 5, share=False)
    assert mean_error(RUNNERS, 5) <= 0.6 * alone
    assert mean_error(RUNNERS, 5, direct=Link(rtt_ms=500)) <= alone


def test_lies_leave_the_servers_world_as_it_was():
    assert ticks_changed_by_lies(RUNNERS, 3) == 0


def test_peers_tell_the_gain():
    _, ann, bob = sharing()
    (peer,) = ann.peers
    assert (peer.player, peer.state) == (bob.player, "sharing")
    assert peer.gain_ms == pytest.approx(100, abs=25)


def count_shots(party, watcher, shooter):
    """Collects the events that the watcher gets, and the count that it draws in each frame."""
    events, counts = [], []

    def watch(client, view):
        if client is watcher:
            events.extend((view.tick, client.confirmed.tick) for _ in view.events(Shot))
            counts.append(pawn_of(view, shooter).shots)

    party.watch = watch
    return events, counts


def fire(party, *frames):
    """The second player taps so many frames from now."""
    due = {party.frames + frame for frame in frames}
    party.scripts[1] = lambda seconds: Keys(fire=party.frames in due)


def test_tap_is_seen_before_the_server_tells_of_it():
    party, ann, bob = sharing(still, still, direct=NEAR, prediction="full")
    events, _ = count_shots(party, ann, bob)
    fire(party, 0)
    party.play(1, until=lambda: events)
    assert pawn_of(party.match.world, bob).shots == 0
    party.play(1)
    assert len(events) == 1 == pawn_of(party.match.world, bob).shots


@pytest.mark.parametrize("lost_frames", [0, 12, 24])
def test_tap_that_reaches_the_server_late_is_drawn_once(lost_frames):
    party, ann, bob = sharing(still, still, direct=NEAR, prediction="full")
    events, counts = count_shots(party, ann, bob)
    until = party.frames + lost_frames
    lose_uplink(party, bob, lambda: party.frames < until)
    fire(party, 1)
    party.play(2)
    assert len(events) == 1 and counts == sorted(counts) and counts[-1] == 1
    assert (bob.stats.late_inputs > 0) == (lost_frames > 0)


@pytest.mark.parametrize("lost_frames", [65, 80, 110])
def test_no_tap_is_doubled_by_an_outage_of_the_peers_way_to_the_server(lost_frames):
    party, ann, bob = sharing(still, still, direct=NEAR, prediction="full")
    events, _ = count_shots(party, ann, bob)
    until = party.frames + lost_frames
    lose_uplink(party, bob, lambda: party.frames < until)
    fire(party, 25, 50, lost_frames - 5)
    party.play(3.5)
    assert 0 < pawn_of(party.match.world, bob).shots <= len(events) <= 3


@pytest.mark.parametrize("mode", ["full", "coarse", "nearby", "server", "off"])
def test_each_tap_is_one_event_on_a_rough_path(mode):
    rough = Link(rtt_ms=100, jitter_ms=30, loss=0.1, duplicate=0.1, reorder=0.1)
    party, ann, bob = sharing(still, still, direct=rough, prediction=mode)
    events, counts = count_shots(party, ann, bob)
    fire(party, *range(0, 70, 7))
    party.play(2)
    assert len(events) == max(counts) == counts[-1] == 10


@pytest.mark.parametrize("frame", range(0, 8, 2))
def test_long_step_neither_loses_nor_repeats_a_tap(frame):
    party, ann, bob = sharing(still, still, direct=NEAR, prediction="coarse")
    _, counts = count_shots(party, ann, bob)
    fire(party, frame)
    party.play(1, until=lambda: any(counts))
    assert pawn_of(ann.confirmed, bob).shots == 0
    party.play(1)
    assert counts == sorted(counts) and counts[-1] == 1


def test_only_a_surprising_hint_is_simulated_again_and_once_a_frame():
    ticks = []

    class Counted(Sparse):
        def step(self, world, dt):
            ticks.append((world, world.tick))
            super().step(world, dt)

    party, ann, _ = sharing(still, still, game=Counted(), prediction="full")
    frames = []

    def watch(client, view):
        if client is ann:
            own = [tick for world, tick in ticks if world is ann._predictor.near.simulation.world]
            frames.append(own)
            ticks.clear()

    ticks.clear()
    party.watch = watch
    party.play(1)
    assert sum(map(len, frames)) <= 31
    party.scripts[1] = zigzag
    party.play(1)
    assert all(len(frame) == len(set(frame)) for frame in frames)
    assert sum(len(frame) > 2 for frame in frames) > 15  # far more often than snapshots come


def test_servers_word_replaces_a_lie():
    party, ann, bob = sharing(still, still, direct=NEAR)
    true, drawn = pawn_of(ann.confirmed, bob).x, []
    party.watch = lambda client, view: client is ann and drawn.append(pawn_of(view, bob).x)
    tamper(bob, liar(1))
    party.play(1.5)
    assert max(drawn) > true and drawn[-1] == true and states(ann) == ["cut off"]


def test_private_field_reaches_no_peer():
    party = linked(still, lambda seconds: Keys(move=1, plan=7), direct=NEAR)
    ann, bob = party.clients
    sent, drawn = [], set()
    tamper(bob, lambda packet: sent.extend(packet.rows) or packet)
    party.watch = lambda client, view: drawn.add((client is ann, pawn_of(view, bob).plan))
    party.play(2)
    layout = bob._schema.input
    assert sent and all(row == layout.reset(row, layout.private) for row in sent)
    assert (True, 7) not in drawn and (False, 7) in drawn
    assert states(ann) == ["sharing"]  # so the server's copy left it out too


@pytest.mark.parametrize(("own_ms", "other_ms"), [(60, 400), (200, 200), (400, 60)])
def test_no_hint_lands_before_the_recipient_has_made_that_ticks_input(own_ms, other_ms):
    party, ann, bob = sharing(direct=Link())
    party.match.link(ann, Link(rtt_ms=own_ms))
    party.match.link(bob, Link(rtt_ms=other_ms))
    party.play(4)
    ahead = []

    def watch(client, view):
        if client is ann and (heard := ann._peer_manager.hints.rows.get(bob.player.id)):
            ahead.append(max(heard) - ann._input_sender.input_history.stamp)

    party.watch = watch
    party.play(1)
    assert ahead and max(ahead) <= 0


def test_peer_that_fakes_its_clock_hears_nothing_in_time_to_answer():
    party, ann, bob = sharing(shooting(9), zigzag, direct=Link())
    tamper(bob, lambda packet: packet._replace(transit_ticks=100))
    spare_ms = []

    def note(packet):
        due_at = packet.stamps[-1] / 30  # the lab's server makes its first tick at 0
        spare_ms.append(1000 * (due_at - 1 / 30 - party.match.time) - 100)
        return packet

    tamper(ann, note)
    party.play(2)
    assert -40 < max(spare_ms) <= 1
