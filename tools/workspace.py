"""A copy of the checkout in the user's cache, so that a build leaves the checkout's own alone."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretick-dev"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")


def mirror(name: str) -> Path:
    """Brings the copy of that name up to date, with uncommitted edits too, and returns it.

    Only files that differ are written, so that only those are compiled again.
    """
    copy = CACHE / name / "checkout"
    print(f"Working in {copy}", file=sys.stderr, flush=True)
    git = require("git", "Install Git")
    listing = [git, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")
    files = {file for file in listed if (ROOT / file).is_file()}
    manifest = copy.with_name("files.txt")
    if manifest.exists():
        for gone in set(manifest.read_text(encoding="utf-8").splitlines()) - files:
            (copy / gone).unlink(missing_ok=True)
    for file in files:
        source, target = ROOT / file, copy / file
        if not target.exists() or target.read_bytes() != source.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
    manifest.write_text("\n".join(sorted(files)), encoding="utf-8")
    return copy


def requirements(*extras: str) -> list[str]:
    project = PYPROJECT["project"]
    optional = [each for extra in extras for each in project["optional-dependencies"][extra]]
    return project["dependencies"] + optional


def require(program: str, advice: str) -> str:
    return shutil.which(program) or sys.exit(f"{program} was not found. {advice}.")


def must_run(*command: object, **options) -> None:
    words = [str(word) for word in command]
    if subprocess.call(words, **options):
        sys.exit(f"This failed, for the reason above: {' '.join(words)}")
