"""Recording: on every kind of server, and on disks that fail."""

import errno
import io
import signal
import subprocess
import sys
import threading

import pytest
from typer.testing import CliRunner

import foretick as ft
from foretick import lab
from foretick.cli import app
from foretick.replay import writer
from tests.games.rockets import Controls, Pawn, Rockets
from tests.replay.test_format import GOLDEN

LOOPBACK = "127.0.0.1:0"
ROCKETS = "tests.games.rockets:Rockets"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "match.ftk"


def foretick(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def on_a_disk(monkeypatch, before_write):
    class File(io.FileIO):
        def write(self, data):
            before_write(self)
            return super().write(data)

    monkeypatch.setattr(writer, "open", File, raising=False)


def test_no_server_writes_over_a_file(path):
    path.write_text("precious")
    with pytest.raises(OSError, match=r"match\.ftk: it exists"):
        lab.Match(Rockets(), record=path)
    with pytest.raises(OSError, match="it exists"):
        ft.serve(Rockets(), LOOPBACK, record=path)
    with pytest.raises(ft.Disconnected, match=r"^Cannot record .* it exists"):
        ft.host(Rockets(), LOOPBACK, record=path)
    for command in (["lab", ROCKETS], ["serve", ROCKETS, "--address", LOOPBACK]):
        result = foretick(*command, "--record", path)
        assert result.exit_code == 1 and "it exists" in result.output
    assert path.read_text() == "precious"


def test_wrong_paths_are_named(path):
    with pytest.raises(OSError, match=r"Cannot record to .*No such file"):
        lab.Match(Rockets(), record=path / "nowhere")
    with pytest.raises(TypeError, match="record takes the path"):
        lab.Match(Rockets(), record=True)


def test_full_disk_ends_the_recording_and_not_the_match(path, monkeypatch, caplog):
    def fill(file):
        if file.tell() > 1000:
            raise OSError(errno.ENOSPC, "No space left on device")

    on_a_disk(monkeypatch, fill)
    with lab.Match(Rockets(), record=path) as match:
        ann = match.join("Ann")
        match.advance(30)
        assert match.world.tick > 900 and ann.status == "playing"
    assert caplog.text.count("has stopped: No space left on device") == 1
    replay = ft.Replay(Rockets, path)
    assert not replay.complete and replay.update(100).all(Pawn)


def test_ticks_do_not_wait_for_the_disk(path, monkeypatch):
    spinning = threading.Event()
    on_a_disk(monkeypatch, lambda file: spinning.wait(60))
    with lab.Match(Rockets(), record=path) as match:
        match.advance(10)
        assert path.stat().st_size == 0
        spinning.set()
    replay = ft.Replay(Rockets, path)
    assert replay.complete and replay.update(100).tick == match.world.tick


def test_a_disk_that_stays_stuck_is_given_up(path, monkeypatch, caplog):
    spinning = threading.Event()
    on_a_disk(monkeypatch, lambda file: spinning.wait(60))
    monkeypatch.setattr(writer, "MAX_BACKLOG_BYTES", 2500)
    with lab.Match(Rockets(), record=path) as match:
        match.advance(60)
        spinning.set()
    assert "the disk cannot keep up" in caplog.text
    assert 1 < ft.Replay(Rockets, path).duration < 30


def test_a_game_that_fails_leaves_its_replay_whole(path):
    class Failing(Rockets):
        def step(self, world, dt):
            assert world.tick < 5

    with pytest.raises(AssertionError):
        ft.serve(Failing(), LOOPBACK, record=path)
    replay = ft.Replay(Failing, path)
    assert replay.complete and replay.update(100).tick == 4


def test_host_records_until_it_closes(path):
    with ft.host(Rockets(speed=5), LOOPBACK, name="Ann", record=path) as client:
        client.update(Controls())
    replay = ft.Replay(Rockets, path)
    assert replay.complete and replay.game.speed == 5
    assert "Ann" in foretick("replay", path).output


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_served_match_survives_its_process(path, ending):
    command = [sys.executable, "-m", "foretick", "serve", ROCKETS, "--address", LOOPBACK]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--record", path], **pipes) as server:
        try:
            invite = next(line for line in server.stdout if "Invite" in line).split()[-1]
            ft.join(Rockets, invite).close()
        finally:
            server.send_signal(getattr(signal, ending))
    assert ft.Replay(Rockets, path).complete == (ending == "SIGTERM")


def test_lab_command_records(path):
    assert foretick("lab", ROCKETS, "--seconds", 1, "--record", path).exit_code == 0
    replay = ft.Replay(Rockets, path)
    assert replay.complete and len(replay.update(100).all(Pawn)) == 4


def test_replay_command_sums_a_file_up():
    assert foretick("replay", GOLDEN).output.splitlines() == [
        "Game      Museum, at 10 ticks a second",
        f"Length    0:04.0, ticks 0 to 40, {GOLDEN.stat().st_size:,} bytes",
        "Settings  0:00.0 hall='east', fee=0.1, theme=None",
        "Restart   0:02.5 hall='west', fee=inf, theme='BLUE'",
        "Player    1 Zoë, 0:00.0 to 0:04.0",
        "Player    2 Max, 0:01.2 to 0:01.8",
        "Entity    Exhibit, at most 1",
        "Entity    Visitor, at most 2",
        "Event     Bell, 40 in all",
        "Event     Whisper, 8 in all",
    ]


def test_replay_command_lists_a_tick():
    assert foretick("replay", GOLDEN, "--at", 0.9).output.splitlines() == [
        "Tick 9",
        "Player(id=1, name='Zoë', connected=True)",
        "Exhibit(id=4, owner=None, pos=(2.7, -8.1), angle=99.0, weight=1.0,"
        " price=-4611686018427387903, lit=True, shelf='RED', colour='RED',"
        " traits=('OLD',), label='Vase ñ 花瓶',"
        " lender=Player(1), visits=(-9,))",
        "Visitor(id=8, owner=Player(1), since=0)",
        "Bell(tick=9, hall='east')",
    ]


def test_replay_command_says_what_is_wrong(path):
    data = GOLDEN.read_bytes()
    path.write_bytes(data[:-100])
    result = foretick("replay", path)
    assert result.exit_code == 0 and "cut short" in result.output
    path.write_bytes(data[:-100] + b"?" + data[-99:])
    for arguments, words in [
        ([path], "is damaged"),
        ([path.parent], "Cannot read"),
        ([GOLDEN, "--at", 5], "from 0 to 4 seconds"),
    ]:
        result = foretick("replay", *arguments)
        assert result.exit_code == 1 and words in result.output
