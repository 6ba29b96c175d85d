"""A match of bots, each a real client on its own simulated link.

The game's `on_bot` plays them if it has one. As a server hook it sees the present, once a tick.
"""

from __future__ import annotations

import contextlib
import copy
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from foretick.client.client import Client, codebooks, large_bytes, mispredicted_fields
from foretick.client.connection import Disconnected
from foretick.client.stats import Timing
from foretick.lab.bits_by_field import BitsByField
from foretick.lab.inputs import RandomInputs
from foretick.lab.match import Match
from foretick.lab.opening import Opening
from foretick.lab.outcome import ByField, Outcome, PeerOutcome, PlayerOutcome
from foretick.lab.reach import Reach, Unreached
from foretick.lab.rebuilt_views import RebuiltViews
from foretick.link import Link
from foretick.model.game import Game, overrides
from foretick.model.records import Message, fields_of

FRAME_RATE = 60  # or the tick rate, if that is higher
SAMPLE_S = 0.25
ROUND_S = 0.25  # between the rounds of an opening, so that they mostly arrive in order
MAX_SAMPLES = 600
OVERHEAD = ("(packets)", "(headers and messages)")


def play(
    match: Match[Any],
    names: Sequence[str],
    link: Link,
    seconds: float,
    *,
    seed: int = 0,
    prediction: str = "auto",
    peer_link: Link | None = None,
    opening: Opening | None = None,
    on_progress: Callable[[float], object] = lambda seconds: None,
) -> Outcome:
    """Joins a bot for each name to the match. `Disconnected` says if one cannot.

    With a `peer_link`, they share their inputs, and each pair has such a link. With an `opening`,
    the first bot is the host, since a lobby may wait for one.
    """
    share_inputs = peer_link is not None
    authority = match._server.authority
    game, reach = authority.game, Reach(authority.schema)
    match._server.after_step.append(lambda events: reach.add(authority.state, events))
    host = None if opening is None else names[0]
    clients = [
        match.join(
            name, link=link, prediction=prediction, share_inputs=share_inputs, host=name == host
        )
        for name in names
    ]
    if peer_link is not None:
        for one, other in itertools.combinations(clients, 2):
            match.link(one, other, peer_link)
    bots = [
        Bot(match, client, random.Random(f"{seed} {place}")) for place, client in enumerate(clients)
    ]
    began_at = authority.began_at
    frame_rate = max(FRAME_RATE, game.tick_rate)
    frames = max(1, round(seconds * frame_rate))
    frames_a_sample = max(round(SAMPLE_S * frame_rate), math.ceil(frames / MAX_SAMPLES))
    for frame in range(1, frames + 1):
        if opening is not None and authority.began_at != began_at:
            began_at = authority.began_at
            opening.on_restart(began_at)
        if opening is not None and (frame - 1) % round(ROUND_S * frame_rate) == 0:
            for place, message in opening.next_round(authority.state.tick):
                bots[place].send(message)
        with reach.tracing():
            match.advance(1 / frame_rate)
        for bot in bots:
            bot.play_frame()
        if frame % frames_a_sample == 0 or frame == frames:
            for bot in bots:
                bot.sample()
            on_progress(frame / frame_rate)
    return _outcome(game, bots, frames / frame_rate, seed, reach.unreached())


class Bot:
    """Plays one client, and keeps samples of its stats."""

    def __init__(self, match: Match[Any], client: Client[Any], generator: random.Random) -> None:
        self._match, self._client = match, client
        self._name = client.player.name
        self._input_type: Any = client.game._input_type
        self._random_inputs: RandomInputs[Any] = RandomInputs(self._input_type, generator)
        self._held = self._random_inputs.next(0)
        self._tick = -1  # the last tick for which it chose an input
        self._began, self._played_s = match.time, 0.0
        self._first = client.stats
        self._samples = [(0.0, client.stats)]
        self._disconnected: str | None = None
        self._old_corrections = mispredicted_fields(client)
        self._old_large_bytes = large_bytes(client)
        self._bits_by_field = BitsByField(codebooks(client))
        self._rebuilt_views: RebuiltViews | None = None
        if (shots := match._server.shots) and (reporter := client._reporter):
            schema = match._server.authority.schema
            self._rebuilt_views = RebuiltViews(shots, schema, client.player, reporter)

    def play_frame(self) -> None:
        if self._disconnected is not None:
            return
        controls = self._controls()
        try:
            self._client.update(controls)
        except Disconnected as error:
            self._disconnected = str(error)
        self._played_s = self._match.time - self._began
        self._bits_by_field.follow(codebooks(self._client))

    def bits_by_field(self) -> Counter[tuple[str, str]]:
        sizes = large_bytes(self._client) - self._old_large_bytes
        return self._bits_by_field.bits() + Counter({key: 8 * n for key, n in sizes.items()})

    def send(self, message: Message) -> None:
        with contextlib.suppress(Disconnected):  # The next frame notes it.
            self._client.send(message)

    def sample(self) -> None:
        if self._played_s > self._samples[-1][0]:
            self._samples.append((self._played_s, self._client.stats))

    def _controls(self) -> Any:
        world, game = self._match.world, self._match._server.authority.game
        if world.tick == self._tick:
            return self._held
        self._tick = world.tick
        player = next((each for each in world.players if each == self._client.player), None)
        if player is not None and overrides(game, "on_bot"):
            controls = game.on_bot(world, player)
        else:
            controls = self._random_inputs.next(1 / game.tick_rate)
        if isinstance(controls, self._input_type):  # otherwise `update` says what is wrong
            self._held = copy.copy(controls)
            for field in fields_of(self._input_type):
                if field.options.once:
                    setattr(self._held, field.name, field.default())
        return controls

    def corrections(self) -> Counter[tuple[str, str]]:
        return mispredicted_fields(self._client) - self._old_corrections

    def bytes_down(self) -> int:
        return self._client.stats.bytes_down - self._first.bytes_down

    def outcome(self) -> PlayerOutcome:
        first, last, seconds = self._first, self._client.stats, self._played_s
        samples = [stats for _, stats in self._samples]
        timings = [stats.timing for stats in samples if stats.timing != Timing()] or [Timing()]
        late_inputs = last.late_inputs - first.late_inputs
        return PlayerOutcome(
            name=self._name,
            rtt_ms=fmean(stats.rtt_ms for stats in samples),
            lead_ms=fmean(stats.lead_ms for stats in samples),
            timing=Timing(
                mean_ms=fmean(timing.mean_ms for timing in timings),
                min_ms=min(timing.min_ms for timing in timings),
                max_ms=max(timing.max_ms for timing in timings),
            ),
            late_inputs=late_inputs,
            late_share=min(1.0, late_inputs / (seconds * self._client.game.tick_rate)),
            corrections=last.corrections - first.corrections,
            bytes_up_per_s=(last.bytes_up - first.bytes_up) / seconds,
            bytes_down_per_s=self.bytes_down() / seconds,
            prediction=last.prediction,
            peers=[
                PeerOutcome(peer.player.name, peer.state, peer.reason, peer.gain_ms)
                for peer in self._client.peers
            ],
            aims=self._rebuilt_views.outcome() if self._rebuilt_views else None,
            disconnected=self._disconnected,
            samples=self._samples,
        )


def _outcome(
    game: Game[Any], bots: Sequence[Bot], seconds: float, seed: int, unreached: Unreached
) -> Outcome:
    bits = sum((bot.bits_by_field() for bot in bots), Counter[tuple[str, str]]())
    bits[OVERHEAD] = 8 * sum(bot.bytes_down() for bot in bots) - bits.total()
    corrections = sum((bot.corrections() for bot in bots), Counter[tuple[str, str]]())
    return Outcome(
        game=type(game).__name__,
        seconds=seconds,
        seed=seed,
        tick_rate=game.tick_rate,
        inputs="on_bot" if overrides(game, "on_bot") else "random",
        players=[bot.outcome() for bot in bots],
        bytes_by_field=_by_field(bits, 1 / (8 * seconds * len(bots))),
        corrections_by_field=_by_field(corrections, 1),
        unreached=unreached,
    )


def _by_field(counts: Counter[tuple[str, str]], scale: float) -> ByField:
    """The largest type first, and within it the largest field."""
    types: ByField = {}
    for (type_name, field_name), count in counts.most_common():
        types.setdefault(type_name, {})[field_name] = count * scale
    return dict(sorted(types.items(), key=lambda item: -sum(item[1].values())))
