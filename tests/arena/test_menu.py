"""`foretick arena`, by keys and mouse. The LAN is a stand-in, so no mDNS is ever started."""

import contextlib
import multiprocessing
import socket
import sys
import threading
from types import SimpleNamespace

import pygame
import pytest
from pygame import K_DOWN, K_ESCAPE, K_RETURN, K_TAB

import foretick as ft
from foretick.arena import Arena
from foretick.arena.menu.identity import free_identity
from foretick.arena.state import Controls, Pawn
from foretick.runtime.online.lan import LanMatch
from tests.arena.visitor import Visitor
from tests.cli.running import run
from tests.online.rig import RendezvousProgram
from tests.runtime.rig import HERE, PATIENCE_S, Program, served, silent_port

HOME_SCREEN, IN_A_MATCH = "Play against bots", "Round 1"


@pytest.fixture(autouse=True)
def apart(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.delenv("FORETICK_RENDEZVOUS", raising=False)
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))


@pytest.fixture(autouse=True)
def lan(monkeypatch):
    lan, real_host = SimpleNamespace(matches=[], titles=[]), ft.host

    def host(*arguments, announce=None, **options):
        lan.titles.append(announce)
        return real_host(*arguments, **options)

    monkeypatch.setattr(ft, "host", host)
    monkeypatch.setattr(ft, "discover", lambda game: contextlib.nullcontext(lan))
    return lan


@pytest.fixture(scope="module")
def rendezvous():
    with RendezvousProgram() as program:
        yield program.url


@pytest.fixture
def ann(capsys):
    return Visitor(capsys)


@pytest.fixture
def silent():
    """The address of a port that answers nothing."""
    with silent_port() as (ip, port):
        yield f"{ip}:{port}"


@pytest.fixture
def down():
    """The URL of a rendezvous that is not running."""
    with socket.socket() as tcp:
        tcp.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{tcp.getsockname()[1]}"


def pawn_owners(client):
    return {pawn.owner.name for pawn in client.update(Controls()).all(Pawn)}


def test_the_keys_alone_start_a_match_against_bots_and_leave_it(ann, lan):
    def steps():
        yield from ann.press(K_TAB, K_DOWN, K_DOWN)
        yield from ann.enter("Zoë")
        yield from ann.press(K_TAB, K_TAB, K_RETURN)
        yield from ann.read(IN_A_MATCH, "Zoë", "Bolt")
        yield from ann.press(K_ESCAPE)
        yield from ann.read(HOME_SCREEN)
        assert lan.titles == [None] and not multiprocessing.active_children()

    ann.visit(steps())


def test_the_host_sees_the_code_and_who_is_in_and_then_plays(ann, lan, rendezvous):
    def steps():
        yield from ann.click("Host a match", "Bots", "Start")
        yield from ann.click("Copy the code")
        code = pygame.scrap.get_text()
        assert len(code) == 6 and code in ann.shown and lan.titles == ["Ann's match"]
        with ft.join(Arena, code, name="Bob", rendezvous=rendezvous) as bob:
            yield from ann.read("Who is in: 4", "Ann (you)", "Bob", "Bolt (bot)")
            yield from ann.wait_until(lambda: {"Ann", "Bob"} & pawn_owners(bob) == {"Bob"})
            yield from ann.click("Play")
            yield from ann.wait_until(lambda: "Ann" in pawn_owners(bob))
            yield from ann.read(IN_A_MATCH, f"Code {code}")

    ann.visit(steps(), "--rendezvous", rendezvous)
    assert not multiprocessing.active_children()


def test_the_host_gets_a_link_for_browsers(ann, rendezvous):
    def steps():
        yield from ann.click("Host a match", "Get a link for browsers", "Start", "Copy the code")
        page = f"{rendezvous.replace('ws:', 'http:')}/?code={pygame.scrap.get_text()}"
        yield from ann.click("Copy the link")
        assert pygame.scrap.get_text().startswith(f"{page}#") and ann.sees(page)

    ann.visit(steps(), "--rendezvous", rendezvous)


@pytest.mark.parametrize("command", [["demo"], ["arena", "host", "--address", HERE]])
def test_the_commands_print_a_link_to_the_site(capsys, rendezvous, command):
    options = "--site-url", "https://example.com/arena/", "--seconds", "0.1"
    assert "need a rendezvous" in run(capsys, *command, *options).err
    ran = run(capsys, *command, *options, "--rendezvous", rendezvous)
    assert ran.code == 0 and "friends open: https://example.com/arena/?code=" in ran.out


def test_a_guest_pastes_a_code_gives_the_password_and_outlives_the_host(
    ann, rendezvous, monkeypatch
):
    def steps(host):
        yield from ann.click("Join a match")
        pygame.scrap.put_text(f" {host.code[:3].lower()}-{host.code[3:]}\r\n")
        yield from ann.press(pygame.K_v, mod=pygame.KMOD_LCTRL)
        yield from ann.click("Join")
        yield from ann.read("needs a password")
        yield from ann.enter("barley")
        yield from ann.read("The password is wrong.")
        yield from ann.post(pygame.TEXTINPUT, text="sesame")
        assert ann.sees("••••••") and not ann.sees("sesame")
        yield from ann.click("Join")
        yield from ann.read(IN_A_MATCH, "Hal")
        host.close()
        yield from ann.read(HOME_SCREEN, "The host has ended the match.")

    monkeypatch.setenv("FORETICK_RENDEZVOUS", rendezvous)
    with ft.host(Arena(), HERE, name="Hal", password="sesame", rendezvous=rendezvous) as host:
        ann.visit(steps(host))


def test_any_match_of_a_long_lan_list_can_be_joined_whatever_the_titles(ann, lan, silent):
    def steps():
        yield from ann.click("Join a match")
        assert {"{0} %s <b>", "back"} <= ann.shown.keys()
        assert all(rect.right <= 540 for rect in ann.shown.values())
        yield from ann.click("More", "Attic")
        yield from ann.enter("sesame")
        yield from ann.read(IN_A_MATCH)

    with served(Arena(), password="sesame") as invite:
        titles = ["W" * 60, "{0} %s <b>", "back", "\0\u200b"]
        lan.matches += [LanMatch(t, 1, 8, False, f"{silent}/{n}") for n, t in enumerate(titles)]
        lan.matches.append(LanMatch("Attic", 0, 8, True, invite))
        ann.visit(steps())


def test_joining_shows_progress_and_can_be_cancelled(ann, silent):
    def steps():
        yield from ann.click("Join a match")
        yield from ann.enter(silent)
        yield from ann.read("Joining", "5%")
        yield from ann.click("Cancel")
        assert ann.sees("Join a match") and ann.sees(silent) and not ann.sees("Sorry")

    ann.visit(steps())


def test_a_server_that_was_cancelled_as_it_started_is_ended(ann, monkeypatch):
    host, cancelled, clients = ft.host, threading.Event(), []

    def slow_host(*arguments, **options):
        cancelled.wait(PATIENCE_S)
        clients.append(host(*arguments, **options))
        return clients[0]

    def steps():
        yield from ann.click(HOME_SCREEN, "Cancel")
        cancelled.set()
        yield from ann.wait_until(lambda: clients and not multiprocessing.active_children())
        assert ann.sees(HOME_SCREEN) and clients[0].status == "closed"

    monkeypatch.setattr(ft, "host", slow_host)
    ann.visit(steps())


@pytest.mark.parametrize(
    ("typed", "url", "sentence"),
    [
        (" ", "", "Type or paste"),
        ("k7m xq4", "", "--rendezvous URL"),
        ("127.0.0.1:1/short", "", "is not an invite"),
        ("aeiou1", None, "is not a code"),
        ("K7MXQ4", None, "No match has the code K7MXQ4"),
        ("K7MXQ4", "nowhere", "is not the URL of a rendezvous"),
        ("K7MXQ4", "{down}", "The rendezvous at 127.0.0.1"),
    ],
)
def test_a_failure_to_join_is_a_sentence_on_the_form(ann, rendezvous, down, typed, url, sentence):
    def steps():
        yield from ann.click("Join a match")
        yield from ann.enter(typed)
        yield from ann.read("Join a match", sentence)
        yield from ann.click("Back")
        assert ann.sees(HOME_SCREEN) and not ann.sees(sentence)

    ann.visit(steps(), "--rendezvous", rendezvous if url is None else url.format(down=down))


def test_a_host_whose_rendezvous_is_down_is_told_and_can_do_without(ann, lan, down):
    def steps():
        yield from ann.click("Host a match", "Start")
        yield from ann.read("Host a match", "The rendezvous at 127.0.0.1")
        yield from ann.click("Get a join code", "List it on this network", "Start")
        yield from ann.read("Friends join with this invite")
        assert lan.titles == ["Ann's match", None]

    ann.visit(steps(), "--rendezvous", down)


def test_a_host_is_warned_when_the_rendezvous_goes_down(ann):
    def steps(rendezvous):
        yield from ann.click("Host a match", "Start")
        yield from ann.read("Your match is open")
        rendezvous.process.kill()
        yield from ann.read("Your match is open", "The rendezvous at 127.0.0.1")

    with RendezvousProgram() as rendezvous:
        ann.visit(steps(rendezvous), "--rendezvous", rendezvous.url)


def test_without_the_extra_the_menu_says_so_and_invites_work(ann, lan, down, monkeypatch):
    def steps(invite):
        yield from ann.read("online extra")
        yield from ann.click("Host a match")
        yield from ann.post(pygame.TEXTINPUT, text="sesame")
        yield from ann.click("Start", "Copy the invite")
        assert pygame.scrap.get_text() in ann.shown and lan.titles == [None]
        with pytest.raises(ft.Disconnected, match="needs a password"):
            ft.join(Arena, pygame.scrap.get_text())
        yield from ann.click("End the match", "Join a match")
        assert ann.sees("online extra")
        yield from ann.enter(invite)
        yield from ann.read(IN_A_MATCH)

    monkeypatch.setitem(sys.modules, "zeroconf", None)
    with served(Arena()) as invite:
        ann.visit(steps(invite), "--rendezvous", down)


def test_a_second_window_gets_in_and_a_crashed_one_returns_as_the_same_player(ann):
    def steps(other):
        yield from ann.wait_until(lambda: "Cy" in players())
        cy = players()["Cy"]
        yield from ann.click("Join a match")
        yield from ann.enter(host.invite)
        yield from ann.read(IN_A_MATCH, "Ann", "Cy")
        other.process.kill()
        other.wait()
        with Program("-m", "foretick", "arena", "join", host.invite, "--name=Cy again"):
            yield from ann.wait_until(lambda: "Cy again" in players())
            assert players().keys() == {"Hal", "Ann", "Cy again"} and players()["Cy again"] == cy

    def players():
        return {player.name: player.id for player in host.update(Controls()).players}

    with (
        ft.host(Arena(), HERE, name="Hal") as host,
        Program("-m", "foretick", "arena", "join", host.invite, "--name=Cy") as other,
    ):
        ann.visit(steps(other))


def test_with_nowhere_to_keep_an_identity_a_player_joins_as_a_guest(tmp_path):
    (tmp_path / ".foretick").write_text("a file where the folder would be")
    with free_identity() as identity:
        assert identity is None


def test_the_menu_quits_by_itself_after_its_seconds(capsys):
    assert run(capsys, "arena", "--seconds=0.1").code == 0 and not pygame.display.get_init()
