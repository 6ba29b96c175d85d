"""The rendezvous, the relay, hosts and guests, on loopback or on an `Internet`."""

import contextlib
import queue
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import foretick as ft
from tests.online.network import SERVER, Unavailable
from tests.runtime.games import Keys, Walk
from tests.runtime.rig import HERE, PATIENCE_S, ROOT, Program, own, play, served

SECRET = "the secret that signs leases"
TURN_SECRET = "the-secret-that-coturn-shares"
URL = f"ws://{SERVER}:7700"


class RendezvousProgram(Program):
    def __init__(self, *options, address=HERE, secret=SECRET):
        variables = {"FORETICK_TURN_SECRET": TURN_SECRET}
        variables |= {"FORETICK_RENDEZVOUS_SECRET": secret} if secret else {}
        super().__init__(
            "-m", "foretick", "rendezvous", "--address", address, *options, **variables
        )
        self.url = self.expect("Rendezvous: ")
        self.address = self.url.removeprefix("ws://")


def rendezvous_on(internet, *options):
    with internet.server.entered():
        return RendezvousProgram(*options, address=f"{SERVER}:7700")


def lifetimes(seconds):
    names = "max-allocate-lifetime", "permission-lifetime", "channel-lifetime", "stale-nonce"
    return [f"{name}={seconds}" for name in names]


@contextlib.contextmanager
def coturn_on(internet, *settings, secret=TURN_SECRET):
    """With the configuration that is deployed. A setting replaces the line of the same name."""
    if not shutil.which("turnserver"):
        raise Unavailable("it needs coturn")
    replaced = {setting.partition("=")[0] for setting in settings}
    deployed = (ROOT / "deploy/rendezvous/turnserver.conf").read_text().splitlines()
    lines = [line for line in deployed if line.partition("=")[0] not in replaced]
    lines += [*settings, f"static-auth-secret={secret}", f"listening-ip={SERVER}"]
    with tempfile.TemporaryDirectory() as folder, internet.server.entered():
        file = Path(folder, "turnserver.conf")
        file.write_text("\n".join(lines) + "\n")
        command = ["turnserver", "-c", file, "--pidfile=", f"--db={folder}/db"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            wait_until(lambda: ":0D96 " in Path("/proc/thread-self/net/udp").read_text())
            yield process
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def hosted(url=URL, machine=None, game=None, **options):
    """`ft.serve` on a thread. Yields the queue of its codes."""
    codes = queue.SimpleQueue()
    options |= {"rendezvous": url, "on_code": codes.put}
    with contextlib.ExitStack() as stack:
        with machine.entered() if machine else contextlib.nullcontext():
            stack.enter_context(served(game, ":0" if machine else HERE, **options))
        yield codes


class Guest(contextlib.AbstractContextManager):
    """A client that does all its work on one machine."""

    def __init__(self, machine, code, game=Walk, **options):
        self._machine = machine
        with machine.entered():
            self._client = ft.join(game, code, rendezvous=URL, **options)

    def update(self, keys):
        with self._machine.entered():
            return self._client.update(keys)

    def __getattr__(self, name):
        return getattr(self._client, name)

    def __exit__(self, *_):
        self._client.close()


def walk(*clients):
    """Plays until the server has moved each one's walker on."""
    goals = {client: own(client).x + 3 for client in clients}
    play(*clients, keys=Keys(move=1), until=lambda: all(own(c).x >= x for c, x in goals.items()))


def best_path(*kinds):
    return "relay" if "randomising" in kinds and "open" not in kinds else "direct"


def cpu_s(program):
    threads = Path(f"/proc/{program.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def wait_until(condition, seconds=PATIENCE_S):
    """Returns how long it took."""
    began = time.monotonic()
    while not condition():
        assert time.monotonic() - began < seconds, "the condition never came to hold"
        time.sleep(0.01)
    return time.monotonic() - began
