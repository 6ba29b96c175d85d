"""Foretick itself, as a site holds it: plain Python, or compiled if the author has a wasm wheel."""

from __future__ import annotations

import zipfile
from pathlib import Path

from foretick.runtime.browser.site import CannotBuild
from foretick.runtime.browser.site.sources import PYODIDE_ABI, PYODIDE_VERSION

_PACKAGE = Path(__file__).parents[3]
_NOT_FOR_A_PAGE = ("foretick/cli/", "foretick/runtime/browser/site/", "foretick/runtime/freezing/")
_ONLY_FOR_A_SERVER = ("foretick/server/", "foretick/replay/")
_EXTENSION = ".cpython-313-wasm32-emscripten.so"
_HOW_TO_BUILD = "build one with python3 dev.py wasm-wheel"


def library_files(wheel: Path | None, runs_a_server: bool) -> dict[str, bytes]:
    """The files by their paths under site-packages. Only the lab can run a server in a page.

    The extensions that this install has are for another platform, so they are never taken.
    """
    installed = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in _PACKAGE.rglob("*")
        if path.suffix in (".py", ".pxd", ".pyx", ".txt")
    }
    files = {
        name: data
        for name, data in installed.items()
        if name.endswith((".py", ".txt")) and not name.startswith(_NOT_FOR_A_PAGE)
    }
    for name, data in {} if wheel is None else _extensions_in(wheel, installed).items():
        if runs_a_server or not name.startswith(_ONLY_FOR_A_SERVER):
            files.pop(name.removesuffix(_EXTENSION) + ".py", None)
            files[name] = data
    return files


def _extensions_in(wheel: Path, installed: dict[str, bytes]) -> dict[str, bytes]:
    """They must be made from the installed sources, since they will run among the rest of those."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile:
        raise CannotBuild(f"{wheel} is damaged, or is no wheel: {_HOW_TO_BUILD}.") from None
    extensions = {
        name: data
        for name, data in members.items()
        if name.startswith("foretick/") and name.endswith(_EXTENSION)
    }
    if not extensions or not wheel.name.endswith(f"_{PYODIDE_ABI}_wasm32.whl"):
        raise CannotBuild(
            f"{wheel} is not Foretick compiled for Pyodide {PYODIDE_VERSION}: {_HOW_TO_BUILD}."
        )
    stems = {name.removesuffix(_EXTENSION) for name in extensions}
    compiled = [
        name
        for name in {*installed, *members}
        if name.endswith(".pxd") or name.rpartition(".")[0] in stems
    ]
    # They are compared by lines, since Git on Windows changes how those end.
    if any(
        installed.get(each, b"").splitlines() != members.get(each, b"").splitlines()
        for each in compiled
    ):
        raise CannotBuild(f"{wheel} is of another version of Foretick than this: {_HOW_TO_BUILD}.")
    return extensions
