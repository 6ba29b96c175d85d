"""What a script imports, found by reading it: its own modules, and packages from elsewhere.

An import counts wherever it stands, in a function too, unless it is in a branch that a browser
cannot take: under `if TYPE_CHECKING`, or a test of `sys.platform`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from foretick.runtime.browser.site import CannotBuild

_CATCH_A_MISSING_MODULE = {"ImportError", "ModuleNotFoundError"}


@dataclass
class Imports:
    """`required` and `optional` name outside modules, each with a file that imports it."""

    files: list[Path] = field(default_factory=list)
    required: dict[str, Path] = field(default_factory=dict)
    optional: dict[str, Path] = field(default_factory=dict)


def find_imports(root: Path, sources: list[Path]) -> Imports:
    """`root` is the script's folder, which Python searches first."""
    found = Imports()
    waiting = [(path, False) for path in sources]
    read: set[tuple[Path, bool]] = set()
    while waiting:
        path, is_optional = entry = waiting.pop(0)
        if entry in read:
            continue
        read.add(entry)
        if path not in found.files:
            found.files.append(path)
        package = path.relative_to(root).parts[:-1]
        for parts, is_caught in _imports_in(_parse(path), package, is_optional):
            if files := _local_files(root, parts):
                waiting += [(each, is_caught) for each in files]
            elif not _is_plain_folder_of_modules(root / parts[0]):
                outside = found.optional if is_caught else found.required
                outside.setdefault(".".join(parts), path)
    return found


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path.name)
    except (SyntaxError, ValueError) as error:
        raise CannotBuild(f"{path} is not Python: {error}.") from None


def _imports_in(
    node: ast.AST, package: tuple[str, ...], is_caught: bool
) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Each dotted name that may be a module, and whether the code can do without it."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import(names):
            yield from ((tuple(each.name.split(".")), is_caught) for each in names)
        case ast.ImportFrom(module, names, level) if level <= len(package):
            start = package[: len(package) - level + 1] if level else ()
            start += tuple(module.split(".")) if module else ()
            yield from (((*start, each.name), is_caught) for each in names)
        case ast.Call(
            ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
            [ast.Constant(str(name))],
        ) if name and not name.startswith("."):
            yield tuple(name.split(".")), is_caught
        case ast.If(test, body, otherwise) if (is_true := _in_a_browser(test)) is not None:
            children = [*(body if is_true else otherwise)]
        case ast.Try(body, handlers) if any(map(_catches_a_missing_module, handlers)):
            for statement in body:
                yield from _imports_in(statement, package, True)
            children = [each for each in children if each not in body]
    for child in children:
        yield from _imports_in(child, package, is_caught)


def _in_a_browser(test: ast.expr) -> bool | None:
    """The value of a condition there, if that is certain."""
    match test:
        case ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return False
        case ast.Compare(
            ast.Attribute(ast.Name("sys"), "platform"),
            [ast.Eq() | ast.NotEq() as comparison],
            [ast.Constant(platform)],
        ):
            return (platform == "emscripten") == isinstance(comparison, ast.Eq)
    return None


def _catches_a_missing_module(handler: ast.ExceptHandler) -> bool:
    caught = ast.walk(handler.type) if handler.type else ()
    return any(isinstance(each, ast.Name) and each.id in _CATCH_A_MISSING_MODULE for each in caught)


def _local_files(root: Path, parts: tuple[str, ...]) -> list[Path]:
    """The files that importing this name runs. Its last part may be an attribute, or `*`."""
    files: list[Path] = []
    folder = root
    for part in parts:
        if part == "*":
            named = _named_in_all(folder / "__init__.py") if folder != root else []
            return files + [file for name in named for file in _local_files(folder, (name,))]
        if (package := folder / part / "__init__.py").is_file():
            files.append(package)
        elif (module := folder / f"{part}.py").is_file():
            return [*files, module]
        folder /= part
    return files


def _named_in_all(package: Path) -> list[str]:
    for node in _parse(package).body if package.is_file() else ():
        match node:
            case ast.Assign([ast.Name("__all__")], ast.List(names) | ast.Tuple(names)):
                return [str(each.value) for each in names if isinstance(each, ast.Constant)]
    return []


def _is_plain_folder_of_modules(folder: Path) -> bool:
    """A package without `__init__.py`. A folder of pictures that shares a name is not one."""
    return folder.is_dir() and any(folder.glob("*.py"))
