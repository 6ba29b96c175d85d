"""A save that cannot be used stops the server from starting, and is never written over."""

import errno
import os
import threading

import pytest
from typer.testing import CliRunner

import foretick as ft
from foretick import lab
from foretick.cli import app
from tests.saves.quarry import Keys, Quarry, run_to
from tests.saves.test_format import SAMPLE
from tests.saves.test_going_on import saved_tick

GOOD = SAMPLE.read_bytes()


def refusal(path, data, game=None):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=path.name) as raised:
        lab.Match(game or Quarry(), save=path)
    assert path.read_bytes() == data and os.listdir(path.parent) == [path.name]
    return str(raised.value)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is damaged: it is empty"),
        (GOOD[:-1], "is damaged: it fails its checksum"),
        (GOOD + b"\n", "is damaged"),
        (GOOD.replace(b"\r\n", b"\n"), "is not a Foretick save"),
        (b"\x89FTK" + GOOD[4:], "is not a Foretick save"),
        (GOOD[:8] + b"\2" + GOOD[9:], "version 2 of the save format, which is newer"),
    ],
    ids=["empty", "cut", "longer", "text mode", "replay", "newer"],
)
def test_a_bad_file_is_refused_with_the_reason(tmp_path, data, words):
    assert words in refusal(tmp_path / "bad.save", data)


def test_a_change_to_any_byte_and_a_cut_anywhere_are_noticed(tmp_path):
    for at in [*range(20), *range(20, len(GOOD), 17)]:
        refusal(tmp_path / "bad.save", GOOD[:at] + bytes([GOOD[at] ^ 1]) + GOOD[at + 1 :])
        refusal(tmp_path / "bad.save", GOOD[:at])


@pytest.mark.parametrize("name", ["Chess", "Quarry"])
def test_another_games_save_is_refused(tmp_path, name):
    class Rook(ft.Entity):
        pass

    class Chess(ft.Game[Keys]):
        entities = (Rook,)

    assert "is of another game" in refusal(tmp_path / "bad.save", GOOD, type(name, (Chess,), {})())


def test_a_second_server_is_refused_until_the_first_has_ended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lab.Match(Quarry(), save=tmp_path / "save") as first:
        for _ in range(2):  # before there is a file, and after it has been replaced
            with pytest.raises(OSError, match="another server has it open"):
                lab.Match(Quarry(), save="./save")
            first.world.save()
            first.advance(1)
    lab.Match(Quarry(), save="save").close()
    assert os.listdir() == ["save"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes, and seldom allows links")
def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(GOOD)
    real.chmod(0o600)
    link.symlink_to(real)
    with lab.Match(Quarry(), save=link) as match:
        with pytest.raises(OSError, match="another server"):
            lab.Match(Quarry(), save=real)
        match.advance(1)
    assert link.is_symlink() and real.read_bytes() != GOOD and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"save": "nowhere/save"}, OSError, "Cannot use the save nowhere/save: No such file"),
        ({"save": "."}, OSError, "it is not a file"),
        ({"save": ""}, OSError, "it is not a file"),
        ({"save": True}, TypeError, "save takes the path of a file"),
        ({"save": "one", "record": "./one"}, ValueError, "use two files"),
        ({"save": "one", "record": "nowhere/two"}, OSError, "Cannot record"),
    ],
)
def test_a_bad_path_is_refused_at_the_start(tmp_path, monkeypatch, options, error, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=words):
        lab.Match(Quarry(), **options)
    assert os.listdir() == []


def test_the_command_says_why_it_will_not_serve(tmp_path):
    (tmp_path / "save").write_bytes(GOOD[:-1])
    options = ["--address", "127.0.0.1:0", "--save", str(tmp_path / "save")]
    result = CliRunner().invoke(app, ["serve", "tests.saves.quarry:Quarry", *options])
    assert (
        result.exit_code == 1 and "fails its checksum. It has been left as it is." in result.output
    )


def test_on_a_full_disk_the_last_save_stays_and_the_match_goes_on(tmp_path, monkeypatch, caplog):
    def full(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "save"
    path.write_bytes(GOOD)
    with lab.Match(Quarry(), save=path) as match:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            match.world.save()
            run_to(match, 50)
        assert "Could not write the save" in caplog.text and "No space left" in caplog.text
        assert path.read_bytes() == GOOD and not path.with_name("save.new").exists()
    assert saved_tick(path) == 50


def test_a_reader_that_holds_the_file_as_on_windows_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, os.replace

    def refusing(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    lab.Match(Quarry(), save=tmp_path / "save").close()
    assert not refusals and saved_tick(tmp_path / "save") == 0


def test_ticks_go_on_while_the_disk_hangs_and_only_the_newest_save_waits(tmp_path, monkeypatch):
    answers, writes, replace = threading.Event(), [], os.replace
    monkeypatch.setattr(
        os, "replace", lambda *paths: writes.append(answers.wait(20) and replace(*paths))
    )
    monkeypatch.setattr("foretick.lab.match.SAVE_WAIT_S", 0)
    with lab.Match(Quarry(), save=tmp_path / "save") as match:
        for tick in range(1, 20):
            match.world.save()
            run_to(match, tick)
        assert not writes
        answers.set()
    assert len(writes) <= 3 and saved_tick(tmp_path / "save") == 19
