"""`foretick serve` and `foretick token`, as processes."""

import http.client
import json
import re
import signal
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

import foretick as ft
from foretick.cli import app
from tests.runtime.games import Keys, Walk
from tests.runtime.rig import (
    HERE,
    WALK,
    Program,
    bare,
    last_words,
    needs_posix,
    own,
    play,
    serve_command,
    silent_port,
)


def command(*arguments, **variables):
    unset = {"FORETICK_PASSWORD": None, "FORETICK_TOKEN_KEY": None, "AGONES_SDK_HTTP_PORT": None}
    return CliRunner().invoke(app, list(map(str, arguments)), env=unset | variables)


def complaint(*arguments, **variables):
    result = command(*arguments, **variables)
    (sentence,) = result.output.splitlines()
    assert result.exit_code == 1
    return sentence


def test_server_and_two_clients_as_separate_processes_play_and_agree():
    with serve_command("--set", "speed=5") as server:
        invite = server.expect("Invite:")
        with (
            Program("-m", "tests.runtime.player", invite, "Ann", 3) as ann,
            Program("-m", "tests.runtime.player", invite, "Bob", 6) as bob,
        ):
            drawn = json.loads(ann.expect("drawn"))
            assert drawn == json.loads(bob.expect("drawn"))
            server.type("stop Back in five minutes.")
            assert server.wait() == 0 and ann.wait() != 0
            assert "Disconnected: Back in five minutes." in ann.output
    assert {name: taps for name, (_, taps) in drawn.items()} == {"Ann": 3, "Bob": 6}
    assert all(x > 0 and x % 5 == 0 for x, _ in drawn.values())


def scrape(address):
    connection = http.client.HTTPConnection(address)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    connection.close()
    samples = [sample for family in families for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


@needs_posix
def test_operator_watches_kicks_and_ends_a_server(tmp_path):
    (tmp_path / "password").write_text("sesame\r\n", encoding="utf-16")
    options = "--password-file", tmp_path / "password", "--metrics", 0, "--log-level", "debug"
    with serve_command(*options) as server:
        metrics = server.expect("Metrics are at http://").removesuffix("/metrics")
        invite = server.expect("Invite:")
        ann = ft.join(Walk, invite, name="Ann", password="sesame")
        bob = ft.join(Walk, invite, name='[red]Bob"} 1', password="sesame")
        play(ann, bob, until=lambda: scrape(metrics)["foretick_players", "connected"] == 2)
        figures = scrape(metrics)
        assert metrics.startswith("127.0.0.1:") and "Bob" not in str(figures)
        assert figures["foretick_tick_seconds_count",] >= 10
        assert figures["foretick_sent_bytes_total",] > 2 * 1151

        server.type("players")
        assert server.expect("""2  '[red]Bob"} 1'  127.0.0.1:""").endswith(" ms")
        server.type("kick 9\ndance\nkick 2 Mind your language")
        server.expect("There is no player '9'")
        server.expect("Commands:")
        assert last_words(bob) == "You were kicked: Mind your language"
        play(ann, until=lambda: len(ann.confirmed.players) == 1)

        server.process.send_signal(signal.SIGTERM)
        assert last_words(ann) == "The server was shut down."
        assert server.wait() == 0
    assert "sesame" not in server.output and "Traceback" not in server.output


def test_token_from_the_command_line_lets_its_player_in(tmp_path):
    key = command("token", "--new-key").output
    (tmp_path / "key").write_text(key)
    options = "--log-level", "debug", "--idle-exit-s", 0.1
    with serve_command(*options, FORETICK_TOKEN_KEY=key) as server:
        address = server.expect("Tokens must name").rstrip(".")
        assert address == bare(server.expect("Invite:"))
        options = "--client-id", 5, "--name", "Ann", "--token-key-file", tmp_path / "key"
        time.sleep(0.3)  # a server that nobody has come to yet is not idle
        with ft.join(Walk, token=command("token", address, *options).output) as client:
            play(client, until=lambda: client.player.name == "Ann")
        assert server.wait() == 0
    assert key.strip() not in server.output and "has been empty" in server.output


def test_server_takes_a_standard_backend_s_token_of_the_lifetime_that_it_was_given(monkeypatch):
    key = "ab" * 32
    monkeypatch.setattr("foretick.transport.netcode.tokens._MARK", b"a studio")
    with serve_command("--token-lifetime-s", 60, FORETICK_TOKEN_KEY=key) as server:
        address = bare(server.expect("Invite:"))
        time.sleep(1)  # such a token counts in whole seconds
        ft.join(Walk, token=ft.issue_token(key, address, client_id=1, lifetime_s=60)).close()
        assert "refused" not in server.output


def test_game_that_raises_is_logged_and_its_players_are_told():
    with serve_command("--set", "fault=step") as server:
        client = ft.join(Walk, server.expect("Invite:"))
        client.update(Keys(tap=True))
        assert last_words(client).endswith("its game failed: ZeroDivisionError.")
        assert server.wait() == 1
    assert server.output.count("Traceback") == 1 and "the secret was 0" in server.output


@needs_posix
def test_inputs_that_waited_through_a_stall_are_not_applied():
    with serve_command() as server, ft.join(Walk, server.expect("Invite:")) as client:
        play(client, seconds=0.3)
        server.process.send_signal(signal.SIGSTOP)
        play(client, seconds=0.3)
        for _ in range(3):
            client.update(Keys(tap=True))
            play(client, seconds=0.1)
        play(client, seconds=1.6)
        server.process.send_signal(signal.SIGCONT)
        play(client, keys=Keys(move=1), until=lambda: own(client).x >= 10)
        assert own(client).taps == 0 and "stalled" in server.output


def test_busy_port_is_one_sentence_and_a_failure():
    with silent_port() as (ip, port):
        assert "already in use" in complaint("serve", WALK, "--address", f"{ip}:{port}")


@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        (["--address", "127.0.0.1:99999"], {}, "99999 is not a port"),
        (["--max-players", "0"], {}, "max_players must be"),
        (["--password-file", "no/such/file"], {}, "Cannot read no.such.file"),
        ([], {"FORETICK_PASSWORD": ""}, "FORETICK_PASSWORD is empty"),
        ([], {"FORETICK_TOKEN_KEY": "hunter2"}, r"^A token key in text is 64 hex digits\.$"),
        (["--token-lifetime-s", "0"], {}, "token_lifetime_s must be"),
        (["--agones"], {}, "AGONES_SDK_HTTP_PORT"),
        (["--metrics", "127.0.0.1:x"], {}, "is not an address"),
    ],
)
def test_bad_option_is_one_sentence(options, variables, words):
    assert re.search(words, complaint("serve", WALK, "--address", HERE, *options, **variables))


def test_token_needs_a_key_an_address_and_a_client():
    key = {"FORETICK_TOKEN_KEY": "ab" * 32}
    assert "--new-key" in complaint("token", "127.0.0.1", "--client-id", 1)
    assert "--client-id" in complaint("token", "127.0.0.1", **key)
    assert "can reach" in complaint("token", "0.0.0.0", "--client-id", 1, **key)
