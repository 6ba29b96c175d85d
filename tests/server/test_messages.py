"""What a player's message can and cannot do to a match."""

import contextlib
import itertools

import pytest

import foretick as ft
from foretick import lab
from foretick.server.authority import AuthoritativeWorld
from tests.games.playing import Table, state


class Keys(ft.Input):
    go: bool = False


class Stall(ft.Entity):
    sign: str = ft.field(default="", max_length=8)
    takings: int = 0
    stock: tuple[int, ...] = ft.field(default=(), max_length=50)


class Crate(ft.Entity):
    weight: int = 0


class Cried(ft.Event):
    text: str = ft.field(max_length=12)


class Order(ft.Message):
    text: str = ""


class Market(ft.Game[Keys]):
    """Each order does a little of everything, and then what its text says."""

    entities = (Stall, Crate)
    events = (Cried,)
    messages = (Order,)
    title: str = ft.field(default="", max_length=8)

    def start(self, world):
        for _ in range(3):
            world.spawn(Crate())

    def join(self, world, player):
        world.spawn(Stall(), owner=player)

    def on_bot(self, world, player):
        return Keys()

    def on_message(self, world, player, message):
        (stall,) = [stall for stall in world.all(Stall) if stall.owner == player]
        stall.takings += world.random().randrange(1000)
        stall.stock += (world.random(stall).randrange(1000),)
        world.teleport(stall)
        world.remove(world.all(Crate)[0])
        world.spawn(Crate(weight=stall.takings))
        world.emit(Cried(text="sold"), confirmed=True)
        world.add_bot("Porter")
        if message.text:
            world.kick(world.players[0])
            world.restart(type(self)(title="new"))
            self.fail(world, stall, message.text)

    def fail(self, world, stall, how):
        if how == "entity":
            stall.sign = "far too long"
        elif how == "event":
            world.emit(Cried(text="far, far too long"))
        elif how == "setting":
            world.restart(type(self)(title="far too long"))
        elif how == "type":
            stall.takings = None
        else:
            raise KeyError(how)


class Forgiving(Market):
    def on_error(self, world, player, error):
        if error.args != ("quietly",):
            world.emit(Cried(text=error.args[0]), to=player, confirmed=True)


def trade(game, *orders):
    """Bob sends all these in one tick. Returns all that can be seen of the match afterwards."""
    table = Table(game)
    table.join("Ann")
    bob = table.join("Bob")
    for text in orders:
        bob.send(Order(text=text))
    raised = []
    for _ in range(30):
        try:
            table.tap()
        except ValueError as error:
            raised.append(str(error))
    players = [(player.id, player.name) for player in table.world.players]
    cries = [cried.text for cried in table.events("Bob", Cried)]
    return (state(table.world), state(table.view("Ann")), players, cries, bob.game), raised


@pytest.mark.parametrize(
    ("how", "field"),
    [
        ("entity", "Stall.sign"),
        ("event", "Cried.text"),
        ("setting", "Market.title"),
        ("type", "Stall.takings"),
    ],
)
def test_a_value_that_does_not_fit_undoes_the_message_and_the_lab_says_so(how, field, caplog):
    outcome, (raised,) = trade(Market(), "", how, "")
    assert (outcome, []) == trade(Market(), "", "")
    assert field in raised and field in caplog.text and "'Bob'" in caplog.text


def test_a_message_that_raises_is_undone_before_on_error_runs():
    assert trade(Forgiving(), "", "quietly", "") == trade(Forgiving(), "", "")
    (_, _, _, cries, _), _ = trade(Forgiving(), "", "oops", "")
    assert cries == ["sold", "oops", "sold"]


def test_a_value_that_does_not_fit_in_on_error_ends_nothing_either():
    outcome, (raised,) = trade(Forgiving(), "", "a very long complaint")
    assert outcome == trade(Forgiving(), "")[0] and "Cried.text" in raised


def test_by_default_an_error_ends_the_match_and_cannot_forge_a_line(caplog):
    class Quoting(Market):
        def fail(self, world, stall, how):
            raise RuntimeError(how)

    table = Table(Quoting())
    table.join("Ann").send(Order(text="x\x1b[2J\nWARNING forged"))
    with pytest.raises(RuntimeError):
        table.play(1)
    with pytest.raises(ft.Disconnected, match="its game failed: RuntimeError"):
        table.play(1)
    assert "RuntimeError: x [2J WARNING forged\n" in caplog.text and "in fail\n" in caplog.text


def test_undoing_keeps_what_a_test_did_to_the_world():
    table = Table(Forgiving())
    ann = table.join("Ann")
    ann.send(Order(text="quietly"))
    for weight in range(20):
        crate = table.world.spawn(Crate(weight=weight))
        table.tap()
        assert table.world.get(Crate, crate.id) is crate


class Farm(ft.Entity):
    crops: dict[str, list[int]] = ft.field(default={}, max_length=4)
    soil: ft.Grid[int] = ft.field(min=0, max=15)


@pytest.mark.parametrize("spoiled", ["list", "cell"])
def test_changes_in_place_to_collections_and_grids_are_undone(spoiled):
    class Farming(ft.Game[Keys]):
        entities, messages = (Farm,), (Order,)

        def on_message(self, world, player, message):
            farm.crops.setdefault("rye", []).extend([1] * (5 if message.text == "list" else 1))
            farm.soil[3, 30] += 1
            farm.soil[0, 0] = "mud" if message.text == "cell" else 0

    authority = AuthoritativeWorld(Farming(), 1, print)
    farm, ann = authority.world.spawn(Farm(soil=ft.Grid((40, 40), 0))), authority.add_player("Ann")
    for text in "", spoiled, "":
        authority.deliver(ann, Order(text=text))
    authority.run_hooks()
    assert len(authority.take_misfits()) == 1
    assert (farm.crops, farm.soil[3, 30], farm.soil[0, 0]) == ({"rye": [1, 1]}, 2, 0)


def test_misfits_are_logged_at_a_bounded_rate(caplog):
    table = Table(Market(), fps=10)
    ann = table.join("Ann")
    for _ in range(120):
        for _ in range(5):
            ann.send(Order(text="entity"))
        with contextlib.suppress(ValueError):
            table.tap()
    assert len(caplog.records) == 6 and "more were not logged" in caplog.text
    assert ann.status == "playing"


def test_on_error_must_take_its_arguments():
    with pytest.raises(TypeError, match=r"def on_error\(self, world, player, error\)"):
        type("Wrong", (Market,), {"on_error": lambda self, error: None})


@pytest.mark.parametrize("seed", range(4))
def test_no_hook_runs_for_a_player_before_join_or_after_leave(seed):
    present, calls = set(), itertools.count()

    def check(self, world, player, *rest):
        assert player in present
        return next(calls) > 0

    class Churn(ft.Game[Keys]):
        entities, messages = (Stall,), (Order,)
        can_see = check

        def join(self, world, player):
            present.add(player)
            world.spawn(Stall(), owner=player)

        def leave(self, world, player):
            present.remove(player)
            super().leave(world, player)

        def on_message(self, world, player, message):
            check(self, world, player)
            if world.random().random() < 0.1:
                world.kick(world.add_bot("Brief"))

        def on_bot(self, world, player):
            check(self, world, player)
            if len(world.players) < 5 and world.random().random() < 0.1:
                world.add_bot("Child")
            return Keys()

        def step(self, world, dt):
            if world.is_server and world.players and world.tick % 5 == 0:
                world.kick(world.random().choice(world.players))
            if world.is_server and world.tick % 15 == 0:
                world.add_bot("Bot")

    match, clients = lab.Match(Churn(), seed=seed), []
    for frame in range(200):
        if frame % 20 == 0:
            with contextlib.suppress(ft.Disconnected):
                clients.append(match.join(link=lab.Link(rtt_ms=20)))
        for client in clients:
            with contextlib.suppress(ft.Disconnected):
                client.send(Order())
                client.update(Keys())
        match.advance(1 / 60)
    assert next(calls) > 200 and any(client.status == "closed" for client in clients)


class Atlas(ft.Game[Keys]):
    messages = (Order,)
    north: str = ft.field(default="", max_length=10**6)
    south: str = ft.field(default="", max_length=10**6)

    def on_message(self, world, player, message):
        world.restart(Atlas(south="🌍" * 10**6))


def test_settings_too_large_to_send_are_refused_by_name():
    with pytest.raises(ValueError, match=r"settings of Atlas take .* the largest is north"):
        lab.Match(Atlas(north="🌍" * 10**6, south="cold"))
    table = Table(Atlas())
    table.join("Ann").send(Order())
    with pytest.raises(ValueError, match="the largest is south"):
        table.play(1)
    table.play(0.2)
    assert table.clients["Ann"].game == Atlas()


@pytest.mark.parametrize(
    "name",
    [
        "山田\u3000太郎",
        "می\u200cروم",
        "👩\u200d💻",
        "\U0001fae9",
        "Zoë\xa0N",
        "\uf8ff",
        "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
    ],
)
def test_a_name_that_a_keyboard_types_is_taken(name):
    match = lab.Match(Market())
    match.world.add_bot(name)
    assert [player.name for player in match.join(name).update(Keys()).players] == [name] * 2


@pytest.mark.parametrize(
    "name", ["a\nb", "a\x1b", "a\x85", "a\u2028", "a\u202e", "a\u2067", "a\ud800", "\u200d\u3000"]
)
def test_a_name_that_could_forge_a_line_or_shows_nothing_is_refused(name):
    with pytest.raises(ValueError, match="A player's name"):
        lab.Match(Market()).join(name)
