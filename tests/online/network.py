"""A small internet in Linux network namespaces, with no route out.

A thread that has entered a `Machine` makes its sockets, threads and processes there. The namespaces
have no names, so they go with this process however it ends.
"""

import collections
import contextlib
import ctypes
import itertools
import os
import select
import shutil
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

SERVER, SERVER_V6 = "203.0.113.1", "2001:db8::1"
ROUTERS = {
    "open": (),
    "preserving": ("",),
    "randomising": ("fully-random",),
    "stacked": ("", ""),
}

# As a home router does, it drops what was not asked for.
RULES = """
table inet router {{
    chain out {{
        type nat hook postrouting priority srcnat; meta nfproto ipv4 oif wan masquerade {ports};
    }}
    chain in {{ type filter hook input priority filter; meta nfproto ipv4 iif wan drop; }}
    chain through {{ type filter hook forward priority filter; iif wan ct state new drop; }}
}}
"""
_CLONE_NEWNET = 0x40000000
_OWN_NAMESPACE = "/proc/thread-self/ns/net"
_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


class Unavailable(Exception):
    pass


def _call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise Unavailable(f"namespaces cannot be used: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def _coming_back():
    with open(_OWN_NAMESPACE) as before:
        _call("setns", before.fileno(), _CLONE_NEWNET)  # so that a way back is certain
        try:
            yield
        finally:
            _call("setns", before.fileno(), _CLONE_NEWNET)


class Machine:
    def __init__(self, stack):
        with _coming_back():
            _call("unshare", _CLONE_NEWNET)
            self._namespace = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        stack.callback(os.close, self._namespace)
        self.path = f"/proc/{os.getpid()}/fd/{self._namespace}"
        self.router = None
        self.public_ip = None
        self.ip("link set lo up")
        self.set("ipv6/conf/default/accept_dad", 0)

    @contextlib.contextmanager
    def entered(self):
        with _coming_back():
            _call("setns", self._namespace, _CLONE_NEWNET)
            yield

    def run(self, *command, stdin=""):
        with self.entered():
            return subprocess.check_output(command, input=stdin, text=True)

    def ip(self, *lines):
        self.run("ip", "-batch", "-", stdin="\n".join(lines) + "\n")

    def nft(self, rules):
        self.run("nft", "-f", "-", stdin=rules)

    def set(self, setting, value):
        with self.entered(), contextlib.suppress(FileNotFoundError):  # there may be no IPv6
            Path("/proc/sys/net", setting).write_text(str(value))


class Internet(contextlib.ExitStack):
    """A hub with a `server` on it. The round trip between any two of its lines is `rtt_ms`."""

    def __init__(self, rtt_ms=0):
        super().__init__()
        self._delay_s = rtt_ms / 4000
        self._numbers = itertools.count(1)

    def __enter__(self):
        if sys.platform != "linux" or not (shutil.which("ip") and shutil.which("nft")):
            raise Unavailable("it needs Linux, iproute2 and nftables")
        self._hub = Machine(self)
        # From here on, even a slip cannot send anything from the real machine.
        self.enter_context(self._hub.entered())
        self._hub.ip("link add name hub type bridge", "link set hub up")
        self.server = self.home("open")
        return self

    def home(self, kind):
        """A machine behind that kind of router. All homes use the same private addresses."""
        machine, number = Machine(self), next(self._numbers)
        self._plug_in(machine, number)
        for depth, ports in enumerate(ROUTERS[kind]):
            machine.ip(
                "link add name lan type bridge",
                f"address add 198.18.{depth}.1/24 dev lan",
                "link set lan up",
            )
            machine.set("ipv4/ip_forward", 1)
            machine.nft(RULES.format(ports=ports))
            machine = self._behind(machine, depth, 2)
        machine.public_ip = f"203.0.113.{number}"
        return machine

    def housemate(self, machine, number=3):
        """Another machine behind the same single router."""
        return self._behind(machine.router, 0, number)

    def give_ipv6(self, *machines):
        """To machines behind single routers, which still drop what was not asked for."""
        for machine, other in itertools.permutations(machines, 2):
            n = other.public_ip.rpartition(".")[2]
            machine.router.ip(f"route add 2001:db8:{n}::/64 via 2001:db8::{n} dev wan onlink")
        for machine in machines:
            n = machine.public_ip.rpartition(".")[2]
            machine.router.set("ipv6/conf/all/forwarding", 1)
            machine.router.ip(
                f"address add 2001:db8::{n}/64 dev wan", f"address add 2001:db8:{n}::1/64 dev lan"
            )
            machine.ip(
                f"address add 2001:db8:{n}::2/64 dev wan", f"route add default via 2001:db8:{n}::1"
            )

    def change_address(self, machine):
        """Its provider gives its single router another address, which ends every mapping."""
        old, machine.public_ip = machine.public_ip, f"203.0.113.{next(self._numbers)}"
        machine.router.ip(
            f"address delete {old}/24 dev wan", f"address add {machine.public_ip}/24 dev wan"
        )

    def _behind(self, router, depth, number):
        machine = Machine(self)
        machine.router = router
        router.ip(
            f"link add name port{number} type veth peer name wan netns {machine.path}",
            f"link set port{number} master lan up",
        )
        machine.ip(
            f"address add 198.18.{depth}.{number}/24 dev wan",
            "link set wan up",
            f"route add default via 198.18.{depth}.1",
        )
        return machine

    def _plug_in(self, machine, number):
        line = f"line{number}"
        if self._delay_s:
            self._delay_between(self._tap(self._hub, line), self._tap(machine, "wan"))
        else:
            self._hub.ip(f"link add name {line} type veth peer name wan netns {machine.path}")
        self._hub.ip(f"link set {line} master hub up")
        machine.ip(f"address add 203.0.113.{number}/24 dev wan", "link set wan up")

    def _tap(self, machine, name):
        import fcntl

        with machine.entered():
            tap = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH", name.encode(), _TAP_WITHOUT_HEADER))
        self.callback(os.close, tap)
        return tap

    def _delay_between(self, one, other):
        """A thread stands in for netem, which not every kernel has."""
        frames, stop = collections.deque(), threading.Event()

        def carry():
            while not stop.is_set():
                wait_s = max(0, frames[0][0] - time.monotonic()) if frames else 0.1
                for tap in select.select([one, other], [], [], wait_s)[0]:
                    due = time.monotonic() + self._delay_s
                    frames.append((due, other if tap == one else one, os.read(tap, 2048)))
                while frames and frames[0][0] <= time.monotonic():
                    with contextlib.suppress(OSError):  # that end is not up yet
                        os.write(*frames.popleft()[1:])

        thread = threading.Thread(target=carry)
        thread.start()
        self.callback(thread.join)
        self.callback(stop.set)
