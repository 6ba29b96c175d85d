"""Saves of real servers, which are stopped and killed."""

import pytest

import foretick as ft
from tests.runtime.rig import HERE, needs_posix, served
from tests.saves.crashing import kill_while_saving
from tests.saves.quarry import Keys, Pit, Quarry


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_server_leaves_its_last_save_or_the_one_before_and_frees_the_lock(tmp_path):
    assert kill_while_saving(tmp_path / "save", kills=15)["wrong"] == 0


def test_a_host_without_an_identity_comes_back_as_the_saved_host(tmp_path):
    path = tmp_path / "save"
    with served(Quarry(depth=7), save=path), pytest.raises(ft.Disconnected, match="another server"):
        ft.host(Quarry(), HERE, save=path)
    players = []
    for name in ("Ann", "Anne"):
        with ft.host(Quarry(), HERE, name=name, save=path) as client:
            hooks = client.update(Keys()).all(Pit)[0].hooks
            players.append((client.player.id, client.player.is_host, client.game.depth))
    assert players == [(2, True, 7)] * 2 and hooks == ["start", "join Mole", "join Ann"]
