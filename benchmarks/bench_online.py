"""Join codes through Linux's NATs and the real coturn, in network namespaces with no route out.

It needs root, iproute2, nftables and coturn, and is skipped without them.
"""

import contextlib
import itertools
import random
import re
import time
from collections import Counter
from pathlib import Path

import foretick as ft
from benchmarks.figures import Figure
from foretick.arena import Arena
from foretick.arena.state import Controls
from tests.online.network import ROUTERS, SERVER, Internet, Unavailable
from tests.online.rig import (
    URL,
    Guest,
    best_path,
    coturn_on,
    cpu_s,
    hosted,
    lifetimes,
    rendezvous_on,
    wait_until,
    walk,
)
from tests.runtime.games import Keys, Walk
from tests.runtime.rig import WALK, Program, serve_command, served

RTT_MS = 50
GUESTS = 7
LIFETIME_S = 5
COST_S = 15  # one round of renewals

# In a new process, so that loading the libraries counts. It also tells its wait for a free core.
JOIN = f"""
import sys, time, foretick as ft
from tests.runtime.games import Keys, Walk
waited = lambda: int(open("/proc/self/schedstat").read().split()[1]) / 1e9
waited_before, began = waited(), time.perf_counter()
with ft.join(Walk, sys.argv[1], rendezvous="{URL}") as client:
    client.update(Keys())
    print("playing", client.stats.path, time.perf_counter() - began, waited() - waited_before)
"""

# The relay's packets are told apart by its ports, and channel data by its first two bits.
COUNTERS = """
table ip traffic {
    chain in {
        type filter hook input priority filter;
        udp dport 3478 counter comment "host_all";
        udp dport 3478 @th,64,2 1 counter comment "host_data";
        udp dport 49152-50151 counter comment "guests";
    }
    chain out {
        type filter hook output priority filter;
        udp sport 3478 counter comment "host_all";
        udp sport 3478 @th,64,2 1 counter comment "host_data";
        udp sport 49152-50151 counter comment "guests";
        udp sport { 3478, 49152-50151 } counter comment "sent";
    }
}
"""


def run(data: Path | None) -> list[Figure]:
    try:
        return [*joining(), *recovering(), *renewing(), *costs(), *listing()]
    except Unavailable:
        return []


def joining() -> list[Figure]:
    times: dict[str, list[float]] = {"direct": [], "relay": [], "lan": []}
    net_times: dict[str, list[float]] = {"direct": [], "relay": [], "lan": []}
    best = 0
    with Internet(RTT_MS) as net, coturn_on(net), rendezvous_on(net, "--turn", SERVER):
        homes = {kind: net.home(kind) for kind in ROUTERS}
        for host_kind, guest_kind in itertools.product(ROUTERS, ROUTERS):
            with hosted(machine=net.home(host_kind)) as codes:
                path, seconds, waited_s = timed_join(homes[guest_kind], codes.get())
            times[path].append(seconds)
            net_times[path].append(seconds - waited_s)
            best += path == best_path(host_kind, guest_kind)
        with hosted(machine=homes["preserving"]) as codes:
            path, *_ = timed_join(net.housemate(homes["preserving"]), codes.get())
    return [
        Figure("pairs of routers that play, by the best path there is", best, at_least=16),
        Figure("of those, direct", len(times["direct"])),
        Figure("from code to playing, direct, at worst", max(times["direct"]), "s", at_most=1.5),
        Figure("from code to playing, relayed, at worst", max(times["relay"]), "s", at_most=2.5),
        Figure("direct, less the guest's wait for a core", max(net_times["direct"]), "s"),
        Figure("relayed, less the same", max(net_times["relay"]), "s"),
        Figure("housemates who take the LAN", path == "lan", at_least=1),
    ]


def timed_join(machine, code: str) -> tuple[str, float, float]:
    with machine.entered(), Program("-c", JOIN, code) as guest:
        path, seconds, waited_s = guest.expect("playing").split()
    return path, float(seconds), float(waited_s)


def recovering() -> list[Figure]:
    with Internet(RTT_MS) as net, coturn_on(net), contextlib.ExitStack() as stack:
        host, home, other = (net.home("randomising") for _ in range(3))
        with rendezvous_on(net, "--turn", SERVER):
            code = stack.enter_context(hosted(machine=host)).get()
            guest = stack.enter_context(Guest(home, code))
        outages = play([guest], 3)
        stack.enter_context(rendezvous_on(net, "--turn", SERVER))
        began, late = time.monotonic(), None
        while late is None and time.monotonic() - began < 20:
            play([guest], 0.5)
            with contextlib.suppress(ft.Disconnected):
                late = stack.enter_context(Guest(other, code))
        back_s = time.monotonic() - began

        def move(machine) -> float:
            play([guest, late], 1)
            net.change_address(machine)
            began = time.monotonic()
            play([guest, late], 0.3)  # what was on its way does not count
            walk(guest, late)
            assert len(guest.confirmed.players) == 2 and guest.stats.path == "relay"
            return time.monotonic() - began

        return [
            Figure("frames out of touch while the rendezvous is down", outages, at_most=0),
            Figure(
                "from its restart until a guest is in by the same code", back_s, "s", at_most=10
            ),
            Figure(
                "a relayed guest plays on after its address changes", move(home), "s", at_most=5
            ),
            Figure("the same, after the host's does", move(host), "s"),
        ]


def renewing() -> list[Figure]:
    options = "--turn", SERVER, "--turn-lifetime-s", LIFETIME_S
    with (
        Internet(RTT_MS) as net,
        coturn_on(net, *lifetimes(LIFETIME_S)),
        rendezvous_on(net, *options),
        hosted(machine=net.home("randomising")) as codes,
        contextlib.ExitStack() as stack,
    ):
        guests = join_all(stack, net.home("randomising"), codes.get(), Walk)
        outages = play(guests, 3 * LIFETIME_S + 1)
        relayed = sum(guest.stats.path == "relay" for guest in guests)
    return [
        Figure("guests on the relay after three lifetimes", relayed, at_least=GUESTS),
        Figure("their frames out of touch", outages, at_most=0),
    ]


def costs() -> list[Figure]:
    """Two servers run side by side: one through the relay, and one with no rendezvous at all."""
    figures = []
    for game, name in (Arena, "foretick.arena:Arena"), (Walk, WALK):
        with (
            Internet() as net,
            coturn_on(net),
            rendezvous_on(net, "--turn", SERVER),
            contextlib.ExitStack() as stack,
        ):
            home = net.home("randomising")
            with net.home("randomising").entered():
                relayed = serve_command("--rendezvous", URL, game=name, address=":7777")
                stack.enter_context(relayed)
            with (machine := net.home("open")).entered():
                direct = stack.enter_context(serve_command(game=name, address=":7777"))
            direct.expect("Invite: ")
            guests = join_all(stack, home, relayed.expect("Code: "), game)
            guests += join_all(stack, home, f"{machine.public_ip}:7777", game)
            play(guests, 3)
            net.server.nft(COUNTERS)
            before = cpu_s(relayed), cpu_s(direct)
            play(guests, COST_S)
            ratio = (cpu_s(relayed) - before[0]) / (cpu_s(direct) - before[1])
            listed = net.server.run("nft", "list", "ruleset")
        packets, size = Counter(), Counter()
        for count, total, meter in re.findall(r'packets (\d+) bytes (\d+) comment "(\w+)"', listed):
            packets[meter] += int(count)
            size[meter] += int(total)
        added = size["host_data"] / packets["host_data"] - size["guests"] / packets["guests"]
        renewals = size["host_all"] - size["host_data"]
        hourly_mb = size["sent"] / GUESTS / COST_S * 3600 / 1e6
        what = f"{game.__name__}, {GUESTS} relayed guests:"
        figures += [
            Figure(f"{what} bytes added to a packet", round(added, 1), at_most=4),
            Figure(f"{what} renewals", renewals / COST_S, "bytes/s"),
            Figure(f"{what} the host's CPU over direct", ratio, at_most=1.2),
            Figure(f"{what} sent by the relay for a player-hour", hourly_mb, "MB"),
        ]
    return figures


def listing() -> list[Figure]:
    listed, gone = [], []
    with Internet() as net:
        host = net.home("preserving")
        for looker, head_start_s in itertools.product((host, net.housemate(host)), (None, 0, 2)):
            with looker.entered(), contextlib.ExitStack() as search_stack:
                if head_start_s is None:  # the search is already under way
                    search = search_stack.enter_context(ft.discover(Walk))
                    time.sleep(3)
                with host.entered(), served(address=":0", announce="Ann's"), looker.entered():
                    if head_start_s is not None:
                        time.sleep(head_start_s)
                        search = search_stack.enter_context(ft.discover(Walk))
                    listed.append(wait_until(lambda s=search: s.matches))
                gone.append(wait_until(lambda s=search: not s.matches))
    return [
        Figure("until a LAN match is listed, at worst", max(listed), "s", at_most=1),
        Figure("from its stop until it is gone, at worst", max(gone), "s", at_most=5),
    ]


def join_all(stack: contextlib.ExitStack, machine, address: str, game) -> list[Guest]:
    guests: list[Guest] = []
    for _ in range(GUESTS):
        guests.append(stack.enter_context(Guest(machine, address, game, prediction="off")))
        while play(guests, 0.2):  # a join blocks, so the others have been silent meanwhile
            pass
    return guests


def play(guests: list[Guest], seconds: float) -> int:
    """Returns the frames in which a guest was out of touch."""
    chance, outages, began = random.Random(1), 0, time.monotonic()
    for frame in itertools.count():
        if time.monotonic() - began > seconds:
            return outages
        for number, guest in enumerate(guests):
            move = (frame // 20 + number) % 3 - 1
            if isinstance(guest.game, Arena):
                fire = chance.random() < 0.02
                guest.update(Controls(move_x=move, move_y=-move, aim=frame * 3 % 360, fire=fire))
            else:
                guest.update(Keys(move=move))
            outages += guest.status != "playing"
        time.sleep(max(0.0, began + (frame + 1) / 60 - time.monotonic()))
    raise AssertionError
