"""`foretick web`: what it publishes, what it refuses, and what it leaves alone."""

import json
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from foretick.cli import app
from foretick.runtime.browser.site import build, sources
from tests.browser.rig import bare_pyodide
from tests.runtime.rig import ROOT, needs_posix


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "npm_command", lambda: None)


@pytest.fixture
def quickly(monkeypatch):
    """Compressing Foretick's own files is most of a build."""
    monkeypatch.setattr(build, "library_files", lambda *_, **__: {})


def write(**files):
    """A double underscore in the middle of a name is a slash, and the last single one a dot."""
    for name, text in files.items():
        path = Path(re.sub("_([a-z]+)$", r".\1", name.replace("__", "/")))
        path = path.with_name(path.name.replace("init.py", "__init__.py"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def web(*options, script="game.py"):
    arguments = ["web", str(script), "--rendezvous", "ws://127.0.0.1:7700", *map(str, options)]
    return CliRunner().invoke(app, arguments)


def refusal(*options, **more):
    result = web(*options, **more)
    assert (result.exit_code, type(result.exception)) == (1, SystemExit), result.output
    assert result.output.count("\n") == 1
    return result.output


def members(stem="game"):
    (archive,) = Path("site").glob(f"{stem}-*.tar.bz2")
    with tarfile.open(archive) as opened:
        return set(opened.getnames())


def manifest():
    return json.loads(Path("site/foretick.json").read_text())


def fake_pyodide(**packages):
    lock = {
        name: {"imports": [name], "depends": depends, "file_name": f"{name}-1-py3-none-any.whl"}
        for name, depends in packages.items()
    }
    Path("pyodide").mkdir()
    for name in sources.CORE:
        Path("pyodide", name).write_text(name)
    info = {"abi_version": sources.PYODIDE_ABI}
    Path("pyodide", sources.LOCK).write_text(json.dumps({"info": info, "packages": lock}))


def wheel(name, module):
    with zipfile.ZipFile(f"pyodide/{name}", "w") as archive:
        archive.writestr(f"{module}/__init__.py", "")


def test_only_what_is_imported_or_named_is_published_and_listed(quickly):
    write(
        game_py="""
import sys, rules, importlib
from typing import TYPE_CHECKING
from parts import ship
from loose.rock import Rock
from levels import *
importlib.import_module("plugin")
if TYPE_CHECKING: import hints
if sys.platform != "emscripten": import admin, panda3d
try: import missing
except ImportError: pass
def later(): import lazy
""",
        **dict.fromkeys(["rules_py", "lazy_py", "plugin_py", "hints_py", "admin_py"], ""),
        parts__init_py="",
        parts__ship_py="from . import engine\nfrom .hull import plate",
        **dict.fromkeys(["parts__engine_py", "parts__hull_py", "parts__unused_py"], ""),
        loose__rock_py="",
        levels__init_py="__all__ = ['one']",
        levels__one_py="",
        password_txt="hunter2",
        world_save="hunter2",
        art__ship_png="",
    )
    Path("art/.env").write_text("hunter2")
    result = web("--include", "art")
    assert members() == {
        *("game.py", "rules.py", "lazy.py", "plugin.py", "loose/rock.py", "art/ship.png"),
        *("parts/__init__.py", "parts/ship.py", "parts/engine.py", "parts/hull.py"),
        *("levels/__init__.py", "levels/one.py"),
    }
    assert set(re.findall("^  (.*)", result.output, re.MULTILINE)) == members()


def test_foreticks_own_part_is_small_and_holds_nothing_compiled():
    assert web(script=ROOT / "examples/coins.py").exit_code == 0
    assert sum(each.stat().st_size for each in Path("site").iterdir()) < 1_200_000
    assert "foretick/client/client.py" in members("foretick")
    assert {Path(name).suffix for name in members("foretick")} == {".py", ".txt"}
    assert (manifest()["pyodide"], manifest()["packages"]) == (sources.PYODIDE_URL, ["pygame-ce"])


@needs_posix
def test_a_link_does_not_lead_a_folder_out_to_a_secret(quickly):
    write(game_py="", password_txt="hunter2", art__ship_png="")
    Path("art/shortcut").symlink_to("../password.txt")
    web("--include", "art")
    assert members() == {"game.py", "art/ship.png"}


def test_including_the_whole_folder_leaves_the_site_itself_out(quickly):
    write(game_py="")
    for _ in range(2):
        assert web("--include", ".").exit_code == 0
    assert members() == {"game.py"}


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("import rules", (), "rules.py imports panda3d"),
        ("def f(): import tkinter.ttk", (), "game.py imports tkinter"),
        ("def f(:", (), "game.py is not Python"),
        ("", ("--include", "nothing"), "nothing to include"),
        ("", ("--include", ".."), "outside the script's folder"),
        ("", ("--include", "me.key"), "secret key"),
        ("", ("--pyodide", "."), "no pyodide.mjs"),
        ("", ("--rendezvous", "http://example.com"), "not the URL of a rendezvous"),
        ("", ("--rendezvous", "ws://host:port"), "not the URL of a rendezvous"),
    ],
)
def test_a_mistake_gets_a_sentence_and_nothing_is_written(quickly, script, options, words):
    write(game_py=script, rules_py="from panda3d.core import Vec3", me_key="foretick-identity-1 0")
    assert words in refusal(*options)
    assert not Path("site").exists()


@pytest.mark.parametrize("foreign", ["index.html", "foretick.json", ".git/config"])
def test_out_never_writes_over_a_folder_that_it_did_not_make(quickly, foreign):
    write(game_py="")
    (path := Path("site", foreign)).parent.mkdir(parents=True)
    path.write_text('{"files": ["mine"]}')
    before = sorted(Path("site").rglob("*"))
    for out in ("site", ".", "game.py"):
        assert "was not made by foretick web" in refusal("--out", out)
    assert (sorted(Path("site").rglob("*")), path.read_text()) == (before, '{"files": ["mine"]}')


def test_a_rebuild_removes_its_own_old_files_and_no_others(quickly):
    write(game_py="import secret", secret_py="")
    web()
    write(game_py="", site__notes_txt="mine")
    assert web().exit_code == 0
    assert members() == {"game.py"}
    assert Path("site/notes.txt").read_text() == "mine"

    Path("site/foretick.json").write_text(json.dumps(manifest() | {"files": ["../game.py"]}))
    assert "was not made by foretick web" in refusal()
    assert Path("game.py").exists()


def test_a_folder_of_pyodide_gives_its_packages_and_their_dependencies(quickly):
    fake_pyodide(shapely=["numpy"], numpy=[], scipy=[])
    for name in ("shapely", "numpy", "scipy"):
        wheel(f"{name}-1-py3-none-any.whl", name)
    wheel("pygame_ce-9-cp313-cp313-pyodide_2025_0_wasm32.whl", "pygame")
    wheel("pymunk-7-cp313-cp313-linux_x86_64.whl", "pymunk")
    write(game_py="import shapely, pygame")
    assert "from jsDelivr: libsodium." in web("--pyodide", "pyodide").output
    copied = {path.name.partition("-")[0] for path in Path("site/pyodide").glob("*.whl")}
    assert copied == {"shapely", "numpy", "pygame_ce"}

    Path("pyodide/numpy-1-py3-none-any.whl").unlink()
    assert "from jsDelivr: numpy, libsodium." in web("--pyodide", "pyodide").output
    lock = json.loads(Path("site/pyodide", sources.LOCK).read_text())["packages"]
    assert [name for name in lock if lock[name]["file_name"].startswith("https:")] == ["numpy"]
    write(game_py="try: import numpy\nexcept ImportError: pass")
    assert "from jsDelivr: libsodium." in web("--pyodide", "pyodide").output

    write(game_py="import pymunk")
    assert "pymunk, which Pyodide lacks" in refusal("--pyodide", "pyodide")
    write(game_py="", pyodide__libsodium_mjs="something else")
    assert "is not the" in refusal("--pyodide", "pyodide")


def test_the_pinned_versions_are_those_of_the_npm_packages(quickly):
    pyodide = bare_pyodide()
    assert json.loads((pyodide / "package.json").read_text())["version"] == sources.PYODIDE_VERSION
    lock = json.loads((pyodide / sources.LOCK).read_text())["packages"]
    assert all(module in lock[name]["imports"] for module, name in sources.KNOWN_PACKAGES.items())
    result = web("--pyodide", pyodide, script=ROOT / "examples/coins.py")
    assert "from jsDelivr: pygame-ce." in result.output
    assert Path("site/libsodium.mjs").exists()
