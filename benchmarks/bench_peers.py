"""What sharing inputs gains on recorded play, and how soon each kind of cheat is found out."""

import math
import operator
import os
import statistics
import time
from pathlib import Path

from benchmarks import data as recorded
from benchmarks import plain
from benchmarks.figures import Figure
from benchmarks.party import FAR, FRAME_S, Party, Takings, liar, states, taker, tamper, withholder
from foretick.lab import Link

PEER_RTTS_MS = (0, 100, 200, 300, 350, 400, 500)
SLOW = Link(rtt_ms=500)
WARM_UP_S, SCORED_S = 3, 15
LOSSY_S = 120
ROUGH = Link(rtt_ms=200, jitter_ms=20, loss=0.02)


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    games = [[script.at for script in game] for game in plain.scripts(data)]
    pairs = [game[:2] for game in games]
    return [
        *_errors(games, pairs),
        *_quiet(pairs),
        *_cheats(pairs),
        *_honest(data, pairs),
        *_costs(max(games, key=len)),
    ]


def mean_error(scripts, seconds: float = SCORED_S, **options) -> float:
    """From where each client draws the others to where the server then has them."""
    party, truth = Party(plain.Plain(), scripts, **options), plain.Truth()

    def watch(client, view) -> None:
        truth.note(party.match.world)
        for runner in view.all(plain.Runner):
            if runner.owner != client.player:
                truth.drawn("others", view.tick, runner)

    party.play(WARM_UP_S)
    party.watch = watch
    party.play(seconds)
    return truth.mean_error("others")


def _errors(games, pairs) -> list[Figure]:
    def errors(parties, **options) -> list[float]:
        return [mean_error(scripts, **options) for scripts in parties]

    alone, shared = errors(games, share=False), errors(games)
    unshared = sum(errors(pairs, share=False))
    curve = {ms: sum(errors(pairs, direct=Link(rtt_ms=ms))) / unshared for ms in PEER_RTTS_MS}
    rough = sum(errors(pairs, link=ROUGH, direct=ROUGH))
    if folder := os.environ.get("FORETICK_PLOTS"):
        _plot(curve, Path(folder) / "peers.png")
    return [
        Figure("Error in others' drawn places, without sharing", statistics.mean(alone), "units"),
        Figure("The same, with sharing", statistics.mean(shared), "units"),
        Figure("Their ratio, at 200 ms everywhere", sum(shared) / sum(alone), at_most=0.6),
        Figure("The same, in the worst game", max(map(operator.truediv, shared, alone))),
        Figure(
            "The ratio with 20 ms of jitter and 2% loss",
            rough / sum(errors(pairs, link=ROUGH, share=False)),
        ),
        *[Figure(f"The ratio at {ms} ms between peers", curve[ms]) for ms in (0, 100, 300)],
        Figure("The ratio at 500 ms between peers", curve[500], at_most=1),
    ]


def _plot(curve: dict[int, float], path: Path) -> None:
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(6.4, 3.6), layout="constrained")
    axes = canvas.subplots()
    axes.axhline(1, color="grey", linestyle="--", label="without sharing")
    axes.plot(list(curve), list(curve.values()), marker="o", label="with sharing")
    axes.set(
        title="Error in other players' drawn positions, 200 ms from the server",
        xlabel="Round trip between the peers, ms",
        ylabel="Share of the error without sharing",
        ylim=(0, 1.1),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    canvas.savefig(path, dpi=110)


def _linked(scripts, seed: int, cheat=None, **options) -> Party:
    """Plays until the first client's link to the second is up."""
    party = Party(plain.Plain(), scripts, seed=seed, **options)
    if cheat is not None:
        tamper(party.clients[1], cheat)
    party.play(10, until=lambda: states(party.clients[0]) == ["sharing"])
    assert states(party.clients[0]) == ["sharing"]
    return party


def _seconds_until(party: Party, state: str) -> float:
    seconds = party.play(30, until=lambda: states(party.clients[0]) == [state])
    return seconds if states(party.clients[0]) == [state] else math.inf


def _costs(scripts) -> list[Figure]:
    parties = [Party(plain.Plain(), scripts, share=share) for share in (False, True)]
    spent_s, serving_s = [0.0, 0.0], [0.0, 0.0]

    def timed(call, totals: list[float], place: int):
        def timed_call(*arguments):
            began = time.process_time()
            call(*arguments)
            totals[place] += time.process_time() - began

        return timed_call

    for place, party in enumerate(parties):
        party.play(WARM_UP_S)
        party.match.advance = timed(party.match.advance, serving_s, place)
    before = [party.clients[0]._connection.session.bytes_received for party in parties]
    for _ in range(SCORED_S):
        for place, party in enumerate(parties):
            timed(party.play, spent_s, place)(1)
    after = [party.clients[0]._connection.session.bytes_received for party in parties]
    playing_s = list(map(operator.sub, spent_s, serving_s))
    forwarded = (after[1] - before[1] - after[0] + before[0]) / SCORED_S / (len(scripts) - 1)
    frames = SCORED_S / FRAME_S * len(scripts)
    return [
        Figure("The inputs that the server forwards, for each peer", forwarded, "B/s"),
        Figure(f"A client's frame, of {len(scripts)} players", 1000 * playing_s[0] / frames, "ms"),
        Figure("The same, when all share", 1000 * playing_s[1] / frames, "ms"),
        Figure("The server's CPU when all share", serving_s[1] / serving_s[0], "times"),
    ]


def _quiet(pairs) -> list[Figure]:
    def byte_rate(party: Party, seconds: float) -> float:
        before = party.clients[0]._peer_manager.bytes_up
        party.play(seconds)
        return (party.clients[0]._peer_manager.bytes_up - before) / seconds

    busy = [byte_rate(_linked(pair, 1), 10) for pair in pairs]
    waits, quiet = [], []
    for seed, pair in enumerate(pairs):
        party = _linked(pair, seed, direct=SLOW)
        waits.append(_seconds_until(party, "paused"))
        quiet.append(byte_rate(party, 10))
    return [
        Figure("Sent to one peer", statistics.mean(busy), "B/s"),
        Figure("A slower direct path is given up after", max(waits), "s"),
        Figure("Sent on it in the next 10 s", max(quiet), "B/s", at_most=0),
    ]


def _cheats(pairs) -> list[Figure]:
    def worst(cheat, state: str, rounds: int = 1) -> float:
        runs = enumerate(pairs * rounds)
        return max(_seconds_until(_linked(pair, seed, cheat(seed)), state) for seed, pair in runs)

    return [
        Figure("A liar is cut off after", worst(lambda s: liar(1, s), "cut off"), "s", at_most=1),
        Figure(
            "One that lies on 5% of ticks",
            worst(lambda seed: liar(0.05, seed), "cut off", rounds=5),
            "s",
            at_most=5,
        ),
        Figure(
            "One that withholds its changes is paused after",
            worst(lambda seed: withholder(operator.ne), "paused"),
            "s",
        ),
        Figure(
            "One that stops giving gets its last hint after",
            max(map(_last_taking, pairs)),
            "s",
            at_most=3,
        ),
        Figure(
            "Ticks at which liars change the server's world",
            sum(map(ticks_changed_by_lies, pairs)),
            at_most=0,
        ),
    ]


def _last_taking(scripts) -> float:
    party = _linked(scripts, 1)
    takings = Takings(party, party.clients[0])
    party.play(2)
    stopped_at = party.seconds
    tamper(party.clients[1], taker)
    party.play(25)  # long enough for another try
    return takings.times[-1] - stopped_at


def ticks_changed_by_lies(scripts, seconds: float = 6) -> int:
    def history(cheat) -> list[list[list[bytes]]]:
        party = _linked(scripts, 1)
        party.play(1)
        if cheat is not None:
            tamper(party.clients[1], cheat)
        states_seen = []
        party.watch = lambda client, view: states_seen.append(
            party.match._server.authority.state.tables
        )
        party.play(seconds)
        assert states(party.clients[0]) == ["cut off" if cheat else "sharing"]
        return states_seen

    return sum(map(operator.ne, history(None), history(liar(1))))


def _honest(data: Path, pairs) -> list[Figure]:
    links = recorded.links(data) | {"10% loss": Link(rtt_ms=200, jitter_ms=20, loss=0.1)}
    figures, accused, frames = [], 0, 0
    for (name, link), pair in zip(links.items(), pairs, strict=False):
        sharing = 0
        # The trace is the direct path, and then it is every path.
        for to_server in (FAR, link):
            party = Party(plain.Plain(), pair, direct=link)
            for client in party.clients:
                party.match.link(client, to_server)
            seen = _reasons_seen(party, link._trace.up.length_ms / 1000 if link._trace else LOSSY_S)
            accused += sum(state == "cut off" or "withholds" in why for state, why in seen)
            frames += len(seen)
            sharing += sum(state == "sharing" for state, _ in seen) / len(seen) * (to_server is FAR)
        figures.append(Figure(f"Time spent sharing over {name}", 100 * sharing, "%"))
    return [Figure(f"Honest peers accused, in {frames:,} frames", accused, at_most=0), *figures]


def _reasons_seen(party: Party, seconds: float) -> list[tuple[str, str]]:
    seen: list[tuple[str, str]] = []
    party.watch = lambda client, view: seen.extend((p.state, p.reason) for p in client.peers)
    party.play(seconds)
    return seen
