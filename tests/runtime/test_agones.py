"""`foretick serve --agones`, against a mock sidecar and against Agones' own.

FORETICK_AGONES_SDK_SERVER names Agones' `sdk-server` program, which is run with `--local`.
"""

import contextlib
import http.server
import json
import os
import signal
import socket
import subprocess
import threading
import time

import pytest

import foretick as ft
from foretick.runtime.ops import agones
from tests.runtime.games import Keys, Walk
from tests.runtime.rig import PATIENCE_S, bare, last_words, needs_posix, play, serve_command

GAME_SERVER = """
apiVersion: agones.dev/v1
kind: GameServer
metadata: {{name: test}}
status:
  state: Scheduled
  address: 127.0.0.1
  ports: [{{name: game, port: {port}}}]
  counters:
    players: {{count: 0, capacity: 1}}
"""


def free_port(kind):
    with socket.socket(socket.AF_INET, kind) as placeholder:
        placeholder.bind(("127.0.0.1", 0))
        return placeholder.getsockname()[1]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Mock(http.server.HTTPServer):
    """Refuses connections until `start`, then has no address for its first two answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.state = "Scheduled"
        self.requests = []

    def start(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def bodies(self, request):
        return [body for each, body in self.requests if each == request]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        mock.requests.append((f"{self.command} {self.path}", body))
        status = {"state": mock.state}
        if len(mock.requests) > 2:
            ports = [{"name": "other", "port": 1}, {"name": "game", "port": 7042}]
            status |= {"address": "127.0.0.9", "ports": ports}
        first_ready = self.path == "/ready" and len(mock.bodies("POST /ready")) == 1
        self.send_response(503 if first_ready else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"status": status}).encode())

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def mock():
    with Mock() as sidecar:
        yield sidecar


def test_life_cycle_with_a_mock_that_starts_late(mock):
    options = "--agones", "--max-players", 5, "--idle-exit-s", 0.1
    with serve_command(*options, AGONES_SDK_HTTP_PORT=str(mock.server_port)) as server:
        time.sleep(1)
        mock.start()
        invite = server.expect("Invite:")
        server.expect("is ready")
        mock.state = "Allocated"  # and nobody comes
        assert server.wait() == 0
    mock.shutdown()
    assert bare(invite) == "127.0.0.9:7042"
    assert mock.bodies("POST /ready") == ["{}"] * 2 and set(mock.bodies("POST /health")) == {"{}"}
    assert json.loads(mock.bodies("PUT /metadata/annotation")[0])["value"] == invite
    assert mock.bodies("PATCH /v1beta1/counters/players") == ['{"count": 0, "capacity": 5}']
    assert mock.requests[-1] == ("POST /shutdown", "{}")


def test_players_are_counted_and_health_stops_when_the_ticks_do(mock):
    mock.start()
    options = "--agones", "--set", "fault=hang"
    with serve_command(*options, AGONES_SDK_HTTP_PORT=str(mock.server_port)) as server:
        with ft.join(Walk, server.expect("Serving Walk on").split(". ")[0]) as client:
            play(client, until=lambda: any('"count": 1' in body for _, body in mock.requests))
            client.update(Keys(tap=True))
            play(client, seconds=1.5 * agones.REPORT_EVERY_S)
            beats = len(mock.bodies("POST /health"))
            play(client, seconds=1.5 * agones.REPORT_EVERY_S)
        assert len(mock.bodies("POST /health")) == beats > 0
    mock.shutdown()


@pytest.mark.parametrize(
    ("addresses", "host"),
    [
        ([("ExternalDNS", "node.example"), ("ExternalIP", "203.0.113.7")], "203.0.113.7"),
        ([("ExternalIP", "2001:db8::7"), ("ExternalIP", "203.0.113.7")], "203.0.113.7"),
        ([("InternalIP", "10.0.0.7"), ("ExternalIP", "2001:db8::7")], "2001:db8::7"),
        ([("InternalIP", "10.0.0.7")], "node.example"),
    ],
)
def test_public_address_is_the_node_s_external_ip_if_it_has_one(monkeypatch, addresses, host):
    status = {"address": "node.example", "ports": [{"name": "game", "port": 7042}]}
    status["addresses"] = [{"type": kind, "address": address} for kind, address in addresses]
    monkeypatch.setenv("AGONES_SDK_HTTP_PORT", "9358")
    monkeypatch.setattr(agones.Sidecar, "request", lambda *_: {"status": status})
    assert agones.Sidecar().public_address() == (host, 7042)


def test_sidecar_that_never_starts_is_one_sentence(mock, monkeypatch):
    monkeypatch.setenv("AGONES_SDK_HTTP_PORT", str(mock.server_port))
    monkeypatch.setattr(agones, "START_S", 0.1)
    with pytest.raises(OSError, match=r"^The Agones sidecar on port \d+ was not ready"):
        agones.Sidecar().public_address()


@contextlib.contextmanager
def real_sidecar(folder, http_port, game_port):
    (folder / "gameserver.yaml").write_text(GAME_SERVER.format(port=game_port))
    command = [os.environ["FORETICK_AGONES_SDK_SERVER"], "--local", "--address=127.0.0.1"]
    command += [f"--http-port={http_port}", f"--grpc-port={free_port(socket.SOCK_STREAM)}"]
    command += [f"--file={folder / 'gameserver.yaml'}"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()


@needs_posix
@pytest.mark.skipif("FORETICK_AGONES_SDK_SERVER" not in os.environ, reason="no sdk-server is named")
def test_life_cycle_with_agones_own_sdk_server(tmp_path, monkeypatch):
    http_port, game_port = free_port(socket.SOCK_STREAM), free_port(socket.SOCK_DGRAM)
    monkeypatch.setenv("AGONES_SDK_HTTP_PORT", str(http_port))
    sidecar, key = agones.Sidecar(), os.urandom(32)

    def players():
        return sidecar.status()["counters"]["players"]

    options = "--agones", "--max-players", 5
    address = f"127.0.0.1:{game_port}"
    with serve_command(*options, address=address, FORETICK_TOKEN_KEY=key.hex()) as server:
        time.sleep(2)
        with real_sidecar(tmp_path, http_port, game_port):
            invite = server.expect("Invite:")
            eventually(lambda: sidecar.status()["state"] == "Ready")
            annotations = sidecar.request("GET", "/gameserver")["object_meta"]["annotations"]
            assert annotations["agones.dev/sdk-invite"] == invite

            sidecar.request("POST", "/allocate")
            token = ft.issue_token(key, sidecar.public_address(), client_id=1)
            client = ft.join(Walk, token=token)
            play(client, until=lambda: players() == {"count": "1", "capacity": "5"})
            assert sidecar.status()["state"] == "Allocated"

            server.process.send_signal(signal.SIGTERM)
            assert last_words(client) == "The server was shut down."
            assert server.wait() == 0 and sidecar.status()["state"] == "Shutdown"
    assert (tmp_path / "log").read_text().count("Health Ping Received") >= 2
    assert "WARNING" not in server.output
