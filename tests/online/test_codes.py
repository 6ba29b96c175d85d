"""Hosting and joining by code, on loopback."""

import signal
import socket
import time

import pytest

import foretick as ft
from foretick.runtime.online import codes, registration, search
from tests.online.rig import RendezvousProgram, hosted, wait_until, walk
from tests.runtime.games import Walk
from tests.runtime.rig import HERE, needs_posix, play, run, serve_command, served


def test_a_friend_joins_a_host_by_its_code_however_it_is_typed(rendezvous):
    options = {"rendezvous": rendezvous.url, "password": "sesame"}
    with ft.host(Walk(), HERE, **options) as host:
        assert len(host.code) == 6
        with ft.join(Walk, f" {host.code[:3].lower()} - {host.code[3:]}\n", **options) as guest:
            walk(host, guest)
            assert guest.code == guest.invite == host.code
            assert (host.stats.path, guest.stats.path) == ("direct", "lan")
        with pytest.raises(ft.Disconnected, match="needs a password"):
            ft.join(Walk, host.code, rendezvous=rendezvous.url)
    with pytest.raises(ft.Disconnected, match=f"No match has the code {host.code}"):
        ft.join(Walk, host.code, **options)


def test_a_join_that_does_not_wait_gets_in_even_after_a_long_frame(rendezvous, monkeypatch):
    monkeypatch.setattr(search, "_STALE_S", 0.3)
    with hosted(rendezvous.url) as given:
        code = given.get()
        with ft.join(Walk, code, rendezvous=rendezvous.url, wait=False) as guest:
            assert guest.status == "connecting"
            time.sleep(0.4)
            play(guest, until=lambda: guest.status == "playing")
            walk(guest)


def test_the_command_prints_a_code(rendezvous):
    with serve_command("--rendezvous", rendezvous.url) as server:
        code = server.expect("Code: ")
        with ft.join(Walk, code, rendezvous=rendezvous.url) as guest:
            walk(guest)


def test_an_invite_needs_no_rendezvous_even_if_one_is_named():
    with served() as invite, ft.join(Walk, invite, rendezvous="ws://127.0.0.1:1") as guest:
        assert (guest.code, guest.stats.path) == (None, "direct")


def test_codes_are_random_and_have_no_look_alikes():
    drawn = {codes.new_code() for _ in range(1000)}
    assert len(drawn) > 990
    assert set("".join(drawn)) == set(codes.ALPHABET)
    for alike in ["0OQ", "1IL", "2Z", "5S", "6G", "8B", "UV"]:
        assert len(set(alike) & set(codes.ALPHABET)) <= 1


@needs_posix
def test_a_code_outlasts_a_restart_if_the_secret_does(monkeypatch):
    monkeypatch.setattr(registration, "_RECONNECT_S", (0.1, 0.1))

    def joins():
        try:
            ft.join(Walk, code, rendezvous=first.url).close()
        except ft.Disconnected:
            time.sleep(0.3)  # each try counts as a guess
            return False
        return True

    with RendezvousProgram() as first, hosted(first.url) as given:
        code = given.get()
        with ft.join(Walk, code, rendezvous=first.url) as guest:
            first.process.kill()
            first.wait()
            walk(guest)
            with RendezvousProgram(address=first.address) as second:
                wait_until(joins)
                assert given.empty()
                second.process.send_signal(signal.SIGTERM)
                assert second.wait() == 0
            with RendezvousProgram(address=first.address, secret=None):
                code, old = given.get(timeout=10), code
                assert code != old and joins()
            walk(guest)


@pytest.mark.parametrize("text", ["", "BCDFG", "BCDFGHJ", "BCDFG0", "localhost", "\x1bBCDFG"])
def test_what_cannot_be_a_code_is_refused_without_asking(text):
    with pytest.raises(ft.Disconnected, match="is not a code") as caught:
        ft.join(Walk, text, rendezvous="ws://127.0.0.1:1")
    assert str(caught.value).isprintable()


def test_a_rendezvous_that_is_not_there_is_named(rendezvous):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        for url, words in [
            (f"ws://{address}", f"rendezvous at {address} cannot be reached"),
            (f"wss://{rendezvous.address}", "rendezvous at .* (TLS|cannot be reached)"),
            (f"http://{address}", "not the URL of a rendezvous"),
            ("ws://127.0.0.1:port", "not the URL of a rendezvous"),
        ]:
            with pytest.raises(ft.Disconnected, match=words):
                ft.join(Walk, "BCDFGH", rendezvous=url)
            with pytest.raises(OSError, match=words):
                ft.serve(Walk(), HERE, rendezvous=url)


def test_the_extra_is_loaded_late_and_named_if_missing():
    script = """
import sys, foretick as ft, foretick.cli
from tests.runtime.games import Walk
assert not sys.modules.keys() & {"aioice", "ifaddr", "websockets", "zeroconf"}
sys.modules["websockets"] = None
sys.argv = ["foretick", "rendezvous", "--address", "127.0.0.1:0"]
for attempt in [
    lambda: ft.join(Walk, "BCDFGH", rendezvous="ws://127.0.0.1:1"),
    lambda: ft.serve(Walk(), "127.0.0.1:0", rendezvous="ws://127.0.0.1:1"),
    lambda: ft.serve(Walk(), "127.0.0.1:0", announce="Ann's"),
    lambda: ft.discover(Walk, "127.0.0.1"),
]:
    try:
        attempt()
    except (OSError, ImportError) as error:
        print(error)
foretick.cli.main()
"""
    done = run("-c", script)
    assert (done.stdout + done.stderr).count("install Foretick with its online extra") == 5
    assert "Traceback" not in done.stderr
