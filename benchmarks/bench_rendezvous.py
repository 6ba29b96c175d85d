"""One rendezvous with 5,000 waiting hosts: its memory, and the joins that it serves in a second.

Hosts and guests speak its protocol from many loopback addresses, under the usual limits. That takes
Linux, so it is skipped elsewhere.
"""

import asyncio
import itertools
import secrets
import socket
import sys
from pathlib import Path

from websockets.asyncio.client import ClientConnection, connect

from benchmarks.figures import Figure
from foretick.runtime.online import signalling
from foretick.runtime.online.signalling import Lookup, Register, RelayOffer
from tests.online.rig import RendezvousProgram, cpu_s

HOSTS = 5000
ROUNDS = 3
JOINS = 2000  # in each round, in which as many hosts also leave and are replaced
AT_ONCE = 50
SOURCES = 1000
ADDRESSES = (("127.0.0.1", 7777),)  # they are only passed on


def run(data: Path | None) -> list[Figure]:
    if sys.platform != "linux":
        return []
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with RendezvousProgram("--turn", "127.0.0.1") as service:
        return asyncio.run(Crowd(service).measure())


class Crowd:
    def __init__(self, service: RendezvousProgram) -> None:
        self.service = service
        self.sources = itertools.cycle(
            f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(SOURCES)
        )
        self.hosts: list[tuple[ClientConnection, str]] = [None] * HOSTS

    async def measure(self) -> list[Figure]:
        empty_mb = self.memory_mb()
        await in_batches(self.host, HOSTS)
        full_mb, sizes_mb, joining_s = self.memory_mb(), [], 0.0
        for _ in range(ROUNDS):
            before = cpu_s(self.service)
            await in_batches(self.join, JOINS)
            joining_s += cpu_s(self.service) - before
            await in_batches(self.host, JOINS)
            sizes_mb.append(self.memory_mb())
        before = cpu_s(self.service)
        await asyncio.sleep(5)
        await in_batches(lambda n: self.hosts[n][0].ping(), HOSTS)  # as each does every 5 s
        await asyncio.sleep(1)
        waiting = (cpu_s(self.service) - before) / 5
        for websocket, _ in self.hosts:
            websocket.transport.abort()
        return [
            Figure("memory with no hosts", empty_mb, "MB"),
            Figure(f"memory with {HOSTS:,} hosts", full_mb, "MB"),
            Figure("growth after the first round", sizes_mb[-1] / sizes_mb[0], at_most=1.02),
            Figure("joins in a second of its CPU", ROUNDS * JOINS / joining_s),
            Figure("its share of a core while they wait", 100 * waiting, "%"),
        ]

    async def host(self, number: int) -> None:
        if self.hosts[number] is not None:
            await self.hosts[number][0].close()
        register = Register("a" * 20, secrets.token_hex(16), ADDRESSES, ADDRESSES, "")
        websocket = await self.say(register)
        self.hosts[number] = websocket, signalling.decode(await websocket.recv()).code

    async def join(self, number: int) -> None:
        host, code = self.hosts[number]
        guest = await self.say(Lookup(code, "", secrets.token_hex(12), ADDRESSES, ADDRESSES))
        offer = RelayOffer(signalling.decode(await host.recv()).token, ADDRESSES[0], "")
        await host.send(signalling.encode(offer))
        await guest.recv()
        assert signalling.decode(await guest.recv()) == offer
        await guest.close()

    async def say(self, signal: signalling.Signal) -> ClientConnection:
        host, port = self.service.address.split(":")
        tcp = socket.create_connection((host, int(port)), source_address=(next(self.sources), 0))
        websocket = await connect(self.service.url, sock=tcp, proxy=None, ping_interval=None)
        await websocket.recv()
        await websocket.send(signalling.encode(signal))
        return websocket

    def memory_mb(self) -> float:
        status = Path(f"/proc/{self.service.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1000


async def in_batches(work, count: int) -> None:
    for first in range(0, count, AT_ONCE):
        await asyncio.gather(*map(work, range(first, first + AT_ONCE)))
