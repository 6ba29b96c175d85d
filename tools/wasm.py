"""Foretick compiled to WebAssembly for Pyodide, and the tests run there. For Linux and macOS.

conda-forge gives Emscripten, node and Python's headers, and npm gives Pyodide. The one header that
differs between platforms, `pyconfig.h`, is written from the settings that Pyodide was built with.
"""

import os
import re
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

from tools.workspace import CACHE, PIP_INSTALL, PYPROJECT, ROOT, mirror, must_run, require

# These three go together: a module loads only into a Pyodide built with the same Emscripten.
PYODIDE, PYTHON, EMSCRIPTEN = "0.29.5", "3.13", "4.0.9"

TOOLS = CACHE / "wasm" / f"pyodide-{PYODIDE}"
_BUILDER = TOOLS / "compiler/bin/python"
_RUNTIME = TOOLS / "node_modules/pyodide"
_SETTINGS = "_sysconfigdata__emscripten_wasm32-emscripten"
_ABI_FLAGS = "-fPIC -fwasm-exceptions -sSUPPORT_LONGJMP=wasm"
# At -O0 the link leaves out Binaryen, of which conda-forge has a version too old for this emcc.
_LINK = "emcc -O0 -g0 -Wno-version-check -sSIDE_MODULE=1 -Wl,--strip-all,--compress-relocations"


def build_wheel() -> int:
    wheel = _build(mirror("wasm"))
    (ROOT / "dist").mkdir(exist_ok=True)
    print(shutil.copy(wheel, ROOT / "dist"))
    return 0


def _build(copy: Path) -> Path:
    _install_tools()
    settings = _pyodide_settings()
    headers = _write_headers(settings)
    for old in [*copy.glob("dist/*.whl"), *copy.glob("build/lib.*/**/*.py")]:
        old.unlink()
    environment = {
        "CC": "emcc",
        "CFLAGS": f"{_ABI_FLAGS} -I{headers} -DNDEBUG -fno-strict-overflow -fvisibility=hidden",
        "LDSHARED": _LINK,
        "LDFLAGS": "",
        "SETUPTOOLS_EXT_SUFFIX": settings["EXT_SUFFIX"],
        "_PYTHON_HOST_PLATFORM": f"pyemscripten_{settings['PYEMSCRIPTEN_PLATFORM_VERSION']}_wasm32",
    }
    print("Compiling, which can take a few minutes...", file=sys.stderr, flush=True)
    must_run(_BUILDER, "setup.py", "--quiet", "bdist_wheel", cwd=copy, env=os.environ | environment)
    (wheel,) = copy.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as files:
        if not any(name.endswith(settings["EXT_SUFFIX"]) for name in files.namelist()):
            sys.exit("Nothing was compiled, for the reason above.")
    return wheel


def _install_tools() -> None:
    if os.name == "nt":
        sys.exit(
            "Run this on Linux or macOS, or in WSL. The wheel is the same wherever it is made."
        )
    os.environ["PATH"] = f"{_BUILDER.parent}{os.pathsep}{os.environ['PATH']}"
    if (_RUNTIME / "package.json").exists():
        return
    micromamba = require("micromamba", "Install it: it fetches Emscripten from conda-forge")
    print("Fetching Emscripten and Pyodide, about 500 MB...", file=sys.stderr, flush=True)
    shutil.rmtree(TOOLS, ignore_errors=True)
    source = "--channel", "conda-forge", "--override-channels"
    packages = f"emscripten={EMSCRIPTEN}", f"python={PYTHON}", "pip"
    must_run(micromamba, "create", "-qy", "--prefix", _BUILDER.parents[1], *source, *packages)
    must_run(_BUILDER, *PIP_INSTALL, *PYPROJECT["build-system"]["requires"])
    must_run("npm", "install", "--silent", "--prefix", TOOLS, f"pyodide@{PYODIDE}")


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
