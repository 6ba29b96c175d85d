"""Runs a target, and turns a hang or a runaway allocation into a failure with its input saved."""

import faulthandler
import importlib
import importlib.machinery
import importlib.util
import itertools
import logging
import multiprocessing
import os
import pkgutil
import shutil
import sys
import time
import tracemalloc
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import fuzz
from fuzz.inputs import MAX_INPUT_BYTES, mutations

PREFIX = "target_"
MAX_CPU_S = 10  # for one input
HANG_S = 600  # on the clock, so it must allow for a machine that is busy with other work
MAX_ALLOCATION = 64 * 1024 * 1024  # for one input, and left over from all earlier ones


def names() -> list[str]:
    modules = [module.name for module in pkgutil.iter_modules(fuzz.__path__)]
    return sorted(name.removeprefix(PREFIX) for name in modules if name.startswith(PREFIX))


def load(name: str) -> ModuleType:
    return importlib.import_module(f"fuzz.{PREFIX}{name}")


def check(target: ModuleType, data: bytes) -> None:
    if not tracemalloc.is_tracing():
        tracemalloc.start()
        logging.getLogger("foretick").addHandler(logging.NullHandler())  # most inputs are refused
    tracemalloc.reset_peak()
    began = time.process_time()
    target.run(data)
    if (cpu_s := time.process_time() - began) > MAX_CPU_S:
        raise TimeoutError(f"an input of {len(data):,} bytes took {cpu_s:.0f} s of CPU time")
    _, peak = tracemalloc.get_traced_memory()
    if peak > MAX_ALLOCATION:
        raise MemoryError(f"{peak:,} bytes were in use during an input of {len(data):,}")


def run_blind(name: str, cpu_s: float, seed: int, folder: Path) -> int:
    """Seeded mutation of the valid inputs. Returns how many it ran."""
    target = load(name)
    deadline = time.process_time() + cpu_s
    inputs = mutations(target.seeds(), seed)
    in_time = itertools.takewhile(lambda _: time.process_time() < deadline, inputs)
    return _run_each(target, in_time, folder)


def run_guided(name: str, cpu_s: float, seed: int, folder: Path) -> int:
    """libFuzzer's search, guided by coverage. Returns how many inputs it kept.

    It cannot see into compiled code, so it searches the plain Python in a process of its own. The
    inputs that reached new code there are then run here, on whatever is installed.
    """
    corpus = folder / "corpus"
    corpus.mkdir()
    context = multiprocessing.get_context("spawn")
    search = context.Process(target=_search, args=(name, cpu_s, seed, corpus))
    search.start()
    search.join()
    if search.exitcode != 0:
        sys.exit(f"The search failed: see above, and in {folder}")
    return _run_each(load(name), map(Path.read_bytes, sorted(corpus.iterdir())), folder)


def _run_each(target: ModuleType, inputs: Iterable[bytes], folder: Path) -> int:
    """Removes the folder unless an input fails."""
    count = 0
    faulthandler.enable()
    # Saved before it runs, since a hang or a crash in compiled code leaves no chance afterwards.
    with open(folder / "input", "wb", buffering=0) as saved:
        for data in inputs:
            saved.seek(0)
            saved.write(data)
            saved.truncate()
            faulthandler.dump_traceback_later(HANG_S, exit=True)
            try:
                check(target, data)
            finally:
                faulthandler.cancel_dump_traceback_later()
            count += 1
    shutil.rmtree(folder)
    return count


def _search(name: str, cpu_s: float, seed: int, corpus: Path) -> None:
    import atheris

    ignore_extensions()
    with atheris.instrument_imports(include=["foretick", "fuzz"]):
        target = load(name)
    for index, data in enumerate(target.seeds()):
        (corpus / str(index)).write_bytes(data)
    deadline, runs = time.process_time() + cpu_s, itertools.count(1)

    def run_one(data: bytes) -> None:
        check(target, data)
        count = next(runs)
        # libFuzzer's own limit is in wall time, of which a busy machine gives it only a share.
        if time.process_time() >= deadline:
            print(f"{name}: searched {count} inputs in {cpu_s} s of CPU time", flush=True)
            os._exit(0)

    options = {
        "seed": seed,
        "timeout": HANG_S,
        "max_len": MAX_INPUT_BYTES,
        "artifact_prefix": f"{corpus.parent}/",
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], run_one)
    atheris.Fuzz()


def ignore_extensions() -> None:
    """From now on Foretick imports as it does where there was no compiler."""

    def find_sources(path: str) -> importlib.machinery.FileFinder:
        if not Path(path).is_relative_to(package):
            raise ImportError(path)
        sources = importlib.machinery.SourceFileLoader, importlib.machinery.SOURCE_SUFFIXES
        return importlib.machinery.FileFinder(path, sources)

    spec = importlib.util.find_spec("foretick")
    assert spec is not None and spec.origin is not None and "foretick" not in sys.modules
    package = Path(spec.origin).parent
    sys.path_hooks.insert(0, find_sources)
    sys.path_importer_cache.clear()
