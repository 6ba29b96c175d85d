"""The rules that keep the source easy to find one's way in."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
MAX_MODULES_IN_A_FOLDER = 18
CYTHON_CLASS = re.compile(r'^cdef class (\w+).*:\n( +""")?', re.MULTILINE)


def name_of(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


TREES = {name_of(path): ast.parse(path.read_bytes()) for path in SOURCE.glob("foretick/**/*.py")}
CYTHON = {name_of(path): path.read_text("utf-8") for path in SOURCE.glob("foretick/**/*.pyx")}


def imports_in(tree):
    """Those inside a function or under `if TYPE_CHECKING` count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in TREES else node.module


def classes():
    """Each one's module, its name, and whether it has a docstring."""
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                yield module, node.name, bool(ast.get_docstring(node))
    for module, text in CYTHON.items():
        for name, quotes in CYTHON_CLASS.findall(text):
            yield module, name, bool(quotes)


def test_no_imports_form_a_circle():
    graph = {module: TREES.keys() & imports_in(tree) for module, tree in TREES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # a `CycleError` names one
    assert order.index("foretick.model.game") < order.index("foretick.world.world")


def test_no_class_name_is_used_twice_outside_the_arena():
    names = Counter(name for module, name, _ in classes() if "foretick.arena" not in module)
    assert names.keys() >= {"World", "CompiledPacker"}
    assert [name for name, count in names.items() if count > 1] == []


def test_every_class_has_a_docstring():
    assert [f"{module}.{name}" for module, name, has_one in classes() if not has_one] == []


def test_no_folder_has_too_many_modules():
    folders = Counter(module.rpartition(".")[0] for module in [*TREES, *CYTHON])
    assert [name for name, count in folders.items() if count > MAX_MODULES_IN_A_FOLDER] == []
