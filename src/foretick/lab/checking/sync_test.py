"""Plays a game, and simulates every tick as a client would: once ahead of the server, once after.

The second run has other random numbers, another time and new objects. A game whose `step` depends
on nothing but the world and the inputs makes the same tick both times.
"""

from __future__ import annotations

import logging
import math
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple, NoReturn

from foretick.lab.checking import causes
from foretick.lab.checking.aiming import AimCheck
from foretick.lab.checking.aliasing import AliasingCheck
from foretick.lab.checking.calls import Calls, place_of, watching
from foretick.lab.checking.causes import Cause, CauseFinder, failure
from foretick.lab.checking.drift import FROM_BODIES, DriftCheck
from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.fixed_globals import Conditions, FixedGlobals
from foretick.lab.checking.fresh_process import NoFreshProcess, run_in_fresh_process
from foretick.lab.checking.motion import CoarseStepCheck, RoundingCheck, suggest_rotations
from foretick.lab.checking.partial import PartialWorldCheck
from foretick.lab.checking.play import JOIN_EVERY_TICKS, PlayedTick, ServerPlay
from foretick.lab.checking.report import CheckFailed, Finding, Report
from foretick.lab.checking.resimulate import Resimulator, StepResult, client_copy_of
from foretick.lab.opening import Messages, Opening
from foretick.lab.reach import ADVICE, Reach
from foretick.model.game import Game
from foretick.server.options import MAX_PLAYERS
from foretick.world.schema import Schema

log = logging.getLogger("foretick.lab")

USUAL_S = 60.0  # how long the game is played by default
BUDGET_S = 3.0  # the real time after which that play is cut short
FEWEST_TICKS = 60
ROLLBACK_TICKS = 8
PROBE_EVERY_TICKS = 7  # a prime, so that it does not keep step with a game's own rhythm
DRIFTS_PER_DIAGNOSIS = 100
CLOCK_SHIFTS_S = (0.037, 0.61, 7.3, 101.0, 4003.0)
HASH_SEEDS = (1, 2, 3, 4, 5, 6)  # a set of two comes out in the same order half of the time


class CheckRun(NamedTuple):
    """A tick's first run, which later runs are compared with."""

    played: PlayedTick
    conditions: Conditions
    outcome: StepResult


def check(
    game: Game[Any] | type[Game[Any]],
    *,
    seconds: float | None = None,
    players: int = 2,
    seed: int = 0,
    opening: Messages = (),
) -> None:
    """Plays the game with generated inputs, and raises an `AssertionError` if it would mispredict.

    Lesser findings go to `warnings.warn`.

    Args:
        seconds: How long to play. By default a minute, or as much as three real seconds allow.
        players: How many play at once, besides the game's own bots.
        seed: Chooses the inputs.
        opening: The messages that each player sends to get the game going, or a function that
            returns them for a player's place, which counts from 0.
    """
    __tracebackhide__ = True  # for pytest
    report = examine(game() if isinstance(game, type) else game, seconds, players, seed, opening)
    for finding in report.warnings.values():
        warnings.warn(str(finding), stacklevel=2)
    if report.fault:
        raise report.fault.with_traceback(None)
    if report.unreached.is_much:
        text = f"{report.unreached}\n  {ADVICE}"
        try:
            warnings.warn(text, stacklevel=2)
        except UserWarning:  # It is no finding about the game, so no filter makes it a failure.
            caller = sys._getframe(1)
            warnings.showwarning(text, UserWarning, caller.f_code.co_filename, caller.f_lineno)
    elif str(report.unreached):
        log.info("%s", report.unreached)


def examine(
    game: Game[Any], seconds: float | None, players: int, seed: int, opening: Messages
) -> Report:
    if not isinstance(game, Game):
        raise TypeError(f"check takes an ft.Game, not {game!r:.60}.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise ValueError(f"seconds must be above 0, not {seconds}.")
    if not 1 <= players <= MAX_PLAYERS:
        raise ValueError(f"players must be from 1 to {MAX_PLAYERS}, not {players}.")
    sync_test = SyncTest(game, seed, Opening(opening, game, players))
    try:
        sync_test.run(seconds, players)
    except CheckFailed as fault:
        sync_test.report.fault = fault
    return sync_test.report


class SyncTest:
    """One check of one game. It drives the play, the repeated runs and the lesser checks."""

    def __init__(self, game: Game[Any], seed: int, opening: Opening) -> None:
        self.report = report = Report()
        self._game_code = game_code = GameCode(type(game))
        self._random = random.Random(seed)
        self._fixed_globals = FixedGlobals()
        self._opening = opening
        self._first_game = self._server = client_copy_of(game)
        self._ahead = Resimulator(
            client_copy_of(game), seed, self._fixed_globals, Schema(type(game))
        )
        self._behind = behind = self._ahead.with_game(self._ahead.game)
        self._as_host = behind.with_game(self._server)  # sees what hooks left in the game
        self._cause_finder = CauseFinder(behind, self._server, game_code)
        self._aliasing = AliasingCheck(behind, report)
        self._partial = PartialWorldCheck(behind, game_code, report)
        self._aims = AimCheck(behind, game_code, report)
        self._coarse = CoarseStepCheck(behind, game_code, report)
        self._rounding = RoundingCheck(behind, report)
        self._drift = DriftCheck(behind.schema)
        self._drifts: list[CheckFailed] = []
        self._calls = Calls()
        self._reach = Reach(behind.schema)
        self._runs: list[CheckRun] = []  # with the present settings
        self._finished: list[tuple[Game[Any], CheckRun]] = []  # for the fresh process
        self._tick = 0

    def run(self, seconds: float | None, players: int) -> None:
        with self._fixed_globals.installed(self._game_code.modules):
            play = self._play(seconds, players)
            self._finish_runs()
            self._try_stopping(play)
        self.report.unreached = self._reach.unreached()
        self._conclude()
        if self._finished:
            self._try_fresh_process(has_deadline=seconds is None)
        if self._server.messages:
            with self._fixed_globals.installed(self._game_code.modules), self._on_server():
                self._try_messages(play, players)

    def _finish_runs(self) -> None:
        for run in self._runs[-ROLLBACK_TICKS:] + self._runs[::PROBE_EVERY_TICKS]:
            self._repeat(run)
        self._finished += [(self._ahead.game, run) for run in self._runs]
        self._runs = []

    def _change_settings(self, server: Game[Any]) -> None:
        """After a restart, a client builds the game anew. The lesser checks go on counting."""
        self._finish_runs()
        self._server = self._as_host.game = server
        self._ahead.game = self._behind.game = client_copy_of(server)
        self._cause_finder = CauseFinder(self._behind, server, self._game_code)

    def _try_stopping(self, play: ServerPlay) -> None:
        if play.authority.stop_reason is not None:
            self.report.skipped.append(f"The game stopped the match at tick {self._tick}.")
        before = play.authority.checkpoint()
        with self._on_server():
            play.authority.run_last_hook()
        play.authority.restore(before)

    def _try_messages(self, played_out: ServerPlay, players: int) -> None:
        """In a world that has just begun and in one that has not, as a lobby's rules differ."""
        game = client_copy_of(self._first_game)
        begun = self._new_play(game, players, Opening((), game, players))
        for _ in range(JOIN_EVERY_TICKS * min(players, 2)):
            begun.prepare()
            begun.step()
        begun.try_extreme_messages()
        if played_out.authority.stop_reason is None:
            played_out.try_extreme_messages()

    def _new_play(self, game: Game[Any], players: int, opening: Opening) -> ServerPlay:
        return ServerPlay(game, self._ahead.schema, self._ahead.seed, players, self.report, opening)

    def _try_fresh_process(self, has_deadline: bool) -> None:
        if self._calls.engine:
            self.report.skipped.append(f"Not run in another process: it uses {self._calls.engine}.")
            return
        try:
            self._compare_fresh_process(has_deadline)
        except NoFreshProcess as reason:
            self.report.skipped.append(f"Not run in another process: {reason}.")

    def _play(self, seconds: float | None, players: int) -> ServerPlay:
        deadline = perf_counter() + BUDGET_S if seconds is None else math.inf
        with self._on_server():
            play = self._new_play(self._server, players, self._opening)
        authority, ticks = play.authority, (seconds or USUAL_S) * self._server.tick_rate
        # Paused ticks do not count, but a pause may never end.
        while self.report.ticks < ticks and self._tick < 2 * ticks and not authority.stop_reason:
            self._tick += 1
            with self._on_server():
                played = play.prepare()
            self._reach.add(played.before)
            if authority.game != self._server:
                self._change_settings(authority.game)
            if authority.world.paused:
                with self._on_server():
                    play.step()
            else:
                self._play_tick(played, play)
            if self._tick >= FEWEST_TICKS and perf_counter() > deadline:
                break
        return play

    def _play_tick(self, played: PlayedTick, play: ServerPlay) -> None:
        run = self._predict(played)
        if self._tick % PROBE_EVERY_TICKS == 0:
            self._probe(run, play)
        self._aims.inspect(played, run.conditions)
        with self._on_server(), self._reach.tracing():
            events = play.step()
        self._reach.add(play.authority.state, events)
        if len(self._runs) > ROLLBACK_TICKS:
            self._repeat(self._runs[-1 - ROLLBACK_TICKS])
        self.report.ticks += 1

    def _predict(self, played: PlayedTick) -> CheckRun:
        conditions = self._conditions(0.0)
        with self._on_client(played), self._reach.tracing():
            self._runs.append(CheckRun(played, conditions, self._ahead.run(played, conditions)))
        return self._runs[-1]

    def _repeat(self, run: CheckRun) -> None:
        conditions = self._conditions(self._random.choice(CLOCK_SHIFTS_S))
        self._behind.forget_objects()
        with self._on_client(run.played):
            outcome = self._behind.run(run.played, conditions, step=self._aliasing.step)
            if self._calls.engine:
                self._drift.add(run.outcome, outcome, self._runs[-1].outcome)
            shared = self._aliasing.seen
            self._compare(run, outcome, conditions)
            if shared or run.played.tick % PROBE_EVERY_TICKS == 0:
                self._aliasing.inspect(run.played, conditions)
            if run.played.tick % PROBE_EVERY_TICKS == 0:
                self._compare(run, self._as_host.run(run.played, conditions), conditions)

    def _probe(self, run: CheckRun, play: ServerPlay) -> None:
        played, conditions, outcome = run
        with self._on_client(played):
            with watching(self._game_code, self._calls):
                self._behind.run(played, conditions)
            if play.controls:
                viewer = self._random.choice(list(play.controls))
                server = self._server, play.authority.world
                self._partial.inspect(played, conditions, outcome, server, viewer)
            self._coarse.inspect(played, conditions)
        if (self._tick // PROBE_EVERY_TICKS).bit_count() == 1:  # ever more rarely: it is costly
            self._rounding.inspect(played, conditions)

    def _compare(self, run: CheckRun, outcome: StepResult, conditions: Conditions) -> None:
        if outcome == run.outcome:
            return
        cause: Cause | None = None
        if len(self._drifts) % DRIFTS_PER_DIAGNOSIS == 0:
            earlier = [each.played for each in self._runs[-4 * ROLLBACK_TICKS :]]
            cause = self._cause_finder.cause(run.played, [run.conditions, conditions], earlier)
        differences = self._behind.differences(run.outcome, outcome)
        if cause is not None:
            raise failure(run.played.tick, differences, cause)
        self._drifts.append(failure(run.played.tick, differences, FROM_BODIES))

    def _conclude(self) -> None:
        if self._drifts and not self._drift.rolls_back:
            raise self._drifts[0]
        self._partial.conclude()
        self._aims.conclude()
        self._coarse.conclude()
        self._rounding.conclude()
        suggest_rotations(self._behind.schema, self.report)
        calls = self._calls
        what = "step had made a call that does not roll back, so far harmlessly."
        if calls.global_random:
            cause = causes.from_random(calls.global_random)
            self.report.warn("random", Finding(self._tick, what, *cause))
        if calls.clock:
            self.report.warn("clock", Finding(self._tick, what, *causes.from_clock(calls.clock)))

    def _compare_fresh_process(self, has_deadline: bool) -> None:
        client, firsts = self._ahead, [run for _, run in self._finished]
        runs = [(game, run.played, run.conditions) for game, run in self._finished]
        uses_sets = self._game_code.may_use_hashes(client.game, self._calls.executed)
        deadline = perf_counter() + BUDGET_S if has_deadline else math.inf
        for seed in HASH_SEEDS if uses_sets else HASH_SEEDS[:1]:
            if perf_counter() > deadline:
                self.report.skipped.append("Some hash seeds were left out; --seconds tries all.")
                return
            for place, outcome in enumerate(run_in_fresh_process(client, runs, seed)):
                if outcome != firsts[place].outcome:
                    again = run_in_fresh_process(client, runs[: place + 1], seed)[-1]
                    self._report_process_difference(firsts[place], outcome, again, uses_sets)

    def _report_process_difference(
        self, run: CheckRun, there: StepResult, again: StepResult, uses_sets: bool
    ) -> NoReturn:
        outside = self._cause_finder.changed_since_start()
        if again != there:
            cause = causes.FROM_IMPORT
        elif outside and uses_sets:
            cause = causes.either(causes.FROM_HASHES, causes.from_external_state(outside))
        else:
            cause = causes.from_external_state(outside) if outside else causes.FROM_HASHES
        if there.error:
            what = f"step raised {there.error} in a fresh process."
            raise CheckFailed(Finding(run.played.tick, what, *cause))
        raise failure(run.played.tick, self._ahead.differences(run.outcome, there), cause)

    def _conditions(self, shift_s: float) -> Conditions:
        seed = self._random.getrandbits(32)
        return Conditions(seed, self._tick / self._server.tick_rate + shift_s)

    @contextmanager
    def _on_server(self) -> Iterator[None]:
        try:
            with self._fixed_globals.held_at(self._conditions(0.0)):
                yield
        except Exception as error:
            raise self._raised(self._tick, error, "the server") from error

    @contextmanager
    def _on_client(self, played: PlayedTick) -> Iterator[None]:
        try:
            yield
        except CheckFailed:
            raise
        except Exception as error:
            raise self._raised(played.tick, error, "a client") from error

    def _raised(self, tick: int, error: Exception, side: str) -> CheckFailed:
        what = f"the game raised {error!r} {place_of(error, self._game_code)}, on {side}."
        cause = Cause("a bug that these inputs bring out.", "In a match, this would end it.")
        if isinstance(error, LookupError) and (names := self._cause_finder.left_by_hooks()):
            cause = causes.from_external_state(names)
        return CheckFailed(Finding(tick, what, *cause))
