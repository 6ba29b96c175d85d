"""The tests on Windows' own Python under Wine, compiled with MinGW. It runs on x86-64 Linux.

Linux does all the fetching and compiling. Wine only runs the tests, in a network namespace with
nothing but loopback, if the system lets us make one.
"""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.workspace import PIP_INSTALL, PYPROJECT, mirror, must_run, require, requirements

VERSION = "3.11"
ABI = VERSION.replace(".", "")
COMPILER = "x86_64-w64-mingw32-gcc"

_APT = "On Debian or Ubuntu: apt install wine wine64 gcc-mingw-w64-x86-64-win32"
_ISOLATED = [
    *("unshare", "--net", "--map-current-user", "--keep-caps"),
    *("sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"),
]
_DISABLED = [
    *("mscoree", "mshtml"),  # or Wine offers to download Mono and Gecko
    "winedbg.exe",  # or a program that crashes waits in the debugger
    # Wine 8 leaves a thread running in these when SDL unloads them, which crashes a game's exit.
    *("xinput1_1", "xinput1_2", "xinput1_3", "xinput1_4", "xinput9_1_0"),
]
# Wine 8 lacks the DLL in which `cryptography` looks for random numbers.
_BCRYPT_PRIMITIVES = """
int SystemFunction036(void *buffer, unsigned size);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long size) {
    return SystemFunction036(buffer, size) & 255;
}
"""


def under_wine(*pytest_args: str) -> int:
    for program in "wine", "wineserver", COMPILER:
        require(program, _APT)
    copy = mirror("wine")
    python, prefix = copy.with_name("python"), copy.with_name("prefix")
    builder = _install_builder(copy.with_name("builder"))
    _install_python(python)
    _install_packages(builder, python, copy)
    _compile(builder, python, copy)

    os.environ.update(
        WINEPREFIX=str(prefix),
        WINEARCH="win64",
        WINEDEBUG="-all",
        WINEDLLOVERRIDES=",".join(_DISABLED) + "=",
        WINEPATH=f"{_in_windows(python)};{_in_windows(python / 'Library/bin')}",
        LANG="C.UTF-8",
    )
    # Nothing comes with bytecode, and without it each process takes seconds to start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if not (prefix / "ready").exists():
        if _wine("winecfg", "-v", "win10", cwd=copy):
            sys.exit(f"Wine could not make {prefix}. {_APT}")
        (prefix / "ready").touch()
    return _wine(python / "python.exe", "-m", "pytest", "-n", "auto", *pytest_args, cwd=copy)


def _install_builder(venv: Path) -> Path:
    """A Linux Python with pip and Cython."""
    builder = venv / "bin/python"
    if not (venv / "bin/pip").exists():
        must_run(sys.executable, "-m", "venv", venv)
    must_run(builder, *PIP_INSTALL, *PYPROJECT["build-system"]["requires"])
    return builder


def _install_python(python: Path) -> None:
    shim = python / "bcryptprimitives.dll"
    if shim.exists():
        return
    micromamba = require("micromamba", "Install it: it fetches Windows' Python from conda-forge")
    shutil.rmtree(python, ignore_errors=True)
    source = "--platform", "win-64", "--channel", "conda-forge", "--override-channels"
    must_run(micromamba, "create", "-qy", "--prefix", python, *source, f"python={VERSION}")
    shutil.rmtree(python / "lib", ignore_errors=True)  # Wine would confuse it with Lib
    shim.with_suffix(".c").write_text(_BCRYPT_PRIMITIVES)
    must_run(COMPILER, "-shared", shim.with_suffix(".c"), "-ladvapi32", "-o", shim)


def _install_packages(builder: Path, python: Path, copy: Path) -> None:
    # pip reads markers as Linux would, so it misses colorama, which pytest needs on Windows.
    wanted = [*requirements("demo", "dev", "online"), "colorama"]
    site, installed = python / "Lib/site-packages", python / "packages.txt"
    if installed.exists() and installed.read_text().splitlines() == wanted:
        return
    shutil.rmtree(site, ignore_errors=True)
    platform = "--platform", "win_amd64", "--python-version", VERSION, "--only-binary", ":all:"
    must_run(builder, *PIP_INSTALL, *platform, "--no-compile", "--target", site, *wanted)
    (site / "foretick.pth").write_text(_in_windows(copy / "src"))
    installed.write_text("\n".join(wanted))


def _compile(builder: Path, python: Path, copy: Path) -> None:
    must_run(
        builder, "setup.py", "--quiet", "--version", cwd=copy
    )  # any command of it writes the C
    generated = copy / "build/cython"
    modules = {copy / "src/foretick/world/_shared": generated / "build/cython/_shared.c"}
    for c_file in (generated / "src").rglob("*.c"):
        module = copy / c_file.relative_to(generated).with_suffix("")
        if module.with_suffix(".pxd").exists() or module.with_suffix(".pyx").exists():
            modules[module] = c_file
    extensions = {Path(f"{module}.cp{ABI}-win_amd64.pyd"): c for module, c in modules.items()}
    for stale in set((copy / "src").rglob("*.pyd")) - extensions.keys():
        stale.unlink()

    def build(extension: Path, c_file: Path) -> None:
        if not extension.exists() or extension.stat().st_mtime < c_file.stat().st_mtime:
            flags = "-shared", "-O2", "-ffp-contract=off", "-DMS_WIN64", f"-I{python}/include"
            must_run(COMPILER, *flags, c_file, python / f"python{ABI}.dll", "-o", extension)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, extensions, extensions.values()))


def _wine(*command: object, cwd: Path) -> int:
    """Windows' Python cannot start on a Linux terminal or file, so its output takes a pipe."""
    can_isolate = shutil.which("unshare") and not subprocess.call([*_ISOLATED, "true"])
    if not can_isolate:
        print("Going on without a network namespace.", file=sys.stderr)
    with subprocess.Popen(
        [*(_ISOLATED if can_isolate else []), "wine", *map(str, command)],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    ) as wine:
        printer = threading.Thread(target=_print_all, args=(wine.stdout,))
        printer.start()
        try:
            return wine.wait()
        finally:
            subprocess.call(["wineserver", "-k"])  # ends all that runs in our prefix, and no more
            printer.join()


def _print_all(output) -> None:
    while chunk := output.read(4096):
        sys.stdout.buffer.write(chunk)
        sys.stdout.flush()


def _in_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")
