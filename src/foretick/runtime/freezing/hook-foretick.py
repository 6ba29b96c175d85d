"""PyInstaller cannot see what a compiled module imports.

So this names every module of the core, and all that their sources import.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
CORE = ("model", "world", "wire", "transport", "server", "client", "replay")


def _imports(source: Path) -> Iterator[str]:
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _core_and_its_imports() -> Iterator[str]:
    for layer in CORE:
        for path in (PACKAGE / layer).rglob("*"):
            if path.suffix in (".py", ".so", ".pyd") and path.stem != "__init__":
                module = path.with_name(path.name.partition(".")[0])
                yield ".".join(module.relative_to(PACKAGE.parent).parts)
            if path.suffix == ".py":
                yield from _imports(path)


hiddenimports = sorted(set(_core_and_its_imports()))
datas = [(str(PACKAGE / "arena" / "maps"), "foretick/arena/maps")]
