"""Foretick in 32-bit wasm, plain and compiled, and the wheel that `foretick web` takes."""

import io
import tarfile
import zipfile
from pathlib import Path

import pytest

import foretick
from tests.browser import wide_match
from tests.browser.rig import WALKER, Tab, chromium, pyodide_with_pygame, site_of, wasm_wheel
from tests.cli.running import run

PACKAGE = Path(foretick.__file__).parent
WHEEL = "foretick-0.1.0-cp313-cp313-pyemscripten_2025_0_wasm32.whl"
SO = ".cpython-313-wasm32-emscripten.so"
MODULES = "foretick/wire/bits", "foretick/server/remote_client"
WIDE_MATCH = Path(wide_match.__file__)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_match_in_wasm_sends_the_same_bytes_as_a_native_one(is_compiled):
    wheel = wasm_wheel() if is_compiled else None
    with (
        site_of(WIDE_MATCH, pyodide_with_pygame(), wheel=wheel) as site,
        chromium() as browser,
        Tab(browser, f"{site.page}?code=BCDFGH") as tab,
    ):
        # The page plays the whole match without a pause, which takes long on a busy machine.
        tab.page.wait_for_selector("#message.end, #message.traceback", timeout=300_000)
        assert tab.printed[-1] == wide_match.digest_of_match(1), tab.message


def stand_in_wheel(path, changed=None):
    """It has the sources that a real one has, and two extensions that would not load."""
    sources = [*PACKAGE.rglob("*.pxd"), *(PACKAGE.parent / f"{each}.py" for each in MODULES)]
    members = {each.relative_to(PACKAGE.parent).as_posix(): each.read_bytes() for each in sources}
    members |= {each + SO: b"\0asm" for each in MODULES} | (changed or {})
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def build(capsys, script, wheel):
    options = "--rendezvous", "ws://127.0.0.1:1", "--out", wheel.parent / "site", "--wheel", wheel
    return run(capsys, "web", *map(str, (script, *options)))


@pytest.mark.parametrize(("script", "count"), [(WALKER, 1), ("foretick.arena", 1), (WIDE_MATCH, 2)])
def test_extensions_replace_their_sources_and_the_server_comes_only_with_the_lab(
    capsys, tmp_path, script, count
):
    assert build(capsys, script, stand_in_wheel(tmp_path / WHEEL)).code == 0
    (archive,) = tmp_path.glob("site/foretick-*")
    with tarfile.open(fileobj=io.BytesIO(archive.read_bytes())) as members:
        names = {name for name in members.getnames() if name.startswith(MODULES)}
    compiled, plain = MODULES[:count], MODULES[count:]
    assert names == {each + SO for each in compiled} | {each + ".py" for each in plain}


@pytest.mark.parametrize(
    ("name", "changed", "cause"),
    [
        (WHEEL, {"foretick/wire/bits.py": b"# older"}, "another version of Foretick"),
        (WHEEL, {"foretick/world/native.pxd": b"# older"}, "another version of Foretick"),
        (WHEEL.replace("2025", "2024"), {}, "not Foretick compiled for Pyodide"),
        ("foretick-0.1.0-cp311-cp311-linux_x86_64.whl", {}, "not Foretick compiled for Pyodide"),
    ],
)
def test_the_wrong_wheel_is_refused(capsys, tmp_path, name, changed, cause):
    ran = build(capsys, WALKER, stand_in_wheel(tmp_path / name, changed))
    assert ran.code == 1 and cause in ran.err and not (tmp_path / "site").exists()


def test_a_missing_or_damaged_wheel_is_refused(capsys, tmp_path):
    assert WHEEL in build(capsys, WALKER, tmp_path / WHEEL).err
    (tmp_path / WHEEL).write_text("<html>")
    assert "is damaged" in build(capsys, WALKER, tmp_path / WHEEL).err
