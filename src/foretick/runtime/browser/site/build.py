"""What goes into a site, and the folder that it is written to.

All of a site is made before any of it is written, so a refusal leaves the folder as it was. Its
foretick.json tells the page what to load, and tells the next build which files it may replace.
"""

from __future__ import annotations

import hashlib
import html
import io
import json
import os
import string
import tarfile
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foretick.runtime.browser.site import CannotBuild, sources
from foretick.runtime.browser.site.imports import Imports, find_imports
from foretick.runtime.browser.site.library import library_files
from foretick.runtime.browser.site.sources import Distribution
from foretick.runtime.online import codes

MANIFEST = "foretick.json"
ARENA_SCRIPT = Path(__file__).resolve().parents[3] / "arena/menu/guest.py"

_PAGE = Path(__file__).parents[1] / "page"
_SITE_PACKAGES = "/lib/python3.13/site-packages"
_MADE_BY = "foretick web"
# Only the progress bar uses these: the sizes of what the site does not hold itself.
_CORE_BYTES, _PACKAGE_BYTES, _SODIUM_BYTES = 11_200_000, 4_000_000, 310_000


@dataclass
class Site:
    """Its files by name, which of the author's own are inside them, and notes for the author."""

    files: dict[str, bytes] = field(default_factory=dict)
    published: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_archive(self, stem: str, members: dict[str, bytes]) -> str:
        """The name has a digest in it, so that no cache can mix two builds.

        Compiled modules have much in common, which bzip2 finds: a zip would be half as large again.
        """
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
            for name, data in sorted(members.items(), key=lambda each: (each[0][-3:], each[0])):
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        name = f"{stem}-{hashlib.sha256(buffer.getvalue()).hexdigest()[:12]}.tar.bz2"
        self.files[name] = buffer.getvalue()
        return name


def make_site(
    script: Path,
    rendezvous: str,
    include: Sequence[Path],
    pyodide: Path | None,
    out: Path,
    wheel: Path | None = None,
) -> Site:
    """Raises `CannotBuild`, or the `OSError` of a file that cannot be read."""
    _check_url(rendezvous)
    if not script.is_file():
        raise CannotBuild(f"There is no script at {script}.")
    script = script.parent.resolve() / script.name
    root, site, distribution = script.parent, Site(), Distribution(pyodide)
    named = [file for path in include for file in _files_under(path, root, out)]
    imports = find_imports(root, [script])
    _provide(imports, distribution, root)
    # Modules that the game loads by a computed name are included, and may import packages too.
    extra = find_imports(root, [each for each in named if each.suffix == ".py"])
    for name in extra.required | extra.optional:
        distribution.provide(name.partition(".")[0], is_optional=name not in extra.required)
    files = [*imports.files, *extra.files, *named]
    game = {each.relative_to(root).as_posix(): each.read_bytes() for each in files}
    for name, data in game.items():
        if data.startswith(b"foretick-identity-"):
            raise CannotBuild(f"{name} is a player's secret key: move it out of what is included.")
    site.published = sorted(game)

    archives = {site.add_archive("game", game): "/game"}
    imported = [*imports.required, *imports.optional, *extra.required, *extra.optional]
    uses_lab = any(name.startswith("foretick.lab") for name in imported)
    # A game that wants only `lab.Link` needs no server.
    runs_a_server = uses_lab and any(b"Match" in each or b"check" in each for each in game.values())
    archives[site.add_archive("foretick", library_files(wheel, runs_a_server))] = _SITE_PACKAGES
    manifest = {
        "made_by": _MADE_BY,
        "script": script.name,
        "rendezvous": rendezvous,
        "code_pattern": codes.PATTERN,
        "archives": archives,
        **_add_runtime(site, distribution),
    }
    site.files |= {each.name: each.read_bytes() for each in _PAGE.glob("*.js")}
    page = string.Template((_PAGE / "index.html").read_text("utf-8"))
    title = script.parent.name if script.stem in ("main", "__main__") else script.stem
    title = "Foretick arena" if script == ARENA_SCRIPT else title
    site.files["index.html"] = page.substitute(title=html.escape(title)).encode(errors="replace")
    site.files[MANIFEST] = json.dumps(manifest | {"files": sorted(site.files)}, indent=1).encode()
    return site


def write_site(site: Site, out: Path) -> None:
    """Replaces an earlier site in `out`, and keeps whatever else has been put beside that."""
    earlier = _earlier_files(out)
    for name in site.files:
        if name not in earlier and os.path.lexists(out / name):
            raise CannotBuild(f"{out / name} was not made by foretick web: move it away.")
    # The list comes first and names both sites, so that a build which is cut short can be redone.
    both = {"made_by": _MADE_BY, "files": sorted({*earlier, *site.files})}
    out.mkdir(parents=True, exist_ok=True)
    (out / MANIFEST).write_text(json.dumps(both))
    for name in earlier - {MANIFEST}:
        (out / name).unlink(missing_ok=True)
    for name, data in site.files.items():  # the manifest is the last of them
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(data)


def _earlier_files(out: Path) -> set[str]:
    if not os.path.lexists(out) or (out.is_dir() and not any(out.iterdir())):
        return set()
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        names = {MANIFEST, *manifest["files"]}
        is_inside = all(
            (out / name).parent.resolve().is_relative_to(out.resolve()) for name in names
        )
        if manifest["made_by"] == _MADE_BY and is_inside:
            return names
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise CannotBuild(
        f"{out} was not made by foretick web, so it is left alone: name a new folder."
    )


def _check_url(rendezvous: str) -> None:
    try:
        url = urllib.parse.urlsplit(rendezvous)
        if url.scheme in ("ws", "wss") and url.hostname and url.port != 0 and not url.fragment:
            return
    except ValueError:
        pass
    raise CannotBuild(
        f"{rendezvous!r:.100} is not the URL of a rendezvous: write ws://host:port or wss://host."
    )


def _files_under(path: Path, root: Path, out: Path) -> Iterator[Path]:
    """In a folder, what is hidden and links that lead out of it are passed over."""
    given = path if os.path.lexists(path) else root / path
    if not given.exists():
        raise CannotBuild(f"There is nothing to include at {path}.")
    place = given.resolve() if given.name in ("", "..") else given.parent.resolve() / given.name
    if not place.is_relative_to(root):
        raise CannotBuild(f"{path} is outside the script's folder, {root}: move it in there.")
    if place.is_file():
        yield place
    for each in sorted(place.rglob("*")):
        parts, target = each.relative_to(place).parts, each.resolve()
        is_hidden = any(part.startswith(".") or part == "__pycache__" for part in parts)
        is_own = target.is_relative_to(place.resolve()) and not target.is_relative_to(out.resolve())
        if each.is_file() and is_own and not is_hidden:
            yield each


def _provide(imports: Imports, distribution: Distribution, root: Path) -> None:
    for name, importer in (imports.optional | imports.required).items():
        module = "pygame" if name.startswith("foretick.arena") else name.partition(".")[0]
        is_built_in = module in ("foretick", "js", "pyodide", "__main__")
        is_optional = name not in imports.required
        if is_built_in or distribution.provide(module, is_optional) or is_optional:
            continue
        lacks = "Pyodide lacks" if distribution.folder else "Pyodide is not known to have"
        raise CannotBuild(
            f"{importer.relative_to(root)} imports {module}, which {lacks}: if it is plain Python,"
            " copy it beside the script, or else put a wasm wheel of it in a --pyodide folder."
        )


def _add_runtime(site: Site, distribution: Distribution) -> dict[str, object]:
    """Copies in what is at hand, and returns the part of the manifest that says where all is."""
    folder, (files, absent) = distribution.folder, distribution.copy()
    site.files |= {f"pyodide/{name}": data for name, data in files.items()}
    sodium = None if folder is None else sources.find_sodium(folder)
    if sodium is not None:
        site.files["libsodium.mjs"] = sodium

    elsewhere = {} if folder else {f"Pyodide {sources.PYODIDE_VERSION}": _CORE_BYTES}
    elsewhere |= dict.fromkeys(absent, _PACKAGE_BYTES)
    elsewhere |= {} if sodium else {"libsodium": _SODIUM_BYTES}
    if elsewhere:
        site.notes.append(f"Players' browsers will load from jsDelivr: {', '.join(elsewhere)}.")
    fetched = [data for name, data in site.files.items() if not name.endswith(sources.CORE[:2])]
    return {
        "pyodide": "pyodide/" if folder else sources.PYODIDE_URL,
        "packages": distribution.packages,
        "wheels": [f"pyodide/{each.name}" for each in distribution.wheels],
        "sodium": {
            "url": "libsodium.mjs" if sodium else sources.SODIUM_URL,
            "integrity": sources.SODIUM_INTEGRITY,
        },
        "bytes": sum(map(len, fetched)) + sum(elsewhere.values()),
    }
