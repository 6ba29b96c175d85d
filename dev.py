#!/usr/bin/env python3
"""Sets up .venv as far as a command needs, then runs the command.

python3 dev.py demo [ARGS]                  play the arena against bots
python3 dev.py test [PYTEST ARGS]           run the tests
python3 dev.py lint                         run ruff, mypy and import-linter, and Biome and tsc
python3 dev.py bench [NAMES] [--data DIR]   measure the figures in docs/performance.md
python3 dev.py setup                        only set up, with all that the tests need
python3 dev.py sanitize [SECONDS]           fuzz and soak a build with AddressSanitizer, on Linux
python3 dev.py wasm-wheel                   compile Foretick for browsers, into dist/

These run the tests in a copy of the checkout, and take pytest's arguments too:

python3 dev.py test-on PYTHON               compiled, on another Python: 3.13, say, or a path
python3 dev.py test-plain                   without a C compiler
python3 dev.py test-oldest                  with the lowest declared version of each dependency
python3 dev.py test-wine                    on Windows' Python under Wine, compiled
python3 dev.py test-wasm [--plain]          on Pyodide under node, compiled unless --plain

On Windows, write py for python3.
"""

# This file must parse on an old Python, to be able to say that it is too old.
import hashlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
STAMP = VENV / "foretick-setup.json"
EXTRAS = {
    "demo": {"demo", "online"},
    "test": {"demo", "dev", "online"},
    "lint": {"demo", "dev", "online"},
    "bench": {"demo", "dev", "bench", "online"},
    "setup": {"demo", "dev", "online"},
}
ELSEWHERE = {
    "test-on": ("tools.suites", "on_python"),
    "test-plain": ("tools.suites", "without_compiler"),
    "test-oldest": ("tools.suites", "with_oldest_dependencies"),
    "sanitize": ("tools.suites", "with_address_sanitizer"),
    "test-wine": ("tools.wine", "under_wine"),
    "test-wasm": ("tools.wasm", "under_pyodide"),
    "wasm-wheel": ("tools.wasm", "build_wheel"),
}
# pyenet declares Cython below 1, which it needs only to build. In an extra, it would displace ours.
BASELINES = ["--no-deps", "pyenet"]


def main(command="", *args):
    if command not in EXTRAS and command not in ELSEWHERE:
        print(__doc__)
        return 0 if command in ("-h", "--help") else 2
    if sys.version_info < OLDEST_PYTHON:
        found = sys.version.split()[0]
        sys.exit(f"Foretick needs Python 3.11 or newer, and this is {found}. Run a newer one.")
    if command in ELSEWHERE:
        module, function = ELSEWHERE[command]
        return getattr(importlib.import_module(module), function)(*args)
    set_up(EXTRAS[command])
    if command == "setup":
        return 0

    # Ctrl-C reaches the command too, which must have time to close its match.
    signal.signal(signal.SIGINT, lambda *_: None)
    if command == "demo":
        return run(SCRIPTS / "foretick", "demo", *args, cwd=None)
    if command == "test":
        return run(PYTHON, "-m", "pytest", "-n", "auto", *args)
    if command == "bench":
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        os.environ["PYTHONPATH"] = path
        return run(PYTHON, "-m", "benchmarks", *args, cwd=None)
    results = [
        run(PYTHON, "-m", "ruff", "check", "."),
        run(PYTHON, "-m", "ruff", "format", "--check", "."),
        run(PYTHON, "-m", "mypy", "--strict"),
        run(SCRIPTS / "lint-imports", "--no-logo"),
        run(PYTHON, "-m", "tools.javascript"),
    ]
    return int(any(results))


def set_up(extras):
    """Installs or rebuilds if something has changed since the last set-up that finished."""
    try:
        done = json.loads(STAMP.read_text()) if PYTHON.exists() else {}
    except (OSError, ValueError):
        done = {}
    wanted = {
        "extras": sorted(extras.union(done.get("extras", []))),
        "project": fingerprint([ROOT / "pyproject.toml", ROOT / "setup.py"]),
        "sources": fingerprint(compiled_sources()),
        "compiler": os.environ.get("CC"),
    }
    extensions = sources("*.so") + sources("*.pyd")
    # Only a build can tell whether a compiler has been installed since. Without one it fails fast.
    if done == wanted and extensions:
        return

    if not PYTHON.exists() or run(PYTHON, "-c", "import pip", stderr=subprocess.DEVNULL):
        make_venv()
    STAMP.unlink(missing_ok=True)
    # An old extension would shadow the .py file that it was compiled from.
    for extension in extensions:
        extension.unlink()
    if all(done.get(key) == wanted[key] for key in ("extras", "project")):
        say("Compiling")
        if run(PYTHON, "setup.py", "--quiet", "build_ext", "--inplace", stdout=sys.stderr):
            sys.exit("Compiling failed, for the reason above.")
    else:
        install(wanted["extras"])
    STAMP.write_text(json.dumps(wanted))


def make_venv():
    if not all(importlib.util.find_spec(module) for module in ("venv", "ensurepip")):
        sys.exit("This Python has no venv module. On Debian or Ubuntu: apt install python3-venv")
    say("Making .venv")
    if run(sys.executable, "-m", "venv", VENV, stdout=sys.stderr):
        sys.exit(f"Could not make {VENV}, for the reason above.")


def install(extras):
    import tomllib

    say("Installing and compiling Foretick, which can take a few minutes")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    # The build tools stay in .venv, so that a rebuild needs no network.
    tools = project["build-system"]["requires"]
    for args in (tools, ["--no-build-isolation", "--editable", f".[{','.join(extras)}]"]):
        if run(*pip, *args, stdout=sys.stderr):
            sys.exit("pip failed, for the reason above. Mend that and run this command again.")
    if "bench" in extras and run(*pip, *BASELINES, stdout=sys.stderr):
        say("Going on without pyenet, which only the bandwidth benchmark needs")


def sources(pattern):
    return sorted((ROOT / "src").rglob(pattern))


def compiled_sources():
    typed = [pxd.with_suffix(".py") for pxd in sources("*.pxd")]
    return sources("*.pyx") + sources("*.pxd") + [path for path in typed if path.exists()]


def fingerprint(paths):
    return hashlib.sha256(b"".join(bytes(path) + path.read_bytes() for path in paths)).hexdigest()


def run(*command, cwd=ROOT, **streams):
    return subprocess.call([str(part) for part in command], cwd=cwd, **streams)


def say(doing):
    print(f"{doing}...", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        sys.exit(f"{error}\nClose any running game, or delete {VENV} to start afresh.")
