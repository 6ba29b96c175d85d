"""Compiles every `.pyx`, and every `.py` that has a `.pxd` beside it, or none of them."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

# No array here has two axes. With room for the default eight, each takes 208 bytes of its object.
Options.buffer_max_dims = 2

SOURCE, GENERATED = Path("src"), Path("build/cython")
SHARED = "foretick.world._shared"  # Cython's own support code, built once instead of in each module
# A browser has neither UDP sockets nor PyNaCl's libsodium, which is all that these two call.
NOT_IN_A_BROWSER = ("foretick.runtime.carriers._batches", "foretick.transport._sodium")


def extensions() -> list[Extension]:
    typed = [path.with_suffix(".py") for path in SOURCE.rglob("*.pxd")]
    for inlined in ("world/native.py", "model/cell_lookup.py"):  # A .pxd replaces each of these.
        typed.remove(SOURCE / "foretick" / inlined)
    sources = [*SOURCE.rglob("*.pyx"), *filter(Path.exists, typed)]
    # Fused multiply-add would round differently from the Python fallback.
    flags = [] if sys.platform == "win32" else ["-O2", "-g0", "-ffp-contract=off"]
    flags += os.environ.get("FORETICK_CFLAGS", "").split()  # Unlike CFLAGS, these come last.
    modules = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in sources}
    if "emscripten" in sysconfig.get_platform():
        modules = {name: path for name, path in modules.items() if name not in NOT_IN_A_BROWSER}
    modules[SHARED] = GENERATED / "_shared.c"
    modules[SHARED].parent.mkdir(parents=True, exist_ok=True)
    return [
        Extension(name, [path.as_posix()], extra_compile_args=flags)
        for name, path in sorted(modules.items())
    ]


def options_have_changed() -> bool:
    """Cython looks only at the sources, and C that was made under other options would not fit."""
    shared = GENERATED / GENERATED / "_shared.c"
    return shared.exists() and shared.stat().st_mtime < Path(__file__).stat().st_mtime


class AllOrNothing(build_ext):
    """Compiled modules call each other's C functions, so half a build would not import."""

    def run(self) -> None:
        self.parallel = os.cpu_count()
        try:
            super().run()
        except (BaseError, CCompilerError) as error:
            for extension in self.extensions:
                built = Path(self.build_lib, self.get_ext_filename(extension.name))
                built.unlink(missing_ok=True)
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []
            print(f"Foretick could not be compiled, and will run as plain Python: {error}")


setup(
    cmdclass={"build_ext": AllOrNothing},
    ext_modules=cythonize(
        extensions(),
        build_dir=str(GENERATED),
        force=options_have_changed(),
        include_path=[str(SOURCE)],
        shared_utility_qualified_name=SHARED,
        # Annotations are for mypy. The C types are in the .pxd files.
        compiler_directives={"language_level": 3, "annotation_typing": False},
    ),
)
