"""`restart(keep=)` and `ft.replace`: what goes on from one round to the next."""

import copy

import pytest

import foretick as ft
from foretick import lab

FRAME_S = 1 / 60


class Controls(ft.Input):
    pass


class Seat(ft.Entity):
    team: int = 0


class Stone(ft.Entity):
    x: float = ft.field(default=0, step=1 / 8, position=True)


class Ball(ft.Entity):
    x: float = ft.field(default=0, step=1 / 8, position=True)
    round: int = 0


class Next(ft.Message):
    fails: bool = False


class Rounds(ft.Game[Controls]):
    entities = (Seat, Stone, Ball)
    messages = (Next,)

    round: int = 1
    bots: str = ""
    many: int = 1

    def start(self, world):
        for name in self.bots:
            world.add_bot(name)
        for place in range(self.many):
            world.spawn(Ball(x=place, round=self.round))
        for place in range(len(world.all(Stone)), self.many):
            world.spawn(Stone(x=place))

    def join(self, world, player):
        if all(seat.owner != player for seat in world.all(Seat)):
            world.spawn(Seat(team=10 * self.round + player.id), owner=player)

    def step(self, world, dt):
        for each in [*world.all(Stone), *world.all(Ball)]:
            each.x += world.random(each).randint(-9, 9)

    def on_bot(self, world, player):
        return Controls()

    def on_message(self, world, player, message):
        world.restart(ft.replace(self, round=self.round + 1), keep=(Seat, Stone))
        if message.fails:
            raise LookupError

    def on_error(self, world, player, error):
        pass


def seats(world):
    return [(seat.id, seat.owner.name, seat.team) for seat in world.all(Seat)]


def test_kept_entities_stay_with_their_ids_and_owners():
    match = lab.Match(Rounds())
    client = match.join("Ann")
    before = seats(match.world)
    client.send(Next())
    for _ in range(30):
        view = client.update(Controls())
        match.advance(FRAME_S)
    assert seats(view) == seats(match.world) == before
    assert [ball.round for ball in view.all(Ball)] == [2]


@pytest.mark.parametrize("mode", ["full", "nearby", "off"])
def test_kept_entities_neither_vanish_nor_appear_under_a_tight_budget(mode):
    match = lab.Match(Rounds(many=100), seed=2, max_byte_rate=3000)
    client = match.join(link=lab.Link(rtt_ms=100, loss=0.1), prediction=mode)
    for frame in range(600):
        if frame in (300, 305, 420):
            client.send(Next())
        view = client.update(Controls())
        match.advance(FRAME_S)
        assert {ball.round for ball in view.all(Ball)} <= {client.game.round}
        if frame >= 300:
            assert len(view.all(Stone)) == 100
            assert {type(each) for each in [*view.appeared, *view.vanished]} <= {Ball}
    assert (client.game.round, len(view.all(Ball))) == (4, 100)


def test_bot_that_is_not_added_again_loses_what_was_kept():
    match = lab.Match(Rounds(bots="AB"))
    match.advance(0.1)
    _, of_b = seats(match.world)
    match.world.restart(Rounds(round=2, bots="B"), keep=[Seat])
    match.advance(0.1)
    assert seats(match.world) == [of_b]


def test_failed_message_leaves_an_earlier_restart_as_it_was_asked_for():
    match = lab.Match(Rounds())
    client = match.join()
    client.send(Next(fails=True))
    for _ in range(30):
        client.update(Controls())
        match.advance(FRAME_S)
    assert client.game.round == 1
    match.world.restart(Rounds(round=5))
    match.advance(0.1)
    assert [seat.team for seat in match.world.all(Seat)] == [51]


@pytest.mark.parametrize(
    ("keep", "words"),
    [(Seat, r"keep=\(Seat,\)"), ((Next,), "not listed in Rounds.entities"), (["Seat"], "classes")],
)
def test_keep_takes_only_the_games_entity_types(keep, words):
    with pytest.raises(TypeError, match=words):
        lab.Match(Rounds()).world.restart(Rounds(), keep=keep)


def test_replace_changes_only_the_settings_given():
    game = Rounds(round=4, bots="A")
    assert ft.replace(game, many=2) == Rounds(round=4, bots="A", many=2)
    assert game.many == 1
    with pytest.raises(TypeError, match="no setting 'rounds'"):
        ft.replace(game, rounds=2)
    with pytest.raises(ValueError, match=r"Rounds\.round"):
        ft.replace(game, round="two")
    with pytest.raises(TypeError, match=r"write Rounds\("):
        ft.replace(Rounds, round=2)


def test_pythons_own_replace_works_on_a_game():
    replace = getattr(copy, "replace", Rounds.__replace__)
    assert replace(Rounds(bots="A"), round=2) == Rounds(bots="A", round=2)
