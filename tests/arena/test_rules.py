import pytest

from foretick.arena import read_map
from foretick.arena.combat import FULL_DAMAGE
from foretick.arena.state import (
    Blast,
    Controls,
    Death,
    Hit,
    Item,
    Lift,
    Pawn,
    Pickup,
    Rocket,
    Round,
    Said,
    Say,
    Spectate,
    Took,
    Win,
)
from tests.arena.playing import FRAME, Table

EAST = Controls(move_x=1)
BOTH = ("Ann", "Bob")


def corridor(row):
    return "\n".join(["#" * len(row), row, "#" * len(row)])


def test_a_pawn_stops_flush_with_a_wall_and_slides_along_it():
    table = Table()
    table.play(1.5, Ann=Controls(move_x=1, move_y=-1))
    assert table.pawn("Ann").pos == (13 - 3 / 8, 1 + 3 / 8)


def test_a_ledge_stops_a_pawn_on_the_lower_floor():
    table = Table(corridor("#LS..==#"))
    table.play(2, Ann=EAST)
    assert (table.pawn("Ann").pos.x, table.pawn("Ann").z) == (5 - 3 / 8, 0)


def test_the_lift_waits_carries_a_pawn_up_and_returns():
    table = Table(corridor("#S.L==H#"))
    assert table.match.world.all(Lift)[0].z == 0
    table.play(2, Ann=EAST)
    assert (table.pawn("Ann").z, table.pawn("Ann").health) == (1, 150)
    assert [took.item for took in table.events("Ann", Took)] == [Item.HEALTH]
    table.play(1)
    assert table.match.world.all(Lift)[0].z == 0


def test_a_pawn_is_attached_to_the_lift_while_it_rides():
    table = Table(corridor("#S.L==H#"))
    table.play(0.6, Ann=EAST)
    assert table.pawn("Ann").lift == table.match.world.all(Lift)[0].id
    table.play(1.4, Ann=EAST)
    assert table.pawn("Ann").lift is None


def test_a_pawn_falls_off_a_ledge():
    table = Table(corridor("#S.L==.....#"))
    table.play(3, Ann=EAST)
    assert table.pawn("Ann").pos.x > 10 and table.pawn("Ann").z == 0


def test_two_players_race_for_a_pickup_and_one_takes_it():
    table = Table("########\n#S.L==T#\n#S.L==##\n########", BOTH)
    table.play(2.5, Ann=Controls(move_x=1, move_y=-1), Bob=EAST)
    assert {table.pawn(name).power for name in BOTH} == {Item.TRIPLE, None}
    assert table.match.world.all(Pickup)[0].back_at > table.match.world.tick


def test_triple_shot_fires_three_rockets_until_it_runs_out():
    table = Table(corridor("#S.L==T#"))
    table.play(2, Ann=EAST)
    table.shoot("Ann", 180)
    assert len(table.events("Ann", Blast)) == 3
    table.play(9)
    assert table.pawn("Ann").power is None


def test_a_direct_hit_hurts_and_knocks_back():
    table = Table(names=BOTH)
    table.shoot("Bob", 0)
    assert table.pawn("Ann").health == 100 - FULL_DAMAGE
    assert table.pawn("Ann").pos.x > 9.5
    assert [hit.damage for hit in table.events("Bob", Hit)] == [FULL_DAMAGE]


def test_splash_from_a_near_miss_hurts_less():
    table = Table("##########\n#........#\n#S......S#\n##########", BOTH)
    table.shoot("Bob", -9)
    assert 100 - FULL_DAMAGE < table.pawn("Ann").health < 100


def test_a_wall_stops_splash():
    table = Table("##########\n#........#\n#S.....#S#\n##########", BOTH)
    table.shoot("Bob", 0)
    (blast,) = table.events("Ann", Blast)
    assert blast.pos.distance_to(table.pawn("Ann").pos) < 2
    assert table.pawn("Ann").health == 100


def test_a_ledge_stops_a_low_rocket_but_not_a_high_one():
    table = Table(corridor("#S.L====L....S#"), BOTH)
    table.shoot("Bob", 0)
    assert table.pawn("Ann").health == 100
    while table.pawn("Bob").pos.x < 4.5:
        table.play(FRAME, Bob=EAST)
    table.play(0.3)
    table.shoot("Bob", 0)
    assert table.pawn("Ann").health == 100 - FULL_DAMAGE


def test_a_kill_scores_is_told_once_and_ends_in_a_shielded_respawn():
    table = Table(names=BOTH)
    for _ in range(3):
        table.shoot("Bob", 0)
    assert (table.score("Bob"), table.score("Ann")) == ((1, 0), (0, 1))
    for name in BOTH:
        (death,) = table.events(name, Death)
        assert (death.killer.name, death.victim.name) == ("Bob", "Ann")
    table.play(2)
    assert table.pawn("Ann").health == 100
    assert table.pawn("Ann").shield_until > table.match.world.tick


def test_nobody_is_drawn_dead_before_the_death_is_confirmed():
    table = Table(names=BOTH, rtt_ms=200)
    for _ in range(2):
        table.shoot("Bob", 0)
    lowest = 100
    while not table.events("Bob", Death):
        lowest = min(lowest, *(pawn.health for pawn in table.views["Bob"].all(Pawn)))
        table.play(FRAME, Bob=Controls(fire=True))
    assert lowest == 1


def test_a_round_has_a_winner_and_the_next_starts_afresh():
    table = Table(names=BOTH, score_limit=1)
    for _ in range(3):
        table.shoot("Bob", 0)
    assert [win.winner.name for win in table.events("Ann", Win)] == ["Bob"]
    table.play(0.3, Bob=Controls(fire=True))
    assert not table.match.world.all(Rocket)
    table.play(5)
    (round,) = table.views["Ann"].all(Round)
    assert (round.number, round.winner, table.score("Bob")) == (2, None, (0, 0))


@pytest.mark.parametrize("name", ["keep", "pit"])
def test_alone_on_a_clean_link_nothing_is_corrected(name):
    table = Table(read_map(name), rtt_ms=150)
    ann = table.clients["Ann"]
    before = ann.stats.corrections
    for _ in range(250):  # the bot's feet find the lifts, and wild shots hit their own pawn
        controls = ann.game.on_bot(table.match.world, ann.player)
        controls.fire = True
        table.play(0.1, Ann=controls)
    assert table.events("Ann", Took) and table.events("Ann", Hit)
    assert ann.stats.corrections == before


def test_chat_reaches_everyone_in_order_as_plain_text():
    table = Table(names=BOTH)
    for text in ("[red]héllo[/]", " \n", "a\x1b[2J\x00\u202eb"):
        table.clients["Ann"].send(Say(text=text))
    table.play(0.5)
    for name in BOTH:
        said = [(said.speaker.name, said.text) for said in table.events(name, Said)]
        assert said == [("Ann", "[red]héllo[/]"), ("Ann", "a[2Jb")]


def test_a_spectator_has_no_pawn_sees_the_match_and_keeps_their_score():
    table = Table(names=BOTH)
    for _ in range(3):
        table.shoot("Bob", 0)
    table.clients["Bob"].send(Spectate(watching=True))
    table.play(0.5)
    assert [pawn.owner.name for pawn in table.views["Bob"].all(Pawn)] == ["Ann"]
    for _ in range(2):
        table.clients["Bob"].send(Spectate(watching=False))
    table.play(0.5)
    assert [pawn.health for pawn in table.match.world.all(Pawn) if pawn.owner.name == "Bob"] == [0]
    table.play(2)
    assert (table.pawn("Bob").health, table.score("Bob")) == (100, (1, 0))
