"""Simulates the same ticks in a fresh process, with another `PYTHONHASHSEED`.

One process cannot show that a set's order, or a value made at import, differs on another machine.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from foretick.lab.checking.external_state import GameCode
from foretick.lab.checking.fixed_globals import Conditions, FixedGlobals
from foretick.lab.checking.play import PlayedTick
from foretick.lab.checking.resimulate import Resimulator, StepResult
from foretick.model.game import Game, settings_of
from foretick.model.player import Player
from foretick.wire.messages import pack_fields, unpack_fields
from foretick.world.native import row_id
from foretick.world.schema import Schema
from foretick.world.state import Rows, State
from foretick.world.values.history import HistoryReader, HistoryWriter

TIMEOUT_S, TIMEOUT_PER_TICK_S = 60.0, 0.1
IN_CHILD = "FORETICK_CHECK_CHILD"

Run = tuple[Game[Any], PlayedTick, Conditions]
Exported = tuple[list[Rows], dict[int, bytearray]]


class NoFreshProcess(Exception):
    """The game cannot be run in another process."""


class ChildJob(NamedTuple):
    """What the fresh process is sent: where the game is, and the ticks to run."""

    module: str
    file: str
    name: str
    seed: int
    # Each is the settings, the tick before and its tables, the inputs, and the conditions.
    runs: list[tuple[list[int], int, Exported, Rows, Conditions]]


class Courier:
    """Carries one state's tables after another between the processes, with their large values."""

    def __init__(self, schema: Schema) -> None:
        layouts = {table: layout for table, layout in enumerate(schema.tables) if layout.versions}
        self._versions = {t: layout.versions for t, layout in layouts.items() if layout.versions}
        self._writers = {table: HistoryWriter(layout) for table, layout in layouts.items()}
        self._readers = {
            table: HistoryReader([field.form for field in versions.fields], Player)
            for table, versions in self._versions.items()
        }

    def export(self, tables: list[Rows]) -> Exported:
        entries = {table: bytearray() for table in self._writers if tables}
        blanked = {t: self._writers[t].write(out, tables[t]) for t, out in entries.items()}
        return [blanked.get(table, rows) for table, rows in enumerate(tables)], entries

    def restore(self, exported: Exported) -> list[Rows]:
        tables, entries = exported[0].copy(), exported[1]
        for table, data in entries.items():
            reader, row_with = self._readers[table], self._versions[table].row_with
            reader.read(bytes(data))
            tables[table] = [row_with(row, reader.values_of(row_id(row))) for row in tables[table]]
        return tables


def run_in_fresh_process(client: Resimulator, runs: list[Run], hash_seed: int) -> list[StepResult]:
    job = _job(client, runs)
    path = os.pathsep.join(entry or os.curdir for entry in sys.path)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(pickle.dumps(job))
        try:
            child = subprocess.run(
                [sys.executable, "-c", f"from {__name__} import main; main()", folder],
                env=os.environ
                | {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": path, IN_CHILD: "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=TIMEOUT_S + len(runs) * TIMEOUT_PER_TICK_S,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NoFreshProcess(f"it did not finish ({type(error).__name__})") from None
        if not Path(folder, "outcomes").exists():
            lines = child.stderr.decode(errors="replace").splitlines() or ["no reason was given"]
            raise NoFreshProcess(f"it did not load ({lines[-1]})")
        outcomes = pickle.loads(Path(folder, "outcomes").read_bytes())
        courier = Courier(client.schema)
        return [StepResult(courier.restore(tables), *rest) for tables, *rest in outcomes]


def _job(client: Resimulator, runs: list[Run]) -> ChildJob:
    cls = type(client.game)
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None)
    if not file or cls.__module__ == "__main__" or _named(module, cls.__qualname__) is not cls:
        raise NoFreshProcess(
            f"{cls.__name__} is not at the top level of a module that can be imported"
        )
    if getattr(sys, "frozen", False) or IN_CHILD in os.environ:
        raise NoFreshProcess("this process cannot start another Python")
    export, ticks = Courier(client.schema).export, []
    for game, own in itertools.groupby(runs, key=lambda run: run[0]):
        words = pack_fields(game, settings_of(cls))
        ticks += [(words, p.before.tick, export(p.before.tables), p.inputs, c) for _, p, c in own]
    return ChildJob(cls.__module__, file, cls.__qualname__, client.seed, ticks)


def _named(module: object, name: str) -> Any:
    return functools.reduce(lambda at, part: getattr(at, part, None), name.split("."), module)


def _load(job: ChildJob, settings: list[int]) -> Game[Any]:
    try:
        module = importlib.import_module(job.module)
    except ModuleNotFoundError:  # pytest, for one, imports files that are not on the path
        spec = importlib.util.spec_from_file_location(job.module, job.file)
        assert spec and spec.loader
        module = sys.modules[job.module] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    cls: type[Game[Any]] = _named(module, job.name)
    return cls(**unpack_fields(settings, settings_of(cls), Player))


def main() -> None:
    """The child's side. A step that raises gives an empty outcome, and is the last."""
    folder = Path(sys.argv[1])
    job: ChildJob = pickle.loads((folder / "job").read_bytes())
    settings = job.runs[0][0]
    game = _load(job, settings)
    client = Resimulator(game, job.seed, FixedGlobals(), Schema(type(game)))
    courier, outcomes = Courier(client.schema), []
    with client.fixed_globals.installed(GameCode(type(game)).modules):
        try:
            for words, tick, tables, inputs, conditions in job.runs:
                if words is not settings:
                    client.game, settings = _load(job, words), words
                played = PlayedTick(State(tick, courier.restore(tables)), inputs)
                outcomes.append(client.run(played, conditions))
        except Exception as error:
            outcomes.append(StepResult([], [], repr(error)))
    exported = [(courier.export(each.tables), each.events, each.error) for each in outcomes]
    (folder / "outcomes").write_bytes(pickle.dumps(exported))
