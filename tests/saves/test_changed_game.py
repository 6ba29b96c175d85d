"""A save opens after the declarations have changed, and nothing is lost without a copy."""

import enum
import itertools
import logging

import pytest

import foretick as ft
from foretick import lab
from tests.saves import quarry
from tests.saves.quarry import Digger, Flare, Keys, Pit, Quarry, Spark, run_to


def declared(base, name, **members):
    """A class with these fields, each an annotation or an annotation and a default."""
    pairs = {n: each if isinstance(each, tuple) else (each,) for n, each in members.items()}
    body = {n: pair[1] for n, pair in pairs.items() if pair[1:]}
    return type(name, (base,), body | {"__annotations__": {n: p[0] for n, p in pairs.items()}})


def game_of(*entities, **settings):
    class Store(ft.Game[Keys]):
        pass

    cls = declared(Store, "Store", **settings)
    cls.entities = entities
    return cls


def box(**fields):
    return declared(ft.Entity, "Box", **fields)


def save_of(path, *entities):
    with lab.Match(game_of(*map(type, entities))(), save=path) as match:
        for entity in entities:
            match.world.spawn(entity)
    return path.read_bytes()


Few = enum.Enum("Few", "A B")
More = enum.Enum("More", "C B A")
Other = enum.Enum("Other", "A C")
LIST, SHORT = (ft.field(default=[], max_length=most) for most in (9, 2))
DICT = ft.field(default={}, max_length=9)


@pytest.mark.parametrize(
    ("old", "value", "new", "becomes", "is_lost"),
    [
        (int, 7, float, 7.0, False),
        (float, 7.5, int, 8, True),
        (int, 7, (int, ft.field(default=0, max=9)), 7, False),
        (int, 70, (int, ft.field(default=0, max=9)), 9, True),
        (str, "seven", int, 0, True),
        (Few, Few.B, More, More.B, False),
        (Few, Few.B, Other, Other.A, True),
        ((list[int], LIST), [1, 2], (list[int], SHORT), [1, 2], False),
        ((list[int], LIST), [1, 2, 3], (list[int], SHORT), [1, 2], True),
        ((dict[Few, int], DICT), {Few.B: 1}, (dict[More, float], DICT), {More.B: 1}, False),
        (
            (dict[Few, int], DICT),
            {Few.A: 1, Few.B: 2},
            (dict[Other, int], DICT),
            {Other.A: 1},
            True,
        ),
        (ft.Grid[Few], ft.Grid(3, Few.B), ft.Grid[More], ft.Grid(3, More.B), False),
        (ft.Grid[Few], ft.Grid(3, Few.B), ft.Grid[Other], ft.Grid(3, Other.A), True),
    ],
)
def test_a_changed_field_is_converted_and_copied_aside_only_if_it_loses(
    tmp_path, caplog, old, value, new, becomes, is_lost
):
    before = save_of(tmp_path / "save", box(held=old)(held=value))
    with lab.Match(game_of(box(held=new))(), save=tmp_path / "save") as match:
        assert match.world.all(ft.Entity)[0].held == becomes
    assert [copy.read_bytes() for copy in tmp_path.glob("*.bak")] == [before] * is_lost
    assert ("Box.held has changed in 1 of 1" in caplog.text) == is_lost


def test_what_is_added_has_its_default_and_a_new_setting_is_as_given(tmp_path, caplog):
    save_of(tmp_path / "save", box(a=int)(a=1))
    game = game_of(declared(ft.Entity, "Lid"), box(b=(int, 2), a=int), size=(int, 3))
    with lab.Match(game(size=4), save=tmp_path / "save") as match:
        (kept,) = match.world.all(ft.Entity)
        assert (kept.a, kept.b, match.join().game.size) == (1, 2, 4)
    assert not list(tmp_path.glob("*.bak"))
    assert not [record for record in caplog.records if record.levelno > logging.INFO]


def test_what_is_removed_is_logged_and_no_copy_replaces_another(tmp_path, caplog):
    path, lid = tmp_path / "save", declared(ft.Entity, "Lid")
    first = save_of(path, box(a=int, b=int, c=int)(a=1, b=2, c=3), lid())
    lab.Match(game_of(box(a=int, b=int), size=(int, 3))(), save=path).close()
    second = path.read_bytes()
    lab.Match(game_of(box(a=int))(), save=path).close()
    assert [copy.read_bytes() for copy in sorted(tmp_path.glob("*.bak"))] == [first, second]
    assert "save.1.bak. Lost: Box.c is no longer declared; Lid is no longer" in caplog.messages[0]
    assert "Box.b is no longer declared; the setting size is no" in caplog.messages[1]


def test_the_server_does_not_start_if_the_copy_cannot_be_made(tmp_path):
    before = save_of(tmp_path / "save", box(a=int)(a=1))
    (tmp_path / "save.new").mkdir()
    with pytest.raises(OSError, match="Cannot use the save"):
        lab.Match(game_of(box())(), save=tmp_path / "save")
    assert (tmp_path / "save").read_bytes() == before


def new_ids(game, path, ticks, bots):
    """Every id that the match gives out, with the type that it gives it to."""
    with lab.Match(game(), save=path) as match:
        seen = {(entity.id, id(entity)): entity for entity in match.world.all(ft.Entity)}
        loaded = len(seen)
        for _ in range(bots):
            match.world.add_bot("Mole")
        for tick in range(match.world.tick + 1, match.world.tick + ticks):
            run_to(match, tick)
            seen |= {(entity.id, id(entity)): entity for entity in match.world.all(ft.Entity)}
    return [id for id, _ in seen][:loaded], [id for id, _ in seen][loaded:]


EXTRAS = [declared(ft.Entity, f"Extra{number}") for number in range(30)]


@pytest.mark.parametrize(
    "entities",
    [
        *itertools.islice(itertools.permutations(Quarry.entities), 1, None, 5),
        (*Quarry.entities, EXTRAS[0]),
        (EXTRAS[0], Flare, Spark, Pit, Digger),
        (*EXTRAS, Flare, Spark, Pit, Digger),
    ],
    ids=lambda entities: " ".join(cls.__name__ for cls in entities)[-30:],
)
def test_no_new_id_is_a_saved_one_after_types_are_added_or_reordered(tmp_path, entities):
    _, earlier = new_ids(Quarry, tmp_path / "save", 30, bots=8)
    changed = type("Quarry", (quarry.Quarry,), {"entities": entities})
    saved, later = new_ids(changed, tmp_path / "save", 25, bots=8)
    _, last = new_ids(changed, tmp_path / "save", 60, bots=8)  # when the saved ones have all gone
    assert len(saved) > 100 and len(set(saved + later + last)) == len(saved + later + last)
    if len(entities) == len(Quarry.entities):
        assert not set(earlier) & set(later + last)


def test_no_new_id_is_one_that_a_saved_field_still_refers_to(tmp_path):
    class Index(ft.Entity):
        ids: list[int] = ft.field(default=[], max_length=5000)

    before = type("Quarry", (Quarry,), {"entities": (*Quarry.entities, Index, *EXTRAS[:3])})
    _, earlier = new_ids(before, tmp_path / "save", 60, bots=8)
    with lab.Match(before(), save=tmp_path / "save") as match:
        match.world.spawn(Index(ids=earlier))
    after = type("Quarry", (Quarry,), {"entities": (*Quarry.entities, Index)})
    after.entities += tuple(EXTRAS[:4])
    assert not set(earlier) & set(new_ids(after, tmp_path / "save", 60, bots=8)[1])
