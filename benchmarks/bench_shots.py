"""Instant hits: how many land, what the victim suffers, what a cheat gains, and what it costs."""

import copy
import itertools
import math
import statistics
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import foretick as ft
from benchmarks import plain, shooting
from benchmarks.figures import Figure
from benchmarks.shooting import HEAD_RADIUS, Moves, Range, Runner, Score
from foretick import lab
from foretick.server.shots.claims import ViewClaims
from foretick.server.shots.rebuild import Rebuilder
from foretick.server.shots.scene import Viewer
from foretick.view.view import ViewContext
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import Snapshot
from foretick.wire.view_report import SUBTICKS, ViewChange, ViewReport, decode_report, encode_report
from foretick.world.seen import CopiedWorld, copy_drawn
from foretick.world.state import INPUTS

USES_DATA = True

SECONDS = 10
USUAL = lab.Link(rtt_ms=150)
LOSSY = lab.Link(rtt_ms=150, jitter_ms=10, loss=0.02)
AIM_ERROR = statistics.NormalDist(0, 0.3)
FAR = 8 * SUBTICKS  # A cheat claims this much, and leaves it to the server to say how much counts.
WITHHELD_TICKS = (3, 7, 11)  # With the round trip, any longer is over the cap.

Games = Sequence[Sequence[Moves]]


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    games = [[script.at for script in scripts] for scripts in plain.scripts(data)]
    return [*hits(games), *cheats(games), *work(games)]


def score(games: Games, link: lab.Link, **options: Any) -> Score:
    return sum((shooting.play(each, link, seconds=SECONDS, **options) for each in games), Score())


def hits(games: Games) -> Iterator[Figure]:
    def share(what: str, link: lab.Link, bar: float | None, **options: Any) -> Iterator[Figure]:
        for fps in (60, 144) if bar else (60,):
            result = scores[what, fps] = score(games, link, fps=fps, **options)
            yield Figure(f"head hits, {what}, {fps} fps", 100 * result.hits, "%", at_least=bar)

    scores: dict[tuple[str, int], Score] = {}
    for rtt_ms, bar in (0, 99), (150, 97), (250, 93):
        link = lab.Link(rtt_ms=rtt_ms)
        yield from share(f"{rtt_ms} ms", link, bar)
        yield from share(f"{rtt_ms} ms, in the present", link, None, game=Range(compensates=False))
    yield from share("jitter and loss", LOSSY, 95)
    yield from share("held fire", LOSSY, 95, holds=True)
    for mode in "coarse", "nearby", "server", "off":
        yield from share(mode, USUAL, 90, prediction=mode)
    yield from share("shared inputs", USUAL, 90, shares=True)
    yield from share("everyone firing", LOSSY, 95, all_fire=True)
    for what in "150 ms", "jitter and loss":
        denied = (scores[what, 60] + scores[what, 144]).denied
        yield Figure(f"hits shown and then denied, {what}", 100 * denied, "%", at_most=3)
    denied = scores["150 ms, in the present", 60].denied
    yield Figure("hits shown and then denied, in the present", 100 * denied, "%")
    # In "off" mode the view is the interpolated past, so rebuilding it is the classic rewind.
    ours, classic = (
        statistics.median(verdict.displacement for verdict in scores[what, 60].verdicts)
        for what in ("150 ms", "off")
    )
    yield Figure("the victim's median distance from where they were judged", ours, "m")
    yield Figure("the same with a classic rewind", classic, "m")
    yield Figure("the first / the second", ours / classic, at_most=0.5)
    yield Figure("claims clamped, of an honest client", scores["150 ms", 60].counts["clamped"])


def cheats(games: Games) -> Iterator[Figure]:
    for what, options in {
        "full": {},
        "coarse": {"prediction": "coarse"},
        "nearby": {"prediction": "nearby"},
        "server": {"prediction": "server"},
        "off": {"prediction": "off"},
        "shared inputs": {"shares": True},
    }.items():
        plainly, *withholding = gains(games, SECONDS / 4, **options)
        yield Figure(f"a cheat's headshots / an honest player's, {what}", plainly, at_most=1.6)
        for ticks, gain in zip(WITHHELD_TICKS, withholding, strict=True):
            yield Figure(f"  with acknowledgements held back {ticks} ticks", gain, at_most=1.6)


def gains(
    games: Games, seconds: float, withheld: Sequence[int] = WITHHELD_TICKS, **options: Any
) -> list[float]:
    """A cheat's headshots over an honest player's: as it is, and with each time of holding back."""
    chances: list[list[float]] = []
    for targets in games:
        cheat = Cheat(chances, withheld)
        shooting.play(targets, USUAL, seconds=seconds, prepare=cheat.watch, **options)
    honest = 2 * AIM_ERROR.cdf(HEAD_RADIUS) - 1
    return [statistics.fmean(each) / honest for each in zip(*chances, strict=True)]


class Cheat:
    """For each shot, tries every extreme report on a copy of the server's record of the shooter.

    It is stronger than a real one, since it learns what the server makes of each before it chooses.
    Every place between two that it can reach is taken to be in reach too.
    """

    def __init__(self, chances: list[list[float]], withheld: Sequence[int]) -> None:
        self._chances, self._withheld = chances, withheld
        self._packets: deque[tuple[ViewClaims, InputPacket]] = deque(maxlen=32)

    def watch(self, match: lab.Match[Range], shooter: ft.Client[Range]) -> None:
        assert match._server.shots is not None
        self._shots, self._authority = match._server.shots, match._server.authority
        remote = next(r for r in match._server.clients.remotes if r.player == shooter.player)
        self._player, self._claims = remote.player, self._shots._shooters[remote].claims
        self._context = ViewContext(self._authority.schema, self._authority.roster, remote.player)
        remote.view_observer = self
        self._shots.on_rebuilt.append(self._on_shot)

    def on_snapshot_sent(self, snapshot: Snapshot) -> None:
        self._claims.on_snapshot_sent(snapshot)

    def on_packet(self, packet: InputPacket) -> None:
        self._packets.append((_copy_of(self._claims), _forged(packet, packet.newest, None)))
        self._claims.on_packet(packet)

    def _on_shot(self, player: ft.Player, stamp: int, view: object) -> None:
        places = [at for at, (_, packet) in enumerate(self._packets) if stamp in packet.stamps]
        if player != self._player or not places or places[0] < max(self._withheld):
            return
        claims, packet = self._packets[places[0]]
        assert packet.view_report is not None
        report = decode_report(packet.view_report, packet.newest)
        lies = [(packet.newest, changes) for changes in _lies(report.changes)]
        chances = [self._chance(claims, packet, stamp, report, lies)]
        chances += [self._withholding(places[0], ticks, stamp, report) for ticks in self._withheld]
        self._chances.append(chances)

    def _withholding(self, place: int, ticks: int, stamp: int, report: ViewReport) -> float:
        """It acknowledges nothing for so long, and then with its shot whatever suits it best."""
        claims, packet = _copy_of(self._packets[place - ticks][0]), self._packets[place][1]
        held = claims.deliveries.newest
        for at in range(place - ticks, place):
            claims.on_packet(_forged(self._packets[at][1], held, ViewReport([], [])))
        lies = [
            (tick, changes)
            for tick in range(held + 1, packet.newest + 1)
            for changes in _lies([report.changes[-1]._replace(snapshot=tick, hints=())])
        ]
        return self._chance(claims, packet, stamp, report._replace(changes=[]), lies)

    def _chance(
        self,
        claims: ViewClaims,
        packet: InputPacket,
        stamp: int,
        true: ViewReport,
        lies: list[tuple[int, list[ViewChange]]],
    ) -> float:
        """That of a headshot, if the aim at the view of the `true` report is off at random."""
        controls = self._authority.store.packers[INPUTS].make(
            packet.rows[packet.stamps.index(stamp)]
        )
        me, target = self._rebuilt(claims, _forged(packet, packet.newest, true), stamp, controls)
        aim, offsets = math.atan2(target.y - me.y, target.x - me.x), [0.0]
        for (newest, changes), shift in itertools.product(lies, (-FAR, 0, FAR)):
            aims = [(each, clock + shift) for each, clock in true.aims]
            forged = _forged(packet, newest, ViewReport(changes, aims))
            offsets.append(shooting.offset(*self._rebuilt(claims, forged, stamp, controls), aim))
        return AIM_ERROR.cdf(max(offsets) + HEAD_RADIUS) - AIM_ERROR.cdf(min(offsets) - HEAD_RADIUS)

    def _rebuilt(
        self, claims: ViewClaims, packet: InputPacket, stamp: int, controls: shooting.Controls
    ) -> tuple[Runner, Runner]:
        claims, history = _copy_of(claims), self._shots.history
        claims.on_packet(packet)
        viewer = Viewer(self._player.id, claims.inputs, is_limited=False)
        rebuilder = Rebuilder(history, claims, self._context, viewer, self._shots._scratch_world)
        floor = history.newest + 1 - self._shots._cap_ticks
        drawn, _ = rebuilder.rebuild(claims.aims[stamp], floor, "shared")
        store, runners = self._authority.store, self._authority.world.all(Runner)
        if drawn is not None:  # A view that is over the cap is the present.
            runners = CopiedWorld(store, partial(copy_drawn, store, drawn)).all(Runner)
        me = next(each for each in runners if each.owner == self._player)
        return me, next(each for each in runners if each.id == controls.target)


def _lies(changes: list[ViewChange]) -> Iterator[list[ViewChange]]:
    yield []
    yield changes[:-1]
    for then, lag in itertools.product((-FAR, 0, FAR), (-FAR, FAR)):
        yield [
            c._replace(then=c.then + then, past_lag=c.past_lag + lag, delay=c.delay + lag)
            for c in changes
        ]
    yield [c._replace(mode="full" if c.mode == "off" else "off") for c in changes]
    yield [c._replace(is_divided=not c.is_divided) for c in changes]
    if any(change.hints for change in changes):
        yield [c._replace(hints=()) for c in changes]
        yield [c._replace(hints=tuple((id, at + 8) for id, at in c.hints)) for c in changes]


def _forged(packet: InputPacket, newest: int, report: ViewReport | None) -> InputPacket:
    forged = InputPacket()
    forged.newest, forged.earlier = newest, list(range(newest - 1, newest - 8, -1))
    forged.stamps, forged.rows = list(packet.stamps), list(packet.rows)
    forged.view_report = packet.view_report if report is None else encode_report(report, newest)
    return forged


def _copy_of(claims: ViewClaims) -> ViewClaims:
    new, record = copy.copy(claims), copy.copy(claims.deliveries)
    new.changes, new.aims, new.inputs = new.changes.copy(), new.aims.copy(), new.inputs.copy()
    record.accepted = record.accepted.copy()
    record._in_flight = {tick: copy.copy(each) for tick, each in record._in_flight.items()}
    new.deliveries = record
    return new


def work(games: Games) -> Iterator[Figure]:
    targets = [moves for game in games for moves in game][:15]
    firing, serving, cpu_s = steps(targets, SECONDS)
    yield Figure('extra steps a tick, for one client in "server" mode', serving)
    yield Figure("extra steps a tick, with 16 players firing", firing, at_most=serving)
    yield Figure("the server's time for each of those shots", 1000 * cpu_s, "ms")


def steps(targets: Sequence[Moves], seconds: float) -> tuple[float, float, float]:
    """The extra steps in each tick of firing, those of "server" mode, and each shot's CPU time."""
    spent_s = []

    def time_the_shots(match: Any, shooter: object) -> None:
        before_step = match._server.shots.before_step

        def timed(inputs: list[bytes]) -> None:
            began = time.process_time()
            before_step(inputs)
            spent_s.append(time.process_time() - began)

        match._server.shots.before_step = timed

    firing = shooting.play(targets, USUAL, seconds=seconds, all_fire=True, prepare=time_the_shots)
    serving = shooting.play([], USUAL, seconds=seconds, prediction="server").counts
    ticks = seconds * Range().tick_rate
    cpu_s = sum(spent_s) / firing.counts["fired"]
    return firing.counts["steps"] / ticks, serving["servers_steps"] / serving["ticks"], cpu_s
