"""Servers on threads and in processes, all on loopback, and a loop that plays against them."""

import contextlib
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import foretick as ft
from tests.runtime.games import Keys, Walk, Walker

ROOT = Path(__file__).parents[2]
HERE = "127.0.0.1:0"
WALK = "tests.runtime.games:Walk"
PATIENCE_S = 20


def _has_ipv6():
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as udp:
        udp.bind(("::1", 0))
        return True
    return False


needs_ipv6 = pytest.mark.skipif(not _has_ipv6(), reason="this machine has no ::1")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
needs_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows has this")


@contextlib.contextmanager
def served(game=None, address=HERE, **options):
    """`ft.serve` on a thread. Yields the invite."""
    invites, stop = queue.SimpleQueue(), threading.Event()
    options |= {"on_ready": invites.put, "stop": stop}
    thread = threading.Thread(target=ft.serve, args=(game or Walk(), address), kwargs=options)
    thread.start()
    try:
        yield invites.get(timeout=PATIENCE_S)
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def silent_port():
    """An address that is ours, and where nothing answers."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        yield udp.getsockname()


def bare(invite):
    return invite.partition("/")[0]


def port_of(invite):
    return int(bare(invite).rpartition(":")[2])


def play(*clients, seconds=None, until=None, keys=None):
    """Updates the clients for some seconds, or until a condition holds."""
    deadline = time.monotonic() + (seconds or PATIENCE_S)
    while time.monotonic() < deadline:
        for client in clients:
            client.update(keys or Keys())
        if until is not None and until():
            return
        time.sleep(1 / 120)
    assert until is None, "the condition never came to hold"


def own(client):
    """The client's walker, as the server last told it."""
    return client.confirmed.mine(Walker) or Walker()


def last_words(client):
    with pytest.raises(ft.Disconnected) as caught:
        play(client, seconds=PATIENCE_S)
    return str(caught.value)


def environment(**more):
    inherited = {name: value for name, value in os.environ.items() if "FORETICK_" not in name}
    path = os.pathsep.join([str(Path(ft.__file__).parents[1]), str(ROOT)])
    return inherited | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1", "COLUMNS": "500"} | more


def run(*arguments, stdin="", cwd=ROOT, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**variables),
        timeout=3 * PATIENCE_S,
    )


class Program(contextlib.AbstractContextManager):
    """A running Python program, whose output is read by line."""

    def __init__(self, *arguments, prefix=(), **variables):
        self.process = subprocess.Popen(
            [*prefix, sys.executable, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=ROOT,
            env=environment(**variables),
        )
        self.output = ""
        self._lines = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def expect(self, text):
        """What follows `text`, on the next line that has it."""
        with contextlib.suppress(queue.Empty):
            while (line := self._lines.get(timeout=PATIENCE_S)) is not None:
                if text in line:
                    return line.partition(text)[2].strip()
        pytest.fail(f"{text!r} never came:\n{self.output}")

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)

    def wait(self):
        code = self.process.wait(PATIENCE_S)
        self._reader.join(PATIENCE_S)
        return code

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        self.process.stdin.close()

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self.output += line
                self._lines.put(line)
        self._lines.put(None)


def serve_command(*options, game=WALK, address=HERE, **more):
    return Program("-m", "foretick", "serve", game, "--address", address, *options, **more)
