"""Clients that share their inputs in the lab, and cheats that tamper with what one sends."""

import itertools
import random
from collections.abc import Callable

from foretick import lab
from foretick.wire.bits import Writer
from foretick.wire.peers import HintPacket, read_hints, write_hints
from foretick.world.layout import row_of, words_of

FRAME_S = 1 / 60
FAR = lab.Link(rtt_ms=200)

Cheat = Callable[[HintPacket], HintPacket | bytes | None]


class Party:
    """`scripts` give each player's controls by the time. `watch` is called with every view."""

    def __init__(self, game, scripts, *, link=FAR, direct=FAR, share=True, seed=1, **options):
        self.match = lab.Match(game, seed, share_inputs=share)
        self.scripts = list(scripts)
        self.clients = [
            self.match.join(f"P{number}", link=link, share_inputs=share, **options)
            for number in range(len(self.scripts))
        ]
        for one, other in itertools.combinations(self.clients, 2):
            self.match.link(one, other, direct)
        self.watch = lambda client, view: None
        self.frames = 0

    @property
    def seconds(self) -> float:
        return self.frames * FRAME_S

    def play(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """Returns how long it played."""
        began = self.seconds
        for _ in range(round(seconds / FRAME_S)):
            if until():
                break
            for client, script in zip(self.clients, self.scripts, strict=True):
                self.watch(client, client.update(script(self.seconds)))
            self.match.advance(FRAME_S)
            self.frames += 1
        return self.seconds - began


def states(client) -> list[str]:
    return [peer.state for peer in client.peers]


def tamper(client, cheat: Cheat) -> None:
    """From now on, the client's hint packets pass through `cheat`. `None` sends nothing."""
    manager = client._peer_manager
    local, open_session = manager._local, manager._open

    def intercept(link) -> None:
        def send(payload: bytes, now: float) -> None:
            packet = cheat(read_hints(payload, local.time_sync.tick, local.codebook))
            if isinstance(packet, HintPacket) and packet.rows:
                out = Writer()
                write_hints(out, packet, local.codebook)
                packet = out.finish()
            if isinstance(packet, bytes):
                type(link).send(link, packet, now)

        link.send = send

    def open_and_intercept(introduction, now: float) -> None:
        open_session(introduction, now)
        intercept(manager._sessions[introduction.player_id].link)

    manager._open = open_and_intercept
    for session in manager._sessions.values():
        intercept(session.link)


def liar(share: float, seed: int = 0) -> Cheat:
    """Falsifies the first field, which runs from -1 to 1, and never contradicts itself."""
    first: list[int] = []  # the stamps before it may have been sent truly

    def lie(stamp: int, row: bytes) -> bytes:
        words = words_of(row)
        if stamp >= first[0] and random.Random(f"{seed} {stamp}").random() < share:
            words[1] = -words[1] or 1
        return row_of(words)

    def cheat(packet: HintPacket) -> HintPacket:
        first[:] = first or packet.stamps[-1:]
        return packet._replace(rows=list(map(lie, packet.stamps, packet.rows)))

    return cheat


def taker(packet: HintPacket) -> None:
    return None


def withholder(matters: Callable[[bytes, bytes], bool]) -> Cheat:
    """Leaves out each input that `matters`, given the one before it."""
    seen: dict[int, bytes] = {}

    def cheat(packet: HintPacket) -> HintPacket:
        seen.update(zip(packet.stamps, packet.rows, strict=True))
        kept = [at for at in packet.stamps if not matters(seen[at], seen.get(at - 1, seen[at]))]
        return packet._replace(stamps=kept, rows=[seen[at] for at in kept])

    return cheat


class Takings:
    """Notes when a client sent each input that the server had not yet echoed."""

    def __init__(self, party: Party, client) -> None:
        self.times: list[float] = []
        self._party, self._client = party, client
        tamper(client, self._note)

    def _note(self, packet: HintPacket) -> HintPacket:
        if packet.stamps[-1] > self._client.confirmed.tick:
            self.times.append(self._party.seconds)
        return packet
