"""Foretick compiled to WebAssembly for Pyodide, and the tests run there. For Linux and macOS.

conda-forge gives Emscripten, node and Python's headers, and npm gives Pyodide. The one header that
differs between platforms, `pyconfig.h`, is written from the settings that Pyodide was built with.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tools.workspace import CACHE, PIP_INSTALL, PYPROJECT, ROOT, mirror, must_run, require

# These are what the Pyodide in package.json was built with. It loads no module made by others.
PYTHON, EMSCRIPTEN = "3.13", "4.0.9"

_NPM_VERSIONS = json.loads((ROOT / "package.json").read_bytes())["devDependencies"]
TOOLS = CACHE / "wasm" / f"pyodide-{_NPM_VERSIONS['pyodide']}"
_BUILDER = TOOLS / "compiler/bin/python"
_RUNTIME = TOOLS / "node_modules/pyodide"
_SODIUM = TOOLS / "node_modules/libsodium/dist/modules-esm/libsodium.mjs"
_TESTS_WITHOUT_SOCKETS = tuple(
    f"tests/{each}" for each in ("client", "model", "state", "view", "wire", "world")
)
_SETTINGS = "_sysconfigdata__emscripten_wasm32-emscripten"
# pip would hide the reason why nothing was compiled, so this calls the build backend itself.
_BUILD = (
    "from setuptools import build_meta as b; b.build_wheel('dist', {'--global-option': ['-q']})"
)
_ABI_FLAGS = "-fPIC -fwasm-exceptions -sSUPPORT_LONGJMP=wasm"
# At -O0 the link leaves out Binaryen, of which conda-forge has a version too old for this emcc.
_LINK = "emcc -O0 -g0 -Wno-version-check -sSIDE_MODULE=1 -Wl,--strip-all,--compress-relocations"


def build_wheel() -> int:
    wheel = _build(mirror("wasm"))
    (ROOT / "dist").mkdir(exist_ok=True)
    print(shutil.copy(wheel, ROOT / "dist"))
    return 0


def under_pyodide(*pytest_args: str) -> int:
    """Compiled, unless the first argument is --plain."""
    is_plain = pytest_args[:1] == ("--plain",)
    pytest_args = pytest_args[is_plain:]
    copy, packages = mirror("wasm"), TOOLS / "packages"
    _install_tools()
    if not packages.exists():
        pure = "--platform", "any", "--only-binary", ":all:", "--target", packages
        must_run(_BUILDER, *PIP_INSTALL, *pure, "hypothesis", "pytest", "rich", "typer")
    library = copy / "src"
    if not is_plain:
        library = TOOLS / "unpacked"
        shutil.rmtree(library, ignore_errors=True)
        shutil.unpack_archive(_build(copy), library, "zip")
    if all(each.startswith("-") for each in pytest_args):
        pytest_args += _TESTS_WITHOUT_SOCKETS
    os.environ["PYTHONPATH"] = f"{library}:{packages}"
    pyodide = Path(os.environ.get("FORETICK_PYODIDE") or _RUNTIME).resolve()
    # Tests of deep nesting must reach Python's limit on recursion before they reach node's.
    node = "node", "--stack-size=6000", "tools/in_pyodide.mjs", pyodide, _SODIUM
    pytest = "pytest", "--capture=sys", "-p", "no:faulthandler", "-p", "tools.skip_in_wasm"
    return subprocess.call([*node, *pytest, *pytest_args], cwd=copy)


def _build(copy: Path) -> Path:
    _install_tools()
    settings = _pyodide_settings()
    headers = _write_headers(settings)
    _remove_leftovers(copy)
    environment = {
        "CC": "emcc",
        "CFLAGS": f"{_ABI_FLAGS} -I{headers} -DNDEBUG -fno-strict-overflow -fvisibility=hidden",
        "LDSHARED": _LINK,
        "LDFLAGS": "",
        "SETUPTOOLS_EXT_SUFFIX": settings["EXT_SUFFIX"],
        "_PYTHON_HOST_PLATFORM": f"pyemscripten_{settings['PYEMSCRIPTEN_PLATFORM_VERSION']}_wasm32",
    }
    print("Compiling, which can take a few minutes...", file=sys.stderr, flush=True)
    must_run(_BUILDER, "-c", _BUILD, cwd=copy, env=os.environ | environment)
    (wheel,) = copy.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as files:
        if not any(name.endswith(settings["EXT_SUFFIX"]) for name in files.namelist()):
            sys.exit("Nothing was compiled, for the reason above.")
    return wheel


def _remove_leftovers(copy: Path) -> None:
    """Whatever an earlier build left would go into the wheel. Only live extensions are kept."""
    shutil.rmtree(copy / "dist", ignore_errors=True)
    for built in copy.glob("build/lib.*"):
        for path in filter(Path.is_file, list(built.rglob("*"))):
            module = copy / "src" / path.relative_to(built).with_name(path.name.partition(".")[0])
            is_compiled = any(module.with_suffix(each).exists() for each in (".pxd", ".pyx"))
            if not (path.suffix == ".so" and is_compiled):
                path.unlink()


def _install_tools() -> None:
    if os.name == "nt":
        sys.exit(
            "Run this on Linux or macOS, or in WSL. The wheel is the same wherever it is made."
        )
    os.environ["PATH"] = f"{_BUILDER.parent}{os.pathsep}{os.environ['PATH']}"
    if _RUNTIME.exists() and _SODIUM.exists():
        return
    micromamba = require("micromamba", "Install it: it fetches Emscripten from conda-forge")
    print("Fetching Emscripten and Pyodide, about 500 MB...", file=sys.stderr, flush=True)
    shutil.rmtree(TOOLS, ignore_errors=True)
    source = "--channel", "conda-forge", "--override-channels"
    packages = f"emscripten={EMSCRIPTEN}", f"python={PYTHON}", "pip"
    must_run(micromamba, "create", "-qy", "--prefix", _BUILDER.parents[1], *source, *packages)
    must_run(_BUILDER, *PIP_INSTALL, *PYPROJECT["build-system"]["requires"])
    wanted = [f"{name}@{_NPM_VERSIONS[name]}" for name in ("libsodium", "pyodide")]
    must_run("npm", "install", "--silent", "--prefix", TOOLS, *wanted)


def _pyodide_settings() -> dict[str, object]:
    with zipfile.ZipFile(_RUNTIME / "python_stdlib.zip") as library:
        return runpy.run_path(library.extract(f"{_SETTINGS}.py", TOOLS))["build_time_vars"]


def _write_headers(settings: dict[str, object]) -> Path:
    native, headers = TOOLS / f"compiler/include/python{PYTHON}", TOOLS / "include"
    shutil.copytree(native, headers, dirs_exist_ok=True)

    def define(line: re.Match[str]) -> str:
        name = line[1] or line[2]
        return f"#define {name} {settings[name]}" if settings.get(name) else f"/* #undef {name} */"

    template = (native / "pyconfig.h").read_text(encoding="utf-8")
    options = re.compile(r"^(?:#define (\w+) .+|/\* #undef (\w+) \*/)$", re.MULTILINE)
    (headers / "pyconfig.h").write_text(options.sub(define, template), encoding="utf-8")
    return headers
