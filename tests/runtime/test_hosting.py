"""`ft.host`: the server's process, and the host's own path to it."""

import multiprocessing
import os
import signal
import subprocess
import textwrap
import time

import pytest

import foretick as ft
from foretick import lab
from foretick.runtime import freezing
from foretick.runtime.carriers.udp import UdpCarrier
from tests.runtime.games import Fault, Keys, Say, Tapped, Walk, Walker
from tests.runtime.rig import (
    HERE,
    PATIENCE_S,
    Program,
    environment,
    last_words,
    needs_posix,
    own,
    play,
    port_of,
    run,
    silent_port,
)

GAME = """
import enum, multiprocessing
import foretick as ft
class Keys(ft.Input): pass
class Size(enum.Enum): SMALL, LARGE = range(2)
class Local(ft.Game[Keys]):
    size: Size = Size.SMALL
"""
HOST = f"""
with ft.host(Local(size=Size.LARGE), {HERE!r}) as client:
    print("hosted", client.game.size.name)
"""
GUARDED = f"{GAME}if __name__ == '__main__':{textwrap.indent(HOST, '    ')}"
DIES_ON_IMPORT = f"""
if __name__ != "__main__": raise SystemExit(3)
{GAME}    notes: str = ft.field(default="", max_length=60_000)
ft.host(Local(notes="x" * 60_000), {HERE!r})
"""

HOST_AND_OBEY = f"""
import foretick as ft
from tests.runtime.games import Fault, Keys, Walk
client = ft.host(Walk(fault=Fault.HANG), {HERE!r})
print("invite", client.invite)
exec(input())
"""


class InThisTestModule(Walk):
    pass


class Watched:
    """A client that keeps the events that it is shown."""

    def __init__(self, client):
        self._client, self.tapped = client, []

    def update(self, keys):
        self.tapped += [event.count for event in self._client.update(keys).events(Tapped)]

    def __getattr__(self, name):
        return getattr(self._client, name)


def failure(*arguments, **options):
    with pytest.raises(ft.Disconnected) as caught:
        ft.host(*arguments, **options).close()
    assert not multiprocessing.active_children()
    return str(caught.value)


def wait_until_free(port):
    deadline = time.monotonic() + 10
    while True:
        try:
            return UdpCarrier("127.0.0.1", port).close()
        except OSError:
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.mark.parametrize("fair", [False, True])
def test_host_gets_what_a_remote_client_gets(fair):
    with (
        ft.host(InThisTestModule(speed=3), HERE, name="Ann", password="x", fair=fair) as ann,
        ft.join(InThisTestModule, ann.invite, password="x", link=lab.Link(rtt_ms=80)) as bob,
    ):
        ann, bob = Watched(ann), Watched(bob)
        for letter in "abc":
            for client in ann, bob:
                client.update(Keys(tap=True))
                client.send(Say(text=letter))
            play(ann, bob, seconds=0.1)

        def seen(client):
            return [(walker.taps, walker.said) for walker in client.confirmed.all(Walker)]

        play(ann, bob, until=lambda: seen(ann) == seen(bob) == [(3, "abc")] * 2)
        assert sorted(ann.tapped) == sorted(bob.tapped) == [1, 1, 2, 2, 3, 3]
        play(ann, bob, until=lambda: (ann.stats.rtt_ms > 60) == fair)
        assert ann.game == bob.game == InThisTestModule(speed=3)
        assert ann.stats.bytes_down > 1151 and ann.invite == bob.invite
        ann.close()
        assert last_words(bob) == "The host has ended the match."
    assert not multiprocessing.active_children()


def test_server_keeps_its_tick_rate_while_the_host_spins():
    with Program("-c", HOST_AND_OBEY) as host, ft.join(Walk, host.expect("invite")) as friend:
        host.type("while True: pass")
        play(friend, seconds=0.2)
        first, began = friend.confirmed.tick, time.monotonic()
        play(friend, seconds=5)
        rate = (friend.confirmed.tick - first) / (time.monotonic() - began)
        assert host.process.poll() is None
    assert 28 < rate < 32


@needs_posix
@pytest.mark.parametrize("stuck", [False, True])
def test_server_ends_with_a_parent_that_is_killed(stuck):
    with Program("-c", HOST_AND_OBEY) as host:
        friend = ft.join(Walk, host.expect("invite"))
        friend.update(Keys(tap=stuck))
        play(friend, seconds=0.3)
        host.process.kill()
        if not stuck:
            assert last_words(friend) == "The host has ended the match."
        wait_until_free(port_of(friend.invite))
        friend.close()


def test_program_that_forgets_to_close_still_exits():
    with Program("-c", HOST_AND_OBEY) as host:
        friend = ft.join(Walk, host.expect("invite"))
        host.type("pass")
        assert last_words(friend) == "The host has ended the match."
        assert host.wait() == 0 and "Traceback" not in host.output


def test_worker_process_can_host_and_need_not_close():
    worker = multiprocessing.get_context("spawn").Process(
        target=ft.host, args=(Walk(), HERE), daemon=True
    )
    worker.start()
    worker.join(PATIENCE_S)
    worker.kill()
    assert worker.exitcode == 0


@needs_posix
def test_host_is_told_when_the_server_s_process_dies():
    client = ft.host(Walk(), HERE)
    (server,) = multiprocessing.active_children()
    os.kill(server.pid, signal.SIGKILL)
    assert last_words(client) == "The server's process ended with exit code -9."
    assert client.status == "closed"


def test_busy_port_is_one_sentence(caplog):
    with silent_port() as address:
        assert failure(Walk(), address).startswith(f"UDP port {address[1]} is already in use")
    assert "Traceback" not in caplog.text


def test_error_in_start_is_one_sentence_and_a_logged_traceback(caplog):
    assert failure(Walk(fault=Fault.START), HERE).endswith("failed: KeyError: 'no such map'.")
    assert "Traceback" in caplog.text and "in start" in caplog.text


def test_error_in_step_is_one_sentence_and_a_logged_traceback(caplog):
    client = ft.host(Walk(fault=Fault.STEP), HERE)
    play(client, keys=Keys(move=1), until=lambda: own(client).x > 0)
    client.update(Keys(tap=True))
    assert "its game failed: ZeroDivisionError" in last_words(client)
    assert caplog.text.count("Traceback") == 1 and "the secret was 0" in caplog.text


def test_wrong_arguments_fail_in_the_host_s_own_process():
    class Hidden(Walk):
        pass

    with pytest.raises(TypeError, match="cannot import Hidden: define it at the top level"):
        ft.host(Hidden(), HERE)
    with pytest.raises(TypeError, match=r"write Walk\(\)"):
        ft.host(Walk, HERE)
    with pytest.raises(TypeError, match="An address is"):
        ft.host(Walk(), 7777)
    with pytest.raises(ValueError, match="prediction"):
        ft.host(Walk(), HERE, prediction="psychic")
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("file", "arguments"),
    [("game.py", ["game.py"]), ("game/__main__.py", ["-m", "game"])],
)
def test_game_may_be_defined_in_the_main_script(file, arguments, tmp_path):
    (tmp_path / "game").mkdir()
    (tmp_path / file).write_text(GUARDED)
    assert run(*arguments, cwd=tmp_path).stdout == "hosted LARGE\n"


def test_game_may_be_loaded_by_its_path_from_a_script_on_standard_input(tmp_path):
    (tmp_path / "rules.py").write_text(GAME)
    script = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("plugins.rules", {str(tmp_path / "rules.py")!r})
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
ft, Local, Size = module.ft, module.Local, module.Size{HOST}"""
    assert run("-", stdin=script).stdout == "hosted LARGE\n"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (GAME + HOST, 'ft.host under `if __name__ == "__main__":`.'),
        (DIES_ON_IMPORT, "ended with exit code 3"),
        (
            f"if __name__ == '__main__':{textwrap.indent(GAME + HOST, '    ')}",
            "cannot import Local",
        ),
    ],
    ids=["no guard", "dies on import, with large settings", "game under the guard"],
)
def test_script_is_told_what_to_mend(script, words, tmp_path):
    (tmp_path / "game.py").write_text(script)
    result = run("game.py", cwd=tmp_path)
    assert result.returncode == 1 and words in result.stderr.splitlines()[-1]


@pytest.mark.skipif(
    "FORETICK_PYINSTALLER" not in os.environ, reason="FORETICK_PYINSTALLER is unset"
)
@pytest.mark.parametrize("first_line", ["multiprocessing.freeze_support()", "pass"])
def test_frozen_program_hosts(first_line, tmp_path):
    guard = "if __name__ == '__main__':"
    (tmp_path / "game.py").write_text(GUARDED.replace(guard, f"{guard}\n    {first_line}"))
    # An installed Foretick offers its hook by itself, but a checkout does not.
    hooks = f"--additional-hooks-dir={freezing.hook_dirs()[0]}"
    freeze = [os.environ["FORETICK_PYINSTALLER"], hooks, "game.py"]
    subprocess.run(freeze, cwd=tmp_path, env=environment(), check=True, capture_output=True)
    program = tmp_path / "dist" / "game" / "game"
    result = subprocess.run(program, capture_output=True, text=True, timeout=30)
    assert (result.stdout, result.stderr) == ("hosted LARGE\n", "")
