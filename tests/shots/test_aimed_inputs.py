"""How aimed fields are declared, sampled and queued, and what a game without one is spared."""

import pytest

import foretick as ft
from foretick import lab
from tests.games.gallery import Controls, Gallery, Range, dodging, gap
from tests.games.playing import Table
from tests.shots.test_rebuilding import CLOSE

LINK = lab.Link(rtt_ms=100)


def seated(fps=144):
    table = Range(Gallery(notes_predictions=True), fps=fps)
    table.join("Ann", link=LINK, prediction="full")
    table.join("Bob", link=LINK, prediction="off")
    table.play(0.6, Bob=dodging(2, fps))
    return table


def make(table, *frames):
    """Plays one frame with each of these controls, and returns the frames' numbers."""
    first = len(table.views["Ann"])
    table.play(len(frames) / table.fps, Ann=lambda at: frames[at], Bob=Controls(x=1))
    return list(range(first, first + len(frames)))


def applied(table):
    table.play(0.5, Ann=Controls(), Bob=Controls(x=1))
    assert table.gaps("Ann")[-1] < CLOSE
    return [asked for asked, *_ in table.notes("Ann")]


@pytest.mark.parametrize("field", ["fire", "hold"])
def test_a_tick_takes_the_held_fields_of_its_aimed_frame(field):
    table, frames = seated(), []
    for _ in range(5):  # 13 frames are not a whole number of ticks, so each falls elsewhere in one.
        frames += make(table, Controls(**{field: True}), *[Controls() for _ in range(12)])[:1]
    assert [asked[0] for asked in applied(table)] == frames


def test_aimed_numbers_queue_and_each_keeps_its_view():
    table = seated()
    frames = make(table, Controls(charge=10), Controls(charge=20), Controls(charge=10))
    assert [(a[0], a[3]) for a in applied(table)] == list(zip(frames, [10, 20, 10], strict=True))


@pytest.mark.parametrize("fps", [60, 144])
def test_a_once_button_that_is_held_fires_in_each_tick_and_no_longer(fps):
    table = seated(fps)
    make(table, *[Controls(fire=True) for _ in range(fps // 3)])
    assert 10 <= len(applied(table)) <= 11


def test_late_taps_keep_their_own_views_and_held_fields():
    table = seated(60)
    table.play(0.5, Bob=Controls(x=1))
    ann = table.clients["Ann"]
    ann.link = lab.Link(rtt_ms=100, loss=1)
    idle = [Controls() for _ in range(4)]
    frames = make(table, Controls(charge=5), *idle, Controls(charge=7), *idle, Controls(fire=True))
    ann.link = LINK
    assert applied(table) == [
        (frames[0], False, False, 5),
        (frames[5], False, False, 7),
        (frames[10], True, False, 0),
    ]
    assert ann.stats.late_inputs > 0
    predicted = table.notes("Ann", is_server=False)
    assert all(seen == drawn or gap(seen, now) == 0 for _, seen, drawn, now in predicted)


def test_a_repeated_input_keeps_its_view_only_briefly():
    table = seated(60)
    table.play(0.5, Ann=Controls(hold=True), Bob=Controls(x=1))
    table.clients["Ann"].link = lab.Link(rtt_ms=100, loss=1)
    table.play(0.5, Bob=Controls(x=1))
    notes = table.notes("Ann")
    repeats = [note for note in notes if note[0] == notes[-1][0]]
    assert [gap(seen, drawn) < CLOSE for _, seen, drawn, _ in repeats[:6]] == [True] * 4 + [
        False
    ] * 2
    assert gap(repeats[-1][1], repeats[-1][3]) == 0


def test_only_an_input_can_be_aimed():
    with pytest.raises(TypeError, match="aimed=True means nothing on an entity"):

        class Gun(ft.Entity):
            fire: bool = ft.field(default=False, aimed=True)


def test_as_seen_by_says_what_it_takes():
    with pytest.raises(TypeError, match="takes an entity or a player, not 3"):
        lab.Match(Gallery()).world.as_seen_by(3)


def declared(aimed):
    class Keys(ft.Input):
        fire: bool = ft.field(default=False, once=True, aimed=aimed)

    class Tally(ft.Entity):
        shots: int = 0

    class Counter(ft.Game[Keys]):
        entities = (Tally,)

        def start(self, world):
            world.spawn(Tally())

        def step(self, world, dt):
            world.all(Tally)[0].shots += sum(world.input(each).fire for each in world.players)

    return Counter, Keys, Tally


def test_a_game_with_nothing_aimed_is_told_what_to_declare_and_keeps_nothing():
    game, _, _ = declared(False)
    table = Table(game())
    client = table.join("Ann")
    with pytest.raises(TypeError, match=r"Keys has none; declare one, as in .*aimed=True"):
        table.world.as_seen_by(client.player)
    assert table.match._server.shots is client._reporter is None


def test_a_game_that_adds_aimed_opens_its_old_save_and_replay(tmp_path):
    for aimed, shots in (False, 1), (True, 2):
        game, keys, tally = declared(aimed)
        table = Table(game(), save=tmp_path / "save", record=tmp_path / f"{aimed}.ftk")
        table.join("Ann")
        table.play(0.2)
        table.tap(Ann=keys(fire=True))
        table.play(0.5)
        assert table.world.all(tally)[0].shots == shots
        table.match.close()
    for aimed, shots in (False, 1), (True, 2):
        replay = ft.Replay(game, tmp_path / f"{aimed}.ftk")
        assert replay.differences == ()
        replay.seek(replay.duration)
        assert replay.update(0).all(tally)[0].shots == shots
