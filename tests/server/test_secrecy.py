"""Two matches that differ only in what is hidden from a client send it the same plaintext."""

import random

import pytest

from foretick import lab
from foretick.world.layout import words_of
from foretick.world.state import INPUTS
from tests.server.field import Bang, Cloaks, Controls, Pawn, Rock, frames, pawn_of, play

LINK = lab.Link(rtt_ms=100, jitter_ms=10, loss=0.05)


def plaintext(client):
    """Every payload and reliable message that the client will decrypt."""
    heard, connection = [], client._connection
    receive = connection.receive

    def overhear(now):
        payloads = receive(now)
        heard.extend([*(payload for _, payload in payloads), *connection.session.inbox])
        return payloads

    connection.receive = overhear
    return heard


def heard_by_ann(secret, place):
    """A bot, which the secret steers, is at this place. Another is in plain view."""
    rng = random.Random(secret)

    class Secrets(Cloaks):
        def on_bot(self, world, player):
            plan = rng.randrange(1000)
            if player.name == "Shown":
                return Controls(plan=plan)
            return Controls(move=rng.choice([-1, 0, 1]), fire=rng.random() < 0.3, plan=plan)

    match = lab.Match(Secrets(view_distance=200), seed=1)
    hidden, shown = match.world.add_bot("Hidden"), match.world.add_bot("Shown")
    rock = match.world.spawn(Rock(**place))
    match.advance(0)
    for name, value in place.items():
        setattr(pawn_of(match, hidden), name, value)
    ann = match.join("Ann", link=LINK)
    heard = plaintext(ann)
    for _ in frames(match, ann, 4, Controls(fire=True)):
        pawn_of(match, shown).ammo = rock.mark = rng.randrange(1000)
        match.world.emit(Bang(mark=rock.mark), source=rock, confirmed=rng.random() < 0.5)
        match.world.emit(Bang(mark=rock.mark), to=shown)
    assert len(heard) > 100
    return heard


@pytest.mark.parametrize("place", [{"y": 2000}, {"cloaked": True}], ids=["radius", "cloak"])
def test_hidden_entities_inputs_events_and_private_fields_change_no_byte(place):
    assert heard_by_ann(1, place) == heard_by_ann(2, place)


def test_the_same_things_in_view_do_change_the_bytes():
    assert heard_by_ann(1, {"y": 20}) != heard_by_ann(2, {"y": 20})


def test_a_players_input_goes_only_to_those_who_see_their_pawn():
    match = lab.Match(Cloaks(view_distance=200))
    ann, bob = match.join("Ann"), match.join("Bob")
    match.world.spawn(Rock(), owner=bob.player, source=pawn_of(match, bob.player))
    for cloaked in (False, True, False):
        pawn_of(match, bob.player).cloaked = cloaked
        view = play(match, ann, 0.3, others=[(bob, Controls(plan=9))])
        inputs = [words_of(row) for row in ann._receiver.baseline.table(INPUTS).rows]
        assert len(view.all(Rock)) == 1
        assert len(view.all(Pawn)) == len(inputs) == (1 if cloaked else 2)
        assert all(9 not in words for words in inputs)
