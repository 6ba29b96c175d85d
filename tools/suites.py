"""The tests on another Python, without a compiler, with the oldest dependencies, and sanitized.

Each makes a copy of the checkout, and has that copy's own `dev.py` install and test it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.workspace import PIP_INSTALL, PYPROJECT, ROOT, mirror, must_run, requirements

_SANITIZED_TESTS = ["tests/server/test_soak.py", "tests/runtime/test_carriers.py"]
_DESCRIBE = "import sys; print(sys.implementation.cache_tag + getattr(sys, 'abiflags', ''))"


def on_python(python: str = "", *pytest_args: str) -> int:
    if not python or python.startswith("-"):
        sys.exit("Name a Python, by its version or its path: python3 dev.py test-on 3.13")
    command = _find_python(python)
    copy = mirror(subprocess.check_output([*command, "-c", _DESCRIBE], text=True).strip())
    _set_up(command, copy, compiled=True)
    return _test(command, copy, pytest_args)


def without_compiler(*pytest_args: str) -> int:
    if os.name == "nt":
        sys.exit("On Windows the compiler cannot be hidden: run this on Linux or macOS.")
    os.environ["CC"] = "no-compiler"
    copy = mirror("plain")
    _set_up([sys.executable], copy, compiled=False)
    return _test([sys.executable], copy, pytest_args)


def with_address_sanitizer(seconds: str = "10") -> int:
    """Runs each fuzzer for so many seconds, and then the short soak, on a build with GCC's ASan."""
    if sys.platform != "linux":
        sys.exit("This needs Linux and GCC.")
    python = ROOT / ".venv/bin/python"
    if not python.exists():
        sys.exit("Run python3 dev.py setup first.")
    copy = mirror("asan")
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    os.environ.update(CC="gcc", FORETICK_CFLAGS="-O0 -g1 -fsanitize=address")
    must_run(python, "setup.py", "--quiet", "build_ext", "--inplace", cwd=copy)
    if not any((copy / "src").rglob("*.so")):
        sys.exit("Nothing was compiled. Install GCC and this Python's headers.")
    os.environ["PYTHONPATH"] = str(copy / "src")
    # Python's own allocator would hide an overrun inside one of its pools. It frees little at exit.
    os.environ.update(LD_PRELOAD=runtime, PYTHONMALLOC="malloc", ASAN_OPTIONS="detect_leaks=0")
    runs = ["fuzz", "all", "--no-guided", "--seconds", seconds], ["pytest", *_SANITIZED_TESTS]
    return max(abs(subprocess.call([python, "-m", *run], cwd=copy)) for run in runs)


def with_oldest_dependencies(*pytest_args: str) -> int:
    command = _find_python(PYPROJECT["project"]["requires-python"].removeprefix(">="))
    copy = mirror("oldest")
    constraints = copy.with_name("build-tools.txt")
    constraints.write_text("\n".join(floors(PYPROJECT["build-system"]["requires"])))
    os.environ["PIP_CONSTRAINT"] = constraints.as_uri()  # pip would split a path at its spaces
    _set_up(command, copy, compiled=True)

    # The rest are lowered afterwards, because import-linter asks for a newer Rich than we do.
    declared = requirements(*PYPROJECT["project"]["optional-dependencies"])
    pins = [pin for pin in floors(declared) if not pin.startswith("import-linter")]
    print("Lowering to", *pins, file=sys.stderr, flush=True)
    python = copy / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    must_run(python, *PIP_INSTALL, "--no-warn-conflicts", *pins)
    return _test(command, copy, pytest_args)


def floors(declared: list[str]) -> list[str]:
    """Pins each requirement that has a lower bound to it: `rich>=13,<20` gives `rich==13,<20`."""
    pins = set()
    for requirement in declared:
        versions, separator, marker = requirement.partition(";")
        if ">=" in versions:
            pins.add(versions.replace(">=", "==") + separator + marker)
    return sorted(pins)


def _find_python(python: str) -> list[str]:
    """The command that runs a Python, given its path or a version such as 3.13."""
    if python == "{}.{}".format(*sys.version_info):
        return [sys.executable]
    for program, *options in [python], [f"python{python}"], ["py", f"-{python}"]:
        if path := shutil.which(program):
            command = [os.path.abspath(path), *options]
            # A launcher or a pyenv shim is there even when the version is not.
            if subprocess.run([*command, "-c", ""], capture_output=True).returncode == 0:
                return command
    sys.exit(
        f"Python {python} was not found. Install it with its headers and venv module, from your"
        " system's packages, pyenv, uv or conda, and put it on the PATH."
    )


def _set_up(python: list[str], copy: Path, *, compiled: bool) -> None:
    """A failed build falls back to plain Python, which must not pass for a compiled run."""
    must_run(*python, "dev.py", "setup", cwd=copy)
    found = any(path.suffix in (".so", ".pyd") for path in (copy / "src").rglob("*"))
    if compiled and not found:
        sys.exit("Nothing was compiled. Install a C compiler and this Python's headers.")
    if found and not compiled:
        sys.exit(f"{copy} holds compiled modules. Delete it, and run this again.")


def _test(python: list[str], copy: Path, pytest_args: tuple[str, ...]) -> int:
    return subprocess.call([*python, "dev.py", "test", *pytest_args], cwd=copy)
